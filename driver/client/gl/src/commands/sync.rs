//! Flushes, sync objects and the reset status.

use std::time::{Duration, Instant};

use mgpipe_pipe::WaitReason;

use crate::connection::Fence;
use crate::emit::buffer::persistent;
use crate::emit::prelude::*;
use crate::emit::sync::{end_frame, publish, settle, submit};
use crate::emit::window;
use crate::state::framebuffer;
use crate::state::sync::{Promised, Sync};

/// Deleted sync objects kept for their memory, so that a program that fences every frame allocates nothing.
const SPARES: usize = 16;

/// How often a reset is reported before it counts as complete. Programs wait for that before they make a new context.
/// Once would not do, as a toolkit, its program and a logger may each ask.
const RESET_REPORTS: u8 = 8;

/// Chooses the names of the next few fences.
pub fn promise(state: &mut GlState) -> Promised {
    while state.syncs.has_fenced && !state.syncs.promised.is_full() {
        state.syncs.promised.extend([state.shared.syncs.reserve()]);
    }
    state.syncs.promised.clone()
}

fn show_front_buffer(ctx: &mut Context) {
    if framebuffer::draws_to_front(&ctx.state.framebuffers) {
        window::show_front(ctx);
    }
}

#[doc(alias = "glFlush")]
pub fn flush(ctx: &mut Context) {
    publish(ctx);
    show_front_buffer(ctx);
    if !ctx.state.draw_window.as_ref().is_some_and(|window| window.borrow().swaps) {
        end_frame(ctx);
    }
}

#[doc(alias = "glFinish")]
pub fn finish(ctx: &mut Context) -> Result {
    settle(ctx);
    show_front_buffer(ctx);
    // A flush that follows a present's own finishes only when the window system has the frame.
    let fence = submit(ctx);
    ctx.wait(|device| {
        device.wait_for(fence, WaitReason::RoundTrip, None);
        if !device.inbox.is_inherited() {
            device.presents.wait_for(fence);
        }
    });
    require(!ctx.state.device.inbox.is_lost(), ContextLost)?;
    persistent::receive_all(ctx)
}

#[doc(alias = "glGetGraphicsResetStatus")]
pub fn reset_status(state: &mut GlState) -> u32 {
    state.device.waiter.poll();
    if !state.request.lose_on_reset || !state.device.inbox.is_lost() || state.syncs.reset_reports == RESET_REPORTS {
        return gl::NO_ERROR;
    }
    state.syncs.reset_reports += 1;
    let is_guilty = state.device.inbox.loss().is_some_and(|loss| loss.by_fault);
    if is_guilty { gl::GUILTY_CONTEXT_RESET } else { gl::UNKNOWN_CONTEXT_RESET }
}

/// A `GLsync` holds a name, not an address, so a wrong one is refused and never followed.
pub fn find(state: &GlState, sync: usize) -> Result<Object<Sync>> {
    u32::try_from(sync)
        .ok()
        .and_then(|name| state.shared.syncs.get(name))
        .ok_or(InvalidValue("this is not a sync object"))
}

fn fence_of(state: &GlState, sync: usize) -> Result<Fence> {
    Ok(find(state, sync)?.borrow().0)
}

#[doc(alias = "glFenceSync")]
pub fn fence_sync(ctx: &mut Context, condition: u32, flags: u32) -> Result<u32> {
    require(condition == gl::SYNC_GPU_COMMANDS_COMPLETE, InvalidEnum("unknown condition"))?;
    require(flags == 0, InvalidValue("the flags are not zero"))?;
    let fence = publish(ctx);
    let name = ctx.state.syncs.promised.pop().unwrap_or_else(|| ctx.state.shared.syncs.reserve());
    ctx.state.shared.syncs.insert_in(ctx.state.syncs.spares.pop(), name, Sync(fence));
    ctx.state.syncs.has_fenced = true;
    Ok(name)
}

#[doc(alias = "glIsSync")]
pub fn is_sync(state: &GlState, sync: usize) -> bool {
    find(state, sync).is_ok()
}

#[doc(alias = "glDeleteSync")]
pub fn delete_sync(state: &mut GlState, sync: usize) -> Result {
    if sync != 0 {
        let deleted = state.shared.syncs.remove(find(state, sync)?.name());
        state.syncs.spares.extend(deleted.filter(|_| state.syncs.spares.len() < SPARES));
    }
    Ok(())
}

#[doc(alias = "glClientWaitSync")]
pub fn client_wait(ctx: &mut Context, sync: usize, flags: u32, nanoseconds: u64) -> Result<u32> {
    let fence = fence_of(&ctx.state, sync)?;
    require(flags & !gl::SYNC_FLUSH_COMMANDS_BIT == 0, InvalidValue("unknown flags"))?;
    let status = ctx.wait(|device| {
        let deadline = || Instant::now().checked_add(Duration::from_nanos(nanoseconds));
        if device.has_passed(fence) {
            gl::ALREADY_SIGNALED
        } else if nanoseconds > 0 && device.wait_for(fence, WaitReason::Fence, deadline()) {
            gl::CONDITION_SATISFIED
        } else {
            gl::TIMEOUT_EXPIRED
        }
    });
    if status != gl::TIMEOUT_EXPIRED {
        persistent::receive_all(ctx)?;
    }
    Ok(status)
}

/// A connection's work is all in one order, so the server has nothing to wait for.
#[doc(alias = "glWaitSync")]
pub fn server_wait(state: &GlState, sync: usize, flags: u32, timeout: u64) -> Result {
    find(state, sync)?;
    require(flags == 0 && timeout == gl::TIMEOUT_IGNORED, InvalidValue("the flags or the timeout are wrong"))
}

#[doc(alias = "glGetSynciv")]
pub fn get_sync(ctx: &mut Context, sync: usize, name: u32, room: usize, length: Out<i32>, values: Out<i32>) -> Result {
    let fence = fence_of(&ctx.state, sync)?;
    let value = match name {
        gl::OBJECT_TYPE => gl::SYNC_FENCE,
        gl::SYNC_CONDITION => gl::SYNC_GPU_COMMANDS_COMPLETE,
        gl::SYNC_FLAGS => 0,
        gl::SYNC_STATUS if ctx.wait(|device| device.has_passed(fence)) => {
            persistent::receive_all(ctx)?;
            gl::SIGNALED
        }
        gl::SYNC_STATUS => gl::UNSIGNALED,
        _ => return Err(InvalidEnum("unknown sync parameter")),
    };
    values.write(&[value as i32][..room.min(1)]);
    length.set(room.min(1) as i32);
    Ok(())
}
