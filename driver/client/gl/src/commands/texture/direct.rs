//! Direct state access: the commands that name a texture instead of using a binding.

use super::faces::Faces;
use super::sampler::Border;
use super::storage::{Mutability, Subject};
use super::validate::{UNSUITED_TEXTURE, padded};
use super::{buffer, mipmap, parameter, storage, validate};
use crate::emit::prelude::*;
use crate::state::texture::object::Texture;
use crate::state::texture::target::{ImageTarget, TextureTarget};

fn target_of(texture: &Object<Texture>) -> TextureTarget {
    texture.borrow().target
}

/// A wrong target is the object's fault here, and not an enum's.
pub fn for_object<T>(outcome: Result<T>) -> Result<T> {
    outcome.map_err(|error| {
        if [ImageTarget::UNSUITED, parameter::NO_SAMPLER].contains(&error) { UNSUITED_TEXTURE } else { error }
    })
}

pub fn subject(texture: Object<Texture>) -> Subject {
    let at = ImageTarget::whole(target_of(&texture));
    (texture, at, None)
}

#[doc(alias = "glCreateTextures")]
pub fn create(state: &mut GlState, target: TextureTarget, names: &mut [u32]) {
    names.fill_with(|| state.shared.textures.textures.create(Texture::new(target, state.features)).name());
}

#[doc(alias = "glTextureParameter{i,f}{,v}")]
pub fn set_parameter(ctx: &mut Context, texture: Object<Texture>, name: u32, value: Params) -> Result {
    for_object(parameter::set(ctx, &texture, name, value, Border::Float))
}

#[doc(alias = "glTextureParameterI{i,ui}v")]
pub fn set_integer_parameter(ctx: &mut Context, texture: Object<Texture>, name: u32, value: Params) -> Result {
    for_object(parameter::set(ctx, &texture, name, value, Border::Integer))
}

#[doc(alias = "glGetTextureParameter{i,f}v")]
pub fn get_parameter(state: &GlState, texture: Object<Texture>, name: u32, answer: Answer) -> Result {
    for_object(parameter::get(state, &texture, name, answer, Border::Float))
}

#[doc(alias = "glGetTextureParameterI{i,ui}v")]
pub fn get_integer_parameter(state: &GlState, texture: Object<Texture>, name: u32, answer: Answer) -> Result {
    for_object(parameter::get(state, &texture, name, answer, Border::Integer))
}

#[doc(alias = "glGetTextureLevelParameter{i,f}v")]
pub fn get_level_parameter(state: &GlState, texture: Object<Texture>, level: i32, name: u32, answer: Answer) -> Result {
    let at = ImageTarget { face: Some(0), ..ImageTarget::whole(target_of(&texture)) };
    parameter::get_level(state, &texture.borrow(), at, level, name).map(|value| answer.put(value))
}

#[doc(alias = "glGenerateTextureMipmap")]
pub fn generate_mipmap(ctx: &mut Context, texture: Object<Texture>) -> Result {
    require(target_of(&texture).has_mipmaps(), UNSUITED_TEXTURE)?;
    mipmap::generate_for(ctx, &texture)
}

#[doc(alias = "glTextureBuffer")]
pub fn whole_buffer(ctx: &mut Context, texture: Object<Texture>, format: u32, name: u32) -> Result {
    require(target_of(&texture) == TextureTarget::Buffer, UNSUITED_TEXTURE)?;
    buffer::attach(ctx, &texture, format, name, None)
}

#[doc(alias = "glTextureBufferRange")]
pub fn buffer_range(
    ctx: &mut Context,
    texture: Object<Texture>,
    format: u32,
    name: u32,
    offset: isize,
    size: isize,
) -> Result {
    require(target_of(&texture) == TextureTarget::Buffer, UNSUITED_TEXTURE)?;
    buffer::attach(ctx, &texture, format, name, Some([offset, size]))
}

#[doc(alias = "glTextureStorage1D")]
pub fn storage_1d(ctx: &mut Context, texture: Object<Texture>, levels: u32, format: u32, width: u32) -> Result {
    for_object(storage::immutable(ctx, subject(texture), levels, format, [width]))
}

#[doc(alias = "glTextureStorage2D")]
pub fn storage_2d(
    ctx: &mut Context,
    texture: Object<Texture>,
    levels: u32,
    format: u32,
    width: u32,
    height: u32,
) -> Result {
    for_object(storage::immutable(ctx, subject(texture), levels, format, [width, height]))
}

#[doc(alias = "glTextureStorage3D")]
pub fn storage_3d(
    ctx: &mut Context,
    texture: Object<Texture>,
    levels: u32,
    format: u32,
    width: u32,
    height: u32,
    depth: u32,
) -> Result {
    for_object(storage::immutable(ctx, subject(texture), levels, format, [width, height, depth]))
}

#[doc(alias = "glTextureStorage2DMultisample")]
pub fn multisample_storage_2d(
    ctx: &mut Context,
    texture: Object<Texture>,
    samples: u32,
    format: u32,
    width: u32,
    height: u32,
    fixed: bool,
) -> Result {
    for_object(storage::multisample(
        ctx,
        subject(texture),
        samples,
        format,
        [width, height],
        fixed,
        Mutability::Immutable,
    ))
}

#[doc(alias = "glTextureStorage3DMultisample")]
pub fn multisample_storage_3d(
    ctx: &mut Context,
    texture: Object<Texture>,
    samples: u32,
    format: u32,
    width: u32,
    height: u32,
    depth: u32,
    fixed: bool,
) -> Result {
    let size = [width, height, depth];
    for_object(storage::multisample(ctx, subject(texture), samples, format, size, fixed, Mutability::Immutable))
}

#[doc(alias = "glTextureSubImage1D")]
pub fn sub_image_1d(
    ctx: &mut Context,
    texture: Object<Texture>,
    level: i32,
    x: i32,
    width: u32,
    format: u32,
    ty: u32,
    data: In<u8>,
) -> Result {
    Faces::of(&ctx.state, &texture, level, [x], [width])?.unpack(ctx, format, ty, data)
}

#[doc(alias = "glTextureSubImage2D")]
pub fn sub_image_2d(
    ctx: &mut Context,
    texture: Object<Texture>,
    level: i32,
    x: i32,
    y: i32,
    width: u32,
    height: u32,
    format: u32,
    ty: u32,
    data: In<u8>,
) -> Result {
    // This one is hot, so it goes without the list of parts.
    let (at, size) = (ImageTarget::whole(target_of(&texture)), [width, height]);
    let (face, level) = (for_object(at.real_face(2))?, at.target.level(&ctx.state, level)?);
    validate::sub_image(texture, level, face, [x, y, 0], padded(size, 1))?.unpack(ctx, size, [format, ty], data)
}

#[doc(alias = "glTextureSubImage3D")]
pub fn sub_image_3d(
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
    Faces::of(&ctx.state, &texture, level, [x, y, z], [width, height, depth])?.unpack(ctx, format, ty, data)
}

#[doc(alias = "glCompressedTextureSubImage1D")]
pub fn compressed_sub_image_1d(
    ctx: &mut Context,
    texture: Object<Texture>,
    level: i32,
    x: i32,
    width: u32,
    format: u32,
    length: usize,
    data: In<u8>,
) -> Result {
    Faces::of(&ctx.state, &texture, level, [x], [width])?.unpack_blocks(ctx, format, length, data)
}

#[doc(alias = "glCompressedTextureSubImage2D")]
pub fn compressed_sub_image_2d(
    ctx: &mut Context,
    texture: Object<Texture>,
    level: i32,
    x: i32,
    y: i32,
    width: u32,
    height: u32,
    format: u32,
    length: usize,
    data: In<u8>,
) -> Result {
    Faces::of(&ctx.state, &texture, level, [x, y], [width, height])?.unpack_blocks(ctx, format, length, data)
}

#[doc(alias = "glCompressedTextureSubImage3D")]
pub fn compressed_sub_image_3d(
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
    length: usize,
    data: In<u8>,
) -> Result {
    Faces::of(&ctx.state, &texture, level, [x, y, z], [width, height, depth])?.unpack_blocks(ctx, format, length, data)
}

#[doc(alias = "glCopyTextureSubImage1D")]
pub fn copy_1d(
    ctx: &mut Context,
    texture: Object<Texture>,
    level: i32,
    to_x: i32,
    x: i32,
    y: i32,
    width: u32,
) -> Result {
    Faces::of(&ctx.state, &texture, level, [to_x], [width])?.parts[0].copy(ctx, [x, y])
}

#[doc(alias = "glCopyTextureSubImage2D")]
pub fn copy_2d(
    ctx: &mut Context,
    texture: Object<Texture>,
    level: i32,
    to_x: i32,
    to_y: i32,
    x: i32,
    y: i32,
    width: u32,
    height: u32,
) -> Result {
    Faces::of(&ctx.state, &texture, level, [to_x, to_y], [width, height])?.parts[0].copy(ctx, [x, y])
}

#[doc(alias = "glCopyTextureSubImage3D")]
pub fn copy_3d(
    ctx: &mut Context,
    texture: Object<Texture>,
    level: i32,
    to_x: i32,
    to_y: i32,
    to_z: i32,
    x: i32,
    y: i32,
    width: u32,
    height: u32,
) -> Result {
    Faces::of(&ctx.state, &texture, level, [to_x, to_y, to_z], [width, height, 1])?.parts[0].copy(ctx, [x, y])
}

#[doc(alias = "glGetTextureImage")]
pub fn get_image(
    ctx: &mut Context,
    texture: Object<Texture>,
    level: i32,
    format: u32,
    ty: u32,
    room: i32,
    data: Out<u8>,
) -> Result {
    Faces::whole(&ctx.state, &texture, level)?.pack(ctx, format, ty, room, data)
}

#[doc(alias = "glGetCompressedTextureImage")]
pub fn get_compressed_image(
    ctx: &mut Context,
    texture: Object<Texture>,
    level: i32,
    room: i32,
    data: Out<u8>,
) -> Result {
    Faces::whole(&ctx.state, &texture, level)?.pack_blocks(ctx, room, data)
}

#[doc(alias = "glGetTextureSubImage")]
pub fn get_sub_image(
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
    room: i32,
    data: Out<u8>,
) -> Result {
    Faces::new(&ctx.state, &texture, level, [x, y, z], [width, height, depth])?.pack(ctx, format, ty, room, data)
}

#[doc(alias = "glGetCompressedTextureSubImage")]
pub fn get_compressed_sub_image(
    ctx: &mut Context,
    texture: Object<Texture>,
    level: i32,
    x: i32,
    y: i32,
    z: i32,
    width: u32,
    height: u32,
    depth: u32,
    room: i32,
    data: Out<u8>,
) -> Result {
    Faces::new(&ctx.state, &texture, level, [x, y, z], [width, height, depth])?.pack_blocks(ctx, room, data)
}
