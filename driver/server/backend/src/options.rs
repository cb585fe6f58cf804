//! What a shell tells a back end as it opens it.

use crate::Blob;
use std::{ffi::c_void, fmt, path::PathBuf, ptr::NonNull};

/// How to open a back end.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// What to pretend that the device lacks.
    pub disabled: Disabled,
    /// The window system to present through, if any.
    pub display: Option<NativeDisplay>,
    /// A folder for this peer's compiled shaders and pipelines, if they may be kept.
    pub cache_folder: Option<PathBuf>,
    /// Memory like that which clients share. Imports are offered only if the device takes this.
    pub trial_blob: Option<Blob>,
}

/// The kinds of driver, by what they need of an X server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DriverKind {
    /// It sends pixels, which any X server takes.
    Software,
    /// It needs NVIDIA's own X driver, or DRI3.
    Nvidia,
    /// It needs DRI3.
    OtherGpu,
}

impl Options {
    /// The window system, unless the driver cannot present to it. Some crash if they are so much as asked.
    /// Disabling `present_without_dri3` makes any driver like a GPU's.
    pub fn display_for(&self, driver: impl FnOnce() -> DriverKind) -> Option<NativeDisplay> {
        let Some(NativeDisplay::X11 { has_dri3: false, has_nv_glx, .. }) = self.display else { return self.display };
        let driver = if self.disabled.names("present_without_dri3") { DriverKind::OtherGpu } else { driver() };
        self.display.filter(|_| driver == DriverKind::Software || (driver == DriverKind::Nvidia && has_nv_glx))
    }
}

/// A shell's windows, as a server reaches them.
pub trait WindowSystem: Send {
    /// The window that a client's number names, if it is there now.
    fn find(&mut self, number: u64) -> Option<NativeWindow>;

    /// Waits for the window system to take in the frames that have been sent to it.
    fn sync(&mut self);
}

/// A way to find windows is enough where a frame has arrived by the time that it has been presented.
impl<Find: FnMut(u64) -> Option<NativeWindow> + Send> WindowSystem for Find {
    fn find(&mut self, number: u64) -> Option<NativeWindow> {
        self(number)
    }

    fn sync(&mut self) {}
}

/// The server's own connection to a window system. The shell keeps it open for as long as the back end lives.
#[derive(Clone, Copy, Debug)]
pub enum NativeDisplay {
    /// An X server.
    X11 {
        /// Xlib's `Display`.
        xlib: NonNull<c_void>,
        /// The `xcb_connection_t` under it.
        xcb: NonNull<c_void>,
        /// The screen's number.
        screen: i32,
        /// Whether it takes a GPU's buffers, which Xvfb and a forwarded display do not.
        has_dri3: bool,
        /// Whether NVIDIA's driver runs it, on this machine.
        has_nv_glx: bool,
    },
    /// Android's compositor.
    Android,
}

// SAFETY: the shell opens Xlib for use by threads, and XCB always is.
unsafe impl Send for NativeDisplay {}

/// A window of the [`NativeDisplay`], which the shell has resolved from a client's number.
#[derive(Clone, Copy, Debug)]
pub enum NativeWindow {
    /// An X window.
    X11 {
        /// The window's id.
        window: u32,
        /// The id of its visual.
        visual: u32,
    },
    /// An `ANativeWindow`.
    Android(NonNull<c_void>),
}

// SAFETY: an `ANativeWindow` may be used from any thread.
unsafe impl Send for NativeWindow {}

/// The names in `MGPIPE_DISABLE`: extensions and features to hide, so that their fallbacks run.
///
/// Letter case does not matter, and commas or white space part the names. `all` hides everything optional.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Disabled(Vec<String>);

impl Disabled {
    /// Reads a list of names.
    pub fn parse(list: &str) -> Self {
        let names = list.split(|letter: char| letter == ',' || letter.is_whitespace());
        Self(names.filter(|name| !name.is_empty()).map(str::to_owned).collect())
    }

    /// Whether the optional extension or feature `name` is hidden.
    pub fn hides(&self, name: &str) -> bool {
        self.names(name) || self.names("all")
    }

    /// Whether `name` itself is listed. For what `all` must spare, since no GL version works without it.
    pub fn names(&self, name: &str) -> bool {
        self.0.iter().any(|listed| listed.eq_ignore_ascii_case(name))
    }
}

impl fmt::Display for Disabled {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0.join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::{DriverKind::*, *};

    #[test]
    fn a_gpu_is_given_only_an_x_server_that_takes_its_buffers() {
        let admitted = |has_dri3, has_nv_glx| {
            let (xlib, xcb) = (NonNull::dangling(), NonNull::dangling());
            let display = Some(NativeDisplay::X11 { xlib, xcb, screen: 0, has_dri3, has_nv_glx });
            let options = Options { display, ..Options::default() };
            [Software, Nvidia, OtherGpu].map(|driver| options.display_for(|| driver).is_some())
        };
        assert_eq!(admitted(false, false), [true, false, false]);
        assert_eq!(admitted(false, true), [true, true, false]);
        assert_eq!(admitted(true, false), [true, true, true]);
    }
}
