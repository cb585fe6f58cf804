//! One image's bits as another's: `glTextureView` and `glCopyImageSubData`.

use mgpipe_core::Format;
use mgpipe_core::capabilities::FormatUsage;
use mgpipe_core::resource::{Aspect, IDENTITY, Target, TextureUsage};
use mgpipe_pixels::{Conversion, Layout, Rows};

use super::direct::Boxes;
use crate::emit::pixel::{download, upload};
use crate::emit::prelude::*;
use crate::state::pixel::format::InternalFormat;
use crate::state::pixel::surface::{Block, Image, Surface};
use crate::state::texture::alias::ViewClass;
use crate::state::texture::object::Texture;
use crate::state::texture::target::TextureTarget;

fn can_view(original: TextureTarget, view: TextureTarget) -> bool {
    use TextureTarget::*;
    match original {
        Line | LineArray => matches!(view, Line | LineArray),
        Plane => matches!(view, Plane | PlaneArray),
        PlaneArray | Cube | CubeArray => matches!(view, Plane | PlaneArray | Cube | CubeArray),
        Multisample | MultisampleArray => view.is_multisampled(),
        Volume | Rectangle => view == original,
        Buffer | External => false,
    }
}

#[doc(alias = "glTextureView")]
pub fn view(
    ctx: &mut Context,
    name: u32,
    target: u32,
    original: u32,
    format: u32,
    first_level: u32,
    levels: u32,
    first_layer: u32,
    layers: u32,
) -> Result {
    let names = &ctx.state.shared.textures.textures;
    let original = names.get(original).filter(|_| name != 0).ok_or(InvalidValue("no texture has this name"))?;
    require(names.is_taken(name) && names.get(name).is_none(), InvalidOperation("the view's name is not a fresh one"))?;
    let mut original = original.borrow_mut();
    let from = original.target;
    let model = original.image(0, 0).filter(|_| original.immutable_levels > 0).cloned();
    let model = model.ok_or(InvalidOperation("the original's format is not immutable"))?;
    let target = ctx.state.parse(target).ok().filter(|&target| can_view(from, target));
    let target = target.ok_or(InvalidOperation("the original cannot be seen as this target"))?;
    let format = InternalFormat::of_textures(&ctx.state, format)
        .filter(|format| format.is_sized && ViewClass::of(format) == ViewClass::of(model.format));
    let format = format.ok_or(InvalidOperation("the original cannot be seen in this format"))?;

    let [width, height, depth] = from.pipe_size(model.size);
    let all_layers = if from == TextureTarget::Volume { 1 } else { depth };
    let exists = first_level < original.immutable_levels.into() && first_layer < all_layers;
    require(exists, InvalidValue("the original has no such level or layer"))?;
    let (levels, layers) =
        (levels.min(u32::from(original.immutable_levels) - first_level) as u8, layers.min(all_layers - first_layer));
    let suits = match target.pipe() {
        Target::Plane | Target::Volume => layers == 1,
        Target::PlaneArray => layers > 0,
        Target::Cube => layers == 6,
        Target::CubeArray => layers > 0 && layers.is_multiple_of(6),
    };
    require(suits && levels > 0, InvalidValue("the target cannot have so many layers or levels"))?;
    require(
        width == height || !matches!(target.pipe(), Target::Cube | Target::CubeArray),
        InvalidOperation("a cube is square"),
    )?;
    let (stored, own) = (format.storage(&ctx.state, target.pipe()), model.format.storage(&ctx.state, from.pipe()));
    let is_faithful = format.natural.linear() == model.format.natural.linear()
        || (stored, own) == (format.natural, model.format.natural);
    require(is_faithful, InvalidOperation("the device stores these formats in substitutes that differ"))?;

    // Shared storage can never move, so it is made fit for all uses first.
    let is_storable = model.samples == 0
        && ctx.state.can(Ability::COMPUTE)
        && ctx.state.device.capabilities.supports(own, FormatUsage::STORAGE);
    original.require_usage(
        ctx,
        TextureUsage::REINTERPRET | if is_storable { TextureUsage::STORAGE } else { TextureUsage::empty() },
    )?;
    original.is_sibling = true;
    let mut view = Texture::new(target, ctx.state.features);
    (view.immutable_levels, view.is_sibling) = (levels, true);
    for level in 0..levels {
        let Some(surface) = original.surface(first_level as u8 + level, 0) else { continue };
        let size = match (target, surface.level_size()) {
            (TextureTarget::Volume, size) => size,
            (TextureTarget::LineArray, [width, ..]) => [width, layers, 1],
            (_, [width, height, _]) => [width, height, layers / u32::from(target.faces())],
        };
        for face in 0..target.faces() {
            let surface = Some(Surface {
                format,
                stored,
                blocks: None,
                ..surface.clone().advanced(first_layer + u32::from(face))
            });
            view.set(level, face, Image { size, requested: format.name, format, surface, ..model.clone() });
        }
    }
    ctx.state.shared.textures.textures.insert(name, view);
    Ok(())
}

/// One end of a copy, before its size is known.
struct End {
    texture: Object<Texture>,
    level: i32,
    origin: [i32; 3],
    image: Image,
}

impl End {
    fn new(state: &mut GlState, name: u32, target: u32, level: i32, origin: [i32; 3]) -> Result<Self> {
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
        let boxes = Boxes::new(
            state,
            &self.texture,
            self.level,
            axes.map(|axis| self.origin[axis]),
            axes.map(|axis| size[axis]),
        );
        let mut layers = Vec::new();
        for part in boxes.map_err(|error| InvalidValue(error.parts().2))?.parts {
            let Some((surface, block, _)) = part.inside else { continue };
            let Block { origin: [x, y, z], size: [width, height, depth] } = part.target.pipe_block(block);
            layers.extend(
                (z..z + depth).map(|z| (surface.clone(), Block { origin: [x, y, z], size: [width, height, 1] })),
            );
        }
        Ok(layers)
    }
}

fn converted(bytes: &[u8], [from, to]: [Format; 2]) -> Vec<u8> {
    let [from, to] = [from, to].map(|format| Layout::of(format, Aspect::Color));
    let width = bytes.len() / from.bytes();
    let mut converted = vec![0; width * to.bytes()];
    Conversion::new(from, to, IDENTITY).convert(bytes, &mut converted, Rows { width, count: 1, strides: [0; 2] });
    converted
}

/// The GPU copies unless a substitute hides the true bits of one side.
fn copy_layer(ctx: &mut Context, (source, from): &(Surface, Block), (target, to): &(Surface, Block)) -> Result {
    let are_natural = [source, target].iter().all(|surface| surface.stored == surface.format.natural);
    if are_natural
        || (source.format == target.format && source.stored == target.stored && !source.format.is_compressed())
    {
        source.copy_to(ctx, *from, target, to.origin);
        return Ok(());
    }
    require(source.samples() == 1, InvalidOperation("the device stores these formats in substitutes that differ"))?;
    let bits = match source.format.is_compressed() {
        true => download::compressed(ctx, source, *from)?,
        false => {
            converted(&download::texels(ctx, source, *from, Aspect::Color)?, [source.stored, source.format.natural])
        }
    };
    match target.format.is_compressed() {
        true => upload::compressed(ctx, target, *to, &bits),
        false => {
            upload::texels(ctx, target, *to, Aspect::Color, &converted(&bits, [target.format.natural, target.stored]))
        }
    }
    Ok(())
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
        End::new(&mut ctx.state, name, target, level, [x, y, z])?,
        End::new(&mut ctx.state, to_name, to_target, to_level, [to_x, to_y, to_z])?,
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
