//! A context's framebuffers, and what other state depends on of the one that is drawn to.
//!
//! The default framebuffer is an object like any other, whose attachments are a window's textures.

pub mod attachment;
pub mod object;
pub mod query;
pub mod renderbuffer;

use super::convert::FromGl;
use crate::state::prelude::*;
use attachment::Attachment;
use object::Framebuffer;
use renderbuffer::Renderbuffer;

impl FromGl<u32> for Object<Renderbuffer> {
    fn from_gl(state: &GlState, name: u32) -> Result<Self> {
        renderbuffer::named(state, name)
    }
}

/// Zero names the default framebuffer for drawing.
impl FromGl<u32> for Object<Framebuffer> {
    fn from_gl(state: &GlState, name: u32) -> Result<Self> {
        let default = (name == 0).then(|| state.framebuffers.defaults[0].clone());
        default.or_else(|| state.framebuffers.names.get(name)).ok_or(InvalidOperation("no framebuffer has this name"))
    }
}

/// A share group's renderbuffers.
#[derive(Default)]
pub struct Shared {
    pub renderbuffers: Names<Renderbuffer>,
}

/// A context's framebuffers and their bindings.
pub struct State {
    pub names: Names<Framebuffer>,
    pub draw: Object<Framebuffer>,
    pub read: Object<Framebuffer>,
    pub renderbuffer: Option<Object<Renderbuffer>>,
    /// The default framebuffers for drawing and for reading, whose windows may differ.
    pub defaults: [Object<Framebuffer>; 2],
    pub facts: Facts,
}

impl Default for State {
    fn default() -> Self {
        let defaults = [(); 2].map(|()| Object::new(0, Framebuffer::of_windows()));
        let [draw, read] = defaults.clone();
        Self { names: Names::default(), draw, read, renderbuffer: None, defaults, facts: Facts::default() }
    }
}

/// What other state depends on of the draw framebuffer. Masks have a bit for each draw buffer.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Facts {
    pub size: [u32; 2],
    /// 1 if it is not multisampled.
    pub samples: u8,
    /// 0 unless it is layered.
    pub layers: u16,
    pub has_depth: bool,
    pub has_stencil: bool,
    /// The draw buffers that have an image.
    pub colors: u8,
    pub integer: u8,
    /// Those that the device cannot blend, the integer ones among them.
    pub unblended: u8,
    /// Those that are not unsigned normalised.
    pub float: u8,
    /// Those that are signed normalised.
    pub signed: u8,
    /// Those that are normalised but stored as floats, so that the device clamps nothing.
    pub widened: u8,
    /// Those whose stored alpha must read as one.
    pub opaque: u8,
    /// Those whose red is their alpha too.
    pub intensity: u8,
    /// Whether GL's first draw buffer stands for both of a window's, of which the second is the pipe's second.
    pub is_front_and_back: bool,
}

impl Facts {
    /// Which draw buffer's blend state and write mask apply to one of the pipe's.
    pub fn state_of(&self, index: usize) -> usize {
        if self.is_front_and_back { 0 } else { index }
    }
}

/// As of the last time that the draw framebuffer was emitted.
#[inline]
pub fn facts(state: &GlState) -> &Facts {
    &state.framebuffers.facts
}

/// Whether any draw buffer is other than fixed-point. Unlike the [`Facts`], this needs no verb first.
pub fn has_unbounded_color(state: &GlState) -> bool {
    let framebuffer = state.framebuffers.draw.borrow();
    let mut formats = framebuffer.outputs.iter().filter_map(|&point| Some(framebuffer.attached(point?)?.format));
    formats.any(|format| format.range().is_none())
}

/// Takes the attachments of an object that is being deleted out of the bound framebuffers.
pub fn detach(state: &mut GlState, is_deleted: impl Fn(&Attachment) -> bool) {
    for framebuffer in [&state.framebuffers.draw, &state.framebuffers.read] {
        for attachment in &mut framebuffer.borrow_mut().attachments {
            if attachment.take_if(|attachment| is_deleted(attachment)).is_some() {
                state.dirty |= Dirty::FRAMEBUFFER;
            }
        }
    }
}

/// Called when the context's `draw_window` or `read_window` has changed.
pub fn windows_changed(state: &mut GlState) {
    for (default, window) in state.framebuffers.defaults.iter().zip([&state.draw_window, &state.read_window]) {
        default.borrow_mut().show_in(window.as_ref(), state.api);
    }
    state.dirty |= Dirty::FRAMEBUFFER;
}

/// Whether drawing goes to the window's visible buffer.
pub fn draws_to_front(framebuffers: &State) -> bool {
    let default = framebuffers.defaults[0].borrow();
    default
        .outputs
        .iter()
        .flatten()
        .any(|&point| default.attachments[point].as_ref().is_some_and(Attachment::is_visible))
}
