//! Which pixels a primitive covers, and how much: antialiasing, and multisampling that is turned off.
//!
//! llvmpipe does not antialias polygons, fade points or round multisampled ones, and its antialiased lines are rough.

use crate::image_kit::*;
use crate::kit::*;

crate::scenarios! {
    Compatibility: smooth_points_are_round_under_a_program, smooth_lines_cover_their_rectangles,
        smooth_lines_are_lines_in_all_else, outlines_are_smooth_lines, smooth_polygons_cover_their_area,
        multisampling_overrides_smoothing, multisampled_points_are_round_and_fade, multisampling_can_be_turned_off,
        diagonal_lines_have_one_pixel_in_each_column, stippled_lines_are_smooth_under_a_program;
    Core: smooth_primitives_are_captured_and_counted_once, a_geometry_shader_gives_smooth_primitives,
        a_geometry_shader_gives_large_points;
    Core "GL_ARB_tessellation_shader": tessellation_gives_large_points;
    Core "GL_ARB_gpu_shader5": single_sample_inputs_are_interpolated_at_the_center;
    Core "GL_ARB_shader_image_load_store": single_sample_fragments_run_once;
}

const WHOLE: [i32; 4] = [0, 0, SIDE, SIDE];

/// Makes a unit of position one pixel, and clears to nothing.
unsafe fn use_pixels() {
    gl::MatrixMode(gl::PROJECTION);
    gl::Ortho(0.0, SIDE.into(), 0.0, SIDE.into(), -1.0, 1.0);
    clear(NOTHING);
}

unsafe fn primitive(mode: u32, vertices: &[[f32; 2]]) {
    gl::Begin(mode);
    vertices.iter().for_each(|vertex| gl::Vertex2fv(vertex.as_ptr()));
    gl::End();
}

unsafe fn largest(range: u32) -> f32 {
    let mut values = [0.0; 2];
    gl::GetFloatv(range, values.as_mut_ptr());
    values[1]
}

unsafe fn has_geometry_shaders() -> bool {
    string(gl::VERSION).as_str() >= "3.2" || string(gl::EXTENSIONS).contains("GL_ARB_gpu_shader5")
}

#[track_caller]
unsafe fn expect_alpha(x: i32, y: i32, expected: f32) {
    let seen = f32::from(read_rectangle([x, y, 1, 1])[0][3]) / 255.0;
    assert!((seen - expected).abs() < 0.06, "pixel ({x}, {y}) has the alpha {seen}, not {expected}");
}

/// Checks the sum of all alpha, and clears.
#[track_caller]
unsafe fn expect_area(expected: f32) {
    let seen = read_rectangle(WHOLE).iter().map(|pixel| f32::from(pixel[3]) / 255.0).sum::<f32>();
    assert!((seen - expected).abs() < 0.3 + 0.02 * expected, "the area is {seen}, not {expected}");
    clear(NOTHING);
}

unsafe fn add_colors() {
    gl::Enable(gl::BLEND);
    gl::BlendFunc(gl::ONE, gl::ONE);
}

/// The pixels of what `draw` makes on a target of four samples, or of one.
unsafe fn drawn(samples: i32, draw: impl Fn()) -> Vec<Color> {
    let targets = [0, samples].map(|samples| {
        let name = generate(gl::GenFramebuffers);
        gl::BindFramebuffer(gl::FRAMEBUFFER, name);
        for (format, point) in [(gl::RGBA8, gl::COLOR_ATTACHMENT0), (gl::DEPTH_COMPONENT24, gl::DEPTH_ATTACHMENT)] {
            gl::FramebufferRenderbuffer(
                gl::FRAMEBUFFER,
                point,
                gl::RENDERBUFFER,
                renderbuffer(format, samples, [SIDE; 2]),
            );
        }
        name
    });
    gl::Clear(gl::COLOR_BUFFER_BIT | gl::DEPTH_BUFFER_BIT);
    draw();
    gl::BindFramebuffer(gl::DRAW_FRAMEBUFFER, targets[0]);
    gl::BlitFramebuffer(0, 0, SIDE, SIDE, 0, 0, SIDE, SIDE, gl::COLOR_BUFFER_BIT, gl::NEAREST);
    gl::BindFramebuffer(gl::FRAMEBUFFER, targets[0]);
    read_rectangle(WHOLE)
}

unsafe fn smooth_points_are_round_under_a_program() {
    use_pixels();
    program("void main() { gl_Position = ftransform(); }", "void main() { gl_FragColor = vec4(1.0); }");
    gl::Enable(gl::POINT_SMOOTH);
    gl::PointSize(16.0);
    primitive(gl::POINTS, &[[32.5, 32.5]]);
    expect_alpha(32, 32, 1.0);
    expect_pixel(25, 25, NOTHING);
    if largest(gl::SMOOTH_POINT_SIZE_RANGE) >= 17.0 {
        [(24, 32), (40, 32), (32, 24), (32, 40)].into_iter().for_each(|(x, y)| expect_alpha(x, y, 0.5));
        expect_area(64.0 * std::f32::consts::PI);
    }
}

unsafe fn smooth_lines_cover_their_rectangles() {
    use_pixels();
    gl::Enable(gl::LINE_SMOOTH);
    primitive(gl::LINES, &[[8.0, 16.25], [40.0, 16.25]]);
    [(14, 0.0), (15, 0.25), (16, 0.75), (17, 0.0)].into_iter().for_each(|(y, alpha)| expect_alpha(20, y, alpha));
    expect_pixel(20, 17, NOTHING);
    expect_area(32.0);

    let width = largest(gl::SMOOTH_LINE_WIDTH_RANGE).min(2.5);
    gl::LineWidth(width);
    program("void main() { gl_Position = ftransform(); }", "void main() { gl_FragColor = vec4(1.0); }");
    primitive(gl::LINES, &[[50.0, 10.0], [20.0, 50.0]]);
    expect_area(50.0 * width);

    // One end is behind the eye.
    gl::Begin(gl::LINES);
    gl::Vertex4f(32.0, 16.0, 0.0, 1.0);
    gl::Vertex4f(64.0, -16.0, 0.0, -1.0);
    gl::End();
    expect_area(32.0 * width);
}

unsafe fn smooth_lines_are_lines_in_all_else() {
    use_pixels();
    [gl::LINE_SMOOTH, gl::CULL_FACE, gl::ALPHA_TEST, gl::CLIP_PLANE0].into_iter().for_each(|name| gl::Enable(name));
    gl::ClipPlane(gl::CLIP_PLANE0, [-1.0, 0.0, 0.0, 32.0].as_ptr());
    gl::CullFace(gl::FRONT_AND_BACK);
    gl::FrontFace(gl::CW);
    gl::AlphaFunc(gl::GREATER, 0.5);
    gl::ShadeModel(gl::FLAT);
    let fragment = "void main() { gl_FragColor = gl_FrontFacing ? gl_Color : vec4(1.0); }";
    link(unlinked_program(&[(gl::FRAGMENT_SHADER, fragment)]));
    gl::Begin(gl::LINE_STRIP);
    for (x, color) in [(0.0, RED), (16.0, GREEN), (64.0, BLUE)] {
        gl::Color4ubv(color.as_ptr());
        gl::Vertex2f(x, 16.25);
    }
    gl::End();
    expect_rectangle([1, 16, 14, 1], [0, 255, 0, 191]);
    expect_rectangle([17, 16, 14, 1], [0, 0, 255, 191]);
    expect_rectangle([33, 16, 31, 1], NOTHING);
    expect_rectangle([0, 15, SIDE, 1], NOTHING);
}

unsafe fn stippled_lines_are_smooth_under_a_program() {
    use_pixels();
    program("void main() { gl_Position = ftransform(); }", "void main() { gl_FragColor = vec4(1.0); }");
    gl::Enable(gl::LINE_SMOOTH);
    gl::Enable(gl::LINE_STIPPLE);
    gl::LineStipple(1, 0x00ff);
    primitive(gl::LINES, &[[8.0, 16.25], [40.0, 16.25]]);
    [(12, 15, 0.25), (12, 16, 0.75), (20, 16, 0.0)].into_iter().for_each(|(x, y, alpha)| expect_alpha(x, y, alpha));
    expect_area(16.0);
}

unsafe fn outlines_are_smooth_lines() {
    use_pixels();
    gl::Enable(gl::LINE_SMOOTH);
    gl::Enable(gl::POLYGON_SMOOTH);
    gl::PolygonMode(gl::FRONT_AND_BACK, gl::LINE);
    for mode in [gl::TRIANGLES, gl::POLYGON] {
        clear(NOTHING);
        primitive(mode, &[[8.0, 8.0], [56.0, 8.0], [8.0, 56.0]]);
        [(30, 7), (30, 8), (7, 30), (8, 30)].into_iter().for_each(|(x, y)| expect_alpha(x, y, 0.5));
        expect_pixel(16, 16, NOTHING);
    }
}

unsafe fn smooth_polygons_cover_their_area() {
    use_pixels();
    add_colors();
    gl::Enable(gl::POLYGON_SMOOTH);
    gl::Enable(gl::CULL_FACE);
    gl::Color4ub(100, 0, 0, 255);
    let quad = [[8.25, 8.5], [40.0, 8.5], [40.0, 24.75], [8.25, 24.75]];
    primitive(gl::QUADS, &quad);
    expect_rectangle([9, 9, 31, 15], [100, 0, 0, 255]);
    // Without a geometry stage, a pixel's centre decides.
    if !has_geometry_shaders() {
        return;
    }
    [(8, 16, 0.75), (20, 8, 0.5), (20, 24, 0.75), (8, 8, 0.375)]
        .into_iter()
        .for_each(|(x, y, it)| expect_alpha(x, y, it));
    assert!(read_rectangle(WHOLE).iter().all(|pixel| pixel[0] <= 101), "a pixel was drawn twice");
    expect_area(31.75 * 16.25);

    primitive(gl::TRIANGLE_FAN, &quad);
    expect_pattern([9, 9, 31, 15], |x, y| [read_rectangle([x, y, 1, 1])[0][0], 0, 0, 255]);
    expect_area(31.75 * 16.25);
    let sliver = [[4.0, 4.0], [60.0, 32.0], [60.0, 32.5]];
    primitive(gl::TRIANGLES, &sliver);
    expect_area(14.0);
    primitive(gl::POLYGON, &[[10.0, 10.0], [30.0, 5.0], [50.0, 10.0], [50.0, 40.0], [30.0, 45.0], [10.0, 40.0]]);
    expect_area(1400.0);
    gl::FrontFace(gl::CW);
    primitive(gl::TRIANGLES, &sliver);
    expect_everywhere(NOTHING);
    primitive(gl::TRIANGLES, &[sliver[0], sliver[2], sliver[1]]);
    expect_area(14.0);
}

/// Some of each kind of primitive, in perspective and cutting through each other.
/// The triangles do not intersect: with multisampling off, depth may still be taken at each sample (section 14.3.1).
unsafe fn scene() {
    gl::Enable(gl::DEPTH_TEST);
    gl::Begin(gl::TRIANGLES);
    for (color, [x, y, z, w]) in [RED, GREEN, BLUE, WHITE, RED, GREEN].into_iter().zip([
        [3.125, 5.25, 0.5, 1.0],
        [61.5, 11.375, -0.5, 2.0],
        [20.25, 58.125, 0.0, 4.0],
        [9.125, 20.5, -0.625, 1.0],
        [40.375, 2.25, -0.75, 1.0],
        [55.25, 49.625, -0.875, 2.0],
    ]) {
        gl::Color4ubv(color.as_ptr());
        gl::Vertex4f(x * w, y * w, z * w, w);
    }
    gl::End();
    gl::Disable(gl::DEPTH_TEST);
    primitive(gl::LINES, &[[2.0, 61.25], [62.0, 61.25]]);
    primitive(gl::POINTS, &[[60.75, 55.25]]);
}

#[track_caller]
fn expect_alike(seen: &[Color], expected: &[Color]) {
    for (index, (seen, expected)) in (0..).zip(seen.iter().zip(expected)) {
        let is_near = seen.iter().zip(expected).all(|(seen, expected)| seen.abs_diff(*expected) <= 1);
        assert!(is_near, "pixel ({}, {}) is {seen:?}, not {expected:?}", index % SIDE, index / SIDE);
    }
}

unsafe fn multisampling_overrides_smoothing() {
    use_pixels();
    let plain = drawn(4, || scene());
    [gl::POINT_SMOOTH, gl::LINE_SMOOTH, gl::POLYGON_SMOOTH].into_iter().for_each(|name| gl::Enable(name));
    expect_alike(&drawn(4, || scene()), &plain);
}

unsafe fn multisampled_points_are_round_and_fade() {
    use_pixels();
    let size = largest(gl::SMOOTH_POINT_SIZE_RANGE).min(16.0);
    gl::PointSize(size);
    drawn(4, || primitive(gl::POINTS, &[[32.5, 32.5]]));
    expect_pixel(32, 32, WHITE);
    expect_pixel(25, 25, NOTHING);
    gl::PointSize(size / 2.0);
    gl::PointParameterf(gl::POINT_FADE_THRESHOLD_SIZE, size);
    gl::PointParameterfv(gl::POINT_DISTANCE_ATTENUATION, [4.0, 0.0, 0.0].as_ptr());
    drawn(4, || primitive(gl::POINTS, &[[32.5, 32.5]]));
    expect_pixel(32 + size as i32 * 3 / 8, 32, [255, 255, 255, 16]);
}

unsafe fn multisampling_can_be_turned_off() {
    use_pixels();
    let single = drawn(0, || scene());
    assert!(drawn(4, || scene()) != single, "multisampling made no difference");
    gl::Disable(gl::MULTISAMPLE);
    gl::Enable(gl::SAMPLE_COVERAGE);
    gl::SampleCoverage(0.5, gl::FALSE);
    expect_alike(&drawn(4, || scene()), &single);

    gl::Enable(gl::LINE_SMOOTH);
    let smooth = || primitive(gl::LINES, &[[8.0, 16.25], [40.0, 16.25]]);
    expect_alike(&drawn(4, smooth), &drawn(0, smooth));
}

unsafe fn diagonal_lines_have_one_pixel_in_each_column() {
    use_pixels();
    gl::Disable(gl::MULTISAMPLE);
    for samples in [0, 4] {
        let pixels = drawn(samples, || primitive(gl::LINES, &[[4.0, 6.125], [60.0, 50.125]]));
        for x in 5..59 {
            let column: Vec<_> = pixels.iter().skip(x).step_by(SIDE as usize).filter(|&&it| it != NOTHING).collect();
            assert_eq!(column, [&WHITE], "column {x}, with {samples} samples");
        }
    }
}

const PASSING_VERTEX: &str = "#version 330
    void main() { gl_Position = vec4(vec2(gl_VertexID % 2, gl_VertexID / 2) - 0.5, 0.0, 1.0); }";
const WHITE_FRAGMENT: &str = "#version 330\nout vec4 color; void main() { color = vec4(1.0); }";

unsafe fn smooth_primitives_are_captured_and_counted_once() {
    let program = unlinked_program(&[(gl::VERTEX_SHADER, PASSING_VERTEX), (gl::FRAGMENT_SHADER, WHITE_FRAGMENT)]);
    gl::TransformFeedbackVaryings(program, 1, &c"gl_Position".as_ptr(), gl::INTERLEAVED_ATTRIBS);
    link(program);
    gl::BindVertexArray(generate(gl::GenVertexArrays));
    gl::BindBufferBase(gl::TRANSFORM_FEEDBACK_BUFFER, 0, buffer(gl::TRANSFORM_FEEDBACK_BUFFER, &[[9.0_f32; 4]; 5]));
    gl::Enable(gl::LINE_SMOOTH);
    gl::Disable(gl::MULTISAMPLE);
    let (query, mut count, mut captured) = (generate(gl::GenQueries), 0, [[0.0_f32; 4]; 5]);
    drawn(4, || {
        gl::BeginQuery(gl::PRIMITIVES_GENERATED, query);
        gl::BeginTransformFeedback(gl::LINES);
        [0, 2].into_iter().for_each(|first| gl::DrawArrays(gl::LINES, first, 2));
        gl::EndTransformFeedback();
        gl::EndQuery(gl::PRIMITIVES_GENERATED);
    });
    [15, 16, 47, 48].into_iter().for_each(|y| expect_alpha(32, y, 0.5));
    gl::GetQueryObjectuiv(query, gl::QUERY_RESULT, &mut count);
    gl::GetBufferSubData(
        gl::TRANSFORM_FEEDBACK_BUFFER,
        0,
        size_of_val(&captured) as isize,
        captured.as_mut_ptr().cast(),
    );
    assert_eq!(count, 2);
    assert_eq!(captured.map(|[x, y, ..]| [x, y]), [[-0.5, -0.5], [0.5, -0.5], [-0.5, 0.5], [0.5, 0.5], [9.0; 2]]);
}

/// Draws the point (16, 16) through another stage, which has this source.
unsafe fn draw_through(stage: u32, source: &str) {
    link(unlinked_program(&[
        (gl::VERTEX_SHADER, PASSING_VERTEX),
        (stage, source),
        (gl::FRAGMENT_SHADER, WHITE_FRAGMENT),
    ]));
    gl::BindVertexArray(generate(gl::GenVertexArrays));
    clear(NOTHING);
    gl::DrawArrays(if stage == gl::GEOMETRY_SHADER { gl::POINTS } else { gl::PATCHES }, 0, 1);
}

unsafe fn a_geometry_shader_gives_smooth_primitives() {
    let geometry = |output: &str, vertices: u32| {
        format!(
            "#version 330
            layout(points) in; layout({output}, max_vertices = {vertices}) out;
            void main() {{
                for (int index = 0; index < {vertices}; index++) {{
                    gl_Position = gl_in[0].gl_Position + vec4(float(index / 2) * 0.51, index % 2, 0.0, 0.0);
                    EmitVertex();
                }}
            }}"
        )
    };
    gl::Enable(gl::LINE_SMOOTH);
    gl::Enable(gl::POLYGON_SMOOTH);
    add_colors();
    draw_through(gl::GEOMETRY_SHADER, &geometry("line_strip", 2));
    [15, 16].into_iter().for_each(|x| expect_alpha(x, 32, 0.5));
    expect_area(32.0);
    draw_through(gl::GEOMETRY_SHADER, &geometry("triangle_strip", 4));
    expect_alpha(32, 32, 0.32);
    expect_area(32.0 * 16.32);
}

/// Checks that the points of `source` have the fixed size, and then the size `SIZE` that it sets.
unsafe fn expect_point_sizes(stage: u32, source: &str, points: f32) {
    let [fixed, own] = [4.0, 6.0].map(|size| largest(gl::POINT_SIZE_RANGE).min(size));
    gl::PointSize(fixed);
    for size in [fixed, own] {
        draw_through(stage, &source.replace("SIZE", &format!("{own:?}")));
        expect_area(points * size * size);
        gl::Enable(gl::PROGRAM_POINT_SIZE);
    }
}

unsafe fn a_geometry_shader_gives_large_points() {
    let geometry = "#version 330
        layout(points) in; layout(points, max_vertices = 1) out;
        void main() { gl_Position = gl_in[0].gl_Position; gl_PointSize = SIZE; EmitVertex(); }";
    expect_point_sizes(gl::GEOMETRY_SHADER, geometry, 1.0);
}

unsafe fn tessellation_gives_large_points() {
    let evaluation = "#version 330
        #extension GL_ARB_tessellation_shader : require
        layout(isolines, point_mode) in;
        void main() {
            gl_Position = gl_in[0].gl_Position + vec4(gl_TessCoord.x, 0.0, 0.0, 0.0);
            gl_PointSize = SIZE;
        }";
    gl::PatchParameteri(gl::PATCH_VERTICES, 1);
    expect_point_sizes(gl::TESS_EVALUATION_SHADER, evaluation, 2.0);
}

unsafe fn single_sample_inputs_are_interpolated_at_the_center() {
    let vertex = "#version 330
        in vec4 position; out vec2 coordinate;
        void main() { gl_Position = position; coordinate = position.xy * 0.5 + 0.5; }";
    program(
        vertex,
        "#version 330
        #extension GL_ARB_gpu_shader5 : require
        in vec2 coordinate; out vec4 color;
        void main() {
            vec2 moved = interpolateAtOffset(coordinate, vec2(0.125));
            vec2 named = vec2(interpolateAtCentroid(coordinate).y, interpolateAtSample(coordinate, 1).x);
            color = fract(64.0 * vec4(coordinate.x, named, moved.y));
        }",
    );
    gl::Disable(gl::MULTISAMPLE);
    drawn(4, || draw_everywhere());
    expect_everywhere([128, 128, 128, 159]);
}

unsafe fn single_sample_fragments_run_once() {
    let fragment = "#version 330
        #extension GL_ARB_shader_atomic_counters : require
        layout(binding = 0) uniform atomic_uint count; out vec4 color;
        void main() { atomicCounterIncrement(count); color = vec4(1.0); }";
    program(PASSING_VERTEX, fragment);
    gl::BindVertexArray(generate(gl::GenVertexArrays));
    gl::BindBufferBase(gl::ATOMIC_COUNTER_BUFFER, 0, buffer(gl::ATOMIC_COUNTER_BUFFER, &[0_u32]));
    gl::Disable(gl::MULTISAMPLE);
    let pixels = drawn(4, || gl::DrawArrays(gl::TRIANGLE_STRIP, 0, 4));
    let mut count = 0_u32;
    gl::MemoryBarrier(gl::BUFFER_UPDATE_BARRIER_BIT);
    gl::GetBufferSubData(gl::ATOMIC_COUNTER_BUFFER, 0, 4, (&raw mut count).cast());
    assert_eq!((count, pixels.iter().filter(|&&pixel| pixel == WHITE).count()), (32 * 32, 32 * 32));
}
