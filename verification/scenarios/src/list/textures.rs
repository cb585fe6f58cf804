//! Textures as OpenGL ES has them.

use crate::image_kit::*;
use crate::kit::*;

crate::scenarios! {
    Es3: formats_read_as_their_components, pixel_storage_picks_a_window, pixel_buffers_feed_and_take_pixels,
        levels_arrive_in_any_order, a_redefined_level_leaves_the_others, incomplete_textures_are_black,
        cube_faces_layers_and_slices, mipmaps_average, swizzles_and_level_ranges, samplers_replace_parameters,
        depth_compares, compressed_blocks_decode, copies_come_from_the_read_buffer, immutable_storage_stays,
        refused_images_change_nothing, a_large_image_goes_in_pieces, a_deleted_texture_is_unbound,
        levels_outlast_a_read_outside_the_sampled_range;
}

const PLANE: u32 = gl::TEXTURE_2D;

unsafe fn formats_read_as_their_components() {
    let bytes = [10, 20, 30, 40];
    let floats = [0.25f32, 0.5, 1.0, 0.0].map(f32::to_ne_bytes).concat();
    let halves = [0x3400u16, 0x3800, 0x3c00, 0].map(u16::to_ne_bytes).concat();
    let cases: &[([u32; 3], &[u8], Color)] = &[
        ([gl::RGB, gl::RGB, gl::UNSIGNED_BYTE], &bytes, [10, 20, 30, 255]),
        ([gl::LUMINANCE, gl::LUMINANCE, gl::UNSIGNED_BYTE], &bytes, [10, 10, 10, 255]),
        ([gl::ALPHA, gl::ALPHA, gl::UNSIGNED_BYTE], &bytes, [0, 0, 0, 10]),
        ([gl::LUMINANCE_ALPHA, gl::LUMINANCE_ALPHA, gl::UNSIGNED_BYTE], &bytes, [10, 10, 10, 20]),
        ([gl::BGRA, gl::BGRA, gl::UNSIGNED_BYTE], &bytes, [30, 20, 10, 40]),
        ([gl::RG8, gl::RG, gl::UNSIGNED_BYTE], &bytes, [10, 20, 0, 255]),
        ([gl::RGB, gl::RGB, gl::UNSIGNED_SHORT_5_6_5], &[0x1f, 0xf8], [255, 0, 255, 255]),
        ([gl::RGBA4, gl::RGBA, gl::UNSIGNED_SHORT_4_4_4_4], &[0x34, 0x12], [17, 34, 51, 68]),
        ([gl::RGB5_A1, gl::RGBA, gl::UNSIGNED_BYTE], &[0, 255, 0, 255], GREEN),
        ([gl::SRGB8, gl::RGB, gl::UNSIGNED_BYTE], &[188, 0, 255], [128, 0, 255, 255]),
        ([gl::RGBA8_SNORM, gl::RGBA, gl::BYTE], &[127, 0x81, 0, 127], RED),
        ([gl::RGBA16F, gl::RGBA, gl::HALF_FLOAT], &halves, [64, 128, 255, 0]),
        ([gl::RGB32F, gl::RGB, gl::FLOAT], &floats, [64, 128, 255, 255]),
        ([gl::R11F_G11F_B10F, gl::RGB, gl::FLOAT], &floats, [64, 128, 255, 255]),
        ([gl::RGB9_E5, gl::RGB, gl::HALF_FLOAT], &halves, [64, 128, 255, 255]),
        ([gl::DEPTH_COMPONENT24, gl::DEPTH_COMPONENT, gl::UNSIGNED_INT], &[0, 0, 0, 0x40], [64, 0, 0, 255]),
        ([gl::DEPTH24_STENCIL8, gl::DEPTH_STENCIL, gl::UNSIGNED_INT_24_8], &[9, 0, 0, 0x80], [128, 0, 0, 255]),
    ];
    bare_texture(PLANE);
    show_2d();
    for &(format, texel, color) in cases {
        image_2d(PLANE, 0, format, [1, 1], texel);
        draw_everywhere();
        expect_everywhere(color);
    }
    image_2d(PLANE, 0, [gl::RGB16I, gl::RGB_INTEGER, gl::SHORT], [1, 1], &[-5i16, 6, 700]);
    show("isampler2D", "equal(texture(image, coordinate), ivec4(-5, 6, 700, 1))");
    expect_everywhere(WHITE);
}

unsafe fn pixel_storage_picks_a_window() {
    // Five pixels of three bytes to a row, padded to sixteen.
    let bytes: Vec<u8> = (0..64).map(|byte| byte * 4).collect();
    for (name, value) in [(gl::UNPACK_ROW_LENGTH, 5), (gl::UNPACK_SKIP_PIXELS, 1), (gl::UNPACK_SKIP_ROWS, 2)] {
        gl::PixelStorei(name, value);
    }
    bare_texture(PLANE);
    image_2d(PLANE, 0, [gl::RGB8, gl::RGB, gl::UNSIGNED_BYTE], [2, 2], &bytes);
    show_2d();
    let texel = |x: i32, y: i32| (((2 + y) * 16 + (1 + x) * 3) * 4) as u8;
    expect_pattern([0, 0, SIDE, SIDE], |x, y| {
        let red = texel(x / 32, y / 32);
        [red, red + 4, red + 8, 255]
    });

    draw_places();
    let mut pixels = [NOTHING; 8];
    gl::PixelStorei(gl::PACK_ROW_LENGTH, 4);
    gl::PixelStorei(gl::PACK_SKIP_PIXELS, 1);
    gl::ReadPixels(-1, 5, 3, 2, gl::RGBA, gl::UNSIGNED_BYTE, pixels.as_mut_ptr().cast());
    assert_eq!(pixels[..4], [NOTHING, NOTHING, place_color(0, 5), place_color(1, 5)]);
    assert_eq!(pixels[4..], [NOTHING, NOTHING, place_color(0, 6), place_color(1, 6)]);
}

unsafe fn pixel_buffers_feed_and_take_pixels() {
    draw_places();
    let pixels = buffer(gl::PIXEL_PACK_BUFFER, &[RED; 1 + 64 * 64]);
    gl::ReadPixels(0, 0, SIDE, SIDE, gl::RGBA, gl::UNSIGNED_BYTE, offset(8).cast_mut());
    expect_error(gl::INVALID_OPERATION);
    gl::ReadPixels(0, 0, SIDE, SIDE, gl::RGBA, gl::UNSIGNED_BYTE, offset(4).cast_mut());
    let mapped = gl::MapBufferRange(gl::PIXEL_PACK_BUFFER, 0, 12, gl::MAP_READ_BIT);
    assert_eq!(mapped.cast::<[Color; 3]>().read(), [RED, place_color(0, 0), place_color(1, 0)]);
    gl::UnmapBuffer(gl::PIXEL_PACK_BUFFER);
    gl::BindBuffer(gl::PIXEL_PACK_BUFFER, 0);

    bare_texture(PLANE);
    gl::BindBuffer(gl::PIXEL_UNPACK_BUFFER, pixels);
    for (format, order) in [(gl::RGBA, [0, 1, 2, 3]), (gl::BGRA, [2, 1, 0, 3])] {
        gl::TexImage2D(PLANE, 0, format as i32, SIDE, SIDE, 0, format, gl::UNSIGNED_BYTE, offset(4));
        show_2d();
        expect_pattern([0, 0, SIDE, SIDE], |x, y| order.map(|channel| place_color(x, y)[channel]));
    }
}

#[track_caller]
unsafe fn expect_levels(colors: &[Color]) {
    show("sampler2D", "textureLod(image, coordinate, floor(gl_FragCoord.x))");
    expect_pattern([0, 0, colors.len() as i32, 1], |x, _| colors[x as usize]);
}

unsafe fn levels_arrive_in_any_order() {
    let colors = [RED, GREEN, BLUE, WHITE];
    for order in [[0, 1, 2, 3], [3, 2, 1, 0], [2, 0, 3, 1]] {
        bare_texture(PLANE);
        order.into_iter().for_each(|level| flat_image(PLANE, level, 8 >> level, colors[level as usize]));
        set_filters(PLANE, gl::NEAREST_MIPMAP_NEAREST, gl::NEAREST);
        expect_levels(&colors);
    }
}

unsafe fn a_redefined_level_leaves_the_others() {
    let texture = bare_texture(PLANE);
    set_filters(PLANE, gl::NEAREST_MIPMAP_NEAREST, gl::NEAREST);
    (0..3).for_each(|level| flat_image(PLANE, level, 4 >> level, RED));
    bare_framebuffer();
    gl::FramebufferTexture2D(gl::FRAMEBUFFER, gl::COLOR_ATTACHMENT0, PLANE, texture, 1);
    clear(GREEN);
    gl::BindFramebuffer(gl::FRAMEBUFFER, 0);
    flat_image(PLANE, 0, 16, WHITE);
    expect_levels(&[BLACK]);
    flat_image(PLANE, 0, 4, BLUE);
    expect_levels(&[BLUE, GREEN, RED]);
}

unsafe fn incomplete_textures_are_black() {
    clear(WHITE);
    show_2d();
    expect_everywhere(BLACK);
    texture_2d(2, 2, &[GREEN; 4]);
    for (filter, color) in [(gl::LINEAR, GREEN), (gl::LINEAR_MIPMAP_LINEAR, BLACK), (gl::NEAREST, GREEN)] {
        set_filters(PLANE, filter, gl::LINEAR);
        draw_everywhere();
        expect_everywhere(color);
    }
    show("samplerCube", "texture(image, vec3(coordinate, 1))");
    expect_everywhere(BLACK);
}

unsafe fn cube_faces_layers_and_slices() {
    bare_texture(gl::TEXTURE_CUBE_MAP);
    for face in [5, 0, 3, 1, 4, 2] {
        flat_image(gl::TEXTURE_CUBE_MAP_POSITIVE_X + face, 0, 2, place_color(face as i32, 0));
    }
    show(
        "samplerCube",
        "texture(image, mat3(1)[int(gl_FragCoord.x) / 2 % 3] * (1.0 - 2.0 * floor(mod(gl_FragCoord.x, 2.0))))",
    );
    expect_pattern([0, 0, 6, 1], place_color);
    for (target, sampler) in [(gl::TEXTURE_2D_ARRAY, "sampler2DArray"), (gl::TEXTURE_3D, "sampler3D")] {
        bare_texture(target);
        gl::TexImage3D(
            target,
            0,
            gl::RGBA8 as i32,
            1,
            1,
            3,
            0,
            gl::RGBA,
            gl::UNSIGNED_BYTE,
            [RED, RED, BLUE].as_ptr().cast(),
        );
        gl::TexSubImage3D(target, 0, 0, 0, 1, 1, 1, 1, gl::RGBA, gl::UNSIGNED_BYTE, GREEN.as_ptr().cast());
        show(sampler, "texelFetch(image, ivec3(0, 0, int(gl_FragCoord.x) % 3), 0)");
        expect_pattern([0, 0, 3, 1], |x, _| [RED, GREEN, BLUE][x as usize]);
    }
}

unsafe fn mipmaps_average() {
    for format in [gl::RGBA8, gl::SRGB8_ALPHA8, gl::RGBA4] {
        bare_texture(PLANE);
        image_2d(PLANE, 0, [format, gl::RGBA, gl::UNSIGNED_BYTE], [2, 2], &[RED, BLUE, BLUE, RED]);
        gl::GenerateMipmap(PLANE);
        set_filters(PLANE, gl::NEAREST_MIPMAP_NEAREST, gl::NEAREST);
        show("sampler2D", "lessThan(abs(textureLod(image, coordinate, 1.0) - vec4(0.5, 0, 0.5, 1)), vec4(0.04))");
        expect_everywhere(WHITE);
    }
    image_2d(PLANE, 0, [gl::R8UI, gl::RED_INTEGER, gl::UNSIGNED_BYTE], [2, 2], &[0u8; 8]);
    gl::GenerateMipmap(PLANE);
    expect_error(gl::INVALID_OPERATION);
}

unsafe fn swizzles_and_level_ranges() {
    bare_texture(PLANE);
    [RED, GREEN, BLUE].into_iter().zip(0..).for_each(|(color, level)| flat_image(PLANE, level, 4 >> level, color));
    set_filters(PLANE, gl::NEAREST_MIPMAP_NEAREST, gl::NEAREST);
    gl::TexParameteri(PLANE, gl::TEXTURE_MAX_LEVEL, 1);
    expect_levels(&[RED, GREEN, GREEN]);
    gl::TexParameteri(PLANE, gl::TEXTURE_BASE_LEVEL, 1);
    expect_levels(&[GREEN, GREEN]);
    gl::TexParameteri(PLANE, gl::TEXTURE_SWIZZLE_R, gl::GREEN as i32);
    gl::TexParameteri(PLANE, gl::TEXTURE_SWIZZLE_A, gl::ZERO as i32);
    expect_levels(&[[255, 255, 0, 0]]);
}

unsafe fn samplers_replace_parameters() {
    texture_2d(2, 1, &[RED, BLUE]);
    let sampler = generate(gl::GenSamplers);
    gl::SamplerParameteri(sampler, gl::TEXTURE_MIN_FILTER, gl::LINEAR as i32);
    gl::BindSampler(0, sampler);
    show("sampler2D", "texture(image, vec2(1.0, 0.5))");
    expect_everywhere([128, 0, 128, 255]);
    gl::SamplerParameteri(sampler, gl::TEXTURE_WRAP_S, gl::CLAMP_TO_EDGE as i32);
    gl::SamplerParameteri(sampler, gl::TEXTURE_WRAP_S, gl::LINEAR as i32);
    expect_error(gl::INVALID_ENUM);
    draw_everywhere();
    expect_everywhere(BLUE);
    gl::DeleteSamplers(1, &sampler);
    draw_everywhere();
    expect_everywhere(RED);
}

unsafe fn depth_compares() {
    bare_texture(PLANE);
    image_2d(PLANE, 0, [gl::DEPTH_COMPONENT32F, gl::DEPTH_COMPONENT, gl::FLOAT], [2, 1], &[0.25f32, 0.75]);
    gl::TexParameteri(PLANE, gl::TEXTURE_COMPARE_MODE, gl::COMPARE_REF_TO_TEXTURE as i32);
    for (function, colors) in [(gl::LEQUAL, [NOTHING, WHITE]), (gl::GREATER, [WHITE, NOTHING])] {
        gl::TexParameteri(PLANE, gl::TEXTURE_COMPARE_FUNC, function as i32);
        show("sampler2DShadow", "texture(image, vec3(coordinate, 0.5))");
        expect_pattern([0, 0, SIDE, 1], |x, _| colors[x as usize / 32]);
    }
}

unsafe fn compressed_blocks_decode() {
    // Each block is of one colour. ETC's smallest modifier adds two.
    let cases: [(u32, [u8; 8], Color); 5] = [
        (gl::COMPRESSED_RGB8_ETC2, [0x11, 0x22, 0x33, 0, 0, 0, 0, 0], [19, 36, 53, 255]),
        (gl::ETC1_RGB8_OES, [0x11, 0x22, 0x33, 0, 0, 0, 0, 0], [19, 36, 53, 255]),
        (gl::COMPRESSED_R11_EAC, [100, 0, 0, 0, 0, 0, 0, 0], [100, 0, 0, 255]),
        (gl::COMPRESSED_RGB_S3TC_DXT1_EXT, [0xe0, 0x07, 0, 0, 0, 0, 0, 0], GREEN),
        (gl::COMPRESSED_RED_RGTC1, [77, 0, 0, 0, 0, 0, 0, 0], [77, 0, 0, 255]),
    ];
    bare_texture(PLANE);
    for (format, block, color) in cases {
        gl::CompressedTexImage2D(PLANE, 0, format, 6, 3, 0, 16, [block; 2].as_ptr().cast());
        show_2d();
        expect_everywhere(color);
    }
    let (format, block) = (gl::COMPRESSED_RED_RGTC1, [255u8, 0, 0, 0, 0, 0, 0, 0]);
    gl::CompressedTexSubImage2D(PLANE, 0, 2, 0, 4, 3, format, 8, block.as_ptr().cast());
    expect_error(gl::INVALID_OPERATION);
    gl::CompressedTexSubImage2D(PLANE, 0, 4, 0, 2, 3, format, 8, block.as_ptr().cast());
    draw_everywhere();
    expect_pattern([42, 0, 2, 1], |x, _| if x == 42 { [77, 0, 0, 255] } else { RED });
}

unsafe fn copies_come_from_the_read_buffer() {
    draw_places();
    bare_texture(PLANE);
    gl::CopyTexImage2D(PLANE, 0, gl::RGB, 8, 16, 4, 4, 0);
    gl::CopyTexSubImage2D(PLANE, 0, 2, 0, 40, 50, 2, 4);
    show("sampler2D", "texelFetch(image, ivec2(gl_FragCoord.xy) % 4, 0)");
    expect_pattern([0, 0, 4, 4], |x, y| if x < 2 { place_color(8 + x, 16 + y) } else { place_color(38 + x, 50 + y) });
    clear([10, 20, 30, 40]);
    gl::CopyTexImage2D(PLANE, 0, gl::LUMINANCE_ALPHA, 0, 0, 4, 4, 0);
    gl::CopyTexImage2D(PLANE, 0, gl::RGBA8UI, 0, 0, 4, 4, 0);
    expect_error(gl::INVALID_OPERATION);
    draw_everywhere();
    expect_everywhere([10, 10, 10, 40]);
}

unsafe fn immutable_storage_stays() {
    bare_texture(PLANE);
    gl::TexStorage2D(PLANE, 4, gl::RGBA8, 4, 4);
    expect_error(gl::INVALID_OPERATION);
    gl::TexStorage2D(PLANE, 2, gl::RGBA8, 4, 4);
    gl::TexSubImage2D(PLANE, 1, 0, 0, 2, 2, gl::RGBA, gl::UNSIGNED_BYTE, [GREEN; 4].as_ptr().cast());
    flat_image(PLANE, 1, 2, RED);
    expect_error(gl::INVALID_OPERATION);
    let mut levels = 0;
    gl::GetTexParameteriv(PLANE, gl::TEXTURE_IMMUTABLE_LEVELS, &mut levels);
    assert_eq!(levels, 2);
    gl::TexParameteri(PLANE, gl::TEXTURE_BASE_LEVEL, 7);
    expect_levels(&[GREEN]);
}

unsafe fn refused_images_change_nothing() {
    let texture = texture_2d(1, 1, &[GREEN]);
    let (bytes, too_large) = (gl::UNSIGNED_BYTE, integer(gl::MAX_TEXTURE_SIZE) + 1);
    let cases = [
        (gl::TEXTURE_3D, 0, RGBA8, [1, 1], gl::INVALID_ENUM),
        (PLANE, -1, RGBA8, [1, 1], gl::INVALID_VALUE),
        (PLANE, 0, RGBA8, [too_large, 1], gl::INVALID_VALUE),
        (PLANE, 0, [gl::RGBA8, gl::RGB, bytes], [1, 1], gl::INVALID_OPERATION),
        (PLANE, 0, [gl::RGBA8, gl::RGBA, gl::FLOAT], [1, 1], gl::INVALID_OPERATION),
        (gl::TEXTURE_CUBE_MAP_POSITIVE_X, 0, RGBA8, [2, 1], gl::INVALID_VALUE),
    ];
    for (target, level, format, size, error) in cases {
        image_2d(target, level, format, size, &[RED; 4]);
        expect_error(error);
    }
    gl::TexSubImage2D(PLANE, 0, 0, 0, 2, 1, gl::RGBA, bytes, [RED; 2].as_ptr().cast());
    expect_error(gl::INVALID_VALUE);
    gl::TexSubImage2D(PLANE, 0, i32::MAX, 0, i32::MAX, 1, gl::RGBA, bytes, [RED; 2].as_ptr().cast());
    expect_error(gl::INVALID_VALUE);
    gl::BindTexture(gl::TEXTURE_3D, texture);
    expect_error(gl::INVALID_OPERATION);
    show_2d();
    expect_everywhere(GREEN);
}

unsafe fn a_large_image_goes_in_pieces() {
    const WIDTH: usize = 2048;
    const HEIGHT: usize = 1088;
    bare_texture(PLANE);
    for (format, bytes) in [([gl::RGB8, gl::RGB, gl::UNSIGNED_BYTE], 3), (RGBA8, 4)] {
        let rows: Vec<_> = (0..HEIGHT).map(|row| vec![(row / 17) as u8; WIDTH * bytes]).collect();
        image_2d(PLANE, 0, format, [WIDTH as i32, HEIGHT as i32], &rows.concat());
        show("sampler2D", "texture(image, coordinate).rgb, 1");
        expect_pattern([63, 0, 1, SIDE], |_, y| [y as u8, y as u8, y as u8, 255]);
    }
}

unsafe fn a_deleted_texture_is_unbound() {
    let texture = texture_2d(1, 1, &[GREEN]);
    show_2d();
    gl::DeleteTextures(1, &texture);
    expect_everywhere(GREEN);
    assert_eq!((integer(gl::TEXTURE_BINDING_2D), gl::IsTexture(texture)), (0, gl::FALSE));
    draw_everywhere();
    expect_everywhere(BLACK);
}

unsafe fn levels_outlast_a_read_outside_the_sampled_range() {
    let texture = bare_texture(PLANE);
    gl::TexStorage2D(PLANE, 4, gl::RGBA8, 64, 64);
    let levels = [(1, RED), (2, GREEN), (3, BLUE)];
    for (level, color) in levels {
        let (side, texels) = (64 >> level, [color; 32 * 32]);
        gl::TexSubImage2D(PLANE, level, 0, 0, side, side, gl::RGBA, gl::UNSIGNED_BYTE, texels.as_ptr().cast());
    }
    let reader = generate(gl::GenFramebuffers);
    for _ in 0..2 {
        for (level, color) in levels {
            gl::TexParameteri(PLANE, gl::TEXTURE_BASE_LEVEL, level);
            gl::TexParameteri(PLANE, gl::TEXTURE_MAX_LEVEL, level);
            show_2d();
            expect_everywhere(color);
        }
        gl::BindFramebuffer(gl::READ_FRAMEBUFFER, reader);
        gl::FramebufferTexture2D(gl::READ_FRAMEBUFFER, gl::COLOR_ATTACHMENT0, PLANE, texture, 1);
        expect_pattern([0, 0, 32, 32], |_, _| RED);
        gl::BindFramebuffer(gl::READ_FRAMEBUFFER, 0);
    }
}
