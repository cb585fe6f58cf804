//! One connection to a server, and the lock that its contexts share.
//!
//! The lock guards the pipe and every GL object of every share group, which is why those can be plain `Rc`s and
//! `RefCell`s. Each GL call holds it throughout, but for some waits: see `emit::context::Lock`.

pub mod cache;
pub mod handover;
mod lock;
mod owned;
pub mod pending;
pub mod presents;
pub mod primitives;
pub mod settings;
pub mod sharing;
pub mod transfer;

use std::any::Any;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use mgpipe_core::capabilities::{Capabilities, Features as Ability};
use mgpipe_core::limits::BUFFER_BYTES;
use mgpipe_core::{Handle, calls, kind};
use mgpipe_pipe::{
    BiasedGuard, BiasedLock, Handles, Inbox, Link, ProcessBarrier, SharedBlock, Threads, WaitReason, Waiter,
};

use crate::api::dirty::Dirty;
use crate::api::error::{Error::OutOfMemory, Result};
use handover::Flushes;
pub use lock::ContextLock;
use owned::DestructionQueue;
pub use owned::{Destructible, Owned};
use pending::MergingPipe;
use presents::Presents;
use settings::{Policy, Settings};
use transfer::TransferPool;

/// A display's connection, shared by its threads.
pub struct Device {
    connection: BiasedLock<Connection>,
    pub waiter: Arc<dyn Waiter>,
    pub inbox: Arc<Inbox>,
    pub capabilities: Capabilities,
    pub settings: Settings,
    /// `GL_RENDERER`.
    pub renderer: String,
    pub gpu: mgpipe_pipe::link::Gpu,
    /// The frames that the window system has yet to be given.
    pub presents: Arc<Presents>,
    pub(crate) threads: Option<Arc<dyn Threads>>,
    pub(crate) flushes: Arc<Flushes>,
    is_sharing: AtomicBool,
}

/// A point in the order of a connection's work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fence(u64);

impl Device {
    pub fn new(link: Link, mut settings: Settings, barrier: Option<ProcessBarrier>) -> Arc<Self> {
        let Link { pipe, waiter, inbox, device, threads } = link;
        settings.glthread = if threads.is_some() { settings.glthread.resolve() } else { Policy::Off };
        let connection = Connection {
            pipe: MergingPipe::new(pipe),
            handles: Handles::default(),
            inbox: Arc::clone(&inbox),
            serial: 0,
            lock_count: 0,
            pushed_map_bytes: 0,
            destruction_queue: Rc::default(),
            active_context: Handle::NULL,
            invalidated: Vec::new(),
            images: BTreeMap::new(),
            dma_bufs: Default::default(),
            has_refreshed_images: false,
            transfer_buffers: Default::default(),
        };
        Arc::new(Self {
            connection: BiasedLock::new(connection, barrier),
            waiter,
            inbox,
            settings,
            renderer: format!("mgpipe ({}, {}; {})", device.backend, device.topology, device.name),
            gpu: device.gpu(),
            capabilities: device.capabilities,
            presents: Arc::default(),
            threads,
            flushes: Arc::default(),
            is_sharing: AtomicBool::new(false),
        })
    }

    /// Takes the lock, without regard for the thread's deferred calls.
    pub(crate) fn lock_now(&self) -> BiasedGuard<'_, Connection> {
        let mut connection = self.connection.lock();
        connection.lock_count += 1;
        connection
    }

    /// Whether a thread is waiting for the lock.
    pub(crate) fn is_lock_wanted(&self) -> bool {
        self.connection.is_wanted()
    }

    /// Waits for the [`Flushes`] that any context has deferred. The thread must not hold the lock.
    pub(crate) fn wait_for_deferred_flushes(&self) {
        // A forked child has no dispatch threads.
        self.flushes.wait(|| self.threads.as_ref().is_none_or(|threads| threads.has_forked()));
    }

    /// Whether this is a forked child in which the lock is held, perhaps by a thread that stayed with the parent.
    pub(crate) fn is_lock_abandoned(&self) -> bool {
        self.inbox.is_inherited() && self.connection.is_held()
    }

    /// Whether the device has passed `fence`, or never will. It makes no round trip.
    pub fn has_passed(&self, fence: Fence) -> bool {
        let passed = || self.inbox.finished() >= fence.0 || self.inbox.is_lost();
        passed() || {
            self.waiter.poll();
            passed()
        }
    }

    /// Waits for `fence`, without the lock. Returns whether it passed before the deadline.
    pub fn wait_for(&self, fence: Fence, reason: WaitReason, deadline: Option<Instant>) -> bool {
        self.has_passed(fence)
            || self.waiter.wait(reason, deadline, &|| self.inbox.finished() >= fence.0)
            || self.inbox.is_lost()
    }
}

/// What the lock guards.
pub struct Connection {
    pub pipe: MergingPipe,
    pub handles: Handles,
    inbox: Arc<Inbox>,
    serial: u64,
    /// How often the lock has been taken, which tells a command that no other has run since its last.
    pub(crate) lock_count: u64,
    /// What persistent maps have sent since the statistics were last told.
    pub(crate) pushed_map_bytes: u64,
    destruction_queue: DestructionQueue,
    /// The context that the server's `Context` calls go to.
    pub(crate) active_context: Handle<kind::Context>,
    /// By context slot, what other contexts have made stale.
    pub(crate) invalidated: Vec<Dirty>,
    /// EGL images, by the numbers that programs hold. The layers above know their type.
    pub(crate) images: BTreeMap<usize, Box<dyn Any>>,
    pub(crate) dma_bufs: sharing::DmaBufs,
    /// Whether a draw since the last flush has sampled an image that follows something outside GL.
    pub(crate) has_refreshed_images: bool,
    pub(crate) transfer_buffers: TransferPool,
}

// SAFETY: every other reference to the destruction queue is in an `Owned`, and those are only touched under the lock.
unsafe impl Send for Connection {}

impl Connection {
    /// A handle for the caller to send a `create_*` call for.
    pub(crate) fn mint<K: Destructible>(&mut self) -> Result<Owned<K>> {
        self.destroy_queued();
        let handle = self.handles.mint().ok_or(OutOfMemory("the connection has too many objects"))?;
        Ok(self.own(handle))
    }

    /// A buffer of zeroes whose bytes are mapped here too, if the link and the device can have one.
    pub(crate) fn share_buffer(&mut self, device: &Device, size: usize) -> Option<(Owned<kind::Buffer>, SharedBlock)> {
        let is_possible =
            device.capabilities.has(Ability::IMPORTED_BUFFERS) && (1..=BUFFER_BYTES as usize).contains(&size);
        self.destroy_queued();
        let buffer = (is_possible && !self.inbox.is_lost()).then(|| self.handles.mint())??;
        let Some(block) = self.pipe.share(&calls::ImportBuffer { buffer, size: size as u32 }) else {
            self.handles.release(buffer);
            return None;
        };
        Some((self.own(buffer), block))
    }

    /// Memory for the mirror of a buffer whose storage has this size, if the link can have one.
    pub(crate) fn mirror_buffer(
        &mut self,
        device: &Device,
        buffer: Handle<kind::Buffer>,
        size: usize,
        is_written: bool,
    ) -> Option<SharedBlock> {
        let is_possible = device.capabilities.has(Ability::MIRRORED_BUFFERS) && !self.inbox.is_lost();
        let call = calls::MirrorBuffer { buffer, is_written, ..Default::default() };
        is_possible.then(|| self.pipe.mirror(&call, size as u32))?
    }

    /// Submits all work so far.
    pub fn flush(&mut self) -> Fence {
        self.destroy_queued();
        if std::mem::take(&mut self.has_refreshed_images) {
            self.invalidate(Dirty::TEXTURES);
        }
        self.serial += 1;
        self.pipe.flush(&calls::Flush { serial: self.serial });
        Fence(self.serial)
    }

    /// The fence that the next flush will give.
    pub(crate) fn next_fence(&self) -> Fence {
        Fence(self.serial + 1)
    }

    /// Marks state stale in every context, after a change to an object that any may have bound.
    pub fn invalidate(&mut self, dirty: Dirty) {
        self.invalidated.iter_mut().for_each(|stale| *stale |= dirty);
    }
}
