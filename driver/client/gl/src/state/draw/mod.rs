//! TODO

pub mod coverage;
pub mod pieces;
pub mod postprocess;
pub mod primitive;

use mgpipe_core::limits::COLOR_ATTACHMENTS;
use mgpipe_core::state::*;
use mgpipe_core::state::{Assembly, DrawRange, IndexType, Topology};

use super::color_outputs;
use super::raster::Faces;
use crate::state::pixel::surface::Surface;
use crate::state::prelude::*;
use crate::state::vertex::feed::Inputs;
use crate::state::vertex::stream::Stream;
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
#[derive(Default)]
pub struct Rules {
    /// `None` if there is no program, so that draws do nothing.
    pub inputs: Option<Inputs>,
    /// Whether the modes that the device has need nothing more than a record.
    pub is_plain: bool,
    /// Whether primitives must be turned for the device to take flat values from the right vertex.
    pub turns: bool,
    /// Whether a geometry shader or transform feedback would get a strip's or a fan's corners in the device's order.
    pub reorders: bool,
    pub geometry: Option<(Topology, Topology)>,
    /// What tessellation gives.
    pub tessellation: Option<Topology>,
}

impl Rules {
    /// Whether shaders decide how many primitives there are, and of what vertices.
    pub fn amplifies(&self) -> bool {
        self.geometry.is_some() || self.tessellation.is_some()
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
    pub target_copies: [Option<TargetCopy>; COLOR_ATTACHMENTS],
    pub postprocess: postprocess::State,
    pub scratch: Scratch,
    pub runs: Vec<Run>,
}

pub struct TargetCopy {
    pub view: Owned<kind::View>,
    pub surface: Surface,
}

/// What the draw at hand asks of the render state, where its polygons are not simply filled.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct PolygonPass {
    pub mode: PolygonMode,
    /// Faces to drop besides the culled ones, as another pass draws them.
    pub skipped: Option<Faces>,
}
