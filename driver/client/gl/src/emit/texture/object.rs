//! A texture's images, and where they live.
//!
//! A program may define images in any order, size and format, while the pipe's textures never change shape. So each
//! image has a place of its own: beside another where one fits, and otherwise in a new pipe texture. Before a texture
//! is sampled, [`Texture::gather`] copies those that lie apart on the GPU. An image is always in just one place, so none is lost.

use std::cell::RefCell;
use std::ops::RangeInclusive;
use std::rc::Rc;

use mgpipe_core::capabilities::FormatUsage;
use mgpipe_core::resource::{Aspect, TextureShape, TextureUsage};

use super::{border, storage_changed};
use crate::emit::prelude::*;
use crate::state::external::Place;
use crate::state::pixel::surface::{Block, Image, Storage, Surface, byte_size};
use crate::state::texture::object::Texture;

impl Texture {
    fn place(&self, ctx: &mut Context, level: u8, image: &Image) -> Result<(Storage, u8)> {
        if let Some(room) = self.room(level, 1, &self.shape(&ctx.state, image, 1)).filter(|_| !self.is_sibling) {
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
        let shape =
            self.shape(&ctx.state, first, if expects_mipmaps { self.target.chain_length(first.size) } else { 1 });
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
            image.surface = Some(new_surface(&ctx.state, storage, place, face, &image));
        }
        image.with_border = border::place(ctx, self.target, &image)?;
        self.set(level, face, image);
        storage_changed(ctx, self);
        Ok(())
    }

    /// Replaces all images with a chain that starts with `first`, for good. It may have a place in a memory object.
    pub fn define_immutable(&mut self, ctx: &mut Context, levels: u8, first: &Image, place: Option<Place>) -> Result {
        let (mut shape, is_placed) = (self.shape(&ctx.state, first, levels), place.is_some());
        let storage = match place {
            None => Storage::new(ctx, shape)?,
            Some(mut place) => {
                // It can never move to storage that allows more.
                let can_store = ctx.state.capabilities.supports(shape.format, FormatUsage::STORAGE);
                shape.usage.set(TextureUsage::STORAGE, can_store && shape.samples == 1 && !self.parameters.is_linear);
                place.placement.is_linear = self.parameters.is_linear;
                Storage::place(ctx, shape, place)?
            }
        };
        self.images.clear();
        for level in 0..levels {
            for face in 0..self.target.faces() {
                let image = Image { size: self.target.shrunk(first.size, level), ..first.clone() };
                let surface = Some(new_surface(&ctx.state, storage.clone(), level, face, &image));
                self.set(level, face, Image { surface, ..image });
            }
        }
        (self.immutable_levels, self.is_sibling) = (levels, is_placed);
        storage_changed(ctx, self);
        Ok(())
    }

    /// Replaces all images with one whose texels belong to an EGL image; or with none.
    pub fn adopt(&mut self, ctx: &mut Context, image: Option<Image>) {
        (self.is_sibling, self.images) = (image.is_some(), vec![image]);
        storage_changed(ctx, self);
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
        storage_changed(ctx, self);
        Ok(())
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
        let shape = self.shape(&ctx.state, model, if count > 1 { self.target.chain_length(model.size) } else { 1 });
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
                move_image(ctx, old, target.pipe_block(Block::whole(*size)), &new)?;
                *old = new;
            }
        }
        storage_changed(ctx, self);
        self.surface(base, 0).cloned().ok_or(MISSING)
    }
}

fn new_surface(state: &GlState, storage: Storage, level: u8, face: u8, image: &Image) -> Surface {
    let natural = image.format.natural;
    let keeps_blocks = natural.is_compressed() && storage.shape.format != natural && state.has(DESKTOP.or(ES_3_2));
    let blocks = keeps_blocks.then(|| Rc::new(RefCell::new(vec![0; byte_size(natural, Aspect::Color, image.size)])));
    Surface { blocks, ..Surface::new(storage, level, face.into(), image.format) }
}

/// An image that was stored before the connection moved to another device may be in another substitute.
fn move_image(ctx: &mut Context, old: &Surface, block: Block, new: &Surface) -> Result {
    if old.stored.info().block_bytes == new.stored.info().block_bytes {
        old.copy_to(ctx, block, new, [0; 3]);
        return Ok(());
    }
    (0..block.size[2]).try_for_each(|layer| {
        let block = Block { origin: [0, 0, layer], size: [block.size[0], block.size[1], 1] };
        super::copy::copy_layer(ctx, &(old.clone(), block), &(new.clone(), block))
    })
}
