//! A module's types, measured as they are declared.

use crate::{
    Result, Scalar,
    module::{Decorations, Id, Instruction},
    require,
};
use spirv::{Decoration, Op};
use std::collections::HashMap;

/// How deeply types may nest. Compilers walk them by recursion.
const DEPTH: u32 = 128;
/// The parts of one type, counting an array's element once. A few structs, each of several of the last, make billions.
const PARTS: u32 = 1 << 16;

#[derive(Clone, Copy, Default)]
pub(crate) enum Kind<'a> {
    #[default]
    Other,
    Number(Scalar),
    Vector(Id, u32),
    Matrix(Id, u32),
    /// An array of open length has no elements.
    Array(Id, u32),
    Struct(&'a [Id]),
    Pointer(Id),
    /// Its `OpTypeImage`.
    Image(Instruction<'a>),
    SampledImage(Id),
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Type<'a> {
    pub kind: Kind<'a>,
    /// The 32-bit words that a value holds, with no padding.
    pub words: u32,
    /// The locations that it takes as an input or an output.
    pub locations: u32,
    /// The type of its first number.
    pub scalar: Option<Scalar>,
    depth: u32,
    parts: u32,
}

#[derive(Default)]
pub(crate) struct Types<'a> {
    types: HashMap<Id, Type<'a>>,
    /// The low words of scalar constants, for the lengths of arrays.
    constants: HashMap<Id, u32>,
}

impl<'a> Types<'a> {
    pub fn get(&self, id: Id) -> Type<'a> {
        self.types.get(&id).copied().unwrap_or_default()
    }

    pub fn constant(&self, id: Id) -> u32 {
        self.constants.get(&id).copied().unwrap_or(0)
    }

    /// Takes note of an instruction, if it declares a type or a constant.
    pub fn add(&mut self, instruction: Instruction<'a>) -> Result {
        let [id, first, second] = [0, 1, 2].map(|index| instruction.word(index));
        let kind = match instruction.op {
            Op::TypeFloat if first == 64 => Kind::Number(Scalar::Double),
            Op::TypeFloat => Kind::Number(Scalar::Float),
            Op::TypeInt if second != 0 => Kind::Number(Scalar::Sint),
            Op::TypeInt | Op::TypeBool => Kind::Number(Scalar::Uint),
            Op::TypeVector => Kind::Vector(first, second),
            Op::TypeMatrix => Kind::Matrix(first, second),
            Op::TypeArray => Kind::Array(first, self.constant(second)),
            Op::TypeRuntimeArray => Kind::Array(first, 0),
            Op::TypeStruct => Kind::Struct(instruction.rest(1)),
            Op::TypePointer => Kind::Pointer(second),
            Op::TypeImage => Kind::Image(instruction),
            Op::TypeSampledImage => Kind::SampledImage(first),
            Op::Constant => {
                self.constants.insert(first, second);
                return Ok(());
            }
            _ => return Ok(()),
        };
        let measured = self.measure(kind);
        require!(measured.depth <= DEPTH, "a structure or array nests more than {DEPTH} deep");
        require!(measured.parts <= PARTS, "a structure has more than {PARTS} parts");
        self.types.insert(id, measured);
        Ok(())
    }

    fn measure(&self, kind: Kind<'a>) -> Type<'a> {
        let leaf = Type { kind, words: 1, locations: 1, scalar: None, depth: 1, parts: 1 };
        let (members, count) = match &kind {
            &Kind::Number(scalar) => {
                return Type { words: if scalar == Scalar::Double { 2 } else { 1 }, scalar: Some(scalar), ..leaf };
            }
            Kind::Vector(element, count) | Kind::Matrix(element, count) | Kind::Array(element, count) => {
                (std::slice::from_ref(element), *count)
            }
            Kind::Struct(members) => (*members, 1),
            Kind::Pointer(content) => (std::slice::from_ref(content), 1),
            _ => return leaf,
        };
        let mut whole = Type { words: 0, locations: 0, ..leaf };
        for member in members.iter().map(|&member| self.get(member)) {
            whole.words = whole.words.saturating_add(member.words.saturating_mul(count));
            whole.locations = whole.locations.saturating_add(member.locations.saturating_mul(count));
            whole.scalar = whole.scalar.or(member.scalar);
            whole.depth = whole.depth.max(member.depth + 1);
            whole.parts = whole.parts.saturating_add(member.parts);
        }
        if let Kind::Vector(..) = kind {
            whole.locations = whole.words.div_ceil(4);
        }
        whole
    }

    /// The element of an array and its length, or any other type and 1.
    pub fn elements(&self, id: Id) -> (Id, u32) {
        match self.get(id).kind {
            Kind::Array(element, length) => (element, length),
            _ => (id, 1),
        }
    }

    /// The bytes from the start of a block to the end of its last number, in a module that is valid.
    pub fn block_bytes(&self, block: Id, decorations: &Decorations) -> u32 {
        let Kind::Struct(members) = self.get(block).kind else { return self.get(block).words.saturating_mul(4) };
        let ends = (0..).zip(members).map(|(index, &member)| {
            let decoration = |decoration| decorations.of_member(block, index, decoration);
            let stride = decoration(Decoration::MatrixStride).unwrap_or(0);
            let bytes = self.member_bytes(member, stride, decoration(Decoration::RowMajor).is_some(), decorations);
            decoration(Decoration::Offset).unwrap_or(0).saturating_add(bytes)
        });
        ends.max().unwrap_or(0)
    }

    fn member_bytes(&self, id: Id, matrix_stride: u32, is_row_major: bool, decorations: &Decorations) -> u32 {
        let (count, stride, last_bytes) = match self.get(id).kind {
            Kind::Array(element, length) => {
                let stride = decorations.of(id, Decoration::ArrayStride).unwrap_or(0);
                (length, stride, self.member_bytes(element, matrix_stride, is_row_major, decorations))
            }
            Kind::Matrix(column, columns) => match self.get(column).kind {
                Kind::Vector(number, rows) if is_row_major => {
                    (rows, matrix_stride, self.get(number).words * 4 * columns)
                }
                _ => (columns, matrix_stride, self.get(column).words * 4),
            },
            _ => return self.block_bytes(id, decorations),
        };
        count.checked_sub(1).map_or(0, |last| last.saturating_mul(stride).saturating_add(last_bytes))
    }
}
