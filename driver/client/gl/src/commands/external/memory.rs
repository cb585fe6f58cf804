//! Memory objects, and buffers in them.

use mgpipe_core::limits::BUFFER_BYTES;
use mgpipe_core::sharing::Placement;

use super::{adopt, check_kind, duplicate};
use crate::commands::buffer::bound;
use crate::emit::buffer::map;
use crate::emit::prelude::*;
use crate::state::buffer::Target;
use crate::state::buffer::storage::Buffer;
use crate::state::external::{Memory, Place};

const IMMUTABLE: Error = InvalidOperation("the memory object has its memory already");

fn find(state: &GlState, name: u32) -> Result<Object<Memory>> {
    state.shared.external.memories.get(name).ok_or(InvalidValue("no memory object has this name"))
}

pub fn place(state: &GlState, name: u32, offset: u64) -> Result<Place> {
    let memory = find(state, name)?;
    let Memory { is_dedicated, imported: Some((ref descriptor, memory_bytes)) } = *memory.borrow() else {
        return Err(InvalidOperation("the memory object has no memory"));
    };
    require(offset < memory_bytes, InvalidValue("the offset leaves the memory"))?;
    let placement = Placement { memory_bytes, offset, is_dedicated, ..Default::default() };
    Ok(Place { descriptor: duplicate(descriptor)?, placement })
}

#[doc(alias = "glCreateMemoryObjectsEXT")]
pub fn create(state: &mut GlState, names: &mut [u32]) {
    names.fill_with(|| state.shared.external.memories.create(Memory::default()).name());
}

#[doc(alias = "glDeleteMemoryObjectsEXT")]
pub fn delete(state: &mut GlState, names: &[u32]) {
    names.iter().for_each(|&name| drop(state.shared.external.memories.remove(name)));
}

#[doc(alias = "glIsMemoryObjectEXT")]
pub fn is_memory(state: &GlState, name: u32) -> bool {
    find(state, name).is_ok()
}

#[doc(alias = "glMemoryObjectParameterivEXT")]
pub fn set_parameter(state: &mut GlState, memory: u32, name: u32, value: Params) -> Result {
    let memory = find(state, memory)?;
    require(memory.borrow().imported.is_none(), IMMUTABLE)?;
    require(name == gl::DEDICATED_MEMORY_OBJECT_EXT, InvalidEnum("unknown parameter"))?;
    memory.borrow_mut().is_dedicated = value.int() != 0;
    Ok(())
}

#[doc(alias = "glGetMemoryObjectParameterivEXT")]
pub fn get_parameter(state: &GlState, memory: u32, name: u32, answer: Answer) -> Result {
    let is_dedicated = find(state, memory)?.borrow().is_dedicated;
    require(name == gl::DEDICATED_MEMORY_OBJECT_EXT, InvalidEnum("unknown parameter"))?;
    answer.put(is_dedicated);
    Ok(())
}

#[doc(alias = "glImportMemoryFdEXT")]
pub fn import(state: &mut GlState, memory: u32, bytes: u64, kind: u32, descriptor: i32) -> Result {
    check_kind(kind)?;
    let memory = find(state, memory)?;
    require(memory.borrow().imported.is_none(), IMMUTABLE)?;
    memory.borrow_mut().imported = Some((adopt(descriptor)?, bytes));
    Ok(())
}

#[doc(alias = "glNamedBufferStorageMemEXT")]
pub fn buffer_storage_of(ctx: &mut Context, buffer: Object<Buffer>, size: usize, memory: u32, offset: u64) -> Result {
    let place = place(&ctx.state, memory, offset)?;
    let fits = (1..=place.placement.memory_bytes - offset).contains(&(size as u64));
    require(fits, InvalidValue("the size is zero, or leaves the memory"))?;
    require(buffer.borrow().immutable_flags.is_none(), InvalidOperation("the buffer's storage is immutable"))?;
    require(size <= BUFFER_BYTES as usize, OutOfMemory("a buffer holds at most 1 GiB"))?;
    map::abandon(ctx, &buffer);
    buffer.borrow_mut().place(ctx, size as u32, place)
}

#[doc(alias = "glBufferStorageMemEXT")]
pub fn buffer_storage(ctx: &mut Context, target: Target, size: usize, memory: u32, offset: u64) -> Result {
    find(&ctx.state, memory)?;
    buffer_storage_of(ctx, bound(&ctx.state, target)?, size, memory, offset)
}
