//! What most scenarios need: objects in a line, a rectangle to draw, and checks that say what they saw.

pub use crate::rig::SIDE;
pub use mgpipe_bindings::{egl, gl};
use std::ffi::{CStr, CString, c_void};

/// Red, green, blue and alpha.
pub type Color = [u8; 4];

pub const NOTHING: Color = [0, 0, 0, 0];
pub const BLACK: Color = [0, 0, 0, 255];
pub const WHITE: Color = [255, 255, 255, 255];
pub const RED: Color = [255, 0, 0, 255];
pub const GREEN: Color = [0, 255, 0, 255];
pub const BLUE: Color = [0, 0, 255, 255];

/// Devices may round a channel either way.
const TOLERANCE: u8 = 1;

/// A byte offset, as GL takes it in a pointer.
pub fn offset(bytes: usize) -> *const c_void {
    std::ptr::without_provenance(bytes)
}

/// One new name from a `glGen*` function.
pub unsafe fn generate(generator: unsafe fn(i32, *mut u32)) -> u32 {
    let mut name = 0;
    generator(1, &mut name);
    name
}

pub unsafe fn integer(name: u32) -> i32 {
    let mut values = [0; 16];
    gl::GetIntegerv(name, values.as_mut_ptr());
    values[0]
}

pub unsafe fn string(name: u32) -> String {
    let text = gl::GetString(name);
    assert!(!text.is_null(), "glGetString({name:#x}) is null");
    CStr::from_ptr(text.cast()).to_string_lossy().into_owned()
}

/// A buffer that holds `data`, left bound to `target`.
pub unsafe fn buffer<T>(target: u32, data: &[T]) -> u32 {
    let name = generate(gl::GenBuffers);
    gl::BindBuffer(target, name);
    gl::BufferData(target, size_of_val(data) as isize, data.as_ptr().cast(), gl::STATIC_DRAW);
    name
}

/// An RGBA8 texture with nearest filtering, left bound. With no `texels` it is undefined.
pub unsafe fn texture_2d(width: i32, height: i32, texels: &[Color]) -> u32 {
    assert!(texels.is_empty() || texels.len() == (width * height) as usize);
    let name = generate(gl::GenTextures);
    let data = if texels.is_empty() { offset(0) } else { texels.as_ptr().cast() };
    gl::BindTexture(gl::TEXTURE_2D, name);
    gl::TexImage2D(gl::TEXTURE_2D, 0, gl::RGBA as i32, width, height, 0, gl::RGBA, gl::UNSIGNED_BYTE, data);
    gl::TexParameteri(gl::TEXTURE_2D, gl::TEXTURE_MIN_FILTER, gl::NEAREST as i32);
    gl::TexParameteri(gl::TEXTURE_2D, gl::TEXTURE_MAG_FILTER, gl::NEAREST as i32);
    name
}

/// A shader that has been compiled, whether or not that worked.
pub unsafe fn shader(stage: u32, source: &str) -> u32 {
    let name = gl::CreateShader(stage);
    gl::ShaderSource(name, 1, &source.as_ptr().cast(), &(source.len() as i32));
    gl::CompileShader(name);
    name
}

/// A program with these shaders attached, not yet linked, whose attribute `position` is at location 0.
#[track_caller]
pub unsafe fn unlinked_program(sources: &[(u32, &str)]) -> u32 {
    let program = gl::CreateProgram();
    for &(stage, source) in sources {
        let (shader, mut compiled) = (shader(stage, source), 0);
        gl::GetShaderiv(shader, gl::COMPILE_STATUS, &mut compiled);
        assert!(compiled != 0, "a shader did not compile: {}", info_log(gl::GetShaderInfoLog, shader));
        gl::AttachShader(program, shader);
        gl::DeleteShader(shader);
    }
    gl::BindAttribLocation(program, 0, c"position".as_ptr());
    program
}

/// Links a program, and uses it.
#[track_caller]
pub unsafe fn link(program: u32) -> u32 {
    let mut linked = 0;
    gl::LinkProgram(program);
    gl::GetProgramiv(program, gl::LINK_STATUS, &mut linked);
    assert!(linked != 0, "a program did not link: {}", info_log(gl::GetProgramInfoLog, program));
    gl::UseProgram(program);
    program
}

/// A linked program, in use.
#[track_caller]
pub unsafe fn program(vertex: &str, fragment: &str) -> u32 {
    link(unlinked_program(&[(gl::VERTEX_SHADER, vertex), (gl::FRAGMENT_SHADER, fragment)]))
}

/// A program, in use, for [`draw_rectangle`]. `fragment` has no `#version`: it gets GLSL ES 3.00 or GLSL 3.30, to suit
/// the context, and an input `vec2 coordinate` that runs from 0 to 1 across the viewport.
#[track_caller]
pub unsafe fn fragment_program(fragment: &str) -> u32 {
    let is_es = string(gl::VERSION).starts_with("OpenGL ES");
    let head = if is_es { "#version 300 es\nprecision highp float; precision highp int;\n" } else { "#version 330\n" };
    let vertex = "in vec4 position; out vec2 coordinate;
        void main() { gl_Position = position; coordinate = position.xy * 0.5 + 0.5; }";
    program(&format!("{head}{vertex}"), &format!("{head}in vec2 coordinate;\n{fragment}"))
}

/// A program, in use, that draws the colour given to [`set_color`].
pub unsafe fn flat_program() -> u32 {
    fragment_program("uniform vec4 color; out vec4 result; void main() { result = color; }")
}

pub unsafe fn set_color(program: u32, color: Color) {
    gl::Uniform4fv(uniform(program, "color"), 1, floats(color).as_ptr());
}

#[track_caller]
pub unsafe fn uniform(program: u32, name: &str) -> i32 {
    let location = gl::GetUniformLocation(program, CString::new(name).expect("a name has no NUL").as_ptr());
    assert!(location >= 0, "the program has no uniform {name}");
    location
}

pub unsafe fn info_log(getter: unsafe fn(u32, i32, *mut i32, *mut std::ffi::c_char), object: u32) -> String {
    let (mut text, mut length) = ([0u8; 4096], 0);
    getter(object, text.len() as i32, &mut length, text.as_mut_ptr().cast());
    String::from_utf8_lossy(&text[..length as usize]).into_owned()
}

pub fn floats(color: Color) -> [f32; 4] {
    color.map(|channel| f32::from(channel) / 255.0)
}

/// Clears the colour buffers.
pub unsafe fn clear(color: Color) {
    let [red, green, blue, alpha] = floats(color);
    gl::ClearColor(red, green, blue, alpha);
    gl::Clear(gl::COLOR_BUFFER_BIT);
}

/// Draws `[left, bottom, right, top]` of clip space at depth `z`, anticlockwise, through attribute 0. Bindings are kept.
pub unsafe fn draw_rectangle([left, bottom, right, top]: [f32; 4], z: f32) {
    let bound = [gl::VERTEX_ARRAY_BINDING, gl::ARRAY_BUFFER_BINDING].map(|name| integer(name) as u32);
    let array = generate(gl::GenVertexArrays);
    gl::BindVertexArray(array);
    let corners = buffer(gl::ARRAY_BUFFER, &[left, bottom, z, right, bottom, z, left, top, z, right, top, z]);
    gl::VertexAttribPointer(0, 3, gl::FLOAT, gl::FALSE, 0, offset(0));
    gl::EnableVertexAttribArray(0);
    gl::DrawArrays(gl::TRIANGLE_STRIP, 0, 4);
    gl::BindVertexArray(bound[0]);
    gl::BindBuffer(gl::ARRAY_BUFFER, bound[1]);
    gl::DeleteVertexArrays(1, &array);
    gl::DeleteBuffers(1, &corners);
}

/// Draws over the whole viewport.
pub unsafe fn draw_everywhere() {
    draw_rectangle([-1.0, -1.0, 1.0, 1.0], 0.0);
}

/// The results of queries that are all active during `work`.
pub unsafe fn measured<const N: usize>(targets: [u32; N], work: impl FnOnce()) -> [u32; N] {
    let queries = targets.map(|target| (target, generate(gl::GenQueries)));
    queries.iter().for_each(|&(target, query)| gl::BeginQuery(target, query));
    work();
    queries.map(|(target, query)| {
        let mut result = u32::MAX;
        gl::EndQuery(target);
        gl::GetQueryObjectuiv(query, gl::QUERY_RESULT, &mut result);
        result
    })
}

/// Swaps the current surface, and flushes, as a swap of a pbuffer does nothing.
pub unsafe fn swap() {
    assert!(egl::SwapBuffers(egl::GetCurrentDisplay(), egl::GetCurrentSurface(egl::DRAW)) != 0, "the swap failed");
    gl::Flush();
}

/// The pixels of `[x, y, width, height]`, bottom row first.
pub unsafe fn read_rectangle([x, y, width, height]: [i32; 4]) -> Vec<Color> {
    let mut pixels = vec![[0xde, 0xad, 0xbe, 0xef]; (width * height) as usize];
    gl::ReadPixels(x, y, width, height, gl::RGBA, gl::UNSIGNED_BYTE, pixels.as_mut_ptr().cast());
    pixels
}

/// Checks that each pixel of `[x, y, width, height]` is near `expected(x, y)`.
#[track_caller]
pub unsafe fn expect_pattern(rectangle: [i32; 4], expected: impl Fn(i32, i32) -> Color) {
    let [left, bottom, width, _] = rectangle;
    for (index, seen) in (0..).zip(read_rectangle(rectangle)) {
        let (x, y) = (left + index % width, bottom + index / width);
        let expected = expected(x, y);
        let is_near = seen.iter().zip(expected).all(|(seen, expected)| seen.abs_diff(expected) <= TOLERANCE);
        assert!(is_near, "pixel ({x}, {y}) is {seen:?}, not {expected:?}");
    }
}

#[track_caller]
pub unsafe fn expect_rectangle(rectangle: [i32; 4], color: Color) {
    expect_pattern(rectangle, |_, _| color);
}

#[track_caller]
pub unsafe fn expect_pixel(x: i32, y: i32, color: Color) {
    expect_rectangle([x, y, 1, 1], color);
}

/// Checks a whole framebuffer of the rig's size.
#[track_caller]
pub unsafe fn expect_everywhere(color: Color) {
    expect_rectangle([0, 0, SIDE, SIDE], color);
}

/// Checks, and clears, the GL error.
#[track_caller]
pub unsafe fn expect_error(expected: u32) {
    let seen = gl::GetError();
    assert!(seen == expected, "the GL error is {seen:#06x}, not {expected:#06x}");
}
