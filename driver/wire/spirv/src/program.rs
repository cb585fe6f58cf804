//! A program that has passed the checks.

#![allow(missing_docs, reason = "the names say it")]

use mgpipe_core::{
    Format,
    format::Numeric,
    resource::{Aspect, Target},
    state::Stage,
};

bitflags::bitflags! {
    /// A set of [`Stage`]s.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Stages: u8 {
        const VERTEX = 1;
        const TESSELLATION_CONTROL = 1 << 1;
        const TESSELLATION_EVALUATION = 1 << 2;
        const GEOMETRY = 1 << 3;
        const FRAGMENT = 1 << 4;
        const COMPUTE = 1 << 5;
    }
}

impl From<Stage> for Stages {
    fn from(stage: Stage) -> Self {
        Self::from_bits_retain(1 << stage as u8)
    }
}

/// Valid SPIR-V in the pipe's dialect, with the interface that the server read from it.
#[derive(Clone, Debug)]
pub struct Program {
    /// The stages, in the order that they run.
    pub modules: Vec<Module>,
    /// What the stages use.
    pub interface: Interface,
    /// A cryptographic hash of the modules, for cache keys.
    pub digest: [u8; 32],
}

/// One stage's SPIR-V.
#[derive(Clone, Debug)]
pub struct Module {
    pub stage: Stage,
    pub words: Vec<u32>,
}

/// The type of number that a shader reads or writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    Float,
    Sint,
    Uint,
    Double,
}

impl Scalar {
    /// How a shader sees one aspect of a format.
    pub fn of(format: Format, aspect: Aspect) -> Self {
        match (aspect, format.info().numeric) {
            (Aspect::Stencil, _) | (_, Numeric::Uint) => Self::Uint,
            (_, Numeric::Sint) => Self::Sint,
            _ => Self::Float,
        }
    }
}

/// What a program reads and writes. Each list is indexed by slot or location, with `None` for one that is unused.
#[derive(Clone, Debug, Default)]
pub struct Interface {
    /// The size of the constants, a multiple of 16 that covers every stage's block.
    pub constant_bytes: u32,
    /// The stages that declare the constants block.
    pub constant_stages: Stages,
    pub uniform_buffers: Vec<Option<BlockSlot>>,
    pub storage_buffers: Vec<Option<BlockSlot>>,
    pub textures: Vec<Option<TextureSlot>>,
    pub images: Vec<Option<TextureSlot>>,
    pub vertex_inputs: Vec<Option<Scalar>>,
    pub fragment_outputs: Vec<Option<Scalar>>,
    /// Whether the fragment shader has a second colour, for dual-source blending.
    pub has_second_color: bool,
    /// Whether it reads a draw's or a primitive's number, which would change if draws were merged.
    pub tells_draws_apart: bool,
    /// The bytes that each feedback buffer takes from a vertex, or 0.
    pub feedback_strides: [u32; mgpipe_core::limits::FEEDBACK_BUFFERS],
}

/// A slot that takes a buffer range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BlockSlot {
    pub stages: Stages,
    /// The slot's index in its array, whose binding is the slot less this; 0 outside arrays.
    pub element: u32,
    /// The block's size, without any array of open length.
    pub bytes: u32,
}

/// A slot that takes a view.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TextureSlot {
    pub stages: Stages,
    /// The slot's index in its array, whose binding is the slot less this; 0 outside arrays.
    pub element: u32,
    /// The view's shape, or `None` for a view of a buffer.
    pub target: Option<Target>,
    pub scalar: Scalar,
    pub is_multisampled: bool,
    pub is_shadow: bool,
}
