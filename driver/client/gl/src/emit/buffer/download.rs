//! From the server's bytes of a buffer to the copy here, or to the program.
//!
//! What is read without the lock counts only if the buffer's version is the same afterwards. If another thread has
//! changed it, the read is made again with the lock kept, so that it ends however busy that thread is.

use std::ops::Range;

use mgpipe_core::Bulk;
use mgpipe_pipe::SharedBlock;

use super::mirror;
use super::storage::pieces;
use crate::emit::context::Lock;
use crate::emit::prelude::*;
use crate::state::buffer::memory::Memory;
use crate::state::buffer::storage::{Buffer, Contents};

/// Brings a buffer's contents here, and keeps them so. It waits only if the server has bytes that the copy lacks.
#[inline]
pub fn fetch(ctx: &mut Context, object: &Object<Buffer>) -> Result {
    fetch_with(ctx, object, Lock::Keep)
}

pub(super) fn fetch_with(ctx: &mut Context, object: &Object<Buffer>, lock: Lock) -> Result {
    let mut buffer = object.borrow_mut();
    buffer.needs_copy = true;
    match buffer.contents {
        Contents::Copied => return Ok(()),
        Contents::Undefined => return buffer.start_copy(),
        Contents::Remote => {}
    }
    let (size, is_shared) = (buffer.size(), buffer.is_shared());
    drop(buffer);
    if is_shared {
        mirror::await_bytes(ctx, object, &(0..size), lock);
        let mut buffer = object.borrow_mut();
        if buffer.is_shared() {
            buffer.contents = Contents::Copied;
        }
    } else if let Some(block) = mirrored(ctx, object, &(0..size), lock) {
        let mut buffer = object.borrow_mut();
        let fresh = block.bulk().get(0..buffer.size());
        install(&mut buffer, fresh)?;
    } else if object.borrow().size() == size
        && let Some(pieces) = download(ctx, object, 0..size, lock)?
    {
        // A lost device has nothing to say of what the program has put in a map.
        let pieces = pieces.iter().filter(|_| !ctx.state.device.inbox.is_lost());
        install(&mut object.borrow_mut(), pieces.map(|piece| piece.as_slice().into()))?;
    }
    if lock == Lock::Release { fetch_with(ctx, object, Lock::Keep) } else { Ok(()) }
}

/// Puts the server's bytes in the copy, which stays where it is, since the program may have it mapped.
fn install<'a>(buffer: &mut Buffer, pieces: impl IntoIterator<Item = Bulk<'a>>) -> Result {
    if buffer.contents != Contents::Remote {
        // Another thread has done so, and may be writing there through a map.
        return Ok(());
    }
    buffer.start_copy()?;
    let mut start = 0;
    for fresh in pieces {
        match buffer.mapping.as_mut().and_then(|mapping| mapping.sent.as_mut()) {
            None => buffer.copy.write(start, fresh),
            Some(sent) => merge(&mut buffer.copy, start, &mut sent[start..][..fresh.len()], &fresh.to_vec()),
        }
        start += fresh.len();
    }
    Ok(())
}

/// Takes in only the bytes that the device has changed, so that what the program has written stays.
fn merge(copy: &mut Memory, offset: usize, known: &mut [u8], fresh: &[u8]) {
    let mut end = 0;
    while let Some(start) = (end..fresh.len()).find(|&at| known[at] != fresh[at]) {
        end = (start..fresh.len()).find(|&at| known[at] == fresh[at]).unwrap_or(fresh.len());
        copy.write(offset + start, fresh[start..end].into());
    }
    known.copy_from_slice(fresh);
}

/// The buffer's mirror, if it has one, once that holds these bytes.
fn mirrored(ctx: &mut Context, object: &Object<Buffer>, run: &Range<usize>, lock: Lock) -> Option<SharedBlock> {
    object.borrow_mut().is_read_back = true;
    let version = object.borrow().version;
    let has_bytes = mirror::await_bytes(ctx, object, run, lock);
    let buffer = object.borrow();
    buffer.mirror.as_ref().filter(|_| has_bytes && buffer.version == version).map(|mirror| mirror.block.clone())
}

/// The server's bytes, in pieces. `None` if another thread has changed the buffer meanwhile.
fn download(ctx: &mut Context, object: &Object<Buffer>, run: Range<usize>, lock: Lock) -> Result<Option<Vec<Vec<u8>>>> {
    let (version, mut all) = (object.borrow().version, Vec::new());
    for piece in pieces(run) {
        let (range, reply) =
            (object.borrow().range(piece.start, piece.len()), ctx.state.device.inbox.expect_reply(piece.len()));
        ctx.connection.pipe.read_buffer(&calls::ReadBuffer { range, reply: reply.slot() });
        all.push(ctx.wait_for_reply(reply, lock)?);
        if object.borrow().version != version {
            return Ok(None);
        }
    }
    Ok(Some(all))
}

/// Copies out bytes of the buffer. It may wait.
pub fn read(ctx: &mut Context, object: &Object<Buffer>, offset: usize, target: &mut [u8]) -> Result {
    read_with(ctx, object, offset, target, Lock::Keep)
}

pub fn read_with(ctx: &mut Context, object: &Object<Buffer>, offset: usize, target: &mut [u8], lock: Lock) -> Result {
    const OUTSIDE: Error = InvalidValue("the range leaves the buffer");
    if object.borrow().is_placed {
        object.borrow_mut().written_by_device();
    }
    let (run, buffer) = (offset..offset + target.len(), object.borrow());
    require(run.end <= buffer.size(), OUTSIDE)?;
    let is_remote = buffer.contents == Contents::Remote && !buffer.is_pushed();
    let is_small_part = is_remote && !buffer.is_shared() && run.len() < buffer.size() / 2;
    drop(buffer);
    if is_remote && let Some(block) = mirrored(ctx, object, &run, lock) {
        block.bulk().get(run).ok_or(OUTSIDE)?.copy_to(target);
        return Ok(());
    }
    // Another thread may have changed the buffer during the wait.
    require(run.end <= object.borrow().size(), OUTSIDE)?;
    if !is_small_part {
        fetch_with(ctx, object, lock)?;
        object.borrow().bulk(run).ok_or(OUTSIDE)?.copy_to(target);
        return Ok(());
    }
    let Some(all) = download(ctx, object, run, lock)? else {
        return read_with(ctx, object, offset, target, Lock::Keep);
    };
    pieces(0..target.len()).zip(all).for_each(|(piece, bytes)| target[piece].copy_from_slice(&bytes));
    Ok(())
}
