//! The compatibility profile, as a layer that lowers onto what the core profile uses.
//!
//! Fixed function becomes [generated shaders](crate::state::compat::generate) that read the same
//! [built-in uniforms](crate::state::compat::built_in) as a program's. `glBegin` and `glEnd` gather vertices
//! ([`immediate`]), and display lists keep calls or buffers ([`list`]). Where the results are needed here, vertices are
//! transformed [on the CPU](crate::state::compat::software).

pub mod arrays;
pub mod assembly;
pub mod direct;
pub mod es1;
pub mod evaluator;
pub mod fragment;
pub mod immediate;
pub mod lighting;
pub mod list;
pub mod matrix;
pub mod raster;
pub mod render_mode;
pub mod stack;
pub mod texturing;

use crate::emit::prelude::*;
use crate::state::compat::COORDINATE_SETS;
use crate::state::enable::Capability;
use crate::state::vertex::attribute;

fn active_unit(state: &GlState) -> usize {
    state.textures.active
}

fn current(state: &GlState, index: usize) -> [f32; 4] {
    state.vertices.current.floats(index)
}

state_table! {
    fn own_state(state) {
        CURRENT_COLOR => Value::normalized(&current(state, attribute::COLOR)),
        CURRENT_SECONDARY_COLOR => Value::normalized(&current(state, attribute::SECONDARY_COLOR)),
        CURRENT_NORMAL => Value::normalized(&current(state, attribute::NORMAL)[..3]),
        CURRENT_FOG_COORD => current(state, attribute::FOG)[0],
        CURRENT_INDEX => current(state, attribute::INDEX)[0],
        CURRENT_TEXTURE_COORDS => current(state, attribute::TEXTURE + active_unit(state).min(COORDINATE_SETS - 1)),
        EDGE_FLAG => current(state, attribute::EDGE_FLAG)[0] != 0.0,
        MAX_TEXTURE_UNITS | MAX_TEXTURE_COORDS => COORDINATE_SETS,
        RGBA_MODE => true,
        INDEX_MODE => false,
    }
}

pub fn get_value(state: &GlState, name: u32) -> Option<Value> {
    let tables = [
        matrix::get_value,
        own_state,
        lighting::get_value,
        fragment::get_value,
        arrays::get_value,
        list::get_value,
        evaluator::get_value,
        raster::get_value,
        render_mode::get_value,
        stack::get_value,
        assembly::get_value,
        es1::get_value,
    ];
    state.has(COMPAT).then(|| tables.iter().find_map(|table| table(state, name)))?
}

/// `glEnable` and `glDisable`, for the capabilities that texture units and vertex arrays keep.
pub fn set_capability(state: &mut GlState, name: u32, on: bool) -> Result {
    let Some(bit) = texturing::enable_bit(state, name) else { return arrays::set_switch(state, name, on) };
    let enables = &mut texturing::active_unit_mut(state)?.enables;
    if *enables & bit != if on { bit } else { 0 } {
        *enables = if on { *enables | bit } else { *enables & !bit };
        state.dirty |= Dirty::PROGRAM;
    }
    Ok(())
}

/// `glIsEnabled`, for the same.
pub fn capability(state: &GlState, name: u32) -> Option<bool> {
    if let Some(bit) = texturing::enable_bit(state, name) {
        return Some(state.compat.units.get(active_unit(state)).is_some_and(|unit| unit.enables & bit != 0));
    }
    let array =
        arrays::switch(state, name).map(|index| state.vertices.bound.borrow().arrays().enabled >> index & 1 != 0);
    array.or((name == gl::PRIMITIVE_RESTART_NV).then(|| state.enabled(Capability::PrimitiveRestart)))
}

/// The answers of `glGetPointerv`.
pub fn pointer(state: &GlState, name: u32) -> Option<usize> {
    arrays::address(state, name).or_else(|| render_mode::address(state, name)).filter(|_| state.has(COMPAT))
}
