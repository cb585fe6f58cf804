//! What OpenGL ES does not tell a shader of a texture slot: its sampler's bias, and its view's levels and samples.

use super::module::{Module, Variable};
use foldhash::HashMap;
use rspirv::{
    dr::{Instruction, Operand},
    spirv::{Decoration, ImageOperands, Op, StorageClass, Word},
};
use std::ffi::CString;

/// The uniform that holds a slot's bias, 2 to that power for scaling gradients, its levels and its samples.
///
/// An array uses its first slot's.
pub fn uniform_name(slot: usize) -> CString {
    CString::new(format!("sampling{slot}")).expect("the name has no NUL")
}

struct Pass {
    float: Word,
    vector: Word,
    adds_bias: bool,
    /// The texture slot that each variable, pointer or sampled image comes from.
    slots: HashMap<Word, u32>,
    /// The type of every value.
    types: HashMap<Word, Word>,
    uniforms: HashMap<u32, Word>,
}

/// Answers the module's questions from the uniforms, and says whether it has any. It may also bias every lookup.
pub fn rewrite(module: &mut Module, adds_bias: bool) -> bool {
    let is_question = |value: &Instruction| matches!(value.class.opcode, Op::ImageQueryLevels | Op::ImageQuerySamples);
    let has_questions = module.code.all_inst_iter().any(is_question);
    if !has_questions && !adds_bias {
        return false;
    }
    let float = module.add_type(Op::TypeFloat, vec![Operand::LiteralBit32(32)]);
    let vector = module.add_type(Op::TypeVector, vec![Operand::IdRef(float), Operand::LiteralBit32(4)]);
    let slot = |variable: Variable| Some((variable.id, module.decoration(variable.id, Decoration::Binding)?));
    let textures = module.variables().into_iter().filter(|variable| variable.class == StorageClass::UniformConstant);
    let typed = module.code.all_inst_iter().filter_map(|value| value.result_id.zip(value.result_type));
    let (slots, types) = (textures.filter_map(slot).collect(), typed.collect());
    let mut pass = Pass { float, vector, adds_bias, slots, types, uniforms: HashMap::default() };

    let mut functions = std::mem::take(&mut module.code.functions);
    for block in functions.iter_mut().flat_map(|function| &mut function.blocks) {
        for mut instruction in std::mem::take(&mut block.instructions) {
            pass.visit(module, &mut instruction, &mut block.instructions);
            block.instructions.push(instruction);
        }
    }
    module.code.functions = functions;
    has_questions
}

impl Pass {
    /// Changes `instruction` if it samples or asks, and adds what it then needs to `code`.
    fn visit(&mut self, module: &mut Module, instruction: &mut Instruction, code: &mut Vec<Instruction>) -> Option<()> {
        let slot = *self.slots.get(&instruction.operands.first()?.id_ref_any()?)?;
        let mask_place = match instruction.class.opcode {
            Op::Load | Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject | Op::Image => {
                self.slots.insert(instruction.result_id?, slot);
                return None;
            }
            Op::ImageQueryLevels | Op::ImageQuerySamples => None,
            _ if !self.adds_bias => return None,
            Op::ImageSampleImplicitLod
            | Op::ImageSampleExplicitLod
            | Op::ImageSampleProjImplicitLod
            | Op::ImageSampleProjExplicitLod => Some(2),
            Op::ImageSampleDrefImplicitLod
            | Op::ImageSampleDrefExplicitLod
            | Op::ImageSampleProjDrefImplicitLod
            | Op::ImageSampleProjDrefExplicitLod => Some(3),
            _ => return None,
        };
        let uniform = *self.uniforms.entry(slot).or_insert_with(|| {
            let id = module.fresh_id();
            module.declare(Variable { id, class: StorageClass::UniformConstant, ty: self.vector });
            module.name(id, uniform_name(slot as usize).to_string_lossy().into_owned());
            id
        });
        let mut emit = |operation, ty, operands| {
            let id = module.fresh_id();
            code.push(Instruction::new(operation, Some(ty), Some(id), operands));
            Operand::IdRef(id)
        };
        let all = emit(Op::Load, self.vector, vec![Operand::IdRef(uniform)]);
        let [bias, scale, levels, samples] = [0, 1, 2, 3]
            .map(|part| emit(Op::CompositeExtract, self.float, vec![all.clone(), Operand::LiteralBit32(part)]));
        let Some(mask_place) = mask_place else {
            let answer = if instruction.class.opcode == Op::ImageQueryLevels { levels } else { samples };
            *instruction =
                Instruction::new(Op::ConvertFToS, instruction.result_type, instruction.result_id, vec![answer]);
            return Some(());
        };

        // A bias, a level or two gradients come first among the operands that the mask announces.
        let operands = &mut instruction.operands;
        operands.resize(operands.len().max(mask_place + 1), ImageOperands::NONE.into());
        let (mask, first) = (operands[mask_place].unwrap_image_operands(), mask_place + 1);
        if mask.contains(ImageOperands::GRAD) {
            for gradient in &mut operands[first..first + 2] {
                let ty = self.types[&gradient.unwrap_id_ref()];
                *gradient = emit(Op::VectorTimesScalar, ty, vec![gradient.clone(), scale.clone()]);
            }
        } else if mask.intersects(ImageOperands::BIAS | ImageOperands::LOD) {
            operands[first] = emit(Op::FAdd, self.float, vec![operands[first].clone(), bias]);
        } else {
            operands[mask_place] = (mask | ImageOperands::BIAS).into();
            operands.insert(first, bias);
        }
        Some(())
    }
}
