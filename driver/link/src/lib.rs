//! Joins mgpipe's client to its server: directly, over shared memory or over a byte stream.
//!
//! A shell calls [`connect`] in the program and, if the server is another process, [`serve`] there.
//!
//! | Module | Job |
//! |---|---|
//! | [`os`] | what the shell supplies |
//! | `control` | the handshake and faults, as FlatBuffers on the [`Channel`](os::Channel) |
//! | `plane` | how records travel: rings in shared memory, or packets on the channel |
//! | `client` | the [`Pipe`](mgpipe_pipe::Pipe) and [`Waiter`](mgpipe_pipe::Waiter) of each topology |
//! | `server` | the loop that feeds a [`Server`](mgpipe_server::Server) |
//! | `stats` | the `--stats` report |
//!
//! # Threads
//!
//! Calls are encoded on the program's threads, and whichever of them waits also takes in events. Each end of a channel
//! has one more thread, which sleeps until the peer hangs up or, on a stream, keeps the link's liveness known.

mod client;
mod control;
pub mod os;
mod plane;
mod server;
mod stats;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use client::{ConnectError, Options, Route, before_exit, connect};
pub use control::{Request, VERSIONS};
pub use plane::packet::{refusal, starts_packet};
pub use server::{Activity, Hosting, Opened, Opener, ServeError, serve};

/// What a link of another kind, such as the system driver's, shares with these. It changes with them.
#[doc(hidden)]
pub mod parts {
    pub use crate::client::{ForkGuard, Tally, staging::Staging, threads};
    pub use crate::control::{Heartbeat, Hello, Message, Welcome};
    pub use crate::plane::{memory::STAGING_BYTES, packet::RECORDS};
    pub use crate::stats::Meter;
}

/// Locks `mutex`, even after a panic: nothing here is left half-changed in a way that matters to a lost connection.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
