//! Transform feedback.
//!
//! The pipe's capture belongs to one program variant, and a GL operation may see several. So the vertices written are
//! counted here, and a new variant gets a new capture that starts where the last one ended.

use mgpipe_core::limits::FEEDBACK_BUFFERS;
use mgpipe_core::resource::BufferRange;
use mgpipe_core::state::{IndexType, Topology};

use crate::buffer::{Buffer, Indexed};
use crate::draw::{Draw, Mode};
use crate::prelude::*;
use crate::{program, tracker};

const FEEDBACK: Features = GL_3_0.or(ES_3_0);
const OBJECTS: Features = GL_4_0.or(ES_3_0);

/// From a begin to its end.
struct Operation {
    mode: Mode,
    program_name: u32,
    strides: [u32; FEEDBACK_BUFFERS],
    paused: bool,
    /// Unknown, and so zero, behind a geometry shader.
    vertices_written: usize,
    capture: Option<Capture>,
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
            let used = (self.vertices_written * stride as usize).min(whole.size as usize) as u32;
            ranges[index] = BufferRange { offset: whole.offset + used, size: (whole.size - used) & !3, ..whole };
            vertices = vertices.min((ranges[index].size / stride) as usize);
        }
        (ranges, vertices)
    }
}

/// Has the draw that follows captured, if an operation wants that.
pub fn capture(ctx: &mut Context, draw: &Draw, primitives: usize, has_geometry_shader: bool) -> Result {
    let object = ctx.feedback.bound.clone();
    let Feedback { points, operation: Some(operation @ Operation { paused: false, .. }) } = &mut *object.borrow_mut()
    else {
        return Ok(());
    };
    let ((ranges, room), corners) = (operation.room(points), operation.mode.row().first);
    if ctx.api == Api::Es && !ctx.has(ES_3_2) {
        let is_simple = draw.mode == operation.mode && draw.index_type == IndexType::None;
        require(is_simple, InvalidOperation("ES captures only unindexed draws of the operation's own mode"))?;
        require(primitives <= room / corners, InvalidOperation("the feedback buffers are too small"))?;
    }
    let Some(program) = program::bound(ctx) else { return Ok(()) };
    let buffers = points.each_ref().map(|point| point.buffer.as_ref().and_then(|buffer| buffer.borrow().storage()));
    let handles =
        |buffers: &[Option<Owned<_>>; FEEDBACK_BUFFERS]| buffers.each_ref().map(|it| it.as_ref().map(Owned::handle));
    operation
        .capture
        .take_if(|it| it.program.handle() != program.handle() || handles(&it.buffers) != handles(&buffers));
    if operation.capture.is_none() && room > 0 {
        let (feedback, topology) = (ctx.connection.mint()?, operation.mode.row().basic);
        let used = operation.strides.iter().rposition(|&stride| stride > 0).map_or(0, |last| last + 1);
        let call = calls::CreateFeedback { feedback: feedback.handle(), topology, ..Default::default() };
        ctx.connection.pipe.create_feedback(&call, &ranges[..used]);
        operation.capture = Some(Capture { feedback, program, buffers });
    }
    tracker::bind_feedback(ctx, operation.capture.as_ref().map_or(Handle::NULL, |capture| capture.feedback.handle()));
    if !has_geometry_shader {
        operation.vertices_written += primitives.min(room / corners) * corners;
    }
    let written = points.iter().zip(operation.strides).filter(|(_, stride)| *stride > 0);
    written.filter_map(|(point, _)| point.buffer.as_ref()).for_each(|buffer| buffer.borrow_mut().written_by_device());
    Ok(())
}

fn set_capturing(ctx: &mut Context, capturing: bool) {
    if let Some(operation) = &mut ctx.feedback.bound.borrow_mut().operation {
        operation.paused = !capturing;
    }
    ctx.dirty.update(Dirty::CHECKS, &mut ctx.feedback.capturing, capturing);
    tracker::take_turn(ctx);
    tracker::bind_feedback(ctx, Handle::NULL);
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
    let operation = Operation { mode, program_name, strides, paused: false, vertices_written: 0, capture: None };
    object.borrow_mut().operation = Some(operation);
    ctx.feedback.active.push(object);
    set_capturing(ctx, true);
    Ok(())
}

#[doc(alias = "glEndTransformFeedback")]
pub fn end(ctx: &mut Context) -> Result {
    require(is_active(ctx), InvalidOperation("transform feedback is not active"))?;
    set_capturing(ctx, false);
    let State { bound, active, .. } = &mut ctx.feedback;
    bound.borrow_mut().operation = None;
    active.retain(|other| other != bound);
    Ok(())
}

#[doc(alias = "glPauseTransformFeedback")]
pub fn pause(ctx: &mut Context) -> Result {
    require(is_capturing(ctx), InvalidOperation("transform feedback is not running"))?;
    set_capturing(ctx, false);
    Ok(())
}

#[doc(alias = "glResumeTransformFeedback")]
pub fn resume(ctx: &mut Context) -> Result {
    let name = program::current_name(ctx);
    let can_resume =
        ctx.feedback.bound.borrow().operation.as_ref().is_some_and(|it| it.paused && it.program_name == name);
    require(can_resume, InvalidOperation("transform feedback is not paused, or began with another program"))?;
    set_capturing(ctx, true);
    Ok(())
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
