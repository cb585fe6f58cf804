//! Polygons that are not filled. The device outlines them where it can; or else their edges become indices; or else
//! they are left to [`super::postprocess`].

use mgpipe_core::state::{Compare, PolygonMode, Topology};
use mgpipe_glsl::Stage;

use super::{Draw, Mode};
use crate::prelude::*;
use crate::state::enable::Capability;
use crate::state::raster::Faces;
use crate::state::render::PolygonPass;
use crate::vertex::{attribute, feed};
use crate::{feedback, program, query};

/// How the front and the back are drawn, unless they are culled.
pub fn modes(ctx: &Context) -> [Option<PolygonMode>; 2] {
    let is_culled = |side| ctx.enabled(Capability::CullFace) && ctx.state.polygon.culled.sides().contains(&side);
    [0, 1].map(|side| (!is_culled(side)).then_some(ctx.state.polygon.modes[side]))
}

/// Whether either side is drawn in this way.
pub fn shows(ctx: &Context, mode: PolygonMode) -> bool {
    modes(ctx).contains(&Some(mode))
}

pub fn is_offset(ctx: &Context, mode: PolygonMode) -> bool {
    ctx.enabled(match mode {
        PolygonMode::Fill => Capability::PolygonOffsetFill,
        PolygonMode::Line => Capability::PolygonOffsetLine,
        PolygonMode::Point => Capability::PolygonOffsetPoint,
    })
}

pub fn has_edge_flags(ctx: &Context, mode: Mode) -> bool {
    let has_array = ctx.vertices.bound.borrow().arrays().enabled >> attribute::EDGE_FLAG & 1 != 0;
    let hides_edges = has_array || ctx.vertices.current.floats(attribute::EDGE_FLAG)[0] == 0.0;
    hides_edges && matches!(mode, Mode::Triangles | Mode::Quads | Mode::Polygon)
}

/// Where [`has_edge_flags`], and their array has been fetched: whether an element starts an edge.
pub fn edge_flag(ctx: &Context, element: u32) -> bool {
    let array = ctx.vertices.bound.borrow();
    let source = array.arrays().source_of(attribute::EDGE_FLAG);
    source.is_some_and(|source| feed::element(array.arrays(), source, element as usize)[0] != 0)
}

pub fn has_two_sided_color(ctx: &Context) -> bool {
    let by_program = ctx.enabled(Capability::ProgramTwoSide);
    let by_lighting = ctx.enabled(Capability::Lighting) && ctx.compat.lighting.two_sided;
    if by_program != by_lighting && program::has_stage(ctx, Stage::Vertex) { by_program } else { by_lighting }
}

pub fn has_two_sided_stencil(ctx: &Context) -> bool {
    ctx.enabled(Capability::StencilTest) && ctx.state.stencil.sides[0] != ctx.state.stencil.sides[1]
}

/// Whether the device's own polygon modes are right for a draw. It would show a quad's diagonal, and has no edge flags.
pub fn suits_device(ctx: &Context, draw: &Draw) -> bool {
    let amplifies = ctx.draws.rules.amplifies();
    let has_inner_edges = !amplifies && (draw.mode.row().native.is_none() || has_edge_flags(ctx, draw.mode));
    let is_simple = || {
        let is_clamped = ctx.state.polygon.offset[2] != 0.0;
        let is_varied = ctx.enabled(Capability::ClipDistance) || is_clamped || has_two_sided_stencil(ctx);
        !(amplifies || draw.mode.has_adjacency() || is_varied || is_watched(ctx) && program::may_write(ctx))
    };
    // A fragment shader that clips cannot add the edge along the plane.
    let clips_in_shader = ctx.enabled(Capability::ClipDistance) && !ctx.can(Ability::CLIP_DISTANCE);
    ctx.can(Ability::POLYGON_MODE)
        && !(has_inner_edges || clips_in_shader)
        && (ctx.can(Ability::NATIVE_POLYGON_MODE) || is_simple())
}

/// Whether anything but the rasteriser sees a draw's primitives.
fn is_watched(ctx: &Context) -> bool {
    feedback::is_capturing(ctx) || query::watches_primitives(ctx)
}

/// Whether plain lines or points can stand for the outlines, though they know nothing of their polygons.
fn suits_indices(ctx: &Context) -> bool {
    let [front, back] = modes(ctx);
    let asks = |it: &program::Interface| it.has_flat_varyings || it.reads_facing || it.reads_primitive_id;
    let needs_polygon = program::interface(ctx).is_some_and(asks)
        || front.is_some_and(|mode| is_offset(ctx, mode))
        || ctx.enabled(Capability::ClipDistance)
        || has_two_sided_stencil(ctx)
        || has_two_sided_color(ctx);
    front == back && !(needs_polygon || ctx.draws.rules.amplifies() || is_watched(ctx))
}

/// Whether drawing all the front faces and then all the back faces cannot be told from drawing them in order.
fn may_draw_twice(ctx: &Context) -> bool {
    use Compare::*;
    let sorts =
        matches!(ctx.state.depth.compare, Less | LessOrEqual | Greater | GreaterOrEqual) && ctx.state.depth.write;
    let combines = [Capability::Blend, Capability::StencilTest, Capability::ColorLogicOperation];
    ctx.enabled(Capability::DepthTest)
        && crate::framebuffer::facts(ctx).has_depth
        && sorts
        && !(combines.into_iter().any(|capability| ctx.enabled(capability))
            || is_watched(ctx)
            || program::may_write(ctx))
}

/// Whether [`passes`] draw a draw's polygons rightly.
pub fn is_possible(ctx: &Context, draw: &Draw) -> bool {
    match modes(ctx) {
        [None | Some(PolygonMode::Fill), None | Some(PolygonMode::Fill)] => true,
        [Some(front), Some(back)] if front != back => suits_device(ctx, draw) && may_draw_twice(ctx),
        _ => suits_device(ctx, draw) || suits_indices(ctx),
    }
}

/// One pass, or one for each side where they are drawn differently.
pub fn passes(ctx: &Context, primitive: Topology) -> [Option<PolygonPass>; 2] {
    let pass = |mode, skipped| Some(PolygonPass { mode, skipped });
    match modes(ctx) {
        _ if primitive != Topology::Triangles || ctx.enabled(Capability::RasterizerDiscard) => {
            [pass(PolygonMode::Fill, None), None]
        }
        [Some(front), Some(back)] if front != back => [pass(front, Some(Faces::Back)), pass(back, Some(Faces::Front))],
        [front, back] => [pass(front.or(back).unwrap_or(PolygonMode::Fill), None), None],
    }
}
