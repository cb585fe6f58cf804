//! The checks of an image that a command defines, and the answers that proxies give.

use mgpipe_core::Format;

use super::{bound, validate};
use crate::emit::prelude::*;
use crate::emit::texture::border;
use crate::state::pixel::format::InternalFormat;
use crate::state::pixel::surface::{Image, Storage};
use crate::state::texture::sub_image::SubImage;
use crate::state::texture::target::{ImageTarget, TextureTarget};

pub const IMMUTABLE: Error = InvalidOperation("the texture's format is immutable");

/// Checks that textures of this target may have this format.
pub fn check_format(target: TextureTarget, format: &InternalFormat) -> Result {
    use TextureTarget::*;
    if format.is_compressed() {
        require(!matches!(target, Line | Rectangle), InvalidEnum("this target cannot be compressed"))?;
        let has_volumes =
            (Format::Bc6UnsignedFloat..=Format::Bc7Srgb).contains(&format.natural) || format.natural.is_astc();
        let has_arrays = format.name != gl::ETC1_RGB8_OES;
        let suits = matches!(target, Plane | Cube)
            || (target == Volume && has_volumes)
            || (matches!(target, PlaneArray | CubeArray) && has_arrays);
        return require(suits, InvalidOperation("this target cannot have this compressed format"));
    }
    require(format.base.is_color() || target != Volume, InvalidOperation("a 3D texture holds only colour"))
}

/// An image that a command asks for, once it is known to be well formed.
pub struct Definition {
    pub at: ImageTarget,
    pub level: u8,
    pub image: Image,
}

impl Definition {
    /// `size` includes the border.
    pub fn new(state: &GlState, at: ImageTarget, level: i32, mut image: Image, border: i32) -> Result<Self> {
        let (target, level) = (at.target, at.target.level(state, level)?);
        check_format(target, image.format)?;
        let may_have_border = state.has(COMPAT) && target.has_mipmaps();
        require(border == 0 || (border == 1 && may_have_border), InvalidValue("the image cannot have this border"))?;
        require(border == 0 || !image.format.is_compressed(), InvalidOperation("a compressed image has no border"))?;
        for axis in 0..target.spatial_axes() {
            let inner = image.size[axis].checked_sub(2 * border as u32);
            (image.size[axis], image.border[axis]) =
                (inner.ok_or(InvalidValue("the border leaves no room"))?, border as u32);
        }
        let [width, height, depth] = image.size;
        let is_cube = matches!(target, TextureTarget::Cube | TextureTarget::CubeArray);
        let is_whole = target != TextureTarget::CubeArray || depth.is_multiple_of(6);
        require(!is_cube || (width == height && is_whole), InvalidValue("a cube has six square faces"))?;
        Ok(Self { at, level, image })
    }

    pub fn check_size(&self, state: &GlState) -> Result {
        let (target, image) = (self.at.target, &self.image);
        let largest = target.shrunk(target.largest(state.limits()), self.level);
        let fits = image.size.iter().zip(largest).all(|(&side, largest)| side <= largest);
        require(fits, InvalidValue("the image is larger than the target allows"))?;
        border::check_size(state.limits(), target, image)?;
        Storage::check_size(
            image.format.storage(state, Some(target)),
            target.pipe_size(image.size),
            image.samples.max(1),
        )
    }

    /// Gives a proxy `levels` levels if the image `is_possible`, and otherwise none.
    pub fn set_proxy(self, state: &mut GlState, levels: u8, is_possible: bool) {
        let (target, is_possible) = (self.at.target, is_possible && self.check_size(state).is_ok());
        let levels = self.level..self.level + levels;
        state.textures.proxies.retain(|((its_target, level), _)| *its_target != target || !levels.contains(level));
        for level in levels.filter(|_| is_possible) {
            let size = if level == self.level { self.image.size } else { target.shrunk(self.image.size, level) };
            state.textures.proxies.push(((target, level), Image { size, ..self.image.clone() }));
        }
    }

    /// Makes the image, once `contents` has checked what it is to be filled with. None for a proxy.
    pub fn define<T>(
        self,
        ctx: &mut Context,
        contents: impl FnOnce(&mut Context) -> Result<T>,
    ) -> Result<Option<(SubImage, T)>> {
        if self.at.is_proxy {
            self.set_proxy(&mut ctx.state, 1, true);
            return Ok(None);
        }
        self.check_size(&ctx.state)?;
        let texture = bound(&ctx.state, self.at.target);
        require(texture.borrow().immutable_levels == 0, IMMUTABLE)?;
        let (contents, face) = (contents(ctx)?, self.at.face.unwrap_or(0));
        let (origin, size) = (self.image.border.map(|border| -(border as i32)), self.image.size_with_border());
        texture.borrow_mut().define(ctx, self.level, face, self.image)?;
        Ok(Some((validate::sub_image(texture, self.level, face, origin, size)?, contents)))
    }
}
