//! The host's extensions that take descriptors: of dma-bufs, sync files, opaque memory and semaphores.

use super::{Display, Gl, functions};
use crate::{Loader, gl};
use mgpipe_backend::Disabled;
use mgpipe_core::{
    limits::MODIFIERS,
    resource::{IMPLICIT_MODIFIER, ImageLayout},
    sharing::{Sharing, SharingSupport},
};
use mgpipe_registry::{DMA_BUF_PLANE_ATTRIBUTES, egl};
use std::{
    os::fd::{AsRawFd, BorrowedFd, FromRawFd, IntoRawFd, OwnedFd},
    ptr,
};

functions! {
    DmaBufs, "";
    unsafe eglQueryDmaBufModifiersEXT(display: usize, format: u32, room: u32, modifiers: *mut u64, external_only: *mut u32, count: &mut u32) -> u32;
    unsafe eglCreateImageKHR(display: usize, context: usize, target: i32, buffer: usize, attributes: *const i32) -> usize;
    safe eglDestroyImageKHR(display: usize, image: usize) -> u32;
    unsafe glEGLImageTargetTexStorageEXT(target: u32, image: usize, attributes: *const i32);
}

functions! {
    SyncFiles, "egl";
    unsafe CreateSyncKHR(display: usize, kind: i32, attributes: *const i32) -> usize;
    safe WaitSyncKHR(display: usize, sync: usize, flags: i32) -> i32;
    safe DupNativeFenceFDANDROID(display: usize, sync: usize) -> i32;
    safe DestroySyncKHR(display: usize, sync: usize) -> u32;
}

functions! {
    Identity, "gl";
    safe GetUnsignedBytevEXT(name: u32, bytes: &mut [u8; 16]);
    safe GetUnsignedBytei_vEXT(name: u32, index: u32, bytes: &mut [u8; 16]);
}

functions! {
    MemoryObjects, "gl";
    unsafe CreateMemoryObjectsEXT(count: u32, names: *mut u32);
    unsafe DeleteMemoryObjectsEXT(count: u32, names: *const u32);
    safe MemoryObjectParameterivEXT(memory: u32, name: u32, value: &u32);
    unsafe ImportMemoryFdEXT(memory: u32, bytes: u64, kind: u32, descriptor: i32);
    safe BufferStorageMemEXT(target: u32, size: usize, memory: u32, offset: u64);
    safe TexStorageMem2DEXT(target: u32, levels: u32, format: u32, width: u32, height: u32, memory: u32, offset: u64);
    safe TexStorageMem3DEXT(target: u32, levels: u32, format: u32, width: u32, height: u32, depth: u32, memory: u32, offset: u64);
    safe TexStorageMem2DMultisampleEXT(target: u32, samples: u32, format: u32, width: u32, height: u32, is_fixed: bool, memory: u32, offset: u64);
    safe TexStorageMem3DMultisampleEXT(target: u32, samples: u32, format: u32, width: u32, height: u32, depth: u32, is_fixed: bool, memory: u32, offset: u64);
}

functions! {
    Semaphores, "gl";
    unsafe GenSemaphoresEXT(count: u32, names: *mut u32);
    unsafe DeleteSemaphoresEXT(count: u32, names: *const u32);
    unsafe ImportSemaphoreFdEXT(semaphore: u32, kind: u32, descriptor: i32);
    unsafe WaitSemaphoreEXT(semaphore: u32, buffer_count: u32, buffers: *const u32, texture_count: u32, textures: *const u32, layouts: *const u32);
    unsafe SignalSemaphoreEXT(semaphore: u32, buffer_count: u32, buffers: *const u32, texture_count: u32, textures: *const u32, layouts: *const u32);
}

/// A method may be called only if [`Imports::support`] has its kind.
pub struct Imports {
    display: usize,
    dma_bufs: Option<DmaBufs>,
    sync_files: Option<SyncFiles>,
    memory: Option<MemoryObjects>,
    semaphores: Option<Semaphores>,
    pub support: SharingSupport,
}

fn offered<T>(functions: &Option<T>) -> &T {
    functions.as_ref().expect("the server asks only for what the host shares")
}

impl Imports {
    /// # Safety
    /// `loader` must give the functions of the display's driver, one of whose contexts is current.
    pub unsafe fn load(loader: Loader<'_>, display: &Display, gl: &Gl, disabled: &Disabled) -> Self {
        let listed = gl.string(gl::EXTENSIONS);
        let is_offered = |name: &str| display.has(name) || listed.split_whitespace().any(|offer| offer == name);
        let has = |names: &[&str]| names.iter().all(|name| is_offered(name) && !disabled.hides(name));
        macro_rules! load {
            ($table:ident if $condition:expr) => {
                // SAFETY: passed on to the caller.
                $condition.then(|| unsafe { $table::resolve(loader, |_| Some("")) }.ok()).flatten()
            };
        }
        let dma_bufs = load!(DmaBufs if has(&["EGL_EXT_image_dma_buf_import_modifiers", "GL_EXT_EGL_image_storage"]));
        let sync_files = load!(SyncFiles if has(&["EGL_ANDROID_native_fence_sync", "EGL_KHR_wait_sync"]));
        let memory = load!(MemoryObjects if has(&["GL_EXT_memory_object_fd"]));
        let semaphores = load!(Semaphores if has(&["GL_EXT_semaphore_fd"]));
        let mut support = SharingSupport::default();
        if let Some(identity) = load!(Identity if memory.is_some() || semaphores.is_some()) {
            identity.GetUnsignedBytevEXT(gl::DRIVER_UUID_EXT, &mut support.driver);
            identity.GetUnsignedBytei_vEXT(gl::DEVICE_UUID_EXT, 0, &mut support.device);
        }
        support.kinds.set(Sharing::DMA_BUF_IMPORT, dma_bufs.is_some());
        support.kinds.set(Sharing::SYNC_FILES, sync_files.is_some());
        support.kinds.set(Sharing::OPAQUE_MEMORY, memory.is_some());
        support.kinds.set(Sharing::SEMAPHORES, semaphores.is_some());
        Self { display: display.handle, dma_bufs, sync_files, memory, semaphores, support }
    }

    /// The modifiers with which a DRM format can be a 2D texture.
    pub fn modifiers(&self, format: u32) -> Vec<u64> {
        let (mut numbers, mut external_only, mut count) = ([0; MODIFIERS], [0; MODIFIERS], 0);
        let lists = (numbers.as_mut_ptr(), external_only.as_mut_ptr());
        // SAFETY: both lists have the room stated.
        unsafe {
            let functions = offered(&self.dma_bufs);
            functions.eglQueryDmaBufModifiersEXT(self.display, format, MODIFIERS as u32, lists.0, lists.1, &mut count)
        };
        let listed = numbers.into_iter().zip(external_only).take(count as usize);
        listed.filter_map(|(number, external_only)| (external_only == 0).then_some(number)).collect()
    }

    /// Makes a dma-buf the storage of the bound 2D texture, and says whether EGL took it. GL may yet refuse it.
    pub fn attach_dma_buf(&self, dma_buf: BorrowedFd<'_>, format: u32, size: [u32; 2], layout: &ImageLayout) -> bool {
        let mut list = vec![(egl::WIDTH, size[0]), (egl::HEIGHT, size[1]), (egl::LINUX_DRM_FOURCC_EXT, format)];
        let (low, high) = (layout.modifier as u32, (layout.modifier >> 32) as u32);
        for (index, names) in DMA_BUF_PLANE_ATTRIBUTES.into_iter().enumerate().take(layout.planes as usize) {
            let values = [dma_buf.as_raw_fd() as u32, layout.offsets[index], layout.strides[index], low, high];
            list.extend(names.into_iter().zip(values).take(if layout.modifier == IMPLICIT_MODIFIER { 3 } else { 5 }));
        }
        let list: Vec<_> = list.into_iter().flat_map(|(name, value)| [name, value as i32]).chain([egl::NONE]).collect();
        let functions = offered(&self.dma_bufs);
        // SAFETY: the list ends with NONE, and the image is used only while it exists.
        unsafe {
            let image = functions.eglCreateImageKHR(self.display, 0, egl::LINUX_DMA_BUF_EXT, 0, list.as_ptr());
            if image != 0 {
                functions.glEGLImageTargetTexStorageEXT(gl::TEXTURE_2D, image, ptr::null());
                functions.eglDestroyImageKHR(self.display, image);
            }
            image != 0
        }
    }

    /// Makes the current context's later work wait for a sync file, and says whether the host took that.
    pub fn await_sync_file(&self, fence: OwnedFd) -> bool {
        let (functions, list) =
            (offered(&self.sync_files), [egl::SYNC_NATIVE_FENCE_FD_ANDROID, fence.as_raw_fd(), egl::NONE]);
        // SAFETY: the list ends with NONE.
        let sync = unsafe { functions.CreateSyncKHR(self.display, egl::SYNC_NATIVE_FENCE_ANDROID, list.as_ptr()) };
        if sync == 0 {
            return false;
        }
        let _ = fence.into_raw_fd();
        let is_awaited = functions.WaitSyncKHR(self.display, sync, 0) != 0;
        functions.DestroySyncKHR(self.display, sync);
        is_awaited
    }

    /// A sync file for the current context's work so far, which it flushes. Any host may be asked.
    pub fn sync_file(&self, gl: &Gl) -> Option<OwnedFd> {
        let functions = self.sync_files.as_ref()?;
        // SAFETY: there is no list, and the descriptor is new.
        unsafe {
            let sync = functions.CreateSyncKHR(self.display, egl::SYNC_NATIVE_FENCE_ANDROID, ptr::null());
            gl.Flush();
            let number = if sync == 0 { return None } else { functions.DupNativeFenceFDANDROID(self.display, sync) };
            functions.DestroySyncKHR(self.display, sync);
            (number >= 0).then(|| OwnedFd::from_raw_fd(number))
        }
    }

    pub fn memory_objects(&self) -> &MemoryObjects {
        offered(&self.memory)
    }

    /// Gives the name of a new memory object.
    pub fn import_memory(&self, descriptor: OwnedFd, bytes: u64, is_dedicated: bool) -> u32 {
        let (functions, mut name) = (self.memory_objects(), 0);
        // SAFETY: there is room for one name, and the descriptor is given away.
        unsafe {
            functions.CreateMemoryObjectsEXT(1, &mut name);
            functions.MemoryObjectParameterivEXT(name, gl::DEDICATED_MEMORY_OBJECT_EXT, &is_dedicated.into());
            functions.ImportMemoryFdEXT(name, bytes, gl::HANDLE_TYPE_OPAQUE_FD_EXT, descriptor.into_raw_fd());
        }
        name
    }

    pub fn delete_memory(&self, name: u32) {
        // SAFETY: there is one name.
        unsafe { self.memory_objects().DeleteMemoryObjectsEXT(1, &name) };
    }

    /// Signals a semaphore or waits for it, with these textures in these layouts.
    pub fn pass_semaphore(&self, signals: bool, descriptor: OwnedFd, buffers: &[u32], textures: &[(u32, u32)]) {
        let (functions, mut name) = (offered(&self.semaphores), 0);
        let pass = if signals { Semaphores::SignalSemaphoreEXT } else { Semaphores::WaitSemaphoreEXT };
        let (textures, layouts): (Vec<_>, Vec<_>) = textures.iter().copied().unzip();
        let counts = [buffers.len() as u32, textures.len() as u32];
        // SAFETY: each list has its count, and the descriptor is given away.
        unsafe {
            functions.GenSemaphoresEXT(1, &mut name);
            functions.ImportSemaphoreFdEXT(name, gl::HANDLE_TYPE_OPAQUE_FD_EXT, descriptor.into_raw_fd());
            pass(functions, name, counts[0], buffers.as_ptr(), counts[1], textures.as_ptr(), layouts.as_ptr());
            functions.DeleteSemaphoresEXT(1, &name);
        }
    }
}
