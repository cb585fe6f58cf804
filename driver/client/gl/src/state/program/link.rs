//! Program objects.

use std::rc::Rc;

use mgpipe_glsl::{Key, LinkOptions};
use mgpipe_workers::Job;

use super::executable::Executable;
use super::shader::Shader;
use crate::state::prelude::*;

/// What a link or a binary gives, or else an info log.
pub type Outcome = std::result::Result<mgpipe_glsl::Program, String>;

/// The variant that a new program's first draw is expected to need.
pub struct Expected {
    pub key: Key,
    pub composed: mgpipe_glsl::Variant,
}

#[derive(Default)]
pub struct Program {
    /// A first link whose outcome nothing has asked for. Until it has, the program cannot be in use.
    pub linking: Option<Job<(Outcome, Option<Box<Expected>>)>>,
    pub expected: Option<Box<Expected>>,
    pub shaders: Vec<Object<Shader>>,
    pub options: LinkOptions,
    /// That of the last link that succeeded. After a failed one it still serves wherever it is in use.
    pub executable: Option<Rc<Executable>>,
    pub linked: bool,
    pub validated: bool,
    /// The hint as it was last set, and as the last successful link found it.
    pub next_retrievable: bool,
    pub retrievable: bool,
    pub is_deleted: bool,
    pub log: String,
}

impl Program {
    pub fn record(&mut self, state: &GlState, outcome: Outcome) {
        (self.linked, self.validated) = (outcome.is_ok(), false);
        self.log.clear();
        match outcome {
            Ok(linked) => {
                (self.executable, self.retrievable) = (Some(Executable::new(state, linked)), self.next_retrievable)
            }
            Err(log) => self.log = log,
        }
    }

    /// Waits for a link that is under way, and records its outcome.
    #[cold]
    pub fn finish_linking(&mut self, state: &GlState) {
        let Some(linking) = self.linking.take() else { return };
        let outcome;
        (outcome, self.expected) = linking.take().unwrap_or_else(|| (Err("ERROR: the linker failed\n".into()), None));
        self.record(state, outcome);
    }

    /// What the last link made, if it succeeded.
    pub fn linked(&self) -> Option<Rc<Executable>> {
        self.executable.clone().filter(|_| self.linked)
    }
}

/// Refuses, with an info log, what the server would refuse at the first draw.
pub fn check_on_device(state: &GlState, parts: &[mgpipe_glsl::Part]) -> std::result::Result<(), String> {
    state.programs.compiler.check_on(&state.capabilities, parts)
}
