//! The glvnd vendor for GLX 1.4.
//!
//! All rendering is direct: contexts and drawables exist only in this process, and the X server is sent no GLX request.
//! As in EGL, each C function in `entry` runs a safe function, which turns GLX's terms into those of `winsys`.

mod config;
mod context;
mod dispatch;
mod display;
mod drawable;
mod entry;
mod error;
mod font;
mod renderer;
mod sgix;
mod texture;

use crate::{glvnd::Vendor, x11::xlib::Display};
use std::ffi::{CStr, c_char, c_int, c_void};

/// The major version is in the upper half.
const ABI_VERSION: u32 = 1 << 16;

/// Our functions for glvnd: the part of `__GLXapiImports` that is not optional.
#[repr(C)]
struct Imports {
    is_screen_supported: Option<extern "C" fn(Display, c_int) -> c_int>,
    proc_address: Option<unsafe extern "C" fn(*const c_char) -> *const c_void>,
    dispatch_address: Option<unsafe extern "C" fn(*const c_char) -> *const c_void>,
    set_dispatch_index: Option<unsafe extern "C" fn(*const c_char, c_int)>,
}

/// glvnd's handshake. It succeeds even if nothing else can, as glvnd would otherwise load the system's driver unnoticed.
#[unsafe(no_mangle)]
extern "C" fn __glx_Main(version: u32, exports: &'static dispatch::Exports, _: Vendor, imports: &mut Imports) -> c_int {
    mgpipe_files::realign_stack();
    if version >> 16 != ABI_VERSION >> 16 || mgpipe_posix::is_server() {
        return 0;
    }
    // A bad setting is reported when a screen is opened.
    let _ = crate::host::start();
    dispatch::GLVND.get_or_init(|| exports);
    *imports = Imports {
        is_screen_supported: Some(is_screen_supported),
        proc_address: Some(proc_address),
        dispatch_address: Some(dispatch_address),
        set_dispatch_index: Some(dispatch::set_index),
    };
    1
}

extern "C" fn is_screen_supported(_: Display, _: c_int) -> c_int {
    1
}

unsafe extern "C" fn proc_address(name: *const c_char) -> *const c_void {
    mgpipe_files::realign_stack();
    // SAFETY: glvnd passes a C string.
    let name = unsafe { CStr::from_ptr(name) };
    name.to_str().ok().and_then(entry::proc_address).or_else(|| glvnd_function(name)).unwrap_or_default()
}

unsafe extern "C" fn dispatch_address(name: *const c_char) -> *const c_void {
    mgpipe_files::realign_stack();
    // SAFETY: glvnd passes a C string.
    unsafe { sgix::address(CStr::from_ptr(name)).unwrap_or_else(|| dispatch::address(name)) }
}

/// The GLX functions that glvnd answers itself. A program that looks one up with `eglGetProcAddress` gets a stub that
/// calls the current vendor's, so the vendor must have them too.
fn glvnd_function(name: &CStr) -> Option<*const c_void> {
    const NAMES: [&CStr; 5] = [
        c"glXGetCurrentContext",
        c"glXGetCurrentDisplay",
        c"glXGetCurrentDrawable",
        c"glXGetCurrentReadDrawable",
        c"glXQueryVersion",
    ];
    let glvnd = NAMES.contains(&name).then(sgix::glvnd)??;
    Some(glvnd.address(name)?.as_ptr().cast_const())
}
