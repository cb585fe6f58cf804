//! A stage's interface as the shader declared it. shim/describe.h writes it.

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
    #[serde(default)]
    pub all_invariant: bool,
    /// The shader calls `shadow2D` or its kin, whose results are vectors.
    #[serde(default)]
    pub has_shadow_vectors: bool,
    /// A bit for each advanced blend equation that the shader supports.
    #[serde(default)]
    pub blend_support: u16,
    /// As an input, and as an output.
    #[serde(default)]
    pub redeclares_per_vertex: [bool; 2],
    #[serde(default)]
    pub subroutines: Subroutines,
    pub variables: Vec<Variable>,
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
    /// Some function names it, even one that is never called.
    pub used: bool,
    pub implicitly_sized: bool,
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
    pub qualifiers: Qualifiers,
    pub element: Element,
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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Precision {
    #[default]
    #[serde(rename = "")]
    Unspecified,
    Lowp,
    Mediump,
    Highp,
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
#[serde(rename_all = "lowercase")]
pub enum Packing {
    #[default]
    None,
    Shared,
    Packed,
    Std140,
    Std430,
}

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
    /// glslang's number for an image's format; only compared.
    pub format: u8,
    pub row_major: Option<bool>,
    pub location: Option<u32>,
    pub component: Option<u32>,
    pub index: Option<u32>,
    pub binding: Option<u32>,
    pub offset: Option<u32>,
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
