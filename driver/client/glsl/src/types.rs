//! Stages, and the types that have no members.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A shader stage, in pipeline order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Stage {
    Vertex,
    TessControl,
    TessEvaluation,
    Geometry,
    Fragment,
    Compute,
}

impl Stage {
    pub const ALL: [Stage; 6] =
        [Self::Vertex, Self::TessControl, Self::TessEvaluation, Self::Geometry, Self::Fragment, Self::Compute];
}

impl fmt::Display for Stage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = ["vertex", "tessellation control", "tessellation evaluation", "geometry", "fragment", "compute"];
        formatter.write_str(names[*self as usize])
    }
}

/// A set of stages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stages(u8);

impl Stages {
    pub const NONE: Self = Self(0);
    pub const GRAPHICS: Self = Self(0x1f);
    pub const ALL: Self = Self(0x3f);

    pub fn contains(self, stage: Stage) -> bool {
        self.0 & Self::from(stage).0 != 0
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn iter(self) -> impl Iterator<Item = Stage> {
        Stage::ALL.into_iter().filter(move |&stage| self.contains(stage))
    }
}

impl From<Stage> for Stages {
    fn from(stage: Stage) -> Self {
        Self(1 << stage as u8)
    }
}

impl<T: Into<Stages>> std::ops::BitOrAssign<T> for Stages {
    fn bitor_assign(&mut self, other: T) {
        self.0 |= other.into().0;
    }
}

impl FromIterator<Stage> for Stages {
    fn from_iter<I: IntoIterator<Item = Stage>>(stages: I) -> Self {
        Self(stages.into_iter().fold(0, |bits, stage| bits | Self::from(stage).0))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Scalar {
    Float,
    Int,
    Uint,
    Bool,
    Double,
}

impl Scalar {
    /// Bytes in a buffer, where a bool is a 32-bit integer.
    pub const fn size(self) -> u32 {
        if matches!(self, Self::Double) { 8 } else { 4 }
    }
}

/// A scalar (1 by 1), a vector (one column) or a matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Numeric {
    pub scalar: Scalar,
    pub columns: u8,
    pub rows: u8,
}

impl Numeric {
    pub const FLOAT: Self = Self::vector(Scalar::Float, 1);
    pub const VEC4: Self = Self::vector(Scalar::Float, 4);
    pub const INT: Self = Self::vector(Scalar::Int, 1);
    pub const UINT: Self = Self::vector(Scalar::Uint, 1);
    pub const BOOL: Self = Self::vector(Scalar::Bool, 1);

    pub const fn vector(scalar: Scalar, rows: u8) -> Self {
        Self { scalar, columns: 1, rows }
    }

    pub const fn components(self) -> u32 {
        self.columns as u32 * self.rows as u32
    }

    /// Bytes in one column.
    pub const fn column_size(self) -> u32 {
        self.rows as u32 * self.scalar.size()
    }

    /// Bytes from one column to the next in std140.
    pub const fn column_stride(self) -> u32 {
        self.column_size().next_multiple_of(16)
    }

    /// Bytes from one array element to the next in std140.
    pub const fn array_stride(self) -> u32 {
        self.column_stride() * self.columns as u32
    }

    /// Whether an array of these may go without std140's gaps, in a program that needs the room.
    pub(crate) const fn can_be_packed(self) -> bool {
        self.columns == 1 && self.rows < 4 && self.scalar.size() == 4
    }

    /// 32-bit words when tightly packed.
    pub(crate) const fn words(self) -> u32 {
        self.components() * self.scalar.size() / 4
    }

    /// Locations that it takes as a varying.
    pub(crate) const fn locations(self) -> u32 {
        self.array_stride() / 16
    }

    /// Alignment and size in std140, alone or as an array.
    pub(crate) fn std140(self, count: Option<u32>) -> (u32, u32) {
        match count {
            None if self.columns == 1 => (self.column_size().next_power_of_two(), self.column_size()),
            _ => (self.column_stride(), self.array_stride().saturating_mul(count.unwrap_or(1))),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum TextureShape {
    Line,
    Plane,
    Volume,
    Cube,
    Rectangle,
    Buffer,
    External,
}

/// The type of a sampler or an image, as the shader declared it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Texture {
    pub scalar: Scalar,
    pub shape: TextureShape,
    pub arrayed: bool,
    pub shadow: bool,
    pub multisampled: bool,
}

/// Any type that is neither an array nor has members.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Basic {
    Numeric(Numeric),
    Sampler(Texture),
    Image(Texture),
    AtomicCounter,
}

impl Basic {
    pub fn numeric(self) -> Option<Numeric> {
        match self {
            Self::Numeric(numeric) => Some(numeric),
            _ => None,
        }
    }
}
