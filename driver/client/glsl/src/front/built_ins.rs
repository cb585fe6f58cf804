//! Edits glslang's declarations of built-ins before it parses them.

use std::ffi::c_int;

use super::version::{Profile, Version};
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

/// The functions that glslang does not fold, and the shim does when they are called by an alias.
pub const FOLDED: [&str; 3] = ["transpose", "determinant", "inverse"];
/// Makes a function's name into its alias. Names with two underscores are reserved.
pub const ALIAS_SUFFIX: &str = "__";

/// Declares an alias for each overload of the functions in [`FOLDED`]. The shim says why its parameter is `inout`.
fn aliases(declarations: &str) -> String {
    let alias = |declaration: &str| {
        let (head, parameter) = declaration.split_once('(')?;
        FOLDED.contains(&head.rsplit(' ').next()?).then(|| format!("{head}{ALIAS_SUFFIX}(inout {parameter}"))
    };
    declarations.split_inclusive(';').filter_map(alias).collect()
}

pub fn edit(declarations: &str, version: Version, section: Section, stage: Stage) -> String {
    let is_foreign = |declaration: &str| {
        let is_function = declaration.trim_end().ends_with(");") && !declaration.contains(['{', '}', '=']);
        is_function && FOREIGN.iter().any(|mark| declaration.contains(mark))
    };
    let mut text: String = declarations.split_inclusive(';').filter(|declaration| !is_foreign(declaration)).collect();
    let is_old_geometry = version.profile == Profile::Compatibility && version.number < 400 && stage == Stage::Geometry;
    match section {
        Section::COMMON if version.number == 140 => {
            text += "mat2 inverse(mat2); mat3 inverse(mat3); mat4 inverse(mat4);"
        }
        // Drivers have these before GLSL 1.30, and shaders use them.
        Section::COMMON if !version.is_es() && version.number < 130 => {
            text += "int min(int, int); int max(int, int); int clamp(int, int, int);"
        }
        // glslang gives geometry shaders these outputs only from 4.00.
        Section::STAGE if is_old_geometry => {
            let outputs = "vec4 gl_ClipVertex, gl_FrontColor, gl_BackColor, gl_FrontSecondaryColor, gl_BackSecondaryColor, \
                gl_TexCoord[]; float gl_FogFragCoord;};out int gl_PrimitiveID;";
            text = text.replace("out vec4 gl_ClipVertex;", "").replace("};out int gl_PrimitiveID;", outputs);
        }
        _ => {}
    }
    if section == Section::COMMON {
        text += &aliases(&text);
    }
    text
}
