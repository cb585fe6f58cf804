//! The commands that draw from vertex arrays.

pub mod indirect;

use mgpipe_core::state::IndexType;

use super::compat;
use crate::emit;
use crate::emit::prelude::*;
use crate::state::draw::primitive::Mode;
use crate::state::draw::{Draw, Run};

/// A draw of any size is as fast. Programs size buffers by this, so its bytes must fit an integer.
const RECOMMENDED_ELEMENTS: i32 = 1 << 24;

gl_enum! {
    pub enum Indices ("unknown index type") { U8 = UNSIGNED_BYTE, U16 = UNSIGNED_SHORT, U32 = UNSIGNED_INT }
}

impl From<Indices> for IndexType {
    #[inline]
    fn from(indices: Indices) -> Self {
        match indices {
            Indices::U8 => Self::U8,
            Indices::U16 => Self::U16,
            Indices::U32 => Self::U32,
        }
    }
}

state_table! {
    pub fn get_value(state) {
        PRIMITIVE_RESTART_INDEX | PRIMITIVE_RESTART_INDEX_NV if DESKTOP => state.draws.restart_index as i32,
        MAX_ELEMENTS_VERTICES | MAX_ELEMENTS_INDICES if NOT_ES_2 => RECOMMENDED_ELEMENTS,
        MAX_ELEMENT_INDEX if ext::ARB_ES3_compatibility.or(ES_3_0) => u32::MAX,
    }
}

#[doc(alias = "glPrimitiveRestartIndex{,NV}")]
pub fn set_restart_index(state: &mut GlState, index: u32) {
    state.draws.restart_index = index;
}

/// Where every direct draw ends. A display list that is being compiled takes its vertices instead.
#[inline]
fn draw(ctx: &mut Context, draw: &Draw) -> Result {
    if ctx.state.compat.lists.is_capturing {
        return compat::arrays::as_vertices(ctx, draw);
    }
    if emit::draw::merge::arrays(ctx, draw)? { Ok(()) } else { emit::draw::draw(ctx, draw) }
}

#[doc(alias = "glDrawArrays")]
pub fn arrays(ctx: &mut Context, mode: Mode, first: usize, count: u32) -> Result {
    arrays_instanced(ctx, mode, first, count, 1)
}

#[doc(alias = "glDrawArraysInstanced")]
pub fn arrays_instanced(ctx: &mut Context, mode: Mode, first: usize, count: u32, instances: u32) -> Result {
    arrays_from_instance(ctx, mode, first, count, instances, 0)
}

#[doc(alias = "glDrawArraysInstancedBaseInstance")]
pub fn arrays_from_instance(
    ctx: &mut Context,
    mode: Mode,
    start: usize,
    count: u32,
    instances: u32,
    first_instance: u32,
) -> Result {
    draw(ctx, &Draw { instances, first_instance, ..Draw::arrays(mode, &[Run { start, count, base_vertex: 0 }]) })
}

#[doc(alias = "glDrawElements")]
pub fn elements(ctx: &mut Context, mode: Mode, count: u32, indices: Indices, start: usize) -> Result {
    elements_from_instance(ctx, mode, count, indices, start, 1, 0, 0)
}

#[doc(alias = "glDrawElementsBaseVertex")]
pub fn elements_from_vertex(
    ctx: &mut Context,
    mode: Mode,
    count: u32,
    indices: Indices,
    start: usize,
    base: i32,
) -> Result {
    elements_from_instance(ctx, mode, count, indices, start, 1, base, 0)
}

#[doc(alias = "glDrawElementsInstanced")]
pub fn elements_instanced(
    ctx: &mut Context,
    mode: Mode,
    count: u32,
    indices: Indices,
    start: usize,
    copies: u32,
) -> Result {
    elements_from_instance(ctx, mode, count, indices, start, copies, 0, 0)
}

#[doc(alias = "glDrawElementsInstancedBaseVertex")]
pub fn elements_instanced_from_vertex(
    ctx: &mut Context,
    mode: Mode,
    count: u32,
    indices: Indices,
    start: usize,
    instances: u32,
    base_vertex: i32,
) -> Result {
    elements_from_instance(ctx, mode, count, indices, start, instances, base_vertex, 0)
}

#[doc(alias = "glDrawElementsInstancedBaseInstance")]
pub fn elements_instanced_from_instance(
    ctx: &mut Context,
    mode: Mode,
    count: u32,
    indices: Indices,
    start: usize,
    instances: u32,
    first_instance: u32,
) -> Result {
    elements_from_instance(ctx, mode, count, indices, start, instances, 0, first_instance)
}

#[doc(alias = "glDrawElementsInstancedBaseVertexBaseInstance")]
#[inline]
pub fn elements_from_instance(
    ctx: &mut Context,
    mode: Mode,
    count: u32,
    indices: Indices,
    start: usize,
    instances: u32,
    base_vertex: i32,
    first_instance: u32,
) -> Result {
    let runs = &[Run { start, count, base_vertex }];
    draw(ctx, &Draw { mode, index_type: indices.into(), runs, instances, first_instance })
}

#[doc(alias = "glDrawRangeElements")]
pub fn range(
    ctx: &mut Context,
    mode: Mode,
    least: u32,
    most: u32,
    count: u32,
    indices: Indices,
    start: usize,
) -> Result {
    range_from_vertex(ctx, mode, least, most, count, indices, start, 0)
}

/// Programs give wrong ranges often enough that the indices are scanned all the same.
#[doc(alias = "glDrawRangeElementsBaseVertex")]
pub fn range_from_vertex(
    ctx: &mut Context,
    mode: Mode,
    least: u32,
    most: u32,
    count: u32,
    indices: Indices,
    start: usize,
    base_vertex: i32,
) -> Result {
    require(least <= most, InvalidValue("the range ends before it starts"))?;
    elements_from_vertex(ctx, mode, count, indices, start, base_vertex)
}

fn multiple(ctx: &mut Context, mode: Mode, index_type: IndexType, runs: impl Iterator<Item = Option<Run>>) -> Result {
    let mut list = std::mem::take(&mut ctx.state.draws.runs);
    list.clear();
    let checked = runs.map(|run| run.map(|run| list.push(run))).collect::<Option<()>>();
    let result = checked.ok_or(InvalidValue("a first vertex or a count is negative"));
    let result = result.and_then(|()| draw(ctx, &Draw { index_type, ..Draw::arrays(mode, &list) }));
    ctx.state.draws.runs = list;
    result
}

#[doc(alias = "glMultiDrawArrays")]
pub fn multiple_arrays(ctx: &mut Context, mode: Mode, firsts: In<i32>, counts: In<i32>, draws: usize) -> Result {
    let run = |(&first, &count): (&i32, &i32)| {
        Some(Run { start: first.try_into().ok()?, count: count.try_into().ok()?, base_vertex: 0 })
    };
    multiple(ctx, mode, IndexType::None, firsts.elements(draws)?.iter().zip(&*counts.elements(draws)?).map(run))
}

#[doc(alias = "glMultiDrawElements")]
pub fn multiple_elements(
    ctx: &mut Context,
    mode: Mode,
    counts: In<i32>,
    indices: Indices,
    starts: In<usize>,
    draws: usize,
) -> Result {
    multiple_elements_from_vertex(ctx, mode, counts, indices, starts, draws, In::NULL)
}

#[doc(alias = "glMultiDrawElementsBaseVertex")]
pub fn multiple_elements_from_vertex(
    ctx: &mut Context,
    mode: Mode,
    counts: In<i32>,
    indices: Indices,
    starts: In<usize>,
    draws: usize,
    bases: In<i32>,
) -> Result {
    let (counts, starts) = (counts.elements(draws)?, starts.elements(draws)?);
    let bases = bases.elements(draws).unwrap_or_default();
    let run = |index: usize| {
        let base_vertex = bases.get(index).copied().unwrap_or(0);
        Some(Run { start: starts[index], count: counts[index].try_into().ok()?, base_vertex })
    };
    multiple(ctx, mode, indices.into(), (0..draws).map(run))
}
