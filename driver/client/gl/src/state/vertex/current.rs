//! The current value of each attribute, which stands in for a disabled array.

use mgpipe_core::limits::VERTEX_ATTRIBUTES;
use mgpipe_core::state::VertexMode;

use super::attribute;
use super::convert::{Bits, missing};
use crate::api::gate;
use crate::state::compat::immediate;
use crate::state::compat::list::Operation;
use crate::state::enable::Capability;
use crate::state::prelude::*;
use crate::state::program;

#[derive(Clone)]
pub struct Current {
    pub bits: [Bits; VERTEX_ATTRIBUTES],
    /// What shaders with inputs of double precision see.
    pub doubles: [[f64; 4]; attribute::GENERIC],
    /// Which hold integers, for queries.
    pub integers: u32,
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

/// Sets any attribute.
#[inline(always)]
pub fn set(state: &mut GlState, index: usize, bits: Bits) {
    if state.compat.lists.is_capturing {
        return state.compat.lists.append(Operation::Attribute(index as u8, bits));
    }
    // To a program, a material that tracks the colour is a built-in uniform.
    let is_material = index == attribute::COLOR
        && state.enabled(Capability::ColorMaterial)
        && program::replaces_fixed_function(state);
    let dirty = if is_material { Dirty::VERTICES | Dirty::MATERIAL } else { Dirty::VERTICES };
    if state.open_gates & (gate::IN_PRIMITIVE | gate::BATCHING) != 0 {
        state.dirty |= dirty;
        return immediate::set_attribute(state, index, bits);
    }
    state.dirty.update(dirty, &mut state.vertices.current.bits[index], bits);
}
