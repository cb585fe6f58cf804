//! The host's display, which has no windows, and its contexts.

use super::{HostDevice, functions, owned_text};
use crate::{Loader, OpenError};
use std::{
    ffi::{c_char, c_void},
    ptr,
};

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
const PLATFORM_SURFACELESS_MESA: u32 = 0x31DD;
const OPENGL_ES3_BIT: i32 = 0x40;

/// An `EGLContext`. EGL checks every such handle, so it may cross threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct HostContext(usize);

const NO_SURFACE: usize = 0;
const NO_CONTEXT: HostContext = HostContext(0);

functions! {
    Egl, "egl";
    safe BindAPI(api: u32) -> u32;
    unsafe ChooseConfig(display: usize, wanted: *const i32, configs: *mut usize, room: i32, count: &mut i32) -> u32;
    unsafe CreateContext(display: usize, config: usize, share: HostContext, attributes: *const i32) -> HostContext;
    safe DestroyContext(display: usize, context: HostContext) -> u32;
    safe GetError() -> i32;
    safe Initialize(display: usize, major: &mut i32, minor: &mut i32) -> u32;
    safe MakeCurrent(display: usize, draw: usize, read: usize, context: HostContext) -> u32;
    safe QueryString(display: usize, name: i32) -> *const c_char;
}

type GetDisplay = unsafe extern "system" fn(*mut c_void) -> usize;
type GetPlatformDisplay = unsafe extern "system" fn(u32, *mut c_void, *const isize) -> usize;

pub struct Display {
    egl: Egl,
    pub(super) handle: usize,
    /// The config of every context: none where EGL allows that.
    config: usize,
    extensions: String,
}

impl Display {
    /// Opens a display. It is never terminated, since EGL gives every back end in the process the same one.
    ///
    /// # Safety
    /// `loader` must give the functions of one EGL driver, and `device` be one of its own.
    pub unsafe fn open(loader: Loader<'_>, device: Option<HostDevice>) -> Result<Self, OpenError> {
        // SAFETY: the caller vouches for the loader.
        let egl = unsafe { Egl::resolve(loader, |_| Some(""))? };
        let initializes = |&display: &usize| display != 0 && egl.Initialize(display, &mut 0, &mut 0) != 0;
        // SAFETY: as above.
        let handle = unsafe { headless_display(loader, device, initializes) }.ok_or(OpenError::NoDisplay)?;

        // SAFETY: EGL returns null or a C string.
        let extensions = unsafe { owned_text(egl.QueryString(handle, EXTENSIONS)) };
        let mut display = Self { egl, handle, config: 0, extensions };
        if !display.has("EGL_KHR_surfaceless_context") {
            return Err(OpenError::Missing("EGL_KHR_surfaceless_context"));
        }
        if !display.has("EGL_KHR_no_config_context") {
            display.config = display.choose_config().ok_or(OpenError::Missing("config for OpenGL ES 3"))?;
        }
        Ok(display)
    }

    pub(super) fn has(&self, extension: &str) -> bool {
        self.extensions.split_whitespace().any(|offered| offered == extension)
    }

    fn choose_config(&self) -> Option<usize> {
        let (wanted, mut config, mut count) = ([RENDERABLE_TYPE, OPENGL_ES3_BIT, SURFACE_TYPE, 0, NONE], 0, 0);
        // SAFETY: the attributes end with NONE, and there is room for one config.
        unsafe { self.egl.ChooseConfig(self.handle, wanted.as_ptr(), &mut config, 1, &mut count) };
        (count == 1).then_some(config)
    }

    /// Makes a context with robust access where the driver offers it, and makes it current.
    pub fn create_context(&self, share: Option<HostContext>) -> Result<HostContext, OpenError> {
        let robust = [CONTEXT_ROBUST_ACCESS_EXT, 1, CONTEXT_RESET_STRATEGY_EXT, LOSE_CONTEXT_ON_RESET];
        let robust = if self.has("EGL_EXT_create_context_robustness") { robust.as_slice() } else { &[] };
        let attributes = [&[CONTEXT_MAJOR_VERSION, 3, CONTEXT_MINOR_VERSION, 1], robust, &[NONE]].concat();
        let share = share.unwrap_or(NO_CONTEXT);
        self.egl.BindAPI(OPENGL_ES_API);
        // SAFETY: the attributes end with NONE.
        let context = unsafe { self.egl.CreateContext(self.handle, self.config, share, attributes.as_ptr()) };
        if context != NO_CONTEXT && self.make_current(context) {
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
    pub fn make_current(&self, context: HostContext) -> bool {
        self.egl.MakeCurrent(self.handle, NO_SURFACE, NO_SURFACE, context) != 0
    }

    /// Flushes this thread's context, and lets any other thread take it.
    pub fn release(&self) {
        self.egl.MakeCurrent(self.handle, NO_SURFACE, NO_SURFACE, NO_CONTEXT);
    }
}

/// # Safety
/// `F` must be the type of the function called `name`.
pub(super) unsafe fn optional<F>(loader: Loader<'_>, name: &std::ffi::CStr) -> Option<F> {
    let address = loader(name);
    // SAFETY: the caller vouches for the type.
    (!address.is_null()).then(|| unsafe { std::mem::transmute_copy(&address) })
}

/// The display of `device`. With none, the first that `initializes`: the surfaceless platform's, a device's, or the
/// default one.
///
/// # Safety
/// `loader` must be EGL's.
unsafe fn headless_display(
    loader: Loader<'_>,
    device: Option<HostDevice>,
    initializes: impl Fn(&usize) -> bool,
) -> Option<usize> {
    // SAFETY: the types are the specification's.
    unsafe {
        let platform = |platform, native| {
            let get: GetPlatformDisplay = optional(loader, c"eglGetPlatformDisplay")?;
            Some(get(platform, native, ptr::null())).filter(&initializes)
        };
        let on_device = |device: HostDevice| platform(PLATFORM_DEVICE_EXT, device.0 as *mut c_void);
        if let Some(device) = device {
            return on_device(device);
        }
        let device = || HostDevice::all(loader).into_iter().find_map(on_device);
        let default = || Some(optional::<GetDisplay>(loader, c"eglGetDisplay")?(ptr::null_mut())).filter(&initializes);
        platform(PLATFORM_SURFACELESS_MESA, ptr::null_mut()).or_else(device).or_else(default)
    }
}
