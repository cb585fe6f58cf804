//! The little of Xlib that XCB cannot stand in for.

use mgpipe_posix::{Library, library_functions};
use std::{
    ffi::{CStr, c_char, c_int, c_void},
    sync::LazyLock,
};

/// An Xlib `Display`.
pub type Display = *mut c_void;

/// Turns an error on the wire into an `XErrorEvent`, and says whether to report it.
pub type ErrorConverter = extern "C" fn(Display, *mut c_void, *mut c_void) -> c_int;

library_functions! {
    pub struct Xlib {
        init_threads = c"XInitThreads": fn() -> c_int;
        open_display = c"XOpenDisplay": fn(*const c_char) -> Display;
        display_string = c"XDisplayString": fn(Display) -> *const c_char;
        default_screen = c"XDefaultScreen": fn(Display) -> c_int;
        xcb_connection = c"XGetXCBConnection": fn(Display) -> *mut c_void;
        set_error_converter = c"XESetWireToError": fn(Display, c_int, ErrorConverter) -> *const c_void;
    }
}

pub fn functions() -> Result<&'static Xlib, String> {
    static XLIB: LazyLock<Result<Xlib, String>> = LazyLock::new(|| {
        // SAFETY: these are the system's X libraries, and the declarations are those of their headers.
        unsafe { Xlib::load(&[Library::load("libX11.so.6")?, Library::load("libX11-xcb.so.1")?]) }
    });
    XLIB.as_ref().map_err(String::clone)
}

/// What XCB needs to know of a `Display`.
pub struct Parts {
    pub xcb: *mut c_void,
    pub screen: usize,
    pub name: String,
}

/// # Safety
/// `display` is open.
pub unsafe fn parts(display: Display) -> Result<Parts, String> {
    let xlib = functions()?;
    // SAFETY: passed on to the caller. A display's name is a C string.
    unsafe {
        Ok(Parts {
            xcb: (xlib.xcb_connection)(display),
            screen: (xlib.default_screen)(display) as usize,
            name: CStr::from_ptr((xlib.display_string)(display)).to_string_lossy().into_owned(),
        })
    }
}
