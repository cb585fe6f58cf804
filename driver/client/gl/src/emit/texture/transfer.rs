//! Writes and reads a [`SubImage`]: each of its surfaces goes to [`upload`] or [`download`].

use super::copy::copy_block;
use super::{mipmap, storage_changed};
use crate::emit::pixel::download::Reader;
use crate::emit::pixel::{download, upload};
use crate::emit::prelude::*;
use crate::state::pixel::blocks::Blocks;
use crate::state::pixel::placement::Pixels;
use crate::state::pixel::surface::{Block, Surface};
use crate::state::texture::sub_image::SubImage;
use crate::state::texture::target::TextureTarget;

impl SubImage {
    pub fn write_pixels(&self, ctx: &mut Context, pixels: Option<Pixels>) -> Result {
        for (surface, origin, pixels) in self.paired(pixels) {
            upload::pixels(ctx, surface, origin, &pixels)?;
        }
        self.written(ctx)
    }

    pub fn write_blocks(&self, ctx: &mut Context, blocks: Option<&Blocks>) -> Result {
        if let Some(((surface, block, _), blocks)) = self.inside.as_ref().zip(blocks) {
            let bytes = blocks.at.read(ctx, &blocks.memory)?;
            upload::compressed(ctx, surface, *block, &bytes);
        }
        self.written(ctx)
    }

    pub fn read_pixels(&self, ctx: &mut Context, pixels: Option<Pixels>) -> Result {
        self.paired(pixels)
            .try_for_each(|(surface, origin, pixels)| download::pixels(ctx, surface, origin, &pixels, Reader::Texture))
    }

    pub fn read_blocks(&self, ctx: &mut Context, target: Option<&Blocks>) -> Result {
        let Some(((surface, block, _), target)) = self.inside.as_ref().zip(target) else { return Ok(()) };
        let blocks = download::compressed(ctx, surface, *block)?;
        target.at.write(ctx, &target.memory, &blocks)
    }

    /// Fills it from the rectangle at `[x, y]` in `source`. Texels whose pixels lie outside `bounds` are untouched.
    pub fn copy_from(&self, ctx: &mut Context, source: &Surface, bounds: [u32; 2], [x, y]: [i32; 2]) -> Result {
        for (surface, block, skipped) in self.places() {
            let corner = [x.saturating_add(skipped[0] as i32), y.saturating_add(skipped[1] as i32), 0];
            let inside = Block::clipped(corner, [block.size[0], block.size[1], 1], [bounds[0], bounds[1], 1]);
            let Some((from, clipped)) = inside else { continue };
            let [x, y, z] = std::array::from_fn(|axis| block.origin[axis] + clipped[axis]);
            if self.target == TextureTarget::LineArray {
                for row in 0..from.size[1] {
                    let line = Block { origin: [from.origin[0], from.origin[1] + row, 0], size: [from.size[0], 1, 1] };
                    copy_block(ctx, source, line, surface, [x, 0, y + row])?;
                }
            } else if !self.format.is_compressed() || from.size == block.size {
                copy_block(ctx, source, from, surface, [x, y, z])?;
            } else {
                // Blocks are encoded whole, so the pixels that exist are padded out first.
                let padded = Surface::scratch(ctx, source.format, source.stored, [block.size[0], block.size[1]])?;
                copy_block(ctx, source, from, &padded, clipped)?;
                copy_block(ctx, &padded, Block::whole(block.size), surface, block.origin)?;
            }
        }
        self.written(ctx)
    }

    /// Shaders read a copy of the border texels, which a change to those makes stale.
    pub fn border_written(&self, ctx: &mut Context) {
        if self.with_border.is_some() {
            storage_changed(ctx, &mut self.texture.borrow_mut());
        }
    }

    /// Follows a change of texels with new mipmaps, if the texture asks for that.
    pub fn written(&self, ctx: &mut Context) -> Result {
        self.border_written(ctx);
        let texture = self.texture.borrow();
        let is_due = texture.parameters.generates_mipmaps && texture.base_level() == self.level;
        drop(texture);
        if is_due { mipmap::rebuild(ctx, &self.texture) } else { Ok(()) }
    }
}
