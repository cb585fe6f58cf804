//! Runs the device's queries. Its counts of primitives, which several GL queries may share, are kept here.

pub mod object;
pub mod suspend;

use mgpipe_core::state::QueryKind;

use crate::emit::prelude::*;
use crate::state::feedback;
use crate::state::query::object::Query;
use crate::state::query::stream_count;
use crate::state::query::target::{GENERATED, OVERFLOWS, STREAMS, TALLIES, Target, WRITTEN};
use suspend::add;

/// Whether draws must report their primitives to [`count_primitives`].
pub fn counts_primitives(state: &GlState) -> bool {
    state.queries.active[GENERATED].is_some() && !state.can(Ability::PRIMITIVES_GENERATED_QUERY)
}

pub fn count_primitives(state: &mut GlState, primitives: usize) {
    if counts_primitives(state) {
        add(state, Target::PrimitivesGenerated, primitives);
    }
}

/// Whether a query would notice the device being given more primitives than the application drew.
pub fn device_counts_primitives(state: &GlState) -> bool {
    !state.queries.counts.is_empty()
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
pub fn recount(ctx: &mut Context) -> Result {
    while let Some(count) = ctx.state.queries.counts.pop() {
        object::end(ctx, &count);
    }
    for kind in
        [Target::PrimitivesGenerated, Target::PrimitivesWritten].map(|it| it.kind(&ctx.state)).into_iter().flatten()
    {
        for stream in 0..stream_count(&ctx.state) {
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
