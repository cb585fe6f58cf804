//! The texture commands. Here are textures' names, and the units that they are bound to.
//!
//! [`define`] and [`storage`] give a texture images, and [`write`](mod@write), [`copy`] and [`clear`] fill them.
//! `glTexSubImage2D` is in `write`: `validate` checks its box, `emit::texture::transfer` pairs the pixels with the
//! image's surfaces, and `emit::pixel::upload` converts them and writes the record.

pub mod buffer;
pub mod clear;
pub mod copy;
pub mod copy_image;
pub mod define;
pub mod definition;
pub mod direct;
mod faces;
pub mod image_unit;
pub mod invalidate;
pub mod mipmap;
pub mod multi_bind;
pub mod parameter;
pub mod read;
pub mod sampler;
pub mod storage;
mod validate;
pub mod view;
pub mod write;

use crate::emit::prelude::*;
use crate::state::compat::generate::stale_after_binding;
use crate::state::framebuffer::detach;
use crate::state::pixel::format::InternalFormat;
use crate::state::texture::object::Texture;
use crate::state::texture::target::TextureTarget;
use crate::state::texture::{target, unit_count};

/// The active unit's texture.
#[inline]
pub fn bound(state: &GlState, target: TextureTarget) -> Object<Texture> {
    state.textures.units[state.textures.active].textures[target as usize].clone()
}

fn bound_name(state: &GlState, target: TextureTarget) -> u32 {
    state.textures.units[state.textures.active].textures[target as usize].name()
}

/// The compressed formats that GL counts as fit for general use.
fn general_compressed_formats(state: &GlState) -> Vec<u32> {
    let is_listed = |format: &&InternalFormat| {
        let is_special =
            format.natural.is_srgb() || format.natural.is_astc() || format.base.channels()[..3].contains(&false);
        format.is_compressed() && state.has(format.textures) && (state.has(ES) || !is_special)
    };
    InternalFormat::all().filter(is_listed).map(|format| format.name).collect()
}

state_table! {
    pub fn get_value(state) {
        TEXTURE_BINDING_2D => bound_name(state, TextureTarget::Plane),
        ACTIVE_TEXTURE => gl::TEXTURE0 + state.textures.active as u32,
        TEXTURE_BINDING_CUBE_MAP => bound_name(state, TextureTarget::Cube),
        TEXTURE_BINDING_3D if target::VOLUMES => bound_name(state, TextureTarget::Volume),
        TEXTURE_BINDING_2D_ARRAY if NOT_ES_2 => bound_name(state, TextureTarget::PlaneArray),
        TEXTURE_BINDING_1D if DESKTOP => bound_name(state, TextureTarget::Line),
        TEXTURE_BINDING_1D_ARRAY if DESKTOP => bound_name(state, TextureTarget::LineArray),
        TEXTURE_BINDING_RECTANGLE if DESKTOP => bound_name(state, TextureTarget::Rectangle),
        TEXTURE_BINDING_2D_MULTISAMPLE if target::MULTISAMPLE => bound_name(state, TextureTarget::Multisample),
        TEXTURE_BINDING_2D_MULTISAMPLE_ARRAY if target::MULTISAMPLE_ARRAYS => {
            bound_name(state, TextureTarget::MultisampleArray)
        },
        TEXTURE_BINDING_CUBE_MAP_ARRAY if target::CUBE_ARRAYS => bound_name(state, TextureTarget::CubeArray),
        TEXTURE_BINDING_BUFFER if target::BUFFERS => bound_name(state, TextureTarget::Buffer),
        TEXTURE_BUFFER_DATA_STORE_BINDING if ext::ARB_texture_buffer_object => {
            bound(state, TextureTarget::Buffer).borrow().buffer.buffer_name()
        },
        TEXTURE_BUFFER_FORMAT_ARB if ext::ARB_texture_buffer_object => {
            bound(state, TextureTarget::Buffer).borrow().buffer.format_name(state.api)
        },
        TEXTURE_BINDING_EXTERNAL_OES if target::EXTERNAL => bound_name(state, TextureTarget::External),
        SAMPLER_BINDING if NOT_ES_2 => name_of(&state.textures.units[state.textures.active].sampler),
        MAX_COMBINED_TEXTURE_IMAGE_UNITS => unit_count(state),
        MAX_TEXTURE_SIZE => state.limits().texture_size,
        MAX_RECTANGLE_TEXTURE_SIZE if DESKTOP => state.limits().texture_size,
        MAX_CUBE_MAP_TEXTURE_SIZE => state.limits().cube_size,
        MAX_3D_TEXTURE_SIZE if target::VOLUMES => state.limits().volume_size,
        MAX_ARRAY_TEXTURE_LAYERS if NOT_ES_2 => state.limits().array_layers,
        MAX_TEXTURE_BUFFER_SIZE if target::BUFFERS => state.limits().buffer_view_texels,
        TEXTURE_BUFFER_OFFSET_ALIGNMENT if target::BUFFERS => state.limits().buffer_view_alignment,
        MAX_TEXTURE_LOD_BIAS if NOT_ES_2 => state.limits().lod_bias,
        MAX_TEXTURE_MAX_ANISOTROPY if ext::EXT_texture_filter_anisotropic => state.limits().anisotropy,
        NUM_COMPRESSED_TEXTURE_FORMATS => general_compressed_formats(state).len(),
        COMPRESSED_TEXTURE_FORMATS => general_compressed_formats(state),
    }
}

#[doc(alias = "glGenTextures")]
pub fn generate(state: &mut GlState, names: &mut [u32]) {
    state.shared.textures.textures.generate(names);
}

#[doc(alias = "glIsTexture")]
pub fn is_texture(state: &GlState, name: u32) -> bool {
    state.shared.textures.textures.get(name).is_some()
}

#[doc(alias = "glDeleteTextures")]
pub fn delete(state: &mut GlState, names: &[u32]) {
    for &name in names {
        let Some(texture) = state.shared.textures.textures.remove(name) else { continue };
        let target = texture.borrow().target;
        let default = state.textures.default_texture(target);
        for unit in state.textures.units.iter_mut().filter(|unit| unit.textures[target as usize] == texture) {
            unit.textures[target as usize] = default.clone();
            state.dirty |= state.textures.stale;
        }
        for unit in state.textures.image_units.iter_mut().filter(|unit| unit.holds(&texture)) {
            *unit = crate::state::texture::image_unit::Unit::empty(state.features);
            state.dirty |= Dirty::TEXTURES;
        }
        detach(state, |attachment| attachment.is_of(&texture));
    }
}

#[doc(alias = "glActiveTexture")]
pub fn set_active(state: &mut GlState, unit: u32) -> Result {
    let unit = unit.wrapping_sub(gl::TEXTURE0) as usize;
    require(unit < unit_count(state), InvalidEnum("there is no such texture unit"))?;
    state.textures.active = unit;
    Ok(())
}

#[doc(alias = "glBindTexture")]
pub fn bind(state: &mut GlState, target: TextureTarget, name: u32) -> Result {
    let unit = state.textures.active;
    if target == TextureTarget::External {
        super::egl_image::notice_binding(state, name);
    }
    if state.textures.units[unit].textures[target as usize].answers_to(name) {
        return Ok(());
    }
    let texture = match state
        .shared
        .textures
        .textures
        .get_or_make(name, !state.has(CORE), || Texture::new(target, state.features))
    {
        Some(texture) => texture,
        None if name == 0 => state.textures.default_texture(target),
        None => return Err(InvalidOperation("the name is not from glGenTextures")),
    };
    require(texture.borrow().target == target, InvalidOperation("the texture has another target"))?;
    state.textures.units[unit].textures[target as usize] = texture;
    state.dirty |= stale_after_binding(state, unit);
    Ok(())
}

#[doc(alias = "glPrioritizeTextures")]
pub fn prioritize(state: &mut GlState, count: usize, names: In<u32>, priorities: In<f32>) -> Result {
    for (&name, priority) in names.elements(count)?.iter().zip(&*priorities.elements(count)?) {
        if let Some(texture) = state.shared.textures.textures.get(name) {
            texture.borrow_mut().parameters.priority = priority.clamp(0.0, 1.0);
        }
    }
    Ok(())
}

/// Every texture is resident, so the list of those that are not is left alone.
#[doc(alias = "glAreTexturesResident")]
pub fn are_resident(state: &GlState, count: usize, names: In<u32>, _residences: Out<u8>) -> Result<bool> {
    let are_textures = names.elements(count)?.iter().all(|&name| state.shared.textures.textures.is_taken(name));
    require(are_textures, InvalidValue("no texture has this name")).map(|()| true)
}
