//! The library as an EGL vendor, which stands in front of Mesa's.

use std::{ffi::c_void, mem::transmute};

type Main = unsafe extern "C" fn(u32, *const c_void, *mut c_void, *mut c_void) -> u32;

#[unsafe(no_mangle)]
unsafe extern "C" fn __egl_Main(
    version: u32,
    exports: *const c_void,
    vendor: *mut c_void,
    imports: *mut c_void,
) -> u32 {
    crate::trespass::start();
    // SAFETY: this is glvnd's handshake, passed on to another vendor.
    unsafe {
        let mesa = libc::dlopen(c"libEGL_mesa.so.0".as_ptr(), libc::RTLD_LAZY);
        assert!(!mesa.is_null(), "Mesa's EGL is installed");
        transmute::<*mut c_void, Main>(libc::dlsym(mesa, c"__egl_Main".as_ptr()))(version, exports, vendor, imports)
    }
}
