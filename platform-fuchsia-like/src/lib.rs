//! A system driver in the style of Fuchsia's Magma.
//!
//! An unprivileged [`client`] library talks to one privileged [`driver`] a device. The driver decodes and checks
//! every message, keeps address spaces and semaphores, and schedules. A vendor supplies only an [`msd`], which receives
//! resolved objects; [`reference`](mod@reference) is a small one, and [`conformance`] tests any.
//!
//! All that it needs of an operating system is in [`kernel`].

#![warn(missing_docs)]

pub mod client;
pub mod conformance;
pub mod driver;
mod error;
pub mod kernel;
mod memory;
pub mod msd;
pub mod protocol;
pub mod reference;
pub mod wire;

pub use error::{Error, Result, Status, contain};
pub use memory::Memory;
pub use protocol::{Access, PAGE_BYTES, Priority};

#[cfg(doctest)]
#[doc = include_str!("../../docs/porting-an-msd.md")]
struct PortingGuide;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks past poisoning: a vendor's panic on one connection's thread must not spread to the rest.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
