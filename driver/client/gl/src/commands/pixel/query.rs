//! `glGetInternalformat`: what can be done with a format on a target.

use mgpipe_core::Format;
use mgpipe_core::capabilities::FormatUsage;
use mgpipe_core::resource::{Aspects, Target};

use crate::commands::texture::image_unit::FEATURE;
use crate::commands::texture::{buffer, definition};
use crate::emit::prelude::*;
use crate::state::pixel::client::{preferred, uncompressed_name};
use crate::state::pixel::format::{Base, InternalFormat, Part};
use crate::state::texture::image_unit;
use crate::state::texture::target::TextureTarget;
use crate::state::texture::view_class::ViewClass;

/// A format, and a target that may have it. No target stands for a renderbuffer.
#[derive(Clone, Copy)]
struct Resource {
    target: Option<TextureTarget>,
    format: &'static InternalFormat,
}

fn resource(state: &GlState, target: u32, name: u32) -> Option<Resource> {
    if target == gl::RENDERBUFFER {
        return InternalFormat::of_attachments(state, name).map(|format| Resource { target: None, format });
    }
    let format = match state.parse::<TextureTarget>(target).ok()? {
        TextureTarget::Buffer => buffer::texel_format(state, name).ok()?.0,
        target if target.is_multisampled() => InternalFormat::of_attachments(state, name)?,
        target => InternalFormat::of_textures(state, uncompressed_name(state, name))
            .filter(|it| definition::check_format(target, it).is_ok())?,
    };
    Some(Resource { target: state.parse(target).ok(), format })
}

fn support(is_supported: bool) -> u64 {
    if is_supported { gl::FULL_SUPPORT.into() } else { gl::NONE.into() }
}

impl Resource {
    fn is_multisampled(self) -> bool {
        self.target.is_none_or(TextureTarget::is_multisampled)
    }

    fn sample_counts(self, state: &GlState) -> impl Iterator<Item = u8> {
        let has_samples = self.is_multisampled() && (!self.format.is_integer() || state.has(DESKTOP.or(ES_3_1)));
        self.format.sample_counts(state).filter(move |_| has_samples)
    }

    fn can(self, state: &GlState, usage: FormatUsage) -> bool {
        let stored = self.format.storage(state, self.target);
        state.capabilities.supports(stored, usage)
    }

    fn is_renderable(self, state: &GlState) -> bool {
        let is_attachable = self.target != Some(TextureTarget::Buffer) && state.has(self.format.attachments);
        is_attachable && self.can(state, FormatUsage::ATTACHMENT)
    }

    /// Zero for an axis that it lacks.
    fn largest(self, state: &GlState, axis: usize) -> u64 {
        match self.target.unwrap_or(TextureTarget::Plane) {
            target if axis >= target.dimensions() => 0,
            TextureTarget::Buffer => state.limits().buffer_view_texels.into(),
            target => target.largest(state.limits())[axis].into(),
        }
    }

    fn describe(self, state: &GlState, name: u32) -> Option<u64> {
        let (format, info) = (self.format, self.format.natural.info());
        let (is_color, aspects) = (format.base.is_color(), format.base.aspects());
        let size = |part| u64::from(format.bits(part));
        let ty = |part| if size(part) == 0 { 0 } else { format.component_type().into() };
        let of_blocks = |value: u32| if format.is_compressed() { value.into() } else { 0 };
        let is_array = self.target.is_some_and(|target| target.spatial_axes() < target.dimensions());
        Some(match name {
            gl::INTERNALFORMAT_PREFERRED => format.name.into(),
            gl::INTERNALFORMAT_RED_SIZE => size(Part::Red),
            gl::INTERNALFORMAT_GREEN_SIZE => size(Part::Green),
            gl::INTERNALFORMAT_BLUE_SIZE => size(Part::Blue),
            gl::INTERNALFORMAT_ALPHA_SIZE => size(Part::Alpha),
            gl::INTERNALFORMAT_DEPTH_SIZE => size(Part::Depth),
            gl::INTERNALFORMAT_STENCIL_SIZE => size(Part::Stencil),
            gl::INTERNALFORMAT_SHARED_SIZE => 5 * u64::from(format.natural == Format::Rgb9E5Float),
            gl::INTERNALFORMAT_RED_TYPE => ty(Part::Red),
            gl::INTERNALFORMAT_GREEN_TYPE => ty(Part::Green),
            gl::INTERNALFORMAT_BLUE_TYPE => ty(Part::Blue),
            gl::INTERNALFORMAT_ALPHA_TYPE => ty(Part::Alpha),
            gl::INTERNALFORMAT_DEPTH_TYPE => ty(Part::Depth),
            gl::INTERNALFORMAT_STENCIL_TYPE => size(Part::Stencil).min(1) * u64::from(gl::UNSIGNED_INT),
            gl::MAX_WIDTH => self.largest(state, 0),
            gl::MAX_HEIGHT => self.largest(state, 1),
            gl::MAX_DEPTH => self.largest(state, 2),
            gl::MAX_LAYERS => u64::from(is_array) * u64::from(state.limits().array_layers),
            gl::MAX_COMBINED_DIMENSIONS => {
                let copies =
                    self.target.map_or(1, TextureTarget::faces) * self.sample_counts(state).next().unwrap_or(1);
                (0..3).map(|axis| self.largest(state, axis).max(1)).product::<u64>() * u64::from(copies)
            }
            gl::COLOR_COMPONENTS => is_color.into(),
            gl::DEPTH_COMPONENTS => aspects.contains(Aspects::DEPTH).into(),
            gl::STENCIL_COMPONENTS => aspects.contains(Aspects::STENCIL).into(),
            gl::COLOR_RENDERABLE => (is_color && self.is_renderable(state)).into(),
            gl::DEPTH_RENDERABLE => (aspects.contains(Aspects::DEPTH) && self.is_renderable(state)).into(),
            gl::STENCIL_RENDERABLE => (aspects.contains(Aspects::STENCIL) && self.is_renderable(state)).into(),
            gl::COLOR_ENCODING if !is_color => gl::NONE.into(),
            gl::COLOR_ENCODING => if format.natural.is_srgb() { gl::SRGB } else { gl::LINEAR }.into(),
            gl::MIPMAP => self.target.is_some_and(TextureTarget::has_mipmaps).into(),
            gl::TEXTURE_COMPRESSED => format.is_compressed().into(),
            gl::TEXTURE_COMPRESSED_BLOCK_WIDTH => of_blocks(info.block[0]),
            gl::TEXTURE_COMPRESSED_BLOCK_HEIGHT => of_blocks(info.block[1]),
            gl::TEXTURE_COMPRESSED_BLOCK_SIZE => of_blocks(info.block_bytes),
            gl::VIEW_COMPATIBILITY_CLASS => self.view_class(state).into(),
            _ => return None,
        })
    }

    fn view_class(self, state: &GlState) -> u32 {
        use Format::*;
        const BY_BYTES: [(u32, u32); 8] = [
            (1, gl::VIEW_CLASS_8_BITS),
            (2, gl::VIEW_CLASS_16_BITS),
            (3, gl::VIEW_CLASS_24_BITS),
            (4, gl::VIEW_CLASS_32_BITS),
            (6, gl::VIEW_CLASS_48_BITS),
            (8, gl::VIEW_CLASS_64_BITS),
            (12, gl::VIEW_CLASS_96_BITS),
            (16, gl::VIEW_CLASS_128_BITS),
        ];
        match ViewClass::of(self.format) {
            _ if !self.can_be_viewed(state) || !self.format.is_sized => gl::NONE,
            ViewClass::Bits(bits) => BY_BYTES.iter().find(|row| 8 * row.0 == bits).map_or(gl::NONE, |row| row.1),
            ViewClass::Blocks(Bc1RgbUnorm) => gl::VIEW_CLASS_S3TC_DXT1_RGB,
            ViewClass::Blocks(Bc1RgbaUnorm) => gl::VIEW_CLASS_S3TC_DXT1_RGBA,
            ViewClass::Blocks(Bc2Unorm) => gl::VIEW_CLASS_S3TC_DXT3_RGBA,
            ViewClass::Blocks(Bc3Unorm) => gl::VIEW_CLASS_S3TC_DXT5_RGBA,
            ViewClass::Blocks(Bc4Unorm) => gl::VIEW_CLASS_RGTC1_RED,
            ViewClass::Blocks(Bc5Unorm) => gl::VIEW_CLASS_RGTC2_RG,
            ViewClass::Blocks(Bc6UnsignedFloat) => gl::VIEW_CLASS_BPTC_FLOAT,
            ViewClass::Blocks(Bc7Unorm) => gl::VIEW_CLASS_BPTC_UNORM,
            _ => gl::NONE,
        }
    }

    fn can_be_viewed(self, state: &GlState) -> bool {
        state.has(ext::ARB_texture_view) && self.target.is_some_and(|target| target != TextureTarget::Buffer)
    }

    /// Whether an operation works on it.
    fn allows(self, state: &GlState, name: u32) -> Option<bool> {
        use TextureTarget::*;
        let (format, is_texture) = (self.format, self.target.is_some());
        let (is_srgb, has_depth) = (format.natural.is_srgb(), format.base.aspects().contains(Aspects::DEPTH));
        let takes_pixels = self.target.is_some_and(TextureTarget::takes_pixels);
        let is_averaged = !format.is_integer() && format.base != Base::Stencil;
        let gathers = state.has(ext::ARB_texture_gather)
            && matches!(self.target, Some(Plane | PlaneArray | Cube | CubeArray | Rectangle));
        let is_image = self.image(state).is_some() && (!self.is_multisampled() || state.limits().image_samples != 0);
        Some(match name {
            gl::FRAMEBUFFER_RENDERABLE | gl::READ_PIXELS => self.is_renderable(state),
            gl::FRAMEBUFFER_RENDERABLE_LAYERED => {
                self.is_renderable(state) && self.target.is_some_and(|target| target.pipe_target() != Target::Plane)
            }
            gl::FRAMEBUFFER_BLEND => self.is_renderable(state) && self.can(state, FormatUsage::BLEND),
            gl::MANUAL_GENERATE_MIPMAP => self.target.is_some_and(TextureTarget::has_mipmaps) && is_averaged,
            gl::AUTO_GENERATE_MIPMAP => state.has(COMPAT) && self.allows(state, gl::MANUAL_GENERATE_MIPMAP)?,
            gl::SRGB_READ => is_srgb,
            gl::SRGB_WRITE => is_srgb && self.is_renderable(state),
            gl::SRGB_DECODE_ARB => is_srgb && is_texture && state.has(ext::EXT_texture_sRGB_decode),
            gl::FILTER => takes_pixels && is_averaged,
            gl::VERTEX_TEXTURE | gl::FRAGMENT_TEXTURE => is_texture,
            gl::GEOMETRY_TEXTURE => is_texture && state.has(GL_3_2),
            gl::TESS_CONTROL_TEXTURE | gl::TESS_EVALUATION_TEXTURE => {
                is_texture && state.has(ext::ARB_tessellation_shader)
            }
            gl::COMPUTE_TEXTURE => is_texture && state.has(ext::ARB_compute_shader),
            gl::TEXTURE_SHADOW => takes_pixels && has_depth,
            gl::TEXTURE_GATHER => gathers,
            gl::TEXTURE_GATHER_SHADOW => gathers && has_depth,
            gl::SHADER_IMAGE_LOAD | gl::SHADER_IMAGE_STORE => is_image,
            gl::SHADER_IMAGE_ATOMIC => is_image && matches!(format.name, gl::R32I | gl::R32UI),
            gl::SIMULTANEOUS_TEXTURE_AND_DEPTH_TEST
            | gl::SIMULTANEOUS_TEXTURE_AND_STENCIL_TEST
            | gl::SIMULTANEOUS_TEXTURE_AND_DEPTH_WRITE
            | gl::SIMULTANEOUS_TEXTURE_AND_STENCIL_WRITE => {
                is_texture && !format.base.is_color() && state.can(Ability::TEXTURE_BARRIER)
            }
            gl::CLEAR_BUFFER => self.target == Some(Buffer),
            gl::CLEAR_TEXTURE => is_texture && self.target != Some(Buffer) && !format.is_compressed(),
            gl::TEXTURE_VIEW => self.can_be_viewed(state),
            _ => return None,
        })
    }

    fn image(self, state: &GlState) -> Option<&'static InternalFormat> {
        image_unit::image_format(self.format.name).filter(|_| self.target.is_some() && state.has(FEATURE))
    }

    /// The formats and types of its pixels, in transfers and in image units.
    fn pixels(self, state: &GlState, name: u32) -> Option<u32> {
        let (format, ty) = preferred(self.format);
        let format = if self.format.base.is_color() { format } else { self.format.base.to_gl() };
        let ty = if format == gl::DEPTH_STENCIL && ty == gl::UNSIGNED_BYTE { gl::UNSIGNED_INT_24_8 } else { ty };
        let only = |is_so: bool, value| if is_so { value } else { gl::NONE };
        let (is_read, is_written) = (self.is_renderable(state), self.target.is_some_and(TextureTarget::takes_pixels));
        let (is_image, info) = (self.image(state).is_some(), self.format.natural.info());
        Some(match name {
            gl::READ_PIXELS_FORMAT => only(is_read, format),
            gl::READ_PIXELS_TYPE => only(is_read, ty),
            gl::TEXTURE_IMAGE_FORMAT | gl::GET_TEXTURE_IMAGE_FORMAT => only(is_written, format),
            gl::TEXTURE_IMAGE_TYPE | gl::GET_TEXTURE_IMAGE_TYPE => only(is_written, ty),
            gl::IMAGE_PIXEL_FORMAT => only(is_image, format),
            gl::IMAGE_PIXEL_TYPE => only(is_image, ty),
            gl::IMAGE_TEXEL_SIZE => only(is_image, 8 * info.block_bytes),
            gl::IMAGE_FORMAT_COMPATIBILITY_TYPE => {
                only(self.target.is_some_and(|it| it != TextureTarget::Buffer), gl::IMAGE_FORMAT_COMPATIBILITY_BY_SIZE)
            }
            gl::IMAGE_COMPATIBILITY_CLASS => only(
                is_image,
                match info.color_bits {
                    [32, 32, 32, 32] => gl::IMAGE_CLASS_4_X_32,
                    [32, 32, ..] => gl::IMAGE_CLASS_2_X_32,
                    [32, ..] => gl::IMAGE_CLASS_1_X_32,
                    [16, 16, 16, 16] => gl::IMAGE_CLASS_4_X_16,
                    [16, 16, ..] => gl::IMAGE_CLASS_2_X_16,
                    [16, ..] => gl::IMAGE_CLASS_1_X_16,
                    [8, 8, 8, 8] => gl::IMAGE_CLASS_4_X_8,
                    [8, 8, ..] => gl::IMAGE_CLASS_2_X_8,
                    [8, ..] => gl::IMAGE_CLASS_1_X_8,
                    [11, ..] => gl::IMAGE_CLASS_11_11_10,
                    _ => gl::IMAGE_CLASS_10_10_10_2,
                },
            ),
            gl::TEXTURE_REDUCTION_MODE_ARB if state.has(ext::ARB_texture_filter_minmax) => {
                self.allows(state, gl::FILTER)?.into()
            }
            _ => return None,
        })
    }

    /// None for an unknown parameter.
    fn parameter(self, state: &GlState, name: u32) -> Option<u64> {
        let allowed = || self.allows(state, name).map(support);
        self.describe(state, name).or_else(allowed).or_else(|| self.pixels(state, name).map(u64::from))
    }
}

#[doc(alias = "glGetInternalformat{i,i64}v")]
pub fn get(state: &GlState, target: u32, format: u32, name: u32, room: usize, answer: Answer) -> Result {
    const UNKNOWN: Error = InvalidEnum("unknown format parameter");
    let (found, asks_anything) = (resource(state, target, format), state.has(ext::ARB_internalformat_query2));
    let is_texture = TextureTarget::ALL.iter().any(|it| it.to_gl() == target && *it != TextureTarget::External);
    require(is_texture || target == gl::RENDERBUFFER, InvalidEnum("unknown target"))?;
    let has_samples = found.is_some_and(Resource::is_multisampled);
    require(asks_anything || has_samples, InvalidEnum("the target or the format cannot be multisampled"))?;
    let counts = found.into_iter().flat_map(|found| found.sample_counts(state));
    let values = match name {
        gl::SAMPLES => counts.map(u64::from).collect(),
        gl::NUM_SAMPLE_COUNTS => vec![counts.count() as u64],
        _ if !asks_anything => return Err(UNKNOWN),
        gl::INTERNALFORMAT_SUPPORTED => vec![found.is_some().into()],
        _ => {
            // Every answer about what is unsupported is zero, but the parameter must still be one.
            let asked = found.or_else(|| resource(state, gl::TEXTURE_2D, gl::RGBA8));
            let value = asked.and_then(|asked| asked.parameter(state, name)).ok_or(UNKNOWN)?;
            vec![found.map_or(0, |_| value)]
        }
    };
    answer.put_all(values.into_iter().take(room));
    Ok(())
}
