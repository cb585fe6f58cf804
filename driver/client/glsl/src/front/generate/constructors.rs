//! Constructors and conversions.

use rspirv::spirv::{Op, Word};

use super::Generator;
use super::operators::{column_of, opcode};
use super::types::check_part_count;
use crate::editor::ids;
use crate::front::fold;
use crate::front::typed::{Binary, Expression, Type, Value};
use crate::{Numeric, Result, Scalar};

impl<'a> Generator<'a> {
    pub(super) fn splat(&mut self, scalar: Word, vector: Numeric) -> Word {
        self.gather(&vec![scalar; vector.rows.into()], vector)
    }

    /// A vector of these scalars and vectors.
    fn gather(&mut self, pieces: &[Word], vector: Numeric) -> Word {
        let ty = self.numeric(vector);
        match *pieces {
            [only] => only,
            _ if pieces.iter().all(|piece| self.known.contains_key(piece)) => {
                self.editor.intern(Op::ConstantComposite, Some(ty), ids(pieces))
            }
            _ => self.editor.emit(Op::CompositeConstruct, ty, pieces),
        }
    }

    fn filled(&mut self, number: i32, vector: Numeric) -> Word {
        let scalar = self.scalar(Value::Int(number).to(vector.scalar));
        self.splat(scalar, vector)
    }

    pub(super) fn convert(&mut self, value: Word, from: Numeric, to: Scalar) -> Word {
        use Scalar::*;
        let result = Numeric { scalar: to, ..from };
        if from == result {
            return value;
        }
        if let Some(&known) = self.known.get(&value) {
            return self.scalar(known.to(to));
        }
        let op = match (from.scalar, to) {
            (Bool, _) => {
                let operands = [value, self.filled(1, result), self.filled(0, result)];
                return self.compute(Op::Select, result, &operands);
            }
            (_, Bool) => {
                let operands = [value, self.filled(0, from)];
                return self.compute(opcode(Binary::NotEqual, from.scalar), result, &operands);
            }
            (Int | Uint, Int | Uint) => Op::Bitcast,
            (Int, _) => Op::ConvertSToF,
            (Uint, _) => Op::ConvertUToF,
            (_, Int) => Op::ConvertFToS,
            (_, Uint) => Op::ConvertFToU,
            _ => Op::FConvert,
        };
        self.by_components(op, &[(value, from)], result)
    }

    pub(super) fn construct(&mut self, ty: Type<'a>, arguments: &[Expression<'a>], values: &[Word]) -> Result<Word> {
        let Type::Numeric(target) = ty else {
            let id = self.ty(ty);
            return check_part_count(ty).map(|()| self.editor.emit(Op::CompositeConstruct, id, values));
        };
        let (first, own) = (values[0], arguments[0].numeric());
        Ok(match values.len() {
            1 if (own.columns, own.rows) == (target.columns, target.rows) => self.convert(first, own, target.scalar),
            1 if own.rows == 1 => {
                let scalar = self.convert(first, own, target.scalar);
                if target.columns == 1 { self.splat(scalar, target) } else { self.diagonal(scalar, target) }
            }
            1 if own.columns > 1 && target.columns > 1 => self.resize(first, own, target),
            _ => self.assemble(target, arguments, values),
        })
    }

    fn diagonal(&mut self, scalar: Word, matrix: Numeric) -> Word {
        let zero = self.scalar(Value::Int(0).to(matrix.scalar));
        self.by_columns(matrix, |generator, column| {
            let scalars: Vec<_> = (0..matrix.rows).map(|row| if row == column { scalar } else { zero }).collect();
            generator.gather(&scalars, column_of(matrix))
        })
    }

    /// What the source lacks comes from the identity matrix.
    fn resize(&mut self, value: Word, source: Numeric, target: Numeric) -> Word {
        self.by_columns(target, |generator, column| {
            let (mut pieces, kept) =
                (Vec::new(), if column < source.columns { source.rows.min(target.rows) } else { 0 });
            if kept > 0 {
                let vector = generator.column(value, source, column);
                pieces.push(generator.piece(vector, column_of(source), 0..kept, target.scalar));
            }
            pieces.extend((kept..target.rows).map(|row| generator.scalar(fold::identity(target.scalar, column, row))));
            generator.gather(&pieces, column_of(target))
        })
    }

    fn piece(&mut self, value: Word, vector: Numeric, rows: std::ops::Range<u8>, to: Scalar) -> Word {
        let picked = self.shuffle(value, vector, &Vec::from_iter(rows.clone()));
        self.convert(picked, Numeric::vector(vector.scalar, rows.len() as u8), to)
    }

    /// Fills the target's columns from the arguments' components, in order.
    fn assemble(&mut self, target: Numeric, arguments: &[Expression<'a>], values: &[Word]) -> Word {
        let (mut columns, mut pieces, mut filled) = (Vec::new(), Vec::new(), 0);
        for (&value, own) in values.iter().zip(arguments.iter().map(Expression::numeric)) {
            for index in 0..own.columns {
                let (mut vector, mut taken) = ((own.columns == 1).then_some(value), 0);
                while taken < own.rows && columns.len() < target.columns.into() {
                    let (vector, count) = (
                        *vector.get_or_insert_with(|| self.column(value, own, index)),
                        (own.rows - taken).min(target.rows - filled),
                    );
                    pieces.push(self.piece(vector, column_of(own), taken..taken + count, target.scalar));
                    (taken, filled) = (taken + count, (filled + count) % target.rows);
                    if filled == 0 {
                        columns.push(self.gather(&std::mem::take(&mut pieces), column_of(target)));
                    }
                }
            }
        }
        if target.columns == 1 { columns[0] } else { self.compute(Op::CompositeConstruct, target, &columns) }
    }
}
