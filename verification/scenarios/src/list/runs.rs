//! Long runs of calls that answer nothing, which a driver may leave to another thread.

use crate::{
    kit::*,
    rig::{Api, Rig},
};

crate::scenarios! {
    Es3: memory_is_read_before_a_call_returns, client_arrays_are_read_at_the_draw, uploads_follow_the_unpack_state,
        the_first_error_of_a_run_is_kept, fences_in_a_run_are_real, a_program_keeps_its_own_units;
    Bare: a_new_context_sees_a_flushed_run;
}

const SAMPLING: &str = "uniform sampler2D image; out vec4 result; void main() { result = texture(image, coordinate); }";

/// So many calls that a driver which counts them has made up its mind.
unsafe fn warm_up() {
    (0..4000).for_each(|step| gl::DepthFunc(if step % 2 == 0 { gl::LESS } else { gl::LEQUAL }));
}

/// The corners of one column of pixels.
fn column(x: i32) -> [f32; 8] {
    let [left, right] = [x, x + 1].map(|x| 2.0 * x as f32 / SIDE as f32 - 1.0);
    [left, -1.0, right, -1.0, left, 1.0, right, 1.0]
}

fn shade(x: i32) -> Color {
    [4 * x as u8, 255 - x as u8, 0, 255]
}

unsafe fn memory_is_read_before_a_call_returns() {
    let location = uniform(flat_program(), "color");
    buffer(gl::ARRAY_BUFFER, &column(0));
    gl::VertexAttribPointer(0, 2, gl::FLOAT, gl::FALSE, 0, offset(0));
    gl::EnableVertexAttribArray(0);
    warm_up();
    for x in 0..SIDE {
        let (mut corners, mut color) = (column(x), floats(shade(x)));
        match x % 2 {
            0 => gl::BufferData(gl::ARRAY_BUFFER, 32, corners.as_ptr().cast(), gl::STREAM_DRAW),
            _ => gl::BufferSubData(gl::ARRAY_BUFFER, 0, 32, corners.as_ptr().cast()),
        }
        gl::Uniform4fv(location, 1, color.as_ptr());
        (corners, color) = Default::default();
        std::hint::black_box((&corners, &color));
        gl::DrawArrays(gl::TRIANGLE_STRIP, 0, 4);
    }
    expect_pattern([0, 0, SIDE, SIDE], |x, _| shade(x));
}

unsafe fn client_arrays_are_read_at_the_draw() {
    let location = uniform(flat_program(), "color");
    gl::EnableVertexAttribArray(0);
    let columns: Vec<_> = (0..SIDE).map(column).collect();
    buffer(gl::ARRAY_BUFFER, &columns);
    gl::VertexAttribPointer(0, 2, gl::FLOAT, gl::FALSE, 0, offset(0));
    let (mut indices, mut corners) = ([0_u8; 4], [0.0; 8]);
    warm_up();
    for x in 0..SIDE / 2 {
        indices = [0, 1, 2, 3].map(|corner| 4 * x as u8 + corner);
        gl::Uniform4fv(location, 1, floats(shade(x)).as_ptr());
        gl::DrawElements(gl::TRIANGLE_STRIP, 4, gl::UNSIGNED_BYTE, indices.as_ptr().cast());
    }
    gl::BindBuffer(gl::ARRAY_BUFFER, 0);
    gl::VertexAttribPointer(0, 2, gl::FLOAT, gl::FALSE, 0, (&raw const corners).cast());
    warm_up();
    for x in SIDE / 2..SIDE {
        (&raw mut corners).write_volatile(column(x));
        gl::Uniform4fv(location, 1, floats(shade(x)).as_ptr());
        gl::DrawArrays(gl::TRIANGLE_STRIP, 0, 4);
    }
    std::hint::black_box(&indices);
    expect_pattern([0, 0, SIDE, SIDE], |x, _| shade(x));
}

/// Each column of a texture comes in one of four layouts.
unsafe fn uploads_follow_the_unpack_state() {
    fragment_program(SAMPLING);
    texture_2d(SIDE, 2, &[]);
    let shades: Vec<_> = (0..SIDE).flat_map(|x| [shade(x); 2]).collect();
    let source = buffer(gl::PIXEL_UNPACK_BUFFER, &shades);
    gl::BindBuffer(gl::PIXEL_UNPACK_BUFFER, 0);
    let upload = |x, texels| gl::TexSubImage2D(gl::TEXTURE_2D, 0, x, 0, 1, 2, gl::RGBA, gl::UNSIGNED_BYTE, texels);
    for x in 0..SIDE {
        warm_up();
        let mut texels = [shade(x), if x % 4 == 0 { shade(x) } else { BLUE }, shade(x)];
        gl::PixelStorei(gl::UNPACK_ALIGNMENT, if x % 4 == 1 { 8 } else { 4 });
        gl::PixelStorei(gl::UNPACK_ROW_LENGTH, if x % 4 == 2 { 2 } else { 0 });
        gl::DepthFunc(gl::LESS);
        if x % 4 == 3 {
            gl::BindBuffer(gl::PIXEL_UNPACK_BUFFER, source);
            upload(x, offset(8 * x as usize));
            gl::BindBuffer(gl::PIXEL_UNPACK_BUFFER, 0);
        } else {
            upload(x, texels.as_ptr().cast());
        }
        (&raw mut texels).write_volatile([NOTHING; 3]);
    }
    draw_everywhere();
    expect_pattern([0, 0, SIDE, SIDE], |x, _| shade(x));
}

unsafe fn the_first_error_of_a_run_is_kept() {
    warm_up();
    gl::LineWidth(-1.0);
    warm_up();
    assert!(gl::FenceSync(gl::TRIANGLES, 0).is_null());
    expect_error(gl::INVALID_VALUE);
    assert_eq!(integer(gl::DEPTH_FUNC) as u32, gl::LEQUAL);
    // A driver may keep one error of each kind.
    gl::GetError();
}

unsafe fn fences_in_a_run_are_real() {
    let fence = |_| {
        warm_up();
        clear(GREEN);
        gl::FenceSync(gl::SYNC_GPU_COMMANDS_COMPLETE, 0)
    };
    for fence in (0..12).map(fence).collect::<Vec<_>>() {
        assert_ne!(gl::IsSync(fence), 0);
        let status = gl::ClientWaitSync(fence, gl::SYNC_FLUSH_COMMANDS_BIT, 60_000_000_000);
        assert!([gl::ALREADY_SIGNALED, gl::CONDITION_SATISFIED].contains(&status), "the wait gave {status:#x}");
        gl::DeleteSync(fence);
        assert_eq!(gl::IsSync(fence), 0);
    }
}

unsafe fn a_program_keeps_its_own_units() {
    for (unit, color) in [RED, GREEN].into_iter().enumerate() {
        gl::ActiveTexture(gl::TEXTURE0 + unit as u32);
        texture_2d(1, 1, &[color]);
    }
    let [first, second] = [(); 2].map(|()| fragment_program(SAMPLING));
    for (program, unit, color) in
        [(first, None, RED), (second, Some(1), GREEN), (first, None, RED), (first, Some(1), GREEN)]
    {
        gl::UseProgram(program);
        unit.inspect(|&unit| gl::Uniform1i(uniform(program, "image"), unit));
        draw_everywhere();
        expect_everywhere(color);
    }
}

/// Many programs count on a flush alone to order their contexts.
unsafe fn a_new_context_sees_a_flushed_run() {
    let rig = Rig::new(Api::Es3);
    let texture = texture_2d(1, 1, &[RED]);
    (0..8).for_each(|_| warm_up());
    gl::TexSubImage2D(gl::TEXTURE_2D, 0, 0, 0, 1, 1, gl::RGBA, gl::UNSIGNED_BYTE, GREEN.as_ptr().cast());
    gl::Flush();
    let look = |rig: &Rig| {
        let _own = Rig::sharing(Api::Es3, rig.context);
        gl::BindTexture(gl::TEXTURE_2D, texture);
        fragment_program(SAMPLING);
        draw_everywhere();
        expect_everywhere(GREEN);
    };
    std::thread::scope(|scope| drop(scope.spawn(|| look(&rig))));
}
