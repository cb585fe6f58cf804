//! Emits arithmetic on floats that is written with Rust's operators.

use std::cell::RefCell;
use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Sub};

use rspirv::spirv::{GlslStd450Op, Op, Word};

use crate::compose::draft::{At, Draft};
use crate::{Numeric, Scalar};

/// The stage that instructions go to.
#[derive(Clone, Copy)]
pub struct Code<'a>(&'a RefCell<&'a mut Draft>);

/// A float that the shader computes.
#[derive(Clone, Copy)]
pub struct Float<'a> {
    pub id: Word,
    code: Code<'a>,
}

/// A boolean that the shader computes.
#[derive(Clone, Copy)]
pub struct Condition<'a> {
    pub id: Word,
    code: Code<'a>,
}

/// A [`Float`], or a constant.
pub trait Operand {
    fn id(self, code: Code) -> Word;
}

impl Operand for Float<'_> {
    fn id(self, _: Code) -> Word {
        self.id
    }
}

impl Operand for f32 {
    fn id(self, code: Code) -> Word {
        code.edit(|draft| draft.editor.float(self))
    }
}

pub fn with_code<T>(draft: &mut Draft, emit: impl FnOnce(Code) -> T) -> T {
    emit(Code(&RefCell::new(draft)))
}

impl<'a> Code<'a> {
    pub fn edit<T>(self, change: impl FnOnce(&mut Draft) -> T) -> T {
        change(&mut self.0.borrow_mut())
    }

    pub fn float(self, id: Word) -> Float<'a> {
        Float { id, code: self }
    }

    pub fn constant(self, value: f32) -> Float<'a> {
        self.float(value.id(self))
    }

    fn compute(self, op: Op, numeric: Numeric, operands: &[Word]) -> Word {
        self.edit(|draft| draft.editor.compute(op, numeric, operands))
    }

    /// The first components of a vector.
    pub fn split<const N: usize>(self, vector: Word) -> [Float<'a>; N] {
        let component = |index| self.edit(|draft| draft.editor.component(Scalar::Float, vector, &[index as u32]));
        std::array::from_fn(|index| self.float(component(index)))
    }

    pub fn load<const N: usize>(self, at: impl Into<At>) -> [Float<'a>; N] {
        self.split(self.edit(|draft| draft.load(at)))
    }

    pub fn store(self, at: impl Into<At>, floats: &[Float]) {
        let ids: Vec<_> = floats.iter().map(|float| float.id).collect();
        self.edit(|draft| {
            let value = draft.editor.vector(Scalar::Float, &ids);
            draft.store(at, value);
        });
    }

    /// Loads a vector of GL state.
    pub fn state<const N: usize>(self, name: &str, element: Option<u32>) -> [Float<'a>; N] {
        self.split(self.edit(|draft| draft.state(name, Numeric::vector(Scalar::Float, N as u8), element)))
    }
}

impl<'a> Float<'a> {
    fn unary(self, op: Op) -> Self {
        self.code.float(self.code.compute(op, Numeric::FLOAT, &[self.id]))
    }

    fn binary(self, op: Op, other: impl Operand) -> Self {
        self.code.float(self.code.compute(op, Numeric::FLOAT, &[self.id, other.id(self.code)]))
    }

    fn library(self, function: GlslStd450Op, others: &[Word]) -> Self {
        let arguments = [&[self.id], others].concat();
        self.code.float(self.code.edit(|draft| draft.editor.library(function, Numeric::FLOAT, &arguments)))
    }

    fn compare(self, op: Op, other: impl Operand) -> Condition<'a> {
        Condition { id: self.code.compute(op, Numeric::BOOL, &[self.id, other.id(self.code)]), code: self.code }
    }

    pub fn min(self, other: impl Operand) -> Self {
        self.library(GlslStd450Op::FMin, &[other.id(self.code)])
    }

    pub fn max(self, other: impl Operand) -> Self {
        self.library(GlslStd450Op::FMax, &[other.id(self.code)])
    }

    pub fn saturate(self) -> Self {
        self.max(0.0).min(1.0)
    }

    pub fn abs(self) -> Self {
        self.library(GlslStd450Op::FAbs, &[])
    }

    pub fn sign(self) -> Self {
        self.library(GlslStd450Op::FSign, &[])
    }

    pub fn floor(self) -> Self {
        self.library(GlslStd450Op::Floor, &[])
    }

    pub fn sqrt(self) -> Self {
        self.library(GlslStd450Op::Sqrt, &[])
    }

    /// Its change from one pixel to the next, along x and along y.
    pub fn gradient(self) -> [Self; 2] {
        [self.unary(Op::DPdx), self.unary(Op::DPdy)]
    }

    pub fn above(self, other: impl Operand) -> Condition<'a> {
        self.compare(Op::FOrdGreaterThan, other)
    }

    pub fn below(self, other: impl Operand) -> Condition<'a> {
        self.compare(Op::FOrdLessThan, other)
    }
}

impl<'a> Condition<'a> {
    pub fn choose(self, if_true: impl Operand, if_false: impl Operand) -> Float<'a> {
        let operands = [self.id, if_true.id(self.code), if_false.id(self.code)];
        self.code.float(self.code.compute(Op::Select, Numeric::FLOAT, &operands))
    }

    pub fn choose_each<const N: usize>(self, if_true: [Float; N], if_false: [Float; N]) -> [Float<'a>; N] {
        std::array::from_fn(|index| self.choose(if_true[index], if_false[index]))
    }
}

pub fn dot<'a, const N: usize>(a: [Float<'a>; N], b: [impl Operand + Copy; N]) -> Float<'a> {
    (1..N).fold(a[0] * b[0], |sum, index| sum + a[index] * b[index])
}

/// The zero vector stays as it is.
pub fn normalize(vector: [Float; 2]) -> [Float; 2] {
    let length = dot(vector, vector).max(f32::MIN_POSITIVE).sqrt();
    vector.map(|component| component / length)
}

impl<T: Operand> Add<T> for Float<'_> {
    type Output = Self;
    fn add(self, other: T) -> Self {
        self.binary(Op::FAdd, other)
    }
}

impl<T: Operand> Sub<T> for Float<'_> {
    type Output = Self;
    fn sub(self, other: T) -> Self {
        self.binary(Op::FSub, other)
    }
}

impl<T: Operand> Mul<T> for Float<'_> {
    type Output = Self;
    fn mul(self, other: T) -> Self {
        self.binary(Op::FMul, other)
    }
}

impl<T: Operand> Div<T> for Float<'_> {
    type Output = Self;
    fn div(self, other: T) -> Self {
        self.binary(Op::FDiv, other)
    }
}

impl Neg for Float<'_> {
    type Output = Self;
    fn neg(self) -> Self {
        self.unary(Op::FNegate)
    }
}

impl BitAnd for Condition<'_> {
    type Output = Self;
    fn bitand(self, other: Self) -> Self {
        Self { id: self.code.compute(Op::LogicalAnd, Numeric::BOOL, &[self.id, other.id]), ..self }
    }
}

impl BitOr for Condition<'_> {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self { id: self.code.compute(Op::LogicalOr, Numeric::BOOL, &[self.id, other.id]), ..self }
    }
}
