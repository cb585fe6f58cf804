//! Dispatching compute programs.

use crate::emit::prelude::*;
use crate::emit::program::compute;
use crate::state::buffer::{self, Target};
use crate::state::program::limits;

#[doc(alias = "glDispatchCompute")]
pub fn dispatch(ctx: &mut Context, x: u32, y: u32, z: u32) -> Result {
    let groups = [x, y, z];
    let fits = groups.iter().zip(limits::of(&ctx.state).work_group_count).all(|(&count, limit)| count <= limit);
    require(fits, InvalidValue("a count exceeds GL_MAX_COMPUTE_WORK_GROUP_COUNT"))?;
    compute::dispatch(ctx, groups)
}

#[doc(alias = "glDispatchComputeIndirect")]
pub fn dispatch_indirect(ctx: &mut Context, offset: usize) -> Result {
    require(offset.is_multiple_of(4), InvalidValue("the offset is not a multiple of four"))?;
    let object =
        buffer::binding(&ctx.state, Target::DispatchIndirect).ok_or(InvalidOperation("no indirect buffer is bound"))?;
    let (size, is_mapped) = (object.borrow().size(), object.borrow().is_mapped());
    require(offset + compute::COMMAND_BYTES <= size, InvalidOperation("the command lies beyond the buffer"))?;
    require(!is_mapped, InvalidOperation("the indirect buffer is mapped"))?;
    compute::dispatch_indirect(ctx, &object, offset)
}
