//! What the emitters and built-in uniforms must know of a draw whose coverage a shader computes.

use mgpipe_core::state::{DrawRange, Viewport};
use mgpipe_glsl::{Coverage, Shape};

use crate::state::framebuffer;
use crate::state::framebuffer::query::sample_position;
use crate::state::prelude::*;
use crate::state::vertex::stream::Stream;

/// What the emitters must know of the draw at hand. It is the default between draws.
#[derive(Clone, Copy, Default)]
pub struct Pass {
    pub key: Coverage,
    /// The one sample that is written, if the key moves it to the centre.
    pub sample: u8,
    /// How many primitives the device is given for each of GL's.
    pub parts: u32,
}

#[derive(Default)]
pub struct State {
    pub pass: Pass,
    pub read: Vec<u32>,
    pub edges: Vec<u32>,
    pub ranges: Vec<DrawRange>,
    pub stream: Stream,
}

/// The width that GL asks for, and the one that the device must draw.
pub fn line_widths(state: &GlState) -> [f32; 2] {
    let [thinnest, widest] = state.limits().line_width;
    let supported = |width: f32| width.max(thinnest).min(widest);
    let width = supported(state.line_width);
    match state.draws.coverage.pass.key.shape {
        // An aliased line is measured along its minor axis, and may lie half a pixel from the true one.
        Some(Shape::SmoothWideLines) => [width, supported(((width + 1.0) * std::f32::consts::SQRT_2).ceil() + 1.0)],
        Some(Shape::AliasedLines) => [0.0, 1.0].map(|more| supported(width.round().max(1.0) + more)),
        _ => [width; 2],
    }
}

/// Where in its pixel a sample of the draw framebuffer lies.
pub fn sample_location(state: &GlState, sample: usize) -> [f32; 2] {
    sample_position(framebuffer::facts(state).samples, sample).unwrap_or([0.5; 2])
}

/// Half a viewport's width and height, and then its centre.
pub fn viewport_transform(view: &Viewport) -> [f32; 4] {
    [view.width / 2.0, view.height / 2.0, view.x + view.width / 2.0, view.y + view.height / 2.0]
}
