//! A back end with no device. It panics wherever the server has broken a promise that real back ends rely on.
//!
//! Its checks are written apart from the server's, and share no code with them.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod backend;
mod capabilities;
mod objects;
mod sharing;
mod state;

pub use capabilities::capabilities;

use mgpipe_backend::{Counters, Failure, Result, State};
use mgpipe_core::capabilities::{Capabilities, Features};
use objects::Objects;

/// The back end. Buffers keep what is written to them, textures read as zero, and a flush has finished by the time that anyone asks.
pub struct Null {
    capabilities: Capabilities,
    counters: Counters,
    objects: Objects,
    /// The state of the last draw, if that succeeded and nothing has been dispatched since.
    drawn: Option<Box<State>>,
    submitted: u64,
    finished: u64,
    /// Which of the next 64 calls that can fail do so, from the lowest bit. The pattern repeats.
    failures: u64,
}

impl Null {
    /// A device that can do this much.
    pub fn new(capabilities: Capabilities) -> Self {
        Self {
            capabilities,
            counters: Counters::default(),
            objects: Objects::default(),
            drawn: None,
            submitted: 0,
            finished: 0,
            failures: 0,
        }
    }

    /// Makes calls run out of memory, or transfers be unsupported, where `pattern` has a bit set.
    pub fn failing(self, pattern: u64) -> Self {
        Self { failures: pattern, ..self }
    }

    fn outcome(&mut self, failure: Failure) -> Result {
        let fails = self.failures & 1 != 0;
        self.failures = self.failures.rotate_right(1);
        if fails { Err(failure) } else { Ok(()) }
    }

    fn allocation(&mut self) -> Result {
        self.outcome(Failure::OutOfMemory)
    }

    fn transfer(&mut self) -> Result {
        self.outcome(Failure::unsupported("the null device will not"))
    }

    #[track_caller]
    fn assert_has(&self, is_used: bool, features: Features) {
        assert!(!is_used || self.capabilities.has(features), "the device lacks {features:?}");
    }
}
