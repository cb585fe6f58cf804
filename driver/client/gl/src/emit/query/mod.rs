//! Runs the device's queries. Its counts of primitives, which several GL queries may share, are kept here.

pub mod condition;
pub mod object;
pub mod statistics;
pub mod suspend;

use mgpipe_core::state::QueryKind;

use crate::emit::prelude::*;
use crate::state::feedback;
use crate::state::query::object::Query;
use crate::state::query::streams_on_device;
use crate::state::query::target::{GENERATED, OVERFLOWS, STREAMS, TALLIES, Target, WRITTEN};

/// Makes a query the active one in its place.
pub fn activate(ctx: &mut Context, place: usize, query: &Object<Query>) -> Result {
    if place < GENERATED {
        query.borrow_mut().begin(ctx)?;
    }
    ctx.state.queries.active[place] = Some(query.clone());
    ctx.state.dirty |= Dirty::CHECKS;
    if place < GENERATED { Ok(()) } else { recount(ctx) }
}

/// Ends the query that is active in a place, if any is.
pub fn deactivate(ctx: &mut Context, place: usize) -> Result {
    let Some(query) = ctx.state.queries.active[place].take() else { return Ok(()) };
    ctx.state.dirty |= Dirty::CHECKS;
    if place >= GENERATED {
        return recount(ctx);
    }
    query.borrow_mut().end(ctx);
    Ok(())
}

/// Runs `work` while the device counts no primitives as generated or written.
pub fn without_counting_primitives(ctx: &mut Context, work: impl FnOnce(&mut Context) -> Result) -> Result {
    while let Some(count) = ctx.state.queries.counts.pop() {
        object::end(ctx, &count);
    }
    work(ctx).and(recount(ctx))
}

/// The places of the queries that depend on one of the device's counts of primitives.
fn listeners(kind: QueryKind, stream: usize, is_capturing: bool) -> impl Iterator<Item = usize> {
    let is_written = kind == QueryKind::PrimitivesWritten;
    let own = [Some(if is_written { WRITTEN } else { GENERATED } + stream), is_written.then_some(TALLIES + stream)];
    let overflows = [OVERFLOWS + stream, OVERFLOWS + STREAMS].into_iter().filter(move |_| is_capturing);
    own.into_iter().flatten().chain(overflows)
}

/// The device runs one count of each kind and stream at a time, which several queries may want. So when those change,
/// every count ends, and each that is still wanted begins anew as a part of all that want it.
fn recount(ctx: &mut Context) -> Result {
    while let Some(count) = ctx.state.queries.counts.pop() {
        object::end(ctx, &count);
    }
    for kind in
        [Target::PrimitivesGenerated, Target::PrimitivesWritten].map(|it| it.kind(&ctx.state)).into_iter().flatten()
    {
        for stream in 0..streams_on_device(&ctx.state) {
            let places = listeners(kind, stream, feedback::is_capturing(&ctx.state));
            let queries: Vec<_> = places.filter_map(|place| ctx.state.queries.active[place].clone()).collect();
            if !queries.is_empty() {
                let count = object::create(ctx, kind, stream)?;
                object::begin(ctx, &count);
                queries.iter().for_each(|query| query.borrow_mut().add_count(kind, &count));
                ctx.state.queries.counts.push(count);
            }
        }
    }
    Ok(())
}

/// Has these queries, one for each stream from the first, add up the primitives written, and no others. It is also
/// called whenever transform feedback starts or stops capturing.
pub fn set_tallies(ctx: &mut Context, tallies: &[Object<Query>]) -> Result {
    (0..STREAMS).for_each(|stream| ctx.state.queries.active[TALLIES + stream] = tallies.get(stream).cloned());
    recount(ctx)
}
