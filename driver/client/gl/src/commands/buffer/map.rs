//! Commands that map buffers, and flush and end their maps.

use super::{bound, data};
use crate::emit::buffer::map::{abandon, map, send};
use crate::emit::prelude::*;
use crate::state::buffer::Target;
use crate::state::buffer::map::{INVALIDATES, LASTING, READ_AND_WRITE};
use crate::state::buffer::storage::Buffer;

const ONLY_FOR_WRITING: u32 = INVALIDATES | gl::MAP_UNSYNCHRONIZED_BIT;
const KNOWN_ACCESS: u32 = READ_AND_WRITE | gl::MAP_FLUSH_EXPLICIT_BIT | ONLY_FOR_WRITING;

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
    let known = KNOWN_ACCESS | if ctx.state.has(data::FIXED_STORAGE) { LASTING } else { 0 };
    require(!has(!known), InvalidValue("unknown access bits"))?;
    require(has(READ_AND_WRITE), InvalidOperation("the map neither reads nor writes"))?;
    require(!(has(gl::MAP_READ_BIT) && has(ONLY_FOR_WRITING)), InvalidOperation("these access bits forbid reading"))?;
    require(has(gl::MAP_WRITE_BIT) || !has(gl::MAP_FLUSH_EXPLICIT_BIT), InvalidOperation("only writes are flushed"))?;
    map(ctx, &buffer, Some(offset..offset.saturating_add(length)), access)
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
    map(ctx, &buffer, None, access)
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
    send(ctx, &mut buffer, offset..offset + length);
    Ok(())
}

#[doc(alias = "glFlushMappedBufferRange")]
pub fn flush_range(ctx: &mut Context, target: Target, offset: usize, length: usize) -> Result {
    flush_range_of(ctx, bound(&ctx.state, target)?, offset, length)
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
    unmap_of(ctx, bound(&ctx.state, target)?)
}

#[doc(alias = "glGetNamedBufferPointerv")]
pub fn get_pointer_of(_: &mut GlState, buffer: Object<Buffer>, name: u32, pointer: Out<usize>) -> Result {
    require(name == gl::BUFFER_MAP_POINTER, InvalidEnum("unknown buffer pointer"))?;
    pointer.set(buffer.borrow().mapping.as_ref().map_or(0, |mapping| mapping.pointer.expose_provenance()));
    Ok(())
}

#[doc(alias = "glGetBufferPointerv")]
pub fn get_pointer(state: &mut GlState, target: Target, name: u32, pointer: Out<usize>) -> Result {
    get_pointer_of(state, bound(state, target)?, name, pointer)
}
