//! A context's guard of the connection's lock, which it takes for each GL call.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use mgpipe_pipe::{BiasedGuard, BiasedLock, Thread};

use super::{Connection, Device};

/// Dereferences to the [`Connection`] for the length of a GL call.
pub struct ContextLock {
    /// Borrows from `device`, and is declared first so as to go first.
    guard: Option<BiasedGuard<'static, Connection>>,
    device: Arc<Device>,
    /// The thread that uses the context.
    pub(crate) thread: Thread,
}

impl ContextLock {
    pub(crate) fn new(device: Arc<Device>) -> Self {
        Self { guard: None, device, thread: Thread::current() }
    }

    #[inline(always)]
    pub(crate) fn acquire(&mut self) {
        match self.lock().lock_if_owner(self.thread) {
            Some(guard) => self.keep(guard),
            None => self.acquire_slowly(),
        }
    }

    /// Apart, since a guard that is returned through memory stalls the loads that follow.
    #[inline(never)]
    fn acquire_slowly(&mut self) {
        self.keep(self.lock().lock_as(self.thread));
    }

    #[inline(always)]
    fn keep(&mut self, mut guard: BiasedGuard<'static, Connection>) {
        guard.lock_count += 1;
        // There was none, or the lock could not have been taken.
        std::mem::forget(self.guard.replace(guard));
    }

    #[inline(always)]
    fn lock(&self) -> &'static BiasedLock<Connection> {
        // SAFETY: a guard never leaves `self`, which keeps the device alive for longer.
        unsafe { &(*Arc::as_ptr(&self.device)).connection }
    }

    #[inline]
    pub(crate) fn release(&mut self) {
        self.guard = None;
    }

    /// How often the lock has been taken. A lost context answers a few commands without the lock.
    #[inline]
    pub(crate) fn lock_count_if_held(&self) -> Option<u64> {
        self.guard.as_ref().map(|connection| connection.lock_count)
    }

    /// Lets go after only looking, which does not count as having taken the lock.
    pub(crate) fn release_uncounted(&mut self) {
        self.lock_count -= 1;
        self.release();
    }
}

impl Deref for ContextLock {
    type Target = Connection;

    #[inline]
    fn deref(&self) -> &Connection {
        self.guard.as_ref().expect("a GL call holds the lock")
    }
}

impl DerefMut for ContextLock {
    #[inline]
    fn deref_mut(&mut self) -> &mut Connection {
        self.guard.as_mut().expect("a GL call holds the lock")
    }
}
