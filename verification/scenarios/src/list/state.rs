//! Fixed state: what it does to fragments, what queries say of it, and how errors are reported.

use std::ffi::{CStr, c_char, c_void};

use super::buffers::expect_halves;
use crate::kit::*;

crate::scenarios! {
    Es3: blending_and_write_masks, depth_stencil_culling_and_scissor, queries_convert_between_types,
        errors_reach_the_debug_callback;
    Core: dual_source_blending, the_core_profile_lacks_fixed_function;
    Bare: calls_with_no_context_do_nothing;
}

unsafe fn blending_and_write_masks() {
    clear([100, 100, 100, 100]);
    set_color(flat_program(), [40, 80, 120, 160]);
    gl::Enable(gl::BLEND);
    gl::BlendColor(0.5, 0.5, 0.5, 0.5);
    gl::BlendFuncSeparate(gl::CONSTANT_COLOR, gl::ONE, gl::ONE, gl::ONE);
    gl::BlendEquationSeparate(gl::FUNC_REVERSE_SUBTRACT, gl::MAX);
    gl::BlendFunc(gl::ZERO, gl::FLOAT);
    expect_error(gl::INVALID_ENUM);
    gl::ColorMask(gl::TRUE, gl::FALSE, gl::TRUE, gl::TRUE);
    draw_everywhere();
    expect_everywhere([80, 100, 40, 160]);
}

unsafe fn depth_stencil_culling_and_scissor() {
    let program = flat_program();
    let fill = |color, z| {
        set_color(program, color);
        draw_rectangle([-1.0, -1.0, 1.0, 1.0], z);
    };
    clear(RED);
    gl::Clear(gl::DEPTH_BUFFER_BIT | gl::STENCIL_BUFFER_BIT);
    [gl::DEPTH_TEST, gl::STENCIL_TEST, gl::SCISSOR_TEST].into_iter().for_each(|name| gl::Enable(name));
    gl::Scissor(-8, -8, SIDE / 2 + 8, 2 * SIDE);
    gl::StencilOp(gl::KEEP, gl::KEEP, gl::INCR);
    fill(GREEN, 0.0);
    gl::Disable(gl::SCISSOR_TEST);
    fill(BLUE, 0.5);
    expect_halves(GREEN, BLUE);
    gl::StencilFunc(gl::EQUAL, 1, 0xff);
    fill(WHITE, 0.25);
    fill(BLACK, -0.5);
    expect_halves(BLACK, WHITE);
    gl::Disable(gl::STENCIL_TEST);
    gl::Enable(gl::CULL_FACE);
    gl::FrontFace(gl::CW);
    fill(RED, -1.0);
    expect_halves(BLACK, WHITE);
}

unsafe fn queries_convert_between_types() {
    let (mut color, mut flag, mut width) = ([0; 4], 9, 0.0);
    gl::ClearColor(1.0, 0.0, 0.0, 1.0);
    gl::GetIntegerv(gl::COLOR_CLEAR_VALUE, color.as_mut_ptr());
    assert_eq!(color, [i32::MAX, 0, 0, i32::MAX]);
    gl::PolygonOffset(2.75, 0.0);
    assert_eq!(integer(gl::POLYGON_OFFSET_FACTOR), 3);
    gl::GetBooleanv(gl::POLYGON_OFFSET_FACTOR, &mut flag);
    gl::GetFloatv(gl::DITHER, &mut width);
    assert_eq!((flag, width), (gl::TRUE, 1.0));
    gl::GetFloatv(gl::TRIANGLES, &mut width);
    expect_error(gl::INVALID_ENUM);
    assert_eq!(width, 1.0);
}

unsafe fn errors_reach_the_debug_callback() {
    /// Calls GL itself, as programs' callbacks do.
    unsafe extern "C" fn note(_: u32, kind: u32, _: u32, _: u32, _: i32, text: *const c_char, heard: *mut c_void) {
        string(gl::VENDOR);
        (*heard.cast::<Vec<(u32, bool)>>()).push((kind, CStr::from_ptr(text).to_string_lossy().contains("glEnable")));
    }
    let mut heard = Vec::<(u32, bool)>::new();
    gl::Enable(gl::DEBUG_OUTPUT);
    gl::Enable(gl::DEBUG_OUTPUT_SYNCHRONOUS);
    gl::DebugMessageCallback(note as *mut c_void, (&raw mut heard).cast());
    gl::PushDebugGroup(gl::DEBUG_SOURCE_APPLICATION, 1, -1, c"quiet".as_ptr());
    gl::DebugMessageControl(gl::DONT_CARE, gl::DEBUG_TYPE_ERROR, gl::DONT_CARE, 0, std::ptr::null(), gl::FALSE);
    gl::Enable(gl::TRIANGLES);
    gl::PopDebugGroup();
    gl::Enable(gl::TRIANGLES);
    gl::Disable(gl::DEBUG_OUTPUT);
    expect_error(gl::INVALID_ENUM);
    let expected =
        [(gl::DEBUG_TYPE_PUSH_GROUP, false), (gl::DEBUG_TYPE_POP_GROUP, false), (gl::DEBUG_TYPE_ERROR, true)];
    assert_eq!(heard, expected);
}

unsafe fn dual_source_blending() {
    clear(WHITE);
    fragment_program(
        "layout(location = 0, index = 0) out vec4 first; layout(location = 0, index = 1) out vec4 second;
        void main() { first = vec4(1, 0, 0, 1); second = vec4(0, 0.2, 1, 0); }",
    );
    gl::Enable(gl::BLEND);
    gl::BlendFunc(gl::ONE, gl::SRC1_COLOR);
    draw_everywhere();
    expect_everywhere([255, 51, 255, 255]);
}

unsafe fn the_core_profile_lacks_fixed_function() {
    gl::Begin(gl::POINTS);
    expect_error(gl::INVALID_OPERATION);
    gl::Enable(gl::LIGHTING);
    expect_error(gl::INVALID_ENUM);
    flat_program();
    gl::DrawArrays(gl::POINTS, 0, 1);
    expect_error(gl::INVALID_OPERATION);
}

unsafe fn calls_with_no_context_do_nothing() {
    crate::rig::Rig::new(crate::rig::Api::Es3).release();
    gl::DrawArrays(gl::TRIANGLES, 0, 3);
    assert_eq!((generate(gl::GenBuffers), gl::GetError()), (0, gl::NO_ERROR));
    assert!(gl::GetString(gl::VERSION).is_null());
}
