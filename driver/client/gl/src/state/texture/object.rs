//! A texture: its parameters, its images, and which of its levels are complete.

use std::ops::RangeInclusive;

use mgpipe_core::resource::{Channel, IDENTITY, TextureShape, TextureUsage};

use super::buffer::Source;
use super::sampler::Sampler;
use super::sampling;
use super::target::TextureTarget;
use crate::state::pixel::format::Base;
use crate::state::pixel::surface::{Image, Storage, Surface};
use crate::state::prelude::*;

/// The parameters that a sampler object does not replace.
#[derive(Clone, Copy, PartialEq)]
pub struct Parameters {
    pub base_level: u32,
    pub max_level: u32,
    pub swizzle: [Channel; 4],
    /// The colour format that depth is read as.
    pub depth_mode: Base,
    pub reads_stencil: bool,
    pub generates_mipmaps: bool,
    pub priority: f32,
    /// The origin and the size of what `glDrawTex*OES` draws.
    pub crop: [i32; 4],
    /// Its tiling in a memory object.
    pub is_linear: bool,
}

impl Parameters {
    /// The initial one.
    pub const MAX_LEVEL: u32 = 1000;
}

pub struct Texture {
    pub target: TextureTarget,
    pub parameters: Parameters,
    pub sampler: Sampler,
    /// 0 unless its format is immutable.
    pub immutable_levels: u8,
    /// For a view, the levels that its storage was made with.
    pub viewed_levels: Option<u8>,
    /// Whether an EGL image or a view shares its storage, which must then stay where and as it is.
    pub is_sibling: bool,
    pub buffer: Source,
    /// What its storage has been found to need.
    pub usage: TextureUsage,
    pub sampled: sampling::ViewCache,
    /// By level, then face.
    pub images: Vec<Option<Image>>,
}

impl Texture {
    pub fn new(target: TextureTarget, features: Features) -> Self {
        let parameters = Parameters {
            base_level: 0,
            max_level: Parameters::MAX_LEVEL,
            swizzle: IDENTITY,
            depth_mode: if features.meets(COMPAT) { Base::Luminance } else { Base::Red },
            reads_stencil: false,
            generates_mipmaps: false,
            priority: 1.0,
            crop: [0; 4],
            is_linear: false,
        };
        Self {
            target,
            parameters,
            sampler: Sampler::of(target, features),
            immutable_levels: 0,
            viewed_levels: None,
            is_sibling: false,
            buffer: Source::default(),
            usage: TextureUsage::empty(),
            sampled: sampling::ViewCache::default(),
            images: Vec::new(),
        }
    }

    pub fn index(&self, level: u8, face: u8) -> usize {
        usize::from(level) * usize::from(self.target.faces()) + usize::from(face)
    }

    #[inline]
    pub fn image(&self, level: u8, face: u8) -> Option<&Image> {
        self.images.get(self.index(level, face))?.as_ref()
    }

    pub fn surface(&self, level: u8, face: u8) -> Option<&Surface> {
        self.image(level, face)?.surface.as_ref()
    }

    /// Each surface, with its level.
    fn surfaces(&self) -> impl Iterator<Item = (u8, &Surface)> {
        let levels = (0..).zip(self.images.chunks(self.target.faces().into()));
        levels.flat_map(|(level, faces)| {
            faces.iter().flatten().filter_map(move |face| Some((level, face.surface.as_ref()?)))
        })
    }

    /// The base level, which an immutable texture keeps among its levels.
    pub fn base_level(&self) -> u8 {
        self.parameters.base_level.min(self.immutable_levels.wrapping_sub(1).into()) as u8
    }

    /// Likewise.
    pub fn max_level(&self) -> u32 {
        match self.immutable_levels {
            0 => self.parameters.max_level,
            levels => self.parameters.max_level.clamp(self.base_level().into(), (levels - 1).into()),
        }
    }

    /// Whether all faces of a level are alike, and have texels.
    pub fn is_level_whole(&self, level: u8) -> bool {
        self.image(level, 0).is_some_and(|first| first.surface.is_some() && self.is_like(level, first, first.size))
    }

    fn is_like(&self, level: u8, model: &Image, size: [u32; 3]) -> bool {
        let is_like = |image: &Image| (image.size, image.border, image.format) == (size, model.border, model.format);
        (0..self.target.faces()).all(|face| self.image(level, face).is_some_and(is_like))
    }

    /// The levels that mipmapping would use, whether or not they exist. None if the base level is not whole.
    pub fn chain(&self) -> Option<RangeInclusive<u8>> {
        let base = self.base_level();
        let size = self.image(base, 0).filter(|_| self.is_level_whole(base))?.size;
        Some(base..=self.max_level().min((base + self.target.chain_length(size) - 1).into()) as u8)
    }

    /// Whether these levels exist, each following from the first.
    pub fn has_levels(&self, mut levels: RangeInclusive<u8>) -> bool {
        let base = *levels.start();
        self.image(base, 0).filter(|_| !levels.is_empty()).is_some_and(|first| {
            levels.all(|level| self.is_like(level, first, self.target.shrunk(first.size, level - base)))
        })
    }

    /// The shape of a pipe texture whose first level holds `image`.
    pub fn shape(&self, state: &GlState, image: &Image, levels: u8) -> TextureShape {
        let target = self.target.pipe_target();
        let (size, format) = (self.target.pipe_size(image.size), image.format.storage(state, Some(self.target)));
        TextureShape {
            size,
            target,
            format,
            levels,
            samples: image.samples.max(1),
            usage: self.usage,
            ..Default::default()
        }
    }

    /// A place, beside an image that is already there, for `levels` levels from `level` whose first is like `wanted`'s.
    pub fn room(&self, level: u8, levels: u8, wanted: &TextureShape) -> Option<(Storage, u8)> {
        self.surfaces().find_map(|(neighbour, Surface { storage, level: its_place, .. })| {
            let (shape, place) = (&storage.shape, (its_place + level).checked_sub(neighbour)?);
            let is_alike = (shape.format, shape.samples) == (wanted.format, wanted.samples);
            let fits = is_alike && place + levels <= shape.levels && shape.level_size(place) == wanted.size;
            fits.then(|| (storage.clone(), place))
        })
    }

    pub fn set(&mut self, level: u8, face: u8, image: Image) {
        let index = self.index(level, face);
        self.images.resize(self.images.len().max(index + 1), None);
        self.images[index] = Some(image);
    }
}
