//! Sends each run of a draw by itself, with constants that tell the vertex stage which it is.

use crate::emit::prelude::*;
use crate::state::draw::Draw;

pub fn each_run(ctx: &mut Context, draw: &Draw, mut send: impl FnMut(&mut Context, &Draw) -> Result) -> Result {
    let first = ctx.state.draws.command;
    let outcome = (first..).zip(draw.runs).filter(|(_, run)| run.count > 0).try_for_each(|(index, run)| {
        let GlState { dirty, draws, .. } = &mut ctx.state;
        dirty.update(Dirty::BUILT_INS, &mut draws.command, index);
        dirty.update(Dirty::BUILT_INS, &mut draws.bases, [run.base_vertex as u32, draw.first_instance]);
        send(ctx, &Draw { runs: std::slice::from_ref(run), ..*draw })
    });
    ctx.state.dirty.update(Dirty::BUILT_INS, &mut ctx.state.draws.command, first);
    outcome
}
