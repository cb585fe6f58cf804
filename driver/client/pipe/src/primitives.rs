//! What the lock is made of. `verification/loom` compiles it against stand-ins for these.

pub use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, compiler_fence};
pub use std::sync::{Mutex, MutexGuard};
pub use std::{thread::sleep, thread_local};

/// Runs `action`, and says how many turns of a mutex take several times as long as that did.
pub fn cost_in_turns(action: impl FnOnce()) -> u64 {
    const LEAST: u64 = 2000;
    let start = std::time::Instant::now();
    action();
    LEAST.max(start.elapsed().as_nanos() as u64 / 2)
}
