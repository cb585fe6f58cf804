//! Sleeping on Linux and Android.

use core::sync::atomic::AtomicU32;
use core::time::Duration;

use rustix::io::Errno;
use rustix::thread::futex::{self, Flags, Timespec};

use crate::Parker;

/// A [`Parker`] that works between threads and between processes. The default never gives up.
#[derive(Clone, Copy, Debug, Default)]
pub struct Futex {
    timeout: Option<Timespec>,
}

impl Futex {
    /// Gives up a wait when one sleep lasts for `timeout`.
    pub fn with_timeout(timeout: Duration) -> Self {
        // A time that the kernel cannot count never comes.
        Self { timeout: timeout.try_into().ok() }
    }
}

impl Parker for Futex {
    fn park(&self, word: &AtomicU32, expected: u32) -> bool {
        matches!(
            futex::wait(word, Flags::empty(), expected, self.timeout.as_ref()),
            Ok(()) | Err(Errno::AGAIN | Errno::INTR)
        )
    }

    fn unpark_all(&self, word: &AtomicU32) {
        // It fails only for a word that is misaligned or not mapped.
        let _ = futex::wake(word, Flags::empty(), i32::MAX as u32);
    }
}
