//! Draws whose parameters are in memory. Those that need lowering are read here, and drawn one by one.

use std::borrow::Cow;

use mgpipe_core::state::IndexType;
use zerocopy::IntoBytes;

use super::{prepare, ready_assembly};
use crate::api::pointer::client_memory;
use crate::emit::buffer::{download, persistent};
use crate::emit::prelude::*;
use crate::emit::program::storage;
use crate::state::buffer::storage::Buffer;
use crate::state::draw::primitive::Mode;
use crate::state::draw::{Draw, Run};

/// The commands of an indirect draw, which lie within their buffers.
pub struct Indirect {
    /// `None` if `start` is an address in the program's memory.
    pub source: Option<Object<Buffer>>,
    pub start: usize,
    pub count: usize,
    pub stride: usize,
    /// The buffer that holds a count that may be lower, and its offset there.
    pub counter: Option<(Object<Buffer>, usize)>,
}

/// The bytes of one command.
pub fn command_size(index_type: IndexType) -> usize {
    size_of::<u32>() * if index_type == IndexType::None { 4 } else { 5 }
}

pub fn draw(ctx: &mut Context, mode: Mode, index_type: IndexType, commands: Indirect) -> Result {
    let Indirect { source, start, mut count, stride, counter } = commands;
    let (is_indexed, size) = (index_type != IndexType::None, command_size(index_type));
    let span = |count: usize| count.checked_sub(1).map_or(0, |last| last * stride + size);
    prepare(ctx, mode)?;

    let shape = Draw { index_type, ..Draw::arrays(mode, &[]) };
    let needs = if counter.is_some() { Ability::DRAW_INDIRECT_COUNT } else { Ability::DRAW_INDIRECT };
    if let Some(source) = source.as_ref().filter(|_| ctx.state.can(needs) && count > 0 && stride >= size)
        && let Some((assembly, _)) = ready_assembly(ctx, &shape)?
    {
        if ctx.state.draws.rules.watches {
            persistent::send_to_any_draw(ctx, index_type);
            persistent::send_changes(&mut ctx.connection, &mut source.borrow_mut(), start..start + span(count));
            for (counter, offset) in counter.iter() {
                persistent::send_changes(&mut ctx.connection, &mut counter.borrow_mut(), *offset..offset + 4);
            }
        }
        let (count_buffer, count_offset) =
            counter.map_or((Handle::NULL, 0), |it| (it.0.borrow().handle(), it.1 as u32));
        let (buffer, offset, stride, count) = (source.borrow().handle(), start as u32, stride as u32, count as u32);
        let call = calls::DrawIndirect { assembly, buffer, offset, stride, count, count_buffer, count_offset };
        ctx.connection.pipe.draw_indirect(&call);
        storage::note_writes(&mut ctx.state);
        return Ok(());
    }

    if let Some((counter, offset)) = counter {
        let mut limit = 0_u32;
        download::read(ctx, &counter, offset, limit.as_mut_bytes())?;
        count = count.min(limit as usize);
    }
    let bytes = match &source {
        Some(source) => {
            let mut bytes = vec![0; span(count)];
            download::read(ctx, source, start, &mut bytes)?;
            Cow::Owned(bytes)
        }
        // SAFETY: with no buffer bound, the draw in progress has its commands at this address.
        None => Cow::Borrowed(unsafe { client_memory(start, span(count)) }),
    };
    let commands = (0..count).map_while(|index| bytes.get(index * stride..index * stride + size));
    let outcome = (0..).zip(commands).try_for_each(|(index, command)| {
        ctx.state.dirty.update(Dirty::BUILT_INS, &mut ctx.state.draws.command, index);
        let mut words = [0_u32; 5];
        words.as_mut_bytes()[..size].copy_from_slice(command);
        let [count, instances, first, fourth, fifth] = words;
        let (base_vertex, first_instance) = if is_indexed { (fourth as i32, fifth) } else { (0, fourth) };
        let start = first.min(i32::MAX as u32) as usize * index_type.bytes().max(1) as usize;
        let runs = &[Run { start, count: count.min(i32::MAX as u32), base_vertex }];
        super::draw(ctx, &Draw { runs, instances, first_instance, ..shape })
    });
    ctx.state.dirty.update(Dirty::BUILT_INS, &mut ctx.state.draws.command, 0);
    outcome
}
