//! GL's images, and their places in the pipe's textures.

use std::cell::RefCell;
use std::rc::Rc;

use mgpipe_core::capabilities::FormatUsage;
use mgpipe_core::format::Numeric;
use mgpipe_core::resource::{Aspect, Aspects, Channel, Clamp, IDENTITY, Rectangle, Region, Target, TextureShape};
use mgpipe_core::{Format, resource};

use super::format::InternalFormat;
use super::source::Source;
use crate::state::prelude::*;

/// The most bytes in one level of a texture. A larger one is refused at once, rather than by the device.
const LEVEL_BYTES: u64 = 1 << 31;

/// A box of texels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    pub origin: [u32; 3],
    pub size: [u32; 3],
}

impl Block {
    pub fn whole(size: [u32; 3]) -> Self {
        Self { origin: [0; 3], size }
    }

    pub fn is_empty(&self) -> bool {
        self.size.contains(&0)
    }

    /// The part of a box that lies inside an image, and where that part starts within the box.
    pub fn clipped(origin: [i32; 3], size: [u32; 3], image: [u32; 3]) -> Option<(Self, [u32; 3])> {
        let (mut block, mut skipped) = (Self::whole(size), [0; 3]);
        for axis in 0..3 {
            let start = i64::from(origin[axis]);
            let [low, high] = [start, start + i64::from(size[axis])].map(|at| at.clamp(0, image[axis].into()));
            (block.origin[axis], block.size[axis]) = (low as u32, (high - low) as u32);
            skipped[axis] = (low - start) as u32;
        }
        (!block.is_empty()).then_some((block, skipped))
    }

    /// Its corners in one layer, as a blit takes them.
    pub fn corners(&self) -> [i32; 4] {
        let ([x, y, _], [width, height, _]) = (self.origin, self.size);
        [x, y, x + width, y + height].map(|corner| corner as i32)
    }

    /// Cuts it into runs of whole slices, or else of whole rows of blocks, of at most `limit` bytes each.
    pub fn pieces(self, format: Format, aspect: Aspect, limit: usize) -> impl Iterator<Item = Self> {
        let ([x, y, z], [width, height, depth]) = (self.origin, self.size);
        let row_bytes = byte_size(format, aspect, [width, 1, 1]).max(1);
        let rows = ((limit / row_bytes).max(1) as u32).saturating_mul(format.info().block[1]);
        let slices = (limit / byte_size(format, aspect, [width, height, 1]).max(1)).max(1) as u32;
        (0..depth).step_by(slices as usize).flat_map(move |slice| {
            (0..height).step_by(rows as usize).map(move |row| Self {
                origin: [x, y + row, z + slice],
                size: [width, rows.min(height - row), slices.min(depth - slice)],
            })
        })
    }
}

/// The bytes in tightly packed texels.
pub fn byte_size(format: Format, aspect: Aspect, size: [u32; 3]) -> usize {
    format.transfer_size(aspect, size).and_then(|bytes| bytes.try_into().ok()).unwrap_or(usize::MAX)
}

/// The shape of a pipe texture that has one level of one layer.
pub fn plane_shape(format: Format, [width, height]: [u32; 2], samples: u8) -> TextureShape {
    TextureShape { size: [width, height, 1], target: Target::Plane, format, levels: 1, samples, ..Default::default() }
}

/// A share in a pipe texture.
#[derive(Clone)]
pub struct Storage {
    pub texture: Owned<kind::Texture>,
    pub shape: TextureShape,
}

impl Storage {
    pub fn check_size(format: Format, size: [u32; 3], samples: u8) -> Result {
        let bytes = format.transfer_size(Aspect::Color, size).and_then(|bytes| bytes.checked_mul(samples.into()));
        require(bytes.is_some_and(|bytes| bytes <= LEVEL_BYTES), OutOfMemory("the image is larger than 2 GiB"))
    }

    pub fn handle(&self) -> Handle<kind::Texture> {
        self.texture.handle()
    }
}

/// Where an image's texels are: one level of a pipe texture, from some layer on.
#[derive(Clone)]
pub struct Surface {
    pub storage: Storage,
    pub level: u8,
    pub layer: u32,
    pub format: &'static InternalFormat,
    /// The pipe format that it is read and written as.
    pub stored: Format,
    /// The blocks of a compressed image that the device holds decoded, for a program that asks for them back.
    pub blocks: Option<Rc<RefCell<Vec<u8>>>>,
}

impl Surface {
    pub fn new(storage: Storage, level: u8, layer: u32, format: &'static InternalFormat) -> Self {
        Self { stored: storage.shape.format, storage, level, layer, format, blocks: None }
    }

    /// The size of its level, with all of the texture's layers.
    pub fn level_size(&self) -> [u32; 3] {
        self.storage.shape.level_size(self.level)
    }

    pub fn samples(&self) -> u8 {
        self.storage.shape.samples
    }

    /// The same, starting `layers` further on.
    pub fn advanced(mut self, layers: u32) -> Self {
        self.layer += layers;
        self
    }

    pub fn is_same_image(&self, other: &Self) -> bool {
        (self.storage.handle(), self.level, self.layer) == (other.storage.handle(), other.level, other.layer)
    }

    pub fn can(&self, state: &GlState, usage: FormatUsage) -> bool {
        state.capabilities.supports(self.stored, usage)
    }

    pub fn region(&self, Block { origin: [x, y, z], size }: Block, aspect: Aspect) -> Region {
        let (texture, origin) = (self.storage.handle(), [x, y, z + self.layer]);
        Region { texture, origin, size, level: self.level, aspect, ..Default::default() }
    }

    /// Its first layer, to draw to or blit with. Unless `srgb`, its bits are taken as linear.
    pub fn image(&self, srgb: bool) -> resource::Image {
        let format = if srgb { self.stored } else { self.stored.linear() };
        let (texture, first_layer) = (self.storage.handle(), self.layer as u16);
        resource::Image { texture, first_layer, layers: 1, level: self.level, format, ..Default::default() }
    }

    /// `swizzle`, with a channel's own name for any constant that the stored format gives there anyway.
    pub fn simplified(&self, swizzle: [Channel; 4]) -> [Channel; 4] {
        let bits = self.stored.info().color_bits;
        std::array::from_fn(|index| {
            let missing = if index == 3 { Channel::One } else { Channel::Zero };
            let is_stored = bits[index] > 0 || (index == 0 && !self.format.base.is_color());
            if swizzle[index] == missing && !is_stored { IDENTITY[index] } else { swizzle[index] }
        })
    }

    /// An unscaled, unscissored blit of a box in its first layer to `origin` in `target`'s, for the caller to adjust.
    pub fn blit_to(&self, block: Block, target: &Self, [x, y]: [u32; 2], srgb: bool) -> calls::Blit {
        let aspects = self.format.base.aspects() & target.format.base.aspects();
        let (seen, kept) = (self.simplified(self.format.base.sampled()), target.format.base.channels());
        let is_used = |index: usize| aspects == Aspects::COLOR && kept[index];
        calls::Blit {
            source: self.image(srgb),
            target: target.image(srgb),
            source_corners: block.corners(),
            target_corners: Block { origin: [x, y, 0], ..block }.corners(),
            scissor: Rectangle::EVERYTHING,
            swizzle: std::array::from_fn(|index| if is_used(index) { seen[index] } else { IDENTITY[index] }),
            aspects,
            ..Default::default()
        }
    }

    /// Keeps what a blit brings from `source` within the range of a normalised format that is stored as floats.
    pub fn clamped(&self, state: &GlState, source: &Self, blit: calls::Blit) -> calls::Blit {
        let is_widened = blit.aspects == Aspects::COLOR && self.stored.info().numeric == Numeric::Float;
        let clamp = match (source.format.numeric(), self.format.numeric()) {
            _ if !is_widened || !state.can(Ability::CLAMPED_BLIT) => Clamp::None,
            (Numeric::Float | Numeric::Snorm, Numeric::Unorm) => Clamp::Unsigned,
            (Numeric::Float, Numeric::Snorm) => Clamp::Signed,
            _ => Clamp::None,
        };
        calls::Blit { clamp, ..blit }
    }
}

/// One level of one face of a texture, or a renderbuffer's storage.
#[derive(Clone)]
pub struct Image {
    /// Width, height and depth as GL counts them, without any border.
    pub size: [u32; 3],
    /// The border's width along each axis.
    pub border: [u32; 3],
    /// The name that the program gave its format, which may be unsized.
    pub requested: u32,
    pub format: &'static InternalFormat,
    /// 0 unless it is multisampled.
    pub samples: u8,
    pub fixed_sample_locations: bool,
    /// None if it has no texels, or is a proxy's.
    pub surface: Option<Surface>,
    /// The same with its border around it, if it has one. Only the border's texels are valid here.
    pub with_border: Option<Surface>,
    /// Present if its texels are a copy of something outside GL.
    pub source: Option<Rc<Source>>,
}

impl Image {
    /// A single-sampled image with no border, and no place yet.
    pub fn new(size: [u32; 3], requested: u32, format: &'static InternalFormat) -> Self {
        let (border, fixed_sample_locations, surface, with_border, source) = ([0; 3], true, None, None, None);
        Self { size, border, requested, format, samples: 0, fixed_sample_locations, surface, with_border, source }
    }

    /// The image that is all of a surface's level.
    pub fn of(surface: Surface) -> Self {
        let image = Self::new(surface.level_size(), surface.format.name, surface.format);
        Self { surface: Some(surface), ..image }
    }

    pub fn has_border(&self) -> bool {
        self.border[0] != 0
    }

    pub fn size_with_border(&self) -> [u32; 3] {
        std::array::from_fn(|axis| self.size[axis] + 2 * self.border[axis])
    }
}
