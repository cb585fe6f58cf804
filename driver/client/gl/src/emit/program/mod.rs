//! Programs on the pipe: their variants, constants and blocks, and dispatches.

pub mod bind;
pub mod compute;
pub mod storage;
mod variant;

use crate::emit::prelude::*;
use crate::state::program::executable::Executable;
use crate::state::program::link::{Program, check_on_device};

/// Records the outcome of linking, or of loading a binary.
pub fn install(
    ctx: &mut Context,
    program: &Object<Program>,
    outcome: std::result::Result<mgpipe_glsl::Program, String>,
) {
    let outcome = outcome.and_then(|linked| check_on_device(&ctx.state, &[(&linked).into()]).map(|()| linked));
    let program = &mut *program.borrow_mut();
    (program.linked, program.validated) = (outcome.is_ok(), false);
    program.log.clear();
    match outcome {
        Ok(linked) => program.executable = Some(Executable::new(&ctx.state, linked)),
        Err(log) => program.log = log,
    }
    ctx.connection.invalidate(Dirty::PROGRAM | Dirty::CHECKS);
}
