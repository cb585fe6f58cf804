//! TODO

use std::cell::RefCell;
use std::rc::Rc;

use mgpipe_glsl::{Emulation, Key, Record, Stage, Stages};

use super::built_ins::BuiltIn;
use super::{Interface, Part};
use crate::state::prelude::*;

pub struct Variant {
    pub parts: Box<[(u64, Stages)]>,
    pub key: Key,
    /// What it does for each sampler slot that the device does not serve alone.
    pub emulations: Box<[(u8, Emulation)]>,
    /// Whether its built-ins include the state of samplers.
    pub reads_samplers: bool,
    pub handle: Owned<kind::Program>,
    pub interface: Interface,
    pub record: Option<Rc<Record>>,
    pub built_ins: Box<[BuiltIn]>,
    /// The word of the constants at which the built-ins begin.
    pub first_built_in: usize,
    pub sent: RefCell<Sent>,
}

/// What the server's copy of the constants holds.
pub struct Sent {
    /// By part, the generation of its values. 0 before any are sent.
    pub generations: Box<[u64]>,
    pub built_ins: Box<[u32]>,
}

#[inline]
pub fn as_parts(parts: &[Part]) -> impl Iterator<Item = mgpipe_glsl::Part<'_>> + Clone {
    parts.iter().map(|(executable, stages)| mgpipe_glsl::Part { program: &executable.program, stages: *stages })
}

/// The reflection of the part that has a stage.
#[inline]
pub fn provider(parts: &[Part], stage: Stage) -> Option<&mgpipe_glsl::Reflection> {
    as_parts(parts).find(|part| part.has(stage)).map(|part| &part.program.reflection)
}
