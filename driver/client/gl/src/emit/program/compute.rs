//! TODO

use super::storage;
use crate::emit::prelude::*;
use crate::emit::{buffer, tracker};

/// All that a dispatch depends on.
const STATE: Dirty =
    Dirty::PROGRAM.union(Dirty::BUILT_INS).union(Dirty::CONSTANTS).union(Dirty::TEXTURES).union(Dirty::BUFFER_BLOCKS);

pub fn send(ctx: &mut Context, call: &calls::Dispatch) -> Result {
    // The pipe has one program, so the compute program takes the place of the others for this one verb.
    ctx.state.programs.computes = true;
    ctx.state.dirty |= Dirty::PROGRAM;
    let outcome = tracker::push(ctx, STATE);
    ctx.state.programs.computes = false;
    ctx.state.dirty |= Dirty::PROGRAM;
    outcome?;
    require(ctx.state.programs.variant.is_some(), InvalidOperation("no compute program is in use"))?;
    if !ctx.state.queries.discards && (!call.buffer.is_null() || !call.groups.contains(&0)) {
        buffer::persistent::send_to_shaders(ctx);
        ctx.connection.pipe.dispatch(call);
        storage::note_writes(&mut ctx.state);
    }
    Ok(())
}
