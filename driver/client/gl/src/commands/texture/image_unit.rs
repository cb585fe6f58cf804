//! `glBindImageTexture`, and the queries of image units.

use crate::emit::prelude::*;
use crate::state::texture::image_unit::{Unit, count, image_format, unit};
use crate::state::texture::object::Texture;
use crate::state::texture::target::TextureTarget;

pub const FEATURE: Features = ext::ARB_shader_image_load_store.or(ES_3_1);

state_table! {
    pub fn get_indexed_value(state, index) {
        IMAGE_BINDING_NAME if FEATURE => unit(state, index).map(|unit| name_of(&unit.texture)),
        IMAGE_BINDING_LEVEL if FEATURE => unit(state, index).map(|unit| unit.level),
        IMAGE_BINDING_LAYERED if FEATURE => unit(state, index).map(|unit| unit.is_layered),
        IMAGE_BINDING_LAYER if FEATURE => unit(state, index).map(|unit| unit.layer),
        IMAGE_BINDING_ACCESS if FEATURE => unit(state, index).map(|unit| unit.access),
        IMAGE_BINDING_FORMAT if FEATURE => unit(state, index).map(|unit| unit.format),
    }
}

#[doc(alias = "glBindImageTexture")]
pub fn bind(
    state: &mut GlState,
    index: usize,
    name: u32,
    level: u32,
    is_layered: bool,
    layer: u32,
    access: u32,
    format: u32,
) -> Result {
    require(index < count(state), InvalidValue("there is no such image unit"))?;
    let access = state.parse(access).or(Err(InvalidValue("unknown access")))?;
    image_format(format).ok_or(InvalidValue("images cannot have this format"))?;
    let texture = state.shared.textures.textures.get(name);
    require(name == 0 || texture.is_some(), InvalidValue("no texture has this name"))?;
    let is_fixed = |texture: &Object<Texture>| {
        texture.borrow().immutable_levels > 0 || texture.borrow().target == TextureTarget::Buffer
    };
    require(
        !state.has(ES) || texture.as_ref().is_none_or(is_fixed),
        InvalidOperation("the texture's format is not immutable"),
    )?;
    state.textures.image_units[index] = Unit { texture, level, is_layered, layer, access, format };
    state.dirty |= Dirty::TEXTURES;
    Ok(())
}
