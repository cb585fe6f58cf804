//! Evaluators' maps and grids, and the Bézier curves and surfaces that they define.

use std::array::from_fn;

use mgpipe_core::state::VertexMode;

use super::math::Vector;
use crate::state::vertex::attribute;
use crate::state::vertex::convert::{Component, gather};

pub const MAX_ORDER: usize = 30;

/// In the order of their names from `GL_MAP1_COLOR_4`: the attribute that each map sets, and its first control point.
pub const TARGETS: [(usize, &[f32]); 9] = [
    (attribute::COLOR, &[1.0; 4]),
    (attribute::INDEX, &[1.0]),
    (attribute::NORMAL, &[0.0, 0.0, 1.0]),
    (attribute::TEXTURE, &[0.0]),
    (attribute::TEXTURE, &[0.0; 2]),
    (attribute::TEXTURE, &[0.0; 3]),
    (attribute::TEXTURE, &[0.0, 0.0, 0.0, 1.0]),
    (0, &[0.0; 3]),
    (0, &[0.0, 0.0, 0.0, 1.0]),
];

/// A curve is a surface whose second order is one.
pub struct Map {
    pub domains: [[f32; 2]; 2],
    pub orders: [usize; 2],
    /// The second parameter varies fastest.
    pub points: Vec<Vector>,
}

/// One direction of a grid.
#[derive(Clone, Copy)]
pub struct Axis {
    pub segments: i32,
    pub domain: [f32; 2],
}

impl Axis {
    pub fn at(self, step: i32) -> f32 {
        let [start, end] = self.domain;
        if step == self.segments { end } else { start + step as f32 * (end - start) / self.segments as f32 }
    }
}

pub struct State {
    /// The curves, and the surfaces.
    pub maps: [[Map; TARGETS.len()]; 2],
    /// The curves' axis, and the surfaces' two.
    pub grid: [Axis; 3],
}

pub fn widen<T: Component>(values: &[T]) -> Vector {
    gather(values, VertexMode::Converted).map(f32::from_bits)
}

impl Default for State {
    fn default() -> Self {
        let map = |(_, point)| Map { domains: [[0.0, 1.0]; 2], orders: [1; 2], points: vec![widen::<f32>(point)] };
        Self { maps: from_fn(|_| TARGETS.map(map)), grid: [Axis { segments: 1, domain: [0.0, 1.0] }; 3] }
    }
}

/// A curve's point and the direction of its derivative, by de Casteljau's construction.
fn casteljau(points: impl Iterator<Item = Vector>, share: f32) -> [Vector; 2] {
    let (mut points, mut slope) = (points.collect::<heapless::Vec<Vector, MAX_ORDER>>(), [0.0; 4]);
    for index in (1..points.len()).rev().flat_map(|round| 0..round) {
        slope = from_fn(|i| points[index + 1][i] - points[index][i]);
        points[index] = from_fn(|i| points[index][i] + slope[i] * share);
    }
    [points[0], slope]
}

impl Map {
    /// The value, and its slopes along both parameters.
    pub fn evaluate(&self, at: [f32; 2]) -> [Vector; 3] {
        let [u, v] =
            [0, 1].map(|axis| (at[axis] - self.domains[axis][0]) / (self.domains[axis][1] - self.domains[axis][0]));
        let rows =
            |part: usize| self.points.chunks(self.orders[1]).map(move |row| casteljau(row.iter().copied(), v)[part]);
        let [value, along_u] = casteljau(rows(0), u);
        [value, along_u, casteljau(rows(1), u)[0]]
    }
}
