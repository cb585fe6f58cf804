//! Captures draws for transform feedback.
//!
//! The pipe's capture belongs to one program variant, and a GL operation may see several. So the vertices written are
//! counted here, and a new variant gets a new capture that starts where the last one ended.

use std::ops::Range;

use mgpipe_core::limits::FEEDBACK_BUFFERS;
use zerocopy::IntoBytes;

use super::buffer::{download, storage};
use super::context::Lock;
use super::query::set_tallies;
use super::tracker;
use crate::emit::prelude::*;
use crate::state::draw::Draw;
use crate::state::feedback::{Capture, Feedback, Operation, Written, is_capturing};
use crate::state::program;
use crate::state::query::object::Query;
use crate::state::query::streams_on_device;
use crate::state::query::target::Target;

fn new_tally() -> Object<Query> {
    Object::new(0, Query::new(Target::PrimitivesWritten))
}

impl Written {
    /// Waits for the tallies, which are not running, and counts them here.
    fn take_tallies(&mut self, ctx: &mut Context) {
        for (tally, vertices) in self.tallies.iter_mut().zip(&mut self.vertices) {
            let ended = std::mem::replace(tally, new_tally());
            *vertices += ended.borrow_mut().result_with(ctx, true, Lock::Keep).unwrap_or(0) as usize * self.corners;
        }
    }
}

/// Has the draw that follows captured, if an operation wants that.
pub fn capture(ctx: &mut Context, draw: &Draw, primitives: usize, amplifies: bool) -> Result {
    let object = ctx.state.feedback.bound.clone();
    let Feedback { points, operation: Some(operation @ Operation { paused: false, .. }), .. } =
        &mut *object.borrow_mut()
    else {
        return Ok(());
    };
    let streams = program::interface(&ctx.state).map(|program| program.feedback_streams).unwrap_or_default();
    operation.check(&ctx.state, draw, primitives, operation.room(points, streams).1)?;
    let Some(program) = program::bound(&ctx.state) else { return Ok(()) };
    let buffers = points.each_ref().map(|point| point.buffer.as_ref().and_then(|buffer| buffer.borrow().storage()));
    let handles =
        |buffers: &[Option<Owned<_>>; FEEDBACK_BUFFERS]| buffers.each_ref().map(|it| it.as_ref().map(Owned::handle));
    let is_stale =
        |it: &mut Capture| it.program.handle() != program.handle() || handles(&it.buffers) != handles(&buffers);
    if operation.capture.take_if(is_stale).is_some() && !operation.written.tallies.is_empty() {
        set_tallies(ctx, &[])?;
        operation.written.take_tallies(ctx);
        set_tallies(ctx, &operation.written.tallies)?;
    }
    let ((ranges, room), corners) = (operation.room(points, streams), operation.written.corners);
    if operation.capture.is_none() && room > 0 {
        let (feedback, topology) = (ctx.connection.mint()?, operation.mode.row().basic);
        let used = operation.strides.iter().rposition(|&stride| stride > 0).map_or(0, |last| last + 1);
        let call = calls::CreateFeedback { feedback: feedback.handle(), topology, ..Default::default() };
        ctx.connection.pipe.create_feedback(&call, &ranges[..used]);
        operation.capture = Some(Capture { feedback, program, buffers });
    }
    tracker::bind_feedback(ctx, operation.capture.as_ref().map_or(Handle::NULL, |capture| capture.feedback.handle()));
    if !amplifies {
        operation.written.vertices[0] += primitives.min(room / corners) * corners;
    } else if operation.written.tallies.is_empty() {
        operation.written.tallies.extend((0..streams_on_device(&ctx.state)).map(|_| new_tally()));
        set_tallies(ctx, &operation.written.tallies)?;
    }
    let written = points.iter().zip(operation.strides).filter(|(_, stride)| *stride > 0);
    written.filter_map(|(point, _)| point.buffer.as_ref()).for_each(|buffer| buffer.borrow_mut().written_by_device());
    Ok(())
}

/// Runs `work` with any operation paused, and tells it whether one was running.
pub fn without_capture<T>(ctx: &mut Context, work: impl FnOnce(&mut Context, bool) -> Result<T>) -> Result<T> {
    if !is_capturing(&ctx.state) {
        return work(ctx, false);
    }
    let result = set_capturing(ctx, false).and_then(|()| work(ctx, true));
    set_capturing(ctx, true).and(result)
}

/// Within [`without_capture`], writes one stream's list of primitives as the device would have. Each of `captures` is a
/// buffer, an offset there, and some of a vertex's words. Gives the number of primitives that fitted, if any buffer takes
/// the stream.
pub fn append<'a>(
    ctx: &mut Context,
    draw: &Draw,
    stream: usize,
    captures: &[(usize, usize, Range<usize>)],
    vertices: impl ExactSizeIterator<Item = &'a [u32]> + Clone,
) -> Result<Option<usize>> {
    let object = ctx.state.feedback.bound.clone();
    let Feedback { points, operation: Some(operation), .. } = &mut *object.borrow_mut() else { return Ok(None) };
    let corners = operation.written.corners;
    operation.written.take_tallies(ctx);
    let streams = program::interface(&ctx.state).map(|program| program.feedback_streams).unwrap_or_default();
    let (ranges, strides) = (operation.room(points, streams).0, operation.strides.map(|stride| stride as usize));
    let buffers =
        strides.into_iter().enumerate().filter(|&(index, stride)| stride > 0 && usize::from(streams[index]) == stream);
    let Some(room) = buffers.clone().map(|(index, stride)| ranges[index].size as usize / stride).min() else {
        return Ok(None);
    };
    operation.check(&ctx.state, draw, vertices.len() / corners, room)?;
    let count = vertices.len().min(room - room % corners);
    for (index, stride) in buffers {
        let Some(buffer) = points[index].buffer.as_ref().filter(|_| count > 0) else { continue };
        // The gaps keep what they hold.
        let (start, mut bytes) = (ranges[index].offset as usize, vec![0; count * stride]);
        download::read(ctx, buffer, start, &mut bytes)?;
        for (target, vertex) in bytes.chunks_mut(stride).zip(vertices.clone()) {
            for (_, offset, words) in captures.iter().filter(|capture| capture.0 == index) {
                target[*offset..][..4 * words.len()].copy_from_slice(vertex[words.clone()].as_bytes());
            }
        }
        storage::write(ctx, buffer, start, &bytes);
    }
    // The device's next capture starts after these.
    operation.capture = None;
    operation.written.vertices[stream] += count;
    Ok(Some(count / corners))
}

/// Starts, resumes or pauses the bound object's operation.
pub fn set_capturing(ctx: &mut Context, capturing: bool) -> Result {
    let object = ctx.state.feedback.bound.clone();
    ctx.state.dirty.update(Dirty::CHECKS, &mut ctx.state.feedback.capturing, capturing);
    if let Some(operation) = &mut object.borrow_mut().operation {
        operation.paused = !capturing;
        set_tallies(ctx, if capturing { &operation.written.tallies } else { &[] })?;
    }
    tracker::activate(ctx);
    tracker::bind_feedback(ctx, Handle::NULL);
    Ok(())
}
