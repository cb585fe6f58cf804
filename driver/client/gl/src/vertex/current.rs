//! The current value of each attribute.

use mgpipe_core::limits::VERTEX_ATTRIBUTES;
use mgpipe_core::state::{VertexFormat, VertexMode, VertexType};

use super::attribute;
use super::convert::{Bits, Component, decode, gather, missing};
use super::pointer::generic;
use crate::compat::immediate;
use crate::entry::gate;
use crate::prelude::*;
use crate::state::enable::Capability;

#[derive(Clone)]
pub struct Current {
    pub bits: [Bits; VERTEX_ATTRIBUTES],
    /// What shaders with inputs of double precision see.
    pub doubles: [[f64; 4]; attribute::GENERIC],
    /// Which hold integers, for queries.
    integers: u32,
}

impl Default for Current {
    fn default() -> Self {
        let mut bits = [missing(VertexMode::Converted); VERTEX_ATTRIBUTES];
        bits[attribute::NORMAL] = [0.0, 0.0, 1.0, 1.0].map(f32::to_bits);
        for index in [attribute::COLOR, attribute::INDEX, attribute::EDGE_FLAG] {
            bits[index] = [1_f32.to_bits(); 4];
        }
        Self { bits, doubles: [[0.0, 0.0, 0.0, 1.0]; attribute::GENERIC], integers: 0 }
    }
}

impl Current {
    pub fn floats(&self, index: usize) -> [f32; 4] {
        self.bits[index].map(f32::from_bits)
    }
}

pub fn value(ctx: &Context, index: usize) -> Value {
    let current = &ctx.vertices.current;
    if current.integers >> index & 1 != 0 {
        current.bits[index].map(|bits| bits as i32).into()
    } else {
        current.floats(index).into()
    }
}

/// Sets any attribute.
#[inline]
pub fn set(ctx: &mut Context, index: usize, bits: Bits) {
    // A material that tracks the colour is a built-in uniform.
    let is_material = index == attribute::COLOR && ctx.enabled(Capability::ColorMaterial);
    let dirty = if is_material { Dirty::VERTICES | Dirty::BUILT_INS } else { Dirty::VERTICES };
    if ctx.open_gates & (gate::IN_PRIMITIVE | gate::BATCHING) != 0 || ctx.compat.lists.is_capturing {
        ctx.dirty |= dirty;
        return immediate::set_attribute(ctx, index, bits);
    }
    ctx.dirty.update(dirty, &mut ctx.vertices.current.bits[index], bits);
}

#[inline]
fn set_generic(ctx: &mut Context, index: usize, bits: Bits, is_integer: bool) -> Result {
    set(ctx, generic(index)?, bits);
    let integers = &mut ctx.vertices.current.integers;
    *integers = *integers & !(1 << index) | u32::from(is_integer) << index;
    Ok(())
}

#[doc(alias = "glVertexAttrib{1,2,3,4}{s,f,d}{,v}")]
#[doc(alias = "glVertexAttrib4{b,i,ub,us,ui}v")]
pub fn set_real<T: Component>(ctx: &mut Context, index: usize, values: &[T]) -> Result {
    set_generic(ctx, index, gather(values, VertexMode::Converted), false)
}

#[doc(alias = "glVertexAttribL{1,2,3,4}d{,v}")]
pub fn set_double(ctx: &mut Context, index: usize, values: &[f64]) -> Result {
    set_real(ctx, index, values)?;
    ctx.vertices.current.doubles[index][..values.len()].copy_from_slice(values);
    ctx.dirty |= Dirty::VERTICES;
    Ok(())
}

#[doc(alias = "glVertexAttrib4N{b,s,i,ub,us,ui}{,v}")]
pub fn set_normalized<T: Component>(ctx: &mut Context, index: usize, values: &[T]) -> Result {
    set_generic(ctx, index, gather(values, VertexMode::Normalized), false)
}

#[doc(alias = "glVertexAttribI{1,2,3,4}{b,s,i,ub,us,ui}{,v}")]
pub fn set_integer<T: Component>(ctx: &mut Context, index: usize, values: &[T]) -> Result {
    set_generic(ctx, index, gather(values, VertexMode::Integer), true)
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
    ctx: &mut Context,
    index: usize,
    ty: VertexType,
    normalized: bool,
    shape: Shape,
    word: Params,
) -> Result {
    set_generic(ctx, index, unpack(ty, shape.rows, normalized, word.enumerant())?, false)
}
