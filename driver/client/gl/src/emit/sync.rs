//! Flushes, and the end of a frame that is not presented.

use mgpipe_pipe::WaitReason;

use super::buffer::persistent;
use super::compat::immediate;
use super::{program, tracker};
use crate::connection::Fence;
use crate::emit::prelude::*;

/// Sends whatever the context has gathered.
pub fn settle(ctx: &mut Context) {
    immediate::flush(ctx);
    program::link::announce_finished(ctx);
}

/// Sends whatever the context has gathered, and has the device start on it.
pub fn submit(ctx: &mut Context) -> Fence {
    settle(ctx);
    persistent::store_all(ctx);
    ctx.connection.flush()
}

/// Call this after a read that has waited for the device. Programs take one as proof that the device's earlier writes
/// show in their persistent maps. It may let go of the lock.
pub fn update_maps(ctx: &mut Context) -> Result {
    if !persistent::is_any_behind(ctx) {
        return Ok(());
    }
    let fence = submit(ctx);
    ctx.wait(|device| device.wait_for(fence, WaitReason::RoundTrip, None));
    persistent::receive_all(ctx)
}

/// As [`submit`], for a flush that other processes may rely on. It may let go of the lock.
pub fn publish(ctx: &mut Context) -> Fence {
    let fence = submit(ctx);
    if ctx.state.device.is_sharing()
        && let Some(reply) = ctx.connection.request_submission(&ctx.state.device)
    {
        ctx.wait(|device| device.receive_descriptor(reply, WaitReason::RoundTrip));
    }
    fence
}

/// Marks the end of a frame, for a program that swaps no buffers.
pub fn end_frame(ctx: &mut Context) {
    tracker::report_statistics(ctx);
    ctx.connection.pipe.end_frame();
}
