//! A query, as the sum of some of the device's and of what was counted here.

use mgpipe_core::state::QueryKind;

use super::target::Target;
use crate::state::prelude::*;

/// The samples reported where a device can only tell that there were some. Programs compare them with thresholds.
const SOME_SAMPLES: u64 = i32::MAX as u64;

pub struct Query {
    pub target: Target,
    /// The device's queries, and whether each is subtracted: an overflow is the primitives generated less those
    /// written. There are none if the device cannot measure the target.
    pub parts: Vec<(Owned<kind::Query>, bool)>,
    /// What was counted here, and not by the device. It wraps, where the device counts too much.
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

    /// The result, if each part's value has come.
    pub fn known(&self, state: &GlState) -> Option<u64> {
        let mut sum = self.counted;
        for (part, is_subtracted) in &self.parts {
            // A lost device counts nothing.
            let value = state.device.inbox.query_value(part.handle()).or(state.device.inbox.is_lost().then_some(0))?;
            sum = if *is_subtracted { sum.wrapping_sub(value) } else { sum.wrapping_add(value) };
        }
        Some(match self.target {
            Target::Samples if !state.can(Ability::SAMPLE_COUNT_QUERY) => sum.min(1) * SOME_SAMPLES,
            Target::AnySamples | Target::MaybeAnySamples | Target::StreamOverflow | Target::AnyOverflow => sum.min(1),
            _ => sum,
        })
    }

    /// The device's query whose value is the result as it stands, if there is one and the server can use it.
    pub fn sole_part(&self, state: &GlState) -> Option<Handle<kind::Query>> {
        let is_scaled = self.target == Target::Samples && !state.can(Ability::SAMPLE_COUNT_QUERY);
        let is_plain = self.counted == 0 && !is_scaled && !self.target.is_overflow();
        match self.parts.as_slice() {
            [(part, false)] if is_plain && state.can(Ability::QUERY_VERBS) => Some(part.handle()),
            _ => None,
        }
    }

    /// Takes in a count of primitives that has just begun.
    pub fn add_count(&mut self, kind: QueryKind, count: &Owned<kind::Query>) {
        self.parts.push((count.clone(), self.target.is_overflow() && kind == QueryKind::PrimitivesWritten));
        self.flushed = false;
    }
}
