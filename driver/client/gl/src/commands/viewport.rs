//! Sets and queries the clip volume, viewports, depth ranges and scissor boxes.

use mgpipe_core::state::Viewport;

use crate::emit::prelude::*;
use crate::emit::window;
use crate::state::raster::Origin;
use crate::state::viewport::{ARRAYS, Clip, DepthMode, count};

const CLIP_CONTROL: Features = ext::ARB_clip_control.or(ext::EXT_clip_control);

#[doc(alias = "glClipControl")]
pub fn set_clip(state: &mut GlState, origin: u32, depth: DepthMode) -> Result {
    let is_flipped = state.parse::<Origin>(origin).or(Err(InvalidEnum("unknown origin")))? == Origin::UpperLeft;
    state.dirty.update(Dirty::PROGRAM | Dirty::RENDER_STATE, &mut state.view.clip, Clip { is_flipped, depth });
    Ok(())
}

/// The first window that a context draws to sets its viewport and scissor box.
pub fn adopt_window_size(state: &mut GlState) {
    let Some(size) = state.draw_window.as_ref().map(|window| window.borrow().size) else { return };
    if !std::mem::replace(&mut state.view.sized, true) {
        set_viewport(state, 0, 0, size[0], size[1]);
        set_scissor(state, 0, 0, size[0], size[1]);
    }
}

fn viewport(state: &GlState, index: usize) -> Option<&Viewport> {
    state.view.viewports[..count(state)].get(index)
}

state_table! {
    fn each_state(state, index) {
        VIEWPORT => viewport(state, index).map(|view| [view.x, view.y, view.width, view.height]),
        DEPTH_RANGE => viewport(state, index).map(|view| Value::normalized(&[view.near, view.far])),
        SCISSOR_BOX => viewport(state, index).map(|_| state.view.scissors[index]),
    }
}

state_table! {
    fn limits(state) {
        MAX_VIEWPORT_DIMS => [state.limits().viewport_size; 2],
        CLIP_ORIGIN if CLIP_CONTROL => if state.view.clip.is_flipped { Origin::UpperLeft } else { Origin::LowerLeft },
        CLIP_DEPTH_MODE if CLIP_CONTROL => state.view.clip.depth,
        MAX_VIEWPORTS if ARRAYS => count(state),
        VIEWPORT_BOUNDS_RANGE if ARRAYS => bounds(state),
        VIEWPORT_SUBPIXEL_BITS if ARRAYS => 0,
        LAYER_PROVOKING_VERTEX | VIEWPORT_INDEX_PROVOKING_VERTEX if GL_3_2.or(ES_3_2) => gl::UNDEFINED_VERTEX,
    }
}

pub fn get_value(state: &GlState, name: u32) -> Option<Value> {
    limits(state, name).or_else(|| each_state(state, name, 0)?)
}

/// Where a viewport may start.
fn bounds(state: &GlState) -> [f32; 2] {
    let reach = 2.0 * state.limits().viewport_size as f32;
    [-reach, reach - 1.0]
}

pub fn get_indexed_value(state: &GlState, name: u32, index: usize) -> Option<Option<Value>> {
    each_state(state, name, index).filter(|_| state.has(ARRAYS))
}

#[doc(alias = "glViewport")]
pub fn choose_viewport(ctx: &mut Context, x: i32, y: i32, width: u32, height: u32) {
    if (x, y) == (0, 0) {
        window::notice_viewport(ctx, [width, height]);
    }
    set_viewport(&mut ctx.state, x, y, width, height);
}

fn set_viewport(state: &mut GlState, x: i32, y: i32, width: u32, height: u32) {
    let (largest, count) = (state.limits().viewport_size, count(state));
    let (x, y, width, height) = (x as f32, y as f32, width.min(largest) as f32, height.min(largest) as f32);
    for view in &mut state.view.viewports[..count] {
        state.dirty.update(Dirty::VIEWPORTS, view, Viewport { x, y, width, height, ..*view });
    }
}

fn unit_depth(depth: f32) -> f32 {
    if depth.is_nan() { 0.0 } else { depth.clamp(0.0, 1.0) }
}

#[doc(alias = "glDepthRange{,f}")]
pub fn set_depth_range(state: &mut GlState, near: f32, far: f32) {
    let [near, far] = [near, far].map(unit_depth);
    let count = count(state);
    for view in &mut state.view.viewports[..count] {
        state.dirty.update(Dirty::VIEWPORTS | Dirty::BUILT_INS, view, Viewport { near, far, ..*view });
    }
}

#[doc(alias = "glScissor")]
pub fn set_scissor(state: &mut GlState, x: i32, y: i32, width: u32, height: u32) {
    let count = count(state);
    for scissor in &mut state.view.scissors[..count] {
        state.dirty.update(Dirty::SCISSORS, scissor, [x, y, width as i32, height as i32]);
    }
}

/// Checks that these viewports exist.
fn indices(state: &GlState, first: usize, length: usize) -> Result<std::ops::Range<usize>> {
    require(first + length <= count(state), InvalidValue("there are fewer viewports")).map(|()| first..first + length)
}

#[doc(alias = "glViewportIndexedf{,v}")]
pub fn set_viewports(state: &mut GlState, first: usize, values: &[f32]) -> Result {
    let (boxes, largest, [least, most]) = (values.as_chunks().0, state.limits().viewport_size as f32, bounds(state));
    let indices = indices(state, first, boxes.len())?;
    require(
        boxes.iter().all(|&[_, _, width, height]| width >= 0.0 && height >= 0.0),
        InvalidValue("a size is negative"),
    )?;
    for (view, &[x, y, width, height]) in state.view.viewports[indices].iter_mut().zip(boxes) {
        let ([x, y], [width, height]) =
            ([x, y].map(|it| it.max(least).min(most)), [width, height].map(|it| it.min(largest)));
        state.dirty.update(Dirty::VIEWPORTS, view, Viewport { x, y, width, height, ..*view });
    }
    Ok(())
}

#[doc(alias = "glViewportArrayv")]
pub fn set_viewport_array(state: &mut GlState, first: usize, length: usize, values: In<f32>) -> Result {
    indices(state, first, length).and_then(|_| set_viewports(state, first, &values.elements(4 * length)?))
}

#[doc(alias = "glScissorIndexed{,v}")]
pub fn set_scissors(state: &mut GlState, first: usize, values: &[i32]) -> Result {
    let boxes = values.as_chunks().0;
    let indices = indices(state, first, boxes.len())?;
    require(boxes.iter().all(|&[_, _, width, height]| width >= 0 && height >= 0), InvalidValue("a size is negative"))?;
    state.view.scissors[indices].copy_from_slice(boxes);
    state.dirty |= Dirty::SCISSORS;
    Ok(())
}

#[doc(alias = "glScissorArrayv")]
pub fn set_scissor_array(state: &mut GlState, first: usize, length: usize, values: In<i32>) -> Result {
    indices(state, first, length).and_then(|_| set_scissors(state, first, &values.elements(4 * length)?))
}

fn set_depth_ranges<T: Copy + Into<f64>>(state: &mut GlState, first: usize, values: &[T]) -> Result {
    let indices = indices(state, first, values.len() / 2)?;
    for (view, range) in state.view.viewports[indices].iter_mut().zip(values.as_chunks().0) {
        let [near, far] = range.map(|depth| unit_depth(depth.into() as f32));
        state.dirty.update(Dirty::VIEWPORTS | Dirty::BUILT_INS, view, Viewport { near, far, ..*view });
    }
    Ok(())
}

#[doc(alias = "glDepthRangeIndexed")]
pub fn set_indexed_depth_range(state: &mut GlState, index: usize, range: &[f64]) -> Result {
    set_depth_ranges(state, index, range)
}

#[doc(alias = "glDepthRangeIndexedfOES")]
pub fn set_indexed_float_depth_range(state: &mut GlState, index: usize, range: &[f32]) -> Result {
    set_depth_ranges(state, index, range)
}

#[doc(alias = "glDepthRangeArrayfvOES")]
pub fn set_float_depth_range_array(state: &mut GlState, first: usize, length: usize, values: In<f32>) -> Result {
    indices(state, first, length).and_then(|_| set_depth_ranges(state, first, &values.elements(2 * length)?))
}

#[doc(alias = "glDepthRangeArrayv")]
pub fn set_depth_range_array(state: &mut GlState, first: usize, length: usize, values: In<f64>) -> Result {
    indices(state, first, length).and_then(|_| set_depth_ranges(state, first, &values.elements(2 * length)?))
}
