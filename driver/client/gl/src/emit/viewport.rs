//! The tracker's emitters for viewports and scissor boxes.

use mgpipe_core::limits::VIEWPORTS;
use mgpipe_core::resource::Rectangle;

use super::tracker;
use crate::emit::prelude::*;
use crate::state::viewport::{count, scissor};

fn count_on_device(state: &GlState) -> usize {
    count(state).min(state.limits().viewports as usize)
}

pub fn emit_viewports(ctx: &mut Context) -> Result {
    let (mut viewports, count) = (ctx.state.view.viewports, count_on_device(&ctx.state));
    viewports[0] = viewports[ctx.state.draws.postprocess.viewport(0)];
    // A viewport that starts this far out covers no pixel, and devices accept none further.
    let bound = ctx.state.limits().viewport_size as f32;
    for view in &mut viewports[..count] {
        (view.x, view.y) = (view.x.clamp(-bound, bound - 1.0), view.y.clamp(-bound, bound - 1.0));
    }
    tracker::set_viewports(ctx, &viewports[..count]);
    Ok(())
}

pub fn emit_scissors(ctx: &mut Context) -> Result {
    let (mut scissors, count) = ([Rectangle::EVERYTHING; VIEWPORTS], count_on_device(&ctx.state));
    (0..count).for_each(|index| scissors[index] = scissor(&ctx.state, ctx.state.draws.postprocess.viewport(index)));
    tracker::set_scissors(ctx, &scissors[..count]);
    Ok(())
}
