//! Transform feedback objects and operations, and the draws of what they captured.

use mgpipe_core::limits::FEEDBACK_BUFFERS;

use super::buffer::{bind_base, bind_range, set_binding};
use super::{draw, program};
use crate::api::value::Scalar;
use crate::emit::feedback::set_capturing;
use crate::emit::prelude::*;
use crate::state::buffer::{self, FEEDBACK, Indexed, Target};
use crate::state::draw::primitive::Mode;
use crate::state::feedback::{Feedback, Operation, State, Written, is_capturing};
use crate::state::query;

const OBJECTS: Features = ext::ARB_transform_feedback2.or(ES_3_0);

/// Whether any operation, even a paused one, began with this program.
pub fn uses_program(state: &GlState, name: u32) -> bool {
    state.feedback.active.iter().any(|it| it.borrow().operation.as_ref().is_some_and(|it| it.program_name == name))
}

/// Fails if the bound object's buffers cannot be changed now.
pub(super) fn require_inactive(feedback: &State) -> Result {
    require(!feedback.is_active(), InvalidOperation("transform feedback is active"))
}

fn point(state: &GlState, index: usize) -> Option<Indexed> {
    state.feedback.bound.borrow().points.get(index).cloned()
}

state_table! {
    pub fn get_value(state) {
        TRANSFORM_FEEDBACK_BINDING if OBJECTS => state.feedback.bound.name(),
        MAX_TRANSFORM_FEEDBACK_BUFFERS if ext::ARB_transform_feedback3 => FEEDBACK_BUFFERS,
        MAX_VERTEX_STREAMS if ext::ARB_transform_feedback3.or(ext::ARB_gpu_shader5) => query::target::STREAMS,
        TRANSFORM_FEEDBACK_ACTIVE if OBJECTS => state.feedback.is_active(),
        TRANSFORM_FEEDBACK_PAUSED if OBJECTS => state.feedback.is_active() && !is_capturing(state),
    }
}

state_table! {
    pub fn get_indexed_value(state, index) {
        TRANSFORM_FEEDBACK_BUFFER_BINDING if FEEDBACK => point(state, index).map(|point| name_of(&point.buffer)),
        TRANSFORM_FEEDBACK_BUFFER_START if FEEDBACK => point(state, index).map(|point| point.offset),
        TRANSFORM_FEEDBACK_BUFFER_SIZE if FEEDBACK => point(state, index).map(|point| point.size),
    }
}

/// The bytes that each vertex takes in each buffer.
fn validate_begin(state: &GlState, mode: Mode) -> Result<[u32; FEEDBACK_BUFFERS]> {
    require(matches!(mode, Mode::Points | Mode::Lines | Mode::Triangles), InvalidEnum("this mode cannot be captured"))?;
    require_inactive(&state.feedback)?;
    let strides = program::feedback_strides(state);
    require(strides != [0; FEEDBACK_BUFFERS], InvalidOperation("the program captures nothing"))?;
    let points = &state.feedback.bound.borrow().points;
    let is_bound = points.iter().zip(strides).all(|(point, stride)| stride == 0 || point.buffer.is_some());
    require(is_bound, InvalidOperation("a binding point that the program writes has no buffer"))?;
    Ok(strides)
}

#[doc(alias = "glBeginTransformFeedback")]
pub fn begin(ctx: &mut Context, mode: Mode) -> Result {
    let strides = validate_begin(&ctx.state, mode)?;
    let object = ctx.state.feedback.bound.clone();
    let program_name = program::current_name(&ctx.state);
    let written = Written { corners: mode.row().first, vertices: Default::default(), tallies: Vec::new() };
    let operation = Operation { mode, program_name, strides, paused: false, written, capture: None };
    object.borrow_mut().operation = Some(operation);
    ctx.state.feedback.active.push(object);
    set_capturing(ctx, true)
}

#[doc(alias = "glEndTransformFeedback")]
pub fn end(ctx: &mut Context) -> Result {
    require(ctx.state.feedback.is_active(), InvalidOperation("transform feedback is not active"))?;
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
pub fn is_feedback(state: &GlState, name: u32) -> bool {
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
    require(stream < query::target::STREAMS, InvalidValue("there is no such stream"))?;
    let written = object.borrow().written.clone().ok_or(InvalidOperation("the object has captured nothing"))?;
    let tallied = written.tallies.get(stream).and_then(|tally| tally.borrow_mut().result(ctx, true));
    let count = tallied.unwrap_or(0) as usize * written.corners + written.vertices[stream];
    draw::arrays_instanced(ctx, mode, 0, count as u32, instances)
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
fn as_if_bound(state: &mut GlState, object: Object<Feedback>, command: impl FnOnce(&mut GlState) -> Result) -> Result {
    let (bound, general) =
        (std::mem::replace(&mut state.feedback.bound, object), buffer::binding(state, Target::Feedback));
    let result = command(state);
    state.feedback.bound = bound;
    set_binding(state, Target::Feedback, general);
    result
}

#[doc(alias = "glTransformFeedbackBufferBase")]
pub fn set_buffer_of(state: &mut GlState, object: Object<Feedback>, index: usize, name: u32) -> Result {
    require(name == 0 || buffer::named(state, name).is_ok(), InvalidValue("no buffer has this name"))?;
    as_if_bound(state, object, |state| bind_base(state, Target::Feedback, index, name))
}

#[doc(alias = "glTransformFeedbackBufferRange")]
pub fn set_range_of(
    state: &mut GlState,
    object: Object<Feedback>,
    index: usize,
    name: u32,
    offset: isize,
    size: isize,
) -> Result {
    require(name == 0 || buffer::named(state, name).is_ok(), InvalidValue("no buffer has this name"))?;
    as_if_bound(state, object, |state| bind_range(state, Target::Feedback, index, name, offset, size))
}

#[doc(alias = "glGetTransformFeedbackiv")]
pub fn get_of(_: &GlState, object: Object<Feedback>, name: u32, answer: Answer) -> Result {
    let paused = object.borrow().operation.as_ref().map(|operation| operation.paused);
    answer.put(match name {
        gl::TRANSFORM_FEEDBACK_ACTIVE => paused.is_some(),
        gl::TRANSFORM_FEEDBACK_PAUSED => paused == Some(true),
        _ => return Err(InvalidEnum("unknown transform feedback parameter")),
    });
    Ok(())
}

#[doc(alias = "glGetTransformFeedbacki{,64}_v")]
pub fn get_indexed_of(
    state: &mut GlState,
    object: Object<Feedback>,
    name: u32,
    index: usize,
    answer: Answer,
) -> Result {
    let is_wide = answer.scalar == Scalar::I64;
    let is_known =
        get_indexed_value(state, name, 0).is_some() && is_wide != (name == gl::TRANSFORM_FEEDBACK_BUFFER_BINDING);
    require(is_known, InvalidEnum("unknown transform feedback parameter"))?;
    as_if_bound(state, object, |state| {
        let value = get_indexed_value(state, name, index).flatten();
        value.map(|value| answer.put(value)).ok_or(InvalidValue("the index is out of range"))
    })
}
