//! An index past the end of an array, a matrix or a vector, or before its start, takes the last element.

use super::code::Code;
use mgpipe_backend::{BlockSlot, Robustness};
use mgpipe_core::state::Stage;
use rspirv::{
    dr::{Instruction, Module, Operand},
    spirv::{BuiltIn, Decoration, ExecutionMode, GlslStd450Op, Op, StorageClass, Word},
};
use std::collections::{HashMap, HashSet};

pub(super) struct Indices {
    device_bounds_blocks: bool,
    /// The types of blocks. An array of them chooses among buffers, which no device bounds.
    blocks: HashSet<Word>,
    /// In a tessellation control shader, `gl_InvocationID` and its values. GLSL lets nothing else index an output.
    invocations: HashSet<Word>,
    /// How many of those there are.
    output_vertices: u32,
    /// For each pointer to an array of open length, the value of that length.
    lengths: HashMap<Word, Word>,
}

impl Indices {
    pub fn new(module: &Module, stage: Stage, robustness: Robustness) -> Self {
        let (mut blocks, mut invocations) = (HashSet::new(), HashSet::new());
        for annotation in &module.annotations {
            match annotation.operands[..] {
                [Operand::IdRef(ty), Operand::Decoration(Decoration::Block | Decoration::BufferBlock)] => {
                    blocks.insert(ty);
                }
                [Operand::IdRef(variable), _, Operand::BuiltIn(BuiltIn::InvocationId)] => {
                    invocations.extend((stage == Stage::TessellationControl).then_some(variable));
                }
                _ => {}
            }
        }
        let output_vertices = module.execution_modes.iter().find_map(|mode| match mode.operands[..] {
            [_, Operand::ExecutionMode(ExecutionMode::OutputVertices), Operand::LiteralBit32(count)] => Some(count),
            _ => None,
        });
        let (device_bounds_blocks, output_vertices) =
            (robustness.contains(Robustness::BLOCKS), output_vertices.unwrap_or(0));
        Self { device_bounds_blocks, blocks, invocations, output_vertices, lengths: HashMap::new() }
    }

    pub fn bound(&mut self, code: &mut Code, instruction: &mut Instruction) {
        let (Some(result), Some(&Operand::IdRef(first))) = (instruction.result_id, instruction.operands.first()) else {
            return;
        };
        match instruction.class.opcode {
            Op::AccessChain | Op::InBoundsAccessChain => self.bound_chain(code, result, &mut instruction.operands),
            Op::VectorExtractDynamic | Op::VectorInsertDynamic => {
                if let (Some((_, count)), Some(index)) =
                    (code.components(code.type_of(first)), instruction.operands.last_mut())
                {
                    clamp(code, index, count);
                }
            }
            Op::Load | Op::CopyObject => {
                self.invocations.extend(self.invocations.contains(&first).then_some(result));
                self.lengths.extend(self.lengths.get(&first).map(|&length| (result, length)));
            }
            _ => {}
        }
    }

    fn bound_chain(&mut self, code: &mut Code, result: Word, chain: &mut [Operand]) {
        let base = chain[0].unwrap_id_ref();
        let (class, mut ty) = code.pointee(base);
        let is_left_to_device =
            self.device_bounds_blocks && matches!(class, StorageClass::Uniform | StorageClass::StorageBuffer);
        let mut length = self.lengths.get(&base).copied();
        for step in 1..chain.len() {
            let (outer, index) = (ty, chain[step].unwrap_id_ref());
            let (kind, parts) = (code.declaration(outer).class.opcode, &code.declaration(outer).operands);
            let member = if kind == Op::TypeStruct { code.value_of(index).unwrap_or(0) } else { 0 };
            ty = parts[member as usize].unwrap_id_ref();
            let count = match parts.get(1) {
                Some(&Operand::LiteralBit32(count)) => count,
                Some(&Operand::IdRef(count)) => code.value_of(count).unwrap_or(1),
                _ => 1,
            };
            match kind {
                _ if is_left_to_device && !self.blocks.contains(&ty) => {}
                Op::TypeArray if self.invocations.contains(&index) && count >= self.output_vertices => {}
                Op::TypeStruct if code.declaration(ty).class.opcode == Op::TypeRuntimeArray => {
                    length = Some(open_length(code, class, outer, &chain[..step], member));
                }
                Op::TypeStruct => {}
                Op::TypeRuntimeArray => match length.take() {
                    Some(length) => clamp_to_length(code, &mut chain[step], length),
                    None => clamp(code, &mut chain[step], 1),
                },
                _ => clamp(code, &mut chain[step], count),
            }
        }
        self.lengths.extend(length.map(|length| (result, length)));
    }
}

/// Grows each storage block that ends with an array of open length to hold one element of it.
pub(super) fn count_first_elements(code: &Code, slots: &mut [Option<BlockSlot>]) {
    let mut decorations = HashMap::new();
    for annotation in &code.module.annotations {
        match annotation.operands[..] {
            [Operand::IdRef(id), Operand::Decoration(kind), Operand::LiteralBit32(value)] => {
                decorations.insert((id, kind), value)
            }
            // The last member has the greatest offset.
            [Operand::IdRef(id), _, Operand::Decoration(kind @ Decoration::Offset), Operand::LiteralBit32(value)] => {
                decorations
                    .insert((id, kind), decorations.get(&(id, kind)).map_or(value, |&other: &u32| other.max(value)))
            }
            _ => None,
        };
    }
    let extent = |variable: Word| {
        let (_, mut block) = code.pointee(variable);
        while code.declaration(block).class.opcode == Op::TypeArray {
            block = code.declaration(block).operands[0].unwrap_id_ref();
        }
        let last = code.declaration(block).operands.last()?.id_ref_any()?;
        let array = Some(last).filter(|&last| code.declaration(last).class.opcode == Op::TypeRuntimeArray)?;
        let offset = decorations.get(&(block, Decoration::Offset))?;
        Some(offset.saturating_add(*decorations.get(&(array, Decoration::ArrayStride))?))
    };
    let variables = code.module.types_global_values.iter().filter(|global| global.class.opcode == Op::Variable);
    for variable in variables.filter_map(|variable| variable.result_id) {
        let Some((&first, bytes)) = decorations.get(&(variable, Decoration::Binding)).zip(extent(variable)) else {
            continue;
        };
        for (index, slot) in (0..).zip(&mut *slots) {
            slot.iter_mut()
                .filter(|slot| index - slot.element == first)
                .for_each(|slot| slot.bytes = slot.bytes.max(bytes));
        }
    }
}

/// The length of the array that is `member` of the `block` which `chain` leads to.
fn open_length(code: &mut Code, class: StorageClass, block: Word, chain: &[Operand], member: u32) -> Word {
    let pointer = match chain {
        [base] => base.unwrap_id_ref(),
        _ => {
            let ty = code.global(Op::TypePointer, None, vec![Operand::StorageClass(class), Operand::IdRef(block)]);
            code.emit_with(Op::AccessChain, ty, chain.to_vec())
        }
    };
    let unsigned = code.integer_type(false);
    code.emit_with(Op::ArrayLength, unsigned, vec![Operand::IdRef(pointer), Operand::LiteralBit32(member)])
}

fn clamp(code: &mut Code, index: &mut Operand, count: u32) {
    let value = index.unwrap_id_ref();
    let known = code.value_of(value);
    if known.is_none_or(|known| known >= count) {
        let last = code.constant(code.type_of(value), count.saturating_sub(1));
        *index = Operand::IdRef(if known.is_some() { last } else { code.call(GlslStd450Op::UMin, value, last) });
    }
}

/// An empty array is indexed at 0, for which [`count_first_elements`] makes room.
fn clamp_to_length(code: &mut Code, index: &mut Operand, length: Word) {
    let unsigned = code.type_of(length);
    let one = code.constant(unsigned, 1);
    let count = code.call(GlslStd450Op::UMax, length, one);
    let last = code.emit(Op::ISub, unsigned, &[count, one]);
    *index = Operand::IdRef(code.call(GlslStd450Op::UMin, index.unwrap_id_ref(), last));
}
