//! Buffers and textures, and the parts of them that calls name.
//!
//! Row 0 of every image is GL's bottom row. The layers of an array, the faces of a cube (+X, -X, +Y, -Y, +Z, -Z) and
//! the slices of a volume all lie along z.

use crate::{Format, Handle, field::Reserved, kind};

crate::choice! {
    /// How often a buffer's contents change, as a hint to where it should live.
    pub enum BufferUsage { Static, Dynamic, Stream, Readback }

    /// What a write to a buffer must wait for.
    pub enum WriteMode {
        /// Earlier verbs see the old bytes, and later ones the new.
        Ordered,
        /// No unfinished verb uses these bytes, so they can be written in place.
        Unsynchronized,
        /// As `Ordered`, and the rest of the buffer becomes undefined.
        Discard,
    }

    /// The shape of a texture or a view. A texture with several samples is `Plane` or `PlaneArray`.
    pub enum Target { Plane, PlaneArray, Volume, Cube, CubeArray }

    /// One part of a texel.
    pub enum Aspect { Color, Depth, Stencil }

    /// Where one channel of a result comes from.
    pub enum Channel { Red, Green, Blue, Alpha, Zero, One }

    /// How texels are combined.
    pub enum Filter { Nearest, Linear }

    /// The range that a colour is kept within: any, 0 to 1, or -1 to 1.
    pub enum Clamp { None, Unsigned, Signed }

    /// How far a frame turns clockwise on its way to the window.
    pub enum Rotation { None, Quarter, Half, ThreeQuarters }
}

crate::flags! {
    /// A set of [`Aspect`]s.
    pub struct Aspects: u8 { COLOR = 1, DEPTH = 1 << 1, STENCIL = 1 << 2 }

    /// What a texture needs beyond sampling, transfers and attachment, which it gets wherever its format allows them.
    pub struct TextureUsage: u8 {
        /// Shaders may load and store its texels.
        STORAGE = 1,
        /// Views may give it any format of the same block size, not only its sRGB twin.
        REINTERPRET = 1 << 1,
    }
}

impl Rotation {
    /// The width and height of a frame once it has turned.
    pub fn turn(self, [width, height]: [u32; 2]) -> [u32; 2] {
        if matches!(self, Self::Quarter | Self::ThreeQuarters) { [height, width] } else { [width, height] }
    }
}

impl From<Aspect> for Aspects {
    fn from(aspect: Aspect) -> Self {
        Self::from_bits_retain(1 << aspect as u8)
    }
}

/// `DRM_FORMAT_MOD_LINEAR`.
pub const LINEAR_MODIFIER: u64 = 0;
/// `DRM_FORMAT_MOD_INVALID`: the layout is whatever the kernel driver has on record for the buffer.
pub const IMPLICIT_MODIFIER: u64 = (1 << 56) - 1;

/// The swizzle that changes nothing.
pub const IDENTITY: [Channel; 4] = [Channel::Red, Channel::Green, Channel::Blue, Channel::Alpha];

crate::record! {
    /// Bytes of a buffer. A null buffer unbinds.
    #[derive(Eq, Hash)]
    pub struct BufferRange { buffer: Handle<kind::Buffer>, offset: u32, size: u32 }

    /// All that is fixed about a texture.
    #[derive(Eq, Hash)]
    pub struct TextureShape {
        /// Width, height, and depth or layers; six layers to a cube.
        size: [u32; 3],
        target: Target,
        format: Format,
        levels: u8,
        /// 1 for a texture that is not multisampled.
        samples: u8,
        usage: TextureUsage,
        reserved: Reserved<3>,
    }

    /// A box of texels in one level. In a compressed format it covers whole blocks, or reaches the level's edge.
    #[derive(Eq, Hash)]
    pub struct Region {
        texture: Handle<kind::Texture>,
        origin: [u32; 3],
        size: [u32; 3],
        level: u8,
        aspect: Aspect,
        reserved: Reserved<2>,
    }

    /// Where a [`Region`]'s texels lie in a buffer. All three numbers are multiples of the format's block size.
    #[derive(Eq, Hash)]
    pub struct BufferImage { buffer: Handle<kind::Buffer>, offset: u32, row_bytes: u32, slice_bytes: u32 }

    /// Layers of one level of a texture, to draw to or blit with. A null texture is no image.
    #[derive(Eq, Hash)]
    pub struct Image {
        texture: Handle<kind::Texture>,
        first_layer: u16,
        /// More than one only in a layered framebuffer.
        layers: u16,
        level: u8,
        /// The texture's format, or one that a view of it may have.
        format: Format,
        reserved: Reserved<2>,
    }

    /// A rectangle of pixels. It may overhang the image that it applies to.
    #[derive(Eq, Hash)]
    pub struct Rectangle { x: u32, y: u32, width: u32, height: u32 }

    /// Where an image's texels lie in a dma-buf.
    pub struct ImageLayout {
        /// DRM's format modifier.
        modifier: u64,
        /// From 1 to 4. A modifier may add planes of its own, such as for compression.
        planes: u32,
        offsets: [u32; 4],
        strides: [u32; 4],
        /// Whether readers that use this device's driver wait for the fences that the dma-buf carries.
        heeds_fences: bool,
        reserved: Reserved<3>,
    }

    /// A texture as a shader sees it.
    #[derive(Eq, Hash)]
    pub struct TextureView {
        texture: Handle<kind::Texture>,
        first_layer: u16,
        /// 1 for a volume.
        layers: u16,
        swizzle: [Channel; 4],
        target: Target,
        format: Format,
        /// Depth and stencil read as (value, 0, 0, 1) before the swizzle.
        aspect: Aspect,
        first_level: u8,
        levels: u8,
        reserved: Reserved<3>,
    }
}

impl TextureView {
    /// Whether it shows one slice of a volume, which only an image slot can take.
    pub fn is_slice_of(&self, shape: &TextureShape) -> bool {
        (shape.target, self.target) == (Target::Volume, Target::Plane)
    }
}

impl ImageLayout {
    /// The layout in a reply, unless that is impossible.
    pub fn read(bytes: &[u8]) -> Option<Self> {
        zerocopy::TryFromBytes::try_read_from_bytes(bytes).ok().filter(|layout: &Self| (1..=4).contains(&layout.planes))
    }

    /// Whether such an image lies inside a dma-buf of `length` bytes, as far as anything but its driver can tell.
    pub fn fits(&self, format: Format, [width, height]: [u32; 2], length: u64) -> bool {
        let (row, stride) = (u64::from(width) * u64::from(format.info().block_bytes), u64::from(self.strides[0]));
        let end = (u64::from(self.offsets[0]) + stride * u64::from(height.saturating_sub(1))).saturating_add(row);
        let is_tiled = ![LINEAR_MODIFIER, IMPLICIT_MODIFIER].contains(&self.modifier);
        self.offsets.iter().take(self.planes as usize).all(|&offset| u64::from(offset) < length)
            && (is_tiled || (row <= stride && end <= length))
    }

    /// Its bytes in a reply.
    pub fn bytes(&self) -> &[u8] {
        zerocopy::IntoBytes::as_bytes(self)
    }
}

impl TextureShape {
    /// The width, height, and depth or layers of `level`.
    pub fn level_size(&self, level: u8) -> [u32; 3] {
        let shrink = |side: u32| side.checked_shr(level.into()).unwrap_or(0).max(1);
        let [width, height, depth] = self.size;
        [shrink(width), shrink(height), if self.target == Target::Volume { shrink(depth) } else { depth }]
    }
}

impl Rectangle {
    /// Covers any image.
    pub const EVERYTHING: Self = Self { x: 0, y: 0, width: i32::MAX as u32, height: i32::MAX as u32 };

    /// The part that lies inside an image of this size. It may be empty.
    #[inline]
    pub fn clipped(self, [width, height]: [u32; 2]) -> Self {
        let (x, y) = (self.x.min(width), self.y.min(height));
        Self { x, y, width: self.width.min(width - x), height: self.height.min(height - y) }
    }

    /// Whether it covers no pixel.
    #[inline]
    pub const fn is_empty(self) -> bool {
        self.width == 0 || self.height == 0
    }
}
