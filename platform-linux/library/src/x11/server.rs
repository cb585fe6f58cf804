//! A server's own connection to the X display of the program that it serves.

use super::{XScreen, local_name, second::ignore_grabs, xlib::Display};
use mgpipe_backend::{NativeDisplay, NativeWindow, WindowSystem};
use mgpipe_egl::winsys::lock;
use mgpipe_shell::Windows;
use std::{
    collections::BTreeMap,
    ptr::NonNull,
    sync::{Arc, Mutex},
};
use x11rb::connection::RequestConnection;

type Connection = (NativeDisplay, Arc<XScreen>);

/// By process and display name. They are never closed, as the system's drivers remember displays by their address.
static CONNECTIONS: Mutex<BTreeMap<(u32, String), Connection>> = Mutex::new(BTreeMap::new());

fn open(name: &str) -> Result<(NativeDisplay, Arc<XScreen>), String> {
    let (display, xlib) = Display::open_quietly(name)?;
    // SAFETY: the display is never closed.
    let screen = unsafe { XScreen::from_xlib(display, None) }?;
    let xcb = NonNull::new(screen.connection.get_raw_xcb_connection()).ok_or("Xlib has no XCB connection")?;
    ignore_grabs(&screen.connection)?;
    // A forwarded display lists these too, but a GPU's buffers cannot reach it.
    let is_local = local_name(&screen.connection).is_some();
    let has = |name| is_local && screen.connection.extension_information(name).is_ok_and(|found| found.is_some());
    let (has_dri3, has_nv_glx) = (has("DRI3"), has("NV-GLX"));
    Ok((NativeDisplay::X11 { xlib, xcb, screen: screen.number as i32, has_dri3, has_nv_glx }, screen))
}

struct XWindows(Arc<XScreen>);

impl WindowSystem for XWindows {
    fn find(&mut self, number: u64) -> Option<NativeWindow> {
        let window = u32::try_from(number).ok()?;
        let (_, visual) = self.0.screen_and_visual_of(window)?;
        Some(NativeWindow::X11 { window, visual })
    }

    fn sync(&mut self) {
        self.0.sync();
    }
}

/// The way to the windows of the display `name`.
pub fn server_windows(name: &str) -> Result<Windows, String> {
    let (mut connections, key) = (lock(&CONNECTIONS), (std::process::id(), name.to_owned()));
    let (display, screen) = connections.get(&key).cloned().map_or_else(|| open(name), Ok)?;
    connections.insert(key, (display, Arc::clone(&screen)));
    Ok(Windows { display, resolver: Box::new(XWindows(screen)) })
}
