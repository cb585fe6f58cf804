//! Long runs of small draws from buffers, which a driver may join into one.

use super::merging::{CELLS, cell_color, cells, expect_cells};
use crate::kit::*;

crate::scenarios! {
    Core: strips_and_fans_keep_their_faces_and_colors, vertices_are_appended_between_small_draws,
        vertices_are_replaced_between_small_draws, small_draws_go_on_for_megabytes;
    Compatibility "GL_VERSION_3_3": draws_from_buffers_and_from_memory_alternate;
}

/// A place, and a colour.
type Vertex = [f32; 6];
const VERTEX_BYTES: usize = size_of::<Vertex>();
/// The room for one cell's vertices.
const ROOM: usize = 6;
const ROOM_BYTES: usize = ROOM * VERTEX_BYTES;

/// A cell's mode and vertices. Only those that provoke have its colour.
fn square(x: i32, y: i32) -> (u32, Vec<Vertex>) {
    let (mode, corners, provoking): (_, &[[i32; 2]], _) = match (x / 3 + y) % 3 {
        0 => (gl::TRIANGLE_STRIP, &[[0, 0], [1, 0], [0, 1], [1, 1]], [2, 3]),
        1 => (gl::TRIANGLE_FAN, &[[0, 0], [1, 0], [1, 1], [0, 1]], [2, 3]),
        _ => (gl::TRIANGLES, &[[0, 0], [1, 0], [0, 1], [0, 1], [1, 0], [1, 1]], [2, 5]),
    };
    let vertex = |(index, [right, up]): (usize, &[i32; 2])| {
        let [r, g, b, a] = floats(if provoking.contains(&index) { cell_color(x, y) } else { WHITE });
        let [x, y] = [x + right, y + up].map(|at| at as f32 * 2.0 / CELLS as f32 - 1.0);
        [x, y, r, g, b, a]
    };
    (mode, corners.iter().enumerate().map(vertex).collect())
}

unsafe fn set_arrays(start: *const std::ffi::c_void) {
    for (location, components, skip) in [(0, 2, 0), (1, 4, 8)] {
        let start = start.wrapping_byte_add(skip);
        gl::VertexAttribPointer(location, components, gl::FLOAT, gl::FALSE, VERTEX_BYTES as i32, start);
        gl::EnableVertexAttribArray(location);
    }
}

/// Readies a draw of flat, culled triangles from a buffer that has room for every cell, and gives that.
unsafe fn begin() -> u32 {
    program(
        "#version 330\nlayout(location = 0) in vec4 place; layout(location = 1) in vec4 given; flat out vec4 color;
        void main() { gl_Position = place; color = given; }",
        "#version 330\nflat in vec4 color; out vec4 result; void main() { result = color; }",
    );
    clear(NOTHING);
    gl::Enable(gl::CULL_FACE);
    let vertices = generate(gl::GenBuffers);
    gl::BindBuffer(gl::ARRAY_BUFFER, vertices);
    orphan();
    set_arrays(offset(0));
    vertices
}

unsafe fn begin_in_core() {
    gl::BindVertexArray(generate(gl::GenVertexArrays));
    begin();
}

unsafe fn orphan() {
    gl::BufferData(gl::ARRAY_BUFFER, (cells().count() * ROOM_BYTES) as isize, std::ptr::null(), gl::STREAM_DRAW);
}

unsafe fn write(room: usize, vertices: &[Vertex]) {
    let (start, length) = ((room * ROOM_BYTES) as isize, size_of_val(vertices) as isize);
    gl::BufferSubData(gl::ARRAY_BUFFER, start, length, vertices.as_ptr().cast());
}

unsafe fn write_all() {
    let rooms = cells().flat_map(|(x, y)| square(x, y).1.into_iter().cycle().take(ROOM));
    write(0, &rooms.collect::<Vec<_>>());
}

unsafe fn draw(room: usize, (mode, vertices): &(u32, Vec<Vertex>)) {
    gl::DrawArrays(*mode, (room * ROOM) as i32, vertices.len() as i32);
}

fn squares() -> impl Iterator<Item = (usize, (u32, Vec<Vertex>))> {
    cells().map(|(x, y)| square(x, y)).enumerate()
}

unsafe fn strips_and_fans_keep_their_faces_and_colors() {
    begin_in_core();
    write_all();
    squares().for_each(|(room, square)| draw(room, &square));
    expect_cells();
}

/// The buffer is orphaned on the way, and so is written again where a draw has just read.
unsafe fn vertices_are_appended_between_small_draws() {
    begin_in_core();
    for (cell, square) in squares() {
        let room = cell % 50;
        if room == 0 {
            orphan();
        }
        if cell / 25 % 3 == 1 {
            let access = gl::MAP_WRITE_BIT | gl::MAP_INVALIDATE_RANGE_BIT | gl::MAP_UNSYNCHRONIZED_BIT;
            let map = gl::MapBufferRange(gl::ARRAY_BUFFER, (room * ROOM_BYTES) as isize, ROOM_BYTES as isize, access);
            map.cast::<Vertex>().copy_from(square.1.as_ptr(), square.1.len());
            gl::UnmapBuffer(gl::ARRAY_BUFFER);
        } else {
            write(room, &square.1);
        }
        draw(room, &square);
    }
    expect_cells();
}

/// The writes rise through the buffer, as appends do, and then start again with no orphaning.
unsafe fn vertices_are_replaced_between_small_draws() {
    begin_in_core();
    for (cell, square) in squares() {
        write(cell % 7, &square.1);
        draw(cell % 7, &square);
    }
    expect_cells();

    clear(NOTHING);
    orphan();
    write_all();
    for (room, square) in squares() {
        draw(room, &square);
        write(room, &[[0.0; 6]; ROOM]);
    }
    expect_cells();
}

/// As indices, the draws between two cells' would take 12 KiB.
unsafe fn small_draws_go_on_for_megabytes() {
    begin_in_core();
    write_all();
    for (room, square) in squares() {
        draw(room, &square);
        // The first cell is a strip, so these face away.
        (0..1024).for_each(|_| gl::DrawArrays(gl::TRIANGLES, 1, 3));
    }
    expect_cells();
}

unsafe fn draws_from_buffers_and_from_memory_alternate() {
    let vertices = begin();
    write_all();
    for (room, square) in squares() {
        if room % 8 == 7 {
            gl::BindBuffer(gl::ARRAY_BUFFER, 0);
            set_arrays(square.1.as_ptr().cast());
            draw(0, &square);
            gl::BindBuffer(gl::ARRAY_BUFFER, vertices);
            set_arrays(offset(0));
        } else {
            draw(room, &square);
        }
    }
    expect_cells();
}
