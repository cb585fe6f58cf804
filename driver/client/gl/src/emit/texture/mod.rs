//! Textures on the pipe.
//!
//! [`object`] finds each image a place in the pipe's immutable textures, `transfer` moves texels to and from it, and
//! [`sampling`] turns the bound textures into views and samplers at a draw.

pub mod border;
pub mod buffer;
pub mod clear;
pub mod copy;
pub mod emulation;
pub mod image_unit;
pub mod mipmap;
pub mod object;
pub mod sampling;
mod transfer;
pub mod view;

use super::framebuffer;
use crate::emit::prelude::*;
use crate::state::texture::object::Texture;

/// Call this when a texture or a sampler has changed in a way that a shader could see.
pub fn sampling_changed(ctx: &mut Context) {
    ctx.state.dirty |= ctx.state.textures.stale;
    ctx.connection.invalidate(Dirty::TEXTURES);
}

/// Call this when an image has been defined, or has moved.
pub fn storage_changed(ctx: &mut Context, texture: &mut Texture) {
    ctx.state.textures.moves += 1;
    texture.sampled.forget_views();
    sampling_changed(ctx);
    framebuffer::images_changed(ctx);
}
