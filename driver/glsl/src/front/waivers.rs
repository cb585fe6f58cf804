//! The places where glslang's verdict differs from the specifications'.

use std::fmt;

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
            write!(formatter, "'{}' : ", self.token)?;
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
        // These are errors of linking, which checks them itself.
        ("overlapping use of location", _) => desktop && stage == Stage::Fragment && version.number < 330,
        ("required extension not requested:", _) if token.ends_with("Lod") => {
            desktop && (stage != Stage::Fragment || version.number >= 130)
        }
        _ => false,
    };
    error && !waived
}

/// Whether a line from glslang's linker stands. Our own link checks know when outputs need locations.
pub fn is_link_error(line: &str) -> bool {
    !line.starts_with("WARNING") && !line.contains("all must have location qualifiers")
}
