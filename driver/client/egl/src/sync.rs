//! Fence syncs.

use crate::{
    abi::{In, Name, Out, Word},
    context,
    display::session,
    error::{Error, Error::*, Result, require},
};
use mgpipe_gl::{Device, Fence};
use mgpipe_pipe::WaitReason;
use mgpipe_registry::egl;
use std::{
    sync::Arc,
    time::{Duration, Instant},
};

pub struct Sync {
    device: Arc<Device>,
    fence: Fence,
}

/// `unknown_kind` is the one error on which EGL 1.5 and `EGL_KHR_fence_sync` differ.
fn create_fence(display: Name, kind: i32, attributes: In<impl Word>, unknown_kind: Error) -> Result<Name> {
    let session = session(display).map_err(|_| BadDisplay)?;
    require(kind == egl::SYNC_FENCE, unknown_kind)?;
    require(attributes.pairs(egl::NONE).next().is_none(), BadAttribute)?;
    let binding = context::current().filter(|binding| Arc::ptr_eq(&binding.context.display, &session.display));
    let device = Arc::clone(binding.ok_or(BadMatch)?.context.device());
    let fence = mgpipe_gl::flush_current().ok_or(ContextLost)?;
    Ok(session.syncs.add(Arc::new(Sync { device, fence })))
}

pub fn create(display: Name, kind: i32, attributes: In<isize>) -> Result<Name> {
    create_fence(display, kind, attributes, BadParameter)
}

pub fn create_by_extension(display: Name, kind: i32, attributes: In<i32>) -> Result<Name> {
    create_fence(display, kind, attributes, BadAttribute)
}

pub fn destroy(display: Name, sync: Name) -> Result {
    session(display)?.syncs.remove(sync)
}

/// A fence is flushed as it is made, so the flags ask for nothing more.
pub fn client_wait(display: Name, sync: Name, _flags: i32, nanoseconds: u64) -> Result<i32> {
    let sync = session(display)?.syncs.get(sync)?;
    let deadline = Instant::now().checked_add(Duration::from_nanos(nanoseconds)).filter(|_| nanoseconds != u64::MAX);
    let has_passed = match nanoseconds {
        0 => sync.device.has_passed(sync.fence),
        _ => sync.device.wait_for(sync.fence, WaitReason::Fence, deadline),
    };
    if has_passed {
        mgpipe_gl::refresh_current_maps();
    }
    Ok(if has_passed { egl::CONDITION_SATISFIED } else { egl::TIMEOUT_EXPIRED })
}

/// A connection's work is all in one order, so the server has nothing to wait for.
pub fn server_wait(display: Name, sync: Name, flags: i32) -> Result {
    session(display)?.syncs.get(sync)?;
    context::current().ok_or(BadMatch)?;
    require(flags == 0, BadParameter)
}

pub fn get_attribute<T: Word>(display: Name, sync: Name, name: i32, value: Out<T>) -> Result {
    let sync = session(display)?.syncs.get(sync)?;
    let answer = match name {
        egl::SYNC_TYPE => egl::SYNC_FENCE,
        egl::SYNC_CONDITION => egl::SYNC_PRIOR_COMMANDS_COMPLETE,
        egl::SYNC_STATUS if sync.device.has_passed(sync.fence) => {
            mgpipe_gl::refresh_current_maps();
            egl::SIGNALED
        }
        egl::SYNC_STATUS => egl::UNSIGNALED,
        _ => return Err(BadAttribute),
    };
    require(!value.is_null(), BadParameter).map(|()| value.set(T::from_int(answer)))
}
