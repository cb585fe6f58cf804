//! Buffer textures.

use mgpipe_core::Format;
use mgpipe_core::resource::{BufferRange, BufferUsage, Channel};
use mgpipe_glsl::Emulation;

use super::emulation::Emulated;
use super::{ImageTarget, Scalar, Texture, TextureTarget, bound, sampling_changed};
use crate::buffer::{self, Indexed};
use crate::pixel::{Base, Image, InternalFormat};
use crate::prelude::*;

pub(super) struct View {
    call: calls::CreateBufferView,
    view: Owned<kind::View>,
    _buffer: Owned<kind::Buffer>,
}

impl View {
    fn new(ctx: &mut Context, buffer: Owned<kind::Buffer>, range: BufferRange, format: Format) -> Result<Self> {
        let view = ctx.connection.mint()?;
        let call = calls::CreateBufferView { view: view.handle(), range, format, ..Default::default() };
        ctx.connection.pipe.create_buffer_view(&call);
        Ok(Self { call, view, _buffer: buffer })
    }

    /// A view of one texel of zeros.
    pub fn of_zeros(ctx: &mut Context, format: Format) -> Result<Self> {
        let size = format.info().block_bytes;
        let buffer = buffer::storage::create(&mut ctx.connection, size as usize, BufferUsage::Static)?;
        let range = BufferRange { buffer: buffer.handle(), offset: 0, size };
        Self::new(ctx, buffer, range, format)
    }

    pub fn handle(&self) -> Handle<kind::View> {
        self.view.handle()
    }
}

/// The part of a buffer that a texture reads.
#[derive(Default)]
pub struct Source {
    bytes: Indexed,
    format: Option<(&'static InternalFormat, Format)>,
    /// For samplers, and for images.
    views: [Option<View>; 2],
}

impl Source {
    /// The whole texels that exist now.
    fn texels(&self, ctx: &Context, format: Format) -> u32 {
        (self.bytes.range().size / format.info().block_bytes).min(ctx.limits().buffer_view_texels)
    }

    /// None if it has no texels of this type.
    pub(super) fn view(&mut self, ctx: &mut Context, scalar: Scalar) -> Result<Option<Handle<kind::View>>> {
        let Some((_, format)) = self.format.filter(|format| format.0.scalar() == scalar) else { return Ok(None) };
        self.refresh(ctx, 0, format)
    }

    /// What a shader must do to the texels of a format that has alpha, luminance or intensity, which devices lack.
    pub(super) fn emulated(&self) -> Option<Emulated> {
        use Channel::*;
        let channels = match self.format?.0.base {
            Base::Alpha => [Zero, Zero, Zero, Red],
            Base::LuminanceAlpha => [Red, Red, Red, Green],
            base @ (Base::Luminance | Base::Intensity) => base.sampled(),
            _ => return None,
        };
        let how = Emulation::Swizzle(channels.map(|channel| channel as u8));
        Some(Emulated { how, constants: Default::default(), border_texels: None })
    }

    /// The view for an image unit, which has a format of its own.
    pub(super) fn image_view(&mut self, ctx: &mut Context, format: Format) -> Result<Option<Handle<kind::View>>> {
        self.refresh(ctx, 1, format)
    }

    fn refresh(&mut self, ctx: &mut Context, which: usize, format: Format) -> Result<Option<Handle<kind::View>>> {
        let range = BufferRange { size: self.texels(ctx, format) * format.info().block_bytes, ..self.bytes.range() };
        let view = &mut self.views[which];
        if view.as_ref().is_none_or(|view| (view.call.range, view.call.format) != (range, format)) {
            let storage = self.bytes.buffer.as_ref().and_then(|buffer| buffer.borrow().storage());
            *view =
                storage.filter(|_| range.size > 0).map(|buffer| View::new(ctx, buffer, range, format)).transpose()?;
        }
        Ok(view.as_ref().map(View::handle))
    }

    pub(super) fn written_by_device(&self) {
        self.bytes.buffer.iter().for_each(|buffer| buffer.borrow_mut().written_by_device());
    }

    /// What the queries of a level describe.
    pub(super) fn image(&self, ctx: &Context) -> Option<Image> {
        let (format, stored) = self.format.or_else(|| Some((InternalFormat::named(gl::R8)?, Format::R8Unorm)))?;
        Some(Image::new([self.texels(ctx, stored), 1, 1], format.name, format))
    }

    pub(super) fn buffer_name(&self) -> u32 {
        name_of(&self.bytes.buffer)
    }

    pub(super) fn format_name(&self, api: Api) -> u32 {
        let initial = if api == Api::Compatibility { gl::LUMINANCE8 } else { gl::R8 };
        self.format.map_or(initial, |format| format.0.name)
    }

    pub(super) fn parameter(&self, name: u32) -> Option<Value> {
        Some(match name {
            gl::TEXTURE_BUFFER_DATA_STORE_BINDING => self.buffer_name().into(),
            gl::TEXTURE_BUFFER_OFFSET => self.bytes.offset.into(),
            gl::TEXTURE_BUFFER_SIZE if self.bytes.size == 0 => self.bytes.range().size.into(),
            gl::TEXTURE_BUFFER_SIZE => self.bytes.size.into(),
            _ => return None,
        })
    }
}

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
pub fn texel_format(ctx: &Context, name: u32) -> Result<(&'static InternalFormat, Format)> {
    let of_buffers = |format: &'static InternalFormat| {
        let info = format.natural.info();
        let is_plain =
            matches!(format.component_type(), gl::UNSIGNED_NORMALIZED | gl::FLOAT | gl::INT | gl::UNSIGNED_INT)
                && matches!(info.color_bits[0], 8 | 16 | 32)
                && !ROUNDED_UP.contains(&name);
        let has_triples = ctx.has(ext::ARB_texture_buffer_object_rgb32.or(ES_3_2));
        let stored = match (format.base, name) {
            (_, gl::RGB32F) if has_triples => Format::Rgb32Float,
            (_, gl::RGB32I) if has_triples => Format::Rgb32Sint,
            (_, gl::RGB32UI) if has_triples => Format::Rgb32Uint,
            (Base::Red | Base::Rg | Base::Rgba, _) => format.natural,
            _ if !ctx.has(COMPAT) || format.natural.is_srgb() => return None,
            (Base::Alpha | Base::Luminance | Base::Intensity, _) => with_channels(format.natural, 1)?,
            (Base::LuminanceAlpha, _) => with_channels(format.natural, 2)?,
            _ => return None,
        };
        (is_plain && format.is_sized && !format.is_compressed() && !stored.is_srgb()).then_some((format, stored))
    };
    InternalFormat::of_textures(ctx, name).and_then(of_buffers).ok_or(InvalidEnum("buffers cannot have this format"))
}

pub(super) fn attach(
    ctx: &mut Context,
    texture: &Object<Texture>,
    format: u32,
    name: u32,
    range: Option<[isize; 2]>,
) -> Result {
    let format = texel_format(ctx, format)?;
    let mut bytes = Indexed { buffer: (name != 0).then(|| buffer::named(ctx, name)).transpose()?, offset: 0, size: 0 };
    if let (Some(buffer), Some([offset, size])) = (&bytes.buffer, range) {
        let is_inside = offset >= 0 && size > 0 && offset as usize + size as usize <= buffer.borrow().size();
        let is_aligned = (offset as usize).is_multiple_of(ctx.limits().buffer_view_alignment as usize);
        require(is_inside && is_aligned, InvalidValue("the range is empty, misaligned or outside the buffer"))?;
        (bytes.offset, bytes.size) = (offset as usize, size as usize);
    }
    let source = &mut texture.borrow_mut().buffer;
    (source.bytes, source.format) = (bytes, Some(format));
    sampling_changed(ctx);
    Ok(())
}

#[doc(alias = "glTexBuffer")]
pub fn whole(ctx: &mut Context, target: TextureTarget, format: u32, name: u32) -> Result {
    require(target == TextureTarget::Buffer, ImageTarget::UNSUITED)?;
    attach(ctx, &bound(ctx, target), format, name, None)
}

#[doc(alias = "glTexBufferRange")]
pub fn range(ctx: &mut Context, target: TextureTarget, format: u32, name: u32, offset: isize, size: isize) -> Result {
    require(target == TextureTarget::Buffer, ImageTarget::UNSUITED)?;
    attach(ctx, &bound(ctx, target), format, name, Some([offset, size]))
}
