//! Buffers, their maps, and objects that outlive their names or cross contexts.

use crate::kit::*;
use crate::rig::{Api, Rig};

crate::scenarios! {
    Es3: maps_keep_the_bytes_that_are_not_written, large_maps_reach_the_device, copies_between_buffers,
        wrong_buffer_calls_change_nothing, a_deleted_buffer_lives_while_an_array_uses_it,
        a_buffer_respecified_in_another_thread_is_seen, each_draw_keeps_what_was_streamed_for_it,
        a_streamed_block_follows_its_storage, a_new_buffer_takes_part_of_a_word;
    Core: every_buffer_target_can_be_mapped, a_coherent_map_is_seen_both_ways, buffers_are_cleared_by_texel;
}

const LEFT_HALF: [f32; 8] = [-1.0, -1.0, 0.0, -1.0, -1.0, 1.0, 0.0, 1.0];
const RIGHT_HALF: [f32; 8] = [0.0, -1.0, 1.0, -1.0, 0.0, 1.0, 1.0, 1.0];

/// The first `count` elements of the buffer bound to `target`.
pub unsafe fn contents<T: Clone>(target: u32, count: usize) -> Vec<T> {
    let mapped = gl::MapBufferRange(target, 0, (count * size_of::<T>()) as isize, gl::MAP_READ_BIT);
    assert!(!mapped.is_null(), "the buffer did not map");
    let copy = std::slice::from_raw_parts(mapped.cast::<T>(), count).to_vec();
    gl::UnmapBuffer(target);
    copy
}

/// Clears to red, and draws the strip at this offset of the bound array buffer in green.
unsafe fn draw_strip(at: usize) {
    clear(RED);
    set_color(flat_program(), GREEN);
    gl::VertexAttribPointer(0, 2, gl::FLOAT, gl::FALSE, 0, offset(at));
    gl::EnableVertexAttribArray(0);
    gl::DrawArrays(gl::TRIANGLE_STRIP, 0, 4);
}

/// Checks the two halves of the framebuffer.
#[track_caller]
pub unsafe fn expect_halves(left: Color, right: Color) {
    expect_pattern([0, 0, SIDE, SIDE], |x, _| if x < SIDE / 2 { left } else { right });
}

unsafe fn maps_keep_the_bytes_that_are_not_written() {
    buffer(gl::ARRAY_BUFFER, &[1u8, 2, 3, 4, 5, 6]);
    gl::MapBufferRange(gl::ARRAY_BUFFER, 1, 3, gl::MAP_WRITE_BIT).cast::<u8>().add(1).write(30);
    gl::UnmapBuffer(gl::ARRAY_BUFFER);
    gl::MapBufferRange(gl::ARRAY_BUFFER, 4, 2, gl::MAP_WRITE_BIT | gl::MAP_FLUSH_EXPLICIT_BIT).cast::<u8>().write(50);
    gl::FlushMappedBufferRange(gl::ARRAY_BUFFER, 0, 1);
    gl::UnmapBuffer(gl::ARRAY_BUFFER);
    assert_eq!(contents::<u8>(gl::ARRAY_BUFFER, 6), [1, 2, 30, 4, 50, 6]);
}

unsafe fn large_maps_reach_the_device() {
    const SIZE: usize = 9 << 20;
    buffer::<u8>(gl::ARRAY_BUFFER, &[]);
    gl::BufferData(gl::ARRAY_BUFFER, SIZE as isize, offset(0), gl::STREAM_DRAW);
    let mapped =
        gl::MapBufferRange(gl::ARRAY_BUFFER, 0, SIZE as isize, gl::MAP_WRITE_BIT | gl::MAP_INVALIDATE_BUFFER_BIT);
    mapped.cast::<[f32; 8]>().write(LEFT_HALF);
    mapped.byte_add(SIZE - 32).cast::<[f32; 8]>().write(RIGHT_HALF);
    gl::UnmapBuffer(gl::ARRAY_BUFFER);
    draw_strip(SIZE - 32);
    expect_halves(RED, GREEN);
    assert_eq!(contents::<f32>(gl::ARRAY_BUFFER, 8), LEFT_HALF);
}

unsafe fn copies_between_buffers() {
    buffer(gl::COPY_READ_BUFFER, &[LEFT_HALF, RIGHT_HALF]);
    buffer(gl::ARRAY_BUFFER, &LEFT_HALF);
    gl::CopyBufferSubData(gl::COPY_READ_BUFFER, gl::ARRAY_BUFFER, 32, 0, 32);
    draw_strip(0);
    expect_halves(RED, GREEN);
    assert_eq!(contents::<f32>(gl::ARRAY_BUFFER, 8), RIGHT_HALF);
}

unsafe fn wrong_buffer_calls_change_nothing() {
    buffer(gl::ARRAY_BUFFER, &LEFT_HALF);
    gl::BufferSubData(gl::ARRAY_BUFFER, 4, 32, RIGHT_HALF.as_ptr().cast());
    expect_error(gl::INVALID_VALUE);
    gl::BufferData(gl::ARRAY_BUFFER, 32, RIGHT_HALF.as_ptr().cast(), gl::FLOAT);
    expect_error(gl::INVALID_ENUM);
    gl::CopyBufferSubData(gl::ARRAY_BUFFER, gl::ARRAY_BUFFER, 0, 4, 16);
    expect_error(gl::INVALID_VALUE);
    assert!(gl::MapBufferRange(gl::ARRAY_BUFFER, 0, 32, gl::MAP_READ_BIT | gl::MAP_INVALIDATE_BUFFER_BIT).is_null());
    expect_error(gl::INVALID_OPERATION);
    gl::MapBufferRange(gl::ARRAY_BUFFER, 0, 32, gl::MAP_READ_BIT);
    draw_strip(0);
    expect_error(gl::INVALID_OPERATION);
    expect_everywhere(RED);
    gl::UnmapBuffer(gl::ARRAY_BUFFER);
    draw_strip(0);
    expect_halves(GREEN, RED);
}

unsafe fn a_deleted_buffer_lives_while_an_array_uses_it() {
    let array = generate(gl::GenVertexArrays);
    gl::BindVertexArray(array);
    let name = buffer(gl::ARRAY_BUFFER, &LEFT_HALF);
    draw_strip(0);
    gl::BindVertexArray(0);
    gl::DeleteBuffers(1, &name);
    assert_eq!((gl::IsBuffer(name), integer(gl::ARRAY_BUFFER_BINDING)), (gl::FALSE, 0));
    buffer(gl::ARRAY_BUFFER, &RIGHT_HALF);
    gl::BindVertexArray(array);
    clear(BLUE);
    gl::DrawArrays(gl::TRIANGLE_STRIP, 0, 4);
    expect_halves(GREEN, BLUE);
}

unsafe fn a_buffer_respecified_in_another_thread_is_seen() {
    let name = buffer(gl::ARRAY_BUFFER, &LEFT_HALF);
    draw_strip(0);
    gl::Finish();
    let share = egl::GetCurrentContext().expose_provenance();
    let other = std::thread::spawn(move || {
        let _rig = Rig::sharing(Api::Es3, std::ptr::with_exposed_provenance_mut(share));
        gl::BindBuffer(gl::ARRAY_BUFFER, name);
        gl::BufferData(gl::ARRAY_BUFFER, 64, [RIGHT_HALF; 2].as_ptr().cast(), gl::DYNAMIC_DRAW);
        gl::Finish();
    });
    other.join().expect("the other thread failed");
    gl::BindBuffer(gl::ARRAY_BUFFER, name);
    draw_strip(0);
    expect_halves(RED, GREEN);
}

unsafe fn every_buffer_target_can_be_mapped() {
    gl::BindVertexArray(generate(gl::GenVertexArrays));
    let targets = [
        gl::ARRAY_BUFFER,
        gl::ELEMENT_ARRAY_BUFFER,
        gl::PIXEL_PACK_BUFFER,
        gl::PIXEL_UNPACK_BUFFER,
        gl::COPY_READ_BUFFER,
        gl::COPY_WRITE_BUFFER,
        gl::UNIFORM_BUFFER,
        gl::TEXTURE_BUFFER,
        gl::TRANSFORM_FEEDBACK_BUFFER,
    ];
    for target in targets {
        buffer(target, &[target]);
        *gl::MapBuffer(target, gl::READ_WRITE).cast::<u32>() += 1;
        gl::UnmapBuffer(target);
        assert_eq!(contents::<u32>(target, 1), [target + 1]);
    }
}

unsafe fn a_coherent_map_is_seen_both_ways() {
    let access = gl::MAP_READ_BIT | gl::MAP_WRITE_BIT | gl::MAP_PERSISTENT_BIT | gl::MAP_COHERENT_BIT;
    gl::BindVertexArray(generate(gl::GenVertexArrays));
    gl::BindBuffer(gl::ARRAY_BUFFER, generate(gl::GenBuffers));
    gl::BufferStorage(gl::ARRAY_BUFFER, 64, offset(0), access);
    let mapped = gl::MapBufferRange(gl::ARRAY_BUFFER, 0, 64, access).cast::<[f32; 8]>();
    for (corners, left, right) in [(LEFT_HALF, GREEN, RED), (RIGHT_HALF, RED, GREEN)] {
        mapped.write(corners);
        draw_strip(0);
        expect_halves(left, right);
    }
    gl::CopyBufferSubData(gl::ARRAY_BUFFER, gl::ARRAY_BUFFER, 0, 32, 32);
    gl::Finish();
    assert_eq!(mapped.add(1).read(), RIGHT_HALF);
}

unsafe fn buffers_are_cleared_by_texel() {
    buffer(gl::ARRAY_BUFFER, &[7u8; 6]);
    gl::ClearBufferSubData(gl::ARRAY_BUFFER, gl::RG8, 2, 4, gl::RG, gl::FLOAT, [1.0f32, 0.2].as_ptr().cast());
    assert_eq!(contents::<u8>(gl::ARRAY_BUFFER, 6), [7, 7, 255, 51, 255, 51]);
}

/// The strip that covers one column of pixels.
pub fn column_strip(x: i32) -> [f32; 8] {
    let [left, right] = [x, x + 1].map(|x| 2.0 * x as f32 / SIDE as f32 - 1.0);
    [left, -1.0, right, -1.0, left, 1.0, right, 1.0]
}

/// Each column comes from the next of four places in a buffer, which then starts again with or without new storage.
unsafe fn each_draw_keeps_what_was_streamed_for_it() {
    let program = flat_program();
    let color = |x| if x % 3 == 0 { GREEN } else { BLUE };
    for usage in [gl::STREAM_DRAW, gl::DYNAMIC_DRAW] {
        for (maps, orphaned_columns) in [(true, SIDE), (false, SIDE), (false, SIDE / 2), (false, 1)] {
            buffer::<u8>(gl::ARRAY_BUFFER, &[]);
            gl::VertexAttribPointer(0, 2, gl::FLOAT, gl::FALSE, 0, offset(0));
            gl::EnableVertexAttribArray(0);
            clear(RED);
            for x in 0..SIDE {
                let (place, strip) = (x % 4, column_strip(x));
                if place == 0 && x < orphaned_columns {
                    gl::BufferData(gl::ARRAY_BUFFER, 4 * 32, offset(0), usage);
                }
                if maps {
                    let access = gl::MAP_WRITE_BIT | gl::MAP_INVALIDATE_RANGE_BIT | gl::MAP_UNSYNCHRONIZED_BIT;
                    gl::MapBufferRange(gl::ARRAY_BUFFER, 32 * place as isize, 32, access)
                        .cast::<[f32; 8]>()
                        .write(strip);
                    gl::UnmapBuffer(gl::ARRAY_BUFFER);
                } else {
                    gl::BufferSubData(gl::ARRAY_BUFFER, 32 * place as isize, 32, strip.as_ptr().cast());
                }
                set_color(program, color(x));
                gl::DrawArrays(gl::TRIANGLE_STRIP, 4 * place, 4);
            }
            expect_pattern([0, 0, SIDE, SIDE], |x, _| color(x));
            // A copy by the device leaves the bytes only with the server.
            gl::CopyBufferSubData(gl::ARRAY_BUFFER, gl::ARRAY_BUFFER, 3 * 32, 0, 32);
            assert_eq!(contents::<[f32; 8]>(gl::ARRAY_BUFFER, 4), [1, 3, 2, 1].map(|back| column_strip(SIDE - back)));
        }
    }
}

/// The block is bound once, and each draw picks the element that was appended for it.
unsafe fn a_streamed_block_follows_its_storage() {
    let program = program(
        "#version 300 es
        layout(location = 0) in vec2 corner; layout(location = 1) in float place; flat out int chosen;
        void main() { gl_Position = vec4(corner, 0, 1); chosen = int(place); }",
        "#version 300 es
        precision highp float; layout(std140) uniform Colors { vec4 colors[4]; }; flat in int chosen; out vec4 color;
        void main() { color = colors[chosen]; }",
    );
    gl::UseProgram(program);
    buffer(gl::ARRAY_BUFFER, &(0..SIDE).map(column_strip).collect::<Vec<_>>());
    gl::VertexAttribPointer(0, 2, gl::FLOAT, gl::FALSE, 0, offset(0));
    gl::EnableVertexAttribArray(0);
    gl::BindBufferBase(gl::UNIFORM_BUFFER, 0, generate(gl::GenBuffers));
    let color = |x: i32| [RED, GREEN, BLUE][x as usize % 3];
    for x in 0..SIDE {
        if x % 4 == 0 {
            gl::BufferData(gl::UNIFORM_BUFFER, 4 * 16, offset(0), gl::STREAM_DRAW);
        }
        gl::BufferSubData(gl::UNIFORM_BUFFER, x as isize % 4 * 16, 16, floats(color(x)).as_ptr().cast());
        gl::VertexAttrib1f(1, (x % 4) as f32);
        gl::DrawArrays(gl::TRIANGLE_STRIP, 4 * x, 4);
    }
    expect_pattern([0, 0, SIDE, SIDE], |x, _| color(x));
}

unsafe fn a_new_buffer_takes_part_of_a_word() {
    let mut floats = [0.0_f32; 300];
    floats[7] = LEFT_HALF[7];
    buffer(gl::ARRAY_BUFFER, &floats);
    gl::BufferSubData(gl::ARRAY_BUFFER, 0, 30, LEFT_HALF.as_ptr().cast());
    gl::VertexAttribPointer(0, 2, gl::FLOAT, gl::FALSE, 0, offset(0));
    gl::EnableVertexAttribArray(0);
    clear(BLUE);
    set_color(flat_program(), GREEN);
    gl::DrawArrays(gl::TRIANGLE_STRIP, 0, 4);
    expect_pattern([0, 0, SIDE, SIDE], |x, _| if x < SIDE / 2 { GREEN } else { BLUE });
}
