//! GL and EGL as a program sees them, through the system's `libEGL.so.1`. Nothing here comes from mgpipe.
//!
//! Names drop their prefix: `gl::Clear(gl::COLOR_BUFFER_BIT)`. Every function is as unsafe as its C original, and
//! panics if the driver lacks it.

use libloading::Library;
use std::{
    ffi::{CStr, c_char, c_void},
    sync::LazyLock,
};

/// The address of a GL or EGL function, or null.
pub fn address(name: &CStr) -> *const c_void {
    type GetProcAddress = unsafe extern "C" fn(*const c_char) -> *const c_void;
    static EGL: LazyLock<(Library, GetProcAddress)> = LazyLock::new(|| {
        // SAFETY: loading libEGL is what every GL program does.
        let library = unsafe { Library::new("libEGL.so.1") }.expect("libEGL.so.1 is installed");
        // SAFETY: this is the function's signature, and the library is kept beside it.
        let function = *unsafe { library.get(b"eglGetProcAddress") }.expect("libEGL exports eglGetProcAddress");
        (library, function)
    });
    // What libEGL exports is taken from there, as `eglGetProcAddress` would clear the error that `eglGetError` is for.
    // SAFETY: the name is a C string, and the symbol is only used as an address.
    unsafe { EGL.0.get(name).map_or_else(|_| EGL.1(name.as_ptr()), |symbol| *symbol) }
}

macro_rules! entry {
    ($symbol:literal $name:ident($($parameter:ident: $type:ty),*) -> $result:ty) => {
        #[inline]
        pub unsafe fn $name($($parameter: $type),*) -> $result {
            // SAFETY: the registry gives this signature, and the caller keeps the function's contract.
            unsafe { std::mem::transmute::<*const c_void, unsafe extern "C" fn($($type),*) -> $result>(crate::find($symbol))($($parameter),*) }
        }
    };
}

#[doc(hidden)]
pub fn find(name: &CStr) -> *const c_void {
    let address = address(name);
    assert!(!address.is_null(), "the driver has no {name:?}");
    address
}

/// Every version and extension of OpenGL and OpenGL ES.
#[allow(non_snake_case, non_upper_case_globals, clippy::all, reason = "the registry's names and signatures")]
pub mod gl {
    use std::ffi::{c_char, c_void};
    include!(concat!(env!("OUT_DIR"), "/gl.rs"));
}

/// Every version and extension of EGL.
#[allow(non_snake_case, non_upper_case_globals, clippy::all, reason = "the registry's names and signatures")]
pub mod egl {
    use std::ffi::{c_char, c_void};
    include!(concat!(env!("OUT_DIR"), "/egl.rs"));
}
