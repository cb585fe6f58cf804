//! From the server's bytes of a buffer to the copy here, or to the program.
//!
//! What is read without the lock counts only if the buffer's version is the same afterwards. If another thread has
//! changed it, the read is made again with the lock kept, so that it ends however busy that thread is.

use std::ops::Range;

use mgpipe_pipe::WaitReason;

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
        await_device(ctx, object, lock);
    } else if let Some(pieces) = download(ctx, object, 0..size, lock)? {
        // A lost device has nothing to say of what the program has put in a map.
        install(&mut object.borrow_mut(), if ctx.state.device.inbox.is_lost() { &[] } else { &pieces })?;
    }
    if lock == Lock::Release { fetch_with(ctx, object, Lock::Keep) } else { Ok(()) }
}

/// Puts the server's bytes in the copy, which stays where it is, since the program may have it mapped.
fn install(buffer: &mut Buffer, pieces: &[Vec<u8>]) -> Result {
    if buffer.contents != Contents::Remote {
        // Another thread has done so, and may be writing there through a map.
        return Ok(());
    }
    buffer.start_copy()?;
    let mut start = 0;
    for fresh in pieces {
        match buffer.mapping.as_mut().and_then(|mapping| mapping.sent.as_mut()) {
            None => buffer.copy.write(start, fresh),
            Some(sent) => merge(&mut buffer.copy, start, &mut sent[start..][..fresh.len()], fresh),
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
        copy.write(offset + start, &fresh[start..end]);
    }
    known.copy_from_slice(fresh);
}

/// Waits until the device has done all that it has so far been asked to do with a shared buffer.
pub(super) fn await_device(ctx: &mut Context, object: &Object<Buffer>, lock: Lock) {
    let (version, fence) = (object.borrow().version, ctx.connection.flush());
    ctx.wait_with(lock, |device| device.wait_for(fence, WaitReason::RoundTrip, None));
    let mut buffer = object.borrow_mut();
    if buffer.version == version {
        buffer.contents = Contents::Copied;
    }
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
    let (run, buffer) = (offset..offset + target.len(), object.borrow());
    require(run.end <= buffer.size(), OUTSIDE)?;
    let is_small_part = buffer.contents == Contents::Remote && !buffer.is_watched() && run.len() < buffer.size() / 2;
    drop(buffer);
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
