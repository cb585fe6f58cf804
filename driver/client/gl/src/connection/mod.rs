//! One connection to a server, and the lock that its contexts share.
//!
//! The lock guards the pipe and every GL object of every share group, which is why those can be plain `Rc`s and
//! `RefCell`s. Each GL call holds it throughout, but for some waits: see `emit::context::Lock`.

pub mod cache;
pub mod handover;
pub mod presents;
pub mod primitives;
pub mod settings;
pub mod transfer;

use std::any::Any;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use mgpipe_core::capabilities::{Capabilities, Features as Ability};
use mgpipe_core::limits::BUFFER_BYTES;
use mgpipe_core::{Handle, calls, kind};
use mgpipe_pipe::{
    BiasedGuard, BiasedLock, Handles, Inbox, Link, Minted, Pipe, ProcessBarrier, SharedBlock, Thread, Threads,
    WaitReason, Waiter,
};

use crate::api::dirty::Dirty;
use crate::api::error::{Error::OutOfMemory, Result};
use handover::Contexts;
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
    /// The frames that the window system has yet to be given.
    pub presents: Arc<Presents>,
    pub(crate) threads: Option<Arc<dyn Threads>>,
    pub(crate) contexts: Arc<Contexts>,
}

/// A point in the order of a connection's work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fence(u64);

impl Device {
    pub fn new(link: Link, mut settings: Settings, barrier: Option<ProcessBarrier>) -> Arc<Self> {
        let Link { pipe, waiter, inbox, mut device, threads } = link;
        settings.glthread = if threads.is_some() { settings.glthread.resolve() } else { Policy::Off };
        settings.narrow_doubles &= !device.capabilities.has(Ability::DOUBLES);
        if settings.narrow_doubles {
            device.capabilities.features |= Ability::DOUBLES;
        }
        let connection = Connection {
            pipe,
            handles: Handles::default(),
            inbox: Arc::clone(&inbox),
            serial: 0,
            visits: 0,
            pushed_map_bytes: 0,
            destruction_queue: Rc::default(),
            active_context: Handle::NULL,
            invalidated: Vec::new(),
            images: BTreeMap::new(),
            transfer_buffers: Default::default(),
        };
        Arc::new(Self {
            connection: BiasedLock::new(connection, barrier),
            waiter,
            inbox,
            settings,
            renderer: format!("mgpipe ({}, {}; {})", device.backend, device.topology, device.name),
            capabilities: device.capabilities,
            presents: Arc::default(),
            threads,
            contexts: Arc::default(),
        })
    }

    /// Takes the lock, without regard for the thread's deferred calls.
    pub(crate) fn lock_now(&self) -> BiasedGuard<'_, Connection> {
        let mut connection = self.connection.lock();
        connection.visits += 1;
        connection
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
    pub pipe: Box<dyn Pipe>,
    pub handles: Handles,
    inbox: Arc<Inbox>,
    serial: u64,
    /// How often the lock has been taken, which tells a command that no other has run since its last.
    pub(crate) visits: u64,
    /// What persistent maps have sent since the statistics were last told.
    pub(crate) pushed_map_bytes: u64,
    destruction_queue: DestructionQueue,
    /// The context that the server's `Context` calls go to.
    pub(crate) active_context: Handle<kind::Context>,
    /// By context slot, what other contexts have made stale.
    pub(crate) invalidated: Vec<Dirty>,
    /// EGL images, by the numbers that programs hold. The layers above know their type.
    pub(crate) images: BTreeMap<usize, Box<dyn Any>>,
    pub(crate) transfer_buffers: TransferPool,
}

// SAFETY: every other reference to the destruction queue is in an `Owned`, and those are only touched under the lock.
unsafe impl Send for Connection {}

impl Connection {
    /// A handle for the caller to send a `create_*` call for.
    pub(crate) fn mint<K: Destructible>(&mut self) -> Result<Owned<K>> {
        self.bury();
        let handle = self.handles.mint().ok_or(OutOfMemory("the connection has too many objects"))?;
        Ok(self.own(handle))
    }

    fn own<K: Destructible>(&self, handle: Handle<K>) -> Owned<K> {
        let guard = QueueOnDrop { object: K::erase(handle), queue: Rc::clone(&self.destruction_queue) };
        Owned { handle, _guard: Rc::new(guard) }
    }

    /// A buffer of zeroes whose bytes are mapped here too, if the link and the device can have one.
    pub(crate) fn share_buffer(&mut self, device: &Device, size: usize) -> Option<(Owned<kind::Buffer>, SharedBlock)> {
        let is_possible =
            device.capabilities.has(Ability::IMPORTED_BUFFERS) && (1..=BUFFER_BYTES as usize).contains(&size);
        self.bury();
        let buffer = (is_possible && !self.inbox.is_lost()).then(|| self.handles.mint())??;
        let Some(block) = self.pipe.share(&calls::ImportBuffer { buffer, size: size as u32 }) else {
            self.handles.release(buffer);
            return None;
        };
        Some((self.own(buffer), block))
    }

    /// Submits all work so far.
    pub fn flush(&mut self) -> Fence {
        self.bury();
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

    /// Destroys the objects whose last owner has gone.
    pub(crate) fn bury(&mut self) {
        if self.destruction_queue.borrow().is_empty() {
            return;
        }
        let mut queued = self.destruction_queue.take();
        queued.sort_unstable_by_key(AnyHandle::rank);
        queued.drain(..).for_each(|object| object.destroy(self));
        self.destruction_queue.replace(queued);
    }
}

/// A kind of object that an [`Owned`] can destroy.
pub trait Destructible: Minted {
    #[doc(hidden)]
    fn erase(handle: Handle<Self>) -> AnyHandle;
}

macro_rules! destructible {
    ($($rank:literal $kind:ident $method:ident $call:ident $field:ident;)*) => {
        #[doc(hidden)]
        #[derive(Clone, Copy)]
        pub enum AnyHandle { $($kind(Handle<kind::$kind>)),* }

        impl AnyHandle {
            fn rank(&self) -> u8 {
                match self { $(Self::$kind(_) => $rank),* }
            }

            fn destroy(self, connection: &mut Connection) {
                if let Self::Query(query) = self {
                    connection.inbox.forget_query(query);
                }
                match self {$(
                    Self::$kind($field) => {
                        connection.pipe.$method(&calls::$call { $field });
                        connection.handles.release($field);
                    }
                )*}
            }
        }

        $(impl Destructible for kind::$kind {
            fn erase(handle: Handle<Self>) -> AnyHandle {
                AnyHandle::$kind(handle)
            }
        })*
    };
}

// An object goes before those of a higher rank, which it may refer to.
destructible! {
    0 Context destroy_context DestroyContext context;
    1 Feedback destroy_feedback DestroyFeedback feedback;
    1 View destroy_view DestroyView view;
    2 Buffer destroy_buffer DestroyBuffer buffer;
    2 Texture destroy_texture DestroyTexture texture;
    2 Sampler destroy_sampler DestroySampler sampler;
    2 RenderState destroy_render_state DestroyRenderState render_state;
    2 VertexLayout destroy_vertex_layout DestroyVertexLayout layout;
    2 Program destroy_program DestroyProgram program;
    2 Query destroy_query DestroyQuery query;
}

/// A share in an object on the server, which is destroyed at the next flush or creation after the last share goes.
///
/// Whoever holds a view or a feedback also holds a share in what that refers to.
pub struct Owned<K> {
    handle: Handle<K>,
    _guard: Rc<QueueOnDrop>,
}

/// Objects that have no owner left. Their destruction is deferred, since a `Drop` cannot reach the pipe.
type DestructionQueue = Rc<RefCell<Vec<AnyHandle>>>;

struct QueueOnDrop {
    object: AnyHandle,
    queue: DestructionQueue,
}

impl Drop for QueueOnDrop {
    fn drop(&mut self) {
        self.queue.borrow_mut().push(self.object);
    }
}

impl<K> Owned<K> {
    #[inline]
    pub fn handle(&self) -> Handle<K> {
        self.handle
    }
}

impl<K> Clone for Owned<K> {
    fn clone(&self) -> Self {
        Self { handle: self.handle, _guard: Rc::clone(&self._guard) }
    }
}

/// A context's guard of the lock, which is a [`Connection`] for the length of a GL call.
pub struct ContextLock {
    /// Borrows from `device`, and is declared first so as to go first.
    guard: Option<BiasedGuard<'static, Connection>>,
    device: Arc<Device>,
    /// The thread that uses the context.
    pub(crate) thread: Thread,
}

impl ContextLock {
    pub(crate) fn new(device: Arc<Device>) -> Self {
        Self { guard: None, device, thread: Thread::current() }
    }

    #[inline(always)]
    pub(crate) fn acquire(&mut self) {
        match self.lock().lock_if_owner(self.thread) {
            Some(guard) => self.keep(guard),
            None => self.acquire_slowly(),
        }
    }

    /// Apart, since a guard that is returned through memory stalls the loads that follow.
    #[inline(never)]
    fn acquire_slowly(&mut self) {
        self.keep(self.lock().lock_as(self.thread));
    }

    #[inline(always)]
    fn keep(&mut self, mut guard: BiasedGuard<'static, Connection>) {
        guard.visits += 1;
        // There was none, or the lock could not have been taken.
        std::mem::forget(self.guard.replace(guard));
    }

    #[inline(always)]
    fn lock(&self) -> &'static BiasedLock<Connection> {
        // SAFETY: a guard never leaves `self`, which keeps the device alive for longer.
        unsafe { &(*Arc::as_ptr(&self.device)).connection }
    }

    #[inline]
    pub(crate) fn release(&mut self) {
        self.guard = None;
    }

    /// How often the lock has been taken. A lost context answers a few commands without the lock.
    #[inline]
    pub(crate) fn visits_if_held(&self) -> Option<u64> {
        self.guard.as_ref().map(|connection| connection.visits)
    }

    /// Lets go after only looking, which does not count as having taken the lock.
    pub(crate) fn release_uncounted(&mut self) {
        self.visits -= 1;
        self.release();
    }
}

impl Deref for ContextLock {
    type Target = Connection;

    #[inline]
    fn deref(&self) -> &Connection {
        self.guard.as_ref().expect("a GL call holds the lock")
    }
}

impl DerefMut for ContextLock {
    #[inline]
    fn deref_mut(&mut self) -> &mut Connection {
        self.guard.as_mut().expect("a GL call holds the lock")
    }
}
