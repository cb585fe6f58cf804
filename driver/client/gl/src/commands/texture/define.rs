//! The commands that give a texture one image: `glTexImage` and `glCompressedTexImage`.

use super::definition::Definition;
use super::validate::{compressed_format, padded};
use crate::commands::compat::es1::paletted;
use crate::emit::prelude::*;
use crate::state::pixel::blocks::Blocks;
use crate::state::pixel::client::Client;
use crate::state::pixel::placement::Pixels;
use crate::state::pixel::surface::Image;
use crate::state::texture::target::ImageTarget;

fn image<const N: usize>(
    ctx: &mut Context,
    at: ImageTarget,
    level: i32,
    requested: i32,
    size: [u32; N],
    border: i32,
    [format, ty]: [u32; 2],
    data: In<u8>,
) -> Result {
    at.face_or_proxy(N)?;
    let (client, size) = (Client::parse(&ctx.state, format, ty)?, padded(size, 1));
    let image = Image::new(size, requested as u32, client.internal_format(&ctx.state, requested as u32)?);
    let defined = Definition::new(&ctx.state, at, level, image, border)?
        .define(ctx, |ctx| Pixels::unpack(&ctx.state, client, size, N, data))?;
    defined.map_or(Ok(()), |(sub_image, pixels)| sub_image.write_pixels(ctx, pixels))
}

#[doc(alias = "glTexImage1D")]
pub fn image_1d(
    ctx: &mut Context,
    at: ImageTarget,
    level: i32,
    requested: i32,
    width: u32,
    border: i32,
    format: u32,
    ty: u32,
    data: In<u8>,
) -> Result {
    image(ctx, at, level, requested, [width], border, [format, ty], data)
}

#[doc(alias = "glTexImage2D")]
pub fn image_2d(
    ctx: &mut Context,
    at: ImageTarget,
    level: i32,
    requested: i32,
    width: u32,
    height: u32,
    border: i32,
    format: u32,
    ty: u32,
    data: In<u8>,
) -> Result {
    image(ctx, at, level, requested, [width, height], border, [format, ty], data)
}

#[doc(alias = "glTexImage3D")]
pub fn image_3d(
    ctx: &mut Context,
    at: ImageTarget,
    level: i32,
    requested: i32,
    width: u32,
    height: u32,
    depth: u32,
    border: i32,
    format: u32,
    ty: u32,
    data: In<u8>,
) -> Result {
    image(ctx, at, level, requested, [width, height, depth], border, [format, ty], data)
}

#[doc(alias = "glTexImage3DOES")]
pub fn image_3d_oes(
    ctx: &mut Context,
    at: ImageTarget,
    level: i32,
    requested: u32,
    width: u32,
    height: u32,
    depth: u32,
    border: i32,
    format: u32,
    ty: u32,
    data: In<u8>,
) -> Result {
    image(ctx, at, level, requested as i32, [width, height, depth], border, [format, ty], data)
}

fn compressed_image<const N: usize>(
    ctx: &mut Context,
    at: ImageTarget,
    level: i32,
    format: u32,
    size: [u32; N],
    border: i32,
    length: usize,
    data: In<u8>,
) -> Result {
    at.face_or_proxy(N)?;
    let (format, size) = (compressed_format(&ctx.state, format)?, padded(size, 1));
    let definition = Definition::new(&ctx.state, at, level, Image::new(size, format.name, format), border)?;
    let defined = definition.define(ctx, |ctx| Blocks::unpack(&ctx.state, format.natural, size, N, length, data))?;
    defined.map_or(Ok(()), |(sub_image, blocks)| sub_image.write_blocks(ctx, blocks.as_ref()))
}

#[doc(alias = "glCompressedTexImage1D")]
pub fn compressed_image_1d(
    ctx: &mut Context,
    at: ImageTarget,
    level: i32,
    format: u32,
    width: u32,
    border: i32,
    length: usize,
    data: In<u8>,
) -> Result {
    compressed_image(ctx, at, level, format, [width], border, length, data)
}

#[doc(alias = "glCompressedTexImage2D")]
pub fn compressed_image_2d(
    ctx: &mut Context,
    at: ImageTarget,
    level: i32,
    format: u32,
    width: u32,
    height: u32,
    border: i32,
    length: usize,
    data: In<u8>,
) -> Result {
    if paletted::is_format(&ctx.state, format) {
        return paletted::define(ctx, at, level, format, [width, height, 1], border, length, data);
    }
    compressed_image(ctx, at, level, format, [width, height], border, length, data)
}

#[doc(alias = "glCompressedTexImage3D")]
pub fn compressed_image_3d(
    ctx: &mut Context,
    at: ImageTarget,
    level: i32,
    format: u32,
    width: u32,
    height: u32,
    depth: u32,
    border: i32,
    length: usize,
    data: In<u8>,
) -> Result {
    compressed_image(ctx, at, level, format, [width, height, depth], border, length, data)
}
