//! How each side of a polygon is drawn: culling, polygon modes, edge flags and two-sided state.

use mgpipe_core::state::{PolygonMode, Topology};
use mgpipe_glsl::Stage;

use super::primitive::Mode;
use crate::state::enable::Capability;
use crate::state::fragment::stencil_sides;
use crate::state::prelude::*;
use crate::state::program;
use crate::state::raster::Faces;
use crate::state::vertex::{attribute, feed};

/// What the draw at hand asks of the render state, where its polygons are not simply filled.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct PolygonPass {
    pub mode: PolygonMode,
    /// Faces to drop besides the culled ones, as another pass draws them.
    pub skipped: Option<Faces>,
}

/// What the rasteriser gets of a polygon.
pub fn rasterized(mode: PolygonMode) -> Topology {
    match mode {
        PolygonMode::Fill => Topology::Triangles,
        PolygonMode::Line => Topology::Lines,
        PolygonMode::Point => Topology::Points,
    }
}

/// How the front and the back are drawn, unless they are culled.
pub fn modes(state: &GlState) -> [Option<PolygonMode>; 2] {
    let is_culled = |side| state.enabled(Capability::CullFace) && state.polygon.culled.sides().contains(&side);
    [0, 1].map(|side| (!is_culled(side)).then_some(state.polygon.modes[side]))
}

/// Whether either side is drawn in this way.
pub fn shows(state: &GlState, mode: PolygonMode) -> bool {
    modes(state).contains(&Some(mode))
}

pub fn is_offset(state: &GlState, mode: PolygonMode) -> bool {
    state.enabled(match mode {
        PolygonMode::Fill => Capability::PolygonOffsetFill,
        PolygonMode::Line => Capability::PolygonOffsetLine,
        PolygonMode::Point => Capability::PolygonOffsetPoint,
    })
}

pub fn has_edge_flags(state: &GlState, mode: Mode) -> bool {
    let has_array = state.vertices.bound.borrow().arrays().enabled >> attribute::EDGE_FLAG & 1 != 0;
    let hides_edges = has_array || state.vertices.current.floats(attribute::EDGE_FLAG)[0] == 0.0;
    hides_edges && matches!(mode, Mode::Triangles | Mode::Quads | Mode::Polygon)
}

/// Where [`has_edge_flags`], and their array has been fetched: whether an element starts an edge.
pub fn edge_flag(state: &GlState, element: u32) -> bool {
    let array = state.vertices.bound.borrow();
    let source = array.arrays().source_of(attribute::EDGE_FLAG);
    source.is_some_and(|source| feed::element(array.arrays(), source, element as usize)[0] != 0)
}

pub fn has_two_sided_color(state: &GlState) -> bool {
    let by_program = state.enabled(Capability::ProgramTwoSide);
    let by_lighting = state.enabled(Capability::Lighting) && state.compat.lighting.two_sided;
    if by_program != by_lighting && program::has_stage(state, Stage::Vertex) { by_program } else { by_lighting }
}

pub fn has_two_sided_stencil(state: &GlState) -> bool {
    state.enabled(Capability::StencilTest) && stencil_sides(state)[0] != stencil_sides(state)[1]
}

/// One pass, or one for each side where they are drawn differently.
pub fn passes(state: &GlState, primitive: Topology) -> [Option<PolygonPass>; 2] {
    let pass = |mode, skipped| Some(PolygonPass { mode, skipped });
    match modes(state) {
        _ if primitive != Topology::Triangles || state.enabled(Capability::RasterizerDiscard) => {
            [pass(PolygonMode::Fill, None), None]
        }
        [Some(front), Some(back)] if front != back => [pass(front, Some(Faces::Back)), pass(back, Some(Faces::Front))],
        [front, back] => [pass(front.or(back).unwrap_or(PolygonMode::Fill), None), None],
    }
}
