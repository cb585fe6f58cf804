//! Commands that fill, copy, read and describe buffers.

use mgpipe_core::resource::Aspect;
use mgpipe_pixels::Layout;

use super::bound;
use crate::commands::texture::buffer::texel_format;
use crate::emit::buffer::{download, map, storage};
use crate::emit::context::Lock;
use crate::emit::prelude::*;
use crate::state::buffer::Target;
use crate::state::buffer::storage::{Buffer, Usage};
use crate::state::pixel::client::Client;

pub(super) const IMMUTABLE_STORAGE: Features = ext::ARB_buffer_storage.or(ext::EXT_buffer_storage);
const IMMUTABLE: Error = InvalidOperation("the buffer's storage is immutable");
const MUTABLE_FLAGS: u32 = gl::MAP_READ_BIT | gl::MAP_WRITE_BIT | gl::DYNAMIC_STORAGE_BIT;
const KNOWN_FLAGS: u32 = MUTABLE_FLAGS | gl::MAP_PERSISTENT_BIT | gl::MAP_COHERENT_BIT | gl::CLIENT_STORAGE_BIT;

/// Checks that a command may use these bytes of a buffer.
fn validate_range(buffer: &Buffer, offset: usize, size: usize) -> Result {
    require(offset.saturating_add(size) <= buffer.size(), InvalidValue("the range leaves the buffer"))?;
    require(!buffer.is_mapped(), InvalidOperation("the buffer is mapped"))
}

/// As [`validate_range`], for a command that only writes, and so may go beside a map.
fn validate_written_range(buffer: &Buffer, offset: usize, size: usize) -> Result {
    require(offset.saturating_add(size) <= buffer.size(), InvalidValue("the range leaves the buffer"))?;
    let overlaps = buffer.mapping.as_ref().is_some_and(|map| offset < map.range.end && map.range.start < offset + size);
    require(!overlaps || buffer.is_persistent(), InvalidOperation("the range is mapped"))
}

#[doc(alias = "glNamedBufferData")]
pub fn data_of(ctx: &mut Context, object: Object<Buffer>, size: usize, bytes: In<u8>, usage: Usage) -> Result {
    require(object.borrow().immutable_flags.is_none(), IMMUTABLE)?;
    map::abandon(ctx, &object);
    object.borrow_mut().specify(ctx, size, usage)?;
    if !bytes.is_null() {
        storage::write(ctx, &object, 0, bytes.slice(size)?);
    }
    Ok(())
}

#[doc(alias = "glBufferData")]
pub fn data(ctx: &mut Context, target: Target, size: usize, bytes: In<u8>, usage: Usage) -> Result {
    let buffer = bound(&ctx.state, target)?;
    // Client arrays make a draw read its indices here.
    buffer.borrow_mut().needs_copy |= target == Target::ElementArray;
    data_of(ctx, buffer, size, bytes, usage)
}

fn validate_storage(buffer: &Buffer, size: usize, flags: u32) -> Result {
    let has = |bits| flags & bits != 0;
    let flags_agree = (!has(gl::MAP_PERSISTENT_BIT) || has(gl::MAP_READ_BIT | gl::MAP_WRITE_BIT))
        && (!has(gl::MAP_COHERENT_BIT) || has(gl::MAP_PERSISTENT_BIT));
    require(size > 0 && !has(!KNOWN_FLAGS) && flags_agree, InvalidValue("the size is zero, or the flags are wrong"))?;
    require(buffer.immutable_flags.is_none(), IMMUTABLE)
}

#[doc(alias = "glNamedBufferStorage")]
pub fn immutable_storage_of(
    ctx: &mut Context,
    buffer: Object<Buffer>,
    size: usize,
    bytes: In<u8>,
    flags: u32,
) -> Result {
    validate_storage(&buffer.borrow(), size, flags)?;
    map::abandon(ctx, &buffer);
    let is_shared =
        flags & gl::MAP_PERSISTENT_BIT != 0 && buffer.borrow_mut().share(ctx, size, flags & gl::MAP_WRITE_BIT != 0)?;
    if !is_shared {
        let usage = if flags & MUTABLE_FLAGS != 0 { Usage::DynamicDraw } else { Usage::StaticDraw };
        buffer.borrow_mut().specify(ctx, size, usage)?;
    }
    if !bytes.is_null() {
        storage::write(ctx, &buffer, 0, bytes.slice(size)?);
    }
    let mut buffer = buffer.borrow_mut();
    (buffer.immutable_flags, buffer.usage) = (Some(flags), Usage::DynamicDraw);
    Ok(())
}

#[doc(alias = "glBufferStorage")]
pub fn immutable_storage(ctx: &mut Context, target: Target, size: usize, bytes: In<u8>, flags: u32) -> Result {
    immutable_storage_of(ctx, bound(&ctx.state, target)?, size, bytes, flags)
}

/// The format of the value that a clear is given, and the layout of the texels that it writes.
fn validate_clear(
    state: &GlState,
    buffer: &Buffer,
    internal_format: u32,
    offset: usize,
    size: usize,
    format: u32,
    ty: u32,
) -> Result<(Client, Layout)> {
    let (internal, stored) = texel_format(state, internal_format)?;
    let client = Client::parse(state, format, ty).or(Err(InvalidValue("unknown pixel format or type")))?;
    client.check_upload(state, internal)?;
    validate_written_range(buffer, offset, size)?;
    let layout = Layout::of(stored, Aspect::Color);
    let is_whole = offset.is_multiple_of(layout.bytes()) && size.is_multiple_of(layout.bytes());
    require(is_whole, InvalidValue("the range splits a texel"))?;
    Ok((client, layout))
}

#[doc(alias = "glClearNamedBufferSubData")]
pub fn clear_range_of(
    ctx: &mut Context,
    buffer: Object<Buffer>,
    internal_format: u32,
    offset: usize,
    size: usize,
    format: u32,
    ty: u32,
    value: In<u8>,
) -> Result {
    let (client, layout) = validate_clear(&ctx.state, &buffer.borrow(), internal_format, offset, size, format, ty)?;
    let (mut texel, mut pattern) = ([[0.0, 0.0, 0.0, 1.0]], vec![0; layout.bytes()]);
    if !value.is_null() {
        // SAFETY: the call passes one pixel of this format and type, and never in a buffer.
        let value = unsafe { value.with_length(client.layout.bytes()) };
        client.layout.decode(value.slice(client.layout.bytes())?, &mut texel);
        layout.encode(&texel, &mut pattern);
    }
    storage::write(ctx, &buffer, offset, &pattern.repeat(size / layout.bytes()));
    Ok(())
}

/// These commands have an error of their own for an empty binding.
fn cleared(state: &GlState, target: Target) -> Result<Object<Buffer>> {
    bound(state, target).map_err(|error| InvalidValue(error.parts().2))
}

#[doc(alias = "glClearBufferSubData")]
pub fn clear_range(
    ctx: &mut Context,
    target: Target,
    internal_format: u32,
    offset: usize,
    size: usize,
    format: u32,
    ty: u32,
    value: In<u8>,
) -> Result {
    clear_range_of(ctx, cleared(&ctx.state, target)?, internal_format, offset, size, format, ty, value)
}

#[doc(alias = "glClearNamedBufferData")]
pub fn clear_of(
    ctx: &mut Context,
    buffer: Object<Buffer>,
    internal_format: u32,
    format: u32,
    ty: u32,
    value: In<u8>,
) -> Result {
    let size = buffer.borrow().size();
    clear_range_of(ctx, buffer, internal_format, 0, size, format, ty, value)
}

#[doc(alias = "glClearBufferData")]
pub fn clear(ctx: &mut Context, target: Target, internal_format: u32, format: u32, ty: u32, value: In<u8>) -> Result {
    clear_of(ctx, cleared(&ctx.state, target)?, internal_format, format, ty, value)
}

#[doc(alias = "glNamedBufferSubData")]
pub fn sub_data_of(ctx: &mut Context, buffer: Object<Buffer>, offset: usize, size: usize, bytes: In<u8>) -> Result {
    validate_written_range(&buffer.borrow(), offset, size)?;
    let is_dynamic = buffer.borrow().immutable_flags.is_none_or(|flags| flags & gl::DYNAMIC_STORAGE_BIT != 0);
    require(is_dynamic, InvalidOperation("the buffer's storage is not dynamic"))?;
    if !bytes.is_null() {
        storage::write(ctx, &buffer, offset, bytes.slice(size)?);
    }
    Ok(())
}

#[doc(alias = "glBufferSubData")]
pub fn sub_data(ctx: &mut Context, target: Target, offset: usize, size: usize, bytes: In<u8>) -> Result {
    sub_data_of(ctx, bound(&ctx.state, target)?, offset, size, bytes)
}

#[doc(alias = "glGetNamedBufferSubData")]
pub fn get_sub_data_of(
    ctx: &mut Context,
    buffer: Object<Buffer>,
    offset: usize,
    size: usize,
    bytes: Out<u8>,
) -> Result {
    validate_range(&buffer.borrow(), offset, size)?;
    download::read_with(ctx, &buffer, offset, bytes.slice(size)?, Lock::Release)
}

#[doc(alias = "glGetBufferSubData")]
pub fn get_sub_data(ctx: &mut Context, target: Target, offset: usize, size: usize, bytes: Out<u8>) -> Result {
    get_sub_data_of(ctx, bound(&ctx.state, target)?, offset, size, bytes)
}

#[doc(alias = "glCopyBufferSubData")]
pub fn copy(ctx: &mut Context, source: Target, target: Target, from: usize, to: usize, size: usize) -> Result {
    copy_of(ctx, bound(&ctx.state, source)?, bound(&ctx.state, target)?, from, to, size)
}

#[doc(alias = "glCopyNamedBufferSubData")]
pub fn copy_of(
    ctx: &mut Context,
    source: Object<Buffer>,
    target: Object<Buffer>,
    from: usize,
    to: usize,
    size: usize,
) -> Result {
    validate_range(&source.borrow(), from, size)?;
    validate_range(&target.borrow(), to, size)?;
    require(source != target || from.abs_diff(to) >= size, InvalidValue("the ranges overlap"))?;
    storage::copy(ctx, &source, &target, from, to, size);
    Ok(())
}

#[doc(alias = "glInvalidateBufferSubData")]
pub fn invalidate_range(state: &mut GlState, name: u32, offset: usize, size: usize) -> Result {
    let buffer = state.shared.buffers.get(name).ok_or(InvalidValue("no buffer has this name"))?;
    let mut buffer = buffer.borrow_mut();
    validate_written_range(&buffer, offset, size)?;
    if size == buffer.size() {
        buffer.invalidate();
    }
    Ok(())
}

#[doc(alias = "glInvalidateBufferData")]
pub fn invalidate(state: &mut GlState, name: u32) -> Result {
    let size = state.shared.buffers.get(name).map_or(0, |buffer| buffer.borrow().size());
    invalidate_range(state, name, 0, size)
}

#[doc(alias = "glGetNamedBufferParameter{i,i64}v")]
pub fn get_parameter_of(state: &GlState, object: Object<Buffer>, name: u32, answer: Answer) -> Result {
    let buffer = object.borrow();
    let (range, access) = buffer.mapping.as_ref().map_or((0..0, 0), |map| (map.range.clone(), map.access));
    answer.put(match name {
        gl::BUFFER_SIZE => Value::from(buffer.size()),
        gl::BUFFER_USAGE => buffer.usage.into(),
        gl::BUFFER_MAPPED => buffer.mapping.is_some().into(),
        gl::BUFFER_MAP_OFFSET => range.start.into(),
        gl::BUFFER_MAP_LENGTH => range.len().into(),
        gl::BUFFER_IMMUTABLE_STORAGE if state.has(IMMUTABLE_STORAGE) => buffer.immutable_flags.is_some().into(),
        gl::BUFFER_STORAGE_FLAGS if state.has(IMMUTABLE_STORAGE) => {
            buffer.immutable_flags.unwrap_or(if buffer.size() == 0 { 0 } else { MUTABLE_FLAGS }).into()
        }
        gl::BUFFER_ACCESS_FLAGS => access.into(),
        gl::BUFFER_ACCESS => match access & (gl::MAP_READ_BIT | gl::MAP_WRITE_BIT) {
            gl::MAP_READ_BIT => gl::READ_ONLY.into(),
            gl::MAP_WRITE_BIT => gl::WRITE_ONLY.into(),
            _ if state.has(ES) => gl::WRITE_ONLY.into(),
            _ => gl::READ_WRITE.into(),
        },
        _ => return Err(InvalidEnum("unknown buffer parameter")),
    });
    Ok(())
}

#[doc(alias = "glGetBufferParameter{i,i64}v")]
pub fn get_parameter(state: &GlState, target: Target, name: u32, answer: Answer) -> Result {
    get_parameter_of(state, bound(state, target)?, name, answer)
}
