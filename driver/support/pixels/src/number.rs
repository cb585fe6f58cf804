//! Single numbers, to and from their bits.

use half::f16;

/// How a component's bits stand for a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// From 0 to 1.
    Unorm,
    /// From -1 to 1.
    Snorm,
    /// An unsigned integer. Values out of range are clamped.
    Uint,
    /// A signed integer. Values out of range are clamped.
    Sint,
    /// A float of 32 or 16 bits, or an unsigned one of 11 or 10.
    Float,
    /// A nine-bit mantissa, whose exponent the pixel's top five bits hold.
    SharedExponent,
}

/// The exponent bias of every float narrower than 32 bits.
const BIAS: i32 = 15;
const SHARED_MANTISSA_BITS: i32 = 9;

/// The greatest unsigned number of this many bits.
#[inline]
pub(crate) const fn mask(bits: u8) -> u32 {
    ((1u64 << bits) - 1) as u32
}

impl Encoding {
    #[inline]
    pub(crate) fn decode(self, raw: u32, bits: u8) -> f64 {
        let signed = || f64::from((raw << (32 - bits)) as i32 >> (32 - bits));
        match self {
            Self::Unorm => f64::from(raw) / f64::from(mask(bits)),
            Self::Snorm => (signed() / f64::from(mask(bits - 1))).max(-1.0),
            Self::Uint | Self::SharedExponent => raw.into(),
            Self::Sint => signed(),
            Self::Float if bits == 32 => f32::from_bits(raw).into(),
            Self::Float if bits == 16 => f16::from_bits(raw as u16).to_f64(),
            // An unsigned small float is a half without its sign and its last bits.
            Self::Float => f16::from_bits((raw << (15 - bits)) as u16).to_f64(),
        }
    }

    #[inline]
    pub(crate) fn encode(self, value: f64, bits: u8) -> u32 {
        let (unsigned, signed) = (f64::from(mask(bits)), f64::from(mask(bits - 1)));
        let raw = match self {
            Self::Unorm => (value.clamp(0.0, 1.0) * unsigned + 0.5) as u32,
            Self::Snorm => (value.clamp(-1.0, 1.0) * signed + 0.5f64.copysign(value)) as i32 as u32,
            Self::Uint | Self::SharedExponent => value.clamp(0.0, unsigned) as u32,
            Self::Sint => value.clamp(-signed - 1.0, signed) as i32 as u32,
            Self::Float if bits == 32 => (value as f32).to_bits(),
            Self::Float if bits == 16 => f16::from_f64(value).to_bits().into(),
            Self::Float => encode_small_float(value, bits),
        };
        raw & mask(bits)
    }
}

fn encode_small_float(value: f64, bits: u8) -> u32 {
    let (infinity, dropped) = (0x1f << (bits - 5), 15 - bits);
    match value {
        _ if value.is_nan() => infinity | 1,
        f64::INFINITY => infinity,
        ..=0.0 => 0,
        _ => ((u32::from(f16::from_f64(value).to_bits()) + (1 << (dropped - 1))) >> dropped).min(infinity - 1),
    }
}

/// What a mantissa of one is worth under this shared exponent.
pub(crate) fn shared_unit(exponent: u32) -> f64 {
    2f64.powi(exponent as i32 - BIAS - SHARED_MANTISSA_BITS)
}

/// The mantissas and the shared exponent nearest to a colour.
pub(crate) fn share_exponent(color: [f64; 3]) -> ([f64; 3], u32) {
    let greatest_mantissa = f64::from(mask(SHARED_MANTISSA_BITS as u8));
    let color = color.map(|value| if value > 0.0 { value.min(greatest_mantissa * shared_unit(31)) } else { 0.0 });
    let mantissa = |value: f64, exponent| (value / shared_unit(exponent)).round();
    let greatest = color.into_iter().fold(0.0, f64::max);
    let least_exponent = (greatest.log2().floor() + f64::from(1 + BIAS)).max(0.0) as u32;
    let exponent = least_exponent + u32::from(mantissa(greatest, least_exponent) > greatest_mantissa);
    (color.map(|value| mantissa(value, exponent)), exponent)
}

/// The sRGB transfer function.
pub mod srgb {
    /// From an encoded value to light.
    pub fn to_linear(value: f64) -> f64 {
        if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) }
    }

    /// From light to an encoded value.
    pub fn from_linear(value: f64) -> f64 {
        if value <= 0.003_130_8 { value * 12.92 } else { 1.055 * value.powf(1.0 / 2.4) - 0.055 }
    }
}
