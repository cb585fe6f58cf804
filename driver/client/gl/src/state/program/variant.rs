//! Variants: the pipe's programs, each made from some executables for one key.

use std::cell::RefCell;
use std::rc::Rc;

use mgpipe_core::state::Topology;
use mgpipe_glsl::{Emulation, Key, Primitive, Record, Stage, Stages};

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

/// The most recently used variant for this key that `suits`. `parts` is not empty, and `key` is trimmed.
#[inline]
pub fn recent(parts: &[Part], key: Key, suits: impl Fn(&Variant) -> bool) -> Option<Rc<Variant>> {
    let mut variants = parts[parts.len() - 1].0.variants.borrow_mut();
    let is_wanted = |it: &Rc<Variant>| it.key == key && identities(parts).eq(it.parts.iter().copied()) && suits(it);
    if let position @ 1.. = variants.iter().position(is_wanted)? {
        variants[..=position].rotate_right(1);
    }
    Some(Rc::clone(&variants[0]))
}

pub fn identities(parts: &[Part]) -> impl Iterator<Item = (u64, Stages)> {
    parts.iter().map(|(executable, stages)| (executable.identity, *stages))
}

pub fn topology(primitive: Primitive) -> Topology {
    match primitive {
        Primitive::Points => Topology::Points,
        Primitive::Lines | Primitive::Isolines => Topology::Lines,
        Primitive::LinesAdjacency => Topology::LinesAdjacency,
        Primitive::Triangles | Primitive::Quads => Topology::Triangles,
        Primitive::TrianglesAdjacency => Topology::TrianglesAdjacency,
    }
}
