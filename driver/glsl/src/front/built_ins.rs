//! Edits glslang's declarations of built-ins before it parses them.

use std::ffi::c_int;

use super::version::Version;
use crate::Stage;

/// Which declarations are at hand. The shim's `Section` is the same.
#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
pub struct Section(c_int);

impl Section {
    /// Those of every stage.
    pub const COMMON: Self = Self(0);
    /// Those of one stage.
    pub const STAGE: Self = Self(1);
    /// Those that depend on the context's limits.
    pub const LIMITS: Self = Self(2);
}

/// Functions that mention these belong to extensions that are never offered. They are most of the text, so leaving
/// them out makes the first compile several times faster, and frees their names for shaders to use.
const FOREIGN: &[&str] = &[
    "16_t",
    "f16",
    "i16",
    "u16",
    "8_t",
    "i8vec",
    "u8vec",
    "64_t",
    "i64",
    "u64",
    "fe5m2",
    "fe4m3",
    "fe2m",
    "fe3m",
    "fue8",
    "floate",
    "mxint",
    "subgroup",
    "sparse",
    "Clamp",
    "NV(",
    "AMD(",
    "QCOM(",
    "ARM(",
    "INTEL(",
    "coop",
    "tensor",
    "rayQuery",
    "hitObject",
    "vector ",
];

pub fn edit(declarations: &str, version: Version, section: Section, stage: Stage) -> String {
    let is_foreign = |declaration: &str| {
        let is_function = declaration.trim_end().ends_with(");") && !declaration.contains(['{', '}', '=']);
        is_function && FOREIGN.iter().any(|mark| declaration.contains(mark))
    };
    let mut text: String = declarations.split_inclusive(';').filter(|declaration| !is_foreign(declaration)).collect();
    text += additions(version, section, stage);
    text
}

/// What the specifications have and glslang lacks.
fn additions(version: Version, section: Section, stage: Stage) -> &'static str {
    match (section, stage) {
        (Section::STAGE, Stage::Vertex) if version.number == 0 => "",
        (Section::COMMON, _) => "",
        _ => "",
    }
}
