//! A geometry shader's flat outputs, on a device that takes them from the other end of each primitive.
//!
//! Primitive *n* of a line or triangle strip begins with vertex *n*, and ends one or two vertices later. So one kind of
//! output is held back by that many vertices: the flat ones, to reach the last vertex, or else all the others.

use rspirv::dr::Operand;
use rspirv::spirv::{ExecutionMode, Op, SelectionControl, Word};

use super::draft::Draft;
use crate::editor::{Operands, ids};
use crate::front::declaration::{Interpolation, Storage};
use crate::{Numeric, Scalar};

/// The vertex that GL's state names, where the device uses the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Provoking {
    First,
    Last,
}

struct Output {
    /// What the shader writes.
    written: usize,
    real: usize,
    /// Its earlier values, the latest first. Empty if it is not held back.
    history: Vec<usize>,
}

fn copy(draft: &mut Draft, from: usize, to: usize) {
    (0..draft.leaves[from].elements()).for_each(|element| draft.copy((from, element), (to, element)));
}

/// Emits a vertex whose held outputs are those of `age` vertices before the last.
fn emit(draft: &mut Draft, outputs: &[Output], age: usize) {
    outputs.iter().for_each(|it| copy(draft, it.history.get(age).copied().unwrap_or(it.written), it.real));
    draft.editor.statement(Op::EmitVertex, Vec::new());
}

fn if_at_least(draft: &mut Draft, counter: usize, least: usize, body: impl FnOnce(&mut Draft)) {
    let operands = [draft.load(counter), draft.editor.uint(least as u32)];
    let editor = &mut draft.editor;
    let condition = editor.compute(Op::UGreaterThanEqual, Numeric::BOOL, &operands);
    let (then, merge) = (editor.fresh(), editor.fresh());
    editor.statement(Op::SelectionMerge, vec![Operand::IdRef(merge), SelectionControl::NONE.into()]);
    editor.statement(Op::BranchConditional, ids(&[condition, then, merge]));
    editor.label(then);
    body(draft);
    draft.editor.statement(Op::Branch, ids(&[merge]));
    draft.editor.label(merge);
}

fn function(draft: &mut Draft, body: impl FnOnce(&mut Draft)) -> Word {
    body(draft);
    let code = std::mem::take(&mut draft.editor.code);
    draft.editor.add_function(code)
}

/// `draft` is a geometry stage that has been wired, and to which nothing more will be added.
pub fn move_flat_outputs(draft: &mut Draft, wanted: Provoking) {
    let has_mode =
        |mode: ExecutionMode| draft.editor.module.execution_modes.iter().any(|it| it.operands[1] == mode.into());
    let delay = match (has_mode(ExecutionMode::OutputTriangleStrip), has_mode(ExecutionMode::OutputLineStrip)) {
        (true, _) => 2,
        (_, true) => 1,
        _ => return,
    };
    draft.join();
    let own_functions = draft.editor.module.functions.len();

    let mut outputs = Vec::new();
    for written in 0..draft.leaves.len() {
        let leaf = draft.leaves[written].clone();
        if leaf.storage != Storage::Output {
            continue;
        }
        let real = draft.shadow(written);
        let captured =
            draft.captured.iter_mut().find(|captured| captured.0 == written).map(|captured| captured.0 = real);
        let is_flat = leaf.qualifiers.interpolation == Interpolation::Flat || leaf.numeric().scalar != Scalar::Float;
        let is_held = (is_flat && captured.is_none()) == (wanted == Provoking::First);
        let ages = if is_held { 0..delay } else { 0..0 };
        let history = ages.map(|_| draft.add(Storage::Private, "", leaf.numeric(), leaf.count)).collect();
        outputs.push(Output { written, real, history });
    }

    let (counter, zero) = (draft.add(Storage::Private, "", Numeric::UINT, None), draft.editor.uint(0));
    let emit_vertex = function(draft, |draft| {
        let least = if wanted == Provoking::First { 0 } else { delay };
        if_at_least(draft, counter, least, |draft| emit(draft, &outputs, delay - 1));
        for Output { written, history, .. } in &outputs {
            for age in (0..history.len()).rev() {
                copy(draft, if age == 0 { *written } else { history[age - 1] }, history[age]);
            }
        }
        let operands = [draft.load(counter), draft.editor.uint(1)];
        let count = draft.editor.compute(Op::IAdd, Numeric::UINT, &operands);
        draft.store(counter, count);
    });
    let end_primitive = function(draft, |draft| {
        if wanted == Provoking::Last {
            if_at_least(draft, counter, delay, |draft| (0..delay).rev().for_each(|age| emit(draft, &outputs, age)));
        }
        draft.store(counter, zero);
        draft.editor.statement(Op::EndPrimitive, Vec::new());
    });
    let (void, shader) = (draft.editor.void(), draft.editor.entry_point());
    let main = Operand::IdRef(function(draft, |draft| {
        draft.store(counter, zero);
        [shader, end_primitive].into_iter().for_each(|called| _ = draft.editor.emit(Op::FunctionCall, void, &[called]));
    }));

    let editor = &mut draft.editor;
    let added = editor.module.functions.split_off(own_functions);
    editor.rewrite(|editor, instruction| match instruction.op() {
        Op::EmitVertex | Op::EmitStreamVertex => _ = editor.emit(Op::FunctionCall, void, &[emit_vertex]),
        Op::EndPrimitive | Op::EndStreamPrimitive => _ = editor.emit(Op::FunctionCall, void, &[end_primitive]),
        _ => editor.code.push(instruction),
    });
    editor.module.functions.extend(added);
    editor.module.execution_modes.iter_mut().for_each(|mode| mode.operands[0] = main.clone());
    editor.module.entry_points[0].operands[1] = main;
}
