//! The library as an EGL vendor, which stands in front of Mesa's. It can add devices, all of which are llvmpipe.

use crate::{OTHER_GPUS, OtherGpu};
use std::{
    ffi::{CStr, c_char, c_void},
    mem::transmute,
    ptr,
    sync::{
        OnceLock,
        atomic::{AtomicUsize, Ordering},
    },
};

const EXTENSIONS: i32 = 0x3055;
const PLATFORM_DEVICE: u32 = 0x313F;
const PLATFORM_SURFACELESS: u32 = 0x31DD;
const RENDERER: i32 = 0x335F;
const DRM_RENDER_NODE_FILE: i32 = 0x3377;

type Main = unsafe extern "C" fn(u32, *const c_void, *mut c_void, *mut Imports) -> u32;

/// The start of `__EGLapiImports`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Imports {
    get_display: unsafe extern "C" fn(u32, usize, *const isize) -> usize,
    others: [usize; 2],
    lookup: unsafe extern "C" fn(*const c_char) -> *const c_void,
}

static MESA: OnceLock<Imports> = OnceLock::new();
/// The device of the latest display. A device is its place in [`OTHER_GPUS`], from 1.
static OPENED: AtomicUsize = AtomicUsize::new(1);

#[unsafe(no_mangle)]
unsafe extern "C" fn __egl_Main(
    version: u32,
    exports: *const c_void,
    vendor: *mut c_void,
    imports: *mut Imports,
) -> u32 {
    crate::trespass::start();
    // SAFETY: this is glvnd's handshake, passed on to another vendor, which fills in the table.
    unsafe {
        let mesa = libc::dlopen(c"libEGL_mesa.so.0".as_ptr(), libc::RTLD_LAZY);
        assert!(!mesa.is_null(), "Mesa's EGL is installed");
        let main = transmute::<*mut c_void, Main>(libc::dlsym(mesa, c"__egl_Main".as_ptr()));
        let answer = main(version, exports, vendor, imports);
        if crate::has_other_gpus() {
            *imports = Imports { get_display, lookup, ..*MESA.get_or_init(|| *imports) };
        }
        answer
    }
}

fn played(device: usize) -> &'static OtherGpu {
    &OTHER_GPUS[device - 1]
}

unsafe extern "C" fn get_display(platform: u32, native: usize, attributes: *const isize) -> usize {
    OPENED.store(if platform == PLATFORM_DEVICE { native } else { 1 }, Ordering::Relaxed);
    crate::layer::trace(&format!("EGL opened {:?}", played(OPENED.load(Ordering::Relaxed)).name));
    // SAFETY: the list is the caller's.
    unsafe { (MESA.wait().get_display)(PLATFORM_SURFACELESS, 0, attributes) }
}

unsafe extern "C" fn lookup(name: *const c_char) -> *const c_void {
    // SAFETY: the name is a C string.
    unsafe {
        match CStr::from_ptr(name).to_bytes() {
            b"eglQueryDevicesEXT" => query_devices as _,
            b"eglQueryDeviceStringEXT" => query_string as _,
            b"eglQueryDisplayAttribEXT" => query_display as _,
            _ => (MESA.wait().lookup)(name),
        }
    }
}

extern "C" fn query_devices(_room: i32, devices: &mut [usize; OTHER_GPUS.len()], count: &mut i32) -> u32 {
    (*devices, *count) = (std::array::from_fn(|index| index + 1), OTHER_GPUS.len() as i32);
    1
}

extern "C" fn query_string(device: usize, name: i32) -> *const c_char {
    match name {
        EXTENSIONS => c"EGL_EXT_device_drm_render_node EGL_EXT_device_query_name".as_ptr(),
        RENDERER => played(device).name.as_ptr(),
        DRM_RENDER_NODE_FILE => played(device).node.as_ptr(),
        _ => ptr::null(),
    }
}

extern "C" fn query_display(_display: usize, _name: i32, device: &mut usize) -> u32 {
    *device = OPENED.load(Ordering::Relaxed);
    1
}
