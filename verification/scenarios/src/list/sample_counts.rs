//! Counts of the samples that pass, where the fragment shader has a say in which do.

use crate::image_kit::*;
use crate::kit::*;

crate::scenarios! {
    Core: written_depths_decide_the_count, discarded_and_hidden_fragments_are_not_counted, coverage_decides_the_count,
        a_multisampled_draw_hides_itself;
    Es3 "GL_OES_sample_shading": shaders_know_the_most_samples;
    Compatibility: the_alpha_test_decides_the_count, the_alpha_test_decides_a_multisampled_count;
}

const PIXELS: u32 = (SIDE * SIDE) as u32;

unsafe fn count(draws: impl FnOnce()) -> u32 {
    let (query, mut samples) = (generate(gl::GenQueries), 0);
    gl::BeginQuery(gl::SAMPLES_PASSED, query);
    draws();
    gl::EndQuery(gl::SAMPLES_PASSED);
    gl::GetQueryObjectuiv(query, gl::QUERY_RESULT, &mut samples);
    samples
}

/// Covers the viewport at each of these depths, in one draw.
unsafe fn draw_at(depths: &[f32]) {
    let triangles: Vec<_> = depths.iter().map(|&z| [[-1.0, -1.0, z], [3.0, -1.0, z], [-1.0, 3.0, z]]).collect();
    gl::BindVertexArray(generate(gl::GenVertexArrays));
    buffer(gl::ARRAY_BUFFER, &triangles);
    gl::VertexAttribPointer(0, 3, gl::FLOAT, gl::FALSE, 0, offset(0));
    gl::EnableVertexAttribArray(0);
    gl::DrawArrays(gl::TRIANGLES, 0, 3 * depths.len() as i32);
}

unsafe fn clear_depth(depth: f64) {
    gl::Enable(gl::DEPTH_TEST);
    gl::ClearDepth(depth);
    gl::Clear(gl::DEPTH_BUFFER_BIT);
}

unsafe fn written_depths_decide_the_count() {
    fragment_program("out vec4 result; void main() { result = vec4(0, 1, 0, 1); gl_FragDepth = coordinate.x; }");
    clear_depth(0.25);
    assert_eq!(count(|| draw_at(&[0.0, 0.0])), PIXELS / 4);
    expect_pattern([0, 0, SIDE, 1], |x, _| if x < SIDE / 4 { GREEN } else { NOTHING });

    // One query adds up draws of either kind.
    clear_depth(0.5);
    let total = count(|| {
        draw_at(&[0.0]);
        flat_program();
        draw_at(&[-1.0]);
    });
    assert_eq!(total, PIXELS / 2 + PIXELS);
}

unsafe fn discarded_and_hidden_fragments_are_not_counted() {
    for second in ["vec4 second;", "layout(location = 0, index = 1) out vec4 second;"] {
        fragment_program(&format!(
            "layout(location = 0) out vec4 first; {second}
            void main() {{ if (coordinate.y > 0.5) discard; first = vec4(0, 0, 1, 1); second = vec4(1); }}"
        ));
        clear(NOTHING);
        clear_depth(0.75);
        assert_eq!(count(|| draw_at(&[0.9, 0.0, 0.25, -0.5])), PIXELS);
        expect_pattern([0, 0, 1, SIDE], |_, y| if y < SIDE / 2 { BLUE } else { NOTHING });
    }
}

unsafe fn coverage_decides_the_count() {
    framebuffer(&[(gl::COLOR_ATTACHMENT0, gl::RGBA8)], 4, [SIDE; 2]);
    set_color(flat_program(), [0, 0, 0, 128]);
    let samples = integer(gl::SAMPLES) as u32;
    assert_eq!(count(|| draw_at(&[0.0])), PIXELS * samples);
    gl::Enable(gl::SAMPLE_MASK);
    gl::SampleMaski(0, 0b101);
    assert_eq!(count(|| draw_at(&[0.0])), PIXELS * 2);
    gl::Disable(gl::SAMPLE_MASK);
    gl::Enable(gl::SAMPLE_ALPHA_TO_COVERAGE);
    set_color(flat_program(), NOTHING);
    assert_eq!(count(|| draw_at(&[0.0])), 0);
}

/// Of four triangles that cover the viewport, the alpha test and the depth test leave one.
unsafe fn count_alpha_tested() -> u32 {
    clear_depth(0.75);
    gl::Enable(gl::ALPHA_TEST);
    gl::AlphaFunc(gl::GREATER, 0.5);
    count(|| {
        gl::Begin(gl::TRIANGLES);
        for (z, alpha) in [(0.9, 1.0), (-0.9, 0.0), (0.0, 1.0), (0.25, 1.0)] {
            gl::Color4f(1.0, 0.0, 0.0, alpha);
            [[-1.0, -1.0], [3.0, -1.0], [-1.0, 3.0]].into_iter().for_each(|[x, y]| gl::Vertex3f(x, y, z));
        }
        gl::End();
    })
}

unsafe fn the_alpha_test_decides_the_count() {
    assert_eq!(count_alpha_tested(), PIXELS);
    expect_everywhere(RED);
}

unsafe fn the_alpha_test_decides_a_multisampled_count() {
    let buffers = [(gl::COLOR_ATTACHMENT0, gl::RGBA8), (gl::DEPTH_STENCIL_ATTACHMENT, gl::DEPTH24_STENCIL8)];
    framebuffer(&buffers, 4, [SIDE; 2]);
    assert_eq!(count_alpha_tested(), PIXELS * integer(gl::SAMPLES) as u32);
}

/// A second colour leaves no attachment to count in.
unsafe fn a_multisampled_draw_hides_itself() {
    framebuffer(
        &[(gl::COLOR_ATTACHMENT0, gl::RGBA8), (gl::DEPTH_STENCIL_ATTACHMENT, gl::DEPTH24_STENCIL8)],
        4,
        [SIDE; 2],
    );
    let samples = integer(gl::SAMPLES) as u32;
    fragment_program(
        "layout(location = 0) out vec4 first; layout(location = 0, index = 1) out vec4 second;
        void main() { if (coordinate.y > 0.5) discard; first = second = vec4(1); }",
    );
    clear_depth(0.75);
    gl::ClearStencil(0xa5);
    gl::Clear(gl::STENCIL_BUFFER_BIT);
    gl::Enable(gl::STENCIL_TEST);
    gl::StencilFunc(gl::EQUAL, 0xa5, !0);
    // One sample starts nearer than the others.
    gl::Enable(gl::SAMPLE_MASK);
    gl::SampleMaski(0, 0b10);
    draw_at(&[-0.25]);
    gl::Disable(gl::SAMPLE_MASK);
    assert_eq!(count(|| draw_at(&[0.9, 0.0, 0.25, -0.5])), PIXELS / 2 * (2 * samples - 1));

    gl::Disable(gl::DEPTH_TEST);
    gl::StencilOp(gl::KEEP, gl::KEEP, gl::INCR);
    assert_eq!(count(|| draw_at(&[0.0, 0.0])), PIXELS / 2 * samples);
}

unsafe fn shaders_know_the_most_samples() {
    let most = integer(gl::MAX_SAMPLES);
    program(
        "#version 300 es\nin vec4 position; void main() { gl_Position = position; }",
        &format!(
            "#version 300 es\n#extension GL_OES_sample_variables : require
            out mediump vec4 color; void main() {{ color = vec4(0, gl_MaxSamples == {most}, 0, 1); }}"
        ),
    );
    draw_everywhere();
    expect_everywhere(GREEN);
}
