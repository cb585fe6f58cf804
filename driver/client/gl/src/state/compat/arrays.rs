//! The client state of the conventional arrays, and current values taken from them.

use crate::api::bits;
use crate::state::prelude::*;
use crate::state::vertex::{attribute, current, feed};

#[derive(Clone, Default)]
pub struct Client {
    /// `GL_CLIENT_ACTIVE_TEXTURE`, from zero.
    pub active_set: usize,
    /// The first vertex and the count of `glLockArraysEXT`, which is only a promise.
    pub locked: [u32; 2],
}

/// Sets the current values from the enabled arrays, the position last.
pub fn set_from_arrays(state: &mut GlState, index: usize) {
    let object = state.vertices.bound.clone();
    let array = object.borrow();
    let others = array.arrays().enabled & !(1 | 1 << attribute::POSITION);
    for attribute in bits(others).chain([0]) {
        if let Some(source) = array.arrays().source_of(attribute) {
            current::set(state, attribute, feed::element(array.arrays(), source, index));
        }
    }
}
