//! The client's end of a link, for any catalogue. [`connect`] gives a [`Sender`] for the calls, whose [`Receiver`] takes
//! the events to a [`Listener`].
//!
//! # Threads
//!
//! Calls are encoded on the program's threads, and whichever of them waits also takes in events. A link over a channel
//! has one more thread, which sleeps until the server hangs up or, on a stream, reads its events.

mod handshake;
mod mailbox;
mod receiver;
mod sender;
mod staging;

use std::sync::atomic::{AtomicU32, Ordering};

use crate::os::{Handle, Os};
pub use handshake::{ConnectError, Connection, connect};
pub use mailbox::{BadEvent, Loss, Mailbox, PendingReply};
pub use receiver::Receiver;
pub use sender::Sender;
pub use staging::{StagedBlock, Staging};

/// Why an event ends the connection.
pub type BadNews = Box<dyn std::error::Error>;

/// Where a driver keeps what its server has said.
pub trait Listener: Send + Sync + 'static {
    /// The part that any driver has.
    fn mailbox(&self) -> &Mailbox;

    /// Takes an event, which [`Mailbox::hear_own`] can be offered first. `record` is a private copy, and is not to be
    /// trusted. It must not wait, or use the link.
    fn hear(&self, record: &[u8]) -> Result<(), BadNews>;

    /// Takes the progress that shared memory shows.
    fn advance(&self, serial: u64) {
        self.mailbox().advance(serial);
    }

    /// Takes what the server has handed back for a reply slot.
    fn deliver_handle(&self, slot: u32, handle: Handle) -> Result<(), BadEvent> {
        self.mailbox().deliver_handle(slot, handle)
    }

    /// Takes the end of the connection.
    fn lose(&self, loss: Loss) {
        self.mailbox().record_loss(loss, |loss| tracing::error!("the connection is lost: {}", loss.reason));
    }

    /// Hears that a thread begins to wait for the server.
    fn begin_wait(&self) {}

    /// Hears that it has stopped, and whether it got what it waited for.
    fn end_wait(&self, _is_done: bool) {}

    /// Where the link counts its `records`, `bytes`, `parks` and `full_waits`. By default, nowhere.
    fn statistics(&self) -> &dyn Statistics {
        &()
    }
}

/// Named counts.
pub trait Statistics {
    fn add(&self, name: &str, amount: u64);
    /// Says that the connection has ended.
    fn close(&self);
}

impl Statistics for () {
    fn add(&self, _: &str, _: u64) {}
    fn close(&self) {}
}

/// Records and bytes not yet in the statistics.
#[derive(Default)]
pub struct Tally {
    records: u64,
    bytes: usize,
}

impl Tally {
    #[inline]
    pub fn add(&mut self, bytes: usize) {
        self.add_many(1, bytes);
    }

    #[inline]
    fn add_many(&mut self, records: u64, bytes: usize) {
        self.records += records;
        self.bytes = self.bytes.wrapping_add(bytes);
    }

    pub fn report(&mut self, statistics: &dyn Statistics) {
        let Self { records, bytes } = std::mem::take(self);
        statistics.add("records", records);
        statistics.add("bytes", bytes as u64);
    }
}

/// Tells whether this is still the process that made something.
#[derive(Clone, Copy)]
pub struct ForkGuard {
    count: &'static AtomicU32,
    at_birth: u32,
}

impl ForkGuard {
    pub fn new(os: &dyn Os) -> Self {
        let count = os.fork_count();
        Self { count, at_birth: count.load(Ordering::Relaxed) }
    }

    #[inline]
    pub fn has_forked(&self) -> bool {
        self.count.load(Ordering::Relaxed) != self.at_birth
    }

    /// Whether this is a forked child. If so, the connection that `mailbox` belongs to is marked lost.
    #[inline]
    pub fn disowns(&self, mailbox: &Mailbox) -> bool {
        let has_forked = self.has_forked();
        if has_forked {
            mailbox.mark_inherited();
        }
        has_forked
    }
}
