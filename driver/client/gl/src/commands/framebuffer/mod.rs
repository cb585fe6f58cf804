//! The framebuffer commands. Here are framebuffers' names, bindings and status.

pub mod attachment;
pub mod blit;
pub mod buffers;
pub mod clear;
pub mod direct;
pub mod invalidate;
pub mod parameter;
pub mod query;
pub mod read;
pub mod renderbuffer;

use crate::emit::prelude::*;
use crate::state::framebuffer::object::Framebuffer;

gl_enum! {
    pub enum Target ("unknown framebuffer target") {
        Both = FRAMEBUFFER, Draw = DRAW_FRAMEBUFFER, Read = READ_FRAMEBUFFER,
    }
}

/// The framebuffer that a command on `target` acts on.
pub fn bound(state: &GlState, target: Target) -> Object<Framebuffer> {
    if target == Target::Read { &state.framebuffers.read } else { &state.framebuffers.draw }.clone()
}

#[doc(alias = "glGenFramebuffers")]
pub fn generate(state: &mut GlState, names: &mut [u32]) {
    state.framebuffers.names.generate(names);
}

#[doc(alias = "glIsFramebuffer")]
pub fn is_framebuffer(state: &GlState, name: u32) -> bool {
    state.framebuffers.names.get(name).is_some()
}

#[doc(alias = "glDeleteFramebuffers")]
pub fn delete(state: &mut GlState, names: &[u32]) {
    let bound = &mut state.framebuffers;
    for framebuffer in names.iter().filter_map(|&name| bound.names.remove(name)) {
        if bound.draw == framebuffer {
            bound.draw = bound.defaults[0].clone();
            state.dirty |= Dirty::FRAMEBUFFER;
        }
        if bound.read == framebuffer {
            bound.read = bound.defaults[1].clone();
        }
    }
}

#[doc(alias = "glBindFramebuffer{,EXT}")]
pub fn bind(state: &mut GlState, target: Target, name: u32) -> Result {
    let framebuffer = state.framebuffers.names.get_or_make(name, !state.has(CORE), Framebuffer::default);
    require(name == 0 || framebuffer.is_some(), InvalidOperation("the name is not from glGenFramebuffers"))?;
    let bound = &mut state.framebuffers;
    let [draw, read] = bound.defaults.each_ref().map(|default| framebuffer.as_ref().unwrap_or(default).clone());
    if target != Target::Read {
        state.dirty.update(Dirty::FRAMEBUFFER, &mut bound.draw, draw);
    }
    if target != Target::Draw {
        bound.read = read;
    }
    Ok(())
}

#[doc(alias = "glCheckFramebufferStatus")]
pub fn check_status(state: &GlState, target: Target) -> u32 {
    bound(state, target).borrow().status(state)
}
