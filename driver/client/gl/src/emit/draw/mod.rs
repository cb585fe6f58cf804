//! Draws. Every entry point ends in [`draw`], which sends one record if the device can take the draw as it is, and
//! otherwise leaves it to [`lower`].

pub mod coverage;
pub mod indirect;
pub mod lower;
pub mod outline;
pub mod pieces;
pub mod postprocess;
pub mod target_copy;

use mgpipe_core::state::{Assembly, DrawRange, IndexType, PolygonMode, Topology};

use super::render::device_provokes_first;
use super::vertex::feed;
use super::{blending, program, tracker};
use crate::api::bits;
use crate::emit::prelude::*;
use crate::state::draw::primitive::Mode;
use crate::state::draw::{Draw, Rules, Run};
use crate::state::enable::Capability;
use crate::state::{feedback, framebuffer, query, vertex};

/// A change to any of these may change which draws are errors, or need lowering.
const DECIDES_RULES: Dirty = Dirty::FRAMEBUFFER.union(Dirty::PROGRAM).union(Dirty::RENDER_STATE).union(Dirty::CHECKS);
/// What the table of emitters brings up to date.
pub const EMITTED: Dirty = Dirty::all().difference(Dirty::VERTICES).difference(Dirty::CHECKS);

/// The index that ends a primitive, if any of this type can.
#[inline]
pub fn restart_index(state: &GlState, index_type: IndexType) -> Option<u32> {
    let largest = ((1_u64 << (8 * index_type.bytes())) - 1) as u32;
    match index_type {
        IndexType::None => None,
        _ if state.enabled(Capability::FixedPrimitiveRestart) => Some(largest),
        _ => Some(state.draws.restart_index)
            .filter(|&index| state.enabled(Capability::PrimitiveRestart) && index <= largest),
    }
}

fn check_blending(state: &GlState) -> Result {
    let (target, outputs) = (framebuffer::facts(state), &state.color.outputs);
    let blended = u32::from(state.enabled_mask(Capability::Blend)) & u32::from(target.colors);
    let is_dual = || bits(blended).any(|index| outputs[index].uses_second_color());
    require(
        target.colors <= 1 || target.is_front_and_back || !is_dual(),
        InvalidOperation("dual-source blending has one draw buffer"),
    )
}

fn update_rules(state: &mut GlState) -> Result {
    check_blending(state)?;
    blending::check(state)?;
    let program = program::interface(state).copied();
    let inputs = program.map(|program| program.inputs);
    if inputs != state.draws.rules.inputs {
        state.dirty |= Dirty::VERTICES;
    }
    let geometry = program.and_then(|program| program.geometry);
    let has_flat_varyings = program.is_some_and(|program| program.has_flat_varyings);
    let tessellation = program.and_then(|program| program.tessellation);
    let lacks_convention = device_provokes_first(state) != state.provokes_first;
    let is_rasterized = !state.enabled(Capability::RasterizerDiscard);
    let turns = lacks_convention && has_flat_varyings && is_rasterized && geometry.is_none() && tessellation.is_none();
    let takes_triangles = matches!(geometry, Some((Topology::Triangles | Topology::TrianglesAdjacency, _)));
    let reorders = lacks_convention && (takes_triangles || feedback::is_capturing(state)) && tessellation.is_none();
    let is_plain = !(turns || reorders || postprocess::may_be_needed(state))
        && state.polygon.modes == [PolygonMode::Fill; 2]
        && !feedback::is_capturing(state)
        && !query::counts_primitives(state)
        && pieces::outputs(state).is_none()
        && !coverage::applies(state)
        && !state.shared.buffer_watch.has_persistent();
    state.draws.rules = Rules { inputs, is_plain, turns, reorders, geometry, tessellation };
    state.dirty -= Dirty::CHECKS;
    Ok(())
}

/// Tells the program what the rasteriser will get.
#[inline]
pub fn set_primitive(state: &mut GlState, primitive: Topology) {
    state.dirty.update(Dirty::PROGRAM | Dirty::RENDER_STATE, &mut state.draws.primitive, primitive);
}

#[inline]
pub fn bring_up_to_date(ctx: &mut Context) -> Result {
    tracker::take_turn(ctx);
    if ctx.state.dirty.intersects(DECIDES_RULES) {
        ctx.state.dirty |= Dirty::CHECKS;
    }
    tracker::emit(ctx, EMITTED)?;
    if ctx.state.dirty.contains(Dirty::CHECKS) { update_rules(&mut ctx.state) } else { Ok(()) }
}

#[cold]
fn check_maps(state: &GlState, is_indexed: bool) -> Result {
    let array = state.vertices.bound.borrow();
    let arrays = array.arrays();
    let buffers = bits(arrays.enabled).map(|index| &arrays.binding_of(index).buffer);
    let is_mapped = buffers.chain(is_indexed.then_some(&arrays.indices)).flatten().any(|it| it.borrow().is_mapped());
    require(!is_mapped, InvalidOperation("a buffer that the draw reads is mapped"))
}

/// Makes every check that does not depend on a draw's vertices, and pushes the state.
#[inline]
pub fn prepare(ctx: &mut Context, mode: Mode) -> Result {
    vertex::require_array(&ctx.state)?;
    if ctx.state.draws.rules.is_plain {
        set_primitive(&mut ctx.state, mode.row().basic);
    }
    bring_up_to_date(ctx)?;
    let Rules { geometry, tessellation, .. } = ctx.state.draws.rules;
    require(tessellation.is_some() == (mode == Mode::Patches), InvalidOperation("patches go with tessellation"))?;
    if let Some((input, _)) = geometry {
        let fits = tessellation.unwrap_or(mode.row().list) == input && mode.row().native.is_some();
        require(fits, InvalidOperation("the geometry shader takes other primitives"))?;
    }
    if ctx.state.draws.rules.is_plain {
        Ok(())
    } else {
        let fits = ctx.state.feedback.accepts(output_primitive(&ctx.state, mode));
        require(fits, InvalidOperation("transform feedback captures other primitives"))
    }
}

/// What leaves the last vertex-processing stage.
pub fn output_primitive(state: &GlState, mode: Mode) -> Topology {
    let Rules { geometry, tessellation, .. } = state.draws.rules;
    geometry.map(|(_, output)| output).or(tessellation).unwrap_or(mode.row().basic)
}

#[inline]
pub fn draw(ctx: &mut Context, draw: &Draw) -> Result {
    prepare(ctx, draw.mode)?;
    if let Some((assembly, index_count)) = ready_assembly(ctx, draw)?
        && let [run] = draw.runs
        && let Some(range) = native_range(draw.index_type, index_count, run)
    {
        ctx.connection.pipe.draw(&draw.call(assembly), &[range]);
        program::storage::note_writes(&mut ctx.state);
        return Ok(());
    }
    if does_nothing(&ctx.state, draw) {
        return Ok(());
    }
    if postprocess::is_needed(&ctx.state, draw) { postprocess::draw(ctx, draw) } else { lower::draw(ctx, draw) }
}

#[inline]
fn does_nothing(state: &GlState, draw: &Draw) -> bool {
    state.draws.rules.inputs.is_none() || draw.instances == 0 || state.queries.discards
}

/// After [`prepare`], makes the last checks and binds the vertices. Returns [`native_assembly`] if that is all it takes.
#[inline(always)]
pub fn ready_assembly(ctx: &mut Context, draw: &Draw) -> Result<Option<(Assembly, usize)>> {
    if ctx.state.shared.buffer_watch.mapped.get() != 0 {
        check_maps(&ctx.state, draw.index_type != IndexType::None)?;
    }
    let Some(inputs) = ctx.state.draws.rules.inputs.filter(|_| !does_nothing(&ctx.state, draw)) else {
        return Ok(None);
    };
    if ctx.state.device.settings.verify {
        tracker::verify(ctx, inputs)?;
    }
    let is_ready = ctx.state.draws.rules.is_plain
        && ctx.state.draws.polygon_pass == Default::default()
        && ctx.state.draws.primitive == draw.mode.row().basic
        && (!ctx.state.dirty.contains(Dirty::VERTICES) || feed::bind(ctx, inputs)?);
    Ok(if is_ready { native_assembly(&ctx.state, draw) } else { None })
}

pub fn restarts_natively(state: &GlState, mode: Mode) -> bool {
    !mode.is_list() || mode != Mode::Patches && state.can(Ability::LIST_RESTART)
}

/// How the device would assemble the draw as it stands, and the length of its index buffer, if it can.
#[inline(always)]
pub fn native_assembly(state: &GlState, draw: &Draw) -> Option<(Assembly, usize)> {
    let (topology, _) = draw.mode.row().native.filter(|&(_, needs)| state.can(needs))?;
    let mut assembly = Assembly { topology, index_type: draw.index_type, ..Default::default() };
    if draw.index_type == IndexType::None {
        return Some((assembly, usize::MAX));
    }
    if let Some(index) = restart_index(state, draw.index_type) {
        let is_native = index.trailing_ones() == 8 * draw.index_type.bytes();
        assembly.restart = (is_native && restarts_natively(state, draw.mode)).then_some(true)?;
    }
    let array = state.vertices.bound.borrow();
    let buffer = array.indices()?.borrow();
    assembly.index_buffer = buffer.handle().non_null()?;
    let has_type = draw.index_type != IndexType::U8 || state.can(Ability::INDEX_U8);
    has_type.then(|| (assembly, buffer.size() >> draw.index_type.bytes().trailing_zeros()))
}

/// The part of a run that lies in its index buffer, unless it is misaligned.
#[inline]
pub fn native_range(index_type: IndexType, index_count: usize, run: &Run) -> Option<DrawRange> {
    let shift = index_type.bytes().max(1).trailing_zeros();
    let first = (run.start >> shift).min(index_count);
    let count = (run.count as usize).min(index_count - first) as u32;
    (run.start.trailing_zeros() >= shift).then_some(DrawRange {
        first: first as u32,
        count,
        base_vertex: run.base_vertex,
    })
}

/// Sends a draw that has been lowered, in as many records as it takes.
pub fn send(ctx: &mut Context, draw: &Draw, assembly: Assembly, ranges: &[DrawRange]) -> Result {
    let outcome = pieces::send(ctx, &draw.call(assembly), ranges);
    program::storage::note_writes(&mut ctx.state);
    outcome
}
