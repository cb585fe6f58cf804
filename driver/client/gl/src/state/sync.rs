//! Sync objects, and what a context has reported of a reset.

use crate::connection::Fence;
use crate::state::prelude::*;

pub struct Sync(pub Fence);

/// Reserved names that the next fences will take, last first, so that a deferred call can answer before it runs.
pub type Promised = heapless::Vec<u32, 4>;

#[derive(Default)]
pub struct State {
    pub spares: Vec<Object<Sync>>,
    pub promised: Promised,
    /// Whether a fence has been made, which shows that the context has them.
    pub has_fenced: bool,
    pub reset_reports: u8,
    /// Whether `glGetError` has given `GL_CONTEXT_LOST`.
    pub has_reported_loss: bool,
}
