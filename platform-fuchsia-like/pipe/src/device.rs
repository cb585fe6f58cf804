//! The msd: each connection gets a thread, with a server and a back end of its own.

use crate::worker;
use mgpipe_magma::{
    Priority, Result,
    kernel::Peer,
    msd::{self, Change, Client, Identity, MemoryPressure, Msd, Run},
};
use mgpipe_receiver::Opened;
use mgpipe_transport::Request;
use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU32, Ordering::Relaxed},
        mpsc,
    },
    thread,
};

type Open = dyn Fn(Peer, &Request) -> std::result::Result<Opened, String> + Send + Sync;

/// What the connections' threads share.
pub struct Host {
    pub open: Box<Open>,
    pub back_ends: AtomicU32,
    /// While this is set, no new back end is opened.
    pub is_short_of_memory: AtomicBool,
    load_percent: AtomicU32,
}

/// The pipe as a device. Its jobs run on the host's Vulkan or OpenGL ES driver.
pub struct PipeMsd(Arc<Host>);

impl PipeMsd {
    /// A device that makes each client's server with `open`, on the thread that will run it.
    pub fn new(open: impl Fn(Peer, &Request) -> std::result::Result<Opened, String> + Send + Sync + 'static) -> Self {
        let (back_ends, is_short_of_memory, load_percent) = Default::default();
        Self(Arc::new(Host { open: Box::new(open), back_ends, is_short_of_memory, load_percent }))
    }

    /// The ids by which a client knows this device from others.
    pub const IDENTITY: Identity = Identity { vendor: msd::MGPIPE_VENDOR, device: 2 };
}

impl Msd for PipeMsd {
    fn identity(&self) -> Identity {
        Self::IDENTITY
    }

    /// A client learns what the device can do from its welcome, since that depends on the back end.
    fn query(&self, _: u64) -> Option<u64> {
        None
    }

    fn dump_status(&self) -> String {
        let (back_ends, load) = (self.0.back_ends.load(Relaxed), self.0.load_percent.load(Relaxed));
        format!("the pipe: load {load}%, back ends open: {back_ends}")
    }

    fn open(&self, client: Client) -> Result<Box<dyn msd::Connection>> {
        let ((jobs, queue), host) = (mpsc::channel(), self.0.clone());
        thread::Builder::new().name("msd-pipe".into()).spawn(move || worker::work(&host, &client, &queue))?;
        Ok(Box::new(Queue(jobs)))
    }

    /// The host's driver owns the GPU's clock, so the load is only shown.
    fn report_load(&self, load: f32) {
        self.0.load_percent.store((100.0 * load) as u32, Relaxed);
    }

    fn report_memory_pressure(&self, pressure: MemoryPressure) {
        self.0.is_short_of_memory.store(pressure == MemoryPressure::Critical, Relaxed);
    }
}

/// The way to a connection's thread, which ends when the last is dropped. All its contexts feed the one server.
#[derive(Clone)]
struct Queue(mpsc::Sender<Run>);

impl msd::Connection for Queue {
    fn create_context(&mut self, _: Priority) -> Result<Box<dyn msd::Context>> {
        Ok(Box::new(self.clone()))
    }

    /// Jobs reach memory through the driver's own address space, so there are no tables to keep.
    fn apply(&mut self, _: Change<'_>) -> Result {
        Ok(())
    }
}

impl msd::Context for Queue {
    fn execute(&self, run: Run) {
        // If the thread has gone, the run is dropped here, which is a fault.
        let _ = self.0.send(run);
    }
}
