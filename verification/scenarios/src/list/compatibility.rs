//! The compatibility profile: fixed function, immediate mode, display lists and the rest.

use super::buffers::expect_halves;
use crate::kit::*;

crate::scenarios! {
    Compatibility: a_batch_is_drawn_before_a_clear, colors_change_within_a_batch, matrices_move_vertices,
        lights_and_materials, texture_functions_and_fog, alpha_test_clip_planes_and_stipple, interleaved_quads,
        lists_keep_their_data, attribute_stacks_restore_their_groups, selection_and_feedback, evaluated_surfaces,
        stippled_lines, outlined_quads_face_a_way_and_have_no_diagonal;
}

unsafe fn fill(color: Color) {
    gl::Color4ubv(color.as_ptr());
    gl::Rectf(-1.0, -1.0, 1.0, 1.0);
}

unsafe fn a_batch_is_drawn_before_a_clear() {
    fill(RED);
    clear(GREEN);
    expect_everywhere(GREEN);
    gl::Begin(gl::TRIANGLES);
    clear(RED);
    gl::End();
    expect_error(gl::INVALID_OPERATION);
    expect_everywhere(GREEN);
}

unsafe fn colors_change_within_a_batch() {
    gl::ShadeModel(gl::FLAT);
    gl::Color4ubv(GREEN.as_ptr());
    gl::Begin(gl::QUAD_STRIP);
    for [x, y] in [[-1, -1], [-1, 1], [0, -1], [0, 1], [1, -1]] {
        gl::Vertex2i(x, y);
    }
    gl::Color4ubv(BLUE.as_ptr());
    gl::Vertex2i(1, 1);
    gl::End();
    gl::Color4ubv(RED.as_ptr());
    expect_halves(GREEN, BLUE);
}

unsafe fn matrices_move_vertices() {
    clear(RED);
    gl::MatrixMode(gl::PROJECTION);
    gl::Ortho(0.0, 4.0, 0.0, 4.0, -1.0, 1.0);
    gl::MatrixMode(gl::MODELVIEW);
    gl::PushMatrix();
    gl::Translatef(3.0, 2.0, 0.0);
    gl::Rotatef(90.0, 0.0, 0.0, 1.0);
    gl::Scalef(2.0, 1.0, 1.0);
    fill(GREEN);
    gl::PopMatrix();
    gl::PopMatrix();
    expect_error(gl::STACK_UNDERFLOW);
    expect_halves(RED, GREEN);
}

unsafe fn lights_and_materials() {
    [gl::LIGHTING, gl::LIGHT1, gl::NORMALIZE].into_iter().for_each(|name| gl::Enable(name));
    gl::Lightfv(gl::LIGHT1, gl::DIFFUSE, [1.0, 0.5, 0.0, 1.0].as_ptr());
    gl::Normal3f(3.0, 0.0, 4.0);
    fill(BLUE);
    expect_everywhere([173, 92, 10, 255]);
    gl::Enable(gl::COLOR_MATERIAL);
    fill([0, 255, 255, 51]);
    expect_everywhere([0, 153, 51, 51]);
    gl::LightModeli(gl::LIGHT_MODEL_TWO_SIDE, 1);
    gl::FrontFace(gl::CW);
    fill(WHITE);
    expect_everywhere([51, 51, 51, 255]);
}

unsafe fn texture_functions_and_fog() {
    texture_2d(2, 1, &[[100, 200, 0, 255], [0, 0, 100, 255]]);
    gl::Enable(gl::TEXTURE_2D);
    gl::Enable(gl::TEXTURE_GEN_S);
    gl::TexGenfv(gl::S, gl::EYE_PLANE, [0.5, 0.0, 0.0, 0.5].as_ptr());
    fill([255, 51, 255, 255]);
    expect_halves([100, 40, 0, 255], [0, 0, 100, 255]);
    gl::TexEnvi(gl::TEXTURE_ENV, gl::TEXTURE_ENV_MODE, gl::COMBINE as i32);
    gl::TexEnvi(gl::TEXTURE_ENV, gl::COMBINE_RGB, gl::SUBTRACT as i32);
    gl::TexEnvi(gl::TEXTURE_ENV, gl::RGB_SCALE, 2);
    fill([50, 100, 50, 255]);
    expect_halves([100, 200, 0, 255], [0, 0, 100, 255]);
    gl::BindTexture(gl::TEXTURE_2D, 0);
    gl::Enable(gl::FOG);
    gl::Fogi(gl::FOG_MODE, gl::LINEAR as i32);
    gl::Translatef(0.0, 0.0, -0.25);
    fill([200, 100, 0, 255]);
    expect_everywhere([150, 75, 0, 255]);
}

unsafe fn alpha_test_clip_planes_and_stipple() {
    clear(RED);
    gl::Enable(gl::ALPHA_TEST);
    gl::AlphaFunc(gl::GREATER, 0.5);
    fill([0, 0, 255, 100]);
    gl::Enable(gl::CLIP_PLANE2);
    gl::ClipPlane(gl::CLIP_PLANE2, [1.0, 0.0, 0.0, 0.0].as_ptr());
    gl::Enable(gl::POLYGON_STIPPLE);
    gl::PolygonStipple([0xf0; 128].as_ptr());
    fill(GREEN);
    expect_pattern([0, 0, SIDE, SIDE], |x, _| if x >= SIDE / 2 && x % 8 < 4 { GREEN } else { RED });
}

/// `GL_C4UB_V2F`.
#[repr(C)]
struct Corner(Color, [f32; 2]);

fn half(color: Color, left: f32) -> [Corner; 4] {
    [[left, -1.0], [left + 1.0, -1.0], [left + 1.0, 1.0], [left, 1.0]].map(|position| Corner(color, position))
}

unsafe fn interleaved_quads() {
    let corners = [half(RED, -1.0), half(GREEN, -1.0), half(BLUE, 0.0)];
    gl::InterleavedArrays(gl::C4UB_V2F, 0, corners.as_ptr().cast());
    gl::DrawArrays(gl::QUADS, 4, 8);
    expect_halves(GREEN, BLUE);
}

unsafe fn lists_keep_their_data() {
    let (list, mut corners, mut shift) = (gl::GenLists(2), half(GREEN, -1.0), [0.0; 16]);
    gl::GetFloatv(gl::MODELVIEW_MATRIX, shift.as_mut_ptr());
    shift[12] = 1.0;
    clear(RED);
    gl::InterleavedArrays(gl::C4UB_V2F, 0, corners.as_mut_ptr().cast());
    gl::NewList(list, gl::COMPILE);
    gl::DrawArrays(gl::POLYGON, 0, 4);
    gl::MultMatrixf(shift.as_ptr());
    gl::CallList(list + 1);
    gl::Enable(gl::TRIANGLES);
    gl::EndList();
    gl::NewList(list + 1, gl::COMPILE);
    gl::Color4ubv(BLUE.as_ptr());
    gl::Rectf(-1.0, -1.0, 0.0, 1.0);
    gl::EndList();
    expect_error(gl::NO_ERROR);
    expect_everywhere(RED);
    corners.iter_mut().for_each(|corner| corner.0 = WHITE);
    shift.fill(0.0);
    gl::CallList(list);
    expect_error(gl::INVALID_ENUM);
    expect_halves(GREEN, BLUE);
}

unsafe fn attribute_stacks_restore_their_groups() {
    gl::Color4ubv(GREEN.as_ptr());
    gl::PushAttrib(gl::CURRENT_BIT | gl::COLOR_BUFFER_BIT);
    gl::Enable(gl::BLEND);
    gl::BlendFunc(gl::ZERO, gl::ZERO);
    gl::DepthFunc(gl::NEVER);
    fill(RED);
    gl::PopAttrib();
    gl::Rectf(-1.0, -1.0, 0.0, 1.0);
    expect_halves(GREEN, NOTHING);
    assert_eq!(integer(gl::DEPTH_FUNC) as u32, gl::NEVER);
    gl::PushClientAttrib(gl::CLIENT_VERTEX_ARRAY_BIT);
    gl::EnableClientState(gl::NORMAL_ARRAY);
    gl::PopClientAttrib();
    assert_eq!(gl::IsEnabled(gl::NORMAL_ARRAY), gl::FALSE);
}

unsafe fn selection_and_feedback() {
    let (mut hits, mut tokens) = ([0; 8], [0.0; 8]);
    clear(GREEN);
    gl::SelectBuffer(8, hits.as_mut_ptr());
    gl::RenderMode(gl::SELECT);
    gl::PushName(1);
    gl::Rectf(2.0, 2.0, 3.0, 3.0);
    gl::LoadName(7);
    gl::Rectf(0.0, 0.0, 3.0, 3.0);
    gl::FeedbackBuffer(8, gl::_2D, tokens.as_mut_ptr());
    assert_eq!((gl::RenderMode(gl::FEEDBACK), hits[0], hits[3]), (1, 1, 7));
    gl::Begin(gl::LINES);
    gl::Vertex2f(0.0, 0.0);
    gl::Vertex2f(2.0, 0.0);
    gl::End();
    assert_eq!(gl::RenderMode(gl::RENDER), 5);
    assert_eq!(
        tokens[..5],
        [gl::LINE_RESET_TOKEN as i32, SIDE / 2, SIDE / 2, SIDE, SIDE / 2].map(|value| value as f32)
    );
    expect_everywhere(GREEN);
}

unsafe fn evaluated_surfaces() {
    let corners = [[-1.0f32, -1.0, 0.0], [-1.0, 1.0, 0.0], [1.0, -1.0, 0.0], [1.0, 1.0, 0.0]];
    clear(RED);
    gl::Map2f(gl::MAP2_VERTEX_3, 0.0, 1.0, 6, 2, 0.0, 1.0, 3, 2, corners.as_ptr().cast());
    gl::Enable(gl::MAP2_VERTEX_3);
    gl::MapGrid2f(4, 0.0, 1.0, 4, 0.0, 1.0);
    gl::EvalMesh2(gl::FILL, 0, 2, 0, 4);
    expect_halves(WHITE, RED);
}

unsafe fn stippled_lines() {
    let row = 1.0 / SIDE as f32;
    clear(RED);
    gl::Enable(gl::LINE_STIPPLE);
    gl::LineStipple(2, 0x00ff);
    gl::Begin(gl::LINE_STRIP);
    [-1.0, -0.75, 1.0].into_iter().for_each(|x| gl::Vertex2f(x, row));
    gl::End();
    [(4, WHITE), (12, WHITE), (20, RED), (28, RED), (36, WHITE)]
        .into_iter()
        .for_each(|(x, color)| expect_pixel(x, SIDE / 2, color));
}

unsafe fn outlined_quads_face_a_way_and_have_no_diagonal() {
    let near = 1.0 / SIDE as f32 - 0.5;
    clear(RED);
    gl::PolygonMode(gl::FRONT, gl::LINE);
    gl::Rectf(near, near, near + 1.0, near + 1.0);
    expect_pixel(SIDE / 2, SIDE / 4, WHITE);
    expect_rectangle([SIDE / 4 + 2, SIDE / 4 + 2, SIDE / 2 - 4, SIDE / 2 - 4], RED);
    gl::Rectf(1.0, -1.0, -1.0, 1.0);
    expect_everywhere(WHITE);
}
