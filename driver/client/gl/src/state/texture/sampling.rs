//! What a shader sees of a unit's texture, and the views and samplers that are cached for it.

use std::any::Any;
use std::ops::RangeInclusive;

use mgpipe_core::resource::{Aspect, TextureUsage, TextureView};
use mgpipe_core::state;
use mgpipe_core::state::TextureBinding;

use super::emulation::Emulated;
use super::object::Texture;
use super::sampler::Sampler;
use super::target::TextureTarget;
use crate::connection::cache::Cache;
use crate::state::enable::Capability;
use crate::state::pixel::format::{Base, Scalar};
use crate::state::pixel::surface::{Image, Storage};
use crate::state::prelude::*;

/// More than one draw can bind, so that none evicts a sampler that it uses.
const SAMPLERS: usize = 512;

/// What one of a program's samplers reads.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Slot {
    pub unit: u16,
    pub target: TextureTarget,
    pub scalar: Scalar,
    pub shadow: bool,
    /// Whether the program has gathers, which read four texels whatever the filters are.
    pub gathers: bool,
    /// Whether the program fetches from it, which decodes sRGB whatever the sampler says.
    pub fetches: bool,
}

impl Slot {
    /// The slot of a sampler that a shader declares as `ty`.
    #[inline]
    pub fn new(unit: u16, ty: mgpipe_glsl::Texture) -> Self {
        use mgpipe_glsl::TextureShape as Shape;
        let target = match (ty.shape, ty.arrayed, ty.multisampled) {
            (Shape::Plane, false, false) => TextureTarget::Plane,
            (Shape::Plane, true, false) => TextureTarget::PlaneArray,
            (Shape::Plane, false, true) => TextureTarget::Multisample,
            (Shape::Plane, true, true) => TextureTarget::MultisampleArray,
            (Shape::Line, false, _) => TextureTarget::Line,
            (Shape::Line, true, _) => TextureTarget::LineArray,
            (Shape::Cube, false, _) => TextureTarget::Cube,
            (Shape::Cube, true, _) => TextureTarget::CubeArray,
            (Shape::Volume, ..) => TextureTarget::Volume,
            (Shape::Rectangle, ..) => TextureTarget::Rectangle,
            (Shape::Buffer, ..) => TextureTarget::Buffer,
            (Shape::External, ..) => TextureTarget::External,
        };
        let scalar = match ty.scalar {
            mgpipe_glsl::Scalar::Int => Scalar::Sint,
            mgpipe_glsl::Scalar::Uint => Scalar::Uint,
            _ => Scalar::Float,
        };
        Self { unit, target, scalar, shadow: ty.shadow, gathers: false, fetches: false }
    }
}

/// The pipe's objects that a share group's textures have in common.
#[derive(Default)]
pub struct Objects {
    pub samplers: Cache<state::Sampler, kind::Sampler, SAMPLERS>,
    /// What stands in for a texture that is incomplete, or of the wrong type. The unit is always zero.
    pub fallbacks: Vec<Fallback>,
}

/// What a fallback texture is for, its view, and the owner of that.
type Fallback = ((Slot, TextureUsage), Handle<kind::View>, Box<dyn Any>);

/// A pipe view of a texture, which it keeps alive.
pub struct View {
    pub state: TextureView,
    pub view: Owned<kind::View>,
    pub _texture: Owned<kind::Texture>,
}

/// All that a binding depends on, beyond the texture.
#[derive(PartialEq)]
pub struct BindingKey {
    /// `None` for the texture's own, a change to which makes it forget its binding.
    pub sampler: Option<Sampler>,
    pub unit_bias: f32,
    pub scalar: Scalar,
    pub shadow: bool,
    pub gathers: bool,
    pub fetches: bool,
    pub is_seamless: bool,
    pub evictions: u64,
}

impl BindingKey {
    #[inline(always)]
    pub fn new(state: &GlState, slot: Slot) -> Self {
        let unit = &state.textures.units[usize::from(slot.unit)];
        Self {
            sampler: unit.sampler.as_ref().map(|sampler| *sampler.borrow()),
            unit_bias: unit.lod_bias,
            scalar: slot.scalar,
            shadow: slot.shadow,
            gathers: slot.gathers,
            fetches: slot.fetches,
            is_seamless: state.enabled(Capability::SeamlessCubeMaps),
            evictions: state.shared.textures.objects.borrow().samplers.evictions(),
        }
    }
}

/// A texture's views, and the binding that it last had.
#[derive(Default)]
pub struct ViewCache {
    /// The most recently used last.
    pub views: Vec<View>,
    pub last: Option<(BindingKey, TextureBinding, Option<Box<Emulated>>)>,
    /// The border texels of each range of levels that has been sampled.
    pub borders: Vec<(RangeInclusive<u8>, Storage)>,
}

impl ViewCache {
    pub fn forget_binding(&mut self) {
        self.last = None;
    }

    pub fn forget_views(&mut self) {
        self.views.clear();
        self.borders.clear();
        self.forget_binding();
    }
}

/// A unit's texture of one target, and the sampler that applies to it.
#[inline]
pub fn bound(state: &GlState, unit: usize, target: TextureTarget) -> (&Object<Texture>, Sampler) {
    let unit = &state.textures.units[unit];
    let texture = &unit.textures[target as usize];
    let sampler = unit.sampler.as_ref().map_or_else(|| texture.borrow().sampler, |sampler| *sampler.borrow());
    (texture, Sampler { lod_bias: sampler.lod_bias + unit.lod_bias, ..sampler })
}

pub fn aspect(texture: &Texture, image: &Image) -> Aspect {
    match image.format.base {
        Base::Stencil => Aspect::Stencil,
        Base::DepthStencil if texture.parameters.reads_stencil => Aspect::Stencil,
        Base::Depth | Base::DepthStencil => Aspect::Depth,
        _ => Aspect::Color,
    }
}

pub fn scalar(texture: &Texture, image: &Image) -> Scalar {
    if aspect(texture, image) == Aspect::Stencil { Scalar::Uint } else { image.format.scalar() }
}

/// The format that a shader sees an image as.
pub fn seen_as(state: &GlState, texture: &Texture, image: &Image) -> Base {
    match aspect(texture, image) {
        Aspect::Depth if state.has(ES) && image.requested != image.format.name => Base::Luminance,
        Aspect::Depth => texture.parameters.depth_mode,
        Aspect::Color | Aspect::Stencil => image.format.base,
    }
}

/// The levels that a sampler reads, and the first one's image. None if the texture is incomplete.
pub fn levels<'a>(state: &GlState, texture: &'a Texture, sampler: &Sampler) -> Option<(RangeInclusive<u8>, &'a Image)> {
    let (chain, base) = (texture.chain()?, texture.base_level());
    let image = texture.image(base, 0)?;
    if texture.target.is_multisampled() {
        return Some((base..=base, image));
    }
    let can_filter = match aspect(texture, image) {
        _ if scalar(texture, image) != Scalar::Float => false,
        _ if state.has(DESKTOP) => true,
        Aspect::Depth => sampler.compares || image.requested != image.format.name,
        _ => image.format.natural.info().color_bits[0] < 32 || state.has(ext::OES_texture_float_linear),
    };
    let levels = if sampler.uses_mipmaps() && texture.target.has_mipmaps() { chain } else { base..=base };
    (texture.has_levels(levels.clone()) && (can_filter || sampler.is_nearest())).then_some((levels, image))
}

/// What fixed function needs to know of a texture.
#[derive(Clone, Copy)]
pub struct Summary {
    /// Always a colour format.
    pub base: Base,
    pub shadow: bool,
}

/// None if the unit's texture of this target is incomplete.
pub fn summary(state: &GlState, unit: usize, target: TextureTarget) -> Option<Summary> {
    let (texture, sampler) = bound(state, unit, target);
    let texture = texture.borrow();
    let image = levels(state, &texture, &sampler)?.1;
    let shadow = sampler.compares && aspect(&texture, image) == Aspect::Depth;
    Some(Summary { base: seen_as(state, &texture, image), shadow })
}

/// What the old shadow functions return through a slot, by component: 1 for the result, 0 for zero, -1 for one.
pub fn shadow_components(state: &GlState, slot: usize) -> [f32; 4] {
    let summary = state
        .textures
        .slots
        .get(slot)
        .filter(|slot| slot.shadow)
        .and_then(|slot| summary(state, slot.unit.into(), slot.target));
    match summary.map(|summary| summary.base) {
        Some(Base::Alpha) => [0.0, 0.0, 0.0, 1.0],
        Some(Base::Intensity) => [1.0; 4],
        Some(Base::Red) => [1.0, 0.0, 0.0, -1.0],
        _ => [1.0, 1.0, 1.0, -1.0],
    }
}
