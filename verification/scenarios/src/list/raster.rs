//! The raster position, bitmaps, pixel rectangles and the accumulation buffer.

use crate::image_kit::*;
use crate::kit::*;

crate::scenarios! {
    Compatibility: bitmaps_advance_the_position, a_clipped_position_draws_nothing, pixels_zoom_and_blend,
        pixels_pass_through_a_fragment_shader;
    Compatibility "GL_VERSION_3_3": depth_and_stencil_pixels, copies_may_overlap;
}

unsafe fn draw_colors(width: i32, colors: &[Color]) {
    gl::DrawPixels(width, colors.len() as i32 / width, gl::RGBA, gl::UNSIGNED_BYTE, colors.as_ptr().cast());
}

unsafe fn bitmaps_advance_the_position() {
    clear(BLUE);
    gl::Color3f(0.0, 1.0, 0.0);
    gl::RasterPos2f(0.0, 0.0);
    gl::Color3f(1.0, 0.0, 0.0);
    gl::Enable(gl::CULL_FACE);
    gl::CullFace(gl::FRONT_AND_BACK);
    for _ in 0..2 {
        gl::Bitmap(3, 2, 1.0, 0.0, 4.0, 0.0, [0b1100_0000u8, 0, 0, 0, 0b0010_0000].as_ptr());
    }
    assert_eq!(integer(gl::CURRENT_RASTER_POSITION), 40);
    let is_set = |x, y| matches!((x, y), (31 | 32 | 35 | 36, 32) | (33 | 37, 33));
    expect_pattern([0, 0, SIDE, SIDE], |x, y| if is_set(x, y) { GREEN } else { BLUE });
}

unsafe fn a_clipped_position_draws_nothing() {
    clear(BLUE);
    gl::RasterPos2f(-1.1, 0.0);
    assert_eq!(integer(gl::CURRENT_RASTER_POSITION_VALID), 0);
    draw_colors(16, &[RED; 16]);
    expect_everywhere(BLUE);
    gl::WindowPos2i(-15, 0);
    draw_colors(16, &[GREEN; 16]);
    expect_pattern([0, 0, 2, 1], |x, _| if x == 0 { GREEN } else { BLUE });
}

unsafe fn pixels_zoom_and_blend() {
    let colors = [RED, GREEN, NOTHING, WHITE];
    gl::WindowPos2i(0, 6);
    gl::PixelZoom(2.0, -3.0);
    gl::BlendFunc(gl::SRC_ALPHA, gl::ONE_MINUS_SRC_ALPHA);
    for (switch, clear_pixel) in [(gl::Disable as unsafe fn(u32), NOTHING), (gl::Enable, BLUE)] {
        clear(BLUE);
        switch(gl::BLEND);
        draw_colors(2, &colors);
        expect_pattern([0, 0, 5, 7], |x, y| match (x / 2, y / 3) {
            (2, _) | (_, 2) => BLUE,
            (0, 0) => clear_pixel,
            (column, row) => colors[((1 - row) * 2 + column) as usize],
        });
    }
}

unsafe fn depth_and_stencil_pixels() {
    clear(BLUE);
    gl::ClearBufferfi(gl::DEPTH_STENCIL, 0, 0.5, 0);
    gl::Enable(gl::DEPTH_TEST);
    gl::DrawPixels(2, 1, gl::DEPTH_COMPONENT, gl::FLOAT, [0.2f32, 0.8].as_ptr().cast());
    expect_pattern([0, 0, 2, 1], |x, _| if x == 0 { WHITE } else { BLUE });
    assert_eq!(read_as::<u8>([0, 0, 1, 1], gl::DEPTH_COMPONENT, gl::UNSIGNED_BYTE), [51]);
    for (mask, given, stored) in [(0xff, [0x12u8, 0x34], [0x12, 0x34]), (0x0f, [0xab, 0xcd], [0x1b, 0x3d])] {
        gl::StencilMask(mask);
        gl::DrawPixels(2, 1, gl::STENCIL_INDEX, gl::UNSIGNED_BYTE, given.as_ptr().cast());
        assert_eq!(read_as::<u8>([0, 0, 2, 1], gl::STENCIL_INDEX, gl::UNSIGNED_BYTE), stored);
    }
}

unsafe fn copies_may_overlap() {
    for red_scale in [1, 0] {
        draw_places();
        gl::UseProgram(0);
        gl::PixelTransferi(gl::RED_SCALE, red_scale);
        gl::WindowPos2i(3, 2);
        gl::CopyPixels(0, 0, 32, 32, gl::COLOR);
        gl::PixelTransferi(gl::RED_SCALE, 1);
        expect_pattern([3, 2, 32, 32], |x, y| place_color((x - 3) * red_scale, y - 2));
    }
}

unsafe fn pixels_pass_through_a_fragment_shader() {
    program("void main() { gl_Position = vec4(9); }", "void main() { gl_FragColor = gl_Color.bgra; }");
    draw_colors(2, &[RED, GREEN]);
    expect_pattern([0, 0, 2, 1], |x, _| if x == 0 { BLUE } else { GREEN });
}
