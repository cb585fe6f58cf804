//! Antialiased polygons. Each edge brings its part of the interior and a margin outside it, so a polygon has no seams.

use rspirv::spirv::ExecutionMode;

use super::arithmetic::{Float, dot, normalize};
use super::expansion::{self, Layout, along, direction, distant};
use crate::compose::draft::Draft;

pub const VERTICES: u32 = 9;

/// The places of the edge's ends and the provoking vertex among the inputs.
const START: u32 = 1;
const END: u32 = 2;
const APEX: u32 = 5;

/// The furthest that a pixel's centre lies from a polygon that touches the pixel.
const MARGIN: f32 = std::f32::consts::FRAC_1_SQRT_2;

/// The points of a pixel that are tested form a Fibonacci lattice, which is about as even in every direction.
const TESTED: u8 = 34;
const LATTICE_STEP: u16 = 13;

pub fn expand(draft: &mut Draft, fragment: &Draft, distances: usize) {
    let input = ExecutionMode::InputTrianglesAdjacency;
    let layout = Layout { input, input_vertices: 6, output_vertices: VERTICES, provoking: APEX };
    expansion::define(draft, fragment, distances, layout, |emitter| {
        let points = [0, 1, 2, 3, 4, APEX].map(|vertex| emitter.point(vertex));
        let [before, start, end, after, _, apex] = points;
        let directions = [0, 1, 2, 3].map(|edge| direction(points[edge], points[edge + 1]));
        let edges = [0, 1, 2, 3].map(|edge| along(points[edge], points[edge + 1], directions[edge]));
        // 1 if the inside is on the left, and -1 if it is on the right.
        let side = (dot(edges[1], before) + dot(edges[1], after) + dot(edges[1], apex)).sign();
        let boundaries = [0, 1, 2, 3].map(|edge| {
            let inward = edges[edge].map(|term| term * side);
            // An edge of a concave or twisted polygon must not cut into the rest of it.
            let [spares_start, spares_end, spares_apex] =
                [start, end, apex].map(|point| dot(inward, point).above(point[2].abs() * -0.25));
            let has_length = dot(directions[edge], directions[edge]).above(0.5);
            (has_length & spares_start & spares_end & spares_apex).choose_each(inward, distant(emitter.code))
        });
        [APEX, START, END].into_iter().for_each(|vertex| emitter.vertex(vertex, None, &boundaries));
        emitter.end_strip();

        let outward = directions.map(|[x, y]| [y * side, -x * side]);
        // Two edges' margins meet on the bisector of their corner, and both stay outside the circle round it.
        let corner = |first: usize| {
            let bisector = normalize([0, 1].map(|axis| {
                outward[first][axis] + outward[first + 1][axis] + directions[first][axis] - directions[first + 1][axis]
            }));
            let reach = (dot(bisector, outward[1]) + 1.0).max(1.0);
            let shoulder = [0, 1].map(|axis| (bisector[axis] + outward[1][axis]) / reach);
            [bisector, shoulder].map(|offset| Some(offset.map(|axis| axis * MARGIN)))
        };
        let ([start_tip, start_shoulder], [end_tip, end_shoulder]) = (corner(0), corner(1));
        let margin = [
            (START, start_tip),
            (START, start_shoulder),
            (START, None),
            (END, end_shoulder),
            (END, None),
            (END, end_tip),
        ];
        margin.into_iter().for_each(|(vertex, offset)| emitter.vertex(vertex, offset, &boundaries));
    });
}

/// The share of the tested points that lie inside all four boundaries. Polygons that meet divide them exactly.
pub fn share(distances: [Float; 4]) -> Float {
    let gradients = distances.map(Float::gradient);
    let weight = |point: u8| {
        let cells = [point.into(), u16::from(point) * LATTICE_STEP % u16::from(TESTED)];
        // An uneven place in each cell keeps the points off the diagonals, where polygons often meet.
        let offset = [
            (f32::from(cells[0]) + 0.4) / f32::from(TESTED) - 0.5,
            (f32::from(cells[1]) + 0.55) / f32::from(TESTED) - 0.5,
        ];
        let [a, b, c, d] = [0, 1, 2, 3].map(|edge| distances[edge] + dot(gradients[edge], offset));
        a.min(b).min(c.min(d)).above(0.0).choose(1.0, 0.0)
    };
    (1..TESTED).fold(weight(0), |count, point| count + weight(point)) / f32::from(TESTED)
}
