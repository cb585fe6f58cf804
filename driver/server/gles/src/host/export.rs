//! `EGL_MESA_image_dma_buf_export`.

use super::{Display, HostContext, egl::optional, owned_text};
use crate::Loader;
use mgpipe_backend::Disabled;
use mgpipe_core::resource::ImageLayout;
use std::{
    ffi::c_char,
    os::{
        fd::{FromRawFd, OwnedFd},
        unix::fs::MetadataExt,
    },
    ptr,
};

const GL_TEXTURE_2D: u32 = 0x30B1;
const DEVICE: i32 = 0x322C;
/// `EGL_DRM_DEVICE_FILE_EXT` and `EGL_DRM_RENDER_NODE_FILE_EXT`.
const NODE_FILES: [i32; 2] = [0x3233, 0x3377];
const PLANES: usize = 4;

type Create = unsafe extern "system" fn(usize, HostContext, u32, usize, *const i32) -> usize;
type Destroy = unsafe extern "system" fn(usize, usize) -> u32;
type Describe = unsafe extern "system" fn(usize, usize, &mut u32, &mut u32, *mut u64) -> u32;
type Share = unsafe extern "system" fn(usize, usize, *mut i32, *mut u32, *mut u32) -> u32;
type QueryDisplay = unsafe extern "system" fn(usize, i32, &mut usize) -> u32;
type QueryDevice = unsafe extern "system" fn(usize, i32) -> *const c_char;

pub struct Exports {
    display: usize,
    images: (Create, Describe, Share, Destroy),
    /// The numbers of the GPU's device nodes, where they are known.
    pub nodes: Vec<u64>,
}

impl Exports {
    /// # Safety
    /// `loader` must give the functions of the display's driver.
    pub unsafe fn load(loader: Loader<'_>, display: &Display, disabled: &Disabled) -> Option<Self> {
        let has = |name| display.has(name) && !disabled.hides(name);
        (has("EGL_MESA_image_dma_buf_export") && has("EGL_KHR_gl_texture_2D_image")).then_some(())?;
        // SAFETY: the types are those of the extensions' texts, and EGL returns null or a C string.
        unsafe {
            let node = |name| {
                let mut device = 0;
                (optional::<QueryDisplay>(loader, c"eglQueryDisplayAttribEXT")?(display.handle, DEVICE, &mut device)
                    != 0)
                    .then_some(())?;
                let path = owned_text(optional::<QueryDevice>(loader, c"eglQueryDeviceStringEXT")?(device, name));
                Some(std::fs::metadata(path).ok()?.rdev())
            };
            Some(Self {
                display: display.handle,
                images: (
                    optional(loader, c"eglCreateImageKHR")?,
                    optional(loader, c"eglExportDMABUFImageQueryMESA")?,
                    optional(loader, c"eglExportDMABUFImageMESA")?,
                    optional(loader, c"eglDestroyImageKHR")?,
                ),
                nodes: NODE_FILES.into_iter().filter_map(node).collect(),
            })
        }
    }

    /// The dma-buf of a complete 2D texture, with its DRM format and its layout, if one holds all of its planes.
    pub fn texture(&self, context: HostContext, name: u32) -> Option<(OwnedFd, u32, ImageLayout)> {
        let (create, describe, share, destroy) = self.images;
        let (mut format, mut layout, mut modifiers, mut numbers) =
            (0, ImageLayout::default(), [0; PLANES], [-1; PLANES]);
        // SAFETY: EGL checks its handles, and each list has room for the planes that it has counted.
        let is_shared = unsafe {
            let image =
                Some(create(self.display, context, GL_TEXTURE_2D, name as usize, ptr::null())).filter(|&it| it != 0)?;
            let is_shared = describe(self.display, image, &mut format, &mut layout.planes, ptr::null_mut()) != 0
                && layout.planes as usize <= PLANES
                && describe(self.display, image, &mut format, &mut layout.planes, modifiers.as_mut_ptr()) != 0
                && share(
                    self.display,
                    image,
                    numbers.as_mut_ptr(),
                    layout.strides.as_mut_ptr(),
                    layout.offsets.as_mut_ptr(),
                ) != 0;
            // The texture keeps the storage.
            destroy(self.display, image);
            is_shared
        };
        // A plane with no descriptor of its own lies in an earlier one's.
        // SAFETY: the others are new, and ours to close.
        let mut files = numbers.map(|number| (number >= 0).then(|| unsafe { std::fs::File::from_raw_fd(number) }));
        let inode = |file: &std::fs::File| file.metadata().ok().map(|metadata| metadata.ino());
        let first = files[0].take().filter(|_| is_shared)?;
        let is_whole = files.iter().flatten().all(|other| inode(other) == inode(&first));
        is_whole.then(|| (first.into(), format, ImageLayout { modifier: modifiers[0], ..layout }))
    }
}
