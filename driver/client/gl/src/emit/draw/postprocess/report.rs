//! What selection and feedback learn of processed primitives.

use mgpipe_core::state::PolygonMode;

use super::assemble::{Primitives, vector};
use super::clip::{Clipper, Shape};
use crate::emit::prelude::*;

pub fn primitives(state: &mut GlState, primitives: &Primitives) {
    let record = &primitives.vertices.record;
    let (mut clipper, mut shape) = (Clipper::new(state, record), Shape::default());
    let (color, coordinates) = (record.find("gl_FrontColor"), record.find("gl_TexCoord"));
    let mode = &mut state.compat.render_mode;
    for primitive in primitives.iter() {
        clipper.gather(&primitives.vertices, primitive, &mut shape);
        clipper.clip(&mut shape);
        let face = (primitive.corners.len() > 2).then(|| clipper.face(&shape));
        if let Some(Some((side, _))) = face {
            clipper.choose_colors(&mut shape, side);
        }
        let mut report = |tokens: &[u32], first: usize, count: usize| {
            tokens.iter().for_each(|&token| mode.token(token));
            for vertex in (first..first + count).map(|index| shape.vertex(index)) {
                mode.vertex(clipper.window(vertex), vector(vertex, &color, 0), vector(vertex, &coordinates, 0));
            }
        };
        let line_token = |continues| if continues { gl::LINE_TOKEN } else { gl::LINE_RESET_TOKEN };
        let edges = (0..shape.len()).filter(|&edge| shape.edges[edge]);
        match (face, shape.len()) {
            (_, 0) | (Some(None), _) => {}
            (None, 1) => report(&[gl::POINT_TOKEN], 0, 1),
            (None, _) => report(&[line_token(primitive.continues)], 0, 2),
            (Some(Some((_, PolygonMode::Fill))), count) => report(&[gl::POLYGON_TOKEN, count as u32], 0, count),
            (Some(Some((_, PolygonMode::Point))), _) => edges.for_each(|edge| report(&[gl::POINT_TOKEN], edge, 1)),
            (Some(Some((_, PolygonMode::Line))), _) => {
                edges.enumerate().for_each(|(number, edge)| report(&[line_token(number > 0)], edge, 2));
            }
        }
    }
}
