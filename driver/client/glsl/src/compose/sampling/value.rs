//! Values in the code that is being emitted, with operators, so that a formula reads as the specification has it.

use std::cell::RefCell;
use std::ops::{Add, Div, Mul, Sub};

use rspirv::spirv::{GlslStd450Op, Op, Word};

use crate::editor::Editor;
use crate::{Numeric, Scalar};

/// A scalar or a vector. Arithmetic takes floats, and spreads a scalar on the right over a vector on the left.
#[derive(Clone, Copy)]
pub struct Value<'a> {
    pub editor: &'a RefCell<Editor>,
    pub id: Word,
    pub ty: Numeric,
}

/// What may stand to the right of an operator.
pub trait Term: Copy {
    /// Its id, with as many components as `model` has.
    fn like(self, model: Value) -> Word;
}

impl Term for f32 {
    fn like(self, model: Value) -> Word {
        model.editor.borrow_mut().splat(Numeric::vector(Scalar::Float, model.ty.rows), self.to_bits())
    }
}

impl Term for Value<'_> {
    fn like(self, model: Value) -> Word {
        if self.ty.rows == model.ty.rows { self.id } else { Value::vector(&vec![self; model.ty.rows.into()]).id }
    }
}

impl<'a> Value<'a> {
    /// Another value of the same code.
    pub fn other(self, id: Word, ty: Numeric) -> Self {
        Self { id, ty, ..self }
    }

    pub fn constant(self, value: f32) -> Self {
        self.other(self.editor.borrow_mut().float(value), Numeric::FLOAT)
    }

    pub fn compute(self, op: Op, ty: Numeric, operands: &[Word]) -> Self {
        self.other(self.editor.borrow_mut().compute(op, ty, operands), ty)
    }

    /// Applies an instruction of one operand, whose result has components of this type.
    pub fn unary(self, op: Op, scalar: Scalar) -> Self {
        self.compute(op, Numeric::vector(scalar, self.ty.rows), &[self.id])
    }

    pub fn binary(self, op: Op, other: impl Term) -> Self {
        self.compute(op, self.ty, &[self.id, other.like(self)])
    }

    pub fn compare(self, op: Op, other: impl Term) -> Self {
        self.compute(op, Numeric::BOOL, &[self.id, other.like(self)])
    }

    fn call(self, function: GlslStd450Op, more: &[Word]) -> Self {
        self.other(self.editor.borrow_mut().library(function, self.ty, &[&[self.id], more].concat()), self.ty)
    }

    pub fn vector(components: &[Self]) -> Self {
        let (first, ids) = (components[0], components.iter().map(|component| component.id).collect::<Vec<_>>());
        let id = first.editor.borrow_mut().vector(first.ty.scalar, &ids);
        first.other(id, Numeric::vector(first.ty.scalar, ids.len() as u8))
    }

    pub fn at(self, index: usize) -> Self {
        let id = self.editor.borrow_mut().component(self.ty.scalar, self.id, &[index as u32]);
        self.other(id, Numeric::vector(self.ty.scalar, 1))
    }

    /// Of a condition.
    pub fn select(self, then: Self, otherwise: impl Term) -> Self {
        self.compute(Op::Select, then.ty, &[self.like(then), then.id, otherwise.like(then)])
    }

    pub fn dot(self, other: Self) -> Self {
        self.compute(Op::Dot, Numeric::FLOAT, &[self.id, other.id])
    }

    /// Exact where `share` is 0 or 1, which the library's function need not be.
    pub fn mix(self, other: Self, share: Self) -> Self {
        self * (self.constant(1.0) - share) + other * share
    }

    pub fn to_float(self) -> Self {
        self.unary(Op::ConvertSToF, Scalar::Float)
    }

    pub fn to_int(self) -> Self {
        self.unary(Op::ConvertFToS, Scalar::Int)
    }

    pub fn abs(self) -> Self {
        self.call(GlslStd450Op::FAbs, &[])
    }

    pub fn floor(self) -> Self {
        self.call(GlslStd450Op::Floor, &[])
    }

    pub fn ceil(self) -> Self {
        self.call(GlslStd450Op::Ceil, &[])
    }

    pub fn log2(self) -> Self {
        self.call(GlslStd450Op::Log2, &[])
    }

    pub fn exp2(self) -> Self {
        self.call(GlslStd450Op::Exp2, &[])
    }

    pub fn min(self, other: impl Term) -> Self {
        self.call(GlslStd450Op::FMin, &[other.like(self)])
    }

    pub fn max(self, other: impl Term) -> Self {
        self.call(GlslStd450Op::FMax, &[other.like(self)])
    }

    pub fn clamp(self, least: impl Term, greatest: impl Term) -> Self {
        self.max(least).min(greatest)
    }
}

impl<T: Term> Add<T> for Value<'_> {
    type Output = Self;

    fn add(self, other: T) -> Self {
        self.binary(Op::FAdd, other)
    }
}

impl<T: Term> Sub<T> for Value<'_> {
    type Output = Self;

    fn sub(self, other: T) -> Self {
        self.binary(Op::FSub, other)
    }
}

impl<T: Term> Mul<T> for Value<'_> {
    type Output = Self;

    fn mul(self, other: T) -> Self {
        self.binary(Op::FMul, other)
    }
}

impl<T: Term> Div<T> for Value<'_> {
    type Output = Self;

    fn div(self, other: T) -> Self {
        self.binary(Op::FDiv, other)
    }
}
