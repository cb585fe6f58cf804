//! Stubs for the extension functions that glvnd does not know. Each finds the vendor that the call is for.

use crate::glvnd::Vendor;
use std::{
    ffi::{c_int, c_ulong, c_void},
    sync::OnceLock,
};

/// What glvnd offers a vendor: `__GLXapiExports`.
#[repr(C)]
pub struct Exports {
    vendor_of_screen: extern "C" fn(usize, c_int) -> Vendor,
    current_vendor: extern "C" fn() -> Vendor,
    dispatch_entry: extern "C" fn(Vendor, c_int) -> *const c_void,
    /// The current context, and the mappings that only functions which create objects need.
    unused: [usize; 9],
    vendor_of_drawable: extern "C" fn(usize, c_ulong) -> Vendor,
}

pub static GLVND: OnceLock<&'static Exports> = OnceLock::new();

fn route(index: c_int, vendor_of: impl FnOnce(&Exports) -> Vendor) -> Option<*const c_void> {
    let glvnd = GLVND.get()?;
    let vendor = Some(vendor_of(glvnd)).filter(|&vendor| vendor != 0)?;
    Some((glvnd.dispatch_entry)(vendor, index)).filter(|function| !function.is_null())
}

fn by_screen(index: c_int, display: usize, screen: c_int) -> Option<*const c_void> {
    route(index, |glvnd| (glvnd.vendor_of_screen)(display, screen))
}

fn by_drawable(index: c_int, display: usize, drawable: c_ulong) -> Option<*const c_void> {
    route(index, |glvnd| (glvnd.vendor_of_drawable)(display, drawable))
}

fn by_context(index: c_int) -> Option<*const c_void> {
    route(index, |glvnd| (glvnd.current_vendor)())
}

// Every pointer is a `usize` here, as it is only passed on.
crate::glvnd::dispatch_stubs! {
    glXSwapIntervalEXT(display: usize, drawable: c_ulong, interval: c_int) -> (), by_drawable(display, drawable);
    glXBindTexImageEXT(display: usize, drawable: c_ulong, buffer: c_int, list: usize) -> (), by_drawable(display, drawable);
    glXReleaseTexImageEXT(display: usize, drawable: c_ulong, buffer: c_int) -> (), by_drawable(display, drawable);
    glXSwapIntervalSGI(interval: c_int) -> c_int, by_context();
    glXSwapIntervalMESA(interval: c_int) -> c_int, by_context();
    glXGetSwapIntervalMESA() -> c_int, by_context();
    glXQueryRendererIntegerMESA(display: usize, screen: c_int, index: c_int, name: c_int, values: usize) -> c_int, by_screen(display, screen);
    glXQueryRendererStringMESA(display: usize, screen: c_int, index: c_int, name: c_int) -> usize, by_screen(display, screen);
    glXQueryCurrentRendererIntegerMESA(name: c_int, values: usize) -> c_int, by_context();
    glXQueryCurrentRendererStringMESA(name: c_int) -> usize, by_context();
}
