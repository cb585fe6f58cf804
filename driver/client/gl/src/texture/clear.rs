//! `glClearTexImage`.

use mgpipe_core::capabilities::FormatUsage;

use super::direct::Boxes;
use super::{Texture, TextureTarget};
use crate::pixel::memory::{Memory, Placement};
use crate::pixel::store::Store;
use crate::pixel::{Block, Class, Client, Pixels, Surface, operations, upload};
use crate::prelude::*;

/// Writes one pixel all over a box.
fn repeat(ctx: &mut Context, surface: &Surface, block: Block, client: Client, pixel: &[u8]) -> Result {
    let (row, mut at) = (pixel.repeat(block.size[0] as usize), Placement::new(&Store::TIGHT, client, block.size, 3)?);
    (at.row_bytes, at.slice_bytes) = (0, 0);
    operations::without(ctx, |ctx| {
        upload::pixels(ctx, surface, block.origin, &Pixels { memory: Memory::Read(&row), at })
    })
}

fn fill(ctx: &mut Context, surface: &Surface, block: Block, client: Client, pixel: &[u8]) -> Result {
    if !surface.can(ctx, FormatUsage::ATTACHMENT) {
        return repeat(ctx, surface, block, client, pixel);
    }
    // One texel is stretched over the box, unless the target has samples, which a blit cannot scale to.
    let [width, height] = if surface.samples() == 1 { [1, 1] } else { [block.size[0], block.size[1]] };
    let (scratch, whole) =
        (Surface::scratch(ctx, surface.format, surface.stored, [width, height])?, Block::whole([width, height, 1]));
    repeat(ctx, &scratch, whole, client, pixel)?;
    for layer in block.origin[2]..block.origin[2] + block.size[2] {
        let blit = scratch.blit_to(whole, &surface.clone().advanced(layer), [0, 0], false);
        ctx.connection.pipe.blit(&calls::Blit { target_corners: block.corners(), ..blit });
    }
    Ok(())
}

fn clear(ctx: &mut Context, boxes: &Boxes, format: u32, ty: u32, data: In<u8>) -> Result {
    let (mut client, internal) = (Client::parse(ctx, format, ty)?, boxes.parts[0].format);
    require(!internal.is_compressed(), InvalidOperation("a compressed image cannot be cleared"))?;
    require(client.class == Class::of(internal), InvalidOperation("the pixel format does not suit the image"))?;
    if data.is_null() && internal.base.is_color() {
        client =
            Client::parse(ctx, if internal.is_integer() { gl::RGBA_INTEGER } else { gl::RGBA }, gl::UNSIGNED_BYTE)?;
    }
    let pixel = if data.is_null() { &[0; 16][..client.layout.bytes()] } else { data.slice(client.layout.bytes())? };
    for part in &boxes.parts {
        for (surface, block, _) in part.places() {
            fill(ctx, surface, part.target.pipe_block(*block), client, pixel)?;
        }
        part.border_written(ctx);
    }
    Ok(())
}

#[doc(alias = "glClearTexImage")]
pub fn whole(ctx: &mut Context, texture: Object<Texture>, level: i32, format: u32, ty: u32, data: In<u8>) -> Result {
    clear(ctx, &Boxes::whole(ctx, &texture, level)?, format, ty, data)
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
    target.level(ctx, level)?;
    let boxes = Boxes::new(ctx, &texture, level, [x, y, z], [width, height, depth]);
    clear(ctx, &boxes.map_err(|error| InvalidOperation(error.parts().2))?, format, ty, data)
}
