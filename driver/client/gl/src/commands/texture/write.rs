//! The commands that replace part of an image: `glTexSubImage` and `glCompressedTexSubImage`.

use mgpipe_core::resource::Aspect;

use super::definition::check_format;
use super::validate;
use super::validate::{compressed_format, padded};
use crate::emit::pixel::upload;
use crate::emit::prelude::*;
use crate::state::pixel::blocks::Blocks;
use crate::state::pixel::client::Client;
use crate::state::pixel::placement::Pixels;
use crate::state::texture::sub_image::SubImage;
use crate::state::texture::target::ImageTarget;

impl SubImage {
    /// Checks the program's pixels, and writes them. Those that are like the last call's need no checks or conversion.
    pub fn unpack<const N: usize>(
        &self,
        ctx: &mut Context,
        size: [u32; N],
        [format, ty]: [u32; 2],
        data: In<u8>,
    ) -> Result {
        let whole = self.inside.as_ref().filter(|(_, block, _)| block.size == padded(size, 1));
        if let Some((surface, block, _)) = whole
            && let Some(texels) = upload::verbatim(&ctx.state, surface, *block, [format, ty], data)
        {
            upload::send(ctx, surface, self.target.pipe_block(*block), Aspect::Color, texels);
            return self.written(ctx);
        }
        let client = Client::parse(&ctx.state, format, ty)?;
        client.check_upload(&ctx.state, self.format)?;
        let pixels = Pixels::unpack(&ctx.state, client, padded(size, 1), N, data)?;
        if let Some(((surface, ..), pixels)) = whole.zip(pixels.as_ref()) {
            upload::remember(&mut ctx.state, surface, &pixels.at);
        }
        self.write_pixels(ctx, pixels)
    }

    /// Checks the program's compressed blocks, and writes them.
    pub fn unpack_blocks<const N: usize>(
        &self,
        ctx: &mut Context,
        size: [u32; N],
        format: u32,
        length: usize,
        data: In<u8>,
    ) -> Result {
        if ctx.state.has(DESKTOP) {
            compressed_format(&ctx.state, format)?;
        }
        require(
            format == self.format.name && self.format.is_compressed(),
            InvalidOperation("the image has another format"),
        )?;
        let format = self.format;
        require(format.name != gl::ETC1_RGB8_OES, InvalidOperation("an ETC1 image can only be replaced whole"))?;
        self.write_blocks(ctx, Blocks::unpack(&ctx.state, format.natural, padded(size, 1), N, length, data)?.as_ref())
    }
}

#[doc(alias = "glTexSubImage1D")]
pub fn sub_image_1d(
    ctx: &mut Context,
    at: ImageTarget,
    level: i32,
    x: i32,
    width: u32,
    format: u32,
    ty: u32,
    data: In<u8>,
) -> Result {
    validate::bound_sub_image(&ctx.state, at, level, [x], [width])?.unpack(ctx, [width], [format, ty], data)
}

#[doc(alias = "glTexSubImage2D")]
pub fn sub_image_2d(
    ctx: &mut Context,
    at: ImageTarget,
    level: i32,
    x: i32,
    y: i32,
    width: u32,
    height: u32,
    format: u32,
    ty: u32,
    data: In<u8>,
) -> Result {
    let size = [width, height];
    validate::bound_sub_image(&ctx.state, at, level, [x, y], size)?.unpack(ctx, size, [format, ty], data)
}

#[doc(alias = "glTexSubImage3D")]
pub fn sub_image_3d(
    ctx: &mut Context,
    at: ImageTarget,
    level: i32,
    x: i32,
    y: i32,
    z: i32,
    width: u32,
    height: u32,
    depth: u32,
    format: u32,
    ty: u32,
    data: In<u8>,
) -> Result {
    let size = [width, height, depth];
    validate::bound_sub_image(&ctx.state, at, level, [x, y, z], size)?.unpack(ctx, size, [format, ty], data)
}

#[doc(alias = "glCompressedTexSubImage1D")]
pub fn compressed_sub_image_1d(
    ctx: &mut Context,
    at: ImageTarget,
    level: i32,
    x: i32,
    width: u32,
    format: u32,
    length: usize,
    data: In<u8>,
) -> Result {
    validate::bound_sub_image(&ctx.state, at, level, [x], [width])?.unpack_blocks(ctx, [width], format, length, data)
}

#[doc(alias = "glCompressedTexSubImage2D")]
pub fn compressed_sub_image_2d(
    ctx: &mut Context,
    at: ImageTarget,
    level: i32,
    x: i32,
    y: i32,
    width: u32,
    height: u32,
    format: u32,
    length: usize,
    data: In<u8>,
) -> Result {
    let size = [width, height];
    validate::bound_sub_image(&ctx.state, at, level, [x, y], size)?.unpack_blocks(ctx, size, format, length, data)
}

#[doc(alias = "glCompressedTexSubImage3D")]
pub fn compressed_sub_image_3d(
    ctx: &mut Context,
    at: ImageTarget,
    level: i32,
    x: i32,
    y: i32,
    z: i32,
    width: u32,
    height: u32,
    depth: u32,
    format: u32,
    length: usize,
    data: In<u8>,
) -> Result {
    let size = [width, height, depth];
    if let (Ok(_), Ok(format)) = (at.real_face(3), compressed_format(&ctx.state, format)) {
        check_format(at.target, format)?;
    }
    validate::bound_sub_image(&ctx.state, at, level, [x, y, z], size)?.unpack_blocks(ctx, size, format, length, data)
}
