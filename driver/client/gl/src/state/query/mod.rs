//! Query objects: which are active, and the condition of conditional rendering.

pub mod object;
pub mod target;

use crate::state::prelude::*;
use object::Query;
use target::{PLACES, STREAMS};

/// `GL_MAX_VERTEX_STREAMS`.
pub fn stream_count(state: &GlState) -> usize {
    (state.limits().feedback_streams as usize).clamp(1, STREAMS)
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
}
