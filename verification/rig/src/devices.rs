//! The real back ends, on the system's drivers and with no window.

use libloading::Library;
use mgpipe_backend::{Backend, Disabled, Options};
use std::{
    ffi::{c_char, c_void},
    ptr::NonNull,
};

/// The names that [`open`] takes.
pub const BACKENDS: [&str; 2] = ["gles", "vulkan"];

/// A function of a library, which stays loaded.
fn entry_point(library: &str, name: &str) -> *mut c_void {
    // SAFETY: the system's graphics loaders are fit to be loaded, and the symbol is taken only as an address.
    unsafe {
        let library = Box::leak(Box::new(Library::new(library).expect("the driver is installed")));
        *library.get(name).expect("the loader has its entry point")
    }
}

/// Opens a back end, hiding what `disabled` names.
pub fn open(backend: &str, disabled: &Disabled) -> Box<dyn Backend> {
    let options = Options { disabled: disabled.clone(), ..Options::default() };
    if backend == "gles" {
        type Lookup = unsafe extern "C" fn(*const c_char) -> *const c_void;
        let address = entry_point("libEGL.so.1", "eglGetProcAddress");
        // SAFETY: that is the function's type, and it gives the functions of one EGL, which stays loaded.
        unsafe {
            let lookup = std::mem::transmute::<*mut c_void, Lookup>(address);
            mgpipe_gles::open(&|name| lookup(name.as_ptr()), None, &options).expect("OpenGL ES works").0
        }
    } else {
        let loader = NonNull::new(entry_point("libvulkan.so.1", "vkGetInstanceProcAddr")).expect("it is not null");
        // SAFETY: that is the Vulkan loader's entry point, and the loader stays loaded.
        let driver = unsafe { mgpipe_vulkan::Driver::load(loader) }.expect("Vulkan has a device");
        let hardware = driver.gpus().iter().position(|gpu| !gpu.is_software());
        driver.open(hardware.unwrap_or(0), &options).expect("Vulkan works")
    }
}
