//! The `format` and `type` that a program describes its pixels with, and the internal formats that they go with.

use mgpipe_core::format::Numeric;
use mgpipe_core::resource::Aspects;
use mgpipe_pixels::Component::*;
use mgpipe_pixels::{Component, Encoding, Layout};

use super::format::{Base, InternalFormat};
use super::table::{GENERIC, PAIRINGS};
use crate::state::prelude::*;

/// What pixels stand for.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Class {
    Color,
    Integer,
    /// Indices into the colour maps.
    ColorIndex,
    Depth,
    Stencil,
    DepthStencil,
}

impl Class {
    pub fn of(format: &InternalFormat) -> Self {
        match format.base {
            Base::Depth => Self::Depth,
            Base::Stencil => Self::Stencil,
            Base::DepthStencil => Self::DepthStencil,
            _ if format.is_integer() => Self::Integer,
            _ => Self::Color,
        }
    }

    pub fn aspects(self) -> Aspects {
        match self {
            Self::Color | Self::Integer | Self::ColorIndex => Aspects::COLOR,
            Self::Depth => Aspects::DEPTH,
            Self::Stencil => Aspects::STENCIL,
            Self::DepthStencil => Aspects::DEPTH | Aspects::STENCIL,
        }
    }
}

/// A `format` and a `type` that go together.
#[derive(Clone, Copy, Debug)]
pub struct Client {
    pub format: u32,
    pub ty: u32,
    pub class: Class,
    /// For `GL_BITMAP`, that of its bits once each is a byte.
    pub layout: Layout,
}

enum Packing {
    /// Each component has this many bytes.
    Array(u8),
    /// The first component has the highest of these bits.
    Downwards([u8; 4]),
    Upwards([u8; 4]),
    FloatDepthStencil,
}

fn components(state: &GlState, format: u32) -> Option<(Class, &'static [Component])> {
    let (class, components, contexts): (_, &[_], _) = match format {
        gl::RGBA => (Class::Color, &[Red, Green, Blue, Alpha], ALL),
        gl::BGRA => (Class::Color, &[Blue, Green, Red, Alpha], ALL),
        gl::RGB => (Class::Color, &[Red, Green, Blue], ALL),
        gl::BGR => (Class::Color, &[Blue, Green, Red], DESKTOP),
        gl::RG => (Class::Color, &[Red, Green], ALL),
        gl::RED => (Class::Color, &[Red], ALL),
        gl::GREEN => (Class::Color, &[Green], DESKTOP),
        gl::BLUE => (Class::Color, &[Blue], DESKTOP),
        gl::ALPHA => (Class::Color, &[Alpha], ALL),
        gl::LUMINANCE => (Class::Color, &[Luminance], COMPAT.or(ES)),
        gl::LUMINANCE_ALPHA => (Class::Color, &[Luminance, Alpha], COMPAT.or(ES)),
        gl::ABGR_EXT => (Class::Color, &[Alpha, Blue, Green, Red], ext::EXT_abgr),
        gl::SRGB => (Class::Color, &[Red, Green, Blue], ext::EXT_sRGB),
        gl::SRGB_ALPHA => (Class::Color, &[Red, Green, Blue, Alpha], ext::EXT_sRGB),
        gl::RGBA_INTEGER => (Class::Integer, &[Red, Green, Blue, Alpha], NOT_ES_2),
        gl::BGRA_INTEGER => (Class::Integer, &[Blue, Green, Red, Alpha], DESKTOP),
        gl::RGB_INTEGER => (Class::Integer, &[Red, Green, Blue], NOT_ES_2),
        gl::BGR_INTEGER => (Class::Integer, &[Blue, Green, Red], DESKTOP),
        gl::RG_INTEGER => (Class::Integer, &[Red, Green], NOT_ES_2),
        gl::RED_INTEGER => (Class::Integer, &[Red], NOT_ES_2),
        gl::GREEN_INTEGER => (Class::Integer, &[Green], DESKTOP),
        gl::BLUE_INTEGER => (Class::Integer, &[Blue], DESKTOP),
        gl::ALPHA_INTEGER => (Class::Integer, &[Alpha], COMPAT),
        gl::LUMINANCE_INTEGER_EXT => (Class::Integer, &[Luminance], COMPAT),
        gl::LUMINANCE_ALPHA_INTEGER_EXT => (Class::Integer, &[Luminance, Alpha], COMPAT),
        gl::COLOR_INDEX => (Class::ColorIndex, &[Index], COMPAT),
        gl::DEPTH_COMPONENT => (Class::Depth, &[Depth], ALL),
        gl::STENCIL_INDEX => (Class::Stencil, &[Index], ALL),
        gl::DEPTH_STENCIL => (Class::DepthStencil, &[Depth, Index], ALL),
        _ => return None,
    };
    state.has(contexts).then_some((class, components))
}

fn packing(state: &GlState, ty: u32) -> Option<(Encoding, Packing)> {
    use {Encoding::*, Packing::*};
    let (encoding, packing, contexts) = match ty {
        gl::UNSIGNED_BYTE => (Unorm, Array(1), ALL),
        gl::BYTE => (Snorm, Array(1), NOT_ES_2),
        gl::UNSIGNED_SHORT => (Unorm, Array(2), ALL),
        gl::SHORT => (Snorm, Array(2), NOT_ES_2),
        gl::UNSIGNED_INT => (Unorm, Array(4), ALL),
        gl::INT => (Snorm, Array(4), NOT_ES_2),
        gl::HALF_FLOAT => (Float, Array(2), ALL),
        gl::FLOAT => (Float, Array(4), ALL),
        gl::BITMAP => (Unorm, Array(1), COMPAT),
        gl::UNSIGNED_BYTE_3_3_2 => (Unorm, Downwards([3, 3, 2, 0]), DESKTOP),
        gl::UNSIGNED_BYTE_2_3_3_REV => (Unorm, Upwards([3, 3, 2, 0]), DESKTOP),
        gl::UNSIGNED_SHORT_5_6_5 => (Unorm, Downwards([5, 6, 5, 0]), ALL),
        gl::UNSIGNED_SHORT_5_6_5_REV => (Unorm, Upwards([5, 6, 5, 0]), DESKTOP),
        gl::UNSIGNED_SHORT_4_4_4_4 => (Unorm, Downwards([4; 4]), ALL),
        gl::UNSIGNED_SHORT_4_4_4_4_REV => (Unorm, Upwards([4; 4]), ALL),
        gl::UNSIGNED_SHORT_5_5_5_1 => (Unorm, Downwards([5, 5, 5, 1]), ALL),
        gl::UNSIGNED_SHORT_1_5_5_5_REV => (Unorm, Upwards([5, 5, 5, 1]), ALL),
        gl::UNSIGNED_INT_8_8_8_8 => (Unorm, Downwards([8; 4]), DESKTOP),
        gl::UNSIGNED_INT_8_8_8_8_REV => (Unorm, Upwards([8; 4]), DESKTOP),
        gl::UNSIGNED_INT_10_10_10_2 => (Unorm, Downwards([10, 10, 10, 2]), DESKTOP),
        gl::UNSIGNED_INT_2_10_10_10_REV => (Unorm, Upwards([10, 10, 10, 2]), ALL),
        gl::UNSIGNED_INT_10F_11F_11F_REV => (Float, Upwards([11, 11, 10, 0]), NOT_ES_2),
        gl::UNSIGNED_INT_5_9_9_9_REV => (SharedExponent, Upwards([9, 9, 9, 0]), NOT_ES_2),
        gl::UNSIGNED_INT_24_8 => (Unorm, Downwards([24, 8, 0, 0]), ALL),
        gl::FLOAT_32_UNSIGNED_INT_24_8_REV => (Float, FloatDepthStencil, NOT_ES_2),
        _ => return None,
    };
    state.has(contexts).then_some((encoding, packing))
}

impl Client {
    pub fn parse(state: &GlState, format: u32, ty: u32) -> Result<Self> {
        const MISMATCH: Error = InvalidOperation("the pixel format and type do not go together");
        let ty = if ty == gl::HALF_FLOAT_OES && state.has(ES) { gl::HALF_FLOAT } else { ty };
        let (class, mut components) = components(state, format).ok_or(InvalidEnum("unknown pixel format"))?;
        let (encoding, packing) = packing(state, ty).ok_or(InvalidEnum("unknown pixel type"))?;
        let is_index = matches!(class, Class::ColorIndex | Class::Stencil);
        require(ty != gl::BITMAP || is_index, InvalidEnum("only indices can be bitmaps"))?;
        let packs_depth = matches!(ty, gl::UNSIGNED_INT_24_8 | gl::FLOAT_32_UNSIGNED_INT_24_8_REV);
        if class == Class::DepthStencil && !packs_depth {
            return Err(if state.has(ES) { MISMATCH } else { InvalidEnum("depth with stencil needs a packed type") });
        }
        require(packs_depth == (class == Class::DepthStencil), MISMATCH)?;
        let encoding = match (class, encoding) {
            (Class::Integer, Encoding::Unorm) => Encoding::Uint,
            (Class::Integer, Encoding::Snorm) => Encoding::Sint,
            (Class::Integer, _) if state.has(ES) => return Err(MISMATCH),
            (Class::Integer, _) => return Err(InvalidEnum("integer pixels cannot have a floating-point type")),
            _ => encoding,
        };
        if (format, ty) == (gl::RGB, gl::UNSIGNED_INT_2_10_10_10_REV) && state.has(ES) {
            components = &[Red, Green, Blue, Alpha];
        }
        if let Packing::Downwards(bits) | Packing::Upwards(bits) = packing {
            let is_reversed = matches!(format, gl::BGR | gl::BGR_INTEGER);
            require(bits.iter().filter(|&&bits| bits > 0).count() == components.len() && !is_reversed, MISMATCH)?;
        }
        let layout = match packing {
            Packing::Array(bytes) => Layout::array(components, encoding, bytes),
            Packing::Downwards(bits) => Layout::packed_downwards(components, encoding, bits),
            Packing::Upwards(bits) => Layout::packed_upwards(components, encoding, bits),
            Packing::FloatDepthStencil => Layout::FLOAT_DEPTH_STENCIL,
        };
        Ok(Self { format, ty, class, layout })
    }
}

/// The name itself, unless it leaves the compression to the driver, which then uses none.
pub fn uncompressed_name(state: &GlState, name: u32) -> u32 {
    GENERIC.iter().find(|row| row.0 == name && state.has(DESKTOP)).map_or(name, |row| row.1)
}

/// The format and type that an image is read in most directly.
pub fn preferred(format: &InternalFormat) -> (u32, u32) {
    let otherwise = match format.numeric() {
        _ if format.is_integer() => (gl::RGBA_INTEGER, format.component_type()),
        Numeric::Float => (gl::RGBA, gl::FLOAT),
        _ => (gl::RGBA, gl::UNSIGNED_BYTE),
    };
    PAIRINGS.iter().find(|row| row.sized == format.name).map_or(otherwise, |row| (row.format, row.types[0]))
}

/// The sized format that OpenGL ES gives a copy from `source` that asks for `requested`.
pub fn copied_format(requested: u32, source: &InternalFormat) -> u32 {
    let implied = |ty| PAIRINGS.iter().find(|row| row.is_implied && (row.format, row.types[0]) == (requested, ty));
    implied(preferred(source).1).or_else(|| implied(gl::UNSIGNED_BYTE)).map_or(requested, |row| row.sized)
}
