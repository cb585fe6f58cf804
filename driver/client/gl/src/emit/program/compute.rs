//! Sends dispatches, with the state that a compute program reads.

use zerocopy::IntoBytes;

use super::storage;
use crate::emit::buffer::{download, persistent};
use crate::emit::prelude::*;
use crate::emit::query::{condition, statistics};
use crate::emit::tracker;
use crate::state::buffer::storage::Buffer;
use crate::state::query;

/// The size of an indirect dispatch's counts of groups.
pub const COMMAND_BYTES: usize = size_of::<[u32; 3]>();

/// All that a dispatch depends on.
const STATE: Dirty =
    Dirty::PROGRAM.union(Dirty::BUILT_INS).union(Dirty::CONSTANTS).union(Dirty::TEXTURES).union(Dirty::BUFFER_BLOCKS);

pub fn dispatch(ctx: &mut Context, groups: [u32; 3]) -> Result {
    send(ctx, &calls::Dispatch { groups, buffer: Handle::NULL, offset: 0 })
}

pub fn dispatch_indirect(ctx: &mut Context, buffer: &Object<Buffer>, offset: usize) -> Result {
    if query::counts_statistics(&ctx.state) {
        let mut groups = [0_u32; 3];
        download::read(ctx, buffer, offset, groups.as_mut_bytes())?;
        let fits = groups.iter().zip(ctx.state.limits().work_group_count).all(|(&count, most)| count <= most);
        return dispatch(ctx, if fits { groups } else { [0; 3] });
    }
    let handle = buffer.borrow().handle();
    persistent::send_changes(&mut ctx.connection, &mut buffer.borrow_mut(), offset..offset + COMMAND_BYTES);
    send(ctx, &calls::Dispatch { groups: [0; 3], buffer: handle, offset: offset as u32 })
}

fn send(ctx: &mut Context, call: &calls::Dispatch) -> Result {
    // The pipe has one program, so the compute program takes the place of the others for this one verb.
    ctx.state.programs.computes = true;
    ctx.state.dirty |= Dirty::PROGRAM;
    let outcome = tracker::push(ctx, STATE);
    ctx.state.programs.computes = false;
    ctx.state.dirty |= Dirty::PROGRAM;
    outcome?;
    require(ctx.state.programs.variant.is_some(), InvalidOperation("no compute program is in use"))?;
    condition::settle(ctx);
    if !ctx.state.queries.discards && (!call.buffer.is_null() || !call.groups.contains(&0)) {
        persistent::send_to_shaders(ctx);
        ctx.connection.pipe.dispatch(call);
        storage::note_writes(&mut ctx.state);
        if query::counts_statistics(&ctx.state) {
            statistics::count_dispatch(&ctx.state, call.groups);
        }
    }
    Ok(())
}
