//! A query, as the sum of some of the device's and of what was counted here.

use mgpipe_core::state::QueryKind;

use super::target::Target;
use crate::state::prelude::*;

pub struct Query {
    pub target: Target,
    /// The device's queries, and whether each is subtracted: an overflow is the primitives generated less those
    /// written. There are none if the device cannot measure the target.
    pub parts: Vec<(Owned<kind::Query>, bool)>,
    /// What was counted here, and not by the device.
    pub counted: u64,
    /// Whether a flush has followed its end, so that the result will come.
    pub flushed: bool,
}

impl Query {
    pub fn new(target: Target) -> Self {
        Self { target, parts: Vec::new(), counted: 0, flushed: false }
    }

    /// Forgets its result. A part of its own is kept, to run again.
    pub fn reset(&mut self, state: &GlState) {
        if matches!(self.target.kind(state), Some(QueryKind::PrimitivesGenerated | QueryKind::PrimitivesWritten)) {
            self.parts.clear();
        }
        self.parts.truncate(1);
        (self.counted, self.flushed) = (0, false);
    }

    /// Takes in a count of primitives that has just begun.
    pub fn add_count(&mut self, kind: QueryKind, count: &Owned<kind::Query>) {
        self.parts.push((count.clone(), self.target.is_overflow() && kind == QueryKind::PrimitivesWritten));
        self.flushed = false;
    }
}
