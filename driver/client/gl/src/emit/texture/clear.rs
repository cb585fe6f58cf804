//! Fills a box of a surface with one pixel.

use mgpipe_core::capabilities::FormatUsage;

use crate::emit::pixel;
use crate::emit::pixel::upload;
use crate::emit::prelude::*;
use crate::state::pixel::client::Client;
use crate::state::pixel::memory::Memory;
use crate::state::pixel::placement::{Pixels, Placement};
use crate::state::pixel::store::Store;
use crate::state::pixel::surface::{Block, Surface};

/// Writes one pixel all over a box.
fn repeat(ctx: &mut Context, surface: &Surface, block: Block, client: Client, pixel: &[u8]) -> Result {
    let (row, mut at) = (pixel.repeat(block.size[0] as usize), Placement::new(&Store::TIGHT, client, block.size, 3)?);
    (at.row_bytes, at.slice_bytes) = (0, 0);
    pixel::without(ctx, |ctx| upload::pixels(ctx, surface, block.origin, &Pixels { memory: Memory::Read(&row), at }))
}

pub fn fill(ctx: &mut Context, surface: &Surface, block: Block, client: Client, pixel: &[u8]) -> Result {
    if !surface.can(&ctx.state, FormatUsage::ATTACHMENT) {
        return repeat(ctx, surface, block, client, pixel);
    }
    // One texel is stretched over the box, unless the target has samples, which a blit cannot scale to.
    let [width, height] = if surface.samples() == 1 { [1, 1] } else { [block.size[0], block.size[1]] };
    let (scratch, whole) =
        (Surface::scratch(ctx, surface.format, surface.stored, [width, height])?, Block::whole([width, height, 1]));
    repeat(ctx, &scratch, whole, client, pixel)?;
    for layer in block.origin[2]..block.origin[2] + block.size[2] {
        let blit = scratch.blit_to(whole, &surface.clone().advanced(layer), [0, 0], false);
        ctx.connection.pipe.blit(&calls::Blit { target_corners: block.corners(), ..blit });
    }
    Ok(())
}
