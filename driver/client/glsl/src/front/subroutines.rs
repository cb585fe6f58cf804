//! A stage's subroutines, as linking sees them. Each subroutine uniform is a hidden integer: its function's index.

use serde::{Deserialize, Serialize};

use crate::Stage;

/// No identifier has this character.
const HIDDEN: char = '$';

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Subroutines {
    pub functions: Vec<Function>,
    pub uniforms: Vec<Uniform>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Function {
    pub name: String,
    pub index: Option<u32>,
    pub types: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Uniform {
    pub name: String,
    pub ty: String,
    pub location: Option<u32>,
}

/// The name of the integer that stands for a subroutine uniform.
pub fn hidden_name(stage: Stage, name: &str) -> String {
    format!("{HIDDEN}{}{name}", stage as u8)
}

/// The reverse of [`hidden_name`].
pub fn reveal(hidden: &str) -> Option<(Stage, &str)> {
    let (stage, name) = hidden.strip_prefix(HIDDEN)?.split_at_checked(1)?;
    Some((*Stage::ALL.get(stage.parse::<usize>().ok()?)?, name))
}
