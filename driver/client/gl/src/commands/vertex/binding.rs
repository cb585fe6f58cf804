//! Commands that describe attributes and their buffers apart, and those that name their vertex array directly.
//!
//! Each command on the bound array is the direct one, given [`bound`].

use mgpipe_core::state::VertexMode;

use super::pointer::{self, generic};
use crate::commands::buffer::{bind_each, to_bind};
use crate::emit::prelude::*;
use crate::state::buffer;
use crate::state::convert::FromGl;
use crate::state::vertex::{Arrays, Attribute, VertexArray, attribute};

pub(super) const BINDINGS: Features = ext::ARB_vertex_attrib_binding.or(ES_3_1);
const MAX_RELATIVE_OFFSET: u32 = 2047;
const MAX_STRIDE: u32 = 2048;

type Array = Object<VertexArray>;

fn bound(state: &GlState) -> Result<Array> {
    require(state.vertices.bound.name() != 0 || state.has(COMPAT), InvalidOperation("no vertex array is bound"))?;
    Ok(state.vertices.bound.clone())
}

fn change(state: &mut GlState, array: &Array, change: impl FnOnce(&mut Arrays)) -> Result {
    state.dirty |= Dirty::VERTICES;
    change(array.borrow_mut().arrays_mut());
    Ok(())
}

state_table! {
    pub fn get_value(state) {
        MAX_VERTEX_ATTRIB_BINDINGS if BINDINGS => attribute::GENERIC,
        MAX_VERTEX_ATTRIB_RELATIVE_OFFSET if BINDINGS => MAX_RELATIVE_OFFSET,
        MAX_VERTEX_ATTRIB_STRIDE if BINDINGS => MAX_STRIDE,
    }
}

fn binding_state(array: &Array, name: u32, index: usize) -> Option<Option<Value>> {
    let array = array.borrow();
    let binding = array.arrays().bindings[..attribute::GENERIC].get(index);
    Some(match name {
        gl::VERTEX_BINDING_BUFFER => binding.map(|binding| name_of(&binding.buffer).into()),
        gl::VERTEX_BINDING_OFFSET => binding.map(|binding| binding.offset.into()),
        gl::VERTEX_BINDING_STRIDE => binding.map(|binding| binding.stride.into()),
        gl::VERTEX_BINDING_DIVISOR => binding.map(|binding| binding.divisor.into()),
        _ => return None,
    })
}

pub fn get_indexed_value(state: &GlState, name: u32, index: usize) -> Option<Option<Value>> {
    binding_state(&state.vertices.bound, name, index).filter(|_| state.has(BINDINGS))
}

#[doc(alias = "glCreateVertexArrays")]
pub fn create(state: &mut GlState, names: &mut [u32]) {
    names.fill_with(|| state.vertices.names.create(VertexArray::default()).name());
}

#[doc(alias = "glVertexArrayVertexBuffer")]
pub fn set_buffer_of(state: &mut GlState, array: Array, index: usize, name: u32, offset: usize, stride: u32) -> Result {
    generic(index)?;
    check_stride(stride)?;
    let is_known = name == 0 || state.shared.buffers.is_taken(name) || state.has(COMPAT);
    require(is_known, InvalidOperation("the name is not from glGenBuffers"))?;
    let buffer = to_bind(state, name)?;
    // With no buffer, an offset must not pass for an address.
    let offset = if buffer.is_some() { offset } else { 0 };
    change(state, &array, |arrays| {
        let binding = &mut arrays.bindings[index];
        (binding.buffer, binding.offset, binding.stride) = (buffer, offset, stride);
    })
}

#[doc(alias = "glBindVertexBuffer")]
pub fn set_buffer(state: &mut GlState, index: usize, name: u32, offset: usize, stride: u32) -> Result {
    set_buffer_of(state, bound(state)?, index, name, offset, stride)
}

#[doc(alias = "glVertexArrayVertexBuffers")]
pub fn set_buffers_of(
    state: &mut GlState,
    array: Array,
    first: usize,
    count: usize,
    names: In<u32>,
    offsets: In<isize>,
    strides: In<i32>,
) -> Result {
    require(first + count <= attribute::GENERIC, InvalidOperation("there are fewer binding points"))?;
    bind_each(state, count, names, |state, index, name| {
        let (offset, stride) =
            if names.is_null() { (0, 16) } else { (offsets.element(index, count)?, strides.element(index, count)?) };
        let (offset, stride) = (FromGl::from_gl(state, offset)?, FromGl::from_gl(state, stride)?);
        set_buffer_of(state, array.clone(), first + index, name, offset, stride)
    })
}

#[doc(alias = "glBindVertexBuffers")]
pub fn set_buffers(
    state: &mut GlState,
    first: usize,
    count: usize,
    names: In<u32>,
    offsets: In<isize>,
    strides: In<i32>,
) -> Result {
    set_buffers_of(state, bound(state)?, first, count, names, offsets, strides)
}

fn describe(
    state: &mut GlState,
    array: &Array,
    index: usize,
    (size, ty): (i32, u32),
    mode: VertexMode,
    offset: u32,
) -> Result {
    generic(index)?;
    let (format, normalized) = (pointer::format(state, size, ty, mode)?, mode == VertexMode::Normalized);
    require(offset <= MAX_RELATIVE_OFFSET, InvalidValue("the offset exceeds GL_MAX_VERTEX_ATTRIB_RELATIVE_OFFSET"))?;
    change(state, array, |arrays| {
        arrays.attributes[index] =
            Attribute { format, normalized, long: false, relative_offset: offset as u16, ..arrays.attributes[index] };
    })
}

#[doc(alias = "glVertexArrayAttribFormat")]
pub fn set_format_of(
    state: &mut GlState,
    array: Array,
    index: usize,
    size: i32,
    ty: u32,
    normalized: bool,
    offset: u32,
) -> Result {
    let mode = if normalized { VertexMode::Normalized } else { VertexMode::Converted };
    describe(state, &array, index, (size, ty), mode, offset)
}

#[doc(alias = "glVertexAttribFormat")]
pub fn set_format(state: &mut GlState, index: usize, size: i32, ty: u32, normalized: bool, offset: u32) -> Result {
    set_format_of(state, bound(state)?, index, size, ty, normalized, offset)
}

#[doc(alias = "glVertexArrayAttribIFormat")]
pub fn set_integer_format_of(
    state: &mut GlState,
    array: Array,
    index: usize,
    size: i32,
    ty: u32,
    offset: u32,
) -> Result {
    describe(state, &array, index, (size, ty), VertexMode::Integer, offset)
}

#[doc(alias = "glVertexAttribIFormat")]
pub fn set_integer_format(state: &mut GlState, index: usize, size: i32, ty: u32, offset: u32) -> Result {
    set_integer_format_of(state, bound(state)?, index, size, ty, offset)
}

#[doc(alias = "glVertexArrayAttribLFormat")]
pub fn set_double_format_of(
    state: &mut GlState,
    array: Array,
    index: usize,
    size: i32,
    ty: u32,
    offset: u32,
) -> Result {
    require(ty == gl::DOUBLE, InvalidEnum("the type is not GL_DOUBLE"))?;
    describe(state, &array, index, (size, ty), VertexMode::Converted, offset)?;
    change(state, &array, |arrays| arrays.attributes[index].long = true)
}

#[doc(alias = "glVertexAttribLFormat")]
pub fn set_double_format(state: &mut GlState, index: usize, size: i32, ty: u32, offset: u32) -> Result {
    set_double_format_of(state, bound(state)?, index, size, ty, offset)
}

#[doc(alias = "glVertexArrayAttribBinding")]
pub fn set_binding_of(state: &mut GlState, array: Array, index: usize, binding: usize) -> Result {
    let (index, binding) = (generic(index)?, generic(binding)?);
    change(state, &array, |arrays| arrays.attributes[index].binding = binding as u8)
}

#[doc(alias = "glVertexAttribBinding")]
pub fn set_binding(state: &mut GlState, index: usize, binding: usize) -> Result {
    set_binding_of(state, bound(state)?, index, binding)
}

#[doc(alias = "glVertexArrayBindingDivisor")]
pub fn set_divisor_of(state: &mut GlState, array: Array, binding: usize, divisor: u32) -> Result {
    generic(binding)?;
    change(state, &array, |arrays| arrays.bindings[binding].divisor = divisor)
}

#[doc(alias = "glVertexBindingDivisor")]
pub fn set_divisor(state: &mut GlState, binding: usize, divisor: u32) -> Result {
    set_divisor_of(state, bound(state)?, binding, divisor)
}

#[doc(alias = "glEnableVertexArrayAttrib")]
pub fn enable_of(state: &mut GlState, array: Array, index: usize) -> Result {
    generic(index).and_then(|index| change(state, &array, |arrays| arrays.enabled |= 1 << index))
}

#[doc(alias = "glDisableVertexArrayAttrib")]
pub fn disable_of(state: &mut GlState, array: Array, index: usize) -> Result {
    generic(index).and_then(|index| change(state, &array, |arrays| arrays.enabled &= !(1 << index)))
}

#[doc(alias = "glVertexArrayElementBuffer")]
pub fn set_indices_of(state: &mut GlState, array: Array, name: u32) -> Result {
    array.borrow_mut().set_indices((name != 0).then(|| buffer::named(state, name)).transpose()?);
    Ok(())
}

#[doc(alias = "glGetVertexArrayiv")]
pub fn get_of(_: &GlState, array: Array, name: u32, answer: Answer) -> Result {
    require(name == gl::ELEMENT_ARRAY_BUFFER_BINDING, InvalidEnum("unknown vertex array parameter"))?;
    answer.put(name_of(&array.borrow().arrays().indices));
    Ok(())
}

#[doc(alias = "glGetVertexArrayIndexed64iv")]
pub fn get_offset_of(state: &GlState, array: Array, index: usize, name: u32, answer: Answer) -> Result {
    require(name == gl::VERTEX_BINDING_OFFSET, InvalidEnum("only the binding's offset has 64 bits"))?;
    get_indexed_of(state, array, index, name, answer)
}

#[doc(alias = "glGetVertexArrayIndexediv")]
pub fn get_indexed_of(state: &GlState, array: Array, index: usize, name: u32, answer: Answer) -> Result {
    let value =
        binding_state(&array, name, generic(index)?).unwrap_or_else(|| pointer::state_of(state, &array, index, name));
    answer.put(value.ok_or(InvalidEnum("unknown vertex array parameter"))?);
    Ok(())
}

#[inline]
pub(super) fn check_stride(stride: u32) -> Result {
    require(stride <= MAX_STRIDE, InvalidValue("the stride exceeds GL_MAX_VERTEX_ATTRIB_STRIDE"))
}
