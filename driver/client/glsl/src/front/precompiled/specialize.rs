//! Turns a module's specialisation constants into plain ones, and computes what it derives from them.

use foldhash::HashMap;
use half::f16;
use rspirv::spirv::{Decoration, Op, Word};

use crate::front::fold;
use crate::front::typed::{Binary, Unary, Value};
use crate::{Result, Scalar, ensure};

const HEADER_WORDS: usize = 5;
const BOUND: usize = 3;
const MALFORMED: &str = "the module's specialisation constants are malformed";
/// Composites nest no deeper than types may.
const MAX_DEPTH: usize = 128;

/// Each instruction's operator, and the type that it takes its operands for.
const OPERATORS: &[(Op, Binary, Scalar)] = &[
    (Op::IAdd, Binary::Add, Scalar::Uint),
    (Op::ISub, Binary::Subtract, Scalar::Uint),
    (Op::IMul, Binary::Multiply, Scalar::Uint),
    (Op::UDiv, Binary::Divide, Scalar::Uint),
    (Op::SDiv, Binary::Divide, Scalar::Int),
    (Op::UMod, Binary::Remainder, Scalar::Uint),
    (Op::SRem, Binary::Remainder, Scalar::Int),
    (Op::ShiftRightLogical, Binary::ShiftRight, Scalar::Uint),
    (Op::ShiftRightArithmetic, Binary::ShiftRight, Scalar::Int),
    (Op::ShiftLeftLogical, Binary::ShiftLeft, Scalar::Uint),
    (Op::BitwiseOr, Binary::Or, Scalar::Uint),
    (Op::BitwiseXor, Binary::Xor, Scalar::Uint),
    (Op::BitwiseAnd, Binary::And, Scalar::Uint),
    (Op::LogicalOr, Binary::LogicalOr, Scalar::Bool),
    (Op::LogicalAnd, Binary::LogicalAnd, Scalar::Bool),
    (Op::LogicalEqual, Binary::Equal, Scalar::Bool),
    (Op::LogicalNotEqual, Binary::NotEqual, Scalar::Bool),
    (Op::IEqual, Binary::Equal, Scalar::Uint),
    (Op::INotEqual, Binary::NotEqual, Scalar::Uint),
    (Op::ULessThan, Binary::Less, Scalar::Uint),
    (Op::SLessThan, Binary::Less, Scalar::Int),
    (Op::UGreaterThan, Binary::Greater, Scalar::Uint),
    (Op::SGreaterThan, Binary::Greater, Scalar::Int),
    (Op::ULessThanEqual, Binary::LessOrEqual, Scalar::Uint),
    (Op::SLessThanEqual, Binary::LessOrEqual, Scalar::Int),
    (Op::UGreaterThanEqual, Binary::GreaterOrEqual, Scalar::Uint),
    (Op::SGreaterThanEqual, Binary::GreaterOrEqual, Scalar::Int),
];

fn compute(op: Op, operands: &[Value]) -> Option<Value> {
    Some(match (op, operands) {
        (Op::FConvert, &[value]) => value,
        (Op::QuantizeToF16, &[value]) => value.map(|number| {
            Some(f16::from_f64(number)).filter(|half| half.to_bits() & 0x7c00 != 0).map_or(0.0, f16::to_f64)
        }),
        (Op::SNegate, &[value]) => -value,
        (Op::Not, &[value]) => fold::unary(Unary::Complement, value),
        (Op::LogicalNot, &[value]) => fold::unary(Unary::Not, value),
        (Op::Select, &[condition, first, second]) => [second, first][usize::from(condition.is_true())],
        (Op::SMod, &[left, right]) => {
            let [left, right] = [left, right].map(|value| value.to(Scalar::Int).integer());
            Value::Int((left.checked_rem(right).unwrap_or(0) + right).checked_rem(right).unwrap_or(0) as i32)
        }
        (_, &[left, right]) => {
            let &(_, operator, scalar) = OPERATORS.iter().find(|row| row.0 == op)?;
            fold::scalar(operator, left.to(scalar), right.to(scalar))
        }
        _ => return None,
    })
}

#[derive(Clone)]
enum Constant {
    Scalar(Value),
    Composite(Vec<Word>),
}

#[derive(Default)]
struct Specializer {
    output: Vec<u32>,
    /// By id, the values that the application chose.
    chosen: HashMap<Word, u32>,
    scalars: HashMap<Word, Scalar>,
    /// The type and the number of each vector type's components.
    vectors: HashMap<Word, (Word, u32)>,
    /// Each with its type.
    constants: HashMap<Word, (Word, Constant)>,
}

/// `values` are numbers of specialisation constants, each with its value.
pub fn specialize(words: &[u32], values: &[(u32, u32)]) -> Result<Vec<u32>> {
    let (header, mut rest) = words.split_at_checked(HEADER_WORDS).ok_or("the module is cut short")?;
    let mut specializer = Specializer { output: header.to_vec(), ..Specializer::default() };
    let mut numbers = Vec::new();
    while let Some(&first) = rest.first() {
        let instruction = rest.split_off(..(first >> 16).max(1) as usize).ok_or("the module is cut short")?;
        match (Op::from_u32(first & 0xffff), &instruction[1..]) {
            (Some(Op::Decorate), &[id, decoration, number]) if decoration == Decoration::SpecId as u32 => {
                numbers.push(number);
                specializer.chosen.extend(values.iter().rfind(|value| value.0 == number).map(|value| (id, value.1)));
            }
            (Some(op), operands) if is_specialized(op) => specializer.replace(op, operands).ok_or(MALFORMED)?,
            (op, operands) => {
                op.and_then(|op| specializer.note(op, operands));
                specializer.output.extend(instruction);
            }
        }
        ensure!(specializer.output.len() <= 4 * words.len() + (1 << 20), "the module's constants are too large");
    }
    match values.iter().find(|value| !numbers.contains(&value.0)) {
        Some((number, _)) => Err(format!("the module has no constant {number}")),
        None => Ok(specializer.output),
    }
}

fn is_specialized(op: Op) -> bool {
    (Op::SpecConstantTrue as u32..=Op::SpecConstantOp as u32).contains(&(op as u32))
}

impl Specializer {
    /// Learns of a type or a plain constant.
    fn note(&mut self, op: Op, operands: &[u32]) -> Option<()> {
        match (op, operands) {
            (Op::TypeBool, &[id]) => _ = self.scalars.insert(id, Scalar::Bool),
            (Op::TypeInt, &[id, 32, signed]) => {
                _ = self.scalars.insert(id, if signed == 0 { Scalar::Uint } else { Scalar::Int })
            }
            (Op::TypeFloat, &[id, width]) => {
                _ = self.scalars.insert(id, if width == 64 { Scalar::Double } else { Scalar::Float })
            }
            (Op::TypeVector, &[id, component, count @ 2..=4]) => _ = self.vectors.insert(id, (component, count)),
            (Op::ConstantComposite, &[ty, id, ref parts @ ..]) => {
                _ = self.constants.insert(id, (ty, Constant::Composite(parts.to_vec())))
            }
            (Op::ConstantTrue, &[ty, id]) => _ = self.constants.insert(id, (ty, Constant::Scalar(Value::Bool(true)))),
            (Op::Constant | Op::ConstantFalse | Op::ConstantNull | Op::Undef, &[ty, id, ref bits @ ..]) => {
                // A vector of zeros is known by one of them.
                let value = self.literal(self.vectors.get(&ty).map_or(ty, |vector| vector.0), bits)?;
                self.constants.insert(id, (ty, Constant::Scalar(value)));
            }
            _ => {}
        }
        Some(())
    }

    fn literal(&self, ty: Word, bits: &[u32]) -> Option<Value> {
        Some(match (*self.scalars.get(&ty)?, bits) {
            (Scalar::Double, &[low, high]) => Value::Double(f64::from_bits(u64::from(high) << 32 | u64::from(low))),
            (scalar, _) => Value::from_bits(scalar, bits.first().copied().unwrap_or(0)),
        })
    }

    fn replace(&mut self, op: Op, operands: &[u32]) -> Option<()> {
        let &[ty, id, ref rest @ ..] = operands else { return None };
        let chosen = self.chosen.get(&id).copied();
        let constant = match op {
            Op::SpecConstantComposite => Constant::Composite(rest.to_vec()),
            Op::SpecConstantOp => self.evaluate(Op::from_u32(*rest.first()?)?, ty, &rest[1..])?,
            Op::SpecConstant => Constant::Scalar(
                self.literal(ty, chosen.filter(|_| rest.len() == 1).as_ref().map_or(rest, std::slice::from_ref))?,
            ),
            _ => Constant::Scalar(Value::Bool(chosen.map_or(op == Op::SpecConstantTrue, |value| value != 0))),
        };
        self.define(ty, id, constant)
    }

    fn define(&mut self, ty: Word, id: Word, mut constant: Constant) -> Option<()> {
        let (op, rest) = match &mut constant {
            Constant::Composite(parts) => (Op::ConstantComposite, parts.clone()),
            Constant::Scalar(_) if self.vectors.contains_key(&ty) => (Op::ConstantNull, Vec::new()),
            Constant::Scalar(value) => {
                *value = value.to(*self.scalars.get(&ty)?);
                match *value {
                    Value::Bool(truth) => (if truth { Op::ConstantTrue } else { Op::ConstantFalse }, Vec::new()),
                    Value::Double(number) => {
                        (Op::Constant, vec![number.to_bits() as u32, (number.to_bits() >> 32) as u32])
                    }
                    other => (Op::Constant, vec![other.bits()]),
                }
            }
        };
        self.output.extend([(3 + rest.len() as u32) << 16 | op as u32, ty, id].into_iter().chain(rest));
        self.constants.insert(id, (ty, constant));
        Some(())
    }

    fn add(&mut self, ty: Word, constant: Constant) -> Option<Word> {
        let id = self.output[BOUND];
        self.output[BOUND] = id.checked_add(1)?;
        self.define(ty, id, constant).map(|()| id)
    }

    /// A scalar stands for each component.
    fn component(&self, id: Word, index: u32) -> Option<Value> {
        let part = match &self.constants.get(&id)?.1 {
            Constant::Composite(parts) => *parts.get(index as usize)?,
            Constant::Scalar(_) => id,
        };
        if let Constant::Scalar(value) = self.constants.get(&part)?.1 { Some(value) } else { None }
    }

    /// A scalar or a vector of this type.
    fn build(&mut self, ty: Word, component: impl Fn(&Self, u32) -> Option<Value>) -> Option<Constant> {
        let Some(&(scalar, count)) = self.vectors.get(&ty) else { return component(self, 0).map(Constant::Scalar) };
        let parts =
            (0..count).map(|index| component(self, index).and_then(|value| self.add(scalar, Constant::Scalar(value))));
        parts.collect::<Option<_>>().map(Constant::Composite)
    }

    fn parts(&mut self, id: Word) -> Option<Vec<Word>> {
        let parts = match self.constants.get(&id)?.clone() {
            (ty, Constant::Scalar(zero)) => self.build(ty, |_, _| Some(zero))?,
            (_, composite) => composite,
        };
        if let Constant::Composite(parts) = parts { Some(parts) } else { None }
    }

    fn evaluate(&mut self, op: Op, ty: Word, operands: &[u32]) -> Option<Constant> {
        match (op, operands) {
            (Op::CompositeExtract, &[whole, ref indices @ ..]) => {
                let part =
                    indices.iter().try_fold(whole, |whole, &index| self.parts(whole)?.get(index as usize).copied())?;
                Some(self.constants.get(&part)?.1.clone())
            }
            (Op::CompositeInsert, &[part, whole, ref indices @ ..]) if indices.len() <= MAX_DEPTH => {
                self.insert(part, whole, indices)
            }
            (Op::VectorShuffle, &[first, second, ref picked @ ..]) => {
                let all = [self.parts(first)?, self.parts(second)?].concat();
                Some(Constant::Composite(
                    picked.iter().map(|&at| all.get(at as usize).or(all.first()).copied()).collect::<Option<_>>()?,
                ))
            }
            _ => self.build(ty, |known, index| {
                compute(op, &operands.iter().map(|&id| known.component(id, index)).collect::<Option<Vec<_>>>()?)
            }),
        }
    }

    fn insert(&mut self, part: Word, whole: Word, indices: &[u32]) -> Option<Constant> {
        let Some((&index, inner)) = indices.split_first() else { return Some(self.constants.get(&part)?.1.clone()) };
        let mut parts = self.parts(whole)?;
        let old = parts.get_mut(index as usize)?;
        let new = self.insert(part, *old, inner)?;
        *old = self.add(self.constants.get(old)?.0, new)?;
        Some(Constant::Composite(parts))
    }
}
