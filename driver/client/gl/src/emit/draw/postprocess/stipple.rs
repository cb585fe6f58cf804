//! Line stipple. Lines stay whole, and each tells the fragment stage where in the pattern its pixels lie.

use super::clip::{Clipper, Shape};
use crate::emit::prelude::*;
use crate::state::enable::Capability;
use crate::state::framebuffer;

/// What keeps every fragment, in the terms of [`mgpipe_glsl::Record::STIPPLE`].
pub const SOLID: [f32; 4] = [0.0, 0.0, 0.0, u16::MAX as f32];
/// Devices snap vertices to about this fraction of a pixel.
const SUBPIXELS: f64 = 256.0;

pub fn applies(state: &GlState) -> bool {
    state.enabled(Capability::LineStipple) && state.compat.stipple.line.0 != u16::MAX
}

pub struct Stipple {
    pattern: u16,
    factor: f64,
    /// Antialiased and multisampled lines are measured along their length, and others in fragments.
    is_by_length: bool,
    counter: f64,
}

/// Along `axis`, the centre of the first pixel whose diamond a line from `point` leaves, going the way of `sign`.
fn first_centre(point: [f64; 2], axis: usize, sign: f64) -> f64 {
    let centre = point.map(|value| value.floor() + 0.5);
    let is_in_diamond = (point[0] - centre[0]).abs() + (point[1] - centre[1]).abs() < 0.5;
    if is_in_diamond || (centre[axis] - point[axis]) * sign >= 0.0 { centre[axis] } else { centre[axis] + sign }
}

impl Stipple {
    pub fn new(state: &GlState) -> Self {
        let (pattern, factor) = state.compat.stipple.line;
        let is_multisampled = state.enabled(Capability::Multisample) && framebuffer::facts(state).samples > 1;
        let is_by_length = is_multisampled || state.enabled(Capability::LineSmooth);
        Self { pattern, factor: factor.into(), is_by_length, counter: 0.0 }
    }

    pub fn reset(&mut self) {
        self.counter = 0.0;
    }

    /// Advances the counter along the edge that starts at a vertex of `shape`, and describes that edge's stipple.
    pub fn advance(&mut self, clipper: &Clipper, shape: &Shape, edge: usize) -> [f32; 4] {
        let [start, end] = [edge, edge + 1].map(|index| {
            let [x, y, ..] = clipper.window(shape.vertex(index));
            [x, y].map(|value| (f64::from(value) * SUBPIXELS).round() / SUBPIXELS)
        });
        let step = [end[0] - start[0], end[1] - start[1]];
        let (direction, origin, length) = if self.is_by_length {
            let length = step[0].hypot(step[1]);
            let direction = step.map(|part| part / length);
            (direction, direction[0] * start[0] + direction[1] * start[1], length)
        } else {
            let axis = usize::from(step[1].abs() > step[0].abs());
            let sign = step[axis].signum();
            let [first, beyond] = [start, end].map(|point| sign * first_centre(point, axis, sign));
            ([0, 1].map(|each| if each == axis { sign } else { 0.0 }), first - 0.5, (beyond - first).max(0.0))
        };
        if !(origin + length).is_finite() {
            return SOLID;
        }
        let period = 16.0 * self.factor;
        let [a, b, c] = [direction[0], direction[1], (self.counter - origin).rem_euclid(period)];
        self.counter = (self.counter + length) % period;
        [a / self.factor, b / self.factor, c / self.factor, self.pattern.into()].map(|value| value as f32)
    }
}
