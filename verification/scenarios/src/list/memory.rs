//! More objects than a small device's own memory holds.

use crate::kit::*;

crate::scenarios! {
    Es3: many_large_textures_keep_their_texels, many_large_buffers_keep_their_bytes;
}

/// Each object has 4 MiB.
const OBJECTS: u8 = 12;

unsafe fn many_large_textures_keep_their_texels() {
    gl::BindFramebuffer(gl::FRAMEBUFFER, generate(gl::GenFramebuffers));
    let attach = |texture| gl::FramebufferTexture2D(gl::FRAMEBUFFER, gl::COLOR_ATTACHMENT0, gl::TEXTURE_2D, texture, 0);
    let color = |index: u8| [20 * index, 255 - 20 * index, 0, 255];
    let textures: Vec<_> = (0..OBJECTS).map(|_| texture_2d(1024, 1024, &[])).collect();
    for (index, &texture) in (0..).zip(&textures) {
        attach(texture);
        clear(color(index));
    }
    for (index, &texture) in (0..).zip(&textures) {
        attach(texture);
        expect_pixel(1023, 1023, color(index));
    }
}

unsafe fn many_large_buffers_keep_their_bytes() {
    const LAST: isize = (4 << 20) - 1;
    let filled = |index: u8| {
        let name = generate(gl::GenBuffers);
        gl::BindBuffer(gl::ARRAY_BUFFER, name);
        gl::BufferData(gl::ARRAY_BUFFER, LAST + 1, offset(0), gl::STATIC_DRAW);
        gl::BufferSubData(gl::ARRAY_BUFFER, LAST, 1, (&raw const index).cast());
        name
    };
    let (buffers, bytes): (Vec<_>, _) = ((1..=OBJECTS).map(filled).collect(), isize::from(OBJECTS));
    buffer(gl::COPY_WRITE_BUFFER, &[0_u8; OBJECTS as usize]);
    for (place, name) in (0..).zip(buffers) {
        gl::BindBuffer(gl::COPY_READ_BUFFER, name);
        gl::CopyBufferSubData(gl::COPY_READ_BUFFER, gl::COPY_WRITE_BUFFER, LAST, place, 1);
    }
    let seen = *gl::MapBufferRange(gl::COPY_WRITE_BUFFER, 0, bytes, gl::MAP_READ_BIT).cast::<[u8; OBJECTS as usize]>();
    assert!(seen.into_iter().eq(1..=OBJECTS), "the buffers end with {seen:?}");
}
