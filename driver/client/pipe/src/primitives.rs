//! What the lock is made of. `verification/loom` compiles it against stand-ins for these.

pub use std::sync::atomic::{AtomicBool, AtomicU64, compiler_fence};
pub use std::sync::{Mutex, MutexGuard};
pub use std::{thread::sleep, thread_local};
