//! TODO

pub mod bind;
pub mod compute;
pub mod executable;
pub mod storage;
pub mod variant;

use std::rc::Rc;

use mgpipe_glsl::Record;

use crate::emit::prelude::*;
use crate::state::program::Interface;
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

/// As of the last [`emit_program`]. `None` if there is no program, so that a draw does nothing.
#[inline]
pub fn interface(state: &GlState) -> Option<&Interface> {
    state.programs.variant.as_ref().map(|variant| &variant.interface)
}

/// A share in the pipe's program, as of the last [`emit_program`].
pub fn bound(state: &GlState) -> Option<Owned<kind::Program>> {
    state.programs.variant.as_ref().map(|variant| variant.handle.clone())
}

/// Whether shaders may write to memory, as of the last [`emit_program`].
pub fn may_write(state: &GlState) -> bool {
    state.programs.has_storage || !state.programs.images.is_empty()
}

/// The vertices that half of a split program gives or takes, as of the last [`emit_program`].
pub fn record(state: &GlState) -> Option<Rc<Record>> {
    state.programs.variant.as_ref()?.record.clone()
}
