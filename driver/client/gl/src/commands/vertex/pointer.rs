//! Commands that describe and query the arrays of generic attributes.

use mgpipe_core::state::{VertexFormat, VertexMode, VertexType};

use super::binding::{BINDINGS, check_stride};
use super::{change, current};
use crate::emit::prelude::*;
use crate::state::buffer::storage::Buffer;
use crate::state::buffer::{self, Target};
use crate::state::vertex::{Attribute, Binding, VertexArray, attribute, require_array};

const INTEGERS: Features = GL_3_0.or(ES_3_0);
const DIVISORS: Features = ext::ARB_instanced_arrays.or(ext::EXT_instanced_arrays).or(ES_3_0);

/// Checks a size and a type, which the shader is to see in this `mode`.
#[inline(always)]
pub fn format(state: &GlState, size: i32, component: u32, mode: VertexMode) -> Result<VertexFormat> {
    use VertexType::*;
    let is_old_half = component == gl::HALF_FLOAT_OES && state.has(ext::OES_vertex_half_float);
    let component = if is_old_half { F16 } else { state.parse(component)? };
    let is_integer = matches!(component, I8 | U8 | I16 | U16 | I32 | U32);
    require(mode != VertexMode::Integer || is_integer, InvalidEnum("the type is not an integer"))?;
    let bgra = size == gl::BGRA as i32 && mode != VertexMode::Integer && state.has(DESKTOP);
    require(bgra || (1..=4).contains(&size), InvalidValue("the size is not 1, 2, 3 or 4"))?;
    let count = if bgra { 4 } else { size as u8 };
    let can_swap = matches!(component, U8 | I2_10_10_10 | U2_10_10_10) && mode == VertexMode::Normalized;
    require(!bgra || can_swap, InvalidOperation("GL_BGRA needs normalised bytes or a packed type"))?;
    let packed_count = if component == F10_11_11 { 3 } else { 4 };
    require(!component.is_packed() || count == packed_count, InvalidOperation("the size does not suit the type"))?;
    let is_real = matches!(component, F16 | F32 | F64 | Fixed | F10_11_11);
    Ok(VertexFormat { component, count, mode: if is_real { VertexMode::Converted } else { mode }, bgra })
}

/// The buffer that `at` is an offset into, if it is not an address.
#[inline]
fn validate_pointer(state: &GlState, stride: u32, at: usize) -> Result<Option<Object<Buffer>>> {
    require_array(state)?;
    if state.has(GL_4_4.or(ES_3_1)) {
        check_stride(stride)?;
    }
    let buffer = buffer::binding(state, Target::Array);
    let may_be_client = at == 0 || state.vertices.bound.name() == 0 || state.api == Api::Compatibility;
    require(buffer.is_some() || may_be_client, InvalidOperation("a vertex array object's arrays must be in buffers"))?;
    Ok(buffer)
}

/// Points an attribute at the bound array buffer, or at the application's memory.
#[inline(always)]
pub fn point(
    state: &mut GlState,
    index: usize,
    format: VertexFormat,
    normalized: bool,
    stride: u32,
    at: usize,
) -> Result {
    let buffer = validate_pointer(state, stride, at)?;
    state.vertices.has_had_client_arrays |= buffer.is_none() && at != 0;
    let attribute = Attribute {
        format,
        normalized,
        long: false,
        given_stride: stride,
        given_pointer: at,
        relative_offset: 0,
        binding: index as u8,
    };
    let stride = if stride == 0 { format.bytes() } else { stride };
    let mut array = state.vertices.bound.borrow_mut();
    if buffer.is_none() && at != 0 && array.move_client_array(index, &attribute, stride) {
        state.dirty |= Dirty::VERTICES;
        return Ok(());
    }
    let binding = Binding { buffer, offset: at, stride, divisor: array.arrays().bindings[index].divisor };
    if array.arrays().attributes[index] != attribute || array.arrays().bindings[index] != binding {
        let arrays = array.arrays_mut();
        (arrays.attributes[index], arrays.bindings[index]) = (attribute, binding);
        state.dirty |= Dirty::VERTICES;
    }
    Ok(())
}

#[inline]
pub fn generic(index: usize) -> Result<usize> {
    require(index < attribute::GENERIC, InvalidValue("the index exceeds GL_MAX_VERTEX_ATTRIBS")).map(|()| index)
}

#[doc(alias = "glVertexAttribPointer")]
pub fn pointer(
    state: &mut GlState,
    index: usize,
    size: i32,
    ty: u32,
    normalized: bool,
    stride: u32,
    at: usize,
) -> Result {
    let mode = if normalized { VertexMode::Normalized } else { VertexMode::Converted };
    point(state, generic(index)?, format(state, size, ty, mode)?, normalized, stride, at)
}

#[doc(alias = "glVertexAttribIPointer")]
pub fn integer_pointer(state: &mut GlState, index: usize, size: i32, ty: u32, stride: u32, at: usize) -> Result {
    point(state, generic(index)?, format(state, size, ty, VertexMode::Integer)?, false, stride, at)
}

#[doc(alias = "glVertexAttribLPointer")]
pub fn double_pointer(state: &mut GlState, index: usize, size: i32, ty: u32, stride: u32, at: usize) -> Result {
    require(ty == gl::DOUBLE, InvalidEnum("the type is not GL_DOUBLE"))?;
    pointer(state, index, size, ty, false, stride, at)?;
    state.vertices.bound.borrow_mut().arrays_mut().attributes[index].long = true;
    Ok(())
}

#[doc(alias = "glGetVertexAttribLdv")]
pub fn get_double(state: &GlState, index: usize, name: u32, answer: Answer) -> Result {
    get(state, index, name, answer)?;
    if name == gl::CURRENT_VERTEX_ATTRIB {
        answer.put(state.vertices.current.doubles[index]);
    }
    Ok(())
}

pub fn set_enabled(state: &mut GlState, index: usize, enabled: bool) -> Result {
    // Programs tidy up after they have unbound their array, and other drivers let them.
    if enabled {
        require_array(state)?;
    }
    if (state.vertices.bound.borrow().arrays().enabled >> index & 1 != 0) != enabled {
        change(state, |arrays| arrays.enabled ^= 1 << index);
    }
    Ok(())
}

#[doc(alias = "glEnableVertexAttribArray")]
pub fn enable(state: &mut GlState, index: usize) -> Result {
    set_enabled(state, generic(index)?, true)
}

#[doc(alias = "glDisableVertexAttribArray")]
pub fn disable(state: &mut GlState, index: usize) -> Result {
    set_enabled(state, generic(index)?, false)
}

#[doc(alias = "glVertexAttribDivisor")]
pub fn divisor(state: &mut GlState, index: usize, divisor: u32) -> Result {
    generic(index)?;
    require_array(state)?;
    change(state, |arrays| (arrays.attributes[index].binding, arrays.bindings[index].divisor) = (index as u8, divisor));
    Ok(())
}

/// One of the `GL_VERTEX_ATTRIB_ARRAY_*` values, for a generic or a conventional array.
pub fn array_state(state: &GlState, index: usize, name: u32) -> Option<Value> {
    state_of(state, &state.vertices.bound, index, name)
}

pub(super) fn state_of(state: &GlState, array: &Object<VertexArray>, index: usize, name: u32) -> Option<Value> {
    let array = array.borrow();
    let (attribute, binding) = (&array.arrays().attributes[index], array.arrays().binding_of(index));
    Some(match name {
        gl::VERTEX_ATTRIB_ARRAY_ENABLED => (array.arrays().enabled >> index & 1).into(),
        gl::VERTEX_ATTRIB_ARRAY_SIZE if attribute.format.bgra => gl::BGRA.into(),
        gl::VERTEX_ATTRIB_ARRAY_SIZE => attribute.format.count.into(),
        gl::VERTEX_ATTRIB_ARRAY_STRIDE => attribute.given_stride.into(),
        gl::VERTEX_ATTRIB_ARRAY_TYPE => attribute.format.component.into(),
        gl::VERTEX_ATTRIB_ARRAY_NORMALIZED => attribute.normalized.into(),
        gl::VERTEX_ATTRIB_ARRAY_BUFFER_BINDING => name_of(&binding.buffer).into(),
        gl::VERTEX_ATTRIB_ARRAY_INTEGER if state.has(INTEGERS) => (attribute.format.mode == VertexMode::Integer).into(),
        gl::VERTEX_ATTRIB_BINDING if state.has(BINDINGS) => attribute.binding.into(),
        gl::VERTEX_ATTRIB_RELATIVE_OFFSET if state.has(BINDINGS) => attribute.relative_offset.into(),
        gl::VERTEX_ATTRIB_ARRAY_LONG if state.has(BINDINGS) => attribute.long.into(),
        gl::VERTEX_ATTRIB_ARRAY_DIVISOR if state.has(DIVISORS) => binding.divisor.into(),
        _ => return None,
    })
}

#[doc(alias = "glGetVertexAttrib{d,f,i,Ii,Iui}v")]
pub fn get(state: &GlState, index: usize, name: u32, answer: Answer) -> Result {
    generic(index)?;
    if name == gl::CURRENT_VERTEX_ATTRIB {
        require(index != 0 || !state.has(COMPAT), InvalidOperation("the vertex position has no current value"))?;
        answer.put(current::value(&state.vertices.current, index));
    } else {
        answer.put(array_state(state, index, name).ok_or(InvalidEnum("unknown attribute parameter"))?);
    }
    Ok(())
}

pub fn address(state: &GlState, index: usize) -> usize {
    state.vertices.bound.borrow().arrays().attributes[index].given_pointer
}

#[doc(alias = "glGetVertexAttribPointerv")]
pub fn get_pointer(state: &GlState, index: usize, name: u32, pointer: Out<usize>) -> Result {
    generic(index)?;
    require(name == gl::VERTEX_ATTRIB_ARRAY_POINTER, InvalidEnum("unknown attribute pointer"))?;
    pointer.set(address(state, index));
    Ok(())
}
