//! Draws too large or too odd to be merged, from arrays that a driver must copy or decode for the device.

use super::merging::{CELLS, cell_color, cells, expect_cells, vertex_colors};
use crate::kit::*;

crate::scenarios! {
    Es3: small_elements_lie_far_apart;
    Compatibility "GL_VERSION_3_3": decoded_arrays_advance_by_instance;
}

const CORNERS: [[i32; 2]; 6] = [[0, 0], [1, 0], [1, 1], [0, 0], [1, 1], [0, 1]];

fn clip(cell: i32) -> f32 {
    (2 * cell - CELLS) as f32 / CELLS as f32
}

/// The suite also counts its bytes.
unsafe fn small_elements_lie_far_apart() {
    const STRIDE: usize = 64;
    const UNUSED: usize = 5;
    // The array ends where its last element does.
    let spread = |element: &dyn Fn((i32, i32), [i32; 2]) -> Vec<u8>| {
        let mut array = Vec::new();
        for (index, bytes) in cells().flat_map(|cell| CORNERS.map(|corner| element(cell, corner))).enumerate() {
            array.resize((UNUSED + index) * STRIDE, 0x55);
            array.extend(bytes);
        }
        array
    };
    vertex_colors("vec4", "given");
    gl::EnableVertexAttribArray(1);
    let positions = spread(&|(x, y), [right, up]| [x + right, y + up].map(|at| clip(at).to_ne_bytes()).concat());
    gl::VertexAttribPointer(0, 2, gl::FLOAT, gl::FALSE, STRIDE as i32, positions.as_ptr().cast());
    for ty in [gl::UNSIGNED_BYTE, gl::UNSIGNED_SHORT, gl::FLOAT] {
        let encode = |&value: &u8| match ty {
            gl::UNSIGNED_BYTE => vec![value],
            gl::UNSIGNED_SHORT => vec![value, value],
            _ => (f32::from(value) / 255.0).to_ne_bytes().into(),
        };
        for count in [3, 4] {
            let colors = spread(&|(x, y), _| cell_color(x, y)[..count].iter().flat_map(encode).collect());
            gl::VertexAttribPointer(1, count as i32, ty, gl::TRUE, STRIDE as i32, colors.as_ptr().cast());
            clear(RED);
            gl::DrawArrays(gl::TRIANGLES, UNUSED as i32, 6 * CELLS * CELLS);
            expect_cells();
        }
    }
}

unsafe fn decoded_arrays_advance_by_instance() {
    program(
        "#version 330\nin vec2 position; layout(location = 1) in vec2 place; layout(location = 2) in vec4 given;
        out vec4 color; void main() { gl_Position = vec4(position + place, 0, 1); color = given; }",
        "#version 330\nin vec4 color; out vec4 result; void main() { result = color; }",
    );
    // Each cell is two instances, side by side, of one colour.
    let half = CORNERS.map(|[right, up]| [right as f32, 2.0 * up as f32].map(|at| at / CELLS as f32));
    let places = cells().flat_map(|(x, y)| [0.0, 1.0].map(|right| [clip(x) + right / CELLS as f32, clip(y)]));
    let places = Vec::from_iter(places.map(|place| place.map(f64::from)));
    let swapped = |[red, green, blue, alpha]: Color| [[blue, green, red, alpha], WHITE];
    let colors = Vec::from_iter(cells().map(|(x, y)| swapped(cell_color(x, y))));
    (0..3).for_each(|attribute| gl::EnableVertexAttribArray(attribute));
    (0..3).for_each(|attribute| gl::VertexAttribDivisor(attribute, attribute));
    gl::VertexAttribPointer(0, 2, gl::FLOAT, gl::FALSE, 0, half.as_ptr().cast());
    gl::VertexAttribPointer(1, 2, gl::DOUBLE, gl::FALSE, 0, places.as_ptr().cast());
    for (name, pointer) in [(0, colors.as_ptr().cast()), (buffer(gl::ARRAY_BUFFER, &colors), offset(0))] {
        gl::BindBuffer(gl::ARRAY_BUFFER, name);
        gl::VertexAttribPointer(2, gl::BGRA as i32, gl::UNSIGNED_BYTE, gl::TRUE, 8, pointer);
        clear(RED);
        gl::DrawArraysInstanced(gl::TRIANGLES, 0, 6, places.len() as i32);
        expect_cells();
    }
}
