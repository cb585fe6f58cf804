//! Old programs read a picture one pixel at a time. A small read that directly follows another fetches the rows around
//! it too, so that the next ones make no round trip.

use mgpipe_core::resource::Aspect;

use super::download;
use crate::emit::context::Lock;
use crate::emit::prelude::*;
use crate::state::pixel::read_ahead::Band;
use crate::state::pixel::surface::{Block, Surface, byte_size};

/// About what can be sent in the time that a round trip takes anyway.
const BAND_BYTES: usize = 256 << 10;

/// Called by the commands that programs put between their reads, and that change no image.
#[inline]
pub fn pass_over(ctx: &mut Context) {
    if Some(ctx.state.pixels.band.next_lock_count) == ctx.connection.lock_count_if_held() {
        ctx.state.pixels.band.next_lock_count += 1;
    }
}

/// As [`download::texels`], for a rectangle of a framebuffer. It waits without the lock.
pub fn texels(ctx: &mut Context, surface: &Surface, block: Block, aspect: Aspect) -> Result<Vec<u8>> {
    let [width, height, _] = surface.level_size();
    let rows = (BAND_BYTES / byte_size(surface.stored, aspect, [width, 1, 1])) as u32;
    if block.size[1] * 4 > rows {
        return download::texels_with(ctx, surface, block, aspect, Lock::Release);
    }
    let (wanted, lock_count) = (surface.region(block, aspect), ctx.connection.lock_count);
    let follows = ctx.state.pixels.band.next_lock_count == lock_count;
    if follows && ctx.state.pixels.band.covers(&wanted) {
        ctx.state.pixels.band.next_lock_count = lock_count + 1;
    } else {
        let bottom = block.origin[1].saturating_sub(rows / 4);
        let band = Block { origin: [0, bottom, 0], size: [width, rows.min(height - bottom), 1] };
        let fetched = if follows { band } else { block };
        let texels = download::texels_with(ctx, surface, fetched, aspect, Lock::Release)?;
        // Coming back from the wait took the lock once. Any more were another thread's.
        ctx.state.pixels.band =
            Band { next_lock_count: lock_count + 2, region: surface.region(fetched, aspect), texels };
    }
    Ok(ctx.state.pixels.band.part(&wanted, surface.stored.transfer_bytes(aspect) as usize))
}
