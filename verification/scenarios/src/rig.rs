//! The EGL context that a scenario starts with.

use mgpipe_bindings::egl;
use std::{ffi::c_void, ptr::null_mut};

/// The width and height of a rig's default framebuffer.
pub const SIDE: i32 = 64;

/// A kind of context.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    /// OpenGL ES 1.1.
    Es1,
    /// OpenGL ES 2.0 or later.
    Es2,
    /// OpenGL ES 3.0 or later.
    Es3,
    /// OpenGL 3.3 or later, core profile.
    Core,
    /// OpenGL with the compatibility features, at whatever version the driver gives.
    Compatibility,
}

/// A current context, drawing to a pbuffer of RGBA8 with depth and stencil, on the surfaceless display.
pub struct Rig {
    pub display: *mut c_void,
    pub config: *mut c_void,
    pub surface: *mut c_void,
    pub context: *mut c_void,
}

/// The surfaceless display, initialised.
pub unsafe fn display() -> *mut c_void {
    let display = egl::GetPlatformDisplay(egl::PLATFORM_SURFACELESS_MESA, null_mut(), null_mut());
    assert!(egl::Initialize(display, null_mut(), null_mut()) != 0, "eglInitialize: {:#x}", egl::GetError());
    display
}

/// The first config that has RGBA8, depth, stencil, and these `EGL_SURFACE_TYPE` bits.
pub unsafe fn config(display: *mut c_void, surface_types: i32) -> *mut c_void {
    let sizes = [egl::RED_SIZE, 8, egl::ALPHA_SIZE, 8, egl::DEPTH_SIZE, 24, egl::STENCIL_SIZE, 8];
    let rest = [egl::SURFACE_TYPE, surface_types, egl::RENDERABLE_TYPE, egl::OPENGL_ES2_BIT, egl::NONE];
    let (mut config, mut count) = (null_mut(), 0);
    egl::ChooseConfig(display, [&sizes[..], &rest].concat().as_ptr(), &mut config, 1, &mut count);
    assert_eq!(count, 1, "no config has RGBA8, depth and stencil");
    config
}

/// A new context, which shares objects with `share` unless that is null.
pub unsafe fn context(display: *mut c_void, config: *mut c_void, api: Api, share: *mut c_void) -> *mut c_void {
    let (binding, major, minor) = match api {
        Api::Es1 => (egl::OPENGL_ES_API, 1, 1),
        Api::Es2 => (egl::OPENGL_ES_API, 2, 0),
        Api::Es3 => (egl::OPENGL_ES_API, 3, 0),
        Api::Core => (egl::OPENGL_API, 3, 3),
        Api::Compatibility => (egl::OPENGL_API, 1, 0),
    };
    egl::BindAPI(binding);
    let attributes = [egl::CONTEXT_MAJOR_VERSION, major, egl::CONTEXT_MINOR_VERSION, minor, egl::NONE];
    let context = egl::CreateContext(display, config, share, attributes.as_ptr());
    assert!(!context.is_null(), "eglCreateContext for {api:?}: {:#x}", egl::GetError());
    context
}

impl Rig {
    /// Makes a context current on this thread.
    pub fn new(api: Api) -> Self {
        Self::sharing(api, null_mut())
    }

    /// Makes a context current on this thread, in the share group of the context `share`.
    #[expect(clippy::not_unsafe_ptr_arg_deref, reason = "EGL checks its handles")]
    pub fn sharing(api: Api, share: *mut c_void) -> Self {
        unsafe {
            let display = display();
            let config = config(display, egl::PBUFFER_BIT);
            let size = [egl::WIDTH, SIDE, egl::HEIGHT, SIDE, egl::NONE];
            let surface = egl::CreatePbufferSurface(display, config, size.as_ptr());
            let rig = Self { display, config, surface, context: context(display, config, api, share) };
            rig.make_current();
            rig
        }
    }

    /// Makes the context current on this thread again.
    pub fn make_current(&self) {
        let made = unsafe { egl::MakeCurrent(self.display, self.surface, self.surface, self.context) };
        assert!(made != 0, "eglMakeCurrent: {:#x}", unsafe { egl::GetError() });
    }

    /// Leaves this thread with no context.
    pub fn release(&self) {
        unsafe { egl::MakeCurrent(self.display, null_mut(), null_mut(), null_mut()) };
    }
}

// SAFETY: EGL's handles belong to the process, not to a thread.
unsafe impl Send for Rig {}
// SAFETY: as above, and EGL's calls are thread-safe.
unsafe impl Sync for Rig {}

impl Drop for Rig {
    fn drop(&mut self) {
        unsafe {
            if egl::GetCurrentContext() == self.context {
                self.release();
            }
            egl::DestroyContext(self.display, self.context);
            egl::DestroySurface(self.display, self.surface);
        }
    }
}
