//! EGL on X11: what reaches windows and pixmaps.

use crate::{
    kit::*,
    rig::{self, Api},
    x11::Drawable,
};
use std::{
    ffi::c_void,
    ptr::{null, null_mut},
};

crate::scenarios! {
    X11: a_swap_shows_the_frame_upright, a_resize_is_painted, a_translucent_window_is_painted,
        a_multisampled_window_is_resolved,
        a_closed_window_loses_only_its_surface, a_window_takes_a_second_surface, pixmaps_are_drawn_to_and_copied_to,
        a_window_may_go_straight_after_any_swap, a_finished_frame_is_in_its_window,
        a_buffer_ages_until_its_window_is_resized, damage_is_added_to_what_the_window_lacks,
        a_pixmap_becomes_an_image;
    X11 "GL_VERSION_3_3": an_srgb_window_encodes;
}

/// A context on the default X11 display.
struct Session {
    display: *mut c_void,
    config: *mut c_void,
    context: *mut c_void,
}

impl Session {
    unsafe fn new(api: Api, request: &[i32]) -> Self {
        let display = egl::GetPlatformDisplay(egl::PLATFORM_X11_KHR, null_mut(), null());
        assert!(egl::Initialize(display, null_mut(), null_mut()) != 0);
        let (mut config, mut count) = (null_mut(), 0);
        let request = [&[egl::RED_SIZE, 8, egl::ALPHA_SIZE, 8], request, &[egl::NONE]].concat();
        egl::ChooseConfig(display, request.as_ptr(), &mut config, 1, &mut count);
        assert_eq!(count, 1, "no config suits {request:x?}");
        Self { display, config, context: rig::context(display, config, api, null_mut()) }
    }

    unsafe fn draw_to(&self, surface: *mut c_void) -> *mut c_void {
        assert!(
            !surface.is_null() && egl::MakeCurrent(self.display, surface, surface, self.context) != 0,
            "{:#x}",
            egl::GetError()
        );
        surface
    }

    unsafe fn draw_in(&self, window: &Drawable, attributes: &[i32]) -> *mut c_void {
        let attributes = [attributes, &[egl::NONE]].concat();
        self.draw_to(egl::CreateWindowSurface(self.display, self.config, window.id as usize, attributes.as_ptr()))
    }

    unsafe fn discard(&self, surface: *mut c_void) {
        egl::MakeCurrent(self.display, null_mut(), null_mut(), null_mut());
        assert!(egl::DestroySurface(self.display, surface) != 0);
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        unsafe {
            self.discard(egl::GetCurrentSurface(egl::DRAW));
            egl::DestroyContext(self.display, self.context);
        }
    }
}

/// Blue, with a green top left quarter.
unsafe fn draw_flag() {
    clear(BLUE);
    set_color(flat_program(), GREEN);
    draw_rectangle([-1.0, 0.0, 0.0, 1.0], 0.0);
}

fn expect_flag(drawable: &Drawable, width: i16, height: i16) {
    drawable.expect_soon(0, 0, GREEN);
    for (x, y) in [(width - 1, 0), (0, height - 1), (width - 1, height - 1)] {
        drawable.expect_soon(x, y, BLUE);
    }
}

unsafe fn a_pixmap_becomes_an_image() {
    let (window, pixmap) = (Drawable::window(SIDE as u16, SIDE as u16), Drawable::pixmap(8, 8));
    let session = Session::new(Api::Es3, &[]);
    session.draw_in(&window, &[]);
    pixmap.fill_from_top(8, RED);
    let create =
        || egl::CreateImageKHR(session.display, null_mut(), egl::NATIVE_PIXMAP_KHR, pixmap.id as usize as _, null());
    let image = create();
    assert_eq!((create(), egl::GetError()), (null_mut(), egl::BAD_ACCESS));
    texture_2d(1, 1, &[BLACK]);
    gl::EGLImageTargetTexture2DOES(gl::TEXTURE_2D, image);
    fragment_program(
        "uniform sampler2D picture; out vec4 result; void main() { result = texture(picture, coordinate); }",
    );
    // A pixmap's top row is an image's first.
    for top in [GREEN, BLUE] {
        pixmap.fill_from_top(4, top);
        swap();
        draw_everywhere();
        expect_pixel(0, 0, top);
        expect_pixel(0, SIDE - 1, RED);
    }
}

unsafe fn a_swap_shows_the_frame_upright() {
    let (window, session) = (Drawable::window(37, 21), Session::new(Api::Es3, &[]));
    session.draw_in(&window, &[]);
    for interval in [0, 1] {
        assert!(egl::SwapInterval(session.display, interval) != 0);
        clear(RED);
        swap();
        window.expect_soon(0, 0, RED);
        draw_flag();
        swap();
        expect_flag(&window, 37, 21);
    }
}

unsafe fn a_translucent_window_is_painted() {
    let (window, session) = (Drawable::translucent_window(37, 21), Session::new(Api::Es3, &[]));
    session.draw_in(&window, &[]);
    draw_flag();
    swap();
    expect_flag(&window, 37, 21);
}

unsafe fn a_resize_is_painted() {
    let (window, session) = (Drawable::window(40, 30), Session::new(Api::Es3, &[]));
    session.draw_in(&window, &[]);
    clear(RED);
    window.resize(200, 150);
    swap();
    clear(WHITE);
    expect_pixel(199, 149, WHITE);
    swap();
    window.expect_soon(199, 149, WHITE);

    // A program that draws once for each change answers a resize with a viewport and a single frame.
    window.resize(300, 90);
    gl::Viewport(0, 0, 300, 90);
    draw_flag();
    swap();
    expect_flag(&window, 300, 90);
}

unsafe fn a_multisampled_window_is_resolved() {
    let (window, session) = (Drawable::window(32, 32), Session::new(Api::Es3, &[egl::SAMPLES, 4]));
    session.draw_in(&window, &[]);
    assert_eq!(integer(gl::SAMPLES), 4);
    draw_flag();
    swap();
    expect_flag(&window, 32, 32);
}

unsafe fn an_srgb_window_encodes() {
    const ENCODED_HALF: Color = [188, 188, 188, 255];
    for api in [Api::Es3, Api::Compatibility] {
        let (window, session) = (Drawable::window(16, 16), Session::new(api, &[]));
        session.draw_in(&window, &[egl::GL_COLORSPACE, egl::GL_COLORSPACE_SRGB]);
        if api == Api::Compatibility {
            gl::Enable(gl::FRAMEBUFFER_SRGB);
        }
        fragment_program("out vec4 result; void main() { result = vec4(0.5, 0.5, 0.5, 1.0); }");
        draw_everywhere();
        swap();
        window.expect_soon(8, 8, ENCODED_HALF);
    }
}

unsafe fn a_closed_window_loses_only_its_surface() {
    let (closed, session) = (Drawable::window(32, 32), Session::new(Api::Es3, &[]));
    let surface = session.draw_in(&closed, &[]);
    let program = flat_program();
    clear(RED);
    swap();
    closed.destroy_window();
    assert_eq!((egl::SwapBuffers(session.display, surface), egl::GetError()), (0, egl::BAD_NATIVE_WINDOW));
    session.discard(surface);

    let window = Drawable::window(32, 32);
    session.draw_in(&window, &[]);
    set_color(program, GREEN);
    draw_everywhere();
    swap();
    window.expect_soon(31, 31, GREEN);
    expect_error(gl::NO_ERROR);
}

/// The first swap, a new size and a new interval each make a driver ask about the window.
unsafe fn a_window_may_go_straight_after_any_swap() {
    let session = Session::new(Api::Es3, &[]);
    for swaps in 0..=4 {
        let window = Drawable::window(32, 32);
        let surface = session.draw_in(&window, &[]);
        for step in 0..swaps {
            match step {
                2 => window.resize(48, 40),
                3 => assert!(egl::SwapInterval(session.display, 0) != 0),
                _ => {}
            }
            clear(RED);
            swap();
        }
        window.destroy_window();
        egl::SwapBuffers(session.display, surface);
        session.discard(surface);
    }
    let window = Drawable::window(32, 32);
    session.draw_in(&window, &[]);
    draw_flag();
    swap();
    expect_flag(&window, 32, 32);
    expect_error(gl::NO_ERROR);
}

unsafe fn a_finished_frame_is_in_its_window() {
    let (window, session) = (Drawable::window(500, 500), Session::new(Api::Es3, &[]));
    session.draw_in(&window, &[]);
    for (frame, color) in [RED, GREEN, BLUE].repeat(3).into_iter().enumerate() {
        egl::SwapInterval(session.display, (frame < 4).into());
        clear(color);
        swap();
        if frame % 2 == 0 {
            gl::Finish()
        } else {
            assert!(egl::WaitClient() != 0)
        }
        assert_eq!(window.pixel(499, 499), color, "frame {frame}");
    }
}

unsafe fn a_buffer_ages_until_its_window_is_resized() {
    const BUFFER_AGE: i32 = 0x313D;
    let (window, session) = (Drawable::window(16, 16), Session::new(Api::Es3, &[]));
    let surface = session.draw_in(&window, &[]);
    let age = || {
        let mut age = -1;
        egl::QuerySurface(session.display, surface, BUFFER_AGE, &mut age);
        age
    };
    for (color, side) in [(RED, 24), (GREEN, 32)] {
        assert_eq!(age(), 0);
        clear(color);
        // With this many frames, a driver that takes turns with its buffers has come round.
        (0..5).for_each(|_| swap());
        assert_ne!(age(), 0);
        expect_pixel(8, 8, color);
        window.resize(side, side);
    }
    egl::MakeCurrent(session.display, null_mut(), null_mut(), session.context);
    assert_eq!((age(), egl::GetError()), (-1, egl::BAD_SURFACE));
    session.draw_to(surface);
}

unsafe fn damage_is_added_to_what_the_window_lacks() {
    let (window, session) = (Drawable::window(32, 32), Session::new(Api::Es3, &[]));
    let surface = session.draw_in(&window, &[]);
    let swap_with_damage: extern "C" fn(*mut c_void, *mut c_void, &[i32; 4], i32) -> u32 =
        std::mem::transmute(egl::GetProcAddress(c"eglSwapBuffersWithDamageKHR".as_ptr()));
    let paint_corner = |color| {
        clear(BLUE);
        set_color(flat_program(), color);
        draw_rectangle([-1.0, 0.0, 0.0, 1.0], 0.0);
        assert!(swap_with_damage(session.display, surface, &[0, 16, 16, 16], 1) != 0);
    };
    paint_corner(RED);
    paint_corner(GREEN);
    expect_flag(&window, 32, 32);
    // The X server forgets what another window has covered.
    Drawable::window(32, 32).destroy_window();
    paint_corner(GREEN);
    expect_flag(&window, 32, 32);
}

unsafe fn a_window_takes_a_second_surface() {
    let (window, session) = (Drawable::window(16, 16), Session::new(Api::Es3, &[]));
    let first = session.draw_in(&window, &[]);
    clear(RED);
    swap();
    session.discard(first);
    session.draw_in(&window, &[]);
    clear(GREEN);
    swap();
    window.expect_soon(0, 0, GREEN);
}

unsafe fn pixmaps_are_drawn_to_and_copied_to() {
    let (drawn, copy) = (Drawable::pixmap(20, 10), Drawable::pixmap(20, 10));
    let session = Session::new(Api::Es3, &[egl::SURFACE_TYPE, egl::PIXMAP_BIT]);
    let pixmap_surface =
        |pixmap: &Drawable| egl::CreatePixmapSurface(session.display, session.config, pixmap.id as usize, null());
    let surface = session.draw_to(pixmap_surface(&drawn));
    draw_flag();
    assert!(egl::WaitClient() != 0);
    assert_eq!([drawn.pixel(0, 0), drawn.pixel(0, 9)], [GREEN, BLUE]);

    assert!(egl::CopyBuffers(session.display, surface, copy.id as usize) != 0);
    session.discard(surface);
    session.draw_to(pixmap_surface(&copy));
    expect_pixel(0, 9, GREEN);
    expect_pixel(19, 9, BLUE);
}
