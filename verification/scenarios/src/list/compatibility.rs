//! The compatibility profile: fixed function, immediate mode, display lists and the rest.

use super::buffers::expect_halves;
use crate::kit::*;

crate::scenarios! {
    Compatibility: a_batch_is_drawn_before_a_clear, colors_change_within_a_batch, matrices_move_vertices,
        lights_and_materials, texture_functions_and_fog, alpha_test_clip_planes_and_stipple, interleaved_quads,
        lists_keep_their_data, attribute_stacks_restore_their_groups, selection_and_feedback, evaluated_surfaces,
        stippled_lines, outlined_quads_face_a_way_and_have_no_diagonal,
        materials_change_within_a_primitive, a_material_within_a_primitive_lights_the_back,
        a_shader_sees_a_material_after_the_primitive, points_shrink_with_distance_from_the_eye,
        fog_that_starts_where_it_ends_has_an_infinite_scale, lists_keep_priorities;
    Compatibility "GL_ARB_direct_state_access": lists_keep_writes_to_named_images;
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

/// A strip over the viewport, with `property` set to each colour before two of its vertices, from left to right.
unsafe fn strip(face: u32, property: u32, colors: &[Color]) {
    gl::Begin(gl::TRIANGLE_STRIP);
    for (index, &color) in colors.iter().enumerate() {
        let x = 2.0 * index as f32 / (colors.len() - 1) as f32 - 1.0;
        gl::Materialfv(face, property, floats(color).as_ptr());
        gl::Vertex2f(x, 1.0);
        gl::Vertex2f(x, -1.0);
    }
    gl::End();
}

unsafe fn light_without_ambience() {
    gl::Enable(gl::LIGHTING);
    gl::Enable(gl::LIGHT0);
    gl::LightModelfv(gl::LIGHT_MODEL_AMBIENT, floats(BLACK).as_ptr());
}

unsafe fn materials_change_within_a_primitive() {
    light_without_ambience();
    gl::NewList(1, gl::COMPILE_AND_EXECUTE);
    strip(gl::FRONT, gl::DIFFUSE, &[RED, GREEN]);
    gl::EndList();
    let ramp = |x: i32| ((x as f32 + 0.5) / SIDE as f32 * 255.0).round() as u8;
    expect_pattern([0, 0, SIDE, SIDE], |x, _| [255 - ramp(x), ramp(x), 0, 255]);
    gl::Rectf(-1.0, -1.0, 1.0, 1.0);
    expect_everywhere(GREEN);
    gl::CallList(1);
    expect_pattern([0, 0, SIDE, SIDE], |x, _| [255 - ramp(x), ramp(x), 0, 255]);

    gl::ShadeModel(gl::FLAT);
    gl::ColorMaterial(gl::FRONT, gl::DIFFUSE);
    gl::Enable(gl::COLOR_MATERIAL);
    gl::Color4ubv(BLUE.as_ptr());
    strip(gl::FRONT, gl::EMISSION, &[BLACK, RED, GREEN]);
    expect_halves([255, 0, 255, 255], [0, 255, 255, 255]);
}

unsafe fn a_material_within_a_primitive_lights_the_back() {
    light_without_ambience();
    gl::LightModeli(gl::LIGHT_MODEL_TWO_SIDE, 1);
    gl::LightModeli(gl::LIGHT_MODEL_COLOR_CONTROL, gl::SEPARATE_SPECULAR_COLOR as i32);
    gl::Materialfv(gl::BACK, gl::DIFFUSE, floats(BLUE).as_ptr());
    gl::ShadeModel(gl::FLAT);
    gl::FrontFace(gl::CW);
    gl::Normal3f(0.0, 0.0, -1.0);
    strip(gl::BACK, gl::SPECULAR, &[BLACK, RED, GREEN]);
    expect_halves([255, 0, 255, 255], [0, 255, 255, 255]);
}

unsafe fn a_shader_sees_a_material_after_the_primitive() {
    let vertex = "void main() { gl_Position = gl_Vertex; gl_FrontColor = gl_FrontMaterial.diffuse; }";
    program(vertex, "void main() { gl_FragColor = gl_Color; }");
    gl::Materialfv(gl::FRONT, gl::DIFFUSE, floats(BLUE).as_ptr());
    strip(gl::FRONT, gl::DIFFUSE, &[RED, GREEN]);
    expect_everywhere(BLUE);
    gl::Rectf(-1.0, -1.0, 1.0, 1.0);
    expect_everywhere(GREEN);
}

unsafe fn points_shrink_with_distance_from_the_eye() {
    let mut range = [0.0; 2];
    gl::GetFloatv(gl::ALIASED_POINT_SIZE_RANGE, range.as_mut_ptr());
    let expect_size = |size: f32| {
        clear(BLACK);
        gl::Begin(gl::POINTS);
        gl::Vertex3f(3.0, 0.0, -4.0);
        gl::End();
        let covered = read_rectangle([0, 0, SIDE, SIDE]).into_iter().filter(|&pixel| pixel == WHITE).count();
        assert_eq!(covered as f32, size.min(range[1]).powi(2), "the pixels of a point of size {size}");
    };
    gl::MatrixMode(gl::PROJECTION);
    gl::Ortho(-8.0, 8.0, -8.0, 8.0, -8.0, 8.0);
    gl::PointSize(40.0);
    gl::PointParameterfv(gl::POINT_DISTANCE_ATTENUATION, [0.0, 0.0, 1.0].as_ptr());
    // Mesa takes the depth, 4, for the distance, 5.
    expect_size(8.0);
    gl::PointParameterf(gl::POINT_SIZE_MIN, 12.0);
    expect_size(12.0);
    gl::PointParameterf(gl::POINT_SIZE_MIN, 0.0);
    gl::PointParameterf(gl::POINT_SIZE_MAX, range[1].min(6.0));
    expect_size(6.0);
}

unsafe fn fog_that_starts_where_it_ends_has_an_infinite_scale() {
    let fragment = "void main() { gl_FragColor = vec4(0.0, gl_Fog.scale > 1e30, 0.0, 1.0); }";
    program("void main() { gl_Position = gl_Vertex; }", fragment);
    gl::Fogf(gl::FOG_START, 1.0);
    gl::Rectf(-1.0, -1.0, 1.0, 1.0);
    expect_everywhere(GREEN);
}

unsafe fn lists_keep_priorities() {
    let textures = [texture_2d(1, 1, &[RED]), texture_2d(1, 1, &[RED])];
    let priorities = || {
        textures.map(|texture| {
            let mut priority = 0.0;
            gl::BindTexture(gl::TEXTURE_2D, texture);
            gl::GetTexParameterfv(gl::TEXTURE_2D, gl::TEXTURE_PRIORITY, &mut priority);
            priority
        })
    };
    gl::NewList(1, gl::COMPILE);
    gl::PrioritizeTextures(2, textures.to_vec().as_ptr(), Vec::from([0.25, 0.5]).as_ptr());
    gl::EndList();
    assert_eq!(priorities(), [1.0; 2]);
    gl::CallList(1);
    assert_eq!(priorities(), [0.25, 0.5]);
}

unsafe fn lists_keep_writes_to_named_images() {
    let (texture, framebuffer) = (texture_2d(4, 1, &[WHITE; 4]), generate(gl::CreateFramebuffers));
    gl::NamedFramebufferTexture(framebuffer, gl::COLOR_ATTACHMENT0, texture, 0);
    let (format, ty, mut texels) = (gl::RGBA, gl::UNSIGNED_BYTE, [GREEN, BLUE]);
    gl::NewList(1, gl::COMPILE);
    gl::ClearNamedFramebufferfv(framebuffer, gl::COLOR, 0, floats(RED).as_ptr());
    gl::TextureSubImage2D(texture, 0, 1, 0, 1, 1, format, ty, texels[0].as_ptr().cast());
    gl::ClearTexSubImage(texture, 0, 2, 0, 0, 1, 1, 1, format, ty, texels[1].as_ptr().cast());
    gl::ClearTexSubImage(texture, 0, 3, 0, 0, 1, 1, 1, format, ty, offset(0));
    gl::EndList();
    std::hint::black_box(&mut texels).fill(BLACK);
    gl::BindFramebuffer(gl::FRAMEBUFFER, framebuffer);
    expect_rectangle([0, 0, 4, 1], WHITE);
    gl::CallList(1);
    expect_pattern([0, 0, 4, 1], |x, _| [RED, GREEN, BLUE, NOTHING][x as usize]);
}
