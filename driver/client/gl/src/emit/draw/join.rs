//! Joins small draws from buffers, with no change of state between them, into one list of their primitives.
//!
//! The list is the connection's [pending draw](crate::connection::pending). It has indices alone, in a stream of their own.

use mgpipe_core::resource::WriteMode;
use mgpipe_core::state::IndexType;

use crate::connection::pending::BYTES;
use crate::emit::prelude::*;
use crate::emit::program;
use crate::state::draw::Draw;
use crate::state::draw::merge::takes_lists;

/// Beyond this many vertices, a draw's indices cost more than its record.
const MOST_VERTICES: u32 = 24;
/// Every device takes indices below 2²⁴.
const LAST_START: usize = (1 << 24) - MOST_VERTICES as usize;
/// The list has a write to pay for, so it is used once this many draws have come in a row, and for the next such row.
const SHORTEST_ROW: u32 = 4;

#[inline(always)]
pub fn suits(draw: &Draw) -> bool {
    draw.index_type == IndexType::None
        && matches!(draw.runs, [run] if run.count <= MOST_VERTICES && run.start < LAST_START)
        && (draw.instances, draw.first_instance) == (1, 0)
}

/// Adds a draw that [`suits`], and whose state and vertices are bound. Gives `false` if it must be sent by itself.
pub fn add(ctx: &mut Context, draw: &Draw, follows_unchanged: bool) -> Result<bool> {
    let [row, last_row] = &mut ctx.state.draws.merge.rows;
    if !follows_unchanged {
        *last_row = std::mem::take(row);
    }
    *row = row.saturating_add(1);
    let (mode, first, count) = (draw.mode, draw.runs[0].start as u32, draw.runs[0].count as usize);
    if *row.max(last_row) < SHORTEST_ROW
        || !mode.is_simple()
        || count < mode.row().first
        || !takes_lists(&ctx.state, mode)
    {
        return Ok(false);
    }

    let (topology, stream) = (mode.row().basic, &mut ctx.state.draws.merge.indices);
    let pending = &ctx.connection.pipe.pending;
    let is_alike = pending.is_open && pending.buffer() == stream.handle() && pending.topology == topology;
    if !(is_alike && pending.has_room(3 * count * size_of::<u32>())) {
        ctx.connection.pipe.send_pending();
        stream.reserve(&mut ctx.connection, 0, BYTES)?;
        let (write, pending) = (stream.next_write(), &mut ctx.connection.pipe.pending);
        pending.open(topology, write);
        // Otherwise nothing might be written, and the discard would be lost.
        pending.is_sequential = write.mode != WriteMode::Discard;
    }
    let pending = &mut ctx.connection.pipe.pending;
    pending.is_sequential &= mode.is_list() && pending.indices.last().is_none_or(|&last| last + 1 == first);
    mode.append_list(&mut pending.indices, count, |place| first + place as u32);
    stream.cursor = pending.end();
    program::storage::note_writes(&mut ctx.state);
    Ok(true)
}
