//! The commands that name a texture instead of using a binding, and those that bind many at once.

use super::define::{Mutability, Subject};
use super::write::{Destination, padded};
use super::{buffer, define, mipmap, parameter, sampler, write};
use crate::emit::pixel::memory::Pixels;
use crate::emit::prelude::*;
use crate::state::pixel::blocks::Blocks;
use crate::state::pixel::client::Client;
use crate::state::texture::object::Texture;
use crate::state::texture::sampler::Border;
use crate::state::texture::target::{ImageTarget, TextureTarget};
use crate::state::texture::{named, unit_count};

const UNSUITED: Error = InvalidOperation("the command does not take a texture of this target");

fn target_of(texture: &Object<Texture>) -> TextureTarget {
    texture.borrow().target
}

/// A wrong target is the object's fault here, and not an enum's.
fn for_object<T>(outcome: Result<T>) -> Result<T> {
    outcome.map_err(|error| if error == ImageTarget::UNSUITED { UNSUITED } else { error })
}

fn subject(texture: Object<Texture>) -> Subject {
    let at = ImageTarget::whole(target_of(&texture));
    (texture, at)
}

#[doc(alias = "glCreateTextures")]
pub fn create(state: &mut GlState, target: TextureTarget, names: &mut [u32]) {
    names.fill_with(|| state.shared.textures.textures.create(Texture::new(target, state.features)).name());
}

#[doc(alias = "glBindTextureUnit")]
pub fn bind_unit(ctx: &mut Context, unit: usize, name: u32) -> Result {
    require(unit < unit_count(&ctx.state), InvalidValue("there is no such texture unit"))?;
    if name == 0 {
        ctx.state.textures.units[unit].textures = ctx.state.textures.defaults.textures.clone();
    } else {
        let texture = named(&ctx.state, name)?;
        let target = target_of(&texture);
        ctx.state.textures.units[unit].textures[target as usize] = texture;
    }
    ctx.state.dirty |= ctx.state.textures.stale;
    Ok(())
}

/// Binds each of `names` to one of `limit` units, or with none unbinds as many. One that fails stops no other.
pub fn bind_each(
    ctx: &mut Context,
    [first, count, limit]: [usize; 3],
    names: In<u32>,
    bind: fn(&mut Context, usize, u32) -> Result,
) -> Result {
    require(first + count <= limit, InvalidOperation("there are fewer units"))?;
    let mut outcome = Ok(());
    for index in 0..count {
        outcome = outcome.and(bind(ctx, first + index, names.slice(count).map_or(0, |names| names[index])));
    }
    outcome
}

#[doc(alias = "glBindTextures")]
pub fn bind_textures(ctx: &mut Context, first: usize, count: usize, names: In<u32>) -> Result {
    bind_each(ctx, [first, count, unit_count(&ctx.state)], names, bind_unit)
}

#[doc(alias = "glBindSamplers")]
pub fn bind_samplers(ctx: &mut Context, first: usize, count: usize, names: In<u32>) -> Result {
    bind_each(ctx, [first, count, unit_count(&ctx.state)], names, sampler::bind)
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
pub fn get_parameter(state: &mut GlState, texture: Object<Texture>, name: u32, answer: Answer) -> Result {
    for_object(parameter::get(state, &texture, name, answer, Border::Float))
}

#[doc(alias = "glGetTextureParameterI{i,ui}v")]
pub fn get_integer_parameter(state: &mut GlState, texture: Object<Texture>, name: u32, answer: Answer) -> Result {
    for_object(parameter::get(state, &texture, name, answer, Border::Integer))
}

#[doc(alias = "glGetTextureLevelParameter{i,f}v")]
pub fn get_level_parameter(
    state: &mut GlState,
    texture: Object<Texture>,
    level: i32,
    name: u32,
    answer: Answer,
) -> Result {
    let at = ImageTarget { face: Some(0), ..ImageTarget::whole(target_of(&texture)) };
    parameter::get_level(state, &texture.borrow(), at, level, name).map(|value| answer.put(value))
}

#[doc(alias = "glGenerateTextureMipmap")]
pub fn generate_mipmap(ctx: &mut Context, texture: Object<Texture>) -> Result {
    require(target_of(&texture).has_mipmaps(), UNSUITED)?;
    mipmap::generate_for(ctx, &texture)
}

#[doc(alias = "glTextureBuffer")]
pub fn whole_buffer(ctx: &mut Context, texture: Object<Texture>, format: u32, name: u32) -> Result {
    require(target_of(&texture) == TextureTarget::Buffer, UNSUITED)?;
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
    require(target_of(&texture) == TextureTarget::Buffer, UNSUITED)?;
    buffer::attach(ctx, &texture, format, name, Some([offset, size]))
}

#[doc(alias = "glTextureStorage1D")]
pub fn storage_1d(ctx: &mut Context, texture: Object<Texture>, levels: u32, format: u32, width: u32) -> Result {
    for_object(define::storage(ctx, subject(texture), levels, format, [width]))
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
    for_object(define::storage(ctx, subject(texture), levels, format, [width, height]))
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
    for_object(define::storage(ctx, subject(texture), levels, format, [width, height, depth]))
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
    for_object(define::multisample(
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
    for_object(define::multisample(ctx, subject(texture), samples, format, size, fixed, Mutability::Immutable))
}

/// A box in one level, where a cube's faces count as its depth.
pub struct Boxes {
    /// One for each face, or else one in all. There is always at least one.
    pub parts: Vec<Destination>,
    size: [u32; 3],
    dimensions: usize,
}

impl Boxes {
    pub fn new(
        state: &GlState,
        texture: &Object<Texture>,
        level: i32,
        origin: [i32; 3],
        size: [u32; 3],
    ) -> Result<Self> {
        let (target, [x, y, z], [width, height, depth]) = (target_of(texture), origin, size);
        let (level, dimensions) = (target.level(state, level)?, target.dimensions());
        if target != TextureTarget::Cube {
            return Ok(Self {
                parts: vec![Destination::new(texture.clone(), level, 0, origin, size)?],
                size,
                dimensions,
            });
        }
        require(z >= 0 && i64::from(z) + i64::from(depth) <= 6, InvalidValue("a cube has six faces"))?;
        require(texture.borrow().is_level_whole(level), InvalidOperation("the cube's faces are not alike"))?;
        let part = |face: u32| {
            Destination::new(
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
        let target = target_of(texture);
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
    fn of<const N: usize>(
        state: &GlState,
        texture: &Object<Texture>,
        level: i32,
        origin: [i32; N],
        size: [u32; N],
    ) -> Result<Self> {
        let target = target_of(texture);
        require(target.takes_pixels() && target.dimensions() + usize::from(target.faces() > 1) == N, UNSUITED)?;
        Self::new(state, texture, level, padded(origin, 0), padded(size, 1))
    }

    fn part_size(&self) -> [u32; 3] {
        [self.size[0], self.size[1], self.size[2] / self.parts.len() as u32]
    }

    fn each<'a>(&self, pixels: Option<Pixels<'a>>) -> impl Iterator<Item = (&Destination, Option<Pixels<'a>>)> {
        let share = move |slice| pixels.as_ref().map(|pixels| pixels.part([0, 0, slice], self.part_size()));
        self.parts.iter().zip((0..).map(share))
    }

    fn unpack(&self, ctx: &mut Context, format: u32, ty: u32, data: In<u8>) -> Result {
        let client = Client::parse(&ctx.state, format, ty)?;
        client.check_upload(&ctx.state, self.parts[0].format)?;
        let pixels = Pixels::unpack(&ctx.state, client, self.size, self.dimensions, data)?;
        self.each(pixels).try_for_each(|(part, pixels)| part.write_pixels(ctx, pixels))
    }

    fn unpack_blocks(&self, ctx: &mut Context, format: u32, length: usize, data: In<u8>) -> Result {
        let format = write::compressed_format(&ctx.state, format)?;
        require(format == self.parts[0].format, InvalidOperation("the image has another format"))?;
        let blocks = Blocks::unpack(&ctx.state, format.natural, self.size, self.dimensions, length, data)?;
        self.with_each(blocks, |part, blocks| part.write_blocks(ctx, Some(blocks)))
    }

    fn with_each(&self, blocks: Option<Blocks>, mut deed: impl FnMut(&Destination, &Blocks) -> Result) -> Result {
        let Some(mut blocks) = blocks else { return Ok(()) };
        let whole = blocks.at;
        self.parts.iter().enumerate().try_for_each(|(index, part)| {
            blocks.at = whole.share(index, self.parts.len());
            deed(part, &blocks)
        })
    }

    fn pack(&self, ctx: &mut Context, format: u32, ty: u32, room: i32, data: Out<u8>) -> Result {
        require(self.parts[0].target.takes_pixels(), UNSUITED)?;
        let client = Client::parse(&ctx.state, format, ty)?;
        client.check_download(self.parts[0].format)?;
        let pixels = Pixels::pack(&ctx.state, client, self.size, self.dimensions, data, room.max(0) as usize)?;
        self.each(pixels).try_for_each(|(part, pixels)| part.read_pixels(ctx, pixels))
    }

    fn pack_blocks(&self, ctx: &mut Context, room: i32, data: Out<u8>) -> Result {
        let format = self.parts[0].format;
        require(format.is_compressed(), InvalidOperation("the image is not compressed"))?;
        let blocks = Blocks::pack(&ctx.state, format.natural, self.size, self.dimensions, room, data)?;
        self.with_each(blocks, |part, blocks| part.read_blocks(ctx, Some(blocks)))
    }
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
    Boxes::of(&ctx.state, &texture, level, [x], [width])?.unpack(ctx, format, ty, data)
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
    Destination::new(texture, level, face, [x, y, 0], padded(size, 1))?.unpack(ctx, size, [format, ty], data)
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
    Boxes::of(&ctx.state, &texture, level, [x, y, z], [width, height, depth])?.unpack(ctx, format, ty, data)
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
    Boxes::of(&ctx.state, &texture, level, [x], [width])?.unpack_blocks(ctx, format, length, data)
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
    Boxes::of(&ctx.state, &texture, level, [x, y], [width, height])?.unpack_blocks(ctx, format, length, data)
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
    Boxes::of(&ctx.state, &texture, level, [x, y, z], [width, height, depth])?.unpack_blocks(ctx, format, length, data)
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
    Boxes::of(&ctx.state, &texture, level, [to_x], [width])?.parts[0].copy(ctx, [x, y])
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
    Boxes::of(&ctx.state, &texture, level, [to_x, to_y], [width, height])?.parts[0].copy(ctx, [x, y])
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
    Boxes::of(&ctx.state, &texture, level, [to_x, to_y, to_z], [width, height, 1])?.parts[0].copy(ctx, [x, y])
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
    Boxes::whole(&ctx.state, &texture, level)?.pack(ctx, format, ty, room, data)
}

#[doc(alias = "glGetCompressedTextureImage")]
pub fn get_compressed_image(
    ctx: &mut Context,
    texture: Object<Texture>,
    level: i32,
    room: i32,
    data: Out<u8>,
) -> Result {
    Boxes::whole(&ctx.state, &texture, level)?.pack_blocks(ctx, room, data)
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
    Boxes::new(&ctx.state, &texture, level, [x, y, z], [width, height, depth])?.pack(ctx, format, ty, room, data)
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
    Boxes::new(&ctx.state, &texture, level, [x, y, z], [width, height, depth])?.pack_blocks(ctx, room, data)
}
