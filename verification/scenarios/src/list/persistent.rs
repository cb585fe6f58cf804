//! Buffers that stay mapped while the device uses them.

use super::buffers::column_strip;
use crate::image_kit::*;
use crate::kit::*;

crate::scenarios! {
    Es3: each_draw_sees_its_own_vertices, the_device_writes_to_a_map, a_new_map_waits_for_earlier_writes,
        a_large_map_changes_little, the_device_writes_to_a_large_map, many_maps_come_and_go,
        one_ring_holds_vertices_indices_and_blocks, a_map_that_only_reads_follows_its_fences,
        a_value_that_the_device_replaced_can_be_written_again, explicit_flushes_are_seen,
        a_read_of_pixels_stands_for_a_fence, draws_with_no_call_between_them_follow_their_ring;
    Core "GL_ARB_buffer_storage": a_buffer_texture_sees_a_map;
    Core "GL_ARB_multi_draw_indirect": indirect_draws_see_their_maps;
    Core "GL_ARB_indirect_parameters": a_count_of_draws_comes_from_a_map;
}

const LASTING: u32 = gl::MAP_READ_BIT | gl::MAP_WRITE_BIT | gl::MAP_PERSISTENT_BIT | gl::MAP_COHERENT_BIT;

/// A buffer of `data`, left bound and mapped.
unsafe fn mapped<'a, T>(target: u32, data: &[T]) -> (u32, &'a mut [T]) {
    let (name, size) = (generate(gl::GenBuffers), size_of_val(data) as isize);
    gl::BindBuffer(target, name);
    gl::BufferStorageEXT(target, size, data.as_ptr().cast(), LASTING | gl::DYNAMIC_STORAGE_BIT);
    let start = gl::MapBufferRange(target, 0, size, LASTING);
    assert!(!start.is_null(), "the buffer was not mapped");
    (name, std::slice::from_raw_parts_mut(start.cast(), data.len()))
}

unsafe fn await_fence() {
    let fence = gl::FenceSync(gl::SYNC_GPU_COMMANDS_COMPLETE, 0);
    assert_ne!(gl::ClientWaitSync(fence, gl::SYNC_FLUSH_COMMANDS_BIT, u64::MAX), gl::WAIT_FAILED);
    gl::DeleteSync(fence);
}

/// Draws the left half in red and then the right half in green, from the same place in a map of `length` floats.
unsafe fn draw_halves(length: usize) {
    let (program, (_, floats)) = (flat_program(), mapped(gl::ARRAY_BUFFER, &vec![0.0_f32; length]));
    gl::VertexAttribPointer(0, 2, gl::FLOAT, gl::FALSE, 0, offset(0));
    gl::EnableVertexAttribArray(0);
    clear(BLUE);
    for (left, color) in [(-1.0, RED), (0.0, GREEN)] {
        floats[..8].copy_from_slice(&[left, -1.0, left + 1.0, -1.0, left, 1.0, left + 1.0, 1.0]);
        set_color(program, color);
        gl::DrawArrays(gl::TRIANGLE_STRIP, 0, 4);
        await_fence();
    }
    expect_pattern([0, 0, SIDE, SIDE], |x, _| if x < SIDE / 2 { RED } else { GREEN });
}

unsafe fn each_draw_sees_its_own_vertices() {
    draw_halves(8);
}

/// Places follow on, jump about, and are written again once their draws are done.
unsafe fn draws_with_no_call_between_them_follow_their_ring() {
    const PLACES: usize = 4096;
    let (program, (_, ring)) = (flat_program(), mapped(gl::ARRAY_BUFFER, &vec![[0.0_f32; 8]; PLACES]));
    gl::VertexAttribPointer(0, 2, gl::FLOAT, gl::FALSE, 0, offset(0));
    gl::EnableVertexAttribArray(0);
    set_color(program, GREEN);
    clear(BLUE);
    for x in 0..SIDE {
        let place = [3000, 3001, 3002, 3003, 7, PLACES - 1, 3004, 3004][x as usize % 8];
        if x % 8 == 0 || x % 8 == 7 {
            await_fence();
        }
        ring[place] = column_strip(x);
        gl::DrawArrays(gl::TRIANGLE_STRIP, 4 * place as i32, 4);
    }
    expect_everywhere(GREEN);
}

/// The suite reads from the statistics what this sends.
unsafe fn a_large_map_changes_little() {
    draw_halves(1 << 20);
    gl::Flush();
}

unsafe fn the_device_writes_to_a_map() {
    write_through_the_device(4);
}

/// A device may refuse to share so much.
unsafe fn the_device_writes_to_a_large_map() {
    write_through_the_device(1 << 19);
}

unsafe fn a_read_of_pixels_stands_for_a_fence() {
    let pixels = mapped(gl::PIXEL_PACK_BUFFER, &[RED]).1;
    clear(GREEN);
    gl::ReadPixels(0, 0, 1, 1, gl::RGBA, gl::UNSIGNED_BYTE, offset(0).cast_mut());
    gl::BindBuffer(gl::PIXEL_PACK_BUFFER, 0);
    expect_pattern([0, 0, 1, 1], |_, _| GREEN);
    assert_eq!(pixels, [GREEN]);
}

unsafe fn write_through_the_device(length: usize) {
    let pixels = &mut mapped(gl::PIXEL_PACK_BUFFER, &vec![RED; length]).1[..4];
    pixels[3] = BLUE;
    clear(GREEN);
    gl::ReadPixels(0, 0, 2, 1, gl::RGBA, gl::UNSIGNED_BYTE, offset(4).cast_mut());
    await_fence();
    assert_eq!(pixels, [RED, GREEN, GREEN, BLUE]);

    buffer(gl::COPY_READ_BUFFER, &[WHITE]);
    gl::CopyBufferSubData(gl::COPY_READ_BUFFER, gl::PIXEL_PACK_BUFFER, 0, 0, 4);
    gl::BufferSubData(gl::PIXEL_PACK_BUFFER, 8, 4, BLACK.as_ptr().cast());
    gl::Finish();
    assert_eq!(pixels, [WHITE, GREEN, BLACK, BLUE]);
}

unsafe fn a_new_map_waits_for_earlier_writes() {
    mapped(gl::COPY_WRITE_BUFFER, &[1_u32, 2]);
    gl::UnmapBuffer(gl::COPY_WRITE_BUFFER);
    buffer(gl::COPY_READ_BUFFER, &[7_u32]);
    gl::CopyBufferSubData(gl::COPY_READ_BUFFER, gl::COPY_WRITE_BUFFER, 0, 4, 4);
    assert_eq!(*gl::MapBufferRange(gl::COPY_WRITE_BUFFER, 0, 8, gl::MAP_READ_BIT).cast::<[u32; 2]>(), [1, 7]);
}

/// More than a process usually has descriptors for.
unsafe fn many_maps_come_and_go() {
    let all: Vec<_> = (0..1500_u32).map(|index| mapped(gl::COPY_READ_BUFFER, &[index])).collect();
    let (_, sums) = mapped(gl::COPY_WRITE_BUFFER, &[0_u32; 3]);
    for (place, index) in [(0, 0), (4, 700), (8, 1499)] {
        gl::BindBuffer(gl::COPY_READ_BUFFER, all[index].0);
        gl::CopyBufferSubData(gl::COPY_READ_BUFFER, gl::COPY_WRITE_BUFFER, 0, place, 4);
    }
    all.iter().for_each(|(name, _)| gl::DeleteBuffers(1, name));
    gl::Finish();
    assert_eq!(sums, [0, 700, 1499]);
}

/// The buffer is never bound to `GL_TEXTURE_BUFFER`.
unsafe fn a_buffer_texture_sees_a_map() {
    let (name, texels) = mapped(gl::COPY_WRITE_BUFFER, &[BLACK]);
    gl::BindTexture(gl::TEXTURE_BUFFER, generate(gl::GenTextures));
    gl::TexBuffer(gl::TEXTURE_BUFFER, gl::RGBA8, name);
    for color in [RED, GREEN] {
        texels[0] = color;
        show("samplerBuffer", "texelFetch(image, 0)");
        expect_everywhere(color);
    }
}

/// A zeroed buffer of `length` elements, left bound and mapped with just this access.
unsafe fn mapped_for<'a, T>(target: u32, length: usize, access: u32) -> &'a mut [T] {
    let size = length * size_of::<T>();
    gl::BindBuffer(target, generate(gl::GenBuffers));
    gl::BufferStorageEXT(target, size as isize, vec![0_u8; size].as_ptr().cast(), access & LASTING);
    std::slice::from_raw_parts_mut(gl::MapBufferRange(target, 0, size as isize, access).cast(), length)
}

/// Each draw's part is written just before it, and each lap writes the same places again.
unsafe fn one_ring_holds_vertices_indices_and_blocks() {
    #[derive(Clone, Copy)]
    #[repr(C)]
    struct Part {
        color: [f32; 4],
        indices: [u32; 4],
        corners: [f32; 8],
        /// Up to the largest alignment that a block may need.
        padding: [u8; 192],
    }
    fragment_program(
        "layout(std140) uniform Block { highp vec4 tint; }; out highp vec4 color; void main() { color = tint; }",
    );
    let blank = Part { color: [0.0; 4], indices: [0; 4], corners: [0.0; 8], padding: [0; _] };
    let (name, ring) = mapped(gl::ARRAY_BUFFER, &[blank; SIDE as usize]);
    gl::BindBuffer(gl::ELEMENT_ARRAY_BUFFER, name);
    gl::VertexAttribPointer(0, 2, gl::FLOAT, gl::FALSE, 0, offset(0));
    gl::EnableVertexAttribArray(0);
    for lap in 0..3 {
        let color = |x: i32| [RED, GREEN, BLUE][(x + lap) as usize % 3];
        clear(WHITE);
        for (place, part) in ring.iter_mut().enumerate() {
            let (x, first) = ((place as i32 + lap) % SIDE, 32 * place as u32 + 4);
            *part = Part {
                color: floats(color(x)),
                indices: [0, 1, 2, 3].map(|it| first + it),
                corners: column_strip(x),
                ..blank
            };
            gl::BindBufferRange(gl::UNIFORM_BUFFER, 0, name, 256 * place as isize, 16);
            gl::DrawElements(gl::TRIANGLE_STRIP, 4, gl::UNSIGNED_INT, offset(256 * place + 16));
        }
        expect_pattern([0, 0, SIDE, SIDE], |x, _| color(x));
    }
}

unsafe fn a_map_that_only_reads_follows_its_fences() {
    let pixels = mapped_for::<Color>(gl::PIXEL_PACK_BUFFER, 2, LASTING & !gl::MAP_WRITE_BIT);
    let mut expected = [NOTHING; 2];
    for (round, color) in [RED, GREEN, BLUE].into_iter().enumerate() {
        clear(color);
        gl::ReadPixels(0, 0, 1, 1, gl::RGBA, gl::UNSIGNED_BYTE, offset(round % 2 * 4).cast_mut());
        await_fence();
        expected[round % 2] = color;
        assert_eq!(pixels, expected);
    }
}

/// As a program does that resets a counter in each frame.
unsafe fn a_value_that_the_device_replaced_can_be_written_again() {
    let pixel = mapped_for::<Color>(gl::PIXEL_PACK_BUFFER, 1, LASTING & !gl::MAP_READ_BIT);
    buffer(gl::COPY_WRITE_BUFFER, &[WHITE]);
    clear(GREEN);
    for _ in 0..2 {
        pixel[0] = RED;
        gl::CopyBufferSubData(gl::PIXEL_PACK_BUFFER, gl::COPY_WRITE_BUFFER, 0, 0, 4);
        gl::ReadPixels(0, 0, 1, 1, gl::RGBA, gl::UNSIGNED_BYTE, offset(0).cast_mut());
        await_fence();
        assert_eq!(super::buffers::contents::<Color>(gl::COPY_WRITE_BUFFER, 1), [RED]);
    }
}

unsafe fn explicit_flushes_are_seen() {
    set_color(flat_program(), GREEN);
    let access = gl::MAP_WRITE_BIT | gl::MAP_PERSISTENT_BIT | gl::MAP_FLUSH_EXPLICIT_BIT;
    let strips = mapped_for::<[f32; 8]>(gl::ARRAY_BUFFER, SIDE as usize, access);
    gl::VertexAttribPointer(0, 2, gl::FLOAT, gl::FALSE, 0, offset(0));
    gl::EnableVertexAttribArray(0);
    clear(RED);
    for x in 0..SIDE {
        strips[x as usize] = column_strip(x);
        gl::FlushMappedBufferRange(gl::ARRAY_BUFFER, 32 * x as isize, 32);
        gl::DrawArrays(gl::TRIANGLE_STRIP, 4 * x, 4);
    }
    expect_everywhere(GREEN);
}

/// Binds maps of strips and of commands, and fills them to draw the first eight even columns in green.
unsafe fn fill_commands() {
    set_color(flat_program(), GREEN);
    gl::BindVertexArray(generate(gl::GenVertexArrays));
    let strips = mapped(gl::ARRAY_BUFFER, &[[0.0; 8]; 8]).1;
    gl::VertexAttribPointer(0, 2, gl::FLOAT, gl::FALSE, 0, offset(0));
    gl::EnableVertexAttribArray(0);
    let commands = mapped(gl::DRAW_INDIRECT_BUFFER, &[[0_u32; 4]; 8]).1;
    for index in 0..8 {
        (strips[index], commands[index]) = (column_strip(2 * index as i32), [4, 1, 4 * index as u32, 0]);
    }
    clear(RED);
}

unsafe fn indirect_draws_see_their_maps() {
    fill_commands();
    gl::MultiDrawArraysIndirect(gl::TRIANGLE_STRIP, offset(0), 8, 0);
    expect_pattern([0, 0, SIDE, SIDE], |x, _| if x < 16 && x % 2 == 0 { GREEN } else { RED });
}

unsafe fn a_count_of_draws_comes_from_a_map() {
    fill_commands();
    mapped(gl::PARAMETER_BUFFER, &[0_u32; 2]).1[1] = 3;
    gl::MultiDrawArraysIndirectCountARB(gl::TRIANGLE_STRIP, offset(0), 4, 8, 0);
    expect_pattern([0, 0, SIDE, SIDE], |x, _| if x < 6 && x % 2 == 0 { GREEN } else { RED });
}
