//! Bounds on what a small module can grow into, checked before any compiler sees it.

use crate::{
    Moment, Result,
    module::{Id, Parsed},
    require,
};
use spirv::{Op, StorageClass};
use std::collections::HashMap;

/// The instructions in a function once every call in it is inlined, as drivers do.
const INLINED_INSTRUCTIONS: u32 = 1 << 19;
/// How deeply calls may nest, since compilers follow them by recursion. It also ends the search of a recursive module.
const CALL_DEPTH: u32 = 512;
/// The blocks in one function. The validator's work on control flow grows faster than their number.
const BLOCKS: u32 = 1 << 14;
/// The words in one value that a shader holds or copies whole, which drivers break into single numbers.
const VALUE_WORDS: u32 = 1 << 18;
/// Inputs, outputs and resources together: far more than all their slots and locations.
const INTERFACE_VARIABLES: u32 = 2048;

#[derive(Default)]
struct Function {
    instructions: u64,
    blocks: u32,
    callees: Vec<Id>,
}

/// A function's size and depth with its calls inlined.
#[derive(Clone, Copy)]
struct Expansion {
    instructions: u64,
    depth: u32,
}

pub(crate) fn check(module: &Parsed<'_>) -> Result {
    check_values(module)?;
    let functions = functions(module);
    let mut expansions = HashMap::new();
    let blocks = module.moment.allows(BLOCKS);
    for (&id, function) in &functions {
        require!(function.blocks <= blocks, "a function's branches and loops make more than {blocks} blocks");
        expand(id, 0, &functions, &mut expansions, module.moment)?;
    }
    Ok(())
}

fn check_values(module: &Parsed<'_>) -> Result {
    let held = [StorageClass::Function, StorageClass::Private, StorageClass::Input, StorageClass::Output];
    let variables = module.variables.iter().filter(|variable| held.contains(&variable.class));
    let values = module.instructions.iter().filter(|instruction| {
        matches!(
            instruction.op,
            Op::Load | Op::ConstantNull | Op::ConstantComposite | Op::CompositeConstruct | Op::Undef
        )
    });
    for id in variables.map(|variable| variable.content).chain(values.map(|value| value.word(0))) {
        require!(module.types.get(id).words <= VALUE_WORDS, "a variable or value has more than {VALUE_WORDS} words");
    }
    let is_local = |class| matches!(class, StorageClass::Function | StorageClass::Private | StorageClass::Workgroup);
    let count = module.variables.iter().filter(|variable| !is_local(variable.class)).count();
    let most = module.moment.allows(INTERFACE_VARIABLES);
    require!(count <= most as usize, "{count} inputs, outputs and resources are past {most}");
    Ok(())
}

fn functions(module: &Parsed<'_>) -> HashMap<Id, Function> {
    let bodies = module.instructions.chunk_by(|_, next| next.op != Op::Function);
    let functions = bodies.filter(|body| body[0].op == Op::Function).map(|body| {
        let mut function = Function { instructions: body.len() as u64, ..Function::default() };
        for instruction in body {
            match instruction.op {
                Op::Label => function.blocks += 1,
                Op::FunctionCall => function.callees.push(instruction.word(2)),
                _ => {}
            }
        }
        (body[0].word(1), function)
    });
    functions.collect()
}

fn expand(
    id: Id,
    callers: u32,
    functions: &HashMap<Id, Function>,
    known: &mut HashMap<Id, Expansion>,
    moment: Moment,
) -> Result<Expansion> {
    if let Some(&expansion) = known.get(&id) {
        return Ok(expansion);
    }
    let [depth, instructions] = [CALL_DEPTH, INLINED_INSTRUCTIONS].map(|limit| moment.allows(limit));
    let mut whole = Expansion { instructions: 0, depth: 1 };
    if let Some(function) = functions.get(&id).filter(|_| callers < depth) {
        whole.instructions = function.instructions;
        for &callee in &function.callees {
            let part = expand(callee, callers + 1, functions, known, moment)?;
            whole = Expansion {
                instructions: whole.instructions + part.instructions,
                depth: whole.depth.max(part.depth + 1),
            };
        }
    }
    require!(callers + whole.depth <= depth, "calls are recursive, or nest more than {depth} deep");
    require!(whole.instructions <= instructions.into(), "calls expand to more than {instructions} instructions");
    known.insert(id, whole);
    Ok(whole)
}
