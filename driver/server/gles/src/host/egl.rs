//! The host's display, its contexts and its window surfaces.

use super::{functions, owned_text};
use crate::{Loader, OpenError};
use mgpipe_backend::{DriverKind, NativeDisplay, NativeWindow, Options};
use std::{
    ffi::{c_char, c_void},
    ptr,
    sync::{Mutex, PoisonError},
};

const ALPHA_SIZE: i32 = 0x3021;
const BLUE_SIZE: i32 = 0x3022;
const GREEN_SIZE: i32 = 0x3023;
const RED_SIZE: i32 = 0x3024;
const NATIVE_VISUAL_ID: i32 = 0x302E;
const SURFACE_TYPE: i32 = 0x3033;
const NONE: i32 = 0x3038;
const RENDERABLE_TYPE: i32 = 0x3040;
const EXTENSIONS: i32 = 0x3055;
const CONTEXT_MAJOR_VERSION: i32 = 0x3098;
const OPENGL_ES_API: u32 = 0x30A0;
const CONTEXT_ROBUST_ACCESS_EXT: i32 = 0x30BF;
const CONTEXT_MINOR_VERSION: i32 = 0x30FB;
const CONTEXT_RESET_STRATEGY_EXT: i32 = 0x3138;
const PLATFORM_DEVICE_EXT: u32 = 0x313F;
const LOSE_CONTEXT_ON_RESET: i32 = 0x31BF;
const PLATFORM_X11_KHR: u32 = 0x31D5;
const PLATFORM_X11_SCREEN_KHR: isize = 0x31D6;
const PLATFORM_SURFACELESS_MESA: u32 = 0x31DD;
const WINDOW_BIT: i32 = 0x4;
const OPENGL_ES3_BIT: i32 = 0x40;

/// More devices and configs than any host offers.
const LIST_LENGTH: usize = 256;

/// An `EGLContext`. EGL checks every such handle, so it may cross threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct HostContext(usize);

/// An `EGLSurface`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct HostSurface(usize);

impl HostSurface {
    pub const NONE: Self = Self(0);
}

const NO_CONTEXT: HostContext = HostContext(0);

functions! {
    Egl, "egl";
    safe BindAPI(api: u32) -> u32;
    unsafe ChooseConfig(display: usize, wanted: *const i32, configs: *mut usize, room: i32, count: &mut i32) -> u32;
    unsafe CreateContext(display: usize, config: usize, share: HostContext, attributes: *const i32) -> HostContext;
    unsafe CreateWindowSurface(display: usize, config: usize, window: usize, attributes: *const i32) -> HostSurface;
    safe DestroyContext(display: usize, context: HostContext) -> u32;
    safe DestroySurface(display: usize, surface: HostSurface) -> u32;
    safe GetConfigAttrib(display: usize, config: usize, attribute: i32, value: &mut i32) -> u32;
    safe GetError() -> i32;
    safe Initialize(display: usize, major: &mut i32, minor: &mut i32) -> u32;
    safe MakeCurrent(display: usize, draw: HostSurface, read: HostSurface, context: HostContext) -> u32;
    safe QueryString(display: usize, name: i32) -> *const c_char;
    safe SwapBuffers(display: usize, surface: HostSurface) -> u32;
    safe SwapInterval(display: usize, interval: i32) -> u32;
    safe Terminate(display: usize) -> u32;
}

type GetDisplay = unsafe extern "system" fn(*mut c_void) -> usize;
type GetPlatformDisplay = unsafe extern "system" fn(u32, *mut c_void, *const isize) -> usize;
type QueryDevices = unsafe extern "system" fn(i32, *mut *mut c_void, &mut i32) -> u32;
type QueryDeviceString = unsafe extern "system" fn(*mut c_void, i32) -> *const c_char;

/// The display of each back end in the process. EGL gives them the same one, and does not count its users.
static USERS: Mutex<Vec<usize>> = Mutex::new(Vec::new());

pub struct Display {
    egl: Egl,
    handle: usize,
    /// The config of every context: none where EGL allows that, so that any window will do.
    config: usize,
    has_robustness: bool,
    pub can_present: bool,
}

impl Display {
    /// Opens the window system's display, or else one with no windows.
    ///
    /// # Safety
    /// `loader` must give the functions of one EGL driver.
    pub unsafe fn open(loader: Loader<'_>, options: &Options) -> Result<Self, OpenError> {
        // SAFETY: the caller vouches for the loader.
        let egl = unsafe { Egl::resolve(loader, |_| Some(""))? };
        // Mesa would quietly give llvmpipe in its GPU's place, on an X server that the GPU cannot reach.
        // SAFETY: as above.
        let native = options.display_for(|| unsafe { driver_kind(loader) });
        let mut users = USERS.lock().unwrap_or_else(PoisonError::into_inner);
        let initializes = |&display: &usize| display != 0 && egl.Initialize(display, &mut 0, &mut 0) != 0;
        // SAFETY: as above, and the shell keeps the native display open.
        let windowed = native.and_then(|native| unsafe { windowed_display(loader, native) }).filter(initializes);
        // SAFETY: as above.
        let headless = || unsafe { headless_display(loader, initializes) };
        let handle = windowed.or_else(headless).ok_or(OpenError::NoDisplay)?;
        users.push(handle);
        drop(users);

        // SAFETY: EGL returns null or a C string.
        let extensions = unsafe { owned_text(egl.QueryString(handle, EXTENSIONS)) };
        let has = |name: &str| extensions.split_whitespace().any(|offered| offered == name);
        let has_robustness = has("EGL_EXT_create_context_robustness");
        let mut display = Self { egl, handle, config: 0, has_robustness, can_present: windowed.is_some() };
        if !has("EGL_KHR_surfaceless_context") {
            return Err(OpenError::Missing("EGL_KHR_surfaceless_context"));
        }
        if !has("EGL_KHR_no_config_context") {
            display.config = display.choose_config(None).ok_or(OpenError::Missing("config for OpenGL ES 3"))?;
        }
        Ok(display)
    }

    /// An eight-bit config: that of `visual` if there is one, or else the first with no alpha.
    fn choose_config(&self, visual: Option<u32>) -> Option<usize> {
        let surfaces = if self.can_present { WINDOW_BIT } else { 0 };
        let wanted =
            [RENDERABLE_TYPE, OPENGL_ES3_BIT, SURFACE_TYPE, surfaces, RED_SIZE, 8, GREEN_SIZE, 8, BLUE_SIZE, 8, NONE];
        let (mut configs, mut count) = ([0; LIST_LENGTH], 0);
        // SAFETY: the attributes end with NONE, and the list has the room stated.
        unsafe {
            self.egl.ChooseConfig(self.handle, wanted.as_ptr(), configs.as_mut_ptr(), LIST_LENGTH as i32, &mut count)
        };
        let attribute = |config, name| {
            let mut value = 0;
            self.egl.GetConfigAttrib(self.handle, config, name, &mut value);
            value as u32
        };
        configs.into_iter().take(count as usize).min_by_key(|&config| {
            let is_foreign = Some(attribute(config, NATIVE_VISUAL_ID)) != visual;
            (is_foreign, attribute(config, RED_SIZE), attribute(config, ALPHA_SIZE))
        })
    }

    /// Makes a context with robust access where the driver offers it, and makes it current.
    pub fn create_context(&self, share: Option<HostContext>) -> Result<HostContext, OpenError> {
        let robust = [CONTEXT_ROBUST_ACCESS_EXT, 1, CONTEXT_RESET_STRATEGY_EXT, LOSE_CONTEXT_ON_RESET];
        let robust = if self.has_robustness { robust.as_slice() } else { &[] };
        let attributes = [&[CONTEXT_MAJOR_VERSION, 3, CONTEXT_MINOR_VERSION, 1], robust, &[NONE]].concat();
        let share = share.unwrap_or(NO_CONTEXT);
        self.egl.BindAPI(OPENGL_ES_API);
        // SAFETY: the attributes end with NONE.
        let context = unsafe { self.egl.CreateContext(self.handle, self.config, share, attributes.as_ptr()) };
        if context != NO_CONTEXT && self.make_current(context, HostSurface::NONE) {
            return Ok(context);
        }
        let error = self.egl.GetError();
        self.destroy_context(context);
        Err(OpenError::NoContext(error))
    }

    pub fn destroy_context(&self, context: HostContext) {
        self.egl.DestroyContext(self.handle, context);
    }

    #[must_use]
    pub fn make_current(&self, context: HostContext, surface: HostSurface) -> bool {
        self.egl.MakeCurrent(self.handle, surface, surface, context) != 0
    }

    /// Flushes this thread's context, and lets any other thread take it.
    pub fn release(&self) {
        self.egl.MakeCurrent(self.handle, HostSurface::NONE, HostSurface::NONE, NO_CONTEXT);
    }

    pub fn create_surface(&self, window: NativeWindow) -> Option<HostSurface> {
        let (window, visual) = match window {
            NativeWindow::X11 { window, visual } => (window as usize, Some(visual)),
            NativeWindow::Android(window) => (window.as_ptr().expose_provenance(), None),
        };
        let config = if self.config == 0 { self.choose_config(visual)? } else { self.config };
        // SAFETY: the shell has resolved the window on this display.
        let surface = unsafe { self.egl.CreateWindowSurface(self.handle, config, window, ptr::null()) };
        (surface != HostSurface::NONE).then_some(surface)
    }

    pub fn destroy_surface(&self, surface: HostSurface) {
        self.egl.DestroySurface(self.handle, surface);
    }

    /// Applies to the current surface.
    pub fn set_swap_interval(&self, interval: u8) {
        self.egl.SwapInterval(self.handle, interval.into());
    }

    #[must_use]
    pub fn swap(&self, surface: HostSurface) -> bool {
        self.egl.SwapBuffers(self.handle, surface) != 0
    }
}

impl Drop for Display {
    fn drop(&mut self) {
        let mut users = USERS.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(place) = users.iter().position(|&user| user == self.handle) {
            users.swap_remove(place);
        }
        // A display with no windows holds nothing of the shell's, and is slow to open again.
        if self.can_present && !users.contains(&self.handle) {
            self.egl.Terminate(self.handle);
        }
    }
}

/// # Safety
/// `F` must be the type of the function called `name`.
unsafe fn optional<F>(loader: Loader<'_>, name: &std::ffi::CStr) -> Option<F> {
    let address = loader(name);
    // SAFETY: the caller vouches for the type.
    (!address.is_null()).then(|| unsafe { std::mem::transmute_copy(&address) })
}

/// # Safety
/// `loader` must be EGL's, and `native` open.
unsafe fn windowed_display(loader: Loader<'_>, native: NativeDisplay) -> Option<usize> {
    // SAFETY: the types are the specification's, and the attributes end with NONE.
    unsafe {
        Some(match native {
            NativeDisplay::X11 { xlib, screen, .. } => {
                let attributes = [PLATFORM_X11_SCREEN_KHR, screen as isize, NONE as isize];
                let get: GetPlatformDisplay = optional(loader, c"eglGetPlatformDisplay")?;
                get(PLATFORM_X11_KHR, xlib.as_ptr(), attributes.as_ptr())
            }
            NativeDisplay::Android => optional::<GetDisplay>(loader, c"eglGetDisplay")?(ptr::null_mut()),
        })
    }
}

/// # Safety
/// `loader` must be EGL's.
unsafe fn devices(loader: Loader<'_>) -> impl Iterator<Item = *mut c_void> {
    let (mut devices, mut count) = ([ptr::null_mut(); LIST_LENGTH], 0);
    // SAFETY: the type is the specification's, and the list has the room stated.
    unsafe {
        if let Some(query) = optional::<QueryDevices>(loader, c"eglQueryDevicesEXT") {
            query(LIST_LENGTH as i32, devices.as_mut_ptr(), &mut count);
        }
    }
    devices.into_iter().take(count as usize)
}

/// Judges by the devices that it lists. Mesa lists a software one beside its GPUs.
///
/// # Safety
/// `loader` must be EGL's.
unsafe fn driver_kind(loader: Loader<'_>) -> DriverKind {
    // SAFETY: the type is the specification's, and EGL returns null or a C string.
    let extensions: Vec<_> = unsafe {
        let query = optional::<QueryDeviceString>(loader, c"eglQueryDeviceStringEXT");
        devices(loader).filter_map(|device| Some(owned_text(query?(device, EXTENSIONS)))).collect()
    };
    if extensions.iter().any(|list| list.contains("EGL_NV_device_cuda")) {
        DriverKind::Nvidia
    } else if !extensions.is_empty() && extensions.iter().all(|list| list.contains("EGL_MESA_device_software")) {
        DriverKind::Software
    } else {
        DriverKind::OtherGpu
    }
}

/// The first display that `initializes`: the surfaceless platform's, a device's, or the default one.
///
/// # Safety
/// `loader` must be EGL's.
unsafe fn headless_display(loader: Loader<'_>, initializes: impl Fn(&usize) -> bool) -> Option<usize> {
    // SAFETY: the types are the specification's.
    unsafe {
        let platform = |platform, native| {
            let get: GetPlatformDisplay = optional(loader, c"eglGetPlatformDisplay")?;
            Some(get(platform, native, ptr::null())).filter(&initializes)
        };
        let device = || devices(loader).find_map(|device| platform(PLATFORM_DEVICE_EXT, device));
        let default = || Some(optional::<GetDisplay>(loader, c"eglGetDisplay")?(ptr::null_mut())).filter(&initializes);
        platform(PLATFORM_SURFACELESS_MESA, ptr::null_mut()).or_else(device).or_else(default)
    }
}
