//! Reads a block's layout from its decorations, and says whether it is one that GLSL has a name for.

use foldhash::HashMap;
use rspirv::dr::Operand;
use rspirv::spirv::{Decoration, Op, Word};

use super::doubles::numeric;
use crate::editor::{Editor, Operands};

/// By target, member and kind: each decoration's number, or 0.
pub struct Decorations(HashMap<(Word, Option<u32>, Decoration), u32>);

impl Decorations {
    pub fn of(editor: &Editor) -> Self {
        let all = editor.module.annotations.iter().filter_map(|annotation| {
            let (member, rest) = match &annotation.operands[1..] {
                [Operand::LiteralBit32(member), rest @ ..] => (Some(*member), rest),
                rest => (None, rest),
            };
            let (kind, value) = match *rest {
                [Operand::Decoration(kind)] => (kind, 0),
                [Operand::Decoration(kind), Operand::LiteralBit32(value)] => (kind, value),
                _ => return None,
            };
            Some(((annotation.id(0), member, kind), value))
        });
        Self(all.collect())
    }

    pub fn get(&self, id: Word, member: Option<u32>, kind: Decoration) -> Option<u32> {
        self.0.get(&(id, member, kind)).copied()
    }
}

/// The members, elements, columns or components of a type.
pub fn part_count(editor: &Editor, ty: Word) -> u32 {
    let definition = editor.definition(ty);
    match definition.op() {
        Op::TypeStruct => definition.operands.len() as u32,
        Op::TypeArray => editor.constant_value(definition.id(1)).unwrap_or(0),
        Op::TypeVector | Op::TypeMatrix => definition.literal(1),
        _ => 0,
    }
}

/// Whether a block of 32-bit numbers has just the offsets and strides of std430, or else of std140.
pub fn is_standard(editor: &Editor, decorations: &Decorations, block: Word, std430: bool) -> bool {
    Standard { editor, decorations, least_alignment: if std430 { 4 } else { 16 } }.measure(block, (block, 0)).is_some()
}

struct Standard<'a> {
    editor: &'a Editor,
    decorations: &'a Decorations,
    /// Of arrays, matrices and structures.
    least_alignment: u32,
}

impl Standard<'_> {
    /// The alignment and size of a type within a member of a structure, if it keeps to the standard.
    fn measure(&self, ty: Word, within @ (structure, member): (Word, u32)) -> Option<(u32, u32)> {
        let (definition, count) = (self.editor.definition(ty), part_count(self.editor, ty));
        let of_member = |kind| self.decorations.get(structure, Some(member), kind);
        let vector = |length: u8| (4 * u32::from(length).next_power_of_two(), 4 * u32::from(length));
        let ((alignment, size), count, stride) = match (definition.op(), numeric(self.editor, ty)) {
            (Op::TypeStruct, _) => return self.measure_members(ty, count),
            (Op::TypeMatrix, Some(matrix)) => {
                let sides = [matrix.rows, matrix.columns, matrix.rows];
                let sides = &sides[usize::from(of_member(Decoration::RowMajor).is_some())..];
                (vector(sides[0]), sides[1].into(), of_member(Decoration::MatrixStride))
            }
            (_, Some(plain)) => return Some(vector(plain.rows)),
            _ => (
                self.measure(definition.id(0), within)?,
                count,
                self.decorations.get(ty, None, Decoration::ArrayStride),
            ),
        };
        let alignment = alignment.max(self.least_alignment);
        let stride = stride.filter(|&stride| Some(stride) == size.checked_next_multiple_of(alignment))?;
        Some((alignment, stride.checked_mul(count)?))
    }

    fn measure_members(&self, structure: Word, count: u32) -> Option<(u32, u32)> {
        let (mut widest, mut end) = (self.least_alignment, 0_u32);
        for member in 0..count {
            let ty = self.editor.definition(structure).id(member as usize);
            let (alignment, size) = self.measure(ty, (structure, member))?;
            let offset = self.decorations.get(structure, Some(member), Decoration::Offset);
            end =
                offset.filter(|&offset| Some(offset) == end.checked_next_multiple_of(alignment))?.checked_add(size)?;
            widest = widest.max(alignment);
        }
        Some((widest, end.checked_next_multiple_of(widest)?))
    }
}
