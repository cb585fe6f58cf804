//! The C functions, each of which runs a safe function and records its error.

use crate::{
    abi::{In, Name, Out, contain},
    config, context, device, display, dma_buf,
    error::{self, Error, Result},
    image, surface, sync,
};
use std::{
    ffi::{CStr, c_char, c_void},
    os::fd::{IntoRawFd, OwnedFd},
    ptr,
};

/// Hands the macro `$with` every entry point, as `name(parameters) -> C result = safe function;`.
///
/// `In`, `Name`, `Out`, `c_char` and `c_void` must be in scope.
#[macro_export]
macro_rules! for_each_entry_point {
    ($with:ident) => {
        $with! {
            eglGetError() -> i32 = error::get_error;
            eglGetProcAddress(name: In<u8>) -> *const c_void = get_proc_address;

            eglGetDisplay(native: usize) -> Name = display::get_display;
            eglGetPlatformDisplay(platform: i32, native: usize, list: In<isize>) -> Name = display::get_platform_display;
            eglGetPlatformDisplayEXT(platform: i32, native: usize, list: In<i32>) -> Name = display::get_platform_display;
            eglInitialize(display: Name, major: Out<i32>, minor: Out<i32>) -> u32 = display::initialize;
            eglTerminate(display: Name) -> u32 = display::terminate;
            eglQueryString(display: Name, name: i32) -> *const c_char = display::query_string;

            eglQueryDevicesEXT(room: i32, devices: Out<Name>, count: Out<i32>) -> u32 = device::query_devices;
            eglQueryDeviceAttribEXT(device: Name, name: i32, value: Out<isize>) -> u32 = device::query_attribute;
            eglQueryDeviceStringEXT(device: Name, name: i32) -> *const c_char = device::query_string;
            eglQueryDisplayAttribEXT(display: Name, name: i32, value: Out<Name>) -> u32 = device::query_display_attribute;

            eglGetConfigs(display: Name, configs: Out<Name>, room: i32, count: Out<i32>) -> u32 = config::get_all;
            eglChooseConfig(display: Name, list: In<i32>, configs: Out<Name>, room: i32, count: Out<i32>) -> u32 = config::choose;
            eglGetConfigAttrib(display: Name, config: Name, name: i32, value: Out<i32>) -> u32 = config::get_attribute;

            eglBindAPI(api: i32) -> u32 = context::bind_api;
            eglQueryAPI() -> i32 = context::query_api;
            eglCreateContext(display: Name, config: Name, share: Name, list: In<i32>) -> Name = context::create;
            eglDestroyContext(display: Name, context: Name) -> u32 = context::destroy;
            eglQueryContext(display: Name, context: Name, name: i32, value: Out<i32>) -> u32 = context::query;
            eglMakeCurrent(display: Name, draw: Name, read: Name, context: Name) -> u32 = context::make_current;
            eglReleaseThread() -> u32 = context::release_thread;
            eglGetCurrentDisplay() -> Name = context::current_display;
            eglGetCurrentContext() -> Name = context::current_context;
            eglGetCurrentSurface(which: i32) -> Name = context::current_surface;
            eglWaitClient() -> u32 = context::wait_client;
            eglWaitGL() -> u32 = context::wait_client;
            eglWaitNative(engine: i32) -> u32 = context::wait_native;

            eglCreateWindowSurface(display: Name, config: Name, window: usize, list: In<i32>) -> Name = surface::create_window;
            eglCreatePlatformWindowSurface(display: Name, config: Name, window: usize, list: In<isize>) -> Name = surface::create_platform_window;
            eglCreatePlatformWindowSurfaceEXT(display: Name, config: Name, window: usize, list: In<i32>) -> Name = surface::create_platform_window;
            eglCreatePixmapSurface(display: Name, config: Name, pixmap: usize, list: In<i32>) -> Name = surface::create_pixmap;
            eglCreatePlatformPixmapSurface(display: Name, config: Name, pixmap: usize, list: In<isize>) -> Name = surface::create_platform_pixmap;
            eglCreatePlatformPixmapSurfaceEXT(display: Name, config: Name, pixmap: usize, list: In<i32>) -> Name = surface::create_platform_pixmap;
            eglCreatePbufferSurface(display: Name, config: Name, list: In<i32>) -> Name = surface::create_pbuffer;
            eglCreatePbufferFromClientBuffer(display: Name, kind: i32, buffer: usize, config: Name, list: In<i32>) -> Name = surface::create_from_client_buffer;
            eglDestroySurface(display: Name, surface: Name) -> u32 = surface::destroy;
            eglQuerySurface(display: Name, surface: Name, name: i32, value: Out<i32>) -> u32 = surface::query;
            eglSurfaceAttrib(display: Name, surface: Name, name: i32, value: i32) -> u32 = surface::set_attribute;
            eglBindTexImage(display: Name, surface: Name, buffer: i32) -> u32 = surface::bind_texture;
            eglReleaseTexImage(display: Name, surface: Name, buffer: i32) -> u32 = surface::release_texture;
            eglSwapInterval(display: Name, interval: i32) -> u32 = surface::swap_interval;
            eglSwapBuffers(display: Name, surface: Name) -> u32 = surface::swap;
            eglSwapBuffersWithDamageKHR(display: Name, surface: Name, boxes: In<i32>, count: i32) -> u32 = surface::swap_with_damage;
            eglSwapBuffersWithDamageEXT(display: Name, surface: Name, boxes: In<i32>, count: i32) -> u32 = surface::swap_with_damage;
            eglCopyBuffers(display: Name, surface: Name, pixmap: usize) -> u32 = surface::copy_buffers;

            eglCreateImage(display: Name, context: Name, target: i32, buffer: usize, list: In<isize>) -> Name = image::create;
            eglCreateImageKHR(display: Name, context: Name, target: i32, buffer: usize, list: In<i32>) -> Name = image::create;
            eglDestroyImage(display: Name, image: Name) -> u32 = image::destroy;
            eglDestroyImageKHR(display: Name, image: Name) -> u32 = image::destroy;
            eglQueryDmaBufFormatsEXT(display: Name, room: i32, formats: Out<u32>, count: Out<i32>) -> u32 = dma_buf::query_formats;
            eglQueryDmaBufModifiersEXT(display: Name, format: u32, room: i32, modifiers: Out<u64>, external_only: Out<u32>, count: Out<i32>) -> u32 = dma_buf::query_modifiers;
            eglExportDMABUFImageQueryMESA(display: Name, image: Name, format: Out<u32>, planes: Out<u32>, modifiers: Out<u64>) -> u32 = dma_buf::query_export;
            eglExportDMABUFImageMESA(display: Name, image: Name, descriptors: Out<i32>, strides: Out<u32>, offsets: Out<u32>) -> u32 = dma_buf::export;

            eglCreateSync(display: Name, kind: i32, list: In<isize>) -> Name = sync::create;
            eglCreateSyncKHR(display: Name, kind: i32, list: In<i32>) -> Name = sync::create_by_extension;
            eglDestroySync(display: Name, sync: Name) -> u32 = sync::destroy;
            eglDestroySyncKHR(display: Name, sync: Name) -> u32 = sync::destroy;
            eglClientWaitSync(display: Name, sync: Name, flags: i32, timeout: u64) -> i32 = sync::client_wait;
            eglClientWaitSyncKHR(display: Name, sync: Name, flags: i32, timeout: u64) -> i32 = sync::client_wait;
            eglSignalSyncKHR(display: Name, sync: Name, mode: i32) -> u32 = sync::signal;
            eglWaitSync(display: Name, sync: Name, flags: i32) -> u32 = sync::server_wait;
            eglWaitSyncKHR(display: Name, sync: Name, flags: i32) -> u32 = sync::server_wait;
            eglGetSyncAttrib(display: Name, sync: Name, name: i32, value: Out<isize>) -> u32 = sync::get_attribute;
            eglGetSyncAttribKHR(display: Name, sync: Name, name: i32, value: Out<i32>) -> u32 = sync::get_attribute;
            eglDupNativeFenceFDANDROID(display: Name, sync: Name) -> i32 = sync::duplicate_file;
        }
    };
}

/// A safe function's result, and how C receives it or its absence.
trait Returned {
    type C;
    fn to_c(result: Option<Self>) -> Self::C
    where
        Self: Sized;
}

macro_rules! returned {
    ($($rust:ty => $c:ty, $convert:expr;)*) => {$(
        impl Returned for $rust {
            type C = $c;

            fn to_c(result: Option<Self>) -> $c {
                $convert(result)
            }
        }
    )*};
}

returned! {
    () => u32, |result: Option<()>| result.is_some().into();
    i32 => i32, Option::unwrap_or_default;
    OwnedFd => i32, |file: Option<OwnedFd>| file.map_or(-1, IntoRawFd::into_raw_fd);
    Name => Name, Option::unwrap_or_default;
    &'static CStr => *const c_char, |text: Option<&CStr>| text.map_or(ptr::null(), CStr::as_ptr);
    *const c_void => *const c_void, Option::unwrap_or_default;
}

fn call<T: Returned>(name: &str, body: impl FnOnce() -> Result<T>) -> T::C {
    let result = contain(body).unwrap_or(Err(Error::BadAlloc));
    let error = result.as_ref().err().copied();
    if let Some(error) = error {
        tracing::debug!("{name} failed: {error:?}");
    }
    error::replace_latest(error);
    T::to_c(result.ok())
}

macro_rules! define {
    ($($name:ident($($parameter:ident: $type:ty),*) -> $result:ty = $body:path;)*) => {
        $(
            /// # Safety
            /// The arguments are what EGL's specification demands.
            #[allow(non_snake_case, reason = "it is EGL's name")]
            pub unsafe extern "C" fn $name($($parameter: $type),*) -> $result {
                call(stringify!($name), || $body($($parameter),*))
            }
        )*

        /// The C function with this name, of EGL or of GL.
        pub fn proc_address(name: &str) -> Option<*const c_void> {
            match name {
                $(stringify!($name) => Some($name as *const c_void),)*
                _ => mgpipe_gl::proc_address(name),
            }
        }
    };
}

for_each_entry_point!(define);

fn get_proc_address(name: In<u8>) -> Result<*const c_void> {
    Ok(proc_address(&name.text()).unwrap_or_default())
}
