//! Keeps a buffer's mirror in step. What the device writes is sent ahead, so that a read waits only for the work that
//! wrote its bytes.

use std::ops::Range;

use mgpipe_core::changes::Grain;
use mgpipe_core::resource::{BufferRange, BufferUsage};
use mgpipe_pipe::WaitReason;

use crate::connection::Connection;
use crate::emit::context::Lock;
use crate::emit::prelude::*;
use crate::state::buffer::mirror::{Kind, Mirror};
use crate::state::buffer::storage::{Buffer, Contents};

/// A smaller buffer gets a mirror only once it has been read: making one costs more than reading it once.
const SMALLEST_UNREAD: usize = 64 << 10;

impl Buffer {
    /// How its changes must be found, so that what the device has written between them stays.
    pub(super) fn grain(&self) -> Grain {
        if self.contents == Contents::Remote { Grain::Word } else { Grain::Block }
    }

    /// Names bytes of the storage without making it [known](Self::is_known), since no verb will use them.
    fn unknown_range(&self, range: &Range<usize>) -> BufferRange {
        let buffer = self.storage.as_ref().map_or(Handle::NULL, Owned::handle);
        BufferRange { buffer, offset: range.start as u32, size: range.len() as u32 }
    }
}

/// Gives a buffer a mirror, if it lacks one and the program is likely to read what the device writes there.
fn attach_if_read(ctx: &mut Context, buffer: &mut Buffer) {
    let is_meant_for_reading = match buffer.immutable_flags {
        Some(flags) => flags & gl::MAP_READ_BIT != 0,
        None => BufferUsage::from(buffer.usage) == BufferUsage::Readback,
    };
    let is_read = buffer.is_read_back || is_meant_for_reading && buffer.size() >= SMALLEST_UNREAD;
    if is_read && buffer.mirror.is_none() && !buffer.is_persistent() {
        let block = ctx.connection.mirror_buffer(&ctx.state.device, buffer.handle(), buffer.capacity, false);
        buffer.mirror = block.map(|block| Mirror::new(block, Kind::Read, None));
    }
}

/// Call this, not [`Buffer::written_by_device`], after a verb whose result in `range` the program may go on to read.
pub fn send_ahead(ctx: &mut Context, buffer: &mut Buffer, range: Range<usize>, may_attach: bool) {
    if may_attach {
        attach_if_read(ctx, buffer);
    }
    let (version, size, was_undefined) = (buffer.version, buffer.size(), buffer.contents == Contents::Undefined);
    buffer.written_by_device();
    let Some(mirror) = &mut buffer.mirror else { return };
    // A program that has stopped reading must not go on paying for it.
    if mirror.unread_bytes <= 2 * size || buffer.mapping.is_some() {
        let range = if was_undefined || mirror.version == Some(version) { range } else { 0..size };
        mirror.unread_bytes = mirror.unread_bytes.saturating_add(range.len());
        store(ctx, buffer, range);
    }
}

/// Has the mirror, if there is one, catch up with the buffer by the next fence.
pub(super) fn catch_up(ctx: &mut Context, buffer: &mut Buffer) {
    if buffer.mirror.as_ref().is_some_and(|mirror| mirror.version != Some(buffer.version)) {
        store(ctx, buffer, 0..buffer.size());
    }
}

/// `range` covers all in which the mirror is behind.
fn store(ctx: &mut Context, buffer: &mut Buffer, range: Range<usize>) {
    let call = calls::StoreMirror { range: buffer.unknown_range(&range) };
    let Some(mirror) = &mut buffer.mirror else { return };
    if mirror.kind != Kind::Imported {
        ctx.connection.pipe.store_mirror(&call);
    }
    mirror.version = Some(buffer.version);
    let next = ctx.connection.next_fence();
    match mirror.arrivals.last_mut() {
        Some((last, fence)) if *fence == next => *last = last.start.min(range.start)..last.end.max(range.end),
        _ => {
            mirror.arrivals.retain(|&(_, fence)| !ctx.state.device.has_passed(fence));
            mirror.arrivals.push((range, next));
        }
    }
}

/// Waits until the mirror has these bytes as the server does. It gives `false` if there is no mirror, or no server.
pub(super) fn await_bytes(ctx: &mut Context, object: &Object<Buffer>, range: &Range<usize>, lock: Lock) -> bool {
    let mut buffer = object.borrow_mut();
    catch_up(ctx, &mut buffer);
    let Some(mirror) = &mut buffer.mirror else { return false };
    mirror.unread_bytes = 0;
    let arrival = mirror.arrival(range).filter(|&fence| !ctx.state.device.has_passed(fence));
    drop(buffer);
    if let Some(fence) = arrival {
        let is_unsent = fence == ctx.connection.next_fence();
        if is_unsent {
            ctx.connection.flush();
        }
        let reason = if is_unsent { WaitReason::RoundTrip } else { WaitReason::Fence };
        ctx.wait_with(lock, |device| device.wait_for(fence, reason, None));
        if lock == Lock::Release {
            return await_bytes(ctx, object, range, Lock::Keep);
        }
    }
    !ctx.state.device.inbox.is_lost()
}

/// Has the server take what the program has changed in these bytes of the mirror, by the time that later verbs run.
#[inline]
pub(super) fn load(connection: &mut Connection, buffer: &mut Buffer, range: Range<usize>) {
    let size = buffer.size();
    let Some(mirror) = buffer.mirror.as_mut().filter(|mirror| mirror.kind == Kind::Written) else { return };
    if let Some(run) = mirror.loads.cover(connection.pipe.unpublished_batch(), range, size) {
        let (range, grain) = (buffer.range(run.start, run.len()), buffer.grain());
        connection.pipe.load_mirror(&calls::LoadMirror { range, grain, ..Default::default() });
    }
}
