//! Dispatching compute programs.

use super::{limits, storage};
use crate::buffer::{self, Target};
use crate::prelude::*;
use crate::tracker;

/// All that a dispatch depends on.
const STATE: Dirty =
    Dirty::PROGRAM.union(Dirty::BUILT_INS).union(Dirty::CONSTANTS).union(Dirty::TEXTURES).union(Dirty::BUFFER_BLOCKS);

fn send(ctx: &mut Context, call: &calls::Dispatch) -> Result {
    // The pipe has one program, so the compute program takes the place of the others for this one verb.
    ctx.programs.computes = true;
    ctx.dirty |= Dirty::PROGRAM;
    let outcome = tracker::push(ctx, STATE);
    ctx.programs.computes = false;
    ctx.dirty |= Dirty::PROGRAM;
    outcome?;
    require(ctx.programs.variant.is_some(), InvalidOperation("no compute program is in use"))?;
    if !ctx.queries.discards && (!call.buffer.is_null() || !call.groups.contains(&0)) {
        buffer::persistent::send_to_shaders(ctx);
        ctx.connection.pipe.dispatch(call);
        storage::note_writes(ctx);
    }
    Ok(())
}

#[doc(alias = "glDispatchCompute")]
pub fn dispatch(ctx: &mut Context, x: u32, y: u32, z: u32) -> Result {
    let groups = [x, y, z];
    let fits = groups.iter().zip(limits::of(ctx).work_group_count).all(|(&count, limit)| count <= limit);
    require(fits, InvalidValue("a count exceeds GL_MAX_COMPUTE_WORK_GROUP_COUNT"))?;
    send(ctx, &calls::Dispatch { groups, buffer: Handle::NULL, offset: 0 })
}

#[doc(alias = "glDispatchComputeIndirect")]
pub fn dispatch_indirect(ctx: &mut Context, offset: usize) -> Result {
    require(offset.is_multiple_of(4), InvalidValue("the offset is not a multiple of four"))?;
    let object =
        buffer::binding(ctx, Target::DispatchIndirect).ok_or(InvalidOperation("no indirect buffer is bound"))?;
    let (handle, size, is_mapped) = (object.borrow().handle(), object.borrow().size(), object.borrow().is_mapped());
    require(offset + size_of::<[u32; 3]>() <= size, InvalidOperation("the command lies beyond the buffer"))?;
    require(!is_mapped, InvalidOperation("the indirect buffer is mapped"))?;
    buffer::persistent::send_changes(
        &mut ctx.connection,
        &mut object.borrow_mut(),
        offset..offset + size_of::<[u32; 3]>(),
    );
    send(ctx, &calls::Dispatch { groups: [0; 3], buffer: handle, offset: offset as u32 })
}
