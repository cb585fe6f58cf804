//! The emitter: from each slot's unit to a view and a sampler. A texture caches its last binding, so that binding it
//! again costs a comparison.

use std::any::Any;
use std::ops::RangeInclusive;
use std::rc::Rc;

use mgpipe_core::limits::TEXTURES;
use mgpipe_core::resource::{Aspect, Channel, IDENTITY, Target, TextureShape, TextureUsage, TextureView};
use mgpipe_core::state::TextureBinding;
use mgpipe_core::{Format, state};

use super::emulation::Subject;
use super::{border, emulation, image_unit};
use crate::emit::prelude::*;
use crate::emit::{program, sharing, tracker};
use crate::state::enable::Capability;
use crate::state::pixel::format::{Base, Scalar};
use crate::state::pixel::surface::{Image, Storage};
use crate::state::texture;
use crate::state::texture::buffer;
use crate::state::texture::emulation::{Emulated, Emulations};
use crate::state::texture::object::Texture;
use crate::state::texture::sampler::Sampler;
use crate::state::texture::sampling::{BindingKey, Slot, View, ViewCache, aspect, bound, levels, scalar, seen_as};
use crate::state::texture::target::TextureTarget;

/// Enough views of one texture for a pass over each of its levels.
const VIEWS: usize = 16;

impl View {
    fn new(ctx: &mut Context, storage: &Storage, state: TextureView) -> Result<Self> {
        let view = ctx.connection.mint()?;
        ctx.connection.pipe.create_texture_view(&calls::CreateTextureView { view: view.handle(), state });
        Ok(Self { state, view, _texture: storage.texture.clone() })
    }
}

impl ViewCache {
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
    let (state, mut bindings) = (&ctx.state, heapless::Vec::<_, TEXTURES>::new());
    let add = |&slot: &Slot| plain_binding(state, slot).is_some_and(|binding| bindings.push(binding).is_ok());
    if state.programs.images.is_empty()
        && state.textures.emulations.slots.is_empty()
        && state.textures.slots.iter().all(add)
    {
        program::bind::require_emulations(ctx, &[])?;
        tracker::set_textures(ctx, &bindings);
        return Ok(());
    }
    resolve_all(ctx)
}

/// The binding that a slot's texture last had, if that still holds and asks nothing of the shader.
#[inline(always)]
fn plain_binding(state: &GlState, slot: Slot) -> Option<TextureBinding> {
    match &state.textures.units[usize::from(slot.unit)].textures[slot.target as usize].borrow().sampled.last {
        Some((key, binding, None)) if !slot.shadow && *key == BindingKey::new(state, slot) => Some(*binding),
        _ => None,
    }
}

#[inline(never)]
fn resolve_all(ctx: &mut Context) -> Result {
    let mut bindings = std::mem::take(&mut ctx.state.textures.bindings);
    let mut emulations = std::mem::take(&mut ctx.state.textures.emulations);
    loop {
        let (moves, count) = (ctx.state.textures.moves, ctx.state.textures.slots.len());
        bindings.clear();
        emulations.clear();
        for index in 0..count {
            bindings.push(binding(ctx, ctx.state.textures.slots[index], |it| emulations.push(index, count, it))?);
        }
        if !ctx.state.programs.images.is_empty() {
            image_unit::emit(ctx)?;
        }
        // One slot may have moved a texture that an earlier one had a view of.
        if ctx.state.textures.moves == moves {
            break;
        }
    }
    if !emulations.border_texels.is_empty() {
        bindings.extend(&emulations.border_texels);
        check_slots(&ctx.state, bindings.len())?;
    }
    program::bind::require_emulations(ctx, &emulations.slots)?;
    tracker::set_textures(ctx, &bindings);
    (ctx.state.textures.bindings, ctx.state.textures.emulations) = (bindings, emulations);
    // See `shadow_components`.
    if ctx.state.textures.slots.iter().any(|slot| slot.shadow) {
        ctx.state.dirty |= Dirty::BUILT_INS;
    }
    Ok(())
}

fn check_slots(state: &GlState, count: usize) -> Result {
    require(count <= texture::unit_count(state), OutOfMemory("no sampler is left for a texture's border texels"))
}

/// What a program with these slots must do for the textures that are bound.
#[cold]
pub fn emulations(ctx: &mut Context, slots: &[Slot]) -> Result<Emulations> {
    let mut emulations = Emulations::default();
    for (index, &slot) in slots.iter().enumerate() {
        binding(ctx, slot, |it| emulations.push(index, slots.len(), it))?;
    }
    if !emulations.border_texels.is_empty() {
        check_slots(&ctx.state, slots.len() + emulations.border_texels.len())?;
    }
    Ok(emulations)
}

/// Calls `emulate` if the binding leaves something to the shader.
#[inline]
fn binding(ctx: &mut Context, slot: Slot, emulate: impl FnOnce(Emulated)) -> Result<TextureBinding> {
    let (texture, sampler) = bound(&ctx.state, slot.unit.into(), slot.target);
    let key = BindingKey::new(&ctx.state, slot);
    if let Some((last_key, binding, emulated)) = &texture.borrow().sampled.last
        && *last_key == key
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
            None => (fallback_view(ctx, slot, TextureUsage::empty())?, None),
        };
        (TextureBinding { view, sampler: Handle::NULL }, emulated)
    } else {
        let (binding, emulated) = resolve(ctx, &mut texture, &sampler, slot)?;
        match texture.image(0, 0).filter(|image| image.source.is_some()) {
            // Such a binding is never kept, so that the first draw after each flush comes here.
            Some(image) => sharing::refresh(ctx, image),
            None => texture.sampled.last = Some((key, binding, emulated.map(Box::new))),
        }
        (binding, emulated)
    };
    if let Some(emulated) = emulated {
        emulate(emulated);
    }
    Ok(binding)
}

fn resolve(
    ctx: &mut Context,
    texture: &mut Texture,
    sampler: &Sampler,
    slot: Slot,
) -> Result<(TextureBinding, Option<Emulated>)> {
    let suits = |image: &Image| {
        (scalar(texture, image) == slot.scalar || other_sign(&ctx.state, texture, image, slot).is_some())
            && (!slot.shadow || aspect(texture, image) == Aspect::Depth)
    };
    let Some((levels, image)) = levels(&ctx.state, texture, sampler).filter(|found| suits(found.1)) else {
        return Ok((fallback(ctx, slot)?, None));
    };
    let (aspect, size) = (aspect(texture, image), texture.target.pipe_size(image.size));
    let (has_border_texels, other_sign) = (image.has_border(), other_sign(&ctx.state, texture, image, slot));
    let seen = match seen_as(&ctx.state, texture, image) {
        // A comparison has one result, which the shader spreads by `shadow_components`.
        _ if slot.shadow => Base::Red.sampled(),
        Base::Alpha if aspect == Aspect::Depth => [Channel::Zero, Channel::Zero, Channel::Zero, Channel::Red],
        base => base.sampled(),
    };
    let swizzle = texture.parameters.swizzle.map(|channel| seen.get(channel as usize).copied().unwrap_or(channel));
    if other_sign.is_some() {
        texture.require_usage(ctx, TextureUsage::REINTERPRET)?;
    }
    let first = texture.gather(ctx, levels.clone())?;
    let target = texture.target.pipe_target();
    let decodes = sampler.decodes_srgb || slot.fetches || !ctx.state.can(Ability::SRGB_DECODE_CONTROL);
    let view = TextureView {
        texture: first.storage.handle(),
        first_layer: first.layer as u16,
        layers: if target == Target::Volume { 1 } else { size[2] as u16 },
        swizzle: first.simplified(swizzle),
        target,
        format: other_sign.unwrap_or(if decodes { first.stored } else { first.stored.linear() }),
        aspect,
        first_level: first.level,
        levels: levels.len() as u8,
        ..Default::default()
    };
    let is_seamless = ctx.state.enabled(Capability::SeamlessCubeMaps);
    let subject =
        Subject { slot, sampler, first: &first, levels: view.levels, swizzle, has_border_texels, is_seamless };
    let (state, mut emulated) = emulation::divide(&ctx.state.capabilities, &subject);
    if let Some(emulated) = emulated.as_mut().filter(|_| has_border_texels) {
        emulated.border_texels = Some(border_texels(ctx, texture, levels, view)?);
    }
    let view = texture.sampled.view(ctx, &first.storage, view)?;
    Ok((TextureBinding { view, sampler: find_sampler(ctx, state)? }, emulated))
}

/// The format in which an integer sampler reads a texture of the other sign. GL leaves that undefined, but it works on
/// other drivers.
fn other_sign(state: &GlState, texture: &Texture, image: &Image, slot: Slot) -> Option<Format> {
    let stored = image.surface.as_ref()?.stored;
    let is_wanted =
        slot.scalar != Scalar::Float && slot.scalar != image.format.scalar() && image.format.base.is_color();
    let is_possible = state.can(Ability::TEXTURE_VIEW) && !texture.is_sibling && !image.has_border();
    let is_twin =
        |twin: &Format| twin.is_integer() && *twin != stored && twin.info().color_bits == stored.info().color_bits;
    (is_wanted && is_possible && stored.is_integer()).then(|| Format::ALL.iter().copied().find(is_twin))?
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
    let samplers = &mut ctx.state.shared.textures.objects.borrow_mut().samplers;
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
fn fallback(ctx: &mut Context, slot: Slot) -> Result<TextureBinding> {
    let sampler = find_sampler(ctx, state::Sampler { compare_enabled: slot.shadow, ..Default::default() })?;
    Ok(TextureBinding { view: fallback_view(ctx, slot, TextureUsage::empty())?, sampler })
}

pub fn fallback_view(ctx: &mut Context, slot: Slot, usage: TextureUsage) -> Result<Handle<kind::View>> {
    let (key, shared) =
        ((Slot { unit: 0, gathers: false, fetches: false, ..slot }, usage), Rc::clone(&ctx.state.shared));
    let mut objects = shared.textures.objects.borrow_mut();
    if let Some(entry) = objects.fallbacks.iter().find(|entry| entry.0 == key) {
        return Ok(entry.1);
    }
    let (format, aspect) =
        if slot.shadow { (Format::Depth16, Aspect::Depth) } else { (fallback_format(slot.scalar), Aspect::Color) };
    let (handle, owner): (_, Box<dyn Any>) = if slot.target == TextureTarget::Buffer {
        buffer::View::of_zeros(ctx, format).map(|view| (view.handle(), Box::new(view) as _))?
    } else {
        let counts = ctx.state.capabilities.format(format).sample_counts & !1;
        let samples = if slot.target.is_multisampled() { 1 << (counts.trailing_zeros() % u8::BITS) } else { 1 };
        let target = slot.target.pipe_target();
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
    objects.fallbacks.push((key, handle, owner));
    Ok(handle)
}

fn fallback_format(scalar: Scalar) -> Format {
    match scalar {
        Scalar::Float => Format::Rgba8Unorm,
        Scalar::Sint => Format::Rgba8Sint,
        Scalar::Uint => Format::Rgba8Uint,
    }
}
