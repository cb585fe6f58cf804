//! GBM, for programs that drive a screen themselves.
//!
//! A `gbm_surface` has no buffers of its own: libgbm asks the EGL driver for them, through its device's table of
//! functions. So those of a device's surfaces are replaced here, and pass on any surface that is not one of ours.

mod native;
mod window;

use mgpipe_egl::{
    abi::contain,
    winsys::{Gone, lock},
};
use native::{Bo, SurfaceFunctions};
use std::{
    collections::BTreeMap,
    ffi::c_int,
    ptr,
    sync::{Arc, Mutex},
};
use window::Window;

/// By the address of their `gbm_device`, the functions that were replaced.
static REPLACED: Mutex<BTreeMap<usize, SurfaceFunctions>> = Mutex::new(BTreeMap::new());
/// By the address of their `gbm_surface`, until that is destroyed. The screen may show a buffer for longer than EGL's surface lasts.
static WINDOWS: Mutex<BTreeMap<usize, Arc<Window>>> = Mutex::new(BTreeMap::new());

const OURS: SurfaceFunctions = SurfaceFunctions { lock_front_buffer, release_buffer, has_free_buffers, destroy };

/// A program's `gbm_device`.
pub struct Device {
    address: usize,
}

impl Device {
    /// # Safety
    /// `address` is a `gbm_device`, which lasts until its display is terminated.
    pub unsafe fn open(address: usize) -> Result<Self, String> {
        native::functions().map_err(|reason| format!("the GBM platform is refused: {reason}"))?;
        let mut replaced = lock(&REPLACED);
        // SAFETY: passed on to the caller.
        let table = unsafe { &mut (*(address as *mut native::Device)).surfaces };
        if !ptr::fn_addr_eq(table.destroy, OURS.destroy) {
            replaced.insert(address, std::mem::replace(table, OURS));
        }
        Ok(Self { address })
    }

    /// # Safety
    /// `address` is 0 or a `gbm_surface`.
    pub unsafe fn window(&self, address: usize) -> Result<Arc<Window>, Gone> {
        // SAFETY: passed on to the caller.
        let surface = unsafe { (address as *const native::Surface).as_ref() };
        let surface = surface.filter(|surface| surface.device.addr() == self.address).ok_or(Gone)?;
        // SAFETY: as above.
        let window = Arc::new(unsafe { Window::new(surface) }?);
        Ok(Arc::clone(lock(&WINDOWS).entry(address).or_insert(window)))
    }
}

/// Runs `ours` on the window of a `gbm_surface`, or else `theirs` on the functions that its device had.
///
/// # Safety
/// `surface` is a `gbm_surface`.
unsafe fn route<T: Default>(
    surface: usize,
    ours: impl FnOnce(&Window) -> T,
    theirs: impl FnOnce(SurfaceFunctions) -> T,
) -> T {
    // SAFETY: passed on to the caller.
    let device = unsafe { (*(surface as *const native::Surface)).device.addr() };
    let (window, replaced) = (lock(&WINDOWS).get(&surface).cloned(), lock(&REPLACED).get(&device).copied());
    contain(|| window.map(|window| ours(&window)).or_else(|| replaced.map(theirs))).flatten().unwrap_or_default()
}

unsafe extern "C" fn lock_front_buffer(surface: usize) -> Bo {
    // SAFETY: libgbm passes the program's surface, here and below.
    unsafe { route(surface, Window::lock_front, |theirs| (theirs.lock_front_buffer)(surface)) }
}

unsafe extern "C" fn release_buffer(surface: usize, bo: Bo) {
    // SAFETY: as above.
    unsafe { route(surface, |window| window.release(bo), |theirs| (theirs.release_buffer)(surface, bo)) }
}

unsafe extern "C" fn has_free_buffers(surface: usize) -> c_int {
    // SAFETY: as above.
    unsafe { route(surface, |window| window.has_free_buffers().into(), |theirs| (theirs.has_free_buffers)(surface)) }
}

unsafe extern "C" fn destroy(surface: usize) {
    let window = lock(&WINDOWS).remove(&surface);
    contain(|| window.inspect(|window| window.close()));
    // SAFETY: as above.
    unsafe { route(surface, |_| (), |theirs| (theirs.destroy)(surface)) }
}
