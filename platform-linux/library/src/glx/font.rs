//! `glXUseXFont`: the X server draws each glyph, and a display list gets it as a bitmap.

use super::{
    context,
    drawable::Id,
    error::{Error::*, Result},
};
use crate::x11::{Glyph, XScreen};
use mgpipe_registry::enums as gl;
use std::ffi::{c_int, c_void};

/// How a glyph's bitmap is stored.
const PACKING: [(u32, i32); 5] = [
    (gl::UNPACK_LSB_FIRST, 0),
    (gl::UNPACK_ROW_LENGTH, 0),
    (gl::UNPACK_SKIP_ROWS, 0),
    (gl::UNPACK_SKIP_PIXELS, 0),
    (gl::UNPACK_ALIGNMENT, 1),
];

/// Calls GL as the program would, which is how the specification defines the function.
macro_rules! call_gl {
    ($name:ident($($argument:expr => $type:ty),*)) => {
        std::mem::transmute::<*const c_void, unsafe extern "C" fn($($type),*)>(
            mgpipe_gl::proc_address(stringify!($name)).ok_or(Quiet)?
        )($($argument),*)
    };
}

fn compile(list: u32, glyph: Option<&Glyph>) -> Result {
    // SAFETY: the types are the commands' own, and the bitmap has the rows that its size and `PACKING` imply.
    unsafe {
        call_gl!(glNewList(list => u32, gl::COMPILE => u32));
        if let Some(&Glyph { size: [width, height], origin: [x, y], advance, ref rows }) = glyph {
            call_gl!(glBitmap(width => i32, height => i32, x => f32, y => f32, advance => f32, 0.0 => f32, rows.as_ptr() => *const u8));
        }
        call_gl!(glEndList());
    }
    Ok(())
}

fn compile_all(screen: &XScreen, font: u32, characters: std::ops::Range<c_int>, first_list: u32) -> Result {
    let font = screen.font(font).ok_or(BadFont)?;
    // SAFETY: the types are the commands' own, and none takes a pointer.
    unsafe {
        call_gl!(glPushClientAttrib(gl::CLIENT_PIXEL_STORE_BIT => u32));
        call_gl!(glBindBuffer(gl::PIXEL_UNPACK_BUFFER => u32, 0 => u32));
        for (name, value) in PACKING {
            call_gl!(glPixelStorei(name => u32, value => i32));
        }
        for (character, list) in characters.zip(first_list..) {
            compile(list, u16::try_from(character).ok().and_then(|character| font.glyph(character)).as_ref())?;
        }
        call_gl!(glPopClientAttrib());
    }
    Ok(())
}

pub fn use_font(font: Id, first: c_int, count: c_int, first_list: c_int) -> Result {
    let screen = &context::current().ok_or(Quiet)?.screen;
    let compiled = compile_all(&screen.x11, font as u32, first..first.saturating_add(count), first_list as u32);
    compiled.inspect_err(|error| error.raise(screen.xlib, super::entry::USE_X_FONT))
}
