//! `glClear` and `glClearBuffer`.

use mgpipe_core::format::Numeric;
use mgpipe_core::resource::Aspects;
use mgpipe_core::state::ColorMask;

use super::facts;
use crate::prelude::*;
use crate::state::enable::Capability;
use crate::state::fragment::draw_buffer_count;
use crate::state::viewport::scissor;
use crate::tracker;

/// What to clear, and to what.
#[derive(Default)]
struct Values {
    /// A bit for each draw buffer.
    colors: u8,
    /// The bits of four floats or integers.
    color: [u32; 4],
    depth: Option<f32>,
    stencil: Option<i32>,
}

/// The colour as a draw buffer takes it: clamped here if a float format stands in for a fixed-point one.
fn color_for(ctx: &Context, output: usize, color: [u32; 4]) -> [u32; 4] {
    let framebuffer = ctx.framebuffers.draw.borrow();
    let attached = framebuffer.outputs[output].and_then(|point| framebuffer.attached(point));
    match attached
        .filter(|attached| attached.stored.info().numeric == Numeric::Float)
        .and_then(|attached| attached.format.range())
    {
        Some([least, greatest]) => color.map(|bits| f32::from_bits(bits).max(least).min(greatest).to_bits()),
        None => color,
    }
}

fn send(ctx: &mut Context, values: Values) -> Result {
    tracker::push(ctx, Dirty::FRAMEBUFFER)?;
    let facts = *facts(ctx);
    let rectangle = scissor(ctx, 0).clipped(facts.size);
    if rectangle.is_empty()
        || ctx.compat.render_mode.is_active()
        || ctx.enabled(Capability::RasterizerDiscard)
        || ctx.queries.discards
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
    for output in crate::bits((values.colors & facts.colors).into()) {
        let wanted = (ctx.state.color.outputs[facts.state_of(output)].write_mask, color_for(ctx, output, values.color));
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

#[doc(alias = "glClear")]
pub fn clear(ctx: &mut Context, mask: u32) -> Result {
    let accumulation = if ctx.has(COMPAT) { gl::ACCUM_BUFFER_BIT } else { 0 };
    let known = gl::COLOR_BUFFER_BIT | gl::DEPTH_BUFFER_BIT | gl::STENCIL_BUFFER_BIT | accumulation;
    require(mask & !known == 0, InvalidValue("the mask has an unknown bit"))?;
    let values = Values {
        colors: if mask & gl::COLOR_BUFFER_BIT == 0 { 0 } else { u8::MAX },
        color: ctx.state.color.clear.map(f32::to_bits),
        depth: (mask & gl::DEPTH_BUFFER_BIT != 0).then_some(ctx.state.depth.clear),
        stencil: (mask & gl::STENCIL_BUFFER_BIT != 0).then_some(ctx.state.stencil.clear),
    };
    send(ctx, values)?;
    if mask & accumulation != 0 {
        crate::compat::raster::accumulation::clear(ctx);
    }
    Ok(())
}

/// The integer formats read the colour's bits as they are.
#[doc(alias = "glClearColorI{i,ui}EXT")]
pub fn clear_color_integer<T: Copy + Into<i64>>(ctx: &mut Context, color: &[T]) {
    ctx.state.color.clear = std::array::from_fn(|channel| f32::from_bits(color[channel].into() as u32));
}

const UNSUITED: Error = InvalidEnum("the command does not clear this kind of buffer");

fn check_single(index: i32) -> Result {
    require(index == 0, InvalidValue("there is one depth and one stencil buffer"))
}

#[doc(alias = "glClearBuffer{f,i,ui}v")]
pub fn clear_buffer(ctx: &mut Context, buffer: u32, index: i32, value: Params) -> Result {
    use crate::entry::Scalar::{F32, I32};
    let values = match (buffer, value.scalar) {
        (gl::COLOR, scalar) => {
            require((0..draw_buffer_count(ctx) as i32).contains(&index), InvalidValue("there is no such draw buffer"))?;
            let color = if scalar == F32 {
                value.floats()?.map(f32::to_bits)
            } else {
                value.numbers()?.map(|number| number.integer() as u32)
            };
            // One name may stand for both of a window's buffers.
            let is_only = ctx.framebuffers.draw.borrow().draw_buffers[1..].iter().all(|&name| name == gl::NONE);
            Values {
                colors: if is_only { u8::from(index == 0) * 0b11 } else { 1 << index },
                color,
                ..Values::default()
            }
        }
        (gl::DEPTH, F32) => check_single(index).map(|()| Values { depth: Some(value.float()), ..Values::default() })?,
        (gl::STENCIL, I32) => {
            check_single(index).map(|()| Values { stencil: Some(value.int()), ..Values::default() })?
        }
        _ => return Err(UNSUITED),
    };
    send(ctx, values)
}

#[doc(alias = "glClearBufferfi")]
pub fn clear_depth_stencil(ctx: &mut Context, buffer: u32, index: i32, depth: f32, stencil: i32) -> Result {
    require(buffer == gl::DEPTH_STENCIL, UNSUITED)?;
    check_single(index)?;
    send(ctx, Values { depth: Some(depth), stencil: Some(stencil), ..Values::default() })
}
