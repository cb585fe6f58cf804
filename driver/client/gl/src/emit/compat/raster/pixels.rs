//! Pixel rectangles that bypass the fragment stage: as a blit, or as clears of the stencil.

use mgpipe_core::resource::{Aspects, Rectangle};
use mgpipe_pixels::Texel;

use crate::emit::prelude::*;
use crate::state::compat::raster::Grid;
use crate::state::framebuffer;
use crate::state::pixel::client::Class;
use crate::state::pixel::surface::{Block, Surface};
use crate::state::viewport::scissor;

/// Copies a block of `source` to where the grid puts it, within the scissor.
pub fn blit(ctx: &mut Context, source: &Surface, block: Block, target: &Surface, class: Class, grid: Grid) {
    let call = calls::Blit {
        target_corners: grid.corners(block),
        scissor: scissor(&ctx.state, 0).clipped(framebuffer::facts(&ctx.state).size),
        aspects: class.aspects(),
        ..source.blit_to(block, target, [0, 0], false)
    };
    let call = target.clamped(&ctx.state, source, call);
    ctx.connection.pipe.blit(&call);
}

/// Stencil, and depth that comes with it, bypass the fragment operations but for the scissor and the write masks.
pub fn write_stencil(ctx: &mut Context, class: Class, rectangle: [f32; 4], texel: Texel) {
    let bounds = scissor(&ctx.state, 0).clipped(framebuffer::facts(&ctx.state).size);
    let span = |axis: usize, start: u32, length: u32| {
        let ends = [rectangle[axis], rectangle[axis + 2]].map(|end| (end as u32).clamp(start, start + length));
        (ends[0].min(ends[1]), ends[0].abs_diff(ends[1]))
    };
    let ((x, width), (y, height)) = (span(0, bounds.x, bounds.width), span(1, bounds.y, bounds.height));
    let call = calls::Clear {
        rectangle: Rectangle { x, y, width, height },
        aspects: if ctx.state.depth.write { class.aspects() } else { Aspects::STENCIL },
        depth: (texel[0] as f32).clamp(0.0, 1.0),
        stencil: texel[1] as i64 as u8,
        stencil_mask: ctx.state.stencil.sides[0].write_mask as u8,
        ..Default::default()
    };
    ctx.connection.pipe.clear(&call);
}
