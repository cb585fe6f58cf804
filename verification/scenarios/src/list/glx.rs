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
        egl_and_glx_keep_their_own_current_context, a_bad_request_raises_its_error, x_fonts_become_lists,
        a_program_may_hold_a_grab, a_destroyed_window_may_be_left, unusual_configs_are_offered, a_pixmap_becomes_a_texture,
        a_front_buffer_starts_as_the_last_frame, a_bound_pixmap_is_followed, state_is_copied_between_contexts,
        sgix_configs_and_pbuffers_work, a_redirected_child_has_each_frame_at_once;
    X11 "GL_VERSION_3_3": a_named_output_reaches_front_and_back;
}

const DOUBLEBUFFER: i32 = 5;
const RED_SIZE: i32 = 8;
const DRAWABLE_TYPE: i32 = 0x8010;
const PBUFFER_BIT: i32 = 4;
const RGBA_TYPE: i32 = 0x8014;
const PBUFFER_HEIGHT: i32 = 0x8040;
const PBUFFER_WIDTH: i32 = 0x8041;
const HEIGHT: i32 = 0x801e;
const CONTEXT_MAJOR_VERSION: i32 = 0x2091;
const DEPTH_SIZE: i32 = 12;
const X_VISUAL_TYPE: i32 = 0x22;
const DIRECT_COLOR: i32 = 0x8003;
const PIXMAP_BIT: i32 = 2;
const SWAP_METHOD: i32 = 0x8060;
const BIND_TO_TEXTURE_RGB: i32 = 0x20d0;
const Y_INVERTED: i32 = 0x20d4;
const TEXTURE_FORMAT: i32 = 0x20d5;
const TEXTURE_TARGET: i32 = 0x20d6;
const TEXTURE_FORMAT_RGB: i32 = 0x20d9;
const TEXTURE_2D: i32 = 0x20dc;
const FRONT_LEFT: i32 = 0x20de;
const DONT_CARE: i32 = -1;
const BAD_MATCH: u8 = 8;
const BAD_ACCESS: u8 = 10;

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
            let name = concat!(stringify!($name), "\0");
            std::mem::transmute::<usize, unsafe extern "C" fn($($type),*) -> $result>(address(name))($($parameter),*)
        }
    )*};
}

static LIBRARY: LazyLock<Library> =
    LazyLock::new(|| unsafe { Library::new("libGL.so.1") }.expect("libGL is installed"));

/// libGL does not export the functions of every extension.
unsafe fn address(name: &str) -> usize {
    let find = LIBRARY.get::<unsafe extern "C" fn(*const u8) -> usize>("glXGetProcAddressARB").unwrap();
    LIBRARY.get::<usize>(name).map_or_else(|_| find(name.as_ptr()), |exported| *exported)
}

functions! {
    XOpenDisplay(name: *const c_char) -> usize;
    XCloseDisplay(display: usize) -> i32;
    XSync(display: usize, discard: i32) -> i32;
    XGrabServer(display: usize) -> i32;
    XUngrabServer(display: usize) -> i32;
    XLoadFont(display: usize, name: *const c_char) -> usize;
    XSetErrorHandler(handler: Option<extern "C" fn(usize, &ErrorEvent) -> i32>) -> usize;
    glXChooseFBConfig(display: usize, screen: i32, request: *const i32, count: &mut i32) -> *const usize;
    glXCreateNewContext(display: usize, config: usize, kind: i32, share: usize, direct: i32) -> usize;
    glXCreateContextAttribsARB(display: usize, config: usize, share: usize, direct: i32, list: *const i32) -> usize;
    glXDestroyContext(display: usize, context: usize) -> ();
    glXCreatePbuffer(display: usize, config: usize, attributes: *const i32) -> usize;
    glXMakeCurrent(display: usize, drawable: usize, context: usize) -> i32;
    glXGetCurrentContext() -> usize;
    glXSwapBuffers(display: usize, drawable: usize) -> ();
    glXSwapIntervalEXT(display: usize, drawable: usize, interval: i32) -> ();
    glXWaitGL() -> ();
    glXGetFBConfigAttrib(display: usize, config: usize, name: i32, value: &mut i32) -> i32;
    glXCreatePixmap(display: usize, config: usize, pixmap: usize, attributes: *const i32) -> usize;
    glXBindTexImageEXT(display: usize, pixmap: usize, buffer: i32, attributes: *const i32) -> ();
    glXReleaseTexImageEXT(display: usize, pixmap: usize, buffer: i32) -> ();
    glXCopyContext(display: usize, source: usize, target: usize, groups: c_ulong) -> ();
    glXChooseFBConfigSGIX(display: usize, screen: i32, request: *const i32, count: &mut i32) -> *const usize;
    glXGetVisualFromFBConfigSGIX(display: usize, config: usize) -> usize;
    glXGetFBConfigFromVisualSGIX(display: usize, visual: usize) -> usize;
    glXCreateContextWithConfigSGIX(display: usize, config: usize, kind: i32, share: usize, direct: i32) -> usize;
    glXCreateGLXPbufferSGIX(display: usize, config: usize, width: i32, height: i32, attributes: *const i32) -> usize;
    glXQueryGLXPbufferSGIX(display: usize, pbuffer: usize, name: i32, value: &mut i32) -> ();
    glXUseXFont(font: usize, first: i32, count: i32, first_list: i32) -> ();
}

/// A context on an Xlib display of its own.
struct Session {
    display: usize,
    config: usize,
    context: usize,
}

impl Session {
    unsafe fn new(is_double_buffered: bool, share: usize) -> Self {
        let request = [RED_SIZE, 8, DOUBLEBUFFER, is_double_buffered.into(), DRAWABLE_TYPE, PBUFFER_BIT | 1];
        Self::on(XOpenDisplay(null()), &request, share)
    }

    unsafe fn on(display: usize, request: &[i32], share: usize) -> Self {
        let configs = glXChooseFBConfig(display, 0, [request, &[0]].concat().as_ptr(), &mut 0);
        let config = *configs.as_ref().unwrap_or_else(|| panic!("no config suits {request:x?}"));
        Self { display, config, context: glXCreateNewContext(display, config, RGBA_TYPE, share, 1) }
    }

    unsafe fn draw_in(&self, drawable: usize) {
        assert!(glXMakeCurrent(self.display, drawable, self.context) != 0);
    }

    unsafe fn pbuffer(&self) -> usize {
        glXCreatePbuffer(self.display, self.config, [PBUFFER_WIDTH, SIDE, PBUFFER_HEIGHT, SIDE, 0].as_ptr())
    }

    unsafe fn draw_in_pbuffer(&self) {
        self.draw_in(self.pbuffer());
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        unsafe {
            glXMakeCurrent(self.display, 0, 0);
            glXDestroyContext(self.display, self.context);
            XCloseDisplay(self.display);
        }
    }
}

unsafe fn a_redirected_child_has_each_frame_at_once() {
    let parent = Drawable::window(64, 64);
    let (child, session) = (parent.redirected_child(64, 64), Session::new(true, 0));
    session.draw_in(child.id as usize);
    glXSwapIntervalEXT(session.display, child.id as usize, 0);
    for color in [RED, GREEN, BLUE].repeat(3) {
        clear(color);
        glXSwapBuffers(session.display, child.id as usize);
        assert_eq!(child.pixel(8, 8), color);
    }
}

unsafe fn a_window_is_swapped_and_resized() {
    let (window, session) = (Drawable::window(40, 30), Session::new(true, 0));
    session.draw_in(window.id as usize);
    window.resize(120, 80);
    glXSwapBuffers(session.display, window.id as usize);
    clear(BLUE);
    gl::Viewport(0, 0, 120, 80);
    gl::Color3f(0.0, 1.0, 0.0);
    gl::Rectf(-1.0, 0.0, 0.0, 1.0);
    expect_pixel(119, 79, BLUE);
    glXSwapBuffers(session.display, window.id as usize);
    window.expect_soon(0, 0, GREEN);
    window.expect_soon(119, 79, BLUE);
}

unsafe fn a_front_buffer_starts_as_the_last_frame() {
    let choices: [unsafe fn(); 3] =
        [|| (), || gl::DrawBuffer(gl::FRONT), || gl::DrawBuffers(1, [gl::FRONT_LEFT].as_ptr())];
    for (is_window, choose) in [(false, choices[0])].into_iter().chain(choices.map(|choose| (true, choose))) {
        let (window, session) = (Drawable::window(SIDE as u16, SIDE as u16), Session::new(true, 0));
        let drawable = if is_window { window.id as usize } else { session.pbuffer() };
        session.draw_in(drawable);
        clear(GREEN);
        glXSwapBuffers(session.display, drawable);
        clear(RED);
        choose();
        gl::Scissor(0, 0, 1, 1);
        gl::Enable(gl::SCISSOR_TEST);
        clear(BLUE);
        gl::ReadBuffer(gl::FRONT);
        expect_pixel(5, 5, GREEN);
        gl::ReadBuffer(gl::BACK);
        expect_pixel(5, 5, RED);
    }
}

unsafe fn the_front_buffer_shows_at_a_flush() {
    for is_double_buffered in [false, true] {
        let (window, session) = (Drawable::window(16, 16), Session::new(is_double_buffered, 0));
        session.draw_in(window.id as usize);
        clear(RED);
        gl::DrawBuffer(gl::FRONT);
        clear(GREEN);
        gl::Flush();
        window.expect_soon(15, 15, GREEN);
        expect_pixel(0, 0, if is_double_buffered { RED } else { GREEN });
    }
}

unsafe fn a_named_output_reaches_front_and_back() {
    let (window, session) = (Drawable::window(16, 16), Session::new(true, 0));
    session.draw_in(window.id as usize);
    program(
        "#version 130\nin vec4 position; void main() { gl_Position = position; }",
        "#version 130\nout vec4 result; void main() { result = vec4(0, 0, 1, 1); }",
    );
    for (buffer, color) in [(gl::FRONT, RED), (gl::BACK, GREEN)] {
        gl::DrawBuffer(buffer);
        clear(color);
    }
    gl::DrawBuffer(gl::FRONT_AND_BACK);
    gl::Enablei(gl::BLEND, 0);
    gl::BlendFunc(gl::ONE, gl::ONE);
    draw_everywhere();
    for (buffer, color) in [(gl::FRONT, [255, 0, 255, 255]), (gl::BACK, [0, 255, 255, 255])] {
        gl::ReadBuffer(buffer);
        expect_pixel(15, 15, color);
    }
}

unsafe fn displays_share_objects() {
    let first = Session::new(false, 0);
    first.draw_in_pbuffer();
    let texture = texture_2d(1, 1, &[GREEN]);
    let second = Session::new(false, first.context);
    second.draw_in_pbuffer();
    gl::BindTexture(gl::TEXTURE_2D, texture);
    gl::Enable(gl::TEXTURE_2D);
    gl::Rectf(-1.0, -1.0, 1.0, 1.0);
    expect_everywhere(GREEN);
}

unsafe fn egl_and_glx_keep_their_own_current_context() {
    let (window, session) = (Drawable::window(16, 16), Session::new(true, 0));
    session.draw_in(window.id as usize);
    clear(GREEN);
    assert_eq!((glXGetCurrentContext(), egl::GetCurrentContext() as usize), (session.context, 0));
    assert!(egl::ReleaseThread() != 0);
    expect_pixel(0, 0, GREEN);

    glXMakeCurrent(session.display, 0, 0);
    let rig = Rig::new(Api::Es2);
    clear(RED);
    assert_eq!((glXGetCurrentContext(), egl::GetCurrentContext()), (0, rig.context));
    drop(rig);
    session.draw_in(window.id as usize);
    expect_pixel(0, 0, GREEN);
}

/// The code of the X error that `request` raises, or 0.
unsafe fn error_of(session: &Session, request: impl FnOnce()) -> u8 {
    static CODE: AtomicU8 = AtomicU8::new(0);
    extern "C" fn note(_display: usize, error: &ErrorEvent) -> i32 {
        CODE.store(error.code, Ordering::Relaxed);
        0
    }
    XSetErrorHandler(Some(note));
    request();
    XSync(session.display, 0);
    XSetErrorHandler(None);
    CODE.swap(0, Ordering::Relaxed)
}

unsafe fn a_bad_request_raises_its_error() {
    let (session, list) = (Session::new(true, 0), [CONTEXT_MAJOR_VERSION, 0, 0]);
    let create = || assert_eq!(glXCreateContextAttribsARB(session.display, session.config, 0, 1, list.as_ptr()), 0);
    assert_eq!(error_of(&session, create), BAD_MATCH);
}

unsafe fn state_is_copied_between_contexts() {
    let session = Session::new(false, 0);
    let (pbuffer, target) = (session.pbuffer(), glXCreateNewContext(session.display, session.config, RGBA_TYPE, 0, 1));
    let copy = || glXCopyContext(session.display, session.context, target, gl::CURRENT_BIT.into());
    session.draw_in(pbuffer);
    clear(RED);
    gl::Color3f(0.0, 1.0, 0.0);
    gl::ColorMask(0, 0, 0, 0);
    assert_eq!(error_of(&session, copy), 0);
    glXMakeCurrent(session.display, pbuffer, target);
    gl::Rectf(-1.0, -1.0, 1.0, 1.0);
    expect_everywhere(GREEN);
    assert_eq!(error_of(&session, copy), BAD_ACCESS);
}

unsafe fn sgix_configs_and_pbuffers_work() {
    let (display, request, mut height) = (XOpenDisplay(null()), [RED_SIZE, 8, DRAWABLE_TYPE, PBUFFER_BIT | 1, 0], 0);
    let chosen = *glXChooseFBConfigSGIX(display, 0, request.as_ptr(), &mut 0);
    let config = glXGetFBConfigFromVisualSGIX(display, glXGetVisualFromFBConfigSGIX(display, chosen));
    let session =
        Session { display, config, context: glXCreateContextWithConfigSGIX(display, config, RGBA_TYPE, 0, 1) };
    let pbuffer = glXCreateGLXPbufferSGIX(display, config, 9, 5, null());
    glXQueryGLXPbufferSGIX(display, pbuffer, HEIGHT, &mut height);
    assert_eq!(height, 5);
    session.draw_in(pbuffer);
    clear(GREEN);
    expect_pixel(8, 4, GREEN);
}

unsafe fn x_fonts_become_lists() {
    let session = Session::new(false, 0);
    session.draw_in_pbuffer();
    glXUseXFont(XLoadFont(session.display, c"fixed".as_ptr()), b'L'.into(), 1, 7);
    clear(BLACK);
    gl::WindowPos2i(0, 0);
    gl::CallList(7);
    // An L has a stroke along its baseline, and one up its left side.
    expect_rectangle([0, 0, 4, 1], WHITE);
    expect_rectangle([0, 0, 1, 8], WHITE);
    expect_rectangle([1, 1, 5, 8], BLACK);
    assert_eq!(gl::IsList(8), gl::FALSE);
}

unsafe fn a_program_may_hold_a_grab() {
    for starts_under_grab in [true, false] {
        let (window, display) = (Drawable::window(16, 16), XOpenDisplay(null()));
        let grab = || (XGrabServer(display), XSync(display, 0));
        starts_under_grab.then(grab);
        let session = Session::on(display, &[RED_SIZE, 8, DOUBLEBUFFER, 1], 0);
        session.draw_in(window.id as usize);
        grab();
        for color in [RED, BLUE, WHITE, GREEN] {
            clear(color);
            glXSwapBuffers(display, window.id as usize);
        }
        glXWaitGL();
        XUngrabServer(display);
        XSync(display, 0);
        assert_eq!(window.pixel(15, 15), GREEN);
    }
}

/// As glxinfo does. Leaving a window with one buffer shows what was drawn in it.
unsafe fn a_destroyed_window_may_be_left() {
    extern "C" fn ignore(_display: usize, _error: &ErrorEvent) -> i32 {
        0
    }
    XSetErrorHandler(Some(ignore));
    let (gone, window, session) = (Drawable::window(16, 16), Drawable::window(16, 16), Session::new(false, 0));
    session.draw_in(gone.id as usize);
    clear(RED);
    gone.destroy_window();
    session.draw_in(window.id as usize);
    clear(GREEN);
    glXWaitGL();
    assert_eq!(window.pixel(0, 0), GREEN);
    drop(session);
    XSetErrorHandler(None);
}

unsafe fn unusual_configs_are_offered() {
    // It keeps the driver open for the others.
    let _first = Session::new(false, 0);
    for (request, query, least) in [
        ([DEPTH_SIZE, 32], gl::DEPTH_BITS, 32),
        ([RED_SIZE, 10], gl::RED_BITS, 10),
        ([X_VISUAL_TYPE, DIRECT_COLOR], gl::RED_BITS, 5),
        ([SWAP_METHOD, DONT_CARE], gl::RED_BITS, 5),
    ] {
        let session = Session::on(XOpenDisplay(null()), &[[DRAWABLE_TYPE, PBUFFER_BIT], request].concat(), 0);
        session.draw_in_pbuffer();
        assert!(integer(query) >= least, "{request:x?} gives {} bits", integer(query));
        clear(GREEN);
        expect_everywhere(GREEN);
    }
}

/// A context that draws with the texel near the top of a texture, and the pixmap as GLX knows it.
unsafe fn sampling_top_of(pixmap: &Drawable) -> (Session, usize) {
    let request = [RED_SIZE, 8, DOUBLEBUFFER, 0, DRAWABLE_TYPE, PIXMAP_BIT | PBUFFER_BIT, BIND_TO_TEXTURE_RGB, 1];
    let (session, mut is_inverted) = (Session::on(XOpenDisplay(null()), &request, 0), 0);
    glXGetFBConfigAttrib(session.display, session.config, Y_INVERTED, &mut is_inverted);
    let attributes = [TEXTURE_FORMAT, TEXTURE_FORMAT_RGB, TEXTURE_TARGET, TEXTURE_2D, 0];
    let source = glXCreatePixmap(session.display, session.config, pixmap.id as usize, attributes.as_ptr());
    session.draw_in_pbuffer();
    texture_2d(1, 1, &[BLACK]);
    gl::Enable(gl::TEXTURE_2D);
    gl::TexCoord2f(0.5, if is_inverted == 0 { 0.9 } else { 0.1 });
    (session, source)
}

/// Compositors that were written for GPUs bind a window's pixmap once.
unsafe fn a_bound_pixmap_is_followed() {
    let pixmap = Drawable::pixmap(8, 8);
    let (session, source) = sampling_top_of(&pixmap);
    glXBindTexImageEXT(session.display, source, FRONT_LEFT, null());
    for top in [GREEN, BLUE] {
        pixmap.fill_from_top(4, top);
        gl::Finish();
        gl::Rectf(-1.0, -1.0, 1.0, 1.0);
        expect_everywhere(top);
    }
}

unsafe fn a_pixmap_becomes_a_texture() {
    let pixmap = Drawable::pixmap(8, 8);
    let (session, source) = sampling_top_of(&pixmap);
    for top in [GREEN, BLUE] {
        pixmap.fill_from_top(8, RED);
        pixmap.fill_from_top(4, top);
        glXBindTexImageEXT(session.display, source, FRONT_LEFT, null());
        gl::Rectf(-1.0, -1.0, 1.0, 1.0);
        glXReleaseTexImageEXT(session.display, source, FRONT_LEFT);
        expect_everywhere(top);
    }
}
