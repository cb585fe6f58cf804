//! A GL context: its state, its lock on the connection, and its waits for the server.

use std::rc::Rc;
use std::sync::Arc;

use mgpipe_core::events::Refusal;
use mgpipe_pipe::{PendingReply, Thread, WaitReason};

use super::tracker::Tracker;
use super::window::WindowSystem;
use crate::connection::{Connection, ContextLock, Device};
use crate::emit::prelude::*;
use crate::state::pixel::surface::Image;
use crate::state::{Request, Shared};

/// What becomes of the connection's lock during a wait.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lock {
    /// For a read in the middle of a draw, an upload or a copy, which goes on to rely on all that it has checked.
    Keep,
    /// Other threads may change or delete any shared object, and switch the server's context. The caller holds no borrow of
    /// such an object, and afterwards checks again whatever it needs.
    Release,
}

/// Room for every command, so that looking one up follows no pointer.
pub type Gates = [u8; 2048];

/// A GL context: its state, and the means to bring the server level with that.
///
/// Those means are private to `emit`, so no command can write a record itself.
pub struct Context {
    pub state: GlState,
    /// By command, the gates that concern it.
    pub(crate) gates: Gates,
    pub(in crate::emit) handle: Owned<kind::Context>,
    pub(in crate::emit) tracker: Tracker,
    pub(in crate::emit) window_system: &'static dyn WindowSystem,
    /// Last, so that the lock is still held while the rest is dropped.
    pub(in crate::emit) connection: ContextLock,
}

impl Context {
    /// `connection` holds the lock, and so does the new context.
    pub(crate) fn new(
        device: &Arc<Device>,
        mut connection: ContextLock,
        request: Request,
        version: Version,
        shared: Rc<Shared>,
        gates: fn(Features) -> Gates,
        window_system: &'static dyn WindowSystem,
    ) -> Result<Self> {
        let handle = connection.mint()?;
        connection.pipe.create_context(&calls::CreateContext { context: handle.handle() });
        let slots = connection.invalidated.len().max(handle.handle().slot() as usize + 1);
        connection.invalidated.resize(slots, Dirty::empty());
        let state = GlState::new(device, request, version, shared);
        Ok(Self { gates: gates(state.features), state, handle, tracker: Tracker::default(), window_system, connection })
    }

    /// Takes the connection's lock, which the context must not hold already.
    #[inline(always)]
    pub(crate) fn lock(&mut self) {
        self.connection.acquire();
    }

    #[inline(always)]
    pub(crate) fn unlock(&mut self) {
        self.connection.release();
    }

    /// Unlocks after work that was no command, so that the commands on either side still count as consecutive.
    #[inline]
    pub(crate) fn unlock_uncounted(&mut self) {
        self.connection.release_uncounted();
    }

    /// The connection, to read. The context must hold the lock.
    #[inline]
    pub(crate) fn connection(&self) -> &Connection {
        &self.connection
    }

    /// The display's EGL image of this number.
    pub fn egl_image(&self, number: usize) -> Option<Image> {
        self.connection.images.get(&number)?.downcast_ref().cloned()
    }

    /// From now on the lock is taken in the name of the calling thread.
    pub(crate) fn enter_thread(&mut self) {
        self.connection.thread = Thread::current();
    }

    /// Tells the pipe that the calling thread is done with the context.
    pub(crate) fn leave_thread(&mut self) {
        self.connection.pipe.leave_thread();
    }

    /// Counts a command that runs under a lock which was taken for several, as if it had taken its own.
    #[inline]
    pub(crate) fn count_deferred_call(&mut self) {
        self.tracker.deferred_calls += 1;
        self.connection.lock_count += 1;
    }

    /// Runs `wait` without the lock. `Send` keeps shared objects out of it, and the rule of [`Lock::Release`] applies.
    pub fn wait<T>(&mut self, wait: impl FnOnce(&Device) -> T + Send) -> T {
        /// Locks again even if `wait` panics, since the caller's objects are then dropped.
        struct Unlocked<'a>(&'a mut ContextLock);

        impl Drop for Unlocked<'_> {
            fn drop(&mut self) {
                self.0.acquire();
            }
        }

        self.connection.release();
        let _unlocked = Unlocked(&mut self.connection);
        wait(&self.state.device)
    }

    pub fn wait_with<T>(&mut self, lock: Lock, wait: impl FnOnce(&Device) -> T + Send) -> T {
        if lock == Lock::Keep { wait(&self.state.device) } else { self.wait(wait) }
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
            None if !self.state.device.inbox.is_lost() => Err(OutOfMemory("the device failed to read")),
            None if self.state.request.lose_on_reset => Err(ContextLost),
            None => {
                self.state.debug.record_error("a read", ContextLost);
                Ok(vec![0; length])
            }
        }
    }

    /// Turns the server's refusals into errors of this context.
    #[inline]
    pub fn collect_late_errors(&mut self) {
        while let Some(notice) = self.state.device.inbox.take_notice() {
            let error = match notice.refusal {
                Refusal::OutOfMemory => OutOfMemory("the device had no room"),
                Refusal::Declined => InvalidOperation("the device cannot do it"),
            };
            self.state.debug.record_error(&format!("an earlier command ({})", notice.reason), error);
        }
    }
}
