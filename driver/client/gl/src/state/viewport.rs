//! The clip volume, viewports, depth ranges and scissor boxes.

use mgpipe_core::limits::VIEWPORTS;
use mgpipe_core::resource::Rectangle;
use mgpipe_core::state::Viewport;

use super::enable::Capability;
use super::raster::Origin;
use crate::prelude::*;
use crate::tracker;

pub const ARRAYS: Features = ext::ARB_viewport_array;

const CLIP_CONTROL: Features = ext::ARB_clip_control.or(ext::EXT_clip_control);

gl_enum! {
    #[derive(Default)]
    pub enum DepthMode ("unknown depth mode") {
        #[default]
        FromMinusOne = NEGATIVE_ONE_TO_ONE,
        FromZero = ZERO_TO_ONE,
    }
}

/// What `glClipControl` has changed.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Clip {
    pub is_flipped: bool,
    pub depth: DepthMode,
}

/// As it applies to the draw at hand. Bitmaps and pixel rectangles come in window coordinates.
#[inline]
pub fn clip(ctx: &Context) -> Clip {
    let clip = ctx.state.view.clip;
    if clip == Clip::default() || crate::compat::raster::vertex_stage(ctx).is_none() { clip } else { Clip::default() }
}

#[doc(alias = "glClipControl")]
pub fn set_clip(ctx: &mut Context, origin: u32, depth: DepthMode) -> Result {
    let is_flipped = ctx.parse::<Origin>(origin).or(Err(InvalidEnum("unknown origin")))? == Origin::UpperLeft;
    ctx.dirty.update(Dirty::PROGRAM | Dirty::RENDER_STATE, &mut ctx.state.view.clip, Clip { is_flipped, depth });
    Ok(())
}

#[derive(Clone)]
pub struct View {
    pub clip: Clip,
    pub viewports: [Viewport; VIEWPORTS],
    /// x, y, width and height.
    pub scissors: [[i32; 4]; VIEWPORTS],
    /// Whether a window has given them their first size.
    sized: bool,
}

impl Default for View {
    fn default() -> Self {
        let viewport = Viewport { far: 1.0, ..Default::default() };
        Self { clip: Clip::default(), viewports: [viewport; VIEWPORTS], scissors: [[0; 4]; VIEWPORTS], sized: false }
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

state_table! {
    fn limits(ctx) {
        MAX_VIEWPORT_DIMS => [ctx.limits().viewport_size; 2],
        CLIP_ORIGIN if CLIP_CONTROL => if ctx.state.view.clip.is_flipped { Origin::UpperLeft } else { Origin::LowerLeft },
        CLIP_DEPTH_MODE if CLIP_CONTROL => ctx.state.view.clip.depth,
        MAX_VIEWPORTS if ARRAYS => count(ctx),
        VIEWPORT_BOUNDS_RANGE if ARRAYS => bounds(ctx),
        VIEWPORT_SUBPIXEL_BITS if ARRAYS => 0,
        LAYER_PROVOKING_VERTEX | VIEWPORT_INDEX_PROVOKING_VERTEX if GL_3_2.or(ES_3_2) => gl::UNDEFINED_VERTEX,
    }
}

pub fn state(ctx: &Context, name: u32) -> Option<Value> {
    limits(ctx, name).or_else(|| each_state(ctx, name, 0)?)
}

/// Where a viewport may start.
fn bounds(ctx: &Context) -> [f32; 2] {
    let reach = 2.0 * ctx.limits().viewport_size as f32;
    [-reach, reach - 1.0]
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

fn unit_depth(depth: f32) -> f32 {
    if depth.is_nan() { 0.0 } else { depth.clamp(0.0, 1.0) }
}

#[doc(alias = "glDepthRange{,f}")]
pub fn set_depth_range(ctx: &mut Context, near: f32, far: f32) {
    let [near, far] = [near, far].map(unit_depth);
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

/// Checks that these viewports exist.
fn indices(ctx: &Context, first: usize, length: usize) -> Result<std::ops::Range<usize>> {
    require(first + length <= count(ctx), InvalidValue("there are fewer viewports")).map(|()| first..first + length)
}

#[doc(alias = "glViewportIndexedf{,v}")]
pub fn set_viewports(ctx: &mut Context, first: usize, values: &[f32]) -> Result {
    let (boxes, largest, [least, most]) = (values.as_chunks().0, ctx.limits().viewport_size as f32, bounds(ctx));
    let indices = indices(ctx, first, boxes.len())?;
    require(
        boxes.iter().all(|&[_, _, width, height]| width >= 0.0 && height >= 0.0),
        InvalidValue("a size is negative"),
    )?;
    for (view, &[x, y, width, height]) in ctx.state.view.viewports[indices].iter_mut().zip(boxes) {
        let ([x, y], [width, height]) =
            ([x, y].map(|it| it.max(least).min(most)), [width, height].map(|it| it.min(largest)));
        ctx.dirty.update(Dirty::VIEWPORTS, view, Viewport { x, y, width, height, ..*view });
    }
    Ok(())
}

#[doc(alias = "glViewportArrayv")]
pub fn set_viewport_array(ctx: &mut Context, first: usize, length: usize, values: In<f32>) -> Result {
    indices(ctx, first, length).and_then(|_| set_viewports(ctx, first, values.slice(4 * length)?))
}

#[doc(alias = "glScissorIndexed{,v}")]
pub fn set_scissors(ctx: &mut Context, first: usize, values: &[i32]) -> Result {
    let boxes = values.as_chunks().0;
    let indices = indices(ctx, first, boxes.len())?;
    require(boxes.iter().all(|&[_, _, width, height]| width >= 0 && height >= 0), InvalidValue("a size is negative"))?;
    ctx.state.view.scissors[indices].copy_from_slice(boxes);
    ctx.dirty |= Dirty::SCISSORS;
    Ok(())
}

#[doc(alias = "glScissorArrayv")]
pub fn set_scissor_array(ctx: &mut Context, first: usize, length: usize, values: In<i32>) -> Result {
    indices(ctx, first, length).and_then(|_| set_scissors(ctx, first, values.slice(4 * length)?))
}

#[doc(alias = "glDepthRangeIndexed")]
pub fn set_depth_ranges(ctx: &mut Context, first: usize, values: &[f64]) -> Result {
    let indices = indices(ctx, first, values.len() / 2)?;
    for (view, range) in ctx.state.view.viewports[indices].iter_mut().zip(values.as_chunks().0) {
        let [near, far] = range.map(|depth| unit_depth(depth as f32));
        ctx.dirty.update(Dirty::VIEWPORTS | Dirty::BUILT_INS, view, Viewport { near, far, ..*view });
    }
    Ok(())
}

#[doc(alias = "glDepthRangeArrayv")]
pub fn set_depth_range_array(ctx: &mut Context, first: usize, length: usize, values: In<f64>) -> Result {
    indices(ctx, first, length).and_then(|_| set_depth_ranges(ctx, first, values.slice(2 * length)?))
}
