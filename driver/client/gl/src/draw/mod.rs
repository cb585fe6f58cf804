//! Draws. Every entry point ends in [`draw`], which sends one record if the device can take the draw as it is, and
//! otherwise leaves it to [`lower`].

pub mod commands;
pub mod coverage;
pub mod indirect;
pub mod lower;
pub mod outline;
pub mod pieces;
pub mod postprocess;
pub mod primitive;
mod target_copy;

use mgpipe_core::limits::COLOR_ATTACHMENTS;
use mgpipe_core::state::{Assembly, DrawRange, IndexType, PolygonMode, Topology};
pub use primitive::Mode;

use crate::buffer::persistent;
use crate::prelude::*;
use crate::state::enable::Capability;
use crate::state::render::device_provokes_first;
use crate::state::{blending, color_outputs};
use crate::vertex::feed::{self, Inputs};
use crate::{bits, compat, feedback, framebuffer, program, query, tracker, vertex};

/// A change to any of these may change which draws are errors, or need lowering.
const DECIDES_RULES: Dirty = Dirty::FRAMEBUFFER.union(Dirty::PROGRAM).union(Dirty::RENDER_STATE).union(Dirty::CHECKS);
/// What the table of emitters brings up to date.
const EMITTED: Dirty = Dirty::all().difference(Dirty::VERTICES).difference(Dirty::CHECKS);

/// Consecutive vertices or indices.
#[derive(Clone, Copy, PartialEq)]
pub struct Run {
    /// The first vertex; or the first index's offset in its buffer, or its address.
    pub start: usize,
    pub count: u32,
    pub base_vertex: i32,
}

#[derive(Clone, Copy)]
pub struct Draw<'a> {
    pub mode: Mode,
    pub index_type: IndexType,
    pub runs: &'a [Run],
    pub instances: u32,
    pub first_instance: u32,
}

impl<'a> Draw<'a> {
    pub fn arrays(mode: Mode, runs: &'a [Run]) -> Self {
        Self { mode, index_type: IndexType::None, runs, instances: 1, first_instance: 0 }
    }

    #[inline]
    fn call(&self, assembly: Assembly) -> calls::Draw {
        calls::Draw { assembly, instances: self.instances, first_instance: self.first_instance }
    }
}

/// What the state at the last check allows.
#[derive(Default)]
struct Rules {
    /// `None` if there is no program, so that draws do nothing.
    inputs: Option<Inputs>,
    /// Whether the modes that the device has need nothing more than a record.
    is_plain: bool,
    /// Whether primitives must be turned for the device to take flat values from the right vertex.
    turns: bool,
    /// Whether a geometry shader or transform feedback would get a strip's or a fan's corners in the device's order.
    reorders: bool,
    geometry: Option<(Topology, Topology)>,
    /// What tessellation gives.
    tessellation: Option<Topology>,
}

impl Rules {
    /// Whether shaders decide how many primitives there are, and of what vertices.
    fn amplifies(&self) -> bool {
        self.geometry.is_some() || self.tessellation.is_some()
    }
}

#[derive(Default)]
pub struct State {
    rules: Rules,
    pub restart_index: u32,
    pub coverage: coverage::State,
    pub color_outputs: Option<color_outputs::Plan>,
    pub piece: pieces::Piece,
    target_copies: [Option<target_copy::TargetCopy>; COLOR_ATTACHMENTS],
    pub postprocess: postprocess::State,
    scratch: lower::Scratch,
    runs: Vec<Run>,
}

/// The index that ends a primitive, if any of this type can.
#[inline]
pub fn restart_index(ctx: &Context, index_type: IndexType) -> Option<u32> {
    let largest = ((1_u64 << (8 * index_type.bytes())) - 1) as u32;
    match index_type {
        IndexType::None => None,
        _ if ctx.enabled(Capability::FixedPrimitiveRestart) => Some(largest),
        _ => {
            Some(ctx.draws.restart_index).filter(|&index| ctx.enabled(Capability::PrimitiveRestart) && index <= largest)
        }
    }
}

fn check_blending(ctx: &Context) -> Result {
    let (target, outputs) = (framebuffer::facts(ctx), &ctx.state.color.outputs);
    let blended = u32::from(ctx.enabled_mask(Capability::Blend)) & u32::from(target.colors);
    let is_dual = || bits(blended).any(|index| outputs[index].uses_second_color());
    require(
        target.colors <= 1 || target.is_front_and_back || !is_dual(),
        InvalidOperation("dual-source blending has one draw buffer"),
    )
}

fn update_rules(ctx: &mut Context) -> Result {
    check_blending(ctx)?;
    blending::check(ctx)?;
    let program = program::interface(ctx).copied();
    let inputs = program.map(|program| program.inputs);
    if inputs != ctx.draws.rules.inputs {
        ctx.dirty |= Dirty::VERTICES;
    }
    let geometry = program.and_then(|program| program.geometry);
    let has_flat_varyings = program.is_some_and(|program| program.has_flat_varyings);
    let tessellation = program.and_then(|program| program.tessellation);
    let lacks_convention = device_provokes_first(ctx) != ctx.state.provokes_first;
    let is_rasterized = !ctx.enabled(Capability::RasterizerDiscard);
    let turns = lacks_convention && has_flat_varyings && is_rasterized && geometry.is_none() && tessellation.is_none();
    let takes_triangles = matches!(geometry, Some((Topology::Triangles | Topology::TrianglesAdjacency, _)));
    let reorders = lacks_convention && (takes_triangles || feedback::is_capturing(ctx)) && tessellation.is_none();
    let is_plain = !(turns || reorders || postprocess::may_be_needed(ctx))
        && ctx.state.polygon.modes == [PolygonMode::Fill; 2]
        && !feedback::is_capturing(ctx)
        && !query::counts_primitives(ctx)
        && pieces::outputs(ctx).is_none()
        && !coverage::applies(ctx)
        && !persistent::exist(ctx);
    ctx.draws.rules = Rules { inputs, is_plain, turns, reorders, geometry, tessellation };
    ctx.dirty -= Dirty::CHECKS;
    Ok(())
}

/// Tells the program what the rasteriser will get.
#[inline]
fn set_primitive(ctx: &mut Context, primitive: Topology) {
    ctx.dirty.update(Dirty::PROGRAM | Dirty::RENDER_STATE, &mut ctx.tracker.primitive, primitive);
}

#[inline]
fn bring_up_to_date(ctx: &mut Context) -> Result {
    tracker::take_turn(ctx);
    if ctx.dirty.intersects(DECIDES_RULES) {
        ctx.dirty |= Dirty::CHECKS;
    }
    tracker::emit(ctx, EMITTED)?;
    if ctx.dirty.contains(Dirty::CHECKS) { update_rules(ctx) } else { Ok(()) }
}

#[cold]
fn check_maps(ctx: &Context, is_indexed: bool) -> Result {
    let array = ctx.vertices.bound.borrow();
    let arrays = array.arrays();
    let buffers = bits(arrays.enabled).map(|index| &arrays.binding_of(index).buffer);
    let is_mapped = buffers.chain(is_indexed.then_some(&arrays.indices)).flatten().any(|it| it.borrow().is_mapped());
    require(!is_mapped, InvalidOperation("a buffer that the draw reads is mapped"))
}

/// Makes every check that does not depend on a draw's vertices, and pushes the state.
#[inline]
pub fn prepare(ctx: &mut Context, mode: Mode) -> Result {
    vertex::require_array(ctx)?;
    if ctx.draws.rules.is_plain {
        set_primitive(ctx, mode.row().basic);
    }
    bring_up_to_date(ctx)?;
    let Rules { geometry, tessellation, .. } = ctx.draws.rules;
    require(tessellation.is_some() == (mode == Mode::Patches), InvalidOperation("patches go with tessellation"))?;
    if let Some((input, _)) = geometry {
        let fits = tessellation.unwrap_or(mode.row().list) == input && mode.row().native.is_some();
        require(fits, InvalidOperation("the geometry shader takes other primitives"))?;
    }
    if ctx.draws.rules.is_plain { Ok(()) } else { feedback::check_primitive(ctx, output_primitive(ctx, mode)) }
}

/// What leaves the last vertex-processing stage.
fn output_primitive(ctx: &Context, mode: Mode) -> Topology {
    let Rules { geometry, tessellation, .. } = ctx.draws.rules;
    geometry.map(|(_, output)| output).or(tessellation).unwrap_or(mode.row().basic)
}

#[inline]
pub fn draw(ctx: &mut Context, draw: &Draw) -> Result {
    if ctx.compat.lists.is_capturing {
        return compat::arrays::as_vertices(ctx, draw);
    }
    prepare(ctx, draw.mode)?;
    if let Some((assembly, index_count)) = ready_assembly(ctx, draw)?
        && let [run] = draw.runs
        && let Some(range) = native_range(draw.index_type, index_count, run)
    {
        ctx.connection.pipe.draw(&draw.call(assembly), &[range]);
        program::storage::note_writes(ctx);
        return Ok(());
    }
    if does_nothing(ctx, draw) {
        return Ok(());
    }
    if postprocess::is_needed(ctx, draw) { postprocess::draw(ctx, draw) } else { lower::draw(ctx, draw) }
}

#[inline]
fn does_nothing(ctx: &Context, draw: &Draw) -> bool {
    ctx.draws.rules.inputs.is_none() || draw.instances == 0 || ctx.queries.discards
}

/// After [`prepare`], makes the last checks and binds the vertices. Returns [`native_assembly`] if that is all it takes.
#[inline(always)]
fn ready_assembly(ctx: &mut Context, draw: &Draw) -> Result<Option<(Assembly, usize)>> {
    if ctx.shared.buffer_watch.mapped.get() != 0 {
        check_maps(ctx, draw.index_type != IndexType::None)?;
    }
    let Some(inputs) = ctx.draws.rules.inputs.filter(|_| !does_nothing(ctx, draw)) else { return Ok(None) };
    if ctx.device.settings.verify {
        tracker::verify(ctx, inputs)?;
    }
    let is_ready = ctx.draws.rules.is_plain
        && ctx.tracker.polygon_pass == Default::default()
        && ctx.tracker.primitive == draw.mode.row().basic
        && (!ctx.dirty.contains(Dirty::VERTICES) || feed::bind(ctx, inputs)?);
    Ok(if is_ready { native_assembly(ctx, draw) } else { None })
}

fn restarts_natively(ctx: &Context, mode: Mode) -> bool {
    !mode.is_list() || mode != Mode::Patches && ctx.can(Ability::LIST_RESTART)
}

/// How the device would assemble the draw as it stands, and the length of its index buffer, if it can.
#[inline(always)]
fn native_assembly(ctx: &Context, draw: &Draw) -> Option<(Assembly, usize)> {
    let (topology, _) = draw.mode.row().native.filter(|&(_, needs)| ctx.can(needs))?;
    let mut assembly = Assembly { topology, index_type: draw.index_type, ..Default::default() };
    if draw.index_type == IndexType::None {
        return Some((assembly, usize::MAX));
    }
    if let Some(index) = restart_index(ctx, draw.index_type) {
        let is_native = index.trailing_ones() == 8 * draw.index_type.bytes();
        assembly.restart = (is_native && restarts_natively(ctx, draw.mode)).then_some(true)?;
    }
    let array = ctx.vertices.bound.borrow();
    let buffer = array.indices()?.borrow();
    assembly.index_buffer = buffer.handle().non_null()?;
    let has_type = draw.index_type != IndexType::U8 || ctx.can(Ability::INDEX_U8);
    has_type.then(|| (assembly, buffer.size() >> draw.index_type.bytes().trailing_zeros()))
}

/// The part of a run that lies in its index buffer, unless it is misaligned.
#[inline]
fn native_range(index_type: IndexType, index_count: usize, run: &Run) -> Option<DrawRange> {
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
fn send(ctx: &mut Context, draw: &Draw, assembly: Assembly, ranges: &[DrawRange]) -> Result {
    let outcome = pieces::send(ctx, &draw.call(assembly), ranges);
    program::storage::note_writes(ctx);
    outcome
}
