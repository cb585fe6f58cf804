//! Draws that follow one another with no call between reach the back end as one draw of several ranges.

use crate::{Fault, Session, fault::Checked};
use mgpipe_core::{
    calls::Draw,
    state::{DrawRange, Topology},
};

/// Enough to spread the cost of a call, and few enough to stay in the cache.
const MERGED_RANGES: usize = 256;

#[derive(Default)]
pub(crate) struct Merger {
    pub is_enabled: bool,
    /// Whether the last call was a draw that the back end took, or that is held.
    pub follows_draw: bool,
    /// What the held draws have in common, and the indices or vertices that they can reach.
    call: Draw,
    available: u64,
    ranges: Vec<DrawRange>,
}

impl Merger {
    /// Holds a draw if it is like those held, whose checks it then passes too.
    #[inline]
    pub fn extend(&mut self, call: &Draw, ranges: &[DrawRange]) -> bool {
        let has_room = self.ranges.len() < MERGED_RANGES;
        let (Some(last), &[range]) = (self.ranges.last_mut(), ranges) else { return false };
        if *call != self.call || u64::from(range.first) + u64::from(range.count) > self.available {
            return false;
        }
        if range.first == last.first + last.count && range.base_vertex == last.base_vertex && can_go_on(call, last) {
            last.count += range.count;
            return true;
        }
        if has_room {
            self.ranges.push(range);
        }
        has_room
    }
}

/// Whether more vertices after those of `range` would make the same primitives as a draw of their own, in the same order.
#[inline]
fn can_go_on(call: &Draw, range: &DrawRange) -> bool {
    let ends_with_a_primitive = match call.assembly.topology {
        Topology::Points => true,
        Topology::Lines => range.count.is_multiple_of(2),
        Topology::Triangles => range.count.is_multiple_of(3),
        _ => false,
    };
    ends_with_a_primitive && call.instances == 1 && !call.assembly.restart
}

impl Session {
    /// Holds a checked draw that has the state of the one before, unless something could tell that it was merged.
    pub(crate) fn hold_draw(&mut self, call: &Draw, ranges: &[DrawRange], available: u64) -> Checked<bool> {
        let state = &self.current.context.state;
        let is_held = ranges.len() == 1
            && state.feedback.is_null()
            && state.queries.iter().all(|query| query.is_null())
            && !self.bound_program()?.interface.tells_draws_apart;
        if is_held {
            (self.merger.call, self.merger.available) = (*call, available);
            self.merger.ranges.extend_from_slice(ranges);
        }
        Ok(is_held)
    }

    /// Comes before every call but a draw.
    #[inline]
    pub(crate) fn end_merging(&mut self) -> Result<(), Fault> {
        self.merger.follows_draw = false;
        self.release_draws()
    }

    #[inline]
    pub(crate) fn release_draws(&mut self) -> Result<(), Fault> {
        if self.merger.ranges.is_empty() { Ok(()) } else { self.issue_held_draws() }
    }

    #[inline(never)]
    fn issue_held_draws(&mut self) -> Result<(), Fault> {
        let (call, mut ranges) = (self.merger.call, std::mem::take(&mut self.merger.ranges));
        let outcome = self.issue_draw(&call, &ranges);
        ranges.clear();
        self.merger.ranges = ranges;
        outcome.or_else(|stop| self.outbox.settle("draw", *stop))
    }
}
