//! glvnd, the library that routes a program's EGL, GLX and GL calls to a vendor's driver.

mod environment;
mod system;

pub use environment::{is_inside_run, variables_for_program, variables_for_server};
pub use system::{egl_drivers, vendor_libraries};

use mgpipe_egl::abi::{In, Name};
use std::ffi::{c_char, c_void};

/// A vendor's functions, which it fills in for glvnd: `__EGLapiImports`.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct EglImports {
    pub get_platform_display: Option<unsafe extern "C" fn(i32, usize, In<isize>) -> Name>,
    pub supports_api: Option<extern "C" fn(i32) -> u32>,
    pub vendor_string: Option<extern "C" fn(i32) -> *const c_char>,
    pub proc_address: Option<unsafe extern "C" fn(*const c_char) -> *const c_void>,
    pub dispatch_address: Option<unsafe extern "C" fn(*const c_char) -> *const c_void>,
    pub set_dispatch_index: Option<unsafe extern "C" fn(*const c_char, i32)>,
    /// For patching glvnd's stubs and for recognising native displays, which are all optional.
    pub optional: [usize; 5],
}

/// An opaque `__EGLvendorInfo` or `__GLXvendorInfo`, or null.
pub type Vendor = usize;

/// What glvnd offers a vendor: `__EGLapiExports`, as far as its version 0.2.
#[repr(C)]
pub struct EglExports {
    pub begin_call: extern "C" fn(),
    pub current_api: extern "C" fn() -> i32,
    pub current_vendor: extern "C" fn() -> Vendor,
    pub current_context: extern "C" fn() -> usize,
    pub current_display: extern "C" fn() -> usize,
    pub current_surface: extern "C" fn(i32) -> usize,
    pub dispatch_entry: extern "C" fn(Vendor, i32) -> *const c_void,
    pub set_error: extern "C" fn(i32),
    pub set_last_vendor: extern "C" fn(Vendor) -> u32,
    pub vendor_of_display: extern "C" fn(usize) -> Vendor,
    pub vendor_of_device: extern "C" fn(usize) -> Vendor,
    pub set_vendor_of_device: extern "C" fn(usize, Vendor) -> u32,
}

/// Defines the stubs that a vendor must supply for its extension functions, with `address` and `set_index` for glvnd.
///
/// A row ends with the function that, given the stub's index in glvnd's tables, finds where the call goes.
macro_rules! dispatch_stubs {
    ($($name:ident($($parameter:ident: $type:ty),*) -> $result:ty, $route:ident($($key:ident),*);)*) => {
        $(
            #[allow(non_snake_case, reason = "it is named after its function")]
            mod $name {
                pub static INDEX: std::sync::atomic::AtomicI32 = std::sync::atomic::AtomicI32::new(-1);
            }

            #[allow(non_snake_case, reason = "it is the API's name")]
            unsafe extern "C" fn $name($($parameter: $type),*) -> $result {
                mgpipe_files::realign_stack();
                type Function = unsafe extern "C" fn($($type),*) -> $result;
                let function = $route($name::INDEX.load(std::sync::atomic::Ordering::Relaxed), $($key),*);
                // SAFETY: a vendor's function of this name has this type, and the arguments are the program's own.
                function.map(|function| unsafe { std::mem::transmute::<*const c_void, Function>(function)($($parameter),*) }).unwrap_or_default()
            }
        )*

        pub unsafe extern "C" fn address(name: *const std::ffi::c_char) -> *const c_void {
            mgpipe_files::realign_stack();
            // SAFETY: glvnd passes a C string.
            match unsafe { std::ffi::CStr::from_ptr(name) }.to_str() {
                $(Ok(stringify!($name)) => $name as *const c_void,)*
                _ => std::ptr::null(),
            }
        }

        pub unsafe extern "C" fn set_index(name: *const std::ffi::c_char, index: i32) {
            mgpipe_files::realign_stack();
            // SAFETY: glvnd passes a C string.
            match unsafe { std::ffi::CStr::from_ptr(name) }.to_str() {
                $(Ok(stringify!($name)) => $name::INDEX.store(index, std::sync::atomic::Ordering::Relaxed),)*
                _ => {}
            }
        }
    };
}
pub(crate) use dispatch_stubs;
