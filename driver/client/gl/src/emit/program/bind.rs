//! The tracker's emitters for the program, its constants and its blocks.

use std::rc::Rc;

use mgpipe_core::limits::UNIFORM_BUFFERS;
use mgpipe_core::resource::{BufferRange, BufferUsage};
use mgpipe_core::state::{PolygonMode, Topology};
use mgpipe_glsl::{Emulation, Key, Points, Provoking, Reflection, Stage, Stages, Texture, TextureSlot};

use super::{storage, variant};
use crate::emit::prelude::*;
use crate::emit::texture::sampling;
use crate::emit::{buffer, tracker};
use crate::state::compat::{assembly, generate};
use crate::state::draw::polygon;
use crate::state::enable::Capability;
use crate::state::framebuffer;
use crate::state::program::executable::{Executable, Unit, Values, sampler_conflict};
use crate::state::program::variant::{Variant, as_parts, identities, provider, recent, topology};
use crate::state::program::{Choice, ImageSlot, Part, gather, interface, is_in_use, limits};
use crate::state::raster::{Origin, device_provokes_first, fixed_point_size};
use crate::state::texture::sampling::Slot;
use crate::state::viewport::{self, DepthMode};

#[inline]
pub(super) fn key(state: &GlState, output: Option<Topology>) -> Key {
    let rasterised = output.unwrap_or(state.draws.primitive);
    let is_polygon = rasterised == Topology::Triangles;
    let points =
        match rasterised == Topology::Points || (is_polygon && state.polygon.modes.contains(&PolygonMode::Point)) {
            false => Points::NotDrawn,
            true if state.enabled(Capability::ProgramPointSize) => Points::SizedByShader,
            true if fixed_point_size(state) == 1.0 => Points::UnitSize,
            true => Points::FixedSize,
        };
    let clip = viewport::clip(state);
    let mut key = Key {
        is_single_sampled: framebuffer::facts(state).samples <= 1 || !state.enabled(Capability::Multisample),
        interpolates_per_sample: state.enabled(Capability::SampleShading)
            && state.enabled(Capability::Multisample)
            && state.multisample.shaded_share * f32::from(framebuffer::facts(state).samples) > 1.0,
        flips_y: clip.is_flipped,
        stretches_z: clip.depth == DepthMode::FromZero && !state.can(Ability::DEPTH_ZERO_TO_ONE),
        points,
        point_origin_lower_left: state.point.origin == Origin::LowerLeft,
        clip_distances: state.enabled_mask(Capability::ClipDistance) as u8,
        clips_in_shader: !state.can(Ability::CLIP_DISTANCE),
        draw_buffers: (u8::BITS - framebuffer::facts(state).colors.leading_zeros()) as u8,
        patch_vertices: state.patch.vertices,
        two_sided_color: is_polygon && state.enabled(Capability::ProgramTwoSide),
        coverage: state.draws.coverage.pass.key,
        provoking: (device_provokes_first(state) != state.provokes_first).then_some(if state.provokes_first {
            Provoking::First
        } else {
            Provoking::Last
        }),
        // A device with one stream may be OpenGL ES.
        has_dense_feedback: state.limits().feedback_streams <= 1,
        split: state.draws.postprocess.split,
        colors: state.draws.color_outputs.as_ref().map(|plan| plan.shader),
        ..Key::default()
    };
    if state.api == Api::Compatibility {
        generate::specialize(state, rasterised, &mut key);
        if state.draws.polygon_pass.mode != PolygonMode::Fill {
            // The device's outlines face as their polygons do.
            (key.two_sided_color, key.polygon_stipple) = (polygon::has_two_sided_color(state), false);
        }
    }
    key
}

/// Binds the program's variant, and marks dirty what depends on it.
pub fn emit_program(ctx: &mut Context) -> Result {
    let epochs = &ctx.state.shared.programs.key_epochs;
    epochs.set(epochs.get() + 1);
    ctx.state.programs.key_epoch = epochs.get();
    ctx.state.dirty -= Dirty::PROGRAM_SWITCH;
    bind_in_use(ctx)
}

/// The same, when nothing but the program has changed. One that has been bound since anything else did needs no key.
pub fn emit_switch(ctx: &mut Context) -> Result {
    let programs = &mut ctx.state.programs;
    let executable = programs.current.as_ref().and_then(|program| program.borrow().executable.clone());
    // The last program must have been whole too, as fixed function keeps track of the stages that it supplies.
    if let (Some(executable), [last]) = (executable, &mut programs.parts[..])
        && let Some(choice) = &*executable.choice.borrow()
        && (choice.stages, choice.key_epoch.get()) == (Stages::GRAPHICS, programs.key_epoch)
    {
        *last = (Rc::clone(&executable), Stages::GRAPHICS);
        apply(ctx, choice);
        return Ok(());
    }
    ctx.state.dirty |= Dirty::CHECKS;
    bind_in_use(ctx)
}

fn bind_in_use(ctx: &mut Context) -> Result {
    let mut parts = std::mem::take(&mut ctx.state.programs.parts);
    let (stages, first) = if ctx.state.programs.computes {
        (Stage::Compute.into(), Stage::Compute)
    } else {
        (Stages::GRAPHICS, Stage::Vertex)
    };
    let has_fixed_function = ctx.state.api == Api::Compatibility && !ctx.state.programs.computes;
    let outcome = gather(&ctx.state, stages, &mut parts)
        .and_then(|()| if has_fixed_function { generate::complete(&mut ctx.state, &mut parts) } else { Ok(()) })
        .and_then(|()| bind(ctx, &parts, first));
    ctx.state.programs.parts = parts;
    if outcome.is_err() {
        ctx.state.dirty |= Dirty::PROGRAM;
        ctx.state.programs.variant = None;
    }
    outcome
}

/// The executable that keeps the choice for these parts: a lone one, or the first of fixed function's, whose samplers
/// never change their units.
#[inline]
fn keeper<'a>(state: &GlState, parts: &'a [Part]) -> Option<&'a Executable> {
    parts.first().filter(|_| parts.len() == 1 || !is_in_use(state)).map(|part| &*part.0)
}

#[inline]
fn bind(ctx: &mut Context, parts: &[Part], first: Stage) -> Result {
    let keeper = keeper(&ctx.state, parts);
    if let Some(executable) = keeper
        && let Some(choice) = &*executable.choice.borrow()
        && identities(parts).eq(choice.variant.parts.iter().copied())
        && choice.key == key(&ctx.state, choice.output)
    {
        choice.key_epoch.set(ctx.state.programs.key_epoch);
        apply(ctx, choice);
        return Ok(());
    }
    if provider(parts, first).is_none() {
        ctx.state.programs.variant = None;
        ctx.state.dirty |= Dirty::CHECKS;
        return Ok(());
    }
    let mixed = Rc::clone(&ctx.state.programs.mixed_choice);
    let kept = keeper.map_or(&*mixed, |executable| &executable.choice);
    let choice = choose(ctx, parts, kept.take())?;
    apply(ctx, &choice);
    kept.replace(Some(choice));
    Ok(())
}

/// `old` gives its memory, so that a steady frame allocates none.
fn choose(ctx: &mut Context, parts: &[Part], old: Option<Choice>) -> Result<Choice> {
    let conflict = sampler_conflict(parts.iter().map(|(executable, _)| &**executable), false);
    require(conflict.is_none(), InvalidOperation("samplers of two types use one texture unit"))?;
    let output = |stage| provider(parts, stage)?.layouts[stage as usize].output.map(topology);
    let output = output(Stage::Geometry).or_else(|| output(Stage::TessEvaluation));
    let output = output.filter(|_| ctx.state.draws.postprocess.split.runs_later_stages());
    let key = key(&ctx.state, output);

    let (mut samplers, mut images) = old.map(|old| (old.samplers, old.images)).unwrap_or_default();
    let units = slots(parts, |reflection| &reflection.sampler_slots, |values| &values.sampler_units);
    samplers.clear();
    let gathers = parts.iter().any(|(executable, _)| executable.gathers);
    let units = units.zip(parts.iter().flat_map(|(executable, _)| &executable.fetched_slots));
    samplers.extend(units.map(|((unit, texture), &fetches)| Slot { gathers, fetches, ..Slot::new(unit, texture) }));
    // The textures seldom need another variant than last time. If they do, their emitter will say so.
    let trimmed = key.trimmed(as_parts(parts));
    let variant = match recent(parts, trimmed, |_| true) {
        Some(variant) => variant,
        None => {
            let emulations = sampling::emulations(ctx, &samplers)?;
            variant::find(&mut ctx.connection, parts, trimmed, &emulations.slots)?
        }
    };
    let units = slots(parts, |reflection| &reflection.image_slots, |values| &values.image_units);
    images.clear();
    images.extend(units.map(|(unit, texture)| ImageSlot { unit, texture }));

    let reflections = || parts.iter().map(|(executable, _)| executable.reflection());
    let has_storage = reflections().any(|reflection| !reflection.storage_slots.is_empty());
    let has_blocks = has_storage || reflections().any(|reflection| !reflection.uniform_block_slots.is_empty());
    let mut dependents = Dirty::CONSTANTS;
    dependents.set(Dirty::BUILT_INS, !variant.built_ins.is_empty());
    dependents.set(Dirty::BUFFER_BLOCKS, has_blocks);
    let key_epoch = ctx.state.programs.key_epoch.into();
    Ok(Choice { stages: parts[0].1, output, key, key_epoch, variant, samplers, images, has_storage, dependents })
}

#[inline]
fn apply(ctx: &mut Context, choice: &Choice) {
    tracker::bind_program(ctx, choice.variant.handle.handle());
    ctx.state.dirty |= choice.dependents;
    if ctx.state.textures.slots != choice.samplers || ctx.state.programs.images != choice.images {
        ctx.state.textures.slots.clone_from(&choice.samplers);
        ctx.state.programs.images.clone_from(&choice.images);
        ctx.state.dirty |= Dirty::TEXTURES;
    }
    if *choice.variant.emulations != *ctx.state.textures.emulations.slots {
        ctx.state.dirty |= Dirty::TEXTURES;
    }
    ctx.state.programs.has_storage = choice.has_storage;
    if interface(&ctx.state) != Some(&choice.variant.interface) {
        ctx.state.dirty |= Dirty::RENDER_STATE | Dirty::CHECKS;
    }
    ctx.state.programs.variant = Some(Rc::clone(&choice.variant));
}

/// Sees to it that the variant in use does what the bound textures leave to the shader.
#[inline]
pub fn require_emulations(ctx: &mut Context, emulations: &[(u8, Emulation)]) -> Result {
    let Some(variant) = &ctx.state.programs.variant else { return Ok(()) };
    if *variant.emulations != *emulations {
        return replace_variant(ctx, &Rc::clone(variant), emulations);
    }
    if variant.reads_samplers {
        ctx.state.dirty |= Dirty::BUILT_INS;
    }
    Ok(())
}

/// The two variants differ only in how they sample, so all else that was chosen holds.
fn replace_variant(ctx: &mut Context, old: &Rc<Variant>, emulations: &[(u8, Emulation)]) -> Result {
    let new = variant::find(&mut ctx.connection, &ctx.state.programs.parts, old.key, emulations)?;
    if let Some(executable) = keeper(&ctx.state, &ctx.state.programs.parts)
        && let Some(choice) = executable.choice.borrow_mut().as_mut().filter(|it| Rc::ptr_eq(&it.variant, old))
    {
        choice.dependents.set(Dirty::BUILT_INS, !new.built_ins.is_empty());
        choice.variant = Rc::clone(&new);
    }
    tracker::bind_program(ctx, new.handle.handle());
    ctx.state.dirty |= Dirty::BUILT_INS | Dirty::CONSTANTS;
    ctx.state.programs.variant = Some(new);
    Ok(())
}

/// The unit and type of each of the parts' sampler slots, or image slots.
#[inline]
fn slots(
    parts: &[Part],
    types: fn(&Reflection) -> &[TextureSlot],
    units: fn(&Values) -> &[Unit],
) -> impl Iterator<Item = (u16, Texture)> {
    parts.iter().flat_map(move |(executable, _)| {
        let slots = types(executable.reflection()).iter().enumerate();
        slots.map(move |(slot, ty)| (units(&executable.values.borrow())[slot].index, ty.texture))
    })
}

/// Sends the GL state, such as the depth range, that the program reads and that has changed.
pub fn emit_built_ins(ctx: &mut Context) -> Result {
    let dirty = ctx.state.dirty;
    ctx.state.dirty -= Dirty::MODEL_VIEW | Dirty::MATERIAL;
    if ctx.state.compat.assembly.in_use.iter().any(Option::is_some) && assembly::parameters::refresh(&ctx.state) {
        ctx.state.dirty |= Dirty::CONSTANTS;
        ctx.tracker.pushed.built_ins += 1;
    }
    let Some(variant) = &ctx.state.programs.variant else { return Ok(()) };
    let (words, mut changed) = (&mut variant.sent.borrow_mut().built_ins, None);
    for built_in in variant.built_ins.iter().filter(|built_in| built_in.causes.intersects(dirty)) {
        built_in.refresh(&ctx.state, words, &mut changed);
    }
    if let Some(changed) = changed {
        let first_word = (variant.first_built_in + changed.start) as u32;
        let call = calls::WriteConstants { program: variant.handle.handle(), first_word };
        ctx.connection.pipe.write_constants(&call, &words[changed]);
        ctx.tracker.pushed.built_ins += 1;
    }
    Ok(())
}

/// Sends the uniforms that have changed: all of them, if this variant has missed a change that another was sent.
pub fn emit_constants(ctx: &mut Context) -> Result {
    let Some(variant) = &ctx.state.programs.variant else { return Ok(()) };
    let (program, generations) = (variant.handle.handle(), &mut variant.sent.borrow_mut().generations);
    let mut base = 0;
    for ((executable, _), sent) in ctx.state.programs.parts.iter().zip(generations) {
        let values = &mut *executable.values.borrow_mut();
        let changed = std::mem::take(&mut values.changed);
        let stale = if *sent == values.generation { changed.clone() } else { 0..values.constants.len() };
        values.generation += u64::from(!changed.is_empty());
        *sent = values.generation;
        if !stale.is_empty() {
            let call = calls::WriteConstants { program, first_word: (base + stale.start) as u32 };
            ctx.connection.pipe.write_constants(&call, &values.constants[stale]);
        }
        base += values.constants.len();
    }
    Ok(())
}

/// GL leaves the values in a block without a buffer undefined, but the draw still happens.
#[cold]
pub(super) fn zeros(ctx: &mut Context) -> Result<BufferRange> {
    let size = limits::of(&ctx.state).uniform_block_size;
    let buffer = match ctx.state.programs.zeros.take() {
        Some(buffer) => buffer,
        None => buffer::storage::create(&mut ctx.connection, size as usize, BufferUsage::default())?,
    };
    Ok(BufferRange { buffer: ctx.state.programs.zeros.insert(buffer).handle(), offset: 0, size })
}

/// Binds the ranges of buffers that the program's blocks use.
pub fn emit_blocks(ctx: &mut Context) -> Result {
    let mut ranges = heapless::Vec::<BufferRange, UNIFORM_BUFFERS>::new();
    let limit = limits::of(&ctx.state).uniform_block_size;
    for (executable, _) in &ctx.state.programs.parts {
        let bindings = &executable.values.borrow().uniform_bindings;
        for &block in &executable.reflection().uniform_block_slots {
            let range = ctx.state.buffers.uniform[bindings[block as usize] as usize].range();
            let range = BufferRange { size: range.size.min(limit), ..range };
            ranges.push(range).or(Err(InvalidOperation("the programs have too many uniform blocks")))?;
        }
    }
    for range in ranges.iter_mut().filter(|range| range.buffer.is_null()) {
        *range = zeros(ctx)?;
    }
    tracker::set_uniform_buffers(ctx, &ranges);
    if ctx.state.programs.has_storage { storage::emit(ctx) } else { Ok(()) }
}
