//! The client's end of a link, for the graphics catalogue: a [`Pipe`] and a [`Waiter`] over [`mgpipe_transport::client`].
//!
//! [`connect`] meets a server in another process. A shell builds other links, such as one to a server in this process,
//! from the parts that are exported here.

mod blobs;
mod encoder;
mod handshake;
mod waiting;

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use mgpipe_core::{events, record::NoStaging};
pub use mgpipe_transport::Gpu;
use mgpipe_transport::Request;
use mgpipe_transport::client::{BadEvent, BadNews, Listener, Loss, Mailbox, Statistics};
use mgpipe_transport::os::{Handle, Os};
use mgpipe_transport::plane::memory::Memory;

pub use crate::stats::{Meter, write_report};
use crate::{Device, Inbox, Link, News, Pipe, ProcessBarrier, Threads, Waiter};
pub use blobs::{Blobs, Way};
pub use encoder::Encoder;
pub use handshake::connect;
pub use mgpipe_transport::client::{ConnectError, ForkGuard, Staging, Tally};
use waiting::Waiting;

/// What a connection is for.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// What to ask of the server.
    pub request: Request,
    /// Where to write statistics. The first path that a process gives serves all its connections.
    pub stats: Option<PathBuf>,
    /// Makes a monolith's lock free until a second thread appears.
    pub barrier: Option<ProcessBarrier>,
    /// Where events go, if not to an inbox of the link's own.
    pub inbox: Option<Arc<Inbox>>,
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
        let inbox = options.inbox.clone().unwrap_or_default();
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

impl Listener for ClientEnd {
    #[inline]
    fn mailbox(&self) -> &Mailbox {
        &self.inbox
    }

    fn hear(&self, record: &[u8]) -> Result<(), BadNews> {
        Ok(events::decode(record, &NoStaging, &mut &*self.inbox)??)
    }

    fn advance(&self, serial: u64) {
        self.inbox.advance(serial);
    }

    fn deliver_handle(&self, slot: u32, handle: Handle) -> Result<(), BadEvent> {
        self.inbox.hear(News::Handle(slot, handle))
    }

    fn lose(&self, loss: Loss) {
        self.inbox.lose(loss);
    }

    fn begin_wait(&self) {
        let _ = self.inbox.hear(News::Waiting);
    }

    fn end_wait(&self, is_done: bool) {
        let _ = self.inbox.hear(News::Waited { is_done });
    }

    fn statistics(&self) -> &dyn Statistics {
        &self.meter
    }
}

impl Statistics for Meter {
    fn add(&self, name: &str, amount: u64) {
        Meter::add(self, name, amount);
    }

    fn close(&self) {
        Meter::close(self);
    }
}

/// What takes in the events of a link whose server is on another thread.
pub type Receiver = mgpipe_transport::client::Receiver<ClientEnd>;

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
