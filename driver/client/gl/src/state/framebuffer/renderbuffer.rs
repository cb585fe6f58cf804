//! Renderbuffers, and the most samples that they may have.

use crate::state::pixel::format::InternalFormat;
use crate::state::pixel::surface::Image;
use crate::state::prelude::*;

#[derive(Default)]
pub struct Renderbuffer {
    /// None until it is given storage.
    pub image: Option<Image>,
}

pub fn named(state: &GlState, name: u32) -> Result<Object<Renderbuffer>> {
    state.shared.framebuffers.renderbuffers.get(name).ok_or(InvalidOperation("no renderbuffer has this name"))
}

/// The most samples that all of these formats may have.
pub fn most_samples(state: &GlState, formats: &[u32]) -> u8 {
    let most = |&name: &u32| InternalFormat::named(name).and_then(|format| format.sample_counts(state).next());
    formats.iter().map(|name| most(name).unwrap_or(0)).min().unwrap_or(0)
}
