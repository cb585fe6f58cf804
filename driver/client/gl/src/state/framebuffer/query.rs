//! The draw framebuffer's component sizes, and the positions of samples.

use super::attachment::Attached;
use super::object::{DEPTH, STENCIL};
use crate::state::pixel::format::Part;
use crate::state::prelude::*;

/// The standard patterns of 2, 4, 8 and 16 samples, which devices use, in sixteenths of a pixel.
const SAMPLE_PATTERNS: [&[[u8; 2]]; 4] = [
    &[[12, 12], [4, 4]],
    &[[6, 2], [14, 6], [2, 10], [10, 14]],
    &[[9, 5], [7, 11], [13, 9], [5, 3], [3, 13], [1, 7], [11, 15], [15, 1]],
    &[
        [9, 9],
        [7, 5],
        [5, 10],
        [12, 7],
        [3, 6],
        [10, 13],
        [13, 11],
        [11, 3],
        [6, 14],
        [8, 1],
        [4, 2],
        [2, 12],
        [0, 8],
        [15, 4],
        [14, 15],
        [1, 0],
    ],
];

pub fn drawn(state: &GlState, part: Part) -> Option<Attached> {
    let framebuffer = state.framebuffers.draw.borrow();
    match part {
        Part::Depth => framebuffer.attached(DEPTH),
        Part::Stencil => framebuffer.attached(STENCIL),
        _ => framebuffer.outputs[0].into_iter().chain(0..DEPTH).find_map(|point| framebuffer.attached(point)),
    }
}

pub fn bits(state: &GlState, part: Part) -> u8 {
    drawn(state, part).map_or(0, |attached| attached.format.bits(part))
}

/// Where in its pixel one of so many samples lies.
pub fn sample_position(samples: u8, index: usize) -> Option<[f32; 2]> {
    let pattern = SAMPLE_PATTERNS.iter().find(|pattern| pattern.len() == usize::from(samples))?;
    Some(pattern.get(index)?.map(|sixteenths| f32::from(sixteenths) / 16.0))
}
