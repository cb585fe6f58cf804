//! Reads vertex attributes on the CPU: for formats that the device lacks, and for commands that take one vertex.

use mgpipe_core::state::{VertexFormat, VertexMode, VertexType};

use super::floats;

/// The bits of four floats, or of four integers.
pub type Bits = [u32; 4];

/// A C type that commands take components in.
pub trait Component: Copy {
    fn real(self) -> f32;
    /// From -1 or 0 to 1, if it is an integer.
    fn normalized(self) -> f32;
    fn bits(self) -> u32;
}

macro_rules! components {
    ($($ty:ty: $one:expr, $least:expr;)*) => {$(
        impl Component for $ty {
            #[inline]
            fn real(self) -> f32 {
                self as f32
            }

            #[inline]
            fn normalized(self) -> f32 {
                (self as f32 / $one as f32).max($least)
            }

            #[inline]
            fn bits(self) -> u32 {
                self as u32
            }
        }
    )*};
}

components! {
    i8: i8::MAX, -1.0;
    u8: u8::MAX, 0.0;
    i16: i16::MAX, -1.0;
    u16: u16::MAX, 0.0;
    i32: i32::MAX, -1.0;
    u32: u32::MAX, 0.0;
    f32: 1, f32::NEG_INFINITY;
    f64: 1, f32::NEG_INFINITY;
}

/// What an attribute's missing components read as.
#[inline]
pub const fn missing(mode: VertexMode) -> Bits {
    [0, 0, 0, if let VertexMode::Integer = mode { 1 } else { 1_f32.to_bits() }]
}

#[inline]
fn convert<T: Component>(value: T, mode: VertexMode) -> u32 {
    match mode {
        VertexMode::Converted => value.real().to_bits(),
        VertexMode::Normalized => value.normalized().to_bits(),
        VertexMode::Integer => value.bits(),
    }
}

/// Up to four components, as a shader sees them.
#[inline]
pub fn gather<T: Component>(values: &[T], mode: VertexMode) -> Bits {
    let mut bits = missing(mode);
    bits.iter_mut().zip(values).for_each(|(bits, &value)| *bits = convert(value, mode));
    bits
}

fn packed(format: VertexFormat, word: u32, index: usize) -> f32 {
    if format.component == VertexType::F10_11_11 {
        // These are half floats with no sign and a shorter fraction.
        let half = [word << 4 & 0x7ff0, word >> 7 & 0x7ff0, word >> 17 & 0x7fe0][index];
        return half::f16::from_bits(half as u16).to_f32();
    }
    let width = if index == 3 { 2 } else { 10 };
    let high = word << (32 - width - 10 * index);
    let (value, one) = match format.component {
        VertexType::I2_10_10_10 => ((high as i32 >> (32 - width)) as f32, (1 << (width - 1)) - 1),
        _ => ((high >> (32 - width)) as f32, (1 << width) - 1),
    };
    if format.mode == VertexMode::Normalized { (value / one as f32).max(-1.0) } else { value }
}

/// The attribute at the start of `bytes`. Components beyond their end are missing.
#[inline]
pub fn decode(format: VertexFormat, bytes: &[u8]) -> Bits {
    match (format, bytes) {
        // Programs that also draw with Direct3D give every colour so, and OpenGL ES cannot fetch it.
        (VertexFormat { component: VertexType::U8, bgra: true, .. }, &[blue, green, red, alpha, ..]) => {
            gather(&[red, green, blue, alpha], VertexMode::Normalized)
        }
        _ => decode_any(format, bytes),
    }
}

fn decode_any(format: VertexFormat, bytes: &[u8]) -> Bits {
    fn element<const N: usize>(bytes: &[u8], index: usize) -> Option<[u8; N]> {
        bytes.as_chunks().0.get(index).copied()
    }
    let mode = format.mode;
    let component = |index| {
        Some(match format.component {
            VertexType::I8 => convert(i8::from_ne_bytes(element(bytes, index)?), mode),
            VertexType::U8 => convert(u8::from_ne_bytes(element(bytes, index)?), mode),
            VertexType::I16 => convert(i16::from_ne_bytes(element(bytes, index)?), mode),
            VertexType::U16 => convert(u16::from_ne_bytes(element(bytes, index)?), mode),
            VertexType::I32 => convert(i32::from_ne_bytes(element(bytes, index)?), mode),
            VertexType::U32 => convert(u32::from_ne_bytes(element(bytes, index)?), mode),
            VertexType::F32 => u32::from_ne_bytes(element(bytes, index)?),
            VertexType::F16 => half::f16::from_ne_bytes(element(bytes, index)?).to_f32().to_bits(),
            VertexType::F64 => convert(f64::from_ne_bytes(element(bytes, index)?), mode),
            VertexType::Fixed => (i32::from_ne_bytes(element(bytes, index)?) as f32 / 65536.0).to_bits(),
            VertexType::I2_10_10_10 | VertexType::U2_10_10_10 | VertexType::F10_11_11 => {
                packed(format, u32::from_ne_bytes(element(bytes, 0)?), index).to_bits()
            }
        })
    };
    let mut bits = missing(mode);
    for (index, bits) in bits[..format.count.into()].iter_mut().enumerate() {
        *bits = component(index).unwrap_or(*bits);
    }
    if format.bgra {
        bits.swap(0, 2);
    }
    bits
}

/// The format that [`decode`] gives, which every device fetches.
pub fn decoded(format: VertexFormat) -> VertexFormat {
    let component = match (format.mode, format.component) {
        (VertexMode::Integer, VertexType::I8 | VertexType::I16 | VertexType::I32) => VertexType::I32,
        (VertexMode::Integer, _) => VertexType::U32,
        _ => return floats(4),
    };
    VertexFormat { component, count: 4, mode: VertexMode::Integer, bgra: false }
}
