//! The old shadow functions return a vector, whose components follow the texture's `GL_DEPTH_TEXTURE_MODE`.

use std::collections::HashMap;

use rspirv::spirv::{GlslStd450Op, Op, StorageClass, Word};

use super::Part;
use super::draft::Draft;
use super::resources::slots;
use crate::editor::{Operands, ids};
use crate::front::declaration::Storage;
use crate::lower::leaf::Class;
use crate::{Basic, Numeric};

/// The front end repeats the comparison's result in all four components. For each sampler slot, the state constant
/// `gl_ShadowComponents` says what each should be instead: 1 for the result, 0 for zero, and -1 for one.
pub fn select_components(draft: &mut Draft, parts: &[Part]) {
    let shadows =
        draft.leaves.iter().filter(|leaf| matches!(leaf.basic, Some(Basic::Sampler(texture)) if texture.shadow));
    let shadows: HashMap<_, _> =
        shadows.map(|leaf| (leaf.id, slots(parts, draft.part, Class::Sampler, leaf))).collect();
    let Some(end) = shadows.values().map(|(first, count)| first + count.unwrap_or(1)).max() else { return };
    let state = draft.need(Storage::Uniform, "gl_ShadowComponents", Numeric::VEC4, Some(end));
    let (state, vec4) = (draft.leaves[state].id, draft.leaves[state].element_type);
    // The first slot and the element behind each pointer to a shadow sampler, each load of one, and each comparison.
    let mut origins: HashMap<Word, (u32, Option<Word>)> = HashMap::new();
    draft.editor.rewrite(|editor, instruction| {
        let first = instruction.operands.first().and_then(|operand| operand.id_ref_any()).unwrap_or(0);
        let is_repeated = instruction.result_type == Some(vec4) && instruction.operands == ids(&[first; 4]);
        match (instruction.op(), origins.get(&first).copied()) {
            (Op::AccessChain, _) if shadows.contains_key(&first) => {
                origins.insert(
                    instruction.result(),
                    (shadows[&first].0, (instruction.operands.len() > 1).then(|| instruction.id(1))),
                );
            }
            (Op::CompositeConstruct, Some((slot, element))) if is_repeated => {
                let slot = editor.int(slot);
                let slot = element.map_or(slot, |element| editor.compute(Op::IAdd, Numeric::INT, &[slot, element]));
                let pointer = editor.pointer(StorageClass::Private, vec4);
                let pointer = editor.emit(Op::AccessChain, pointer, &[state, slot]);
                let choices = editor.emit(Op::Load, vec4, &[pointer]);
                let candidates = [
                    editor.emit(Op::VectorTimesScalar, vec4, &[choices, first]),
                    editor.emit(Op::FNegate, vec4, &[choices]),
                ];
                let chosen = editor.library(GlslStd450Op::FMax, Numeric::VEC4, &candidates);
                editor.emit_as(instruction.result(), Op::CopyObject, vec4, ids(&[chosen]));
                return;
            }
            (op, Some(origin)) if op == Op::Load || instruction.class.opname.contains("Dref") => {
                _ = origins.insert(instruction.result(), origin)
            }
            _ => {}
        }
        editor.code.push(instruction);
    });
}
