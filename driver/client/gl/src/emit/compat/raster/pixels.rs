//! TODO

use mgpipe_core::resource::{Aspects, Rectangle};
use mgpipe_pixels::Texel;

use crate::emit::prelude::*;
use crate::state::framebuffer;
use crate::state::pixel::client::Class;
use crate::state::pixel::surface::{Block, Surface};
use crate::state::viewport::scissor;

/// Where an image's pixels land.
#[derive(Clone, Copy)]
pub struct Grid {
    pub origin: [f32; 2],
    pub zoom: [f32; 2],
}

impl Grid {
    /// At the raster position, for an image whose first `skipped` columns and rows are missing.
    pub fn zoomed(state: &GlState, skipped: [u32; 3]) -> Self {
        let (window, zoom) = (state.compat.raster.position.window, state.pixels.operations.modes.zoom);
        Self { origin: [0, 1].map(|axis| window[axis] + skipped[axis] as f32 * zoom[axis]), zoom }
    }

    /// The window's pixels whose centres lie in a rectangle of the image.
    fn rectangle(&self, corners: [usize; 4]) -> [f32; 4] {
        std::array::from_fn(|at| (self.origin[at % 2] + corners[at] as f32 * self.zoom[at % 2] - 0.5).ceil())
    }

    /// Where an image of this box's size lands.
    pub fn corners(&self, block: Block) -> [i32; 4] {
        self.rectangle([0, 0, block.size[0] as usize, block.size[1] as usize]).map(|corner| corner as i32)
    }

    /// Each run of equal values in a row.
    pub fn runs<T: PartialEq + Copy>(self, row: usize, values: &[T]) -> impl Iterator<Item = ([f32; 4], T)> {
        values.chunk_by(T::eq).scan(0, move |end, run| {
            let start = std::mem::replace(end, *end + run.len());
            Some((self.rectangle([start, row, *end, row + 1]), run[0]))
        })
    }
}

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
