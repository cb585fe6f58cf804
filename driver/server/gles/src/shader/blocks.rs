//! Blocks as ESSL needs them: with named layouts, and around the arrays that it cannot otherwise pass on.

use super::module::{Module, Variable, is_chain};
use mgpipe_backend::{Failure, Result};
use mgpipe_core::state::Stage;
use rspirv::{
    dr::{Instruction, Operand},
    spirv::{Decoration, Op, StorageClass, Word},
};

/// The name of the block whose type is `block`.
pub fn name(stage: Stage, block: Word) -> String {
    format!("Block{stage:?}{block}")
}

/// Takes `writeonly` from the members of blocks. It gains nothing, and Mesa refuses a block that is `readonly` too.
pub fn allow_loads(module: &mut Module) {
    let is_hint = |it: &Instruction| it.operands.get(2) == Some(&Operand::Decoration(Decoration::NonReadable));
    module.code.annotations.retain(|it| !is_hint(it));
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

/// Puts in a block each array that a control stage gives for each vertex, since ESSL allows no arrays of arrays there.
pub fn wrap_vertex_arrays(module: &mut Module) -> Result {
    let class = match module.stage {
        Stage::TessellationControl => StorageClass::Output,
        Stage::TessellationEvaluation => StorageClass::Input,
        _ => return Ok(()),
    };
    for variable in module.variables().into_iter().filter(|variable| variable.class == class) {
        let Some((array, _)) = module.array(variable.ty).filter(|&(inner, _)| module.array(inner).is_some()) else {
            continue;
        };
        let Some(location) = module.decoration(variable.id, Decoration::Location) else { continue };
        let component = module.decoration(variable.id, Decoration::Component).unwrap_or(0);
        let Some(vertices) = module.global(variable.ty).map(|outer| outer.operands[1].clone()) else { continue };

        let block = module.add_type(Op::TypeStruct, vec![Operand::IdRef(array)]);
        module.name(block, format!("Controlled{location}_{component}"));
        module.mark(block, Decoration::Block);
        let ty = module.add_type(Op::TypeArray, vec![Operand::IdRef(block), vertices]);
        module.undeclare(variable.id);
        module.declare(Variable { ty, ..variable });
        module.code.entry_points[0].operands.push(Operand::IdRef(variable.id));

        let (int, member) =
            (module.add_type(Op::TypeInt, [32, 1].map(Operand::LiteralBit32).into()), module.fresh_id());
        let zero = Instruction::new(Op::Constant, Some(int), Some(member), vec![Operand::LiteralBit32(0)]);
        module.code.types_global_values.push(zero);
        for user in module.instructions().filter(|it| it.operands.contains(&Operand::IdRef(variable.id))) {
            // Any other use would see the blocks where it expects the arrays.
            if !is_chain(user) || user.operands.len() < 2 {
                return Err(Failure::unsupported("an array for each vertex is used with no vertex chosen"));
            }
            user.operands.insert(2, Operand::IdRef(member));
        }
    }
    Ok(())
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
