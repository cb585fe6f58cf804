//! A texture's images, and where they live.
//!
//! A program may define images in any order, size and format, while the pipe's textures never change shape. So each
//! image has a place of its own: beside another where one fits, and otherwise in a new pipe texture. Before a texture
//! is sampled, [`Texture::gather`] copies the strays on the GPU. An image is always in just one place, so none is lost.

use std::cell::RefCell;
use std::ops::RangeInclusive;
use std::rc::Rc;

use mgpipe_core::resource::{Aspect, Channel, IDENTITY, TextureShape, TextureUsage};

use super::buffer::Source;
use super::sampler::Sampler;
use super::{TextureTarget, sampling};
use crate::pixel::surface::byte_size;
use crate::pixel::{Base, Block, Image, Storage, Surface};
use crate::prelude::*;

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
}

pub struct Texture {
    pub target: TextureTarget,
    pub parameters: Parameters,
    pub sampler: Sampler,
    /// 0 unless its format is immutable.
    pub immutable_levels: u8,
    /// Whether an EGL image or a view shares its storage, which must then stay where and as it is.
    pub is_sibling: bool,
    pub buffer: Source,
    /// What its storage has been found to need.
    usage: TextureUsage,
    pub(super) sampled: sampling::Memory,
    /// By level, then face.
    images: Vec<Option<Image>>,
}

impl Texture {
    pub fn new(target: TextureTarget, features: Features) -> Self {
        let parameters = Parameters {
            base_level: 0,
            max_level: 1000,
            swizzle: IDENTITY,
            depth_mode: if features.meets(COMPAT) { Base::Luminance } else { Base::Red },
            reads_stencil: false,
            generates_mipmaps: false,
            priority: 1.0,
        };
        Self {
            target,
            parameters,
            sampler: Sampler::of(target),
            immutable_levels: 0,
            is_sibling: false,
            buffer: Source::default(),
            usage: TextureUsage::empty(),
            sampled: sampling::Memory::default(),
            images: Vec::new(),
        }
    }

    fn index(&self, level: u8, face: u8) -> usize {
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
        let greatest = match self.immutable_levels {
            0 => self.parameters.max_level,
            levels => self.parameters.max_level.clamp(base.into(), (levels - 1).into()),
        };
        Some(base..=greatest.min((base + self.target.chain_length(size) - 1).into()) as u8)
    }

    /// Whether these levels exist, each following from the first.
    pub fn has_levels(&self, mut levels: RangeInclusive<u8>) -> bool {
        let base = *levels.start();
        self.image(base, 0).filter(|_| !levels.is_empty()).is_some_and(|first| {
            levels.all(|level| self.is_like(level, first, self.target.shrunk(first.size, level - base)))
        })
    }

    /// The shape of a pipe texture whose first level holds `image`.
    fn shape(&self, ctx: &Context, image: &Image, levels: u8) -> TextureShape {
        let target = self.target.pipe();
        let (size, format) = (self.target.pipe_size(image.size), image.format.storage(ctx, target));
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
    fn room(&self, level: u8, levels: u8, wanted: &TextureShape) -> Option<(Storage, u8)> {
        self.surfaces().find_map(|(neighbour, Surface { storage, level: its_place, .. })| {
            let (shape, place) = (&storage.shape, (its_place + level).checked_sub(neighbour)?);
            let is_alike = (shape.format, shape.samples) == (wanted.format, wanted.samples);
            let fits = is_alike && place + levels <= shape.levels && shape.level_size(place) == wanted.size;
            fits.then(|| (storage.clone(), place))
        })
    }

    fn place(&self, ctx: &mut Context, level: u8, image: &Image) -> Result<(Storage, u8)> {
        if let Some(room) = self.room(level, 1, &self.shape(ctx, image, 1)).filter(|_| !self.is_sibling) {
            return Ok(room);
        }
        // A level that follows from the base starts a chain for the base to join, and the others after it.
        let base = self.base_level();
        let follows = |first: &&Image| {
            let is_in_chain = level > base && level - base < self.target.chain_length(first.size);
            let is_alike = first.surface.is_some() && first.format == image.format;
            is_in_chain && is_alike && self.target.shrunk(first.size, level - base) == image.size
        };
        let (first, place) = self.image(base, 0).filter(follows).map_or((image, 0), |first| (first, level - base));
        let expects_mipmaps = level > base || self.parameters.generates_mipmaps || self.sampler.has_chosen_mipmaps();
        let shape = self.shape(ctx, first, if expects_mipmaps { self.target.chain_length(first.size) } else { 1 });
        Ok((Storage::new(ctx, shape)?, place))
    }

    /// Replaces an image, and gives it a place if it has texels.
    pub fn define(&mut self, ctx: &mut Context, level: u8, face: u8, mut image: Image) -> Result {
        // Programs that stream by defining the same image anew change nothing that a draw depends on.
        let describe = |image: &Image| {
            (image.size, image.border, image.requested, image.format, image.samples, image.fixed_sample_locations)
        };
        if !self.is_sibling && self.image(level, face).is_some_and(|old| describe(old) == describe(&image)) {
            return Ok(());
        }
        if !image.size.contains(&0) {
            let (storage, place) = self.place(ctx, level, &image)?;
            image.surface = Some(new_surface(ctx, storage, place, face, &image));
        }
        image.with_border = super::border::place(ctx, self.target, &image)?;
        self.set(level, face, image);
        super::storage_changed(ctx, self);
        Ok(())
    }

    /// Replaces all images with a chain that starts with `first`, for good.
    pub fn define_immutable(&mut self, ctx: &mut Context, levels: u8, first: &Image) -> Result {
        let storage = Storage::new(ctx, self.shape(ctx, first, levels))?;
        self.images.clear();
        for level in 0..levels {
            for face in 0..self.target.faces() {
                let image = Image { size: self.target.shrunk(first.size, level), ..first.clone() };
                let surface = Some(new_surface(ctx, storage.clone(), level, face, &image));
                self.set(level, face, Image { surface, ..image });
            }
        }
        (self.immutable_levels, self.is_sibling) = (levels, false);
        super::storage_changed(ctx, self);
        Ok(())
    }

    /// Replaces all images with one whose texels belong to an EGL image; or with none.
    pub fn adopt(&mut self, ctx: &mut Context, image: Option<Image>) {
        (self.is_sibling, self.images) = (image.is_some(), vec![image]);
        super::storage_changed(ctx, self);
    }

    /// Moves every image to storage that allows `usage`, unless others share it.
    pub fn require_usage(&mut self, ctx: &mut Context, usage: TextureUsage) -> Result {
        if self.usage.contains(usage) || self.is_sibling {
            return Ok(());
        }
        self.usage |= usage;
        let mut replaced: Vec<(Handle<kind::Texture>, Storage)> = Vec::new();
        for Image { size, surface, .. } in self.images.iter_mut().flatten() {
            let Some(old) = surface else { continue };
            let storage = match replaced.iter().find(|entry| entry.0 == old.storage.handle()) {
                Some(entry) => entry.1.clone(),
                None => Storage::new(ctx, TextureShape { usage: self.usage, ..old.storage.shape })?,
            };
            replaced.push((old.storage.handle(), storage.clone()));
            let new = Surface { storage, ..old.clone() };
            old.copy_to(ctx, self.target.pipe_block(Block::whole(*size)), &new, [0; 3]);
            *old = new;
        }
        super::storage_changed(ctx, self);
        Ok(())
    }

    pub(super) fn set(&mut self, level: u8, face: u8, image: Image) {
        let index = self.index(level, face);
        self.images.resize(self.images.len().max(index + 1), None);
        self.images[index] = Some(image);
    }

    /// Brings these levels, which [`Self::has_levels`], into one pipe texture. Gives the first one's first face.
    pub fn gather(&mut self, ctx: &mut Context, levels: RangeInclusive<u8>) -> Result<Surface> {
        const MISSING: Error = InvalidOperation("the texture lacks an image");
        let (base, count, faces) = (*levels.start(), levels.len() as u8, self.target.faces());
        let images = || levels.clone().flat_map(|level| (0..faces).map(move |face| (level, face)));
        let first = self.surface(base, 0).ok_or(MISSING)?;
        let is_with_first = |surface: &Surface| surface.storage.handle() == first.storage.handle();
        if images().all(|(level, face)| self.surface(level, face).is_some_and(is_with_first)) {
            return Ok(first.clone());
        }
        let model = self.image(base, 0).ok_or(MISSING)?;
        let shape = self.shape(ctx, model, if count > 1 { self.target.chain_length(model.size) } else { 1 });
        let (storage, place) = match self.room(base, count, &shape) {
            Some(room) => room,
            None => (Storage::new(ctx, shape)?, 0),
        };
        for (level, face) in images() {
            let (index, target) = (self.index(level, face), self.target);
            let Some(Image { size, surface: Some(old), .. }) = &mut self.images[index] else { continue };
            if old.storage.handle() != storage.handle() {
                let (level, layer) = (place + level - base, face.into());
                let new = Surface { storage: storage.clone(), level, layer, stored: shape.format, ..old.clone() };
                old.copy_to(ctx, target.pipe_block(Block::whole(*size)), &new, [0; 3]);
                *old = new;
            }
        }
        super::storage_changed(ctx, self);
        self.surface(base, 0).cloned().ok_or(MISSING)
    }
}

fn new_surface(ctx: &Context, storage: Storage, level: u8, face: u8, image: &Image) -> Surface {
    let natural = image.format.natural;
    let keeps_blocks = natural.is_compressed() && storage.shape.format != natural && ctx.has(DESKTOP.or(ES_3_2));
    let blocks = keeps_blocks.then(|| Rc::new(RefCell::new(vec![0; byte_size(natural, Aspect::Color, image.size)])));
    Surface { blocks, ..Surface::new(storage, level, face.into(), image.format) }
}
