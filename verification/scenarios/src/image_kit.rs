//! What the scenarios of textures and framebuffers share.

use crate::kit::*;

/// A texture with nearest filtering and no images, left bound.
pub unsafe fn bare_texture(target: u32) -> u32 {
    let name = generate(gl::GenTextures);
    gl::BindTexture(target, name);
    set_filters(target, gl::NEAREST, gl::NEAREST);
    name
}

pub unsafe fn set_filters(target: u32, minification: u32, magnification: u32) {
    gl::TexParameteri(target, gl::TEXTURE_MIN_FILTER, minification as i32);
    gl::TexParameteri(target, gl::TEXTURE_MAG_FILTER, magnification as i32);
}

/// Defines an image from an internal format, a format and a type.
pub unsafe fn image_2d<T>(
    target: u32,
    level: i32,
    [internal, format, ty]: [u32; 3],
    [width, height]: [i32; 2],
    data: &[T],
) {
    let data = if data.is_empty() { offset(0) } else { data.as_ptr().cast() };
    gl::TexImage2D(target, level, internal as i32, width, height, 0, format, ty, data);
}

pub const RGBA8: [u32; 3] = [gl::RGBA8, gl::RGBA, gl::UNSIGNED_BYTE];

/// Defines a square RGBA8 image of one colour.
pub unsafe fn flat_image(target: u32, level: i32, side: i32, color: Color) {
    image_2d(target, level, RGBA8, [side; 2], &vec![color; (side * side) as usize]);
}

/// Fills the viewport with `expression`, in which `image` is a sampler of this type on unit 0.
#[track_caller]
pub unsafe fn show(sampler: &str, expression: &str) {
    let source =
        format!("uniform highp {sampler} image; out vec4 result; void main() {{ result = vec4({expression}); }}");
    let program = fragment_program(&source);
    draw_everywhere();
    gl::DeleteProgram(program);
}

/// Fills the viewport with unit 0's 2D texture.
pub unsafe fn show_2d() {
    show("sampler2D", "texture(image, coordinate)");
}

/// A renderbuffer with storage, left bound.
pub unsafe fn renderbuffer(format: u32, samples: i32, [width, height]: [i32; 2]) -> u32 {
    let name = generate(gl::GenRenderbuffers);
    gl::BindRenderbuffer(gl::RENDERBUFFER, name);
    gl::RenderbufferStorageMultisample(gl::RENDERBUFFER, samples, format, width, height);
    name
}

/// A framebuffer with nothing attached, left bound.
pub unsafe fn bare_framebuffer() -> u32 {
    let name = generate(gl::GenFramebuffers);
    gl::BindFramebuffer(gl::FRAMEBUFFER, name);
    name
}

/// A complete framebuffer with a renderbuffer of each `(attachment, format)`, left bound.
#[track_caller]
pub unsafe fn framebuffer(buffers: &[(u32, u32)], samples: i32, size: [i32; 2]) -> u32 {
    let name = bare_framebuffer();
    for &(attachment, format) in buffers {
        gl::FramebufferRenderbuffer(gl::FRAMEBUFFER, attachment, gl::RENDERBUFFER, renderbuffer(format, samples, size));
    }
    expect_status(gl::FRAMEBUFFER_COMPLETE);
    name
}

#[track_caller]
pub unsafe fn expect_status(expected: u32) {
    let seen = gl::CheckFramebufferStatus(gl::FRAMEBUFFER);
    assert!(seen == expected, "the framebuffer's status is {seen:#06x}, not {expected:#06x}");
}

/// The pixels of `[x, y, width, height]` in any format and type, of which `T` is one.
pub unsafe fn read_as<T: Copy + Default>([x, y, width, height]: [i32; 4], format: u32, ty: u32) -> Vec<T> {
    let mut pixels = vec![T::default(); (width * height) as usize];
    gl::PixelStorei(gl::PACK_ALIGNMENT, 1);
    gl::ReadPixels(x, y, width, height, format, ty, pixels.as_mut_ptr().cast());
    pixels
}

/// A colour that tells where it came from.
pub fn place_color(x: i32, y: i32) -> Color {
    [x as u8 * 4, y as u8 * 4, 200, 255]
}

/// Fills the viewport with [`place_color`].
pub unsafe fn draw_places() {
    fragment_program("out vec4 result; void main() { result = vec4(floor(gl_FragCoord.xy) * 4.0, 200, 255) / 255.0; }");
    draw_everywhere();
}
