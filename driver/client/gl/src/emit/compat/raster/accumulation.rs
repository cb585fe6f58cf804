//! `GL_RETURN`: from the accumulation buffer to the draw buffers.

use mgpipe_core::resource::{Aspect, Rectangle};
use mgpipe_core::state::ColorMask;
use mgpipe_pixels::{Layout, Texel};

use crate::emit::pixel::download::Held;
use crate::emit::pixel::upload;
use crate::emit::prelude::*;
use crate::state::pixel::client::Class;
use crate::state::pixel::surface::{Block, Surface};

/// Writes colours to the draw buffers, heeding only the write masks.
pub fn write_colors(ctx: &mut Context, area: Rectangle, colors: &[Texel]) -> Result {
    let framebuffer = ctx.state.framebuffers.draw.clone();
    let outputs = framebuffer.borrow().outputs;
    for (output, point) in outputs.into_iter().enumerate() {
        let Some(target) = point.map(|point| framebuffer.borrow().surface(ctx, point)).transpose()?.flatten() else {
            continue;
        };
        let (mask, block) = (
            ctx.state.color.outputs[output].write_mask,
            Block { origin: [area.x, area.y, 0], size: [area.width, area.height, 1] },
        );
        let mut colors = colors.to_vec();
        if mask != ColorMask::all() {
            for (color, old) in colors.iter_mut().zip(Held::read(ctx, &target, block, Class::Color)?.texels()) {
                *color = std::array::from_fn(|at| if mask.bits() >> at & 1 == 1 { color[at] } else { old[at] });
            }
        }
        let scratch = Surface::scratch(ctx, target.format, target.stored, [area.width, area.height])?;
        let (whole, layout) = (Block::whole(block.size), Layout::of(target.stored, Aspect::Color));
        let mut bytes = vec![0; colors.len() * layout.bytes()];
        layout.encode(&colors, &mut bytes);
        upload::texels(ctx, &scratch, whole, Aspect::Color, &bytes);
        let blit = target.clamped(&ctx.state, &scratch, scratch.blit_to(whole, &target, [area.x, area.y], false));
        ctx.connection.pipe.blit(&blit);
    }
    Ok(())
}
