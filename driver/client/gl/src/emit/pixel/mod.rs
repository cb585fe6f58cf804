//! Pixel transfers: [`upload`] and [`download`] move a program's pixels to and from a surface.

pub mod download;
pub mod memory;
mod mirrored;
pub mod read_ahead;
pub mod surface;
pub mod upload;

use crate::emit::prelude::*;

/// Runs a transfer of the driver's own pixels, which the program's operations must not touch.
pub fn without<T>(ctx: &mut Context, transfer: impl FnOnce(&mut Context) -> T) -> T {
    let operations = std::mem::take(&mut ctx.state.pixels.operations);
    let outcome = transfer(ctx);
    ctx.state.pixels.operations = operations;
    outcome
}
