//! What happens to a fragment's colour on its way to the draw buffer: logical operations, blending and clamping.

use crate::image_kit::*;
use crate::kit::*;

crate::scenarios! {
    Core: all_logic_operations_reach_every_kind_of_buffer, overlapping_primitives_see_each_other,
        a_geometry_shader_overlaps_itself_in_layers, logic_operations_keep_samples_apart,
        normalised_buffers_clamp_what_is_drawn, wide_floats_blend, alpha_to_one_reaches_the_second_color;
    Compatibility: bitmaps_and_pixels_take_logic_operations;
    Compatibility "GL_VERSION_3_3": signed_buffers_count_as_fixed_point;
    Es3 "GL_KHR_blend_equation_advanced": advanced_equations_match_their_formulas, advanced_equations_keep_samples_apart;
    Es3 "GL_EXT_color_buffer_float": es_blends_wide_floats_only_with_its_extension;
    Es3 "GL_OES_geometry_shader": advanced_equations_keep_layers_apart;
}

const SIZE: [i32; 2] = [4; 2];
const FIRST_PIXEL: [i32; 4] = [0, 0, 1, 1];
const COLOR_0: u32 = gl::COLOR_ATTACHMENT0;

unsafe fn small_framebuffer(formats: &[u32], samples: i32) -> u32 {
    let attachments: Vec<_> = (COLOR_0..).zip(formats.iter().copied()).collect();
    let name = framebuffer(&attachments, samples, SIZE);
    let points: Vec<_> = attachments.iter().map(|attachment| attachment.0).collect();
    gl::DrawBuffers(points.len() as i32, points.as_ptr());
    gl::Viewport(0, 0, SIZE[0], SIZE[1]);
    name
}

unsafe fn use_logic(operation: u32) {
    gl::Enable(gl::COLOR_LOGIC_OP);
    gl::LogicOp(operation);
}

#[track_caller]
unsafe fn expect_floats(expected: [f32; 4], tolerance: f32) {
    let seen = read_as::<[f32; 4]>(FIRST_PIXEL, gl::RGBA, gl::FLOAT)[0];
    let is_near = seen.iter().zip(expected).all(|(seen, expected)| (seen - expected).abs() <= tolerance);
    assert!(is_near, "the pixel is {seen:?}, not {expected:?}");
}

/// Checks the bound framebuffer's pixels, resolved. It stays bound.
#[track_caller]
unsafe fn expect_resolved(color: Color) {
    let (source, [width, height]) = (integer(gl::FRAMEBUFFER_BINDING) as u32, SIZE);
    small_framebuffer(&[gl::RGBA8], 0);
    gl::BindFramebuffer(gl::READ_FRAMEBUFFER, source);
    gl::BlitFramebuffer(0, 0, width, height, 0, 0, width, height, gl::COLOR_BUFFER_BIT, gl::NEAREST);
    gl::BindFramebuffer(gl::READ_FRAMEBUFFER, integer(gl::DRAW_FRAMEBUFFER_BINDING) as u32);
    expect_rectangle([0, 0, width, height], color);
    gl::BindFramebuffer(gl::FRAMEBUFFER, source);
}

/// Draws to half of each pixel's samples, or to the other half.
unsafe fn draw_half_the_samples(is_other: bool) {
    gl::Enable(gl::SAMPLE_COVERAGE);
    gl::SampleCoverage(0.5, is_other.into());
    draw_everywhere();
    gl::Disable(gl::SAMPLE_COVERAGE);
}

/// Binds a framebuffer that is layered over these colours, and gives its texture.
unsafe fn layered_framebuffer(colors: [Color; 2]) -> u32 {
    let (texture, texels) = (bare_texture(gl::TEXTURE_2D_ARRAY), colors.map(|color| [color; 16]));
    let (format, data) = (gl::RGBA8 as i32, texels.as_ptr().cast());
    gl::TexImage3D(gl::TEXTURE_2D_ARRAY, 0, format, SIZE[0], SIZE[1], 2, 0, gl::RGBA, gl::UNSIGNED_BYTE, data);
    bare_framebuffer();
    gl::FramebufferTexture(gl::FRAMEBUFFER, COLOR_0, texture, 0);
    gl::Viewport(0, 0, SIZE[0], SIZE[1]);
    texture
}

#[track_caller]
unsafe fn expect_layers(texture: u32, colors: [Color; 2]) {
    for (layer, color) in (0..).zip(colors) {
        gl::FramebufferTextureLayer(gl::FRAMEBUFFER, COLOR_0, texture, 0, layer);
        expect_rectangle([0, 0, SIZE[0], SIZE[1]], color);
    }
}

unsafe fn all_logic_operations_reach_every_kind_of_buffer() {
    const SOURCE: u32 = 0x8c3a_5c6c;
    const TARGET: u32 = 0x5ac3_9a4a;
    type Rule = fn(u32, u32) -> u32;
    let rules: [(u32, Rule); 16] = [
        (gl::CLEAR, |_, _| 0),
        (gl::AND, |s, d| s & d),
        (gl::AND_REVERSE, |s, d| s & !d),
        (gl::COPY, |s, _| s),
        (gl::AND_INVERTED, |s, d| !s & d),
        (gl::NOOP, |_, d| d),
        (gl::XOR, |s, d| s ^ d),
        (gl::OR, |s, d| s | d),
        (gl::NOR, |s, d| !(s | d)),
        (gl::EQUIV, |s, d| !(s ^ d)),
        (gl::INVERT, |_, d| !d),
        (gl::OR_REVERSE, |s, d| s | !d),
        (gl::COPY_INVERTED, |s, _| !s),
        (gl::OR_INVERTED, |s, d| !s | d),
        (gl::NAND, |s, d| !(s & d)),
        (gl::SET, |_, _| !0),
    ];
    small_framebuffer(&[gl::RGBA8, gl::RGBA16, gl::R32UI, gl::RG16I], 0);
    fragment_program(&format!(
        "layout(location = 0) out vec4 bytes; layout(location = 1) out vec4 shorts;
        layout(location = 2) out uint word; layout(location = 3) out ivec2 signed;
        void main() {{
            word = {SOURCE}u; signed = ivec2(word & 0xffffu);
            bytes = vec4(word & 0xffu) / 255.0; shorts = vec4(word & 0xffffu) / 65535.0;
        }}"
    ));
    for (operation, rule) in rules {
        gl::ClearBufferfv(gl::COLOR, 0, [f32::from(TARGET as u8) / 255.0; 4].as_ptr());
        gl::ClearBufferfv(gl::COLOR, 1, [f32::from(TARGET as u16) / 65535.0; 4].as_ptr());
        gl::ClearBufferuiv(gl::COLOR, 2, [TARGET; 4].as_ptr());
        gl::ClearBufferiv(gl::COLOR, 3, [i32::from(TARGET as i16); 4].as_ptr());
        use_logic(operation);
        draw_everywhere();
        let expected = rule(SOURCE, TARGET);
        gl::ReadBuffer(COLOR_0);
        assert_eq!(read_rectangle(FIRST_PIXEL), [[expected as u8; 4]], "{operation:#x}");
        gl::ReadBuffer(COLOR_0 + 1);
        let shorts = read_as::<[u16; 4]>(FIRST_PIXEL, gl::RGBA, gl::UNSIGNED_SHORT);
        assert_eq!(shorts, [[expected as u16; 4]], "{operation:#x}");
        gl::ReadBuffer(COLOR_0 + 2);
        assert_eq!(read_as::<u32>(FIRST_PIXEL, gl::RED_INTEGER, gl::UNSIGNED_INT), [expected], "{operation:#x}");
        gl::ReadBuffer(COLOR_0 + 3);
        let signed = read_as::<[i32; 2]>(FIRST_PIXEL, gl::RG_INTEGER, gl::INT);
        assert_eq!(signed, [[i32::from(expected as i16); 2]], "{operation:#x}");
    }

    // A float takes no logical operation, and is not blended either.
    small_framebuffer(&[gl::RGBA16F], 0);
    set_color(flat_program(), GREEN);
    gl::Enable(gl::BLEND);
    gl::BlendFunc(gl::ZERO, gl::ZERO);
    use_logic(gl::XOR);
    draw_everywhere();
    expect_floats(floats(GREEN), 0.0);
}

unsafe fn overlapping_primitives_see_each_other() {
    // Each of a strip's two triangles covers everything. Each instance and primitive flips bits of its own.
    let vertex = "#version 330
        layout(location = 1) in int bits; flat out ivec2 flips;
        void main() {
            gl_Position = vec4(vec2[](vec2(-1, -1), vec2(3, -1), vec2(-1, 3))[gl_VertexID % 3], 0, 1);
            flips = ivec2(1 << gl_InstanceID, bits);
        }";
    let fragment = "#version 330
        flat in ivec2 flips; out vec4 result;
        void main() { result = vec4(gl_PrimitiveID == 1 ? flips : ivec2(0), 1 << gl_PrimitiveID, 255) / 255.0; }";
    program(vertex, fragment);
    gl::BindVertexArray(generate(gl::GenVertexArrays));
    buffer(gl::ARRAY_BUFFER, &[0x0f, 0x50]);
    gl::VertexAttribIPointer(1, 1, gl::INT, 0, offset(0));
    gl::VertexAttribDivisor(1, 2);
    gl::EnableVertexAttribArray(1);
    clear([0x80, 0x80, 0x80, 0x12]);
    use_logic(gl::XOR);
    gl::DrawArraysInstanced(gl::TRIANGLE_STRIP, 0, 4, 3);
    assert_eq!(read_rectangle(FIRST_PIXEL), [[0x87, 0xd0, 0x83, 0x12]]);
    gl::DrawArraysInstanced(gl::TRIANGLE_STRIP, 0, 4, 3);
    assert_eq!(read_rectangle(FIRST_PIXEL), [[0x80, 0x80, 0x80, 0x12]]);
    use_logic(gl::INVERT);
    gl::DrawArrays(gl::TRIANGLE_STRIP, 0, 5);
    assert_eq!(read_rectangle(FIRST_PIXEL), [[0x7f, 0x7f, 0x7f, 0xed]]);
}

unsafe fn a_geometry_shader_overlaps_itself_in_layers() {
    let geometry = "#version 330
        layout(points) in; layout(triangle_strip, max_vertices = 9) out; flat out int bits;
        void main() {
            for (int vertex = 0; vertex < 9; vertex++) {
                gl_Position = vec4(vec2[](vec2(-1, -1), vec2(3, -1), vec2(-1, 3))[vertex % 3], 0, 1);
                gl_Layer = min(vertex / 3, 1); bits = 1 << vertex / 3; EmitVertex();
                if (vertex % 3 == 2) EndPrimitive();
            }
        }";
    let program = unlinked_program(&[
        (gl::VERTEX_SHADER, "#version 330\nvoid main() {}"),
        (gl::GEOMETRY_SHADER, geometry),
        (
            gl::FRAGMENT_SHADER,
            "#version 330\nflat in int bits; out vec4 c; void main() { c = vec4(bits << 4) / 255.0; }",
        ),
    ]);
    gl::TransformFeedbackVaryings(program, 1, &c"bits".as_ptr(), gl::INTERLEAVED_ATTRIBS);
    link(program);
    let texture = layered_framebuffer([[0x81; 4], [0x28; 4]]);
    gl::BindVertexArray(generate(gl::GenVertexArrays));
    gl::BindBufferBase(gl::TRANSFORM_FEEDBACK_BUFFER, 0, buffer(gl::TRANSFORM_FEEDBACK_BUFFER, &[-1; 12]));
    let (query, mut written, mut captured) = (generate(gl::GenQueries), 0, [0; 12]);
    use_logic(gl::XOR);
    gl::BeginQuery(gl::TRANSFORM_FEEDBACK_PRIMITIVES_WRITTEN, query);
    gl::BeginTransformFeedback(gl::TRIANGLES);
    gl::DrawArrays(gl::POINTS, 0, 1);
    gl::EndTransformFeedback();
    gl::EndQuery(gl::TRANSFORM_FEEDBACK_PRIMITIVES_WRITTEN);
    expect_layers(texture, [[0x91; 4], [0x48; 4]]);
    gl::GetQueryObjectuiv(query, gl::QUERY_RESULT, &mut written);
    gl::GetBufferSubData(gl::TRANSFORM_FEEDBACK_BUFFER, 0, 48, captured.as_mut_ptr().cast());
    assert_eq!((written, captured), (3, [1, 1, 1, 2, 2, 2, 4, 4, 4, -1, -1, -1]));
}

unsafe fn logic_operations_keep_samples_apart() {
    small_framebuffer(&[gl::RGBA8], 4);
    let program = flat_program();
    clear([0xf0; 4]);
    set_color(program, [0x10; 4]);
    draw_half_the_samples(false);
    use_logic(gl::AND);
    set_color(program, [0xc0, 0x70, 0x10, 0x80]);
    draw_everywhere();
    expect_resolved([0x60, 0x40, 0x10, 0x40]);
}

unsafe fn bitmaps_and_pixels_take_logic_operations() {
    clear([0x55; 4]);
    use_logic(gl::XOR);
    gl::Color4ub(0xf0, 0x0f, 0xff, 0);
    gl::WindowPos2i(10, 20);
    gl::PixelStorei(gl::UNPACK_ALIGNMENT, 1);
    gl::Bitmap(4, 1, 0.0, 0.0, 0.0, 0.0, [0b1011_0000].as_ptr());
    gl::DrawPixels(2, 1, gl::RGBA, gl::UNSIGNED_BYTE, [[0x11_u8; 4], [0x44; 4]].as_ptr().cast());
    let flipped = [0xa5, 0x5a, 0xaa, 0x55];
    let expected = [[0x55; 4], [0xb4, 0x4b, 0xbb, 0x44], [0x11; 4], flipped, flipped, [0x55; 4]];
    assert_eq!(read_rectangle([9, 20, 6, 1]), expected);
}

/// Draws a colour as it is, twice in one draw.
unsafe fn draw_twice(program: u32, color: [f32; 4]) {
    gl::Uniform4fv(uniform(program, "color"), 1, color.as_ptr());
    gl::BindVertexArray(generate(gl::GenVertexArrays));
    buffer(gl::ARRAY_BUFFER, &[[[-1.0_f32, -1.0], [3.0, -1.0], [-1.0, 3.0]]; 2]);
    gl::VertexAttribPointer(0, 2, gl::FLOAT, gl::FALSE, 0, offset(0));
    gl::EnableVertexAttribArray(0);
    gl::DrawArrays(gl::TRIANGLES, 0, 6);
}

unsafe fn normalised_buffers_clamp_what_is_drawn() {
    let program = flat_program();
    gl::ClampColor(gl::CLAMP_READ_COLOR, gl::FALSE.into());
    for (format, least) in [(gl::RGBA16, 0.0), (gl::RGBA8_SNORM, -1.0), (gl::RGBA16_SNORM, -1.0_f32)] {
        small_framebuffer(&[format], 0);
        gl::Disable(gl::BLEND);
        draw_twice(program, [3.0, -3.0, 0.5, 1.0]);
        expect_floats([1.0, least, 0.5, 1.0], 0.01);

        gl::Enable(gl::BLEND);
        gl::BlendFunc(gl::ONE, gl::ONE);
        draw_twice(program, [0.5, 0.25, 0.125, 0.0]);
        expect_floats([1.0, least + 0.5, 0.75, 1.0], 0.02);

        // The constant colour is clamped too.
        gl::BlendFunc(gl::CONSTANT_COLOR, gl::ONE_MINUS_SRC_COLOR);
        gl::BlendColor(4.0, 4.0, 0.0, 0.0);
        gl::ClearBufferfv(gl::COLOR, 0, [0.0, 0.0, 1.0, 0.5].as_ptr());
        draw_twice(program, [0.25, 0.0, 0.5, 0.5]);
        expect_floats([0.4375, 0.0, 0.25, 0.125], 0.02);

        let target = integer(gl::FRAMEBUFFER_BINDING) as u32;
        small_framebuffer(&[gl::RGBA32F], 0);
        gl::ClearBufferfv(gl::COLOR, 0, [3.0, -3.0, 0.5, 1.0].as_ptr());
        gl::BindFramebuffer(gl::DRAW_FRAMEBUFFER, target);
        gl::BlitFramebuffer(0, 0, 2, 2, 0, 0, 4, 4, gl::COLOR_BUFFER_BIT, gl::NEAREST);
        let (texture, mut copied) = (bare_texture(gl::TEXTURE_2D), [0.0_f32; 4]);
        gl::CopyTexImage2D(gl::TEXTURE_2D, 0, format, 0, 0, 1, 1, 0);
        gl::GetTexImage(gl::TEXTURE_2D, 0, gl::RGBA, gl::FLOAT, copied.as_mut_ptr().cast());
        gl::DeleteTextures(1, &texture);
        assert_eq!(copied[..2], [1.0, least]);
        gl::BindFramebuffer(gl::FRAMEBUFFER, target);
        expect_floats([1.0, least, 0.5, 1.0], 0.01);
    }
}

unsafe fn signed_buffers_count_as_fixed_point() {
    small_framebuffer(&[gl::RGBA8_SNORM], 0);
    let fragment = "uniform vec4 color; void main() { gl_FragColor = color; }";
    let program = program("attribute vec4 position; void main() { gl_Position = position; }", fragment);
    gl::ClampColor(gl::CLAMP_READ_COLOR, gl::FALSE.into());
    for (clamp, green) in [(gl::FIXED_ONLY, 0.0), (gl::FALSE.into(), -0.5)] {
        gl::ClampColor(gl::CLAMP_FRAGMENT_COLOR, clamp);
        gl::Uniform4f(uniform(program, "color"), 2.0, -0.5, 0.5, 1.0);
        draw_everywhere();
        expect_floats([1.0, green, 0.5, 1.0], 0.01);
    }
}

unsafe fn wide_floats_blend() {
    small_framebuffer(&[gl::RGBA32F], 0);
    gl::ClearBufferfv(gl::COLOR, 0, [8.0, -8.0, 100.0, 0.0].as_ptr());
    gl::Enable(gl::BLEND);
    gl::BlendFuncSeparate(gl::ONE, gl::SRC_ALPHA, gl::ONE, gl::ONE);
    draw_twice(flat_program(), [2.0, 0.0, -4.0, 0.5]);
    expect_floats([5.0, -2.0, 19.0, 1.0], 0.0);
}

unsafe fn es_blends_wide_floats_only_with_its_extension() {
    small_framebuffer(&[gl::RGBA32F], 0);
    flat_program();
    gl::Enable(gl::BLEND);
    draw_everywhere();
    let has_extension = string(gl::EXTENSIONS).contains("GL_EXT_float_blend");
    expect_error(if has_extension { gl::NO_ERROR } else { gl::INVALID_OPERATION });
}

unsafe fn alpha_to_one_reaches_the_second_color() {
    small_framebuffer(&[gl::RGBA8], 4);
    fragment_program(
        "layout(location = 0, index = 0) out vec4 first; layout(location = 0, index = 1) out vec4 second;
        void main() { first = vec4(0.8, 0.4, 0.0, 0.5); second = vec4(0.25); }",
    );
    gl::Enable(gl::SAMPLE_ALPHA_TO_ONE);
    gl::Enable(gl::BLEND);
    gl::BlendFunc(gl::SRC1_ALPHA, gl::ZERO);
    draw_everywhere();
    expect_resolved([204, 102, 0, 255]);
    // The coverage comes from the alpha that the shader gave.
    clear(NOTHING);
    gl::Enable(gl::SAMPLE_ALPHA_TO_COVERAGE);
    draw_everywhere();
    expect_resolved([102, 51, 0, 128]);
}

const ANY_EQUATION: &str = "#extension GL_KHR_blend_equation_advanced : require
    precision highp float; layout(blend_support_all_equations) out; uniform vec4 color; out vec4 result;
    void main() { result = color; }";

unsafe fn advanced_program() -> u32 {
    let vertex = "#version 300 es\nin vec4 position; void main() { gl_Position = position; }";
    program(vertex, &format!("#version 300 es\n{ANY_EQUATION}"))
}

unsafe fn advanced_equations_match_their_formulas() {
    // For a source of (0.8, 0.4, 0.2) over (0.2, 0.6, 1.0), from the extension's tables.
    let overlaps: [(u32, [f32; 3]); 15] = [
        (gl::MULTIPLY, [0.16, 0.24, 0.2]),
        (gl::SCREEN, [0.84, 0.76, 1.0]),
        (gl::OVERLAY, [0.32, 0.52, 1.0]),
        (gl::DARKEN, [0.2, 0.4, 0.2]),
        (gl::LIGHTEN, [0.8, 0.6, 1.0]),
        (gl::COLORDODGE, [1.0, 1.0, 1.0]),
        (gl::COLORBURN, [0.0, 0.0, 1.0]),
        (gl::HARDLIGHT, [0.68, 0.48, 0.4]),
        (gl::SOFTLIGHT, [0.3488, 0.552, 1.0]),
        (gl::DIFFERENCE, [0.6, 0.2, 0.8]),
        (gl::EXCLUSION, [0.68, 0.52, 0.8]),
        (gl::HSL_HUE, [0.9267, 0.3933, 0.1267]),
        (gl::HSL_SATURATION, [0.281, 0.581, 0.881]),
        (gl::HSL_COLOR, [0.826, 0.426, 0.226]),
        (gl::HSL_LUMINOSITY, [0.174, 0.574, 0.974]),
    ];
    let (source, target, program) = ([0.8, 0.4, 0.2], [0.2, 0.6, 1.0], advanced_program());
    gl::Uniform4f(uniform(program, "color"), source[0] * 0.75, source[1] * 0.75, source[2] * 0.75, 0.75);
    gl::Enable(gl::BLEND);
    for (equation, overlap) in overlaps {
        clear([51, 153, 255, 255]);
        gl::BlendEquation(equation);
        draw_everywhere();
        let [red, green, blue] = [0, 1, 2].map(|at| ((overlap[at] * 0.75 + target[at] * 0.25) * 255.0).round() as u8);
        expect_pixel(0, 0, [red, green, blue, 255]);
    }
}

unsafe fn advanced_equations_keep_samples_apart() {
    small_framebuffer(&[gl::RGBA8], 4);
    let program = advanced_program();
    for (color, is_other) in [(BLACK, false), (WHITE, true)] {
        set_color(program, color);
        draw_half_the_samples(is_other);
    }
    gl::Enable(gl::BLEND);
    gl::BlendEquation(gl::DARKEN);
    set_color(program, [120, 80, 200, 255]);
    draw_everywhere();
    expect_resolved([60, 40, 100, 255]);
}

unsafe fn advanced_equations_keep_layers_apart() {
    let geometry = "#version 320 es
        layout(triangles, invocations = 2) in; layout(triangle_strip, max_vertices = 3) out;
        void main() {
            for (int at = 0; at < 3; at++) { gl_Position = gl_in[at].gl_Position; gl_Layer = gl_InvocationID; EmitVertex(); }
        }";
    let program = link(unlinked_program(&[
        (gl::VERTEX_SHADER, "#version 320 es\nin vec4 position; void main() { gl_Position = position; }"),
        (gl::GEOMETRY_SHADER, geometry),
        (gl::FRAGMENT_SHADER, &format!("#version 320 es\n{ANY_EQUATION}")),
    ]));
    let texture = layered_framebuffer([RED, GREEN]);
    gl::Enable(gl::BLEND);
    gl::BlendEquation(gl::MULTIPLY);
    set_color(program, [100, 200, 50, 255]);
    draw_everywhere();
    expect_layers(texture, [[100, 0, 0, 255], [0, 200, 0, 255]]);
}
