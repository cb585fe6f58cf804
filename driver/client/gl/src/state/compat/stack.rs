//! TODO

use mgpipe_core::limits::COLOR_ATTACHMENTS;

use super::{COORDINATE_SETS, arrays, evaluator, fragment, lighting, matrix, raster, texturing};
use crate::state::buffer::storage::Buffer;
use crate::state::pixel::operations::Modes;
use crate::state::pixel::store::Store;
use crate::state::prelude::*;
use crate::state::texture;
use crate::state::texture::object::{Parameters, Texture};
use crate::state::texture::sampler::Sampler;
use crate::state::vertex::current::Current;
use crate::state::vertex::{Arrays, VertexArray};

/// Everything is saved, since that is cheap, and the mask chooses what comes back.
pub struct Saved {
    pub mask: u32,
    pub enables: crate::state::enable::Enables,
    pub color: crate::state::fragment::Color,
    pub depth: crate::state::fragment::Depth,
    pub stencil: crate::state::fragment::Stencil,
    pub multisample: crate::state::fragment::Multisample,
    pub polygon: crate::state::raster::Polygon,
    pub point: crate::state::raster::Point,
    pub line_width: f32,
    pub provokes_first: bool,
    pub hints: crate::state::raster::Hints,
    pub view: crate::state::viewport::View,
    pub current: Current,
    pub transform: matrix::Transform,
    pub lighting: lighting::Lighting,
    pub units: texturing::Units,
    pub fog: fragment::Fog,
    pub alpha_test: fragment::AlphaTest,
    pub stipple: fragment::Stipple,
    pub list_base: u32,
    pub grid: [evaluator::Axis; 3],
    pub pixel_modes: Modes,
    pub raster_position: raster::Position,
    pub accumulation_clear: [f32; 4],
    pub clamps_reads: Option<bool>,
    pub draw_buffers: [u32; COLOR_ATTACHMENTS],
    pub read_buffer: u32,
    pub textures: Option<Textures>,
}

/// The bindings of the fixed-function units, and the parameters of the textures in them.
pub struct Textures {
    pub active: usize,
    pub units: Vec<texture::Unit>,
    pub parameters: Vec<(Object<Texture>, Parameters, Sampler)>,
}

pub struct SavedClient {
    pub mask: u32,
    pub stores: [Store; 2],
    /// For packing, for unpacking and for arrays.
    pub buffers: [Option<Object<Buffer>>; 3],
    pub client: arrays::Client,
    /// Whether primitives restart, and at which index.
    pub restart: (bool, u32),
    pub array: Object<VertexArray>,
    pub arrays: Arrays,
}

#[derive(Default)]
pub struct Stacks {
    pub server: Vec<Saved>,
    pub client: Vec<SavedClient>,
}

impl Textures {
    pub fn save(state: &GlState) -> Self {
        let units = state.textures.units[..COORDINATE_SETS].to_vec();
        let save = |object: &Object<Texture>| (object.clone(), object.borrow().parameters, object.borrow().sampler);
        let parameters = units.iter().flat_map(|unit| &unit.textures).map(save).collect();
        Self { active: state.textures.active, units, parameters }
    }
}

impl Saved {
    pub fn has(&self, group: u32) -> bool {
        self.mask & group != 0
    }

    pub fn restore_units(&self, state: &mut GlState) {
        for (unit, saved) in state.compat.units.iter_mut().zip(&self.units) {
            let point_source = if self.has(gl::POINT_BIT) { saved } else { &*unit };
            let replaces_coordinates = point_source.replaces_coordinates;
            *unit = texturing::Unit { replaces_coordinates, ..if self.has(gl::TEXTURE_BIT) { *saved } else { *unit } };
            if self.has(gl::ENABLE_BIT) {
                unit.enables = saved.enables;
            }
        }
    }
}
