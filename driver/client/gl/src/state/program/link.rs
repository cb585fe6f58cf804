//! Program objects.

use std::rc::Rc;

use mgpipe_glsl::LinkOptions;

use super::executable::Executable;
use super::shader::Shader;
use crate::state::prelude::*;

#[derive(Default)]
pub struct Program {
    pub shaders: Vec<Object<Shader>>,
    pub options: LinkOptions,
    /// That of the last link that succeeded. After a failed one it still serves wherever it is in use.
    pub executable: Option<Rc<Executable>>,
    pub linked: bool,
    pub validated: bool,
    pub retrievable: bool,
    pub is_deleted: bool,
    pub log: String,
}

impl Program {
    /// What the last link made, if it succeeded.
    pub fn linked(&self) -> Option<Rc<Executable>> {
        self.executable.clone().filter(|_| self.linked)
    }
}

/// Refuses, with an info log, what the server would refuse at the first draw.
pub fn check_on_device(state: &GlState, parts: &[mgpipe_glsl::Part]) -> std::result::Result<(), String> {
    state.programs.compiler.check_on(&state.device.capabilities, parts)
}
