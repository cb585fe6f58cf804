//! Arithmetic on four floats that reads as it would in GLSL, and emits SPIR-V.

use std::cell::RefCell;
use std::ops::{Add, Div, Mul, Sub};

use rspirv::spirv::{GlslStd450Op, Op, Word};

use crate::editor::Editor;
use crate::{Numeric, Scalar};

#[derive(Clone, Copy)]
pub struct Vector<'a> {
    editor: &'a RefCell<&'a mut Editor>,
    id: Word,
}

/// Emits what `formula` makes of `inputs`.
pub fn evaluate<const N: usize>(
    editor: &mut Editor,
    inputs: [Word; N],
    formula: impl for<'a> FnOnce([Vector<'a>; N]) -> Vector<'a>,
) -> Word {
    let editor = RefCell::new(editor);
    formula(inputs.map(|id| Vector { editor: &editor, id })).id
}

impl Vector<'_> {
    fn derive(self, emit: impl FnOnce(&mut Editor) -> Word) -> Self {
        Self { id: emit(&mut self.editor.borrow_mut()), ..self }
    }

    fn combine(self, op: Op, other: Self) -> Self {
        self.derive(|editor| editor.compute(op, Numeric::VEC4, &[self.id, other.id]))
    }

    fn call(self, function: GlslStd450Op, arguments: &[Word]) -> Self {
        self.derive(|editor| editor.library(function, Numeric::VEC4, arguments))
    }

    /// Channels 4 to 7 are those of `other`.
    fn shuffle(self, other: Self, channels: [u32; 4]) -> Self {
        self.derive(|editor| {
            let ty = editor.numeric(Numeric::VEC4);
            editor.indexed(Op::VectorShuffle, ty, &[self.id, other.id], &channels)
        })
    }

    /// `value` in every channel, in the same code.
    pub fn constant(self, value: f32) -> Self {
        self.derive(|editor| editor.splat(Numeric::VEC4, value.to_bits()))
    }

    /// Red, green, blue and alpha, each in every channel.
    pub fn channel(self, index: u32) -> Self {
        self.shuffle(self, [index; 4])
    }

    pub fn alpha(self) -> Self {
        self.channel(3)
    }

    pub fn with_alpha_of(self, other: Self) -> Self {
        self.shuffle(other, [0, 1, 2, 7])
    }

    pub fn one_minus(self) -> Self {
        self.constant(1.0) - self
    }

    pub fn min(self, other: Self) -> Self {
        self.call(GlslStd450Op::FMin, &[self.id, other.id])
    }

    pub fn max(self, other: Self) -> Self {
        self.call(GlslStd450Op::FMax, &[self.id, other.id])
    }

    pub fn abs(self) -> Self {
        self.call(GlslStd450Op::FAbs, &[self.id])
    }

    pub fn sqrt(self) -> Self {
        self.call(GlslStd450Op::Sqrt, &[self.id])
    }

    pub fn within(self, range: Option<[f32; 2]>) -> Self {
        range.map_or(self, |[least, greatest]| self.max(self.constant(least)).min(self.constant(greatest)))
    }

    /// By channel, `above` where this exceeds `limit`, and else `otherwise`.
    pub fn if_above(self, limit: f32, above: Self, otherwise: Self) -> Self {
        let limit = self.constant(limit);
        self.derive(|editor| {
            let exceeds = editor.compute(Op::FOrdGreaterThan, Numeric::vector(Scalar::Bool, 4), &[self.id, limit.id]);
            editor.compute(Op::Select, Numeric::VEC4, &[exceeds, above.id, otherwise.id])
        })
    }
}

impl Add for Vector<'_> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.combine(Op::FAdd, other)
    }
}

impl Sub for Vector<'_> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.combine(Op::FSub, other)
    }
}

impl Mul for Vector<'_> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        self.combine(Op::FMul, other)
    }
}

impl Mul<f32> for Vector<'_> {
    type Output = Self;

    fn mul(self, factor: f32) -> Self {
        self * self.constant(factor)
    }
}

impl Div for Vector<'_> {
    type Output = Self;

    fn div(self, other: Self) -> Self {
        self.combine(Op::FDiv, other)
    }
}
