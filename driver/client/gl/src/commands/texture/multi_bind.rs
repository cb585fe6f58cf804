//! The commands that bind to a run of units, or to one without making it active.

use mgpipe_core::resource::Target;

use super::{image_unit, sampler};
use crate::emit::prelude::*;
use crate::state::texture::image_unit::{count, image_format};
use crate::state::texture::target::TextureTarget;
use crate::state::texture::{named, unit_count};

#[doc(alias = "glBindTextureUnit")]
pub fn bind_unit(state: &mut GlState, unit: usize, name: u32) -> Result {
    require(unit < unit_count(state), InvalidValue("there is no such texture unit"))?;
    if name == 0 {
        state.textures.units[unit].textures = state.textures.defaults.textures.clone();
    } else {
        let texture = named(state, name)?;
        let target = texture.borrow().target;
        state.textures.units[unit].textures[target as usize] = texture;
    }
    state.dirty |= state.textures.stale;
    Ok(())
}

/// Binds each of `names` to one of `limit` units, or with none unbinds as many. One that fails stops no other.
fn bind_each(
    state: &mut GlState,
    [first, length, limit]: [usize; 3],
    names: In<u32>,
    bind: fn(&mut GlState, usize, u32) -> Result,
) -> Result {
    require(first + length <= limit, InvalidOperation("there are fewer units"))?;
    let mut outcome = Ok(());
    for index in 0..length {
        outcome = outcome.and(bind(state, first + index, names.element(index, length).unwrap_or(0)));
    }
    outcome
}

#[doc(alias = "glBindTextures")]
pub fn bind_textures(state: &mut GlState, first: usize, count: usize, names: In<u32>) -> Result {
    bind_each(state, [first, count, unit_count(state)], names, bind_unit)
}

#[doc(alias = "glBindSamplers")]
pub fn bind_samplers(state: &mut GlState, first: usize, count: usize, names: In<u32>) -> Result {
    bind_each(state, [first, count, unit_count(state)], names, sampler::bind)
}

#[doc(alias = "glBindImageTextures")]
pub fn bind_images(state: &mut GlState, first: usize, length: usize, names: In<u32>) -> Result {
    bind_each(state, [first, length, count(state)], names, |state, index, name| {
        if name == 0 {
            return image_unit::bind(state, index, 0, 0, false, 0, gl::READ_ONLY, gl::R8);
        }
        let texture = named(state, name)?;
        let texture = texture.borrow();
        let first = if texture.target == TextureTarget::Buffer {
            texture.buffer.image(state)
        } else {
            texture.image(0, 0).cloned()
        };
        let format = first.filter(|image| !image.size.contains(&0)).and_then(|image| image_format(image.format.name));
        let format = format.ok_or(InvalidOperation("the texture's first level cannot be an image"))?;
        image_unit::bind(
            state,
            index,
            name,
            0,
            texture.target.pipe_target() != Target::Plane,
            0,
            gl::READ_WRITE,
            format.name,
        )
    })
}
