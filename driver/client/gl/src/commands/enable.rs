//! `glEnable`, `glDisable` and `glIsEnabled`, plain and indexed.

use super::compat;
use super::fragment::INDEXED_BLEND;
use crate::state::compat::lighting;
use crate::state::enable::{Capability, ROWS, find};
use crate::state::fragment::draw_buffer_count;
use crate::state::prelude::*;
use crate::state::viewport;

#[inline]
fn set_bits(state: &mut GlState, capability: Capability, bits: u16, on: bool) {
    let mask = &mut state.enables.0[capability as usize];
    state.dirty.update(ROWS[capability as usize].dirty, mask, if on { *mask | bits } else { *mask & !bits });
}

#[inline]
pub fn set(state: &mut GlState, name: u32, on: bool) -> Result {
    let (capability, bits) = match find(state, name) {
        Err(_) if state.has(COMPAT) => return compat::set_capability(state, name, on),
        found => found?,
    };
    match capability {
        Capability::DebugOutput => state.debug.output = on,
        Capability::ColorMaterial => lighting::store_tracked_color(state),
        _ => {}
    }
    set_bits(state, capability, bits, on);
    Ok(())
}

#[doc(alias = "glEnable")]
pub fn enable(state: &mut GlState, name: u32) -> Result {
    set(state, name, true)
}

#[doc(alias = "glDisable")]
pub fn disable(state: &mut GlState, name: u32) -> Result {
    set(state, name, false)
}

#[doc(alias = "glIsEnabled")]
pub fn is_enabled(state: &GlState, name: u32) -> Result<bool> {
    match find(state, name) {
        Ok((Capability::DebugOutput, _)) => Ok(state.debug.output),
        Ok((capability, bits)) => Ok(state.enabled_mask(capability) >> bits.trailing_zeros() & 1 != 0),
        Err(error) => state.has(COMPAT).then(|| compat::capability(state, name)).flatten().ok_or(error),
    }
}

/// Every capability is also state for `glGet*`.
pub fn get_value(state: &GlState, name: u32) -> Option<Value> {
    is_enabled(state, name).ok().map(Value::from)
}

fn find_indexed(state: &GlState, name: u32, index: usize) -> Result<(Capability, u16)> {
    let (capability, count) = match name {
        gl::BLEND if state.has(INDEXED_BLEND) => (Capability::Blend, draw_buffer_count(state)),
        gl::SCISSOR_TEST if state.has(viewport::ARRAYS) => (Capability::ScissorTest, viewport::count(state)),
        _ => return Err(InvalidEnum("this capability has no index")),
    };
    require(index < count, InvalidValue("the index is out of range"))?;
    Ok((capability, 1 << index))
}

#[doc(alias = "glEnablei")]
pub fn enable_indexed(state: &mut GlState, name: u32, index: usize) -> Result {
    find_indexed(state, name, index).map(|(capability, bit)| set_bits(state, capability, bit, true))
}

#[doc(alias = "glDisablei")]
pub fn disable_indexed(state: &mut GlState, name: u32, index: usize) -> Result {
    find_indexed(state, name, index).map(|(capability, bit)| set_bits(state, capability, bit, false))
}

#[doc(alias = "glIsEnabledi")]
pub fn is_enabled_indexed(state: &GlState, name: u32, index: usize) -> Result<bool> {
    find_indexed(state, name, index).map(|(capability, bit)| state.enabled_mask(capability) & bit != 0)
}
