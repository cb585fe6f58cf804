//! Fixed-function vertex processing on the CPU, for what needs the results here: the raster position, post-processed
//! draws, and materials that change within a primitive.

use std::array::from_fn;

use mgpipe_core::limits::VERTEX_ATTRIBUTES;

use super::built_in::{normal_scale, scene_color};
use super::fragment::FogSource;
use super::lighting::{self, ColorControl, Light, Property};
use super::math::{Vector, dot, extend, normalize, xyz};
use super::texturing::Generation;
use super::{COORDINATE_SETS, material};
use crate::api::bits;
use crate::state::enable::Capability;
use crate::state::fragment::clamps;
use crate::state::prelude::*;
use crate::state::vertex::convert::Bits;
use crate::state::vertex::{self, attribute, feed};

fn combine<const N: usize>(a: [f32; N], b: [f32; N], weight: f32) -> [f32; N] {
    from_fn(|index| a[index] + b[index] * weight)
}

/// The direction toward a light, and how much of it arrives.
fn incidence(light: &Light, eye: [f32; 3]) -> ([f32; 3], f32) {
    let (mut toward, mut strength) = (xyz(light.position), 1.0);
    if light.position[3] != 0.0 {
        toward = combine(toward.map(|value| value / light.position[3]), eye, -1.0);
        let range = dot(toward, toward).sqrt();
        strength /= dot(light.attenuation, [1.0, range, range * range]);
    }
    let toward = normalize(toward);
    if light.spot_cutoff != 180.0 {
        let spot = -dot(toward, normalize(light.spot_direction));
        strength *= if spot >= light.spot_cutoff.to_radians().cos() { spot.powf(light.spot_exponent) } else { 0.0 };
    }
    (toward, strength)
}

/// The primary and secondary colours of one side of a vertex.
pub fn light(state: &GlState, eye: Vector, normal: [f32; 3], material: impl Fn(Property) -> Vector) -> [Vector; 2] {
    let (lighting, eye) = (&state.compat.lighting, xyz(eye).map(|value| value / eye[3]));
    let viewer = if lighting.local_viewer { normalize(eye).map(|value| -value) } else { [0.0, 0.0, 1.0] };
    let mut colors = [scene_color(lighting, &material), [0.0, 0.0, 0.0, 1.0]];
    for light in bits(state.enabled_mask(Capability::Light).into()).map(|index| &lighting.lights[index]) {
        let (toward, strength) = incidence(light, eye);
        let facing = dot(normal, toward).max(0.0);
        let shine =
            dot(normal, normalize(combine(toward, viewer, 1.0))).max(0.0).powf(material(Property::Shininess)[0]);
        let specular_color = usize::from(lighting.color_control == ColorControl::Separate);
        let terms = [
            (0, Property::Ambient, light.ambient, 1.0),
            (0, Property::Diffuse, light.diffuse, facing),
            (specular_color, Property::Specular, light.specular, if facing > 0.0 { shine } else { 0.0 }),
        ];
        for (which, property, emitted, weight) in terms {
            let reflected = extend(from_fn(|index| material(property)[index] * emitted[index]), 0.0);
            colors[which] = combine(colors[which], reflected, strength * weight);
        }
    }
    colors
}

/// Takes normals to eye coordinates.
pub fn normal_transform(state: &GlState) -> impl Fn(Vector) -> [f32; 3] {
    let model_view = &state.compat.matrices.model_view.top;
    let (matrix, normalizes) = (model_view.for_normals(), state.enabled(Capability::Normalize));
    let scale = if state.enabled(Capability::RescaleNormal) { normal_scale(&matrix) } else { 1.0 };
    move |given| {
        let normal = xyz(&matrix * extend(xyz(given), 0.0));
        if normalizes { normalize(normal) } else { normal.map(|axis| axis * scale) }
    }
}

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
    if clamps(state, state.compat.lighting.clamp) {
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
pub fn element(vertices: &vertex::State, index: usize) -> Attributes {
    let array = vertices.bound.borrow();
    let fetch = |source| feed::element(array.arrays(), source, index);
    from_fn(|it| array.arrays().source_of(it).map_or(vertices.current.bits[it], fetch))
}
