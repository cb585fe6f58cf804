//! The little of Xlib that XCB cannot stand in for.

use mgpipe_posix::{Library, library_functions};
use std::{
    ffi::{CStr, c_char, c_int, c_long, c_ulong, c_void},
    ptr,
    sync::LazyLock,
};

/// The address of an Xlib `Display` that is open. It comes from the program, which vouches for that.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Display(usize);

/// `XVisualInfo`.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct VisualInfo {
    visual: usize,
    pub id: c_ulong,
    pub screen: c_int,
    depth_and_class: [c_int; 2],
    masks: [c_ulong; 3],
    colormap_size_and_bits: [c_int; 2],
}

/// `XErrorEvent`.
#[repr(C)]
pub struct ErrorEvent {
    kind: c_int,
    display: Display,
    resource: c_ulong,
    serial: c_ulong,
    codes: [u8; 3],
}

impl ErrorEvent {
    pub fn new(code: u8, major_opcode: u8, minor_opcode: u8) -> Self {
        Self { kind: 0, display: Display(0), resource: 0, serial: 0, codes: [code, major_opcode, minor_opcode] }
    }
}

type ErrorHandler = unsafe extern "C" fn(Display, &mut ErrorEvent) -> c_int;
pub type CloseHook = extern "C" fn(Display, usize) -> c_int;

const VISUAL_ID_MASK: c_long = 1;
const VISUAL_SCREEN_MASK: c_long = 2;

library_functions! {
    struct Xlib {
        display_string = c"XDisplayString": fn(Display) -> *const c_char;
        default_screen = c"XDefaultScreen": fn(Display) -> c_int;
        xcb_connection = c"XGetXCBConnection": fn(Display) -> *mut c_void;
        visual_info = c"XGetVisualInfo": fn(Display, c_long, &VisualInfo, &mut c_int) -> *mut VisualInfo;
        next_request = c"XNextRequest": fn(Display) -> c_ulong;
        sync = c"XSync": fn(Display, c_int) -> c_int;
        set_error_handler = c"XSetErrorHandler": fn(Option<ErrorHandler>) -> ErrorHandler;
        add_extension = c"XAddExtension": fn(Display) -> *const c_int;
        set_close_hook = c"XESetCloseDisplay": fn(Display, c_int, CloseHook) -> usize;
    }
}

fn xlib() -> Result<&'static Xlib, String> {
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

impl Display {
    /// # Safety
    /// `address` is a `Display`, which stays open for as long as the result is used.
    pub unsafe fn at(address: usize) -> Self {
        Self(address)
    }

    pub fn parts(self) -> Result<Parts, String> {
        let xlib = xlib()?;
        // SAFETY: the display is open, and its name is a C string.
        unsafe {
            Ok(Parts {
                xcb: (xlib.xcb_connection)(self),
                screen: (xlib.default_screen)(self) as usize,
                name: CStr::from_ptr((xlib.display_string)(self)).to_string_lossy().into_owned(),
            })
        }
    }

    /// A description of a visual for the program to free, or null.
    pub fn visual_info(self, screen: c_int, id: u32) -> *mut VisualInfo {
        let wanted = VisualInfo { id: id.into(), screen, ..VisualInfo::default() };
        // SAFETY: the display is open.
        xlib().map_or(ptr::null_mut(), |xlib| unsafe {
            (xlib.visual_info)(self, VISUAL_ID_MASK | VISUAL_SCREEN_MASK, &wanted, &mut 0)
        })
    }

    /// Has `hook` called as the display is closed.
    pub fn on_close(self, hook: CloseHook) {
        let Ok(xlib) = xlib() else { return };
        // SAFETY: the display is open, and an extension's codes begin with its number.
        unsafe {
            if let Some(&extension) = (xlib.add_extension)(self).as_ref() {
                (xlib.set_close_hook)(self, extension, hook);
            }
        }
    }

    /// Calls the program's error handler.
    pub fn raise(self, event: ErrorEvent) {
        let Ok(xlib) = xlib() else { return };
        // SAFETY: the display is open. Xlib has no way to read the handler but to replace it, and it is never null.
        unsafe {
            // Toolkits match an error to their own code by its serial, so it gets that of a real request.
            let serial = (xlib.next_request)(self);
            (xlib.sync)(self, 0);
            let handler = (xlib.set_error_handler)(None);
            (xlib.set_error_handler)(Some(handler));
            handler(self, &mut ErrorEvent { display: self, serial, ..event });
        }
    }
}
