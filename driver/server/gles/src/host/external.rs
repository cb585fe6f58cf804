//! Android's hardware buffers as the storage of buffers.

use super::Extensions;
use crate::{Loader, gl};
use std::{ffi::c_void, mem::transmute, ptr::NonNull};

type ClientBuffer = unsafe extern "system" fn(NonNull<c_void>) -> *mut c_void;
type Storage = unsafe extern "system" fn(u32, isize, usize, *mut c_void, u32);

const FLAGS: u32 =
    gl::MAP_READ_BIT | gl::MAP_WRITE_BIT | gl::MAP_PERSISTENT_BIT | gl::MAP_COHERENT_BIT | gl::DYNAMIC_STORAGE_BIT;

/// The functions of `EGL_ANDROID_get_native_client_buffer` and `GL_EXT_external_buffer`.
#[derive(Clone, Copy)]
pub struct ExternalBuffers(ClientBuffer, Storage);

impl ExternalBuffers {
    /// # Safety
    /// `loader` must give the functions of the driver that has these extensions.
    pub unsafe fn load(loader: Loader<'_>, extensions: Extensions) -> Option<Self> {
        let find = |name| Some(loader(name)).filter(|address| !address.is_null());
        extensions.contains(Extensions::EXTERNAL_BUFFER).then_some(())?;
        let (client_buffer, storage) =
            (find(c"eglGetNativeClientBufferANDROID")?, find(c"glBufferStorageExternalEXT")?);
        // SAFETY: those are the functions' types.
        Some(unsafe {
            Self(transmute::<*const c_void, ClientBuffer>(client_buffer), transmute::<*const c_void, Storage>(storage))
        })
    }

    /// Gives the buffer bound to `target` its storage.
    ///
    /// # Safety
    /// `hardware_buffer` must be an `AHardwareBuffer` of at least `size` bytes.
    pub unsafe fn attach(self, target: u32, hardware_buffer: NonNull<c_void>, size: u32) {
        // SAFETY: passed on to the caller.
        unsafe { (self.1)(target, 0, size as usize, (self.0)(hardware_buffer), FLAGS) }
    }
}
