//! A program that has been read and checked.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;

use super::opcodes::{Form, Opcode, Target};
use super::{Fog, Parameter, Usage};
use crate::Stage;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Attribute {
    Position,
    Normal,
    Color,
    SecondaryColor,
    FogCoordinate,
    Coordinates(u32),
    /// Never 0, which is the position.
    Generic(u32),
}

impl Attribute {
    /// The generic attribute that a driver may keep a vertex's conventional one in. No program may bind both.
    pub fn alias(self) -> u32 {
        match self {
            Self::Position => 0,
            Self::Normal => 2,
            Self::Color => 3,
            Self::SecondaryColor => 4,
            Self::FogCoordinate => 5,
            Self::Coordinates(set) => 8 + set,
            Self::Generic(index) => index,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Output {
    Position,
    VertexColor {
        is_back: bool,
        is_secondary: bool,
    },
    FogCoordinate,
    PointSize,
    Coordinates(u32),
    /// By draw buffer.
    FragmentColor(u32),
    Depth,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Register {
    Temporary(u32),
    Address(u32),
    Attribute(Attribute),
    Output(Output),
    Parameter(Parameter),
    /// The element of an array that an address register chooses.
    Indexed {
        array: usize,
        address: u32,
        offset: i32,
    },
}

/// What one component of an extended swizzle takes.
#[derive(Clone, Copy)]
pub enum Selector {
    Component(u8),
    Zero,
    One,
}

pub enum Swizzle {
    Scalar(u8),
    Vector([u8; 4]),
    /// Each with whether it is negated.
    Extended([(bool, Selector); 4]),
}

pub struct Source {
    pub register: Register,
    pub is_negated: bool,
    pub swizzle: Swizzle,
}

pub struct Instruction {
    pub opcode: &'static Opcode,
    pub saturates: bool,
    /// With a bit for each component that is written.
    pub destination: Option<(Register, u8)>,
    pub sources: Vec<Source>,
    pub unit: u32,
}

pub struct Array {
    pub elements: Vec<Parameter>,
    /// Whether an address register indexes it.
    pub is_indexed: bool,
}

/// What the `OPTION` statements ask for.
#[derive(Default)]
pub struct Choices {
    pub position_invariant: bool,
    pub fog: Option<Fog>,
    /// Whether the hint on precision is for the nicest.
    pub nicest: Option<bool>,
    pub shadows: bool,
    pub draw_buffers: bool,
    pub origin_upper_left: bool,
    pub pixel_center_integer: bool,
}

pub struct Program {
    pub stage: Stage,
    pub choices: Choices,
    pub instructions: Vec<Instruction>,
    pub temporaries: u32,
    pub address_registers: u32,
    pub arrays: Vec<Array>,
    /// All that are bound, whether or not an instruction reads them.
    pub parameters: HashSet<Parameter>,
    pub attributes: BTreeSet<Attribute>,
    /// By texture unit.
    pub targets: BTreeMap<u32, &'static Target>,
}

impl Instruction {
    /// Whether it is what the specification calls a texture instruction.
    fn samples(&self) -> bool {
        matches!(self.opcode.form, Form::Sample(_) | Form::Kill)
    }
}

impl Program {
    pub fn usage(&self) -> Usage {
        let texture_instructions = self.instructions.iter().filter(|it| it.samples()).count() as u32;
        // A constant counts once for each place that it has in an indexed array.
        let indexed = || self.arrays.iter().filter(|array| array.is_indexed).flat_map(|array| &array.elements);
        let repeated = indexed().count() - indexed().collect::<HashSet<_>>().len();
        Usage {
            instructions: self.instructions.len() as u32,
            arithmetic_instructions: self.instructions.len() as u32 - texture_instructions,
            texture_instructions,
            indirections: self.indirections(),
            temporaries: self.temporaries,
            parameters: (self.parameters.len() + repeated) as u32,
            attributes: self.attributes.len() as u32,
            address_registers: self.address_registers,
        }
    }

    /// A lookup begins a new phase if its coordinates come from this one, or if arithmetic has used its destination.
    fn indirections(&self) -> u32 {
        let temporary = |register| if let Register::Temporary(index) = register { Some(index) } else { None };
        let (mut phases, mut written, mut in_arithmetic) = (1, BTreeSet::new(), BTreeSet::new());
        for instruction in &self.instructions {
            let destination = instruction.destination.and_then(|(register, _)| temporary(register));
            let mut sources = instruction.sources.iter().filter_map(|source| temporary(source.register));
            if !instruction.samples() {
                in_arithmetic.extend(sources.chain(destination));
            } else if sources.any(|it| written.contains(&it))
                || destination.is_some_and(|it| in_arithmetic.contains(&it))
            {
                (phases, written, in_arithmetic) = (phases + 1, BTreeSet::new(), BTreeSet::new());
            }
            written.extend(destination);
        }
        phases
    }
}
