//! A module's instructions, indexed. Nothing here trusts them to be valid.

use crate::{
    Moment, Rejection, Result, require,
    types::{Kind, Types},
};
use mgpipe_core::state::Stage;
use spirv::{BuiltIn, Decoration, Op, StorageClass};
use std::collections::{HashMap, HashSet};

/// The largest module. A game's longest shaders are a few hundred kilobytes.
const MODULE_BYTES: u32 = 4 << 20;
/// The validator sizes its tables by a module's bound on ids.
const IDS: u32 = 1 << 20;
const HEADER_WORDS: usize = 5;

pub(crate) type Id = u32;

#[derive(Clone, Copy)]
pub(crate) struct Instruction<'a> {
    pub op: Op,
    pub operands: &'a [u32],
}

impl<'a> Instruction<'a> {
    /// An operand, or 0 if the instruction is too short. No id is 0.
    pub fn word(self, index: usize) -> u32 {
        self.operands.get(index).copied().unwrap_or(0)
    }

    /// The operands from `index` on.
    pub fn rest(self, index: usize) -> &'a [u32] {
        self.operands.get(index..).unwrap_or_default()
    }

    /// The string that starts at an operand.
    pub fn text(self, index: usize) -> String {
        let bytes = self.rest(index).iter().flat_map(|word| word.to_le_bytes());
        bytes.take_while(|&byte| byte != 0).take(64).map(char::from).collect()
    }

    /// The operands through which this instruction can reach a variable.
    fn pointers(self) -> &'a [u32] {
        let range = match self.op {
            Op::Store | Op::AtomicStore => 0..1,
            Op::CopyMemory => 0..2,
            Op::Load | Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject => 2..3,
            Op::ImageTexelPointer | Op::ArrayLength => 2..3,
            op if (Op::AtomicLoad as u32..=Op::AtomicXor as u32).contains(&(op as u32)) => 2..3,
            Op::FunctionCall => return self.rest(3),
            Op::ExtInst => return self.rest(4),
            _ => 0..0,
        };
        self.operands.get(range).unwrap_or_default()
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Variable {
    pub id: Id,
    /// The type of what it holds.
    pub content: Id,
    pub class: StorageClass,
}

/// The first operand of each decoration, by its target and the member that it applies to.
#[derive(Default)]
pub(crate) struct Decorations(HashMap<(Id, Option<u32>, u32), u32>);

impl Decorations {
    pub fn of(&self, id: Id, decoration: Decoration) -> Option<u32> {
        self.0.get(&(id, None, decoration as u32)).copied()
    }

    pub fn of_member(&self, id: Id, member: u32, decoration: Decoration) -> Option<u32> {
        self.0.get(&(id, Some(member), decoration as u32)).copied()
    }

    pub fn includes(&self, decoration: Decoration) -> bool {
        self.0.keys().any(|key| key.2 == decoration as u32)
    }

    pub fn declares(&self, built_in: BuiltIn) -> bool {
        self.0.iter().any(|(key, &value)| key.2 == Decoration::BuiltIn as u32 && value == built_in as u32)
    }

    /// A driver might believe the other of two values, so a decoration may have only one.
    fn add(&mut self, id: Id, member: Option<u32>, decoration: u32, value: u32) -> Result {
        let earlier = self.0.insert((id, member, decoration), value);
        require!(earlier.is_none_or(|earlier| earlier == value), "id {id} has two values for decoration {decoration}");
        Ok(())
    }
}

pub(crate) struct Parsed<'a> {
    pub stage: Stage,
    pub moment: Moment,
    pub instructions: Vec<Instruction<'a>>,
    pub decorations: Decorations,
    pub types: Types<'a>,
    pub variables: Vec<Variable>,
    /// The pointers that code reads, writes or passes on.
    used: HashSet<Id>,
}

impl<'a> Parsed<'a> {
    pub fn new(stage: Stage, words: &'a [u32], moment: Moment) -> Result<Self> {
        let (size, [most_bytes, most_ids]) =
            (size_of_val(words), [MODULE_BYTES, IDS].map(|limit| moment.allows(limit)));
        require!(size <= most_bytes as usize, "{size} bytes of SPIR-V are past the limit of {most_bytes}");
        let Some((&[spirv::MAGIC_NUMBER, _, _, bound, _], mut rest)) = words.split_first_chunk::<HEADER_WORDS>() else {
            return Err(Rejection("it is not little-endian SPIR-V".into()));
        };
        require!(bound <= most_ids, "{bound} ids are past the limit of {most_ids}");

        let mut module = Self {
            stage,
            moment,
            instructions: Vec::new(),
            decorations: Decorations::default(),
            types: Types::default(),
            variables: Vec::new(),
            used: HashSet::new(),
        };
        while let Some(&first) = rest.first() {
            let operands = rest.split_off(..(first >> 16) as usize).and_then(|words| words.get(1..));
            let (Some(op), Some(operands)) = (Op::from_u32(first & 0xffff), operands) else {
                return Err(Rejection(format!("instruction {} is unknown or cut short", module.instructions.len())));
            };
            module.add(Instruction { op, operands })?;
        }
        Ok(module)
    }

    fn add(&mut self, instruction: Instruction<'a>) -> Result {
        let word = |index| instruction.word(index);
        match instruction.op {
            Op::Decorate => self.decorations.add(word(0), None, word(1), word(2))?,
            Op::MemberDecorate => self.decorations.add(word(0), Some(word(1)), word(2), word(3))?,
            Op::Variable => match (self.types.get(word(0)).kind, StorageClass::from_u32(word(2))) {
                (Kind::Pointer(content), Some(class)) => self.variables.push(Variable { id: word(1), content, class }),
                _ => return Err(Rejection(format!("variable {} is malformed", word(1)))),
            },
            _ => self.types.add(instruction)?,
        }
        self.used.extend(instruction.pointers());
        self.instructions.push(instruction);
        Ok(())
    }

    pub fn all(&self, op: Op) -> impl Iterator<Item = Instruction<'a>> {
        self.instructions.iter().copied().filter(move |instruction| instruction.op == op)
    }

    pub fn variables_in(&self, class: StorageClass) -> impl Iterator<Item = Variable> {
        self.variables.iter().copied().filter(move |variable| variable.class == class)
    }

    /// Whether any code touches the variable.
    pub fn uses(&self, variable: Variable) -> bool {
        self.used.contains(&variable.id)
    }
}
