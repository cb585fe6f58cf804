//! `glTexStorage`, and the commands that give a multisample texture its image.

use super::bound;
use super::definition::{Definition, IMMUTABLE};
use super::validate::padded;
use crate::emit::prelude::*;
use crate::state::external::Place;
use crate::state::pixel::format::{Base, InternalFormat};
use crate::state::pixel::surface::Image;
use crate::state::texture::object::Texture;
use crate::state::texture::target::ImageTarget;

/// The texture that a command acts on, the target that it named or that the texture has, and any memory for it.
pub type Subject = (Object<Texture>, ImageTarget, Option<Place>);

pub fn subject(state: &GlState, at: ImageTarget) -> Result<Subject> {
    require(at.is_proxy || at == ImageTarget::whole(at.target), ImageTarget::UNSUITED)?;
    Ok((bound(state, at.target), at, None))
}

fn sized_format(state: &GlState, name: u32) -> Result<&'static InternalFormat> {
    let is_sized = |format: &&InternalFormat| format.is_sized && format.name != gl::ETC1_RGB8_OES;
    InternalFormat::of_textures(state, name).filter(is_sized).ok_or(InvalidEnum("unknown sized internal format"))
}

/// Gives a texture `levels` levels for good.
fn make_immutable(
    ctx: &mut Context,
    texture: &Object<Texture>,
    definition: &Definition,
    levels: u8,
    place: Option<Place>,
) -> Result {
    definition.check_size(&ctx.state)?;
    require(texture.name() != 0, InvalidOperation("the default texture cannot be made immutable"))?;
    require(texture.borrow().immutable_levels == 0, IMMUTABLE)?;
    let (format, target) = (definition.image.format, Some(definition.at.target));
    let is_substituted = || format.storage(&ctx.state, target) != format.natural && format.base.is_color();
    require(place.is_none() || !is_substituted(), InvalidOperation("the device shares no memory in this format"))?;
    texture.borrow_mut().define_immutable(ctx, levels, &definition.image, place)
}

pub fn immutable<const N: usize>(
    ctx: &mut Context,
    (texture, at, place): Subject,
    levels: u32,
    format: u32,
    size: [u32; N],
) -> Result {
    require(at.target.takes_pixels() && at.target.dimensions() == N, ImageTarget::UNSUITED)?;
    let (format, size) = (sized_format(&ctx.state, format)?, padded(size, 1));
    require(levels > 0 && !size.contains(&0), InvalidValue("storage needs at least one level and texel"))?;
    let definition = Definition::new(&ctx.state, at, 0, Image::new(size, format.name, format), 0)?;
    require(levels <= at.target.chain_length(size).into(), InvalidOperation("the size has fewer levels"))?;
    if at.is_proxy {
        ctx.state.textures.proxies.retain(|proxy| proxy.0.0 != at.target);
        definition.set_proxy(&mut ctx.state, levels as u8, true);
        return Ok(());
    }
    make_immutable(ctx, &texture, &definition, levels as u8, place)
}

#[doc(alias = "glTexStorage1D")]
pub fn storage_1d(ctx: &mut Context, at: ImageTarget, levels: u32, format: u32, width: u32) -> Result {
    immutable(ctx, subject(&ctx.state, at)?, levels, format, [width])
}

#[doc(alias = "glTexStorage2D")]
pub fn storage_2d(ctx: &mut Context, at: ImageTarget, levels: u32, format: u32, width: u32, height: u32) -> Result {
    immutable(ctx, subject(&ctx.state, at)?, levels, format, [width, height])
}

#[doc(alias = "glTexStorage3D")]
pub fn storage_3d(
    ctx: &mut Context,
    at: ImageTarget,
    levels: u32,
    format: u32,
    width: u32,
    height: u32,
    depth: u32,
) -> Result {
    immutable(ctx, subject(&ctx.state, at)?, levels, format, [width, height, depth])
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mutability {
    Mutable,
    Immutable,
}

pub fn multisample<const N: usize>(
    ctx: &mut Context,
    (texture, at, place): Subject,
    samples: u32,
    requested: u32,
    size: [u32; N],
    fixed_sample_locations: bool,
    mutability: Mutability,
) -> Result {
    require(at.target.is_multisampled() && at.target.dimensions() == N, ImageTarget::UNSUITED)?;
    require(samples > 0, InvalidValue("a multisample texture has at least one sample"))?;
    let is_mutable = mutability == Mutability::Mutable;
    let suits = |format: &&InternalFormat| {
        (format.is_sized || is_mutable) && (ctx.state.has(format.textures) || format.base == Base::Stencil)
    };
    let format = InternalFormat::of_attachments(&ctx.state, requested)
        .filter(suits)
        .ok_or(InvalidEnum("the format cannot be drawn to"))?;
    require(is_mutable || !size.contains(&0), InvalidValue("storage needs at least one texel"))?;
    let samples = format.samples(&ctx.state, samples);
    let image = Image {
        samples: samples.unwrap_or(0),
        fixed_sample_locations,
        ..Image::new(padded(size, 1), requested, format)
    };
    let definition = Definition::new(&ctx.state, at, 0, image, 0)?;
    if at.is_proxy {
        definition.set_proxy(&mut ctx.state, 1, samples.is_ok());
        return Ok(());
    }
    samples?;
    if is_mutable {
        definition.define(ctx, |_| Ok(())).map(drop)
    } else {
        make_immutable(ctx, &texture, &definition, 1, place)
    }
}

#[doc(alias = "glTexImage2DMultisample")]
pub fn multisample_image_2d(
    ctx: &mut Context,
    at: ImageTarget,
    samples: u32,
    format: u32,
    width: u32,
    height: u32,
    fixed: bool,
) -> Result {
    multisample(ctx, subject(&ctx.state, at)?, samples, format, [width, height], fixed, Mutability::Mutable)
}

#[doc(alias = "glTexImage3DMultisample")]
pub fn multisample_image_3d(
    ctx: &mut Context,
    at: ImageTarget,
    samples: u32,
    format: u32,
    width: u32,
    height: u32,
    depth: u32,
    fixed: bool,
) -> Result {
    multisample(ctx, subject(&ctx.state, at)?, samples, format, [width, height, depth], fixed, Mutability::Mutable)
}

#[doc(alias = "glTexStorage2DMultisample")]
pub fn multisample_storage_2d(
    ctx: &mut Context,
    at: ImageTarget,
    samples: u32,
    format: u32,
    width: u32,
    height: u32,
    fixed: bool,
) -> Result {
    multisample(ctx, subject(&ctx.state, at)?, samples, format, [width, height], fixed, Mutability::Immutable)
}

#[doc(alias = "glTexStorage3DMultisample")]
pub fn multisample_storage_3d(
    ctx: &mut Context,
    at: ImageTarget,
    samples: u32,
    format: u32,
    width: u32,
    height: u32,
    depth: u32,
    fixed: bool,
) -> Result {
    multisample(ctx, subject(&ctx.state, at)?, samples, format, [width, height, depth], fixed, Mutability::Immutable)
}
