//! Selection and feedback, in which primitives are reported to the application and not drawn.

use super::math::Vector;
use crate::prelude::*;

const NAME_STACK_DEPTH: usize = 64;

gl_enum! {
    #[derive(Default)]
    pub enum RenderMode ("unknown render mode") { #[default] Render = RENDER, Select = SELECT, Feedback = FEEDBACK }
}

gl_enum! {
    #[derive(Default, PartialOrd)]
    pub enum Detail ("unknown feedback type") {
        #[default] Flat = GL_2D, Deep = GL_3D, Colored = GL_3D_COLOR, Textured = GL_3D_COLOR_TEXTURE, Full = GL_4D_COLOR_TEXTURE,
    }
}

/// An array of the application's, which it must keep for as long as the mode lasts.
struct Report<T> {
    memory: Option<Out<T>>,
    capacity: usize,
    /// It goes on counting past the capacity.
    length: usize,
}

impl<T> Default for Report<T> {
    fn default() -> Self {
        Self { memory: None, capacity: 0, length: 0 }
    }
}

impl<T: Copy> Report<T> {
    fn extend(&mut self, values: &[T]) {
        for &value in values {
            if let Some(memory) = self.memory.filter(|_| self.length < self.capacity) {
                memory.set_at(self.length, value);
            }
            self.length += 1;
        }
    }

    /// Starts again, and returns `count` unless the array overflowed.
    fn finish(&mut self, count: usize) -> i32 {
        if std::mem::take(&mut self.length) > self.capacity { -1 } else { count as i32 }
    }
}

#[derive(Default)]
pub struct State {
    mode: RenderMode,
    selection: Report<u32>,
    names: Vec<u32>,
    /// The least and greatest depth hit since the names last changed.
    hit: Option<[f32; 2]>,
    hits: usize,
    feedback: Report<f32>,
    detail: Detail,
}

impl State {
    #[inline]
    pub fn is_active(&self) -> bool {
        self.mode != RenderMode::Render
    }

    pub fn selects(&self) -> bool {
        self.mode == RenderMode::Select
    }

    fn record_hit(&mut self) {
        let Some(depths) = self.hit.take() else { return };
        self.selection.extend(&[self.names.len() as u32]);
        self.selection.extend(&depths.map(|depth| (f64::from(depth) * f64::from(u32::MAX)).round() as u32));
        self.selection.extend(&self.names);
        self.hits += 1;
    }

    /// Reports a token, or a polygon's number of vertices.
    pub fn token(&mut self, token: u32) {
        if self.mode == RenderMode::Feedback {
            self.feedback.extend(&[token as f32]);
        }
    }

    pub fn vertex(&mut self, window: Vector, color: Vector, coordinates: Vector) {
        if self.mode == RenderMode::Select {
            let [least, greatest] = self.hit.unwrap_or([window[2]; 2]);
            self.hit = Some([least.min(window[2]), greatest.max(window[2])]);
            return;
        }
        let dimensions = 2 + usize::from(self.detail > Detail::Flat) + usize::from(self.detail == Detail::Full);
        self.feedback.extend(&window[..dimensions]);
        self.feedback.extend(if self.detail >= Detail::Colored { &color } else { &[] });
        self.feedback.extend(if self.detail >= Detail::Textured { &coordinates } else { &[] });
    }
}

state_table! {
    pub fn state(ctx) {
        RENDER_MODE => ctx.compat.render_mode.mode,
        NAME_STACK_DEPTH => ctx.compat.render_mode.names.len(),
        MAX_NAME_STACK_DEPTH => NAME_STACK_DEPTH,
        SELECTION_BUFFER_SIZE => ctx.compat.render_mode.selection.capacity,
        FEEDBACK_BUFFER_SIZE => ctx.compat.render_mode.feedback.capacity,
        FEEDBACK_BUFFER_TYPE => ctx.compat.render_mode.detail,
    }
}

/// The answers of `glGetPointerv`.
pub fn address(ctx: &Context, name: u32) -> Option<usize> {
    match name {
        gl::SELECTION_BUFFER_POINTER => Some(ctx.compat.render_mode.selection.memory.map_or(0, Out::address)),
        gl::FEEDBACK_BUFFER_POINTER => Some(ctx.compat.render_mode.feedback.memory.map_or(0, Out::address)),
        _ => None,
    }
}

#[doc(alias = "glRenderMode")]
pub fn set_mode(ctx: &mut Context, mode: RenderMode) -> Result<i32> {
    let state = &mut ctx.compat.render_mode;
    require(mode != RenderMode::Select || state.selection.memory.is_some(), InvalidOperation("no selection buffer"))?;
    require(mode != RenderMode::Feedback || state.feedback.memory.is_some(), InvalidOperation("no feedback buffer"))?;
    ctx.dirty |= Dirty::CHECKS;
    state.record_hit();
    state.names.clear();
    Ok(match std::mem::replace(&mut state.mode, mode) {
        RenderMode::Render => 0,
        RenderMode::Select => state.selection.finish(std::mem::take(&mut state.hits)),
        RenderMode::Feedback => state.feedback.finish(state.feedback.length),
    })
}

#[doc(alias = "glSelectBuffer")]
pub fn set_selection(ctx: &mut Context, capacity: usize, memory: Out<u32>) -> Result {
    require(ctx.compat.render_mode.mode != RenderMode::Select, InvalidOperation("selection is in progress"))?;
    ctx.compat.render_mode.selection = Report { memory: Some(memory), capacity, length: 0 };
    Ok(())
}

#[doc(alias = "glFeedbackBuffer")]
pub fn set_feedback(ctx: &mut Context, capacity: usize, detail: Detail, memory: Out<f32>) -> Result {
    require(ctx.compat.render_mode.mode != RenderMode::Feedback, InvalidOperation("feedback is in progress"))?;
    ctx.compat.render_mode.feedback = Report { memory: Some(memory), capacity, length: 0 };
    ctx.compat.render_mode.detail = detail;
    Ok(())
}

#[doc(alias = "glPassThrough")]
pub fn pass_through(ctx: &mut Context, marker: f32) {
    if ctx.compat.render_mode.mode == RenderMode::Feedback {
        ctx.compat.render_mode.feedback.extend(&[gl::PASS_THROUGH_TOKEN as f32, marker]);
    }
}

/// Changes the name stack, which only exists during selection.
fn change_names(ctx: &mut Context, change: impl FnOnce(&mut Vec<u32>) -> Result) -> Result {
    let state = &mut ctx.compat.render_mode;
    state.record_hit();
    if state.mode == RenderMode::Select { change(&mut state.names) } else { Ok(()) }
}

#[doc(alias = "glInitNames")]
pub fn clear_names(ctx: &mut Context) {
    ctx.compat.render_mode.record_hit();
    ctx.compat.render_mode.names.clear();
}

#[doc(alias = "glPushName")]
pub fn push_name(ctx: &mut Context, name: u32) -> Result {
    change_names(ctx, |names| {
        require(names.len() < NAME_STACK_DEPTH, StackOverflow("the name stack is full")).map(|()| names.push(name))
    })
}

#[doc(alias = "glPopName")]
pub fn pop_name(ctx: &mut Context) -> Result {
    change_names(ctx, |names| names.pop().map(drop).ok_or(StackUnderflow("the name stack is empty")))
}

#[doc(alias = "glLoadName")]
pub fn load_name(ctx: &mut Context, name: u32) -> Result {
    change_names(ctx, |names| {
        names.last_mut().map(|top| *top = name).ok_or(InvalidOperation("the name stack is empty"))
    })
}
