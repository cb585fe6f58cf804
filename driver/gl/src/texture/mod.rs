//! Textures and samplers.

use crate::prelude::*;

/// A share group's textures and samplers.
#[derive(Default)]
pub struct Shared {}

/// A context's texture units and pixel storage.
pub struct State {}

impl State {
    pub fn new(_features: Features) -> Self {
        Self {}
    }
}

pub fn state(_ctx: &Context, _name: u32) -> Option<Value> {
    None
}

/// Sends the uploads that have been gathered. It runs before every draw, so it is cheap when there are none.
#[inline]
pub fn send_gathered(_ctx: &mut Context) {}

/// Binds what the program's samplers read, with [`crate::tracker::set_textures`].
pub fn emit(_ctx: &mut Context) -> Result {
    Ok(())
}
