//! Vertex arrays, every way to draw, and what transform feedback and queries see of it.

use super::buffers::{contents, expect_halves};
use crate::kit::*;

crate::scenarios! {
    Es3: client_arrays_and_indices_of_each_type, attributes_of_each_format, instances_with_divisors,
        primitive_restart_in_strips_and_lists, flat_values_come_from_the_last_vertex, wrong_draws_draw_nothing,
        feedback_pauses_and_resumes, occlusion_queries_and_fences;
    Core: base_vertices_and_multiple_draws, a_chosen_restart_index, conditional_rendering, outlined_polygons,
        indirect_draws_from_a_separate_binding, drawing_what_a_geometry_shader_wrote;
}

/// Strips for the left half, and then the right.
const HALVES: [[f32; 2]; 8] =
    [[-1.0, -1.0], [0.0, -1.0], [-1.0, 1.0], [0.0, 1.0], [0.0, -1.0], [1.0, -1.0], [0.0, 1.0], [1.0, 1.0]];

/// A program, in use, that shows its attribute `color`, at location 1.
unsafe fn attribute_program(interpolation: &str) {
    let head = "#version 300 es\nprecision highp float;";
    program(
        &format!(
            "{head} in vec4 position; layout(location = 1) in vec4 color; {interpolation} out vec4 shade;
            void main() {{ gl_Position = position; shade = color; }}"
        ),
        &format!("{head} {interpolation} in vec4 shade; out vec4 result; void main() {{ result = shade; }}"),
    );
}

unsafe fn point_at<T>(index: u32, size: i32, ty: u32, values: &[T]) {
    gl::VertexAttribPointer(index, size, ty, gl::TRUE, size_of::<T>() as i32, values.as_ptr().cast());
    gl::EnableVertexAttribArray(index);
}

/// Has [`HALVES`] drawn from a buffer, in green on red.
unsafe fn bind_halves() {
    gl::BindVertexArray(generate(gl::GenVertexArrays));
    buffer(gl::ARRAY_BUFFER, &HALVES);
    gl::VertexAttribPointer(0, 2, gl::FLOAT, gl::FALSE, 0, offset(0));
    gl::EnableVertexAttribArray(0);
    set_color(flat_program(), GREEN);
    clear(RED);
}

unsafe fn client_arrays_and_indices_of_each_type() {
    attribute_program("");
    point_at(0, 2, gl::FLOAT, &HALVES);
    let draw = |color, ty, indices: *const u8| {
        clear(RED);
        gl::VertexAttrib4fv(1, floats(color).as_ptr());
        gl::DrawElements(gl::TRIANGLE_STRIP, 4, ty, indices.cast());
        expect_halves(RED, color);
    };
    draw(GREEN, gl::UNSIGNED_BYTE, [4, 5, 6, 7].as_ptr());
    draw(BLUE, gl::UNSIGNED_SHORT, [4u16, 5, 6, 7].as_ptr().cast());
    buffer(gl::ELEMENT_ARRAY_BUFFER, &[0u32, 4, 5, 6, 7]);
    draw(WHITE, gl::UNSIGNED_INT, offset(4).cast());
}

unsafe fn attributes_of_each_format() {
    attribute_program("");
    point_at(0, 2, gl::FLOAT, &HALVES);
    let expect = |color| {
        gl::DrawArrays(gl::TRIANGLE_STRIP, 0, 4);
        expect_pixel(0, 0, color);
    };
    point_at(1, 3, gl::UNSIGNED_BYTE, &[[10u8, 20, 30]; 4]);
    expect([10, 20, 30, 255]);
    point_at(1, 2, gl::SHORT, &[[i16::MAX, i16::MAX / 5]; 4]);
    expect([255, 51, 0, 255]);
    point_at(1, 1, gl::FIXED, &[0x4000; 4]);
    expect([64, 0, 0, 255]);
    point_at(1, 2, gl::HALF_FLOAT, &[[0u16, 0x3400]; 4]);
    expect([0, 64, 0, 255]);
    point_at(1, 4, gl::UNSIGNED_INT_2_10_10_10_REV, &[1 << 30 | 1023 << 20; 4]);
    expect([0, 0, 255, 85]);
    point_at(1, 1, gl::UNSIGNED_INT, &[u32::MAX / 5; 4]);
    expect([51, 0, 0, 255]);
}

unsafe fn instances_with_divisors() {
    attribute_program("");
    point_at(0, 2, gl::FLOAT, &HALVES);
    point_at(1, 4, gl::UNSIGNED_BYTE, &[RED, GREEN, BLUE]);
    for (divisor, instances, last) in [(1, 3, BLUE), (3, 3, RED), (3, 4, GREEN)] {
        gl::VertexAttribDivisor(1, divisor);
        gl::DrawArraysInstanced(gl::TRIANGLE_STRIP, 0, 4, instances);
        expect_pixel(0, 0, last);
    }
}

unsafe fn primitive_restart_in_strips_and_lists() {
    bind_halves();
    gl::Enable(gl::PRIMITIVE_RESTART_FIXED_INDEX);
    buffer(gl::ELEMENT_ARRAY_BUFFER, &[0u8, 5, 255, 4, 5, 6, 7]);
    gl::DrawElements(gl::TRIANGLE_STRIP, 7, gl::UNSIGNED_BYTE, offset(0));
    expect_halves(RED, GREEN);
    clear(RED);
    buffer(gl::ELEMENT_ARRAY_BUFFER, &[7u16, 0xffff, 0, 1, 2, 2, 1, 3]);
    gl::DrawElements(gl::TRIANGLES, 8, gl::UNSIGNED_SHORT, offset(0));
    expect_halves(GREEN, RED);
}

unsafe fn flat_values_come_from_the_last_vertex() {
    attribute_program("flat");
    point_at(0, 2, gl::FLOAT, &[[-1.0f32, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]]);
    point_at(1, 4, gl::UNSIGNED_BYTE, &[RED, WHITE, GREEN, BLUE]);
    gl::DrawArrays(gl::TRIANGLE_FAN, 0, 4);
    expect_pixel(SIDE - 2, 1, GREEN);
    expect_pixel(1, SIDE - 2, BLUE);
}

unsafe fn wrong_draws_draw_nothing() {
    bind_halves();
    gl::DrawArrays(gl::QUADS, 0, 4);
    expect_error(gl::INVALID_ENUM);
    gl::DrawArrays(gl::TRIANGLE_STRIP, 0, -4);
    expect_error(gl::INVALID_VALUE);
    gl::DrawElements(gl::TRIANGLE_STRIP, 4, gl::FLOAT, offset(0));
    expect_error(gl::INVALID_ENUM);
    gl::VertexAttribPointer(0, 5, gl::FLOAT, gl::FALSE, 0, offset(32));
    expect_error(gl::INVALID_VALUE);
    expect_everywhere(RED);
    gl::DrawArrays(gl::TRIANGLE_STRIP, 0, 4);
    expect_halves(GREEN, RED);
}

unsafe fn query_result(query: u32) -> u32 {
    let mut result = u32::MAX;
    gl::GetQueryObjectuiv(query, gl::QUERY_RESULT, &mut result);
    result
}

unsafe fn feedback_pauses_and_resumes() {
    let vertex = "#version 300 es\nflat out int id; void main() { id = 10 * gl_VertexID; gl_Position = vec4(0); }";
    let name =
        unlinked_program(&[(gl::VERTEX_SHADER, vertex), (gl::FRAGMENT_SHADER, "#version 300 es\nvoid main() {}")]);
    gl::TransformFeedbackVaryings(name, 1, &c"id".as_ptr(), gl::INTERLEAVED_ATTRIBS);
    link(name);
    gl::BindTransformFeedback(gl::TRANSFORM_FEEDBACK, generate(gl::GenTransformFeedbacks));
    gl::BindBufferBase(gl::TRANSFORM_FEEDBACK_BUFFER, 0, buffer(gl::TRANSFORM_FEEDBACK_BUFFER, &[-1; 4]));
    let query = generate(gl::GenQueries);
    gl::Enable(gl::RASTERIZER_DISCARD);
    gl::BeginQuery(gl::TRANSFORM_FEEDBACK_PRIMITIVES_WRITTEN, query);
    gl::BeginTransformFeedback(gl::POINTS);
    gl::DrawArrays(gl::POINTS, 1, 2);
    gl::DrawArrays(gl::LINES, 0, 2);
    expect_error(gl::INVALID_OPERATION);
    gl::PauseTransformFeedback();
    gl::DrawArrays(gl::LINES, 5, 2);
    gl::ResumeTransformFeedback();
    gl::DrawArrays(gl::POINTS, 9, 1);
    gl::EndTransformFeedback();
    gl::EndQuery(gl::TRANSFORM_FEEDBACK_PRIMITIVES_WRITTEN);
    assert_eq!(contents::<i32>(gl::TRANSFORM_FEEDBACK_BUFFER, 4), [10, 20, 90, -1]);
    assert_eq!(query_result(query), 3);
}

/// A finished query of whether so many of the bound vertices drew anything.
unsafe fn occlusion_of(vertices: i32) -> u32 {
    let query = generate(gl::GenQueries);
    gl::BeginQuery(gl::ANY_SAMPLES_PASSED, query);
    gl::DrawArrays(gl::TRIANGLE_STRIP, 0, vertices);
    gl::EndQuery(gl::ANY_SAMPLES_PASSED);
    query
}

unsafe fn occlusion_queries_and_fences() {
    bind_halves();
    let queries = [occlusion_of(4), occlusion_of(2)];
    let fence = gl::FenceSync(gl::SYNC_GPU_COMMANDS_COMPLETE, 0);
    assert_ne!(gl::ClientWaitSync(fence, gl::SYNC_FLUSH_COMMANDS_BIT, u64::MAX), gl::TIMEOUT_EXPIRED);
    assert_eq!(gl::ClientWaitSync(fence, 0, 0), gl::ALREADY_SIGNALED);
    assert_eq!(queries.map(|query| query_result(query)), [1, 0]);
    gl::DeleteSync(fence);
    assert_eq!(gl::ClientWaitSync(fence, 0, 0), gl::WAIT_FAILED);
    expect_error(gl::INVALID_VALUE);
}

unsafe fn base_vertices_and_multiple_draws() {
    bind_halves();
    buffer(gl::ELEMENT_ARRAY_BUFFER, &[0u16, 1, 2, 3]);
    gl::DrawElementsBaseVertex(gl::TRIANGLE_STRIP, 4, gl::UNSIGNED_SHORT, offset(0), 4);
    expect_halves(RED, GREEN);
    clear(RED);
    gl::MultiDrawArrays(gl::TRIANGLE_STRIP, [4, 0].as_ptr(), [4, 4].as_ptr(), 2);
    expect_everywhere(GREEN);
}

unsafe fn a_chosen_restart_index() {
    bind_halves();
    gl::Enable(gl::PRIMITIVE_RESTART);
    gl::PrimitiveRestartIndex(3);
    buffer(gl::ELEMENT_ARRAY_BUFFER, &[0u32, 2, 3, 4, 5, 6, 7]);
    gl::DrawElements(gl::TRIANGLE_STRIP, 7, gl::UNSIGNED_INT, offset(0));
    expect_halves(RED, GREEN);
}

unsafe fn conditional_rendering() {
    bind_halves();
    for (query, color) in [(occlusion_of(4), BLUE), (occlusion_of(2), WHITE)] {
        gl::BeginConditionalRender(query, gl::QUERY_WAIT);
        clear(color);
        gl::EndConditionalRender();
    }
    expect_everywhere(BLUE);
}

unsafe fn outlined_polygons() {
    bind_halves();
    gl::PolygonMode(gl::FRONT_AND_BACK, gl::LINE);
    let edge = 1.0 / SIDE as f32;
    draw_rectangle([edge - 0.5, edge - 0.5, edge + 0.5, edge + 0.5], 0.0);
    expect_pixel(SIDE / 2, SIDE / 4, GREEN);
    expect_pixel(SIDE / 2, SIDE / 4 + 2, RED);
}

unsafe fn indirect_draws_from_a_separate_binding() {
    bind_halves();
    gl::BindVertexBuffer(3, integer(gl::ARRAY_BUFFER_BINDING) as u32, 8, 8);
    gl::VertexAttribFormat(0, 2, gl::FLOAT, gl::FALSE, 8);
    gl::VertexAttribBinding(0, 3);
    buffer(gl::DRAW_INDIRECT_BUFFER, &[[6u32, 0, 0, 0], [4, 1, 2, 0]]);
    gl::MultiDrawArraysIndirect(gl::TRIANGLE_STRIP, offset(0), 2, 0);
    expect_halves(RED, GREEN);
}

unsafe fn drawing_what_a_geometry_shader_wrote() {
    let geometry = "#version 330
        layout(points) in; layout(points, max_vertices = 4) out; out vec2 corner;
        void main() { for (int i = 0; i < 4; i++) { corner = vec2(i % 2 - 1, i / 2 * 2 - 1); EmitVertex(); } }";
    let name =
        unlinked_program(&[(gl::VERTEX_SHADER, "#version 330\nvoid main() {}"), (gl::GEOMETRY_SHADER, geometry)]);
    gl::TransformFeedbackVaryings(name, 1, &c"corner".as_ptr(), gl::INTERLEAVED_ATTRIBS);
    bind_halves();
    let (flat, query) = (integer(gl::CURRENT_PROGRAM) as u32, generate(gl::GenQueries));
    link(name);
    gl::BindBufferBase(gl::TRANSFORM_FEEDBACK_BUFFER, 0, integer(gl::ARRAY_BUFFER_BINDING) as u32);
    gl::Enable(gl::RASTERIZER_DISCARD);
    gl::BeginQuery(gl::TRANSFORM_FEEDBACK_PRIMITIVES_WRITTEN, query);
    gl::BeginTransformFeedback(gl::POINTS);
    gl::DrawArrays(gl::POINTS, 0, 1);
    gl::EndTransformFeedback();
    gl::EndQuery(gl::TRANSFORM_FEEDBACK_PRIMITIVES_WRITTEN);
    gl::Disable(gl::RASTERIZER_DISCARD);
    gl::UseProgram(flat);
    gl::DrawTransformFeedback(gl::TRIANGLE_STRIP, 0);
    expect_halves(GREEN, RED);
    assert_eq!(query_result(query), 4);
}
