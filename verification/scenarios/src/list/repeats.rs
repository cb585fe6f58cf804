//! Draws with little or nothing between them, which a driver may merge or shorten.

use crate::kit::*;

crate::scenarios! {
    Core: each_draw_in_a_row_is_drawn_once, leftover_vertices_do_not_join_the_next_draw,
        each_draw_numbers_its_primitives_from_zero, uniforms_between_two_that_change_keep_their_values;
    Core "GL_ARB_shader_draw_parameters": lone_draws_are_all_numbered_zero;
}

/// A program, in use, that adds `color` to the pixel whose number is `pixel`, for each point.
unsafe fn point_program(head: &str, pixel: &str, color: &str) -> u32 {
    gl::BindVertexArray(generate(gl::GenVertexArrays));
    clear(NOTHING);
    gl::Enable(gl::BLEND);
    gl::BlendFunc(gl::ONE, gl::ONE);
    let vertex = format!(
        "#version 330\n{head}\nvoid main() {{
            int pixel = {pixel};
            gl_Position = vec4((vec2(pixel % {SIDE}, pixel / {SIDE}) + 0.5) * 2.0 / {SIDE}.0 - 1.0, 0, 1);
        }}"
    );
    program(&vertex, &format!("#version 330\n{head}\nout vec4 result; void main() {{ result = {color}; }}"))
}

unsafe fn each_draw_in_a_row_is_drawn_once() {
    point_program("", "gl_VertexID", "vec4(0, 0.2, 0, 0)");
    // Some follow on from the one before, and some do not.
    let pixels = || (0..SIDE * SIDE).filter(|pixel| pixel % 3 != 0);
    pixels().for_each(|pixel| gl::DrawArrays(gl::POINTS, pixel, 1));
    buffer(gl::ELEMENT_ARRAY_BUFFER, &(0..SIDE * SIDE).collect::<Vec<_>>());
    pixels().for_each(|pixel| gl::DrawElements(gl::POINTS, 1, gl::UNSIGNED_INT, offset(4 * pixel as usize)));
    pixels().for_each(|pixel| gl::DrawElementsBaseVertex(gl::POINTS, 1, gl::UNSIGNED_INT, offset(0), pixel));
    expect_pattern([0, 0, SIDE, SIDE], |x, y| if (y * SIDE + x) % 3 != 0 { [0, 153, 0, 0] } else { NOTHING });
}

unsafe fn leftover_vertices_do_not_join_the_next_draw() {
    set_color(flat_program(), RED);
    clear(GREEN);
    gl::BindVertexArray(generate(gl::GenVertexArrays));
    buffer(gl::ARRAY_BUFFER, &[[-1.0_f32, -1.0], [3.0, -1.0], [-1.0, 3.0]].repeat(4));
    gl::VertexAttribPointer(0, 2, gl::FLOAT, gl::FALSE, 0, offset(0));
    gl::EnableVertexAttribArray(0);
    (0..6).for_each(|pair| gl::DrawArrays(gl::TRIANGLES, 2 * pair, 2));
    expect_everywhere(GREEN);
}

unsafe fn each_draw_numbers_its_primitives_from_zero() {
    point_program("", "gl_VertexID", "vec4(gl_PrimitiveID, 1, 0, 1)");
    (0..SIDE).for_each(|pixel| gl::DrawArrays(gl::POINTS, pixel, 1));
    expect_rectangle([0, 0, SIDE, 1], GREEN);
}

unsafe fn lone_draws_are_all_numbered_zero() {
    let head = "#extension GL_ARB_shader_draw_parameters : enable";
    point_program(head, "gl_VertexID / 2 + 64 * gl_DrawIDARB", "vec4(0, 1, 0, 1)");
    (0..SIDE).for_each(|pixel| gl::DrawArrays(gl::POINTS, 2 * pixel, 1));
    expect_rectangle([0, 0, SIDE, 1], GREEN);
}

unsafe fn uniforms_between_two_that_change_keep_their_values() {
    let head = "uniform vec4 first, many[70], last;";
    let program = point_program(head, "gl_VertexID", "first + many[int(gl_FragCoord.y) + 63] + last");
    let set = |name, color| gl::Uniform4fv(uniform(program, name), 1, floats(color).as_ptr());
    let steps = [(NOTHING, GREEN, NOTHING), (RED, GREEN, BLUE), (RED, NOTHING, NOTHING), (NOTHING, NOTHING, BLUE)];
    for (pixel, (first, middle, last)) in (0..).zip(steps) {
        [("first", first), ("many[63]", middle), ("last", last)].into_iter().for_each(|(name, color)| set(name, color));
        gl::DrawArrays(gl::POINTS, pixel, 1);
    }
    expect_pattern([0, 0, 4, 1], |x, _| [GREEN, WHITE, RED, BLUE][x as usize]);
}
