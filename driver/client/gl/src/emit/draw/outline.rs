//! Chooses how to draw polygons that are not filled. The device outlines them where it can; or else their edges become
//! indices; or else they are left to [`super::postprocess`].

use mgpipe_core::state::{Compare, PolygonMode};

use crate::emit::prelude::*;
use crate::state::draw::Draw;
use crate::state::draw::polygon::{has_edge_flags, has_two_sided_color, has_two_sided_stencil, is_offset, modes};
use crate::state::enable::Capability;
use crate::state::{feedback, framebuffer, program};

/// Whether the device's own polygon modes are right for a draw. It would show a quad's diagonal, and has no edge flags.
pub fn suits_device(state: &GlState, draw: &Draw) -> bool {
    let amplifies = state.draws.rules.amplifies();
    let has_inner_edges = !amplifies && (draw.mode.row().native.is_none() || has_edge_flags(state, draw.mode));
    let is_simple = || {
        let is_clamped = state.polygon.offset[2] != 0.0;
        let is_varied = state.enabled(Capability::ClipDistance) || is_clamped || has_two_sided_stencil(state);
        !(amplifies || draw.mode.has_adjacency() || is_varied || is_watched(state) && program::may_write(state))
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
    let needs_polygon = program::interface(state).is_some_and(asks)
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
        && framebuffer::facts(state).has_depth
        && sorts
        && !(combines.into_iter().any(|capability| state.enabled(capability))
            || is_watched(state)
            || program::may_write(state))
}

/// Whether [`passes`](crate::state::draw::polygon::passes) draw a draw's polygons rightly.
pub fn is_possible(state: &GlState, draw: &Draw) -> bool {
    match modes(state) {
        [None | Some(PolygonMode::Fill), None | Some(PolygonMode::Fill)] => true,
        [Some(front), Some(back)] if front != back => suits_device(state, draw) && may_draw_twice(state),
        _ => suits_device(state, draw) || suits_indices(state),
    }
}
