//! Vendors' extensions that old games ask for by name.

use super::buffers::expect_halves;
use crate::kit::*;

crate::scenarios! {
    Compatibility "GL_S3_s3tc": s3_formats_take_pixels;
    Compatibility "GL_EXT_stencil_two_side": the_second_stencil_face_counts_only_while_enabled;
    Compatibility "GL_ATI_separate_stencil": each_face_has_its_own_stencil_function;
    Compatibility "GL_NV_texture_env_combine4": a_combiner_sums_two_products;
    Compatibility "GL_ATI_texture_env_combine3": a_combiner_modulates_and_subtracts;
    Compatibility "GL_EXT_gpu_shader4": an_old_shader_has_integers_and_fetches;
}

/// The left half faces the front, and the right half the back.
unsafe fn draw_both_faces() {
    gl::Rectf(-1.0, -1.0, 0.0, 1.0);
    gl::Rectf(1.0, -1.0, 0.0, 1.0);
}

unsafe fn s3_formats_take_pixels() {
    texture_2d(1, 1, &[RED]);
    gl::Enable(gl::TEXTURE_2D);
    for (format, expected) in [(gl::RGB4_S3TC, GREEN), (gl::RGBA4_S3TC, [0, 255, 0, 0])] {
        let texels = [[0_u8, 255, 0, 0]; 16];
        gl::TexImage2D(gl::TEXTURE_2D, 0, format as i32, 4, 4, 0, gl::RGBA, gl::UNSIGNED_BYTE, texels.as_ptr().cast());
        draw_both_faces();
        expect_everywhere(expected);
    }
}

unsafe fn the_second_stencil_face_counts_only_while_enabled() {
    gl::Enable(gl::STENCIL_TEST);
    gl::ActiveStencilFaceEXT(gl::BACK);
    gl::StencilFunc(gl::NEVER, 0, !0);
    assert_eq!([gl::STENCIL_FUNC, gl::STENCIL_BACK_FUNC].map(|name| integer(name) as u32), [gl::NEVER, gl::ALWAYS]);
    gl::Color4ubv(BLUE.as_ptr());
    draw_both_faces();
    gl::Enable(gl::STENCIL_TEST_TWO_SIDE_EXT);
    gl::Color4ubv(GREEN.as_ptr());
    draw_both_faces();
    expect_halves(GREEN, BLUE);
}

unsafe fn each_face_has_its_own_stencil_function() {
    clear(BLUE);
    gl::Enable(gl::STENCIL_TEST);
    gl::StencilFuncSeparateATI(gl::NEVER, gl::ALWAYS, 0, !0);
    draw_both_faces();
    expect_halves(BLUE, WHITE);
}

/// Draws with a texel, a constant and a primary colour whose products all differ.
unsafe fn combine(settings: &[(u32, u32)]) {
    texture_2d(1, 1, &[[255, 102, 51, 255]]);
    gl::Enable(gl::TEXTURE_2D);
    gl::Color3f(0.5, 0.5, 1.0);
    gl::TexEnvfv(gl::TEXTURE_ENV, gl::TEXTURE_ENV_COLOR, [0.4, 1.0, 0.0, 1.0].as_ptr());
    settings.iter().for_each(|&(name, value)| gl::TexEnvi(gl::TEXTURE_ENV, name, value as i32));
    draw_both_faces();
}

unsafe fn a_combiner_sums_two_products() {
    combine(&[(gl::TEXTURE_ENV_MODE, gl::COMBINE4_NV), (gl::COMBINE_RGB, gl::ADD), (gl::OPERAND2_RGB, gl::SRC_COLOR)]);
    // The texel times the colour, and the constant times one less zero.
    expect_everywhere([230, 255, 51, 255]);
}

unsafe fn a_combiner_modulates_and_subtracts() {
    let sources = [(gl::SRC0_RGB, gl::ONE), (gl::SRC1_RGB, gl::TEXTURE), (gl::SRC2_RGB, gl::PRIMARY_COLOR)];
    let rest = [(gl::TEXTURE_ENV_MODE, gl::COMBINE), (gl::COMBINE_RGB, gl::MODULATE_SUBTRACT_ATI)];
    combine(&[&sources[..], &rest, &[(gl::OPERAND2_RGB, gl::SRC_COLOR)]].concat());
    expect_everywhere([0, 26, 204, 255]);
}

unsafe fn an_old_shader_has_integers_and_fetches() {
    let head = "#extension GL_EXT_gpu_shader4 : require\nflat varying unsigned int bits;";
    let vertex = "void main() { gl_Position = gl_Vertex; bits = 6u; }";
    let fragment = "uniform sampler2D image; varying out vec4 result;
        void main() { result = texelFetch2D(image, ivec2(bits >> 2u, 0), 0); }";
    texture_2d(2, 1, &[RED, GREEN]);
    program(&format!("{head}{vertex}"), &format!("{head}{fragment}"));
    draw_both_faces();
    expect_everywhere(GREEN);
}
