//! `glMaterial` between the vertices of one primitive.
//!
//! Ten more attributes would not fit beside the others, so such vertices are lit here, and drawn with their colours. A
//! vertex shader sees the change only after `glEnd`, as section 12.2.2 of the compatibility profile allows.

use super::immediate::Vertices;
use super::lighting::{Material, Property, tracks_color};
use super::math::Vector;
use super::software;
use crate::state::prelude::*;
use crate::state::vertex::attribute;

/// By side, the attributes that take the primary and the secondary colour. Fixed function reads no generic ones.
pub const COLORS: [[usize; 2]; 2] = [[attribute::COLOR, attribute::SECONDARY_COLOR], [1, 2]];

pub struct Change {
    /// The first vertex that has the new value.
    pub vertex: usize,
    pub side: usize,
    pub property: Property,
    pub value: Vector,
}

/// What has happened to the materials since the first vertex of the open primitive.
pub struct Changes {
    pub first: [Material; 2],
    pub later: Vec<Change>,
}

impl Changes {
    pub fn new(first: [Material; 2]) -> Self {
        Self { first, later: Vec::new() }
    }

    pub fn light(&self, state: &GlState, vertices: &mut Vertices) {
        let (sides, current) = (1 + usize::from(state.compat.lighting.two_sided), &state.vertices.current.bits);
        for &index in [attribute::NORMAL].iter().chain(COLORS[..sides].as_flattened()) {
            if !vertices.has(index) {
                vertices.widen(index, current[index]);
            }
        }
        let [normal, color] = [attribute::NORMAL, attribute::COLOR].map(|index| vertices.place(index));
        let (targets, width) = (COLORS.map(|colors| colors.map(|index| vertices.place(index))), vertices.width());
        let (model_view, to_eye) = (&state.compat.matrices.model_view.top, software::normal_transform(state));
        let (mut materials, mut changes) = (self.first, self.later.iter().peekable());
        for (vertex, values) in vertices.values.chunks_mut(width).enumerate() {
            while let Some(change) = changes.next_if(|change| change.vertex <= vertex) {
                materials[change.side][change.property as usize] = change.value;
            }
            let [position, normal, color] = [0, normal, color].map(|place| values[place].map(f32::from_bits));
            let (eye, normal) = (model_view * position, to_eye(normal));
            for (side, normal) in [normal, normal.map(|axis| -axis)].into_iter().enumerate().take(sides) {
                let material = |it| if tracks_color(state, side, it) { color } else { materials[side][it as usize] };
                for (place, lit) in targets[side].into_iter().zip(software::light(state, eye, normal, material)) {
                    values[place] = lit.map(f32::to_bits);
                }
            }
        }
    }
}
