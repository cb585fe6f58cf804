//! Flushes, and the end of a frame that is not presented.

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

/// Marks the end of a frame, for a program that swaps no buffers.
pub fn end_frame(ctx: &mut Context) {
    tracker::report_statistics(ctx);
    ctx.connection.pipe.end_frame();
}
