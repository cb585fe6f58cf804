//! Telling threads apart. `std::thread::current` panics in a thread's last destructors, where a program may still draw.

use std::sync::atomic::{AtomicU64, Ordering};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct ThreadId(u64);

impl ThreadId {
    pub fn current() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        thread_local!(static OWN: ThreadId = ThreadId(NEXT.fetch_add(1, Ordering::Relaxed)));
        OWN.with(|own| *own)
    }
}
