//! Sorts active queries by what they would count of a draw that the driver makes for itself.

use mgpipe_core::state::Statistic;

use super::State;
use super::target::{GENERATED, OVERFLOWS, SAMPLES, TALLIES};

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

impl State {
    /// The places of a group's active queries.
    pub fn places_in(&self, group: Group) -> impl Iterator<Item = usize> {
        let is_member = move |place: &usize| group != Group::Nothing && group_of(*place) == group;
        (0..self.active.len()).filter(|&place| self.active[place].is_some()).filter(is_member)
    }

    /// Whether any query would notice a draw's primitives being replaced by others.
    pub fn watches_primitives(&self) -> bool {
        self.places_in(Group::Primitives).chain(self.places_in(Group::VertexStatistics)).next().is_some()
    }
}
