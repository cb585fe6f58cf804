//! Framebuffers and renderbuffers.

use crate::prelude::*;

/// A share group's renderbuffers.
#[derive(Default)]
pub struct Shared {}

/// A context's framebuffers and their bindings.
#[derive(Default)]
pub struct State {
    facts: Facts,
}

/// What other state depends on of the draw framebuffer. Masks have a bit for each draw buffer.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Facts {
    pub size: [u32; 2],
    /// 1 if it is not multisampled.
    pub samples: u8,
    pub has_depth: bool,
    pub has_stencil: bool,
    /// The draw buffers that have an image.
    pub colors: u8,
    pub integer: u8,
    /// Those that are not unsigned normalised, so that fixed-only clamping is off.
    pub float: u8,
    /// Those whose stored alpha must read as one.
    pub opaque: u8,
}

/// As of the last [`emit`].
#[inline]
pub fn facts(ctx: &Context) -> &Facts {
    &ctx.framebuffers.facts
}

pub fn state(_ctx: &Context, _name: u32) -> Option<Value> {
    None
}

/// Called when the context's `draw_window` or `read_window` has changed.
pub fn windows_changed(ctx: &mut Context) {
    ctx.dirty |= Dirty::FRAMEBUFFER;
}

/// Whether drawing goes to the window's visible buffer.
pub fn draws_to_front(_ctx: &Context) -> bool {
    false
}

/// Fails if the draw framebuffer is incomplete. Otherwise binds it with [`crate::tracker::set_framebuffer`], and
/// marks the render state and the program dirty if the [`Facts`] have changed.
pub fn emit(_ctx: &mut Context) -> Result {
    Err(InvalidFramebufferOperation("there is no framebuffer"))
}
