//! `EGL_EXT_device_base`: the GPUs of one EGL driver.

use super::{egl::optional, owned_text};
use crate::Loader;
use mgpipe_backend::Gpu;
use std::{ffi::c_char, os::unix::fs::MetadataExt};

const EXTENSIONS: i32 = 0x3055;
const DEVICE: i32 = 0x322C;
const DRM_DEVICE_FILE: i32 = 0x3233;
const DEVICE_UUID: i32 = 0x335C;
const RENDERER: i32 = 0x335F;
const DRM_RENDER_NODE_FILE: i32 = 0x3377;

/// More devices than any host offers.
const LIST_LENGTH: usize = 256;

type QueryDevices = unsafe extern "system" fn(i32, *mut usize, &mut i32) -> u32;
type QueryDisplay = unsafe extern "system" fn(usize, i32, &mut usize) -> u32;
type QueryString = unsafe extern "system" fn(usize, i32) -> *const c_char;
type QueryBinary = unsafe extern "system" fn(usize, i32, i32, *mut u8, &mut i32) -> u32;

/// An `EGLDeviceEXT`.
#[derive(Clone, Copy, Debug)]
pub struct HostDevice(pub(super) usize);

impl HostDevice {
    /// Each that the driver has.
    ///
    /// # Safety
    /// `loader` must be EGL's, here and below.
    pub unsafe fn all(loader: Loader<'_>) -> Vec<Self> {
        let (mut devices, mut count) = ([0; LIST_LENGTH], 0);
        // SAFETY: the type is the specification's, and the list has the room stated.
        unsafe {
            if let Some(query) = optional::<QueryDevices>(loader, c"eglQueryDevicesEXT") {
                query(LIST_LENGTH as i32, devices.as_mut_ptr(), &mut count);
            }
        }
        devices.into_iter().take(count as usize).map(Self).collect()
    }

    /// The one that an initialised display is on.
    pub(crate) unsafe fn of(loader: Loader<'_>, display: &super::Display) -> Option<Self> {
        let mut device = 0;
        // SAFETY: the type is the specification's.
        let is_known = unsafe {
            optional::<QueryDisplay>(loader, c"eglQueryDisplayAttribEXT")?(display.handle, DEVICE, &mut device)
        };
        (is_known != 0 && device != 0).then_some(Self(device))
    }

    /// Which GPU it is. Many drivers have no name for it until there is a context.
    ///
    /// # Safety
    /// `loader` must be that of the device's driver.
    pub unsafe fn identify(self, loader: Loader<'_>) -> Gpu {
        // SAFETY: the type is the specification's, and EGL returns null or a C string.
        let query = |name| unsafe {
            let query = optional::<QueryString>(loader, c"eglQueryDeviceStringEXT");
            query.map(|query| owned_text(query(self.0, name))).unwrap_or_default()
        };
        let extensions = query(EXTENSIONS);
        let has = |extension| extensions.split_whitespace().any(|offered| offered == extension);
        let text = |extension, name| if has(extension) { query(name) } else { String::new() };
        let node = |extension, name| std::fs::metadata(text(extension, name)).map_or(0, |file| file.rdev());
        let mut uuid = [0; 16];
        // SAFETY: the type is the specification's, and the buffer has the room stated.
        unsafe {
            let query = optional::<QueryBinary>(loader, c"eglQueryDeviceBinaryEXT");
            if let Some(query) = query.filter(|_| has("EGL_EXT_device_persistent_id")) {
                query(self.0, DEVICE_UUID, uuid.len() as i32, uuid.as_mut_ptr(), &mut 0);
            }
        }
        let gpu = Gpu {
            name: text("EGL_EXT_device_query_name", RENDERER),
            kind: if has("EGL_MESA_device_software") { Gpu::SOFTWARE } else { Gpu::UNKNOWN },
            primary_node: node("EGL_EXT_device_drm", DRM_DEVICE_FILE),
            render_node: node("EGL_EXT_device_drm_render_node", DRM_RENDER_NODE_FILE),
            ..Gpu::default()
        };
        gpu.with_uuid(uuid)
    }
}
