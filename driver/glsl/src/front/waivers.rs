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

pub fn is_error(diagnostic: &Diagnostic, unit: &Unit, _stage: Stage) -> bool {
    let rectangle =
        diagnostic.detail == "GL_ARB_texture_rectangle" && (!unit.version.is_es() || unit.enables(diagnostic.detail));
    diagnostic.error && !rectangle
}
