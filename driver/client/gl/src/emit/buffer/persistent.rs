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

/// Sends the changes to a draw's indices and vertices.
pub fn send_to_draw(ctx: &mut Context, draw: &Draw) -> Result {
    let vertices = if draw.index_type == IndexType::None {
        let runs = draw.runs.iter().map(|run| run.start..run.start.saturating_add(run.count as usize));
        runs.reduce(|all, run| all.start.min(run.start)..all.end.max(run.end)).unwrap_or_default()
    } else {
        let (array, mut indices) = (ctx.state.vertices.bound.borrow(), 0);
        for run in draw.runs {
            let length = run.count as usize * draw.index_type.bytes() as usize;
            send_part(&mut ctx.connection, &array.arrays().indices, run.start, length);
            indices += run.count as usize;
        }
        let is_worth_scanning = indices * BYTES_AN_INDEX < watched_vertex_bytes(array.arrays());
        drop(array);
        if is_worth_scanning { lower::indexed_vertices(ctx, draw)? } else { 0..u32::MAX as usize }
    };
    let first_instance = draw.first_instance as usize;
    send_to_arrays(ctx, &Extent { vertices, instances: first_instance..first_instance + draw.instances as usize });
    Ok(())
}

/// Sends the changes to all the indices and vertices, for a draw whose extent only the device knows.
pub fn send_to_any_draw(ctx: &mut Context, index_type: IndexType) {
    if index_type != IndexType::None {
        send_part(&mut ctx.connection, &ctx.state.vertices.bound.borrow().arrays().indices, 0, usize::MAX);
    }
    send_to_arrays(ctx, &Extent { vertices: 0..u32::MAX as usize, instances: 0..usize::MAX });
}

fn send_to_arrays(ctx: &mut Context, extent: &Extent) {
    let array = ctx.state.vertices.bound.borrow();
    for index in bits(array.arrays().enabled) {
        let (attribute, binding) = (&array.arrays().attributes[index], array.arrays().binding_of(index));
        let (elements, stride) = (extent.elements(binding.divisor), binding.stride as usize);
        // Whole elements are sent, so that attributes which interleave ask for the same bytes.
        let element = stride.max(usize::from(attribute.relative_offset) + attribute.format.bytes() as usize);
        let length = elements.len().saturating_sub(1).saturating_mul(stride).saturating_add(element);
        let start = binding.offset.saturating_add(elements.start.saturating_mul(stride));
        send_part(&mut ctx.connection, &binding.buffer, start, length);
    }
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
