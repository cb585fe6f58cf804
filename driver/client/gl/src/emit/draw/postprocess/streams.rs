//! Post-processes a draw whose vertex streams above 0 are captured or counted.
//!
//! A recording holds one stream. So the draw also runs as it is, with the rasteriser off, for the device to capture and
//! count. Only that run writes to memory, and it comes last, so that all read the same.

use mgpipe_core::state::Topology;

use super::assemble::{self, Primitives};
use super::{consume, process, record, uncounted};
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
    ctx.state.draws.coverage.pass.key.drops_writes = true;
    let recorded = uncounted(ctx, |ctx| record_streams(ctx, draw, &streams));
    ctx.state.draws.coverage.pass.key.drops_writes = false;
    let (primitives, counts) = recorded?;

    draw_unseen(ctx, draw)?;
    query::count_primitives(&ctx.state, primitives.basic_count());
    for (stream, count) in streams.into_iter().zip(counts) {
        query::add_at(&ctx.state, GENERATED + stream, count);
    }
    uncounted(ctx, |ctx| consume(ctx, &primitives))
}
