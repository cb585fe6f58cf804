//! Stubs for the extension functions that glvnd does not know. Each finds the vendor of its first argument, which may
//! be another vendor than us, and calls that one's function.

use crate::glvnd::{EglExports, Vendor};
use mgpipe_registry::egl;
use std::{ffi::c_void, sync::OnceLock};

pub static GLVND: OnceLock<&'static EglExports> = OnceLock::new();

/// Where a call goes. `unknown` is the error if it can go nowhere.
fn route(index: i32, vendor_of: impl FnOnce(&EglExports) -> Vendor, unknown: i32) -> Option<*const c_void> {
    let glvnd = GLVND.get()?;
    (glvnd.begin_call)();
    let vendor = vendor_of(glvnd);
    let function = (vendor != 0).then(|| (glvnd.dispatch_entry)(vendor, index)).filter(|function| !function.is_null());
    if function.is_none() {
        (glvnd.set_error)(unknown);
    }
    function.filter(|_| (glvnd.set_last_vendor)(vendor) != 0)
}

fn by_display(index: i32, display: usize) -> Option<*const c_void> {
    route(index, |glvnd| (glvnd.vendor_of_display)(display), egl::BAD_DISPLAY)
}

fn by_device(index: i32, device: usize) -> Option<*const c_void> {
    route(index, |glvnd| (glvnd.vendor_of_device)(device), egl::BAD_DEVICE_EXT)
}

/// A descriptor, which is -1 if the call fails.
#[repr(transparent)]
struct SyncFile(i32);

impl Default for SyncFile {
    fn default() -> Self {
        Self(-1)
    }
}

// Every pointer is a `usize` here, as it is only passed on.
crate::glvnd::dispatch_stubs! {
    eglQueryDeviceAttribEXT(device: usize, name: i32, value: usize) -> u32, by_device(device);
    eglQueryDeviceStringEXT(device: usize, name: i32) -> usize, by_device(device);
    eglSwapBuffersWithDamageKHR(display: usize, surface: usize, boxes: usize, count: i32) -> u32, by_display(display);
    eglSwapBuffersWithDamageEXT(display: usize, surface: usize, boxes: usize, count: i32) -> u32, by_display(display);
    eglCreateImageKHR(display: usize, context: usize, target: i32, buffer: usize, list: usize) -> usize, by_display(display);
    eglDestroyImageKHR(display: usize, image: usize) -> u32, by_display(display);
    eglQueryDmaBufFormatsEXT(display: usize, room: i32, formats: usize, count: usize) -> u32, by_display(display);
    eglQueryDmaBufModifiersEXT(display: usize, format: u32, room: i32, modifiers: usize, external_only: usize, count: usize) -> u32, by_display(display);
    eglExportDMABUFImageQueryMESA(display: usize, image: usize, format: usize, planes: usize, modifiers: usize) -> u32, by_display(display);
    eglExportDMABUFImageMESA(display: usize, image: usize, descriptors: usize, strides: usize, offsets: usize) -> u32, by_display(display);
    eglDupNativeFenceFDANDROID(display: usize, sync: usize) -> SyncFile, by_display(display);
    eglCreateSyncKHR(display: usize, kind: i32, list: usize) -> usize, by_display(display);
    eglDestroySyncKHR(display: usize, sync: usize) -> u32, by_display(display);
    eglClientWaitSyncKHR(display: usize, sync: usize, flags: i32, timeout: u64) -> i32, by_display(display);
    eglSignalSyncKHR(display: usize, sync: usize, mode: i32) -> u32, by_display(display);
    eglWaitSyncKHR(display: usize, sync: usize, flags: i32) -> u32, by_display(display);
    eglGetSyncAttribKHR(display: usize, sync: usize, name: i32, value: usize) -> u32, by_display(display);
}
