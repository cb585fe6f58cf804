//! Merges small draws whose vertices are on the CPU: those of client arrays, of `glBegin` and of small display lists.
//!
//! Their vertices are [packed](crate::state::vertex::packing) and their primitives listed in the connection's
//! [pending draw](crate::connection::pending), which goes as one write and one record when anything else is sent. Under
//! fixed function, a run may also cross changes of the model-view matrix, through a [`palette`].

use std::ops::Range;

use mgpipe_core::state::{IndexType, Topology, VertexBuffer};

use super::lower;
use crate::api::bits;
use crate::connection::pending::BYTES;
use crate::emit::prelude::*;
use crate::emit::vertex::feed;
use crate::emit::{program, tracker};
use crate::state::compat::immediate::{Batch, Vertices};
use crate::state::compat::palette;
use crate::state::draw::Draw;
use crate::state::draw::indices::{RESTART, read_indices, restart_index};
use crate::state::draw::merge::{Kind, note_small_draw, takes_lists};
use crate::state::draw::primitive::Mode;
use crate::state::vertex::packing::{ClientArrays, Source};

/// Beyond this many vertices or indices, copying arrays whole costs less than packing them, even with a record each.
pub const MOST_VERTICES: usize = 512;
const MOST_INDICES: usize = 3 * MOST_VERTICES;

/// Pushes the state for a small draw. Says whether it can be merged.
#[inline(always)]
pub fn prepare(ctx: &mut Context, mode: Mode) -> Result<bool> {
    if continues_run(ctx, mode) {
        return Ok(true);
    }
    note_small_draw(&mut ctx.state);
    prepare_noted(ctx, mode)
}

/// Whether nothing but the vertices has changed since a draw that could be merged, and was of the same primitives.
#[inline(always)]
fn continues_run(ctx: &mut Context, mode: Mode) -> bool {
    tracker::activate(ctx);
    let state = &ctx.state;
    state.dirty == Dirty::VERTICES
        && state.draws.merge.kind != Kind::Other
        && state.draws.rules.is_ready_for(mode)
        && !(state.draws.rules.watches || state.device.settings.verify)
        && takes_lists(state, mode)
}

#[inline]
fn prepare_noted(ctx: &mut Context, mode: Mode) -> Result<bool> {
    ctx.state.dirty |= Dirty::VERTICES;
    super::push_and_check(ctx, mode)?;
    if ctx.state.device.settings.verify
        && let Some(inputs) = ctx.state.draws.rules.inputs
    {
        tracker::verify(ctx, inputs)?;
    }
    Ok(mode.is_simple() && takes_lists(&ctx.state, mode))
}

/// The primitives of one draw.
struct Primitives<F> {
    topology: Topology,
    /// No fewer than it has.
    most_indices: usize,
    /// Whether they are whole, and take each vertex in turn.
    is_sequential: bool,
    /// Appends the indices, given that of the first vertex.
    append: F,
}

/// Starts a pending draw with the packing at hand.
fn open(ctx: &mut Context, topology: Topology) -> Result {
    ctx.connection.pipe.send_pending();
    let evictions = ctx.state.vertices.feed.layouts.evictions();
    let layout = match ctx.state.draws.merge.packing.layout {
        Some((layout, known)) if known == evictions => layout,
        _ => feed::find_layout(ctx, &ctx.state.draws.merge.packing.attributes.clone())?,
    };
    let (merge, feed) = (&mut ctx.state.draws.merge, &mut ctx.state.vertices.feed);
    merge.packing.layout = Some((layout, feed.layouts.evictions()));

    // The binding stays the same from draw to draw, since vertices start at a multiple of their stride.
    let stride = merge.packing.stride;
    feed.stream.reserve(&mut ctx.connection, 0, BYTES)?;
    let (write, first) = (feed.stream.next_write(), feed.stream.cursor.div_ceil(stride));
    (merge.next_vertex, merge.matrices) = (first as u32, None);
    tracker::bind_vertex_layout(ctx, layout);
    tracker::set_vertex_buffers(ctx, &[VertexBuffer { buffer: write.buffer, offset: 0, stride: stride as u32 }]);

    let pending = &mut ctx.connection.pipe.pending;
    pending.open(topology, write);
    pending.extend(first * stride - write.offset as usize);
    pending.program = ctx.tracker.pushed.program;
    Ok(())
}

/// Adds a prepared draw of these elements of `source`. Gives `false` if it must be drawn in another way.
#[inline]
fn add(
    ctx: &mut Context,
    source: &impl Source,
    elements: impl ExactSizeIterator<Item = usize> + Clone,
    primitives: Primitives<impl FnOnce(&mut Vec<u32>, u32)>,
) -> Result<bool> {
    let (Some(inputs), palette) = (&ctx.state.draws.rules.inputs, ctx.state.compat.shaders.palette) else {
        return Ok(false);
    };
    let merge = &mut ctx.state.draws.merge;
    if !merge.packing.adopt(inputs, source, palette.is_some()) {
        return Ok(false);
    }
    let (vertices, length) = (elements.len() as u32, elements.len() * merge.packing.stride);
    let (bytes, pending) = (length + primitives.most_indices * size_of::<u32>(), &ctx.connection.pipe.pending);
    if merge.packing.stride + bytes > BYTES || vertices == 0 {
        return Ok(vertices == 0);
    }
    let is_packed = pending.is_open && pending.buffer() == ctx.state.vertices.feed.stream.handle();
    let is_alike = is_packed && merge.packing.layout.is_some() && pending.topology == primitives.topology;
    let vectors = pending.constants.len() / 4 + palette.map_or(0, palette::Entry::vectors);
    if !(is_alike && pending.has_room(bytes) && vectors <= palette::VECTORS) {
        open(ctx, primitives.topology)?;
    }

    let (state, pending) = (&mut ctx.state, &mut ctx.connection.pipe.pending);
    let merge = &mut state.draws.merge;
    let entry = palette.map_or(0.0, |entry| {
        let matrices = [state.compat.matrices.model_view.top, state.compat.matrices.projection.top];
        if merge.matrices.as_ref() != Some(&matrices) {
            entry.append(merge.matrices.insert(matrices), &mut pending.constants);
        }
        (pending.constants.len() / 4 - entry.vectors()) as f32
    });
    merge.packing.pack((&state.vertices.current.bits, entry), source, elements, pending.extend(length));
    (primitives.append)(&mut pending.indices, merge.next_vertex);
    pending.is_sequential &= primitives.is_sequential;
    merge.next_vertex += vertices;
    state.vertices.feed.stream.cursor = pending.end();
    program::storage::note_writes(state);
    Ok(true)
}

/// The primitives that runs of consecutive vertices make, where those are counted from the first that is packed.
#[inline(always)]
fn of_runs(
    mode: Mode,
    runs: impl ExactSizeIterator<Item = Range<usize>> + Clone,
    vertices: usize,
) -> Primitives<impl FnOnce(&mut Vec<u32>, u32)> {
    Primitives {
        topology: mode.row().basic,
        most_indices: 3 * vertices,
        is_sequential: runs.len() == 1 && mode.basic() == Some(mode) && vertices.is_multiple_of(mode.row().first),
        append: move |list: &mut Vec<u32>, first: u32| {
            for run in runs {
                mode.append_list(list, run.len(), |place| first + (run.start + place) as u32);
            }
        },
    }
}

/// Tries to merge the finished primitives of `glBegin` and `glEnd`.
pub fn batch(ctx: &mut Context, batch: &Batch) -> Result<bool> {
    let runs = batch.runs.iter().map(|run| run.start..run.start + run.count as usize);
    Ok(batch.open_run <= MOST_VERTICES
        && prepare(ctx, batch.mode)?
        && add(ctx, &batch.vertices, 0..batch.open_run, of_runs(batch.mode, runs, batch.open_run))?)
}

/// Tries to merge a list of points, lines or triangles, for which [`note_small_draw`] has been called.
pub fn list(ctx: &mut Context, mode: Mode, vertices: &Vertices, indices: &[u32]) -> Result<bool> {
    let primitives = Primitives {
        topology: mode.row().basic,
        most_indices: indices.len(),
        is_sequential: false,
        append: |list: &mut Vec<u32>, first: u32| list.extend(indices.iter().map(|index| first + index)),
    };
    Ok(prepare_noted(ctx, mode)? && add(ctx, vertices, 0..vertices.count, primitives)?)
}

/// Tries to merge a draw of the program's. It is quick to refuse one from a vertex array object.
#[inline]
pub fn arrays(ctx: &mut Context, draw: &Draw) -> Result<bool> {
    if ctx.state.vertices.bound.name() == 0 && is_small(&ctx.state, draw) {
        client_arrays(ctx, draw)
    } else {
        Ok(false)
    }
}

#[inline]
fn is_small(state: &GlState, draw: &Draw) -> bool {
    let array = state.vertices.bound.borrow();
    let arrays = array.arrays();
    let most = if draw.index_type == IndexType::None { MOST_VERTICES } else { MOST_INDICES };
    bits(arrays.enabled).next().is_some_and(|first| arrays.binding_of(first).buffer.is_none())
        && matches!(draw.runs, [run] if (1..=most).contains(&(run.count as usize)))
        && (draw.instances, draw.first_instance) == (1, 0)
        && restart_index(state, draw.index_type).is_none()
        && state.shared.buffer_watch.mapped.get() == 0
}

#[inline(never)]
fn client_arrays(ctx: &mut Context, draw: &Draw) -> Result<bool> {
    if !prepare(ctx, draw.mode)? {
        return Ok(false);
    }
    let (object, run) = (ctx.state.vertices.bound.clone(), &draw.runs[0]);
    let (formats, count) = (ctx.state.capabilities.vertex_formats, run.count as usize);
    if draw.index_type == IndexType::None {
        let array = object.borrow();
        let source = ClientArrays { array: &array, formats, elements: run.start..run.start + count };
        return add(ctx, &source, 0..count, of_runs(draw.mode, std::iter::once(0..count), count));
    }

    if object.borrow().indices().is_some() {
        lower::fetch_indices(ctx, draw)?;
    }
    let mut scratch = std::mem::take(&mut ctx.state.draws.scratch.read);
    read_indices(&ctx.state, draw.index_type, run, &mut scratch)?;
    let (array, indices) = (object.borrow(), &scratch[..]);
    let (least, most) = indices.iter().fold((u32::MAX, 0), |(least, most), &it| (it.min(least), it.max(most)));
    let first = least.checked_add_signed(run.base_vertex).filter(|_| indices.len() == count && most != RESTART);
    let named = most.wrapping_sub(least) as usize + 1;
    let source =
        first.map(|first| ClientArrays { array: &array, formats, elements: first as usize..first as usize + named });
    let outcome = match source.filter(|_| named.min(count) <= MOST_VERTICES) {
        None => Ok(false),
        // The draw picks a few vertices from large arrays.
        Some(source) if named > count => {
            let in_turn = of_runs(draw.mode, std::iter::once(0..count), count);
            add(ctx, &source, indices.iter().map(|&index| (index - least) as usize), in_turn)
        }
        Some(source) => {
            let (mode, topology) = (draw.mode, draw.mode.row().basic);
            let append = move |list: &mut Vec<u32>, first: u32| {
                let shift = first.wrapping_sub(least);
                mode.append_list(list, indices.len(), move |at| indices[at].wrapping_add(shift))
            };
            add(ctx, &source, 0..named, Primitives { topology, most_indices: 3 * count, is_sequential: false, append })
        }
    };
    ctx.state.draws.scratch.read = scratch;
    outcome
}
