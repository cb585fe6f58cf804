//! Work that a driver would like to reorder, and state that a device may lack. The suite also reads their statistics.

use crate::kit::*;

crate::scenarios! {
    Es3: streaming_between_draws, small_uploads_then_one_draw, an_upload_between_two_draws_of_a_texture,
        a_large_buffer_changes_between_draws, depth_is_sampled_while_attached, a_capture_outlasts_its_render_pass,
        state_changes_between_draws, built_ins_keep_their_meaning, depth_and_stencil_resolve;
    Core: samples_are_counted_across_render_passes, several_ranges_in_one_draw, a_border_has_its_color,
        distances_clip;
}

const COLORS: [Color; 4] = [RED, GREEN, BLUE, WHITE];
const TEXTURED: &str = "uniform sampler2D image; out vec4 result; void main() { result = texture(image, coordinate); }";

/// One of four upright stripes, as a rectangle of clip space.
fn stripe(index: usize) -> [f32; 4] {
    let left = index as f32 / 2.0 - 1.0;
    [left, -1.0, left + 0.5, 1.0]
}

fn corners([left, bottom, right, top]: [f32; 4]) -> [f32; 8] {
    [left, bottom, right, bottom, left, top, right, top]
}

/// It flushes first, since the server reports its statistics at a flush.
#[track_caller]
unsafe fn expect_stripes(colors: [Color; 4]) {
    gl::Finish();
    expect_pattern([0, 0, SIDE, SIDE], |x, _| colors[(4 * x / SIDE) as usize]);
}

/// Feeds attribute 0 from a new buffer of `floats`.
unsafe fn positions(floats: &[f32]) {
    gl::BindVertexArray(generate(gl::GenVertexArrays));
    buffer(gl::ARRAY_BUFFER, floats);
    gl::VertexAttribPointer(0, 2, gl::FLOAT, gl::FALSE, 0, offset(0));
    gl::EnableVertexAttribArray(0);
}

unsafe fn write_vertices(at: isize, floats: &[f32]) {
    gl::BufferSubData(gl::ARRAY_BUFFER, at, size_of_val(floats) as isize, floats.as_ptr().cast());
}

unsafe fn write_texel(x: i32, color: Color) {
    gl::TexSubImage2D(gl::TEXTURE_2D, 0, x, 0, 1, 1, gl::RGBA, gl::UNSIGNED_BYTE, color.as_ptr().cast());
}

unsafe fn streaming_between_draws() {
    let program = fragment_program(
        "uniform sampler2D image; layout(std140) uniform Tint { vec4 tint; vec4 kept; }; out vec4 result;
        void main() { result = texture(image, coordinate) * tint * kept; }",
    );
    gl::UniformBlockBinding(program, 0, 1);
    gl::BindBufferBase(gl::UNIFORM_BUFFER, 1, buffer(gl::UNIFORM_BUFFER, &[1.0_f32; 8]));
    positions(&[0.0; 8]);
    for (index, color) in COLORS.into_iter().enumerate() {
        gl::BufferData(gl::ARRAY_BUFFER, 32, corners(stripe(index)).as_ptr().cast(), gl::STREAM_DRAW);
        gl::BufferSubData(gl::UNIFORM_BUFFER, 0, 16, floats(color).as_ptr().cast());
        texture_2d(1, 1, &[WHITE]);
        gl::DrawArrays(gl::TRIANGLE_STRIP, 0, 4);
    }
    expect_stripes(COLORS);
}

unsafe fn small_uploads_then_one_draw() {
    fragment_program(TEXTURED);
    texture_2d(4, 1, &[]);
    (0..).zip([RED, BLACK, BLUE, WHITE]).for_each(|(x, color)| write_texel(x, color));
    write_texel(1, GREEN);
    draw_everywhere();
    expect_stripes(COLORS);
}

unsafe fn an_upload_between_two_draws_of_a_texture() {
    fragment_program(TEXTURED);
    texture_2d(1, 1, &[BLACK]);
    for (index, color) in COLORS.into_iter().enumerate() {
        write_texel(0, color);
        draw_rectangle(stripe(index), 0.0);
    }
    expect_stripes(COLORS);
}

unsafe fn a_large_buffer_changes_between_draws() {
    let program = flat_program();
    positions(&vec![0.0; 1 << 16]);
    for (index, color) in COLORS.into_iter().enumerate() {
        write_vertices(0, &corners(stripe(index)));
        set_color(program, color);
        gl::DrawArrays(gl::TRIANGLE_STRIP, 0, 4);
    }
    expect_stripes(COLORS);
}

/// A bound framebuffer of the rig's size, with a colour renderbuffer.
unsafe fn framebuffer(samples: i32) -> u32 {
    let name = generate(gl::GenFramebuffers);
    gl::BindFramebuffer(gl::FRAMEBUFFER, name);
    attach_renderbuffer(gl::COLOR_ATTACHMENT0, gl::RGBA8, samples);
    name
}

unsafe fn attach_renderbuffer(attachment: u32, format: u32, samples: i32) {
    let name = generate(gl::GenRenderbuffers);
    gl::BindRenderbuffer(gl::RENDERBUFFER, name);
    gl::RenderbufferStorageMultisample(gl::RENDERBUFFER, samples, format, SIDE, SIDE);
    gl::FramebufferRenderbuffer(gl::FRAMEBUFFER, attachment, gl::RENDERBUFFER, name);
}

unsafe fn depth_is_sampled_while_attached() {
    framebuffer(0);
    let depth = texture_2d(1, 1, &[]);
    gl::TexStorage2D(gl::TEXTURE_2D, 1, gl::DEPTH_COMPONENT16, SIDE, SIDE);
    gl::FramebufferTexture2D(gl::FRAMEBUFFER, gl::DEPTH_ATTACHMENT, gl::TEXTURE_2D, depth, 0);
    let (writer, reader) = (flat_program(), fragment_program(TEXTURED));
    gl::Enable(gl::DEPTH_TEST);
    gl::DepthFunc(gl::ALWAYS);
    for index in 0..4 {
        gl::UseProgram(writer);
        gl::DepthMask(gl::TRUE);
        draw_rectangle(stripe(index), 0.4 * index as f32 - 0.6);
        gl::UseProgram(reader);
        gl::DepthMask(gl::FALSE);
        draw_rectangle(stripe(index), 0.0);
    }
    expect_stripes([51, 102, 153, 204].map(|red| [red, 0, 0, 255]));
}

unsafe fn a_capture_outlasts_its_render_pass() {
    let vertex = "#version 300 es\nin vec4 position; out float twice; void main() { twice = 2.0 * position.x; }";
    let program =
        unlinked_program(&[(gl::VERTEX_SHADER, vertex), (gl::FRAGMENT_SHADER, "#version 300 es\nvoid main() {}")]);
    gl::TransformFeedbackVaryings(program, 1, &c"twice".as_ptr(), gl::INTERLEAVED_ATTRIBS);
    link(program);
    positions(&[1.0, 0.0, 2.0, 0.0, 3.0, 0.0]);
    gl::BindBufferBase(gl::TRANSFORM_FEEDBACK_BUFFER, 0, buffer(gl::TRANSFORM_FEEDBACK_BUFFER, &[9.0_f32; 4]));
    let (query, mut written) = (generate(gl::GenQueries), 0);
    gl::BeginQuery(gl::TRANSFORM_FEEDBACK_PRIMITIVES_WRITTEN, query);
    gl::BeginTransformFeedback(gl::POINTS);
    gl::DrawArrays(gl::POINTS, 0, 1);
    gl::Enable(gl::BLEND);
    gl::DrawArrays(gl::POINTS, 1, 1);
    gl::Flush();
    gl::DrawArrays(gl::POINTS, 2, 1);
    gl::EndTransformFeedback();
    gl::EndQuery(gl::TRANSFORM_FEEDBACK_PRIMITIVES_WRITTEN);
    gl::GetQueryObjectuiv(query, gl::QUERY_RESULT, &mut written);
    let captured = gl::MapBufferRange(gl::TRANSFORM_FEEDBACK_BUFFER, 0, 16, gl::MAP_READ_BIT).cast::<[f32; 4]>().read();
    assert_eq!((written, captured), (3, [2.0, 4.0, 6.0, 9.0]));
}

unsafe fn state_changes_between_draws() {
    fragment_program(TEXTURED);
    framebuffer(0);
    attach_renderbuffer(gl::DEPTH_ATTACHMENT, gl::DEPTH_COMPONENT16, 0);
    gl::Clear(gl::DEPTH_BUFFER_BIT);
    clear(BLUE);
    texture_2d(1, 1, &[RED]);
    draw_rectangle(stripe(0), 0.0);
    gl::Enable(gl::CULL_FACE);
    texture_2d(1, 1, &[GREEN]);
    gl::Enable(gl::DEPTH_TEST);
    draw_rectangle(stripe(1), -0.5);
    gl::FrontFace(gl::CW);
    draw_rectangle(stripe(2), 0.0);
    gl::CullFace(gl::FRONT);
    gl::Enable(gl::BLEND);
    gl::BlendFunc(gl::ONE, gl::ONE);
    texture_2d(1, 1, &[[255, 255, 0, 255]]);
    draw_rectangle(stripe(1), 0.0);
    draw_rectangle(stripe(3), 0.0);
    expect_stripes(COLORS);
}

unsafe fn built_ins_keep_their_meaning() {
    program(
        "#version 300 es
        flat out int instance;
        void main() { instance = gl_InstanceID; gl_PointSize = 2.0; gl_Position = vec4(0.0, 0.0, -0.6, 1.0); }",
        "#version 300 es
        flat in int instance; out highp vec4 result;
        void main() { result = vec4(gl_PointCoord, gl_FragCoord.z, instance); }",
    );
    gl::DrawArraysInstanced(gl::POINTS, 0, 1, 2);
    gl::Finish();
    expect_pixel(SIDE / 2 - 1, SIDE / 2, [64, 64, 51, 255]);
    expect_pixel(SIDE / 2, SIDE / 2 - 1, [191, 191, 51, 255]);
}

unsafe fn depth_and_stencil_resolve() {
    let [source, target] = [(4, 0.5, 7), (0, 0.0, 1)].map(|(samples, depth, stencil)| {
        let name = framebuffer(samples);
        attach_renderbuffer(gl::DEPTH_STENCIL_ATTACHMENT, gl::DEPTH24_STENCIL8, samples);
        gl::ClearBufferfi(gl::DEPTH_STENCIL, 0, depth, stencil);
        name
    });
    gl::BindFramebuffer(gl::READ_FRAMEBUFFER, source);
    gl::BlitFramebuffer(0, 0, SIDE, SIDE, 0, 0, SIDE, SIDE, gl::DEPTH_BUFFER_BIT | gl::STENCIL_BUFFER_BIT, gl::NEAREST);
    gl::BindFramebuffer(gl::READ_FRAMEBUFFER, target);
    clear(BLUE);
    set_color(flat_program(), GREEN);
    gl::Enable(gl::DEPTH_TEST);
    gl::Enable(gl::STENCIL_TEST);
    for (index, (z, stencil)) in [(-0.1, 7), (0.1, 7), (-0.1, 1), (-0.9, 7)].into_iter().enumerate() {
        gl::StencilFunc(gl::EQUAL, stencil, 0xff);
        draw_rectangle(stripe(index), z);
    }
    expect_stripes([GREEN, BLUE, BLUE, GREEN]);
}

unsafe fn samples_are_counted_across_render_passes() {
    flat_program();
    let (query, mut samples) = (generate(gl::GenQueries), 0);
    draw_everywhere();
    gl::BeginQuery(gl::SAMPLES_PASSED, query);
    draw_rectangle(stripe(0), 0.0);
    clear(RED);
    draw_rectangle(stripe(1), 0.0);
    framebuffer(0);
    draw_rectangle(stripe(2), 0.0);
    gl::Flush();
    draw_rectangle(stripe(3), 0.0);
    gl::EndQuery(gl::SAMPLES_PASSED);
    draw_everywhere();
    gl::GetQueryObjectiv(query, gl::QUERY_RESULT, &mut samples);
    assert_eq!(samples, SIDE * SIDE);
}

unsafe fn several_ranges_in_one_draw() {
    clear(BLUE);
    set_color(flat_program(), GREEN);
    positions([0, 1, 2, 3].map(stripe).map(corners).as_flattened());
    gl::MultiDrawArrays(gl::TRIANGLE_STRIP, [4, 12].as_ptr(), [4, 4].as_ptr(), 2);
    expect_stripes([BLUE, GREEN, BLUE, GREEN]);
}

unsafe fn a_border_has_its_color() {
    fragment_program(
        "uniform sampler2D image; out vec4 result; void main() { result = texture(image, 2.0 * coordinate); }",
    );
    texture_2d(1, 1, &[RED]);
    gl::TexParameteri(gl::TEXTURE_2D, gl::TEXTURE_WRAP_S, gl::CLAMP_TO_BORDER as i32);
    gl::TexParameterfv(gl::TEXTURE_2D, gl::TEXTURE_BORDER_COLOR, floats(WHITE).as_ptr());
    draw_everywhere();
    expect_stripes([RED, RED, WHITE, WHITE]);
}

unsafe fn distances_clip() {
    let vertex = "#version 330
        in vec4 position; out float gl_ClipDistance[6];
        void main() {
            gl_Position = position;
            gl_ClipDistance[0] = position.x + 0.5; gl_ClipDistance[2] = -1.0; gl_ClipDistance[5] = 0.5 - position.x;
        }";
    program(vertex, "#version 330\nout vec4 result; void main() { result = vec4(0, 1, 0, 1); }");
    clear(BLUE);
    gl::Enable(gl::CLIP_DISTANCE0);
    gl::Enable(gl::CLIP_DISTANCE5);
    draw_everywhere();
    expect_stripes([BLUE, GREEN, GREEN, BLUE]);
}
