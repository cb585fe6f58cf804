//! The instructions for operators.

use rspirv::spirv::{Op, Word};

use super::Generator;
use crate::front::fold;
use crate::front::typed::{Binary, Type, Unary};
use crate::{Numeric, Result, Scalar};

pub fn opcode(operator: Binary, scalar: Scalar) -> Op {
    use Op::*;
    let [real, signed, unsigned] = match operator {
        Binary::Equal if scalar == Scalar::Bool => return LogicalEqual,
        Binary::NotEqual if scalar == Scalar::Bool => return LogicalNotEqual,
        Binary::LogicalXor => return LogicalNotEqual,
        Binary::LogicalAnd => return LogicalAnd,
        Binary::LogicalOr => return LogicalOr,
        Binary::And => return BitwiseAnd,
        Binary::Or => return BitwiseOr,
        Binary::Xor => return BitwiseXor,
        Binary::ShiftLeft => return ShiftLeftLogical,
        Binary::ShiftRight => [Nop, ShiftRightArithmetic, ShiftRightLogical],
        Binary::Add => [FAdd, IAdd, IAdd],
        Binary::Subtract => [FSub, ISub, ISub],
        Binary::Multiply => [FMul, IMul, IMul],
        Binary::Divide => [FDiv, SDiv, UDiv],
        Binary::Remainder => [FMod, SRem, UMod],
        Binary::Equal => [FOrdEqual, IEqual, IEqual],
        Binary::NotEqual => [FUnordNotEqual, INotEqual, INotEqual],
        Binary::Less => [FOrdLessThan, SLessThan, ULessThan],
        Binary::Greater => [FOrdGreaterThan, SGreaterThan, UGreaterThan],
        Binary::LessOrEqual => [FOrdLessThanEqual, SLessThanEqual, ULessThanEqual],
        Binary::GreaterOrEqual => [FOrdGreaterThanEqual, SGreaterThanEqual, UGreaterThanEqual],
    };
    match scalar {
        Scalar::Int => signed,
        Scalar::Uint => unsigned,
        _ => real,
    }
}

pub fn column_of(matrix: Numeric) -> Numeric {
    Numeric::vector(matrix.scalar, matrix.rows)
}

impl<'a> Generator<'a> {
    /// Makes a matrix of what `column` gives for each index.
    pub(super) fn by_columns(&mut self, matrix: Numeric, mut column: impl FnMut(&mut Self, u8) -> Word) -> Word {
        let columns: Vec<_> = (0..matrix.columns).map(|index| column(self, index)).collect();
        self.compute(Op::CompositeConstruct, matrix, &columns)
    }

    pub(super) fn column(&mut self, value: Word, matrix: Numeric, index: u8) -> Word {
        self.extract(value, Type::Numeric(column_of(matrix)), index.into())
    }

    pub(super) fn unary(&mut self, operator: Unary, value: Word, numeric: Numeric) -> Word {
        let op = match (operator, numeric.scalar) {
            (Unary::Plus, _) => return value,
            (Unary::Not, _) => Op::LogicalNot,
            (Unary::Complement, _) => Op::Not,
            (_, Scalar::Int | Scalar::Uint) => Op::SNegate,
            _ => Op::FNegate,
        };
        self.by_components(op, &[(value, numeric)], numeric)
    }

    /// A scalar among the operands stands for each component.
    pub(super) fn by_components(&mut self, op: Op, operands: &[(Word, Numeric)], result: Numeric) -> Word {
        let widened: Vec<_> = operands.iter().map(|&(value, own)| self.widen(value, own, result.rows)).collect();
        if result.columns == 1 {
            return self.compute(op, result, &widened);
        }
        self.by_columns(result, |generator, index| {
            let column = |(&value, &(_, own)): (&Word, &(Word, Numeric))| {
                if own.columns > 1 { generator.column(value, own, index) } else { value }
            };
            let columns: Vec<_> = widened.iter().zip(operands).map(column).collect();
            generator.compute(op, column_of(result), &columns)
        })
    }

    /// Makes a scalar into a vector of so many rows, and leaves anything else alone.
    pub(super) fn widen(&mut self, value: Word, own: Numeric, rows: u8) -> Word {
        if own.rows == 1 { self.splat(value, Numeric::vector(own.scalar, rows)) } else { value }
    }

    pub(super) fn binary(
        &mut self,
        operator: Binary,
        operands: [(Word, Type<'a>); 2],
        result: Numeric,
    ) -> Result<Word> {
        let [(left, Type::Numeric(first)), (right, Type::Numeric(second))] = operands else {
            return self.compare(operator, operands.map(|operand| operand.0), operands[0].1);
        };
        if let (Some(&left), Some(&right)) = (self.known.get(&left), self.known.get(&right)) {
            return Ok(self.scalar(fold::scalar(operator, left.to(first.scalar), right.to(second.scalar))));
        }
        let is_real_product =
            operator == Binary::Multiply && matches!(result.scalar, Scalar::Float | Scalar::Double) && result.rows > 1;
        let scaling = if result.columns > 1 { Op::MatrixTimesScalar } else { Op::VectorTimesScalar };
        let (op, operands) = match ((first.columns, first.rows), (second.columns, second.rows)) {
            _ if matches!(operator, Binary::Equal | Binary::NotEqual) => {
                return self.compare(operator, [left, right], operands[0].1);
            }
            (_, (_, 1)) if is_real_product => (scaling, [left, right]),
            ((_, 1), _) if is_real_product => (scaling, [right, left]),
            ((2.., _), (2.., _)) if is_real_product => (Op::MatrixTimesMatrix, [left, right]),
            ((2.., _), _) if is_real_product => (Op::MatrixTimesVector, [left, right]),
            (_, (2.., _)) if is_real_product => (Op::VectorTimesMatrix, [left, right]),
            _ => {
                return Ok(self.by_components(
                    opcode(operator, first.scalar),
                    &[(left, first), (right, second)],
                    result,
                ));
            }
        };
        Ok(self.compute(op, result, &operands))
    }

    /// `==` or `!=`, of whole values.
    fn compare(&mut self, operator: Binary, values: [Word; 2], ty: Type<'a>) -> Result<Word> {
        let (across, join) =
            if operator == Binary::Equal { (Op::All, Op::LogicalAnd) } else { (Op::Any, Op::LogicalOr) };
        if let Type::Numeric(Numeric { scalar, columns: 1, rows }) = ty {
            let each = self.compute(opcode(operator, scalar), Numeric::vector(Scalar::Bool, rows), &values);
            return Ok(if rows == 1 { each } else { self.compute(across, Numeric::BOOL, &[each]) });
        }
        let mut all = None;
        for index in 0..ty.part_count() {
            self.check_size()?;
            let parts = values.map(|whole| self.extract(whole, ty.part(index), index));
            let this = self.compare(operator, parts, ty.part(index))?;
            all = Some(all.map_or(this, |all| self.compute(join, Numeric::BOOL, &[all, this])));
        }
        Ok(all.expect("an aggregate has a part"))
    }
}
