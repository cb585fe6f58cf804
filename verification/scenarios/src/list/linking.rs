//! A program that links must draw. One that is too much for a driver must fail to link, and say why.

use crate::kit::*;

crate::scenarios! {
    Es3: deeply_nested_calls_draw, deeply_nested_structures_draw, outsized_programs_draw_or_fail_to_link;
}

const HEAD: &str = "#version 300 es\nprecision highp float;\n";
const VERTEX: &str = "in vec4 position; void main() { gl_Position = position; }";

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (1..=count).map(|number| line(number) + "\n").collect()
}

// Each of these three defines `green()`, which is 1 while the uniform `zero` is 0.

fn nested_calls(depth: usize) -> String {
    let functions = lines(depth, |level| format!("float f{level}(float x) {{ return f{}(x) + 1.0; }}", level - 1));
    format!("float f0(float x) {{ return x; }}\n{functions}float green() {{ return f{depth}(zero) / {depth}.0; }}")
}

fn nested_structures(depth: usize) -> String {
    let types = lines(depth, |level| format!("struct S{level} {{ S{} m; }};", level - 1));
    let path = ".m".repeat(depth + 1);
    format!("struct S0 {{ float m; }};\n{types}float green() {{ S{depth} s; s{path} = zero; return s{path} + 1.0; }}")
}

fn many_parameters(count: usize) -> String {
    let (parameters, arguments) = (lines(count, |number| format!(", float p{number}")), ", 1.0".repeat(count));
    format!("float f(float p0{parameters}) {{ return p0 + p{count}; }} float green() {{ return f(zero{arguments}); }}")
}

/// Draws green with the program, or gives the log of its failure to link.
unsafe fn draw_green(green: &str) -> Result<(), String> {
    let main = "out vec4 result; void main() { result = vec4(0, green(), 0, 1); }";
    let program = gl::CreateProgram();
    gl::AttachShader(program, shader(gl::VERTEX_SHADER, &format!("{HEAD}{VERTEX}")));
    gl::AttachShader(program, shader(gl::FRAGMENT_SHADER, &format!("{HEAD}uniform float zero;\n{green}\n{main}")));
    gl::BindAttribLocation(program, 0, c"position".as_ptr());
    gl::LinkProgram(program);
    let mut is_linked = 0;
    gl::GetProgramiv(program, gl::LINK_STATUS, &mut is_linked);
    if is_linked == 0 {
        return Err(info_log(gl::GetProgramInfoLog, program));
    }
    gl::UseProgram(program);
    clear(RED);
    draw_everywhere();
    expect_everywhere(GREEN);
    Ok(())
}

unsafe fn deeply_nested_calls_draw() {
    draw_green(&nested_calls(140)).unwrap();
}

unsafe fn deeply_nested_structures_draw() {
    draw_green(&nested_structures(40)).unwrap();
}

unsafe fn outsized_programs_draw_or_fail_to_link() {
    // These uniforms fill 64 KiB, and leave no room for the depth range.
    let full = "uniform float many[4095]; float green() { return many[int(zero)] + gl_DepthRange.far; }".into();
    for green in [nested_calls(475), nested_calls(520), nested_structures(130), many_parameters(260), full] {
        assert_ne!(draw_green(&green), Err(String::new()), "the log is empty");
    }
}
