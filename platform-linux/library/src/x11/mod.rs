//! X11. Its libraries are loaded only when a program uses it, so a headless machine needs none of them.
//!
//! Every request is checked or ignored, so no error reaches the program's handler: an error loses only that drawable.

mod drawable;
mod font;
mod output;
mod pixels;
mod present;
mod second;
pub mod xlib;

pub use drawable::{Drawable, Kind};
pub use font::Glyph;

use mgpipe_egl::winsys::{NativeVisual, USUAL_REFRESH, lock};
use second::SecondConnection;
use std::{
    ffi::{CString, c_void},
    mem::ManuallyDrop,
    os::{
        fd::{AsRawFd, FromRawFd, RawFd},
        linux::net::SocketAddrExt,
        unix::{
            ffi::OsStrExt,
            net::{SocketAddr, UnixStream},
        },
    },
    sync::{Arc, Mutex},
    time::Duration,
};
use x11rb::{
    connection::Connection,
    protocol::{
        randr::{ConnectionExt as _, ModeInfo},
        xproto::{self, ConnectionExt as _, VisualClass},
    },
    wrapper::ConnectionExt as _,
    xcb_ffi::{XCBConnection, load_libxcb},
};

/// One screen of an X server, as a program reaches it.
pub struct XScreen {
    /// The program's connection, if it gave us one. Questions go this way, so that they follow its own requests.
    pub connection: XCBConnection,
    pub number: usize,
    /// What another connection to the same screen is opened by, where that is known.
    pub name: Option<String>,
    /// What pixmaps that are textures are read through.
    reader: Mutex<Option<Arc<SecondConnection>>>,
}

fn connect(name: &str) -> Result<(XCBConnection, usize), String> {
    load_libxcb().map_err(|error| error.to_string())?;
    let opened = XCBConnection::connect(Some(&CString::new(name).map_err(|error| error.to_string())?));
    opened.map_err(|error| format!("cannot open the X display {name:?}: {error}"))
}

/// What is at the other end of an open socket, if that is a Unix one.
fn peer_address(socket: RawFd) -> Option<SocketAddr> {
    // SAFETY: the stream only borrows the socket, and is never dropped.
    ManuallyDrop::new(unsafe { UnixStream::from_raw_fd(socket) }).peer_addr().ok()
}

/// The name of the local display at the other end of a connection.
fn local_name(connection: &XCBConnection) -> Option<String> {
    let address = peer_address(connection.as_raw_fd())?;
    let path = address.as_abstract_name().or_else(|| Some(address.as_pathname()?.as_os_str().as_bytes()))?;
    Some(format!(":{}", str::from_utf8(path.strip_prefix(b"/tmp/.X11-unix/X")?).ok()?))
}

impl XScreen {
    fn new(connection: XCBConnection, number: usize, name: Option<String>) -> Result<Arc<Self>, String> {
        if number >= connection.setup().roots.len() {
            return Err(format!("the X display has no screen {number}"));
        }
        // A name is HOST:DISPLAY, with an optional .SCREEN.
        let with_screen =
            |(host, rest): (&str, &str)| format!("{host}:{}.{number}", rest.split('.').next().unwrap_or(rest));
        let name = name.as_deref().and_then(|name| name.rsplit_once(':')).map(with_screen);
        Ok(Arc::new(Self { connection, number, name, reader: Mutex::default() }))
    }

    /// Connects to the display that `DISPLAY` names.
    pub fn open_default(number: Option<usize>) -> Result<Arc<Self>, String> {
        let name = std::env::var("DISPLAY").or(Err("there is no X display, as DISPLAY is not set"))?;
        let (connection, usual) = connect(&name)?;
        // The program may take a grab through a connection of its own. Without XTEST, any driver would wait for that.
        let _ = second::ignore_grabs(&connection);
        Self::new(connection, number.unwrap_or(usual), Some(name))
    }

    /// # Safety
    /// `connection` is an `xcb_connection_t` that stays open for as long as the screen is used.
    pub unsafe fn from_xcb(connection: *mut c_void, number: usize, name: Option<String>) -> Result<Arc<Self>, String> {
        load_libxcb().map_err(|error| error.to_string())?;
        // SAFETY: passed on to the caller, whose connection it stays.
        let connection = unsafe { XCBConnection::from_raw_xcb_connection(connection, false) };
        let connection = connection.map_err(|error| format!("cannot use the program's X connection: {error}"))?;
        let name = name.or_else(|| local_name(&connection));
        Self::new(connection, number, name)
    }

    /// # Safety
    /// `display` is an Xlib `Display` that stays open for as long as the screen is used.
    pub unsafe fn from_xlib(display: xlib::Display, number: Option<usize>) -> Result<Arc<Self>, String> {
        let xlib::Parts { xcb, screen, name } = display.parts()?;
        // SAFETY: passed on to the caller.
        unsafe { Self::from_xcb(xcb, number.unwrap_or(screen), Some(name)) }
    }

    /// The name of the X server, without the screen.
    pub fn server(&self) -> String {
        self.name.as_deref().and_then(|name| name.rsplit_once('.')).unwrap_or_default().0.to_owned()
    }

    /// The number of a window's screen, which may be another than this, and its visual.
    pub fn screen_and_visual_of(&self, window: u32) -> Option<(usize, u32)> {
        let (geometry, attributes) =
            (self.connection.get_geometry(window), self.connection.get_window_attributes(window));
        let (geometry, attributes) = (geometry.ok()?.reply(), attributes.ok()?.reply());
        let root = geometry.ok()?.root;
        Some((self.connection.setup().roots.iter().position(|screen| screen.root == root)?, attributes.ok()?.visual))
    }

    pub fn root(&self) -> &xproto::Screen {
        &self.connection.setup().roots[self.number]
    }

    /// The number of a node of the GPU that draws the screen, if it has DRI3 and is on this machine.
    pub fn gpu(&self) -> Option<u64> {
        peer_address(self.connection.as_raw_fd()).and_then(|_| present::gpu_of(&self.connection, self.root().root))
    }

    /// A connection that any thread may read pixmaps through.
    fn reader(&self) -> Option<Arc<SecondConnection>> {
        let mut reader = lock(&self.reader);
        if reader.is_none() {
            let report = |why: &String| tracing::info!("a pixmap's texture will change only as it is bound: {why}");
            *reader = SecondConnection::open(self).inspect_err(report).ok().map(Arc::new);
        }
        reader.clone()
    }

    /// The time between vertical blanks, on the quickest monitor.
    fn refresh_period(&self) -> Duration {
        let period = |mode: &ModeInfo| {
            (Duration::from_secs(u64::from(mode.htotal) * u64::from(mode.vtotal))).checked_div(mode.dot_clock)
        };
        let quickest = || {
            let screen = self.connection.randr_get_screen_resources_current(self.root().root).ok()?.reply().ok()?;
            let period_of = |&crtc| {
                let id = self.connection.randr_get_crtc_info(crtc, screen.config_timestamp).ok()?.reply().ok()?.mode;
                period(screen.modes.iter().find(|mode| mode.id == id)?).filter(|period| !period.is_zero())
            };
            screen.crtcs.iter().filter_map(period_of).min()
        };
        quickest().unwrap_or(USUAL_REFRESH)
    }

    /// The visuals with eight bits a channel, or else the default one. The default one comes first, then
    /// those of true colour.
    pub fn visuals(&self) -> Vec<NativeVisual> {
        let root = self.root();
        let all = root.allowed_depths.iter().flat_map(|depth| depth.visuals.iter().map(|visual| (depth.depth, visual)));
        let usable = all.filter(|&(depth, visual)| {
            [VisualClass::TRUE_COLOR, VisualClass::DIRECT_COLOR].contains(&visual.class)
                && (matches!(depth, 24 | 32) || visual.visual_id == root.root_visual)
        });
        let describe = |(depth, visual): (u8, &xproto::Visualtype)| NativeVisual {
            id: visual.visual_id,
            class: u8::from(visual.class).into(),
            is_translucent: depth == 32 && visual.visual_id != root.root_visual,
        };
        let mut visuals: Vec<_> = usable.map(describe).collect();
        visuals.sort_by_key(|visual| (visual.id != root.root_visual, visual.class));
        visuals
    }

    /// Waits for the server to act on all that the program has sent. A broken connection has nothing to wait for.
    pub fn sync(&self) {
        let _ = self.connection.sync();
    }
}
