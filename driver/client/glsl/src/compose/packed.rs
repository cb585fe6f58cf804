//! Arrays of uniforms that linking has packed tightly are declared as arrays of four-component vectors.

use foldhash::HashMap;
use rspirv::spirv::{Op, StorageClass, Word};

use super::Part;
use super::draft::Draft;
use crate::editor::{Editor, Operands, ids};
use crate::lower::leaf::Class;
use crate::{Numeric, Scalar};

/// A pointer to an element of such an array, or to one component of an element.
#[derive(Clone, Copy)]
struct Pointer {
    leaf: Word,
    /// Counted from the array's start.
    first_word: Word,
    pointee: Numeric,
}

/// Makes each load from such an array gather its words.
pub fn gather_elements(draft: &mut Draft, parts: &[Part]) {
    let Some(program) = parts.get(draft.part).map(|part| part.program).filter(|it| it.reflection.has_packed_arrays)
    else {
        return;
    };
    let constants = draft.leaves.iter().filter(|leaf| leaf.class() == Some(Class::Constant) && !leaf.is_reserved());
    let packed = constants
        .filter(|leaf| program.allocations[&(Class::Constant, leaf.name.clone())].numeric != Some(leaf.numeric()));
    let packed: HashMap<_, _> = packed.map(|leaf| (leaf.id, leaf.numeric())).collect();
    let mut pointers = HashMap::default();
    draft.editor.rewrite(|editor, instruction| {
        let first = instruction.operands.first().and_then(|operand| operand.id_ref_any()).unwrap_or(0);
        match (instruction.op(), packed.get(&first), pointers.get(&first)) {
            (Op::AccessChain, Some(&Numeric { scalar, rows, .. }), _) => {
                let factors = [instruction.id(1), editor.int(rows.into())];
                let mut first_word = editor.compute(Op::IMul, Numeric::INT, &factors);
                let mut pointee = Numeric::vector(if scalar == Scalar::Bool { Scalar::Uint } else { scalar }, rows);
                if instruction.operands.len() > 2 {
                    (first_word, pointee.rows) =
                        (editor.compute(Op::IAdd, Numeric::INT, &[first_word, instruction.id(2)]), 1);
                }
                pointers.insert(instruction.result(), Pointer { leaf: first, first_word, pointee });
            }
            (Op::Load, _, Some(&pointer)) => {
                let words: Vec<_> = (0..pointer.pointee.rows).map(|row| load_word(editor, pointer, row)).collect();
                let op = if words.len() == 1 { Op::CopyObject } else { Op::CompositeConstruct };
                editor.emit_as(instruction.result(), op, instruction.ty(), ids(&words));
            }
            _ => editor.code.push(instruction),
        }
    });
}

fn load_word(editor: &mut Editor, Pointer { leaf, first_word, pointee }: Pointer, row: u8) -> Word {
    let mut with = |op, value, constant| {
        let constant = editor.int(constant);
        editor.compute(op, Numeric::INT, &[value, constant])
    };
    let word = with(Op::IAdd, first_word, row.into());
    let indices = [leaf, with(Op::ShiftRightArithmetic, word, 2), with(Op::BitwiseAnd, word, 3)];
    let ty = editor.numeric(Numeric::vector(pointee.scalar, 1));
    let pointer = editor.pointer(StorageClass::Private, ty);
    let pointer = editor.emit(Op::AccessChain, pointer, &indices);
    editor.emit(Op::Load, ty, &[pointer])
}
