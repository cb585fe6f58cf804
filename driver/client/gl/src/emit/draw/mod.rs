//! The draw verb. [`draw`] sends one record if the device can take the draw as it is, and otherwise leaves it to
//! [`lower`] or [`postprocess`]. Small draws from the CPU's memory are first offered to [`merge`], and those from
//! buffers to [`join`].

pub mod coverage;
pub mod indirect;
mod join;
pub mod lower;
pub mod merge;
mod outline;
mod parameters;
pub mod pieces;
pub mod postprocess;
mod rules;
mod target_copy;

use mgpipe_core::state::{Assembly, DrawRange, IndexType};
use mgpipe_glsl::Lacks;

use super::buffer::persistent;
use super::query::{condition, statistics};
use super::vertex::feed;
use super::{program, tracker};
use crate::emit::prelude::*;
use crate::state::draw::merge::{Kind, set_kind};
use crate::state::draw::native::{native_assembly, native_range};
use crate::state::draw::primitive::Mode;
use crate::state::draw::{Draw, set_primitive};
use crate::state::{self, vertex};

/// A change to any of these may change which draws are errors, or need lowering.
const DECIDES_RULES: Dirty = Dirty::FRAMEBUFFER.union(Dirty::PROGRAM).union(Dirty::CHECKS);
/// What the table of emitters brings up to date.
const EMITTED: Dirty = Dirty::all().difference(Dirty::VERTICES).difference(Dirty::CHECKS);

#[inline(always)]
fn bring_up_to_date(ctx: &mut Context) -> Result {
    tracker::activate(ctx);
    if ctx.state.dirty.intersects(DECIDES_RULES) {
        ctx.state.dirty |= Dirty::CHECKS;
    }
    tracker::emit(ctx, EMITTED)?;
    if ctx.state.dirty.contains(Dirty::CHECKS) { update_rules(ctx) } else { Ok(()) }
}

fn update_rules(ctx: &mut Context) -> Result {
    rules::update(&mut ctx.state)?;
    // Such a draw may count or capture here, where the server's verdict is not known.
    if !ctx.state.draws.rules.is_plain {
        condition::settle(ctx);
    }
    Ok(())
}

/// Makes every check that does not depend on a draw's vertices, and pushes the state.
#[inline(always)]
pub fn prepare(ctx: &mut Context, mode: Mode) -> Result {
    set_kind(&mut ctx.state, Kind::Other);
    push_and_check(ctx, mode)
}

#[inline(always)]
fn push_and_check(ctx: &mut Context, mode: Mode) -> Result {
    vertex::require_array(&ctx.state)?;
    if ctx.state.draws.rules.is_plain {
        set_primitive(&mut ctx.state, mode.row().basic);
    }
    bring_up_to_date(ctx)?;
    if ctx.state.draws.rules.watches {
        persistent::send_to_shaders(ctx);
    }
    if ctx.state.draws.rules.is_ready_for(mode) { Ok(()) } else { rules::check_mode(&ctx.state, mode) }
}

pub fn draw(ctx: &mut Context, draw: &Draw) -> Result {
    tracker::activate(ctx);
    let is_unchanged = ctx.state.dirty.is_empty();
    let is_ready = is_repeated(ctx, draw) || make_ready(ctx, draw)?;
    if is_ready && join::suits(draw) && join::add(ctx, draw, is_unchanged)? {
        return Ok(());
    }
    if is_ready
        && let [run] = draw.runs
        && let Some((assembly, index_count)) = native_assembly(&ctx.state, draw)
        && let Some(range) = native_range(draw.index_type, index_count, run)
    {
        ctx.connection.pipe.draw(&draw.call(assembly), &[range]);
        program::storage::note_writes(&mut ctx.state);
        return Ok(());
    }
    draw_lowered(ctx, draw)
}

/// Whether nothing has changed since the last draw, and this one passes the same checks.
#[inline(always)]
fn is_repeated(ctx: &Context, draw: &Draw) -> bool {
    let state = &ctx.state;
    state.dirty.is_empty()
        && state.draws.rules.is_ready_for(draw.mode)
        && !does_nothing(state, draw)
        && state.shared.buffer_watch.mapped.get() == 0
        && !state.device.settings.verify
        && (!state.draws.rules.watches || persistent::is_loaded(ctx, draw))
}

#[inline(never)]
fn make_ready(ctx: &mut Context, draw: &Draw) -> Result<bool> {
    let batch = ctx.state.draws.rules.watches.then(|| ctx.connection.pipe.unpublished_batch()).flatten();
    prepare(ctx, draw.mode)?;
    if ctx.state.draws.rules.watches && !persistent::is_loaded(ctx, draw) {
        persistent::send_to_draw(ctx, draw, batch)?;
    }
    bind_vertices(ctx, draw)
}

#[inline(never)]
fn draw_lowered(ctx: &mut Context, draw: &Draw) -> Result {
    if does_nothing(&ctx.state, draw) {
        return Ok(());
    }
    if state::program::interface(&ctx.state).is_some_and(|program| program.wants.contains(Lacks::DRAW_PARAMETERS)) {
        return parameters::each_run(ctx, draw, |ctx, draw| bring_up_to_date(ctx).and_then(|()| draw_runs(ctx, draw)));
    }
    draw_runs(ctx, draw)
}

fn draw_runs(ctx: &mut Context, draw: &Draw) -> Result {
    let is_postprocessed = postprocess::is_needed(&ctx.state, draw);
    // Post-processing counts a lone vertex stage's draw by itself.
    if state::query::counts_statistics(&ctx.state) && (!is_postprocessed || ctx.state.draws.rules.amplifies()) {
        statistics::count_draw(ctx, draw)?;
    }
    if is_postprocessed { postprocess::draw(ctx, draw) } else { lower::draw(ctx, draw) }
}

#[inline]
fn does_nothing(state: &GlState, draw: &Draw) -> bool {
    state.draws.rules.inputs.is_none() || draw.instances == 0 || state.queries.discards
}

/// After [`prepare`], makes the last checks and binds the vertices. Returns [`native_assembly`] if that is all it takes.
fn ready_assembly(ctx: &mut Context, draw: &Draw) -> Result<Option<(Assembly, usize)>> {
    Ok(if bind_vertices(ctx, draw)? { native_assembly(&ctx.state, draw) } else { None })
}

/// Gives `false` if the draw needs more than a record, whatever its indices are.
#[inline(always)]
fn bind_vertices(ctx: &mut Context, draw: &Draw) -> Result<bool> {
    if ctx.state.shared.buffer_watch.mapped.get() != 0 {
        rules::check_maps(&ctx.state.vertices.bound.borrow(), draw.index_type != IndexType::None)?;
    }
    let Some(inputs) = ctx.state.draws.rules.inputs.filter(|_| !does_nothing(&ctx.state, draw)) else {
        return Ok(false);
    };
    if ctx.state.device.settings.verify {
        rules::verify(&ctx.state)?;
        tracker::verify(ctx, inputs)?;
    }
    let draws = &ctx.state.draws;
    let is_plain = draws.rules.is_ready_for(draw.mode)
        || draws.rules.is_plain && draws.polygon_pass == Default::default() && draws.primitive == draw.mode.row().basic;
    Ok(is_plain && (!ctx.state.dirty.contains(Dirty::VERTICES) || feed::bind(ctx, inputs)?))
}

/// Sends a draw that has been lowered, in as many records as it takes.
fn send(ctx: &mut Context, draw: &Draw, assembly: Assembly, ranges: &[DrawRange]) -> Result {
    let outcome = pieces::send(ctx, &draw.call(assembly), ranges);
    program::storage::note_writes(&mut ctx.state);
    outcome
}
