//! `glReadPixels`, and the read framebuffer's images for the other commands that read them.

use mgpipe_core::format::Numeric;
use mgpipe_core::resource::Aspects;

use crate::emit::pixel::download;
use crate::emit::pixel::download::Reader;
use crate::emit::prelude::*;
use crate::state::framebuffer::object::{DEPTH, STENCIL};
use crate::state::pixel::client::{Class, Client, preferred};
use crate::state::pixel::format::InternalFormat;
use crate::state::pixel::placement::Pixels;
use crate::state::pixel::surface::{Block, Surface};

/// One of the read framebuffer's images.
pub struct Source {
    pub surface: Surface,
    /// The framebuffer's, which may be less than the image's.
    pub size: [u32; 2],
}

impl Source {
    /// The image that has these aspects. Only a window's may be multisampled.
    pub fn new(ctx: &mut Context, aspects: Aspects) -> Result<Self> {
        const ABSENT: Error = InvalidOperation("the read framebuffer has no such buffer");
        let framebuffer = ctx.state.framebuffers.read.clone();
        let framebuffer = framebuffer.borrow();
        let extent = framebuffer.extent(&ctx.state)?;
        require(
            extent.samples == 0 || framebuffer.is_default,
            InvalidOperation("the read framebuffer is multisampled"),
        )?;
        let point = match aspects {
            Aspects::COLOR => framebuffer.input,
            Aspects::DEPTH => Some(DEPTH),
            _ => Some(STENCIL).filter(|_| aspects == Aspects::STENCIL || framebuffer.attachments[DEPTH].is_some()),
        };
        Ok(Self { surface: framebuffer.surface(ctx, point.ok_or(ABSENT)?)?.ok_or(ABSENT)?, size: extent.size })
    }

    /// The part of a rectangle that lies in the framebuffer, and where that part starts within the rectangle.
    pub fn clip(&self, [x, y]: [i32; 2], [width, height]: [u32; 2]) -> Option<(Block, [u32; 3])> {
        Block::clipped([x, y, 0], [width, height, 1], [self.size[0], self.size[1], 1])
    }
}

/// OpenGL ES reads a buffer in one fixed way for its type, in the driver's preferred way, and as extensions add.
fn is_allowed_in_es(client: &Client, format: &InternalFormat) -> bool {
    let is_fixed = matches!(format.numeric(), Numeric::Unorm | Numeric::Srgb);
    (client.format, client.ty) == preferred(format)
        || match (client.format, client.ty) {
            (gl::RGBA, gl::UNSIGNED_BYTE) => is_fixed,
            (gl::BGRA, gl::UNSIGNED_BYTE | gl::UNSIGNED_SHORT_4_4_4_4_REV | gl::UNSIGNED_SHORT_1_5_5_5_REV) => is_fixed,
            (gl::RGBA, gl::UNSIGNED_SHORT) => is_fixed && format.natural.info().color_bits[0] == 16,
            (gl::RGBA, gl::BYTE) => format.numeric() == Numeric::Snorm,
            (gl::RGBA, gl::SHORT) => format.numeric() == Numeric::Snorm && format.natural.info().color_bits[0] == 16,
            (gl::RGBA, gl::FLOAT) => format.numeric() == Numeric::Float,
            (gl::RGBA_INTEGER, ty) => ty == format.component_type(),
            (gl::DEPTH_COMPONENT, gl::UNSIGNED_SHORT | gl::UNSIGNED_INT | gl::FLOAT) => true,
            (gl::STENCIL_INDEX, gl::UNSIGNED_BYTE) | (gl::DEPTH_STENCIL, _) => true,
            _ => false,
        }
}

#[doc(alias = "glReadnPixels")]
pub fn read_bounded(
    ctx: &mut Context,
    x: i32,
    y: i32,
    width: u32,
    height: u32,
    format: u32,
    ty: u32,
    room: i32,
    data: Out<u8>,
) -> Result {
    let client = Client::parse(&ctx.state, format, ty)?;
    let source = Source::new(ctx, client.class.aspects())?;
    let format = source.surface.format;
    client.check_download(format)?;
    let is_allowed = !ctx.state.has(ES) || is_allowed_in_es(&client, format);
    require(is_allowed, InvalidOperation("the buffer cannot be read in this format and type"))?;
    let pixels = Pixels::pack(&ctx.state, client, [width, height, 1], 2, data, room.max(0) as usize)?;
    let Some((pixels, (block, skipped))) = pixels.zip(source.clip([x, y], [width, height])) else { return Ok(()) };
    let clamps = client.class == Class::Color
        && ctx.state.has(DESKTOP)
        && ctx.state.pixels.clamps_reads.unwrap_or(format.range().is_some());
    // A signed buffer keeps its sign in a signed integer, unless the program insists.
    let keeps_sign = format.numeric() == Numeric::Snorm
        && ctx.state.pixels.clamps_reads.is_none()
        && !matches!(ty, gl::FLOAT | gl::HALF_FLOAT);
    let reader = Reader::Framebuffer { clamps: clamps && !keeps_sign };
    download::pixels(ctx, &source.surface, block.origin, &pixels.part(skipped, block.size), reader)
}

#[doc(alias = "glReadPixels")]
pub fn read(ctx: &mut Context, x: i32, y: i32, width: u32, height: u32, format: u32, ty: u32, data: Out<u8>) -> Result {
    read_bounded(ctx, x, y, width, height, format, ty, i32::MAX, data)
}
