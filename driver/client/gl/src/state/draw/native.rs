//! A draw in the device's own terms, where it can take it as it stands.

use mgpipe_core::state::{Assembly, DrawRange, IndexType};

use super::indices::restart_index;
use super::primitive::Mode;
use super::{Draw, Run};
use crate::state::enable::Capability;
use crate::state::prelude::*;

pub fn restarts_natively(state: &GlState, mode: Mode) -> bool {
    !mode.is_list() || mode != Mode::Patches && state.can(Ability::LIST_RESTART)
}

/// How the device would assemble the draw as it stands, and the length of its index buffer, if it can.
#[inline(always)]
pub fn native_assembly(state: &GlState, draw: &Draw) -> Option<(Assembly, usize)> {
    let (topology, _) = draw.mode.row().native.filter(|&(_, needs)| state.can(needs))?;
    let mut assembly = Assembly { topology, index_type: draw.index_type, ..Default::default() };
    if draw.index_type == IndexType::None {
        return Some((assembly, usize::MAX));
    }
    let may_restart = state.enabled(Capability::FixedPrimitiveRestart) || state.enabled(Capability::PrimitiveRestart);
    if may_restart && let Some(index) = restart_index(state, draw.index_type) {
        let is_native = index.trailing_ones() == 8 * draw.index_type.bytes();
        assembly.restart = (is_native && restarts_natively(state, draw.mode)).then_some(true)?;
    }
    let array = state.vertices.bound.borrow();
    let buffer = array.indices()?.borrow();
    assembly.index_buffer = buffer.handle().non_null()?;
    let has_type = draw.index_type != IndexType::U8 || state.can(Ability::INDEX_U8);
    has_type.then(|| (assembly, buffer.size() >> draw.index_type.bytes().trailing_zeros()))
}

/// The part of a run that lies in its index buffer, unless it is misaligned.
#[inline]
pub fn native_range(index_type: IndexType, index_count: usize, run: &Run) -> Option<DrawRange> {
    let shift = index_type.bytes().max(1).trailing_zeros();
    let first = (run.start >> shift).min(index_count);
    let count = (run.count as usize).min(index_count - first) as u32;
    (run.start.trailing_zeros() >= shift).then_some(DrawRange {
        first: first as u32,
        count,
        base_vertex: run.base_vertex,
    })
}
