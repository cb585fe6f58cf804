//! Dispatching compute programs.

use crate::emit::buffer::persistent;
use crate::emit::prelude::*;
use crate::emit::program::compute::send;
use crate::state::buffer;
use crate::state::buffer::Target;
use crate::state::program::limits;

#[doc(alias = "glDispatchCompute")]
pub fn dispatch(ctx: &mut Context, x: u32, y: u32, z: u32) -> Result {
    let groups = [x, y, z];
    let fits = groups.iter().zip(limits::of(&ctx.state).work_group_count).all(|(&count, limit)| count <= limit);
    require(fits, InvalidValue("a count exceeds GL_MAX_COMPUTE_WORK_GROUP_COUNT"))?;
    send(ctx, &calls::Dispatch { groups, buffer: Handle::NULL, offset: 0 })
}

#[doc(alias = "glDispatchComputeIndirect")]
pub fn dispatch_indirect(ctx: &mut Context, offset: usize) -> Result {
    require(offset.is_multiple_of(4), InvalidValue("the offset is not a multiple of four"))?;
    let object =
        buffer::binding(&ctx.state, Target::DispatchIndirect).ok_or(InvalidOperation("no indirect buffer is bound"))?;
    let (handle, size, is_mapped) = (object.borrow().handle(), object.borrow().size(), object.borrow().is_mapped());
    require(offset + size_of::<[u32; 3]>() <= size, InvalidOperation("the command lies beyond the buffer"))?;
    require(!is_mapped, InvalidOperation("the indirect buffer is mapped"))?;
    persistent::send_changes(&mut ctx.connection, &mut object.borrow_mut(), offset..offset + size_of::<[u32; 3]>());
    send(ctx, &calls::Dispatch { groups: [0; 3], buffer: handle, offset: offset as u32 })
}
