//! The commands that replace part of an image: `glTexSubImage` and `glCompressedTexSubImage`.

use mgpipe_core::resource::Aspect;

use super::{bound, mipmap};
use crate::emit::pixel::memory::Pixels;
use crate::emit::pixel::upload;
use crate::emit::prelude::*;
use crate::emit::texture;
use crate::state::pixel::blocks::Blocks;
use crate::state::pixel::client::Client;
use crate::state::pixel::format::InternalFormat;
use crate::state::pixel::surface::{Block, Surface};
use crate::state::texture::object::Texture;
use crate::state::texture::target::{ImageTarget, TextureTarget};

/// Fills out the axes that a command of fewer dimensions lacks.
#[inline]
pub fn padded<T: Copy, const N: usize>(values: [T; N], rest: T) -> [T; 3] {
    std::array::from_fn(|axis| values.get(axis).copied().unwrap_or(rest))
}

/// A box that has been checked to lie in one of a texture's images, to write or to read.
pub struct Destination {
    texture: Object<Texture>,
    level: u8,
    pub target: TextureTarget,
    pub format: &'static InternalFormat,
    pub inside: Option<Place>,
    /// The whole box, if it covers border texels.
    with_border: Option<Box<Place>>,
}

/// Where texels are, which of them lie in a box, and where in the box those start.
pub type Place = (Surface, Block, [u32; 3]);

impl Destination {
    #[inline]
    pub fn new(texture: Object<Texture>, level: u8, face: u8, origin: [i32; 3], size: [u32; 3]) -> Result<Self> {
        let borrowed = texture.borrow();
        let image = borrowed.image(level, face).ok_or(InvalidOperation("the texture has no image at this level"))?;
        let block = padded(image.format.natural.info().block, 1);
        for axis in 0..3 {
            let (start, side, border) =
                (i64::from(origin[axis]), i64::from(image.size[axis]), i64::from(image.border[axis]));
            let (end, block) = (start + i64::from(size[axis]), i64::from(block[axis]));
            require(start >= -border && end <= side + border, InvalidValue("the box reaches outside the image"))?;
            let is_whole = block == 1 || (start % block == 0 && (end % block == 0 || end == side));
            require(is_whole, InvalidOperation("the box splits compressed blocks"))?;
        }
        let inside = image.surface.clone().zip(Block::clipped(origin, size, image.size));
        let inside = inside.map(|(surface, (block, skipped))| (surface, block, skipped));
        let covers_border = || !size.contains(&0) && inside.as_ref().is_none_or(|place| place.1.size != size);
        let with_border = image.with_border.as_ref().filter(|_| covers_border()).map(|surface| {
            let origin = std::array::from_fn(|axis| image.border[axis].wrapping_add_signed(origin[axis]));
            Box::new((surface.clone(), Block { origin, size }, [0; 3]))
        });
        let (target, format) = (borrowed.target, image.format);
        drop(borrowed);
        Ok(Self { texture, level, target, format, inside, with_border })
    }

    /// The inside comes last, so that a read ends with the texels that are valid.
    pub fn places(&self) -> impl Iterator<Item = &Place> {
        self.with_border.as_deref().into_iter().chain(&self.inside)
    }

    /// The part of the active unit's image that a command of `N` dimensions names.
    #[inline]
    pub fn bound<const N: usize>(
        state: &GlState,
        at: ImageTarget,
        level: i32,
        origin: [i32; N],
        size: [u32; N],
    ) -> Result<Self> {
        let (face, level) = (at.real_face(N)?, at.target.level(state, level)?);
        Self::new(bound(state, at.target), level, face, padded(origin, 0), padded(size, 1))
    }

    /// Each of its surfaces, its origin there, and the part of `pixels` that goes with those.
    pub fn paired<'a>(&self, pixels: Option<Pixels<'a>>) -> impl Iterator<Item = (&Surface, [u32; 3], Pixels<'a>)> {
        self.places().filter_map(move |(surface, block, skipped)| {
            let mut pixels = pixels.as_ref()?.part(*skipped, block.size);
            if self.target == TextureTarget::LineArray {
                pixels.at = pixels.at.rows_as_slices();
            }
            Some((surface, self.target.pipe_block(*block).origin, pixels))
        })
    }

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

    /// Shaders read a copy of the border texels, which a change to those makes stale.
    pub fn border_written(&self, ctx: &mut Context) {
        if self.with_border.is_some() {
            texture::storage_changed(ctx, &mut self.texture.borrow_mut());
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

    pub fn unpack<const N: usize>(
        &self,
        ctx: &mut Context,
        size: [u32; N],
        [format, ty]: [u32; 2],
        data: In<u8>,
    ) -> Result {
        let whole = self.inside.as_ref().filter(|(_, block, _)| block.size == padded(size, 1));
        if let Some((surface, block, _)) = whole
            && let Some(texels) = upload::verbatim(&ctx.state, surface, *block, [format, ty], data)
        {
            upload::send(ctx, surface, self.target.pipe_block(*block), Aspect::Color, texels);
            return self.written(ctx);
        }
        let client = Client::parse(&ctx.state, format, ty)?;
        client.check_upload(&ctx.state, self.format)?;
        let pixels = Pixels::unpack(&ctx.state, client, padded(size, 1), N, data)?;
        if let Some(((surface, ..), pixels)) = whole.zip(pixels.as_ref()) {
            upload::remember(&mut ctx.state, surface, &pixels.at);
        }
        self.write_pixels(ctx, pixels)
    }

    pub fn unpack_blocks<const N: usize>(
        &self,
        ctx: &mut Context,
        size: [u32; N],
        format: u32,
        length: usize,
        data: In<u8>,
    ) -> Result {
        let format = compressed_format(&ctx.state, format)?;
        require(format == self.format, InvalidOperation("the image has another format"))?;
        require(format.name != gl::ETC1_RGB8_OES, InvalidOperation("an ETC1 image can only be replaced whole"))?;
        self.write_blocks(ctx, Blocks::unpack(&ctx.state, format.natural, padded(size, 1), N, length, data)?.as_ref())
    }
}

pub fn compressed_format(state: &GlState, name: u32) -> Result<&'static InternalFormat> {
    let format = InternalFormat::of_textures(state, name).filter(|format| format.is_compressed());
    format.ok_or(InvalidEnum("unknown compressed format"))
}

#[doc(alias = "glTexSubImage1D")]
pub fn sub_image_1d(
    ctx: &mut Context,
    at: ImageTarget,
    level: i32,
    x: i32,
    width: u32,
    format: u32,
    ty: u32,
    data: In<u8>,
) -> Result {
    Destination::bound(&ctx.state, at, level, [x], [width])?.unpack(ctx, [width], [format, ty], data)
}

#[doc(alias = "glTexSubImage2D")]
pub fn sub_image_2d(
    ctx: &mut Context,
    at: ImageTarget,
    level: i32,
    x: i32,
    y: i32,
    width: u32,
    height: u32,
    format: u32,
    ty: u32,
    data: In<u8>,
) -> Result {
    let size = [width, height];
    Destination::bound(&ctx.state, at, level, [x, y], size)?.unpack(ctx, size, [format, ty], data)
}

#[doc(alias = "glTexSubImage3D")]
pub fn sub_image_3d(
    ctx: &mut Context,
    at: ImageTarget,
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
    let size = [width, height, depth];
    Destination::bound(&ctx.state, at, level, [x, y, z], size)?.unpack(ctx, size, [format, ty], data)
}

#[doc(alias = "glCompressedTexSubImage1D")]
pub fn compressed_sub_image_1d(
    ctx: &mut Context,
    at: ImageTarget,
    level: i32,
    x: i32,
    width: u32,
    format: u32,
    length: usize,
    data: In<u8>,
) -> Result {
    Destination::bound(&ctx.state, at, level, [x], [width])?.unpack_blocks(ctx, [width], format, length, data)
}

#[doc(alias = "glCompressedTexSubImage2D")]
pub fn compressed_sub_image_2d(
    ctx: &mut Context,
    at: ImageTarget,
    level: i32,
    x: i32,
    y: i32,
    width: u32,
    height: u32,
    format: u32,
    length: usize,
    data: In<u8>,
) -> Result {
    let size = [width, height];
    Destination::bound(&ctx.state, at, level, [x, y], size)?.unpack_blocks(ctx, size, format, length, data)
}

#[doc(alias = "glCompressedTexSubImage3D")]
pub fn compressed_sub_image_3d(
    ctx: &mut Context,
    at: ImageTarget,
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
    let size = [width, height, depth];
    Destination::bound(&ctx.state, at, level, [x, y, z], size)?.unpack_blocks(ctx, size, format, length, data)
}

/// What `glInvalidateTex*Image` checks. Keeping the texels is one way of leaving them undefined.
fn image_to_invalidate(state: &GlState, name: u32, level: i32) -> Result<([u32; 3], [u32; 3])> {
    let texture = state.shared.textures.textures.get(name).ok_or(InvalidValue("no texture has this name"))?;
    let texture = texture.borrow();
    let image = texture.image(texture.target.level(state, level)?, 0);
    let faces = |[width, height, depth]: [u32; 3]| [width, height, depth * u32::from(texture.target.faces())];
    Ok(image.map_or(([0; 3], [0; 3]), |image| (faces(image.size), image.border)))
}

#[doc(alias = "glInvalidateTexImage")]
pub fn invalidate(state: &mut GlState, name: u32, level: i32) -> Result {
    image_to_invalidate(state, name, level).map(drop)
}

#[doc(alias = "glInvalidateTexSubImage")]
pub fn invalidate_part(
    state: &mut GlState,
    name: u32,
    level: i32,
    x: i32,
    y: i32,
    z: i32,
    width: u32,
    height: u32,
    depth: u32,
) -> Result {
    let (sides, border) = image_to_invalidate(state, name, level)?;
    let is_inside = |axis: usize| {
        let start = i64::from([x, y, z][axis]) + i64::from(border[axis]);
        start >= 0 && start + i64::from([width, height, depth][axis]) <= i64::from(sides[axis] + 2 * border[axis])
    };
    require((0..3).all(is_inside), InvalidValue("the box reaches outside the image"))
}
