//! How records travel between a client and a server. Both ends of a link are built from these parts.
//!
//! | Module | Job |
//! |---|---|
//! | [`os`] | what the shell supplies |
//! | [`control`] | the handshake and faults, as FlatBuffers on the [`Channel`](os::Channel) |
//! | [`plane`] | the records themselves: rings in shared memory, or packets on the channel |

pub mod control;
pub mod os;
pub mod plane;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use control::{Device, Gpu, Request, VERSIONS};
pub use plane::packet::{refusal, starts_packet};

/// Locks `mutex`, even after a panic: a link leaves nothing half-changed in a way that matters to a lost connection.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
