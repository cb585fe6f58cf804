//! TODO

use std::array::from_fn;

use super::built_in::{normal_scale, scene_color};
use super::lighting::{ColorControl, Light, Property};
use super::math::{Vector, dot, extend, normalize, xyz};
use crate::api::bits;
use crate::state::enable::Capability;
use crate::state::prelude::*;

pub fn combine<const N: usize>(a: [f32; N], b: [f32; N], weight: f32) -> [f32; N] {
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
    let mut colors = [scene_color(state, &material), [0.0, 0.0, 0.0, 1.0]];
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
    let (matrix, normalizes) =
        (state.compat.matrices.model_view.top.for_normals(), state.enabled(Capability::Normalize));
    let scale = if state.enabled(Capability::RescaleNormal) { normal_scale(state) } else { 1.0 };
    move |given| {
        let normal = xyz(&matrix * extend(xyz(given), 0.0));
        if normalizes { normalize(normal) } else { normal.map(|axis| axis * scale) }
    }
}
