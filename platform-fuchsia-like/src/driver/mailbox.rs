//! What other threads may know of a connection, and tell it.

use super::budget::Budget;
use crate::{
    Error, Result,
    kernel::{Handle, Kernel, Native, Peer},
    protocol::ConnectionStatus,
};
use std::sync::{
    OnceLock,
    atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering},
};

/// The part of a connection that is shared. Nothing here waits for the connection's thread.
#[derive(Debug)]
pub(crate) struct Mailbox {
    /// Unique in the driver.
    pub number: u64,
    pub peer: Peer,
    /// Signalled when the connection's thread is asleep and has something to look at.
    pub bell: Handle,
    pub is_asleep: AtomicBool,
    /// Whether there is news that the thread has not yet looked at.
    pub is_rung: AtomicBool,
    /// Whether the msd has asked for its turn on the thread.
    pub wants_service: AtomicBool,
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
    pub fn new(number: u64, peer: Peer, budget: Budget) -> Result<Self> {
        Ok(Self {
            number,
            peer,
            bell: Native::create_event()?,
            is_asleep: false.into(),
            is_rung: false.into(),
            wants_service: false.into(),
            budget,
            contexts: 0.into(),
            buffers: 0.into(),
            awaited_jobs: 0.into(),
            jobs_finished: 0.into(),
            gpu_nanoseconds: 0.into(),
            cause_of_death: OnceLock::new(),
        })
    }

    pub fn ring(&self) {
        // Pairs with the thread's going to sleep: either it sees this ring, or this sees it asleep.
        self.is_rung.store(true, Ordering::SeqCst);
        if self.is_asleep.swap(false, Ordering::SeqCst) {
            Native::signal(&self.bell);
        }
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
