//! What OpenGL ES does not tell a shader of a texture slot: its sampler's bias, and its view's levels and samples.

use super::module::{Module, Variable};
use foldhash::HashMap;
use rspirv::{
    dr::{Instruction, Operand},
    spirv::{Decoration, ImageOperands, Op, StorageClass, Word},
};
use std::ffi::CString;

/// The element, for one sampler of an array that starts at `first`, of the uniforms that describe it.
///
/// The first holds its bias, 2 to that power for scaling gradients, its levels and its samples. The second holds the
/// least and the greatest level that it may read, and 1 if it reads whole levels.
pub fn uniform_name(kind: usize, first: usize, element: usize) -> CString {
    CString::new(format!("{}{first}[{element}]", UNIFORMS[kind])).expect("the name has no NUL")
}

const UNIFORMS: [&str; 2] = ["sampling", "levelRange"];

/// The sampler that a variable, a pointer or a sampled image comes from.
#[derive(Clone, Copy)]
struct Origin {
    first_slot: u32,
    count: u32,
    element: Word,
}

struct Pass {
    int: Word,
    float: Word,
    vector: Word,
    adds_bias: bool,
    origins: HashMap<Word, Origin>,
    /// The type of every value.
    types: HashMap<Word, Word>,
    /// By kind and first slot.
    uniforms: HashMap<(usize, u32), Word>,
}

/// Adds instructions to a block.
struct Code<'a> {
    module: &'a mut Module,
    instructions: &'a mut Vec<Instruction>,
}

impl Code<'_> {
    fn emit(&mut self, operation: Op, ty: Word, operands: &[Word]) -> Word {
        let (id, operands) = (self.module.fresh_id(), operands.iter().copied().map(Operand::IdRef).collect());
        self.instructions.push(Instruction::new(operation, Some(ty), Some(id), operands));
        id
    }

    fn component(&mut self, ty: Word, vector: Word, index: u32) -> Word {
        let (id, operands) = (self.module.fresh_id(), vec![Operand::IdRef(vector), Operand::LiteralBit32(index)]);
        self.instructions.push(Instruction::new(Op::CompositeExtract, Some(ty), Some(id), operands));
        id
    }
}

fn constant(module: &mut Module, ty: Word, bits: u32) -> Word {
    let (id, operands) = (module.fresh_id(), vec![Operand::LiteralBit32(bits)]);
    module.code.types_global_values.push(Instruction::new(Op::Constant, Some(ty), Some(id), operands));
    id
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
    let int = module.add_type(Op::TypeInt, vec![Operand::LiteralBit32(32), Operand::LiteralBit32(1)]);
    let element = constant(module, int, 0);
    let origin = |variable: Variable| {
        let count = module.array(variable.ty).map_or(1, |(_, length)| length);
        Some((variable.id, Origin { first_slot: module.decoration(variable.id, Decoration::Binding)?, count, element }))
    };
    let textures = module.variables().into_iter().filter(|variable| variable.class == StorageClass::UniformConstant);
    let typed = module.code.all_inst_iter().filter_map(|value| value.result_id.zip(value.result_type));
    let (origins, types) = (textures.filter_map(origin).collect(), typed.collect());
    let mut pass = Pass { int, float, vector, adds_bias, origins, types, uniforms: HashMap::default() };

    let mut functions = std::mem::take(&mut module.code.functions);
    for block in functions.iter_mut().flat_map(|function| &mut function.blocks) {
        for mut instruction in std::mem::take(&mut block.instructions) {
            pass.visit(&mut Code { module, instructions: &mut block.instructions }, &mut instruction);
            block.instructions.push(instruction);
        }
    }
    module.code.functions = functions;
    has_questions
}

impl Pass {
    /// Changes `instruction` if it samples or asks, and adds what it then needs to `code`.
    fn visit(&mut self, code: &mut Code, instruction: &mut Instruction) -> Option<()> {
        let origin = *self.origins.get(&instruction.operands.first()?.id_ref_any()?)?;
        let mask_place = match instruction.class.opcode {
            Op::AccessChain | Op::InBoundsAccessChain => {
                let element = instruction.operands.get(1).and_then(Operand::id_ref_any).unwrap_or(origin.element);
                self.origins.insert(instruction.result_id?, Origin { element, ..origin });
                return None;
            }
            Op::Load | Op::CopyObject | Op::Image => {
                self.origins.insert(instruction.result_id?, origin);
                return None;
            }
            Op::ImageQueryLevels | Op::ImageQuerySamples => None,
            _ if !self.adds_bias => return None,
            Op::ImageQueryLod => return self.bias_query(code, instruction, origin),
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
        let [bias, scale, levels, samples] = self.load(code, 0, origin);
        let Some(mask_place) = mask_place else {
            let answer = if instruction.class.opcode == Op::ImageQueryLevels { levels } else { samples };
            let operands = vec![Operand::IdRef(answer)];
            *instruction = Instruction::new(Op::ConvertFToS, instruction.result_type, instruction.result_id, operands);
            return Some(());
        };

        // A bias, a level or two gradients come first among the operands that the mask announces.
        let operands = &mut instruction.operands;
        operands.resize(operands.len().max(mask_place + 1), ImageOperands::NONE.into());
        let (mask, first) = (operands[mask_place].unwrap_image_operands(), mask_place + 1);
        if mask.contains(ImageOperands::GRAD) {
            for gradient in &mut operands[first..first + 2] {
                let id = gradient.unwrap_id_ref();
                *gradient = Operand::IdRef(code.emit(Op::VectorTimesScalar, self.types[&id], &[id, scale]));
            }
        } else if mask.intersects(ImageOperands::BIAS | ImageOperands::LOD) {
            operands[first] = Operand::IdRef(code.emit(Op::FAdd, self.float, &[operands[first].unwrap_id_ref(), bias]));
        } else {
            operands[mask_place] = (mask | ImageOperands::BIAS).into();
            operands.insert(first, Operand::IdRef(bias));
        }
        Some(())
    }

    /// The components of one of a sampler's uniforms.
    fn load(&mut self, code: &mut Code, kind: usize, origin: Origin) -> [Word; 4] {
        let (module, class) = (&mut *code.module, StorageClass::UniformConstant);
        let uniform = *self.uniforms.entry((kind, origin.first_slot)).or_insert_with(|| {
            let (id, length) = (module.fresh_id(), constant(module, self.int, origin.count));
            let ty = module.add_type(Op::TypeArray, vec![Operand::IdRef(self.vector), Operand::IdRef(length)]);
            module.declare(Variable { id, class, ty });
            module.name(id, format!("{}{}", UNIFORMS[kind], origin.first_slot));
            id
        });
        let pointer_type = module.add_type(Op::TypePointer, vec![class.into(), Operand::IdRef(self.vector)]);
        let pointer = code.emit(Op::AccessChain, pointer_type, &[uniform, origin.element]);
        let all = code.emit(Op::Load, self.vector, &[pointer]);
        [0, 1, 2, 3].map(|index| code.component(self.float, all, index))
    }

    /// Biases the level of detail that the host gives, and works out the level from that.
    fn bias_query(&mut self, code: &mut Code, query: &mut Instruction, origin: Origin) -> Option<()> {
        let (float, boolean) = (self.float, code.module.add_type(Op::TypeBool, Vec::new()));
        let ([bias, ..], [least, greatest, rounds, _]) = (self.load(code, 0, origin), self.load(code, 1, origin));
        let operands: Vec<_> = query.operands.iter().filter_map(Operand::id_ref_any).collect();
        let unbiased = code.emit(Op::ImageQueryLod, query.result_type?, &operands);
        let unbiased = code.component(float, unbiased, 1);
        let detail = code.emit(Op::FAdd, float, &[unbiased, bias]);
        let mut choose = |comparison, sides: [Word; 2], then, otherwise| {
            let holds = code.emit(comparison, boolean, &sides);
            code.emit(Op::Select, float, &[holds, then, otherwise])
        };
        let level = choose(Op::FOrdGreaterThan, [detail, least], detail, least);
        let level = choose(Op::FOrdLessThan, [level, greatest], level, greatest);
        let half = constant(code.module, float, 0.5f32.to_bits());
        let rounded = code.emit(Op::FAdd, float, &[level, half]);
        let rounded = code.emit(Op::ConvertFToS, self.int, &[rounded]);
        let rounded = code.emit(Op::ConvertSToF, float, &[rounded]);
        let rounds = code.emit(Op::FOrdGreaterThan, boolean, &[rounds, half]);
        let operands = [code.emit(Op::Select, float, &[rounds, rounded, level]), detail].map(Operand::IdRef).to_vec();
        *query = Instruction::new(Op::CompositeConstruct, query.result_type, query.result_id, operands);
        Some(())
    }
}
