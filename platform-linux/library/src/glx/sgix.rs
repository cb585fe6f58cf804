//! `GLX_SGIX_fbconfig` and `GLX_SGIX_pbuffer`, which became part of GLX 1.3.
//!
//! Each function is the later one, or calls it. glvnd has those, and finds the vendor and records what is created.

use crate::x11::xlib::VisualInfo;
use mgpipe_egl::abi::{In, contain};
use mgpipe_posix::Library;
use mgpipe_registry::glx;
use std::{
    ffi::{CStr, c_int, c_ulong, c_void},
    ptr,
    sync::LazyLock,
};

const RENAMED: [(&CStr, &CStr); 8] = [
    (c"glXChooseFBConfigSGIX", c"glXChooseFBConfig"),
    (c"glXCreateContextWithConfigSGIX", c"glXCreateNewContext"),
    (c"glXDestroyGLXPbufferSGIX", c"glXDestroyPbuffer"),
    (c"glXGetFBConfigAttribSGIX", c"glXGetFBConfigAttrib"),
    (c"glXGetSelectedEventSGIX", c"glXGetSelectedEvent"),
    (c"glXGetVisualFromFBConfigSGIX", c"glXGetVisualFromFBConfig"),
    (c"glXQueryGLXPbufferSGIX", c"glXQueryDrawable"),
    (c"glXSelectEventSGIX", c"glXSelectEvent"),
];

// Every handle is a `usize` here, as it is only passed on.
mgpipe_posix::library_functions! {
    struct Later {
        create_pixmap = c"glXCreatePixmap": fn(usize, usize, c_ulong, *const c_int) -> c_ulong;
        create_pbuffer = c"glXCreatePbuffer": fn(usize, usize, *const c_int) -> c_ulong;
        visual_attribute = c"glXGetConfig": fn(usize, In<VisualInfo>, c_int, &mut c_int) -> c_int;
        choose = c"glXChooseFBConfig": fn(usize, c_int, *const c_int, &mut c_int) -> *mut usize;
    }
}

/// The library that loaded us.
pub fn glvnd() -> Option<Library> {
    // SAFETY: it is loaded already.
    unsafe { Library::load("libGLX.so.0") }.ok()
}

// SAFETY: the functions have the declared types.
static LATER: LazyLock<Option<Later>> = LazyLock::new(|| unsafe { Later::load(&[glvnd()?]) }.ok());

/// The function with this name, for any vendor's display.
pub fn address(name: &CStr) -> Option<*const c_void> {
    match name.to_bytes() {
        b"glXCreateGLXPixmapWithConfigSGIX" => Some(create_pixmap as _),
        b"glXCreateGLXPbufferSGIX" => Some(create_pbuffer as _),
        b"glXGetFBConfigFromVisualSGIX" => Some(config_of_visual as _),
        _ => {
            let (_, later) = RENAMED.iter().find(|(earlier, _)| *earlier == name)?;
            Some(glvnd()?.address(later)?.as_ptr().cast_const())
        }
    }
}

fn with_later<T: Default>(body: impl FnOnce(&Later) -> T) -> T {
    contain(|| LATER.as_ref().map(body)).flatten().unwrap_or_default()
}

unsafe extern "C" fn create_pixmap(display: usize, config: usize, pixmap: c_ulong) -> c_ulong {
    // SAFETY: the arguments are the program's own, here and below.
    with_later(|later| unsafe { (later.create_pixmap)(display, config, pixmap, ptr::null()) })
}

unsafe extern "C" fn create_pbuffer(
    display: usize,
    config: usize,
    width: c_int,
    height: c_int,
    list: In<c_int>,
) -> c_ulong {
    let pairs = list.pairs(0).chain([(glx::PBUFFER_WIDTH, width), (glx::PBUFFER_HEIGHT, height)]);
    let list: Vec<_> = pairs.flat_map(<[c_int; 2]>::from).chain([0]).collect();
    // SAFETY: as above.
    with_later(|later| unsafe { (later.create_pbuffer)(display, config, list.as_ptr()) })
}

unsafe extern "C" fn config_of_visual(display: usize, visual: In<VisualInfo>) -> usize {
    let (Some(VisualInfo { screen, .. }), mut id) = (visual.get(), 0) else { return 0 };
    // SAFETY: as above. A list that is not null has a config, and is ours to free.
    with_later(|later| unsafe {
        (later.visual_attribute)(display, visual, glx::FBCONFIG_ID, &mut id);
        let configs = (later.choose)(display, screen, [glx::FBCONFIG_ID, id, 0].as_ptr(), &mut 0);
        let first = configs.as_ref().copied().unwrap_or(0);
        libc::free(configs.cast());
        first
    })
}
