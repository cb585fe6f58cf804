//! Syncs: fences, sync files, and reusable ones that the program signals itself.

use crate::{
    abi::{In, Name, Out, Word},
    context,
    display::session,
    error::{Error, Error::*, Result, require},
    winsys::lock,
};
use mgpipe_core::sharing::Sharing;
use mgpipe_gl::{Device, Fence};
use mgpipe_pipe::WaitReason;
use mgpipe_registry::egl;
use std::{
    os::fd::{AsFd, FromRawFd, OwnedFd},
    sync::{Arc, Condvar, Mutex, PoisonError},
    time::{Duration, Instant},
};

/// `EGL_NO_NATIVE_FENCE_FD_ANDROID`.
const NO_FILE: i32 = -1;

pub enum Sync {
    Fence(Arc<Device>, Fence),
    /// A fence that has a sync file, unless its work had finished before the device could give one.
    Exported(Arc<Device>, Fence, Option<OwnedFd>),
    /// A sync file that the program has handed over.
    Imported(OwnedFd),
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

/// Whether a sync file is signalled by the end of the timeout, however many signals interrupt the wait.
fn await_file(file: &OwnedFd, timeout: Duration) -> bool {
    let start = Instant::now();
    while !mgpipe_posix::is_readable(file.as_fd(), timeout.saturating_sub(start.elapsed())) {
        if start.elapsed() >= timeout {
            return false;
        }
    }
    true
}

impl Sync {
    /// Whether it is signalled by the end of the timeout.
    fn wait(&self, nanoseconds: u64) -> bool {
        let timeout = Duration::from_nanos(nanoseconds);
        let has_passed = match self {
            Self::Reusable(signal) => return signal.wait(timeout),
            Self::Imported(file) => await_file(file, timeout),
            Self::Fence(device, fence) | Self::Exported(device, fence, _) if nanoseconds == 0 => {
                device.has_passed(*fence)
            }
            Self::Fence(device, fence) | Self::Exported(device, fence, _) => {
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

/// The sync of a program's sync file, or else of a new one that follows the calling thread's work.
fn create_native(device: Arc<Device>, attributes: impl Iterator<Item = (i32, i32)>) -> Result<Sync> {
    let mut descriptor = NO_FILE;
    for (name, value) in attributes {
        require(name == egl::SYNC_NATIVE_FENCE_FD_ANDROID && value >= NO_FILE, BadAttribute)?;
        descriptor = value;
    }
    if descriptor >= 0 {
        // SAFETY: the extension gives EGL an open descriptor if the sync is created.
        return Ok(Sync::Imported(unsafe { OwnedFd::from_raw_fd(descriptor) }));
    }
    let (fence, file) = mgpipe_gl::export_current_fence().ok_or(ContextLost)?;
    if file.is_none() {
        // Programs take the lack of a file to mean that there is nothing to wait for.
        device.wait_for(fence, WaitReason::Fence, None);
    }
    Ok(Sync::Exported(device, fence, file))
}

/// `unknown_kind` is the one error on which EGL 1.5 and `EGL_KHR_fence_sync` differ.
fn create_sync(display: Name, kind: i32, attributes: In<impl Word>, unknown_kind: Error) -> Result<Name> {
    let session = session(display).map_err(|_| BadDisplay)?;
    let is_native =
        kind == egl::SYNC_NATIVE_FENCE_ANDROID && session.display.device().capabilities.shares(Sharing::SYNC_FILES);
    require(is_native || [egl::SYNC_FENCE, egl::SYNC_REUSABLE_KHR].contains(&kind), unknown_kind)?;
    require(is_native || attributes.pairs(egl::NONE).next().is_none(), BadAttribute)?;
    if kind == egl::SYNC_REUSABLE_KHR {
        return Ok(session.syncs.add(Arc::new(Sync::Reusable(Signal::default()))));
    }
    let binding = context::current().filter(|binding| Arc::ptr_eq(&binding.context.display, &session.display));
    let device = Arc::clone(binding.ok_or(BadMatch)?.context.device());
    if is_native {
        return Ok(session.syncs.add(Arc::new(create_native(device, attributes.pairs(egl::NONE))?)));
    }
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

pub fn duplicate_file(display: Name, sync: Name) -> Result<OwnedFd> {
    match &*session(display)?.syncs.get(sync)? {
        Sync::Exported(.., Some(file)) | Sync::Imported(file) => file.try_clone().or(Err(BadAlloc)),
        _ => Err(BadParameter),
    }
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
    let is_ordered = match &*sync {
        Sync::Fence(..) | Sync::Exported(..) => true,
        Sync::Imported(file) => sync.wait(0) || file.try_clone().is_ok_and(mgpipe_gl::await_sync_file),
        Sync::Reusable(_) => false,
    };
    if !is_ordered {
        sync.wait(u64::MAX);
    }
    Ok(())
}

pub fn get_attribute<T: Word>(display: Name, sync: Name, name: i32, value: Out<T>) -> Result {
    let sync = session(display)?.syncs.get(sync)?;
    let answer = match (name, &*sync) {
        (egl::SYNC_TYPE, Sync::Fence(..)) => egl::SYNC_FENCE,
        (egl::SYNC_TYPE, Sync::Reusable(_)) => egl::SYNC_REUSABLE_KHR,
        (egl::SYNC_TYPE, Sync::Exported(..) | Sync::Imported(_)) => egl::SYNC_NATIVE_FENCE_ANDROID,
        (egl::SYNC_CONDITION, Sync::Fence(..) | Sync::Exported(..)) => egl::SYNC_PRIOR_COMMANDS_COMPLETE,
        (egl::SYNC_CONDITION, Sync::Imported(_)) => egl::SYNC_NATIVE_FENCE_SIGNALED_ANDROID,
        (egl::SYNC_STATUS, _) if sync.wait(0) => egl::SIGNALED,
        (egl::SYNC_STATUS, _) => egl::UNSIGNALED,
        _ => return Err(BadAttribute),
    };
    require(!value.is_null(), BadParameter).map(|()| value.set(T::from_int(answer)))
}
