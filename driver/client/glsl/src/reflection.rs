//! What a linked program tells the API: one list for each of GL's program interfaces, and what feeds each slot.

use serde::{Deserialize, Serialize};

use crate::{Basic, Numeric, Scalar, Stages, Texture};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reflection {
    pub stages: Stages,
    /// Indexed by [`Stage`](crate::Stage).
    pub layouts: [Layout; 6],
    /// Of the first stage.
    pub inputs: Vec<Variable>,
    /// Of the last stage.
    pub outputs: Vec<Variable>,
    pub uniforms: Vec<Variable>,
    pub buffer_variables: Vec<Variable>,
    pub uniform_blocks: Vec<Block>,
    pub storage_blocks: Vec<Block>,
    pub atomic_buffers: Vec<Block>,
    pub feedback: Feedback,
    /// Indexed by stage.
    pub subroutines: [StageSubroutines; 6],
    /// What each uniform location stands for.
    pub locations: Vec<Location>,
    /// The first contents of the program's part of the constants block; a multiple of 16 bytes.
    pub constants: Vec<u8>,
    /// Its arrays of short vectors have no gaps, since std140 would waste too much of the block on them.
    pub has_packed_arrays: bool,
    pub sampler_slots: Vec<TextureSlot>,
    pub image_slots: Vec<TextureSlot>,
    /// Indices into `uniform_blocks`.
    pub uniform_block_slots: Vec<u32>,
    pub storage_slots: Vec<StorageSlot>,
    /// Each location that the vertex stage reads.
    pub attributes: Vec<Attribute>,
    /// A bit for each colour location that the fragment stage writes.
    pub colors_written: u32,
    /// The fragment stage reads a per-sample input, so it runs for each sample.
    pub per_sample: bool,
    /// A bit for each [`BlendEquation`] that the fragment stage supports.
    pub blend_support: u16,
}

/// The advanced blend equations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BlendEquation {
    Multiply,
    Screen,
    Overlay,
    Darken,
    Lighten,
    ColorDodge,
    ColorBurn,
    HardLight,
    SoftLight,
    Difference,
    Exclusion,
    Hue,
    Saturation,
    Color,
    Luminosity,
}

impl BlendEquation {
    pub(crate) const COUNT: usize = Self::Luminosity as usize + 1;
}

impl Reflection {
    /// Bytes from one column of a constant to the next, or from one element to the next if it has one column.
    pub fn column_stride(&self, numeric: Numeric) -> u32 {
        if self.has_packed_arrays && numeric.can_be_packed() { numeric.column_size() } else { numeric.column_stride() }
    }

    /// Bytes from one element of an array of constants to the next.
    pub fn array_stride(&self, numeric: Numeric) -> u32 {
        self.column_stride(numeric) * u32::from(numeric.columns)
    }

    /// The resources of a program made from SPIR-V have no names.
    pub(crate) fn forget_names(&mut self) {
        let variables = [&mut self.inputs, &mut self.outputs, &mut self.uniforms, &mut self.buffer_variables];
        variables.into_iter().flatten().for_each(|variable| variable.name.clear());
        self.uniform_blocks.iter_mut().chain(&mut self.storage_blocks).for_each(|block| block.name.clear());
        self.feedback.varyings.iter_mut().for_each(|varying| varying.name.clear());
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Variable {
    /// An array's name ends in `[0]`.
    pub name: String,
    pub ty: Basic,
    /// None if it is no array; 0 if its size is known only at run time.
    pub array_size: Option<u32>,
    pub stages: Stages,
    pub location: Option<u32>,
    pub place: Place,
}

/// Where a variable's first element lives.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Place {
    /// An input or an output. Its elements are `stride` locations apart.
    Interface {
        stride: u32,
        component: u32,
        index: u32,
        patch: bool,
    },
    /// In the constants block, with the strides that [`Reflection`] gives. A bool is an integer there.
    Constant {
        offset: u32,
    },
    /// GL state, which the variant places.
    State,
    /// A sampler's or an image's slot.
    Slot(u32),
    Block(Member),
    Counter {
        buffer: u32,
        offset: u32,
    },
}

/// A member of a uniform or storage block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Member {
    pub block: u32,
    pub offset: u32,
    pub array_stride: u32,
    pub matrix_stride: u32,
    pub row_major: bool,
    pub top_level_size: u32,
    pub top_level_stride: u32,
}

/// A uniform block, a storage block or a buffer of atomic counters. Each element of an array of blocks is one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Block {
    pub name: String,
    /// The binding that it starts with.
    pub binding: u32,
    pub size: u32,
    pub stages: Stages,
    /// Indices into `uniforms`, or `buffer_variables` for a storage block.
    pub variables: Vec<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Location {
    Unassigned,
    /// The shader gave it to a uniform that is not active; values set there are ignored.
    Inactive,
    Element {
        uniform: u32,
        element: u32,
    },
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct TextureSlot {
    pub texture: Texture,
    /// The unit that it starts with, and whether the shader chose that.
    pub unit: u32,
    pub has_binding: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum StorageSlot {
    /// `index` is into `storage_blocks`.
    Block { index: u32, written: bool },
    /// An index into `atomic_buffers`.
    Counters(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attribute {
    pub location: u32,
    pub scalar: Scalar,
    /// None for the generic attribute whose index is the location.
    pub conventional: Option<Conventional>,
    /// Doubles arrive as unsigned words, so a vector's third and fourth come through a location of their own.
    pub upper_half_of: Option<u32>,
}

/// The vertex attributes of the compatibility profile. Each is given a location that no generic attribute has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Conventional {
    Position,
    Normal,
    Color,
    SecondaryColor,
    FogCoordinate,
    TextureCoordinate(u8),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Feedback {
    pub varyings: Vec<FeedbackVarying>,
    /// Bytes for each vertex in each buffer; 0 where a buffer is not written.
    pub strides: Vec<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FeedbackVarying {
    pub name: String,
    /// None for `gl_NextBuffer` and `gl_SkipComponents*`.
    pub ty: Option<Numeric>,
    pub size: u32,
    pub buffer: u32,
    pub offset: u32,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct StageSubroutines {
    /// By index. A name is empty where the shader's own indices leave a gap.
    pub functions: Vec<String>,
    pub uniforms: Vec<SubroutineUniform>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SubroutineUniform {
    /// Its place is that of the unsigned integer that holds its function's index.
    pub variable: Variable,
    /// The indices of the functions that it may be set to.
    pub compatible: Vec<u32>,
}

/// A stage's layout qualifiers; each stage has only some of them.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Layout {
    pub input: Option<Primitive>,
    /// Points, lines or triangles.
    pub output: Option<Primitive>,
    pub output_vertices: u32,
    pub invocations: u32,
    pub spacing: Spacing,
    pub clockwise: bool,
    pub local_size: [u32; 3],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Primitive {
    Points,
    Lines,
    LinesAdjacency,
    Triangles,
    TrianglesAdjacency,
    Quads,
    Isolines,
}

impl Primitive {
    pub fn vertices(self) -> u32 {
        match self {
            Self::Points => 1,
            Self::Lines | Self::Isolines => 2,
            Self::Triangles => 3,
            Self::LinesAdjacency | Self::Quads => 4,
            Self::TrianglesAdjacency => 6,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Spacing {
    #[default]
    Equal,
    FractionalEven,
    FractionalOdd,
}
