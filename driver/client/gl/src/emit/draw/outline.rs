//! Polygons that are not filled. The device outlines them where it can; or else their edges become indices; or else
//! they are left to [`super::postprocess`].

use mgpipe_core::state::{Compare, PolygonMode, Topology};
use mgpipe_glsl::Stage;

use crate::emit;
use crate::emit::prelude::*;
use crate::state::draw::primitive::Mode;
use crate::state::draw::{Draw, PolygonPass};
use crate::state::enable::Capability;
use crate::state::raster::Faces;
use crate::state::vertex::{attribute, feed};
use crate::state::{feedback, program};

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
    state.enabled(Capability::StencilTest) && state.stencil.sides[0] != state.stencil.sides[1]
}

/// Whether the device's own polygon modes are right for a draw. It would show a quad's diagonal, and has no edge flags.
pub fn suits_device(state: &GlState, draw: &Draw) -> bool {
    let amplifies = state.draws.rules.amplifies();
    let has_inner_edges = !amplifies && (draw.mode.row().native.is_none() || has_edge_flags(state, draw.mode));
    let is_simple = || {
        let is_clamped = state.polygon.offset[2] != 0.0;
        let is_varied = state.enabled(Capability::ClipDistance) || is_clamped || has_two_sided_stencil(state);
        !(amplifies || draw.mode.has_adjacency() || is_varied || is_watched(state) && emit::program::may_write(state))
    };
    // A fragment shader that clips cannot add the edge along the plane.
    let clips_in_shader = state.enabled(Capability::ClipDistance) && !state.can(Ability::CLIP_DISTANCE);
    state.can(Ability::POLYGON_MODE)
        && !(has_inner_edges || clips_in_shader)
        && (state.can(Ability::NATIVE_POLYGON_MODE) || is_simple())
}

/// Whether anything but the rasteriser sees a draw's primitives.
fn is_watched(state: &GlState) -> bool {
    feedback::is_capturing(state) || state.queries.watches_primitives()
}

/// Whether plain lines or points can stand for the outlines, though they know nothing of their polygons.
fn suits_indices(state: &GlState) -> bool {
    let [front, back] = modes(state);
    let asks = |it: &program::Interface| it.has_flat_varyings || it.reads_facing || it.reads_primitive_id;
    let needs_polygon = emit::program::interface(state).is_some_and(asks)
        || front.is_some_and(|mode| is_offset(state, mode))
        || state.enabled(Capability::ClipDistance)
        || has_two_sided_stencil(state)
        || has_two_sided_color(state);
    front == back && !(needs_polygon || state.draws.rules.amplifies() || is_watched(state))
}

/// Whether drawing all the front faces and then all the back faces cannot be told from drawing them in order.
fn may_draw_twice(state: &GlState) -> bool {
    use Compare::*;
    let sorts = matches!(state.depth.compare, Less | LessOrEqual | Greater | GreaterOrEqual) && state.depth.write;
    let combines = [Capability::Blend, Capability::StencilTest, Capability::ColorLogicOperation];
    state.enabled(Capability::DepthTest)
        && crate::state::framebuffer::facts(state).has_depth
        && sorts
        && !(combines.into_iter().any(|capability| state.enabled(capability))
            || is_watched(state)
            || emit::program::may_write(state))
}

/// Whether [`passes`] draw a draw's polygons rightly.
pub fn is_possible(state: &GlState, draw: &Draw) -> bool {
    match modes(state) {
        [None | Some(PolygonMode::Fill), None | Some(PolygonMode::Fill)] => true,
        [Some(front), Some(back)] if front != back => suits_device(state, draw) && may_draw_twice(state),
        _ => suits_device(state, draw) || suits_indices(state),
    }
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
