//! A program's `wl_egl_window`.
//!
//! Each swap commits its own frame before it returns. A commit also applies whatever the program has asked of its
//! surface so far, so a later one, from a thread, could pair an old frame with a new scale or configuration. For that a
//! compositor ends the connection.

use super::{
    Announced,
    native::{EglWindow, VERSION},
    surface::{self, Surface},
};
use crate::dma_buf::{OPAQUE_FORMAT, TRANSLUCENT_FORMAT};
use mgpipe_core::{Format, resource::Rectangle};
use mgpipe_egl::{
    abi::contain,
    winsys::{DmaBuf, DmaBufNeeds, FrameMemory, Gone, NativeBuffer, NativeDrawable, Output, USUAL_REFRESH, lock},
};
use mgpipe_posix::{Access, Fences};
use std::{
    ffi::c_void,
    os::fd::{AsFd, BorrowedFd},
    ptr::{self, NonNull},
    sync::{Arc, Mutex, OnceLock},
    time::Duration,
};
use wayland_client::{
    Connection, Proxy,
    backend::ObjectId,
    protocol::{wl_buffer::WlBuffer, wl_surface::WlSurface},
};

/// Both halves are `None` once the program has destroyed the window, or terminated its display.
pub struct Window {
    address: usize,
    /// No thread waits with this locked, so any may resize the window at any time.
    native: Mutex<Option<Native>>,
    surface: Mutex<Option<Surface>>,
    on_resize: OnceLock<Box<dyn Fn() + Send + Sync>>,
}

/// The `wl_egl_window`, with what it held at its latest resize.
struct Native {
    raw: NonNull<EglWindow>,
    size: [u32; 2],
    offset: [i32; 2],
}

// SAFETY: libwayland ties the structure to no thread, and it is only reached under the lock.
unsafe impl Send for Native {}

impl Native {
    /// # Safety
    /// `raw` is a live `wl_egl_window`, and stays so for as long as the result does.
    unsafe fn read(raw: NonNull<EglWindow>) -> Self {
        // SAFETY: passed on to the caller.
        let EglWindow { size, offset, .. } = unsafe { raw.read() };
        Self { raw, size: size.map(|side| side.max(1) as u32), offset }
    }
}

unsafe extern "C" fn on_resize(raw: *const EglWindow, private: *const c_void) {
    // SAFETY: the hooks are there only while their window lives, and libwayland passes its own live structure.
    let (window, native) =
        unsafe { (&*private.cast::<Window>(), Native::read(NonNull::new_unchecked(raw.cast_mut()))) };
    contain(|| {
        *lock(&window.native) = Some(native);
        window.on_resize.get().inspect(|follow| follow());
    });
}

unsafe extern "C" fn on_destroy(private: *const c_void) {
    // SAFETY: the hooks are there only while their window lives.
    contain(|| unsafe { &*private.cast::<Window>() }.close());
}

impl Window {
    /// # Safety
    /// `address` is 0 or a `wl_egl_window`, whose surface is of the display that `queue` is.
    pub(super) unsafe fn adopt(address: usize, queue: Connection, announced: &Announced) -> Result<Arc<Self>, Gone> {
        let raw = NonNull::new(address as *mut EglWindow).ok_or(Gone)?;
        // SAFETY: passed on to the caller. The hooks, which `close` removes, tell of the structure's end.
        unsafe {
            let own = raw.as_ptr();
            if (*own).version != VERSION || (*own).surface.is_null() {
                return Err(Gone);
            }
            // A surface that was destroyed while it was current may still be here.
            if (*own).on_destroy.is_some_and(|hook| ptr::fn_addr_eq(hook, on_destroy as unsafe extern "C" fn(_))) {
                on_destroy((*own).private);
            }
            let id = ObjectId::from_ptr(WlSurface::interface(), (*own).surface).or(Err(Gone))?;
            let window = Arc::new(Self {
                address,
                native: Mutex::new(Some(Native { offset: [0; 2], ..Native::read(raw) })),
                surface: Mutex::new(Some(Surface::new(queue, id, announced)?)),
                on_resize: OnceLock::new(),
            });
            (*own).private = Arc::as_ptr(&window).cast();
            (*own).on_resize = Some(on_resize);
            (*own).on_destroy = Some(on_destroy);
            Ok(window)
        }
    }

    /// Lets go of the `wl_egl_window`, and of all that was made for it.
    pub(super) fn close(&self) {
        if let Some(native) = lock(&self.native).take() {
            let own = native.raw.as_ptr();
            // SAFETY: it has not been destroyed, or this would have been called already.
            unsafe { ((*own).private, (*own).on_resize, (*own).on_destroy) = (ptr::null(), None, None) };
        }
        *lock(&self.surface) = None;
    }

    fn with_surface<T>(&self, action: impl FnOnce(&mut Surface) -> Result<T, Gone>) -> Result<T, Gone> {
        action(lock(&self.surface).as_mut().ok_or(Gone)?)
    }

    /// Notes that a buffer of this size is about to be attached, and gives the offset that goes with it.
    fn attach(&self, size: [u32; 2]) -> Result<[i32; 2], Gone> {
        let mut native = lock(&self.native);
        let native = native.as_mut().ok_or(Gone)?;
        // SAFETY: it has not been destroyed.
        unsafe { (*native.raw.as_ptr()).attached_size = size.map(|side| side as i32) };
        Ok(if size == native.size { std::mem::take(&mut native.offset) } else { [0; 2] })
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        self.close();
    }
}

impl NativeDrawable for Window {
    fn number(&self) -> u64 {
        self.address as u64
    }

    fn size(&self) -> Result<[u32; 2], Gone> {
        lock(&self.native).as_ref().map(|native| native.size).ok_or(Gone)
    }

    fn watch_size(&self, follow: Box<dyn Fn() + Send + Sync>) -> bool {
        self.on_resize.get_or_init(|| follow);
        true
    }

    fn open(self: Arc<Self>, is_translucent: bool) -> Result<Arc<dyn Output>, Gone> {
        let format = if is_translucent { TRANSLUCENT_FORMAT } else { OPAQUE_FORMAT };
        lock(&self.surface).as_mut().ok_or(Gone)?.set_format(format);
        Ok(self)
    }
}

impl Output for Window {
    fn format(&self) -> Format {
        Format::Bgra8Unorm
    }

    fn allows_thread(&self) -> bool {
        false
    }

    /// A hidden window goes by the clock. If it waited, so would its thread's other windows.
    fn refresh_period(&self) -> Option<Duration> {
        lock(&self.surface).as_ref().is_some_and(Surface::is_hidden).then_some(USUAL_REFRESH)
    }

    fn dma_buf_needs(&self) -> Option<Arc<DmaBufNeeds>> {
        lock(&self.surface).as_mut()?.dma_buf_needs()
    }

    fn wrap_dma_buf(self: Arc<Self>, dma_buf: &DmaBuf) -> Option<Box<dyn NativeBuffer>> {
        let fences = Fences::of(dma_buf.descriptor.as_fd()).ok()?;
        let buffer = self.with_surface(|surface| surface.wrap_dma_buf(dma_buf)).ok()??;
        Some(Box::new(Buffer { window: self, buffer, size: dma_buf.size, fences: Some(fences) }))
    }

    fn wrap_memory(self: Arc<Self>, memory: &FrameMemory) -> Result<Box<dyn NativeBuffer>, Gone> {
        let buffer = self.with_surface(|surface| surface.wrap_memory(memory))?;
        Ok(Box::new(Buffer { window: self, buffer, size: memory.size(), fences: None }))
    }

    fn collect_releases(&self, waits: bool) -> Result<(), Gone> {
        self.with_surface(|surface| surface.collect_releases(waits))
    }
}

struct Buffer {
    window: Arc<Window>,
    buffer: WlBuffer,
    size: [u32; 2],
    /// Present if it is a dma-buf.
    fences: Option<Fences>,
}

impl NativeBuffer for Buffer {
    /// A frame stays for one callback, so the longer intervals are not offered.
    fn show(&self, interval: u8, damage: &[Rectangle]) -> Result<(), Gone> {
        let offset = self.window.attach(self.size)?;
        self.window.with_surface(|surface| surface.commit(&self.buffer, offset, interval != 0, damage))
    }

    fn add_fence(&self, fence: BorrowedFd<'_>) -> bool {
        self.fences.as_ref().is_some_and(|fences| fences.add(Access::Write, fence))
    }

    fn is_held(&self) -> bool {
        surface::is_held(&self.buffer) || self.fences.as_ref().is_some_and(Fences::is_busy)
    }

    fn is_copied(&self) -> bool {
        false
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        lock(&self.window.surface).iter_mut().for_each(|surface| surface.destroy_buffer(&self.buffer));
    }
}
