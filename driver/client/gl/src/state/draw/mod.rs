//! A draw's description, and what the context keeps between draws.

pub mod coverage;
pub mod indices;
pub mod merge;
pub mod native;
pub mod pieces;
pub mod polygon;
pub mod postprocess;
pub mod primitive;

use mgpipe_core::limits::COLOR_ATTACHMENTS;
use mgpipe_core::state::{Assembly, DrawRange, IndexType, Topology};

use crate::state::color_outputs;
use crate::state::pixel::surface::Surface;
use crate::state::prelude::*;
use crate::state::vertex::feed::{Extent, Inputs};
use crate::state::vertex::stream::Stream;
use polygon::PolygonPass;
use primitive::Mode;

/// Kept between draws, so that a steady frame allocates nothing.
#[derive(Default)]
pub struct Scratch {
    /// One run's indices.
    pub read: Vec<u32>,
    /// All runs' indices, as the device will get them.
    pub written: Vec<u32>,
    pub ranges: Vec<DrawRange>,
    pub stream: Stream,
}

/// Consecutive vertices or indices.
#[derive(Clone, Copy, PartialEq)]
pub struct Run {
    /// The first vertex; or the first index's offset in its buffer, or its address.
    pub start: usize,
    pub count: u32,
    pub base_vertex: i32,
}

#[derive(Clone, Copy)]
pub struct Draw<'a> {
    pub mode: Mode,
    pub index_type: IndexType,
    pub runs: &'a [Run],
    pub instances: u32,
    pub first_instance: u32,
}

impl<'a> Draw<'a> {
    pub fn arrays(mode: Mode, runs: &'a [Run]) -> Self {
        Self { mode, index_type: IndexType::None, runs, instances: 1, first_instance: 0 }
    }

    #[inline]
    pub fn call(&self, assembly: Assembly) -> calls::Draw {
        calls::Draw { assembly, instances: self.instances, first_instance: self.first_instance }
    }
}

/// What the state at the last check allows.
#[derive(Default, PartialEq)]
pub struct Rules {
    /// `None` if there is no program, so that draws do nothing.
    pub inputs: Option<Inputs>,
    /// Whether the modes that the device has need nothing more than a record.
    pub is_plain: bool,
    /// Whether nothing could tell that vertices and primitives have been numbered afresh, as parts of a longer list.
    pub merges: bool,
    /// Whether any persistent map's changes must be sent before a draw can read them.
    pub watches: bool,
    /// A bit for each [`Mode`] that is no error, and needs nothing more than a record with the state as it is pushed.
    pub ready_modes: u16,
    /// Whether primitives must be turned for the device to take flat values from the right vertex.
    pub turns: bool,
    /// Whether a geometry shader or transform feedback would get a strip's or a fan's corners in the device's order.
    pub reorders: bool,
    pub geometry: Option<(Topology, Topology)>,
    /// What tessellation gives.
    pub tessellation: Option<Topology>,
}

impl Rules {
    #[inline]
    pub fn is_ready_for(&self, mode: Mode) -> bool {
        self.ready_modes >> mode as u8 & 1 != 0
    }

    /// Whether shaders decide how many primitives there are, and of what vertices.
    pub fn amplifies(&self) -> bool {
        self.geometry.is_some() || self.tessellation.is_some()
    }

    /// What leaves the last vertex-processing stage.
    pub fn output_primitive(&self, mode: Mode) -> Topology {
        self.geometry.map(|(_, output)| output).or(self.tessellation).unwrap_or(mode.row().basic)
    }
}

#[derive(Default)]
pub struct State {
    pub rules: Rules,
    pub restart_index: u32,
    pub polygon_pass: PolygonPass,
    /// What the rasteriser gets from the draw at hand, geometry shaders aside: points, lines or triangles.
    pub primitive: Topology,
    pub coverage: coverage::State,
    pub color_outputs: Option<color_outputs::Plan>,
    pub piece: pieces::Piece,
    /// Which of a multiple draw's commands is being drawn by itself.
    pub command: u32,
    /// Its base vertex and base instance, on a device that does not tell shaders.
    pub bases: [u32; 2],
    pub target_copies: [Option<TargetCopy>; COLOR_ATTACHMENTS],
    pub postprocess: postprocess::State,
    pub merge: merge::State,
    /// An unpublished batch whose loads take all that the shaders read from persistent maps, and this much of the arrays.
    pub loaded: Option<(u64, Extent)>,
    pub scratch: Scratch,
    /// Room for the runs of a multiple draw.
    pub runs: Vec<Run>,
}

/// A copy of a draw buffer, for a fragment shader to read.
pub struct TargetCopy {
    pub view: Owned<kind::View>,
    pub surface: Surface,
}

/// Tells the program what the rasteriser will get.
#[inline]
pub fn set_primitive(state: &mut GlState, primitive: Topology) {
    state.dirty.update(Dirty::PROGRAM | Dirty::RENDER_STATE, &mut state.draws.primitive, primitive);
}
