//! The parameters of sampling, which a texture has and a sampler object replaces.

use mgpipe_core::resource::Filter;
use mgpipe_core::state::{Compare, MipFilter};
use mgpipe_glsl::Reduction;

use super::target::TextureTarget;
use crate::state::prelude::*;

pub const BORDERS: Features = DESKTOP.or(ES_3_2).or(ext::OES_texture_border_clamp);

gl_enum! {
    pub enum Minification ("unknown minification filter") {
        Nearest = NEAREST, Linear = LINEAR,
        NearestMipmapNearest = NEAREST_MIPMAP_NEAREST, LinearMipmapNearest = LINEAR_MIPMAP_NEAREST,
        NearestMipmapLinear = NEAREST_MIPMAP_LINEAR, LinearMipmapLinear = LINEAR_MIPMAP_LINEAR,
    }
}

gl_enum! {
    pub enum Wrapping ("unknown wrap mode") {
        Repeat = REPEAT,
        MirroredRepeat = MIRRORED_REPEAT,
        ClampToEdge = CLAMP_TO_EDGE,
        ClampToBorder = CLAMP_TO_BORDER if BORDERS,
        MirrorClampToEdge = MIRROR_CLAMP_TO_EDGE if ext::ARB_texture_mirror_clamp_to_edge.or(ext::EXT_texture_mirror_clamp_to_edge),
        Clamp = CLAMP if COMPAT,
    }
}

impl Minification {
    pub fn filters(self) -> (Filter, MipFilter) {
        (Filter::ALL[self as usize % 2], MipFilter::ALL[self as usize / 2])
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct Sampler {
    pub minification: Minification,
    pub magnification: Filter,
    pub wrap: [Wrapping; 3],
    pub compares: bool,
    pub compare: Compare,
    pub decodes_srgb: bool,
    pub reduction: Reduction,
    pub min_lod: f32,
    pub max_lod: f32,
    pub lod_bias: f32,
    pub anisotropy: f32,
    /// The bits of four floats, or of four integers.
    pub border: [u32; 4],
}

impl Default for Sampler {
    fn default() -> Self {
        Self {
            minification: Minification::NearestMipmapLinear,
            magnification: Filter::Linear,
            wrap: [Wrapping::Repeat; 3],
            compares: false,
            compare: Compare::LessOrEqual,
            decodes_srgb: true,
            reduction: Reduction::Average,
            min_lod: -1000.0,
            max_lod: 1000.0,
            lod_bias: 0.0,
            anisotropy: 1.0,
            border: [0; 4],
        }
    }
}

impl Sampler {
    /// What a new texture has.
    pub fn of(target: TextureTarget, features: Features) -> Self {
        let (wrap, minification) = ([Wrapping::ClampToEdge; 3], Minification::Linear);
        match target {
            TextureTarget::Rectangle | TextureTarget::External => Self { wrap, minification, ..Self::default() },
            _ if target.is_multisampled() && features.meets(DESKTOP) => {
                Self { wrap, minification: Minification::Nearest, magnification: Filter::Nearest, ..Self::default() }
            }
            _ => Self::default(),
        }
    }

    pub fn uses_mipmaps(&self) -> bool {
        self.minification.filters().1 != MipFilter::None
    }

    /// Whether the program has asked for mipmaps, as the first filter does without its asking.
    pub fn has_chosen_mipmaps(&self) -> bool {
        self.uses_mipmaps() && self.minification != Self::default().minification
    }

    pub fn is_nearest(&self) -> bool {
        self.magnification == Filter::Nearest
            && matches!(self.minification, Minification::Nearest | Minification::NearestMipmapNearest)
    }
}
