//! What OpenGL ES 1.1 has and desktop GL lacks.

use super::buffers::expect_halves;
use crate::kit::*;

crate::scenarios! {
    Es1: a_palette_colours_every_level, a_texture_is_drawn_through_its_crop_rectangle, points_take_sizes_from_an_array,
        a_matrix_comes_as_mantissas_and_exponents, three_coordinates_are_generated_at_once;
}

const ONE: i32 = 1 << 16;

unsafe fn draw_texture(crop: [i32; 4], [x, width]: [i32; 2]) {
    gl::Enable(gl::TEXTURE_2D);
    gl::TexParameteriv(gl::TEXTURE_2D, gl::TEXTURE_CROP_RECT_OES, crop.as_ptr());
    gl::DrawTexiOES(x, 0, 0, width, SIDE);
}

unsafe fn a_palette_colours_every_level() {
    texture_2d(1, 1, &[RED]);
    let mut palette = [RED; 16];
    (palette[1], palette[2], palette[15]) = (GREEN, BLUE, WHITE);
    let data = [palette.as_flattened(), &[0x12, 0xf0]].concat();
    let define = |level, length: usize| {
        let (format, bytes) = (gl::PALETTE4_RGBA8_OES, data.as_ptr().cast());
        gl::CompressedTexImage2D(gl::TEXTURE_2D, level, format, 2, 1, 0, length as i32, bytes);
    };
    for (level, length) in [(-1, data.len() - 1), (1, data.len()), (-2, data.len())] {
        define(level, length);
        expect_error(gl::INVALID_VALUE);
    }
    define(-1, data.len());
    draw_texture([0, 0, 2, 1], [0, SIDE]);
    expect_halves(GREEN, BLUE);
    gl::TexParameteri(gl::TEXTURE_2D, gl::TEXTURE_MIN_FILTER, gl::NEAREST_MIPMAP_NEAREST as i32);
    draw_texture([0, 0, 4 * SIDE, 1], [0, SIDE]);
    expect_everywhere(WHITE);
}

unsafe fn a_texture_is_drawn_through_its_crop_rectangle() {
    texture_2d(4, 1, &[RED, BLUE, GREEN, WHITE]);
    gl::Viewport(0, 0, 1, 1);
    gl::Translatef(9.0, 0.0, 0.0);
    // It is mirrored, and its first texel falls outside the framebuffer.
    draw_texture([4, 0, -3, 1], [-SIDE / 2, 3 * SIDE / 2]);
    expect_halves(GREEN, BLUE);
    gl::DrawTexiOES(0, 0, 0, 0, 1);
    expect_error(gl::INVALID_VALUE);
}

unsafe fn points_take_sizes_from_an_array() {
    let (places, sizes) = ([-ONE / 2, 0, ONE / 2, 0], [2 * ONE, 6 * ONE]);
    let covered = || {
        clear(BLACK);
        gl::DrawArrays(gl::POINTS, 0, 2);
        read_rectangle([0, 0, SIDE, SIDE]).into_iter().filter(|&pixel| pixel == WHITE).count()
    };
    gl::VertexPointer(2, gl::FIXED, 0, places.as_ptr().cast());
    gl::EnableClientState(gl::VERTEX_ARRAY);
    gl::PointSizePointerOES(gl::FIXED, 0, sizes.as_ptr().cast());
    gl::PointSizexOES(4 * ONE);
    gl::EnableClientState(gl::POINT_SIZE_ARRAY_OES);
    let mut range = [0; 2];
    gl::GetIntegerv(gl::ALIASED_POINT_SIZE_RANGE, range.as_mut_ptr());
    let area = |size: usize| size.min(range[1] as usize).pow(2);
    assert_eq!(covered(), area(2) + area(6));
    gl::DisableClientState(gl::POINT_SIZE_ARRAY_OES);
    assert_eq!(covered(), 2 * area(4));
}

unsafe fn a_matrix_comes_as_mantissas_and_exponents() {
    let (mut mantissas, mut exponents) = ([0; 16], [0; 16]);
    gl::Translatef(-3e12, 0.375, 0.0);
    assert_eq!(gl::QueryMatrixxOES(mantissas.as_mut_ptr(), exponents.as_mut_ptr()), 0);
    let element = |index: usize| mantissas[index] as f32 / ONE as f32 * 2_f32.powi(exponents[index]);
    assert!((element(12) / -3e12 - 1.0).abs() < 1e-4, "{}", element(12));
    assert_eq!([13, 14, 15].map(element), [0.375, 0.0, 1.0]);
}

unsafe fn three_coordinates_are_generated_at_once() {
    gl::BindTexture(gl::TEXTURE_CUBE_MAP, generate(gl::GenTextures));
    for face in gl::TEXTURE_CUBE_MAP_POSITIVE_X..=gl::TEXTURE_CUBE_MAP_NEGATIVE_Z {
        let texel = if face == gl::TEXTURE_CUBE_MAP_NEGATIVE_Y { GREEN } else { RED };
        gl::TexImage2D(face, 0, gl::RGBA as i32, 1, 1, 0, gl::RGBA, gl::UNSIGNED_BYTE, texel.as_ptr().cast());
    }
    gl::Enable(gl::TEXTURE_CUBE_MAP);
    gl::Enable(gl::TEXTURE_GEN_STR_OES);
    gl::TexGenxOES(gl::TEXTURE_GEN_STR_OES, gl::TEXTURE_GEN_MODE, gl::NORMAL_MAP as i32);
    gl::Normal3xOES(0, -ONE, 0);
    let corners: [i8; 6] = [-1, -1, 3, -1, -1, 3];
    gl::VertexPointer(2, gl::BYTE, 0, corners.as_ptr().cast());
    gl::EnableClientState(gl::VERTEX_ARRAY);
    gl::DrawArrays(gl::TRIANGLES, 0, 3);
    expect_everywhere(GREEN);
}
