//! TODO

use crate::connection::Fence;
use crate::emit::prelude::*;

/// Sends whatever the context has gathered.
pub fn settle(ctx: &mut Context) {
    crate::emit::compat::immediate::flush(ctx);
}

/// Sends whatever the context has gathered, and has the device start on it.
pub fn submit(ctx: &mut Context) -> Fence {
    settle(ctx);
    ctx.connection.flush()
}
