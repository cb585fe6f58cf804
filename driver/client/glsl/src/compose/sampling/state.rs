//! The part of a sampler's state that is compiled in, where the device cannot sample as GL asks.

/// What the shader does for one sampler slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Emulation {
    Filtering(Filtering),
    /// For a buffer texture. Each component of the result is a channel of the texel (0 to 3), zero (4) or one (5).
    Swizzle([u8; 4]),
}

/// Lookups are rebuilt from simpler ones. By slot, the state constant `gl_SamplerLevels` holds the bias, the least and
/// the greatest level of detail, and the last level. `gl_SamplerBorder` holds the bits of the swizzled border colour;
/// or, for a comparison, of the border's depth and the least and the greatest reference.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Filtering {
    pub device: DeviceSampler,
    pub wrap: [Wrap; 3],
    pub minifies_linearly: bool,
    pub magnifies_linearly: bool,
    pub mipmaps: Mipmaps,
    /// Any but the average needs a [`DeviceSampler::Nearest`].
    pub reduction: Reduction,
    /// Whether a comparison passes if the reference is less than, equal to, and greater than the depth.
    pub passes: [bool; 3],
    /// The slot of an array that has the images with their border texels, each level at its [`border_origin`].
    pub border_texels: Option<u8>,
}

/// What a linear filter makes of the texels that have any weight.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    Average,
    Least,
    Greatest,
}

/// What the sampler in the slot does. It has no bias and no bounds on the level of detail, and it wraps as GL asks
/// along each axis that has no border.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceSampler {
    /// It takes the nearest texel of the nearest level.
    Nearest,
    /// It filters within the nearest level.
    Linear,
    /// It does all but keep the coordinates of [`Wrap::Clamp`] within the image.
    Complete,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wrap {
    Repeat,
    MirroredRepeat,
    MirrorClampToEdge,
    ClampToEdge,
    ClampToBorder,
    Clamp,
    /// Onto the next face of a cube.
    Seamless,
}

impl Wrap {
    pub fn has_border(self) -> bool {
        matches!(self, Self::ClampToBorder | Self::Clamp)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mipmaps {
    None,
    Nearest,
    Linear,
}

/// The column at which a level starts among the border texels of a texture of this width. The shader does the same sum.
pub fn border_origin(width: u32, level: u8) -> u32 {
    2 * width - ((2 * width) >> level) + 3 * u32::from(level)
}
