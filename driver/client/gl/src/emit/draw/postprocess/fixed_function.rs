//! Fixed function's processed vertices, which need no device.

use std::rc::Rc;

use mgpipe_glsl::{Record, Variation};

use super::assemble::{self, Vertices};
use crate::emit::compat::arrays;
use crate::emit::prelude::*;
use crate::state::compat::COORDINATE_SETS;
use crate::state::compat::fragment::{FogDistance, FogSource};
use crate::state::compat::math::{Vector, dot, xyz};
use crate::state::compat::software::{self, Attributes};
use crate::state::draw::polygon;

fn record() -> Rc<Record> {
    let mut record = Record::default();
    for name in ["gl_FrontColor", "gl_FrontSecondaryColor", "gl_BackColor", "gl_BackSecondaryColor"] {
        record.push(name, 4, Variation::Shaded);
    }
    let others =
        [("gl_TexCoord", 4 * COORDINATE_SETS), ("gl_Position", 4), ("gl_ClipVertex", 4), ("gl_FogFragCoord", 1)];
    others.into_iter().for_each(|(name, words)| record.push(name, words, Variation::Perspective));
    Rc::new(record)
}

fn with_room(state: &GlState, count: usize) -> Result<Vertices> {
    Vertices::new(Rc::clone(state.draws.postprocess.fixed_function.get_or_init(record)), count)
}

fn push(state: &GlState, vertices: &mut Vertices, attributes: &Attributes) {
    let software::Vertex { clip, eye, colors, coordinates, fog } = software::process(state, attributes, 0);
    let back =
        if polygon::has_two_sided_color(state) { software::process(state, attributes, 1).colors } else { colors };
    let fog = match (state.compat.fog.source, state.compat.fog.distance) {
        (FogSource::Depth, FogDistance::Radial) => dot(xyz(eye), xyz(eye)).sqrt(),
        (FogSource::Depth, FogDistance::Planar) => eye[2],
        _ => fog,
    };
    let vectors = colors.into_iter().chain(back).chain(coordinates).chain([clip, eye, [fog; 4]]);
    vertices.words.extend(vectors.flatten().map(f32::to_bits));
}

/// Each vertex of [`assemble::in_order`], for one instance.
pub fn each_vertex(ctx: &mut Context, runs: &[Vec<u32>]) -> Result<Vertices> {
    arrays::fetch_enabled(ctx)?;
    let mut vertices = with_room(&ctx.state, assemble::count_vertices(runs, 1))?;
    for (_, element) in assemble::in_order(runs, 1) {
        push(&ctx.state, &mut vertices, &software::element(&ctx.state.vertices, element as usize));
    }
    Ok(vertices)
}

/// One vertex at this position, with the current values of the other attributes.
pub fn one_vertex(state: &GlState, position: Vector) -> Result<Vertices> {
    let (mut vertices, mut attributes) = (with_room(state, 1)?, state.vertices.current.bits);
    attributes[0] = position.map(f32::to_bits);
    push(state, &mut vertices, &attributes);
    Ok(vertices)
}
