//! `libmgpipe.so`, which exports EGL and GL under their own names. docs/android.md shows how to ship and load it.

mod display;

use mgpipe_egl::abi::{In, Name, Out};
use std::ffi::{c_char, c_int, c_void};

/// There is no handshake with a loader, so any call may be the first.
macro_rules! export {
    ($($name:ident($($parameter:ident: $type:ty),*) -> $result:ty = $body:path;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($parameter: $type),*) -> $result {
            mgpipe_egl::install(&display::Android);
            // SAFETY: the arguments are the app's own.
            unsafe { mgpipe_egl::entry::$name($($parameter),*) }
        }
    )*};
}

mgpipe_egl::for_each_entry_point!(export);
mgpipe_gl::export_entry_points!();

/// Turns every later frame clockwise on its way to its window. Gives 0 unless `degrees` is 0, 90, 180 or 270.
///
/// With a quarter turn a surface is as wide as its window is high, from the next swap on.
#[unsafe(no_mangle)]
extern "C" fn mgpipe_set_rotation(degrees: c_int) -> c_int {
    display::set_rotation(degrees).into()
}
