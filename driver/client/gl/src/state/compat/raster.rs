//! The raster position, and the pixels that are drawn there.

use std::rc::Rc;

use zerocopy::{Immutable, IntoBytes};

use super::COORDINATE_SETS;
use super::math::Vector;
use crate::state::pixel::surface::Block;
use crate::state::prelude::*;
use crate::state::program::executable::Executable;
use crate::state::vertex::stream::Stream;

/// The part of the state that `GL_CURRENT_BIT` saves.
#[derive(Clone, Copy)]
pub struct Position {
    /// Window coordinates, and the clip-space w.
    pub window: Vector,
    pub is_valid: bool,
    pub distance: f32,
    pub index: f32,
    /// Primary and secondary.
    pub colors: [Vector; 2],
    pub coordinates: [Vector; COORDINATE_SETS],
}

impl Default for Position {
    fn default() -> Self {
        let origin = [0.0, 0.0, 0.0, 1.0];
        let (colors, coordinates) = ([[1.0; 4], origin], [origin; COORDINATE_SETS]);
        Self { window: origin, is_valid: true, distance: 0.0, index: 1.0, colors, coordinates }
    }
}

/// Where an image's pixels land.
#[derive(Clone, Copy)]
pub struct Grid {
    pub origin: [f32; 2],
    pub zoom: [f32; 2],
}

impl Grid {
    /// At the raster position, for an image whose first `skipped` columns and rows are missing.
    pub fn zoomed(state: &GlState, skipped: [u32; 3]) -> Self {
        let (window, zoom) = (state.compat.raster.position.window, state.pixels.operations.modes.zoom);
        Self { origin: [0, 1].map(|axis| window[axis] + skipped[axis] as f32 * zoom[axis]), zoom }
    }

    /// The window's pixels whose centres lie in a rectangle of the image.
    fn rectangle(&self, corners: [usize; 4]) -> [f32; 4] {
        std::array::from_fn(|at| (self.origin[at % 2] + corners[at] as f32 * self.zoom[at % 2] - 0.5).ceil())
    }

    /// Where an image of this box's size lands.
    pub fn corners(&self, block: Block) -> [i32; 4] {
        self.rectangle([0, 0, block.size[0] as usize, block.size[1] as usize]).map(|corner| corner as i32)
    }

    /// Each run of equal values in a row.
    pub fn runs<T: PartialEq + Copy>(self, row: usize, values: &[T]) -> impl Iterator<Item = ([f32; 4], T)> {
        values.chunk_by(T::eq).scan(0, move |end, run| {
            let start = std::mem::replace(end, *end + run.len());
            Some((self.rectangle([start, row, *end, row + 1]), run[0]))
        })
    }
}

/// Pixels of one colour and depth.
#[derive(Clone, Copy, IntoBytes, Immutable)]
#[repr(C)]
pub struct Run {
    /// Two opposite corners, on the lines between pixels.
    pub rectangle: [f32; 4],
    pub color: Vector,
    pub depth: f32,
}

/// What all fragments have from the raster position: the secondary colour, the distance, and the texture coordinates.
pub type Common = [Vector; 2 + COORDINATE_SETS];

/// What it takes to draw pixels as fragments.
#[derive(Default)]
pub struct Fragments {
    pub shader: Option<(Rc<Executable>, Owned<kind::VertexLayout>)>,
    pub is_drawing: bool,
    pub stream: Stream,
    pub batch: Vec<Run>,
    /// What the fragments of the pending draw share.
    pub common: Common,
}

#[derive(Default)]
pub struct State {
    pub position: Position,
    pub accumulation_clear: Vector,
    pub fragments: Fragments,
}

impl State {
    /// What replaces every stage before the rasteriser, while pixels are being drawn.
    pub fn vertex_stage(&self) -> Option<Rc<Executable>> {
        self.fragments.shader.as_ref().filter(|_| self.fragments.is_drawing).map(|shader| Rc::clone(&shader.0))
    }
}
