//! Selection and feedback, in which primitives are reported to the application and not drawn.

use crate::emit::prelude::*;
use crate::state::compat::render_mode::{Detail, RenderMode, Report};

const NAME_STACK_DEPTH: usize = 64;

state_table! {
    pub fn get_value(state) {
        RENDER_MODE => state.compat.render_mode.mode,
        NAME_STACK_DEPTH => state.compat.render_mode.names.len(),
        MAX_NAME_STACK_DEPTH => NAME_STACK_DEPTH,
        SELECTION_BUFFER_SIZE => state.compat.render_mode.selection.capacity,
        FEEDBACK_BUFFER_SIZE => state.compat.render_mode.feedback.capacity,
        FEEDBACK_BUFFER_TYPE => state.compat.render_mode.detail,
    }
}

/// The answers of `glGetPointerv`.
pub fn address(state: &GlState, name: u32) -> Option<usize> {
    match name {
        gl::SELECTION_BUFFER_POINTER => {
            Some(state.compat.render_mode.selection.memory.as_ref().map_or(0, Out::address))
        }
        gl::FEEDBACK_BUFFER_POINTER => Some(state.compat.render_mode.feedback.memory.as_ref().map_or(0, Out::address)),
        _ => None,
    }
}

#[doc(alias = "glRenderMode")]
pub fn set_mode(state: &mut GlState, mode: RenderMode) -> Result<i32> {
    let modes = &mut state.compat.render_mode;
    require(mode != RenderMode::Select || modes.selection.memory.is_some(), InvalidOperation("no selection buffer"))?;
    require(mode != RenderMode::Feedback || modes.feedback.memory.is_some(), InvalidOperation("no feedback buffer"))?;
    state.dirty |= Dirty::CHECKS;
    modes.record_hit();
    modes.names.clear();
    Ok(match std::mem::replace(&mut modes.mode, mode) {
        RenderMode::Render => 0,
        RenderMode::Select => modes.selection.finish(std::mem::take(&mut modes.hits)),
        RenderMode::Feedback => modes.feedback.finish(modes.feedback.length),
    })
}

#[doc(alias = "glSelectBuffer")]
pub fn set_selection(state: &mut GlState, capacity: usize, memory: Out<u32>) -> Result {
    require(state.compat.render_mode.mode != RenderMode::Select, InvalidOperation("selection is in progress"))?;
    // SAFETY: only its render mode writes there, and the program must keep the array while that lasts.
    state.compat.render_mode.selection = Report { memory: Some(unsafe { memory.keep() }), capacity, length: 0 };
    Ok(())
}

#[doc(alias = "glFeedbackBuffer")]
pub fn set_feedback(state: &mut GlState, capacity: usize, detail: Detail, memory: Out<f32>) -> Result {
    require(state.compat.render_mode.mode != RenderMode::Feedback, InvalidOperation("feedback is in progress"))?;
    // SAFETY: only its render mode writes there, and the program must keep the array while that lasts.
    state.compat.render_mode.feedback = Report { memory: Some(unsafe { memory.keep() }), capacity, length: 0 };
    state.compat.render_mode.detail = detail;
    Ok(())
}

#[doc(alias = "glPassThrough")]
pub fn pass_through(state: &mut GlState, marker: f32) {
    if state.compat.render_mode.mode == RenderMode::Feedback {
        state.compat.render_mode.feedback.extend(&[gl::PASS_THROUGH_TOKEN as f32, marker]);
    }
}

/// Changes the name stack, which only exists during selection.
fn change_names(state: &mut GlState, change: impl FnOnce(&mut Vec<u32>) -> Result) -> Result {
    let modes = &mut state.compat.render_mode;
    modes.record_hit();
    if modes.mode == RenderMode::Select { change(&mut modes.names) } else { Ok(()) }
}

#[doc(alias = "glInitNames")]
pub fn clear_names(state: &mut GlState) {
    state.compat.render_mode.record_hit();
    state.compat.render_mode.names.clear();
}

#[doc(alias = "glPushName")]
pub fn push_name(state: &mut GlState, name: u32) -> Result {
    change_names(state, |names| {
        require(names.len() < NAME_STACK_DEPTH, StackOverflow("the name stack is full")).map(|()| names.push(name))
    })
}

#[doc(alias = "glPopName")]
pub fn pop_name(state: &mut GlState) -> Result {
    change_names(state, |names| names.pop().map(drop).ok_or(StackUnderflow("the name stack is empty")))
}

#[doc(alias = "glLoadName")]
pub fn load_name(state: &mut GlState, name: u32) -> Result {
    change_names(state, |names| {
        names.last_mut().map(|top| *top = name).ok_or(InvalidOperation("the name stack is empty"))
    })
}
