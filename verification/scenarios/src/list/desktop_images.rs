//! What desktop GL adds to textures and framebuffers.

use std::fmt::Debug;

use crate::image_kit::*;
use crate::kit::*;

crate::scenarios! {
    Core: lines_and_rectangles_are_sampled, buffer_textures_follow_their_buffer, multisample_textures_keep_samples,
        layered_clears_reach_every_layer, images_read_back_in_any_type, proxies_answer_without_errors,
        uploads_are_compressed, srgb_writes_are_optional, depth_32_from_floats_is_attachable,
        bgra_keeps_its_order, border_colors_show, images_are_cleared_and_copied, views_share_texels,
        a_framebuffer_needs_no_attachment, signed_pixels_are_clamped_when_read_as_floats;
    Core "GL_ARB_shader_image_load_store": shaders_store_to_images;
    Compatibility: transfer_operations_apply;
    Compatibility "GL_VERSION_3_3": legacy_formats_and_borders;
}

const PLANE: u32 = gl::TEXTURE_2D;
const COLOR: u32 = gl::COLOR_ATTACHMENT0;

unsafe fn level_parameter(target: u32, name: u32) -> i32 {
    let mut value = -1;
    gl::GetTexLevelParameteriv(target, 0, name, &mut value);
    value
}

#[track_caller]
unsafe fn expect_image<T: Copy + Default + PartialEq + Debug, const N: usize>(
    target: u32,
    level: i32,
    format: u32,
    ty: u32,
    expected: [T; N],
) {
    let mut texels = [T::default(); N];
    gl::GetTexImage(target, level, format, ty, texels.as_mut_ptr().cast());
    assert_eq!(texels, expected);
}

unsafe fn lines_and_rectangles_are_sampled() {
    let colors = [RED, GREEN, BLUE, WHITE];
    bare_texture(gl::TEXTURE_1D);
    gl::TexImage1D(gl::TEXTURE_1D, 0, gl::RGBA as i32, 4, 0, gl::RGBA, gl::UNSIGNED_BYTE, colors.as_ptr().cast());
    show("sampler1D", "texture(image, coordinate.x)");
    expect_pattern([0, 0, SIDE, 1], |x, _| colors[x as usize / 16]);
    let cases = [
        (gl::TEXTURE_1D_ARRAY, "sampler1DArray", "texture(image, vec2(gl_FragCoord.x / 2.0, floor(gl_FragCoord.y)))"),
        (gl::TEXTURE_RECTANGLE, "sampler2DRect", "texture(image, gl_FragCoord.xy)"),
    ];
    for (target, sampler, expression) in cases {
        bare_texture(target);
        image_2d(target, 0, RGBA8, [2, 2], &colors);
        show(sampler, expression);
        expect_pattern([0, 0, 2, 2], |x, y| colors[(y * 2 + x) as usize]);
        expect_image(target, 0, gl::RGBA, gl::UNSIGNED_BYTE, colors);
    }
    gl::TexParameteri(gl::TEXTURE_RECTANGLE, gl::TEXTURE_WRAP_S, gl::REPEAT as i32);
    expect_error(gl::INVALID_ENUM);
}

unsafe fn buffer_textures_follow_their_buffer() {
    gl::BindTexture(gl::TEXTURE_BUFFER, generate(gl::GenTextures));
    gl::TexBuffer(gl::TEXTURE_BUFFER, gl::RGBA8, buffer(gl::TEXTURE_BUFFER, &[RED, GREEN]));
    show("samplerBuffer", "texelFetch(image, textureSize(image) - 1)");
    expect_everywhere(GREEN);
    gl::BufferData(gl::TEXTURE_BUFFER, 12, [RED, RED, BLUE].as_ptr().cast(), gl::STATIC_DRAW);
    gl::TexBuffer(gl::TEXTURE_BUFFER, gl::RGB8, 0);
    expect_error(gl::INVALID_ENUM);
    draw_everywhere();
    expect_everywhere(BLUE);
}

unsafe fn multisample_textures_keep_samples() {
    let (target, texture) = (gl::TEXTURE_2D_MULTISAMPLE, generate(gl::GenTextures));
    gl::BindTexture(target, texture);
    gl::TexImage2DMultisample(target, 4, gl::RGBA8, SIDE, SIDE, gl::TRUE);
    bare_framebuffer();
    gl::FramebufferTexture(gl::FRAMEBUFFER, COLOR, texture, 0);
    assert_eq!(integer(gl::SAMPLES), level_parameter(target, gl::TEXTURE_SAMPLES));
    clear(RED);
    gl::Enable(gl::SAMPLE_MASK);
    gl::SampleMaski(0, 0b100);
    set_color(flat_program(), GREEN);
    draw_everywhere();
    gl::BindFramebuffer(gl::FRAMEBUFFER, 0);
    show("sampler2DMS", "texelFetch(image, ivec2(5), int(gl_FragCoord.x) % 4)");
    expect_pattern([0, 0, 4, 1], |x, _| if x == 2 { GREEN } else { RED });
}

unsafe fn layered_clears_reach_every_layer() {
    let cube = bare_texture(gl::TEXTURE_CUBE_MAP);
    let faces = gl::TEXTURE_CUBE_MAP_POSITIVE_X..=gl::TEXTURE_CUBE_MAP_NEGATIVE_Z;
    faces.clone().for_each(|face| flat_image(face, 0, 1, RED));
    bare_framebuffer();
    gl::FramebufferTexture(gl::FRAMEBUFFER, COLOR, cube, 0);
    clear(GREEN);
    faces.for_each(|face| expect_image(face, 0, gl::RGBA, gl::UNSIGNED_BYTE, [GREEN]));
    gl::FramebufferTexture(gl::FRAMEBUFFER, COLOR + 1, texture_2d(1, 1, &[]), 0);
    expect_status(gl::FRAMEBUFFER_INCOMPLETE_LAYER_TARGETS);
}

unsafe fn images_read_back_in_any_type() {
    bare_texture(PLANE);
    image_2d(PLANE, 0, [gl::RGB16, gl::BGRA, gl::UNSIGNED_INT_8_8_8_8], [1, 1], &[0x0033_ff80u32]);
    expect_image(PLANE, 0, gl::RGBA, gl::FLOAT, [1.0f32, 0.2, 0.0, 1.0]);
    expect_image(PLANE, 0, gl::RGB, gl::UNSIGNED_BYTE_3_3_2, [0b1110_0100u8]);
    gl::PixelStorei(gl::PACK_SWAP_BYTES, 1);
    expect_image(PLANE, 0, gl::RGB, gl::UNSIGNED_SHORT_5_6_5, [0xa0f9u16]);
    expect_image(PLANE, 0, gl::RED_INTEGER, gl::INT, [0]);
    expect_error(gl::INVALID_OPERATION);
    image_2d(PLANE, 0, [gl::RG8I, gl::RG_INTEGER, gl::INT], [1, 1], &[-1000, 5]);
    expect_image(PLANE, 0, gl::RGBA_INTEGER, gl::BYTE, [-128i8, 5, 0, 1]);
}

unsafe fn proxies_answer_without_errors() {
    for (side, answer) in [(64, 64), (integer(gl::MAX_TEXTURE_SIZE) * 2, 0)] {
        image_2d::<u8>(gl::PROXY_TEXTURE_2D, 0, RGBA8, [side; 2], &[]);
        assert_eq!(level_parameter(gl::PROXY_TEXTURE_2D, gl::TEXTURE_WIDTH), answer);
    }
    assert_eq!(level_parameter(PLANE, gl::TEXTURE_WIDTH), 0);
}

unsafe fn uploads_are_compressed() {
    for (format, block_bytes, color) in [
        (gl::COMPRESSED_RGBA_S3TC_DXT5_EXT, 16, GREEN),
        (gl::COMPRESSED_RED_RGTC1, 8, RED),
        (gl::COMPRESSED_RGBA_BPTC_UNORM, 16, WHITE),
    ] {
        bare_texture(PLANE);
        image_2d(PLANE, 0, [format, gl::RGBA, gl::UNSIGNED_BYTE], [8, 4], &[color; 32]);
        gl::GenerateMipmap(PLANE);
        assert_eq!(level_parameter(PLANE, gl::TEXTURE_COMPRESSED_IMAGE_SIZE), 2 * block_bytes);
        expect_image(PLANE, 2, gl::RGBA, gl::UNSIGNED_BYTE, [color; 2]);
        let mut blocks = [0u8; 32];
        gl::GetCompressedTexImage(PLANE, 0, blocks.as_mut_ptr().cast());
        bare_texture(PLANE);
        gl::CompressedTexImage2D(PLANE, 0, format, 8, 4, 0, 2 * block_bytes, blocks.as_ptr().cast());
        show_2d();
        expect_everywhere(color);
    }
}

unsafe fn srgb_writes_are_optional() {
    framebuffer(&[(COLOR, gl::SRGB8_ALPHA8)], 0, [SIDE; 2]);
    set_color(flat_program(), [128, 0, 0, 255]);
    for (switch, red) in [(gl::Disable as unsafe fn(u32), 128), (gl::Enable, 188)] {
        switch(gl::FRAMEBUFFER_SRGB);
        draw_everywhere();
        expect_everywhere([red, 0, 0, 255]);
    }
}

unsafe fn depth_32_from_floats_is_attachable() {
    let texture = bare_texture(PLANE);
    image_2d(PLANE, 0, [gl::DEPTH_COMPONENT32, gl::DEPTH_COMPONENT, gl::FLOAT], [2, 1], &[0.0f32, 1.0]);
    set_filters(PLANE, gl::LINEAR, gl::LINEAR);
    show("sampler2D", "texture(image, vec2(0.25)).r, texture(image, vec2(0.75)).r, 0, 1");
    expect_everywhere(GREEN);
    bare_framebuffer();
    gl::FramebufferTexture2D(gl::FRAMEBUFFER, gl::DEPTH_ATTACHMENT, PLANE, texture, 0);
    expect_status(gl::FRAMEBUFFER_COMPLETE);
    assert_eq!(read_as::<u16>([0, 0, 2, 1], gl::DEPTH_COMPONENT, gl::UNSIGNED_SHORT), [0, u16::MAX]);
}

unsafe fn bgra_keeps_its_order() {
    let texture = bare_texture(PLANE);
    image_2d(PLANE, 0, [gl::RGBA8, gl::BGRA, gl::UNSIGNED_BYTE], [1, 1], &[10u8, 20, 30, 40]);
    bare_framebuffer();
    gl::FramebufferTexture2D(gl::FRAMEBUFFER, COLOR, PLANE, texture, 0);
    gl::BindFramebuffer(gl::DRAW_FRAMEBUFFER, 0);
    gl::BlitFramebuffer(0, 0, 1, 1, 0, 0, SIDE, SIDE, gl::COLOR_BUFFER_BIT, gl::LINEAR);
    gl::BindFramebuffer(gl::FRAMEBUFFER, 0);
    expect_everywhere([30, 20, 10, 40]);
    assert_eq!(read_as::<Color>([9, 9, 1, 1], gl::BGRA, gl::UNSIGNED_BYTE), [[10, 20, 30, 40]]);
    buffer(gl::PIXEL_PACK_BUFFER, &[NOTHING]);
    gl::ReadPixels(9, 9, 1, 1, gl::BGRA, gl::UNSIGNED_INT_8_8_8_8_REV, offset(0).cast_mut());
    assert_eq!(gl::MapBuffer(gl::PIXEL_PACK_BUFFER, gl::READ_ONLY).cast::<Color>().read(), [10, 20, 30, 40]);
}

unsafe fn border_colors_show() {
    bare_texture(PLANE);
    image_2d(PLANE, 0, [gl::RGB8, gl::RGBA, gl::UNSIGNED_BYTE], [1, 1], &[RED]);
    gl::TexParameteri(PLANE, gl::TEXTURE_WRAP_S, gl::CLAMP_TO_BORDER as i32);
    for (border, color) in [(NOTHING, BLACK), (WHITE, WHITE)] {
        gl::TexParameterfv(PLANE, gl::TEXTURE_BORDER_COLOR, floats(border).as_ptr());
        show("sampler2D", "texture(image, coordinate * 2.0)");
        expect_pattern([31, 0, 2, 1], |x, _| if x == 31 { RED } else { color });
    }
}

unsafe fn legacy_formats_and_borders() {
    bare_texture(PLANE);
    let cases = [
        (gl::INTENSITY8, [10; 4], [10u8, 0, 0, 255]),
        (2, [10, 10, 10, 40], [10, 0, 0, 40]),
        (gl::ALPHA16, [0, 0, 0, 40], [0, 0, 0, 40]),
    ];
    for (format, sampled, read_back) in cases {
        image_2d(PLANE, 0, [format, gl::RGBA, gl::UNSIGNED_BYTE], [1, 1], &[10u8, 20, 30, 40]);
        show_2d();
        expect_everywhere(sampled);
        expect_image(PLANE, 0, gl::RGBA, gl::UNSIGNED_BYTE, [read_back]);
    }
    let framed = [[RED; 3], [RED, GREEN, RED], [RED; 3]];
    gl::TexImage2D(PLANE, 0, gl::RGBA as i32, 3, 3, 1, gl::RGBA, gl::UNSIGNED_BYTE, framed.as_ptr().cast());
    draw_everywhere();
    expect_everywhere(GREEN);
}

unsafe fn transfer_operations_apply() {
    bare_texture(PLANE);
    gl::PixelTransferf(gl::RED_SCALE, 2.0);
    gl::PixelTransferf(gl::GREEN_BIAS, 0.2);
    flat_image(PLANE, 0, 1, [10, 20, 30, 40]);
    expect_image(PLANE, 0, gl::RGBA, gl::UNSIGNED_BYTE, [[20u8, 71, 30, 40]]);
    clear([10, 20, 30, 40]);
    assert_eq!(read_as::<u8>([0, 0, 1, 1], gl::LUMINANCE, gl::UNSIGNED_BYTE), [20 + 71 + 30]);
    gl::PixelMapfv(gl::PIXEL_MAP_I_TO_B, 2, [0.0, 1.0].as_ptr());
    image_2d(PLANE, 0, [gl::RGB8, gl::COLOR_INDEX, gl::BITMAP], [2, 1], &[0b0100_0000u8]);
    expect_image(PLANE, 0, gl::RGBA, gl::UNSIGNED_BYTE, [BLACK, BLUE]);
}

unsafe fn images_are_cleared_and_copied() {
    let source = texture_2d(3, 1, &[RED; 3]);
    gl::ClearTexSubImage(source, 0, 1, 0, 0, 2, 1, 1, gl::RGBA, gl::FLOAT, floats(GREEN).as_ptr().cast());
    let target = bare_texture(PLANE);
    gl::TexStorage2D(PLANE, 1, gl::R32UI, 3, 1);
    gl::ClearTexImage(target, 0, gl::RED_INTEGER, gl::UNSIGNED_INT, offset(0));
    for (width, error) in [(3, gl::INVALID_VALUE), (2, gl::NO_ERROR)] {
        gl::CopyImageSubData(source, PLANE, 0, 0, 0, 0, target, PLANE, 0, 1, 0, 0, width, 1, 1);
        expect_error(error);
    }
    expect_image(PLANE, 0, gl::RED_INTEGER, gl::UNSIGNED_INT, [NOTHING, RED, GREEN]);
    let mut texel = NOTHING;
    gl::GetTextureSubImage(source, 0, 2, 0, 0, 1, 1, 1, gl::RGBA, gl::UNSIGNED_BYTE, 4, texel.as_mut_ptr().cast());
    assert_eq!(texel, GREEN);
}

unsafe fn views_share_texels() {
    let (array, view) = (bare_texture(gl::TEXTURE_2D_ARRAY), generate(gl::GenTextures));
    gl::TexStorage3D(gl::TEXTURE_2D_ARRAY, 2, gl::R32UI, 2, 2, 2);
    let write = |colors: [Color; 2]| {
        gl::TexSubImage3D(
            gl::TEXTURE_2D_ARRAY,
            1,
            0,
            0,
            0,
            1,
            1,
            2,
            gl::RED_INTEGER,
            gl::UNSIGNED_INT,
            colors.as_ptr().cast(),
        );
    };
    write([RED, GREEN]);
    gl::TextureView(view, PLANE, array, gl::RGBA8, 1, 1, 1, 1);
    if !has_extension("GL_ARB_texture_view") {
        return expect_error(gl::INVALID_OPERATION);
    }
    gl::BindTexture(PLANE, view);
    show_2d();
    expect_everywhere(GREEN);
    write([RED, BLUE]);
    draw_everywhere();
    expect_everywhere(BLUE);
}

unsafe fn has_extension(name: &str) -> bool {
    let named = |index| std::ffi::CStr::from_ptr(gl::GetStringi(gl::EXTENSIONS, index).cast()).to_bytes();
    (0..integer(gl::NUM_EXTENSIONS) as u32).any(|index| named(index) == name.as_bytes())
}

unsafe fn shaders_store_to_images() {
    gl::BindImageTexture(0, texture_2d(2, 1, &[RED, GREEN]), 0, gl::FALSE, 0, gl::WRITE_ONLY, gl::RGBA8);
    if !has_extension("GL_ARB_shader_image_load_store") {
        return expect_error(gl::INVALID_OPERATION);
    }
    let fragment = "#version 330\n#extension GL_ARB_shader_image_load_store : require
        layout(rgba8) writeonly uniform image2D image;
        void main() { imageStore(image, ivec2(0), vec4(0, 0, 1, 1)); }";
    program("#version 330\nin vec4 position; void main() { gl_Position = position; }", fragment);
    draw_everywhere();
    gl::MemoryBarrier(gl::ALL_BARRIER_BITS);
    expect_image(PLANE, 0, gl::RGBA, gl::UNSIGNED_BYTE, [BLUE, GREEN]);
}

unsafe fn a_framebuffer_needs_no_attachment() {
    bare_framebuffer();
    gl::FramebufferParameteri(gl::FRAMEBUFFER, gl::FRAMEBUFFER_DEFAULT_WIDTH, 8);
    expect_status(gl::FRAMEBUFFER_INCOMPLETE_MISSING_ATTACHMENT);
    gl::FramebufferParameteri(gl::FRAMEBUFFER, gl::FRAMEBUFFER_DEFAULT_HEIGHT, 4);
    expect_status(gl::FRAMEBUFFER_COMPLETE);
    let (query, mut passed) = (generate(gl::GenQueries), 0);
    flat_program();
    gl::BeginQuery(gl::ANY_SAMPLES_PASSED, query);
    draw_everywhere();
    gl::EndQuery(gl::ANY_SAMPLES_PASSED);
    gl::GetQueryObjectuiv(query, gl::QUERY_RESULT, &mut passed);
    assert_eq!(passed, 1);
}

unsafe fn signed_pixels_are_clamped_when_read_as_floats() {
    let texture = bare_texture(gl::TEXTURE_2D);
    gl::TexImage2D(gl::TEXTURE_2D, 0, gl::R8_SNORM as i32, 1, 1, 0, gl::RED, gl::BYTE, [-127_i8].as_ptr().cast());
    gl::BindFramebuffer(gl::FRAMEBUFFER, generate(gl::GenFramebuffers));
    gl::FramebufferTexture2D(gl::FRAMEBUFFER, gl::COLOR_ATTACHMENT0, gl::TEXTURE_2D, texture, 0);
    for (clamps, expected) in [(gl::FIXED_ONLY, 0.0), (gl::FALSE.into(), -1.0)] {
        let mut red = 0.5_f32;
        gl::ClampColor(gl::CLAMP_READ_COLOR, clamps);
        gl::ReadPixels(0, 0, 1, 1, gl::RED, gl::FLOAT, (&raw mut red).cast());
        assert_eq!(red, expected);
    }
}
