//! `GLX_EXT_texture_from_pixmap`. Binding copies the pixmap, which the extension allows.

use super::{
    context,
    drawable::{self, Drawable, Id},
    error::{Error::*, Result, require},
};
use crate::x11::xlib::Display;
use mgpipe_egl::{
    abi::In,
    winsys::{Config, Target},
};
use mgpipe_registry::glx;
use std::{ffi::c_int, sync::Arc};

/// Whether a pixmap of this config can be a texture of this `GLX_TEXTURE_FORMAT_EXT`.
pub fn can_bind(config: &Config, format: c_int) -> bool {
    let is_plain = config.visual.is_some() && config.samples() == 0 && !config.buffers.color.is_srgb();
    is_plain && (format == glx::TEXTURE_FORMAT_RGB_EXT || config.buffers.has_alpha)
}

/// The texture format that a new pixmap's attributes ask for.
pub fn parse_format(config: &Config, list: In<c_int>) -> Result<c_int> {
    let format = mgpipe_glx_attributes::texture_format(list)?;
    require(format == glx::TEXTURE_FORMAT_NONE_EXT || can_bind(config, format), BadMatch).map(|()| format)
}

/// The pixmap, and its storage on the connection of the calling thread's context, if it has one.
fn source(xlib: Display, id: Id, buffer: c_int) -> Result<Option<(Arc<Drawable>, Arc<mgpipe_gl::Drawable>)>> {
    let pixmap = drawable::find(xlib, id, None).or(Err(GlxBadPixmap))?;
    require(matches!(pixmap.surface.target, Target::Pixmap(_)), GlxBadPixmap)?;
    require((glx::FRONT_LEFT_EXT..=glx::AUX9_EXT).contains(&buffer), BadValue)?;
    require(pixmap.texture_format != glx::TEXTURE_FORMAT_NONE_EXT, BadMatch)?;
    let storage = context::binding().map(|binding| pixmap.surface.prepare(binding.context.device())).transpose()?;
    Ok(storage.map(|storage| (pixmap, storage)))
}

pub fn bind(xlib: Display, id: Id, buffer: c_int, _list: In<c_int>) -> Result {
    let Some((pixmap, storage)) = source(xlib, id, buffer)? else { return Ok(()) };
    storage.release_from_texture();
    pixmap.surface.follow_native()?;
    storage.bind_to_texture(pixmap.texture_format == glx::TEXTURE_FORMAT_RGBA_EXT).or(Err(BadAccess))
}

pub fn release(xlib: Display, id: Id, buffer: c_int) -> Result {
    source(xlib, id, buffer).map(|source| source.iter().for_each(|source| source.1.release_from_texture()))
}
