//! Viewports, depth ranges and scissor boxes.

use mgpipe_core::limits::VIEWPORTS;
use mgpipe_core::resource::Rectangle;
use mgpipe_core::state::Viewport;

use super::enable::Capability;
use crate::prelude::*;
use crate::tracker;

const ARRAYS: Features = GL_4_1;

#[derive(Clone)]
pub struct View {
    pub viewports: [Viewport; VIEWPORTS],
    /// x, y, width and height.
    pub scissors: [[i32; 4]; VIEWPORTS],
    /// Whether a window has given them their first size.
    sized: bool,
}

impl Default for View {
    fn default() -> Self {
        let viewport = Viewport { far: 1.0, ..Default::default() };
        Self { viewports: [viewport; VIEWPORTS], scissors: [[0; 4]; VIEWPORTS], sized: false }
    }
}

/// `GL_MAX_VIEWPORTS`.
pub fn count(ctx: &Context) -> usize {
    if ctx.has(ARRAYS) { (ctx.limits().viewports as usize).min(VIEWPORTS) } else { 1 }
}

/// The first window that a context draws to sets its viewport and scissor box.
pub fn adopt_window_size(ctx: &mut Context) {
    let Some(size) = ctx.draw_window.as_ref().map(|window| window.borrow().size) else { return };
    if !std::mem::replace(&mut ctx.state.view.sized, true) {
        set_viewport(ctx, 0, 0, size[0], size[1]);
        set_scissor(ctx, 0, 0, size[0], size[1]);
    }
}

fn viewport(ctx: &Context, index: usize) -> Option<&Viewport> {
    ctx.state.view.viewports[..count(ctx)].get(index)
}

state_table! {
    fn each_state(ctx, index) {
        VIEWPORT => viewport(ctx, index).map(|view| [view.x, view.y, view.width, view.height]),
        DEPTH_RANGE => viewport(ctx, index).map(|view| Value::normalized(&[view.near, view.far])),
        SCISSOR_BOX => viewport(ctx, index).map(|_| ctx.state.view.scissors[index]),
    }
}

pub fn state(ctx: &Context, name: u32) -> Option<Value> {
    if name == gl::MAX_VIEWPORT_DIMS { Some([ctx.limits().viewport_size; 2].into()) } else { each_state(ctx, name, 0)? }
}

pub fn indexed_state(ctx: &Context, name: u32, index: usize) -> Option<Option<Value>> {
    each_state(ctx, name, index).filter(|_| ctx.has(ARRAYS))
}

#[doc(alias = "glViewport")]
pub fn choose_viewport(ctx: &mut Context, x: i32, y: i32, width: u32, height: u32) {
    if (x, y) == (0, 0) {
        crate::shell::notice_viewport(ctx, [width, height]);
    }
    set_viewport(ctx, x, y, width, height);
}

pub fn set_viewport(ctx: &mut Context, x: i32, y: i32, width: u32, height: u32) {
    let (largest, count) = (ctx.limits().viewport_size, count(ctx));
    let (x, y, width, height) = (x as f32, y as f32, width.min(largest) as f32, height.min(largest) as f32);
    for view in &mut ctx.state.view.viewports[..count] {
        ctx.dirty.update(Dirty::VIEWPORTS, view, Viewport { x, y, width, height, ..*view });
    }
}

#[doc(alias = "glDepthRange{,f}")]
pub fn set_depth_range(ctx: &mut Context, near: f32, far: f32) {
    let [near, far] = [near, far].map(|depth| if depth.is_nan() { 0.0 } else { depth.clamp(0.0, 1.0) });
    let count = count(ctx);
    for view in &mut ctx.state.view.viewports[..count] {
        ctx.dirty.update(Dirty::VIEWPORTS | Dirty::BUILT_INS, view, Viewport { near, far, ..*view });
    }
}

#[doc(alias = "glScissor")]
pub fn set_scissor(ctx: &mut Context, x: i32, y: i32, width: u32, height: u32) {
    let count = count(ctx);
    for scissor in &mut ctx.state.view.scissors[..count] {
        ctx.dirty.update(Dirty::SCISSORS, scissor, [x, y, width as i32, height as i32]);
    }
}

/// What the scissor test of one viewport lets through.
pub fn scissor(ctx: &Context, index: usize) -> Rectangle {
    if ctx.enabled_mask(Capability::ScissorTest) >> index & 1 == 0 {
        return Rectangle::EVERYTHING;
    }
    let [x, y, width, height] = ctx.state.view.scissors[index];
    let span =
        |start: i32, length: i32| (start.max(0) as u32, (start.saturating_add(length).max(0) - start.max(0)) as u32);
    let ((x, width), (y, height)) = (span(x, width), span(y, height));
    Rectangle { x, y, width, height }
}

pub fn emit_viewports(ctx: &mut Context) -> Result {
    let (mut viewports, count) = (ctx.state.view.viewports, count(ctx));
    // A viewport that starts this far out covers no pixel, and devices accept none further.
    let bound = ctx.limits().viewport_size as f32;
    for view in &mut viewports[..count] {
        (view.x, view.y) = (view.x.clamp(-bound, bound - 1.0), view.y.clamp(-bound, bound - 1.0));
    }
    tracker::set_viewports(ctx, &viewports[..count]);
    Ok(())
}

pub fn emit_scissors(ctx: &mut Context) -> Result {
    let (mut scissors, count) = ([Rectangle::EVERYTHING; VIEWPORTS], count(ctx));
    (0..count).for_each(|index| scissors[index] = scissor(ctx, index));
    tracker::set_scissors(ctx, &scissors[..count]);
    Ok(())
}
