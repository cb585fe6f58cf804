//! `glClear` and `glClearBuffer`.

use crate::api::value::Scalar;
use crate::commands::compat::raster::accumulation;
use crate::emit::framebuffer::clear::{Values, send};
use crate::emit::prelude::*;
use crate::state::fragment::draw_buffer_count;

#[doc(alias = "glClear")]
pub fn clear(ctx: &mut Context, mask: u32) -> Result {
    let accumulation = if ctx.state.has(COMPAT) { gl::ACCUM_BUFFER_BIT } else { 0 };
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
        accumulation::clear(&ctx.state);
    }
    Ok(())
}

/// The integer formats read the colour's bits as they are.
#[doc(alias = "glClearColorI{i,ui}EXT")]
pub fn clear_color_integer<T: Copy + Into<i64>>(state: &mut GlState, color: &[T]) {
    state.color.clear = std::array::from_fn(|channel| f32::from_bits(color[channel].into() as u32));
}

const UNSUITED: Error = InvalidEnum("the command does not clear this kind of buffer");

fn check_single(index: i32) -> Result {
    require(index == 0, InvalidValue("there is one depth and one stencil buffer"))
}

#[doc(alias = "glClearBuffer{f,i,ui}v")]
pub fn clear_buffer(ctx: &mut Context, buffer: u32, index: i32, value: Params) -> Result {
    let values = match (buffer, value.scalar) {
        (gl::COLOR, scalar) => {
            require(
                (0..draw_buffer_count(&ctx.state) as i32).contains(&index),
                InvalidValue("there is no such draw buffer"),
            )?;
            let color = if scalar == Scalar::F32 {
                value.floats()?.map(f32::to_bits)
            } else {
                value.numbers()?.map(|number| number.integer() as u32)
            };
            // One name may stand for both of a window's buffers.
            let is_only = ctx.state.framebuffers.draw.borrow().draw_buffers[1..].iter().all(|&name| name == gl::NONE);
            Values {
                colors: if is_only { u8::from(index == 0) * 0b11 } else { 1 << index },
                color,
                ..Values::default()
            }
        }
        (gl::DEPTH, Scalar::F32) => {
            check_single(index).map(|()| Values { depth: Some(value.float()), ..Values::default() })?
        }
        (gl::STENCIL, Scalar::I32) => {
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
