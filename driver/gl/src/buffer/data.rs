//! Commands that fill, copy, read and describe buffers.

use super::storage::{self, Buffer, Usage};
use super::{Target, bound, map};
use crate::prelude::*;

/// Checks that a command may use these bytes of a buffer.
pub fn check_range(buffer: &Object<Buffer>, offset: usize, size: usize) -> Result {
    let buffer = buffer.borrow();
    require(offset.saturating_add(size) <= buffer.size(), InvalidValue("the range leaves the buffer"))?;
    require(!buffer.is_mapped(), InvalidOperation("the buffer is mapped"))
}

#[doc(alias = "glBufferData")]
pub fn data(ctx: &mut Context, target: Target, size: usize, bytes: In<u8>, usage: Usage) -> Result {
    let object = bound(ctx, target)?;
    let mut buffer = object.borrow_mut();
    map::abandon(ctx, &mut buffer);
    buffer.needs_copy |= target == Target::ElementArray;
    buffer.specify(ctx, size, usage)?;
    if !bytes.is_null() && size > 0 {
        buffer.write(&mut ctx.connection, 0, bytes.slice(size)?);
    }
    Ok(())
}

#[doc(alias = "glBufferSubData")]
pub fn sub_data(ctx: &mut Context, target: Target, offset: usize, size: usize, bytes: In<u8>) -> Result {
    let buffer = bound(ctx, target)?;
    check_range(&buffer, offset, size)?;
    if !bytes.is_null() {
        storage::write(ctx, &buffer, offset, bytes.slice(size)?);
    }
    Ok(())
}

#[doc(alias = "glGetBufferSubData")]
pub fn get_sub_data(ctx: &mut Context, target: Target, offset: usize, size: usize, bytes: Out<u8>) -> Result {
    let buffer = bound(ctx, target)?;
    check_range(&buffer, offset, size)?;
    storage::read(ctx, &buffer, offset, bytes.slice(size)?)
}

#[doc(alias = "glCopyBufferSubData")]
pub fn copy(ctx: &mut Context, source: Target, target: Target, from: usize, to: usize, size: usize) -> Result {
    let (source, target) = (bound(ctx, source)?, bound(ctx, target)?);
    check_range(&source, from, size)?;
    check_range(&target, to, size)?;
    require(source != target || from.abs_diff(to) >= size, InvalidValue("the ranges overlap"))?;
    if size == 0 {
        return Ok(());
    }
    // A target whose bytes are needed here is written from here, so that its copy stays good.
    let known = source.borrow().bytes().filter(|_| target.borrow().needs_copy).map(|all| all[from..][..size].to_vec());
    if let Some(bytes) = known {
        storage::write(ctx, &target, to, &bytes);
        return Ok(());
    }
    let (range, handle) = (source.borrow().range(from, size), target.borrow().handle());
    ctx.connection.pipe.copy_buffer(&calls::CopyBuffer { source: range, target: handle, target_offset: to as u32 });
    target.borrow_mut().written_by_device();
    Ok(())
}

#[doc(alias = "glInvalidateBufferSubData")]
pub fn invalidate_range(ctx: &mut Context, name: u32, offset: usize, size: usize) -> Result {
    let buffer = ctx.shared.buffers.get(name).ok_or(InvalidValue("no buffer has this name"))?;
    let mut buffer = buffer.borrow_mut();
    require(offset.saturating_add(size) <= buffer.size(), InvalidValue("the range leaves the buffer"))?;
    let overlaps_map =
        buffer.mapping.as_ref().is_some_and(|map| offset < map.range.end && map.range.start < offset + size);
    require(!overlaps_map, InvalidOperation("the range is mapped"))?;
    if size == buffer.size() {
        buffer.invalidate();
    }
    Ok(())
}

#[doc(alias = "glInvalidateBufferData")]
pub fn invalidate(ctx: &mut Context, name: u32) -> Result {
    let size = ctx.shared.buffers.get(name).map_or(0, |buffer| buffer.borrow().size());
    invalidate_range(ctx, name, 0, size)
}

#[doc(alias = "glGetBufferParameter{i,i64}v")]
pub fn get_parameter(ctx: &mut Context, target: Target, name: u32, answer: Answer) -> Result {
    let object = bound(ctx, target)?;
    let buffer = object.borrow();
    let (range, access) = buffer.mapping.as_ref().map_or((0..0, 0), |map| (map.range.clone(), map.access));
    answer.put(match name {
        gl::BUFFER_SIZE => Value::from(buffer.size()),
        gl::BUFFER_USAGE => buffer.usage.into(),
        gl::BUFFER_MAPPED => buffer.mapping.is_some().into(),
        gl::BUFFER_MAP_OFFSET => range.start.into(),
        gl::BUFFER_MAP_LENGTH => range.len().into(),
        gl::BUFFER_ACCESS_FLAGS => access.into(),
        gl::BUFFER_ACCESS => match access & (gl::MAP_READ_BIT | gl::MAP_WRITE_BIT) {
            gl::MAP_READ_BIT => gl::READ_ONLY.into(),
            gl::MAP_WRITE_BIT => gl::WRITE_ONLY.into(),
            _ if ctx.has(ES) => gl::WRITE_ONLY.into(),
            _ => gl::READ_WRITE.into(),
        },
        _ => return Err(InvalidEnum("unknown buffer parameter")),
    });
    Ok(())
}
