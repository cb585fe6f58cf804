//! Fixed-function vertex processing on the CPU, for what needs the results here: the raster position, and
//! [`crate::draw::postprocess`].

use std::array::from_fn;

use mgpipe_core::limits::VERTEX_ATTRIBUTES;

use crate::emit::prelude::*;
use crate::state::compat::fragment::FogSource;
use crate::state::compat::math::{Vector, dot, normalize, xyz};
use crate::state::compat::software::{combine, light, normal_transform};
use crate::state::compat::texturing::Generation;
use crate::state::compat::{COORDINATE_SETS, lighting, material};
use crate::state::vertex::attribute;
use crate::state::vertex::convert::Bits;

pub type Attributes = [Bits; VERTEX_ATTRIBUTES];

#[derive(Clone, Copy)]
pub struct Vertex {
    pub clip: Vector,
    pub eye: Vector,
    /// One side's primary and secondary colours.
    pub colors: [Vector; 2],
    pub coordinates: [Vector; COORDINATE_SETS],
    pub fog: f32,
}

fn generate(state: &GlState, set: usize, given: Vector, [object, eye]: [Vector; 2], normal: [f32; 3]) -> Vector {
    let (unit, incident) = (&state.compat.units[set], normalize(xyz(eye)));
    let reflection = combine(incident, normal, -2.0 * dot(normal, incident));
    let lifted = combine(reflection, [0.0, 0.0, 1.0], 1.0);
    let coordinates = from_fn(|index| match unit.generated()[index] {
        None => given[index],
        Some(Generation::ObjectLinear) => dot(object, unit.object_planes[index]),
        Some(Generation::EyeLinear) => dot(eye, unit.eye_planes[index]),
        Some(Generation::SphereMap) => reflection[index] / (2.0 * dot(lifted, lifted).sqrt()) + 0.5,
        Some(Generation::ReflectionMap) => reflection[index],
        Some(Generation::NormalMap) => normal[index],
    });
    &state.compat.matrices.texture[set].top * coordinates
}

/// Transforms a vertex, and lights one side of it: 0 for the front, 1 for the back.
pub fn process(state: &GlState, attributes: &Attributes, side: usize) -> Vertex {
    let value = |index: usize| attributes[index].map(f32::from_bits);
    let model_view = &state.compat.matrices.model_view.top;
    let eye = model_view * value(0);
    let normal = normal_transform(state)(value(attribute::NORMAL));
    let mut colors = material::COLORS[if state.compat.lighting.vertices_are_lit { side } else { 0 }].map(value);
    if lighting::applies(state) {
        let material =
            |it| if lighting::tracks_color(state, side, it) { colors[0] } else { lighting::material(state, side, it) };
        colors = light(state, eye, if side == 0 { normal } else { normal.map(|axis| -axis) }, material);
    }
    if crate::state::fragment::clamps(state, state.compat.lighting.clamp) {
        colors = colors.map(|color| color.map(|channel| channel.clamp(0.0, 1.0)));
    }
    Vertex {
        clip: &state.compat.matrices.projection.top * eye,
        eye,
        colors,
        coordinates: from_fn(|set| generate(state, set, value(attribute::TEXTURE + set), [value(0), eye], normal)),
        fog: if state.compat.fog.source == FogSource::Coordinate { value(attribute::FOG)[0] } else { eye[2].abs() },
    }
}

/// The attributes of one element of the bound vertex array, whose buffers have been fetched.
pub fn element(state: &GlState, index: usize) -> Attributes {
    let array = state.vertices.bound.borrow();
    let fetch = |source| crate::state::vertex::feed::element(array.arrays(), source, index);
    from_fn(|it| array.arrays().source_of(it).map_or(state.vertices.current.bits[it], fetch))
}
