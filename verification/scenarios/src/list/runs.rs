//! Long runs of calls that answer nothing, which a driver may leave to another thread.

use std::{
    ffi::{c_char, c_void},
    sync::{
        Barrier,
        atomic::{AtomicUsize, Ordering},
    },
};

use crate::{
    kit::*,
    rig::{Api, Rig},
};

crate::scenarios! {
    Es3: memory_is_read_before_a_call_returns, client_arrays_are_read_at_the_draw, uploads_follow_the_unpack_state,
        the_first_error_of_a_run_is_kept, fences_in_a_run_are_real, a_program_keeps_its_own_units;
    Es3: each_array_keeps_its_own_indices, a_refused_bind_changes_no_array, queries_follow_a_run,
        messages_of_a_run_reach_the_callback, a_synchronous_callback_is_never_late;
    Compatibility: a_client_array_can_come_back_into_use, nothing_is_bound_within_a_primitive;
    Bare: a_new_context_sees_a_flushed_run, contexts_take_turns_by_flushing;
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

/// A vertex array that has the corners of every column, and no indices.
unsafe fn array_of_columns() -> u32 {
    let array = generate(gl::GenVertexArrays);
    gl::BindVertexArray(array);
    buffer(gl::ARRAY_BUFFER, &(0..SIDE).map(column).collect::<Vec<_>>());
    gl::VertexAttribPointer(0, 2, gl::FLOAT, gl::FALSE, 0, offset(0));
    gl::EnableVertexAttribArray(0);
    array
}

/// Draws a column by indices in the program's memory, which are gone when the call has returned.
unsafe fn draw_by_own_indices(x: i32) {
    let mut indices = [0, 1, 2, 3].map(|corner| 4 * x as u16 + corner);
    gl::DrawElements(gl::TRIANGLE_STRIP, 4, gl::UNSIGNED_SHORT, indices.as_ptr().cast());
    (&raw mut indices).write_volatile([0; 4]);
}

/// The offsets are large enough to pass for addresses.
unsafe fn each_array_keeps_its_own_indices() {
    const STEP: usize = 8 << 10;
    let location = uniform(flat_program(), "color");
    let (without, with) = (array_of_columns(), array_of_columns());
    let index = |at: usize| (4 * (at / STEP) + at % 4) as u16;
    let indices = buffer(gl::ELEMENT_ARRAY_BUFFER, &(0..SIDE as usize * STEP).map(index).collect::<Vec<_>>());
    warm_up();
    for x in 0..SIDE {
        gl::Uniform4fv(location, 1, floats(shade(x)).as_ptr());
        gl::BindVertexArray(if x % 2 == 0 { with } else { without });
        match x {
            40 => gl::BindBuffer(gl::ELEMENT_ARRAY_BUFFER, 0),
            44 => gl::BindBuffer(gl::ELEMENT_ARRAY_BUFFER, indices),
            50 => gl::DeleteBuffers(1, &indices),
            _ => {}
        }
        if x % 2 == 0 && matches!(x, ..40 | 44..50) {
            gl::DrawElements(gl::TRIANGLE_STRIP, 4, gl::UNSIGNED_SHORT, offset(2 * STEP * x as usize));
        } else {
            draw_by_own_indices(x);
        }
    }
    expect_pattern([0, 0, SIDE, SIDE], |x, _| shade(x));
}

unsafe fn a_refused_bind_changes_no_array() {
    set_color(flat_program(), GREEN);
    let deleted = array_of_columns();
    buffer(gl::ELEMENT_ARRAY_BUFFER, &[0_u16; 4]);
    let kept = array_of_columns();
    warm_up();
    gl::DeleteVertexArrays(1, &deleted);
    gl::BindVertexArray(deleted);
    assert_eq!(integer(gl::VERTEX_ARRAY_BINDING) as u32, kept);
    (0..SIDE).for_each(|x| draw_by_own_indices(x));
    expect_error(gl::INVALID_OPERATION);
    expect_everywhere(GREEN);
}

unsafe fn queries_follow_a_run() {
    let (programs, array) = ([flat_program(), flat_program()], array_of_columns());
    let framebuffer = generate(gl::GenFramebuffers);
    let expect = |name, value: u32| {
        assert_eq!(integer(name) as u32, value, "{name:#x}");
        warm_up();
        assert_eq!(integer(name) as u32, value, "{name:#x}, later");
    };
    warm_up();
    for (unit, program) in [gl::TEXTURE3, gl::TEXTURE0 - 1].into_iter().zip([programs[0], programs[1] + 100]) {
        gl::ActiveTexture(unit);
        expect(gl::ACTIVE_TEXTURE, gl::TEXTURE3);
        gl::UseProgram(program);
        expect(gl::CURRENT_PROGRAM, programs[0]);
    }
    for alignment in [2, 3] {
        gl::PixelStorei(gl::UNPACK_ALIGNMENT, alignment);
        expect(gl::UNPACK_ALIGNMENT, 2);
    }
    gl::BindBuffer(gl::ARRAY_BUFFER, 77);
    expect(gl::ARRAY_BUFFER_BINDING, 77);
    gl::DeleteBuffers(1, &77);
    expect(gl::ARRAY_BUFFER_BINDING, 0);
    gl::BindFramebuffer(gl::FRAMEBUFFER, framebuffer);
    expect(gl::FRAMEBUFFER_BINDING, framebuffer);
    gl::DeleteFramebuffers(1, &framebuffer);
    expect(gl::FRAMEBUFFER_BINDING, 0);
    gl::DeleteVertexArrays(1, &array);
    expect(gl::VERTEX_ARRAY_BINDING, 0);
    while gl::GetError() != gl::NO_ERROR {}
}

unsafe fn count_messages_in(count: &AtomicUsize) {
    unsafe extern "C" fn note(_: u32, _: u32, _: u32, _: u32, _: i32, _: *const c_char, count: *mut c_void) {
        (*count.cast::<AtomicUsize>()).fetch_add(1, Ordering::Relaxed);
    }
    gl::Enable(gl::DEBUG_OUTPUT);
    gl::DebugMessageCallback(note as *mut c_void, std::ptr::from_ref(count).cast_mut().cast());
}

unsafe fn messages_of_a_run_reach_the_callback() {
    let (first, second) = (AtomicUsize::new(0), AtomicUsize::new(0));
    for count in [&first, &second] {
        count_messages_in(count);
        warm_up();
        gl::LineWidth(-1.0);
        warm_up();
    }
    gl::Finish();
    gl::Disable(gl::DEBUG_OUTPUT);
    assert_eq!([first, second].map(AtomicUsize::into_inner), [1, 1]);
    expect_error(gl::INVALID_VALUE);
}

unsafe fn a_synchronous_callback_is_never_late() {
    let count = AtomicUsize::new(0);
    count_messages_in(&count);
    warm_up();
    gl::Enable(gl::DEBUG_OUTPUT_SYNCHRONOUS);
    for errors in 1..=2 {
        gl::LineWidth(-1.0);
        assert_eq!(count.load(Ordering::Relaxed), errors);
        warm_up();
    }
    gl::Disable(gl::DEBUG_OUTPUT);
    expect_error(gl::INVALID_VALUE);
}

/// The array is switched on in each way that there is.
unsafe fn a_client_array_can_come_back_into_use() {
    let mut corners = [0.0; 8];
    gl::VertexPointer(2, gl::FLOAT, 0, (&raw const corners).cast());
    gl::EnableClientState(gl::VERTEX_ARRAY);
    (0..4).for_each(|_| gl::PushClientAttrib(gl::CLIENT_VERTEX_ARRAY_BIT));
    let array = generate(gl::GenVertexArrays);
    for x in 0..12 {
        if x % 3 == 0 {
            gl::BindVertexArray(array)
        } else {
            gl::DisableClientState(gl::VERTEX_ARRAY)
        }
        gl::Finish();
        warm_up();
        match x % 3 {
            0 => gl::BindVertexArray(0),
            1 => gl::EnableClientState(gl::VERTEX_ARRAY),
            _ => gl::PopClientAttrib(),
        }
        gl::Color4ubv(shade(x).as_ptr());
        (&raw mut corners).write_volatile(column(x));
        gl::DrawArrays(gl::TRIANGLE_STRIP, 0, 4);
        (&raw mut corners).write_volatile([0.0; 8]);
    }
    expect_pattern([0, 0, 12, SIDE], |x, _| shade(x));
}

unsafe fn nothing_is_bound_within_a_primitive() {
    let stored = buffer(gl::ARRAY_BUFFER, &[0.0_f32; 8]);
    gl::BindBuffer(gl::ARRAY_BUFFER, 0);
    gl::EnableClientState(gl::VERTEX_ARRAY);
    warm_up();
    gl::Begin(gl::POINTS);
    gl::BindBuffer(gl::ARRAY_BUFFER, stored);
    gl::End();
    let mut corners = column(0);
    gl::VertexPointer(2, gl::FLOAT, 0, (&raw const corners).cast());
    gl::DrawArrays(gl::TRIANGLE_STRIP, 0, 4);
    (&raw mut corners).write_volatile([0.0; 8]);
    expect_error(gl::INVALID_OPERATION);
    expect_pixel(0, 0, WHITE);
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

/// Two threads copy a texel back and forth, each time to the next place, with long runs in between.
unsafe fn contexts_take_turns_by_flushing() {
    const TURNS: i32 = 8;
    let rig = Rig::new(Api::Es3);
    let texture = texture_2d(TURNS + 1, 1, &std::array::from_fn::<_, { TURNS as usize + 1 }, _>(|x| shade(x as i32)));
    gl::Finish();
    let between_turns = Barrier::new(2);
    let play = |first_turn| {
        gl::BindFramebuffer(gl::FRAMEBUFFER, generate(gl::GenFramebuffers));
        for turn in 0..TURNS {
            if turn % 2 == first_turn {
                gl::FramebufferTexture2D(gl::FRAMEBUFFER, gl::COLOR_ATTACHMENT0, gl::TEXTURE_2D, texture, 0);
                gl::BindTexture(gl::TEXTURE_2D, texture);
                // The one whose copy comes early would overtake the one whose copy comes late.
                (0..4 * first_turn).for_each(|_| warm_up());
                gl::CopyTexSubImage2D(gl::TEXTURE_2D, 0, turn + 1, 0, turn, 0, 1, 1);
                warm_up();
                gl::Flush();
            }
            between_turns.wait();
        }
    };
    let play_beside = |rig: &Rig| {
        let _own = Rig::sharing(Api::Es3, rig.context);
        play(1);
    };
    std::thread::scope(|scope| {
        scope.spawn(|| play_beside(&rig));
        play(0);
    });
    gl::FramebufferTexture2D(gl::FRAMEBUFFER, gl::COLOR_ATTACHMENT0, gl::TEXTURE_2D, texture, 0);
    expect_rectangle([0, 0, TURNS + 1, 1], shade(0));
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
