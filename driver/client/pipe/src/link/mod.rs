//! The sending end of a link: a [`Pipe`] that encodes calls as records, and a [`Waiter`] that decodes events.
//!
//! [`connect`] meets a server in another process. A shell builds other links, such as one to a server in this process,
//! from the parts that are exported here.
//!
//! # Threads
//!
//! Calls are encoded on the program's threads, and whichever of them waits also takes in events. A link over a channel
//! has one more thread, which sleeps until the server hangs up or, on a stream, reads its events.

mod blobs;
mod encoder;
mod handshake;
mod receiver;
mod staging;

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

pub use mgpipe_transport::Gpu;
use mgpipe_transport::Request;
use mgpipe_transport::os::Os;
use mgpipe_transport::plane::memory::Memory;

pub use crate::stats::{Meter, write_report};
use crate::{Device, Inbox, Link, Pipe, ProcessBarrier, Threads, Waiter};
pub use blobs::{Blobs, Way};
pub use encoder::{Encoder, Plane};
pub use handshake::connect;
pub use receiver::Receiver;
pub use staging::Staging;

/// What a connection is for.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// What to ask of the server.
    pub request: Request,
    /// Where to write statistics. The first path that a process gives serves all its connections.
    pub stats: Option<PathBuf>,
    /// Makes a monolith's lock free until a second thread appears.
    pub barrier: Option<ProcessBarrier>,
}

/// Why there is no connection: one line, with the remedy where there is one.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum ConnectError {
    #[error("{0}")]
    Backend(String),
    #[error("{0}; install the same release of mgpipe at both ends")]
    Version(String),
    #[error("the server refused the connection: {0}")]
    Refused(String),
    #[error("the handshake with the server failed: {0}")]
    Handshake(String),
    #[error("cannot set up the connection: {0}")]
    System(#[from] io::Error),
}

/// What the client has in every topology. A link that shares no memory still stages in it and sleeps on it.
pub struct ClientEnd {
    pub memory: Arc<Memory>,
    pub inbox: Arc<Inbox>,
    pub meter: Meter,
    fork: ForkGuard,
}

impl ClientEnd {
    pub fn new(os: Arc<dyn Os>, options: &Options) -> io::Result<Self> {
        let inbox = Arc::new(Inbox::default());
        let meter = Meter::new(&*os, options, &inbox);
        Ok(Self { fork: ForkGuard::new(&*os), memory: Memory::create(os)?, inbox, meter })
    }

    /// Joins the two halves of a link.
    pub fn link(&self, pipe: impl Pipe + 'static, waiter: Arc<dyn Waiter>, device: Device) -> Link {
        Link { pipe: Box::new(pipe), waiter, inbox: self.inbox.clone(), device, threads: None }
    }

    /// Whether this is a forked child, which must leave its parent's connection alone. If so, it is marked lost.
    #[inline]
    pub fn is_inherited(&self) -> bool {
        self.fork.disowns(&self.inbox)
    }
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
        self.records += 1;
        self.bytes = self.bytes.wrapping_add(bytes);
    }

    pub fn report(&mut self, meter: &Meter) {
        let Self { records, bytes } = std::mem::take(self);
        meter.add("records", records);
        meter.add("bytes", bytes as u64);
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

    /// Whether this is a forked child. If so, the connection that `inbox` belongs to is marked lost.
    #[inline]
    pub fn disowns(&self, inbox: &Inbox) -> bool {
        let has_forked = self.has_forked();
        if has_forked {
            inbox.mark_inherited();
        }
        has_forked
    }
}

/// What a link whose server is on another thread offers the front end.
pub fn threads(os: Arc<dyn Os>) -> Arc<dyn Threads> {
    struct Spawner(ForkGuard, Arc<dyn Os>);

    impl Threads for Spawner {
        fn spawn(&self, name: &str, body: Box<dyn FnOnce() + Send>) -> io::Result<()> {
            self.1.spawn_thread(name, body).map(drop)
        }

        fn before_fork(&self, hook: fn()) {
            self.1.before_fork(hook);
        }

        fn has_forked(&self) -> bool {
            self.0.has_forked()
        }
    }

    Arc::new(Spawner(ForkGuard::new(&*os), os))
}
