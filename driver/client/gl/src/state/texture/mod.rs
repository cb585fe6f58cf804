//! Textures and samplers: a share group's objects, and a context's units.

pub mod buffer;
pub mod emulation;
pub mod image_unit;
pub mod object;
pub mod sampler;
pub mod sampling;
pub mod sub_image;
pub mod target;
pub mod view_class;

use std::cell::RefCell;

use mgpipe_core::limits::{IMAGES, TEXTURES};
use mgpipe_core::state::TextureBinding;

use super::convert::FromGl;
use crate::state::pixel::surface::Image;
use crate::state::prelude::*;
use object::Texture;
use sampler::Sampler;
use sampling::Slot;
use target::TextureTarget;

impl FromGl<u32> for Object<Texture> {
    fn from_gl(state: &GlState, name: u32) -> Result<Self> {
        named(state, name)
    }
}

/// A share group's textures and samplers.
#[derive(Default)]
pub struct Shared {
    pub textures: Names<Texture>,
    pub samplers: Names<Sampler>,
    pub objects: RefCell<sampling::Objects>,
}

#[derive(Clone)]
pub struct Unit {
    /// By target.
    pub textures: [Object<Texture>; TextureTarget::ALL.len()],
    pub sampler: Option<Object<Sampler>>,
    /// The compatibility profile adds this to the sampler's own.
    pub lod_bias: f32,
}

/// A context's texture units.
pub struct State {
    pub units: Vec<Unit>,
    pub active: usize,
    pub image_units: Vec<image_unit::Unit>,
    /// Counts changes of storage, so that the emitter can tell when it has caused one.
    pub moves: u64,
    /// What the program in use samples, by the pipe's slot.
    pub slots: Vec<Slot>,
    /// What a change of texture makes stale. Fixed function adds the program, which depends on the formats.
    pub stale: Dirty,
    /// What the program in use must do for its textures.
    pub emulations: emulation::Emulations,
    /// The textures named zero.
    pub defaults: Unit,
    /// By target and level, the images that proxies were last asked about.
    pub proxies: Vec<((TextureTarget, u8), Image)>,
    /// The emitter's list, kept so that a draw allocates nothing.
    pub bindings: Vec<TextureBinding>,
}

impl State {
    pub fn new(features: Features) -> Self {
        let textures = TextureTarget::ALL.map(|target| Object::new(0, Texture::new(target, features)));
        let defaults = Unit { textures, sampler: None, lod_bias: 0.0 };
        Self {
            units: vec![defaults.clone(); TEXTURES],
            active: 0,
            image_units: vec![image_unit::Unit::empty(features); IMAGES],
            moves: 0,
            slots: Vec::new(),
            stale: Dirty::TEXTURES,
            emulations: Default::default(),
            defaults,
            proxies: Vec::new(),
            bindings: Vec::new(),
        }
    }

    /// The texture named zero.
    pub fn default_texture(&self, target: TextureTarget) -> Object<Texture> {
        self.defaults.textures[target as usize].clone()
    }
}

/// `GL_MAX_COMBINED_TEXTURE_IMAGE_UNITS`.
pub fn unit_count(state: &GlState) -> usize {
    (state.limits().combined_textures as usize).min(TEXTURES)
}

/// The texture that a command names directly.
pub fn named(state: &GlState, name: u32) -> Result<Object<Texture>> {
    state.shared.textures.textures.get(name).ok_or(InvalidOperation("no texture has this name"))
}
