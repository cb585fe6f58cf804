//! Fixed-function vertex processing on the CPU, for what needs the results here: selection, feedback and the raster
//! position.

use std::array::from_fn;

use mgpipe_core::limits::VERTEX_ATTRIBUTES;

use super::built_in::{normal_scale, scene_color};
use super::fragment::FogSource;
use super::lighting::{self, ColorControl, Light, Property};
use super::math::{Vector, dot, extend, normalize, xyz};
use super::texturing::Generation;
use super::{CLIP_PLANES, COORDINATE_SETS};
use crate::bits;
use crate::prelude::*;
use crate::state::enable::Capability;
use crate::vertex::attribute;
use crate::vertex::convert::Bits;

/// The six sides of the view volume, and then the user's planes.
const PLANES: usize = 6 + CLIP_PLANES;

pub type Attributes = [Bits; VERTEX_ATTRIBUTES];

#[derive(Clone, Copy)]
pub struct Vertex {
    pub clip: Vector,
    pub eye: Vector,
    /// The front's primary and secondary colours.
    pub colors: [Vector; 2],
    pub coordinates: [Vector; COORDINATE_SETS],
    pub fog: f32,
}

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
pub fn light(ctx: &Context, eye: Vector, normal: [f32; 3], material: impl Fn(Property) -> Vector) -> [Vector; 2] {
    let (state, eye) = (&ctx.compat.lighting, xyz(eye).map(|value| value / eye[3]));
    let viewer = if state.local_viewer { normalize(eye).map(|value| -value) } else { [0.0, 0.0, 1.0] };
    let mut colors = [scene_color(ctx, &material), [0.0, 0.0, 0.0, 1.0]];
    for light in bits(ctx.enabled_mask(Capability::Light).into()).map(|index| &state.lights[index]) {
        let (toward, strength) = incidence(light, eye);
        let facing = dot(normal, toward).max(0.0);
        let shine =
            dot(normal, normalize(combine(toward, viewer, 1.0))).max(0.0).powf(material(Property::Shininess)[0]);
        let specular_color = usize::from(state.color_control == ColorControl::Separate);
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

fn generate(ctx: &Context, set: usize, given: Vector, [object, eye]: [Vector; 2], normal: [f32; 3]) -> Vector {
    let (unit, incident) = (&ctx.compat.units[set], normalize(xyz(eye)));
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
    &ctx.compat.matrices.texture[set].top * coordinates
}

/// Takes normals to eye coordinates.
pub fn normal_transform(ctx: &Context) -> impl Fn(Vector) -> [f32; 3] {
    let (matrix, normalizes) = (ctx.compat.matrices.model_view.top.for_normals(), ctx.enabled(Capability::Normalize));
    let scale = if ctx.enabled(Capability::RescaleNormal) { normal_scale(ctx) } else { 1.0 };
    move |given| {
        let normal = xyz(&matrix * extend(xyz(given), 0.0));
        if normalizes { normalize(normal) } else { normal.map(|axis| axis * scale) }
    }
}

/// Transforms and lights a vertex at this position, with the current values of the other attributes.
pub fn process(ctx: &Context, position: Vector) -> Vertex {
    let mut attributes = ctx.vertices.current.bits;
    attributes[0] = position.map(f32::to_bits);
    process_attributes(ctx, &attributes)
}

pub fn process_attributes(ctx: &Context, attributes: &Attributes) -> Vertex {
    let value = |index: usize| attributes[index].map(f32::from_bits);
    let model_view = &ctx.compat.matrices.model_view.top;
    let eye = model_view * value(0);
    let normal = normal_transform(ctx)(value(attribute::NORMAL));
    let mut colors = [value(attribute::COLOR), value(attribute::SECONDARY_COLOR)];
    if lighting::applies(ctx) {
        let material = |it| if lighting::tracks_color(ctx, 0, it) { colors[0] } else { lighting::material(ctx, 0, it) };
        colors = light(ctx, eye, normal, material);
    }
    if crate::state::fragment::clamps(ctx, ctx.compat.lighting.clamp) {
        colors = colors.map(|color| color.map(|channel| channel.clamp(0.0, 1.0)));
    }
    Vertex {
        clip: &ctx.compat.matrices.projection.top * eye,
        eye,
        colors,
        coordinates: from_fn(|set| generate(ctx, set, value(attribute::TEXTURE + set), [value(0), eye], normal)),
        fog: if ctx.compat.fog.source == FogSource::Coordinate { value(attribute::FOG)[0] } else { eye[2].abs() },
    }
}

impl Vertex {
    /// How far inside a plane it is. Every vertex is inside one that is not in force.
    fn distance(&self, ctx: &Context, plane: usize) -> f32 {
        match plane.checked_sub(6) {
            None if plane >= 4 && ctx.enabled(Capability::DepthClamp) => 1.0,
            None => self.clip[3] + self.clip[plane / 2] * [1.0, -1.0][plane % 2],
            Some(user) if ctx.enabled_mask(Capability::ClipDistance) >> user & 1 == 0 => 1.0,
            Some(user) => dot(self.eye, ctx.compat.transform.clip_planes[user]),
        }
    }

    pub fn is_visible(&self, ctx: &Context) -> bool {
        (0..PLANES).all(|plane| self.distance(ctx, plane) >= 0.0)
    }

    /// Its window coordinates, and its clip-space w.
    pub fn window(&self, ctx: &Context) -> Vector {
        let (view, [x, y, z]) = (&ctx.state.view.viewports[0], xyz(self.clip).map(|it| it / self.clip[3] * 0.5 + 0.5));
        let depth = view.near + z.clamp(0.0, 1.0) * (view.far - view.near);
        [view.x + x * view.width, view.y + y * view.height, depth, self.clip[3]]
    }

    fn toward(&self, other: &Self, share: f32) -> Self {
        let mix = |a: Vector, b: Vector| combine(a, combine(b, a, -1.0), share);
        Self {
            clip: mix(self.clip, other.clip),
            eye: mix(self.eye, other.eye),
            colors: from_fn(|index| mix(self.colors[index], other.colors[index])),
            coordinates: from_fn(|index| mix(self.coordinates[index], other.coordinates[index])),
            fog: self.fog + (other.fog - self.fog) * share,
        }
    }
}

/// What is left of a point, a line or a polygon inside every plane.
pub fn clip(ctx: &Context, mut vertices: Vec<Vertex>) -> Vec<Vertex> {
    let is_polygon = vertices.len() > 2;
    for plane in 0..PLANES {
        let whole = std::mem::take(&mut vertices);
        for (index, vertex) in whole.iter().enumerate() {
            let here = vertex.distance(ctx, plane);
            vertices.extend((here >= 0.0).then_some(vertex));
            if let Some(next) = whole.get(index + 1).or(whole.first().filter(|_| is_polygon)) {
                let there = next.distance(ctx, plane);
                vertices.extend(((here >= 0.0) != (there >= 0.0)).then(|| vertex.toward(next, here / (here - there))));
            }
        }
    }
    vertices
}

/// The side that a clipped polygon shows: 0 for the front, 1 for the back. `None` if that side is culled.
pub fn visible_side(ctx: &Context, polygon: &[Vertex]) -> Option<usize> {
    let corner = |index: usize| polygon[index % polygon.len()].window(ctx);
    let area: f32 = (0..polygon.len()).map(|i| corner(i)[0] * corner(i + 1)[1] - corner(i + 1)[0] * corner(i)[1]).sum();
    let side =
        usize::from((area > 0.0) != (ctx.state.polygon.front == crate::state::raster::Winding::CounterClockwise));
    (!(ctx.enabled(Capability::CullFace) && ctx.state.polygon.culled.sides().contains(&side))).then_some(side)
}

/// The attributes of one element of the bound vertex array, whose buffers have been fetched.
pub fn element(ctx: &Context, index: usize) -> Attributes {
    let array = ctx.vertices.bound.borrow();
    let fetch = |source| crate::vertex::feed::element(array.arrays(), source, index);
    from_fn(|it| array.arrays().source_of(it).map_or(ctx.vertices.current.bits[it], fetch))
}

pub fn process_element(ctx: &Context, index: usize) -> Vertex {
    process_attributes(ctx, &element(ctx, index))
}

/// Whether vertices come out here as they would on the device.
pub fn stands_in(ctx: &Context) -> bool {
    ctx.has(COMPAT) && !crate::program::is_in_use(ctx)
}
