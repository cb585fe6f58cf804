//! The clip volume, viewports and scissor boxes.

use mgpipe_core::limits::VIEWPORTS;
use mgpipe_core::resource::Rectangle;
use mgpipe_core::state::Viewport;

use super::enable::Capability;
use crate::state::prelude::*;

pub const ARRAYS: Features = ext::ARB_viewport_array.or(ext::OES_viewport_array);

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

#[derive(Clone)]
pub struct View {
    pub clip: Clip,
    pub viewports: [Viewport; VIEWPORTS],
    /// x, y, width and height.
    pub scissors: [[i32; 4]; VIEWPORTS],
    /// Whether a window has given them their first size.
    pub sized: bool,
}

impl Default for View {
    fn default() -> Self {
        let viewport = Viewport { far: 1.0, ..Default::default() };
        Self { clip: Clip::default(), viewports: [viewport; VIEWPORTS], scissors: [[0; 4]; VIEWPORTS], sized: false }
    }
}

/// `GL_MAX_VIEWPORTS`.
pub fn count(state: &GlState) -> usize {
    if state.has(ARRAYS) { VIEWPORTS } else { 1 }
}

/// What the scissor test of one viewport lets through.
pub fn scissor(state: &GlState, index: usize) -> Rectangle {
    if state.enabled_mask(Capability::ScissorTest) >> index & 1 == 0 {
        return Rectangle::EVERYTHING;
    }
    let [x, y, width, height] = state.view.scissors[index];
    let span =
        |start: i32, length: i32| (start.max(0) as u32, (start.saturating_add(length).max(0) - start.max(0)) as u32);
    let ((x, width), (y, height)) = (span(x, width), span(y, height));
    Rectangle { x, y, width, height }
}

/// The clip volume of the draw at hand. Bitmaps and pixel rectangles come in window coordinates.
#[inline]
pub fn clip(state: &GlState) -> Clip {
    let clip = state.view.clip;
    if clip == Clip::default() || state.compat.raster.vertex_stage().is_none() { clip } else { Clip::default() }
}
