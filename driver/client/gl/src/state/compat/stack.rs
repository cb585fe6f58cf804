//! What the attribute stacks save, and how each group comes back.

use mgpipe_core::limits::COLOR_ATTACHMENTS;

use super::{COORDINATE_SETS, arrays, evaluator, fragment, lighting, matrix, raster, texturing};
use crate::state::buffer::storage::Buffer;
use crate::state::enable::Enables;
use crate::state::fragment::{Color, Depth, Multisample, Stencil};
use crate::state::pixel::operations::Modes;
use crate::state::pixel::store::Store;
use crate::state::prelude::*;
use crate::state::raster::{Hints, Point, Polygon};
use crate::state::texture;
use crate::state::texture::object::{Parameters, Texture};
use crate::state::texture::sampler::Sampler;
use crate::state::vertex::current::Current;
use crate::state::vertex::{Arrays, VertexArray};
use crate::state::viewport::View;

/// Everything is saved, since that is cheap, and the mask chooses what comes back.
pub struct Saved {
    mask: u32,
    enables: Enables,
    color: Color,
    depth: Depth,
    stencil: Stencil,
    multisample: Multisample,
    polygon: Polygon,
    point: Point,
    line_width: f32,
    provokes_first: bool,
    hints: Hints,
    view: View,
    current: Current,
    transform: matrix::Transform,
    lighting: lighting::Lighting,
    units: texturing::Units,
    fog: fragment::Fog,
    alpha_test: fragment::AlphaTest,
    stipple: fragment::Stipple,
    list_base: u32,
    grid: [evaluator::Axis; 3],
    pixel_modes: Modes,
    raster_position: raster::Position,
    accumulation_clear: [f32; 4],
    clamps_reads: Option<bool>,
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
    fn save(textures: &texture::State) -> Self {
        let units = textures.units[..COORDINATE_SETS].to_vec();
        let save = |object: &Object<Texture>| (object.clone(), object.borrow().parameters, object.borrow().sampler);
        let parameters = units.iter().flat_map(|unit| &unit.textures).map(save).collect();
        Self { active: textures.active, units, parameters }
    }
}

impl Saved {
    pub fn new(state: &GlState, mask: u32) -> Self {
        let compat = &state.compat;
        Self {
            mask,
            enables: state.enables.clone(),
            color: state.color.clone(),
            depth: state.depth.clone(),
            stencil: state.stencil.clone(),
            multisample: state.multisample.clone(),
            polygon: state.polygon.clone(),
            point: state.point.clone(),
            line_width: state.line_width,
            provokes_first: state.provokes_first,
            hints: state.hints,
            view: state.view.clone(),
            current: state.vertices.current.clone(),
            transform: compat.transform.clone(),
            lighting: compat.lighting.clone(),
            units: compat.units,
            fog: compat.fog,
            alpha_test: compat.alpha_test.clone(),
            stipple: compat.stipple.clone(),
            list_base: compat.lists.base,
            grid: compat.evaluators.grid,
            pixel_modes: state.pixels.operations.modes,
            raster_position: compat.raster.position,
            accumulation_clear: compat.raster.accumulation_clear,
            clamps_reads: state.pixels.clamps_reads,
            draw_buffers: state.framebuffers.draw.borrow().draw_buffers,
            read_buffer: state.framebuffers.read.borrow().read_buffer,
            textures: (mask & gl::TEXTURE_BIT != 0).then(|| Textures::save(&state.textures)),
        }
    }

    pub fn has(&self, group: u32) -> bool {
        self.mask & group != 0
    }

    /// Brings back the groups in the mask, but for the textures and the draw and read buffers.
    pub fn restore(&self, state: &mut GlState) {
        macro_rules! groups {
            ($($group:ident: $($place:expr => $value:expr),*;)*) => {
                $(if self.has(gl::$group) { $($place.clone_from(&$value);)* })*
            };
        }
        let compat = &mut state.compat;
        groups! {
            ACCUM_BUFFER_BIT: compat.raster.accumulation_clear => self.accumulation_clear;
            COLOR_BUFFER_BIT: state.color => self.color, compat.alpha_test => self.alpha_test,
                state.pixels.clamps_reads => self.clamps_reads;
            CURRENT_BIT: state.vertices.current => self.current, compat.raster.position => self.raster_position;
            DEPTH_BUFFER_BIT: state.depth => self.depth;
            EVAL_BIT: compat.evaluators.grid => self.grid;
            FOG_BIT: compat.fog => self.fog;
            HINT_BIT: state.hints => self.hints;
            LIGHTING_BIT: compat.lighting => self.lighting, state.provokes_first => self.provokes_first;
            LINE_BIT: state.line_width => self.line_width, compat.stipple.line => self.stipple.line;
            LIST_BIT: compat.lists.base => self.list_base;
            MULTISAMPLE_BIT: state.multisample => self.multisample;
            PIXEL_MODE_BIT: state.pixels.operations.modes => self.pixel_modes;
            POINT_BIT: state.point => self.point;
            POLYGON_BIT: state.polygon => self.polygon;
            POLYGON_STIPPLE_BIT: compat.stipple.polygon => self.stipple.polygon;
            SCISSOR_BIT: state.view.scissors => self.view.scissors;
            STENCIL_BUFFER_BIT: state.stencil => self.stencil;
            TRANSFORM_BIT: compat.transform => self.transform;
            TRANSFORM_BIT: state.view.clip => self.view.clip;
            VIEWPORT_BIT: state.view.viewports => self.view.viewports;
        }
        state.enables.restore(&self.enables, self.mask);
        self.restore_units(&mut state.compat.units);
    }

    fn restore_units(&self, units: &mut texturing::Units) {
        for (unit, saved) in units.iter_mut().zip(&self.units) {
            let point_source = if self.has(gl::POINT_BIT) { saved } else { &*unit };
            let replaces_coordinates = point_source.replaces_coordinates;
            *unit = texturing::Unit { replaces_coordinates, ..if self.has(gl::TEXTURE_BIT) { *saved } else { *unit } };
            if self.has(gl::ENABLE_BIT) {
                unit.enables = saved.enables;
            }
        }
    }
}
