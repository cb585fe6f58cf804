//! The binding points that feed the storage slots of the programs in use.

use mgpipe_glsl::StorageSlot;

use super::executable::Executable;
use crate::state::buffer::Indexed;
use crate::state::prelude::*;

/// The bytes by which a binding point's range is widened downwards, for the device to bind it.
pub fn misalignment(state: &GlState, point: &Indexed) -> u32 {
    (point.offset % state.limits().storage_buffer_alignment.max(1) as usize) as u32
}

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
pub fn slots(state: &GlState) -> impl Iterator<Item = (StorageSlot, &Indexed)> {
    state.programs.parts.iter().flat_map(move |(executable, _)| {
        executable.reflection().storage_slots.iter().map(move |&slot| (slot, point(state, executable, slot)))
    })
}

/// Marks the buffers that those slots may write to.
pub fn note_buffer_writes(state: &GlState) {
    let written = slots(state).filter(|(slot, _)| !matches!(slot, StorageSlot::Block { written: false, .. }));
    written.filter_map(|(_, point)| point.buffer.as_ref()).for_each(|buffer| buffer.borrow_mut().written_by_device());
}
