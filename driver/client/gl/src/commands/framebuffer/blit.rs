//! TODO

use super::{Target, bound};
use crate::emit::framebuffer::blit::{Scaling, between};
use crate::emit::prelude::*;

#[doc(alias = "glBlitFramebuffer")]
pub fn blit(
    ctx: &mut Context,
    x0: i32,
    y0: i32,
    x1: i32,
    y1: i32,
    to_x0: i32,
    to_y0: i32,
    to_x1: i32,
    to_y1: i32,
    mask: u32,
    scaling: Scaling,
) -> Result {
    let corners = [[x0, y0, x1, y1], [to_x0, to_y0, to_x1, to_y1]];
    between(ctx, [&bound(&ctx.state, Target::Read), &bound(&ctx.state, Target::Draw)], corners, mask, scaling)
}
