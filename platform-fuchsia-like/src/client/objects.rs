//! A client's buffers, semaphores and contexts, and waiting on them.

use crate::{
    Memory, Result, Status,
    kernel::{self, Handle, Kernel, Native, Watch},
    protocol::Id,
};
use std::{ops::Deref, time::Instant};

/// Memory that the device can be shown, mapped here too.
#[derive(Debug)]
pub struct Buffer {
    /// Its name in the connection that made or imported it.
    pub id: Id,
    pub(super) memory: Memory,
    pub(super) handle: Handle,
}

impl Buffer {
    /// A handle that another connection can import.
    pub fn export(&self) -> Result<Handle> {
        Ok(Native::duplicate(&self.handle)?)
    }
}

impl Deref for Buffer {
    type Target = Memory;

    fn deref(&self) -> &Memory {
        &self.memory
    }
}

/// A flag that jobs and threads wait for and signal.
#[derive(Debug)]
pub struct Semaphore {
    /// Its name in the connection that made or imported it.
    pub id: Id,
    pub(super) event: Handle,
    pub(super) is_one_shot: bool,
}

impl Semaphore {
    /// A handle that another connection can import.
    pub fn export(&self) -> Result<Handle> {
        Ok(Native::duplicate(&self.event)?)
    }

    /// Signals it.
    pub fn signal(&self) {
        Native::signal(&self.event);
    }

    /// Clears its signal, unless it was imported as one-shot.
    pub fn reset(&self) {
        if !self.is_one_shot {
            Native::reset(&self.event);
        }
    }

    /// Whether it is signalled now.
    pub fn is_signalled(&self) -> bool {
        kernel::is_ready(&self.event)
    }
}

/// An ordered stream of jobs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Context {
    /// Its name in its connection.
    pub id: Id,
}

/// Something to wait for: a signalled [`Semaphore`], or a channel with a message or no peer.
#[derive(Clone, Copy, Debug)]
pub struct Pollable<'a>(&'a Handle);

impl<'a> From<&'a Semaphore> for Pollable<'a> {
    fn from(semaphore: &'a Semaphore) -> Self {
        Self(&semaphore.event)
    }
}

impl<'a> From<&'a Handle> for Pollable<'a> {
    fn from(handle: &'a Handle) -> Self {
        Self(handle)
    }
}

/// Waits for any of `items`, and says which are ready. Fails with [`Status::TimedOut`], never before `deadline`.
pub fn poll(items: &[Pollable<'_>], deadline: Option<Instant>) -> Result<Vec<bool>> {
    let mut watches: Vec<_> = items.iter().map(|item| Watch::new(item.0)).collect();
    loop {
        let timeout = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        Native::wait(&mut watches, timeout)?;
        if watches.iter().any(|watch| watch.is_ready) {
            return Ok(watches.iter().map(|watch| watch.is_ready).collect());
        }
        if timeout.is_some_and(|timeout| timeout.is_zero()) {
            return Err(Status::TimedOut.because("nothing was ready by the deadline"));
        }
    }
}

/// Waits until each of `items` has been ready. Fails with [`Status::TimedOut`], never before `deadline`.
pub fn wait_all(items: &[Pollable<'_>], deadline: Option<Instant>) -> Result {
    items.iter().try_for_each(|&item| poll(&[item], deadline).map(drop))
}
