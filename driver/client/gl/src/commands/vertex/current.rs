//! Commands that set the current value of a generic attribute.

use mgpipe_core::state::{VertexFormat, VertexMode, VertexType};

use super::pointer::generic;
use crate::emit::prelude::*;
use crate::state::vertex::convert::{Bits, Component, decode, gather};
use crate::state::vertex::current::{Current, set};

pub(super) fn value(current: &Current, index: usize) -> Value {
    if current.integers >> index & 1 != 0 {
        current.bits[index].map(|bits| bits as i32).into()
    } else {
        current.floats(index).into()
    }
}

#[inline(always)]
fn set_generic(state: &mut GlState, index: usize, bits: Bits, is_integer: bool) -> Result {
    set(state, generic(index)?, bits);
    let integers = &mut state.vertices.current.integers;
    *integers = *integers & !(1 << index) | u32::from(is_integer) << index;
    Ok(())
}

#[doc(alias = "glVertexAttrib{1,2,3,4}{s,f,d}{,v}")]
#[doc(alias = "glVertexAttrib4{b,i,ub,us,ui}v")]
#[inline(always)]
pub fn set_real<T: Component>(state: &mut GlState, index: usize, values: &[T]) -> Result {
    set_generic(state, index, gather(values, VertexMode::Converted), false)
}

#[doc(alias = "glVertexAttribL{1,2,3,4}d{,v}")]
pub fn set_double(state: &mut GlState, index: usize, values: &[f64]) -> Result {
    set_real(state, index, values)?;
    state.vertices.current.doubles[index][..values.len()].copy_from_slice(values);
    state.dirty |= Dirty::VERTICES;
    Ok(())
}

#[doc(alias = "glVertexAttrib4N{b,s,i,ub,us,ui}{,v}")]
pub fn set_normalized<T: Component>(state: &mut GlState, index: usize, values: &[T]) -> Result {
    set_generic(state, index, gather(values, VertexMode::Normalized), false)
}

#[doc(alias = "glVertexAttribI{1,2,3,4}{b,s,i,ub,us,ui}{,v}")]
pub fn set_integer<T: Component>(state: &mut GlState, index: usize, values: &[T]) -> Result {
    set_generic(state, index, gather(values, VertexMode::Integer), true)
}

/// The first `count` components of a packed word.
pub fn unpack(component: VertexType, count: u8, normalized: bool, word: u32) -> Result<Bits> {
    let fits = component.is_packed() && (component != VertexType::F10_11_11 || count < 4);
    require(fits, InvalidEnum("the type is not a packed one of this size"))?;
    let mode = if normalized { VertexMode::Normalized } else { VertexMode::Converted };
    Ok(decode(VertexFormat { component, count, mode, bgra: false }, &word.to_ne_bytes()))
}

#[doc(alias = "glVertexAttribP{1,2,3,4}ui{,v}")]
pub fn set_packed(
    state: &mut GlState,
    index: usize,
    ty: VertexType,
    normalized: bool,
    shape: Shape,
    word: Params,
) -> Result {
    set_generic(state, index, unpack(ty, shape.rows, normalized, word.enumerant())?, false)
}
