//! `struct wl_egl_window`, as wayland-egl-backend.h declares it for drivers.

use std::ffi::{c_int, c_void};
use wayland_sys::client::wl_proxy;

/// The layout has had this version since libwayland 1.15. Before that, its first word was a pointer.
pub const VERSION: isize = 3;

#[repr(C)]
pub struct EglWindow {
    pub version: isize,
    pub size: [c_int; 2],
    /// How far the latest resize moves the top left corner.
    pub offset: [c_int; 2],
    pub attached_size: [c_int; 2],
    /// The driver's own, which the callbacks are given.
    pub private: *const c_void,
    pub on_resize: Option<unsafe extern "C" fn(*const EglWindow, *const c_void)>,
    pub on_destroy: Option<unsafe extern "C" fn(*const c_void)>,
    pub surface: *mut wl_proxy,
}
