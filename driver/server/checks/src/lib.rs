//! The GPU's side of a connection.
//!
//! A [`Server`] takes [calls](mgpipe_core::calls) from a client that it does not trust, and hands a back end only what
//! the back end's contract promises. A call ends in one of three ways:
//!
//! | Outcome | Cause | Effect |
//! |---|---|---|
//! | done | | |
//! | refused | the device cannot do it, or has no room | an [`Event::Refused`]; nothing changes |
//! | [`Fault`] | it breaks a rule of the protocol, or the device is lost | the link ends the connection |
//!
//! An object whose creation was refused keeps its handle until it is destroyed. It binds as null, and any other use of
//! it is refused.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod bindings;
mod buffers;
mod calls;
mod contexts;
mod draws;
mod events;
mod fault;
mod feedback;
mod merging;
mod mirrors;
mod objects;
mod programs;
mod progress;
mod queries;
mod query_results;
mod readiness;
mod sharing;
mod state_objects;
mod surfaces;
mod textures;
mod transfers;
mod views;

pub use events::Event;
pub use fault::Fault;
pub use mgpipe_backend::Blob;
pub use objects::Quotas;
pub use sharing::DescriptorSource;

use contexts::Current;
use events::Outbox;
use mgpipe_backend::{Backend, Disabled};
use mgpipe_core::capabilities::{Capabilities, Features};
use mgpipe_core::{Handle, kind};
use mgpipe_fallback::Fallback;
use objects::Objects;
use progress::Progress;
use std::{collections::VecDeque, time::Duration};

const NEED_BLOBS: Features =
    Features::IMPORTED_BUFFERS.union(Features::SHARED_SURFACES).union(Features::MIRRORED_BUFFERS);

/// Gives the next blob that the client has handed over, if it comes.
pub type BlobSource = Box<dyn FnMut() -> Option<Blob> + Send>;

/// Hands the client a descriptor, for a reply slot, and says whether that worked.
pub type DescriptorSink = Box<dyn FnMut(u32, std::os::fd::OwnedFd) -> bool + Send>;

/// What a shell chooses for one connection.
#[derive(Default)]
pub struct Settings {
    /// The most that the client may hold.
    pub quotas: Quotas,
    /// The direct transfers to pass over, so that their fallbacks run, and `present` to share no surfaces.
    pub disabled: Disabled,
}

/// One connection's objects and device. Dropping it frees them all.
pub struct Server(Session);

/// What the calls act on. Each module adds the methods for its own objects.
struct Session {
    backend: Fallback,
    capabilities: Capabilities,
    objects: Objects,
    current: Current,
    merger: merging::Merger,
    /// The prepared programs that the back end may not have yet, oldest first.
    compiling: VecDeque<Handle<kind::Program>>,
    progress: Progress,
    outbox: Outbox,
    /// The features that are offered only if the link can carry what they need.
    withheld: Features,
    blobs: Option<BlobSource>,
    descriptors: Option<DescriptorSink>,
    imports: sharing::Imports,
    shares_copies: bool,
    sandbox: Option<String>,
    /// Last, so that the others have cancelled their jobs.
    _workers: Workers,
}

/// Waits as it is dropped for the workers to leave the host's driver, which the process may then take down.
struct Workers;

impl Drop for Workers {
    fn drop(&mut self) {
        mgpipe_workers::settle();
    }
}

impl Server {
    /// Serves one client with `backend`.
    pub fn new(backend: Box<dyn Backend>, settings: Settings) -> Self {
        let mut capabilities = backend.capabilities().clone();
        let mut withheld = capabilities.features & (Features::IMPORTED_BUFFERS | Features::EXPORTED_SURFACES);
        withheld |= Features::SHARED_SURFACES;
        if settings.disabled.hides("present") {
            withheld -= Features::SHARED_SURFACES | Features::EXPORTED_SURFACES;
        }
        withheld.set(Features::MIRRORED_BUFFERS, !settings.disabled.hides("buffer_mirrors"));
        capabilities.features -=
            NEED_BLOBS | Features::EXPORTED_SURFACES | Features::PRESENT | Features::PRESENT_TRANSLUCENT;
        capabilities.features.set(Features::PREPARED_PROGRAMS, !settings.disabled.hides("prepared_programs"));
        capabilities.features.set(Features::QUERY_VERBS, !settings.disabled.hides("query_verbs"));
        Self(Session {
            backend: Fallback::new(backend, &settings.disabled),
            imports: sharing::Imports::new(&mut capabilities, &settings.disabled),
            capabilities,
            objects: Objects::new(settings.quotas),
            current: Current::default(),
            merger: Default::default(),
            compiling: VecDeque::new(),
            progress: Progress::default(),
            outbox: Outbox::default(),
            withheld,
            blobs: None,
            descriptors: None,
            _workers: Workers,
            shares_copies: !settings.disabled.hides("parallel_copies"),
            sandbox: None,
        })
    }

    /// Notes what confines the server's process, for people to read.
    pub fn note_sandbox(&mut self, in_force: String) {
        self.0.sandbox = Some(in_force);
    }

    /// What has been noted, or `off`.
    pub fn sandbox(&self) -> &str {
        self.0.sandbox.as_deref().unwrap_or("off")
    }

    /// Says that the link can hand over blobs, which adds shared surfaces and mirrors, and imports if the device has them.
    pub fn accept_blobs(&mut self, source: BlobSource) {
        self.0.capabilities.features |= self.0.withheld & NEED_BLOBS;
        self.0.blobs = Some(source);
    }

    /// Whether the device draws with the host's processors.
    pub fn is_software(&self) -> bool {
        self.0.backend.traits().is_software
    }

    /// Says that the link can hand descriptors back, which adds exported surfaces if the device has them.
    pub fn return_descriptors(&mut self, sink: DescriptorSink) {
        self.0.capabilities.features |= self.0.withheld & Features::EXPORTED_SURFACES;
        self.0.descriptors = Some(sink);
    }

    /// The host driver's name for the device.
    pub fn device_name(&self) -> &str {
        self.0.backend.device_name()
    }

    /// What the client may ask for.
    pub fn capabilities(&self) -> &Capabilities {
        &self.0.capabilities
    }

    /// Comes before the first call on a thread, and whenever the last call came from another.
    pub fn enter_thread(&mut self) -> Result<(), Fault> {
        self.0.backend.enter_thread().map_err(Fault::device_loss)
    }

    /// Says that this thread is the server's own and not a program's, so that it may start others. Every call will
    /// come from it, so a draw may be held back until the next, to be merged with it.
    pub fn own_thread(&mut self) {
        self.0.merger.is_enabled = true;
        if self.0.shares_copies {
            mgpipe_backend::copying::share_large_copies();
        }
    }

    /// Says that this thread may make no more calls.
    pub fn leave_thread(&mut self) {
        self.0.backend.leave_thread();
    }

    /// Whether a flush is unfinished, so that [`poll`](Self::poll) has something to wait for.
    pub fn is_busy(&self) -> bool {
        self.0.progress.is_busy()
    }

    /// Waits up to `timeout` for the oldest unfinished flush, and queues the query results and progress that are due.
    pub fn poll(&mut self, timeout: Duration) -> Result<(), Fault> {
        self.0.poll(timeout)
    }

    /// Whether an event is queued. A link takes them after each call, which keeps the queue short.
    #[inline]
    pub fn has_events(&self) -> bool {
        !self.0.outbox.is_empty()
    }

    /// Takes the oldest queued event.
    #[inline]
    pub fn next_event(&mut self) -> Option<Event> {
        self.0.outbox.pop()
    }
}
