//! TODO

use mgpipe_core::capabilities::FormatUsage;

use crate::emit::pixel::download::Held;
use crate::emit::pixel::upload;
use crate::emit::prelude::*;
use crate::state::pixel::client::Class;
use crate::state::pixel::surface::{Block, Surface};

/// Copies a box in one layer. The GPU does it if it can draw to the target and no transfer operation applies.
pub fn copy_block(ctx: &mut Context, source: &Surface, block: Block, target: &Surface, [x, y, z]: [u32; 3]) -> Result {
    let class = Class::of(target.format);
    let is_drawable = target.can(&ctx.state, FormatUsage::ATTACHMENT) && !target.format.is_compressed();
    let keeps_sign = class != Class::Integer || source.format.scalar() == target.format.scalar();
    if is_drawable && keeps_sign && !ctx.state.pixels.operations.affect(class) {
        let blit =
            target.clamped(&ctx.state, source, source.blit_to(block, &target.clone().advanced(z), [x, y], false));
        ctx.connection.pipe.blit(&blit);
        return Ok(());
    }
    let held = Held::read(ctx, source, block, class)?;
    upload::pixels(ctx, target, [x, y, z], &held.pixels())
}
