//! Expressions, and the order in which their parts run.

use rspirv::spirv::{Op, Word};

use super::Generator;
use crate::front::fold;
use crate::front::typed::{Binary, Expression, Kind, Length, Target, Type, Value};
use crate::{Numeric, Result, Scalar};

/// How many operations are worth doing needlessly to save a branch.
const CHEAP: u32 = 12;

/// Whether it may be computed when its value is not wanted. Takes its operations from `budget`.
fn is_harmless(expression: &Expression, budget: &mut u32) -> bool {
    let Some(rest) = budget.checked_sub(1) else { return false };
    *budget = rest;
    match expression.kind {
        Kind::Constant(_) | Kind::Variable(_) => true,
        Kind::Member(only, _) | Kind::Swizzle(only, _) | Kind::Unary(_, only) => is_harmless(only, budget),
        Kind::Index(base, index) => {
            base.ty.numeric().is_some() && index.constant().is_some() && is_harmless(base, budget)
        }
        Kind::Binary(_, left, right) => {
            left.ty.numeric().is_some() && is_harmless(left, budget) && is_harmless(right, budget)
        }
        Kind::Construct(parts) => parts.iter().all(|part| is_harmless(part, budget)),
        _ => false,
    }
}

impl<'a> Generator<'a> {
    pub(super) fn value(&mut self, expression: &Expression<'a>) -> Result<Word> {
        self.check_size()?;
        let Expression { ty, precision, kind } = *expression;
        match kind {
            Kind::Constant(values) => self.constant(ty, values),
            Kind::Variable(_) | Kind::Member(..) | Kind::Index(..) | Kind::Swizzle(..) => {
                self.reference(expression).and_then(|reference| self.read(reference, precision))
            }
            Kind::Length(array) => self.length(array),
            Kind::Construct(arguments) => {
                let values = self.values(arguments)?;
                self.at_precision(precision, |generator| generator.construct(ty, arguments, &values))
            }
            Kind::Unary(operator, operand) => {
                let value = self.value(operand)?;
                Ok(match self.known.get(&value) {
                    Some(&known) => self.scalar(fold::unary(operator, known.to(operand.numeric().scalar))),
                    None => {
                        self.at_precision(precision, |generator| generator.unary(operator, value, operand.numeric()))
                    }
                })
            }
            Kind::Binary(operator @ (Binary::LogicalAnd | Binary::LogicalOr), left, right) => {
                self.short_circuit(operator, left, right)
            }
            Kind::Binary(operator, left, right) => {
                let operands = [(self.value(left)?, left.ty), (self.value(right)?, right.ty)];
                self.at_precision(precision, |generator| generator.binary(operator, operands, expression.numeric()))
            }
            Kind::Assign(target, value) => {
                let (pointer, value) = (self.pointer(target)?, self.value(value)?);
                self.at_precision(precision, |generator| generator.store(&pointer, value)).map(|()| value)
            }
            Kind::Update { operator, target, operand, is_postfix } => {
                let (pointer, right) = (self.pointer(target)?, (self.value(operand)?, operand.ty));
                self.at_precision(precision, |generator| {
                    let old = generator.load(&pointer)?;
                    let new = generator.binary(operator, [(old, ty), right], target.numeric())?;
                    generator.store(&pointer, new).map(|()| if is_postfix { old } else { new })
                })
            }
            Kind::Conditional(parts) => self.conditional(expression, parts),
            Kind::Sequence(first, second) => self.reference(first).and_then(|_| self.value(second)),
            Kind::Call(callee, arguments) => match callee.target {
                Target::BuiltIn(operation) => self.built_in(operation, expression, arguments),
                _ => self.call(callee, arguments),
            },
        }
    }

    pub(super) fn values(&mut self, expressions: &[Expression<'a>]) -> Result<Vec<Word>> {
        expressions.iter().map(|expression| self.value(expression)).collect()
    }

    pub(super) fn truth(&self, condition: Word) -> Option<bool> {
        self.known.get(&condition).map(|value| value.is_true())
    }

    fn length(&mut self, array: &Expression<'a>) -> Result<Word> {
        match array.kind {
            Kind::Member(block, member)
                if array.ty.array().is_some_and(|array| array.length.get() == Length::Runtime) =>
            {
                let (block, ty) = (self.pointer(block)?, self.numeric(Numeric::UINT));
                let address = self.address(&block);
                let length = self.editor.indexed(Op::ArrayLength, ty, &[address], &[member]);
                Ok(self.convert(length, Numeric::UINT, Scalar::Int))
            }
            _ => self.reference(array).map(|_| self.scalar(Value::Uint(array.ty.part_count()).to(Scalar::Int))),
        }
    }

    fn short_circuit(&mut self, operator: Binary, left: &Expression<'a>, right: &Expression<'a>) -> Result<Word> {
        // The value of one operand that makes the other irrelevant.
        let (first, decisive) = (self.value(left)?, operator == Binary::LogicalOr);
        if let Some(truth) = self.truth(first) {
            return if truth == decisive { Ok(first) } else { self.value(right) };
        }
        if is_harmless(right, &mut CHEAP.clone()) {
            let second = self.value(right)?;
            return match self.truth(second) {
                Some(truth) => Ok(if truth == decisive { second } else { first }),
                None => self.binary(operator, [(first, Type::BOOL), (second, Type::BOOL)], Numeric::BOOL),
            };
        }
        let (start, rest, merge) = (self.block.unwrap_or(0), self.editor.fresh(), self.editor.fresh());
        self.branch_on(first, if decisive { [merge, rest] } else { [rest, merge] }, merge);
        let [second, end] = self.arm(rest, right, merge)?;
        self.open(merge);
        Ok(self.compute(Op::Phi, Numeric::BOOL, &[first, start, second, end]))
    }

    /// Gives the value, and the block that it comes from.
    fn arm(&mut self, label: Word, expression: &Expression<'a>, merge: Word) -> Result<[Word; 2]> {
        self.open(label);
        let arm = [self.value(expression)?, self.block.unwrap_or(0)];
        self.jump(merge);
        Ok(arm)
    }

    fn conditional(
        &mut self,
        whole: &Expression<'a>,
        [condition, first, second]: &[Expression<'a>; 3],
    ) -> Result<Word> {
        let (condition, budget) = (self.value(condition)?, &mut CHEAP.clone());
        if let Some(truth) = self.truth(condition) {
            return self.value(if truth { first } else { second });
        }
        let (op, operands) = match whole.ty {
            Type::Numeric(Numeric { columns: 1, rows, .. })
                if is_harmless(first, budget) && is_harmless(second, budget) =>
            {
                (
                    Op::Select,
                    vec![
                        self.splat(condition, Numeric::vector(Scalar::Bool, rows)),
                        self.value(first)?,
                        self.value(second)?,
                    ],
                )
            }
            _ => {
                let [then, otherwise, merge] = [(); 3].map(|()| self.editor.fresh());
                self.branch_on(condition, [then, otherwise], merge);
                let arms = [self.arm(then, first, merge)?, self.arm(otherwise, second, merge)?];
                self.open(merge);
                (Op::Phi, arms.concat())
            }
        };
        if whole.ty == Type::Void {
            return Ok(0);
        }
        let ty = self.ty(whole.ty);
        Ok(self.at_precision(whole.precision, |generator| generator.editor.emit(op, ty, &operands)))
    }
}
