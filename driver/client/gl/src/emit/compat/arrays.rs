//! Reads the vertex arrays on the CPU.

use crate::emit::draw::lower;
use crate::emit::prelude::*;
use crate::emit::vertex::feed;
use crate::state::draw::Draw;
use crate::state::draw::indices::{RESTART, read_indices};

/// Brings the contents of the enabled arrays' buffers here. It may wait.
pub fn fetch_enabled(ctx: &mut Context) -> Result {
    let enabled = ctx.state.vertices.bound.borrow().arrays().enabled;
    feed::fetch(ctx, enabled)
}

/// Shows `visit` the vertices of each of a draw's primitive runs.
pub fn for_each_run(ctx: &mut Context, draw: &Draw, mut visit: impl FnMut(&mut Context, &[u32]) -> Result) -> Result {
    fetch_enabled(ctx)?;
    lower::fetch_indices(ctx, draw)?;
    let mut indices = Vec::new();
    for run in draw.runs {
        read_indices(&ctx.state, draw.index_type, run, &mut indices)?;
        for part in indices.split_mut(|&index| index == RESTART) {
            part.iter_mut().for_each(|index| *index = index.wrapping_add_signed(run.base_vertex));
            visit(ctx, part)?;
        }
    }
    Ok(())
}
