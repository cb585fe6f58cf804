//! Compiles and links that go on beside the program. Whenever they finish, it sees what it would have without them.

use crate::kit::*;

crate::scenarios! {
    Es3 "GL_KHR_parallel_shader_compile": programs_complete_while_frames_are_drawn, a_link_takes_what_was_attached_then,
        unfinished_work_may_be_deleted, no_threads_leave_nothing_to_complete;
}

const VERTEX: &str = "#version 300 es\nlayout(location = 0) in vec4 position; void main() { gl_Position = position; }";

fn fragment(color: Color) -> String {
    let [red, green, blue, alpha] = floats(color);
    format!("#version 300 es\nout highp vec4 result; void main() {{ result = vec4({red}, {green}, {blue}, {alpha}); }}")
}

/// Gives the program and its fragment shader, having asked nothing of either.
unsafe fn start(fragment: &str) -> (u32, u32) {
    let (program, fragment) = (gl::CreateProgram(), shader(gl::FRAGMENT_SHADER, fragment));
    gl::AttachShader(program, shader(gl::VERTEX_SHADER, VERTEX));
    gl::AttachShader(program, fragment);
    gl::LinkProgram(program);
    (program, fragment)
}

unsafe fn holds(getter: unsafe fn(u32, u32, *mut i32), object: u32, status: u32) -> bool {
    let mut value = 0;
    getter(object, status, &mut value);
    expect_error(gl::NO_ERROR);
    value != 0
}

unsafe fn expect_to_draw(program: u32, color: Color) {
    gl::UseProgram(program);
    draw_everywhere();
    expect_everywhere(color);
}

unsafe fn programs_complete_while_frames_are_drawn() {
    let colors = [RED, GREEN, BLUE, WHITE];
    let (programs, (wrong, wrong_shader)) =
        (colors.map(|color| start(&fragment(color)).0), start("void main() { no }"));
    set_color(flat_program(), BLACK);
    while !programs.iter().chain([&wrong]).all(|&program| holds(gl::GetProgramiv, program, gl::COMPLETION_STATUS_KHR)) {
        draw_everywhere();
        gl::Finish();
    }
    assert!(holds(gl::GetShaderiv, wrong_shader, gl::COMPLETION_STATUS_KHR));
    assert!(
        !holds(gl::GetShaderiv, wrong_shader, gl::COMPILE_STATUS) && !holds(gl::GetProgramiv, wrong, gl::LINK_STATUS)
    );
    assert_ne!(info_log(gl::GetProgramInfoLog, wrong), "");
    programs.into_iter().zip(colors).for_each(|(program, color)| expect_to_draw(program, color));
}

unsafe fn a_link_takes_what_was_attached_then() {
    let ((program, shader), later) = (start(&fragment(GREEN)), fragment(BLUE));
    gl::ShaderSource(shader, 1, &later.as_ptr().cast(), &(later.len() as i32));
    gl::CompileShader(shader);
    gl::DetachShader(program, shader);
    expect_to_draw(program, GREEN);
    gl::AttachShader(program, shader);
    gl::LinkProgram(program);
    draw_everywhere();
    expect_everywhere(BLUE);
}

unsafe fn unfinished_work_may_be_deleted() {
    for flushes in [false, true].repeat(4) {
        let (program, shader) = start(&fragment(RED));
        if flushes {
            assert!(holds(gl::GetProgramiv, program, gl::LINK_STATUS));
            gl::Flush();
        }
        gl::DeleteShader(shader);
        gl::DeleteProgram(program);
        assert_eq!([gl::IsProgram(program), gl::IsShader(shader)], [0, 0]);
    }
    expect_to_draw(start(&fragment(GREEN)).0, GREEN);
}

unsafe fn no_threads_leave_nothing_to_complete() {
    assert_ne!(integer(gl::MAX_SHADER_COMPILER_THREADS_KHR), 0);
    gl::MaxShaderCompilerThreadsKHR(0);
    assert_eq!(integer(gl::MAX_SHADER_COMPILER_THREADS_KHR), 0);
    let (program, shader) = start(&fragment(GREEN));
    assert!(
        holds(gl::GetShaderiv, shader, gl::COMPLETION_STATUS_KHR)
            && holds(gl::GetProgramiv, program, gl::COMPLETION_STATUS_KHR)
    );
    expect_to_draw(program, GREEN);
}
