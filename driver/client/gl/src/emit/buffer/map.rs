//! Maps. One that may lose the old bytes gets a transfer buffer or the link's staging memory, one that reads what the
//! device wrote gets the buffer's mirror, and any other gets its copy.

use std::ops::Range;

use mgpipe_core::Bulk;
use mgpipe_core::resource::WriteMode;
use mgpipe_pipe::WaitReason;

use super::{download, mirror, persistent, storage};
use crate::connection::transfer;
use crate::emit::context::Lock;
use crate::emit::prelude::*;
use crate::state::buffer::map::{Backing, INVALIDATES, Mapping};
use crate::state::buffer::memory::ALIGNMENT;
use crate::state::buffer::mirror::Kind;
use crate::state::buffer::storage::{Buffer, Contents};

/// Below this, copying the bytes once more costs less than losing the buffer's copy might.
const SMALLEST_STAGED: usize = 16 << 10;
/// A map up to this long is sent inside its record, so staging memory would gain it nothing.
const LONGEST_INLINE: usize = 16 << 10;

/// Whether a map can be of the mirror as it stands: it only reads, what only the server has.
fn reads_mirror(buffer: &Buffer, access: u32) -> bool {
    access == gl::MAP_READ_BIT && buffer.contents == Contents::Remote && buffer.mirror.is_some()
}

/// Does a map's waiting, without the lock. Says whether there may have been any.
pub fn await_contents(ctx: &mut Context, object: &Object<Buffer>, range: &Range<usize>, access: u32) -> Result<bool> {
    let buffer = object.borrow();
    if !buffer.is_shared() && (buffer.contents != Contents::Remote || access & INVALIDATES != 0) {
        return Ok(false);
    }
    let is_synchronized = access & gl::MAP_UNSYNCHRONIZED_BIT == 0;
    let awaits_readers = buffer.may_be_busy() && is_synchronized && access & gl::MAP_WRITE_BIT != 0;
    // The server would miss a write of the value that a mirror which is behind already has.
    let awaits_bytes = is_synchronized || !buffer.mirror_is(Kind::Imported);
    let uses_mirror = buffer.is_shared() || reads_mirror(&buffer, access);
    drop(buffer);
    if !uses_mirror {
        return download::fetch_with(ctx, object, Lock::Release).map(|()| true);
    }
    if awaits_readers {
        mirror::catch_up(ctx, &mut object.borrow_mut());
        let fence = ctx.connection.flush();
        ctx.wait(|device| device.wait_for(fence, WaitReason::RoundTrip, None));
    }
    if awaits_bytes {
        mirror::await_bytes(ctx, object, range, Lock::Release);
    }
    Ok(true)
}

fn choose_backing(ctx: &mut Context, object: &Object<Buffer>, range: &Range<usize>, access: u32) -> Result<Backing> {
    if object.borrow().is_shared() {
        return Ok(Backing::Copy);
    }
    if reads_mirror(&object.borrow(), access) && mirror::await_bytes(ctx, object, range, Lock::Keep) {
        return Ok(Backing::Mirror);
    }
    let mut buffer = object.borrow_mut();
    let whole = range.len() == buffer.size();
    if access & gl::MAP_INVALIDATE_BUFFER_BIT != 0 || whole && access & INVALIDATES != 0 {
        buffer.invalidate();
    }
    let needs_no_copy = match buffer.contents {
        Contents::Copied => false,
        Contents::Remote => access & INVALIDATES != 0,
        Contents::Undefined => {
            let loses_nothing = whole && access & gl::MAP_READ_BIT == 0 || access & INVALIDATES != 0;
            loses_nothing && !buffer.needs_copy && buffer.size() >= SMALLEST_STAGED
        }
    };
    let replaces_all = whole && buffer.contents == Contents::Undefined && access & gl::MAP_FLUSH_EXPLICIT_BIT == 0;
    drop(buffer);
    if !needs_no_copy || access & gl::MAP_PERSISTENT_BIT != 0 {
        return download::fetch(ctx, object).map(|()| Backing::Copy);
    }
    // In a forked child, the transfer buffers are the parent's.
    let may_transfer = replaces_all && !ctx.state.device.inbox.is_lost();
    if may_transfer && let Some(transfer) = transfer::take(&mut ctx.connection, &ctx.state.device, range.len()) {
        return Ok(Backing::TransferBuffer(transfer));
    }
    let length = range.start % ALIGNMENT + range.len();
    if length > LONGEST_INLINE {
        if let Some(block) = ctx.connection.pipe.stage(length) {
            return Ok(Backing::Staged(block));
        }
        // The copy is kept from map to map, and fresh memory would be zeroed and faulted in for each.
        if object.borrow().contents == Contents::Undefined && 2 * length >= object.borrow().size() {
            return object.borrow_mut().start_copy().map(|()| Backing::Copy);
        }
    }
    let mut memory = ctx.state.shared.buffer_watch.spare_map.take();
    memory.grow(length).map(|()| Backing::Private(memory))
}

/// Maps a range that lies inside a buffer with no map, after [`await_contents`].
pub fn map(ctx: &mut Context, object: &Object<Buffer>, range: Range<usize>, access: u32) -> Result<*mut u8> {
    let mut backing = choose_backing(ctx, object, &range, access)?;
    let (mut buffer, skew) = (object.borrow_mut(), range.start % ALIGNMENT);
    let pointer = match &mut backing {
        Backing::Copy => buffer.copy.address(range.clone()),
        Backing::Mirror => {
            let start =
                buffer.mirror.as_ref().map_or(std::ptr::null_mut(), |it| it.block.bytes().as_ptr().cast::<u8>());
            start.wrapping_add(range.start)
        }
        Backing::TransferBuffer(transfer) => transfer.block.bytes().as_ptr().cast(),
        Backing::Staged(block) => block.bytes_mut()[skew..].as_mut_ptr(),
        Backing::Private(memory) => memory.address(skew..skew + range.len()),
    };
    buffer.mapping = Some(Mapping { range, access, backing, pointer, sent: None });
    if !buffer.is_persistent() {
        ctx.state.shared.buffer_watch.mapped.update(|count| count + 1);
        return Ok(pointer);
    }
    if buffer.mirror_is(Kind::Imported) {
        return Ok(pointer);
    }
    if buffer.is_pushed() {
        // The server gets the whole copy, so that from here on the two differ only where the application writes.
        let bytes = buffer.bytes_at(0, buffer.size()).into_owned();
        buffer.write(&mut ctx.connection, 0, &bytes);
        if let Some(mapping) = &mut buffer.mapping {
            mapping.sent = (access & gl::MAP_WRITE_BIT != 0).then(|| bytes.into());
        }
    }
    ctx.state.shared.buffer_watch.persistent.borrow_mut().push(object.clone());
    ctx.connection.invalidate(Dirty::CHECKS);
    Ok(pointer)
}

/// Sends part of a map, counted from its start.
pub fn send(ctx: &mut Context, buffer: &mut Buffer, part: Range<usize>) {
    let Some(mapping) = buffer.mapping.as_ref().filter(|_| !part.is_empty()) else { return };
    let offset = mapping.range.start + part.start;
    if buffer.is_shared() {
        return mirror::load(&mut ctx.connection, buffer, offset..offset + part.len());
    }
    if mapping.sent.is_some() && !mapping.flushes_explicitly() {
        return persistent::send_changes(&mut ctx.connection, buffer, offset..offset + part.len());
    }
    // SAFETY: the part lies inside the map, whose memory lasts until `abandon`.
    let bytes = unsafe { Bulk::from_raw(mapping.pointer.add(part.start), part.len()) };
    let usual = if mapping.access & (gl::MAP_UNSYNCHRONIZED_BIT | gl::MAP_PERSISTENT_BIT) != 0 {
        WriteMode::Unsynchronized
    } else {
        WriteMode::Ordered
    };
    if !matches!(mapping.backing, Backing::Copy) {
        buffer.contents = Contents::Remote;
    }
    if let Some(sent) = buffer.mapping.as_mut().and_then(|mapping| mapping.sent.as_mut()) {
        bytes.copy_to(&mut sent[offset..][..part.len()]);
    }
    let mode = buffer.next_write(usual);
    match buffer.mapping.as_ref().map(|mapping| &mapping.backing) {
        Some(Backing::TransferBuffer(transfer)) => transfer.copy_to(&mut ctx.connection, buffer.handle(), part.len()),
        _ if mode == WriteMode::Unsynchronized && !buffer.is_persistent() => {
            storage::send_unused(&mut ctx.connection, buffer.handle(), offset, mode, bytes)
        }
        _ => storage::send(&mut ctx.connection, buffer.handle(), offset, mode, bytes),
    }
}

/// Ends a buffer's map, and sends what was written, unless that was left to explicit flushes.
pub fn unmap(ctx: &mut Context, object: &Object<Buffer>) {
    let mut buffer = object.borrow_mut();
    if let Some(mapping) = &buffer.mapping
        && mapping.access & (gl::MAP_WRITE_BIT | gl::MAP_FLUSH_EXPLICIT_BIT) == gl::MAP_WRITE_BIT
    {
        let length = mapping.range.len();
        send(ctx, &mut buffer, 0..length);
    }
    drop(buffer);
    abandon(ctx, object);
}

/// Ends a buffer's map, if it has one, and sends nothing.
#[inline]
pub fn abandon(ctx: &mut Context, buffer: &Object<Buffer>) {
    let Some(mapping) = buffer.borrow_mut().mapping.take() else { return };
    if buffer.borrow().is_shared() {
        // Writes to shared memory advance no version.
        buffer.borrow_mut().decoded.clear();
    }
    if mapping.access & gl::MAP_PERSISTENT_BIT != 0 {
        ctx.state.shared.buffer_watch.persistent.borrow_mut().retain(|other| other != buffer);
        return ctx.connection.invalidate(Dirty::CHECKS);
    }
    ctx.state.shared.buffer_watch.mapped.update(|count| count - 1);
    match mapping.backing {
        Backing::TransferBuffer(transfer) => transfer.give_back(&mut ctx.connection),
        Backing::Staged(block) => ctx.connection.pipe.unstage(block),
        Backing::Private(memory) if mapping.range.len() <= LONGEST_INLINE => {
            ctx.state.shared.buffer_watch.spare_map.set(memory)
        }
        Backing::Copy | Backing::Mirror | Backing::Private(_) => {}
    }
}
