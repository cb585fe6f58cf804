//! The glvnd vendor for EGL.

mod dispatch;
mod platforms;

use crate::glvnd::{EglExports, EglImports, Vendor};
use mgpipe_egl::entry;
use mgpipe_registry::egl;
use std::{
    ffi::{CStr, c_char, c_void},
    ptr,
};

/// `__EGL_VENDOR_STRING_PLATFORM_EXTENSIONS`.
const PLATFORM_EXTENSIONS: i32 = 0;

/// glvnd's handshake. The major version of its interface is in the upper half of `version`.
#[unsafe(no_mangle)]
extern "C" fn __egl_Main(version: u32, exports: &'static EglExports, _: Vendor, imports: &mut EglImports) -> u32 {
    mgpipe_files::realign_stack();
    if version >> 16 != 0 || mgpipe_posix::is_server() {
        return 0;
    }
    // A bad setting is reported when a display is initialised, where it can fail the call.
    let _ = crate::host::start();
    mgpipe_egl::install(&platforms::Linux);
    dispatch::GLVND.get_or_init(|| exports);
    imports.get_platform_display = Some(entry::eglGetPlatformDisplay);
    imports.supports_api = Some(supports_api);
    imports.vendor_string = Some(vendor_string);
    imports.proc_address = Some(proc_address);
    imports.dispatch_address = Some(dispatch::address);
    imports.set_dispatch_index = Some(dispatch::set_index);
    1
}

extern "C" fn supports_api(api: i32) -> u32 {
    [egl::OPENGL_ES_API, egl::OPENGL_API].contains(&api).into()
}

extern "C" fn vendor_string(name: i32) -> *const c_char {
    if name == PLATFORM_EXTENSIONS { platforms::PLATFORM_EXTENSIONS.as_ptr() } else { ptr::null() }
}

unsafe extern "C" fn proc_address(name: *const c_char) -> *const c_void {
    mgpipe_files::realign_stack();
    // SAFETY: glvnd passes a C string.
    unsafe { CStr::from_ptr(name) }.to_str().ok().and_then(entry::proc_address).unwrap_or_default()
}
