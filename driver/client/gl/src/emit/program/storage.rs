//! Storage buffers and buffers of atomic counters, which share the pipe's storage slots; and memory barriers.

use mgpipe_core::limits::STORAGE_BUFFERS;
use mgpipe_core::resource::BufferRange;
use mgpipe_core::state::Barriers;

use super::bind::zeros;
use crate::emit::prelude::*;
use crate::emit::texture::image_unit;
use crate::emit::tracker;
use crate::state::program::limits;
use crate::state::program::storage::{misalignment, note_buffer_writes, slots};

pub(super) fn emit(ctx: &mut Context) -> Result {
    bind(ctx, None)
}

/// Binds the program's buffers, and after them any of the driver's own.
pub fn bind(ctx: &mut Context, own: Option<BufferRange>) -> Result {
    let mut ranges = heapless::Vec::<BufferRange, STORAGE_BUFFERS>::new();
    for (_, point) in slots(&ctx.state) {
        let (range, lead) = (point.range(), misalignment(&ctx.state, point));
        let size = (range.size + lead).min(limits::of(&ctx.state).storage_block_size);
        let range = BufferRange { offset: range.offset.saturating_sub(lead), size, ..range };
        ranges.push(range).or(Err(InvalidOperation("the programs have too many storage blocks")))?;
    }
    for range in ranges.iter_mut().filter(|range| range.buffer.is_null()) {
        *range = zeros(ctx)?;
    }
    own.map_or(Ok(()), |range| ranges.push(range)).or(Err(InvalidOperation("no storage slot is left")))?;
    tracker::set_storage_buffers(ctx, &ranges);
    Ok(())
}

/// Records what the draw or dispatch that was just sent may have written.
#[inline]
pub fn note_writes(state: &mut GlState) {
    if !state.programs.images.is_empty() {
        image_unit::note_writes(state);
    }
    if state.programs.has_storage {
        note_buffer_writes(state);
    }
}

pub fn barrier(ctx: &mut Context, barriers: Barriers) {
    tracker::activate(ctx);
    ctx.connection.pipe.barrier(&calls::Barrier { barriers });
}
