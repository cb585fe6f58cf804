//! Fixed function's processed vertices, which need no device.

use std::rc::Rc;

use mgpipe_glsl::{Record, Variation};

use super::assemble::{self, Vertices};
use crate::compat::fragment::{FogDistance, FogSource};
use crate::compat::math::{Vector, dot, xyz};
use crate::compat::software::{self, Attributes};
use crate::compat::{COORDINATE_SETS, arrays};
use crate::draw::outline;
use crate::prelude::*;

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

fn with_room(ctx: &Context, count: usize) -> Result<Vertices> {
    Vertices::new(Rc::clone(ctx.draws.postprocess.fixed_function.get_or_init(record)), count)
}

fn push(ctx: &Context, vertices: &mut Vertices, attributes: &Attributes) {
    let software::Vertex { clip, eye, colors, coordinates, fog } = software::process(ctx, attributes, 0);
    let back = if outline::has_two_sided_color(ctx) { software::process(ctx, attributes, 1).colors } else { colors };
    let fog = match (ctx.compat.fog.source, ctx.compat.fog.distance) {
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
    let mut vertices = with_room(ctx, assemble::count_vertices(runs, 1))?;
    for (_, element) in assemble::in_order(runs, 1) {
        push(ctx, &mut vertices, &software::element(ctx, element as usize));
    }
    Ok(vertices)
}

/// One vertex at this position, with the current values of the other attributes.
pub fn one_vertex(ctx: &Context, position: Vector) -> Result<Vertices> {
    let (mut vertices, mut attributes) = (with_room(ctx, 1)?, ctx.vertices.current.bits);
    attributes[0] = position.map(f32::to_bits);
    push(ctx, &mut vertices, &attributes);
    Ok(vertices)
}
