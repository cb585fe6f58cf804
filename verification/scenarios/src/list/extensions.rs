//! Extensions that no version of the API has taken in, and the fine print of those that GL 4 took in.

use crate::image_kit::*;
use crate::kit::*;
use crate::rig::{self, Api, Rig};
use std::ptr::{null, null_mut};

crate::scenarios! {
    Es3: astc_rounds_srgb_in_its_own_way, astc_fills_a_volume_by_slices, srgb_has_one_and_two_channels,
        overlapping_primitives_blend_coherently, an_advanced_equation_refuses_a_second_draw_buffer,
        a_filter_may_take_the_least_or_the_greatest, arrays_of_any_precision_are_one_type, pointers_need_no_alignment;
    Es3 "GL_EXT_texture_sRGB_decode": a_fetch_always_decodes_srgb;
    Core "GL_ARB_post_depth_coverage": coverage_may_leave_out_hidden_samples;
    Core "MULTISAMPLE_IMAGES": each_sample_of_an_image_is_stored_to;
    Es3 "GL_EXT_depth_clamp": depth_is_clamped_in_place_of_clipping;
    Es3 "GL_EXT_disjoint_timer_query": timestamps_advance;
    Es3 "GL_EXT_sRGB_write_control": srgb_encoding_can_be_turned_off;
    Es3 "GL_OES_texture_view": a_view_shows_one_layer, a_cube_face_is_an_egl_image,
        unsigned_texels_reach_a_signed_sampler;
    Es3 "GL_OES_sample_shading": sample_shading_interpolates_at_each_sample;
    Bare "GL_EXT_color_buffer_half_float": a_pbuffer_holds_floats;
    Bare: a_pbuffer_holds_ten_bits_if_they_are_asked_for, stencil_alone_is_the_last_choice;
    Core: a_request_for_3_1_gets_no_later_compatibility_profile, an_older_label_is_the_same_label,
        the_binary_hint_waits_for_a_link, an_immutable_texture_clamps_its_levels, limits_can_size_a_buffer,
        an_empty_binding_is_aligned_too, levels_that_no_filter_reads_have_sizes;
    Compatibility: a_display_list_has_a_label;
    Core "GL_VERSION_4_3": a_view_reports_its_originals_levels, direct_access_refuses_by_its_own_rules,
        only_reached_elements_of_a_block_array_are_referenced, lowered_indirect_commands_are_numbered,
        using_a_program_resets_its_subroutines, samplers_that_a_shader_puts_on_unit_0_conflict;
}

#[track_caller]
unsafe fn expect_extension(name: &str) {
    let names = (0..integer(gl::NUM_EXTENSIONS) as u32).map(|index| gl::GetStringi(gl::EXTENSIONS, index));
    let mut names = names.map(|name| std::ffi::CStr::from_ptr(name.cast()));
    assert!(names.any(|offered| offered.to_bytes() == name.as_bytes()), "{name} is not offered");
}

/// An ASTC block of one colour.
fn constant_block(color: Color) -> u128 {
    let channels = color.iter().rfold(0, |bits, &channel| bits << 16 | (u128::from(channel) * 257));
    channels << 64 | 0xffff_ffff_ffff_fdfc
}

unsafe fn astc_rounds_srgb_in_its_own_way() {
    // A grid of 4 by 4 weights of two bits, each a third of the way between two luminances.
    let block = |low: u128, high: u128| 0x42 | low << 17 | high << 25 | 0xaaaa_aaaa << 96;
    bare_texture(gl::TEXTURE_2D);
    for (format, low, high, expected) in [
        // sRGB widens 250 and 252 to 250.5 and 252.5, so this texel is 251.16, and then 246 once it is linear.
        (gl::COMPRESSED_SRGB8_ALPHA8_ASTC_4x4, 250, 252, 246),
        (gl::COMPRESSED_SRGB8_ALPHA8_ASTC_4x4, 200, 255, 179),
        (gl::COMPRESSED_RGBA_ASTC_4x4, 0, 192, 63),
    ] {
        gl::CompressedTexImage2D(gl::TEXTURE_2D, 0, format, 4, 4, 0, 16, [block(low, high)].as_ptr().cast());
        show_2d();
        expect_everywhere([expected, expected, expected, 255]);
    }
}

unsafe fn astc_fills_a_volume_by_slices() {
    expect_extension("GL_KHR_texture_compression_astc_sliced_3d");
    let blocks = [RED, GREEN].map(constant_block);
    bare_texture(gl::TEXTURE_3D);
    gl::CompressedTexImage3D(gl::TEXTURE_3D, 0, gl::COMPRESSED_RGBA_ASTC_5x4, 5, 4, 2, 0, 32, blocks.as_ptr().cast());
    show("sampler3D", "texture(image, vec3(0.5, 0.5, coordinate.x))");
    expect_pattern([0, 0, SIDE, SIDE], |x, _| if x < SIDE / 2 { RED } else { GREEN });
}

unsafe fn srgb_has_one_and_two_channels() {
    bare_texture(gl::TEXTURE_2D);
    for (internal, format, green) in [(gl::SR8_EXT, gl::RED, 0), (gl::SRG8_EXT, gl::RG, 255)] {
        image_2d(gl::TEXTURE_2D, 0, [internal, format, gl::UNSIGNED_BYTE], [1, 1], &[188_u8, 255]);
        show_2d();
        expect_everywhere([128, green, 0, 255]);
    }
}

/// A program, in use, whose half grey is multiplied into the framebuffer.
unsafe fn multiply_by_half() {
    let version = if string(gl::VERSION).starts_with("OpenGL ES") { "300 es" } else { "330" };
    let head = format!("#version {version}\n#extension GL_KHR_blend_equation_advanced : enable\n");
    program(
        &format!(
            "{head}void main() {{ gl_Position = vec4(gl_VertexID % 3 == 1 ? 3 : -1, gl_VertexID % 3 == 2 ? 3 : -1, 0, 1); }}"
        ),
        &format!(
            "{head}layout(blend_support_multiply) out; out highp vec4 result; void main() {{ result = vec4(0.5, 0.5, 0.5, 1); }}"
        ),
    );
    gl::BindVertexArray(generate(gl::GenVertexArrays));
    gl::Enable(gl::BLEND);
    gl::BlendEquation(gl::MULTIPLY);
}

unsafe fn overlapping_primitives_blend_coherently() {
    assert_eq!(integer(gl::BLEND_ADVANCED_COHERENT_KHR), 1);
    clear(WHITE);
    multiply_by_half();
    gl::DrawArrays(gl::TRIANGLES, 0, 6);
    expect_everywhere([64, 64, 64, 255]);
}

unsafe fn an_advanced_equation_refuses_a_second_draw_buffer() {
    framebuffer(&[(gl::COLOR_ATTACHMENT0, gl::RGBA8)], 0, [4, 4]);
    multiply_by_half();
    gl::DrawArrays(gl::TRIANGLES, 0, 3);
    expect_error(gl::NO_ERROR);
    gl::DrawBuffers(2, [gl::COLOR_ATTACHMENT0, gl::COLOR_ATTACHMENT1].as_ptr());
    gl::DrawArrays(gl::TRIANGLES, 0, 3);
    expect_error(gl::INVALID_OPERATION);
}

unsafe fn depth_is_clamped_in_place_of_clipping() {
    set_color(flat_program(), GREEN);
    clear(BLUE);
    draw_rectangle([-1.0, -1.0, 0.0, 1.0], 2.0);
    gl::Enable(gl::DEPTH_CLAMP);
    draw_rectangle([0.0, -1.0, 1.0, 1.0], 2.0);
    expect_pattern([0, 0, SIDE, SIDE], |x, _| if x < SIDE / 2 { BLUE } else { GREEN });
}

unsafe fn timestamps_advance() {
    let mut bits = 0;
    gl::GetQueryivEXT(gl::TIME_ELAPSED_EXT, gl::QUERY_COUNTER_BITS_EXT, &mut bits);
    assert!(bits >= 30, "the counter has {bits} bits");
    let [before, after] = [RED, GREEN].map(|color| {
        let (query, mut time) = (generate(gl::GenQueriesEXT), 0);
        clear(color);
        gl::QueryCounterEXT(query, gl::TIMESTAMP_EXT);
        gl::GetQueryObjectui64vEXT(query, gl::QUERY_RESULT_EXT, &mut time);
        time
    });
    assert!(before < after || integer(gl::GPU_DISJOINT_EXT) != 0, "time went from {before} to {after}");
    assert_eq!(integer(gl::GPU_DISJOINT_EXT), 0);
}

unsafe fn srgb_encoding_can_be_turned_off() {
    framebuffer(&[(gl::COLOR_ATTACHMENT0, gl::SRGB8_ALPHA8)], 0, [SIDE, SIDE]);
    set_color(flat_program(), [128, 0, 0, 255]);
    draw_everywhere();
    expect_everywhere([188, 0, 0, 255]);
    gl::Disable(gl::FRAMEBUFFER_SRGB_EXT);
    draw_everywhere();
    expect_everywhere([128, 0, 0, 255]);
}

unsafe fn a_view_shows_one_layer() {
    let (array, view) = (bare_texture(gl::TEXTURE_2D_ARRAY), generate(gl::GenTextures));
    gl::TexStorage3D(gl::TEXTURE_2D_ARRAY, 1, gl::RGBA8, 1, 1, 2);
    gl::TexSubImage3D(
        gl::TEXTURE_2D_ARRAY,
        0,
        0,
        0,
        0,
        1,
        1,
        2,
        gl::RGBA,
        gl::UNSIGNED_BYTE,
        [RED, GREEN].as_ptr().cast(),
    );
    gl::TextureViewOES(view, gl::TEXTURE_2D, array, gl::RGBA8, 0, 1, 1, 1);
    gl::BindTexture(gl::TEXTURE_2D, view);
    show_2d();
    expect_everywhere(GREEN);
}

unsafe fn a_cube_face_is_an_egl_image() {
    let cube = bare_texture(gl::TEXTURE_CUBE_MAP) as usize;
    for face in gl::TEXTURE_CUBE_MAP_POSITIVE_X..=gl::TEXTURE_CUBE_MAP_NEGATIVE_Z {
        flat_image(face, 0, 2, if face == gl::TEXTURE_CUBE_MAP_NEGATIVE_Y { GREEN } else { RED });
    }
    let (display, context) = (egl::GetCurrentDisplay(), egl::GetCurrentContext());
    let image =
        egl::CreateImage(display, context, egl::GL_TEXTURE_CUBE_MAP_NEGATIVE_Y, offset(cube).cast_mut(), null());
    assert!(!image.is_null(), "eglCreateImage: {:#x}", egl::GetError());
    bare_texture(gl::TEXTURE_2D);
    gl::EGLImageTargetTexture2DOES(gl::TEXTURE_2D, image);
    show_2d();
    expect_everywhere(GREEN);
    egl::DestroyImage(display, image);
}

unsafe fn sample_shading_interpolates_at_each_sample() {
    let head = "#version 320 es\nprecision highp float;\n";
    let is_off_centre = format!("abs(fract(x * {}.0) - 0.5) > 0.05", SIDE / 2);
    program(
        &format!("{head}in vec4 position; out float x; void main() {{ gl_Position = position; x = position.x; }}"),
        &format!("{head}in float x; out vec4 result; void main() {{ result = vec4(0, {is_off_centre}, 0, 1); }}"),
    );
    framebuffer(&[(gl::COLOR_ATTACHMENT0, gl::RGBA8)], 4, [SIDE, SIDE]);
    gl::Enable(gl::SAMPLE_SHADING);
    gl::MinSampleShading(1.0);
    draw_everywhere();
    gl::BindFramebuffer(gl::DRAW_FRAMEBUFFER, 0);
    gl::BlitFramebuffer(0, 0, SIDE, SIDE, 0, 0, SIDE, SIDE, gl::COLOR_BUFFER_BIT, gl::NEAREST);
    gl::BindFramebuffer(gl::FRAMEBUFFER, 0);
    expect_everywhere(GREEN);
}

unsafe fn a_pbuffer_holds_floats() {
    let (display, mut config, mut count) = (rig::display(), null_mut(), 0);
    let wanted = [
        egl::SURFACE_TYPE,
        egl::PBUFFER_BIT,
        egl::COLOR_COMPONENT_TYPE_EXT,
        egl::COLOR_COMPONENT_TYPE_FLOAT_EXT,
        egl::NONE,
    ];
    egl::ChooseConfig(display, wanted.as_ptr(), &mut config, 1, &mut count);
    assert_eq!(count, 1, "no config has floats");
    let surface = egl::CreatePbufferSurface(display, config, [egl::WIDTH, 1, egl::HEIGHT, 1, egl::NONE].as_ptr());
    let rig = Rig { display, config, surface, context: rig::context(display, config, Api::Es3, null_mut()) };
    rig.make_current();
    gl::ClearBufferfv(gl::COLOR, 0, [2.5, -1.0, 0.25, 1.0].as_ptr());
    assert_eq!(read_as::<[f32; 4]>([0, 0, 1, 1], gl::RGBA, gl::FLOAT), [[2.5, -1.0, 0.25, 1.0]]);
    expect_error(gl::NO_ERROR);
}

unsafe fn a_pbuffer_holds_ten_bits_if_they_are_asked_for() {
    let (display, mut config, mut count) = (rig::display(), null_mut(), 0);
    let wanted = [egl::SURFACE_TYPE, egl::PBUFFER_BIT, egl::RED_SIZE, 10, egl::ALPHA_SIZE, 2, egl::NONE];
    egl::ChooseConfig(display, wanted.as_ptr(), &mut config, 1, &mut count);
    assert_eq!(count, 1, "no config has ten bits");
    let surface = egl::CreatePbufferSurface(display, config, [egl::WIDTH, 1, egl::HEIGHT, 1, egl::NONE].as_ptr());
    let rig = Rig { display, config, surface, context: rig::context(display, config, Api::Es3, null_mut()) };
    rig.make_current();
    gl::ClearBufferfv(gl::COLOR, 0, [1.0 / 1023.0, 0.0, 0.0, 0.0].as_ptr());
    assert_eq!(read_as::<u32>([0, 0, 1, 1], gl::RGBA, gl::UNSIGNED_INT_2_10_10_10_REV), [1]);
    expect_error(gl::NO_ERROR);
}

unsafe fn a_request_for_3_1_gets_no_later_compatibility_profile() {
    let (display, own, surface) =
        (egl::GetCurrentDisplay(), egl::GetCurrentContext(), egl::GetCurrentSurface(egl::DRAW));
    let version = [egl::CONTEXT_MAJOR_VERSION, 3, egl::CONTEXT_MINOR_VERSION, 1, egl::NONE];
    let context = egl::CreateContext(display, rig::config(display, egl::PBUFFER_BIT), null_mut(), version.as_ptr());
    assert!(egl::MakeCurrent(display, surface, surface, context) != 0);
    let is_later = [gl::MAJOR_VERSION, gl::MINOR_VERSION].map(|name| integer(name)) > [3, 1];
    assert!(!is_later || integer(gl::CONTEXT_PROFILE_MASK) as u32 == gl::CONTEXT_CORE_PROFILE_BIT);
    egl::MakeCurrent(display, surface, surface, own);
    egl::DestroyContext(display, context);
}

unsafe fn label(kind: u32, name: u32) -> String {
    let (mut text, mut length) = ([0_u8; 16], 0);
    gl::GetObjectLabel(kind, name, 16, &mut length, text.as_mut_ptr().cast());
    String::from_utf8_lossy(&text[..length as usize]).into_owned()
}

unsafe fn texture_value(name: u32) -> i32 {
    let mut value = -1;
    gl::GetTexParameteriv(gl::TEXTURE_2D, name, &mut value);
    value
}

unsafe fn an_older_label_is_the_same_label() {
    let name = buffer(gl::ARRAY_BUFFER, &[0_u8; 4]);
    gl::LabelObjectEXT(gl::BUFFER_OBJECT_EXT, name, 0, c"corners".as_ptr());
    assert_eq!(label(gl::BUFFER, name), "corners");
    gl::LabelObjectEXT(gl::BUFFER_OBJECT_EXT, name + 1, 0, c"none".as_ptr());
    expect_error(gl::INVALID_OPERATION);
}

unsafe fn a_display_list_has_a_label() {
    let list = gl::GenLists(1);
    gl::ObjectLabel(gl::DISPLAY_LIST, list, -1, c"gear".as_ptr());
    assert_eq!(label(gl::DISPLAY_LIST, list), "gear");
}

unsafe fn the_binary_hint_waits_for_a_link() {
    let (program, mut hints) = (flat_program(), [-1; 2]);
    gl::ProgramParameteri(program, gl::PROGRAM_BINARY_RETRIEVABLE_HINT, 1);
    gl::GetProgramiv(program, gl::PROGRAM_BINARY_RETRIEVABLE_HINT, &mut hints[0]);
    gl::GetProgramiv(link(program), gl::PROGRAM_BINARY_RETRIEVABLE_HINT, &mut hints[1]);
    assert_eq!(hints, [0, 1]);
}

unsafe fn an_immutable_texture_clamps_its_levels() {
    bare_texture(gl::TEXTURE_2D);
    gl::TexStorage2D(gl::TEXTURE_2D, 3, gl::RGBA8, 8, 8);
    for name in [gl::TEXTURE_MAX_LEVEL, gl::TEXTURE_BASE_LEVEL] {
        gl::TexParameteri(gl::TEXTURE_2D, name, 7);
        assert_eq!(texture_value(name), 2);
    }
}

unsafe fn limits_can_size_a_buffer() {
    assert!(integer(gl::MAX_ELEMENTS_INDICES).checked_mul(4).is_some());
    let mut greatest = 0;
    gl::GetInteger64v(gl::MAX_ELEMENT_INDEX, &mut greatest);
    assert_eq!(greatest, u32::MAX.into());
}

unsafe fn an_empty_binding_is_aligned_too() {
    gl::BindBufferRange(gl::UNIFORM_BUFFER, 0, 0, 0, 0);
    expect_error(gl::NO_ERROR);
    gl::BindBufferRange(gl::UNIFORM_BUFFER, 0, 0, integer(gl::UNIFORM_BUFFER_OFFSET_ALIGNMENT) as isize - 1, 0);
    expect_error(gl::INVALID_VALUE);
}

unsafe fn unsigned_texels_reach_a_signed_sampler() {
    bare_texture(gl::TEXTURE_2D);
    set_filters(gl::TEXTURE_2D, gl::NEAREST, gl::NEAREST);
    image_2d(gl::TEXTURE_2D, 0, [gl::RGBA32UI, gl::RGBA_INTEGER, gl::UNSIGNED_INT], [1, 1], &[0_u32, 1, 0, 1]);
    show("isampler2D", "texture(image, coordinate)");
    expect_everywhere(GREEN);
}

unsafe fn a_view_reports_its_originals_levels() {
    let original = bare_texture(gl::TEXTURE_2D);
    gl::TexStorage2D(gl::TEXTURE_2D, 4, gl::RGBA8, 8, 8);
    let view = generate(gl::GenTextures);
    gl::TextureView(view, gl::TEXTURE_2D, original, gl::RGBA8, 1, 2, 0, 2);
    expect_error(gl::INVALID_VALUE);
    gl::TextureView(view, gl::TEXTURE_2D, original, gl::RGBA8, 1, 2, 0, 1);
    gl::BindTexture(gl::TEXTURE_2D, view);
    assert_eq!([gl::TEXTURE_IMMUTABLE_LEVELS, gl::TEXTURE_VIEW_NUM_LEVELS].map(|name| texture_value(name)), [4, 2]);
}

unsafe fn direct_access_refuses_by_its_own_rules() {
    let (mut texture, mut value) = (0, -1);
    gl::CreateTextures(gl::TEXTURE_2D_MULTISAMPLE, 1, &mut texture);
    gl::TextureParameteri(texture, gl::TEXTURE_WRAP_R, 1);
    expect_error(gl::INVALID_OPERATION);
    gl::GetVertexArrayIndexed64iv(generate(gl::CreateVertexArrays), 0, gl::VERTEX_ATTRIB_ARRAY_SIZE, &mut value);
    expect_error(gl::INVALID_ENUM);
    gl::NamedFramebufferDrawBuffers(0, 2, [gl::BACK, gl::NONE].as_ptr());
    expect_error(gl::INVALID_OPERATION);
    gl::GetSubroutineUniformLocation(gl::CreateProgram(), gl::VERTEX_SHADER, c"choice".as_ptr());
    expect_error(gl::INVALID_OPERATION);
    gl::GetNamedBufferParameteri64v(generate(gl::CreateBuffers), gl::BUFFER_STORAGE_FLAGS, &mut value);
    assert_eq!(value, 0);
}

unsafe fn only_reached_elements_of_a_block_array_are_referenced() {
    let program = fragment_program(
        "uniform Block { vec4 color; } blocks[2]; out vec4 result; void main() { result = blocks[0].color; }",
    );
    let mut referenced = [-1; 2];
    for (index, flag) in (0..).zip(&mut referenced) {
        gl::GetActiveUniformBlockiv(program, index, gl::UNIFORM_BLOCK_REFERENCED_BY_FRAGMENT_SHADER, flag);
    }
    assert_eq!(referenced, [1, 0]);
}

/// No device draws loops of lines from indirect commands and captures them, so each command is sent by itself.
unsafe fn lowered_indirect_commands_are_numbered() {
    let vertex = "#version 460\nflat out int number; void main() { number = gl_DrawID; gl_Position = vec4(0); }";
    let program = unlinked_program(&[(gl::VERTEX_SHADER, vertex)]);
    gl::TransformFeedbackVaryings(program, 1, &c"number".as_ptr(), gl::INTERLEAVED_ATTRIBS);
    link(program);
    gl::BindBufferBase(gl::TRANSFORM_FEEDBACK_BUFFER, 0, buffer(gl::ARRAY_BUFFER, &[-1_i32; 8]));
    gl::BindVertexArray(generate(gl::GenVertexArrays));
    buffer(gl::DRAW_INDIRECT_BUFFER, &[[2_u32, 1, 0, 0]; 2]);
    gl::BeginTransformFeedback(gl::LINES);
    gl::MultiDrawArraysIndirect(gl::LINE_LOOP, null(), 2, 0);
    gl::EndTransformFeedback();
    assert_eq!(
        *gl::MapBufferRange(gl::ARRAY_BUFFER, 0, 32, gl::MAP_READ_BIT).cast::<[i32; 8]>(),
        [0, 0, 0, 0, 1, 1, 1, 1]
    );
}

unsafe fn levels_that_no_filter_reads_have_sizes() {
    bare_texture(gl::TEXTURE_2D_ARRAY);
    gl::TexStorage3D(gl::TEXTURE_2D_ARRAY, 4, gl::RGBA8, 8, 2, 5);
    set_filters(gl::TEXTURE_2D_ARRAY, gl::NEAREST, gl::NEAREST);
    show("sampler2DArray", "textureSize(image, 2), 255.0) / vec4(255.0");
    expect_everywhere([2, 1, 5, 255]);
}

unsafe fn desktop_program(fragment: &str) -> u32 {
    let vertex = "#version 430\nin vec4 position; void main() { gl_Position = position; }";
    program(vertex, &format!("#version 430\nout vec4 result;\n{fragment}"))
}

unsafe fn using_a_program_resets_its_subroutines() {
    let program = desktop_program(
        "subroutine float Shade(); subroutine uniform Shade shade;
        subroutine(Shade) float dark() { return 0.0; } subroutine(Shade) float light() { return 1.0; }
        void main() { result = vec4(shade()); }",
    );
    let choice = || {
        let mut index = u32::MAX;
        gl::GetUniformSubroutineuiv(gl::FRAGMENT_SHADER, 0, &mut index);
        index
    };
    let first = choice();
    gl::UniformSubroutinesuiv(gl::FRAGMENT_SHADER, 1, &(1 - first));
    assert_eq!(choice(), 1 - first);
    gl::UseProgram(program);
    assert_eq!(choice(), first);
}

unsafe fn samplers_that_a_shader_puts_on_unit_0_conflict() {
    desktop_program(
        "layout(binding = 0) uniform sampler2D plane; layout(binding = 0) uniform sampler3D volume;
        void main() { result = texture(plane, vec2(0)) + texture(volume, vec3(0)); }",
    );
    gl::BindVertexArray(generate(gl::GenVertexArrays));
    gl::DrawArrays(gl::POINTS, 0, 1);
    expect_error(gl::INVALID_OPERATION);
}

unsafe fn a_filter_may_take_the_least_or_the_greatest() {
    texture_2d(2, 2, &[[10, 200, 30, 255], [40, 50, 60, 255], [70, 80, 9, 255], [100, 110, 120, 0]]);
    set_filters(gl::TEXTURE_2D, gl::LINEAR, gl::LINEAR);
    for (mode, place, expected) in [
        (gl::MIN, "0.4, 0.6", [10, 50, 9, 0]),
        (gl::MAX, "0.4, 0.6", [100, 200, 120, 255]),
        // Texels that have no weight take no part.
        (gl::MIN, "0.5, 0.25", [10, 50, 30, 255]),
        (gl::MAX, "0.75, 0.25", [40, 50, 60, 255]),
    ] {
        gl::TexParameteri(gl::TEXTURE_2D, gl::TEXTURE_REDUCTION_MODE_EXT, mode as i32);
        show("sampler2D", &format!("texture(image, vec2({place}))"));
        expect_everywhere(expected);
    }
    gl::TexParameteri(gl::TEXTURE_2D, gl::TEXTURE_REDUCTION_MODE_EXT, gl::LINEAR as i32);
    expect_error(gl::INVALID_ENUM);
}

unsafe fn a_fetch_always_decodes_srgb() {
    bare_texture(gl::TEXTURE_2D);
    set_filters(gl::TEXTURE_2D, gl::NEAREST, gl::NEAREST);
    image_2d(gl::TEXTURE_2D, 0, [gl::SRGB8_ALPHA8, gl::RGBA, gl::UNSIGNED_BYTE], [1, 1], &[[188_u8, 0, 0, 255]]);
    gl::TexParameteri(gl::TEXTURE_2D, gl::TEXTURE_SRGB_DECODE_EXT, gl::SKIP_DECODE_EXT as i32);
    for (lookup, red) in [("texture(image, coordinate)", 188), ("texelFetch(image, ivec2(0), 0)", 128)] {
        show("sampler2D", lookup);
        expect_everywhere([red, 0, 0, 255]);
    }
}

unsafe fn arrays_of_any_precision_are_one_type() {
    fragment_program(
        "highp float[2] swapped(mediump float pair[2]) { return float[](pair[1], pair[0]); }
        out vec4 result;
        void main() {
            lowp float pair[2] = float[](step(0.0, coordinate.x), 0.0);
            pair = swapped(pair);
            result = vec4(pair[0], pair[1], 0, 1);
        }",
    );
    draw_everywhere();
    expect_everywhere(GREEN);
}

unsafe fn pointers_need_no_alignment() {
    let (program, mut words) =
        (fragment_program("uniform vec4 color; out vec4 result; void main() { result = color; }"), [0_u32; 5]);
    let odd = words.as_mut_ptr().byte_add(1);
    odd.cast::<[f32; 4]>().write_unaligned(floats(GREEN));
    gl::Uniform4fv(uniform(program, "color"), 1, odd.cast());
    draw_everywhere();
    expect_everywhere(GREEN);
    gl::GenSamplers(1, odd);
    assert_eq!(gl::IsSampler(odd.read_unaligned()), gl::TRUE);
    gl::DeleteSamplers(1, odd);
    assert_eq!(gl::IsSampler(odd.read_unaligned()), gl::FALSE);
}

unsafe fn coverage_may_leave_out_hidden_samples() {
    let vertex = "#version 420\nin vec4 position; void main() { gl_Position = position; }";
    framebuffer(&[(gl::COLOR_ATTACHMENT0, gl::RGBA8), (gl::DEPTH_ATTACHMENT, gl::DEPTH_COMPONENT16)], 4, [SIDE, SIDE]);
    gl::Clear(gl::DEPTH_BUFFER_BIT);
    gl::Enable(gl::DEPTH_TEST);
    program(vertex, "#version 420\nout vec4 result; void main() { result = vec4(0, 1, 0, 1); }");
    gl::Enable(gl::SAMPLE_MASK);
    gl::SampleMaski(0, 1);
    draw_rectangle([-1.0, -1.0, 1.0, 1.0], -0.5);
    gl::Disable(gl::SAMPLE_MASK);
    program(
        vertex,
        "#version 420\n#extension GL_ARB_post_depth_coverage : require
        layout(post_depth_coverage) in; out vec4 result;
        void main() { result = vec4(0, (gl_SampleMaskIn[0] & 1) == 0, 0, 1); }",
    );
    draw_everywhere();
    gl::BindFramebuffer(gl::DRAW_FRAMEBUFFER, 0);
    gl::BlitFramebuffer(0, 0, SIDE, SIDE, 0, 0, SIDE, SIDE, gl::COLOR_BUFFER_BIT, gl::NEAREST);
    gl::BindFramebuffer(gl::FRAMEBUFFER, 0);
    expect_everywhere(GREEN);
}

unsafe fn each_sample_of_an_image_is_stored_to() {
    assert!(integer(gl::MAX_IMAGE_SAMPLES) >= 4);
    let texture = generate(gl::GenTextures);
    gl::BindTexture(gl::TEXTURE_2D_MULTISAMPLE, texture);
    gl::TexStorage2DMultisample(gl::TEXTURE_2D_MULTISAMPLE, 4, gl::RGBA8, 1, 1, gl::TRUE);
    gl::BindImageTexture(0, texture, 0, gl::FALSE, 0, gl::WRITE_ONLY, gl::RGBA8);
    let source = "#version 450\nlayout(local_size_x = 4) in; layout(rgba8) writeonly uniform image2DMS image;
        void main() { int it = int(gl_LocalInvocationIndex); imageStore(image, ivec2(0), it, vec4(it + imageSamples(image)) / 255.0); }";
    link(unlinked_program(&[(gl::COMPUTE_SHADER, source)]));
    gl::DispatchCompute(1, 1, 1);
    gl::MemoryBarrier(gl::TEXTURE_FETCH_BARRIER_BIT);
    show("sampler2DMS", &[0, 1, 2, 3].map(|sample| format!("texelFetch(image, ivec2(0), {sample}).x")).join(", "));
    expect_everywhere([4, 5, 6, 7]);
}

unsafe fn stencil_alone_is_the_last_choice() {
    let (display, mut configs, mut count) = (rig::display(), [null_mut(); 256], 0);
    let wanted = [egl::SURFACE_TYPE, egl::PBUFFER_BIT, egl::ALPHA_SIZE, 8, egl::STENCIL_SIZE, 8, egl::NONE];
    egl::ChooseConfig(display, wanted.as_ptr(), configs.as_mut_ptr(), 256, &mut count);
    let has_depth = |config| {
        let mut bits = 0;
        egl::GetConfigAttrib(display, config, egl::DEPTH_SIZE, &mut bits);
        bits != 0
    };
    assert!(has_depth(configs[0]));
    let config = configs[..count as usize].iter().copied().find(|&config| !has_depth(config)).unwrap();
    let surface = egl::CreatePbufferSurface(display, config, [egl::WIDTH, SIDE, egl::HEIGHT, SIDE, egl::NONE].as_ptr());
    let rig = Rig { display, config, surface, context: rig::context(display, config, Api::Es3, null_mut()) };
    rig.make_current();
    assert_eq!([gl::DEPTH_BITS, gl::STENCIL_BITS].map(|name| integer(name)), [0, 8]);
    gl::ClearBufferiv(gl::STENCIL, 0, &7);
    [gl::DEPTH_TEST, gl::STENCIL_TEST].into_iter().for_each(|test| gl::Enable(test));
    gl::DepthFunc(gl::NEVER);
    let program = flat_program();
    for (reference, color) in [(7, GREEN), (6, RED)] {
        gl::StencilFunc(gl::EQUAL, reference, 255);
        set_color(program, color);
        draw_everywhere();
    }
    expect_everywhere(GREEN);
    expect_error(gl::NO_ERROR);
}
