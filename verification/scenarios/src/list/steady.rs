//! Frames that repeat. The suite also reads their statistics.

use crate::kit::*;

crate::scenarios! {
    Es3: a_thousand_frames_of_clear_and_swap, frames_that_stream_and_change_state;
}

unsafe fn a_thousand_frames_of_clear_and_swap() {
    for frame in 0..1000 {
        clear([frame as u8, 0, 255, 255]);
        swap();
    }
    clear(GREEN);
    expect_everywhere(GREEN);
}

unsafe fn frames_that_stream_and_change_state() {
    let program = flat_program();
    let stream = buffer(gl::ARRAY_BUFFER, &[0u8; 32]);
    let texture = texture_2d(1, 1, &[RED]);
    for frame in 0..100u8 {
        clear(BLUE);
        gl::BindTexture(gl::TEXTURE_2D, texture);
        gl::TexSubImage2D(gl::TEXTURE_2D, 0, 0, 0, 1, 1, gl::RGBA, gl::UNSIGNED_BYTE, [frame; 4].as_ptr().cast());
        gl::BindBuffer(gl::ARRAY_BUFFER, stream);
        let mapped = gl::MapBufferRange(gl::ARRAY_BUFFER, 0, 32, gl::MAP_WRITE_BIT | gl::MAP_INVALIDATE_BUFFER_BIT);
        mapped.cast::<[f32; 8]>().write([-1.0, -1.0, 0.0, -1.0, -1.0, 1.0, 0.0, 1.0]);
        gl::UnmapBuffer(gl::ARRAY_BUFFER);
        gl::VertexAttribPointer(0, 2, gl::FLOAT, gl::FALSE, 0, offset(0));
        gl::EnableVertexAttribArray(0);
        (if frame % 2 == 0 { gl::Enable } else { gl::Disable })(gl::BLEND);
        set_color(program, [frame, 255, 0, 255]);
        gl::DrawArrays(gl::TRIANGLE_STRIP, 0, 4);
        expect_error(gl::NO_ERROR);
        gl::Flush();
    }
    expect_rectangle([0, 0, SIDE / 2, SIDE], [99, 255, 0, 255]);
    expect_rectangle([SIDE / 2, 0, SIDE / 2, SIDE], BLUE);
}
