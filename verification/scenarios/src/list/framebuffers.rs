//! Framebuffers, clears and reads as OpenGL ES has them.

use crate::image_kit::*;
use crate::kit::*;

crate::scenarios! {
    Es3: completeness_follows_storage, an_incomplete_framebuffer_refuses_work, rgb_has_no_alpha,
        outputs_go_to_their_buffers, clears_heed_masks_and_the_scissor,
        layers_and_faces_are_drawn_to, depth_alone_has_no_stencil_test, attachments_answer_queries,
        invalidation_spares_the_rest, es_resolves_only_in_place, srgb_buffers_encode, reads_of_single_pixels_stay_fresh;
    Es3 "GL_EXT_color_buffer_float": integer_and_float_buffers_keep_values;
}

const COLOR: u32 = gl::COLOR_ATTACHMENT0;
const SIZE: [i32; 2] = [SIDE; 2];

unsafe fn completeness_follows_storage() {
    bare_framebuffer();
    expect_status(gl::FRAMEBUFFER_INCOMPLETE_MISSING_ATTACHMENT);
    let color = renderbuffer(gl::RGBA8, 0, [0, 0]);
    gl::FramebufferRenderbuffer(gl::FRAMEBUFFER, COLOR, gl::RENDERBUFFER, color);
    expect_status(gl::FRAMEBUFFER_INCOMPLETE_ATTACHMENT);
    for side in [8, SIDE] {
        gl::RenderbufferStorage(gl::RENDERBUFFER, gl::RGBA8, side, side);
        clear(GREEN);
        expect_pixel(side - 1, side - 1, GREEN);
    }
    gl::RenderbufferStorage(gl::RENDERBUFFER, gl::DEPTH_COMPONENT16, 8, 8);
    expect_status(gl::FRAMEBUFFER_INCOMPLETE_ATTACHMENT);
    gl::RenderbufferStorage(gl::RENDERBUFFER, gl::RGBA8, 8, 8);
    let depth = renderbuffer(gl::DEPTH_COMPONENT16, 4, [8, 8]);
    gl::FramebufferRenderbuffer(gl::FRAMEBUFFER, gl::DEPTH_ATTACHMENT, gl::RENDERBUFFER, depth);
    expect_status(gl::FRAMEBUFFER_INCOMPLETE_MULTISAMPLE);
    gl::DeleteRenderbuffers(1, &depth);
    expect_status(gl::FRAMEBUFFER_COMPLETE);
}

unsafe fn an_incomplete_framebuffer_refuses_work() {
    clear(GREEN);
    flat_program();
    bare_framebuffer();
    let commands: [unsafe fn(); 3] = [|| clear(RED), draw_everywhere, || drop(read_rectangle([0, 0, 1, 1]))];
    for command in commands {
        command();
        expect_error(gl::INVALID_FRAMEBUFFER_OPERATION);
    }
    gl::BindFramebuffer(gl::FRAMEBUFFER, 0);
    expect_everywhere(GREEN);
}

unsafe fn rgb_has_no_alpha() {
    let rgb = framebuffer(&[(COLOR, gl::RGB8)], 0, SIZE);
    clear(NOTHING);
    expect_everywhere(BLACK);
    gl::Enable(gl::BLEND);
    gl::BlendFunc(gl::DST_ALPHA, gl::ZERO);
    set_color(flat_program(), [0, 255, 0, 0]);
    draw_everywhere();
    expect_everywhere(GREEN);
    gl::BindFramebuffer(gl::DRAW_FRAMEBUFFER, 0);
    gl::BlitFramebuffer(0, 0, SIDE, SIDE, 0, 0, SIDE, SIDE, gl::COLOR_BUFFER_BIT, gl::NEAREST);
    assert_eq!(integer(gl::READ_FRAMEBUFFER_BINDING), rgb as i32);
    gl::BindFramebuffer(gl::READ_FRAMEBUFFER, 0);
    expect_everywhere(GREEN);
}

unsafe fn outputs_go_to_their_buffers() {
    framebuffer(&[(COLOR, gl::RGBA8), (COLOR + 1, gl::RGBA8), (COLOR + 2, gl::RGB565)], 0, SIZE);
    gl::DrawBuffers(3, [COLOR, COLOR + 1, COLOR + 2].as_ptr());
    clear(WHITE);
    gl::DrawBuffers(3, [COLOR, gl::NONE, COLOR + 2].as_ptr());
    gl::DrawBuffers(2, [COLOR + 1, COLOR].as_ptr());
    expect_error(gl::INVALID_OPERATION);
    fragment_program(
        "out vec4 result[3]; void main() { result[0] = vec4(1, 0, 0, 1); result[1] = vec4(0); result[2] = vec4(0, 0, 1, 1); }",
    );
    draw_everywhere();
    for (buffer, color) in (COLOR..).zip([RED, WHITE, BLUE]) {
        gl::ReadBuffer(buffer);
        expect_everywhere(color);
    }
}

unsafe fn clears_heed_masks_and_the_scissor() {
    clear(BLUE);
    gl::ClearBufferfi(gl::DEPTH_STENCIL, 0, 0.25, 0x0f);
    gl::Enable(gl::SCISSOR_TEST);
    gl::Scissor(-8, 8, 24, 1000);
    gl::ColorMask(gl::TRUE, gl::FALSE, gl::FALSE, gl::FALSE);
    gl::StencilMask(0x3c);
    gl::DepthMask(gl::FALSE);
    gl::ClearStencil(0xf0);
    gl::ClearColor(1.0, 1.0, 0.0, 0.0);
    gl::Clear(gl::COLOR_BUFFER_BIT | gl::DEPTH_BUFFER_BIT | gl::STENCIL_BUFFER_BIT);
    expect_pattern([0, 0, SIDE, SIDE], |x, y| if x < 16 && y >= 8 { [255, 0, 255, 255] } else { BLUE });
    assert_eq!(read_as::<u32>([15, 8, 2, 1], gl::DEPTH_STENCIL, gl::UNSIGNED_INT_24_8), [0x4000_0033, 0x4000_000f]);
    gl::Clear(1);
    expect_error(gl::INVALID_VALUE);
}

unsafe fn integer_and_float_buffers_keep_values() {
    framebuffer(&[(COLOR, gl::RGBA32UI), (COLOR + 1, gl::RG16I), (COLOR + 2, gl::RGBA16F)], 0, [1, 1]);
    gl::DrawBuffers(3, [COLOR, COLOR + 1, COLOR + 2].as_ptr());
    gl::ClearBufferuiv(gl::COLOR, 0, [u32::MAX, 1, 2, 3].as_ptr());
    gl::ClearBufferiv(gl::COLOR, 1, [-7, 300, 9, 9].as_ptr());
    gl::ClearBufferfv(gl::COLOR, 2, [-2.0, 0.5, 100.0, 1.0].as_ptr());
    let pixel = [0, 0, 1, 1];
    assert_eq!(read_as::<[u32; 4]>(pixel, gl::RGBA_INTEGER, gl::UNSIGNED_INT), [[u32::MAX, 1, 2, 3]]);
    read_rectangle(pixel);
    expect_error(gl::INVALID_OPERATION);
    gl::ReadBuffer(COLOR + 1);
    assert_eq!(read_as::<[i32; 4]>(pixel, gl::RGBA_INTEGER, gl::INT), [[-7, 300, 0, 1]]);
    gl::ReadBuffer(COLOR + 2);
    assert_eq!(read_as::<[f32; 4]>(pixel, gl::RGBA, gl::FLOAT), [[-2.0, 0.5, 100.0, 1.0]]);
}

unsafe fn layers_and_faces_are_drawn_to() {
    for (target, sampler) in [(gl::TEXTURE_2D_ARRAY, "sampler2DArray"), (gl::TEXTURE_3D, "sampler3D")] {
        let texture = bare_texture(target);
        gl::TexStorage3D(target, 1, gl::RGBA8, 4, 4, 3);
        bare_framebuffer();
        for (layer, color) in (0..).zip([RED, GREEN, BLUE]) {
            gl::FramebufferTextureLayer(gl::FRAMEBUFFER, COLOR, texture, 0, layer);
            clear(color);
        }
        gl::FramebufferTextureLayer(gl::FRAMEBUFFER, COLOR, texture, 0, 3);
        expect_status(gl::FRAMEBUFFER_INCOMPLETE_ATTACHMENT);
        gl::BindFramebuffer(gl::FRAMEBUFFER, 0);
        show(sampler, "texelFetch(image, ivec3(1, 1, int(gl_FragCoord.x) % 3), 0)");
        expect_pattern([0, 0, 3, 1], |x, _| [RED, GREEN, BLUE][x as usize]);
    }
    let cube = bare_texture(gl::TEXTURE_CUBE_MAP);
    (0..6).for_each(|face| flat_image(gl::TEXTURE_CUBE_MAP_POSITIVE_X + face, 0, 4, RED));
    bare_framebuffer();
    gl::FramebufferTexture2D(gl::FRAMEBUFFER, COLOR, gl::TEXTURE_CUBE_MAP_NEGATIVE_Y, cube, 0);
    clear(GREEN);
    gl::BindFramebuffer(gl::FRAMEBUFFER, 0);
    show("samplerCube", "texture(image, vec3(0, coordinate.x - 0.5, 0))");
    expect_pattern([31, 0, 2, 1], |x, _| if x == 31 { GREEN } else { RED });
}

unsafe fn depth_alone_has_no_stencil_test() {
    framebuffer(&[(COLOR, gl::RGBA8), (gl::DEPTH_ATTACHMENT, gl::DEPTH24_STENCIL8)], 0, SIZE);
    assert_eq!([gl::DEPTH_BITS, gl::STENCIL_BITS].map(|name| integer(name)), [24, 0]);
    gl::Enable(gl::STENCIL_TEST);
    gl::StencilFunc(gl::NEVER, 0, 0);
    set_color(flat_program(), GREEN);
    draw_everywhere();
    expect_everywhere(GREEN);
}

unsafe fn attachments_answer_queries() {
    let query = |attachment, name| {
        let mut value = -1;
        gl::GetFramebufferAttachmentParameteriv(gl::FRAMEBUFFER, attachment, name, &mut value);
        value as u32
    };
    assert_eq!(query(gl::BACK, gl::FRAMEBUFFER_ATTACHMENT_OBJECT_TYPE), gl::FRAMEBUFFER_DEFAULT);
    assert_eq!(query(gl::STENCIL, gl::FRAMEBUFFER_ATTACHMENT_STENCIL_SIZE), 8);
    let texture = bare_texture(gl::TEXTURE_2D_ARRAY);
    gl::TexStorage3D(gl::TEXTURE_2D_ARRAY, 2, gl::RG16UI, 4, 4, 3);
    bare_framebuffer();
    gl::FramebufferTextureLayer(gl::FRAMEBUFFER, COLOR, texture, 1, 2);
    let answers = [
        (gl::FRAMEBUFFER_ATTACHMENT_OBJECT_NAME, texture),
        (gl::FRAMEBUFFER_ATTACHMENT_TEXTURE_LEVEL, 1),
        (gl::FRAMEBUFFER_ATTACHMENT_TEXTURE_LAYER, 2),
        (gl::FRAMEBUFFER_ATTACHMENT_GREEN_SIZE, 16),
        (gl::FRAMEBUFFER_ATTACHMENT_ALPHA_SIZE, 0),
        (gl::FRAMEBUFFER_ATTACHMENT_COMPONENT_TYPE, gl::UNSIGNED_INT),
    ];
    answers.into_iter().for_each(|(name, value)| assert_eq!(query(COLOR, name), value, "{name:#x}"));
    query(gl::DEPTH_ATTACHMENT, gl::FRAMEBUFFER_ATTACHMENT_DEPTH_SIZE);
    expect_error(gl::INVALID_OPERATION);
    let mut most = 0;
    gl::GetInternalformativ(gl::RENDERBUFFER, gl::RGBA8, gl::SAMPLES, 1, &mut most);
    assert!(most >= 4 && most >= integer(gl::MAX_SAMPLES));
}

unsafe fn invalidation_spares_the_rest() {
    framebuffer(&[(COLOR, gl::RGBA8), (gl::DEPTH_STENCIL_ATTACHMENT, gl::DEPTH24_STENCIL8)], 0, SIZE);
    clear(GREEN);
    gl::ClearBufferfi(gl::DEPTH_STENCIL, 0, 0.5, 7);
    gl::InvalidateFramebuffer(gl::FRAMEBUFFER, 1, &gl::DEPTH_ATTACHMENT);
    gl::InvalidateSubFramebuffer(gl::FRAMEBUFFER, 1, &COLOR, 0, 0, 8, SIDE);
    gl::InvalidateFramebuffer(gl::FRAMEBUFFER, 2, [COLOR, gl::COLOR].as_ptr());
    expect_error(gl::INVALID_ENUM);
    expect_rectangle([8, 0, SIDE - 8, SIDE], GREEN);
    assert_eq!(read_as::<u8>([0, 0, 1, 1], gl::STENCIL_INDEX, gl::UNSIGNED_BYTE), [7]);
}

unsafe fn es_resolves_only_in_place() {
    clear(BLUE);
    let multisampled = framebuffer(&[(COLOR, gl::RGBA8)], 4, SIZE);
    draw_places();
    read_rectangle([0, 0, 1, 1]);
    expect_error(gl::INVALID_OPERATION);
    let blit = |[read, draw]: [u32; 2], right| {
        gl::BindFramebuffer(gl::READ_FRAMEBUFFER, read);
        gl::BindFramebuffer(gl::DRAW_FRAMEBUFFER, draw);
        gl::BlitFramebuffer(0, 0, 16, SIDE, 0, 0, right, SIDE, gl::COLOR_BUFFER_BIT, gl::NEAREST);
    };
    for (framebuffers, right) in [([multisampled, 0], 32), ([0, multisampled], 16)] {
        blit(framebuffers, right);
        expect_error(gl::INVALID_OPERATION);
    }
    blit([multisampled, 0], 16);
    gl::BindFramebuffer(gl::FRAMEBUFFER, 0);
    expect_pattern([0, 0, SIDE, SIDE], |x, y| if x < 16 { place_color(x, y) } else { BLUE });
}

unsafe fn srgb_buffers_encode() {
    framebuffer(&[(COLOR, gl::SRGB8_ALPHA8)], 0, SIZE);
    clear([128, 0, 255, 128]);
    expect_everywhere([188, 0, 255, 128]);
    set_color(flat_program(), [0, 128, 0, 255]);
    draw_everywhere();
    expect_everywhere([0, 188, 0, 255]);
}

unsafe fn reads_of_single_pixels_stay_fresh() {
    draw_places();
    for at in 0..SIDE * SIDE {
        expect_pixel(at / SIDE, at % SIDE, place_color(at / SIDE, at % SIDE));
    }
    clear(GREEN);
    (0..3).for_each(|x| expect_pixel(x, 0, GREEN));
}
