//! The pipe as a device of the system driver ([`PipeMsd`]), and the link by which GL programs reach it ([`connect`]).
//!
//! | In the pipe | Here |
//! |---|---|
//! | a batch of calls | a job, whose command buffer holds the records |
//! | staged bytes | a GPU address: the segment is its high half, and the offset its low |
//! | a flush | the end of a job, whose semaphore is signalled once the GPU has finished |
//! | events | notifications, each of one or more records |
//! | an answer's bytes | written to the connection's reply area, and named in the event |
//! | a lost context | a killed context, or a closed connection |
//!
//! The msd itself reads none of a client's records. Each connection has a *worker*, a process that does ([`work`]).

#![warn(missing_docs)]

mod client;
mod control;
mod device;
mod launch;
mod link;
mod mirror;
mod receiver;
mod records;
mod worker;
mod workload;

pub use client::connect;
pub use device::PipeMsd;
pub use records::setup;
pub use worker::work;
pub use workload::Workload;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks past poisoning: a panic on one connection's thread must not spread to the rest.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
