//! The functions of constants that work on their bits.

use half::f16;
use rspirv::spirv::GlslStd450Op as Std;

use crate::front::typed::Value;

/// `bits` bits from `offset` on.
fn field(offset: Value, bits: Value) -> u32 {
    let ones = (1u64 << bits.bits().min(32)) - 1;
    (ones << offset.bits().min(32)) as u32
}

pub fn extract(value: Value, offset: Value, bits: Value) -> Value {
    // The field goes to the top and comes down again, so that a signed one is extended.
    let unused = 32 - bits.bits().min(32);
    let top = ((u64::from(value.bits()) >> offset.bits().min(32)) << unused) as u32;
    Value::from_bits(value.scalar(), (Value::from_bits(value.scalar(), top).integer() >> unused) as u32)
}

pub fn insert(base: Value, inserted: Value, offset: Value, bits: Value) -> Value {
    let field = field(offset, bits);
    Value::from_bits(base.scalar(), base.bits() & !field | inserted.bits().wrapping_shl(offset.bits()) & field)
}

pub fn lowest(value: Value) -> Value {
    Value::Int(if value.bits() == 0 { -1 } else { value.bits().trailing_zeros().cast_signed() })
}

/// Of a negative number, the highest bit that is clear.
pub fn highest(value: Value) -> Value {
    let bits = if value.integer() < 0 { !value.bits() } else { value.bits() };
    Value::Int(31 - bits.leading_zeros().cast_signed())
}

/// The packing and unpacking functions; none for any other.
pub fn repack(function: Std, values: &[Value]) -> Option<Vec<Value>> {
    let pack = |encode: &dyn Fn(f32) -> u32| {
        let width = 32 / values.len();
        let fields = values.iter().map(|value| encode(value.real() as f32) & (u32::MAX >> (32 - width)));
        vec![Value::Uint(fields.rev().fold(0, |word, field| word << width | field))]
    };
    let unpack = |width: u32, decode: &dyn Fn(u32) -> f32| {
        (0..32).step_by(width as usize).map(|at| Value::Float(decode(values[0].bits() >> at))).collect()
    };
    let scaled =
        |least: f32, scale: f32| move |value: f32| (value.clamp(least, 1.0) * scale).round_ties_even() as i32 as u32;
    Some(match function {
        Std::PackUnorm2x16 => pack(&scaled(0.0, 65535.0)),
        Std::PackSnorm2x16 => pack(&scaled(-1.0, 32767.0)),
        Std::PackUnorm4x8 => pack(&scaled(0.0, 255.0)),
        Std::PackSnorm4x8 => pack(&scaled(-1.0, 127.0)),
        Std::PackHalf2x16 => pack(&|value| f16::from_f32(value).to_bits().into()),
        Std::UnpackUnorm2x16 => unpack(16, &|field| f32::from(field as u16) / 65535.0),
        Std::UnpackSnorm2x16 => unpack(16, &|field| (f32::from(field as i16) / 32767.0).max(-1.0)),
        Std::UnpackUnorm4x8 => unpack(8, &|field| f32::from(field as u8) / 255.0),
        Std::UnpackSnorm4x8 => unpack(8, &|field| (f32::from(field as i8) / 127.0).max(-1.0)),
        Std::UnpackHalf2x16 => unpack(16, &|field| f16::from_bits(field as u16).to_f32()),
        Std::PackDouble2x32 => {
            vec![Value::Double(f64::from_bits(u64::from(values[1].bits()) << 32 | u64::from(values[0].bits())))]
        }
        Std::UnpackDouble2x32 => [0, 32].map(|at| Value::Uint((values[0].real().to_bits() >> at) as u32)).into(),
        _ => return None,
    })
}
