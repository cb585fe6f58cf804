//! `EXT_direct_state_access`: each command reaches what it names, and leaves the bindings and selectors alone.

use super::assembly;
use super::buffers::expect_halves;
use crate::kit::*;

crate::scenarios! {
    Compatibility "GL_EXT_direct_state_access": a_named_texture_is_made_and_the_bound_one_stays,
        units_and_matrices_need_no_selector, lists_keep_the_data_of_direct_commands, a_named_array_takes_a_named_buffer,
        a_named_framebuffer_is_made_on_first_use, a_named_program_keeps_its_own_parameters, client_defaults_are_pushed;
}

unsafe fn fill_named(texture: u32, color: Color) {
    let (format, texel) = (gl::RGBA, color.as_ptr().cast());
    gl::TextureImage2DEXT(texture, gl::TEXTURE_2D, 0, format as i32, 1, 1, 0, format, gl::UNSIGNED_BYTE, texel);
}

unsafe fn a_named_texture_is_made_and_the_bound_one_stays() {
    let bound = texture_2d(1, 1, &[GREEN]);
    gl::Enable(gl::TEXTURE_2D);
    fill_named(77, BLUE);
    assert_eq!(integer(gl::TEXTURE_BINDING_2D), bound as i32);
    gl::Rectf(-1.0, -1.0, 0.0, 1.0);
    gl::BindTexture(gl::TEXTURE_2D, 77);
    gl::Rectf(0.0, -1.0, 1.0, 1.0);
    expect_halves(GREEN, BLUE);
    gl::TextureParameteriEXT(77, gl::TEXTURE_3D, gl::TEXTURE_MIN_FILTER, gl::NEAREST as i32);
    expect_error(gl::INVALID_OPERATION);
}

unsafe fn units_and_matrices_need_no_selector() {
    fill_named(5, GREEN);
    gl::BindMultiTextureEXT(gl::TEXTURE2, gl::TEXTURE_2D, 5);
    gl::EnableIndexedEXT(gl::TEXTURE_2D, 2);
    gl::MultiTexEnviEXT(gl::TEXTURE2, gl::TEXTURE_ENV, gl::TEXTURE_ENV_MODE, gl::REPLACE as i32);
    gl::MatrixTranslatefEXT(gl::PROJECTION, 1.0, 0.0, 0.0);
    gl::MatrixScalefEXT(gl::TEXTURE2, 3.0, 1.0, 1.0);
    assert_eq!([gl::ACTIVE_TEXTURE, gl::MATRIX_MODE].map(|name| integer(name) as u32), [gl::TEXTURE0, gl::MODELVIEW]);
    let first = |name, index| {
        let mut values = [0.0; 16];
        gl::GetFloatIndexedvEXT(name, index, values.as_mut_ptr());
        values[0]
    };
    let seen = [first(gl::TEXTURE_MATRIX, 2), first(gl::TEXTURE_MATRIX, 0), first(gl::TEXTURE_BINDING_2D, 2)];
    assert_eq!(seen, [3.0, 1.0, 5.0]);
    clear(BLUE);
    gl::Color3f(1.0, 0.0, 0.0);
    gl::Rectf(-1.0, -1.0, 1.0, 1.0);
    expect_halves(BLUE, GREEN);
}

unsafe fn lists_keep_the_data_of_direct_commands() {
    let (texture, mut texel) = (texture_2d(1, 1, &[RED]), GREEN);
    let mut matrix = [1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 1.0, 0.0, 0.0, 1.0];
    gl::Enable(gl::TEXTURE_2D);
    gl::NewList(1, gl::COMPILE);
    gl::TextureSubImage2DEXT(
        texture,
        gl::TEXTURE_2D,
        0,
        0,
        0,
        1,
        1,
        gl::RGBA,
        gl::UNSIGNED_BYTE,
        texel.as_ptr().cast(),
    );
    gl::MatrixLoadfEXT(gl::PROJECTION, matrix.as_ptr());
    gl::EndList();
    texel.fill(0);
    matrix.fill(0.0);
    gl::Rectf(-1.0, -1.0, 1.0, 1.0);
    gl::CallList(1);
    gl::Rectf(-1.0, -1.0, 1.0, 1.0);
    expect_halves(RED, GREEN);
}

unsafe fn a_named_array_takes_a_named_buffer() {
    let (array, corners) = (generate(gl::GenVertexArrays), [9.0_f32, -1.0, -1.0, 3.0, -1.0, -1.0, 3.0]);
    gl::NamedBufferDataEXT(9, size_of_val(&corners) as isize, corners.as_ptr().cast(), gl::STATIC_DRAW);
    gl::VertexArrayVertexOffsetEXT(array, 9, 2, gl::FLOAT, 0, 4);
    gl::EnableVertexArrayEXT(array, gl::VERTEX_ARRAY);
    assert_eq!(
        [gl::VERTEX_ARRAY_BINDING, gl::ARRAY_BUFFER_BINDING, gl::VERTEX_ARRAY].map(|name| integer(name)),
        [0; 3]
    );
    let mut source = 0;
    gl::GetVertexArrayIntegervEXT(array, gl::VERTEX_ARRAY_BUFFER_BINDING, &mut source);
    assert_eq!(source, 9);
    gl::BindVertexArray(array);
    gl::DrawArrays(gl::TRIANGLES, 0, 3);
    expect_everywhere(WHITE);

    // With no buffer the offset is an address, whose memory is read by the time that the draw returns.
    let mut colors = [GREEN; 3];
    gl::VertexArrayColorOffsetEXT(array, 0, 4, gl::UNSIGNED_BYTE, 0, colors.as_ptr() as isize);
    gl::EnableVertexArrayEXT(array, gl::COLOR_ARRAY);
    gl::DrawArrays(gl::TRIANGLES, 0, 3);
    std::hint::black_box(&mut colors).fill(RED);
    expect_everywhere(GREEN);
    gl::VertexArrayVertexOffsetEXT(array, 9, 2, gl::FLOAT, 0, -4);
    expect_error(gl::INVALID_VALUE);
    gl::EnableVertexArrayEXT(array + 1, gl::VERTEX_ARRAY);
    expect_error(gl::INVALID_OPERATION);
}

unsafe fn a_named_framebuffer_is_made_on_first_use() {
    fill_named(3, BLUE);
    gl::NamedFramebufferTexture2DEXT(4, gl::COLOR_ATTACHMENT1, gl::TEXTURE_2D, 3, 0);
    gl::FramebufferDrawBufferEXT(4, gl::COLOR_ATTACHMENT1);
    gl::FramebufferReadBufferEXT(4, gl::COLOR_ATTACHMENT1);
    assert_eq!(gl::CheckNamedFramebufferStatusEXT(4, gl::FRAMEBUFFER), gl::FRAMEBUFFER_COMPLETE);
    clear(GREEN);
    expect_everywhere(GREEN);
    gl::BindFramebuffer(gl::FRAMEBUFFER, 4);
    expect_pixel(0, 0, BLUE);
}

unsafe fn a_named_program_keeps_its_own_parameters() {
    let target = gl::FRAGMENT_PROGRAM_ARB;
    let [first, second] = [(); 2].map(|()| assembly::load(target, "MOV result.color, program.local[2];"));
    gl::NamedProgramLocalParameter4fvEXT(second, target, 2, floats(GREEN).as_ptr());
    gl::NamedProgramLocalParameter4fvEXT(first, target, 2, floats(BLUE).as_ptr());
    gl::Rectf(-1.0, -1.0, 0.0, 1.0);
    gl::BindProgramARB(target, first);
    gl::Rectf(0.0, -1.0, 1.0, 1.0);
    expect_halves(GREEN, BLUE);
}

unsafe fn client_defaults_are_pushed() {
    let state = || [integer(gl::UNPACK_ALIGNMENT), gl::IsEnabledIndexedEXT(gl::TEXTURE_COORD_ARRAY, 3).into()];
    gl::PixelStorei(gl::UNPACK_ALIGNMENT, 1);
    gl::EnableClientStateIndexedEXT(gl::TEXTURE_COORD_ARRAY, 3);
    gl::PushClientAttribDefaultEXT(gl::CLIENT_ALL_ATTRIB_BITS);
    assert_eq!(state(), [4, 0]);
    gl::PopClientAttrib();
    assert_eq!(state(), [1, 1]);
}
