//! Long runs of small draws, which a driver may merge: from client arrays, `glBegin` and display lists.

use super::buffers::expect_halves;
use crate::kit::*;

crate::scenarios! {
    Compatibility: small_draws_of_every_kind_have_their_own_matrices, lists_that_move_on_like_letters,
        moved_parts_match_those_from_buffers,
        small_draws_stay_in_order_with_uploads, a_few_vertices_from_large_arrays, lists_mix_modes_and_inherit_values,
        a_list_outlives_its_neighbours, current_values_survive_much_streaming,
        a_texture_of_another_format_changes_the_function, bitmaps_keep_their_colors_and_their_order,
        a_buffer_of_doubles_is_drawn_often_and_then_changed;
    Compatibility "GL_VERSION_3_3": primitives_are_numbered_by_draw;
    Es3: client_arrays_are_read_at_each_draw, vertices_from_client_arrays_keep_their_numbers,
        client_arrays_change_their_format_as_they_move;
}

/// The picture is a grid of this many cells each way.
pub const CELLS: i32 = 16;
const CELL: i32 = SIDE / CELLS;
const SQUARE: [[f32; 2]; 4] = [[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]];

pub fn cells() -> impl Iterator<Item = (i32, i32)> {
    (0..CELLS * CELLS).map(|cell| (cell % CELLS, cell / CELLS))
}

pub fn cell_color(x: i32, y: i32) -> Color {
    [(x * 16) as u8, (y * 16) as u8, ((x + y) % 2 * 255) as u8, 255]
}

pub unsafe fn expect_cells() {
    expect_pattern([0, 0, SIDE, SIDE], |x, y| cell_color(x / CELL, y / CELL));
}

unsafe fn view_cells() {
    gl::MatrixMode(gl::PROJECTION);
    gl::Ortho(0.0, CELLS.into(), 0.0, CELLS.into(), -8.0, 8.0);
    gl::MatrixMode(gl::MODELVIEW);
}

unsafe fn primitive(mode: u32, corners: &[[f32; 2]]) {
    gl::Begin(mode);
    corners.iter().for_each(|corner| gl::Vertex2fv(corner.as_ptr()));
    gl::End();
}

unsafe fn list(commands: impl FnOnce()) -> u32 {
    let list = gl::GenLists(1);
    gl::NewList(list, gl::COMPILE);
    commands();
    gl::EndList();
    list
}

unsafe fn small_draws_of_every_kind_have_their_own_matrices() {
    view_cells();
    let square = list(|| primitive(gl::QUADS, &SQUARE));
    gl::EnableClientState(gl::VERTEX_ARRAY);
    gl::VertexPointer(2, gl::FLOAT, 0, SQUARE.as_ptr().cast());
    for (x, y) in cells() {
        // The lower half moves by the model-view matrix, and the upper by the projection.
        gl::MatrixMode(if y < CELLS / 2 { gl::MODELVIEW } else { gl::PROJECTION });
        gl::PushMatrix();
        gl::Translatef(x as f32, y as f32, 0.0);
        gl::Color4ubv(cell_color(x, y).as_ptr());
        match x / 4 {
            0 => gl::CallList(square),
            1 => primitive(gl::POLYGON, &SQUARE),
            2 => gl::DrawArrays(gl::TRIANGLE_FAN, 0, 4),
            _ => gl::DrawElements(gl::QUAD_STRIP, 4, gl::UNSIGNED_BYTE, [0_u8, 1, 3, 2].as_ptr().cast()),
        }
        gl::PopMatrix();
    }
    expect_cells();
}

/// The suite also counts its records.
unsafe fn lists_that_move_on_like_letters() {
    view_cells();
    let letter = list(|| {
        primitive(gl::QUADS, &SQUARE);
        gl::Translatef(1.0, 0.0, 0.0);
    });
    for (x, y) in cells() {
        gl::Color4ubv(cell_color(x, y).as_ptr());
        gl::CallList(letter);
        if x == CELLS - 1 {
            gl::Translatef(-CELLS as f32, 1.0, 0.0);
        }
    }
    expect_cells();
}

/// Passes over the same geometry must give the same depths and colours, wherever it comes from.
unsafe fn moved_parts_match_those_from_buffers() {
    view_cells();
    [gl::LIGHTING, gl::LIGHT0, gl::RESCALE_NORMAL, gl::FOG, gl::DEPTH_TEST].into_iter().for_each(|it| gl::Enable(it));
    gl::Fogf(gl::FOG_DENSITY, 0.1);
    gl::Lightfv(gl::LIGHT0, gl::POSITION, [8.0, 8.0, 12.0, 1.0].as_ptr());
    let corners = [0, 1, 2, 0, 2, 3].map(|corner| SQUARE[corner]);
    let part = list(|| primitive(gl::TRIANGLES, &corners));
    buffer(gl::ARRAY_BUFFER, &corners);
    gl::EnableClientState(gl::VERTEX_ARRAY);
    gl::VertexPointer(2, gl::FLOAT, 0, offset(0));
    let picture = |draw: &dyn Fn()| {
        clear(RED);
        for (x, y) in cells() {
            gl::LoadIdentity();
            gl::Translatef(x as f32, y as f32, (x - y) as f32 / 3.0);
            gl::Rotatef((x * y) as f32 / 4.0, 1.0, 0.5, 0.0);
            gl::Scalef(0.9, 0.9, 0.9);
            draw();
        }
        read_rectangle([0, 0, SIDE, SIDE])
    };
    gl::Clear(gl::DEPTH_BUFFER_BIT);
    let from_buffer = picture(&|| gl::DrawArrays(gl::TRIANGLES, 0, 6));
    assert!(from_buffer.iter().filter(|&&pixel| pixel != RED).count() > from_buffer.len() / 2);
    gl::DepthFunc(gl::EQUAL);
    picture(&|| gl::CallList(part));
    expect_pattern([0, 0, SIDE, SIDE], |x, y| from_buffer[(y * SIDE + x) as usize]);
}

unsafe fn small_draws_stay_in_order_with_uploads() {
    view_cells();
    texture_2d(1, 1, &[RED]);
    gl::Enable(gl::TEXTURE_2D);
    for (x, y) in cells() {
        gl::Recti(0, CELLS - 1, 1, CELLS);
        gl::TexSubImage2D(gl::TEXTURE_2D, 0, 0, 0, 1, 1, gl::RGBA, gl::UNSIGNED_BYTE, cell_color(x, y).as_ptr().cast());
        gl::Recti(x, y, x + 1, y + 1);
    }
    let corner = cell_color(CELLS - 2, CELLS - 1);
    let expected = |x, y| if (x, y) == (0, CELLS - 1) { corner } else { cell_color(x, y) };
    expect_pattern([0, 0, SIDE, SIDE], |x, y| expected(x / CELL, y / CELL));
}

unsafe fn a_few_vertices_from_large_arrays() {
    view_cells();
    // A cell's corners lie far apart, and in formats that few devices fetch.
    let corners = |[right, up]: [f32; 2]| cells().map(move |(x, y)| [x as f32 + right, y as f32 + up].map(f64::from));
    let positions: Vec<_> = SQUARE.into_iter().flat_map(corners).collect();
    let swapped = |[red, green, blue, alpha]: Color| [blue, green, red, alpha];
    let colors = Vec::from_iter(cells().map(|(x, y)| swapped(cell_color(x, y)))).repeat(4);
    [gl::VERTEX_ARRAY, gl::COLOR_ARRAY].into_iter().for_each(|array| gl::EnableClientState(array));
    gl::VertexPointer(2, gl::DOUBLE, 0, positions.as_ptr().cast());
    gl::ColorPointer(gl::BGRA as i32, gl::UNSIGNED_BYTE, 0, colors.as_ptr().cast());
    for cell in 0..CELLS * CELLS {
        let indices = [0, 1, 2, 3].map(|corner| (corner * CELLS * CELLS + 1) as u16);
        gl::DrawElementsBaseVertex(gl::QUADS, 4, gl::UNSIGNED_SHORT, indices.as_ptr().cast(), cell - 1);
    }
    expect_cells();
}

unsafe fn lists_mix_modes_and_inherit_values() {
    gl::ShadeModel(gl::FLAT);
    let choose_blue = list(|| gl::Color4ubv(BLUE.as_ptr()));
    let halves = |is_nested: bool| {
        list(|| {
            gl::Color4ubv(GREEN.as_ptr());
            gl::LoadIdentity();
            if is_nested {
                gl::CallList(choose_blue);
            }
            primitive(gl::POLYGON, &[[-1.0, -1.0], [0.0, -1.0], [0.0, 1.0], [-1.0, 1.0]]);
            gl::Color4ubv(RED.as_ptr());
            primitive(gl::QUAD_STRIP, &[[0.0, -1.0], [1.0, -1.0], [0.0, 0.0], [1.0, 0.0]]);
            primitive(gl::TRIANGLE_STRIP, &[[0.0, 0.0], [1.0, 0.0], [0.0, 1.0], [1.0, 1.0]]);
        })
    };
    let (plain, nested) = (halves(false), halves(true));
    gl::CallList(plain);
    expect_halves(GREEN, RED);
    gl::CallList(nested);
    expect_halves(BLUE, RED);
    // Neither restarting nor the other convention may change what a list holds.
    gl::Enable(gl::PRIMITIVE_RESTART);
    gl::CallList(plain);
    expect_halves(GREEN, RED);
    gl::ProvokingVertex(gl::FIRST_VERTEX_CONVENTION);
    gl::CallList(nested);
    expect_halves(BLUE, RED);
    gl::Rectf(-1.0, -1.0, 1.0, 1.0);
    expect_everywhere(RED);
}

unsafe fn a_list_outlives_its_neighbours() {
    view_cells();
    let cell = |(x, y)| {
        list(|| {
            gl::Color4ubv(cell_color(x, y).as_ptr());
            (0..1 + x * y / 4).for_each(|_| gl::Recti(x, y, x + 1, y + 1));
        })
    };
    let kept = cells().map(|place| [cell(place), cell((0, 0))]).map(|[kept, other]| {
        gl::CallList(other);
        gl::DeleteLists(other, 1);
        kept
    });
    let kept: Vec<u32> = kept.collect();
    gl::CallLists(kept.len() as i32, gl::UNSIGNED_INT, kept.as_ptr().cast());
    expect_cells();
}

unsafe fn current_values_survive_much_streaming() {
    let unseen = vec![[2.0_f32; 4]; 300];
    let corners = buffer(gl::ARRAY_BUFFER, &SQUARE.map(|corner| corner.map(|at| 2.0 * at - 1.0)));
    gl::EnableClientState(gl::VERTEX_ARRAY);
    gl::Color4ubv(GREEN.as_ptr());
    for _ in 0..4 {
        clear(RED);
        gl::BindBuffer(gl::ARRAY_BUFFER, corners);
        gl::VertexPointer(2, gl::FLOAT, 0, offset(0));
        gl::DrawArrays(gl::TRIANGLE_FAN, 0, 4);
        gl::BindBuffer(gl::ARRAY_BUFFER, 0);
        gl::VertexPointer(4, gl::FLOAT, 0, unseen.as_ptr().cast());
        (0..150).for_each(|_| gl::DrawArrays(gl::TRIANGLES, 0, unseen.len() as i32));
        expect_everywhere(GREEN);
    }
}

unsafe fn primitives_are_numbered_by_draw() {
    fragment_program("out vec4 result; void main() { result = vec4(gl_PrimitiveID, 1, 0, 1); }");
    gl::EnableVertexAttribArray(0);
    for corners in [[0.0_f32, -1.0, 0.0, 9.0, -9.0, -1.0], [0.0, -1.0, 9.0, -1.0, 0.0, 9.0]] {
        gl::VertexAttribPointer(0, 2, gl::FLOAT, gl::FALSE, 0, corners.as_ptr().cast());
        gl::DrawArrays(gl::TRIANGLES, 0, 3);
    }
    expect_everywhere(GREEN);
}

unsafe fn a_texture_of_another_format_changes_the_function() {
    let (colored, alpha) = (texture_2d(1, 1, &[BLUE]), texture_2d(1, 1, &[BLUE]));
    gl::TexImage2D(gl::TEXTURE_2D, 0, gl::ALPHA as i32, 1, 1, 0, gl::ALPHA, gl::UNSIGNED_BYTE, WHITE.as_ptr().cast());
    gl::Enable(gl::TEXTURE_2D);
    gl::TexEnvi(gl::TEXTURE_ENV, gl::TEXTURE_ENV_MODE, gl::REPLACE as i32);
    gl::Color4ubv(GREEN.as_ptr());
    gl::Rectf(-1.0, -1.0, 0.0, 1.0);
    gl::BindTexture(gl::TEXTURE_2D, colored);
    gl::Rectf(0.0, -1.0, 1.0, 1.0);
    expect_halves(GREEN, BLUE);
    gl::BindTexture(gl::TEXTURE_2D, alpha);
    gl::Rectf(-1.0, -1.0, 1.0, 1.0);
    expect_everywhere(GREEN);
}

unsafe fn bitmaps_keep_their_colors_and_their_order() {
    view_cells();
    let side = CELL as f32;
    let letter = list(|| gl::Bitmap(CELL, CELL, 0.0, 0.0, side, 0.0, [0xff; 4 * CELL as usize].as_ptr()));
    for (x, y) in cells() {
        if x == 0 {
            gl::Color4ubv(RED.as_ptr());
            gl::Recti(0, y, CELLS, y + 1);
        }
        gl::Color4ubv(cell_color(x, y).as_ptr());
        gl::WindowPos2i(x * CELL, y * CELL);
        gl::CallList(letter);
    }
    expect_cells();
}

unsafe fn a_buffer_of_doubles_is_drawn_often_and_then_changed() {
    let half = |left: f64| SQUARE.map(|[right, up]| [left + f64::from(right), 2.0 * f64::from(up) - 1.0]);
    buffer(gl::ARRAY_BUFFER, &[half(0.0), half(-1.0)]);
    gl::EnableClientState(gl::VERTEX_ARRAY);
    gl::VertexPointer(2, gl::DOUBLE, 0, offset(size_of_val(&half(0.0))));
    gl::Color4ubv(GREEN.as_ptr());
    for _ in 0..8 {
        clear(RED);
        gl::DrawArrays(gl::TRIANGLE_FAN, 0, 4);
        expect_halves(GREEN, RED);
    }
    let size = size_of_val(&half(0.0)) as isize;
    gl::BufferSubData(gl::ARRAY_BUFFER, size, size, half(0.0).as_ptr().cast());
    gl::DrawArrays(gl::TRIANGLE_FAN, 0, 4);
    expect_everywhere(GREEN);
}

/// A program, in use, that draws `expression` of its input 1, `given`.
pub unsafe fn vertex_colors(given: &str, expression: &str) {
    program(
        &format!(
            "#version 300 es\nin vec4 position; layout(location = 1) in {given} given; out vec4 color;
            void main() {{ gl_Position = position; color = {expression}; }}"
        ),
        "#version 300 es\nprecision highp float; in vec4 color; out vec4 result; void main() { result = color; }",
    );
    gl::EnableVertexAttribArray(0);
}

unsafe fn client_arrays_change_their_format_as_they_move() {
    vertex_colors("vec4", "given");
    gl::EnableVertexAttribArray(1);
    for (x, y) in cells() {
        let corners =
            SQUARE.map(|[right, up]| [x as f32 + right, y as f32 + up].map(|at| at * 2.0 / CELLS as f32 - 1.0));
        let color = cell_color(x, y);
        let (bytes, spaced, reals) = ([color; 4], [[color, WHITE]; 4], [floats(color); 4]);
        gl::VertexAttribPointer(0, 2, gl::FLOAT, gl::FALSE, 0, corners.as_ptr().cast());
        match x / 2 % 3 {
            0 => gl::VertexAttribPointer(1, 4, gl::UNSIGNED_BYTE, gl::TRUE, 0, bytes.as_ptr().cast()),
            1 => gl::VertexAttribPointer(1, 4, gl::UNSIGNED_BYTE, gl::TRUE, 8, spaced.as_ptr().cast()),
            _ => gl::VertexAttribPointer(1, 4, gl::FLOAT, gl::FALSE, 0, reals.as_ptr().cast()),
        }
        gl::DrawArrays(gl::TRIANGLE_FAN, 0, 4);
    }
    expect_cells();
}

unsafe fn client_arrays_are_read_at_each_draw() {
    vertex_colors("uvec4", "vec4(given.rgb, 255) / 255.0");
    for (x, y) in cells() {
        let corners =
            SQUARE.map(|[right, up]| [x as f32 + right, y as f32 + up].map(|at| at * 2.0 / CELLS as f32 - 1.0));
        let [red, green, blue, _] = cell_color(x, y);
        let colors = [[red, green, blue]; 4];
        gl::VertexAttribPointer(0, 2, gl::FLOAT, gl::FALSE, 0, corners.as_ptr().cast());
        if x % 8 < 4 {
            gl::EnableVertexAttribArray(1);
            gl::VertexAttribIPointer(1, 3, gl::UNSIGNED_BYTE, 0, colors.as_ptr().cast());
        } else {
            gl::DisableVertexAttribArray(1);
            gl::VertexAttribI4ui(1, red.into(), green.into(), blue.into(), 0);
        }
        gl::DrawElements(gl::TRIANGLES, 6, gl::UNSIGNED_INT, [0_u32, 1, 2, 0, 2, 3].as_ptr().cast());
    }
    expect_cells();
}

unsafe fn vertices_from_client_arrays_keep_their_numbers() {
    vertex_colors("vec4", "vec4(0, 1 - gl_VertexID / 4, gl_VertexID / 4, 1)");
    let corners = [-1.0, 0.0].map(|left| SQUARE.map(|[right, up]| [left + right, 2.0 * up - 1.0_f32]));
    gl::VertexAttribPointer(0, 2, gl::FLOAT, gl::FALSE, 0, corners.as_ptr().cast());
    gl::DrawArrays(gl::TRIANGLE_FAN, 4, 4);
    gl::DrawArrays(gl::TRIANGLE_FAN, 0, 4);
    expect_halves(GREEN, BLUE);
}
