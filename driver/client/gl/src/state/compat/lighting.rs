//! Lights, materials and the light model.

use super::LIGHTS;
use super::math::Vector;
use crate::state::enable::Capability;
use crate::state::prelude::*;
use crate::state::raster::Faces;
use crate::state::vertex::attribute;

const BLACK: Vector = [0.0, 0.0, 0.0, 1.0];
const WHITE: Vector = [1.0; 4];
const DIM: Vector = [0.2, 0.2, 0.2, 1.0];

/// Position and direction are in eye coordinates.
#[derive(Clone, Copy)]
pub struct Light {
    pub ambient: Vector,
    pub diffuse: Vector,
    pub specular: Vector,
    pub position: Vector,
    pub spot_direction: [f32; 3],
    pub spot_exponent: f32,
    pub spot_cutoff: f32,
    /// Constant, linear and quadratic.
    pub attenuation: [f32; 3],
}

/// The parts of a [`Material`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Property {
    Emission,
    Ambient,
    Diffuse,
    Specular,
    Shininess,
    ColorIndexes,
}

/// Indexed by [`Property`].
pub type Material = [Vector; 6];

gl_enum! {
    pub enum Tracked ("the colour cannot track this property") {
        Emission = EMISSION, Ambient = AMBIENT, Diffuse = DIFFUSE, Specular = SPECULAR,
        AmbientAndDiffuse = AMBIENT_AND_DIFFUSE,
    }
}

impl Tracked {
    pub fn properties(self) -> &'static [Property] {
        match self {
            Self::Emission => &[Property::Emission],
            Self::Ambient => &[Property::Ambient],
            Self::Diffuse => &[Property::Diffuse],
            Self::Specular => &[Property::Specular],
            Self::AmbientAndDiffuse => &[Property::Ambient, Property::Diffuse],
        }
    }
}

gl_enum! { pub enum ShadeModel ("unknown shade model") { Flat = FLAT, Smooth = SMOOTH } }

gl_enum! {
    pub enum ColorControl ("unknown colour control") { Single = SINGLE_COLOR, Separate = SEPARATE_SPECULAR_COLOR }
}

#[derive(Clone)]
pub struct Lighting {
    pub lights: [Light; LIGHTS],
    /// Front and back. While the colour material is enabled, the tracked properties here are stale.
    pub materials: [Material; 2],
    pub ambient: Vector,
    pub local_viewer: bool,
    pub two_sided: bool,
    pub color_control: ColorControl,
    pub shade_model: ShadeModel,
    /// `GL_CLAMP_VERTEX_COLOR`.
    pub clamp: Option<bool>,
    pub tracked: (Faces, Tracked),
    /// Set during a draw whose vertices [`super::material`] has lit.
    pub vertices_are_lit: bool,
}

impl Default for Lighting {
    fn default() -> Self {
        let light = |color| Light {
            ambient: BLACK,
            diffuse: color,
            specular: color,
            position: [0.0, 0.0, 1.0, 0.0],
            spot_direction: [0.0, 0.0, -1.0],
            spot_exponent: 0.0,
            spot_cutoff: 180.0,
            attenuation: [1.0, 0.0, 0.0],
        };
        Self {
            lights: std::array::from_fn(|index| light(if index == 0 { WHITE } else { BLACK })),
            materials: [[BLACK, DIM, [0.8, 0.8, 0.8, 1.0], BLACK, [0.0; 4], [0.0, 1.0, 1.0, 0.0]]; 2],
            ambient: DIM,
            local_viewer: false,
            two_sided: false,
            color_control: ColorControl::Single,
            shade_model: ShadeModel::Smooth,
            clamp: Some(true),
            tracked: (Faces::Both, Tracked::AmbientAndDiffuse),
            vertices_are_lit: false,
        }
    }
}

/// Whether fixed function must light the vertices of the draw at hand.
pub fn applies(state: &GlState) -> bool {
    state.enabled(Capability::Lighting) && !state.compat.lighting.vertices_are_lit
}

/// Whether the vertex's colour stands in for this property of side 0 (front) or 1 (back).
pub fn tracks_color(state: &GlState, side: usize, property: Property) -> bool {
    let (faces, tracked) = state.compat.lighting.tracked;
    state.enabled(Capability::ColorMaterial)
        && faces.sides().contains(&side)
        && tracked.properties().contains(&property)
}

pub fn material(state: &GlState, side: usize, property: Property) -> Vector {
    if tracks_color(state, side, property) {
        state.vertices.current.floats(attribute::COLOR)
    } else {
        state.compat.lighting.materials[side][property as usize]
    }
}

/// Copies the current colour into the properties that track it, before they stop doing so.
pub fn store_tracked_color(state: &mut GlState) {
    let (faces, tracked) = state.compat.lighting.tracked;
    for side in faces.sides() {
        for &property in tracked.properties() {
            state.compat.lighting.materials[side][property as usize] = material(state, side, property);
        }
    }
}
