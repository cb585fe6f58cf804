//! The built-in functions, of constants.

use rspirv::spirv::{GlslStd450Op as Std, Op};

use super::matrices::{self, dot};
use super::{Constant, bits, scalar};
use crate::Numeric;
use crate::front::built_ins::Operation;
use crate::front::typed::Value;

/// None if the function's result is never a constant.
pub fn call(operation: Operation, result: Numeric, arguments: &[Constant]) -> Option<Vec<Value>> {
    let each = |index| component(operation, result, |argument| arguments[argument].at(index));
    whole(operation, arguments).or_else(|| (0..result.components() as usize).map(each).collect())
}

fn length(vector: &[Value]) -> Value {
    match vector {
        [only] => only.map(f64::abs),
        _ => dot(vector, vector).map(f64::sqrt),
    }
}

fn combine(left: &[Value], right: &[Value], function: impl Fn(Value, Value) -> Value) -> Vec<Value> {
    left.iter().zip(right).map(|(&left, &right)| function(left, right)).collect()
}

/// The functions that do not work component by component.
fn whole(operation: Operation, arguments: &[Constant]) -> Option<Vec<Value>> {
    use Operation::{Core, Library};
    let [x, y, z] = [0, 1, 2].map(|index| arguments.get(index).map_or(&[][..], |argument| argument.values));
    Some(match operation {
        Core(Op::Any) => vec![Value::Bool(x.iter().any(|value| value.is_true()))],
        Core(Op::All) => vec![Value::Bool(x.iter().all(|value| value.is_true()))],
        Core(Op::Dot) => vec![dot(x, y)],
        Core(Op::OuterProduct) => matrices::product(x, y, 1),
        Core(Op::Transpose) => matrices::transpose(x, arguments[0].ty.numeric()?.rows.into()),
        Library(Std::Determinant) => vec![matrices::determinant(x)],
        Library(Std::MatrixInverse) => matrices::inverse(x),
        Library(Std::Length) => vec![length(x)],
        Library(Std::Distance) => vec![length(&combine(x, y, |x, y| x - y))],
        Library(Std::Normalize) => x.iter().map(|&component| component / length(x)).collect(),
        Library(Std::Cross) => [(1, 2), (2, 0), (0, 1)].map(|(i, j)| x[i] * y[j] - y[i] * x[j]).into(),
        Library(Std::FaceForward) => {
            x.iter().map(|&normal| if dot(z, y).real() < 0.0 { normal } else { -normal }).collect()
        }
        Library(Std::Reflect) => combine(x, y, |incident, normal| incident - normal.like(2.0) * dot(y, x) * normal),
        Library(Std::Refract) => {
            let (ratio, cosine, one) = (z[0], dot(y, x), z[0].like(1.0));
            let k = one - ratio * ratio * (one - cosine * cosine);
            let bend = |incident, normal| ratio * incident - (ratio * cosine + k.map(f64::sqrt)) * normal;
            if k.real() < 0.0 { vec![k.like(0.0); x.len()] } else { combine(x, y, bend) }
        }
        Library(function) => bits::repack(function, x)?,
        _ => return None,
    })
}

/// `argument` gives one component of each.
fn component(operation: Operation, result: Numeric, argument: impl Fn(usize) -> Value) -> Option<Value> {
    let x = || argument(0);
    Some(match operation {
        Operation::Library(function) => library(function, x(), &argument)?,
        Operation::Compare(operator) => scalar(operator, x(), argument(1)),
        Operation::ComponentProduct => x() * argument(1),
        Operation::Select => argument(argument(2).is_true().into()),
        Operation::Core(op) => match op {
            Op::FMod => x() - argument(1) * (x() / argument(1)).map(f64::floor),
            Op::IsNan => Value::Bool(x().real().is_nan()),
            Op::IsInf => Value::Bool(x().real().is_infinite()),
            Op::LogicalNot => Value::Bool(!x().is_true()),
            Op::Bitcast => Value::from_bits(result.scalar, x().bits()),
            Op::BitCount => Value::Int(x().bits().count_ones().cast_signed()),
            Op::BitReverse => Value::from_bits(result.scalar, x().bits().reverse_bits()),
            Op::BitFieldSExtract => bits::extract(x(), argument(1), argument(2)),
            Op::BitFieldInsert => bits::insert(x(), argument(1), argument(2), argument(3)),
            // The derivatives.
            _ => x().like(0.0),
        },
        _ => return None,
    })
}

fn library(function: Std, x: Value, argument: &impl Fn(usize) -> Value) -> Option<Value> {
    let (y, z) = (|| argument(1), || argument(2));
    let minimum = |x: Value, y: Value| if y < x { y } else { x };
    let maximum = |x: Value, y: Value| if x < y { y } else { x };
    let (zero, one) = (x.like(0.0), x.like(1.0));
    Some(match function {
        Std::FAbs if x.real().is_sign_negative() => -x,
        Std::FAbs => x,
        Std::FSign => x.map(|x| if x == 0.0 { 0.0 } else { x.signum() }),
        Std::Fract => x - x.map(f64::floor),
        Std::Atan2 => x.map(|x| x.atan2(y().real())),
        Std::Pow => x.map(|x| x.powf(y().real())),
        Std::FMin => minimum(x, y()),
        Std::FMax => maximum(x, y()),
        Std::FClamp => minimum(maximum(x, y()), z()),
        Std::FMix => x * (one - z()) + y() * z(),
        Std::Step if y() < x => zero,
        Std::Step => one,
        Std::SmoothStep => {
            let t = minimum(maximum((z() - x) / (y() - x), zero), one);
            t * t * (x.like(3.0) - x.like(2.0) * t)
        }
        Std::Fma => x.map(|x| x.mul_add(y().real(), z().real())),
        Std::Ldexp => {
            // In halves, since the power alone may be out of range.
            let exponent = y().integer().clamp(-2044, 2046) as i32;
            match x.map(|x| x * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2)) {
                // As devices do, and GLSL allows.
                Value::Float(tiny) if tiny.is_subnormal() => Value::Float(0f32.copysign(tiny)),
                other => other,
            }
        }
        Std::FindILsb => bits::lowest(x),
        Std::FindSMsb => bits::highest(x),
        _ => x.map(OF_ONE_NUMBER.iter().find(|row| row.0 == function)?.1),
    })
}

type Real = fn(f64) -> f64;

const OF_ONE_NUMBER: &[(Std, Real)] = &[
    (Std::Radians, f64::to_radians),
    (Std::Degrees, f64::to_degrees),
    (Std::Sin, f64::sin),
    (Std::Cos, f64::cos),
    (Std::Tan, f64::tan),
    (Std::Asin, f64::asin),
    (Std::Acos, f64::acos),
    (Std::Atan, f64::atan),
    (Std::Sinh, f64::sinh),
    (Std::Cosh, f64::cosh),
    (Std::Tanh, f64::tanh),
    (Std::Asinh, f64::asinh),
    (Std::Acosh, f64::acosh),
    (Std::Atanh, f64::atanh),
    (Std::Exp, f64::exp),
    (Std::Log, f64::ln),
    (Std::Exp2, f64::exp2),
    (Std::Log2, f64::log2),
    (Std::Sqrt, f64::sqrt),
    (Std::InverseSqrt, |x| 1.0 / x.sqrt()),
    (Std::Floor, f64::floor),
    (Std::Ceil, f64::ceil),
    (Std::Trunc, f64::trunc),
    (Std::Round, f64::round_ties_even),
    (Std::RoundEven, f64::round_ties_even),
];
