//! Draws the vertices that `glBegin` and `glEnd` have gathered.

use crate::api::gate;
use crate::emit::draw;
use crate::emit::prelude::*;
use crate::state::compat::FIXED_FUNCTION;
use crate::state::compat::immediate::Batch;
use crate::state::compat::material::Changes;
use crate::state::draw::primitive::Mode;
use crate::state::draw::{Draw, Run};
use crate::state::enable::Capability;
use crate::state::vertex::VertexArray;

/// Draws from a vertex array of the driver's own.
pub fn draw_from(ctx: &mut Context, array: &Object<VertexArray>, mode: Mode, runs: &[Run]) -> Result {
    let bound = std::mem::replace(&mut ctx.state.vertices.bound, array.clone());
    ctx.state.dirty |= Dirty::VERTICES;
    let result = draw::draw(ctx, &Draw::arrays(mode, runs));
    ctx.state.vertices.bound = bound;
    ctx.state.dirty |= Dirty::VERTICES;
    result
}

fn draw_batch(ctx: &mut Context, batch: &Batch) {
    let array = ctx.state.compat.immediate.array.clone();
    batch.describe(&mut array.borrow_mut(), None, batch.values.as_ptr().expose_provenance());
    if let Err(error) = draw_from(ctx, &array, batch.mode, &batch.runs) {
        ctx.state.debug.record_error("glEnd", error);
    }
}

/// Draws a batch within which the materials change.
fn draw_with_materials(ctx: &mut Context, batch: &mut Batch, changes: &Changes) {
    let lights_here = ctx.state.enabled(Capability::Lighting) && ctx.state.compat.shaders.has_fixed_vertices;
    if lights_here {
        changes.light(&ctx.state, batch);
    }
    let last = std::mem::replace(&mut ctx.state.compat.lighting.materials, changes.first);
    ctx.state.compat.lighting.vertices_are_lit = lights_here;
    ctx.state.dirty |= FIXED_FUNCTION;
    draw_batch(ctx, batch);
    (ctx.state.compat.lighting.materials, ctx.state.compat.lighting.vertices_are_lit) = (last, false);
    ctx.state.dirty |= FIXED_FUNCTION;
}

/// Draws the finished primitives.
pub fn flush(ctx: &mut Context) {
    if ctx.state.open_gates & gate::BATCHING == 0 {
        return;
    }
    ctx.state.open_gates &= !gate::BATCHING;
    let mut batch = std::mem::replace(&mut ctx.state.compat.immediate.batch, Batch::new(Mode::Points));
    match ctx.state.compat.immediate.material_changes.take() {
        Some(changes) => draw_with_materials(ctx, &mut batch, &changes),
        None => draw_batch(ctx, &batch),
    }
    batch.values.drain(..batch.open_run * batch.width());
    batch.runs.clear();
    batch.open_run = 0;
    if batch.values.is_empty() {
        batch.attributes = 1;
    }
    ctx.state.compat.immediate.batch = batch;
}
