//! Turns a variable index into an array of buffer textures or buffer images into a switch on it.
//!
//! Vulkan 1.1 allows only constant indices there. Each use moves to a function of its own, with a case for each element.

use std::collections::HashMap;

use rspirv::dr::{Block, Function, Instruction, Operand};
use rspirv::spirv::{Dim, FunctionControl, Op, SelectionControl, Word};

use super::leaf::Leaf;
use crate::editor::{Editor, Operands, ids, substitute};
use crate::{Result, ensure};

/// The cases of all switches together, which bounds the time taken and the code made.
const MOST_CASES: u32 = 1 << 16;

/// The instructions from an access chain with a variable index to a value that stands for the element.
#[derive(Clone)]
struct Access {
    elements: u32,
    instructions: Vec<Instruction>,
}

pub fn lower(editor: &mut Editor, leaves: &[Leaf]) -> Result {
    let is_buffer = |global: &Instruction| global.operands.contains(&Dim::DimBuffer.into());
    if !editor.module.types_global_values.iter().any(is_buffer) {
        return Ok(());
    }
    let lengths: HashMap<_, _> = leaves.iter().filter_map(|leaf| Some((leaf.id, leaf.count?))).collect();
    let values = editor.module.all_inst_iter().filter_map(|value| value.result_id.zip(value.result_type));
    let types: HashMap<_, _> = values.collect();
    let (mut accesses, mut functions, mut cases) = (HashMap::<Word, Access>::new(), Vec::new(), 0u32);
    editor.rewrite(|editor, instruction| {
        let first = instruction.operands.first().and_then(Operand::id_ref_any);
        let access = match first.and_then(|first| lengths.get(&first)) {
            Some(&elements) if indexes_buffers(editor, &instruction) => Some(Access { elements, instructions: vec![] }),
            _ => first.and_then(|first| accesses.get(&first)).cloned(),
        };
        let Some(mut access) = access else { return editor.code.push(instruction) };
        let (op, result) = (instruction.op(), instruction.result_id);
        access.instructions.push(instruction);
        match (op, result) {
            (Op::AccessChain | Op::Load | Op::Image | Op::ImageTexelPointer, Some(result)) => {
                accesses.insert(result, access);
            }
            _ => {
                cases = cases.saturating_add(access.elements);
                functions.extend((cases <= MOST_CASES).then(|| call_switch(editor, &types, &access)));
            }
        }
    });
    ensure!(cases <= MOST_CASES, "the shader is too large");
    editor.module.functions.extend(functions);
    Ok(())
}

fn indexes_buffers(editor: &Editor, chain: &Instruction) -> bool {
    if chain.op() != Op::AccessChain || chain.operands.len() != 2 || editor.constant_value(chain.id(1)).is_some() {
        return false;
    }
    let element = editor.definition(editor.pointee(chain.ty()));
    let image = if element.op() == Op::TypeSampledImage { editor.definition(element.id(0)) } else { element };
    image.operands.contains(&Dim::DimBuffer.into())
}

/// Emits a call in place of the access, whose last instruction uses the element. Returns the function called.
fn call_switch(editor: &mut Editor, types: &HashMap<Word, Word>, access: &Access) -> Function {
    let last = access.instructions.last().expect("an access has its chain");
    // The first operand of each instruction is the array or the result before it, so the index comes first here.
    let operands = access.instructions.iter().flat_map(|instruction| &instruction.operands[1..]);
    let arguments: Vec<_> =
        operands.filter_map(Operand::id_ref_any).filter(|&id| editor.global(id).is_none()).collect();
    let parameters: Vec<_> = arguments
        .iter()
        .map(|argument| Instruction::new(Op::FunctionParameter, Some(types[argument]), Some(editor.fresh()), vec![]))
        .collect();
    let mut renamed: HashMap<_, _> = arguments.iter().copied().zip(parameters.iter().map(Operands::result)).collect();
    let index = access.instructions[0].id(1);
    let index = renamed.get(&index).copied().unwrap_or(index);

    let statement = |op, operands| Instruction::new(op, None, None, operands);
    let block =
        |id, instructions| Block { label: Some(Instruction::new(Op::Label, None, Some(id), vec![])), instructions };
    let labels: Vec<_> = (0..access.elements).map(|_| editor.fresh()).collect();
    // An index that is out of range takes the first element.
    let mut targets = ids(&[index, labels[0]]);
    targets
        .extend((0..).zip(&labels).skip(1).flat_map(|(at, &label)| [Operand::LiteralBit32(at), Operand::IdRef(label)]));
    let merge = editor.fresh();
    let header = statement(Op::SelectionMerge, vec![Operand::IdRef(merge), SelectionControl::NONE.into()]);
    let mut blocks = vec![block(editor.fresh(), vec![header, statement(Op::Switch, targets)])];
    for (element, label) in (0..).zip(labels) {
        let mut code = access.instructions.clone();
        code[0].operands[1] = Operand::IdRef(editor.int(element));
        for instruction in &mut code {
            substitute(instruction, &renamed);
            if let Some(result) = &mut instruction.result_id {
                let copy = editor.fresh();
                renamed.insert(std::mem::replace(result, copy), copy);
            }
        }
        code.push(match last.result_id {
            Some(result) => statement(Op::ReturnValue, ids(&[renamed[&result]])),
            None => statement(Op::Return, vec![]),
        });
        blocks.push(block(label, code));
    }
    blocks.push(block(merge, vec![statement(Op::Unreachable, vec![])]));

    let (id, result_type) = (editor.fresh(), last.result_type.unwrap_or_else(|| editor.void()));
    let result = last.result_id.unwrap_or_else(|| editor.fresh());
    editor.emit_as(result, Op::FunctionCall, result_type, ids(&[&[id], &arguments[..]].concat()));
    let signature: Vec<_> = [result_type].into_iter().chain(parameters.iter().map(Operands::ty)).collect();
    let ty = Operand::IdRef(editor.intern(Op::TypeFunction, None, ids(&signature)));
    let def = Instruction::new(Op::Function, Some(result_type), Some(id), vec![FunctionControl::NONE.into(), ty]);
    Function { def: Some(def), end: Some(statement(Op::FunctionEnd, vec![])), parameters, blocks }
}
