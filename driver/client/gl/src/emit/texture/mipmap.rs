//! Makes a texture's mipmaps from its base level.

use std::ops::RangeInclusive;

use mgpipe_core::capabilities::FormatUsage;
use mgpipe_core::resource::{Aspect, Target, TextureShape};
use mgpipe_pixels::blocks;

use super::{border, storage_changed};
use crate::emit::pixel;
use crate::emit::pixel::download::Held;
use crate::emit::pixel::{download, upload};
use crate::emit::prelude::*;
use crate::state::pixel::client::Class;
use crate::state::pixel::format::{Base, InternalFormat};
use crate::state::pixel::surface::{Block, Image, Storage, Surface};
use crate::state::texture::object::Texture;
use crate::state::texture::target::TextureTarget;

pub fn can_average(format: &InternalFormat) -> bool {
    let can_store = !format.is_compressed() || blocks::can_encode(format.natural);
    can_store && !format.is_integer() && format.base != Base::Stencil
}

/// Makes each level after the base one anew, where that can be done.
pub fn rebuild(ctx: &mut Context, object: &Object<Texture>) -> Result {
    let mut texture = object.borrow_mut();
    let (target, base) = (texture.target, texture.base_level());
    let model = texture.image(base, 0).filter(|image| can_average(image.format)).cloned();
    let Some((model, levels)) = model.zip(texture.chain().filter(|levels| levels.len() > 1)) else { return Ok(()) };
    if texture.immutable_levels == 0 {
        for level in levels.clone().skip(1) {
            let image = Image { size: target.shrunk(model.size, level - base), surface: None, ..model.clone() };
            (0..target.faces()).try_for_each(|face| texture.define(ctx, level, face, image.clone()))?;
        }
    }
    let first = texture.gather(ctx, levels.clone())?;
    if !model.format.is_compressed() {
        let decodes = texture.sampler.decodes_srgb;
        average(ctx, &first, target.pipe_size(model.size)[2], levels.len() as u8, decodes);
        if model.has_border() {
            shrink_borders(ctx, &mut texture, levels);
        }
        return Ok(());
    }
    drop(texture);
    (0..target.faces()).try_for_each(|face| rebuild_compressed(ctx, object, &model, face, levels.clone()))
}

fn shrink_borders(ctx: &mut Context, texture: &mut Texture, levels: RangeInclusive<u8>) {
    for (level, face) in levels.skip(1).flat_map(|level| (0..texture.target.faces()).map(move |face| (level, face))) {
        if let Some((larger, smaller)) = texture.image(level - 1, face).zip(texture.image(level, face)) {
            border::shrink(ctx, texture.target, larger, smaller);
        }
    }
    storage_changed(ctx, texture);
}

/// The GPU averages a decoded copy, whose levels are then read back and compressed.
fn rebuild_compressed(
    ctx: &mut Context,
    texture: &Object<Texture>,
    model: &Image,
    face: u8,
    levels: RangeInclusive<u8>,
) -> Result {
    let surface =
        |level| texture.borrow().surface(level, face).cloned().ok_or(InvalidOperation("the texture lacks an image"));
    let (base, format) = (surface(*levels.start())?, blocks::decoded(model.format.natural));
    require(
        ctx.state.capabilities.supports(format, FormatUsage::TEXTURE),
        InvalidOperation("the device cannot average this format"),
    )?;
    let shape = TextureShape {
        size: model.size,
        target: if texture.borrow().target == TextureTarget::Volume { Target::Volume } else { Target::PlaneArray },
        format,
        levels: levels.len() as u8,
        samples: 1,
        ..Default::default()
    };
    let plain = Surface::new(Storage::new(ctx, shape)?, 0, 0, model.format);
    let texels = download::texels(ctx, &base, Block::whole(model.size), Aspect::Color)?;
    upload::texels(ctx, &plain, Block::whole(model.size), Aspect::Color, &texels);
    average(ctx, &plain, model.size[2], shape.levels, true);
    (1..shape.levels).try_for_each(|level| {
        let held =
            Held::read(ctx, &Surface { level, ..plain.clone() }, Block::whole(shape.level_size(level)), Class::Color)?;
        let target = surface(levels.start() + level)?;
        pixel::without(ctx, |ctx| upload::pixels(ctx, &target, [0; 3], &held.pixels()))
    })
}

/// Has the GPU make `levels - 1` levels after `first`.
fn average(ctx: &mut Context, first: &Surface, layers: u32, levels: u8, decodes_srgb: bool) {
    let image = first.image(decodes_srgb);
    ctx.connection.pipe.generate_mipmaps(&calls::GenerateMipmaps {
        texture: image.texture,
        first_layer: image.first_layer,
        layers: if first.storage.shape.target == Target::Volume { 1 } else { layers as u16 },
        base_level: first.level,
        last_level: first.level + levels - 1,
        format: image.format,
        ..Default::default()
    });
}
