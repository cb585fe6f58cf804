//! `glCopyImageSubData`: one image's bits into another.

use super::faces::Faces;
use crate::emit::prelude::*;
use crate::emit::texture::copy::copy_layer;
use crate::state::pixel::surface::{Block, Image, Surface};
use crate::state::texture::object::Texture;
use crate::state::texture::target::TextureTarget;
use crate::state::texture::view_class::ViewClass;

/// One end of a copy, before its size is known.
struct End {
    texture: Object<Texture>,
    level: i32,
    origin: [i32; 3],
    image: Image,
}

impl End {
    fn new(state: &GlState, name: u32, target: u32, level: i32, origin: [i32; 3]) -> Result<Self> {
        const NO_OBJECT: Error = InvalidValue("no object of this kind has this name");
        let texture = if target == gl::RENDERBUFFER {
            let mut texture = Texture::new(TextureTarget::Rectangle, state.features);
            let image = state.shared.framebuffers.renderbuffers.get(name).ok_or(NO_OBJECT)?.borrow().image.clone();
            texture.set(0, 0, image.ok_or(InvalidOperation("the renderbuffer has no storage"))?);
            Object::new(0, texture)
        } else {
            let target: TextureTarget = state.parse(target)?;
            let texture = state.shared.textures.textures.get(name).ok_or(NO_OBJECT)?;
            require(
                target != TextureTarget::Buffer && texture.borrow().target == target,
                InvalidEnum("the texture has another target"),
            )?;
            texture
        };
        let borrowed = texture.borrow();
        let needs_chain = borrowed.sampler.uses_mipmaps() && borrowed.target.has_mipmaps();
        let is_complete = borrowed.chain().is_some_and(|levels| !needs_chain || borrowed.has_levels(levels));
        require(is_complete, InvalidOperation("the texture is incomplete"))?;
        let image = borrowed
            .image(borrowed.target.level(state, level)?, 0)
            .cloned()
            .ok_or(InvalidValue("the texture has no such level"))?;
        drop(borrowed);
        Ok(Self { texture, level, origin, image })
    }

    /// Each layer of a box of this size.
    fn layers(&self, state: &GlState, size: [u32; 3]) -> Result<Vec<(Surface, Block)>> {
        // An array of lines has its layers along z here, as in the pipe.
        let is_turned = self.texture.borrow().target == TextureTarget::LineArray;
        let axes = if is_turned { [0, 2, 1] } else { [0, 1, 2] };
        let faces = Faces::new(
            state,
            &self.texture,
            self.level,
            axes.map(|axis| self.origin[axis]),
            axes.map(|axis| size[axis]),
        );
        let mut layers = Vec::new();
        for part in faces.map_err(|error| InvalidValue(error.parts().2))?.parts {
            let Some((surface, block, _)) = part.inside else { continue };
            let Block { origin: [x, y, z], size: [width, height, depth] } = part.target.pipe_block(block);
            layers.extend(
                (z..z + depth).map(|z| (surface.clone(), Block { origin: [x, y, z], size: [width, height, 1] })),
            );
        }
        Ok(layers)
    }
}

#[doc(alias = "glCopyImageSubData")]
pub fn copy(
    ctx: &mut Context,
    name: u32,
    target: u32,
    level: i32,
    x: i32,
    y: i32,
    z: i32,
    to_name: u32,
    to_target: u32,
    to_level: i32,
    to_x: i32,
    to_y: i32,
    to_z: i32,
    width: u32,
    height: u32,
    depth: u32,
) -> Result {
    let (from, to) = (
        End::new(&ctx.state, name, target, level, [x, y, z])?,
        End::new(&ctx.state, to_name, to_target, to_level, [to_x, to_y, to_z])?,
    );
    let [from_info, to_info] = [&from, &to].map(|end| end.image.format.natural.info());
    let is_alike = match [&from, &to].map(|end| ViewClass::of(end.image.format)) {
        [ViewClass::Bits(bits), ViewClass::Blocks(format)] | [ViewClass::Blocks(format), ViewClass::Bits(bits)] => {
            bits == 8 * format.info().block_bytes
        }
        [from, to] => from == to,
    };
    require(
        is_alike && from.image.samples == to.image.samples,
        InvalidOperation("the formats or the sample counts differ"),
    )?;
    let (size, mut to_size) = ([width, height, depth], [width, height, depth]);
    for axis in (0..2).filter(|&axis| from_info.block[axis] != to_info.block[axis]) {
        to_size[axis] = size[axis].div_ceil(from_info.block[axis]).saturating_mul(to_info.block[axis]);
        // A compressed image's last block may overhang it.
        let left = to.image.size[axis].saturating_sub(to.origin[axis] as u32);
        if left.next_multiple_of(to_info.block[axis]) == to_size[axis] {
            to_size[axis] = left;
        }
    }
    let (sources, targets) = (from.layers(&ctx.state, size)?, to.layers(&ctx.state, to_size)?);
    sources.iter().zip(&targets).try_for_each(|(source, target)| copy_layer(ctx, source, target))
}
