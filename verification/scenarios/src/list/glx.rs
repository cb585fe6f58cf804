//! GLX: windows, front buffers, pbuffers, fonts, errors, and living beside EGL.

use crate::{
    kit::*,
    rig::{Api, Rig},
    x11::Drawable,
};
use libloading::Library;
use std::{
    ffi::{c_char, c_ulong},
    ptr::null,
    sync::{
        LazyLock,
        atomic::{AtomicU8, Ordering},
    },
};

crate::scenarios! {
    X11: a_window_is_swapped_and_resized, the_front_buffer_shows_at_a_flush, displays_share_objects,
        egl_and_glx_keep_their_own_current_context, a_bad_request_raises_its_error, x_fonts_become_lists;
}

const DOUBLEBUFFER: i32 = 5;
const RED_SIZE: i32 = 8;
const DRAWABLE_TYPE: i32 = 0x8010;
const PBUFFER_BIT: i32 = 4;
const RGBA_TYPE: i32 = 0x8014;
const PBUFFER_HEIGHT: i32 = 0x8040;
const PBUFFER_WIDTH: i32 = 0x8041;
const CONTEXT_MAJOR_VERSION: i32 = 0x2091;
const BAD_MATCH: u8 = 8;

/// Xlib's `XErrorEvent`, as far as its code.
#[repr(C)]
struct ErrorEvent {
    header: [c_ulong; 4],
    code: u8,
}

/// Every handle is a `usize`. libGL brings Xlib with it.
macro_rules! functions {
    ($($name:ident($($parameter:ident: $type:ty),*) -> $result:ty;)*) => {$(
        #[allow(non_snake_case, reason = "the C name")]
        unsafe fn $name($($parameter: $type),*) -> $result {
            LIBRARY.get::<unsafe extern "C" fn($($type),*) -> $result>(stringify!($name)).unwrap()($($parameter),*)
        }
    )*};
}

static LIBRARY: LazyLock<Library> =
    LazyLock::new(|| unsafe { Library::new("libGL.so.1") }.expect("libGL is installed"));

functions! {
    XOpenDisplay(name: *const c_char) -> usize;
    XCloseDisplay(display: usize) -> i32;
    XSync(display: usize, discard: i32) -> i32;
    XLoadFont(display: usize, name: *const c_char) -> usize;
    XSetErrorHandler(handler: Option<extern "C" fn(usize, &ErrorEvent) -> i32>) -> usize;
    glXChooseFBConfig(display: usize, screen: i32, wishes: *const i32, count: &mut i32) -> *const usize;
    glXCreateNewContext(display: usize, config: usize, kind: i32, share: usize, direct: i32) -> usize;
    glXCreateContextAttribsARB(display: usize, config: usize, share: usize, direct: i32, list: *const i32) -> usize;
    glXDestroyContext(display: usize, context: usize) -> ();
    glXCreatePbuffer(display: usize, config: usize, attributes: *const i32) -> usize;
    glXMakeCurrent(display: usize, drawable: usize, context: usize) -> i32;
    glXGetCurrentContext() -> usize;
    glXSwapBuffers(display: usize, drawable: usize) -> ();
    glXUseXFont(font: usize, first: i32, count: i32, first_list: i32) -> ();
}

/// A context on an Xlib display of its own.
struct Desk {
    display: usize,
    config: usize,
    context: usize,
}

impl Desk {
    unsafe fn new(is_double_buffered: bool, share: usize) -> Self {
        let display = XOpenDisplay(null());
        let wishes = [RED_SIZE, 8, DOUBLEBUFFER, is_double_buffered.into(), DRAWABLE_TYPE, PBUFFER_BIT | 1, 0];
        let config = *glXChooseFBConfig(display, 0, wishes.as_ptr(), &mut 0).as_ref().expect("a config suits");
        Self { display, config, context: glXCreateNewContext(display, config, RGBA_TYPE, share, 1) }
    }

    unsafe fn draw_in(&self, drawable: usize) {
        assert!(glXMakeCurrent(self.display, drawable, self.context) != 0);
    }

    unsafe fn draw_in_pbuffer(&self) {
        self.draw_in(glXCreatePbuffer(
            self.display,
            self.config,
            [PBUFFER_WIDTH, SIDE, PBUFFER_HEIGHT, SIDE, 0].as_ptr(),
        ));
    }
}

impl Drop for Desk {
    fn drop(&mut self) {
        unsafe {
            glXMakeCurrent(self.display, 0, 0);
            glXDestroyContext(self.display, self.context);
            XCloseDisplay(self.display);
        }
    }
}

unsafe fn a_window_is_swapped_and_resized() {
    let (window, desk) = (Drawable::window(40, 30), Desk::new(true, 0));
    desk.draw_in(window.id as usize);
    window.resize(120, 80);
    glXSwapBuffers(desk.display, window.id as usize);
    clear(BLUE);
    gl::Viewport(0, 0, 120, 80);
    gl::Color3f(0.0, 1.0, 0.0);
    gl::Rectf(-1.0, 0.0, 0.0, 1.0);
    expect_pixel(119, 79, BLUE);
    glXSwapBuffers(desk.display, window.id as usize);
    window.expect_soon(0, 0, GREEN);
    window.expect_soon(119, 79, BLUE);
}

unsafe fn the_front_buffer_shows_at_a_flush() {
    for is_double_buffered in [false, true] {
        let (window, desk) = (Drawable::window(16, 16), Desk::new(is_double_buffered, 0));
        desk.draw_in(window.id as usize);
        clear(RED);
        gl::DrawBuffer(gl::FRONT);
        clear(GREEN);
        gl::Flush();
        window.expect_soon(15, 15, GREEN);
        expect_pixel(0, 0, if is_double_buffered { RED } else { GREEN });
    }
}

unsafe fn displays_share_objects() {
    let first = Desk::new(false, 0);
    first.draw_in_pbuffer();
    let texture = texture_2d(1, 1, &[GREEN]);
    let second = Desk::new(false, first.context);
    second.draw_in_pbuffer();
    gl::BindTexture(gl::TEXTURE_2D, texture);
    gl::Enable(gl::TEXTURE_2D);
    gl::Rectf(-1.0, -1.0, 1.0, 1.0);
    expect_everywhere(GREEN);
}

unsafe fn egl_and_glx_keep_their_own_current_context() {
    let (window, desk) = (Drawable::window(16, 16), Desk::new(true, 0));
    desk.draw_in(window.id as usize);
    clear(GREEN);
    assert_eq!((glXGetCurrentContext(), egl::GetCurrentContext() as usize), (desk.context, 0));
    assert!(egl::ReleaseThread() != 0);
    expect_pixel(0, 0, GREEN);

    glXMakeCurrent(desk.display, 0, 0);
    let rig = Rig::new(Api::Es2);
    clear(RED);
    assert_eq!((glXGetCurrentContext(), egl::GetCurrentContext()), (0, rig.context));
    drop(rig);
    desk.draw_in(window.id as usize);
    expect_pixel(0, 0, GREEN);
}

unsafe fn a_bad_request_raises_its_error() {
    static CODE: AtomicU8 = AtomicU8::new(0);
    extern "C" fn note(_display: usize, error: &ErrorEvent) -> i32 {
        CODE.store(error.code, Ordering::Relaxed);
        0
    }
    let desk = Desk::new(true, 0);
    XSetErrorHandler(Some(note));
    let context = glXCreateContextAttribsARB(desk.display, desk.config, 0, 1, [CONTEXT_MAJOR_VERSION, 0, 0].as_ptr());
    XSync(desk.display, 0);
    XSetErrorHandler(None);
    assert_eq!((context, CODE.load(Ordering::Relaxed)), (0, BAD_MATCH));
}

unsafe fn x_fonts_become_lists() {
    let desk = Desk::new(false, 0);
    desk.draw_in_pbuffer();
    glXUseXFont(XLoadFont(desk.display, c"fixed".as_ptr()), b'L'.into(), 1, 7);
    clear(BLACK);
    gl::WindowPos2i(0, 0);
    gl::CallList(7);
    // An L has a stroke along its baseline, and one up its left side.
    expect_rectangle([0, 0, 4, 1], WHITE);
    expect_rectangle([0, 0, 1, 8], WHITE);
    expect_rectangle([1, 1, 5, 8], BLACK);
    assert_eq!(gl::IsList(8), gl::FALSE);
}
