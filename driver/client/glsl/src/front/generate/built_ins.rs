//! The instructions for built-in functions, other than those of samplers and images.

use rspirv::dr::Operand;
use rspirv::spirv::{Capability, GlslStd450Op as Std, MemorySemantics, Op, Scope, Word};

use super::Generator;
use super::access::Reference;
use super::operators::opcode;
use crate::editor::ids;
use crate::front::built_ins::Operation;
use crate::front::typed::{Expression, Type, Value};
use crate::{Numeric, Result, Scalar, Stage};

/// The forms of a library function for signed and for unsigned integers.
const INTEGER_FUNCTIONS: [(Std, Std, Std); 6] = [
    (Std::FAbs, Std::SAbs, Std::SAbs),
    (Std::FSign, Std::SSign, Std::SSign),
    (Std::FMin, Std::SMin, Std::UMin),
    (Std::FMax, Std::SMax, Std::UMax),
    (Std::FClamp, Std::SClamp, Std::UClamp),
    (Std::FindSMsb, Std::FindSMsb, Std::FindUMsb),
];

fn for_scalar(op: Op, scalar: Scalar) -> Op {
    match (op, scalar) {
        (Op::BitFieldSExtract, Scalar::Uint) => Op::BitFieldUExtract,
        (Op::AtomicSMin, Scalar::Uint) => Op::AtomicUMin,
        (Op::AtomicSMax, Scalar::Uint) => Op::AtomicUMax,
        _ => op,
    }
}

impl<'a> Generator<'a> {
    /// A function without a result gives 0.
    pub(super) fn built_in(
        &mut self,
        operation: Operation,
        call: &Expression<'a>,
        arguments: &[Expression<'a>],
    ) -> Result<Word> {
        match operation {
            Operation::Texture(lookup) => return self.lookup(lookup, call, arguments),
            Operation::Image(op) => return self.image(op, call, arguments),
            Operation::Atomic(op) => return self.atomic(op, call.numeric(), arguments),
            Operation::Split(_) | Operation::Extended(_) => return self.two_results(operation, call, arguments),
            Operation::Interpolate(function) => {
                self.editor.require(Capability::InterpolationFunction);
                return self.interpolate(function, &arguments[0], &arguments[1..]);
            }
            Operation::Barrier if self.stage == Stage::Compute => {
                self.barrier(Op::ControlBarrier, &[Scope::Workgroup; 2], MemorySemantics::WORKGROUP_MEMORY)
            }
            Operation::Barrier => {
                self.barrier(Op::ControlBarrier, &[Scope::Workgroup, Scope::Invocation], MemorySemantics::empty())
            }
            Operation::MemoryBarrier(scope, memory) => self.barrier(Op::MemoryBarrier, &[scope], memory),
            Operation::Emit(op) if self.module.modes.has_streams => {
                let stream = self.values(arguments)?.pop().unwrap_or_else(|| self.editor.int(0));
                self.editor.require(Capability::GeometryStreams);
                self.editor.statement(
                    if op == Op::EmitVertex { Op::EmitStreamVertex } else { Op::EndStreamPrimitive },
                    ids(&[stream]),
                );
            }
            Operation::Emit(op) => self.editor.statement(op, Vec::new()),
            _ => {
                let operands: Vec<_> =
                    self.values(arguments)?.into_iter().zip(arguments.iter().map(Expression::numeric)).collect();
                return self
                    .at_precision(call.precision, |generator| generator.pure(operation, call.numeric(), &operands));
            }
        }
        Ok(0)
    }

    fn library(&mut self, function: Std, result: Numeric, operands: &[Word]) -> Word {
        let ty = self.numeric(result);
        self.editor.extended(function, ty, operands)
    }

    fn pure(&mut self, operation: Operation, result: Numeric, operands: &[(Word, Numeric)]) -> Result<Word> {
        let (mut values, (first, own)) = (Vec::from_iter(operands.iter().map(|operand| operand.0)), operands[0]);
        Ok(match operation {
            Operation::Library(function) => {
                if matches!(function, Std::FMin | Std::FMax | Std::FClamp | Std::FMix | Std::Step | Std::SmoothStep) {
                    values = operands.iter().map(|&(value, own)| self.widen(value, own, result.rows)).collect();
                }
                let function = match (INTEGER_FUNCTIONS.iter().find(|row| row.0 == function), own.scalar) {
                    (Some(row), Scalar::Int) => row.1,
                    (Some(row), Scalar::Uint) => row.2,
                    _ => function,
                };
                self.library(function, result, &values)
            }
            Operation::Core(Op::FMod) => self.by_components(Op::FMod, operands, result),
            Operation::Core(Op::Dot) if own.rows == 1 => self.compute(Op::FMul, result, &values),
            Operation::Core(op) => {
                if (Op::DPdxFine as u32..=Op::FwidthCoarse as u32).contains(&(op as u32)) {
                    self.editor.require(Capability::DerivativeControl);
                }
                self.compute(for_scalar(op, own.scalar), result, &values)
            }
            Operation::Compare(operator) => self.compute(opcode(operator, own.scalar), result, &values),
            Operation::ComponentProduct => self.by_components(Op::FMul, operands, result),
            Operation::Select => self.compute(Op::Select, result, &[values[2], values[1], first]),
            // A group that votes may have any size, so each invocation is its own.
            Operation::Vote { on_equality: true } => self.scalar(Value::Bool(true)),
            Operation::Vote { .. } => first,
            // GLSL 4.40 defines noise as zero, which is what drivers have long given.
            _ => self.null(Type::Numeric(result)),
        })
    }

    fn barrier(&mut self, op: Op, scopes: &[Scope], memory: MemorySemantics) {
        let semantics = if memory.is_empty() { memory } else { memory | MemorySemantics::ACQUIRE_RELEASE };
        let operands = scopes.iter().map(|&scope| scope as u32).chain([semantics.bits()]);
        let operands = operands.map(|number| Operand::IdRef(self.editor.uint(number))).collect();
        self.editor.statement(op, operands);
    }

    /// The `out` arguments take the last members of a pair, and the result the first.
    fn two_results(
        &mut self,
        operation: Operation,
        call: &Expression<'a>,
        arguments: &[Expression<'a>],
    ) -> Result<Word> {
        let first = arguments[0].numeric();
        let (inputs, outputs) = arguments.split_at(if matches!(operation, Operation::Split(_)) { 1 } else { 2 });
        let second = if operation == Operation::Split(Std::FrexpStruct) {
            Numeric { scalar: Scalar::Int, ..first }
        } else {
            first
        };
        let (values, members) = (self.values(inputs)?, [self.numeric(first), self.numeric(second)]);
        let ty = self.editor.intern(Op::TypeStruct, None, ids(&members));
        let pair = match operation {
            Operation::Split(function) => self.editor.extended(function, ty, &values),
            Operation::Extended(op) => self.editor.emit(op, ty, &values),
            _ => unreachable!("only these have two results"),
        };
        for (output, (index, own)) in outputs.iter().zip([(1, second), (0, first)]) {
            let (pointer, value) = (self.pointer(output)?, self.extract(pair, Type::Numeric(own), index));
            let value = self.convert(value, own, output.numeric().scalar);
            self.store(&pointer, value)?;
        }
        Ok(if call.ty == Type::Void { 0 } else { self.extract(pair, call.ty, 0) })
    }

    /// Whole vectors are interpolated, and components picked afterwards.
    fn interpolate(&mut self, function: Std, input: &Expression<'a>, rest: &[Expression<'a>]) -> Result<Word> {
        if let Some(vector) = input.base().filter(|base| matches!(base.ty, Type::Numeric(Numeric { columns: 1, .. }))) {
            let whole = Reference::Value(self.interpolate(function, vector, rest)?);
            return self.select(whole, input).and_then(|part| self.read(part, input.precision));
        }
        let (pointer, mut operands) = (self.pointer(input)?, self.values(rest)?);
        operands.insert(0, self.address(&pointer));
        Ok(self.library(function, input.numeric(), &operands))
    }

    fn atomic(&mut self, op: Op, result: Numeric, arguments: &[Expression<'a>]) -> Result<Word> {
        let (pointer, mut values) = (self.pointer(&arguments[0])?, self.values(&arguments[1..])?);
        let mut address = self.address(&pointer);
        if let Type::Image(image) = arguments[0].ty {
            address = self.texel_pointer(address, image, &mut values);
        }
        let [scope, relaxed] = [Scope::Device as u32, 0].map(|number| self.editor.uint(number));
        let operands = match values[..] {
            [comparator, value] => vec![address, scope, relaxed, relaxed, value, comparator],
            _ => [&[address, scope, relaxed], &values[..]].concat(),
        };
        let old = self.compute(for_scalar(op, result.scalar), result, &operands);
        // Only this one gives the new value.
        let one = (op == Op::AtomicIDecrement).then(|| self.editor.uint(1));
        Ok(one.map_or(old, |one| self.compute(Op::ISub, result, &[old, one])))
    }
}
