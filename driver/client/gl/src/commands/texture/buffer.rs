//! `glTexBuffer`, and the formats that a buffer's texels may have.

use mgpipe_core::Format;

use super::bound;
use crate::emit::prelude::*;
use crate::emit::texture::sampling_changed;
use crate::state::buffer;
use crate::state::buffer::Indexed;
use crate::state::pixel::format::{Base, InternalFormat};
use crate::state::texture::object::Texture;
use crate::state::texture::target::{ImageTarget, TextureTarget};

/// Formats that are stored in channels of another size or order than their names give.
const ROUNDED_UP: [u32; 13] = [
    gl::RGBA2,
    gl::RGBA12,
    gl::BGRA8_EXT,
    gl::ALPHA4,
    gl::ALPHA12,
    gl::LUMINANCE4,
    gl::LUMINANCE12,
    gl::INTENSITY4,
    gl::INTENSITY12,
    gl::LUMINANCE4_ALPHA4,
    gl::LUMINANCE6_ALPHA2,
    gl::LUMINANCE12_ALPHA4,
    gl::LUMINANCE12_ALPHA12,
];

/// The format that has `count` channels, each like the first of `model`'s.
fn with_channels(model: Format, count: usize) -> Option<Format> {
    let bits = std::array::from_fn(|channel| if channel < count { model.info().color_bits[0] } else { 0 });
    let is_alike = |format: &Format| (format.info().numeric, format.info().color_bits) == (model.info().numeric, bits);
    Format::ALL.iter().copied().filter(|format| !format.is_compressed()).find(is_alike)
}

/// The pipe format that lays out a buffer's texels as this internal format does, if buffers may have it.
pub fn texel_format(state: &GlState, name: u32) -> Result<(&'static InternalFormat, Format)> {
    let of_buffers = |format: &'static InternalFormat| {
        let info = format.natural.info();
        let is_plain =
            matches!(format.component_type(), gl::UNSIGNED_NORMALIZED | gl::FLOAT | gl::INT | gl::UNSIGNED_INT)
                && matches!(info.color_bits[0], 8 | 16 | 32)
                && !ROUNDED_UP.contains(&name);
        let has_triples = state.has(ext::ARB_texture_buffer_object_rgb32.or(ES_3_2));
        let stored = match (format.base, name) {
            (_, gl::RGB32F) if has_triples => Format::Rgb32Float,
            (_, gl::RGB32I) if has_triples => Format::Rgb32Sint,
            (_, gl::RGB32UI) if has_triples => Format::Rgb32Uint,
            (Base::Red | Base::Rg | Base::Rgba, _) => format.natural,
            _ if !state.has(COMPAT) || format.natural.is_srgb() => return None,
            (Base::Alpha | Base::Luminance | Base::Intensity, _) => with_channels(format.natural, 1)?,
            (Base::LuminanceAlpha, _) => with_channels(format.natural, 2)?,
            _ => return None,
        };
        (is_plain && format.is_sized && !format.is_compressed() && !stored.is_srgb()).then_some((format, stored))
    };
    InternalFormat::of_textures(state, name).and_then(of_buffers).ok_or(InvalidEnum("buffers cannot have this format"))
}

pub fn attach(
    ctx: &mut Context,
    texture: &Object<Texture>,
    format: u32,
    name: u32,
    range: Option<[isize; 2]>,
) -> Result {
    let format = texel_format(&ctx.state, format)?;
    let mut bytes =
        Indexed { buffer: (name != 0).then(|| buffer::named(&ctx.state, name)).transpose()?, offset: 0, size: 0 };
    if let (Some(buffer), Some([offset, size])) = (&bytes.buffer, range) {
        let is_inside = offset >= 0 && size > 0 && offset as usize + size as usize <= buffer.borrow().size();
        let is_aligned = (offset as usize).is_multiple_of(ctx.state.limits().buffer_view_alignment as usize);
        require(is_inside && is_aligned, InvalidValue("the range is empty, misaligned or outside the buffer"))?;
        (bytes.offset, bytes.size) = (offset as usize, size as usize);
    }
    if let Some(buffer) = &bytes.buffer {
        buffer.borrow_mut().is_read_anywhere = true;
    }
    let source = &mut texture.borrow_mut().buffer;
    (source.bytes, source.format) = (bytes, Some(format));
    sampling_changed(ctx);
    Ok(())
}

#[doc(alias = "glTexBuffer")]
pub fn whole(ctx: &mut Context, target: TextureTarget, format: u32, name: u32) -> Result {
    require(target == TextureTarget::Buffer, ImageTarget::UNSUITED)?;
    attach(ctx, &bound(&ctx.state, target), format, name, None)
}

#[doc(alias = "glTexBufferRange")]
pub fn range(ctx: &mut Context, target: TextureTarget, format: u32, name: u32, offset: isize, size: isize) -> Result {
    require(target == TextureTarget::Buffer, ImageTarget::UNSUITED)?;
    attach(ctx, &bound(&ctx.state, target), format, name, Some([offset, size]))
}
