//! Post-processes a draw whose vertex streams above 0 are captured or counted.
//!
//! A recording holds one stream. So the draw also runs as it is, with the rasteriser off, for the device to capture and
//! count. Only that run writes to memory, and it comes last, so that all read the same. A device that has one
//! stream runs the draw for each in turn, and the front end captures and counts them.

use mgpipe_core::state::Topology;

use super::assemble::{self, Primitives};
use super::{consume, count, process, record, uncounted};
use crate::emit;
use crate::emit::draw::lower;
use crate::emit::prelude::*;
use crate::state::draw::Draw;
use crate::state::enable::Capability;
use crate::state::query::target::{GENERATED, STREAMS};
use crate::state::{feedback, program, query};

/// The streams above 0 whose generated primitives a query counts.
fn counted(state: &GlState) -> impl Iterator<Item = usize> {
    (1..STREAMS).filter(|stream| state.queries.active[GENERATED + stream].is_some())
}

/// Whether the application would notice the loss of the streams above 0, which only points can go to.
pub fn are_watched(state: &GlState) -> bool {
    let Some(program) = program::interface(state) else { return false };
    let is_captured = feedback::is_capturing(state) && program.feedback_streams.iter().any(|&stream| stream > 0);
    matches!(program.geometry, Some((_, Topology::Points))) && (is_captured || counted(state).next().is_some())
}

/// Whether the device can capture and count all the streams.
pub fn suit_device(state: &GlState) -> bool {
    query::streams_on_device(state) == STREAMS && !query::counts_overflows(state)
}

/// Runs `work` with the shaders' writes to memory left out.
fn without_writes<T>(ctx: &mut Context, work: impl FnOnce(&mut Context) -> Result<T>) -> Result<T> {
    ctx.state.draws.coverage.pass.key.drops_writes = true;
    let outcome = uncounted(ctx, work);
    ctx.state.draws.coverage.pass.key.drops_writes = false;
    outcome
}

/// Captures and counts the streams above 0 here.
pub fn record_each(ctx: &mut Context, draw: &Draw) -> Result {
    let captured = program::interface(&ctx.state).map(|program| program.feedback_streams);
    let (captured, runs) = (captured.filter(|_| feedback::is_capturing(&ctx.state)), assemble::read_runs(ctx, draw)?);
    for stream in 1..STREAMS {
        let is_captured = captured.is_some_and(|streams| streams.contains(&(stream as u8)));
        if is_captured || counted(&ctx.state).any(|it| it == stream) {
            let (generated, written) = without_writes(ctx, |ctx| {
                let points = record::amplified(ctx, draw, &runs, stream as u8, is_captured)?;
                let (captures, list) =
                    (&points.record.captures, (0..points.len() as u32).map(|index| points.get(index)));
                Ok((
                    points.len(),
                    if is_captured { emit::feedback::append(ctx, draw, stream, captures, list)? } else { None },
                ))
            })?;
            count(&ctx.state, stream, generated, written);
        }
    }
    Ok(())
}

/// Records stream 0, and counts the points of each of `streams`.
fn record_streams(ctx: &mut Context, draw: &Draw, streams: &[usize]) -> Result<(Primitives, Vec<usize>)> {
    let mut counts = Vec::new();
    for &stream in streams {
        let runs = assemble::read_runs(ctx, draw)?;
        counts.push(record::amplified(ctx, draw, &runs, stream as u8, false)?.len());
    }
    Ok((process(ctx, draw, false)?, counts))
}

fn draw_unseen(ctx: &mut Context, draw: &Draw) -> Result {
    let set_discard = |state: &mut GlState, discards| {
        state.enables.set(Capability::RasterizerDiscard, discards);
        state.dirty |= Dirty::COLOR_OUTPUTS | Dirty::RENDER_STATE;
    };
    let discarded = ctx.state.enabled(Capability::RasterizerDiscard);
    set_discard(&mut ctx.state, true);
    let outcome = lower::draw(ctx, draw);
    set_discard(&mut ctx.state, discarded);
    outcome
}

pub fn draw(ctx: &mut Context, draw: &Draw) -> Result {
    let counts_here = query::counts_primitives(&ctx.state);
    let streams: Vec<_> = counted(&ctx.state).filter(|_| counts_here).collect();
    let (primitives, counts) = without_writes(ctx, |ctx| record_streams(ctx, draw, &streams))?;

    draw_unseen(ctx, draw)?;
    query::count_primitives(&ctx.state, primitives.basic_count());
    for (stream, count) in streams.into_iter().zip(counts) {
        query::add_at(&ctx.state, GENERATED + stream, count);
    }
    uncounted(ctx, |ctx| consume(ctx, &primitives))
}
