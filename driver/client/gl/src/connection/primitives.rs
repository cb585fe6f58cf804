//! What the hand-over is made of. `verification/loom` compiles it against stand-ins for these.

pub use std::sync::atomic::{AtomicUsize, fence};
pub use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::{Duration, Instant};

/// About what it costs to sleep and be woken.
pub const SPIN: Duration = Duration::from_micros(60);

/// Spins for a value, and then sleeps. `None` if the other end has gone.
pub fn receive<T>(channel: &Receiver<T>) -> Option<T> {
    let start = Instant::now();
    while start.elapsed() < SPIN {
        if let Ok(value) = channel.try_recv() {
            return Some(value);
        }
        (0..16).for_each(|_| std::hint::spin_loop());
    }
    channel.recv().ok()
}
