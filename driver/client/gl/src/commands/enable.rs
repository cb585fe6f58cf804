//! `glEnable`, `glDisable` and `glIsEnabled`, plain and indexed.

use super::compat;
use super::compat::direct::indexed;
use super::fragment::INDEXED_BLEND;
use crate::emit::prelude::*;
use crate::state::compat::lighting;
use crate::state::enable::{Capability, ROWS, find};
use crate::state::fragment::draw_buffer_count;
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

fn set_indexed(ctx: &mut Context, name: u32, index: usize, on: bool) -> Result {
    match find_indexed(&ctx.state, name, index) {
        // An array is switched by `glEnableClientStateiEXT`.
        Err(_) if indexed::has_capability(&ctx.state, name) && name != gl::TEXTURE_COORD_ARRAY => {
            indexed::at(ctx, name, index, |ctx| set(&mut ctx.state, name, on))
        }
        found => found.map(|(capability, bit)| set_bits(&mut ctx.state, capability, bit, on)),
    }
}

#[doc(alias = "glEnablei")]
pub fn enable_indexed(ctx: &mut Context, name: u32, index: usize) -> Result {
    set_indexed(ctx, name, index, true)
}

#[doc(alias = "glDisablei")]
pub fn disable_indexed(ctx: &mut Context, name: u32, index: usize) -> Result {
    set_indexed(ctx, name, index, false)
}

#[doc(alias = "glIsEnabledi")]
pub fn is_enabled_indexed(ctx: &mut Context, name: u32, index: usize) -> Result<bool> {
    if indexed::has_capability(&ctx.state, name) {
        return indexed::at(ctx, name, index, |ctx| is_enabled(&ctx.state, name));
    }
    find_indexed(&ctx.state, name, index).map(|(capability, bit)| ctx.state.enabled_mask(capability) & bit != 0)
}
