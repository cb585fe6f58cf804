//! Vertex array objects: their names and binding. [`mod@pointer`] and [`binding`] describe their arrays, and [`current`]
//! sets the values that stand in for disabled ones.

pub mod binding;
pub mod current;
pub mod pointer;

use crate::emit::prelude::*;
use crate::state::vertex::{Arrays, VertexArray, attribute};

/// Changes the bound vertex array.
pub fn change(state: &mut GlState, change: impl FnOnce(&mut Arrays)) {
    state.dirty |= Dirty::VERTICES;
    change(state.vertices.bound.borrow_mut().arrays_mut());
}

state_table! {
    pub fn get_value(state) {
        VERTEX_ARRAY_BINDING => state.vertices.bound.name(),
        MAX_VERTEX_ATTRIBS => attribute::GENERIC,
    }
}

#[doc(alias = "glGenVertexArrays")]
pub fn generate(state: &mut GlState, names: &mut [u32]) {
    state.vertices.names.generate(names);
}

#[doc(alias = "glIsVertexArray")]
pub fn is_vertex_array(state: &GlState, name: u32) -> bool {
    state.vertices.names.get(name).is_some()
}

#[doc(alias = "glDeleteVertexArrays")]
pub fn delete(state: &mut GlState, names: &[u32]) -> Result {
    for &name in names {
        if state.vertices.names.remove(name).is_some_and(|array| array == state.vertices.bound) {
            bind(state, 0)?;
        }
    }
    Ok(())
}

#[doc(alias = "glBindVertexArray")]
pub fn bind(state: &mut GlState, name: u32) -> Result {
    let array = match name {
        0 => Some(state.vertices.default.clone()),
        _ => state.vertices.names.get_or_make(name, false, VertexArray::default),
    };
    let array = array.ok_or(InvalidOperation("the name is not from glGenVertexArrays"))?;
    state.dirty.update(Dirty::VERTICES, &mut state.vertices.bound, array);
    Ok(())
}
