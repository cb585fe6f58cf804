//! Query objects: which are active, and the condition of conditional rendering.

pub mod group;
pub mod object;
pub mod target;

use mgpipe_glsl::Lacks;

use crate::connection::Fence;
use crate::state::prelude::*;
use crate::state::program::limits;
use object::Query;
use target::{GENERATED, OVERFLOWS, PLACES, SAMPLES, STREAMS, Target};

/// The vertex streams that the device itself captures and counts.
pub fn streams_on_device(state: &GlState) -> usize {
    if limits::lacks(state, Lacks::STREAMS) { 1 } else { STREAMS }
}

#[derive(Default)]
pub struct State {
    pub names: Names<Query>,
    pub active: [Option<Object<Query>>; PLACES],
    /// The device's counts of primitives that are running.
    pub counts: Vec<Owned<kind::Query>>,
    pub is_conditional: bool,
    /// Whether conditional rendering drops draws, clears and blits.
    pub discards: bool,
    /// The condition, while it is left to the server.
    pub unsettled: Option<Condition>,
    /// The flush that will bring the result of the last query to end.
    pub last_end: Option<Fence>,
}

/// What conditional rendering depends on.
pub struct Condition {
    pub query: Object<Query>,
    pub waits: bool,
    pub is_inverted: bool,
}

impl State {
    /// Where a query is, if it is active.
    pub fn place_of(&self, query: &Object<Query>) -> Option<usize> {
        self.active.iter().position(|active| active.as_ref() == Some(query))
    }

    pub fn is_active(&self, query: &Object<Query>) -> bool {
        self.place_of(query).is_some()
    }

    /// Whether a query would notice the device being given more primitives than the application drew.
    pub fn device_counts_primitives(&self) -> bool {
        !self.counts.is_empty()
    }
}

/// Whether a query wants primitives counted that the device cannot count.
pub fn counts_primitives(state: &GlState) -> bool {
    let served = if state.can(Ability::PRIMITIVES_GENERATED_QUERY) { streams_on_device(state) } else { 0 };
    state.queries.active[GENERATED..][served..STREAMS].iter().any(Option::is_some)
}

/// The same, for an overflow of transform feedback's buffers.
pub fn counts_overflows(state: &GlState) -> bool {
    !state.can(Ability::PRIMITIVES_GENERATED_QUERY) && state.queries.active[OVERFLOWS..].iter().any(Option::is_some)
}

/// The same, for the pipeline's statistics.
pub fn counts_statistics(state: &GlState) -> bool {
    !state.can(Ability::STATISTICS_QUERY) && state.queries.active[..SAMPLES].iter().any(Option::is_some)
}

pub fn count_primitives(state: &GlState, primitives: usize) {
    if !state.can(Ability::PRIMITIVES_GENERATED_QUERY) {
        add(state, Target::PrimitivesGenerated, primitives);
    }
}

/// Adds what was counted here to the active query of a target, for stream 0.
pub fn add(state: &GlState, target: Target, count: usize) {
    if let Some(place) = target.places().next() {
        add_at(state, place, count);
    }
}

/// Adds what was counted here to the query that is active in a place, if any is.
pub fn add_at(state: &GlState, place: usize, count: usize) {
    if let Some(query) = &state.queries.active[place] {
        query.borrow_mut().counted += count as u64;
    }
}
