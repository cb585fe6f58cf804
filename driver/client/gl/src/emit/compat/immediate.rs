//! Draws the vertices that `glBegin` and `glEnd` have gathered.

use crate::api::gate;
use crate::emit::draw::{self, merge};
use crate::emit::prelude::*;
use crate::state::compat::FIXED_FUNCTION;
use crate::state::compat::immediate::Batch;
use crate::state::compat::material::Changes;
use crate::state::draw::Draw;
use crate::state::draw::primitive::Mode;
use crate::state::enable::Capability;
use crate::state::vertex::VertexArray;

/// Draws from a vertex array of the driver's own.
pub fn draw_from(ctx: &mut Context, array: &Object<VertexArray>, draw: &Draw) -> Result {
    let bound = std::mem::replace(&mut ctx.state.vertices.bound, array.clone());
    ctx.state.dirty |= Dirty::VERTICES;
    let result = draw::draw(ctx, draw);
    ctx.state.vertices.bound = bound;
    ctx.state.dirty |= Dirty::VERTICES;
    result
}

fn draw_unmerged(ctx: &mut Context, batch: &Batch) -> Result {
    let array = ctx.state.compat.immediate.array.clone();
    batch.vertices.describe(&mut array.borrow_mut(), None, batch.vertices.values.as_ptr().expose_provenance());
    draw_from(ctx, &array, &Draw::arrays(batch.mode, &batch.runs))
}

/// Draws a batch within which the materials change.
fn draw_with_materials(ctx: &mut Context, batch: &mut Batch, changes: &Changes) -> Result {
    let lights_here = ctx.state.enabled(Capability::Lighting) && ctx.state.compat.shaders.has_fixed_vertices;
    if lights_here {
        changes.light(&ctx.state, &mut batch.vertices);
    }
    let last = std::mem::replace(&mut ctx.state.compat.lighting.materials, changes.first);
    ctx.state.compat.lighting.vertices_are_lit = lights_here;
    ctx.state.dirty |= FIXED_FUNCTION;
    let result = draw_unmerged(ctx, batch);
    (ctx.state.compat.lighting.materials, ctx.state.compat.lighting.vertices_are_lit) = (last, false);
    ctx.state.dirty |= FIXED_FUNCTION;
    result
}

/// Draws the finished primitives.
#[inline]
pub fn flush(ctx: &mut Context) {
    if ctx.state.open_gates & gate::BATCHING != 0 {
        draw_finished(ctx);
    }
}

fn draw_finished(ctx: &mut Context) {
    ctx.state.open_gates &= !gate::BATCHING;
    let mut batch = std::mem::replace(&mut ctx.state.compat.immediate.batch, Batch::new(Mode::Points));
    let result = match ctx.state.compat.immediate.material_changes.take() {
        Some(changes) => draw_with_materials(ctx, &mut batch, &changes),
        None => merge::batch(ctx, &batch).and_then(|is_done| if is_done { Ok(()) } else { draw_unmerged(ctx, &batch) }),
    };
    if let Err(error) = result {
        ctx.state.debug.record_error("glEnd", error);
    }
    batch.discard_finished();
    ctx.state.compat.immediate.batch = batch;
}
