//! A box that may span a cube's faces, for the commands that name a texture and not one of its images.

use super::validate;
use super::validate::{UNSUITED_TEXTURE, compressed_format, padded};
use crate::emit::prelude::*;
use crate::state::pixel::blocks::Blocks;
use crate::state::pixel::client::Client;
use crate::state::pixel::placement::Pixels;
use crate::state::texture::object::Texture;
use crate::state::texture::sub_image::SubImage;
use crate::state::texture::target::TextureTarget;

/// A checked box in one level, where a cube's faces count as its depth.
pub struct Faces {
    /// One for each face, or else one in all. There is always at least one.
    pub parts: Vec<SubImage>,
    size: [u32; 3],
    dimensions: usize,
}

impl Faces {
    pub fn new(
        state: &GlState,
        texture: &Object<Texture>,
        level: i32,
        origin: [i32; 3],
        size: [u32; 3],
    ) -> Result<Self> {
        let (target, [x, y, z], [width, height, depth]) = (texture.borrow().target, origin, size);
        let (level, dimensions) = (target.level(state, level)?, target.dimensions());
        if target != TextureTarget::Cube {
            return Ok(Self {
                parts: vec![validate::sub_image(texture.clone(), level, 0, origin, size)?],
                size,
                dimensions,
            });
        }
        require(z >= 0 && i64::from(z) + i64::from(depth) <= 6, InvalidValue("a cube has six faces"))?;
        require(texture.borrow().is_level_whole(level), InvalidOperation("the cube's faces are not alike"))?;
        let part = |face: u32| {
            validate::sub_image(
                texture.clone(),
                level,
                (z as u32 + face).min(5) as u8,
                [x, y, 0],
                [width, height, depth.min(1)],
            )
        };
        Ok(Self { parts: (0..depth.max(1)).map(part).collect::<Result<_>>()?, size, dimensions: 3 })
    }

    pub fn whole(state: &GlState, texture: &Object<Texture>, level: i32) -> Result<Self> {
        let target = texture.borrow().target;
        let image = texture.borrow().image(target.level(state, level)?, 0).cloned();
        let image = image.ok_or(InvalidOperation("the texture has no image at this level"))?;
        let [width, height, depth] = image.size_with_border();
        Self::new(
            state,
            texture,
            level,
            image.border.map(|border| -(border as i32)),
            [width, height, depth * u32::from(target.faces())],
        )
    }

    /// For a command of `N` dimensions that carries pixels.
    pub fn of<const N: usize>(
        state: &GlState,
        texture: &Object<Texture>,
        level: i32,
        origin: [i32; N],
        size: [u32; N],
    ) -> Result<Self> {
        let target = texture.borrow().target;
        require(target.takes_pixels() && target.dimensions() + usize::from(target.faces() > 1) == N, UNSUITED_TEXTURE)?;
        Self::new(state, texture, level, padded(origin, 0), padded(size, 1))
    }

    fn part_size(&self) -> [u32; 3] {
        [self.size[0], self.size[1], self.size[2] / self.parts.len() as u32]
    }

    fn each<'a>(&self, pixels: Option<Pixels<'a>>) -> impl Iterator<Item = (&SubImage, Option<Pixels<'a>>)> {
        let share = move |slice| pixels.as_ref().map(|pixels| pixels.part([0, 0, slice], self.part_size()));
        self.parts.iter().zip((0..).map(share))
    }

    pub fn unpack(&self, ctx: &mut Context, format: u32, ty: u32, data: In<u8>) -> Result {
        let client = Client::parse(&ctx.state, format, ty)?;
        client.check_upload(&ctx.state, self.parts[0].format)?;
        let pixels = Pixels::unpack(&ctx.state, client, self.size, self.dimensions, data)?;
        self.each(pixels).try_for_each(|(part, pixels)| part.write_pixels(ctx, pixels))
    }

    pub fn unpack_blocks(&self, ctx: &mut Context, format: u32, length: usize, data: In<u8>) -> Result {
        let format = compressed_format(&ctx.state, format)?;
        require(format == self.parts[0].format, InvalidOperation("the image has another format"))?;
        let blocks = Blocks::unpack(&ctx.state, format.natural, self.size, self.dimensions, length, data)?;
        self.with_each(blocks, |part, blocks| part.write_blocks(ctx, Some(blocks)))
    }

    fn with_each(&self, blocks: Option<Blocks>, mut transfer: impl FnMut(&SubImage, &Blocks) -> Result) -> Result {
        let Some(mut blocks) = blocks else { return Ok(()) };
        let whole = blocks.at;
        self.parts.iter().enumerate().try_for_each(|(index, part)| {
            blocks.at = whole.share(index, self.parts.len());
            transfer(part, &blocks)
        })
    }

    pub fn pack(&self, ctx: &mut Context, format: u32, ty: u32, room: i32, data: Out<u8>) -> Result {
        require(self.parts[0].target.takes_pixels(), UNSUITED_TEXTURE)?;
        let client = Client::parse(&ctx.state, format, ty)?;
        client.check_download(self.parts[0].format)?;
        let pixels = Pixels::pack(&ctx.state, client, self.size, self.dimensions, data, room.max(0) as usize)?;
        self.each(pixels).try_for_each(|(part, pixels)| part.read_pixels(ctx, pixels))
    }

    pub fn pack_blocks(&self, ctx: &mut Context, room: i32, data: Out<u8>) -> Result {
        let format = self.parts[0].format;
        require(format.is_compressed(), InvalidOperation("the image is not compressed"))?;
        let blocks = Blocks::pack(&ctx.state, format.natural, self.size, self.dimensions, room, data)?;
        self.with_each(blocks, |part, blocks| part.read_blocks(ctx, Some(blocks)))
    }
}
