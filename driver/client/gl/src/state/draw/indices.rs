//! A draw's indices, as the CPU reads them.

use std::ops::Range;

use mgpipe_core::limits::BUFFER_BYTES;
use mgpipe_core::state::IndexType;

use super::Run;
use crate::api::pointer::client_memory;
use crate::state::enable::Capability;
use crate::state::prelude::*;

/// Among indices that have been read, the one that ends a primitive.
pub const RESTART: u32 = u32::MAX;

/// The index that ends a primitive, if any of this type can.
#[inline]
pub fn restart_index(state: &GlState, index_type: IndexType) -> Option<u32> {
    let largest = ((1_u64 << (8 * index_type.bytes())) - 1) as u32;
    match index_type {
        IndexType::None => None,
        _ if state.enabled(Capability::FixedPrimitiveRestart) => Some(largest),
        _ => Some(state.draws.restart_index)
            .filter(|&index| state.enabled(Capability::PrimitiveRestart) && index <= largest),
    }
}

/// The vertices from the least to the greatest that these indices name.
pub fn span(indices: &[u32], base_vertex: i32) -> Range<usize> {
    // Adding one takes the restart index out of the way of the maximum, and keeps the loop free of branches.
    let (least, end) =
        indices.iter().fold((RESTART, 0), |(least, end), &it| (it.min(least), it.wrapping_add(1).max(end)));
    let shift = |index: u32| (i64::from(index) + i64::from(base_vertex)).max(0) as usize;
    shift(least)..shift(end)
}

/// Replaces `indices` with a run's, of which some may be [`RESTART`]. The base vertex is not added.
#[inline]
pub fn read_indices(state: &GlState, index_type: IndexType, run: &Run, indices: &mut Vec<u32>) -> Result {
    indices.clear();
    let fits = run.count <= BUFFER_BYTES / 16 && indices.try_reserve(run.count as usize).is_ok();
    require(fits, OutOfMemory("the draw has too many vertices to rewrite"))?;
    let (array, length) = (state.vertices.bound.borrow(), (run.count * index_type.bytes()) as usize);
    let buffer = array.arrays().indices.as_ref().map(Object::borrow);
    let bytes = match &buffer {
        Some(buffer) => buffer.bytes_at(run.start, length),
        // SAFETY: with no buffer bound, the draw in progress has its indices at this address.
        None => unsafe { client_memory(run.start, length) }.into(),
    };
    match index_type {
        IndexType::None => indices.extend(run.start as u32..run.start as u32 + run.count),
        IndexType::U8 => indices.extend(bytes.iter().map(|&index| u32::from(index))),
        IndexType::U16 => indices.extend(bytes.as_chunks().0.iter().map(|&index| u32::from(u16::from_ne_bytes(index)))),
        IndexType::U32 => indices.extend(bytes.as_chunks().0.iter().map(|&index| u32::from_ne_bytes(index))),
    }
    if let Some(restart) = restart_index(state, index_type) {
        indices.iter_mut().filter(|index| **index == restart).for_each(|index| *index = RESTART);
    }
    Ok(())
}
