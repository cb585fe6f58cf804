//! The commands that give a texture images: `glTexImage`, `glCompressedTexImage` and `glTexStorage`.

use super::write::Destination;
use super::{bound, write};
use crate::emit::pixel::memory::Pixels;
use crate::emit::prelude::*;
use crate::emit::texture::define::Definition;
use crate::state::pixel::blocks::Blocks;
use crate::state::pixel::client::Client;
use crate::state::pixel::format::{Base, InternalFormat};
use crate::state::pixel::surface::Image;
use crate::state::texture::object::Texture;
use crate::state::texture::target::ImageTarget;

const IMMUTABLE: Error = InvalidOperation("the texture's format is immutable");

impl Definition {
    /// Makes the image, once `contents` has checked what it is to be filled with. None for a proxy.
    pub fn carry_out<T>(
        self,
        ctx: &mut Context,
        contents: impl FnOnce(&mut Context) -> Result<T>,
    ) -> Result<Option<(Destination, T)>> {
        if self.at.is_proxy {
            self.answer_proxy(&mut ctx.state, 1, true);
            return Ok(None);
        }
        self.check_size(&ctx.state)?;
        let texture = bound(&ctx.state, self.at.target);
        require(texture.borrow().immutable_levels == 0, IMMUTABLE)?;
        let (contents, face) = (contents(ctx)?, self.at.face.unwrap_or(0));
        let (origin, size) = (self.image.border.map(|border| -(border as i32)), self.image.size_with_border());
        texture.borrow_mut().define(ctx, self.level, face, self.image)?;
        Ok(Some((Destination::new(texture, self.level, face, origin, size)?, contents)))
    }
}

fn image<const N: usize>(
    ctx: &mut Context,
    at: ImageTarget,
    level: i32,
    requested: i32,
    size: [u32; N],
    border: i32,
    [format, ty]: [u32; 2],
    data: In<u8>,
) -> Result {
    at.face_or_proxy(N)?;
    let (client, size) = (Client::parse(&ctx.state, format, ty)?, write::padded(size, 1));
    let image = Image::new(size, requested as u32, client.internal_format(&ctx.state, requested as u32)?);
    let defined = Definition::new(&ctx.state, at, level, image, border)?
        .carry_out(ctx, |ctx| Pixels::unpack(&ctx.state, client, size, N, data))?;
    defined.map_or(Ok(()), |(destination, pixels)| destination.write_pixels(ctx, pixels))
}

#[doc(alias = "glTexImage1D")]
pub fn image_1d(
    ctx: &mut Context,
    at: ImageTarget,
    level: i32,
    requested: i32,
    width: u32,
    border: i32,
    format: u32,
    ty: u32,
    data: In<u8>,
) -> Result {
    image(ctx, at, level, requested, [width], border, [format, ty], data)
}

#[doc(alias = "glTexImage2D")]
pub fn image_2d(
    ctx: &mut Context,
    at: ImageTarget,
    level: i32,
    requested: i32,
    width: u32,
    height: u32,
    border: i32,
    format: u32,
    ty: u32,
    data: In<u8>,
) -> Result {
    image(ctx, at, level, requested, [width, height], border, [format, ty], data)
}

#[doc(alias = "glTexImage3D")]
pub fn image_3d(
    ctx: &mut Context,
    at: ImageTarget,
    level: i32,
    requested: i32,
    width: u32,
    height: u32,
    depth: u32,
    border: i32,
    format: u32,
    ty: u32,
    data: In<u8>,
) -> Result {
    image(ctx, at, level, requested, [width, height, depth], border, [format, ty], data)
}

#[doc(alias = "glTexImage3DOES")]
pub fn image_3d_oes(
    ctx: &mut Context,
    at: ImageTarget,
    level: i32,
    requested: u32,
    width: u32,
    height: u32,
    depth: u32,
    border: i32,
    format: u32,
    ty: u32,
    data: In<u8>,
) -> Result {
    image(ctx, at, level, requested as i32, [width, height, depth], border, [format, ty], data)
}

fn compressed_image<const N: usize>(
    ctx: &mut Context,
    at: ImageTarget,
    level: i32,
    format: u32,
    size: [u32; N],
    border: i32,
    length: usize,
    data: In<u8>,
) -> Result {
    at.face_or_proxy(N)?;
    let (format, size) = (write::compressed_format(&ctx.state, format)?, write::padded(size, 1));
    let definition = Definition::new(&ctx.state, at, level, Image::new(size, format.name, format), border)?;
    let defined = definition.carry_out(ctx, |ctx| Blocks::unpack(&ctx.state, format.natural, size, N, length, data))?;
    defined.map_or(Ok(()), |(destination, blocks)| destination.write_blocks(ctx, blocks.as_ref()))
}

#[doc(alias = "glCompressedTexImage1D")]
pub fn compressed_image_1d(
    ctx: &mut Context,
    at: ImageTarget,
    level: i32,
    format: u32,
    width: u32,
    border: i32,
    length: usize,
    data: In<u8>,
) -> Result {
    compressed_image(ctx, at, level, format, [width], border, length, data)
}

#[doc(alias = "glCompressedTexImage2D")]
pub fn compressed_image_2d(
    ctx: &mut Context,
    at: ImageTarget,
    level: i32,
    format: u32,
    width: u32,
    height: u32,
    border: i32,
    length: usize,
    data: In<u8>,
) -> Result {
    compressed_image(ctx, at, level, format, [width, height], border, length, data)
}

#[doc(alias = "glCompressedTexImage3D")]
pub fn compressed_image_3d(
    ctx: &mut Context,
    at: ImageTarget,
    level: i32,
    format: u32,
    width: u32,
    height: u32,
    depth: u32,
    border: i32,
    length: usize,
    data: In<u8>,
) -> Result {
    compressed_image(ctx, at, level, format, [width, height, depth], border, length, data)
}

/// The texture that a command acts on, and the target that it named or that the texture has.
pub type Subject = (Object<Texture>, ImageTarget);

fn subject(state: &GlState, at: ImageTarget) -> Result<Subject> {
    require(at.is_proxy || at == ImageTarget::whole(at.target), ImageTarget::UNSUITED)?;
    Ok((bound(state, at.target), at))
}

fn sized_format(state: &GlState, name: u32) -> Result<&'static InternalFormat> {
    let is_sized = |format: &&InternalFormat| format.is_sized && format.name != gl::ETC1_RGB8_OES;
    InternalFormat::of_textures(state, name).filter(is_sized).ok_or(InvalidEnum("unknown sized internal format"))
}

/// Gives a texture `levels` levels for good.
fn make_immutable(ctx: &mut Context, texture: &Object<Texture>, definition: &Definition, levels: u8) -> Result {
    definition.check_size(&ctx.state)?;
    require(texture.name() != 0, InvalidOperation("the default texture cannot be made immutable"))?;
    require(texture.borrow().immutable_levels == 0, IMMUTABLE)?;
    texture.borrow_mut().define_immutable(ctx, levels, &definition.image)
}

pub fn storage<const N: usize>(
    ctx: &mut Context,
    (texture, at): Subject,
    levels: u32,
    format: u32,
    size: [u32; N],
) -> Result {
    require(at.target.takes_pixels() && at.target.dimensions() == N, ImageTarget::UNSUITED)?;
    let (format, size) = (sized_format(&ctx.state, format)?, write::padded(size, 1));
    require(levels > 0 && !size.contains(&0), InvalidValue("storage needs at least one level and texel"))?;
    let definition = Definition::new(&ctx.state, at, 0, Image::new(size, format.name, format), 0)?;
    require(levels <= at.target.chain_length(size).into(), InvalidOperation("the size has fewer levels"))?;
    if at.is_proxy {
        ctx.state.textures.proxies.retain(|proxy| proxy.0.0 != at.target);
        definition.answer_proxy(&mut ctx.state, levels as u8, true);
        return Ok(());
    }
    make_immutable(ctx, &texture, &definition, levels as u8)
}

#[doc(alias = "glTexStorage1D")]
pub fn storage_1d(ctx: &mut Context, at: ImageTarget, levels: u32, format: u32, width: u32) -> Result {
    storage(ctx, subject(&ctx.state, at)?, levels, format, [width])
}

#[doc(alias = "glTexStorage2D")]
pub fn storage_2d(ctx: &mut Context, at: ImageTarget, levels: u32, format: u32, width: u32, height: u32) -> Result {
    storage(ctx, subject(&ctx.state, at)?, levels, format, [width, height])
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
    storage(ctx, subject(&ctx.state, at)?, levels, format, [width, height, depth])
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mutability {
    Mutable,
    Immutable,
}

pub fn multisample<const N: usize>(
    ctx: &mut Context,
    (texture, at): Subject,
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
        ..Image::new(write::padded(size, 1), requested, format)
    };
    let definition = Definition::new(&ctx.state, at, 0, image, 0)?;
    if at.is_proxy {
        definition.answer_proxy(&mut ctx.state, 1, samples.is_ok());
        return Ok(());
    }
    samples?;
    if is_mutable {
        definition.carry_out(ctx, |_| Ok(())).map(drop)
    } else {
        make_immutable(ctx, &texture, &definition, 1)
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
