//! Rewrites a module of the pipe's dialect, in which built-ins have GL's meaning, into one for Vulkan.

mod built_ins;
mod constants;

pub(super) use constants::UsedConstants;

use mgpipe_backend::{Failure, Result};
use rspirv::{
    binary::Assemble,
    dr::{self, Builder, InsertPoint, Instruction, Operand},
    spirv::{BuiltIn, Decoration, ExecutionModel, Op, StorageClass, Word},
};
use std::collections::{HashMap, HashSet};

/// The specialisation constants that patches add, which a pipeline sets.
pub(super) const DEPTH_IS_ZERO_TO_ONE: u32 = 0;
pub(super) const DRAW_IS_INDEXED: u32 = 1;

/// Descriptor sets in the dialect: constants, uniform blocks, textures, storage blocks and images.
pub(super) const CLASSES: usize = 5;

type Built<T = ()> = std::result::Result<T, dr::Error>;

/// A variable, and the type that it holds.
#[derive(Clone, Copy)]
struct Variable {
    id: Word,
    holds: Word,
}

pub(super) struct Shader(Builder);

fn is_access_chain(instruction: &Instruction) -> bool {
    matches!(instruction.class.opcode, Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject)
}

fn first_id(instruction: &Instruction) -> Option<Word> {
    instruction.operands.first()?.id_ref_any()
}

impl Shader {
    pub fn parse(words: &[u32]) -> Result<Self> {
        let module =
            dr::load_words(words).map_err(|error| Failure::unsupported(format!("unreadable SPIR-V: {error}")))?;
        Ok(Self(Builder::new_from_module(module)))
    }

    pub fn assemble(self) -> Vec<u32> {
        self.0.module().assemble()
    }

    fn module(&self) -> &dr::Module {
        self.0.module_ref()
    }

    fn code(&self) -> impl Iterator<Item = &Instruction> {
        self.module().functions.iter().flat_map(|function| &function.blocks).flat_map(|block| &block.instructions)
    }

    fn code_mut(&mut self) -> impl Iterator<Item = &mut Instruction> {
        let blocks = self.0.module_mut().functions.iter_mut().flat_map(|function| &mut function.blocks);
        blocks.flat_map(|block| &mut block.instructions)
    }

    fn global(&self, id: Word) -> Option<&Instruction> {
        self.module().types_global_values.iter().find(|global| global.result_id == Some(id))
    }

    fn pointee(&self, pointer_type: Word) -> Option<Word> {
        self.global(pointer_type)?.operands.get(1)?.id_ref_any()
    }

    /// The ids that have `decoration`, with its value.
    fn decorated(&self, decoration: Decoration) -> impl Iterator<Item = (Word, &Operand)> {
        self.module().annotations.iter().filter_map(move |annotation| match &annotation.operands[..] {
            [Operand::IdRef(id), Operand::Decoration(found), value] if *found == decoration => Some((*id, value)),
            _ => None,
        })
    }

    fn built_in(&self, built_in: BuiltIn, class: StorageClass) -> Option<Variable> {
        let mut ids = self.decorated(Decoration::BuiltIn).filter(|(_, value)| **value == Operand::BuiltIn(built_in));
        ids.find_map(|(id, _)| {
            let variable = self.global(id).filter(|global| global.operands.first() == Some(&class.into()))?;
            Some(Variable { id, holds: self.pointee(variable.result_type?)? })
        })
    }

    pub fn reads_base_vertex(&self) -> bool {
        self.built_in(BuiltIn::BaseVertex, StorageClass::Input).is_some()
    }

    pub fn chooses_viewport(&self) -> bool {
        self.built_in(BuiltIn::ViewportIndex, StorageClass::Output).is_some()
    }

    /// `variable`, and every pointer into it.
    fn pointers_into(&self, variable: Word) -> HashSet<Word> {
        let mut pointers = HashSet::from([variable]);
        for chain in self.code().filter(|instruction| is_access_chain(instruction)) {
            if first_id(chain).is_some_and(|base| pointers.contains(&base)) {
                pointers.extend(chain.result_id);
            }
        }
        pointers
    }

    pub fn compute_at_full_precision(&mut self) {
        let relaxed = Operand::Decoration(Decoration::RelaxedPrecision);
        self.0.module_mut().annotations.retain(|annotation| !annotation.operands.contains(&relaxed));
    }

    /// Moves every resource to set 0, where each class's bindings start at its base.
    pub fn flatten_bindings(&mut self, bases: [u32; CLASSES]) {
        let classes: HashMap<_, _> = self
            .decorated(Decoration::DescriptorSet)
            .map(|(id, set)| (id, set.unwrap_literal_bit32() as usize))
            .collect();
        for annotation in &mut self.0.module_mut().annotations {
            if let [Operand::IdRef(id), Operand::Decoration(decoration), Operand::LiteralBit32(value)] =
                &mut annotation.operands[..]
            {
                match decoration {
                    Decoration::DescriptorSet => *value = 0,
                    Decoration::Binding => {
                        *value = value
                            .saturating_add(classes.get(id).and_then(|&class| bases.get(class)).copied().unwrap_or(0));
                    }
                    _ => {}
                }
            }
        }
    }

    fn declare(&mut self, id: Word, holds: Word, class: StorageClass) {
        let pointer = self.0.type_pointer(None, class, holds);
        let variable = Instruction::new(Op::Variable, Some(pointer), Some(id), vec![class.into()]);
        self.0.insert_types_global_values(InsertPoint::End, variable);
    }

    /// Gives every pointer into `variable` the storage class `class`.
    fn retype_pointers(&mut self, variable: Word, class: StorageClass) {
        let pointers = self.pointers_into(variable);
        let is_moved = |instruction: &Instruction| instruction.result_id.is_some_and(|id| pointers.contains(&id));
        // The order decides the new ids, which must be the same on each run for the driver's caches to hit.
        let mut old_types: Vec<_> =
            self.code().filter(|code| is_moved(code)).filter_map(|code| code.result_type).collect();
        old_types.sort_unstable();
        old_types.dedup();
        let new_types: HashMap<_, _> = old_types
            .into_iter()
            .filter_map(|old| self.pointee(old).map(|holds| (old, self.0.type_pointer(None, class, holds))))
            .collect();
        for chain in self.code_mut().filter(|code| is_moved(code)) {
            chain.result_type = chain.result_type.and_then(|old| new_types.get(&old).copied());
        }
    }

    fn main(&self) -> Option<usize> {
        let main = self.module().entry_points.first()?.operands.get(1)?.id_ref_any();
        self.module().functions.iter().position(|function| function.def_id() == main)
    }

    /// Has `build` add instructions at `index` in a block.
    fn insert<T>(
        &mut self,
        [function, block, index]: [usize; 3],
        build: impl FnOnce(&mut Builder) -> Built<T>,
    ) -> Built<T> {
        let rest = self.0.module_mut().functions[function].blocks[block].instructions.split_off(index);
        self.0.select_function(Some(function))?;
        self.0.select_block(Some(block))?;
        let built = build(&mut self.0)?;
        self.0.module_mut().functions[function].blocks[block].instructions.extend(rest);
        self.0.select_function(None)?;
        Ok(built)
    }

    /// Has `build` add instructions wherever a vertex leaves the shader, or else wherever `main` returns. In a geometry
    /// shader, `after` follows each vertex.
    fn at_exits(
        &mut self,
        mut build: impl FnMut(&mut Builder) -> Built<Word>,
        mut after: impl FnMut(&mut Builder, Word) -> Built,
    ) -> Built {
        let is_geometry = self.module().entry_points[0].operands[0] == ExecutionModel::Geometry.into();
        let main = self.main();
        let mut exits = Vec::new();
        for (function, body) in self.module().functions.iter().enumerate() {
            let leaves = |code: &Instruction| match code.class.opcode {
                Op::EmitVertex | Op::EmitStreamVertex => true,
                Op::Return => !is_geometry && Some(function) == main,
                _ => false,
            };
            for (block, code) in body.blocks.iter().enumerate() {
                let indices = code.instructions.iter().enumerate().filter(|(_, code)| leaves(code));
                exits.extend(indices.map(|(index, _)| [function, block, index]));
            }
        }
        // From the back, so that the places still to come stay where they are.
        for [function, block, index] in exits.into_iter().rev() {
            let length = |shader: &Self| shader.module().functions[function].blocks[block].instructions.len();
            let following = length(self) - index - 1;
            let value = self.insert([function, block, index], &mut build)?;
            if is_geometry {
                self.insert([function, block, length(self) - following], |builder| after(builder, value))?;
            }
        }
        Ok(())
    }

    /// Declares an input or an output.
    fn add_varying(&mut self, holds: Word, class: StorageClass, decoration: Decoration, value: Operand) -> Variable {
        let id = self.0.id();
        self.declare(id, holds, class);
        self.0.decorate(id, decoration, [value]);
        self.0.module_mut().entry_points[0].operands.push(Operand::IdRef(id));
        Variable { id, holds }
    }

    /// Gives a variable, and every pointer into it, the storage class `class` and no decorations.
    fn move_variable(&mut self, variable: Word, holds: Word, class: StorageClass) {
        self.retype_pointers(variable, class);
        let module = self.0.module_mut();
        module.annotations.retain(|annotation| first_id(annotation) != Some(variable));
        module.entry_points[0].operands.retain(|operand| *operand != Operand::IdRef(variable));
        // The variable is declared again, after its new type.
        module.types_global_values.retain(|global| global.result_id != Some(variable));
        self.declare(variable, holds, class);
    }
}
