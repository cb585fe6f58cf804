//! Persistent maps of memory that is not shared with the device. The application writes the buffer's copy at will, so before the device reads a range, the blocks
//! in it that differ from what the server has are sent. The device's writes come back when the application waits.

use std::ops::Range;

use mgpipe_core::resource::WriteMode;

use super::download;
use super::storage::{self, Buffer, Contents};
use crate::connection::Connection;
use crate::context::Lock;
use crate::prelude::*;

/// Small enough that the bytes sent follow the bytes changed, and large enough to compare at the speed of memory.
const BLOCK: usize = 256;

/// Sends what the application has changed in these bytes.
pub fn send_changes(connection: &mut Connection, buffer: &mut Buffer, range: Range<usize>) {
    let handle = buffer.handle();
    let mapping = buffer.mapping.as_mut().filter(|mapping| !mapping.is_announced());
    let Some(sent) = mapping.and_then(|mapping| mapping.sent.as_mut()) else { return };
    let (now, end) = (buffer.copy.bytes(), range.end.min(sent.len()));
    let block = |start: usize| start..end.min(start + BLOCK);
    let mut blocks = (range.start..end).step_by(BLOCK).map(block);
    while let Some(first) = blocks.find(|block| now[block.clone()] != sent[block.clone()]) {
        let last = blocks.by_ref().take_while(|block| now[block.clone()] != sent[block.clone()]).last();
        let mut run = first.start..last.unwrap_or(first).end;
        // The device may have written the bytes around the application's, and those must stay.
        run.start += run.clone().take_while(|&at| now[at] == sent[at]).count();
        run.end -= run.clone().rev().take_while(|&at| now[at] == sent[at]).count();
        sent[run.clone()].copy_from_slice(&now[run.clone()]);
        buffer.version += 1;
        connection.pushed_map_bytes += run.len() as u64;
        storage::send(connection, handle, run.start, WriteMode::Ordered, sent[run].as_ref().into());
    }
}

/// Whether any buffer of the share group is mapped persistently.
#[inline]
pub fn exist(ctx: &Context) -> bool {
    !ctx.shared.buffer_watch.persistent.borrow().is_empty()
}

/// Sends the changes that shaders could see. Vertices and indices are left to the draw, which knows their range.
pub fn send_to_shaders(ctx: &mut Context) {
    for object in ctx.shared.buffer_watch.persistent.borrow().iter() {
        let mut buffer = object.borrow_mut();
        if buffer.is_read_anywhere {
            send_changes(&mut ctx.connection, &mut buffer, 0..usize::MAX);
            continue;
        }
        for point in ctx.buffers.uniform.iter().filter(|point| point.buffer.as_ref() == Some(object)) {
            let end = if point.size == 0 { usize::MAX } else { point.offset.saturating_add(point.size) };
            send_changes(&mut ctx.connection, &mut buffer, point.offset..end);
        }
    }
}

/// Call this when the application has learnt that the device's work is done. It waits without the lock.
pub fn receive_all(ctx: &mut Context) -> Result {
    let is_behind = |object: &&Object<Buffer>| object.borrow().contents == Contents::Remote;
    let behind: Vec<_> = ctx.shared.buffer_watch.persistent.borrow().iter().filter(is_behind).cloned().collect();
    behind.iter().try_for_each(|object| download::fetch_with(ctx, object, Lock::Release))
}
