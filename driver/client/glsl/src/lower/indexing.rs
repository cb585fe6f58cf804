//! Turns a variable index into some arrays of resources into a switch on it.
//!
//! ESSL allows only constant indices into arrays of images and of storage blocks, and Vulkan 1.1 into those of buffer
//! textures. Lavapipe's compiler crashes on any other into an array of shadow samplers. Each use moves to a function of
//! its own, with a case for each element.

use std::collections::{HashMap, HashSet};

use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Op, SelectionControl, Word};

use super::leaf::{Class, Leaf};
use crate::editor::{Editor, Operands, ids, substitute};
use crate::{Basic, Result, TextureShape, ensure};

/// The cases of all switches together, which bounds the time taken and the code made.
const MOST_CASES: u32 = 1 << 16;

/// The instructions from an access chain with a variable index to a value that stands for the element.
#[derive(Clone)]
struct Access {
    elements: u32,
    instructions: Vec<Instruction>,
}

fn needs_constant_index(leaf: &Leaf) -> bool {
    matches!(leaf.class(), Some(Class::Image | Class::StorageBlock))
        || matches!(leaf.basic, Some(Basic::Sampler(texture)) if texture.shadow || texture.shape == TextureShape::Buffer)
}

/// With `has_shadow_vectors`, the vector that repeats a comparison is made beside it, where composing looks for it.
pub fn lower(editor: &mut Editor, leaves: &[Leaf], has_shadow_vectors: bool) -> Result {
    let arrays = leaves.iter().filter(|leaf| needs_constant_index(leaf));
    let lengths: HashMap<_, _> = arrays.filter_map(|leaf| Some((leaf.id, leaf.count?))).collect();
    if lengths.is_empty() {
        return Ok(());
    }
    let mut uses: HashMap<Word, usize> = HashMap::new();
    let code = || editor.module.all_inst_iter().filter(|_| has_shadow_vectors);
    code().flat_map(|it| &it.operands).filter_map(Operand::id_ref_any).for_each(|id| *uses.entry(id).or_default() += 1);
    let repeats = |it: &&Instruction| {
        it.op() == Op::CompositeConstruct && it.operands == ids(&[it.id(0); 4]) && uses[&it.id(0)] == 4
    };
    let repetitions: HashMap<_, _> =
        code().filter(repeats).map(|repetition| (repetition.id(0), repetition.clone())).collect();
    let values = editor.module.all_inst_iter().filter_map(|value| value.result_id.zip(value.result_type));
    let types: HashMap<_, _> = values.collect();
    let (mut accesses, mut switches, mut cases) = (HashMap::<Word, Access>::new(), Vec::new(), 0u32);
    let mut moved = HashSet::new();
    editor.rewrite(|editor, instruction| {
        let first = instruction.operands.first().and_then(Operand::id_ref_any);
        let access = match first.and_then(|first| lengths.get(&first)) {
            _ if instruction.result_id.is_some_and(|result| moved.contains(&result)) => return,
            Some(&elements) if editor.constant_value(instruction.id(1)).is_none() => {
                Some(Access { elements, instructions: vec![] })
            }
            _ => first.and_then(|first| accesses.get(&first)).cloned(),
        };
        let Some(mut access) = access else { return editor.code.push(instruction) };
        let (result, ty) = (instruction.result_id, instruction.result_type.map(|ty| editor.definition(ty).op()));
        access.instructions.push(instruction);
        if let (Some(result), Some(Op::TypePointer | Op::TypeImage | Op::TypeSampledImage)) = (result, ty) {
            accesses.insert(result, access);
            return;
        }
        if let Some(repetition) = result.and_then(|result| repetitions.get(&result)) {
            moved.insert(repetition.result());
            access.instructions.push(repetition.clone());
        }
        cases = cases.saturating_add(access.elements);
        switches.push(Switch::call(editor, access));
    });
    ensure!(cases <= MOST_CASES, "the shader is too large");
    switches.into_iter().for_each(|switch| switch.define(editor, &types));
    Ok(())
}

/// A function that makes an access, whose last instruction gives its result.
struct Switch {
    id: Word,
    result_type: Word,
    /// The index comes first.
    arguments: Vec<Word>,
    access: Access,
}

impl Switch {
    /// Emits a call in place of the access.
    fn call(editor: &mut Editor, access: Access) -> Self {
        let is_inner = |id| access.instructions.iter().any(|instruction| instruction.result_id == Some(id));
        // The first operand of each instruction is the array or the result before it.
        let operands = access.instructions.iter().flat_map(|instruction| &instruction.operands[1..]);
        let operands = operands.filter_map(Operand::id_ref_any);
        let arguments: Vec<_> = operands.filter(|&id| editor.global(id).is_none() && !is_inner(id)).collect();
        let last = access.instructions.last().expect("an access has its chain");
        let (id, result_type) = (editor.fresh(), last.result_type.unwrap_or_else(|| editor.void()));
        let result = last.result_id.unwrap_or_else(|| editor.fresh());
        editor.emit_as(result, Op::FunctionCall, result_type, ids(&[&[id], &arguments[..]].concat()));
        Self { id, result_type, arguments, access }
    }

    fn define(self, editor: &mut Editor, types: &HashMap<Word, Word>) {
        let parameter =
            |argument| Instruction::new(Op::FunctionParameter, Some(types[argument]), Some(editor.fresh()), vec![]);
        let parameters: Vec<_> = self.arguments.iter().map(parameter).collect();
        let mut renamed: HashMap<_, _> =
            self.arguments.iter().copied().zip(parameters.iter().map(Operands::result)).collect();
        let index = self.access.instructions[0].id(1);
        let labels: Vec<_> = (0..self.access.elements).map(|_| editor.fresh()).collect();
        // An index that is out of range takes the first element.
        let mut targets = ids(&[renamed.get(&index).copied().unwrap_or(index), labels[0]]);
        targets.extend(
            (0..).zip(&labels).skip(1).flat_map(|(at, &label)| [Operand::LiteralBit32(at), Operand::IdRef(label)]),
        );
        let (entry, merge) = (editor.fresh(), editor.fresh());
        editor.label(entry);
        editor.statement(Op::SelectionMerge, vec![Operand::IdRef(merge), SelectionControl::NONE.into()]);
        editor.statement(Op::Switch, targets);
        for (element, label) in (0..).zip(labels) {
            let mut code = self.access.instructions.clone();
            code[0].operands[1] = Operand::IdRef(editor.int(element));
            for instruction in &mut code {
                substitute(instruction, &renamed);
                if let Some(result) = &mut instruction.result_id {
                    let copy = editor.fresh();
                    renamed.insert(std::mem::replace(result, copy), copy);
                }
            }
            let result = code.last().and_then(|last| last.result_id);
            editor.label(label);
            editor.code.extend(code);
            editor.statement(if result.is_some() { Op::ReturnValue } else { Op::Return }, ids(result.as_slice()));
        }
        editor.label(merge);
        editor.statement(Op::Unreachable, vec![]);
        let code = std::mem::take(&mut editor.code);
        editor.define_function(self.id, self.result_type, parameters, code);
    }
}
