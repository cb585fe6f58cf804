//! TODO

use mgpipe_core::resource::Image;

use crate::emit::prelude::*;
use crate::state::framebuffer::attachment::points;
use crate::state::framebuffer::object::{BACK, DEPTH, Framebuffer, STENCIL, aspect_at};

/// Tells the pipe of each of these images that `rectangle` covers.
pub fn discard(
    ctx: &mut Context,
    framebuffer: &Object<Framebuffer>,
    names: &[u32],
    [x, y, width, height]: [i64; 4],
) -> Result {
    let (framebuffer, mut named) = (framebuffer.borrow(), 0);
    for &name in names {
        let points = match name {
            _ if !framebuffer.is_default => points(&ctx.state, name)?,
            gl::DEPTH => DEPTH..=DEPTH,
            gl::STENCIL => STENCIL..=STENCIL,
            gl::COLOR => BACK..=BACK,
            gl::BACK_LEFT if ctx.state.has(DESKTOP) => BACK..=BACK,
            gl::FRONT_LEFT | gl::FRONT_RIGHT | gl::BACK_RIGHT if ctx.state.has(DESKTOP) => continue,
            gl::ACCUM | gl::AUX0..=gl::AUX3 if ctx.state.has(COMPAT) => continue,
            _ => return Err(InvalidEnum("unknown attachment")),
        };
        points.for_each(|point| named |= 1 << point);
    }
    let Ok(extent) = framebuffer.extent(&ctx.state) else { return Ok(()) };
    for point in crate::api::bits(named) {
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
