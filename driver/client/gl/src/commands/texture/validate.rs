//! Checks that the commands on a texture's images share.

use super::bound;
use crate::commands::compat::es1::paletted;
use crate::emit::prelude::*;
use crate::state::pixel::format::InternalFormat;
use crate::state::pixel::surface::Block;
use crate::state::texture::object::Texture;
use crate::state::texture::sub_image::SubImage;
use crate::state::texture::target::ImageTarget;

/// The counterpart of [`ImageTarget::UNSUITED`] for a command that names a texture.
pub const UNSUITED_TEXTURE: Error = InvalidOperation("the command does not take a texture of this target");

/// Fills out the axes that a command of fewer dimensions lacks.
#[inline]
pub fn padded<T: Copy, const N: usize>(values: [T; N], rest: T) -> [T; 3] {
    std::array::from_fn(|axis| values.get(axis).copied().unwrap_or(rest))
}

/// Checks that a box lies in one of a texture's images, and splits no compressed block.
#[inline]
pub fn sub_image(texture: Object<Texture>, level: u8, face: u8, origin: [i32; 3], size: [u32; 3]) -> Result<SubImage> {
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
    Ok(SubImage { texture, level, target, format, inside, with_border })
}

/// The part of the active unit's image that a command of `N` dimensions names.
#[inline]
pub fn bound_sub_image<const N: usize>(
    state: &GlState,
    at: ImageTarget,
    level: i32,
    origin: [i32; N],
    size: [u32; N],
) -> Result<SubImage> {
    let (face, level) = (at.real_face(N)?, at.target.level(state, level)?);
    sub_image(bound(state, at.target), level, face, padded(origin, 0), padded(size, 1))
}

pub fn compressed_format(state: &GlState, name: u32) -> Result<&'static InternalFormat> {
    require(!paletted::is_format(state, name), InvalidOperation("a paletted image is given whole, and is 2D"))?;
    let format = InternalFormat::of_textures(state, name).filter(|format| format.is_compressed());
    format.ok_or(InvalidEnum("unknown compressed format"))
}
