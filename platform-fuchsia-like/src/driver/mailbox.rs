//! What other threads may know of a connection, and tell it.

use super::budget::Budget;
use crate::{
    Error, Result,
    kernel::{Handle, Kernel, Native, Peer},
    protocol::ConnectionStatus,
};
use std::sync::{
    OnceLock,
    atomic::{AtomicU32, AtomicU64, Ordering},
};

/// The part of a connection that is shared. Nothing here waits for the connection's thread.
#[derive(Debug)]
pub(crate) struct Mailbox {
    pub peer: Peer,
    /// Signalled when the connection's thread has something to look at.
    pub bell: Handle,
    pub budget: Budget,
    pub contexts: AtomicU32,
    pub buffers: AtomicU32,
    /// Unretired jobs whose end the connection's thread must hear of at once. The rest wait for its next message.
    pub awaited_jobs: AtomicU32,
    pub jobs_finished: AtomicU64,
    pub gpu_nanoseconds: AtomicU64,
    cause_of_death: OnceLock<Error>,
}

impl Mailbox {
    pub fn new(peer: Peer, budget: Budget) -> Result<Self> {
        let (contexts, buffers, awaited_jobs, jobs_finished, gpu_nanoseconds, cause_of_death) = Default::default();
        let bell = Native::create_event()?;
        Ok(Self { peer, bell, budget, contexts, buffers, awaited_jobs, jobs_finished, gpu_nanoseconds, cause_of_death })
    }

    pub fn ring(&self) {
        Native::signal(&self.bell);
    }

    /// Dooms the connection. The first cause is the one that its client sees.
    pub fn kill(&self, cause: Error) {
        self.cause_of_death.get_or_init(|| cause);
        self.ring();
    }

    pub fn check_alive(&self) -> Result {
        self.cause_of_death.get().cloned().map_or(Ok(()), Err)
    }

    pub fn is_dead(&self) -> bool {
        self.cause_of_death.get().is_some()
    }

    pub fn status(&self) -> ConnectionStatus {
        ConnectionStatus {
            process: self.peer.process,
            user: self.peer.user,
            contexts: self.contexts.load(Ordering::Relaxed),
            buffers: self.buffers.load(Ordering::Relaxed),
            buffer_bytes: self.budget.bytes(),
            jobs_finished: self.jobs_finished.load(Ordering::Relaxed),
            gpu_nanoseconds: self.gpu_nanoseconds.load(Ordering::Relaxed),
        }
    }
}
