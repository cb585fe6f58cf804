//! Atomic counters become words of a storage block.

use std::collections::HashMap;

use rspirv::spirv::{Op, StorageClass};

use super::draft::Draft;
use crate::Numeric;
use crate::editor::{Operands, ids};
use crate::front::declaration::Storage;
use crate::lower::leaf::Class;

/// Makes each use of a counter index the words of its whole buffer.
///
/// GL binds counters at any multiple of four bytes, and devices bind storage more coarsely. The state constant
/// `gl_CounterOffset` holds the difference for each binding point, in words.
pub fn index_buffers(draft: &mut Draft) {
    let counters = draft.leaves.iter().filter(|leaf| leaf.class() == Some(Class::Counter));
    let counters: HashMap<_, _> = counters.map(|leaf| (leaf.id, leaf.qualifiers)).collect();
    let Some(last) = counters.values().map(|counter| counter.binding.unwrap_or(0)).max() else { return };
    let offsets = draft.need(Storage::Uniform, "gl_CounterOffset", Numeric::UINT, Some(last + 1));
    let (offsets, word) = (draft.leaves[offsets].id, draft.leaves[offsets].element_type);
    draft.editor.rewrite(|editor, mut instruction| {
        if let Some(counter) = (instruction.op() == Op::AccessChain).then(|| counters.get(&instruction.id(0))).flatten()
        {
            let (pointer, binding) =
                (editor.pointer(StorageClass::Private, word), editor.int(counter.binding.unwrap_or(0)));
            let offset = editor.emit(Op::AccessChain, pointer, &[offsets, binding]);
            let mut terms = vec![editor.emit(Op::Load, word, &[offset]), editor.uint(counter.offset.unwrap_or(0) / 4)];
            terms.extend((instruction.operands.len() > 1).then(|| instruction.id(1)));
            let index = terms[1..].iter().fold(terms[0], |sum, &term| editor.emit(Op::IAdd, word, &[sum, term]));
            instruction.operands = ids(&[instruction.id(0), index]);
        }
        editor.code.push(instruction);
    });
}
