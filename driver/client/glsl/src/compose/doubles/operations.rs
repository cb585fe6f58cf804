//! Replaces each operation on doubles with calls, one for each component or one for a whole matrix.

use foldhash::{HashMap, HashSet};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Decoration, GlslStd450Op as Std, Op, Word};

use super::routines::Routines;
use super::{DOUBLE, PAIR, numeric, reinterpret};
use crate::editor::{Editor, Operands, ids};
use crate::{Numeric, Result, Scalar};

/// A scalar, vector or matrix, as its scalars column by column.
type Scalars = Vec<Word>;

/// The routine that does an operation for one component. Its 32-bit arguments and results are words.
fn routine_for(op: Op, result: Scalar) -> Option<&'static str> {
    Some(match op {
        Op::FNegate => "negate",
        Op::FAdd => "add",
        Op::FSub => "subtract",
        Op::FMul | Op::VectorTimesScalar | Op::MatrixTimesScalar => "multiply",
        Op::FDiv => "divide",
        Op::FMod => "modulo",
        Op::FRem => "signedModulo",
        Op::IsNan => "isNan",
        Op::IsInf => "isInfinite",
        Op::ConvertSToF => "fromSigned",
        Op::ConvertUToF => "fromUnsigned",
        Op::ConvertFToS | Op::ConvertFToU => "toInteger",
        Op::FConvert if result == Scalar::Double => "fromFloat",
        Op::FConvert => "toFloat",
        _ => return None,
    })
}

/// The same, for a function of the standard library.
fn routine_for_function(function: Std) -> Option<&'static str> {
    Some(match function {
        Std::Round | Std::RoundEven => "roundToEven",
        Std::Trunc => "roundToZero",
        Std::Floor => "roundDown",
        Std::Ceil => "roundUp",
        Std::Fract => "fraction",
        Std::FAbs => "absolute",
        Std::FSign => "signum",
        Std::Sqrt => "squareRoot",
        Std::InverseSqrt => "inverseRoot",
        Std::FMin | Std::NMin => "minimum",
        Std::FMax | Std::NMax => "maximum",
        Std::FClamp | Std::NClamp => "limited",
        Std::FMix => "blend",
        Std::Step => "hardStep",
        Std::SmoothStep => "softStep",
        Std::Fma => "multiplyAdd",
        Std::Ldexp => "timesPowerOfTwo",
        _ => return None,
    })
}

/// A routine, whether it takes the operands in reverse, and whether it gives the opposite.
fn comparison(op: Op) -> Option<(&'static str, bool, bool)> {
    Some(match op {
        Op::FOrdEqual => ("isEqual", false, false),
        Op::FOrdNotEqual => ("isLessOrGreater", false, false),
        Op::FOrdLessThan => ("isLess", false, false),
        Op::FOrdGreaterThan => ("isLess", true, false),
        Op::FOrdLessThanEqual => ("isLessOrEqual", false, false),
        Op::FOrdGreaterThanEqual => ("isLessOrEqual", true, false),
        Op::FUnordEqual => ("isLessOrGreater", false, true),
        Op::FUnordNotEqual => ("isEqual", false, true),
        Op::FUnordLessThan => ("isLessOrEqual", true, true),
        Op::FUnordGreaterThan => ("isLessOrEqual", false, true),
        Op::FUnordLessThanEqual => ("isLess", true, true),
        Op::FUnordGreaterThanEqual => ("isLess", false, true),
        _ => return None,
    })
}

pub fn lower(editor: &mut Editor) -> Result {
    let typed = editor.module.all_inst_iter().filter_map(|it| Some((it.result_id?, numeric(editor, it.result_type?)?)));
    let (shapes, mut routines, mut replaced) = (typed.collect::<HashMap<_, _>>(), Routines::new()?, HashSet::default());
    let is_double = |id: Word| shapes.get(&id).is_some_and(|shape| shape.scalar == Scalar::Double);
    editor.rewrite(|editor, instruction| {
        let operands = instruction.operands.iter().filter_map(Operand::id_ref_any);
        let has_doubles = operands.chain(instruction.result_id).any(is_double);
        let mut lowering = Lowering { editor, routines: &mut routines, shapes: &shapes };
        match has_doubles.then(|| lowering.replace(&instruction)).flatten() {
            Some(value) => {
                replaced.insert(editor.emit_as(instruction.result(), Op::CopyObject, instruction.ty(), ids(&[value])));
            }
            None => editor.code.push(instruction),
        }
    });
    routines.finish(editor);
    let is_needless =
        |it: &Instruction| it.operands[1] == Decoration::NoContraction.into() && replaced.contains(&it.id(0));
    editor.module.annotations.retain(|annotation| !is_needless(annotation));
    Ok(())
}

struct Lowering<'a> {
    editor: &'a mut Editor,
    routines: &'a mut Routines,
    /// Of each value that was in the module.
    shapes: &'a HashMap<Word, Numeric>,
}

impl Lowering<'_> {
    /// Gives the value of an instruction, unless that only moves doubles about and can stay.
    fn replace(&mut self, instruction: &Instruction) -> Option<Word> {
        let operands: Vec<_> = instruction.operands.iter().filter_map(Operand::id_ref_any).collect();
        let function = match instruction.operands[..] {
            [_, Operand::LiteralExtInstInteger(number), ..] => Std::from_u32(number),
            _ => None,
        };
        if let Some(function @ (Std::Modf | Std::ModfStruct | Std::Frexp | Std::FrexpStruct)) = function {
            return self.split(function, instruction.ty(), &operands[1..]);
        }
        let result = *self.shapes.get(&instruction.result_id?)?;
        let scalars = match function {
            Some(function) => self.function(function, result, &operands[1..])?,
            None => self.operation(instruction, result, &operands)?,
        };
        Some(self.join(result, &scalars))
    }

    fn operation(&mut self, instruction: &Instruction, result: Numeric, operands: &[Word]) -> Option<Scalars> {
        let op = instruction.op();
        if let Some(routine) = routine_for(op, result.scalar) {
            return Some(self.by_components(routine, result.scalar, operands));
        }
        if let Some((routine, reverses, negates)) = comparison(op) {
            let pair = [operands[usize::from(reverses)], operands[usize::from(!reverses)]];
            let truths = self.by_components(routine, Scalar::Bool, &pair).into_iter();
            let finish = |it| if negates { self.editor.compute(Op::LogicalNot, Numeric::BOOL, &[it]) } else { it };
            return Some(truths.map(finish).collect());
        }
        Some(match (op, operands) {
            (Op::CompositeConstruct, _) => operands.iter().flat_map(|&part| self.scalars(part)).collect(),
            (Op::VectorShuffle, &[first, second]) => {
                let all = [self.scalars(first), self.scalars(second)].concat();
                // An index may be undefined.
                let pick = |index| *all.get(instruction.literal(index) as usize).unwrap_or(&all[0]);
                (2..instruction.operands.len()).map(pick).collect()
            }
            (Op::Select, &[condition, first, second]) => {
                let [conditions, first, second] = [condition, first, second].map(|it| self.scalars(it));
                let choices = conditions.into_iter().cycle().zip(first.into_iter().zip(second));
                choices.map(|(condition, (first, second))| self.select(condition, first, second)).collect()
            }
            (Op::VectorExtractDynamic, &[vector, index]) => {
                let all = self.scalars(vector);
                vec![(1..).zip(&all[1..]).fold(all[0], |so_far, (at, &this)| self.select_at(index, at, this, so_far))]
            }
            (Op::VectorInsertDynamic, &[vector, new, index]) => {
                (0..).zip(self.scalars(vector)).map(|(at, old)| self.select_at(index, at, new, old)).collect()
            }
            (Op::Bitcast, &[value]) => self.bitcast(value, result.scalar),
            (Op::Dot, &[left, right]) => {
                let [left, right] = [left, right].map(|it| self.scalars(it));
                vec![self.dot(&left, &right)]
            }
            (Op::Transpose, &[matrix]) => {
                let (all, [columns, rows]) = (self.scalars(matrix), [result.columns, result.rows].map(usize::from));
                (0..all.len()).map(|index| all[index % rows * columns + index / rows]).collect()
            }
            (Op::MatrixTimesMatrix | Op::MatrixTimesVector, &[left, right]) => {
                self.matrix_product(left, right, [result.rows, self.shapes[&right].rows, result.columns])
            }
            (Op::VectorTimesMatrix, &[left, right]) => {
                self.matrix_product(left, right, [1, self.shapes[&right].rows, result.rows])
            }
            (Op::OuterProduct, &[left, right]) => self.matrix_product(left, right, [result.rows, 1, result.columns]),
            _ => return None,
        })
    }

    fn function(&mut self, function: Std, result: Numeric, operands: &[Word]) -> Option<Scalars> {
        if let Some(routine) = routine_for_function(function) {
            return Some(self.by_components(routine, result.scalar, operands));
        }
        match (function, self.shapes[&operands[0]].rows) {
            (Std::PackDouble2x32 | Std::UnpackDouble2x32, _) => Some(self.bitcast(operands[0], result.scalar)),
            (Std::Determinant, size) => {
                let arguments = [self.padded(operands[0], size), self.editor.int(size.into())];
                Some(vec![self.call("matrixDeterminant", &arguments)])
            }
            (Std::MatrixInverse, size) => {
                let arguments = [self.padded(operands[0], size), self.editor.int(size.into())];
                let inverse = self.call("matrixInverse", &arguments);
                Some(self.unpadded(inverse, size, size))
            }
            _ => {
                let vectors: Vec<_> = operands.iter().map(|&operand| self.scalars(operand)).collect();
                self.geometric(function, &vectors)
            }
        }
    }

    /// These follow the formulas of the specification.
    fn geometric(&mut self, function: Std, operands: &[Scalars]) -> Option<Scalars> {
        let [zero, one] = [0.0, 1.0].map(|number| self.constant(number));
        Some(match (function, operands) {
            (Std::Length, [vector]) => vec![self.length(vector)],
            (Std::Distance, [from, to]) => {
                let difference = self.map("subtract", &[from, to]);
                vec![self.length(&difference)]
            }
            (Std::Normalize, [vector]) => {
                let length = self.length(vector);
                self.map("divide", &[vector, &[length]])
            }
            (Std::Cross, [left, right]) => {
                let turned = |vector: &[Word], by: usize| [0, 1, 2].map(|axis| vector[(axis + by) % 3]);
                let [first, second] =
                    [1, 2].map(|by| self.map("multiply", &[&turned(left, by), &turned(right, 3 - by)]));
                self.map("subtract", &[&first, &second])
            }
            (Std::FaceForward, [normal, incident, reference]) => {
                let cosine = self.dot(reference, incident);
                let (faces, reversed) = (self.call("isLess", &[cosine, zero]), self.map("negate", &[normal]));
                normal.iter().zip(reversed).map(|(&kept, reversed)| self.select(faces, kept, reversed)).collect()
            }
            (Std::Reflect, [incident, normal]) => {
                let cosine = self.dot(normal, incident);
                let twice = self.call("add", &[cosine, cosine]);
                let step = self.map("multiply", &[normal, &[twice]]);
                self.map("subtract", &[incident, &step])
            }
            (Std::Refract, [incident, normal, ratio]) => {
                let complement = |this: &mut Self, value| this.call("subtract", &[one, value]);
                let (ratio, cosine) = (self.widened(ratio[0]), self.dot(normal, incident));
                let [ratio_squared, cosine_squared] = [ratio, cosine].map(|it| self.call("multiply", &[it, it]));
                let factors = [ratio_squared, complement(self, cosine_squared)];
                let sine_squared = self.call("multiply", &factors);
                let square = complement(self, sine_squared);
                let terms = [self.call("multiply", &[ratio, cosine]), self.call("squareRoot", &[square])];
                let scale = self.call("add", &terms);
                let [along, across] =
                    [(incident, ratio), (normal, scale)].map(|it| self.map("multiply", &[it.0, &[it.1]]));
                let (bent, is_reflected) =
                    (self.map("subtract", &[&along, &across]), self.call("isLess", &[square, zero]));
                bent.into_iter().map(|component| self.select(is_reflected, zero, component)).collect()
            }
            _ => return None,
        })
    }

    /// `modf` and `frexp`, whose second result is in a structure or goes through a pointer.
    fn split(&mut self, function: Std, ty: Word, operands: &[Word]) -> Option<Word> {
        let routines = match function {
            Std::Modf | Std::ModfStruct => ["signedFraction", "roundToZero"],
            _ => ["splitSignificand", "splitExponent"],
        };
        let first = self.shapes[&operands[0]];
        let second = match operands {
            [_] => numeric(self.editor, self.editor.definition(ty).id(1))?,
            _ if function == Std::Modf => first,
            _ => Numeric { scalar: Scalar::Int, ..first },
        };
        let [first, second] = [(routines[0], first), (routines[1], second)].map(|(routine, shape)| {
            let scalars = self.by_components(routine, shape.scalar, &operands[..1]);
            self.join(shape, &scalars)
        });
        let Some(&pointer) = operands.get(1) else {
            return Some(self.editor.emit(Op::CompositeConstruct, ty, &[first, second]));
        };
        self.editor.statement(Op::Store, ids(&[pointer, second]));
        Some(first)
    }

    fn call(&mut self, routine: &str, arguments: &[Word]) -> Word {
        self.routines.call(self.editor, routine, arguments)
    }

    /// Calls a routine for each component. A scalar among the arguments stands for all.
    fn map(&mut self, routine: &str, arguments: &[&[Word]]) -> Scalars {
        let count = arguments.iter().map(|argument| argument.len()).max().unwrap_or(0);
        let of = |index: usize| Vec::from_iter(arguments.iter().map(|argument| argument[index % argument.len()]));
        (0..count).map(|index| self.call(routine, &of(index))).collect()
    }

    fn by_components(&mut self, routine: &str, result: Scalar, operands: &[Word]) -> Scalars {
        let arguments: Vec<_> = operands.iter().map(|&operand| self.bits(operand)).collect();
        let results = self.map(routine, &Vec::from_iter(arguments.iter().map(Vec::as_slice)));
        self.typed(results, result)
    }

    fn scalars(&mut self, value: Word) -> Scalars {
        let shape @ Numeric { scalar, columns, rows } = self.shapes[&value];
        let component = |index: u32| match (columns, u32::from(rows)) {
            (_, 1) => value,
            (1, _) => self.editor.component(scalar, value, &[index]),
            (_, rows) => self.editor.component(scalar, value, &[index / rows, index % rows]),
        };
        (0..shape.components()).map(component).collect()
    }

    /// The scalars of a value, with those of 32 bits as words.
    fn bits(&mut self, value: Word) -> Scalars {
        match (self.shapes[&value].scalar, self.scalars(value)) {
            (Scalar::Double, doubles) => doubles,
            (own, others) => others.into_iter().map(|it| reinterpret(self.editor, it, own, Scalar::Uint)).collect(),
        }
    }

    /// The reverse of [`Self::bits`].
    fn typed(&mut self, bits: Scalars, scalar: Scalar) -> Scalars {
        match scalar {
            Scalar::Double | Scalar::Bool => bits,
            _ => bits.into_iter().map(|word| reinterpret(self.editor, word, Scalar::Uint, scalar)).collect(),
        }
    }

    fn join(&mut self, shape: Numeric, scalars: &[Word]) -> Word {
        let columns: Vec<_> =
            scalars.chunks(shape.rows.into()).map(|it| self.editor.vector(shape.scalar, it)).collect();
        if shape.columns == 1 { columns[0] } else { self.editor.compute(Op::CompositeConstruct, shape, &columns) }
    }

    fn bitcast(&mut self, value: Word, to: Scalar) -> Scalars {
        let bits = self.bits(value);
        match (self.shapes[&value].scalar, to) {
            (Scalar::Double, Scalar::Double) => bits,
            (_, Scalar::Double) => bits.chunks(2).map(|pair| self.editor.vector(Scalar::Uint, pair)).collect(),
            _ => {
                let halves = bits.into_iter().flat_map(|double| [(double, 0), (double, 1)]);
                let words = halves.map(|(double, half)| self.editor.component(Scalar::Uint, double, &[half])).collect();
                self.typed(words, to)
            }
        }
    }

    /// SPIR-V lets the ratio of a refraction be a float.
    fn widened(&mut self, scalar: Word) -> Word {
        if self.shapes[&scalar] == DOUBLE {
            scalar
        } else {
            self.by_components("fromFloat", Scalar::Double, &[scalar])[0]
        }
    }

    fn constant(&mut self, number: f64) -> Word {
        let ty = self.editor.numeric(DOUBLE);
        self.editor.intern(Op::Constant, Some(ty), vec![Operand::LiteralBit64(number.to_bits())])
    }

    fn select(&mut self, condition: Word, first: Word, second: Word) -> Word {
        let conditions = self.editor.vector(Scalar::Bool, &[condition; 2]);
        self.editor.compute(Op::Select, PAIR, &[conditions, first, second])
    }

    /// Takes the first if `index` is `place`.
    fn select_at(&mut self, index: Word, place: u32, first: Word, second: Word) -> Word {
        let place = self.editor.int(place);
        let is_there = self.editor.compute(Op::IEqual, Numeric::BOOL, &[index, place]);
        self.select(is_there, first, second)
    }

    fn dot(&mut self, left: &[Word], right: &[Word]) -> Word {
        let products = self.map("multiply", &[left, right]);
        products[1..].iter().fold(products[0], |sum, &product| self.call("add", &[sum, product]))
    }

    fn length(&mut self, vector: &[Word]) -> Word {
        if vector.len() == 1 {
            return self.call("absolute", vector);
        }
        let square = self.dot(vector, vector);
        self.call("squareRoot", &[square])
    }

    /// A value as the routines' `Matrix`, with so many of its scalars in each column.
    fn padded(&mut self, value: Word, rows: u8) -> Word {
        let (scalars, rows) = (self.scalars(value), usize::from(rows));
        let element = |index: usize| match scalars.get(index / 4 * rows + index % 4) {
            Some(&scalar) if index % 4 < rows => scalar,
            _ => self.constant(f64::from(index / 4 == index % 4)),
        };
        let (elements, pair) = (Vec::from_iter((0..16).map(element)), self.editor.numeric(PAIR));
        let ty = self.editor.array(pair, Some(16));
        self.editor.emit(Op::CompositeConstruct, ty, &elements)
    }

    fn unpadded(&mut self, matrix: Word, columns: u8, rows: u8) -> Scalars {
        let places = (0..columns).flat_map(|column| (0..rows).map(move |row| u32::from(4 * column + row)));
        places.map(|place| self.editor.component(Scalar::Double, matrix, &[place])).collect()
    }

    /// `left` has so many rows and terms, and `right` so many terms and columns.
    fn matrix_product(&mut self, left: Word, right: Word, sizes @ [rows, terms, columns]: [u8; 3]) -> Scalars {
        let mut arguments = vec![self.padded(left, rows), self.padded(right, terms)];
        arguments.extend(sizes.map(|size| self.editor.int(size.into())));
        let product = self.call("matrixProduct", &arguments);
        self.unpadded(product, columns, rows)
    }
}
