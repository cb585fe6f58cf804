//! The draw commands whose parameters are in memory.

use mgpipe_core::state::IndexType;

use super::Indices;
use crate::api::bits;
use crate::emit::draw::indirect::{self, Indirect, command_size};
use crate::emit::prelude::*;
use crate::state::buffer::storage::Buffer;
use crate::state::buffer::{self, Target};
use crate::state::draw::primitive::Mode;
use crate::state::feedback;

/// Where the commands are: an offset in the bound buffer, or in the compatibility profile an address.
#[derive(Clone, Copy)]
struct Commands {
    start: usize,
    count: usize,
    stride: usize,
    /// Where in the parameter buffer a lower count may be.
    count_offset: Option<usize>,
}

/// The bound buffer, if a draw may read these bytes of it.
fn readable(state: &GlState, target: Target, offset: usize, size: usize) -> Result<Object<Buffer>> {
    let buffer = buffer::binding(state, target).ok_or(InvalidOperation("no buffer is bound for the parameters"))?;
    require(buffer.borrow().is_usable(offset, size), InvalidOperation("the parameters cannot be read there"))?;
    Ok(buffer)
}

/// ES lets an indirect draw read only buffers. Until 3.2, it must also know how much feedback a draw captures.
fn validate_for_es(state: &GlState) -> Result {
    let array = state.vertices.bound.borrow();
    let has_buffers = bits(array.arrays().enabled).all(|index| array.arrays().binding_of(index).buffer.is_some());
    require(state.vertices.bound.name() != 0, InvalidOperation("no vertex array is bound"))?;
    require(has_buffers, InvalidOperation("an enabled array has no buffer"))?;
    require(state.has(ES_3_2) || !feedback::is_capturing(state), InvalidOperation("transform feedback is active"))
}

fn validate_commands(state: &GlState, index_type: IndexType, commands: Commands) -> Result<Indirect> {
    let Commands { start, count, stride, count_offset } = commands;
    let is_indexed = index_type != IndexType::None;
    let size = command_size(index_type);
    require((start | stride | count_offset.unwrap_or(0)) % 4 == 0, InvalidValue("an offset is not a multiple of 4"))?;
    let stride = if stride == 0 { size } else { stride };
    let has_indices = !is_indexed || buffer::binding(state, Target::ElementArray).is_some();
    require(has_indices, InvalidOperation("no index buffer is bound"))?;
    if state.has(ES) {
        validate_for_es(state)?;
    }
    let span = count.checked_sub(1).map_or(0, |last| last * stride + size);
    let is_client =
        state.has(COMPAT) && count_offset.is_none() && buffer::binding(state, Target::DrawIndirect).is_none();
    let source = (!is_client).then(|| readable(state, Target::DrawIndirect, start, span)).transpose()?;
    let counter =
        count_offset.map(|offset| Ok((readable(state, Target::Parameter, offset, 4)?, offset))).transpose()?;
    Ok(Indirect { source, start, count, stride, counter })
}

fn draw(ctx: &mut Context, mode: Mode, index_type: IndexType, commands: Commands) -> Result {
    let commands = validate_commands(&ctx.state, index_type, commands)?;
    indirect::draw(ctx, mode, index_type, commands)
}

#[doc(alias = "glDrawArraysIndirect")]
pub fn arrays(ctx: &mut Context, mode: Mode, start: usize) -> Result {
    multiple_arrays(ctx, mode, start, 1, 0)
}

#[doc(alias = "glDrawElementsIndirect")]
pub fn elements(ctx: &mut Context, mode: Mode, indices: Indices, start: usize) -> Result {
    multiple_elements(ctx, mode, indices, start, 1, 0)
}

#[doc(alias = "glMultiDrawArraysIndirect")]
pub fn multiple_arrays(ctx: &mut Context, mode: Mode, start: usize, count: usize, stride: usize) -> Result {
    draw(ctx, mode, IndexType::None, Commands { start, count, stride, count_offset: None })
}

#[doc(alias = "glMultiDrawElementsIndirect")]
pub fn multiple_elements(
    ctx: &mut Context,
    mode: Mode,
    indices: Indices,
    start: usize,
    count: usize,
    stride: usize,
) -> Result {
    draw(ctx, mode, indices.into(), Commands { start, count, stride, count_offset: None })
}

#[doc(alias = "glMultiDrawArraysIndirectCount")]
pub fn counted_arrays(
    ctx: &mut Context,
    mode: Mode,
    start: usize,
    counter: usize,
    count: usize,
    stride: usize,
) -> Result {
    draw(ctx, mode, IndexType::None, Commands { start, count, stride, count_offset: Some(counter) })
}

#[doc(alias = "glMultiDrawElementsIndirectCount")]
pub fn counted_elements(
    ctx: &mut Context,
    mode: Mode,
    indices: Indices,
    start: usize,
    counter: usize,
    count: usize,
    stride: usize,
) -> Result {
    draw(ctx, mode, indices.into(), Commands { start, count, stride, count_offset: Some(counter) })
}
