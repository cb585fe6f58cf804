//! Keeps draws that the driver makes for itself out of the application's queries.

use mgpipe_core::state::Statistic;

use super::recount;
use crate::emit::prelude::*;
use crate::state::query::target::{GENERATED, OVERFLOWS, SAMPLES, TALLIES, Target};

/// Queries that are suspended together.
#[derive(Clone, Copy, PartialEq)]
pub enum Group {
    Nothing,
    /// Those that count primitives generated or written.
    Primitives,
    /// The statistics of the stages before the rasteriser.
    VertexStatistics,
    /// Those that count samples or fragments.
    Fragments,
}

fn group_of(place: usize) -> Group {
    const FRAGMENTS: usize = Statistic::FragmentInvocations as usize;
    const COMPUTE: usize = Statistic::ComputeInvocations as usize;
    match place {
        FRAGMENTS | SAMPLES => Group::Fragments,
        COMPUTE | TALLIES..OVERFLOWS => Group::Nothing,
        ..SAMPLES => Group::VertexStatistics,
        GENERATED.. => Group::Primitives,
        _ => Group::Nothing,
    }
}

fn places(state: &GlState, group: Group) -> impl Iterator<Item = usize> {
    let is_member = move |place: &usize| group != Group::Nothing && group_of(*place) == group;
    (0..state.queries.active.len()).filter(|&place| state.queries.active[place].is_some()).filter(is_member)
}

/// Whether any query would notice a draw's primitives being replaced by others.
pub fn watches_primitives(state: &GlState) -> bool {
    places(state, Group::Primitives).chain(places(state, Group::VertexStatistics)).next().is_some()
}

/// Runs `work` while the device counts nothing for a group of queries.
pub fn without<T>(ctx: &mut Context, group: Group, work: impl FnOnce(&mut Context) -> Result<T>) -> Result<T> {
    let places: Vec<_> = places(&ctx.state, group).collect();
    let queries: Vec<_> = places.iter().filter_map(|&place| ctx.state.queries.active[place].take()).collect();
    if queries.is_empty() {
        return work(ctx);
    }
    ctx.state.dirty |= Dirty::CHECKS;
    queries.iter().filter(|_| group != Group::Primitives).for_each(|query| query.borrow_mut().end(ctx));
    let stopped = if group == Group::Primitives { recount(ctx) } else { Ok(()) };
    let result = stopped.and_then(|()| work(ctx));
    places.into_iter().zip(&queries).for_each(|(place, query)| ctx.state.queries.active[place] = Some(query.clone()));
    ctx.state.dirty |= Dirty::CHECKS;
    match group {
        Group::Primitives => recount(ctx)?,
        _ => queries.iter().try_for_each(|query| query.borrow_mut().resume(ctx))?,
    }
    result
}

/// Adds what was counted here to the active query of a target, for stream 0.
pub fn add(state: &GlState, target: Target, count: usize) {
    if let Some(query) = target.place(state, 0).ok().and_then(|place| state.queries.active[place].as_ref()) {
        query.borrow_mut().counted += count as u64;
    }
}
