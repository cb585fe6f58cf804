//! The places where glslang's verdict differs from the specifications'.

use std::fmt;

use super::built_ins::{ALIAS_SUFFIX, FOLDED};
use super::preprocess::Unit;
use crate::Stage;

/// One message from glslang's parser.
pub struct Diagnostic<'a> {
    pub error: bool,
    pub reason: &'a str,
    pub token: &'a str,
    pub detail: &'a str,
}

impl fmt::Display for Diagnostic<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.token.is_empty() {
            let aliased = self.token.strip_suffix(ALIAS_SUFFIX).filter(|name| FOLDED.contains(name));
            write!(formatter, "'{}' : ", aliased.unwrap_or(self.token))?;
        }
        formatter.write_str(format!("{} {}", self.reason.trim(), self.detail).trim())
    }
}

/// Whether the diagnostic fails the compile.
pub fn is_error(&Diagnostic { error, reason, token, .. }: &Diagnostic, unit: &Unit, stage: Stage) -> bool {
    let (version, desktop) = (unit.version, !unit.version.is_es());
    let waived = match (reason, token) {
        (_, "built-in block redeclaration") => version.at_least(150, 0),
        (_, "arrayed type") => version.is_es(),
        // Common in old shaders, and every driver lets it pass.
        (_, "floating-point suffix") => desktop,
        ("cannot nest a structure definition inside a structure or block", _) => version.number == 110,
        (_, "extraneous semicolon") => true,
        ("no longer supported in", "varying" | "attribute") => desktop,
        (_, "location qualifier on in/out block") => {
            version.at_least(410, 0) || unit.enables("GL_ARB_separate_shader_objects")
        }
        ("required extension not requested:", "gl_Layer") => unit.enables("GL_AMD_vertex_shader_layer"),
        ("required extension not requested:", "gl_ViewportIndex") => {
            unit.enables("GL_AMD_vertex_shader_viewport_index")
        }
        ("required extension not requested:", _) if token.ends_with("Lod") => {
            desktop && (stage != Stage::Fragment || version.number >= 130)
        }
        _ => false,
    };
    error && !waived
}

/// Whether desktop GL reports this error when linking, and not when compiling.
pub fn is_deferred(diagnostic: &Diagnostic, unit: &Unit) -> bool {
    let clashes = ["overlapping use of location", "the aliases sharing the location"];
    let version = unit.version;
    let links = version.number < 330 || version.number >= 440 || unit.enables("GL_ARB_enhanced_layouts");
    !version.is_es() && links && clashes.iter().any(|clash| diagnostic.reason.starts_with(clash))
}

/// Whether a line from glslang's linker stands. Our own link checks know when outputs need locations.
pub fn is_link_error(line: &str) -> bool {
    !line.starts_with("WARNING") && !line.contains("all must have location qualifiers")
}
