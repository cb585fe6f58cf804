//! TODO

use mgpipe_glsl::Limits;

use crate::state::prelude::*;

#[inline]
pub fn of(state: &GlState) -> &Limits {
    &state.programs.compiler.options().limits
}
