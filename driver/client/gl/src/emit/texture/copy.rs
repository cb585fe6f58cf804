//! Copies between surfaces: on the GPU where it can, and otherwise by a download and an upload.

use mgpipe_core::Format;
use mgpipe_core::capabilities::FormatUsage;
use mgpipe_core::resource::{Aspect, IDENTITY};
use mgpipe_pixels::{Conversion, Layout, Rows};

use crate::emit::pixel::download::Held;
use crate::emit::pixel::{download, upload};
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

/// Copies the bits of a box in one layer. The GPU does it unless a substitute hides the true bits of one side.
pub fn copy_layer(ctx: &mut Context, (source, from): &(Surface, Block), (target, to): &(Surface, Block)) -> Result {
    let are_natural = [source, target].iter().all(|surface| surface.stored == surface.format.natural);
    if are_natural
        || (source.format == target.format && source.stored == target.stored && !source.format.is_compressed())
    {
        source.copy_to(ctx, *from, target, to.origin);
        return Ok(());
    }
    require(source.samples() == 1, InvalidOperation("the device stores these formats in substitutes that differ"))?;
    let bits = match source.format.is_compressed() {
        true => download::compressed(ctx, source, *from)?,
        false => {
            converted(&download::texels(ctx, source, *from, Aspect::Color)?, [source.stored, source.format.natural])
        }
    };
    match target.format.is_compressed() {
        true => upload::compressed(ctx, target, *to, &bits),
        false => {
            upload::texels(ctx, target, *to, Aspect::Color, &converted(&bits, [target.format.natural, target.stored]))
        }
    }
    Ok(())
}

fn converted(bytes: &[u8], [from, to]: [Format; 2]) -> Vec<u8> {
    let [from, to] = [from, to].map(|format| Layout::of(format, Aspect::Color));
    let width = bytes.len() / from.bytes();
    let mut converted = vec![0; width * to.bytes()];
    Conversion::new(from, to, IDENTITY).convert(bytes, &mut converted, Rows { width, count: 1, strides: [0; 2] });
    converted
}
