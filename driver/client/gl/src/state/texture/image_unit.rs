//! What an image unit holds, and the formats that it may have.

use mgpipe_core::format::Numeric;
use mgpipe_core::limits::IMAGES;

use super::object::Texture;
use super::view_class::ViewClass;
use crate::state::pixel::format::{Base, InternalFormat};
use crate::state::prelude::*;

gl_enum! {
    pub enum Access ("unknown access") { Read = READ_ONLY, Write = WRITE_ONLY, Both = READ_WRITE }
}

#[derive(Clone)]
pub struct Unit {
    pub texture: Option<Object<Texture>>,
    pub level: u32,
    pub is_layered: bool,
    pub layer: u32,
    pub access: Access,
    pub format: u32,
}

impl Unit {
    pub fn empty(features: Features) -> Self {
        let format = if features.meets(ES) { gl::R32UI } else { gl::R8 };
        Self { texture: None, level: 0, is_layered: false, layer: 0, access: Access::Read, format }
    }

    pub fn holds(&self, texture: &Object<Texture>) -> bool {
        self.texture.as_ref() == Some(texture)
    }
}

pub fn count(state: &GlState) -> usize {
    (state.limits().combined_images as usize).min(IMAGES)
}

pub fn unit(state: &GlState, index: usize) -> Option<&Unit> {
    state.textures.image_units[..count(state)].get(index)
}

/// The format of this name, if images may have it.
pub fn image_format(name: u32) -> Option<&'static InternalFormat> {
    InternalFormat::named(name).filter(|format| {
        let is_plain = format.base != Base::Rgb && format.numeric() != Numeric::Srgb && name != gl::BGRA8_EXT;
        format.is_sized
            && matches!(ViewClass::of(format), ViewClass::Bits(_))
            && (is_plain || name == gl::R11F_G11F_B10F)
    })
}
