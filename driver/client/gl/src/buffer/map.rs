//! Maps. One that may lose the old bytes gets a transfer buffer or the link's staging memory; any other gets the
//! buffer's copy.

use std::ops::Range;

use mgpipe_core::Bulk;
use mgpipe_core::resource::WriteMode;
use mgpipe_pipe::StagedBlock;

use super::memory::{ALIGNMENT, Memory};
use super::storage::{self, Buffer, Contents};
use super::transfer::{self, TransferBuffer};
use super::{Target, bound, download, persistent};
use crate::context::Lock;
use crate::prelude::*;

/// Below this, copying the bytes once more costs less than losing the buffer's copy might.
const SMALLEST_STAGED: usize = 16 << 10;

const INVALIDATES: u32 = gl::MAP_INVALIDATE_RANGE_BIT | gl::MAP_INVALIDATE_BUFFER_BIT;
const ONLY_FOR_WRITING: u32 = INVALIDATES | gl::MAP_UNSYNCHRONIZED_BIT;
const READ_AND_WRITE: u32 = gl::MAP_READ_BIT | gl::MAP_WRITE_BIT;
const LASTING: u32 = gl::MAP_PERSISTENT_BIT | gl::MAP_COHERENT_BIT;
const KNOWN_ACCESS: u32 = READ_AND_WRITE | gl::MAP_FLUSH_EXPLICIT_BIT | ONLY_FOR_WRITING;

enum Backing {
    Copy,
    TransferBuffer(TransferBuffer),
    Staged(StagedBlock),
    /// In place of staging memory, when the link has none to spare.
    Private(Memory),
}

pub struct Mapping {
    pub range: Range<usize>,
    pub access: u32,
    backing: Backing,
    pointer: *mut u8,
    /// For a persistent map that is written, what the server is known to have.
    pub(super) sent: Option<Box<[u8]>>,
}

impl Mapping {
    /// Whether writes count only once the program flushes them.
    pub(super) fn is_announced(&self) -> bool {
        self.access & (gl::MAP_FLUSH_EXPLICIT_BIT | gl::MAP_COHERENT_BIT) == gl::MAP_FLUSH_EXPLICIT_BIT
    }
}

/// Does a map's waiting, without the lock.
fn await_contents(ctx: &mut Context, object: &Object<Buffer>, access: u32) -> Result {
    let buffer = object.borrow();
    let awaits_device = buffer.may_be_busy() && access & gl::MAP_UNSYNCHRONIZED_BIT == 0;
    let fetches = !buffer.is_shared() && buffer.contents == Contents::Remote && access & INVALIDATES == 0;
    drop(buffer);
    if awaits_device {
        download::await_device(ctx, object, Lock::Release);
    }
    if fetches { download::fetch_with(ctx, object, Lock::Release) } else { Ok(()) }
}

fn choose_backing(ctx: &mut Context, object: &Object<Buffer>, range: &Range<usize>, access: u32) -> Result<Backing> {
    if object.borrow().is_shared() {
        return Ok(Backing::Copy);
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
        return storage::fetch(ctx, object).map(|()| Backing::Copy);
    }
    // In a forked child, the transfer buffers are the parent's.
    let may_transfer = replaces_all && !ctx.device.inbox.is_lost();
    if may_transfer && let Some(transfer) = transfer::take(&mut ctx.connection, &ctx.device, range.len()) {
        return Ok(Backing::TransferBuffer(transfer));
    }
    let length = range.start % ALIGNMENT + range.len();
    if let Some(block) = ctx.connection.pipe.stage(length) {
        return Ok(Backing::Staged(block));
    }
    let mut memory = Memory::default();
    memory.grow(length).map(|()| Backing::Private(memory))
}

/// The bytes that a map of `part`, or else of the whole buffer, would cover.
fn check_map(buffer: &Buffer, part: Option<Range<usize>>, access: u32) -> Result<Range<usize>> {
    let range = part.unwrap_or(0..buffer.size());
    require(range.end <= buffer.size(), InvalidValue("the range leaves the buffer"))?;
    require(!range.is_empty(), OutOfMemory("the buffer is empty"))?;
    require(buffer.mapping.is_none(), InvalidOperation("the buffer is mapped already"))?;
    let allowed = buffer.fixed_flags.unwrap_or(READ_AND_WRITE);
    require(access & (READ_AND_WRITE | LASTING) & !allowed == 0, InvalidOperation("the storage forbids this access"))?;
    Ok(range)
}

fn map(ctx: &mut Context, object: &Object<Buffer>, part: Option<Range<usize>>, access: u32) -> Result<*mut u8> {
    check_map(&object.borrow(), part.clone(), access)?;
    await_contents(ctx, object, access)?;
    let range = check_map(&object.borrow(), part, access)?;
    let mut backing = choose_backing(ctx, object, &range, access)?;
    let (mut buffer, skew) = (object.borrow_mut(), range.start % ALIGNMENT);
    let pointer = match &mut backing {
        Backing::Copy => buffer.copy.address(range.clone()),
        Backing::TransferBuffer(transfer) => transfer.block.bytes().as_ptr().cast(),
        Backing::Staged(block) => block.bytes_mut()[skew..].as_mut_ptr(),
        Backing::Private(memory) => memory.address(skew..skew + range.len()),
    };
    buffer.mapping = Some(Mapping { range, access, backing, pointer, sent: None });
    if !buffer.is_persistent() {
        ctx.shared.buffer_watch.mapped.update(|count| count + 1);
        return Ok(pointer);
    }
    if buffer.is_shared() {
        return Ok(pointer);
    }
    // The server gets the whole copy, so that from here on the two differ only where the application writes.
    let bytes = buffer.bytes().unwrap_or_default().to_vec();
    buffer.write(&mut ctx.connection, 0, &bytes);
    if let Some(mapping) = &mut buffer.mapping {
        mapping.sent = (access & gl::MAP_WRITE_BIT != 0).then(|| bytes.into());
    }
    ctx.shared.buffer_watch.persistent.borrow_mut().push(object.clone());
    ctx.connection.invalidate(Dirty::CHECKS);
    Ok(pointer)
}

/// Sends part of a map, counted from its start.
fn send(ctx: &mut Context, buffer: &mut Buffer, part: Range<usize>) {
    let Some(mapping) = buffer.mapping.as_ref().filter(|_| !part.is_empty() && !buffer.is_shared()) else { return };
    let offset = mapping.range.start + part.start;
    if mapping.sent.is_some() && !mapping.is_announced() {
        return persistent::send_changes(&mut ctx.connection, buffer, offset..offset + part.len());
    }
    // SAFETY: the part lies inside the map, whose memory lasts until `abandon`.
    let bytes = unsafe { Bulk::from_raw(mapping.pointer.add(part.start), part.len()) };
    let usual =
        if mapping.access & gl::MAP_UNSYNCHRONIZED_BIT != 0 { WriteMode::Unsynchronized } else { WriteMode::Ordered };
    if !matches!(mapping.backing, Backing::Copy) {
        buffer.contents = Contents::Remote;
    }
    if let Some(sent) = buffer.mapping.as_mut().and_then(|mapping| mapping.sent.as_mut()) {
        bytes.copy_to(&mut sent[offset..][..part.len()]);
    }
    let mode = buffer.next_write(usual);
    match buffer.mapping.as_ref().map(|mapping| &mapping.backing) {
        Some(Backing::TransferBuffer(transfer)) => transfer.copy_to(&mut ctx.connection, buffer.handle(), part.len()),
        _ => storage::send(&mut ctx.connection, buffer.handle(), offset, mode, bytes),
    }
}

/// Ends a buffer's map, if it has one, and sends nothing.
#[inline]
pub(super) fn abandon(ctx: &mut Context, buffer: &Object<Buffer>) {
    let Some(mapping) = buffer.borrow_mut().mapping.take() else { return };
    if mapping.access & gl::MAP_PERSISTENT_BIT != 0 {
        ctx.shared.buffer_watch.persistent.borrow_mut().retain(|other| other != buffer);
        return ctx.connection.invalidate(Dirty::CHECKS);
    }
    ctx.shared.buffer_watch.mapped.update(|count| count - 1);
    match mapping.backing {
        Backing::TransferBuffer(transfer) => transfer.give_back(&mut ctx.connection),
        Backing::Staged(block) => ctx.connection.pipe.unstage(block),
        Backing::Copy | Backing::Private(_) => {}
    }
}

#[doc(alias = "glMapNamedBufferRange")]
pub fn map_range_of(
    ctx: &mut Context,
    buffer: Object<Buffer>,
    offset: usize,
    length: usize,
    access: u32,
) -> Result<*mut u8> {
    let has = |bits| access & bits != 0;
    require(length > 0, InvalidOperation("the range is empty"))?;
    let known = KNOWN_ACCESS | if ctx.has(super::data::FIXED_STORAGE) { LASTING } else { 0 };
    require(!has(!known), InvalidValue("unknown access bits"))?;
    require(has(READ_AND_WRITE), InvalidOperation("the map neither reads nor writes"))?;
    require(!(has(gl::MAP_READ_BIT) && has(ONLY_FOR_WRITING)), InvalidOperation("these access bits forbid reading"))?;
    require(has(gl::MAP_WRITE_BIT) || !has(gl::MAP_FLUSH_EXPLICIT_BIT), InvalidOperation("only writes are flushed"))?;
    map(ctx, &buffer, Some(offset..offset.saturating_add(length)), access)
}

#[doc(alias = "glMapBufferRange")]
pub fn map_range(ctx: &mut Context, target: Target, offset: usize, length: usize, access: u32) -> Result<*mut u8> {
    map_range_of(ctx, bound(ctx, target)?, offset, length, access)
}

#[doc(alias = "glMapNamedBuffer")]
pub fn map_whole_of(ctx: &mut Context, buffer: Object<Buffer>, access: u32) -> Result<*mut u8> {
    let access = match access {
        gl::WRITE_ONLY => gl::MAP_WRITE_BIT,
        gl::READ_ONLY if ctx.has(DESKTOP) => gl::MAP_READ_BIT,
        gl::READ_WRITE if ctx.has(DESKTOP) => gl::MAP_READ_BIT | gl::MAP_WRITE_BIT,
        _ => return Err(InvalidEnum("unknown access")),
    };
    map(ctx, &buffer, None, access)
}

#[doc(alias = "glMapBuffer")]
pub fn map_whole(ctx: &mut Context, target: Target, access: u32) -> Result<*mut u8> {
    map_whole_of(ctx, bound(ctx, target)?, access)
}

#[doc(alias = "glFlushMappedNamedBufferRange")]
pub fn flush_range_of(ctx: &mut Context, object: Object<Buffer>, offset: usize, length: usize) -> Result {
    let mut buffer = object.borrow_mut();
    let mapping = buffer.mapping.as_ref().filter(|mapping| mapping.access & gl::MAP_FLUSH_EXPLICIT_BIT != 0);
    let mapped = mapping.ok_or(InvalidOperation("the buffer is not mapped for explicit flushes"))?.range.len();
    require(offset.saturating_add(length) <= mapped, InvalidValue("the range leaves the map"))?;
    send(ctx, &mut buffer, offset..offset + length);
    Ok(())
}

#[doc(alias = "glFlushMappedBufferRange")]
pub fn flush_range(ctx: &mut Context, target: Target, offset: usize, length: usize) -> Result {
    flush_range_of(ctx, bound(ctx, target)?, offset, length)
}

#[doc(alias = "glUnmapNamedBuffer")]
pub fn unmap_of(ctx: &mut Context, object: Object<Buffer>) -> Result<bool> {
    let mut buffer = object.borrow_mut();
    let mapping = buffer.mapping.as_ref().ok_or(InvalidOperation("the buffer is not mapped"))?;
    if mapping.access & (gl::MAP_WRITE_BIT | gl::MAP_FLUSH_EXPLICIT_BIT) == gl::MAP_WRITE_BIT {
        let length = mapping.range.len();
        send(ctx, &mut buffer, 0..length);
    }
    drop(buffer);
    abandon(ctx, &object);
    Ok(true)
}

#[doc(alias = "glUnmapBuffer")]
pub fn unmap(ctx: &mut Context, target: Target) -> Result<bool> {
    unmap_of(ctx, bound(ctx, target)?)
}

#[doc(alias = "glGetNamedBufferPointerv")]
pub fn get_pointer_of(_: &mut Context, buffer: Object<Buffer>, name: u32, pointer: Out<usize>) -> Result {
    require(name == gl::BUFFER_MAP_POINTER, InvalidEnum("unknown buffer pointer"))?;
    pointer.set(buffer.borrow().mapping.as_ref().map_or(0, |mapping| mapping.pointer.expose_provenance()));
    Ok(())
}

#[doc(alias = "glGetBufferPointerv")]
pub fn get_pointer(ctx: &mut Context, target: Target, name: u32, pointer: Out<usize>) -> Result {
    get_pointer_of(ctx, bound(ctx, target)?, name, pointer)
}
