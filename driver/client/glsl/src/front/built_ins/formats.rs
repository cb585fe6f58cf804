//! The formats that an image may be declared with.

use rspirv::spirv::ImageFormat::{self, *};

use crate::Scalar::{self, Float, Int, Uint};

pub struct Format {
    pub name: &'static str,
    pub scalar: Scalar,
    pub spirv: ImageFormat,
}

const fn row(name: &'static str, scalar: Scalar, spirv: ImageFormat) -> Format {
    Format { name, scalar, spirv }
}

/// Those that ES has, and that SPIR-V needs no capability for, come first.
const COMMON: usize = 13;

const FORMATS: &[Format] = &[
    row("r32f", Float, R32f),
    row("r32i", Int, R32i),
    row("r32ui", Uint, R32ui),
    row("rgba32f", Float, Rgba32f),
    row("rgba16f", Float, Rgba16f),
    row("rgba8", Float, Rgba8),
    row("rgba8_snorm", Float, Rgba8Snorm),
    row("rgba32i", Int, Rgba32i),
    row("rgba16i", Int, Rgba16i),
    row("rgba8i", Int, Rgba8i),
    row("rgba32ui", Uint, Rgba32ui),
    row("rgba16ui", Uint, Rgba16ui),
    row("rgba8ui", Uint, Rgba8ui),
    row("rg32f", Float, Rg32f),
    row("rg16f", Float, Rg16f),
    row("r11f_g11f_b10f", Float, R11fG11fB10f),
    row("r16f", Float, R16f),
    row("rgba16", Float, Rgba16),
    row("rgb10_a2", Float, Rgb10A2),
    row("rg16", Float, Rg16),
    row("rg8", Float, Rg8),
    row("r16", Float, R16),
    row("r8", Float, R8),
    row("rgba16_snorm", Float, Rgba16Snorm),
    row("rg16_snorm", Float, Rg16Snorm),
    row("rg8_snorm", Float, Rg8Snorm),
    row("r16_snorm", Float, R16Snorm),
    row("r8_snorm", Float, R8Snorm),
    row("rg32i", Int, Rg32i),
    row("rg16i", Int, Rg16i),
    row("rg8i", Int, Rg8i),
    row("r16i", Int, R16i),
    row("r8i", Int, R8i),
    row("rgb10_a2ui", Uint, Rgb10a2ui),
    row("rg32ui", Uint, Rg32ui),
    row("rg16ui", Uint, Rg16ui),
    row("rg8ui", Uint, Rg8ui),
    row("r16ui", Uint, R16ui),
    row("r8ui", Uint, R8ui),
];

impl Format {
    pub fn named(name: &str) -> Option<&'static Self> {
        FORMATS.iter().find(|format| format.name == name)
    }

    /// By SPIR-V's number, where 0 is none.
    pub fn numbered(number: u8) -> Option<&'static Self> {
        FORMATS.iter().find(|format| format.spirv as u32 == number.into())
    }

    pub fn is_extended(&self) -> bool {
        FORMATS[COMMON..].iter().any(|format| format.spirv == self.spirv)
    }

    /// Whether a texel is one 32-bit word, as atomic functions need.
    pub fn is_one_word(&self) -> bool {
        matches!(self.spirv, R32f | R32i | R32ui)
    }
}
