//! Tells the pipe of images whose texels are no longer needed.

use mgpipe_core::resource::Image;

use crate::api::bits;
use crate::emit::prelude::*;
use crate::state::framebuffer::object::{Framebuffer, aspect_at};

/// Invalidates each image that the rectangle covers, of those at `points`, which has a bit for each.
pub fn images(ctx: &mut Context, framebuffer: &Framebuffer, points: u32, [x, y, width, height]: [i64; 4]) -> Result {
    let Ok(extent) = framebuffer.extent(&ctx.state) else { return Ok(()) };
    for point in bits(points) {
        let Some(surface) = framebuffer.surface(ctx, point)? else { continue };
        let [right, top, _] = surface.level_size().map(i64::from);
        if x <= 0 && y <= 0 && x + width >= right && y + height >= top {
            let image = Image { layers: extent.layers.max(1), ..surface.image(true) };
            ctx.connection.pipe.invalidate_image(&calls::InvalidateImage {
                image,
                aspects: aspect_at(point),
                ..Default::default()
            });
        }
    }
    Ok(())
}
