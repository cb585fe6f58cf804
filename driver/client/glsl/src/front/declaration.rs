//! A stage's interface as the shader declared it.

use rspirv::spirv::Decoration;
use serde::{Deserialize, Serialize};

use super::subroutines::Subroutines;
use crate::Basic;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Interface {
    pub has_local_size: bool,
    /// The shader chose its own feedback with `xfb_` qualifiers.
    pub has_feedback_layout: bool,
    pub feedback_strides: Vec<u32>,
    /// The shader has `#pragma STDGL invariant(all)`.
    pub all_invariant: bool,
    /// The shader calls `shadow2D` or its kin, whose results are vectors.
    pub has_shadow_vectors: bool,
    /// A bit for each advanced blend equation that the shader supports.
    pub blend_support: u16,
    /// As an input, and as an output.
    pub per_vertex: [PerVertex; 2],
    pub subroutines: Subroutines,
    pub variables: Vec<Variable>,
}

/// What a stage does with the built-in block `gl_PerVertex`.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct PerVertex {
    /// A bit for each member that it has.
    pub members: u32,
    pub is_redeclared: bool,
    pub is_used: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Storage {
    Input,
    Output,
    Uniform,
    Buffer,
    Shared,
    /// No shader declares these: an input or output becomes private when nothing is at its other end.
    Private,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Variable {
    pub storage: Storage,
    /// Code names it. For an input, an output or a block, only code that can run counts.
    pub used: bool,
    pub implicitly_sized: bool,
    /// How much of a uniform's outermost array code can reach.
    pub reached_length: u32,
    /// The scalars of a uniform's initialiser in declaration order; floats are given as the bits of doubles.
    pub initial: Vec<u64>,
    pub field: Field,
}

impl Variable {
    /// The name by which stages and the API know it: a block goes by its type's name.
    pub fn name(&self) -> &str {
        self.field.block().map_or(&self.field.name, |block| &block.name)
    }
}

/// A variable or a member.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Field {
    /// Empty for a block without an instance name.
    pub name: String,
    /// Array sizes, outermost first; 0 if it is known only at run time.
    pub dimensions: Vec<u32>,
    pub strides: Strides,
    pub qualifiers: Qualifiers,
    pub element: Element,
}

/// What a member of a block in SPIR-V states, where GLSL has rules.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Strides {
    /// One for each dimension, or none.
    pub arrays: Vec<u32>,
    pub matrix: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Element {
    Basic(Basic),
    Struct(Aggregate),
    Block(Aggregate),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Aggregate {
    pub name: String,
    pub members: Vec<Field>,
}

/// The number of elements in an array of these dimensions, saturating.
pub fn element_count(dimensions: &[u32]) -> u32 {
    dimensions.iter().fold(1, |count, &size| count.saturating_mul(size.max(1)))
}

impl Field {
    pub fn block(&self) -> Option<&Aggregate> {
        match &self.element {
            Element::Block(block) => Some(block),
            _ => None,
        }
    }

    pub fn members(&self) -> &[Field] {
        match &self.element {
            Element::Basic(_) => &[],
            Element::Struct(aggregate) | Element::Block(aggregate) => &aggregate.members,
        }
    }

    /// Sums `measure` over every basic value within, saturating.
    pub fn total(&self, measure: &impl Fn(Basic) -> u32) -> u32 {
        self.element_total(measure).saturating_mul(element_count(&self.dimensions))
    }

    /// The same for one element of the array.
    pub fn element_total(&self, measure: &impl Fn(Basic) -> u32) -> u32 {
        match self.element {
            Element::Basic(basic) => measure(basic),
            _ => self.members().iter().fold(0, |sum, member| sum.saturating_add(member.total(measure))),
        }
    }

    /// Whether `test` holds for this field or any member within.
    pub fn any(&self, test: &impl Fn(&Field) -> bool) -> bool {
        test(self) || self.members().iter().any(|member| member.any(test))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Precision {
    #[default]
    Unspecified,
    Lowp,
    Mediump,
    Highp,
}

impl Precision {
    pub fn is_relaxed(self) -> bool {
        matches!(self, Self::Lowp | Self::Mediump)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Interpolation {
    #[default]
    Unspecified,
    Smooth,
    Flat,
    NoPerspective,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Packing {
    #[default]
    None,
    Shared,
    Packed,
    Std140,
    Std430,
}

impl Packing {
    pub const ALL: [Self; 5] = [Self::None, Self::Shared, Self::Packed, Self::Std140, Self::Std430];
}

/// What each bit of [`Qualifiers::memory`] stands for.
pub const MEMORY_DECORATIONS: [Decoration; 5] = [
    Decoration::Coherent,
    Decoration::Volatile,
    Decoration::Restrict,
    Decoration::NonWritable,
    Decoration::NonReadable,
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Qualifiers {
    pub precision: Precision,
    pub interpolation: Interpolation,
    pub packing: Packing,
    pub centroid: bool,
    pub sample: bool,
    pub patch: bool,
    pub invariant: bool,
    /// From bit 0: coherent, volatile, restrict, readonly, writeonly.
    pub memory: u8,
    /// SPIR-V's number for an image's format.
    pub format: u8,
    pub row_major: Option<bool>,
    pub location: Option<u32>,
    pub component: Option<u32>,
    pub index: Option<u32>,
    pub binding: Option<u32>,
    pub offset: Option<u32>,
    pub align: Option<u32>,
    pub stream: Option<u32>,
    pub feedback_buffer: Option<u32>,
    pub feedback_offset: Option<u32>,
}

impl Qualifiers {
    /// A member's qualifiers, completed by those of what holds it. Positions are not inherited.
    pub fn within(self, outer: Qualifiers) -> Self {
        Self {
            interpolation: self.interpolation.max(outer.interpolation),
            centroid: self.centroid || outer.centroid,
            sample: self.sample || outer.sample,
            patch: self.patch || outer.patch,
            invariant: self.invariant || outer.invariant,
            memory: self.memory | outer.memory,
            row_major: self.row_major.or(outer.row_major),
            stream: self.stream.or(outer.stream),
            feedback_buffer: self.feedback_buffer.or(outer.feedback_buffer),
            ..self
        }
    }
}
