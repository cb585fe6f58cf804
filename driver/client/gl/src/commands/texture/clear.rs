//! `glClearTexImage`.

use super::faces::Faces;
use crate::emit::prelude::*;
use crate::emit::texture::clear::fill;
use crate::state::pixel::client::{Class, Client};
use crate::state::texture::object::Texture;
use crate::state::texture::target::TextureTarget;

fn clear(ctx: &mut Context, faces: &Faces, format: u32, ty: u32, data: In<u8>) -> Result {
    let (mut client, internal) = (Client::parse(&ctx.state, format, ty)?, faces.parts[0].format);
    require(!internal.is_compressed(), InvalidOperation("a compressed image cannot be cleared"))?;
    require(client.class == Class::of(internal), InvalidOperation("the pixel format does not suit the image"))?;
    if data.is_null() && internal.base.is_color() {
        client = Client::parse(
            &ctx.state,
            if internal.is_integer() { gl::RGBA_INTEGER } else { gl::RGBA },
            gl::UNSIGNED_BYTE,
        )?;
    }
    // SAFETY: the call passes one pixel of this format and type, and never in a buffer.
    let data = unsafe { data.with_length(client.layout.bytes()) };
    let pixel = if data.is_null() { &[0; 16][..client.layout.bytes()] } else { data.slice(client.layout.bytes())? };
    for part in &faces.parts {
        for (surface, block, _) in part.places() {
            fill(ctx, surface, part.target.pipe_block(*block), client, pixel)?;
        }
        part.border_written(ctx);
    }
    Ok(())
}

#[doc(alias = "glClearTexImage")]
pub fn whole(ctx: &mut Context, texture: Object<Texture>, level: i32, format: u32, ty: u32, data: In<u8>) -> Result {
    clear(ctx, &Faces::whole(&ctx.state, &texture, level)?, format, ty, data)
}

#[doc(alias = "glClearTexSubImage")]
pub fn part(
    ctx: &mut Context,
    texture: Object<Texture>,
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
    let target: TextureTarget = texture.borrow().target;
    target.level(&ctx.state, level)?;
    let faces = Faces::new(&ctx.state, &texture, level, [x, y, z], [width, height, depth]);
    clear(ctx, &faces.map_err(|error| InvalidOperation(error.parts().2))?, format, ty, data)
}
