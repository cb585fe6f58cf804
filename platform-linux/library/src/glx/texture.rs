//! `GLX_EXT_texture_from_pixmap`. The texture is a copy that follows the pixmap, with its top row first.

use super::{
    context,
    drawable::{self, Drawable, Id},
    error::{Error::*, Result, require},
};
use crate::x11::xlib::Display;
use mgpipe_egl::{
    abi::{In, Name},
    winsys::{self, Config, Target, lock},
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

/// A pixmap that can be a texture.
fn find(xlib: Display, id: Id, buffer: c_int) -> Result<Arc<Drawable>> {
    let pixmap = drawable::find(xlib, id, None).or(Err(GlxBadPixmap))?;
    require(matches!(pixmap.surface.target, Target::Pixmap(_)), GlxBadPixmap)?;
    require((glx::FRONT_LEFT_EXT..=glx::AUX9_EXT).contains(&buffer), BadValue)?;
    require(pixmap.texture_format != glx::TEXTURE_FORMAT_NONE_EXT, BadMatch).map(|()| pixmap)
}

pub fn bind(xlib: Display, id: Id, buffer: c_int, _list: In<c_int>) -> Result {
    let pixmap = find(xlib, id, buffer)?;
    let (Some(binding), Target::Pixmap(native)) = (context::binding(), &pixmap.surface.target) else { return Ok(()) };
    let (device, mut image) = (binding.context.device(), lock(&pixmap.image));
    // A compositor hears of a window's end only after its pixmap may have gone, and an X error would end it.
    let unless_gone = |error: winsys::Error| if error == winsys::Error::Gone { Quiet } else { error.into() };
    match image.as_ref().filter(|image| Arc::ptr_eq(image.device(), device)) {
        Some(image) => _ = winsys::reload_pixmap(image, &**native),
        None => {
            let heeds_alpha = pixmap.texture_format == glx::TEXTURE_FORMAT_RGBA_EXT;
            *image = Some(winsys::pixmap_image(device, Name::unique(), &**native, heeds_alpha).map_err(unless_gone)?);
        }
    }
    image.iter().try_for_each(|image| image.bind_to_texture()).or(Err(BadAccess))
}

/// What the texture then holds is undefined, so it keeps its image.
pub fn release(xlib: Display, id: Id, buffer: c_int) -> Result {
    find(xlib, id, buffer).map(drop)
}
