//! libgbm's functions, and the structures that gbm_backend_abi.h declares for its back ends.

use mgpipe_posix::Library;
use std::{
    ffi::{c_int, c_void},
    sync::LazyLock,
};

/// The address of a `gbm_bo`, or 0.
pub type Bo = usize;

/// `GBM_BO_IMPORT_FD_MODIFIER`, `GBM_BO_USE_LINEAR` and `GBM_BO_TRANSFER_WRITE`.
pub const IMPORT_WITH_MODIFIER: u32 = 0x5504;
pub const USE_LINEAR: u32 = 1 << 4;
pub const MAP_FOR_WRITING: u32 = 1 << 1;

/// What libgbm's `gbm_surface_*` functions call. Their first argument is a `gbm_surface`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct SurfaceFunctions {
    pub lock_front_buffer: unsafe extern "C" fn(usize) -> Bo,
    pub release_buffer: unsafe extern "C" fn(usize, Bo),
    pub has_free_buffers: unsafe extern "C" fn(usize) -> c_int,
    pub destroy: unsafe extern "C" fn(usize),
}

#[repr(C)]
pub struct Device {
    _marker: usize,
    _backend: usize,
    _version: u32,
    pub descriptor: c_int,
    _name: usize,
    /// Those of the device and of its buffers, and the one that makes a surface.
    _functions: [usize; 17],
    pub surfaces: SurfaceFunctions,
}

#[repr(C)]
pub struct Surface {
    pub device: *mut Device,
    pub size: [u32; 2],
    pub format: u32,
    pub usage: u32,
    pub modifiers: *const u64,
    pub modifier_count: u32,
}

/// `struct gbm_import_fd_modifier_data`.
#[repr(C)]
pub struct Import {
    pub size: [u32; 2],
    pub format: u32,
    pub planes: u32,
    pub descriptors: [c_int; 4],
    pub strides: [u32; 4],
    pub offsets: [u32; 4],
    pub modifier: u64,
}

mgpipe_posix::library_functions! {
    pub struct Functions {
        create = c"gbm_bo_create": fn(usize, u32, u32, u32, u32) -> Bo;
        import = c"gbm_bo_import": fn(usize, u32, &mut Import, u32) -> Bo;
        map = c"gbm_bo_map": fn(Bo, u32, u32, u32, u32, u32, &mut u32, &mut *mut c_void) -> *mut u8;
        unmap = c"gbm_bo_unmap": fn(Bo, *mut c_void);
        destroy = c"gbm_bo_destroy": fn(Bo);
    }
}

/// The program has loaded the library already, to make its device.
pub fn functions() -> Result<&'static Functions, String> {
    static LOADED: LazyLock<Result<Functions, String>> = LazyLock::new(|| {
        // SAFETY: the library is libgbm, whose functions have the declared types.
        unsafe {
            let library = Library::load("libgbm.so.1")?;
            // This came after the layout of the structures had been fixed.
            library.address(c"gbm_bo_create_with_modifiers2").ok_or("libgbm is older than Mesa 21.3")?;
            Functions::load(&[library])
        }
    });
    LOADED.as_ref().map_err(String::clone)
}
