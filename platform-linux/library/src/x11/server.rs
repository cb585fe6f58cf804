//! A server's own connection to the X display of the program that it serves.

use super::{XScreen, xlib};
use mgpipe_backend::{NativeDisplay, NativeWindow};
use mgpipe_egl::winsys::lock;
use mgpipe_shell::Windows;
use std::{
    collections::BTreeMap,
    ffi::{CString, c_int, c_void},
    ptr::NonNull,
    sync::{Arc, Mutex},
};
use x11rb::protocol::xproto::ConnectionExt;

/// By process and display name. They are never closed, as the system's drivers remember displays by their address.
static CONNECTIONS: Mutex<BTreeMap<(u32, String), (NativeDisplay, Arc<XScreen>)>> = Mutex::new(BTreeMap::new());

fn open(name: &str) -> Result<(NativeDisplay, Arc<XScreen>), String> {
    /// Xlib's one error handler is the program's, and by default it exits.
    extern "C" fn never_report(_: xlib::Display, _: *mut c_void, _: *mut c_void) -> c_int {
        0
    }

    let (functions, c_name) = (xlib::functions()?, CString::new(name).map_err(|error| error.to_string())?);
    // SAFETY: the display is checked before it is used, and stays open.
    unsafe {
        (functions.init_threads)();
        let xlib = NonNull::new((functions.open_display)(c_name.as_ptr()));
        let xlib = xlib.ok_or_else(|| format!("cannot open the X display {name:?}"))?;
        for code in 1..=u8::MAX {
            (functions.set_error_converter)(xlib.as_ptr(), code.into(), never_report);
        }
        let screen = XScreen::from_xlib(xlib.as_ptr(), None)?;
        let xcb = NonNull::new(screen.connection.get_raw_xcb_connection()).ok_or("Xlib has no XCB connection")?;
        Ok((NativeDisplay::X11 { xlib, xcb, screen: screen.number as i32 }, screen))
    }
}

/// The way to the windows of the display `name`.
pub fn server_windows(name: &str) -> Result<Windows, String> {
    let (mut connections, key) = (lock(&CONNECTIONS), (std::process::id(), name.to_owned()));
    let (display, screen) = connections.get(&key).cloned().map_or_else(|| open(name), Ok)?;
    connections.insert(key, (display, Arc::clone(&screen)));
    let resolver = move |number: u64| {
        let window = u32::try_from(number).ok()?;
        let visual = screen.connection.get_window_attributes(window).ok()?.reply().ok()?.visual;
        Some(NativeWindow::X11 { window, visual })
    };
    Ok(Windows { display, resolver: Box::new(resolver) })
}
