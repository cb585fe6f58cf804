//! `glGetTexImage` and `glGetCompressedTexImage`.

use super::{bound, validate};
use crate::emit::prelude::*;
use crate::state::pixel::blocks::Blocks;
use crate::state::pixel::client::Client;
use crate::state::pixel::placement::Pixels;
use crate::state::texture::sub_image::SubImage;
use crate::state::texture::target::ImageTarget;

/// The whole of the active unit's image, and its size. None if there is none.
fn whole(state: &GlState, at: ImageTarget, level: i32) -> Result<Option<(SubImage, [u32; 3])>> {
    let (face, level) = (at.real_face(at.target.dimensions())?, at.target.level(state, level)?);
    let texture = bound(state, at.target);
    let found = texture.borrow().image(level, face).map(|image| (image.border, image.size_with_border()));
    let Some((border, size)) = found else { return Ok(None) };
    Ok(Some((validate::sub_image(texture, level, face, border.map(|border| -(border as i32)), size)?, size)))
}

#[doc(alias = "glGetnTexImage{,ARB}")]
pub fn get_bounded_image(
    ctx: &mut Context,
    at: ImageTarget,
    level: i32,
    format: u32,
    ty: u32,
    room: i32,
    data: Out<u8>,
) -> Result {
    let (image, client) = (whole(&ctx.state, at, level)?, Client::parse(&ctx.state, format, ty)?);
    let has_stencil = ctx.state.has(ext::ARB_texture_stencil8);
    require(
        format != gl::COLOR_INDEX && (format != gl::STENCIL_INDEX || has_stencil),
        InvalidEnum("textures hold no indices"),
    )?;
    let Some((image, size)) = image else { return Ok(()) };
    client.check_download(image.format)?;
    image.read_pixels(ctx, Pixels::pack(&ctx.state, client, size, at.target.dimensions(), data, room.max(0) as usize)?)
}

#[doc(alias = "glGetTexImage")]
pub fn get_image(ctx: &mut Context, at: ImageTarget, level: i32, format: u32, ty: u32, data: Out<u8>) -> Result {
    get_bounded_image(ctx, at, level, format, ty, i32::MAX, data)
}

#[doc(alias = "glGetnCompressedTexImage{,ARB}")]
pub fn get_bounded_compressed_image(
    ctx: &mut Context,
    at: ImageTarget,
    level: i32,
    room: i32,
    data: Out<u8>,
) -> Result {
    let image = whole(&ctx.state, at, level)?.filter(|(image, _)| image.format.is_compressed());
    let (image, size) = image.ok_or(InvalidOperation("the image is not compressed"))?;
    image.read_blocks(
        ctx,
        Blocks::pack(&ctx.state, image.format.natural, size, at.target.dimensions(), room, data)?.as_ref(),
    )
}

#[doc(alias = "glGetCompressedTexImage")]
pub fn get_compressed_image(ctx: &mut Context, at: ImageTarget, level: i32, data: Out<u8>) -> Result {
    get_bounded_compressed_image(ctx, at, level, i32::MAX, data)
}
