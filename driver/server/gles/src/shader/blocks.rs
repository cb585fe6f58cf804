//! The layouts of blocks, which ESSL names where SPIR-V has offsets and strides.

use super::module::Module;
use mgpipe_core::state::Stage;
use rspirv::spirv::{Decoration, Op, Word};

/// The name of the block whose type is `block`.
pub fn name(stage: Stage, block: Word) -> String {
    format!("Block{stage:?}{block}")
}

/// Declares as std140 the blocks that only the stride of a matrix tells from std430, which the translator overlooks.
pub fn declare_padded(module: &Module, source: &mut String) {
    let mut padded = Vec::new();
    // A type is declared after those that it holds.
    for global in &module.code.types_global_values {
        let Some(id) = global.result_id else { continue };
        let holds_padded =
            || global.operands.iter().filter_map(|operand| operand.id_ref_any()).any(|it| padded.contains(&it));
        let is_aggregate = matches!(global.class.opcode, Op::TypeStruct | Op::TypeArray | Op::TypeRuntimeArray);
        if is_aggregate && (holds_padded() || has_padded_matrix(module, id)) {
            padded.push(id);
        }
    }
    for block in padded {
        let Some(end) = source.find(&format!(" buffer {}\n", name(module.stage, block))) else { continue };
        let start = source[..end].rfind('\n').unwrap_or(0);
        source.replace_range(start..end, &source[start..end].replace("std430", "std140"));
    }
}

/// Whether a structure has a matrix whose vectors of two are 16 bytes apart.
fn has_padded_matrix(module: &Module, structure: Word) -> bool {
    (0..).zip(module.members(structure)).any(|(member, mut ty)| {
        let decoration = |kind| module.member_decoration(structure, member, kind);
        if let Some(array) = module.global(ty).filter(|global| global.class.opcode == Op::TypeRuntimeArray) {
            ty = array.operands[0].unwrap_id_ref();
        }
        module.numeric(module.innermost(ty)).is_some_and(|matrix| {
            let length = if decoration(Decoration::RowMajor).is_some() { matrix.columns } else { matrix.rows };
            length == 2 && decoration(Decoration::MatrixStride) == Some(16)
        })
    })
}
