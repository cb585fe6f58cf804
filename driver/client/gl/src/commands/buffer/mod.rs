//! Buffer objects: their names and binding points. [`data`] has their contents, and [`map`] their maps.

pub mod data;
pub mod map;

use mgpipe_core::limits::{BUFFER_BYTES, FEEDBACK_BUFFERS, STORAGE_BUFFERS, UNIFORM_BUFFERS};

use super::{feedback, vertex};
use crate::emit;
use crate::emit::prelude::*;
use crate::state::buffer::storage::Buffer;
use crate::state::buffer::{
    COUNTER_BINDINGS, FEEDBACK, INDIRECT, Indexed, Target, UNIFORM_BLOCKS, binding, memory, named,
};
use crate::state::program::{ATOMIC_COUNTERS, COMPUTE, STORAGE_BLOCKS};

pub fn set_binding(state: &mut GlState, target: Target, buffer: Option<Object<Buffer>>) {
    match target {
        Target::ElementArray => state.vertices.bound.borrow_mut().set_indices(buffer),
        _ => state.buffers.general[target as usize] = buffer,
    }
}

/// The buffer that a command on `target` acts on.
#[inline]
pub(super) fn bound(state: &GlState, target: Target) -> Result<Object<Buffer>> {
    binding(state, target).ok_or(InvalidOperation("no buffer is bound to the target"))
}

/// What binding `name` binds, which is made on first use.
#[inline]
pub(super) fn to_bind(state: &GlState, name: u32) -> Result<Option<Object<Buffer>>> {
    let buffer = state.shared.buffers.get_or_make(name, !state.has(CORE), Buffer::default);
    require(name == 0 || buffer.is_some(), InvalidOperation("the name is not from glGenBuffers"))?;
    Ok(buffer)
}

fn bound_name(state: &GlState, target: Target) -> u32 {
    name_of(&binding(state, target))
}

state_table! {
    pub fn get_value(state) {
        ARRAY_BUFFER_BINDING => bound_name(state, Target::Array),
        ELEMENT_ARRAY_BUFFER_BINDING => bound_name(state, Target::ElementArray),
        PIXEL_PACK_BUFFER_BINDING => bound_name(state, Target::PixelPack),
        PIXEL_UNPACK_BUFFER_BINDING => bound_name(state, Target::PixelUnpack),
        COPY_READ_BUFFER_BINDING if NOT_ES_2 => bound_name(state, Target::CopyRead),
        COPY_WRITE_BUFFER_BINDING if NOT_ES_2 => bound_name(state, Target::CopyWrite),
        TEXTURE_BUFFER_BINDING if GL_3_1.or(ES_3_2) => bound_name(state, Target::Texture),
        TRANSFORM_FEEDBACK_BUFFER_BINDING if FEEDBACK => bound_name(state, Target::Feedback),
        UNIFORM_BUFFER_BINDING if UNIFORM_BLOCKS => bound_name(state, Target::Uniform),
        DRAW_INDIRECT_BUFFER_BINDING if INDIRECT => bound_name(state, Target::DrawIndirect),
        PARAMETER_BUFFER_BINDING if ext::ARB_indirect_parameters => bound_name(state, Target::Parameter),
        SHADER_STORAGE_BUFFER_BINDING if STORAGE_BLOCKS => bound_name(state, Target::Storage),
        ATOMIC_COUNTER_BUFFER_BINDING if ATOMIC_COUNTERS => bound_name(state, Target::AtomicCounter),
        DISPATCH_INDIRECT_BUFFER_BINDING if COMPUTE => bound_name(state, Target::DispatchIndirect),
        QUERY_BUFFER_BINDING if ext::ARB_query_buffer_object => bound_name(state, Target::Query),
        MAX_UNIFORM_BUFFER_BINDINGS if UNIFORM_BLOCKS => UNIFORM_BUFFERS,
        UNIFORM_BUFFER_OFFSET_ALIGNMENT if UNIFORM_BLOCKS => state.limits().uniform_buffer_alignment,
        MIN_MAP_BUFFER_ALIGNMENT if DESKTOP => memory::ALIGNMENT,
    }
}

state_table! {
    pub fn get_indexed_value(state, index) {
        UNIFORM_BUFFER_BINDING if UNIFORM_BLOCKS => state.buffers.uniform.get(index).map(|point| name_of(&point.buffer)),
        UNIFORM_BUFFER_START if UNIFORM_BLOCKS => state.buffers.uniform.get(index).map(|point| point.offset),
        UNIFORM_BUFFER_SIZE if UNIFORM_BLOCKS => state.buffers.uniform.get(index).map(|point| point.size),
        SHADER_STORAGE_BUFFER_BINDING if STORAGE_BLOCKS => state.buffers.storage.get(index).map(|point| name_of(&point.buffer)),
        SHADER_STORAGE_BUFFER_START if STORAGE_BLOCKS => state.buffers.storage.get(index).map(|point| point.offset),
        SHADER_STORAGE_BUFFER_SIZE if STORAGE_BLOCKS => state.buffers.storage.get(index).map(|point| point.size),
        ATOMIC_COUNTER_BUFFER_BINDING if ATOMIC_COUNTERS => state.buffers.counters.get(index).map(|point| name_of(&point.buffer)),
        ATOMIC_COUNTER_BUFFER_START if ATOMIC_COUNTERS => state.buffers.counters.get(index).map(|point| point.offset),
        ATOMIC_COUNTER_BUFFER_SIZE if ATOMIC_COUNTERS => state.buffers.counters.get(index).map(|point| point.size),
    }
}

#[doc(alias = "glGenBuffers")]
pub fn generate(state: &mut GlState, names: &mut [u32]) {
    state.shared.buffers.generate(names);
}

#[doc(alias = "glCreateBuffers")]
pub fn create(state: &mut GlState, names: &mut [u32]) {
    names.fill_with(|| state.shared.buffers.create(Buffer::default()).name());
}

#[doc(alias = "glIsBuffer")]
pub fn is_buffer(state: &GlState, name: u32) -> bool {
    state.shared.buffers.get(name).is_some()
}

#[doc(alias = "glDeleteBuffers")]
pub fn delete(ctx: &mut Context, names: &[u32]) {
    for &name in names {
        let Some(buffer) = ctx.state.shared.buffers.remove(name) else { continue };
        emit::buffer::map::abandon(ctx, &buffer);
        if buffer.references() == 1 {
            continue;
        }
        vertex::change(&mut ctx.state, |arrays| arrays.unbind(&buffer));
        ctx.state.feedback.bound.borrow_mut().unbind(&buffer);
        ctx.state.dirty |= ctx.state.buffers.unbind(&buffer);
    }
}

#[doc(alias = "glBindBuffer")]
pub fn bind(state: &mut GlState, target: Target, name: u32) -> Result {
    let buffer = to_bind(state, name)?;
    set_binding(state, target, buffer);
    Ok(())
}

/// How many binding points a target has, and what their offsets and sizes are multiples of.
fn indexed_limits(state: &GlState, target: Target) -> Result<(usize, usize, usize)> {
    Ok(match target {
        Target::Uniform => (UNIFORM_BUFFERS, state.limits().uniform_buffer_alignment as usize, 1),
        Target::Storage => (STORAGE_BUFFERS, state.limits().storage_buffer_alignment as usize, 1),
        Target::AtomicCounter => (COUNTER_BINDINGS, 4, 1),
        Target::Feedback => feedback::require_inactive(&state.feedback).map(|()| (FEEDBACK_BUFFERS, 4, 4))?,
        _ => return Err(InvalidEnum("the target has no indexed binding points")),
    })
}

/// What the binding point is to hold.
#[inline]
fn validate_indexed(
    state: &GlState,
    target: Target,
    index: usize,
    name: u32,
    range: Option<(isize, isize)>,
) -> Result<Indexed> {
    let (points, offset_unit, size_unit) = indexed_limits(state, target)?;
    require(index < points, InvalidValue("the target has no such binding point"))?;
    let range = range.filter(|_| name != 0);
    require(
        range.is_none_or(|(offset, size)| offset >= 0 && size > 0),
        InvalidValue("the range is negative or empty"),
    )?;
    let (offset, size) = range.map_or((0, 0), |(offset, size)| (offset as usize, size as usize));
    let aligned = offset.is_multiple_of(offset_unit) && size.is_multiple_of(size_unit);
    require(aligned, InvalidValue("the range is not aligned for this target"))?;
    Ok(Indexed { buffer: to_bind(state, name)?, offset, size })
}

/// Binds a range, or with `None` all, of a buffer to an indexed binding point and to the general one.
fn bind_indexed(state: &mut GlState, target: Target, index: usize, name: u32, range: Option<(isize, isize)>) -> Result {
    let point = validate_indexed(state, target, index, name, range)?;
    set_binding(state, target, point.buffer.clone());
    match target {
        Target::Feedback => state.feedback.bound.borrow_mut().points[index] = point,
        Target::Storage => state.dirty.update(Dirty::BUFFER_BLOCKS, &mut state.buffers.storage[index], point),
        Target::AtomicCounter => {
            state.dirty.update(Dirty::BUFFER_BLOCKS | Dirty::BUILT_INS, &mut state.buffers.counters[index], point)
        }
        _ => state.dirty.update(Dirty::BUFFER_BLOCKS, &mut state.buffers.uniform[index], point),
    }
    Ok(())
}

#[doc(alias = "glBindBufferBase")]
pub fn bind_base(state: &mut GlState, target: Target, index: usize, name: u32) -> Result {
    bind_indexed(state, target, index, name, None)
}

#[doc(alias = "glBindBufferOffsetEXT")]
pub fn bind_from(state: &mut GlState, target: Target, index: usize, name: u32, offset: isize) -> Result {
    bind_indexed(state, target, index, name, Some((offset, BUFFER_BYTES as isize)))
}

#[doc(alias = "glBindBufferRange")]
pub fn bind_range(state: &mut GlState, target: Target, index: usize, name: u32, offset: isize, size: isize) -> Result {
    if name == 0 {
        let is_aligned = offset.unsigned_abs().is_multiple_of(indexed_limits(state, target)?.1);
        require(is_aligned, InvalidValue("the offset is not aligned for this target"))?;
    }
    bind_indexed(state, target, index, name, Some((offset, size)))
}

/// Binds each of `names`, or with none unbinds as many. One that fails does not stop the others.
pub(super) fn bind_each(
    state: &mut GlState,
    count: usize,
    names: In<u32>,
    bind: impl Fn(&mut GlState, usize, u32) -> Result,
) -> Result {
    let mut outcome = Ok(());
    for index in 0..count {
        let name = names.element(index, count).unwrap_or(0);
        let exists = if name == 0 { Ok(()) } else { named(state, name).map(drop) };
        outcome = outcome.and(exists.and_then(|()| bind(state, index, name)));
    }
    outcome
}

#[doc(alias = "glBindBuffersRange")]
pub fn bind_ranges(
    state: &mut GlState,
    target: Target,
    first: usize,
    count: usize,
    names: In<u32>,
    offsets: In<isize>,
    sizes: In<isize>,
) -> Result {
    require(first + count <= indexed_limits(state, target)?.0, InvalidOperation("there are fewer binding points"))?;
    let general = binding(state, target);
    let outcome = bind_each(state, count, names, |state, index, name| {
        let range = offsets.element(index, count).ok().zip(sizes.element(index, count).ok());
        bind_indexed(state, target, first + index, name, range)
    });
    set_binding(state, target, general);
    outcome
}

#[doc(alias = "glBindBuffersBase")]
pub fn bind_bases(state: &mut GlState, target: Target, first: usize, count: usize, names: In<u32>) -> Result {
    bind_ranges(state, target, first, count, names, In::NULL, In::NULL)
}
