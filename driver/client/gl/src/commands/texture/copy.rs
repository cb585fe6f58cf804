//! From the read framebuffer to a texture: `glCopyTexImage` and `glCopyTexSubImage`.

use mgpipe_core::resource::Aspects;
use mgpipe_pixels::blocks;

use super::definition::Definition;
use super::validate;
use super::validate::padded;
use crate::commands::framebuffer::read::Source;
use crate::emit::prelude::*;
use crate::state::pixel::client::{copied_format, uncompressed_name};
use crate::state::pixel::format::{InternalFormat, Part};
use crate::state::pixel::surface::Image;
use crate::state::texture::sub_image::SubImage;
use crate::state::texture::target::ImageTarget;

const UNSUITED: Error = InvalidOperation("the read buffer's format does not suit the texture's");

/// The read framebuffer's image that an image of `format` is copied from.
fn validate_source(ctx: &mut Context, format: &InternalFormat) -> Result<Source> {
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

impl SubImage {
    /// Checks the read framebuffer against its format, and fills it from the rectangle at `corner`.
    pub fn copy(&self, ctx: &mut Context, corner: [i32; 2]) -> Result {
        let source = validate_source(ctx, self.format)?;
        self.copy_from(ctx, &source.surface, source.size, corner)
    }
}

/// The format of an image that is copied, and asks for `requested`.
fn validate_format(ctx: &mut Context, requested: u32) -> Result<&'static InternalFormat> {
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
    let format = validate_format(ctx, requested)?;
    let definition = Definition::new(&ctx.state, at, level, Image::new(padded(size, 1), requested, format), border)?;
    let defined = definition.define(ctx, |ctx| validate_source(ctx, format))?;
    defined.map_or(Ok(()), |(sub_image, source)| sub_image.copy_from(ctx, &source.surface, source.size, corner))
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
    validate::bound_sub_image(&ctx.state, at, level, [to_x], [width])?.copy(ctx, [x, y])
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
    validate::bound_sub_image(&ctx.state, at, level, [to_x, to_y], [width, height])?.copy(ctx, [x, y])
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
    validate::bound_sub_image(&ctx.state, at, level, [to_x, to_y, to_z], [width, height, 1])?.copy(ctx, [x, y])
}
