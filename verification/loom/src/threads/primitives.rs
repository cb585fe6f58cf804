//! Stands in for the `primitives` modules of the lock and of the dispatch thread.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use loom::sync::Condvar;
pub use loom::sync::{Mutex, MutexGuard};
pub use loom::thread_local;

pub use crate::atomics::{AtomicBool, AtomicU64, AtomicUsize, fence};

/// A compiler fence on one thread and a process barrier on another order memory as two full fences do.
#[track_caller]
pub fn compiler_fence(ordering: Ordering) {
    fence(ordering);
}

pub fn sleep(_: Duration) {
    loom::thread::yield_now();
}

/// So few that the models see the lock change owners.
pub fn cost_in_turns(action: impl FnOnce()) -> u64 {
    action();
    1
}

pub fn wait_until(is_done: impl Fn() -> bool) {
    while !is_done() {
        loom::thread::yield_now();
    }
}

#[derive(Default)]
pub struct Pause(());

impl Pause {
    pub fn receive<T>(&mut self, channel: &Receiver<T>) -> Option<T> {
        receive(channel)
    }
}

/// loom's own channel has no bound, and never tells a receiver that its sender has gone.
struct Channel<T> {
    /// The values, and whether the sender has gone.
    state: Mutex<(VecDeque<T>, bool)>,
    changed: Condvar,
    bound: usize,
}

pub struct SyncSender<T>(Arc<Channel<T>>);

pub struct Receiver<T>(Arc<Channel<T>>);

pub fn sync_channel<T>(bound: usize) -> (SyncSender<T>, Receiver<T>) {
    let channel = Arc::new(Channel { state: Mutex::new((VecDeque::new(), false)), changed: Condvar::new(), bound });
    (SyncSender(Arc::clone(&channel)), Receiver(channel))
}

impl<T> SyncSender<T> {
    pub fn send(&self, value: T) -> Result<(), T> {
        let mut state = self.0.state.lock().unwrap();
        assert!(state.0.len() < self.0.bound, "a send never has to wait");
        state.0.push_back(value);
        self.0.changed.notify_one();
        Ok(())
    }
}

impl<T> Drop for SyncSender<T> {
    fn drop(&mut self) {
        // A failed model has no threads left to wake.
        if !std::thread::panicking() {
            self.0.state.lock().unwrap().1 = true;
            self.0.changed.notify_one();
        }
    }
}

impl<T> Receiver<T> {
    pub fn try_iter(&self) -> impl Iterator<Item = T> {
        std::mem::take(&mut self.0.state.lock().unwrap().0).into_iter()
    }
}

pub fn receive<T>(Receiver(channel): &Receiver<T>) -> Option<T> {
    let mut state = channel.state.lock().unwrap();
    while state.0.is_empty() && !state.1 {
        state = channel.changed.wait(state).unwrap();
    }
    state.0.pop_front()
}
