//! Transform feedback objects and operations, and the draws of what they captured.

use mgpipe_core::limits::FEEDBACK_BUFFERS;

use super::program;
use crate::commands;
use crate::emit::feedback::set_capturing;
use crate::emit::prelude::*;
use crate::state::buffer::Indexed;
use crate::state::buffer::storage::Buffer;
use crate::state::draw::primitive::Mode;
use crate::state::feedback::{Feedback, Operation, State, Written, is_capturing};
use crate::state::{buffer, query};

const FEEDBACK: Features = GL_3_0.or(ES_3_0);
const OBJECTS: Features = ext::ARB_transform_feedback2.or(ES_3_0);

fn is_active(state: &GlState) -> bool {
    state.feedback.bound.borrow().operation.is_some()
}

/// Whether any operation, even a paused one, began with this program.
pub fn uses_program(state: &GlState, name: u32) -> bool {
    state.feedback.active.iter().any(|it| it.borrow().operation.as_ref().is_some_and(|it| it.program_name == name))
}

pub fn set_point(state: &mut GlState, index: usize, point: Indexed) {
    state.feedback.bound.borrow_mut().points[index] = point;
}

/// Fails if the bound object's buffers cannot be changed now.
pub fn require_inactive(state: &GlState) -> Result {
    require(!is_active(state), InvalidOperation("transform feedback is active"))
}

/// Takes a deleted buffer out of the bound object.
pub fn unbind_buffer(state: &mut GlState, buffer: &Object<Buffer>) {
    for point in state.feedback.bound.borrow_mut().points.iter_mut().filter(|it| it.buffer.as_ref() == Some(buffer)) {
        *point = Indexed::default();
    }
}

fn point(state: &GlState, index: usize) -> Option<Indexed> {
    state.feedback.bound.borrow().points.get(index).cloned()
}

state_table! {
    pub fn get_value(state) {
        TRANSFORM_FEEDBACK_BINDING if OBJECTS => state.feedback.bound.name(),
        MAX_TRANSFORM_FEEDBACK_BUFFERS if ext::ARB_transform_feedback3 => FEEDBACK_BUFFERS,
        MAX_VERTEX_STREAMS if ext::ARB_transform_feedback3.or(ext::ARB_gpu_shader5) => query::stream_count(state),
        TRANSFORM_FEEDBACK_ACTIVE if OBJECTS => is_active(state),
        TRANSFORM_FEEDBACK_PAUSED if OBJECTS => is_active(state) && !is_capturing(state),
    }
}

state_table! {
    pub fn get_indexed_value(state, index) {
        TRANSFORM_FEEDBACK_BUFFER_BINDING if FEEDBACK => point(state, index).map(|point| name_of(&point.buffer)),
        TRANSFORM_FEEDBACK_BUFFER_START if FEEDBACK => point(state, index).map(|point| point.offset),
        TRANSFORM_FEEDBACK_BUFFER_SIZE if FEEDBACK => point(state, index).map(|point| point.size),
    }
}

#[doc(alias = "glBeginTransformFeedback")]
pub fn begin(ctx: &mut Context, mode: Mode) -> Result {
    require(matches!(mode, Mode::Points | Mode::Lines | Mode::Triangles), InvalidEnum("this mode cannot be captured"))?;
    require_inactive(&ctx.state)?;
    let (strides, object) = (program::feedback_strides(&ctx.state), ctx.state.feedback.bound.clone());
    require(strides != [0; FEEDBACK_BUFFERS], InvalidOperation("the program captures nothing"))?;
    let is_bound =
        object.borrow().points.iter().zip(strides).all(|(point, stride)| stride == 0 || point.buffer.is_some());
    require(is_bound, InvalidOperation("a binding point that the program writes has no buffer"))?;
    let program_name = program::current_name(&ctx.state);
    let written = Written { corners: mode.row().first, vertices: 0, tallies: Vec::new() };
    let operation = Operation { mode, program_name, strides, paused: false, written, capture: None };
    object.borrow_mut().operation = Some(operation);
    ctx.state.feedback.active.push(object);
    set_capturing(ctx, true)
}

#[doc(alias = "glEndTransformFeedback")]
pub fn end(ctx: &mut Context) -> Result {
    require(is_active(&ctx.state), InvalidOperation("transform feedback is not active"))?;
    set_capturing(ctx, false)?;
    let State { bound, active, .. } = &mut ctx.state.feedback;
    let feedback = &mut *bound.borrow_mut();
    feedback.written = feedback.operation.take().map(|operation| operation.written);
    active.retain(|other| other != bound);
    Ok(())
}

#[doc(alias = "glPauseTransformFeedback")]
pub fn pause(ctx: &mut Context) -> Result {
    require(is_capturing(&ctx.state), InvalidOperation("transform feedback is not running"))?;
    set_capturing(ctx, false)
}

#[doc(alias = "glResumeTransformFeedback")]
pub fn resume(ctx: &mut Context) -> Result {
    let name = program::current_name(&ctx.state);
    let can_resume =
        ctx.state.feedback.bound.borrow().operation.as_ref().is_some_and(|it| it.paused && it.program_name == name);
    require(can_resume, InvalidOperation("transform feedback is not paused, or began with another program"))?;
    set_capturing(ctx, true)
}

#[doc(alias = "glGenTransformFeedbacks")]
pub fn generate(state: &mut GlState, names: &mut [u32]) {
    state.feedback.names.generate(names);
}

#[doc(alias = "glIsTransformFeedback")]
pub fn is_feedback(state: &mut GlState, name: u32) -> bool {
    state.feedback.names.get(name).is_some()
}

#[doc(alias = "glDeleteTransformFeedbacks")]
pub fn delete(state: &mut GlState, names: &[u32]) -> Result {
    let State { names: table, bound, default, active, .. } = &mut state.feedback;
    require(!active.iter().any(|it| it.name() != 0 && names.contains(&it.name())), InvalidOperation("one is active"))?;
    for &name in names {
        if table.remove(name).as_ref() == Some(bound) {
            *bound = default.clone();
        }
    }
    Ok(())
}

#[doc(alias = "glBindTransformFeedback")]
pub fn bind(state: &mut GlState, target: u32, name: u32) -> Result {
    require(target == gl::TRANSFORM_FEEDBACK, InvalidEnum("unknown target"))?;
    require(!is_capturing(state), InvalidOperation("transform feedback is running"))?;
    let State { names, bound, default, .. } = &mut state.feedback;
    let object = if name == 0 { Some(default.clone()) } else { names.get_or_make(name, false, Feedback::default) };
    *bound = object.ok_or(InvalidOperation("the name is not from glGenTransformFeedbacks"))?;
    Ok(())
}

#[doc(alias = "glDrawTransformFeedbackStreamInstanced")]
pub fn draw_stream_instanced(ctx: &mut Context, mode: Mode, name: u32, stream: usize, instances: u32) -> Result {
    let object: Object<Feedback> =
        ctx.state.parse(name).or(Err(InvalidValue("no transform feedback has this name")))?;
    require(stream < query::stream_count(&ctx.state), InvalidValue("there is no such stream"))?;
    let written = object.borrow().written.clone().ok_or(InvalidOperation("the object has captured nothing"))?;
    let tallied = written.tallies.get(stream).and_then(|tally| tally.borrow_mut().result(ctx, true));
    let count = tallied.unwrap_or(0) as usize * written.corners + if stream == 0 { written.vertices } else { 0 };
    commands::draw::arrays_instanced(ctx, mode, 0, count as u32, instances)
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
pub fn create(state: &mut GlState, names: &mut [u32]) {
    names.fill_with(|| state.feedback.names.create(Feedback::default()).name());
}

/// Runs a command for the bound object on another, and leaves every binding as it was.
fn as_if_bound(ctx: &mut Context, object: Object<Feedback>, command: impl FnOnce(&mut Context) -> Result) -> Result {
    let (bound, general) = (
        std::mem::replace(&mut ctx.state.feedback.bound, object),
        buffer::binding(&ctx.state, buffer::Target::Feedback),
    );
    let result = command(ctx);
    ctx.state.feedback.bound = bound;
    commands::buffer::set_binding(&mut ctx.state, buffer::Target::Feedback, general);
    result
}

#[doc(alias = "glTransformFeedbackBufferBase")]
pub fn set_buffer_of(ctx: &mut Context, object: Object<Feedback>, index: usize, name: u32) -> Result {
    require(name == 0 || buffer::named(&ctx.state, name).is_ok(), InvalidValue("no buffer has this name"))?;
    as_if_bound(ctx, object, |ctx| commands::buffer::bind_base(&mut ctx.state, buffer::Target::Feedback, index, name))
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
    require(name == 0 || buffer::named(&ctx.state, name).is_ok(), InvalidValue("no buffer has this name"))?;
    as_if_bound(ctx, object, |ctx| {
        commands::buffer::bind_range(&mut ctx.state, buffer::Target::Feedback, index, name, offset, size)
    })
}

#[doc(alias = "glGetTransformFeedbackiv")]
pub fn get_of(_: &mut GlState, object: Object<Feedback>, name: u32, answer: Answer) -> Result {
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
    let is_wide = answer.scalar == crate::api::value::Scalar::I64;
    let is_known =
        get_indexed_value(&ctx.state, name, 0).is_some() && is_wide != (name == gl::TRANSFORM_FEEDBACK_BUFFER_BINDING);
    require(is_known, InvalidEnum("unknown transform feedback parameter"))?;
    as_if_bound(ctx, object, |ctx| crate::commands::get::get_indexed(&mut ctx.state, name, index, answer))
}
