//! Turns the part of the constants block that one stage reads into that stage's push constants.

use super::{Shader, first_id, is_access_chain};
use rspirv::{
    dr::{Instruction, Operand},
    spirv::{Capability, Decoration, Op, StorageClass, Word},
};
use std::{
    collections::{BTreeSet, HashMap},
    ops::Range,
};

/// No member needs more alignment than this, so they may all move by any multiple of it.
const ALIGNMENT: u32 = 16;

/// What a stage reads of the constants.
#[derive(Default)]
pub(in crate::program) struct UsedConstants {
    /// From the first member read to the end of the last. It is empty if none is.
    pub bytes: Range<u32>,
    members: BTreeSet<u32>,
}

impl Shader {
    /// The variable of the constants block, and its type.
    fn constants(&self) -> Option<(Word, Word)> {
        let (id, _) = self.decorated(Decoration::DescriptorSet).find(|(_, set)| **set == Operand::LiteralBit32(0))?;
        Some((id, self.pointee(self.global(id)?.result_type?)?))
    }

    fn literals(&self) -> HashMap<Word, u32> {
        let literal = |global: &Instruction| match (global.class.opcode, &global.operands[..]) {
            (Op::Constant, &[Operand::LiteralBit32(value)]) => Some((global.result_id?, value)),
            _ => None,
        };
        self.module().types_global_values.iter().filter_map(literal).collect()
    }

    fn member_offsets(&self, block: Word) -> HashMap<u32, u32> {
        use Operand::{IdRef, LiteralBit32 as Number};
        let offset = |annotation: &Instruction| match annotation.operands[..] {
            [IdRef(id), Number(member), Operand::Decoration(Decoration::Offset), Number(at)] if id == block => {
                Some((member, at))
            }
            _ => None,
        };
        self.module().annotations.iter().filter_map(offset).collect()
    }

    /// What the stage reads of `size` bytes of constants, or `None` if they cannot be pushed: robust access does not
    /// cover push constants, so every index must be a literal.
    pub fn used_constants(&self, size: u32) -> Option<UsedConstants> {
        let Some((variable, block)) = self.constants() else { return Some(UsedConstants::default()) };
        if self.module().capabilities.iter().any(|declared| declared.operands == [Capability::Float64.into()]) {
            return None;
        }
        let (pointers, literals) = (self.pointers_into(variable), self.literals());
        let literal = |index: &Operand| literals.get(&index.id_ref_any()?).copied();
        let mut members = BTreeSet::new();
        for code in self.code() {
            let is_chain = is_access_chain(code) && code.result_id.is_some_and(|id| pointers.contains(&id));
            if is_chain && !code.operands[1..].iter().all(|index| literal(index).is_some()) {
                return None;
            }
            if code.operands.contains(&Operand::IdRef(variable)) {
                members.insert(literal(code.operands.get(1).filter(|_| is_chain)?)?);
            }
        }
        let offsets = self.member_offsets(block);
        let used = || members.iter().filter_map(|member| offsets.get(member).copied());
        let Some((first, last)) = used().min().zip(used().max()) else { return Some(UsedConstants::default()) };
        let end = offsets.values().copied().filter(|&offset| offset > last).min().unwrap_or(size);
        Some(UsedConstants { bytes: first - first % ALIGNMENT..end.next_multiple_of(ALIGNMENT).min(size), members })
    }

    /// Makes a push constant block of the used members alone, whose bytes start at `base`.
    pub fn push_constants(&mut self, used: &UsedConstants, base: u32) {
        let Some((variable, block)) = self.constants().filter(|_| !used.members.is_empty()) else { return };
        let place = |member: u32| used.members.iter().position(|&kept| kept == member).map(|place| place as u32);
        let types = self.global(block).map(|block| block.operands.clone()).unwrap_or_default();
        let (trimmed, literals) = (self.0.id(), self.literals());
        self.0.type_struct_id(
            Some(trimmed),
            used.members.iter().filter_map(|&member| types.get(member as usize)?.id_ref_any()),
        );
        self.0.decorate(trimmed, Decoration::Block, []);
        let renumber = |annotation: &Instruction| {
            let mut annotation = annotation.clone();
            let [id, Operand::LiteralBit32(member), decoration @ ..] = &mut annotation.operands[..] else {
                return None;
            };
            (*id, *member) = (Operand::IdRef(trimmed), place(*member)?);
            if let [Operand::Decoration(Decoration::Offset), Operand::LiteralBit32(offset)] = decoration {
                *offset = *offset - used.bytes.start + base;
            }
            Some(annotation)
        };
        let of_block = self.module().annotations.iter().filter(|annotation| first_id(annotation) == Some(block));
        let decorations: Vec<_> = of_block.filter_map(renumber).collect();
        self.0.module_mut().annotations.extend(decorations);

        let integer = self.0.type_int(32, 0);
        let indices: Vec<_> =
            (0..used.members.len() as u32).map(|place| self.0.constant_bit32(integer, place)).collect();
        for chain in self.code_mut().filter(|code| first_id(code) == Some(variable)) {
            let new = chain.operands[1].id_ref_any().and_then(|index| place(*literals.get(&index)?));
            chain.operands[1] = Operand::IdRef(indices[new.unwrap_or(0) as usize]);
        }
        self.move_variable(variable, trimmed, StorageClass::PushConstant);
    }
}
