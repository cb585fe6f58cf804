//! Creates the pipe's textures, and copies between their surfaces.

use mgpipe_core::Format;
use mgpipe_core::resource::{Aspect, Aspects, IDENTITY, TextureShape};

use crate::connection::Connection;
use crate::emit::prelude::*;
use crate::state::pixel::format::InternalFormat;
use crate::state::pixel::surface::{Block, Storage, Surface, plane_shape};

/// Each aspect in a set.
pub fn each_aspect(aspects: Aspects) -> impl Iterator<Item = Aspect> {
    Aspect::ALL.iter().copied().filter(move |&aspect| aspects.contains(aspect.into()))
}

impl Storage {
    pub fn new(ctx: &mut Context, shape: TextureShape) -> Result<Self> {
        Self::on(&mut ctx.connection, shape)
    }

    pub fn on(connection: &mut Connection, shape: TextureShape) -> Result<Self> {
        Self::check_size(shape.format, shape.size, shape.samples)?;
        let texture = connection.mint()?;
        connection.pipe.create_texture(&calls::CreateTexture { texture: texture.handle(), shape });
        Ok(Self { texture, shape })
    }

    /// One level of one layer.
    pub fn plane(ctx: &mut Context, format: Format, [width, height]: [u32; 2], samples: u8) -> Result<Self> {
        Self::new(ctx, plane_shape(format, [width, height], samples))
    }
}

impl Surface {
    /// A new single-sampled plane, for a step on the way.
    pub fn scratch(ctx: &mut Context, format: &'static InternalFormat, stored: Format, size: [u32; 2]) -> Result<Self> {
        Ok(Self::new(Storage::plane(ctx, stored, size, 1)?, 0, 0, format))
    }

    /// Copies the bits of a box to `origin` in `target`.
    pub fn copy_to(&self, ctx: &mut Context, block: Block, target: &Self, [x, y, z]: [u32; 3]) {
        // Only an imported image has blue first, which GL does not show.
        if matches!(
            [self.stored, target.stored],
            [Format::Bgra8Unorm, Format::Rgba8Unorm] | [Format::Rgba8Unorm, Format::Bgra8Unorm]
        ) {
            let [source, target] = [(self, block.origin[2]), (target, z)].map(|(it, layer)| it.clone().advanced(layer));
            return ctx
                .connection
                .pipe
                .blit(&calls::Blit { swizzle: IDENTITY, ..source.blit_to(block, &target, [x, y], false) });
        }
        let aspect = each_aspect(self.stored.aspects()).next().unwrap_or_default();
        ctx.connection.pipe.copy_texture(&calls::CopyTexture {
            source: self.region(block, aspect),
            target: target.storage.handle(),
            target_origin: [x, y, z + target.layer],
            target_level: target.level,
            ..Default::default()
        });
    }

    /// A new single-sampled surface that has just the texels of a box in the first layer.
    pub fn extract(&self, ctx: &mut Context, block: Block) -> Result<Self> {
        let copy = Self::scratch(ctx, self.format, self.stored, [block.size[0], block.size[1]])?;
        ctx.connection.pipe.blit(&calls::Blit { swizzle: IDENTITY, ..self.blit_to(block, &copy, [0, 0], false) });
        Ok(copy)
    }
}
