//! Which colour buffers are drawn to and read from.

use mgpipe_core::limits::COLOR_ATTACHMENTS;

use super::attachment::points;
use super::{Target, bound};
use crate::emit::prelude::*;
use crate::emit::window;
use crate::state::fragment::draw_buffer_count;
use crate::state::framebuffer::attachment::Attachment;
use crate::state::framebuffer::object::{BACK, FRONT, Framebuffer};

const ABSENT: Error = InvalidOperation("the framebuffer has no such buffer");

/// The points that a colour buffer's name stands for: none, one, or both of a window's.
fn color_points(state: &GlState, framebuffer: &Framebuffer, name: u32) -> Result<[Option<usize>; 2]> {
    let [back, front] = match name {
        gl::NONE => return Ok([None; 2]),
        gl::COLOR_ATTACHMENT0..=gl::COLOR_ATTACHMENT31 => {
            require(!framebuffer.is_default, ABSENT)?;
            return Ok([Some(*points(state, name)?.start()), None]);
        }
        gl::BACK if state.has(ES) => return require(framebuffer.is_default, ABSENT).map(|()| [Some(BACK), None]),
        _ if state.has(ES) => return Err(InvalidEnum("unknown colour buffer")),
        gl::BACK | gl::BACK_LEFT => [true, false],
        gl::FRONT | gl::FRONT_LEFT => [false, true],
        gl::LEFT | gl::FRONT_AND_BACK => [true, true],
        gl::RIGHT | gl::FRONT_RIGHT | gl::BACK_RIGHT => [false, false],
        gl::AUX0..=gl::AUX3 if state.has(COMPAT) => [false, false],
        _ => return Err(InvalidEnum("unknown colour buffer")),
    };
    let has_back = !framebuffer.attachments[BACK].as_ref().is_some_and(Attachment::is_visible);
    match [back && has_back, front] {
        _ if !framebuffer.is_default => Err(ABSENT),
        [true, true] => Ok([Some(BACK), Some(FRONT)]),
        [true, false] => Ok([Some(BACK), None]),
        [false, true] => Ok([Some(FRONT), None]),
        [false, false] => Err(ABSENT),
    }
}

fn set_outputs(dirty: &mut Dirty, framebuffer: &mut Framebuffer, names: &[u32], points: &[Option<usize>]) {
    let names = std::array::from_fn(|index| names.get(index).copied().unwrap_or(gl::NONE));
    dirty.update(Dirty::FRAMEBUFFER, &mut framebuffer.draw_buffers, names);
    let outputs = std::array::from_fn(|index| points.get(index).copied().flatten());
    dirty.update(Dirty::FRAMEBUFFER, &mut framebuffer.outputs, outputs);
}

/// Where a name stands for both of a window's buffers, the second takes output 1, where shaders repeat output 0.
pub fn set_draw_buffer(state: &mut GlState, framebuffer: &Object<Framebuffer>, name: u32) -> Result {
    let mut framebuffer = framebuffer.borrow_mut();
    color_points(state, &framebuffer, name)
        .map(|points| set_outputs(&mut state.dirty, &mut framebuffer, &[name], &points))
}

pub fn set_draw_buffers(state: &mut GlState, framebuffer: &Object<Framebuffer>, names: &[u32]) -> Result {
    let mut framebuffer = framebuffer.borrow_mut();
    require(names.len() <= draw_buffer_count(state), InvalidValue("the count exceeds GL_MAX_DRAW_BUFFERS"))?;
    let is_one_for_window = names.len() == 1 || !framebuffer.is_default || !state.has(ES);
    require(is_one_for_window, InvalidOperation("the default framebuffer takes one buffer"))?;
    let mut points = [None; COLOR_ATTACHMENTS];
    for (index, &name) in names.iter().enumerate() {
        let is_back_among_others = name == gl::BACK && state.has(DESKTOP) && names.len() > 1;
        require(!is_back_among_others || !state.has(GL_4_5), InvalidOperation("GL_BACK must be the only buffer"))?;
        let is_several = is_back_among_others || matches!(name, gl::FRONT | gl::LEFT | gl::RIGHT | gl::FRONT_AND_BACK);
        require(!is_several, InvalidEnum("the name stands for several buffers"))?;
        let [point, _] = color_points(state, &framebuffer, name)?;
        require(point.is_none() || !points.contains(&point), InvalidOperation("a buffer is named twice"))?;
        let is_in_place = framebuffer.is_default || point.is_none_or(|point| point == index);
        require(is_in_place || !state.has(ES), InvalidOperation("each output goes only to the buffer of its number"))?;
        points[index] = point;
    }
    set_outputs(&mut state.dirty, &mut framebuffer, names, &points);
    Ok(())
}

pub fn set_read_buffer(state: &GlState, framebuffer: &Object<Framebuffer>, name: u32) -> Result {
    let mut framebuffer = framebuffer.borrow_mut();
    let [first, second] = color_points(state, &framebuffer, name)?;
    (framebuffer.read_buffer, framebuffer.input) = (name, second.or(first));
    Ok(())
}

/// Changes which of a framebuffer's buffers are chosen, and readies them.
pub fn choose(
    ctx: &mut Context,
    framebuffer: Object<Framebuffer>,
    set: impl FnOnce(&mut GlState, &Object<Framebuffer>) -> Result,
) -> Result {
    set(&mut ctx.state, &framebuffer)?;
    window::notice_buffers(ctx, framebuffer);
    Ok(())
}

#[doc(alias = "glDrawBuffer")]
pub fn draw_buffer(ctx: &mut Context, name: u32) -> Result {
    choose(ctx, bound(&ctx.state, Target::Draw), |state, framebuffer| set_draw_buffer(state, framebuffer, name))
}

#[doc(alias = "glDrawBuffers{,NV}")]
pub fn draw_buffers(ctx: &mut Context, names: &[u32]) -> Result {
    choose(ctx, bound(&ctx.state, Target::Draw), |state, framebuffer| set_draw_buffers(state, framebuffer, names))
}

#[doc(alias = "glReadBuffer{,NV}")]
pub fn read_buffer(ctx: &mut Context, name: u32) -> Result {
    choose(ctx, bound(&ctx.state, Target::Read), |state, framebuffer| set_read_buffer(state, framebuffer, name))
}
