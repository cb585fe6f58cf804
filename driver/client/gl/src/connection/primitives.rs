//! What the hand-over is made of. `verification/loom` compiles it against stand-ins for these.

pub use std::sync::atomic::AtomicU64;
pub use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::{Duration, Instant};

/// About what it costs to sleep and be woken.
const SPIN: Duration = Duration::from_micros(60);

/// Repeats `attempt` for as long as that is cheaper than sleeping.
fn spin<T>(mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
    attempt().or_else(|| {
        let start = Instant::now();
        std::iter::from_fn(|| (start.elapsed() < SPIN).then(|| (0..16).for_each(|_| std::hint::spin_loop())))
            .find_map(|()| attempt())
    })
}

/// Spins for a value, and then sleeps. `None` if the other end has gone.
pub fn receive<T>(channel: &Receiver<T>) -> Option<T> {
    spin(|| channel.try_recv().ok()).or_else(|| channel.recv().ok())
}

/// The longest that the dispatch thread stays awake for its next batch.
const LONGEST_WATCH: Duration = Duration::from_millis(2);

/// How long the dispatch thread last had nothing to do. Waking it costs the program's thread as much as a thousand
/// deferred calls, so it stays awake through pauses that have lately been short.
#[derive(Default)]
pub struct Pause(Duration);

impl Pause {
    /// As [`receive`].
    pub fn receive<T>(&mut self, channel: &Receiver<T>) -> Option<T> {
        if let Ok(value) = channel.try_recv() {
            return Some(value);
        }
        let (start, watch) = (Instant::now(), LONGEST_WATCH.min(2 * self.0));
        let mut value = spin(|| channel.try_recv().ok());
        while value.is_none() && start.elapsed() < watch {
            std::thread::yield_now();
            value = channel.try_recv().ok();
        }
        let (value, pause) = (value.or_else(|| channel.recv().ok()), start.elapsed());
        // A frame has many short pauses and one long one, which must not be forgotten by the next frame.
        self.0 = if pause < LONGEST_WATCH { pause.max(self.0 - self.0 / 64) } else { Duration::ZERO };
        value
    }
}

/// For a wait that is rare and short, so that nobody need wake the waiter.
pub fn wait_until(is_done: impl Fn() -> bool) {
    if spin(|| is_done().then_some(())).is_none() {
        while !is_done() {
            std::thread::sleep(SPIN);
        }
    }
}

/// Gives a sleeping thread the time to wake, for as long as it `is_waiting`.
pub fn give_way(is_waiting: impl Fn() -> bool) {
    spin(|| (!is_waiting()).then_some(()));
}
