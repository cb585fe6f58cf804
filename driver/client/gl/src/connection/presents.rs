//! Frames that the client has yet to put in their windows, for `glFinish` and swaps to wait for.

use std::collections::BTreeSet;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use super::Fence;

/// A connection's pending frames, each known by the flush that followed it.
#[derive(Default)]
pub struct Presents {
    pending: Mutex<BTreeSet<Fence>>,
    changed: Condvar,
}

/// Keeps a frame pending until it is dropped.
pub struct PendingPresent(Arc<Presents>, Fence);

impl Presents {
    fn pending(&self) -> MutexGuard<'_, BTreeSet<Fence>> {
        self.pending.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn begin(self: &Arc<Self>, fence: Fence) -> PendingPresent {
        self.pending().insert(fence);
        PendingPresent(Arc::clone(self), fence)
    }

    /// Waits for the frames up to `fence`. A forked child must not, as it lacks the threads that show them.
    pub fn wait_for(&self, fence: Fence) {
        drop(self.changed.wait_while(self.pending(), |pending| pending.first().is_some_and(|&first| first <= fence)));
    }
}

impl Drop for PendingPresent {
    fn drop(&mut self) {
        self.0.pending().remove(&self.1);
        self.0.changed.notify_all();
    }
}
