//! What happens to primitives between a program's last vertex stage and its fragments: stipple, selection, feedback,
//! outlines, the provoking vertex, and capture.

use crate::kit::*;

crate::scenarios! {
    Compatibility: a_programs_lines_are_stippled, outlines_are_stippled_round_their_polygon,
        selection_follows_the_vertex_shader, feedback_reports_a_programs_clipped_outputs,
        the_raster_position_follows_the_vertex_shader, a_programs_quads_are_outlined_by_facing_and_edge_flags,
        a_clip_plane_gives_an_outline_a_new_edge, outlines_take_the_colors_of_their_side,
        outlines_and_filled_faces_keep_their_order;
    Compatibility "GL_VERSION_3_3": a_geometry_shaders_strips_are_stippled_and_selected,
        stippled_lines_keep_many_varyings, stippled_lines_are_captured_and_counted_once;
    Core: a_geometry_shaders_triangles_are_outlined, outlines_go_to_their_layer_with_many_outputs,
        a_geometry_shaders_outlines_are_offset, restarted_strips_keep_their_provoking_vertices,
        strips_with_adjacency_keep_their_provoking_vertices, captured_strips_keep_their_provoking_vertices,
        a_geometry_shaders_capture_goes_on_after_a_change_of_state;
    Core "GL_ARB_viewport_array": sized_points_go_to_their_layer_and_viewport;
    Core "GL_VERSION_4_3": sized_points_are_captured_and_counted_by_stream,
        each_stream_goes_on_after_a_change_of_state;
    Core "GL_ARB_tessellation_shader": tessellated_triangles_are_outlined;
    Core "GL_ARB_transform_feedback3": capture_leaves_gaps_alone;
}

/// The clip coordinate of a pixel's centre.
fn center(pixel: i32) -> f32 {
    (2 * pixel + 1 - SIDE) as f32 / SIDE as f32
}

/// Moves vertices into view from 10 to the right, where fixed function would find nothing.
const SHIFTING: &str = "void main() {
    gl_Position = gl_Vertex - vec4(10, 0, 0, 0); gl_FrontColor = gl_Color.bgra; gl_TexCoord[0] = gl_Vertex.yyyw; }";

unsafe fn shifting_program() {
    link(unlinked_program(&[(gl::VERTEX_SHADER, SHIFTING)]));
}

/// Draws through the centres of pixels, `shift` to the right.
unsafe fn draw_pixels(mode: u32, shift: f32, pixels: &[[i32; 2]]) {
    gl::Begin(mode);
    pixels.iter().for_each(|&[x, y]| gl::Vertex2f(center(x) + shift, center(y)));
    gl::End();
}

/// Anticlockwise.
const SQUARE: [[i32; 2]; 4] = [[8, 8], [56, 8], [56, 56], [8, 56]];
/// The middles of its sides, from the bottom one on.
const SIDES: [[i32; 2]; 4] = [[32, 8], [56, 32], [32, 56], [8, 32]];

#[track_caller]
unsafe fn expect_sides(colors: [Color; 4]) {
    for ([x, y], color) in SIDES.into_iter().zip(colors) {
        expect_pixel(x, y, color);
    }
}

unsafe fn enable_stipple(factor: i32, pattern: u16) {
    gl::Enable(gl::LINE_STIPPLE);
    gl::LineStipple(factor, pattern);
}

/// White where the `count`th fragment of a line stippled by 0x0f0f is drawn, and else black.
fn dash(count: i32) -> Color {
    if count % 8 < 4 { WHITE } else { BLACK }
}

unsafe fn a_programs_lines_are_stippled() {
    shifting_program();
    clear(BLACK);
    enable_stipple(1, 0x0f0f);
    draw_pixels(gl::LINE_STRIP, 10.0, &[[2, 4], [20, 4], [20, 40]]);
    draw_pixels(gl::LINES, 10.0, &[[2, 50], [20, 50], [2, 54], [20, 54]]);
    expect_pattern([2, 4, 18, 1], |x, _| dash(x - 2));
    expect_pattern([20, 5, 1, 34], |_, y| dash(18 + y - 4));
    expect_pattern([2, 54, 18, 1], |x, _| dash(x - 2));
    gl::Disable(gl::LINE_STIPPLE);
    draw_pixels(gl::LINES, 10.0, &[[2, 60], [20, 60]]);
    expect_rectangle([2, 60, 18, 1], WHITE);
}

unsafe fn outlines_are_stippled_round_their_polygon() {
    clear(BLACK);
    enable_stipple(1, 0x0f0f);
    gl::PolygonMode(gl::FRONT_AND_BACK, gl::LINE);
    draw_pixels(gl::TRIANGLES, 0.0, &[[8, 8], [56, 8], [8, 56]]);
    expect_pattern([10, 8, 40, 1], |x, _| dash(x - 8));
}

/// The names and depths that `draw` hits.
unsafe fn select(draw: impl FnOnce()) -> Vec<(u32, [f32; 2])> {
    let mut records = [0; 32];
    gl::SelectBuffer(records.len() as i32, records.as_mut_ptr());
    gl::RenderMode(gl::SELECT);
    gl::PushName(0);
    draw();
    let hits = gl::RenderMode(gl::RENDER) as usize;
    let depth = |word: u32| (word as f32 / u32::MAX as f32 * 100.0).round() / 100.0;
    records.chunks(4).take(hits).map(|hit| (hit[3], [depth(hit[1]), depth(hit[2])])).collect()
}

unsafe fn selection_follows_the_vertex_shader() {
    shifting_program();
    clear(GREEN);
    let hits = select(|| {
        for (name, x) in [(1, 0.0), (2, 10.0)] {
            gl::LoadName(name);
            gl::Begin(gl::TRIANGLES);
            [[x, 0.0, -0.5], [x + 2.0, 0.0, 0.5], [x, 0.5, -0.5]].iter().for_each(|it| gl::Vertex3fv(it.as_ptr()));
            gl::End();
        }
    });
    assert_eq!(hits, [(2, [0.25, 0.5])]);
    expect_everywhere(GREEN);
}

unsafe fn feedback_reports_a_programs_clipped_outputs() {
    let mut values = [0.0; 32];
    shifting_program();
    gl::FeedbackBuffer(values.len() as i32, gl::_3D_COLOR_TEXTURE, values.as_mut_ptr());
    gl::RenderMode(gl::FEEDBACK);
    gl::Begin(gl::LINES);
    gl::Color3f(1.0, 0.0, 0.0);
    gl::Vertex2f(10.0, 0.0);
    gl::Color3f(0.0, 0.0, 0.0);
    gl::Vertex2f(12.0, 1.0);
    gl::End();
    assert_eq!(gl::RenderMode(gl::RENDER), 23);
    assert!([gl::LINE_TOKEN, gl::LINE_RESET_TOKEN].contains(&(values[0] as u32)));
    assert_eq!(values[1..12], [32.0, 32.0, 0.5, 0.0, 0.0, 1.0, 1.0, 0.0, 0.0, 0.0, 1.0]);
    assert_eq!(values[12..23], [64.0, 48.0, 0.5, 0.0, 0.0, 0.5, 1.0, 0.5, 0.5, 0.5, 1.0]);
}

unsafe fn the_raster_position_follows_the_vertex_shader() {
    let vector = |name| {
        let mut values = [0.0; 4];
        gl::GetFloatv(name, values.as_mut_ptr());
        values
    };
    shifting_program();
    gl::RasterPos2f(0.0, 0.0);
    assert_eq!(integer(gl::CURRENT_RASTER_POSITION_VALID), 0);
    gl::Color3f(1.0, 0.0, 0.0);
    gl::RasterPos2f(10.5, -0.5);
    assert_eq!(vector(gl::CURRENT_RASTER_POSITION), [48.0, 16.0, 0.5, 1.0]);
    assert_eq!(vector(gl::CURRENT_RASTER_TEXTURE_COORDS), [-0.5, -0.5, -0.5, 1.0]);
    gl::UseProgram(0);
    clear(BLACK);
    gl::Bitmap(1, 1, 0.0, 0.0, 0.0, 0.0, [0xff_u8; 4].as_ptr());
    expect_pixel(48, 16, BLUE);
}

unsafe fn a_programs_quads_are_outlined_by_facing_and_edge_flags() {
    shifting_program();
    gl::PolygonMode(gl::FRONT_AND_BACK, gl::LINE);
    gl::Enable(gl::CULL_FACE);
    for (winding, edge) in [(gl::CCW, WHITE), (gl::CW, BLACK)] {
        clear(BLACK);
        gl::FrontFace(winding);
        gl::Begin(gl::QUADS);
        for (index, [x, y]) in SQUARE.into_iter().enumerate() {
            gl::EdgeFlag(u8::from(index != 1));
            gl::Vertex2f(center(x) + 10.0, center(y));
        }
        gl::End();
        expect_sides([edge, BLACK, edge, edge]);
        expect_rectangle([12, 12, 40, 40], BLACK);
    }
}

unsafe fn a_clip_plane_gives_an_outline_a_new_edge() {
    clear(BLACK);
    gl::PolygonMode(gl::FRONT_AND_BACK, gl::LINE);
    gl::ClipPlane(gl::CLIP_PLANE0, [-1.0, 0.0, 0.0, center(24).into()].as_ptr());
    gl::Enable(gl::CLIP_PLANE0);
    draw_pixels(gl::TRIANGLES, 0.0, &[[8, 8], [56, 8], [8, 56]]);
    expect_pattern([12, 20, 40, 1], |x, _| if x == 24 { WHITE } else { BLACK });
}

unsafe fn outlines_take_the_colors_of_their_side() {
    gl::PolygonMode(gl::FRONT_AND_BACK, gl::LINE);
    gl::Enable(gl::LIGHTING);
    gl::LightModeli(gl::LIGHT_MODEL_TWO_SIDE, 1);
    gl::LightModelfv(gl::LIGHT_MODEL_AMBIENT, [0.0; 4].as_ptr());
    gl::Materialfv(gl::FRONT, gl::EMISSION, floats(GREEN).as_ptr());
    gl::Materialfv(gl::BACK, gl::EMISSION, floats(RED).as_ptr());
    for (mode, winding, color) in
        [(gl::QUADS, gl::CCW, GREEN), (gl::QUADS, gl::CW, RED), (gl::TRIANGLE_FAN, gl::CW, RED)]
    {
        clear(BLACK);
        gl::FrontFace(winding);
        draw_pixels(mode, 0.0, &SQUARE);
        expect_sides([color; 4]);
    }
}

unsafe fn outlines_and_filled_faces_keep_their_order() {
    shifting_program();
    clear(BLACK);
    gl::PolygonMode(gl::BACK, gl::LINE);
    gl::Begin(gl::TRIANGLES);
    let (outlined, filled) = ([[8, 8], [8, 56], [56, 8]], [[0, 0], [30, 0], [0, 30]]);
    for (color, corners) in [(GREEN, outlined), (WHITE, filled)] {
        gl::Color4ubv(color.as_ptr());
        corners.into_iter().for_each(|[x, y]| gl::Vertex2f(center(x) + 10.0, center(y)));
    }
    gl::End();
    expect_pattern([10, 8, 8, 1], |_, _| WHITE);
    expect_rectangle([30, 8, 8, 1], GREEN);
}

const PASSING: &str = "#version 330\nin vec4 position; void main() { gl_Position = position; }";
const WHITE_FRAGMENTS: &str = "#version 330\nout vec4 result; void main() { result = vec4(1); }";
const FACING: &str =
    "#version 330\nout vec4 result; void main() { result = gl_FrontFacing ? vec4(0, 1, 0, 1) : vec4(1, 0, 0, 1); }";
const FLAT: &str = "#version 330\nflat in vec4 color; out vec4 result; void main() { result = color; }";
/// `at` gives the position of a pixel's centre.
const AT: &str = "vec4 at(int x, int y) { return vec4((vec2(x, y) + 0.5) / 32.0 - 1.0, 0, 1); }";

unsafe fn geometry_program(geometry: &str, fragment: &str) -> u32 {
    let geometry = format!("#version 330\n{AT}\nlayout(triangles) in; {geometry}");
    unlinked_program(&[(gl::VERTEX_SHADER, PASSING), (gl::GEOMETRY_SHADER, &geometry), (gl::FRAGMENT_SHADER, fragment)])
}

/// Binds an array whose attribute 0 is the centres of these pixels.
unsafe fn bind_pixels(pixels: &[[i32; 2]]) {
    gl::BindVertexArray(generate(gl::GenVertexArrays));
    buffer(gl::ARRAY_BUFFER, &Vec::from_iter(pixels.iter().map(|pixel| pixel.map(center))));
    gl::VertexAttribPointer(0, 2, gl::FLOAT, gl::FALSE, 0, offset(0));
    gl::EnableVertexAttribArray(0);
}

unsafe fn a_geometry_shaders_strips_are_stippled_and_selected() {
    let geometry = "layout(line_strip, max_vertices = 5) out;
        void emit(int x, int y) { gl_Position = at(x, y); EmitVertex(); }
        void main() { emit(2, 4); emit(20, 4); emit(40, 4); EndPrimitive(); emit(2, 9); emit(40, 9); }";
    link(geometry_program(geometry, WHITE_FRAGMENTS));
    bind_pixels(&SQUARE);
    clear(BLACK);
    enable_stipple(1, 0x0f0f);
    gl::DrawArrays(gl::TRIANGLES, 0, 3);
    expect_pattern([2, 4, 38, 1], |x, _| dash(x - 2));
    expect_pattern([2, 9, 38, 1], |x, _| dash(x - 2));
    assert_eq!(select(|| gl::DrawArrays(gl::TRIANGLES, 0, 3)), [(0, [0.5; 2])]);
}

/// Those are more than a vertex has attributes.
unsafe fn stippled_lines_keep_many_varyings() {
    let vertex = "#version 330\nin vec4 position; out vec4 many[16];
        void main() { gl_Position = position; for (int i = 0; i < 16; i++) many[i] = vec4(i + gl_VertexID / 2); }";
    let fragment = "#version 330\nin vec4 many[16]; out vec4 result; void main() {
        result = vec4(1);
        for (int i = 0; i < 16; i++) if (distance(many[i], vec4(float(i) + floor(gl_FragCoord.y))) > 0.1) result.g = 0.0; }";
    program(vertex, fragment);
    bind_pixels(&Vec::from_iter((0..SIDE).flat_map(|y| [[0, y], [20, y]])));
    clear(BLACK);
    enable_stipple(1, 0x0f0f);
    gl::DrawArrays(gl::LINES, 0, 2 * SIDE);
    expect_pattern([0, 0, 20, SIDE], |x, _| dash(x));
}

/// Links a program that captures these, and binds buffers of 16 words, all -1.
unsafe fn link_capturing(program: u32, names: &[&std::ffi::CStr]) -> [u32; 2] {
    let names = Vec::from_iter(names.iter().map(|name| name.as_ptr()));
    gl::TransformFeedbackVaryings(program, names.len() as i32, names.as_ptr(), gl::INTERLEAVED_ATTRIBS);
    link(program);
    [0, 1].map(|index| {
        let name = buffer(gl::TRANSFORM_FEEDBACK_BUFFER, &[-1_i32; 16]);
        gl::BindBufferBase(gl::TRANSFORM_FEEDBACK_BUFFER, index, name);
        name
    })
}

unsafe fn words(buffer: u32) -> [i32; 16] {
    let mut words = [0; 16];
    gl::BindBuffer(gl::COPY_READ_BUFFER, buffer);
    gl::GetBufferSubData(gl::COPY_READ_BUFFER, 0, size_of_val(&words) as isize, words.as_mut_ptr().cast());
    words
}

/// Captures `draw`, and gives the primitives generated and written.
unsafe fn capture(mode: u32, draw: impl FnOnce()) -> [u32; 2] {
    let queries = [gl::PRIMITIVES_GENERATED, gl::TRANSFORM_FEEDBACK_PRIMITIVES_WRITTEN].map(|target| {
        let query = generate(gl::GenQueries);
        gl::BeginQuery(target, query);
        (target, query)
    });
    gl::BeginTransformFeedback(mode);
    draw();
    gl::EndTransformFeedback();
    queries.map(|(target, query)| {
        let mut count = 0;
        gl::EndQuery(target);
        gl::GetQueryObjectuiv(query, gl::QUERY_RESULT, &mut count);
        count
    })
}

const NUMBERING: &str = "#version 330\nin vec4 position; out int id, negated; flat out vec4 color;
    void main() { gl_Position = position; id = gl_VertexID; negated = -10 - id; color = vec4(id) / 255.0; }";

unsafe fn numbering_program(fragment: &str) -> u32 {
    unlinked_program(&[(gl::VERTEX_SHADER, NUMBERING), (gl::FRAGMENT_SHADER, fragment)])
}

unsafe fn stippled_lines_are_captured_and_counted_once() {
    let [ids, _] = link_capturing(numbering_program(WHITE_FRAGMENTS), &[c"id"]);
    bind_pixels(&SQUARE);
    clear(BLACK);
    let counts = capture(gl::LINES, || {
        gl::DrawArrays(gl::LINES, 2, 2);
        enable_stipple(1, 0x0f0f);
        gl::DrawArrays(gl::LINE_STRIP, 0, 3);
        gl::Disable(gl::LINE_STIPPLE);
        gl::DrawArrays(gl::LINES, 2, 2);
    });
    assert_eq!((counts, &words(ids)[..9]), ([4, 4], &[2, 3, 0, 1, 1, 2, 2, 3, -1][..]));
    expect_pattern([8, 8, 40, 1], |x, _| dash(x - 8));
}

unsafe fn a_geometry_shaders_triangles_are_outlined() {
    let geometry = "layout(triangle_strip, max_vertices = 4) out;
        void main() { for (int i = 0; i < 4; i++) { gl_Position = at(8 + i % 2 * 48, 8 + i / 2 * 48); EmitVertex(); } }";
    link(geometry_program(geometry, WHITE_FRAGMENTS));
    bind_pixels(&[[0, 0]; 3]);
    gl::PolygonMode(gl::FRONT_AND_BACK, gl::LINE);
    for (winding, culls, edge) in [(gl::CCW, true, WHITE), (gl::CW, false, WHITE), (gl::CW, true, BLACK)] {
        clear(BLACK);
        gl::FrontFace(winding);
        (if culls { gl::Enable } else { gl::Disable })(gl::CULL_FACE);
        gl::DrawArrays(gl::TRIANGLES, 0, 3);
        expect_sides([edge; 4]);
        expect_rectangle([12, 12, 8, 8], BLACK);
    }
}

/// Only the last of several mebibytes of triangles is in view, and the shader may emit nearly all that it is allowed.
unsafe fn outlines_go_to_their_layer_with_many_outputs() {
    let geometry = "layout(triangle_strip, max_vertices = 48) out; out vec4 parts[4]; void main() {
        for (int i = 0; i < 48; i++) {
            gl_Position = gl_PrimitiveIDIn == 127 && i >= 44 ? at(8 + i % 2 * 48, 8 + i / 2 % 2 * 48) : at(-9, -9);
            for (int part = 0; part < 4; part++) parts[part] = vec4(part == 3);
            gl_Layer = 1;
            EmitVertex();
            if (i == 43) EndPrimitive();
        } }";
    let fragment = "#version 330\nin vec4 parts[4]; out vec4 result;
        void main() { result = parts[3] - parts[0] - parts[1] - parts[2]; }";
    link(geometry_program(geometry, fragment));
    let layers = generate(gl::GenTextures);
    gl::BindTexture(gl::TEXTURE_2D_ARRAY, layers);
    gl::TexImage3D(gl::TEXTURE_2D_ARRAY, 0, gl::RGBA8 as i32, SIDE, SIDE, 2, 0, gl::RGBA, gl::UNSIGNED_BYTE, offset(0));
    gl::BindFramebuffer(gl::FRAMEBUFFER, generate(gl::GenFramebuffers));
    gl::FramebufferTexture(gl::FRAMEBUFFER, gl::COLOR_ATTACHMENT0, layers, 0);
    bind_pixels(&[[0, 0]; 3 * 128]);
    clear(BLACK);
    gl::PolygonMode(gl::FRONT_AND_BACK, gl::LINE);
    gl::DrawArrays(gl::TRIANGLES, 0, 3 * 128);
    for (layer, edge) in [(0, BLACK), (1, WHITE)] {
        gl::FramebufferTextureLayer(gl::FRAMEBUFFER, gl::COLOR_ATTACHMENT0, layers, 0, layer);
        expect_sides([edge; 4]);
    }
}

unsafe fn a_geometry_shaders_outlines_are_offset() {
    let geometry = "layout(triangle_strip, max_vertices = 4) out;
        void main() { for (int i = 0; i < 4; i++) { gl_Position = at(8 + i % 2 * 48, 8 + i / 2 * 48); EmitVertex(); } }";
    link(geometry_program(geometry, WHITE_FRAGMENTS));
    bind_pixels(&[[0, 0]; 3]);
    gl::ClearDepth(0.5);
    gl::Enable(gl::DEPTH_TEST);
    gl::Enable(gl::POLYGON_OFFSET_LINE);
    gl::PolygonMode(gl::FRONT_AND_BACK, gl::LINE);
    for (units, edge) in [(8.0, BLACK), (-8.0, WHITE)] {
        clear(BLACK);
        gl::Clear(gl::DEPTH_BUFFER_BIT);
        gl::PolygonOffset(0.0, units);
        gl::DrawArrays(gl::TRIANGLES, 0, 3);
        expect_sides([edge; 4]);
    }
}

unsafe fn tessellated_triangles_are_outlined() {
    let evaluation = format!(
        "#version 330\n#extension GL_ARB_tessellation_shader : require\nlayout(quads) in; {AT}
        void main() {{ gl_Position = at(8 + int(gl_TessCoord.x * 48.0), 8 + int(gl_TessCoord.y * 48.0)); }}"
    );
    let stages =
        [(gl::VERTEX_SHADER, PASSING), (gl::TESS_EVALUATION_SHADER, &evaluation), (gl::FRAGMENT_SHADER, FACING)];
    link(unlinked_program(&stages));
    bind_pixels(&[[0, 0]; 3]);
    clear(BLACK);
    gl::PolygonMode(gl::FRONT_AND_BACK, gl::LINE);
    gl::DrawArrays(gl::PATCHES, 0, 3);
    expect_sides([GREEN; 4]);
    expect_rectangle([28, 12, 8, 8], BLACK);
}

const CONVENTIONS: [u32; 2] = [gl::FIRST_VERTEX_CONVENTION, gl::LAST_VERTEX_CONVENTION];
/// A strip of two triangles, which hold the pixels (12, 12) and (52, 52).
const STRIP: [[i32; 2]; 4] = [[8, 8], [56, 8], [8, 56], [56, 56]];

/// Checks which vertices of the `NUMBERING` program provoked the triangles of `STRIP`.
#[track_caller]
unsafe fn expect_provoked_by(vertices: [u8; 2]) {
    assert_eq!([12, 52].map(|at| read_rectangle([at, at, 1, 1])[0][0]), vertices);
}

unsafe fn restarted_strips_keep_their_provoking_vertices() {
    link(numbering_program(FLAT));
    bind_pixels(&STRIP);
    buffer(gl::ELEMENT_ARRAY_BUFFER, &[3, 3, 3, u16::MAX, 0, 1, 2, 3]);
    gl::Enable(gl::PRIMITIVE_RESTART);
    gl::PrimitiveRestartIndex(u16::MAX.into());
    for (convention, vertices) in CONVENTIONS.into_iter().zip([[0, 1], [2, 3]]) {
        clear(WHITE);
        gl::ProvokingVertex(convention);
        gl::DrawElements(gl::TRIANGLE_STRIP, 8, gl::UNSIGNED_SHORT, offset(0));
        expect_provoked_by(vertices);
    }
}

unsafe fn strips_with_adjacency_keep_their_provoking_vertices() {
    link(numbering_program(FLAT));
    bind_pixels(&STRIP.map(|pixel| [pixel, [0, 0]]).concat());
    for (convention, vertices) in CONVENTIONS.into_iter().zip([[0, 2], [4, 6]]) {
        clear(WHITE);
        gl::ProvokingVertex(convention);
        gl::DrawArrays(gl::TRIANGLE_STRIP_ADJACENCY, 0, 8);
        expect_provoked_by(vertices);
    }
}

unsafe fn captured_strips_keep_their_provoking_vertices() {
    let geometry = "layout(triangle_strip, max_vertices = 4) out; out int id; flat out vec4 color; void main() {
        for (int i = 0; i < 4; i++) {
            gl_Position = at(8 + i % 2 * 48, 8 + i / 2 * 48); id = i; color = vec4(i) / 255.0; EmitVertex();
        } }";
    bind_pixels(&STRIP);
    let draws =
        [(numbering_program(FLAT), gl::TRIANGLE_STRIP, 4), (geometry_program(geometry, FLAT), gl::TRIANGLES, 3)];
    for (program, mode, count) in draws {
        let [ids, _] = link_capturing(program, &[c"id"]);
        let expected = [([0, 1], [0, 1, 2, 1, 3, 2, -1]), ([2, 3], [0, 1, 2, 2, 1, 3, -1])];
        for (convention, (vertices, captured)) in CONVENTIONS.into_iter().zip(expected) {
            clear(WHITE);
            gl::ProvokingVertex(convention);
            assert_eq!(capture(gl::TRIANGLES, || gl::DrawArrays(mode, 0, count)), [2, 2]);
            assert_eq!(words(ids)[..7], captured);
            expect_provoked_by(vertices);
        }
    }
}

unsafe fn a_geometry_shaders_capture_goes_on_after_a_change_of_state() {
    let geometry = "layout(points, max_vertices = 2) out; out int id; void main() {
        for (int i = 0; i < 2; i++) {
            gl_Position = at(0, 0); gl_ClipDistance[0] = 1.0; id = 10 * gl_PrimitiveIDIn + i; EmitVertex();
        } }";
    let [ids, _] = link_capturing(geometry_program(geometry, WHITE_FRAGMENTS), &[c"id"]);
    bind_pixels(&[[0, 0]; 6]);
    let counts = capture(gl::POINTS, || {
        gl::DrawArrays(gl::TRIANGLES, 0, 6);
        gl::Enable(gl::CLIP_DISTANCE0);
        gl::DrawArrays(gl::TRIANGLES, 0, 3);
    });
    assert_eq!((counts, &words(ids)[..7]), ([6, 6], &[0, 1, 10, 11, 0, 1, -1][..]));
}

unsafe fn capture_leaves_gaps_alone() {
    let names =
        [c"gl_SkipComponents1", c"id", c"gl_SkipComponents2", c"gl_NextBuffer", c"negated", c"gl_SkipComponents1"];
    let [first, second] = link_capturing(numbering_program(WHITE_FRAGMENTS), &names);
    bind_pixels(&SIDES);
    clear(BLACK);
    let counts = capture(gl::POINTS, || {
        gl::DrawArrays(gl::POINTS, 2, 1);
        gl::DrawArrays(gl::POINTS, 0, 4);
    });
    assert_eq!(counts, [5, 4]);
    assert_eq!(words(first), [-1, 2, -1, -1, -1, 0, -1, -1, -1, 1, -1, -1, -1, 2, -1, -1]);
    assert_eq!(words(second)[..10], [-12, -1, -10, -1, -11, -1, -12, -1, -1, -1]);
    expect_sides([WHITE; 4]);
}

unsafe fn sized_points_go_to_their_layer_and_viewport() {
    let geometry = String::from(
        "#version 330\n#extension GL_ARB_viewport_array : require
        layout(points) in; layout(points, max_vertices = 4) out; flat out vec4 color; void main() {
        for (int i = 0; i < 4; i++) {
            gl_Position = vec4(0, 0, 0, 1); gl_PointSize = 8.0; color = vec4(i == 0, i == 1, i == 2, 1) + float(i == 3);
            gl_Layer = i % 2; gl_ViewportIndex = i / 2; EmitVertex(); EndPrimitive();
        } }",
    );
    link(unlinked_program(&[
        (gl::VERTEX_SHADER, PASSING),
        (gl::GEOMETRY_SHADER, &geometry),
        (gl::FRAGMENT_SHADER, FLAT),
    ]));
    let layers = generate(gl::GenTextures);
    gl::BindTexture(gl::TEXTURE_2D_ARRAY, layers);
    gl::TexImage3D(gl::TEXTURE_2D_ARRAY, 0, gl::RGBA8 as i32, SIDE, SIDE, 2, 0, gl::RGBA, gl::UNSIGNED_BYTE, offset(0));
    gl::BindFramebuffer(gl::FRAMEBUFFER, generate(gl::GenFramebuffers));
    bind_pixels(&[[0, 0]]);
    gl::Enable(gl::PROGRAM_POINT_SIZE);
    gl::ViewportIndexedf(0, 0.0, 0.0, 32.0, 32.0);
    gl::ViewportIndexedf(1, 32.0, 32.0, 32.0, 32.0);
    gl::ScissorIndexed(1, 0, 0, 48, SIDE);
    gl::Enablei(gl::SCISSOR_TEST, 1);
    gl::LogicOp(gl::XOR);
    // The second time, each point undoes the first, which takes reading its own layer.
    for (draws, colors) in [(1, [[RED, BLUE], [GREEN, WHITE]]), (2, [[NOTHING; 2]; 2])] {
        gl::FramebufferTexture(gl::FRAMEBUFFER, gl::COLOR_ATTACHMENT0, layers, 0);
        clear(NOTHING);
        for _ in 0..draws {
            gl::DrawArrays(gl::POINTS, 0, 1);
            gl::Enable(gl::COLOR_LOGIC_OP);
        }
        for (layer, [first, second]) in (0..).zip(colors) {
            gl::FramebufferTextureLayer(gl::FRAMEBUFFER, gl::COLOR_ATTACHMENT0, layers, 0, layer);
            expect_pattern([0, 0, SIDE, SIDE], |x, y| match (x, y) {
                (12..20, 12..20) => first,
                (44..48, 44..52) => second,
                _ => NOTHING,
            });
        }
    }
}

/// Gives each point one number in stream 0 and two in stream 1, and counts its runs in a storage buffer.
/// Returns the buffers of the two streams, and the storage buffer.
unsafe fn streaming_program() -> [u32; 3] {
    let geometry = "#version 430\nlayout(points) in; layout(points, max_vertices = 3) out;
        layout(stream = 0) out int first; layout(stream = 1) out int second;
        layout(binding = 0) buffer Runs { int runs; };
        void main() {
            atomicAdd(runs, 1);
            gl_Position = gl_in[0].gl_Position; gl_ClipDistance[0] = 1.0; first = gl_PrimitiveIDIn; EmitStreamVertex(0);
            for (int i = 1; i <= 2; i++) { second = 10 * i + gl_PrimitiveIDIn; EmitStreamVertex(1); }
        }";
    let stages =
        [(gl::VERTEX_SHADER, PASSING), (gl::GEOMETRY_SHADER, geometry), (gl::FRAGMENT_SHADER, WHITE_FRAGMENTS)];
    let [first, second] = link_capturing(unlinked_program(&stages), &[c"first", c"gl_NextBuffer", c"second"]);
    let runs = buffer(gl::SHADER_STORAGE_BUFFER, &[0; 16]);
    gl::BindBufferBase(gl::SHADER_STORAGE_BUFFER, 0, runs);
    bind_pixels(&SIDES);
    [first, second, runs]
}

unsafe fn sized_points_are_captured_and_counted_by_stream() {
    let [first, second, runs] = streaming_program();
    let (query, mut generated) = (generate(gl::GenQueries), 0);
    clear(BLACK);
    gl::PointSize(5.0);
    gl::BeginQueryIndexed(gl::PRIMITIVES_GENERATED, 1, query);
    let counts = capture(gl::POINTS, || {
        gl::DrawArrays(gl::POINTS, 0, 2);
        gl::DrawArrays(gl::POINTS, 2, 1);
    });
    gl::EndQueryIndexed(gl::PRIMITIVES_GENERATED, 1);
    gl::GetQueryObjectuiv(query, gl::QUERY_RESULT, &mut generated);
    gl::MemoryBarrier(gl::BUFFER_UPDATE_BARRIER_BIT);
    assert_eq!((counts, generated, words(runs)[0]), ([3, 3], 6, 3));
    assert_eq!(words(first)[..4], [0, 1, 0, -1]);
    assert_eq!(words(second)[..7], [10, 20, 11, 21, 10, 20, -1]);
    SIDES[..3].iter().for_each(|&[x, y]| expect_rectangle([x - 2, y - 2, 5, 5], WHITE));
}

unsafe fn each_stream_goes_on_after_a_change_of_state() {
    let [first, second, _] = streaming_program();
    gl::BeginTransformFeedback(gl::POINTS);
    // Stream 1 is full before the last draw.
    for (count, set) in [(4, gl::Enable as unsafe fn(u32)), (4, gl::Disable), (2, gl::Enable)] {
        set(gl::CLIP_DISTANCE0);
        gl::DrawArrays(gl::POINTS, 0, count);
    }
    gl::EndTransformFeedback();
    assert_eq!(words(first)[..11], [0, 1, 2, 3, 0, 1, 2, 3, 0, 1, -1]);
    assert_eq!(words(second), [10, 20, 11, 21, 12, 22, 13, 23, 10, 20, 11, 21, 12, 22, 13, 23]);
}
