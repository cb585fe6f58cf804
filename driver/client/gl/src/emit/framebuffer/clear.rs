//! Clears the draw framebuffer, within the scissor and the write masks.

use mgpipe_core::format::Numeric;
use mgpipe_core::resource::Aspects;
use mgpipe_core::state::ColorMask;

use crate::api::bits;
use crate::emit::prelude::*;
use crate::emit::query::condition;
use crate::emit::tracker;
use crate::state::enable::Capability;
use crate::state::framebuffer::facts;
use crate::state::viewport::scissor;

/// What to clear, and to what.
#[derive(Default)]
pub struct Values {
    /// A bit for each draw buffer.
    pub colors: u8,
    /// The bits of four floats or integers.
    pub color: [u32; 4],
    pub depth: Option<f32>,
    pub stencil: Option<i32>,
}

/// The colour as a draw buffer takes it: clamped here if a float format stands in for a fixed-point one.
fn color_for(state: &GlState, output: usize, color: [u32; 4]) -> [u32; 4] {
    let framebuffer = state.framebuffers.draw.borrow();
    let attached = framebuffer.outputs[output].and_then(|point| framebuffer.attached(point));
    match attached
        .filter(|attached| attached.stored.info().numeric == Numeric::Float)
        .and_then(|attached| attached.format.range())
    {
        Some([least, greatest]) => color.map(|bits| f32::from_bits(bits).max(least).min(greatest).to_bits()),
        None => color,
    }
}

pub fn send(ctx: &mut Context, values: Values) -> Result {
    tracker::push(ctx, Dirty::FRAMEBUFFER)?;
    condition::settle(ctx);
    let facts = *facts(&ctx.state);
    let rectangle = scissor(&ctx.state, 0).clipped(facts.size);
    if rectangle.is_empty()
        || ctx.state.compat.render_mode.is_active()
        || ctx.state.enabled(Capability::RasterizerDiscard)
        || ctx.state.queries.discards
    {
        return Ok(());
    }
    let mut call =
        calls::Clear { rectangle, stencil_mask: ctx.state.stencil.sides[0].write_mask as u8, ..Default::default() };
    if let Some(depth) = values.depth.filter(|_| facts.has_depth && ctx.state.depth.write) {
        (call.aspects, call.depth) = (Aspects::DEPTH, if depth.is_nan() { 0.0 } else { depth.clamp(0.0, 1.0) });
    }
    if let Some(stencil) = values.stencil.filter(|_| facts.has_stencil && call.stencil_mask != 0) {
        (call.aspects, call.stencil) = (call.aspects | Aspects::STENCIL, stencil as u8);
    }
    // Draw buffers share a call for as long as they share a mask and a colour.
    for output in bits((values.colors & facts.colors).into()) {
        let wanted =
            (ctx.state.color.outputs[facts.state_of(output)].write_mask, color_for(&ctx.state, output, values.color));
        if wanted.0 == ColorMask::empty() {
            continue;
        }
        if call.colors != 0 && (call.color_mask, call.color) != wanted {
            ctx.connection.pipe.clear(&call);
            call = calls::Clear { rectangle, ..Default::default() };
        }
        (call.color_mask, call.color) = wanted;
        call.colors |= 1 << output;
    }
    if call.colors != 0 || !call.aspects.is_empty() {
        ctx.connection.pipe.clear(&call);
    }
    Ok(())
}
