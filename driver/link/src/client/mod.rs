//! The client's end of each topology.

mod direct;
mod encoder;
mod handshake;
mod inproc;
mod receiver;
pub mod staging;

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use mgpipe_pipe::{Device, Inbox, Link, ProcessBarrier, Threads};

use crate::control::Request;
use crate::os::{Channel, Os};
use crate::plane::memory::Memory;
use crate::server::Opener;
use crate::stats::Meter;

/// Where the server runs.
pub enum Route {
    /// On the calling thread.
    Monolith(Opener),
    /// On a thread of its own.
    Inproc(Opener),
    /// In a process that calls [`serve`](crate::serve). Shared memory is used if it can be handed over.
    Channel {
        /// The way to that process.
        channel: Box<dyn Channel>,
        /// The topology's name, for display.
        topology: String,
    },
}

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

/// Opens a connection. Dropping its pipe ends it, and the server then frees everything.
pub fn connect(os: Arc<dyn Os>, route: Route, options: &Options) -> Result<Link, ConnectError> {
    mgpipe_panics::watch();
    let inbox = Arc::new(Inbox::default());
    let meter = Meter::new(&*os, options, &inbox);
    let end = ClientEnd { fork: ForkGuard::new(&*os), memory: Memory::create(os)?, inbox, meter };
    match route {
        Route::Monolith(open) => direct::connect(end, open, options),
        Route::Inproc(open) => inproc::connect(end, open, options.request.clone()),
        Route::Channel { channel, topology } => handshake::connect(end, channel, topology, options.request.clone()),
    }
}

/// Lets any server threads finish their work, and writes the statistics if they were asked for.
///
/// Register it as an exit handler after each connection, so that it runs before the host's driver's own.
pub fn before_exit() {
    inproc::drain_servers();
    crate::stats::write_report();
}

/// What the client has in every topology. A link that shares no memory still stages in it and sleeps on it.
pub struct ClientEnd {
    memory: Arc<Memory>,
    inbox: Arc<Inbox>,
    meter: Meter,
    fork: ForkGuard,
}

impl ClientEnd {
    /// Whether this is a forked child, which must leave its parent's connection alone. If so, it is marked lost.
    #[inline]
    fn is_inherited(&self) -> bool {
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

fn link(
    pipe: impl mgpipe_pipe::Pipe + 'static,
    waiter: Arc<dyn mgpipe_pipe::Waiter>,
    end: &ClientEnd,
    device: Device,
) -> Link {
    Link { pipe: Box::new(pipe), waiter, inbox: end.inbox.clone(), device, threads: None }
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
