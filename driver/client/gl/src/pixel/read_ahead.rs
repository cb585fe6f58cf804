//! Old programs read a picture one pixel at a time. A small read that directly follows another fetches the rows around
//! it too, so that the next ones make no round trip.

use mgpipe_core::resource::{Aspect, Region};

use super::download;
use super::surface::{Block, Surface, byte_size};
use crate::context::Lock;
use crate::prelude::*;

/// About what can be sent in the time that a round trip takes anyway.
const BAND_BYTES: usize = 256 << 10;

/// The last read, which is good until anything else takes the connection's lock.
#[derive(Default)]
pub struct Band {
    /// The count of visits at which the next read directly follows.
    next_visit: u64,
    region: Region,
    texels: Vec<u8>,
}

impl Band {
    fn covers(&self, wanted: &Region) -> bool {
        let held = &self.region;
        let spans = |axis: usize| {
            held.origin[axis] <= wanted.origin[axis]
                && wanted.origin[axis] + wanted.size[axis] <= held.origin[axis] + held.size[axis]
        };
        (held.texture, held.level, held.aspect) == (wanted.texture, wanted.level, wanted.aspect) && (0..3).all(spans)
    }

    fn part(&self, wanted: &Region, texel_bytes: usize) -> Vec<u8> {
        let [x, y] = [0, 1].map(|axis| (wanted.origin[axis] - self.region.origin[axis]) as usize);
        let rows = self.texels.chunks(self.region.size[0] as usize * texel_bytes).skip(y).take(wanted.size[1] as usize);
        rows.flat_map(|row| &row[x * texel_bytes..][..wanted.size[0] as usize * texel_bytes]).copied().collect()
    }
}

/// Called by the commands that programs put between their reads, and that change no image.
#[inline]
pub fn pass_over(ctx: &mut Context) {
    if Some(ctx.pixels.band.next_visit) == ctx.connection.visits_if_held() {
        ctx.pixels.band.next_visit += 1;
    }
}

/// As [`download::texels`], for a rectangle of a framebuffer. It waits without the lock.
pub fn texels(ctx: &mut Context, surface: &Surface, block: Block, aspect: Aspect) -> Result<Vec<u8>> {
    let [width, height, _] = surface.level_size();
    let rows = (BAND_BYTES / byte_size(surface.stored, aspect, [width, 1, 1])) as u32;
    if block.size[1] * 4 > rows {
        return download::texels_with(ctx, surface, block, aspect, Lock::Release);
    }
    let (wanted, visits) = (surface.region(block, aspect), ctx.connection.visits);
    let follows = ctx.pixels.band.next_visit == visits;
    if follows && ctx.pixels.band.covers(&wanted) {
        ctx.pixels.band.next_visit = visits + 1;
    } else {
        let bottom = block.origin[1].saturating_sub(rows / 4);
        let band = Block { origin: [0, bottom, 0], size: [width, rows.min(height - bottom), 1] };
        let fetched = if follows { band } else { block };
        let texels = download::texels_with(ctx, surface, fetched, aspect, Lock::Release)?;
        // Coming back from the wait was one visit. Any more were another thread's.
        ctx.pixels.band = Band { next_visit: visits + 2, region: surface.region(fetched, aspect), texels };
    }
    Ok(ctx.pixels.band.part(&wanted, surface.stored.transfer_bytes(aspect) as usize))
}
