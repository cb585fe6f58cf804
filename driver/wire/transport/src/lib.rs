//! How records travel between a client and a server. It serves any catalogue: docs/vendoring.md shows how.
//!
//! | Module | Job |
//! |---|---|
//! | [`os`] | what the shell supplies |
//! | [`control`] | the handshake and faults, as FlatBuffers on the [`Channel`](os::Channel) |
//! | [`plane`] | the records themselves: rings in shared memory, or packets on the channel |
//! | [`client`] | the end that sends calls, and waits for replies, events and progress |
//! | [`server`] | the end that runs a [`Service`](server::Service) on them |

pub mod client;
pub mod control;
pub mod os;
pub mod plane;
pub mod server;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use control::{Device, Gpu, Protocol, Request, VERSIONS};
pub use plane::packet::{refusal, starts_packet};

/// Locks `mutex`, even after a panic: a link leaves nothing half-changed in a way that matters to a lost connection.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
