//! One component of a constant. Arithmetic rounds and wraps as the component's own type does.

use std::ops::{Add, Div, Mul, Neg, Sub};

use crate::Scalar;

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Value {
    Float(f32),
    Double(f64),
    Int(i32),
    Uint(u32),
    Bool(bool),
}

impl Value {
    pub fn scalar(self) -> Scalar {
        match self {
            Self::Float(_) => Scalar::Float,
            Self::Double(_) => Scalar::Double,
            Self::Int(_) => Scalar::Int,
            Self::Uint(_) => Scalar::Uint,
            Self::Bool(_) => Scalar::Bool,
        }
    }

    /// Exact, for every type.
    pub fn real(self) -> f64 {
        match self {
            Self::Float(value) => value.into(),
            Self::Double(value) => value,
            Self::Int(value) => value.into(),
            Self::Uint(value) => value.into(),
            Self::Bool(value) => u8::from(value).into(),
        }
    }

    pub fn integer(self) -> i64 {
        self.real() as i64
    }

    pub fn is_true(self) -> bool {
        self.real() != 0.0
    }

    /// The representation of a 32-bit type.
    pub fn bits(self) -> u32 {
        match self {
            Self::Float(value) => value.to_bits(),
            _ => self.integer() as u32,
        }
    }

    pub fn from_bits(scalar: Scalar, bits: u32) -> Self {
        match scalar {
            Scalar::Float => Self::Float(f32::from_bits(bits)),
            _ => Self::Uint(bits).to(scalar),
        }
    }

    /// Converts as a constructor does.
    pub fn to(self, scalar: Scalar) -> Self {
        match (self, scalar) {
            _ if self.scalar() == scalar => self,
            (_, Scalar::Float) => Self::Float(self.real() as f32),
            (_, Scalar::Double) => Self::Double(self.real()),
            (Self::Uint(value), Scalar::Int) => Self::Int(value.cast_signed()),
            (_, Scalar::Int) => Self::Int(self.real() as i32),
            (_, Scalar::Uint) => Self::Uint(self.integer().min(u32::MAX.into()) as u32),
            (_, Scalar::Bool) => Self::Bool(self.is_true()),
        }
    }

    /// A number, in this value's type.
    pub fn like(self, number: f64) -> Self {
        Self::Double(number).to(self.scalar())
    }

    /// Applies a function of real numbers, and rounds once.
    pub fn map(self, function: impl FnOnce(f64) -> f64) -> Self {
        self.like(function(self.real()))
    }
}

macro_rules! arithmetic {
    ($($operation:ident, $method:ident, $integer:expr;)*) => { $(
        impl $operation for Value {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                match (self, other) {
                    (Self::Float(left), Self::Float(right)) => Self::Float(left.$method(right)),
                    (Self::Double(left), Self::Double(right)) => Self::Double(left.$method(right)),
                    _ => Self::from_bits(self.scalar(), $integer(self.integer(), other.integer()) as u32),
                }
            }
        }
    )* };
}

arithmetic! {
    Add, add, i64::wrapping_add;
    Sub, sub, i64::wrapping_sub;
    Mul, mul, i64::wrapping_mul;
    Div, div, |left: i64, right| left.checked_div(right).unwrap_or(0);
}

impl Neg for Value {
    type Output = Self;

    fn neg(self) -> Self {
        match self {
            Self::Float(_) | Self::Double(_) => self.map(f64::neg),
            _ => self.like(0.0) - self,
        }
    }
}
