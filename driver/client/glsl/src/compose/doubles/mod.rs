//! Doubles for a device that has none. Each becomes a pair of words, and each operation a call of an exact routine.
//!
//! 1. [`flatten`](super::flatten) has turned the blocks and varyings that hold doubles into arrays of words with the same layout.
//! 2. [`operations`] replaces the arithmetic with calls of [`routines`].
//! 3. [`retype`] declares a double as two words, and its vectors and matrices as arrays. Loads, stores, access chains
//!    and calls then mean what they did.

mod operations;
mod routines;

use std::collections::HashMap;

use foldhash::HashSet;
use rspirv::dr::Operand;
use rspirv::spirv::{Capability, Op, Word};

use crate::editor::{Editor, Operands, substitute};
use crate::{Numeric, Result, Scalar};

pub const PAIR: Numeric = Numeric::vector(Scalar::Uint, 2);
pub const DOUBLE: Numeric = Numeric::vector(Scalar::Double, 1);

pub fn emulate(editor: &mut Editor) -> Result {
    if editor.renounce(Capability::Float64) {
        operations::lower(editor)?;
        retype(editor);
        // Lowering still names doubles.
        editor.renounce(Capability::Float64);
    }
    Ok(())
}

/// What a type is, if it is a scalar, a vector or a matrix.
pub fn numeric(editor: &Editor, ty: Word) -> Option<Numeric> {
    let definition = editor.global(ty)?;
    let scalar = match definition.op() {
        Op::TypeVector => return Some(Numeric { rows: editor.width(ty), ..numeric(editor, definition.id(0))? }),
        Op::TypeMatrix => {
            return Some(Numeric { columns: definition.literal(1) as u8, ..numeric(editor, definition.id(0))? });
        }
        Op::TypeFloat if definition.literal(0) == 64 => Scalar::Double,
        Op::TypeFloat => Scalar::Float,
        Op::TypeInt if definition.literal(1) == 0 => Scalar::Uint,
        Op::TypeInt => Scalar::Int,
        Op::TypeBool => Scalar::Bool,
        _ => return None,
    };
    Some(Numeric::vector(scalar, 1))
}

/// The types that have a double somewhere in them, and the pointers to those.
pub fn types_with_doubles(editor: &Editor) -> HashSet<Word> {
    let mut types = HashSet::default();
    for ty in editor.module.types_global_values.iter().filter(|global| global.result_type.is_none()) {
        let mut parts = ty.operands.iter().filter_map(Operand::id_ref_any);
        if numeric(editor, ty.result()) == Some(DOUBLE) || parts.any(|part| types.contains(&part)) {
            types.insert(ty.result());
        }
    }
    types
}

/// Gives a 32-bit scalar another type and the same bits.
pub fn reinterpret(editor: &mut Editor, value: Word, from: Scalar, to: Scalar) -> Word {
    if from == to { value } else { editor.compute(Op::Bitcast, Numeric::vector(to, 1), &[value]) }
}

/// Declares every global afresh, since types and constants that differed may now be the same.
fn retype(editor: &mut Editor) {
    let changed = types_with_doubles(editor);
    editor.module.annotations.retain(|annotation| !changed.contains(&annotation.id(0)));
    let decorated: HashSet<_> = editor.module.annotations.iter().map(|annotation| annotation.id(0)).collect();
    let (globals, mut renamed) = (std::mem::take(&mut editor.module.types_global_values), HashMap::new());
    editor.index();
    for mut global in globals {
        substitute(&mut global, &renamed);
        let (id, op) = (global.result(), global.op());
        let new = match (op, &global.operands[..]) {
            (Op::TypeFloat, _) if changed.contains(&id) => editor.numeric(PAIR),
            (Op::TypeVector | Op::TypeMatrix, _) if changed.contains(&id) => {
                editor.array(global.id(0), Some(global.literal(1)))
            }
            (Op::Constant, &[Operand::LiteralBit64(bits)]) => {
                let words = [bits as u32, (bits >> 32) as u32].map(|word| editor.uint(word));
                editor.composite(PAIR, &words)
            }
            _ if op == Op::Variable || decorated.contains(&id) => {
                editor.define(id, op, global.result_type, global.operands)
            }
            _ => editor.intern(op, global.result_type, global.operands),
        };
        renamed.insert(id, new);
    }
    let code = editor.module.functions.iter_mut().flat_map(|function| function.all_inst_iter_mut());
    code.for_each(|instruction| substitute(instruction, &renamed));
}
