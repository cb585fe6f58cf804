//! Flushes, sync objects and the reset status.

use std::time::{Duration, Instant};

use mgpipe_pipe::WaitReason;

use crate::buffer::persistent;
use crate::connection::Fence;
use crate::prelude::*;
use crate::{framebuffer, tracker};

/// Deleted sync objects kept for their memory, so that a program that fences every frame allocates nothing.
const SPARES: usize = 16;

/// How often a reset is reported before it counts as complete. Programs wait for that before they make a new context.
/// Once would not do, as a toolkit, its program and a logger may each ask.
const RESET_REPORTS: u8 = 8;

pub struct Sync(Fence);

/// Reserved names that the next fences will take, last first, so that a deferred call can answer before it runs.
pub type Promised = heapless::Vec<u32, 4>;

#[derive(Default)]
pub struct State {
    spares: Vec<Object<Sync>>,
    promised: Promised,
    /// Whether a fence has been made, which shows that the context has them.
    has_fenced: bool,
    reset_reports: u8,
    /// Whether `glGetError` has given `GL_CONTEXT_LOST`.
    pub has_reported_loss: bool,
}

/// Chooses the names of the next few fences.
pub fn promise(ctx: &mut Context) -> Promised {
    while ctx.syncs.has_fenced && !ctx.syncs.promised.is_full() {
        ctx.syncs.promised.extend([ctx.shared.syncs.reserve()]);
    }
    ctx.syncs.promised.clone()
}

/// Sends whatever the context has gathered.
pub fn settle(ctx: &mut Context) {
    crate::compat::immediate::flush(ctx);
}

/// Sends whatever the context has gathered, and has the device start on it.
pub fn submit(ctx: &mut Context) -> Fence {
    settle(ctx);
    ctx.connection.flush()
}

fn show_front_buffer(ctx: &mut Context) {
    if framebuffer::draws_to_front(ctx) {
        crate::shell::tell_owner(ctx, |owner| owner.show_front());
    }
}

#[doc(alias = "glFlush")]
pub fn flush(ctx: &mut Context) {
    submit(ctx);
    show_front_buffer(ctx);
    if !ctx.draw_window.as_ref().is_some_and(|window| window.borrow().swaps) {
        tracker::report_statistics(ctx);
        ctx.connection.pipe.end_frame();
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
    require(!ctx.device.inbox.is_lost(), ContextLost)?;
    persistent::receive_all(ctx)
}

#[doc(alias = "glGetGraphicsResetStatus")]
pub fn reset_status(ctx: &mut Context) -> u32 {
    ctx.device.waiter.poll();
    if !ctx.request.lose_on_reset || !ctx.device.inbox.is_lost() || ctx.syncs.reset_reports == RESET_REPORTS {
        return gl::NO_ERROR;
    }
    ctx.syncs.reset_reports += 1;
    let is_guilty = ctx.device.inbox.loss().is_some_and(|loss| loss.by_fault);
    if is_guilty { gl::GUILTY_CONTEXT_RESET } else { gl::UNKNOWN_CONTEXT_RESET }
}

/// A `GLsync` is a name in disguise, so a wrong one is refused and never followed.
pub fn find(ctx: &Context, sync: usize) -> Result<Object<Sync>> {
    u32::try_from(sync)
        .ok()
        .and_then(|name| ctx.shared.syncs.get(name))
        .ok_or(InvalidValue("this is not a sync object"))
}

fn fence_of(ctx: &Context, sync: usize) -> Result<Fence> {
    Ok(find(ctx, sync)?.borrow().0)
}

#[doc(alias = "glFenceSync")]
pub fn fence_sync(ctx: &mut Context, condition: u32, flags: u32) -> Result<u32> {
    require(condition == gl::SYNC_GPU_COMMANDS_COMPLETE, InvalidEnum("unknown condition"))?;
    require(flags == 0, InvalidValue("the flags are not zero"))?;
    let fence = submit(ctx);
    let name = ctx.syncs.promised.pop().unwrap_or_else(|| ctx.shared.syncs.reserve());
    ctx.shared.syncs.insert_in(ctx.syncs.spares.pop(), name, Sync(fence));
    ctx.syncs.has_fenced = true;
    Ok(name)
}

#[doc(alias = "glIsSync")]
pub fn is_sync(ctx: &mut Context, sync: usize) -> bool {
    find(ctx, sync).is_ok()
}

#[doc(alias = "glDeleteSync")]
pub fn delete_sync(ctx: &mut Context, sync: usize) -> Result {
    if sync != 0 {
        let deleted = ctx.shared.syncs.remove(find(ctx, sync)?.name());
        ctx.syncs.spares.extend(deleted.filter(|_| ctx.syncs.spares.len() < SPARES));
    }
    Ok(())
}

#[doc(alias = "glClientWaitSync")]
pub fn client_wait(ctx: &mut Context, sync: usize, flags: u32, nanoseconds: u64) -> Result<u32> {
    let fence = fence_of(ctx, sync)?;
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
pub fn server_wait(ctx: &mut Context, sync: usize, flags: u32, timeout: u64) -> Result {
    find(ctx, sync)?;
    require(flags == 0 && timeout == gl::TIMEOUT_IGNORED, InvalidValue("the flags or the timeout are wrong"))
}

#[doc(alias = "glGetSynciv")]
pub fn get_sync(ctx: &mut Context, sync: usize, name: u32, room: usize, length: Out<i32>, values: Out<i32>) -> Result {
    let fence = fence_of(ctx, sync)?;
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
