//! What OpenGL 4 and OpenGL ES 3.2 added to drawing, queries and textures.

use crate::image_kit::*;
use crate::kit::*;

crate::scenarios! {
    Core: the_clip_volume_turns_and_halves, objects_are_edited_by_name, blocks_follow_the_pixel_store,
        formats_describe_themselves;
    Core "GL_ARB_tessellation_shader": a_patch_is_tessellated;
    Core "GL_ARB_transform_feedback_overflow_query": a_full_buffer_overflows;
    Core "GL_ARB_pipeline_statistics_query": statistics_overlap;
    Core "GL_ARB_texture_barrier": a_barrier_shows_a_draw_its_own_target;
    Es3: astc_blocks_need_not_be_square;
    Es3 "GL_KHR_blend_equation_advanced": advanced_equations_blend;
}

unsafe fn the_clip_volume_turns_and_halves() {
    set_color(flat_program(), GREEN);
    clear(BLUE);
    gl::Clear(gl::DEPTH_BUFFER_BIT);
    gl::Enable(gl::DEPTH_TEST);
    gl::Enable(gl::CULL_FACE);
    gl::ClipControl(gl::UPPER_LEFT, gl::ZERO_TO_ONE);
    draw_rectangle([-1.0, -1.0, 1.0, 0.0], 0.25);
    draw_rectangle([-1.0, 0.0, 1.0, 1.0], -0.25);
    expect_pattern([0, 0, SIDE, SIDE], |_, y| if y >= SIDE / 2 { GREEN } else { BLUE });
    let depth = read_as::<f32>([0, SIDE - 1, 1, 1], gl::DEPTH_COMPONENT, gl::FLOAT)[0];
    assert!((depth - 0.25).abs() < 1e-4, "the depth is {depth}");
}

unsafe fn objects_are_edited_by_name() {
    let (mut texture, framebuffer) = (0, generate(gl::CreateFramebuffers));
    gl::CreateTextures(gl::TEXTURE_2D, 1, &mut texture);
    gl::TextureStorage2D(texture, 1, gl::RGBA8, 2, 1);
    gl::TextureParameteri(texture, gl::TEXTURE_MAG_FILTER, gl::NEAREST as i32);
    gl::NamedFramebufferTexture(framebuffer, gl::COLOR_ATTACHMENT0, texture, 0);
    gl::ClearNamedFramebufferfv(framebuffer, gl::COLOR, 0, floats(RED).as_ptr());
    gl::TextureSubImage2D(texture, 0, 1, 0, 1, 1, gl::RGBA, gl::UNSIGNED_BYTE, GREEN.as_ptr().cast());
    assert_eq!([gl::TEXTURE_BINDING_2D, gl::FRAMEBUFFER_BINDING].map(|name| integer(name)), [0, 0]);
    gl::BindTextures(0, 1, &texture);
    show_2d();
    expect_pattern([0, 0, SIDE, SIDE], |x, _| if x < SIDE / 2 { RED } else { GREEN });
}

unsafe fn blocks_follow_the_pixel_store() {
    // Two rows of three blocks, each of one value.
    let blocks = [10, 20, 30, 40, 50, 60].map(|red: u8| [red, red, 0, 0, 0, 0, 0, 0]);
    let store = |names: [u32; 5]| {
        names.into_iter().zip([4, 4, 8, 12, 4]).for_each(|(name, value)| gl::PixelStorei(name, value))
    };
    store([
        gl::UNPACK_COMPRESSED_BLOCK_WIDTH,
        gl::UNPACK_COMPRESSED_BLOCK_HEIGHT,
        gl::UNPACK_COMPRESSED_BLOCK_SIZE,
        gl::UNPACK_ROW_LENGTH,
        gl::UNPACK_SKIP_PIXELS,
    ]);
    bare_texture(gl::TEXTURE_2D);
    set_filters(gl::TEXTURE_2D, gl::NEAREST, gl::NEAREST);
    gl::CompressedTexImage2D(gl::TEXTURE_2D, 0, gl::COMPRESSED_RED_RGTC1, 4, 8, 0, 16, blocks.as_ptr().cast());
    show_2d();
    expect_pattern([0, 0, SIDE, SIDE], |_, y| [if y < SIDE / 2 { 20 } else { 50 }, 0, 0, 255]);

    store([
        gl::PACK_COMPRESSED_BLOCK_WIDTH,
        gl::PACK_COMPRESSED_BLOCK_HEIGHT,
        gl::PACK_COMPRESSED_BLOCK_SIZE,
        gl::PACK_ROW_LENGTH,
        gl::PACK_SKIP_PIXELS,
    ]);
    let mut read = [[1_u8; 8]; 6];
    gl::GetCompressedTexImage(gl::TEXTURE_2D, 0, read.as_mut_ptr().cast());
    assert_eq!(read.map(|block| block[0]), [1, 20, 1, 1, 50, 1]);
}

unsafe fn formats_describe_themselves() {
    let ask = |target, format, name| {
        let mut value = -1;
        gl::GetInternalformati64v(target, format, name, 1, &mut value);
        value
    };
    assert_eq!(ask(gl::TEXTURE_2D, gl::RG16F, gl::INTERNALFORMAT_GREEN_SIZE), 16);
    assert_eq!(ask(gl::TEXTURE_2D, gl::RGBA8UI, gl::FILTER), gl::NONE.into());
    assert_eq!(ask(gl::RENDERBUFFER, gl::RGBA8, gl::FRAMEBUFFER_BLEND), gl::FULL_SUPPORT.into());
    assert_eq!(
        ask(gl::TEXTURE_2D, gl::RGBA8, gl::MAX_COMBINED_DIMENSIONS),
        i64::from(integer(gl::MAX_TEXTURE_SIZE)).pow(2)
    );
    assert_eq!(ask(gl::TEXTURE_2D, gl::RGBA8, gl::SAMPLES), -1);
    assert_eq!(ask(gl::TEXTURE_2D, gl::TEXTURE_2D, gl::INTERNALFORMAT_SUPPORTED), 0);
    expect_error(gl::NO_ERROR);
    ask(gl::TEXTURE_2D, gl::RGBA8, gl::TEXTURE_2D);
    expect_error(gl::INVALID_ENUM);
}

unsafe fn a_patch_is_tessellated() {
    let evaluation = "#version 330\n#extension GL_ARB_tessellation_shader : require
        layout(quads) in; void main() { gl_Position = vec4(gl_TessCoord.x - 1.0, 2.0 * gl_TessCoord.y - 1.0, 0, 1); }";
    link(unlinked_program(&[
        (gl::VERTEX_SHADER, "#version 330\nvoid main() {}"),
        (gl::TESS_EVALUATION_SHADER, evaluation),
        (gl::FRAGMENT_SHADER, "#version 330\nout vec4 color; void main() { color = vec4(0, 1, 0, 1); }"),
    ]));
    gl::BindVertexArray(generate(gl::GenVertexArrays));
    gl::PatchParameteri(gl::PATCH_VERTICES, 1);
    gl::PatchParameterfv(gl::PATCH_DEFAULT_INNER_LEVEL, [3.0; 2].as_ptr());
    clear(BLUE);
    gl::DrawArrays(gl::PATCHES, 0, 1);
    expect_pattern([0, 0, SIDE, SIDE], |x, _| if x < SIDE / 2 { GREEN } else { BLUE });
}

unsafe fn a_full_buffer_overflows() {
    let program =
        unlinked_program(&[(gl::VERTEX_SHADER, "#version 330\nout float value; void main() { value = 1.0; }")]);
    gl::TransformFeedbackVaryings(program, 1, &c"value".as_ptr(), gl::INTERLEAVED_ATTRIBS);
    link(program);
    gl::BindVertexArray(generate(gl::GenVertexArrays));
    gl::BindBufferBase(gl::TRANSFORM_FEEDBACK_BUFFER, 0, buffer(gl::TRANSFORM_FEEDBACK_BUFFER, &[0.0_f32; 3]));
    let targets =
        [gl::TRANSFORM_FEEDBACK_OVERFLOW, gl::TRANSFORM_FEEDBACK_PRIMITIVES_WRITTEN, gl::PRIMITIVES_GENERATED];
    for (points, expected) in [(3, [0, 3, 13]), (4, [1, 3, 14])] {
        let results = measured(targets, || {
            gl::DrawArrays(gl::POINTS, 0, 10);
            gl::BeginTransformFeedback(gl::POINTS);
            gl::DrawArrays(gl::POINTS, 0, points);
            gl::EndTransformFeedback();
        });
        assert_eq!(results, expected);
    }
}

unsafe fn statistics_overlap() {
    flat_program();
    let mut inner = [0];
    let outer = measured([gl::VERTICES_SUBMITTED], || {
        draw_everywhere();
        inner = measured([gl::PRIMITIVES_SUBMITTED], || draw_everywhere());
        draw_everywhere();
    });
    assert_eq!((outer, inner), ([12], [2]));
}

unsafe fn a_barrier_shows_a_draw_its_own_target() {
    let texture = texture_2d(SIDE, SIDE, &[[10, 0, 0, 255]; (SIDE * SIDE) as usize]);
    bare_framebuffer();
    gl::FramebufferTexture(gl::FRAMEBUFFER, gl::COLOR_ATTACHMENT0, texture, 0);
    fragment_program(
        "uniform sampler2D own; out vec4 result;
        void main() { result = texelFetch(own, ivec2(gl_FragCoord.xy), 0) * vec4(2, 1, 1, 1); }",
    );
    for _ in 0..3 {
        draw_everywhere();
        gl::TextureBarrier();
    }
    expect_everywhere([80, 0, 0, 255]);
}

unsafe fn astc_blocks_need_not_be_square() {
    // A block with no extent holds one colour, in its last four 16-bit words.
    let block = |color: Color| [[0xfdfc, 0xffff, 0xffff, 0xffff], color.map(|channel| u16::from(channel) * 0x101)];
    let blocks = [RED, GREEN, BLUE, WHITE].map(block);
    bare_texture(gl::TEXTURE_2D);
    set_filters(gl::TEXTURE_2D, gl::NEAREST, gl::NEAREST);
    gl::CompressedTexImage2D(gl::TEXTURE_2D, 0, gl::COMPRESSED_RGBA_ASTC_6x5, 8, 8, 0, 64, blocks.as_ptr().cast());
    show_2d();
    expect_pattern([0, 0, SIDE, SIDE], |x, y| {
        [[RED, GREEN], [BLUE, WHITE]][usize::from(y >= 40)][usize::from(x >= 48)]
    });
}

unsafe fn advanced_equations_blend() {
    let fragment = "#version 300 es\n#extension GL_KHR_blend_equation_advanced : require
        precision mediump float; uniform vec4 color; out vec4 result;
        layout(blend_support_multiply, blend_support_difference) out; layout(blend_support_hsl_luminosity) out;
        void main() { result = color; }";
    let program = program("#version 300 es\nin vec4 position; void main() { gl_Position = position; }", fragment);
    let mut uniforms = 0;
    gl::GetProgramiv(program, gl::ACTIVE_UNIFORMS, &mut uniforms);
    assert_eq!(uniforms, 1);
    gl::Enable(gl::BLEND);
    for (equation, source, expected) in [
        (gl::MULTIPLY, [51, 255, 102, 255], [40, 100, 20, 255]),
        (gl::MULTIPLY, [0, 0, 0, 51], [160, 80, 40, 255]),
        (gl::DIFFERENCE, [50, 150, 50, 255], [150, 50, 0, 255]),
        (gl::HSL_LUMINOSITY, [145, 145, 145, 255], [220, 120, 70, 255]),
        (gl::FUNC_ADD, GREEN, GREEN),
    ] {
        clear([200, 100, 50, 255]);
        gl::BlendEquation(equation);
        set_color(program, source);
        draw_everywhere();
        expect_everywhere(expected);
    }
    gl::BlendEquation(gl::SCREEN);
    draw_everywhere();
    expect_error(gl::INVALID_OPERATION);
    gl::BlendEquationSeparate(gl::MULTIPLY, gl::MULTIPLY);
    expect_error(gl::INVALID_ENUM);
}
