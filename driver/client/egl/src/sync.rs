//! Syncs: fences, and reusable ones that the program signals itself.

use crate::{
    abi::{In, Name, Out, Word},
    context,
    display::session,
    error::{Error, Error::*, Result, require},
    winsys::lock,
};
use mgpipe_gl::{Device, Fence};
use mgpipe_pipe::WaitReason;
use mgpipe_registry::egl;
use std::{
    sync::{Arc, Condvar, Mutex, PoisonError},
    time::{Duration, Instant},
};

pub enum Sync {
    Fence(Arc<Device>, Fence),
    Reusable(Signal),
}

#[derive(Default)]
pub struct Signal {
    /// Odd while it is set. A waiter that sees any change has been signalled, even if that was soon taken back.
    changes: Mutex<u64>,
    changed: Condvar,
}

impl Signal {
    fn set(&self, is_set: bool) {
        let mut changes = lock(&self.changes);
        *changes += u64::from(changes.is_multiple_of(2) == is_set);
        self.changed.notify_all();
    }

    fn wait(&self, timeout: Duration) -> bool {
        let changes = lock(&self.changes);
        let first = *changes;
        let is_unset = |now: &mut u64| *now == first && first.is_multiple_of(2);
        let outcome = self.changed.wait_timeout_while(changes, timeout, is_unset);
        !outcome.unwrap_or_else(PoisonError::into_inner).1.timed_out()
    }
}

impl Sync {
    /// Whether it is signalled by the end of the timeout.
    fn wait(&self, nanoseconds: u64) -> bool {
        let timeout = Duration::from_nanos(nanoseconds);
        let has_passed = match self {
            Self::Reusable(signal) => return signal.wait(timeout),
            Self::Fence(device, fence) if nanoseconds == 0 => device.has_passed(*fence),
            Self::Fence(device, fence) => {
                let deadline = Instant::now().checked_add(timeout).filter(|_| nanoseconds != u64::MAX);
                device.wait_for(*fence, WaitReason::Fence, deadline)
            }
        };
        if has_passed {
            mgpipe_gl::refresh_current_maps();
        }
        has_passed
    }

    /// Ends the waits for a sync that nothing can signal any more.
    pub fn abandon(&self) {
        if let Self::Reusable(signal) = self {
            signal.set(true);
        }
    }
}

/// `unknown_kind` is the one error on which EGL 1.5 and `EGL_KHR_fence_sync` differ.
fn create_sync(display: Name, kind: i32, attributes: In<impl Word>, unknown_kind: Error) -> Result<Name> {
    let session = session(display).map_err(|_| BadDisplay)?;
    require([egl::SYNC_FENCE, egl::SYNC_REUSABLE_KHR].contains(&kind), unknown_kind)?;
    require(attributes.pairs(egl::NONE).next().is_none(), BadAttribute)?;
    if kind == egl::SYNC_REUSABLE_KHR {
        return Ok(session.syncs.add(Arc::new(Sync::Reusable(Signal::default()))));
    }
    let binding = context::current().filter(|binding| Arc::ptr_eq(&binding.context.display, &session.display));
    let device = Arc::clone(binding.ok_or(BadMatch)?.context.device());
    let fence = mgpipe_gl::flush_current().ok_or(ContextLost)?;
    Ok(session.syncs.add(Arc::new(Sync::Fence(device, fence))))
}

pub fn create(display: Name, kind: i32, attributes: In<isize>) -> Result<Name> {
    create_sync(display, kind, attributes, BadParameter)
}

pub fn create_by_extension(display: Name, kind: i32, attributes: In<i32>) -> Result<Name> {
    create_sync(display, kind, attributes, BadAttribute)
}

pub fn destroy(display: Name, sync: Name) -> Result {
    let syncs = &session(display)?.syncs;
    syncs.get(sync)?.abandon();
    syncs.remove(sync)
}

pub fn signal(display: Name, sync: Name, mode: i32) -> Result {
    let Sync::Reusable(signal) = &*session(display)?.syncs.get(sync)? else { return Err(BadMatch) };
    require([egl::SIGNALED, egl::UNSIGNALED].contains(&mode), BadParameter).map(|()| signal.set(mode == egl::SIGNALED))
}

pub fn client_wait(display: Name, sync: Name, flags: i32, nanoseconds: u64) -> Result<i32> {
    let sync = session(display)?.syncs.get(sync)?;
    // A fence is flushed as it is made.
    if flags & egl::SYNC_FLUSH_COMMANDS_BIT != 0 && matches!(*sync, Sync::Reusable(_)) {
        mgpipe_gl::flush_current();
    }
    Ok(if sync.wait(nanoseconds) { egl::CONDITION_SATISFIED } else { egl::TIMEOUT_EXPIRED })
}

/// A connection's work is all in one order, so the server has no fence to wait for. For a reusable sync the thread
/// waits, as the extension allows.
pub fn server_wait(display: Name, sync: Name, flags: i32) -> Result {
    let sync = session(display)?.syncs.get(sync)?;
    context::current().ok_or(BadMatch)?;
    require(flags == 0, BadParameter)?;
    if let Sync::Reusable(signal) = &*sync {
        signal.wait(Duration::MAX);
    }
    Ok(())
}

pub fn get_attribute<T: Word>(display: Name, sync: Name, name: i32, value: Out<T>) -> Result {
    let sync = session(display)?.syncs.get(sync)?;
    let answer = match (name, &*sync) {
        (egl::SYNC_TYPE, Sync::Fence(..)) => egl::SYNC_FENCE,
        (egl::SYNC_TYPE, Sync::Reusable(_)) => egl::SYNC_REUSABLE_KHR,
        (egl::SYNC_CONDITION, Sync::Fence(..)) => egl::SYNC_PRIOR_COMMANDS_COMPLETE,
        (egl::SYNC_STATUS, _) if sync.wait(0) => egl::SIGNALED,
        (egl::SYNC_STATUS, _) => egl::UNSIGNALED,
        _ => return Err(BadAttribute),
    };
    require(!value.is_null(), BadParameter).map(|()| value.set(T::from_int(answer)))
}
