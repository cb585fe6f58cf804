//! The msd: each connection gets a worker, with a server and a back end of its own.

use crate::{
    control::{CONTROL_BYTES, reports},
    launch::{InPlace, Launched, Process},
    link::{Context, Link, Listener},
    lock,
};
use mgpipe_core::record::NoStaging;
use mgpipe_magma::{
    Priority, Result, Status,
    kernel::{Peer, Watch},
    msd::{self, Change, Client, Identity, MemoryPressure, Msd},
    wire::Message,
};
use mgpipe_receiver::Opener;
use std::{
    collections::BTreeSet,
    process::Command,
    sync::{
        Arc, Mutex, Weak,
        atomic::{AtomicBool, AtomicU32, Ordering::Relaxed},
    },
};

/// Reports taken between looks at the client's own messages.
const BURST: usize = 64;

type Launch = dyn Fn(Peer) -> Result<Arc<dyn Launched>> + Send + Sync;

/// What the connections share.
struct Host {
    launch: Box<Launch>,
    links: Mutex<Vec<Weak<Link>>>,
    /// While this is set, no new worker is started.
    is_short_of_memory: AtomicBool,
    load_percent: AtomicU32,
}

/// The pipe as a device. Its jobs run on the host's Vulkan or OpenGL ES driver.
pub struct PipeMsd(Arc<Host>);

impl PipeMsd {
    /// The ids by which a client knows this device from others.
    pub const IDENTITY: Identity = Identity { vendor: msd::MGPIPE_VENDOR, device: 2 };

    /// A device that runs `command` for each client, at its first job. That program is to pass its standard input to
    /// [`work`](crate::work). The thread that starts it lives until it has ended.
    pub fn new(command: impl Fn(Peer) -> Command + Send + Sync + 'static) -> Self {
        Self::with(Box::new(move |peer| Ok(Arc::new(Process::start(command(peer))?))))
    }

    /// A device for a [`Simulation`](mgpipe_magma::driver::Simulation), whose workers have no process or thread.
    pub fn simulated(open: impl Fn() -> Opener + Send + Sync + 'static) -> Self {
        Self::with(Box::new(move |_| Ok(Arc::new(InPlace::new(open())))))
    }

    fn with(launch: Box<Launch>) -> Self {
        let (links, is_short_of_memory, load_percent) = Default::default();
        Self(Arc::new(Host { launch, links, is_short_of_memory, load_percent }))
    }

    fn links(&self) -> Vec<Arc<Link>> {
        lock(&self.0.links).iter().filter_map(Weak::upgrade).collect()
    }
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
        let back_ends = self.links().iter().filter(|link| link.state().worker.is_some()).count();
        let sandboxes: BTreeSet<_> = self.links().iter().filter_map(|link| link.state().sandbox.clone()).collect();
        let sandboxes: String = sandboxes.iter().map(|sandbox| format!(", sandbox: {sandbox}")).collect();
        format!("the pipe: load {}%, back ends open: {back_ends}{sandboxes}", self.0.load_percent.load(Relaxed))
    }

    fn open(&self, client: Client) -> Result<Box<dyn msd::Connection>> {
        let (link, mut links) = (Arc::new(Link::new(client)?), lock(&self.0.links));
        links.retain(|link| link.strong_count() > 0);
        links.push(Arc::downgrade(&link));
        Ok(Box::new(Connection {
            host: self.0.clone(),
            link,
            worker: None,
            message: Message::with_capacity(CONTROL_BYTES),
        }))
    }

    /// The host's driver owns the GPU's clock, so the load is only shown.
    fn report_load(&self, load: f32) {
        self.0.load_percent.store((100.0 * load) as u32, Relaxed);
    }

    fn report_memory_pressure(&self, pressure: MemoryPressure) {
        self.0.is_short_of_memory.store(pressure == MemoryPressure::Critical, Relaxed);
    }

    /// The host's kernel takes a killed process's work off the GPU.
    fn reset(&self, _: usize) -> Result {
        self.links().iter().for_each(|link| link.reset());
        Ok(())
    }
}

/// What the connection's own thread does for its link: all that may take time.
struct Connection {
    host: Arc<Host>,
    link: Arc<Link>,
    /// The link's worker, or one that the link has let go of and that is still to be waited for.
    worker: Option<Arc<dyn Launched>>,
    message: Message,
}

impl Connection {
    fn replace_worker(&mut self) -> Result {
        if let Some(old) = self.worker.take_if(|worker| !self.link.state().is_of(worker)) {
            old.dismiss();
        }
        if self.worker.is_none() && !self.link.state().mirror.orders.is_empty() {
            if self.host.is_short_of_memory.load(Relaxed) {
                return Err(Status::OutOfResources.because("the system is short of memory: close a program"));
            }
            self.link.adopt(self.worker.insert((self.host.launch)(self.link.client.peer)?).clone());
        }
        Ok(())
    }
}

impl msd::Connection for Connection {
    fn create_context(&mut self, _: Priority) -> Result<Box<dyn msd::Context>> {
        Ok(Box::new(Context(self.link.clone())))
    }

    fn apply(&mut self, change: Change<'_>) -> Result {
        if matches!(change, Change::Map(_) | Change::Unmap(_) | Change::ReleaseBuffer(_)) {
            self.link.state().mirror.is_current = false;
        }
        Ok(())
    }

    fn watches(&self) -> Vec<Watch<'_>> {
        let Some(channel) = self.worker.as_ref().and_then(|worker| worker.channel()) else { return Vec::new() };
        let room =
            (!self.link.state().mirror.orders.is_empty()).then(|| Watch { for_room: true, ..Watch::new(channel) });
        room.into_iter().chain([Watch::new(channel)]).collect()
    }

    /// A worker that fails or dies takes all the connection's state with it, so that closes the connection.
    fn service(&mut self) -> Result {
        self.replace_worker()?;
        let Some(worker) = &self.worker else { return Ok(()) };
        self.link.state().send_orders();
        for _ in 0..BURST {
            match worker.receive(&mut self.message) {
                Ok(Some(report)) => reports::decode(report, &NoStaging, &mut Listener { link: &self.link, worker })??,
                Err(cause) if self.link.state().is_of(worker) => return Err(cause),
                _ => break,
            }
        }
        Ok(())
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.link.close();
        self.worker.iter().for_each(|worker| worker.dismiss());
    }
}
