//! Storage buffers and buffers of atomic counters, which share the pipe's storage slots; and memory barriers.

use mgpipe_core::limits::STORAGE_BUFFERS;
use mgpipe_core::resource::BufferRange;
use mgpipe_core::state::Barriers;
use mgpipe_glsl::StorageSlot;

use super::bind::zeros;
use crate::emit::prelude::*;
use crate::emit::tracker;
use crate::state::buffer::Indexed;
use crate::state::program::executable::Executable;
use crate::state::program::limits;
use crate::state::program::storage::{BARRIERS, misalignment};

fn point<'a>(state: &'a GlState, executable: &Executable, slot: StorageSlot) -> &'a Indexed {
    match slot {
        StorageSlot::Block { index, .. } => {
            &state.buffers.storage[executable.values.borrow().storage_bindings[index as usize] as usize]
        }
        StorageSlot::Counters(index) => {
            &state.buffers.counters[executable.reflection().atomic_buffers[index as usize].binding as usize]
        }
    }
}

/// Each storage slot of the programs that are bound, and the binding point that feeds it.
fn slots(state: &GlState) -> impl Iterator<Item = (StorageSlot, &Indexed)> {
    state.programs.parts.iter().flat_map(move |(executable, _)| {
        executable.reflection().storage_slots.iter().map(move |&slot| (slot, point(state, executable, slot)))
    })
}

pub fn emit(ctx: &mut Context) -> Result {
    let mut ranges = heapless::Vec::<BufferRange, STORAGE_BUFFERS>::new();
    for (_, point) in slots(&ctx.state) {
        let (range, lead) = (point.range(), misalignment(&ctx.state, point));
        let size = (range.size + lead).min(limits::of(&ctx.state).storage_block_size);
        let range = BufferRange { offset: range.offset.saturating_sub(lead), size, ..range };
        ranges.push(range).or(Err(InvalidOperation("the programs have too many storage blocks")))?;
    }
    for range in ranges.iter_mut().filter(|range| range.buffer.is_null()) {
        *range = zeros(ctx)?;
    }
    tracker::set_storage_buffers(ctx, &ranges);
    Ok(())
}

/// Records what the draw or dispatch that was just sent may have written.
#[inline]
pub fn note_writes(state: &mut GlState) {
    if !state.programs.images.is_empty() {
        crate::emit::texture::image_unit::note_writes(state);
    }
    if state.programs.has_storage {
        note_buffer_writes(state);
    }
}

fn note_buffer_writes(state: &GlState) {
    let written = slots(state).filter(|(slot, _)| !matches!(slot, StorageSlot::Block { written: false, .. }));
    written.filter_map(|(_, point)| point.buffer.as_ref()).for_each(|buffer| buffer.borrow_mut().written_by_device());
}

pub fn send_barrier(ctx: &mut Context, bits: u32, known: u32) -> Result {
    require(bits == gl::ALL_BARRIER_BITS || bits & !known == 0, InvalidValue("unknown barrier bits"))?;
    let barriers =
        BARRIERS.iter().filter(|row| bits & known & row.0 != 0).fold(Barriers::empty(), |all, row| all | row.1);
    tracker::take_turn(ctx);
    ctx.connection.pipe.barrier(&calls::Barrier { barriers });
    Ok(())
}
