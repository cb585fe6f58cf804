//! The emitter: from each slot's unit to a view and a sampler. A texture remembers the answer, so that binding it
//! again costs a comparison.

use std::any::Any;
use std::ops::RangeInclusive;

use mgpipe_core::Format;
use mgpipe_core::resource::{Aspect, Channel, IDENTITY, Target, TextureShape, TextureUsage, TextureView};
use mgpipe_core::state::{self, TextureBinding};

use super::emulation::{self, Emulated, Emulations, Subject};
use super::{Sampler, Scalar, Texture, TextureTarget, border, buffer};
use crate::cache::Cache;
use crate::pixel::{Base, Image, Storage};
use crate::prelude::*;
use crate::state::enable::Capability;
use crate::{program, tracker};

/// More than one draw can bind, so that none evicts a sampler that it uses.
const SAMPLERS: usize = 512;
/// Enough views of one texture for a pass over each of its levels.
const VIEWS: usize = 16;

/// What one of a program's samplers reads.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Slot {
    pub unit: u16,
    pub target: TextureTarget,
    pub scalar: Scalar,
    pub shadow: bool,
    /// Whether the program has gathers, which read four texels whatever the filters are.
    pub gathers: bool,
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
        Self { unit, target, scalar, shadow: ty.shadow, gathers: false }
    }
}

/// The pipe's objects that a share group's textures have in common.
#[derive(Default)]
pub(super) struct Objects {
    samplers: Cache<state::Sampler, kind::Sampler, SAMPLERS>,
    /// What stands in for a texture that is incomplete, or of the wrong type. The unit is always zero.
    stand_ins: Vec<StandIn>,
}

/// What a stand-in is for, its view, and the owner of that.
type StandIn = ((Slot, TextureUsage), Handle<kind::View>, Box<dyn Any>);

struct View {
    state: TextureView,
    view: Owned<kind::View>,
    _texture: Owned<kind::Texture>,
}

impl View {
    fn new(ctx: &mut Context, storage: &Storage, state: TextureView) -> Result<Self> {
        let view = ctx.connection.mint()?;
        ctx.connection.pipe.create_texture_view(&calls::CreateTextureView { view: view.handle(), state });
        Ok(Self { state, view, _texture: storage.texture.clone() })
    }
}

/// All that a binding depends on, beyond the texture.
#[derive(PartialEq)]
struct Question {
    sampler: Sampler,
    scalar: Scalar,
    shadow: bool,
    gathers: bool,
    is_seamless: bool,
    evictions: u64,
}

/// What a texture remembers of being sampled.
#[derive(Default)]
pub(super) struct Memory {
    /// The most recently used last.
    views: Vec<View>,
    last: Option<(Question, TextureBinding, Option<Box<Emulated>>)>,
    /// The border texels of each range of levels that has been sampled.
    borders: Vec<(RangeInclusive<u8>, Storage)>,
}

impl Memory {
    pub fn forget_binding(&mut self) {
        self.last = None;
    }

    pub fn forget_views(&mut self) {
        self.views.clear();
        self.borders.clear();
        self.forget_binding();
    }

    pub fn view(&mut self, ctx: &mut Context, storage: &Storage, state: TextureView) -> Result<Handle<kind::View>> {
        let view = match self.views.iter().position(|view| view.state == state) {
            Some(index) => self.views.remove(index),
            None => View::new(ctx, storage, state)?,
        };
        if self.views.len() == VIEWS {
            self.views.remove(0);
            ctx.connection.invalidate(Dirty::TEXTURES);
        }
        let handle = view.view.handle();
        self.views.push(view);
        Ok(handle)
    }
}

/// Binds what the program's samplers and images use.
pub fn emit(ctx: &mut Context) -> Result {
    let mut bindings = std::mem::take(&mut ctx.textures.bindings);
    let mut emulations = std::mem::take(&mut ctx.textures.emulations);
    loop {
        let (moves, count) = (ctx.textures.moves, ctx.textures.slots.len());
        bindings.clear();
        emulations.clear();
        for index in 0..count {
            bindings.push(binding(ctx, ctx.textures.slots[index], |it| emulations.push(index, count, it))?);
        }
        if !ctx.programs.images.is_empty() {
            super::image_unit::emit(ctx)?;
        }
        // One slot may have moved a texture that an earlier one had a view of.
        if ctx.textures.moves == moves {
            break;
        }
    }
    if !emulations.border_texels.is_empty() {
        bindings.extend(&emulations.border_texels);
        check_slots(ctx, bindings.len())?;
    }
    program::emit::require_emulations(ctx, &emulations.slots)?;
    tracker::set_textures(ctx, &bindings);
    (ctx.textures.bindings, ctx.textures.emulations) = (bindings, emulations);
    // See `shadow_components`.
    if ctx.textures.slots.iter().any(|slot| slot.shadow) {
        ctx.dirty |= Dirty::BUILT_INS;
    }
    Ok(())
}

fn check_slots(ctx: &Context, count: usize) -> Result {
    require(count <= super::unit_count(ctx), OutOfMemory("no sampler is left for a texture's border texels"))
}

/// What a program with these slots must do for the textures that are bound.
#[cold]
pub fn emulations(ctx: &mut Context, slots: &[Slot]) -> Result<Emulations> {
    let mut emulations = Emulations::default();
    for (index, &slot) in slots.iter().enumerate() {
        binding(ctx, slot, |it| emulations.push(index, slots.len(), it))?;
    }
    if !emulations.border_texels.is_empty() {
        check_slots(ctx, slots.len() + emulations.border_texels.len())?;
    }
    Ok(emulations)
}

/// A unit's texture of one target, and the sampler that applies to it.
#[inline]
fn bound(ctx: &Context, unit: usize, target: TextureTarget) -> (&Object<Texture>, Sampler) {
    let unit = &ctx.textures.units[unit];
    let texture = &unit.textures[target as usize];
    let sampler = unit.sampler.as_ref().map_or_else(|| texture.borrow().sampler, |sampler| *sampler.borrow());
    (texture, Sampler { lod_bias: sampler.lod_bias + unit.lod_bias, ..sampler })
}

/// Calls `emulate` if the binding leaves something to the shader.
#[inline]
fn binding(ctx: &mut Context, slot: Slot, emulate: impl FnOnce(Emulated)) -> Result<TextureBinding> {
    let (texture, sampler) = bound(ctx, slot.unit.into(), slot.target);
    let evictions = ctx.shared.textures.objects.borrow().samplers.evictions();
    let question = Question {
        sampler,
        scalar: slot.scalar,
        shadow: slot.shadow,
        gathers: slot.gathers,
        is_seamless: ctx.enabled(Capability::SeamlessCubeMaps),
        evictions,
    };
    if let Some((asked, binding, emulated)) = &texture.borrow().sampled.last
        && *asked == question
    {
        if let Some(emulated) = emulated {
            emulate(**emulated);
        }
        return Ok(*binding);
    }
    let texture = texture.clone();
    let mut texture = texture.borrow_mut();
    let (binding, emulated) = if slot.target == TextureTarget::Buffer {
        let (view, emulated) = match texture.buffer.view(ctx, slot.scalar)? {
            Some(view) => (view, texture.buffer.emulated()),
            None => (stand_in_view(ctx, slot, TextureUsage::empty())?, None),
        };
        (TextureBinding { view, sampler: Handle::NULL }, emulated)
    } else {
        let (binding, emulated) = resolve(ctx, &mut texture, &sampler, slot)?;
        texture.sampled.last = Some((question, binding, emulated.map(Box::new)));
        (binding, emulated)
    };
    if let Some(emulated) = emulated {
        emulate(emulated);
    }
    Ok(binding)
}

fn aspect(texture: &Texture, image: &Image) -> Aspect {
    match image.format.base {
        Base::Stencil => Aspect::Stencil,
        Base::DepthStencil if texture.parameters.reads_stencil => Aspect::Stencil,
        Base::Depth | Base::DepthStencil => Aspect::Depth,
        _ => Aspect::Color,
    }
}

fn scalar(texture: &Texture, image: &Image) -> Scalar {
    if aspect(texture, image) == Aspect::Stencil { Scalar::Uint } else { image.format.scalar() }
}

/// The format that a shader sees an image as.
fn seen_as(ctx: &Context, texture: &Texture, image: &Image) -> Base {
    match aspect(texture, image) {
        Aspect::Depth if ctx.has(ES) && image.requested != image.format.name => Base::Luminance,
        Aspect::Depth => texture.parameters.depth_mode,
        Aspect::Color | Aspect::Stencil => image.format.base,
    }
}

/// The levels that a sampler reads, and the first one's image. None if the texture is incomplete.
fn levels<'a>(ctx: &Context, texture: &'a Texture, sampler: &Sampler) -> Option<(RangeInclusive<u8>, &'a Image)> {
    let (chain, base) = (texture.chain()?, texture.base_level());
    let image = texture.image(base, 0)?;
    if texture.target.is_multisampled() {
        return Some((base..=base, image));
    }
    let can_filter = match aspect(texture, image) {
        _ if scalar(texture, image) != Scalar::Float => false,
        _ if ctx.has(DESKTOP) => true,
        Aspect::Depth => sampler.compares || image.requested != image.format.name,
        _ => image.format.natural.info().color_bits[0] < 32 || ctx.has(ext::OES_texture_float_linear),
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
pub fn summary(ctx: &Context, unit: usize, target: TextureTarget) -> Option<Summary> {
    let (texture, sampler) = bound(ctx, unit, target);
    let texture = texture.borrow();
    let image = levels(ctx, &texture, &sampler)?.1;
    let shadow = sampler.compares && aspect(&texture, image) == Aspect::Depth;
    Some(Summary { base: seen_as(ctx, &texture, image), shadow })
}

/// What the old shadow functions return through a slot, by component: 1 for the result, 0 for zero, -1 for one.
pub fn shadow_components(ctx: &Context, slot: usize) -> [f32; 4] {
    let summary = ctx
        .textures
        .slots
        .get(slot)
        .filter(|slot| slot.shadow)
        .and_then(|slot| summary(ctx, slot.unit.into(), slot.target));
    match summary.map(|summary| summary.base) {
        Some(Base::Alpha) => [0.0, 0.0, 0.0, 1.0],
        Some(Base::Intensity) => [1.0; 4],
        Some(Base::Red) => [1.0, 0.0, 0.0, -1.0],
        _ => [1.0, 1.0, 1.0, -1.0],
    }
}

fn resolve(
    ctx: &mut Context,
    texture: &mut Texture,
    sampler: &Sampler,
    slot: Slot,
) -> Result<(TextureBinding, Option<Emulated>)> {
    let suits = |image: &Image| {
        scalar(texture, image) == slot.scalar && (!slot.shadow || aspect(texture, image) == Aspect::Depth)
    };
    let Some((levels, image)) = levels(ctx, texture, sampler).filter(|found| suits(found.1)) else {
        return Ok((stand_in(ctx, slot)?, None));
    };
    let (aspect, size) = (aspect(texture, image), texture.target.pipe_size(image.size));
    let has_border_texels = image.has_border();
    let seen = match seen_as(ctx, texture, image) {
        // A comparison has one result, which the shader spreads by `shadow_components`.
        _ if slot.shadow => Base::Red.sampled(),
        Base::Alpha if aspect == Aspect::Depth => [Channel::Zero, Channel::Zero, Channel::Zero, Channel::Red],
        base => base.sampled(),
    };
    let swizzle = texture.parameters.swizzle.map(|channel| seen.get(channel as usize).copied().unwrap_or(channel));
    let first = texture.gather(ctx, levels.clone())?;
    let target = texture.target.pipe();
    let decodes = sampler.decodes_srgb || !ctx.can(Ability::SRGB_DECODE_CONTROL);
    let view = TextureView {
        texture: first.storage.handle(),
        first_layer: first.layer as u16,
        layers: if target == Target::Volume { 1 } else { size[2] as u16 },
        swizzle: first.simplified(swizzle),
        target,
        format: if decodes { first.stored } else { first.stored.linear() },
        aspect,
        first_level: first.level,
        levels: levels.len() as u8,
        ..Default::default()
    };
    let is_seamless = ctx.enabled(Capability::SeamlessCubeMaps);
    let subject =
        Subject { slot, sampler, first: &first, levels: view.levels, swizzle, has_border_texels, is_seamless };
    let (state, mut emulated) = emulation::divide(&ctx.device.capabilities, &subject);
    if let Some(emulated) = emulated.as_mut().filter(|_| has_border_texels) {
        emulated.border_texels = Some(border_texels(ctx, texture, levels, view)?);
    }
    let view = texture.sampled.view(ctx, &first.storage, view)?;
    Ok((TextureBinding { view, sampler: find_sampler(ctx, state)? }, emulated))
}

/// The border texels that go with a view of these levels.
#[cold]
fn border_texels(
    ctx: &mut Context,
    texture: &mut Texture,
    levels: RangeInclusive<u8>,
    inside: TextureView,
) -> Result<TextureBinding> {
    let storage = match texture.sampled.borders.iter().find(|entry| entry.0 == levels) {
        Some(entry) => entry.1.clone(),
        None => {
            let storage = border::gather(ctx, texture, levels.clone())?;
            texture.sampled.borders.push((levels, storage.clone()));
            storage
        }
    };
    let view = TextureView {
        texture: storage.handle(),
        first_layer: 0,
        layers: storage.shape.size[2] as u16,
        target: Target::PlaneArray,
        first_level: 0,
        levels: 1,
        ..inside
    };
    let view = texture.sampled.view(ctx, &storage, view)?;
    Ok(TextureBinding { view, sampler: find_sampler(ctx, state::Sampler::default())? })
}

pub fn find_sampler(ctx: &mut Context, state: state::Sampler) -> Result<Handle<kind::Sampler>> {
    let samplers = &mut ctx.shared.textures.objects.borrow_mut().samplers;
    let evictions = samplers.evictions();
    let sampler = samplers.find(&mut ctx.connection, &state, |connection, sampler| {
        connection.pipe.create_sampler(&calls::CreateSampler { sampler, state });
    });
    if samplers.evictions() != evictions {
        ctx.connection.invalidate(Dirty::TEXTURES);
    }
    sampler
}

/// A texture that reads as opaque black, as GL has it of one that is incomplete.
fn stand_in(ctx: &mut Context, slot: Slot) -> Result<TextureBinding> {
    let sampler = find_sampler(ctx, state::Sampler { compare_enabled: slot.shadow, ..Default::default() })?;
    Ok(TextureBinding { view: stand_in_view(ctx, slot, TextureUsage::empty())?, sampler })
}

pub(super) fn stand_in_view(ctx: &mut Context, slot: Slot, usage: TextureUsage) -> Result<Handle<kind::View>> {
    let (key, shared) = ((Slot { unit: 0, gathers: false, ..slot }, usage), std::rc::Rc::clone(&ctx.shared));
    let mut objects = shared.textures.objects.borrow_mut();
    if let Some(entry) = objects.stand_ins.iter().find(|entry| entry.0 == key) {
        return Ok(entry.1);
    }
    let (format, aspect) =
        if slot.shadow { (Format::Depth16, Aspect::Depth) } else { (stand_in_format(slot.scalar), Aspect::Color) };
    let (handle, owner): (_, Box<dyn Any>) = if slot.target == TextureTarget::Buffer {
        buffer::View::of_zeros(ctx, format).map(|view| (view.handle(), Box::new(view) as _))?
    } else {
        let counts = ctx.device.capabilities.format(format).sample_counts & !1;
        let samples = if slot.target.is_multisampled() { 1 << (counts.trailing_zeros() % u8::BITS) } else { 1 };
        let target = slot.target.pipe();
        let layers = if matches!(target, Target::Cube | Target::CubeArray) { 6 } else { 1 };
        let shape = TextureShape {
            size: [1, 1, layers.into()],
            target,
            format,
            levels: 1,
            samples,
            usage,
            ..Default::default()
        };
        let storage = Storage::new(ctx, shape)?;
        let swizzle =
            if usage.is_empty() { [Channel::Zero, Channel::Zero, Channel::Zero, Channel::One] } else { IDENTITY };
        let state = TextureView {
            texture: storage.handle(),
            layers,
            swizzle,
            target,
            format,
            aspect,
            levels: 1,
            ..Default::default()
        };
        View::new(ctx, &storage, state).map(|view| (view.view.handle(), Box::new(view) as _))?
    };
    objects.stand_ins.push((key, handle, owner));
    Ok(handle)
}

fn stand_in_format(scalar: Scalar) -> Format {
    match scalar {
        Scalar::Float => Format::Rgba8Unorm,
        Scalar::Sint => Format::Rgba8Sint,
        Scalar::Uint => Format::Rgba8Uint,
    }
}
