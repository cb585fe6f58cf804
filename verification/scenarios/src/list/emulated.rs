//! Fixed function of desktop GL that OpenGL ES lacks, and that phones often lack under Vulkan.

use crate::kit::*;

crate::scenarios! {
    Core: logic_operations_combine_bits, a_sampler_bias_chooses_the_level, samples_are_counted_exactly,
        outlines_are_culled_and_know_their_facing, flat_values_follow_the_provoking_vertex,
        a_geometry_shader_follows_the_provoking_vertex, outlines_capture_and_count_whole_triangles,
        vertex_inputs_may_be_arrays;
    Es3: small_uploads_leave_their_gaps_alone;
}

unsafe fn result(query: u32) -> u32 {
    let mut value = 0;
    gl::GetQueryObjectuiv(query, gl::QUERY_RESULT, &mut value);
    value
}

unsafe fn logic_operations_combine_bits() {
    set_color(flat_program(), [0x0f, 0x30, 0xc0, 0xff]);
    gl::Enable(gl::COLOR_LOGIC_OP);
    // Blending gives way to the logic operation.
    gl::Enable(gl::BLEND);
    gl::BlendFunc(gl::ZERO, gl::ZERO);
    for (operation, expected) in [
        (gl::XOR, [0x0f, 0x30, 0x3f, 0]),
        (gl::AND_INVERTED, [0, 0, 0x3f, 0]),
        (gl::OR_REVERSE, [0xff, 0xff, 0xc0, 0xff]),
    ] {
        clear(BLUE);
        gl::LogicOp(operation);
        draw_everywhere();
        expect_everywhere(expected);
    }
}

unsafe fn a_sampler_bias_chooses_the_level() {
    texture_2d(SIDE, SIDE, &[RED; (SIDE * SIDE) as usize]);
    for (level, color) in [(1, GREEN), (2, BLUE), (3, WHITE)] {
        let (side, texels) = (SIDE >> level, [color; (SIDE * SIDE) as usize]);
        gl::TexImage2D(
            gl::TEXTURE_2D,
            level,
            gl::RGBA as i32,
            side,
            side,
            0,
            gl::RGBA,
            gl::UNSIGNED_BYTE,
            texels.as_ptr().cast(),
        );
    }
    gl::TexParameteri(gl::TEXTURE_2D, gl::TEXTURE_MAX_LEVEL, 3);
    gl::TexParameteri(gl::TEXTURE_2D, gl::TEXTURE_MIN_FILTER, gl::NEAREST_MIPMAP_NEAREST as i32);
    for (lookup, expected) in [
        ("texture(image, coordinate)", [RED, BLUE]),
        ("texture(image, coordinate, 1.0)", [GREEN, WHITE]),
        ("textureLod(image, coordinate, 1.0)", [GREEN, WHITE]),
    ] {
        fragment_program(&format!("uniform sampler2D image; out vec4 result; void main() {{ result = {lookup}; }}"));
        for (bias, expected) in [0.0, 2.0].into_iter().zip(expected) {
            gl::TexParameterf(gl::TEXTURE_2D, gl::TEXTURE_LOD_BIAS, bias);
            draw_everywhere();
            expect_everywhere(expected);
        }
    }
}

unsafe fn samples_are_counted_exactly() {
    let query = generate(gl::GenQueries);
    let count = |z| {
        gl::BeginQuery(gl::SAMPLES_PASSED, query);
        draw_rectangle([-1.0, -1.0, 1.0, 1.0], z);
        gl::EndQuery(gl::SAMPLES_PASSED);
        result(query) as i32
    };
    flat_program();
    gl::Enable(gl::DEPTH_TEST);
    gl::Clear(gl::DEPTH_BUFFER_BIT);
    draw_rectangle([-1.0, -1.0, 0.0, 1.0], -0.5);
    let mut bits = 0;
    gl::GetQueryiv(gl::SAMPLES_PASSED, gl::QUERY_COUNTER_BITS, &mut bits);
    if bits == 0 {
        // A device that cannot count says so, and still tells some samples from none.
        return assert_eq!((count(0.5) > 0, count(0.75)), (true, 0));
    }
    assert_eq!(count(0.5), SIDE * SIDE / 2);
    assert_eq!(count(0.75), 0);
    fragment_program("out vec4 result; void main() { if (coordinate.y > 0.25) discard; result = vec4(1); }");
    gl::DepthMask(gl::FALSE);
    assert_eq!(count(0.0), SIDE * SIDE / 8);
}

/// A square whose edges run through the centres of pixels 8 and 55.
const SQUARE: [f32; 4] = [-23.5 / 32.0, -23.5 / 32.0, 23.5 / 32.0, 23.5 / 32.0];

unsafe fn outlines_are_culled_and_know_their_facing() {
    fragment_program("out vec4 result; void main() { result = gl_FrontFacing ? vec4(0, 1, 0, 1) : vec4(1, 0, 0, 1); }");
    gl::PolygonMode(gl::FRONT_AND_BACK, gl::LINE);
    for (winding, culls, edge) in [(gl::CCW, true, GREEN), (gl::CW, false, RED), (gl::CW, true, BLUE)] {
        clear(BLUE);
        gl::FrontFace(winding);
        (if culls { gl::Enable } else { gl::Disable })(gl::CULL_FACE);
        draw_rectangle(SQUARE, 0.0);
        expect_rectangle([10, 8, 40, 1], edge);
        expect_rectangle([12, 12, 8, 8], BLUE);
    }
}

const COLORS: &str = "const vec4 colors[4] = vec4[](vec4(1, 0, 0, 1), vec4(0, 1, 0, 1), vec4(1), vec4(0, 0, 0, 1));";
const FLAT: &str = "#version 330\nflat in vec4 color; out vec4 result; void main() { result = color; }";

/// Checks a strip of two triangles whose vertices have the four `COLORS`, under each convention.
unsafe fn expect_provoking_vertices(draw: impl Fn()) {
    for (convention, [lower, upper]) in
        [(gl::FIRST_VERTEX_CONVENTION, [RED, GREEN]), (gl::LAST_VERTEX_CONVENTION, [WHITE, BLACK])]
    {
        clear(BLUE);
        gl::ProvokingVertex(convention);
        draw();
        expect_pixel(2, 2, lower);
        expect_pixel(SIDE - 2, SIDE - 2, upper);
    }
}

unsafe fn flat_values_follow_the_provoking_vertex() {
    let main = "void main() { gl_Position = position; color = colors[gl_VertexID]; }";
    program(&format!("#version 330\n{COLORS} in vec4 position; flat out vec4 color; {main}"), FLAT);
    expect_provoking_vertices(|| draw_everywhere());
}

unsafe fn a_geometry_shader_follows_the_provoking_vertex() {
    let geometry = format!(
        "#version 330\nlayout(points) in; layout(triangle_strip, max_vertices = 4) out; {COLORS} flat out vec4 color;
        void main() {{
            for (int i = 0; i < 4; i++) {{
                gl_Position = vec4(i % 2 * 2 - 1, i / 2 * 2 - 1, 0, 1); color = colors[i]; EmitVertex();
            }}
        }}"
    );
    let vertex = "#version 330\nvoid main() { gl_Position = vec4(0); }";
    link(unlinked_program(&[
        (gl::VERTEX_SHADER, vertex),
        (gl::GEOMETRY_SHADER, &geometry),
        (gl::FRAGMENT_SHADER, FLAT),
    ]));
    gl::BindVertexArray(generate(gl::GenVertexArrays));
    expect_provoking_vertices(|| gl::DrawArrays(gl::POINTS, 0, 1));
}

unsafe fn outlines_capture_and_count_whole_triangles() {
    let vertex = "#version 330\nin vec4 position; out int id; flat out vec4 color;
        void main() { gl_Position = position; id = gl_VertexID; color = vec4(1); }";
    let program = unlinked_program(&[(gl::VERTEX_SHADER, vertex), (gl::FRAGMENT_SHADER, FLAT)]);
    gl::TransformFeedbackVaryings(program, 1, &c"id".as_ptr(), gl::INTERLEAVED_ATTRIBS);
    link(program);
    let (mut ids, query) = ([-1i32; 7], generate(gl::GenQueries));
    gl::BindBufferBase(gl::TRANSFORM_FEEDBACK_BUFFER, 0, buffer(gl::TRANSFORM_FEEDBACK_BUFFER, &ids));
    clear(BLUE);
    gl::PolygonMode(gl::FRONT_AND_BACK, gl::LINE);
    gl::BeginQuery(gl::PRIMITIVES_GENERATED, query);
    gl::BeginTransformFeedback(gl::TRIANGLES);
    draw_rectangle(SQUARE, 0.0);
    gl::EndTransformFeedback();
    gl::EndQuery(gl::PRIMITIVES_GENERATED);
    gl::GetBufferSubData(gl::TRANSFORM_FEEDBACK_BUFFER, 0, size_of_val(&ids) as isize, ids.as_mut_ptr().cast());
    ids.sort_unstable();
    assert_eq!((ids, result(query)), ([-1, 0, 1, 1, 2, 2, 3], 2));
    expect_rectangle([10, 8, 40, 1], WHITE);
    expect_rectangle([12, 12, 8, 8], BLUE);
}

unsafe fn vertex_inputs_may_be_arrays() {
    let vertex = "#version 330\nin vec4 position; layout(location = 1) in vec2 halves[2]; flat out vec4 color;
        void main() { gl_Position = position; color = vec4(halves[0], halves[1]); }";
    program(vertex, FLAT);
    gl::VertexAttrib2f(1, 0.0, 1.0);
    gl::VertexAttrib2f(2, 0.0, 1.0);
    draw_everywhere();
    expect_everywhere(GREEN);
}

unsafe fn small_uploads_leave_their_gaps_alone() {
    texture_2d(SIDE, SIDE, &[BLUE; (SIDE * SIDE) as usize]);
    fragment_program("uniform sampler2D image; out vec4 result; void main() { result = texture(image, coordinate); }");
    // The tiles of the upper half touch; those of the lower half have gaps.
    let tile = |x: i32, y: i32| (y >= 4 || x % 2 == 0).then_some([30 * x as u8, 30 * y as u8, 0, 255]);
    for (x, y) in (0..64).map(|index| (index % 8, index / 8)) {
        if let Some(color) = tile(x, y) {
            gl::TexSubImage2D(
                gl::TEXTURE_2D,
                0,
                8 * x,
                8 * y,
                8,
                8,
                gl::RGBA,
                gl::UNSIGNED_BYTE,
                [color; 64].as_ptr().cast(),
            );
        }
    }
    draw_everywhere();
    expect_pattern([0, 0, SIDE, SIDE], |x, y| tile(x / 8, y / 8).unwrap_or(BLUE));
}
