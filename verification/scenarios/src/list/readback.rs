//! Pixels and results that the device writes to buffers, and that the program reads later.

use super::buffers::{column_strip, contents};
use crate::kit::*;

crate::scenarios! {
    Es3: a_ring_of_pack_buffers_keeps_each_frame, a_pack_buffer_keeps_what_else_was_written,
        large_reads_are_exact;
    Core: swapped_pixels_come_from_a_buffer, conditions_hold_each_draw, a_condition_holds_clears_and_ends;
    Core "GL_ARB_query_buffer_object": results_reach_a_buffer;
}

const WIDE: i32 = 512;
const WIDE_TEXELS: usize = (WIDE * WIDE) as usize;

fn shade(index: usize) -> Color {
    [index as u8, (index >> 8) as u8, (index >> 16) as u8, 255]
}

/// Binds a framebuffer of a large texture in which no two texels are alike.
unsafe fn wide_target() -> Vec<Color> {
    let texels: Vec<_> = (0..WIDE_TEXELS).map(shade).collect();
    let texture = texture_2d(WIDE, WIDE, &texels);
    gl::BindFramebuffer(gl::FRAMEBUFFER, generate(gl::GenFramebuffers));
    gl::FramebufferTexture2D(gl::FRAMEBUFFER, gl::COLOR_ATTACHMENT0, gl::TEXTURE_2D, texture, 0);
    texels
}

unsafe fn pack(side: i32, at: usize) {
    gl::ReadPixels(0, 0, side, side, gl::RGBA, gl::UNSIGNED_BYTE, offset(at).cast_mut());
}

/// The suite reads from the statistics how often this waits.
unsafe fn a_ring_of_pack_buffers_keeps_each_frame() {
    wide_target();
    let ring = [(); 3].map(|()| generate(gl::GenBuffers));
    for frame in 0..20 {
        clear(shade(frame));
        gl::BindBuffer(gl::PIXEL_PACK_BUFFER, ring[frame % 3]);
        if frame < 3 || frame % 2 == 0 {
            gl::BufferData(gl::PIXEL_PACK_BUFFER, 4 * 128 * 128, offset(0), gl::STREAM_READ);
        }
        pack(128, 0);
        gl::Flush();
        if let Some(earlier) = frame.checked_sub(2) {
            gl::BindBuffer(gl::PIXEL_PACK_BUFFER, ring[earlier % 3]);
            let pixels = contents::<Color>(gl::PIXEL_PACK_BUFFER, 128 * 128);
            assert!(pixels.iter().all(|&pixel| pixel == shade(earlier)), "frame {earlier} has other pixels");
        }
    }
}

/// The buffer's usage does not say that it will be read.
unsafe fn a_pack_buffer_keeps_what_else_was_written() {
    let mut expected = [WHITE; 4];
    buffer(gl::PIXEL_PACK_BUFFER, &expected);
    for round in 0..12 {
        let (packed, written) = (round % 4, (round + 1 + round / 4) % 4);
        clear(shade(round));
        pack(1, 4 * packed);
        expected[packed] = shade(round);
        if round % 3 == 1 {
            gl::BufferSubData(gl::PIXEL_PACK_BUFFER, 4 * written as isize, 4, BLUE.as_ptr().cast());
            expected[written] = BLUE;
        } else if round % 5 == 3 {
            let mapped = gl::MapBufferRange(gl::PIXEL_PACK_BUFFER, 0, 16, gl::MAP_READ_BIT | gl::MAP_WRITE_BIT);
            mapped.cast::<Color>().add(written).write(RED);
            gl::UnmapBuffer(gl::PIXEL_PACK_BUFFER);
            expected[written] = RED;
        }
        assert_eq!(contents::<Color>(gl::PIXEL_PACK_BUFFER, 4), expected, "in round {round}");
    }
}

unsafe fn large_reads_are_exact() {
    let texels = wide_target();
    assert!(read_rectangle([0, 0, WIDE, WIDE]) == texels);
    expect_pattern([3, 5, 401, 400], |x, y| shade((y * WIDE + x) as usize));
    gl::PixelStorei(gl::PACK_ROW_LENGTH, WIDE + 1);
    let mut spaced = vec![RED; WIDE_TEXELS + WIDE as usize];
    gl::ReadPixels(0, 0, WIDE, WIDE, gl::RGBA, gl::UNSIGNED_BYTE, spaced.as_mut_ptr().cast());
    let mut rows = spaced.chunks(WIDE as usize + 1).zip(texels.chunks(WIDE as usize));
    assert!(rows.all(|(read, row)| read.split_last() == Some((&RED, row))));
}

unsafe fn swapped_pixels_come_from_a_buffer() {
    const SENT: i32 = 300;
    wide_target();
    buffer(gl::PIXEL_UNPACK_BUFFER, &(0..(SENT * SENT) as usize).map(shade).collect::<Vec<_>>());
    gl::TexSubImage2D(gl::TEXTURE_2D, 0, 7, 9, SENT, SENT, gl::BGRA, gl::UNSIGNED_BYTE, offset(0));
    expect_pattern([0, 0, WIDE, WIDE], |x, y| {
        if !(7..7 + SENT).contains(&x) || !(9..9 + SENT).contains(&y) {
            return shade((y * WIDE + x) as usize);
        }
        let [blue, green, red, alpha] = shade(((y - 9) * SENT + x - 7) as usize);
        [red, green, blue, alpha]
    });
}

/// Binds a strip for each column, and one more that is out of sight.
unsafe fn bind_columns() {
    gl::BindVertexArray(generate(gl::GenVertexArrays));
    buffer(gl::ARRAY_BUFFER, &(0..=SIDE).map(column_strip).collect::<Vec<_>>());
    gl::VertexAttribPointer(0, 2, gl::FLOAT, gl::FALSE, 0, offset(0));
    gl::EnableVertexAttribArray(0);
}

unsafe fn draw_column(x: i32) {
    gl::DrawArrays(gl::TRIANGLE_STRIP, 4 * x, 4);
}

/// A query of a column that is drawn in red, or of nothing that shows.
unsafe fn query_column(target: u32, program: u32, x: Option<i32>) -> u32 {
    let query = generate(gl::GenQueries);
    set_color(program, RED);
    gl::BeginQuery(target, query);
    draw_column(x.unwrap_or(SIDE));
    gl::EndQuery(target);
    query
}

unsafe fn conditions_hold_each_draw() {
    let program = flat_program();
    bind_columns();
    let is_seen = |x: i32| x % 3 != 0;
    for (target, is_interleaved) in [(gl::ANY_SAMPLES_PASSED, false), (gl::SAMPLES_PASSED, true)] {
        let mode = |x| if x % 4 == 1 { gl::QUERY_WAIT_INVERTED } else { gl::QUERY_WAIT };
        let query = |x| query_column(target, program, is_seen(x).then_some(x));
        clear(RED);
        let earlier: Vec<_> = (0..SIDE).filter(|_| !is_interleaved).map(query).collect();
        for x in 0..SIDE {
            let query = earlier.get(x as usize).copied().unwrap_or_else(|| query(x));
            set_color(program, GREEN);
            gl::BeginConditionalRender(query, mode(x));
            draw_column(x);
            draw_column(x);
            gl::EndConditionalRender();
        }
        expect_pattern([0, 0, SIDE, SIDE], |x, _| if is_seen(x) == (mode(x) == gl::QUERY_WAIT) { GREEN } else { RED });
    }
}

unsafe fn a_condition_holds_clears_and_ends() {
    let program = flat_program();
    bind_columns();
    clear(BLUE);
    let query = query_column(gl::ANY_SAMPLES_PASSED, program, None);
    gl::BeginConditionalRender(query, gl::QUERY_WAIT);
    draw_column(0);
    gl::EndConditionalRender();
    draw_column(1);
    gl::BeginConditionalRender(query, gl::QUERY_WAIT);
    gl::DeleteQueries(1, &query);
    draw_column(2);
    clear(GREEN);
    draw_column(3);
    gl::EndConditionalRender();
    expect_pattern([0, 0, SIDE, SIDE], |x, _| if x == 1 { RED } else { BLUE });
}

unsafe fn results_reach_a_buffer() {
    let program = flat_program();
    bind_columns();
    buffer(gl::QUERY_BUFFER, &[7_u32; 6]);
    let queries = [(gl::SAMPLES_PASSED, Some(0)), (gl::ANY_SAMPLES_PASSED, Some(1)), (gl::SAMPLES_PASSED, None)];
    let [counted, any, none] = queries.map(|(target, x)| query_column(target, program, x));
    gl::GetQueryObjectui64v(counted, gl::QUERY_RESULT, offset(0).cast_mut().cast());
    gl::GetQueryObjectuiv(any, gl::QUERY_RESULT, offset(8).cast_mut().cast());
    gl::GetQueryObjectiv(none, gl::QUERY_RESULT, offset(16).cast_mut().cast());
    assert_eq!(contents::<u32>(gl::QUERY_BUFFER, 6), [SIDE as u32, 0, 1, 7, 0, 7]);
}
