//! A server's own connection to the X display of the program that it serves.

use super::{XScreen, xlib::Display};
use mgpipe_backend::{NativeDisplay, NativeWindow};
use mgpipe_egl::winsys::lock;
use mgpipe_shell::Windows;
use std::{
    collections::BTreeMap,
    ptr::NonNull,
    sync::{Arc, Mutex},
};

type Connection = (NativeDisplay, Arc<XScreen>);

/// By process and display name. They are never closed, as the system's drivers remember displays by their address.
static CONNECTIONS: Mutex<BTreeMap<(u32, String), Connection>> = Mutex::new(BTreeMap::new());

fn open(name: &str) -> Result<(NativeDisplay, Arc<XScreen>), String> {
    let (display, xlib) = Display::open_quietly(name)?;
    // SAFETY: the display is never closed.
    let screen = unsafe { XScreen::from_xlib(display, None) }?;
    let xcb = NonNull::new(screen.connection.get_raw_xcb_connection()).ok_or("Xlib has no XCB connection")?;
    Ok((NativeDisplay::X11 { xlib, xcb, screen: screen.number as i32 }, screen))
}

/// The way to the windows of the display `name`.
pub fn server_windows(name: &str) -> Result<Windows, String> {
    let (mut connections, key) = (lock(&CONNECTIONS), (std::process::id(), name.to_owned()));
    let (display, screen) = connections.get(&key).cloned().map_or_else(|| open(name), Ok)?;
    connections.insert(key, (display, Arc::clone(&screen)));
    let resolver = move |number: u64| {
        let window = u32::try_from(number).ok()?;
        let (_, visual) = screen.screen_and_visual_of(window)?;
        Some(NativeWindow::X11 { window, visual })
    };
    Ok(Windows { display, resolver: Box::new(resolver) })
}
