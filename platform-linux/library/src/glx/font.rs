//! `glXUseXFont`: the X server draws each glyph, and a display list gets it as a bitmap.

use super::{
    context,
    drawable::Id,
    error::{Error::*, Result},
};
use crate::x11::{Glyph, XScreen};
use mgpipe_gl::c;
use mgpipe_registry::enums as gl;
use std::ffi::c_int;

/// How a glyph's bitmap is stored.
const PACKING: [(u32, i32); 5] = [
    (gl::UNPACK_LSB_FIRST, 0),
    (gl::UNPACK_ROW_LENGTH, 0),
    (gl::UNPACK_SKIP_ROWS, 0),
    (gl::UNPACK_SKIP_PIXELS, 0),
    (gl::UNPACK_ALIGNMENT, 1),
];

/// Calls GL as the program would, which is how the specification defines the function.
fn compile(list: u32, glyph: Option<&Glyph>) {
    // SAFETY: the bitmap has the rows that its size and `PACKING` imply.
    unsafe {
        c::glNewList(list, gl::COMPILE);
        if let Some(&Glyph { size: [width, height], origin: [x, y], advance, ref rows }) = glyph {
            c::glBitmap(width, height, x, y, advance, 0.0, rows.as_ptr().expose_provenance());
        }
        c::glEndList();
    }
}

fn compile_all(screen: &XScreen, font: u32, characters: std::ops::Range<c_int>, first_list: u32) -> Result {
    let font = screen.font(font).ok_or(BadFont)?;
    // SAFETY: none of the commands takes a pointer.
    unsafe {
        c::glPushClientAttrib(gl::CLIENT_PIXEL_STORE_BIT);
        c::glBindBuffer(gl::PIXEL_UNPACK_BUFFER, 0);
        for (name, value) in PACKING {
            c::glPixelStorei(name, value);
        }
        for (character, list) in characters.zip(first_list..) {
            compile(list, u16::try_from(character).ok().and_then(|character| font.glyph(character)).as_ref());
        }
        c::glPopClientAttrib();
    }
    Ok(())
}

pub fn use_font(font: Id, first: c_int, count: c_int, first_list: c_int) -> Result {
    let screen = &context::current().ok_or(Quiet)?.screen;
    let compiled = compile_all(&screen.x11, font as u32, first..first.saturating_add(count), first_list as u32);
    compiled.inspect_err(|error| error.raise(screen.xlib, super::entry::USE_X_FONT))
}
