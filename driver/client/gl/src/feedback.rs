//! Transform feedback.
//!
//! The pipe's capture belongs to one program variant, and a GL operation may see several. So the vertices written are
//! counted here, and a new variant gets a new capture that starts where the last one ended.

use std::ops::Range;

use mgpipe_core::limits::FEEDBACK_BUFFERS;
use mgpipe_core::resource::BufferRange;
use mgpipe_core::state::{IndexType, Topology};
use zerocopy::IntoBytes;

use crate::buffer::{self, Buffer, Indexed};
use crate::context::Lock;
use crate::draw::{Draw, Mode, commands};
use crate::entry::FromGl;
use crate::prelude::*;
use crate::query::{self, Query};
use crate::{program, tracker};

const FEEDBACK: Features = GL_3_0.or(ES_3_0);
const OBJECTS: Features = ext::ARB_transform_feedback2.or(ES_3_0);

/// From a begin to its end.
struct Operation {
    mode: Mode,
    program_name: u32,
    strides: [u32; FEEDBACK_BUFFERS],
    paused: bool,
    written: Written,
    capture: Option<Capture>,
}

/// How much an operation has written.
#[derive(Clone)]
struct Written {
    /// The vertices of each primitive.
    corners: usize,
    /// Those that were counted here.
    vertices: usize,
    /// By stream, the device's counts of primitives, where shaders decide how many there are.
    tallies: Vec<Object<Query>>,
}

impl Written {
    /// Waits for the first stream's tally, which is not running, and counts it here.
    fn take_tally(&mut self, ctx: &mut Context) {
        let Some(tally) = self.tallies.first_mut() else { return };
        let ended = std::mem::replace(tally, Object::new(0, Query::new(query::Target::PrimitivesWritten)));
        self.vertices += ended.borrow_mut().result_with(ctx, true, Lock::Keep).unwrap_or(0) as usize * self.corners;
    }
}

struct Capture {
    feedback: Owned<kind::Feedback>,
    program: Owned<kind::Program>,
    buffers: [Option<Owned<kind::Buffer>>; FEEDBACK_BUFFERS],
}

#[derive(Default)]
pub struct Feedback {
    points: [Indexed; FEEDBACK_BUFFERS],
    operation: Option<Operation>,
    /// By the last operation that ended.
    written: Option<Written>,
}

pub struct State {
    pub names: Names<Feedback>,
    bound: Object<Feedback>,
    default: Object<Feedback>,
    /// Every object whose operation has begun and not ended.
    active: Vec<Object<Feedback>>,
    capturing: bool,
}

impl Default for State {
    fn default() -> Self {
        let default = Object::new(0, Feedback::default());
        Self { names: Names::default(), bound: default.clone(), default, active: Vec::new(), capturing: false }
    }
}

/// Whether an operation is active and not paused.
#[inline]
pub fn is_capturing(ctx: &Context) -> bool {
    ctx.feedback.capturing
}

fn is_active(ctx: &Context) -> bool {
    ctx.feedback.bound.borrow().operation.is_some()
}

/// Whether any operation, even a paused one, began with this program.
pub fn uses_program(ctx: &Context, name: u32) -> bool {
    ctx.feedback.active.iter().any(|it| it.borrow().operation.as_ref().is_some_and(|it| it.program_name == name))
}

pub fn set_point(ctx: &mut Context, index: usize, point: Indexed) {
    ctx.feedback.bound.borrow_mut().points[index] = point;
}

/// Fails if the bound object's buffers cannot be changed now.
pub fn require_inactive(ctx: &Context) -> Result {
    require(!is_active(ctx), InvalidOperation("transform feedback is active"))
}

/// Takes a deleted buffer out of the bound object.
pub fn unbind_buffer(ctx: &mut Context, buffer: &Object<Buffer>) {
    for point in ctx.feedback.bound.borrow_mut().points.iter_mut().filter(|it| it.buffer.as_ref() == Some(buffer)) {
        *point = Indexed::default();
    }
}

fn point(ctx: &Context, index: usize) -> Option<Indexed> {
    ctx.feedback.bound.borrow().points.get(index).cloned()
}

state_table! {
    pub fn state(ctx) {
        TRANSFORM_FEEDBACK_BINDING if OBJECTS => ctx.feedback.bound.name(),
        MAX_TRANSFORM_FEEDBACK_BUFFERS if ext::ARB_transform_feedback3 => FEEDBACK_BUFFERS,
        MAX_VERTEX_STREAMS if ext::ARB_transform_feedback3.or(ext::ARB_gpu_shader5) => query::stream_count(ctx),
        TRANSFORM_FEEDBACK_ACTIVE if OBJECTS => is_active(ctx),
        TRANSFORM_FEEDBACK_PAUSED if OBJECTS => is_active(ctx) && !is_capturing(ctx),
    }
}

state_table! {
    pub fn indexed_state(ctx, index) {
        TRANSFORM_FEEDBACK_BUFFER_BINDING if FEEDBACK => point(ctx, index).map(|point| name_of(&point.buffer)),
        TRANSFORM_FEEDBACK_BUFFER_START if FEEDBACK => point(ctx, index).map(|point| point.offset),
        TRANSFORM_FEEDBACK_BUFFER_SIZE if FEEDBACK => point(ctx, index).map(|point| point.size),
    }
}

/// Fails if these primitives are not the ones being captured.
pub fn check_primitive(ctx: &Context, primitive: Topology) -> Result {
    let feedback = ctx.feedback.bound.borrow();
    let fits = feedback.operation.as_ref().is_none_or(|it| it.paused || it.mode.row().basic == primitive);
    require(fits, InvalidOperation("transform feedback captures other primitives"))
}

impl Operation {
    /// What is left of each buffer, and how many more vertices fit in them all.
    fn room(&self, points: &[Indexed; FEEDBACK_BUFFERS]) -> ([BufferRange; FEEDBACK_BUFFERS], usize) {
        let (mut ranges, mut vertices) = ([BufferRange::default(); FEEDBACK_BUFFERS], usize::MAX);
        for (index, &stride) in self.strides.iter().enumerate().filter(|(_, stride)| **stride > 0) {
            let whole = points[index].range();
            let used = (self.written.vertices * stride as usize).min(whole.size as usize) as u32;
            ranges[index] = BufferRange { offset: whole.offset + used, size: (whole.size - used) & !3, ..whole };
            vertices = vertices.min((ranges[index].size / stride) as usize);
        }
        (ranges, vertices)
    }

    /// ES's errors, before it had geometry shaders. There is `room` for so many vertices.
    fn check(&self, ctx: &Context, draw: &Draw, primitives: usize, room: usize) -> Result {
        if ctx.api == Api::Es && !ctx.has(ES_3_2) {
            let is_simple = draw.mode == self.mode && draw.index_type == IndexType::None;
            require(is_simple, InvalidOperation("ES captures only unindexed draws of the operation's own mode"))?;
            require(primitives <= room / self.written.corners, InvalidOperation("the feedback buffers are too small"))?;
        }
        Ok(())
    }
}

/// Has the draw that follows captured, if an operation wants that.
pub fn capture(ctx: &mut Context, draw: &Draw, primitives: usize, amplifies: bool) -> Result {
    let object = ctx.feedback.bound.clone();
    let Feedback { points, operation: Some(operation @ Operation { paused: false, .. }), .. } =
        &mut *object.borrow_mut()
    else {
        return Ok(());
    };
    operation.check(ctx, draw, primitives, operation.room(points).1)?;
    let Some(program) = program::bound(ctx) else { return Ok(()) };
    let buffers = points.each_ref().map(|point| point.buffer.as_ref().and_then(|buffer| buffer.borrow().storage()));
    let handles =
        |buffers: &[Option<Owned<_>>; FEEDBACK_BUFFERS]| buffers.each_ref().map(|it| it.as_ref().map(Owned::handle));
    let is_stale =
        |it: &mut Capture| it.program.handle() != program.handle() || handles(&it.buffers) != handles(&buffers);
    if operation.capture.take_if(is_stale).is_some() && !operation.written.tallies.is_empty() {
        query::set_tallies(ctx, &[])?;
        operation.written.take_tally(ctx);
        query::set_tallies(ctx, &operation.written.tallies)?;
    }
    let ((ranges, room), corners) = (operation.room(points), operation.written.corners);
    if operation.capture.is_none() && room > 0 {
        let (feedback, topology) = (ctx.connection.mint()?, operation.mode.row().basic);
        let used = operation.strides.iter().rposition(|&stride| stride > 0).map_or(0, |last| last + 1);
        let call = calls::CreateFeedback { feedback: feedback.handle(), topology, ..Default::default() };
        ctx.connection.pipe.create_feedback(&call, &ranges[..used]);
        operation.capture = Some(Capture { feedback, program, buffers });
    }
    tracker::bind_feedback(ctx, operation.capture.as_ref().map_or(Handle::NULL, |capture| capture.feedback.handle()));
    if !amplifies {
        operation.written.vertices += primitives.min(room / corners) * corners;
    } else if operation.written.tallies.is_empty() {
        let tally = |_| Object::new(0, Query::new(query::Target::PrimitivesWritten));
        operation.written.tallies.extend((0..query::stream_count(ctx)).map(tally));
        query::set_tallies(ctx, &operation.written.tallies)?;
    }
    let written = points.iter().zip(operation.strides).filter(|(_, stride)| *stride > 0);
    written.filter_map(|(point, _)| point.buffer.as_ref()).for_each(|buffer| buffer.borrow_mut().written_by_device());
    Ok(())
}

/// Runs `work` with any operation paused, and tells it whether one was running.
pub fn without_capture<T>(ctx: &mut Context, work: impl FnOnce(&mut Context, bool) -> Result<T>) -> Result<T> {
    if !is_capturing(ctx) {
        return work(ctx, false);
    }
    let result = set_capturing(ctx, false).and_then(|()| work(ctx, true));
    set_capturing(ctx, true).and(result)
}

/// Within [`without_capture`], writes a list of primitives as the device would have. Each of `captures` is a buffer, an
/// offset there, and some of a vertex's words. Gives the number of primitives that fitted.
pub fn append<'a>(
    ctx: &mut Context,
    draw: &Draw,
    captures: &[(usize, usize, Range<usize>)],
    vertices: impl ExactSizeIterator<Item = &'a [u32]> + Clone,
) -> Result<usize> {
    let object = ctx.feedback.bound.clone();
    let Feedback { points, operation: Some(operation), .. } = &mut *object.borrow_mut() else { return Ok(0) };
    let corners = operation.written.corners;
    operation.written.take_tally(ctx);
    let (ranges, room) = operation.room(points);
    operation.check(ctx, draw, vertices.len() / corners, room)?;
    let count = vertices.len().min(room - room % corners);
    for (index, stride) in operation.strides.map(|stride| stride as usize).into_iter().enumerate() {
        let Some(buffer) = points[index].buffer.as_ref().filter(|_| count * stride > 0) else { continue };
        // The gaps keep what they hold.
        let (start, mut bytes) = (ranges[index].offset as usize, vec![0; count * stride]);
        buffer::read(ctx, buffer, start, &mut bytes)?;
        for (target, vertex) in bytes.chunks_mut(stride).zip(vertices.clone()) {
            for (_, offset, words) in captures.iter().filter(|capture| capture.0 == index) {
                target[*offset..][..4 * words.len()].copy_from_slice(vertex[words.clone()].as_bytes());
            }
        }
        buffer::write(ctx, buffer, start, &bytes);
    }
    // The device's next capture starts after these.
    (operation.capture, operation.written.vertices) = (None, operation.written.vertices + count);
    Ok(count / corners)
}

fn set_capturing(ctx: &mut Context, capturing: bool) -> Result {
    let object = ctx.feedback.bound.clone();
    ctx.dirty.update(Dirty::CHECKS, &mut ctx.feedback.capturing, capturing);
    if let Some(operation) = &mut object.borrow_mut().operation {
        operation.paused = !capturing;
        query::set_tallies(ctx, if capturing { &operation.written.tallies } else { &[] })?;
    }
    tracker::take_turn(ctx);
    tracker::bind_feedback(ctx, Handle::NULL);
    Ok(())
}

#[doc(alias = "glBeginTransformFeedback")]
pub fn begin(ctx: &mut Context, mode: Mode) -> Result {
    require(matches!(mode, Mode::Points | Mode::Lines | Mode::Triangles), InvalidEnum("this mode cannot be captured"))?;
    require_inactive(ctx)?;
    let (strides, object) = (program::feedback_strides(ctx), ctx.feedback.bound.clone());
    require(strides != [0; FEEDBACK_BUFFERS], InvalidOperation("the program captures nothing"))?;
    let is_bound =
        object.borrow().points.iter().zip(strides).all(|(point, stride)| stride == 0 || point.buffer.is_some());
    require(is_bound, InvalidOperation("a binding point that the program writes has no buffer"))?;
    let program_name = program::current_name(ctx);
    let written = Written { corners: mode.row().first, vertices: 0, tallies: Vec::new() };
    let operation = Operation { mode, program_name, strides, paused: false, written, capture: None };
    object.borrow_mut().operation = Some(operation);
    ctx.feedback.active.push(object);
    set_capturing(ctx, true)
}

#[doc(alias = "glEndTransformFeedback")]
pub fn end(ctx: &mut Context) -> Result {
    require(is_active(ctx), InvalidOperation("transform feedback is not active"))?;
    set_capturing(ctx, false)?;
    let State { bound, active, .. } = &mut ctx.feedback;
    let feedback = &mut *bound.borrow_mut();
    feedback.written = feedback.operation.take().map(|operation| operation.written);
    active.retain(|other| other != bound);
    Ok(())
}

#[doc(alias = "glPauseTransformFeedback")]
pub fn pause(ctx: &mut Context) -> Result {
    require(is_capturing(ctx), InvalidOperation("transform feedback is not running"))?;
    set_capturing(ctx, false)
}

#[doc(alias = "glResumeTransformFeedback")]
pub fn resume(ctx: &mut Context) -> Result {
    let name = program::current_name(ctx);
    let can_resume =
        ctx.feedback.bound.borrow().operation.as_ref().is_some_and(|it| it.paused && it.program_name == name);
    require(can_resume, InvalidOperation("transform feedback is not paused, or began with another program"))?;
    set_capturing(ctx, true)
}

#[doc(alias = "glGenTransformFeedbacks")]
pub fn generate(ctx: &mut Context, names: &mut [u32]) {
    ctx.feedback.names.generate(names);
}

#[doc(alias = "glIsTransformFeedback")]
pub fn is_feedback(ctx: &mut Context, name: u32) -> bool {
    ctx.feedback.names.get(name).is_some()
}

#[doc(alias = "glDeleteTransformFeedbacks")]
pub fn delete(ctx: &mut Context, names: &[u32]) -> Result {
    let State { names: table, bound, default, active, .. } = &mut ctx.feedback;
    require(!active.iter().any(|it| it.name() != 0 && names.contains(&it.name())), InvalidOperation("one is active"))?;
    for &name in names {
        if table.remove(name).as_ref() == Some(bound) {
            *bound = default.clone();
        }
    }
    Ok(())
}

#[doc(alias = "glBindTransformFeedback")]
pub fn bind(ctx: &mut Context, target: u32, name: u32) -> Result {
    require(target == gl::TRANSFORM_FEEDBACK, InvalidEnum("unknown target"))?;
    require(!is_capturing(ctx), InvalidOperation("transform feedback is running"))?;
    let State { names, bound, default, .. } = &mut ctx.feedback;
    let object = if name == 0 { Some(default.clone()) } else { names.get_or_make(name, false, Feedback::default) };
    *bound = object.ok_or(InvalidOperation("the name is not from glGenTransformFeedbacks"))?;
    Ok(())
}

impl FromGl<u32> for Object<Feedback> {
    fn from_gl(ctx: &Context, name: u32) -> Result<Self> {
        let default = || (name == 0).then(|| ctx.feedback.default.clone());
        ctx.feedback.names.get(name).or_else(default).ok_or(InvalidOperation("no transform feedback has this name"))
    }
}

#[doc(alias = "glDrawTransformFeedbackStreamInstanced")]
pub fn draw_stream_instanced(ctx: &mut Context, mode: Mode, name: u32, stream: usize, instances: u32) -> Result {
    let object: Object<Feedback> = ctx.parse(name).or(Err(InvalidValue("no transform feedback has this name")))?;
    require(stream < query::stream_count(ctx), InvalidValue("there is no such stream"))?;
    let written = object.borrow().written.clone().ok_or(InvalidOperation("the object has captured nothing"))?;
    let tallied = written.tallies.get(stream).and_then(|tally| tally.borrow_mut().result(ctx, true));
    let count = tallied.unwrap_or(0) as usize * written.corners + if stream == 0 { written.vertices } else { 0 };
    commands::arrays_instanced(ctx, mode, 0, count as u32, instances)
}

#[doc(alias = "glDrawTransformFeedback")]
pub fn draw(ctx: &mut Context, mode: Mode, name: u32) -> Result {
    draw_stream_instanced(ctx, mode, name, 0, 1)
}

#[doc(alias = "glDrawTransformFeedbackStream")]
pub fn draw_stream(ctx: &mut Context, mode: Mode, name: u32, stream: usize) -> Result {
    draw_stream_instanced(ctx, mode, name, stream, 1)
}

#[doc(alias = "glDrawTransformFeedbackInstanced")]
pub fn draw_instanced(ctx: &mut Context, mode: Mode, name: u32, instances: u32) -> Result {
    draw_stream_instanced(ctx, mode, name, 0, instances)
}

#[doc(alias = "glCreateTransformFeedbacks")]
pub fn create(ctx: &mut Context, names: &mut [u32]) {
    names.fill_with(|| ctx.feedback.names.create(Feedback::default()).name());
}

/// Runs a command for the bound object on another, and leaves every binding as it was.
fn as_if_bound(ctx: &mut Context, object: Object<Feedback>, command: impl FnOnce(&mut Context) -> Result) -> Result {
    let (bound, general) =
        (std::mem::replace(&mut ctx.feedback.bound, object), buffer::binding(ctx, buffer::Target::Feedback));
    let result = command(ctx);
    ctx.feedback.bound = bound;
    buffer::set_binding(ctx, buffer::Target::Feedback, general);
    result
}

#[doc(alias = "glTransformFeedbackBufferBase")]
pub fn set_buffer_of(ctx: &mut Context, object: Object<Feedback>, index: usize, name: u32) -> Result {
    require(name == 0 || buffer::named(ctx, name).is_ok(), InvalidValue("no buffer has this name"))?;
    as_if_bound(ctx, object, |ctx| buffer::bind_base(ctx, buffer::Target::Feedback, index, name))
}

#[doc(alias = "glTransformFeedbackBufferRange")]
pub fn set_range_of(
    ctx: &mut Context,
    object: Object<Feedback>,
    index: usize,
    name: u32,
    offset: isize,
    size: isize,
) -> Result {
    require(name == 0 || buffer::named(ctx, name).is_ok(), InvalidValue("no buffer has this name"))?;
    as_if_bound(ctx, object, |ctx| buffer::bind_range(ctx, buffer::Target::Feedback, index, name, offset, size))
}

#[doc(alias = "glGetTransformFeedbackiv")]
pub fn get_of(_: &mut Context, object: Object<Feedback>, name: u32, answer: Answer) -> Result {
    let paused = object.borrow().operation.as_ref().map(|operation| operation.paused);
    answer.put(match name {
        gl::TRANSFORM_FEEDBACK_ACTIVE => paused.is_some(),
        gl::TRANSFORM_FEEDBACK_PAUSED => paused == Some(true),
        _ => return Err(InvalidEnum("unknown transform feedback parameter")),
    });
    Ok(())
}

#[doc(alias = "glGetTransformFeedbacki{,64}_v")]
pub fn get_indexed_of(ctx: &mut Context, object: Object<Feedback>, name: u32, index: usize, answer: Answer) -> Result {
    let is_wide = answer.scalar == crate::entry::Scalar::I64;
    let is_known = indexed_state(ctx, name, 0).is_some() && is_wide != (name == gl::TRANSFORM_FEEDBACK_BUFFER_BINDING);
    require(is_known, InvalidEnum("unknown transform feedback parameter"))?;
    as_if_bound(ctx, object, |ctx| crate::get::get_indexed(ctx, name, index, answer))
}
