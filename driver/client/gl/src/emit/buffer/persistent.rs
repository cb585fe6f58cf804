//! Persistent maps of memory that is not shared with the device. The application writes the buffer's copy at will, so
//! before the device reads a range, the blocks in it that differ from what the server has are sent. The device's writes
//! come back when the application waits.

use std::ops::Range;

use mgpipe_core::resource::WriteMode;

use super::{download, storage};
use crate::connection::Connection;
use crate::emit::context::Lock;
use crate::emit::prelude::*;
use crate::state::buffer::memory::Memory;
use crate::state::buffer::storage::{Buffer, Contents};

/// Small enough that the bytes sent follow the bytes changed, and large enough to compare at the speed of memory.
const BLOCK: usize = 256;
/// The least that a shader or a capture writes.
const WORD: usize = 4;

/// Sends what the application has changed in these bytes.
pub fn send_changes(connection: &mut Connection, buffer: &mut Buffer, range: Range<usize>) {
    let handle = buffer.handle();
    let mapping = buffer.mapping.as_mut().filter(|mapping| !mapping.flushes_explicitly());
    let Some(sent) = mapping.and_then(|mapping| mapping.sent.as_mut()) else { return };
    // If the device has written words between the application's, those must stay.
    let grain = if buffer.contents == Contents::Remote { WORD } else { BLOCK };
    let mut rest = range.start..range.end.min(sent.len());
    while let Some(run) = next_change(&buffer.copy, sent, rest.clone(), grain) {
        rest.start = run.end;
        buffer.copy.bulk(run.clone()).copy_to(&mut sent[run.clone()]);
        buffer.version += 1;
        connection.pushed_map_bytes += run.len() as u64;
        storage::send(connection, handle, run.start, WriteMode::Ordered, sent[run].as_ref().into());
    }
}

/// The first run of `range` in which `now` differs from `sent`. It ends before an aligned `grain` that is unchanged.
fn next_change(now: &Memory, sent: &[u8], range: Range<usize>, grain: usize) -> Option<Range<usize>> {
    let differs = |part: &Range<usize>| !now.holds(part.start, &sent[part.clone()]);
    let start =
        parts(range.clone(), BLOCK).filter(differs).find_map(|block| Some(changed_span(now, sent, block)?.start))?;
    let last = parts(start..range.end, grain).take_while(differs).last();
    // Another thread may have changed the bytes back.
    let end = last.and_then(|last| changed_span(now, sent, last)).map_or(start + 1, |span| span.end);
    Some(start..end)
}

/// Cuts `range` at the multiples of `size`, which is a power of two.
fn parts(mut range: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    std::iter::from_fn(move || {
        let part = (!range.is_empty()).then(|| range.start..range.end.min((range.start | (size - 1)) + 1))?;
        range.start = part.end;
        Some(part)
    })
}

/// From the first to the last changed byte of `part`, which is at most a block.
fn changed_span(now: &Memory, sent: &[u8], part: Range<usize>) -> Option<Range<usize>> {
    let copy = &mut [0; BLOCK][..part.len()];
    now.bulk(part.clone()).copy_to(copy);
    let is_changed = |&at: &usize| copy[at - part.start] != sent[at];
    Some(part.clone().find(is_changed)?..part.clone().rfind(is_changed)? + 1)
}

/// Sends the changes that shaders could see. Vertices and indices are left to the draw, which knows their range.
pub fn send_to_shaders(ctx: &mut Context) {
    for object in ctx.state.shared.buffer_watch.persistent.borrow().iter() {
        let mut buffer = object.borrow_mut();
        if buffer.is_read_anywhere {
            send_changes(&mut ctx.connection, &mut buffer, 0..usize::MAX);
            continue;
        }
        for point in ctx.state.buffers.uniform.iter().filter(|point| point.buffer.as_ref() == Some(object)) {
            let end = if point.size == 0 { usize::MAX } else { point.offset.saturating_add(point.size) };
            send_changes(&mut ctx.connection, &mut buffer, point.offset..end);
        }
    }
}

/// Call this when the application has learnt that the device's work is done. It waits without the lock.
pub fn receive_all(ctx: &mut Context) -> Result {
    let is_behind = |object: &&Object<Buffer>| object.borrow().contents == Contents::Remote;
    let behind: Vec<_> = ctx.state.shared.buffer_watch.persistent.borrow().iter().filter(is_behind).cloned().collect();
    behind.iter().try_for_each(|object| download::fetch_with(ctx, object, Lock::Release))
}
