//! Persistent maps of memory that the device has not imported. The application writes it at will, so before the device
//! reads a range, what has changed there must reach it. The server finds that in a mirror, if the link shares memory.
//! Otherwise the map is *pushed*: the changes are found here and sent, and the device's own come back when the
//! application waits.

use std::ops::Range;

use mgpipe_core::changes::next_change;
use mgpipe_core::resource::WriteMode;
use mgpipe_core::state::IndexType;

use super::{download, mirror, storage};
use crate::api::bits;
use crate::connection::Connection;
use crate::emit::context::Lock;
use crate::emit::draw::lower;
use crate::emit::prelude::*;
use crate::state::buffer::Indexed;
use crate::state::buffer::storage::{Buffer, Contents};
use crate::state::draw::Draw;
use crate::state::program;
use crate::state::vertex::Arrays;
use crate::state::vertex::feed::Extent;

/// Scanning an index costs about as much as comparing this many bytes of vertices.
const BYTES_AN_INDEX: usize = 32;

/// Makes the device see what the application has changed in these bytes, if it may have done so unseen.
#[inline]
pub fn send_changes(connection: &mut Connection, buffer: &mut Buffer, range: Range<usize>) {
    let range = range.start..range.end.min(buffer.size());
    match buffer.is_watched() && !range.is_empty() {
        true if buffer.is_shared() => mirror::load(connection, buffer, range),
        true => push(connection, buffer, range),
        false => {}
    }
}

fn push(connection: &mut Connection, buffer: &mut Buffer, mut rest: Range<usize>) {
    let (handle, grain, now) = (buffer.handle(), buffer.grain(), buffer.copy.bulk(0..buffer.size()));
    let Some(sent) = buffer.mapping.as_mut().and_then(|mapping| mapping.sent.as_mut()) else { return };
    while let Some(run) = next_change(now, sent, rest.clone(), grain) {
        rest.start = run.end;
        buffer.copy.bulk(run.clone()).copy_to(&mut sent[run.clone()]);
        buffer.version += 1;
        connection.pushed_map_bytes += run.len() as u64;
        // The application may change only what no unfinished verb uses.
        storage::send(connection, handle, run.start, WriteMode::Unsynchronized, sent[run].as_ref().into());
    }
}

#[inline]
fn send_part(connection: &mut Connection, buffer: &Option<Object<Buffer>>, start: usize, length: usize) {
    if let Some(buffer) = buffer {
        send_changes(connection, &mut buffer.borrow_mut(), start..start.saturating_add(length));
    }
}

/// Sends the changes that the bound programs could see.
pub fn send_to_shaders(ctx: &mut Context) {
    let (state, connection) = (&ctx.state, &mut *ctx.connection);
    for object in state.shared.buffer_watch.persistent.borrow().iter().filter(|it| it.borrow().is_read_anywhere) {
        send_changes(connection, &mut object.borrow_mut(), 0..usize::MAX);
    }
    let mut send = |point: &Indexed, most: usize| {
        send_part(connection, &point.buffer, point.offset, if point.size == 0 { most } else { point.size.min(most) })
    };
    for (executable, _) in &state.programs.parts {
        for &block in &executable.reflection().uniform_block_slots {
            let binding = executable.values.borrow().uniform_bindings[block as usize];
            send(&state.buffers.uniform[binding as usize], state.limits().uniform_buffer_bytes as usize);
        }
    }
    if state.programs.has_storage {
        program::storage::slots(state).for_each(|(_, point)| send(point, usize::MAX));
    }
}

/// The bytes of the largest watched buffer that a draw takes vertices from.
fn watched_vertex_bytes(arrays: &Arrays) -> usize {
    let bindings = bits(arrays.enabled).map(|index| arrays.binding_of(index)).filter(|binding| binding.divisor == 0);
    let buffers = bindings.filter_map(|binding| Some(binding.buffer.as_ref()?.borrow()));
    buffers.filter(|buffer| buffer.is_watched()).map(|buffer| buffer.size()).max().unwrap_or(0)
}

/// What a draw may read, as far as that is known without its indices.
#[inline]
fn reach(draw: &Draw) -> Extent {
    let runs = draw.runs.iter().map(|run| run.start..run.start.saturating_add(run.count as usize));
    let vertices = match draw.index_type {
        IndexType::None => runs.reduce(|all, run| all.start.min(run.start)..all.end.max(run.end)).unwrap_or_default(),
        _ => Extent::ALL.vertices,
    };
    let first_instance = draw.first_instance as usize;
    Extent { vertices, instances: first_instance..first_instance.saturating_add(draw.instances as usize) }
}

/// Whether the loads for earlier draws take this one's indices and vertices too.
#[inline]
pub fn is_loaded(ctx: &Context, draw: &Draw) -> bool {
    let has_watched_indices = || ctx.state.vertices.bound.borrow().indices().is_some_and(|it| it.borrow().is_watched());
    ctx.state.draws.loaded.as_ref().is_some_and(|(batch, extent)| {
        !ctx.state.dirty.contains(Dirty::VERTICES)
            && extent.contains(&reach(draw))
            && (draw.index_type == IndexType::None || !has_watched_indices())
            && ctx.connection.pipe.unpublished_batch() == Some(*batch)
    })
}

/// Sends the changes to a draw's indices and vertices. `batch` was the unpublished one before [`send_to_shaders`].
pub fn send_to_draw(ctx: &mut Context, draw: &Draw, batch: Option<u64>) -> Result {
    let mut extent = reach(draw);
    if draw.index_type != IndexType::None {
        let (array, mut indices) = (ctx.state.vertices.bound.borrow(), 0);
        for run in draw.runs {
            let length = run.count as usize * draw.index_type.bytes() as usize;
            send_part(&mut ctx.connection, &array.arrays().indices, run.start, length);
            indices += run.count as usize;
        }
        let is_worth_scanning = indices * BYTES_AN_INDEX < watched_vertex_bytes(array.arrays());
        drop(array);
        if is_worth_scanning {
            extent.vertices = lower::indexed_vertices(ctx, draw)?;
        }
    }
    let loaded = send_to_arrays(ctx, &extent);
    // A pushed map must be compared at each draw.
    let batch = batch.filter(|_| !ctx.state.shared.buffer_watch.has_pushed());
    ctx.state.draws.loaded = batch.map(|batch| (batch, loaded));
    Ok(())
}

/// Sends the changes to all the indices and vertices, for a draw whose extent only the device knows.
pub fn send_to_any_draw(ctx: &mut Context, index_type: IndexType) {
    if index_type != IndexType::None {
        send_part(&mut ctx.connection, &ctx.state.vertices.bound.borrow().arrays().indices, 0, usize::MAX);
    }
    send_to_arrays(ctx, &Extent::ALL);
}

/// Gives the extent that the arrays' loads cover, which may be more than was asked for.
fn send_to_arrays(ctx: &mut Context, extent: &Extent) -> Extent {
    let (array, mut loaded) = (ctx.state.vertices.bound.borrow(), Extent::ALL);
    for index in bits(array.arrays().enabled) {
        let (attribute, binding) = (&array.arrays().attributes[index], array.arrays().binding_of(index));
        let Some(mut buffer) = binding.buffer.as_ref().map(Object::borrow_mut).filter(|it| it.is_watched()) else {
            continue;
        };
        let (elements, stride) = (extent.elements(binding.divisor), binding.stride as usize);
        // Whole elements are sent, so that attributes which interleave ask for the same bytes.
        let element = stride.max(usize::from(attribute.relative_offset) + attribute.format.bytes() as usize);
        let length = elements.len().saturating_sub(1).saturating_mul(stride).saturating_add(element);
        let start = binding.offset.saturating_add(elements.start.saturating_mul(stride));
        let bytes = start..start.saturating_add(length).min(buffer.size());
        send_changes(&mut ctx.connection, &mut buffer, bytes.clone());

        let run = buffer.mirror.as_ref().filter(|_| !bytes.is_empty()).and_then(|mirror| mirror.loads.around(&bytes));
        let whole = run.map_or(0..0, |run| elements_within(run, buffer.size(), binding.offset, stride, element));
        let all = if binding.divisor == 0 { &mut loaded.vertices } else { &mut loaded.instances };
        *all = all.start.max(whole.start)..all.end.min(whole.end);
    }
    loaded
}

/// The elements of an array, each of `length` bytes, that have none of a buffer of `size` outside `run`.
fn elements_within(run: Range<usize>, size: usize, offset: usize, stride: usize, length: usize) -> Range<usize> {
    if stride == 0 {
        return 0..usize::MAX;
    }
    let last = run.end.checked_sub(offset.saturating_add(length)).map(|bytes| bytes / stride);
    let end = if run.end >= size { usize::MAX } else { last.map_or(0, |last| last + 1) };
    run.start.saturating_sub(offset).div_ceil(stride)..end
}

/// Whether the device has written what some map does not show yet.
pub fn is_any_behind(ctx: &Context) -> bool {
    ctx.state.shared.buffer_watch.persistent.borrow().iter().any(|it| it.borrow().contents == Contents::Remote)
}

/// Call this before a flush whose fence the application may wait for.
pub fn store_all(ctx: &mut Context) {
    let shared = ctx.state.shared.clone();
    shared.buffer_watch.persistent.borrow().iter().for_each(|object| mirror::catch_up(ctx, &mut object.borrow_mut()));
}

/// Call this when the application has learnt that the device's work is done. It waits without the lock.
pub fn receive_all(ctx: &mut Context) -> Result {
    let mut behind = Vec::new();
    for object in ctx.state.shared.buffer_watch.persistent.borrow().iter() {
        let mut buffer = object.borrow_mut();
        match buffer.mirror.as_ref().filter(|_| buffer.is_shared()) {
            _ if buffer.contents != Contents::Remote => {}
            None => behind.push(object.clone()),
            Some(mirror) if mirror.version != Some(buffer.version) => {}
            Some(mirror) if !mirror.arrivals.iter().all(|&(_, fence)| ctx.state.device.has_passed(fence)) => {}
            Some(_) => buffer.contents = Contents::Copied,
        }
    }
    behind.iter().try_for_each(|object| download::fetch_with(ctx, object, Lock::Release))
}
