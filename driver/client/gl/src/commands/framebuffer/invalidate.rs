//! `glInvalidateFramebuffer` and `glInvalidateSubFramebuffer`.

use super::attachment::points;
use super::{Target, bound};
use crate::emit::framebuffer::invalidate;
use crate::emit::prelude::*;
use crate::state::framebuffer::object::{BACK, DEPTH, Framebuffer, STENCIL};

pub const EVERYWHERE: [i64; 4] = [0, 0, i64::MAX, i64::MAX];

/// A bit for each point that `names` stand for.
fn validate_attachments(state: &GlState, framebuffer: &Framebuffer, names: &[u32]) -> Result<u32> {
    let mut named = 0;
    for &name in names {
        let points = match name {
            _ if !framebuffer.is_default => points(state, name)?,
            gl::DEPTH => DEPTH..=DEPTH,
            gl::STENCIL => STENCIL..=STENCIL,
            gl::COLOR => BACK..=BACK,
            gl::BACK_LEFT if state.has(DESKTOP) => BACK..=BACK,
            gl::FRONT_LEFT | gl::FRONT_RIGHT | gl::BACK_RIGHT if state.has(DESKTOP) => continue,
            gl::ACCUM | gl::AUX0..=gl::AUX3 if state.has(COMPAT) => continue,
            _ => return Err(InvalidEnum("unknown attachment")),
        };
        points.for_each(|point| named |= 1 << point);
    }
    Ok(named)
}

pub fn discard(ctx: &mut Context, framebuffer: &Object<Framebuffer>, names: &[u32], rectangle: [i64; 4]) -> Result {
    let framebuffer = framebuffer.borrow();
    let points = validate_attachments(&ctx.state, &framebuffer, names)?;
    invalidate::images(ctx, &framebuffer, points, rectangle)
}

#[doc(alias = "glInvalidateFramebuffer")]
#[doc(alias = "glDiscardFramebufferEXT")]
pub fn invalidate(ctx: &mut Context, target: Target, count: usize, names: In<u32>) -> Result {
    discard(ctx, &bound(&ctx.state, target), &names.elements(count)?, EVERYWHERE)
}

#[doc(alias = "glInvalidateSubFramebuffer")]
pub fn invalidate_part(
    ctx: &mut Context,
    target: Target,
    count: usize,
    names: In<u32>,
    x: i32,
    y: i32,
    width: u32,
    height: u32,
) -> Result {
    discard(ctx, &bound(&ctx.state, target), &names.elements(count)?, [x.into(), y.into(), width.into(), height.into()])
}
