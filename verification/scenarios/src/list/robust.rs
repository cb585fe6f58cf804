//! Accesses outside their resource, in a context that asks for robust access.

use crate::image_kit::*;
use crate::kit::*;
use crate::rig::{Api, Rig};
use std::ptr::null_mut;

crate::scenarios! {
    Bare "Core": texels_outside_a_texture_are_zero, texels_outside_a_buffer_are_zero, any_index_stays_in_its_array,
        vertices_beyond_their_buffer_are_drawn, indices_beyond_the_vertices_are_harmless, a_short_block_is_read;
    Bare "Core GL_ARB_compute_shader GL_ARB_shader_image_load_store": stores_and_images_stay_in_bounds;
}

const FAR: [i32; 5] = [4, -1, 1 << 20, i32::MAX, i32::MIN];

unsafe fn robust_rig() -> Rig {
    let mut rig = Rig::new(Api::Core);
    let version = [egl::CONTEXT_MAJOR_VERSION, 3, egl::CONTEXT_MINOR_VERSION, 3];
    let attributes = [&version[..], &[egl::CONTEXT_OPENGL_ROBUST_ACCESS, 1, egl::NONE]].concat();
    let robust = egl::CreateContext(rig.display, rig.config, null_mut(), attributes.as_ptr());
    assert!(!robust.is_null(), "there is no robust context");
    egl::DestroyContext(rig.display, std::mem::replace(&mut rig.context, robust));
    rig.make_current();
    rig
}

/// Draws with each place in the uniform `ivec3 place`, and gives the colours.
unsafe fn colors_at(program: u32, places: &[[i32; 3]]) -> Vec<Color> {
    let draw = |place: &[i32; 3]| {
        clear(WHITE);
        gl::Uniform3iv(uniform(program, "place"), 1, place.as_ptr());
        draw_everywhere();
        read_rectangle([0, 0, 1, 1])[0]
    };
    let colors = places.iter().map(draw).collect();
    expect_error(gl::NO_ERROR);
    colors
}

/// A read from outside gives something from inside, where all is green, or else zero.
#[track_caller]
fn expect_green_or_black(colors: &[Color]) {
    assert!(colors.iter().all(|color| [GREEN, BLACK].contains(color)), "the colours are {colors:?}");
}

unsafe fn texels_outside_a_texture_are_zero() {
    let _rig = robust_rig();
    bare_texture(gl::TEXTURE_2D);
    flat_image(gl::TEXTURE_2D, 0, 4, RED);
    flat_image(gl::TEXTURE_2D, 1, 2, GREEN);
    gl::TexParameteri(gl::TEXTURE_2D, gl::TEXTURE_MAX_LEVEL, 1);
    set_filters(gl::TEXTURE_2D, gl::NEAREST_MIPMAP_NEAREST, gl::NEAREST);
    let program = fragment_program(
        "uniform sampler2D image; uniform ivec3 place; out vec4 result;
        vec4 fetch(sampler2D from) { return texelFetchOffset(from, place.xy, place.z, ivec2(1, 0)); }
        void main() { result = vec4(fetch(image).rgb, 1.0); }",
    );
    assert_eq!(colors_at(program, &[[-1, 0, 0], [2, 3, 0], [0, 1, 1]]), [RED, RED, GREEN]);
    assert_eq!(colors_at(program, &[[3, 0, 0], [-2, 0, 0], [1, 0, 1], [0, 2, 1], [-1, 0, 2]]), [BLACK; 5]);
    assert_eq!(colors_at(program, &FAR.map(|far| [0, far, 0])), [BLACK; 5]);
    assert_eq!(colors_at(program, &FAR.map(|far| [-1, 0, far])), [BLACK; 5]);
}

unsafe fn texels_outside_a_buffer_are_zero() {
    let _rig = robust_rig();
    gl::BindTexture(gl::TEXTURE_BUFFER, generate(gl::GenTextures));
    gl::TexBuffer(gl::TEXTURE_BUFFER, gl::RGBA8, buffer(gl::TEXTURE_BUFFER, &[RED, RED, RED, GREEN]));
    let program = fragment_program(
        "uniform samplerBuffer texels; uniform ivec3 place; out vec4 result;
        void main() { result = vec4(texelFetch(texels, place.x).rgb, 1.0); }",
    );
    assert_eq!(colors_at(program, &[[0; 3], [3; 3]]), [RED, GREEN]);
    assert_eq!(colors_at(program, &FAR.map(|far| [far; 3])), [BLACK; 5]);
}

unsafe fn any_index_stays_in_its_array() {
    let _rig = robust_rig();
    let program = fragment_program(
        "uniform vec4 plain[4]; layout(std140) uniform Block { vec4 held[4]; }; uniform ivec3 place; out vec4 result;
        void main() {
            vec4 own[4] = vec4[](plain[place.x], plain[place.x], plain[place.x], plain[place.x]);
            own[place.y] = held[place.y];
            result = vec4(own[place.z].rgb, 1.0);
        }",
    );
    let greens = [floats(GREEN); 4];
    gl::Uniform4fv(uniform(program, "plain"), 4, greens.as_ptr().cast());
    gl::BindBufferBase(gl::UNIFORM_BUFFER, 0, buffer(gl::UNIFORM_BUFFER, &greens));
    assert_eq!(colors_at(program, &[[3, 0, 1], [0, 3, 3]]), [GREEN; 2]);
    for far in FAR {
        expect_green_or_black(&colors_at(program, &[[far, 0, 1], [0, far, 3], [0, 0, far], [far; 3]]));
    }
}

unsafe fn a_short_block_is_read() {
    let _rig = robust_rig();
    let program = fragment_program(
        "layout(std140) uniform Block { vec4 held[256]; }; uniform ivec3 place; out vec4 result;
        void main() { result = vec4(held[place.x].rgb, 1.0); }",
    );
    gl::BindBufferBase(gl::UNIFORM_BUFFER, 0, buffer(gl::UNIFORM_BUFFER, &[floats(GREEN); 2]));
    assert_eq!(colors_at(program, &[[1; 3]]), [GREEN]);
    expect_green_or_black(&colors_at(program, &[[2; 3], [255; 3]]));
}

/// Vertices 0 to 2 cover the viewport, as do each three after them. Only those first three have a colour, green.
unsafe fn bind_three_vertices() {
    program(
        "#version 330
        in vec4 position; out vec4 color;
        void main() {
            int corner = gl_VertexID % 3;
            gl_Position = vec4(corner == 1 ? 3.0 : -1.0, corner == 2 ? 3.0 : -1.0, 0.0, 1.0);
            color = position;
        }",
        "#version 330\nin vec4 color; out vec4 result; void main() { result = vec4(color.rgb, 1.0); }",
    );
    gl::BindVertexArray(generate(gl::GenVertexArrays));
    buffer(gl::ARRAY_BUFFER, &[floats(GREEN); 3]);
    gl::VertexAttribPointer(0, 4, gl::FLOAT, gl::FALSE, 0, offset(0));
    gl::EnableVertexAttribArray(0);
}

unsafe fn color_of(draw: impl FnOnce()) -> Color {
    clear(WHITE);
    draw();
    expect_error(gl::NO_ERROR);
    read_rectangle([0, 0, 1, 1])[0]
}

unsafe fn vertices_beyond_their_buffer_are_drawn() {
    let _rig = robust_rig();
    bind_three_vertices();
    expect_green_or_black(&[3, 3000].map(|first| color_of(|| gl::DrawArrays(gl::TRIANGLES, first, 3))));
    assert_eq!(color_of(|| gl::DrawArrays(gl::TRIANGLES, 0, 3)), GREEN);
    gl::VertexAttribDivisor(0, 1);
    expect_green_or_black(&[color_of(|| gl::DrawArraysInstanced(gl::TRIANGLES, 0, 3, 5))]);
}

unsafe fn indices_beyond_the_vertices_are_harmless() {
    let _rig = robust_rig();
    bind_three_vertices();
    buffer(gl::ELEMENT_ARRAY_BUFFER, &[0_u32, 1, 2, 0, 1, 2]);
    let draw = || gl::DrawElements(gl::TRIANGLES, 6, gl::UNSIGNED_INT, offset(0));
    assert_eq!(color_of(draw), GREEN);
    for first in [300_u32, 3 << 28] {
        gl::BufferSubData(gl::ELEMENT_ARRAY_BUFFER, 12, 12, [first, first + 1, first + 2].as_ptr().cast());
        expect_green_or_black(&[color_of(draw)]);
    }
    expect_green_or_black(&[color_of(|| {
        gl::DrawElementsBaseVertex(gl::TRIANGLES, 3, gl::UNSIGNED_INT, offset(0), 900)
    })]);
}

unsafe fn stores_and_images_stay_in_bounds() {
    let _rig = robust_rig();
    let program = link(unlinked_program(&[(
        gl::COMPUTE_SHADER,
        "#version 330
        #extension GL_ARB_compute_shader : require
        #extension GL_ARB_shader_storage_buffer_object : require
        #extension GL_ARB_shader_image_load_store : require
        #extension GL_ARB_shading_language_420pack : require
        layout(local_size_x = 1) in;
        layout(std430, binding = 0) buffer Open { uint open[]; };
        layout(std430, binding = 1) buffer Seen { uint loaded, kept[3]; };
        layout(r32ui) uniform uimage2D image;
        shared uint common_words[4];
        uniform int place;
        void main() {
            common_words[place] = 9u;
            open[place] = common_words[place];
            loaded = imageLoad(image, ivec2(place, 0)).x;
            imageStore(image, ivec2(place, 0), uvec4(5u));
        }",
    )]));
    let texture = bare_texture(gl::TEXTURE_2D);
    gl::TexStorage2D(gl::TEXTURE_2D, 1, gl::R32UI, 4, 1);
    gl::TexSubImage2D(gl::TEXTURE_2D, 0, 0, 0, 4, 1, gl::RED_INTEGER, gl::UNSIGNED_INT, [7_u32; 4].as_ptr().cast());
    set_filters(gl::TEXTURE_2D, gl::NEAREST, gl::NEAREST);
    gl::BindImageTexture(0, texture, 0, gl::FALSE, 0, gl::READ_WRITE, gl::R32UI);
    gl::BindBufferBase(gl::SHADER_STORAGE_BUFFER, 0, buffer(gl::SHADER_STORAGE_BUFFER, &[0_u32; 4]));
    gl::BindBufferBase(gl::SHADER_STORAGE_BUFFER, 1, buffer(gl::SHADER_STORAGE_BUFFER, &[1_u32; 4]));
    for (place, loaded) in FAR.map(|far| (far, 0)).into_iter().chain([(0, 7), (3, 7), (3, 5)]) {
        gl::Uniform1i(uniform(program, "place"), place);
        gl::DispatchCompute(1, 1, 1);
        gl::MemoryBarrier(gl::ALL_BARRIER_BITS);
        let mut seen = [0_u32; 4];
        gl::GetBufferSubData(gl::SHADER_STORAGE_BUFFER, 0, 16, seen.as_mut_ptr().cast());
        assert_eq!(seen, [loaded, 1, 1, 1], "at {place}");
    }
    expect_error(gl::NO_ERROR);
}
