//! From the read framebuffer to a texture: `glCopyTexImage` and `glCopyTexSubImage`.

use mgpipe_core::resource::Aspects;
use mgpipe_pixels::blocks;

use super::write::{Destination, padded};
use crate::commands::framebuffer::read::Source;
use crate::emit::prelude::*;
use crate::emit::texture::copy::copy_block;
use crate::emit::texture::define::Definition;
use crate::state::pixel::client::{copied_format, uncompressed_name};
use crate::state::pixel::format::{InternalFormat, Part};
use crate::state::pixel::surface::{Block, Image, Surface};
use crate::state::texture::target::{ImageTarget, TextureTarget};

const UNSUITED: Error = InvalidOperation("the read buffer's format does not suit the texture's");

/// The read framebuffer's image that an image of `format` is copied from.
fn source(ctx: &mut Context, format: &InternalFormat) -> Result<Source> {
    let source = Source::new(ctx, format.base.aspects())?;
    let from = source.surface.format;
    require(from.is_integer() == format.is_integer(), UNSUITED)?;
    let can_compress = ctx.state.has(DESKTOP) && blocks::can_encode(format.natural);
    require(!format.is_compressed() || can_compress, InvalidOperation("the format takes only blocks"))?;
    if ctx.state.has(ES) {
        let (has, needs) = (from.base.channels(), format.base.channels());
        let has_channels = format.base.is_color() && (0..4).all(|channel| has[channel] || !needs[channel]);
        require(has_channels && from.numeric() == format.numeric() && format.name != gl::RGB9_E5, UNSUITED)?;
    }
    Ok(source)
}

impl Destination {
    /// Fills it from the rectangle at `[x, y]`. Texels whose pixels lie outside the framebuffer are untouched.
    fn copy_from(&self, ctx: &mut Context, source: &Source, [x, y]: [i32; 2]) -> Result {
        for (surface, block, skipped) in self.places() {
            let corner = [x.saturating_add(skipped[0] as i32), y.saturating_add(skipped[1] as i32)];
            let Some((from, clipped)) = source.clip(corner, [block.size[0], block.size[1]]) else { continue };
            let [x, y, z] = std::array::from_fn(|axis| block.origin[axis] + clipped[axis]);
            if self.target == TextureTarget::LineArray {
                for row in 0..from.size[1] {
                    let line = Block { origin: [from.origin[0], from.origin[1] + row, 0], size: [from.size[0], 1, 1] };
                    copy_block(ctx, &source.surface, line, surface, [x, 0, y + row])?;
                }
            } else if !self.format.is_compressed() || from.size == block.size {
                copy_block(ctx, &source.surface, from, surface, [x, y, z])?;
            } else {
                // Blocks are encoded whole, so the pixels that exist are padded out first.
                let padded = Surface::scratch(
                    ctx,
                    source.surface.format,
                    source.surface.stored,
                    [block.size[0], block.size[1]],
                )?;
                copy_block(ctx, &source.surface, from, &padded, clipped)?;
                copy_block(ctx, &padded, Block::whole(block.size), surface, block.origin)?;
            }
        }
        self.written(ctx)
    }

    pub fn copy(&self, ctx: &mut Context, corner: [i32; 2]) -> Result {
        let source = source(ctx, self.format)?;
        self.copy_from(ctx, &source, corner)
    }
}

/// The format of an image that is copied, and asks for `requested`.
fn format(ctx: &mut Context, requested: u32) -> Result<&'static InternalFormat> {
    const UNKNOWN: Error = InvalidEnum("unknown internal format");
    if ctx.state.has(DESKTOP) {
        let format = InternalFormat::of_textures(&ctx.state, uncompressed_name(&ctx.state, requested));
        return format.filter(|_| requested > 4).ok_or(UNKNOWN);
    }
    let from = Source::new(ctx, Aspects::COLOR)?.surface.format;
    let format = InternalFormat::of_textures(&ctx.state, copied_format(requested, from)).ok_or(UNKNOWN)?;
    let differs = |part| format.bits(part) != 0 && format.bits(part) != from.bits(part);
    let has_other_sizes = [Part::Red, Part::Green, Part::Blue, Part::Alpha].into_iter().any(differs);
    require(format.name != requested || !has_other_sizes, UNSUITED)?;
    Ok(format)
}

fn image<const N: usize>(
    ctx: &mut Context,
    at: ImageTarget,
    level: i32,
    requested: u32,
    corner: [i32; 2],
    size: [u32; N],
    border: i32,
) -> Result {
    at.real_face(N)?;
    let format = format(ctx, requested)?;
    let definition = Definition::new(&ctx.state, at, level, Image::new(padded(size, 1), requested, format), border)?;
    let defined = definition.carry_out(ctx, |ctx| source(ctx, format))?;
    defined.map_or(Ok(()), |(destination, source)| destination.copy_from(ctx, &source, corner))
}

#[doc(alias = "glCopyTexImage1D")]
pub fn image_1d(
    ctx: &mut Context,
    at: ImageTarget,
    level: i32,
    format: u32,
    x: i32,
    y: i32,
    width: u32,
    border: i32,
) -> Result {
    image(ctx, at, level, format, [x, y], [width], border)
}

#[doc(alias = "glCopyTexImage2D")]
pub fn image_2d(
    ctx: &mut Context,
    at: ImageTarget,
    level: i32,
    format: u32,
    x: i32,
    y: i32,
    width: u32,
    height: u32,
    border: i32,
) -> Result {
    image(ctx, at, level, format, [x, y], [width, height], border)
}

#[doc(alias = "glCopyTexSubImage1D")]
pub fn sub_image_1d(ctx: &mut Context, at: ImageTarget, level: i32, to_x: i32, x: i32, y: i32, width: u32) -> Result {
    Destination::bound(&ctx.state, at, level, [to_x], [width])?.copy(ctx, [x, y])
}

#[doc(alias = "glCopyTexSubImage2D")]
pub fn sub_image_2d(
    ctx: &mut Context,
    at: ImageTarget,
    level: i32,
    to_x: i32,
    to_y: i32,
    x: i32,
    y: i32,
    width: u32,
    height: u32,
) -> Result {
    Destination::bound(&ctx.state, at, level, [to_x, to_y], [width, height])?.copy(ctx, [x, y])
}

#[doc(alias = "glCopyTexSubImage3D")]
pub fn sub_image_3d(
    ctx: &mut Context,
    at: ImageTarget,
    level: i32,
    to_x: i32,
    to_y: i32,
    to_z: i32,
    x: i32,
    y: i32,
    width: u32,
    height: u32,
) -> Result {
    Destination::bound(&ctx.state, at, level, [to_x, to_y, to_z], [width, height, 1])?.copy(ctx, [x, y])
}
