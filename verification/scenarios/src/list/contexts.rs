//! EGL without windows: contexts, threads, share groups, pbuffers, images and syncs.

use crate::{
    kit::*,
    rig::{self, Api, Rig},
};
use std::{ffi::c_void, ptr::null, ptr::null_mut, thread};

crate::scenarios! {
    Bare: calls_with_no_context_do_nothing, a_context_moves_between_threads, a_texture_crosses_contexts_and_threads,
        a_display_is_initialised_again, es_1_draws_with_fixed_point;
    Es3: wrong_handles_and_attributes_are_refused, reading_and_drawing_use_their_own_surfaces, a_pbuffer_is_a_texture,
        an_image_joins_unshared_contexts, a_sync_follows_the_work, a_reusable_sync_waits_for_its_signal;
}

const SAMPLING: &str = "uniform sampler2D image; out vec4 result; void main() { result = texture(image, coordinate); }";

#[track_caller]
unsafe fn expect_refusal(succeeded: bool, error: i32) {
    assert_eq!((succeeded, egl::GetError()), (false, error));
}

unsafe fn pbuffer(attributes: &[i32]) -> *mut c_void {
    let (display, attributes) =
        (egl::GetCurrentDisplay(), [&[egl::WIDTH, SIDE, egl::HEIGHT, SIDE], attributes, &[egl::NONE]].concat());
    egl::CreatePbufferSurface(display, rig::config(display, egl::PBUFFER_BIT), attributes.as_ptr())
}

unsafe fn draw_to(draw: *mut c_void, read: *mut c_void) {
    assert!(egl::MakeCurrent(egl::GetCurrentDisplay(), draw, read, egl::GetCurrentContext()) != 0);
}

unsafe fn expect_bound_texture(color: Color) {
    fragment_program(SAMPLING);
    draw_everywhere();
    expect_everywhere(color);
}

unsafe fn calls_with_no_context_do_nothing() {
    let rig = Rig::new(Api::Es2);
    clear(GREEN);
    let stray_calls = || {
        clear(RED);
        gl::DrawArrays(gl::TRIANGLES, 0, 3);
        gl::Finish();
        assert!(gl::GetString(gl::VERSION).is_null() && egl::GetCurrentContext().is_null());
    };
    thread::spawn(stray_calls).join().unwrap();
    rig.release();
    stray_calls();
    rig.make_current();
    expect_everywhere(GREEN);
}

unsafe fn a_context_moves_between_threads() {
    let rig = &Rig::new(Api::Es3);
    let program = flat_program();
    let take = move || egl::MakeCurrent(rig.display, rig.surface, rig.surface, rig.context) != 0;
    thread::scope(|scope| scope.spawn(|| expect_refusal(take(), egl::BAD_ACCESS)).join().unwrap());
    for color in [RED, GREEN, BLUE] {
        rig.release();
        thread::scope(|scope| {
            scope.spawn(|| {
                assert!(take());
                set_color(program, color);
                draw_everywhere();
                rig.release();
            });
        });
        rig.make_current();
        expect_everywhere(color);
    }
}

unsafe fn a_texture_crosses_contexts_and_threads() {
    let rig = &Rig::new(Api::Es3);
    let paint = move |color| {
        let _own = Rig::sharing(Api::Es3, rig.context);
        let texture = texture_2d(4, 4, &[]);
        gl::BindFramebuffer(gl::FRAMEBUFFER, generate(gl::GenFramebuffers));
        gl::FramebufferTexture2D(gl::FRAMEBUFFER, gl::COLOR_ATTACHMENT0, gl::TEXTURE_2D, texture, 0);
        set_color(flat_program(), color);
        draw_everywhere();
        gl::Finish();
        (texture, color)
    };
    let painted = thread::scope(|scope| {
        [RED, GREEN, BLUE].map(|color| scope.spawn(move || paint(color))).map(|painter| painter.join().unwrap())
    });
    for (texture, color) in painted {
        gl::BindTexture(gl::TEXTURE_2D, texture);
        expect_bound_texture(color);
    }
}

unsafe fn a_display_is_initialised_again() {
    let old = Rig::new(Api::Es2);
    assert!(egl::Terminate(old.display) != 0);
    // What is current outlives the termination.
    clear(BLUE);
    expect_everywhere(BLUE);
    old.release();
    expect_refusal(egl::DestroyContext(old.display, old.context) != 0, egl::NOT_INITIALIZED);
    drop(old);

    let new = Rig::new(Api::Es2);
    assert_eq!(egl::GetCurrentContext(), new.context);
    clear(GREEN);
    expect_everywhere(GREEN);
}

unsafe fn es_1_draws_with_fixed_point() {
    const ONE: i32 = 1 << 16;
    let rig = Rig::new(Api::Es2);
    let context = egl::CreateContext(rig.display, rig.config, null_mut(), null());
    assert!(egl::MakeCurrent(rig.display, rig.surface, rig.surface, context) != 0);
    assert!(string(gl::VERSION).starts_with("OpenGL ES-CM 1.1"));
    gl::ClearColorx(0, 0, ONE, ONE);
    gl::Clear(gl::COLOR_BUFFER_BIT);
    gl::Orthox(0, 2 * ONE, 0, ONE, -ONE, ONE);
    gl::Color4x(0, ONE, 0, ONE);
    let corners = [0, 0, ONE, 0, 0, ONE, ONE, ONE];
    gl::VertexPointer(2, gl::FIXED, 0, corners.as_ptr().cast());
    gl::EnableClientState(gl::VERTEX_ARRAY);
    gl::DrawArrays(gl::TRIANGLE_STRIP, 0, 4);
    expect_pattern([0, 0, SIDE, SIDE], |x, _| if x < SIDE / 2 { GREEN } else { BLUE });

    let mut answer = [7; 2];
    gl::Fogx(gl::FOG_END, 3 * ONE / 2);
    gl::GetFixedv(gl::FOG_END, answer.as_mut_ptr());
    assert_eq!(answer, [3 * ONE / 2, 7]);
    expect_error(gl::NO_ERROR);
    rig.release();
    egl::DestroyContext(rig.display, context);
}

unsafe fn wrong_handles_and_attributes_are_refused() {
    let (display, context, surface) =
        (egl::GetCurrentDisplay(), egl::GetCurrentContext(), egl::GetCurrentSurface(egl::DRAW));
    let config = rig::config(display, egl::PBUFFER_BIT);
    let create = |attributes: &[i32]| !egl::CreateContext(display, config, null_mut(), attributes.as_ptr()).is_null();
    expect_refusal(create(&[egl::WIDTH, 1, egl::NONE]), egl::BAD_ATTRIBUTE);
    expect_refusal(create(&[egl::CONTEXT_MAJOR_VERSION, 2, egl::CONTEXT_MINOR_VERSION, 7, egl::NONE]), egl::BAD_MATCH);
    expect_refusal(!pbuffer(&[egl::WIDTH, -1]).is_null(), egl::BAD_PARAMETER);
    expect_refusal(egl::MakeCurrent(display, surface, surface, surface) != 0, egl::BAD_CONTEXT);
    expect_refusal(egl::MakeCurrent(display, context, context, context) != 0, egl::BAD_SURFACE);
    expect_refusal(egl::SwapBuffers(display, pbuffer(&[])) != 0, egl::BAD_SURFACE);
    clear(GREEN);
    expect_everywhere(GREEN);
}

unsafe fn reading_and_drawing_use_their_own_surfaces() {
    let (first, second) = (egl::GetCurrentSurface(egl::DRAW), pbuffer(&[]));
    clear(RED);
    draw_to(second, first);
    clear(GREEN);
    expect_everywhere(RED);
    // A surface that is destroyed while current lasts until it is released.
    draw_to(second, second);
    egl::DestroySurface(egl::GetCurrentDisplay(), second);
    expect_everywhere(GREEN);
}

unsafe fn a_pbuffer_is_a_texture() {
    let (display, own) = (egl::GetCurrentDisplay(), egl::GetCurrentSurface(egl::DRAW));
    let source = pbuffer(&[egl::TEXTURE_FORMAT, egl::TEXTURE_RGB, egl::TEXTURE_TARGET, egl::TEXTURE_2D]);
    draw_to(source, source);
    clear([0, 255, 0, 0]);
    draw_to(own, own);
    texture_2d(1, 1, &[RED]);
    assert!(egl::BindTexImage(display, source, egl::BACK_BUFFER) != 0);
    expect_refusal(egl::BindTexImage(display, source, egl::BACK_BUFFER) != 0, egl::BAD_ACCESS);
    expect_bound_texture(GREEN);
    assert!(egl::ReleaseTexImage(display, source, egl::BACK_BUFFER) != 0);
    expect_bound_texture(BLACK);
    egl::DestroySurface(display, source);
}

unsafe fn an_image_joins_unshared_contexts() {
    let (display, context, surface) =
        (egl::GetCurrentDisplay(), egl::GetCurrentContext(), egl::GetCurrentSurface(egl::DRAW));
    let texture = texture_2d(1, 1, &[RED]) as usize;
    let image = egl::CreateImageKHR(display, context, egl::GL_TEXTURE_2D, texture as *mut c_void, null());
    assert!(!image.is_null());

    let other = Rig::new(Api::Es3);
    texture_2d(1, 1, &[BLUE]);
    gl::EGLImageTargetTexture2DOES(gl::TEXTURE_2D, image);
    expect_bound_texture(RED);
    let renderbuffer = generate(gl::GenRenderbuffers);
    gl::BindRenderbuffer(gl::RENDERBUFFER, renderbuffer);
    gl::EGLImageTargetRenderbufferStorageOES(gl::RENDERBUFFER, image);
    gl::BindFramebuffer(gl::FRAMEBUFFER, generate(gl::GenFramebuffers));
    gl::FramebufferRenderbuffer(gl::FRAMEBUFFER, gl::COLOR_ATTACHMENT0, gl::RENDERBUFFER, renderbuffer);
    assert!(egl::DestroyImageKHR(display, image) != 0);
    clear(GREEN);
    gl::Finish();
    drop(other);

    egl::MakeCurrent(display, surface, surface, context);
    expect_bound_texture(GREEN);
}

unsafe fn a_sync_follows_the_work() {
    let display = egl::GetCurrentDisplay();
    clear(GREEN);
    let sync = egl::CreateSync(display, egl::SYNC_FENCE, null());
    assert_eq!(egl::ClientWaitSync(display, sync, egl::SYNC_FLUSH_COMMANDS_BIT, u64::MAX), egl::CONDITION_SATISFIED);
    let mut status = 0;
    egl::GetSyncAttrib(display, sync, egl::SYNC_STATUS, &mut status);
    assert_eq!(status, egl::SIGNALED as isize);
    assert!(egl::DestroySync(display, sync) != 0);
    expect_refusal(egl::DestroySync(display, sync) != 0, egl::BAD_PARAMETER);
}

unsafe fn a_reusable_sync_waits_for_its_signal() {
    let display = egl::GetCurrentDisplay();
    let sync = egl::CreateSyncKHR(display, egl::SYNC_REUSABLE_KHR, null());
    assert_eq!(egl::ClientWaitSyncKHR(display, sync, 0, 1000), egl::TIMEOUT_EXPIRED);
    let handles = [display, sync].map(|handle| handle.expose_provenance());
    let signal = move |mode| egl::SignalSyncKHR(handles[0] as *mut c_void, handles[1] as *mut c_void, mode);
    let signaller = thread::spawn(move || signal(egl::SIGNALED));
    assert_eq!(egl::ClientWaitSyncKHR(display, sync, 0, u64::MAX), egl::CONDITION_SATISFIED);
    assert!(signaller.join().unwrap() != 0 && signal(egl::UNSIGNALED) != 0);
    assert_eq!(egl::ClientWaitSyncKHR(display, sync, 0, 0), egl::TIMEOUT_EXPIRED);
    assert!(egl::DestroySyncKHR(display, sync) != 0);
}
