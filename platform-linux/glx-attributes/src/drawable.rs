//! What a program asks of a pixmap or a pbuffer.

use crate::{Error::*, Result};
use mgpipe_egl::abi::In;
use mgpipe_registry::glx;
use std::ffi::c_int;

/// The `GLX_TEXTURE_FORMAT_EXT` in the list of `glXCreatePixmap`.
pub fn texture_format(list: In<c_int>) -> Result<c_int> {
    let mut format = glx::TEXTURE_FORMAT_NONE_EXT;
    for pair in list.pairs(0) {
        match pair {
            (glx::TEXTURE_FORMAT_EXT, value @ glx::TEXTURE_FORMAT_NONE_EXT..=glx::TEXTURE_FORMAT_RGBA_EXT) => {
                format = value
            }
            (glx::TEXTURE_FORMAT_EXT, _) => return Err(BadValue),
            (glx::TEXTURE_TARGET_EXT, target) if target != glx::TEXTURE_2D_EXT => return Err(BadMatch),
            _ => {}
        }
    }
    Ok(format)
}

/// The size in the list of `glXCreatePbuffer`, and whether the largest there is will do instead.
pub fn pbuffer(list: In<c_int>) -> ([u32; 2], bool) {
    let value = |wanted| list.pairs(0).filter(|&(name, _)| name == wanted).last().map_or(0, |(_, value)| value as u32);
    ([glx::PBUFFER_WIDTH, glx::PBUFFER_HEIGHT].map(value), value(glx::LARGEST_PBUFFER) != 0)
}
