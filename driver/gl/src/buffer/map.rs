//! Maps. One that may lose the old bytes gets the link's staging memory; any other gets the buffer's copy.

use std::ops::Range;

use mgpipe_core::Bulk;
use mgpipe_core::resource::WriteMode;
use mgpipe_pipe::StagedBlock;

use super::storage::{self, ALIGNMENT, Buffer, Contents, Memory};
use super::{Target, bound};
use crate::prelude::*;

/// Below this, copying the bytes once more costs less than losing the buffer's copy might.
const SMALLEST_STAGED: usize = 16 << 10;

const INVALIDATES: u32 = gl::MAP_INVALIDATE_RANGE_BIT | gl::MAP_INVALIDATE_BUFFER_BIT;
const ONLY_FOR_WRITING: u32 = INVALIDATES | gl::MAP_UNSYNCHRONIZED_BIT;
const KNOWN_ACCESS: u32 = gl::MAP_READ_BIT | gl::MAP_WRITE_BIT | gl::MAP_FLUSH_EXPLICIT_BIT | ONLY_FOR_WRITING;

enum Backing {
    Copy,
    Staged(StagedBlock),
    /// In place of staging memory, when the link has none to spare.
    Private(Memory),
}

pub struct Mapping {
    pub range: Range<usize>,
    pub access: u32,
    backing: Backing,
    pointer: *mut u8,
}

fn choose_backing(ctx: &mut Context, object: &Object<Buffer>, range: &Range<usize>, access: u32) -> Result<Backing> {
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
    drop(buffer);
    if !needs_no_copy {
        return storage::fetch(ctx, object).map(|()| Backing::Copy);
    }
    let length = range.start % ALIGNMENT + range.len();
    if let Some(block) = ctx.connection.pipe.stage(length) {
        return Ok(Backing::Staged(block));
    }
    let mut memory = Memory::default();
    memory.grow(length).map(|()| Backing::Private(memory))
}

fn map(ctx: &mut Context, object: &Object<Buffer>, range: Range<usize>, access: u32) -> Result<*mut u8> {
    require(!object.borrow().is_mapped(), InvalidOperation("the buffer is mapped already"))?;
    let mut backing = choose_backing(ctx, object, &range, access)?;
    let mut buffer = object.borrow_mut();
    let pointer = match &mut backing {
        Backing::Copy => buffer.copy.bytes_mut()[range.start..].as_mut_ptr(),
        Backing::Staged(block) => block.bytes_mut()[range.start % ALIGNMENT..].as_mut_ptr(),
        Backing::Private(memory) => memory.bytes_mut()[range.start % ALIGNMENT..].as_mut_ptr(),
    };
    buffer.mapping = Some(Mapping { range, access, backing, pointer });
    ctx.shared.buffer_watch.mapped.update(|count| count + 1);
    Ok(pointer)
}

/// Sends part of a map, counted from its start.
fn send(ctx: &mut Context, buffer: &mut Buffer, part: Range<usize>) {
    let Some(mapping) = buffer.mapping.as_ref().filter(|_| !part.is_empty()) else { return };
    let offset = mapping.range.start + part.start;
    // SAFETY: the part lies inside the map, whose memory lasts until `abandon`.
    let bytes = unsafe { Bulk::from_raw(mapping.pointer.add(part.start), part.len()) };
    let usual =
        if mapping.access & gl::MAP_UNSYNCHRONIZED_BIT != 0 { WriteMode::Unsynchronized } else { WriteMode::Ordered };
    if !matches!(mapping.backing, Backing::Copy) {
        buffer.contents = Contents::Remote;
    }
    let mode = buffer.next_write(usual);
    storage::send(&mut ctx.connection, buffer.handle(), offset, mode, bytes);
}

/// Ends a buffer's map, if it has one, and sends nothing.
#[inline]
pub(super) fn abandon(ctx: &mut Context, buffer: &mut Buffer) {
    let Some(mapping) = buffer.mapping.take() else { return };
    ctx.shared.buffer_watch.mapped.update(|count| count - 1);
    if let Backing::Staged(block) = mapping.backing {
        ctx.connection.pipe.unstage(block);
    }
}

#[doc(alias = "glMapBufferRange")]
pub fn map_range(ctx: &mut Context, target: Target, offset: usize, length: usize, access: u32) -> Result<*mut u8> {
    let buffer = bound(ctx, target)?;
    let has = |bits| access & bits != 0;
    require(length > 0, InvalidOperation("the range is empty"))?;
    require(!has(!KNOWN_ACCESS), InvalidValue("unknown access bits"))?;
    require(has(gl::MAP_READ_BIT | gl::MAP_WRITE_BIT), InvalidOperation("the map neither reads nor writes"))?;
    require(!(has(gl::MAP_READ_BIT) && has(ONLY_FOR_WRITING)), InvalidOperation("these access bits forbid reading"))?;
    require(has(gl::MAP_WRITE_BIT) || !has(gl::MAP_FLUSH_EXPLICIT_BIT), InvalidOperation("only writes are flushed"))?;
    require(offset.saturating_add(length) <= buffer.borrow().size(), InvalidValue("the range leaves the buffer"))?;
    map(ctx, &buffer, offset..offset + length, access)
}

#[doc(alias = "glMapBuffer")]
pub fn map_whole(ctx: &mut Context, target: Target, access: u32) -> Result<*mut u8> {
    let access = match access {
        gl::WRITE_ONLY => gl::MAP_WRITE_BIT,
        gl::READ_ONLY if ctx.has(DESKTOP) => gl::MAP_READ_BIT,
        gl::READ_WRITE if ctx.has(DESKTOP) => gl::MAP_READ_BIT | gl::MAP_WRITE_BIT,
        _ => return Err(InvalidEnum("unknown access")),
    };
    let buffer = bound(ctx, target)?;
    let size = buffer.borrow().size();
    require(size > 0, OutOfMemory("the buffer is empty"))?;
    map(ctx, &buffer, 0..size, access)
}

#[doc(alias = "glFlushMappedBufferRange")]
pub fn flush_range(ctx: &mut Context, target: Target, offset: usize, length: usize) -> Result {
    let object = bound(ctx, target)?;
    let mut buffer = object.borrow_mut();
    let mapping = buffer.mapping.as_ref().filter(|mapping| mapping.access & gl::MAP_FLUSH_EXPLICIT_BIT != 0);
    let mapped = mapping.ok_or(InvalidOperation("the buffer is not mapped for explicit flushes"))?.range.len();
    require(offset.saturating_add(length) <= mapped, InvalidValue("the range leaves the map"))?;
    send(ctx, &mut buffer, offset..offset + length);
    Ok(())
}

#[doc(alias = "glUnmapBuffer")]
pub fn unmap(ctx: &mut Context, target: Target) -> Result<bool> {
    let object = bound(ctx, target)?;
    let mut buffer = object.borrow_mut();
    let mapping = buffer.mapping.as_ref().ok_or(InvalidOperation("the buffer is not mapped"))?;
    if mapping.access & (gl::MAP_WRITE_BIT | gl::MAP_FLUSH_EXPLICIT_BIT) == gl::MAP_WRITE_BIT {
        let length = mapping.range.len();
        send(ctx, &mut buffer, 0..length);
    }
    abandon(ctx, &mut buffer);
    Ok(true)
}

#[doc(alias = "glGetBufferPointerv")]
pub fn get_pointer(ctx: &mut Context, target: Target, name: u32, pointer: Out<usize>) -> Result {
    require(name == gl::BUFFER_MAP_POINTER, InvalidEnum("unknown buffer pointer"))?;
    pointer.set(bound(ctx, target)?.borrow().mapping.as_ref().map_or(0, |mapping| mapping.pointer.expose_provenance()));
    Ok(())
}
