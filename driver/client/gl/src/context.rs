//! A GL context: all of its state, by module, and what it shares with others.

use std::rc::Rc;
use std::sync::Arc;

use mgpipe_core::capabilities::Limits;
use mgpipe_core::events::Refusal;
use mgpipe_pipe::{PendingReply, WaitReason};

use crate::connection::{Device, Held};
use crate::entry::{self, FromGl, gate};
use crate::prelude::*;
use crate::shell::Window;
use crate::{
    buffer, compat, debug, draw, extensions, feedback, framebuffer, get, pixel, program, query, state, sync, texture,
    tracker, vertex,
};

/// What a program asks of a new context.
#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub api: Api,
    /// The least version that will do. The context gets the highest that the device has for the API.
    pub version: Version,
    pub debug: bool,
    pub forward_compatible: bool,
    pub robust_access: bool,
    pub lose_on_reset: bool,
    pub no_error: bool,
    /// Whether a compatibility context stands in for OpenGL ES 1.1.
    pub is_es1: bool,
}

impl Request {
    pub fn new(api: Api, version: Version) -> Self {
        let off = false;
        Self {
            api,
            version,
            debug: off,
            forward_compatible: off,
            robust_access: off,
            lose_on_reset: off,
            no_error: off,
            is_es1: off,
        }
    }
}

/// What becomes of the connection's lock during a wait.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lock {
    /// For a read in the middle of a draw, an upload or a copy, which goes on to rely on all that it has checked.
    Keep,
    /// Other threads may change or delete any shared object, and take the server's turn. The caller holds no borrow of
    /// such an object, and afterwards checks again whatever it needs.
    Release,
}

/// A share group's namespaces.
#[derive(Default)]
pub struct Shared {
    pub buffers: Names<buffer::Buffer>,
    pub buffer_watch: buffer::Watch,
    pub syncs: Names<sync::Sync>,
    pub textures: texture::Shared,
    pub framebuffers: framebuffer::Shared,
    pub programs: program::Shared,
    pub lists: compat::list::Shared,
}

pub struct Context {
    pub device: Arc<Device>,
    pub features: Features,
    pub api: Api,
    pub version: Version,
    pub request: Request,
    /// By command, the [`gate`]s that concern it.
    pub(crate) gates: [u8; entry::COUNT],
    /// The gates whose condition holds.
    pub(crate) open_gates: u8,
    pub(crate) handle: Owned<kind::Context>,
    pub dirty: Dirty,
    pub tracker: tracker::Tracker,
    pub shared: Rc<Shared>,
    pub strings: get::Strings,
    pub debug: debug::Debug,
    /// The window system's framebuffers. A surfaceless context has none.
    pub draw_window: Option<Object<Window>>,
    pub read_window: Option<Object<Window>>,

    pub state: state::State,
    pub buffers: buffer::Bindings,
    pub vertices: vertex::State,
    pub draws: draw::State,
    pub queries: query::State,
    pub syncs: sync::State,
    pub feedback: feedback::State,
    pub pixels: pixel::State,
    pub textures: texture::State,
    pub framebuffers: framebuffer::State,
    pub programs: program::State,
    pub compat: compat::State,

    /// Last, so that the lock is still held while the rest is dropped.
    pub connection: Held,
}

impl Context {
    /// `connection` holds the lock, and so does the new context.
    pub(crate) fn new(
        device: &Arc<Device>,
        mut connection: Held,
        request: Request,
        version: Version,
        shared: Rc<Shared>,
    ) -> Result<Self> {
        let handle = connection.mint()?;
        connection.pipe.create_context(&calls::CreateContext { context: handle.handle() });
        let slots = connection.invalidated.len().max(handle.handle().slot() as usize + 1);
        connection.invalidated.resize(slots, Dirty::empty());
        let features = extensions::features(device, request.api, version);
        let mut debug = debug::Debug::default();
        debug.output = request.debug;
        Ok(Self {
            device: Arc::clone(device),
            features,
            api: request.api,
            version,
            request,
            gates: entry::gates(features),
            open_gates: gate::ABSENT,
            handle,
            dirty: Dirty::all(),
            tracker: tracker::Tracker::default(),
            shared,
            strings: get::Strings::new(device, &request, version, features),
            debug,
            draw_window: None,
            read_window: None,
            state: state::State::new(request.api),
            buffers: buffer::Bindings::default(),
            vertices: vertex::State::default(),
            draws: draw::State::default(),
            queries: query::State::default(),
            syncs: sync::State::default(),
            feedback: feedback::State::default(),
            pixels: pixel::State::default(),
            textures: texture::State::new(features),
            framebuffers: framebuffer::State::default(),
            programs: program::State::new(device, request.api, version, features),
            compat: compat::State::default(),
            connection,
        })
    }

    /// Whether the context has any of these versions, profiles and extensions.
    #[inline]
    pub fn has(&self, any: Features) -> bool {
        self.features.meets(any)
    }

    /// Whether the device has all of these abilities.
    #[inline]
    pub fn can(&self, all: Ability) -> bool {
        self.device.capabilities.has(all)
    }

    #[inline]
    pub fn limits(&self) -> &Limits {
        &self.device.capabilities.limits
    }

    /// Converts a `GLenum` to a `gl_enum!` type.
    #[inline]
    pub fn parse<T: FromGl<u32>>(&self, raw: u32) -> Result<T> {
        T::from_gl(self, raw)
    }

    /// Runs `wait` without the lock. `Send` keeps shared objects out of it, and the rule of [`Lock::Release`] applies.
    pub fn wait<T>(&mut self, wait: impl FnOnce(&Device) -> T + Send) -> T {
        /// Locks again even if `wait` panics, since the caller's objects are then dropped.
        struct Unlocked<'a>(&'a mut Held);

        impl Drop for Unlocked<'_> {
            fn drop(&mut self) {
                self.0.acquire();
            }
        }

        self.connection.release();
        let _unlocked = Unlocked(&mut self.connection);
        wait(&self.device)
    }

    pub fn wait_with<T>(&mut self, lock: Lock, wait: impl FnOnce(&Device) -> T + Send) -> T {
        if lock == Lock::Keep { wait(&self.device) } else { self.wait(wait) }
    }

    /// Waits for the answer to a read that has been sent. A lost context that goes on running reads zeroes.
    pub fn wait_for_reply(&mut self, reply: PendingReply, lock: Lock) -> Result<Vec<u8>> {
        let length = reply.length();
        let answer = self.wait_with(lock, |device| {
            device.waiter.wait(WaitReason::RoundTrip, None, &|| device.inbox.is_answered(&reply));
            device.inbox.take_reply(reply)
        });
        match answer {
            Some(bytes) => Ok(bytes),
            None if !self.device.inbox.is_lost() => Err(OutOfMemory("the device failed to read")),
            None if self.request.lose_on_reset => Err(ContextLost),
            None => {
                self.debug.record_error("a read", ContextLost);
                Ok(vec![0; length])
            }
        }
    }

    /// Turns the server's refusals into errors of this context.
    #[inline]
    pub fn collect_late_errors(&mut self) {
        while let Some(notice) = self.device.inbox.take_notice() {
            let error = match notice.refusal {
                Refusal::OutOfMemory => OutOfMemory("the device had no room"),
                Refusal::Declined => InvalidOperation("the device cannot do it"),
            };
            self.debug.record_error(&format!("an earlier command ({})", notice.reason), error);
        }
    }
}
