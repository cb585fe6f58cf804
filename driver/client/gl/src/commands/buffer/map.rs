//! Commands that map buffers, and flush and end their maps.

use std::ops::Range;

use super::bound;
use super::data::IMMUTABLE_STORAGE;
use crate::emit::buffer::map;
use crate::emit::prelude::*;
use crate::state::buffer::Target;
use crate::state::buffer::map::{INVALIDATES, PERSISTENCE, READ_AND_WRITE};
use crate::state::buffer::storage::Buffer;

const ONLY_FOR_WRITING: u32 = INVALIDATES | gl::MAP_UNSYNCHRONIZED_BIT;
const KNOWN_ACCESS: u32 = READ_AND_WRITE | gl::MAP_FLUSH_EXPLICIT_BIT | ONLY_FOR_WRITING;

fn validate_access(state: &GlState, access: u32) -> Result {
    let has = |bits| access & bits != 0;
    let known = KNOWN_ACCESS | if state.has(IMMUTABLE_STORAGE) { PERSISTENCE } else { 0 };
    require(!has(!known), InvalidValue("unknown access bits"))?;
    require(has(READ_AND_WRITE), InvalidOperation("the map neither reads nor writes"))?;
    require(!(has(gl::MAP_READ_BIT) && has(ONLY_FOR_WRITING)), InvalidOperation("these access bits forbid reading"))?;
    require(has(gl::MAP_WRITE_BIT) || !has(gl::MAP_FLUSH_EXPLICIT_BIT), InvalidOperation("only writes are flushed"))
}

/// The bytes that a map of `part`, or else of the whole buffer, would cover.
fn validate_map(buffer: &Buffer, part: Option<Range<usize>>, access: u32) -> Result<Range<usize>> {
    let range = part.unwrap_or(0..buffer.size());
    require(range.end <= buffer.size(), InvalidValue("the range leaves the buffer"))?;
    require(!range.is_empty(), OutOfMemory("the buffer is empty"))?;
    require(buffer.mapping.is_none(), InvalidOperation("the buffer is mapped already"))?;
    let allowed = buffer.immutable_flags.unwrap_or(READ_AND_WRITE);
    require(
        access & (READ_AND_WRITE | PERSISTENCE) & !allowed == 0,
        InvalidOperation("the storage forbids this access"),
    )?;
    Ok(range)
}

fn map_part(ctx: &mut Context, buffer: &Object<Buffer>, part: Option<Range<usize>>, access: u32) -> Result<*mut u8> {
    let mut range = validate_map(&buffer.borrow(), part.clone(), access)?;
    if map::await_contents(ctx, buffer, &range, access)? {
        // Another thread may have changed the buffer during the wait.
        range = validate_map(&buffer.borrow(), part, access)?;
    }
    map::map(ctx, buffer, range, access)
}

#[doc(alias = "glMapNamedBufferRange")]
pub fn map_range_of(
    ctx: &mut Context,
    buffer: Object<Buffer>,
    offset: usize,
    length: usize,
    access: u32,
) -> Result<*mut u8> {
    require(length > 0, InvalidOperation("the range is empty"))?;
    validate_access(&ctx.state, access)?;
    map_part(ctx, &buffer, Some(offset..offset.saturating_add(length)), access)
}

#[doc(alias = "glMapBufferRange")]
pub fn map_range(ctx: &mut Context, target: Target, offset: usize, length: usize, access: u32) -> Result<*mut u8> {
    map_range_of(ctx, bound(&ctx.state, target)?, offset, length, access)
}

#[doc(alias = "glMapNamedBuffer")]
pub fn map_whole_of(ctx: &mut Context, buffer: Object<Buffer>, access: u32) -> Result<*mut u8> {
    let access = match access {
        gl::WRITE_ONLY => gl::MAP_WRITE_BIT,
        gl::READ_ONLY if ctx.state.has(DESKTOP) => gl::MAP_READ_BIT,
        gl::READ_WRITE if ctx.state.has(DESKTOP) => gl::MAP_READ_BIT | gl::MAP_WRITE_BIT,
        _ => return Err(InvalidEnum("unknown access")),
    };
    map_part(ctx, &buffer, None, access)
}

#[doc(alias = "glMapBuffer")]
pub fn map_whole(ctx: &mut Context, target: Target, access: u32) -> Result<*mut u8> {
    map_whole_of(ctx, bound(&ctx.state, target)?, access)
}

#[doc(alias = "glFlushMappedNamedBufferRange")]
pub fn flush_range_of(ctx: &mut Context, object: Object<Buffer>, offset: usize, length: usize) -> Result {
    let mut buffer = object.borrow_mut();
    let mapping = buffer.mapping.as_ref().filter(|mapping| mapping.access & gl::MAP_FLUSH_EXPLICIT_BIT != 0);
    let mapped = mapping.ok_or(InvalidOperation("the buffer is not mapped for explicit flushes"))?.range.len();
    require(offset.saturating_add(length) <= mapped, InvalidValue("the range leaves the map"))?;
    map::send(ctx, &mut buffer, offset..offset + length);
    Ok(())
}

#[doc(alias = "glFlushMappedBufferRange")]
pub fn flush_range(ctx: &mut Context, target: Target, offset: usize, length: usize) -> Result {
    flush_range_of(ctx, bound(&ctx.state, target)?, offset, length)
}

#[doc(alias = "glUnmapNamedBuffer")]
pub fn unmap_of(ctx: &mut Context, object: Object<Buffer>) -> Result<bool> {
    require(object.borrow().mapping.is_some(), InvalidOperation("the buffer is not mapped"))?;
    map::unmap(ctx, &object);
    Ok(true)
}

#[doc(alias = "glUnmapBuffer")]
pub fn unmap(ctx: &mut Context, target: Target) -> Result<bool> {
    unmap_of(ctx, bound(&ctx.state, target)?)
}

#[doc(alias = "glGetNamedBufferPointerv")]
pub fn get_pointer_of(_: &GlState, buffer: Object<Buffer>, name: u32, pointer: Out<usize>) -> Result {
    require(name == gl::BUFFER_MAP_POINTER, InvalidEnum("unknown buffer pointer"))?;
    pointer.set(buffer.borrow().mapping.as_ref().map_or(0, |mapping| mapping.pointer.expose_provenance()));
    Ok(())
}

#[doc(alias = "glGetBufferPointerv")]
pub fn get_pointer(state: &GlState, target: Target, name: u32, pointer: Out<usize>) -> Result {
    get_pointer_of(state, bound(state, target)?, name, pointer)
}
