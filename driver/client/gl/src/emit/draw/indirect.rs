//! Draws whose parameters are in memory. Those that need lowering are read here, and drawn one by one.

use mgpipe_core::state::IndexType;
use zerocopy::IntoBytes;

use super::{draw, prepare, ready_assembly};
use crate::emit::buffer::download;
use crate::emit::prelude::*;
use crate::state::buffer;
use crate::state::buffer::Target;
use crate::state::buffer::storage::Buffer;
use crate::state::draw::primitive::Mode;
use crate::state::draw::{Draw, Run};
use crate::state::vertex::feed;

/// Where the commands are: an offset in the bound buffer, or in the compatibility profile an address.
#[derive(Clone, Copy)]
pub struct Commands {
    pub start: usize,
    pub count: usize,
    pub stride: usize,
    /// Where in the parameter buffer a lower count may be.
    pub count_offset: Option<usize>,
}

/// The bound buffer, if a draw may read these bytes of it.
fn readable(state: &GlState, target: Target, offset: usize, size: usize) -> Result<Object<Buffer>> {
    let buffer = buffer::binding(state, target).ok_or(InvalidOperation("no buffer is bound for the parameters"))?;
    require(buffer.borrow().is_usable(offset, size), InvalidOperation("the parameters cannot be read there"))?;
    Ok(buffer)
}

pub fn indirect(ctx: &mut Context, mode: Mode, index_type: IndexType, commands: Commands) -> Result {
    let Commands { start, mut count, stride, count_offset } = commands;
    let is_indexed = index_type != IndexType::None;
    let size = size_of::<u32>() * if is_indexed { 5 } else { 4 };
    require((start | stride | count_offset.unwrap_or(0)) % 4 == 0, InvalidValue("an offset is not a multiple of 4"))?;
    let stride = if stride == 0 { size } else { stride };
    let has_indices = !is_indexed || buffer::binding(&ctx.state, Target::ElementArray).is_some();
    require(has_indices, InvalidOperation("no index buffer is bound"))?;
    let span = count.checked_sub(1).map_or(0, |last| last * stride + size);
    let is_client =
        ctx.state.has(COMPAT) && count_offset.is_none() && buffer::binding(&ctx.state, Target::DrawIndirect).is_none();
    let source = (!is_client).then(|| readable(&ctx.state, Target::DrawIndirect, start, span)).transpose()?;
    let counter =
        count_offset.map(|offset| Ok((readable(&ctx.state, Target::Parameter, offset, 4)?, offset))).transpose()?;
    prepare(ctx, mode)?;

    let shape = Draw { index_type, ..Draw::arrays(mode, &[]) };
    let needs = if counter.is_some() { Ability::DRAW_INDIRECT_COUNT } else { Ability::DRAW_INDIRECT };
    if let Some(source) = source.as_ref().filter(|_| ctx.state.can(needs) && count > 0 && stride >= size)
        && let Some((assembly, _)) = ready_assembly(ctx, &shape)?
    {
        let (count_buffer, count_offset) =
            counter.map_or((Handle::NULL, 0), |it| (it.0.borrow().handle(), it.1 as u32));
        let (buffer, offset, stride, count) = (source.borrow().handle(), start as u32, stride as u32, count as u32);
        let call = calls::DrawIndirect { assembly, buffer, offset, stride, count, count_buffer, count_offset };
        ctx.connection.pipe.draw_indirect(&call);
        crate::emit::program::storage::note_writes(&mut ctx.state);
        return Ok(());
    }

    if let Some((counter, offset)) = counter {
        let mut limit = 0_u32;
        download::read(ctx, &counter, offset, limit.as_mut_bytes())?;
        count = count.min(limit as usize);
    }
    (0..count).map(|index| start + index * stride).try_for_each(|at| {
        let mut words = [0_u32; 5];
        match &source {
            Some(source) => download::read(ctx, source, at, &mut words.as_mut_bytes()[..size])?,
            None => {
                words.as_mut_bytes().iter_mut().zip(feed::client_memory(at, size)).for_each(|(to, from)| *to = *from)
            }
        }
        let [count, instances, first, fourth, fifth] = words;
        let (base_vertex, first_instance) = if is_indexed { (fourth as i32, fifth) } else { (0, fourth) };
        let start = first.min(i32::MAX as u32) as usize * index_type.bytes().max(1) as usize;
        let runs = &[Run { start, count: count.min(i32::MAX as u32), base_vertex }];
        draw(ctx, &Draw { runs, instances, first_instance, ..shape })
    })
}
