//! The state of points, polygons and patches, and the hints.

use std::ops::Range;

use mgpipe_core::state::PolygonMode;

use crate::state::prelude::*;

pub const PATCHES: Features = ext::ARB_tessellation_shader.or(ES_3_2);

gl_enum! { pub enum Faces ("unknown face") { Front = FRONT, Back = BACK, Both = FRONT_AND_BACK } }

gl_enum! { pub enum Winding ("unknown winding") { Clockwise = CW, CounterClockwise = CCW } }

gl_enum! { pub enum Origin ("unknown origin") { LowerLeft = LOWER_LEFT, UpperLeft = UPPER_LEFT } }

gl_enum! {
    #[derive(Default)]
    pub enum Preference ("unknown hint") { Fastest = FASTEST, Nicest = NICEST, #[default] None = DONT_CARE }
}

impl Faces {
    /// As indices: 0 for the front, 1 for the back.
    pub fn sides(self) -> Range<usize> {
        match self {
            Self::Front => 0..1,
            Self::Back => 1..2,
            Self::Both => 0..2,
        }
    }
}

#[derive(Clone)]
pub struct Polygon {
    pub culled: Faces,
    pub front: Winding,
    /// Front, then back.
    pub modes: [PolygonMode; 2],
    /// Constant units, slope factor and clamp.
    pub offset: [f32; 3],
}

impl Default for Polygon {
    fn default() -> Self {
        Self { culled: Faces::Back, front: Winding::CounterClockwise, modes: [PolygonMode::Fill; 2], offset: [0.0; 3] }
    }
}

#[derive(Clone)]
pub struct Point {
    pub size: f32,
    pub minimum: f32,
    /// `None` for the device's own.
    pub maximum: Option<f32>,
    pub fade_threshold: f32,
    /// Constant, linear and quadratic.
    pub attenuation: [f32; 3],
    pub origin: Origin,
}

impl Default for Point {
    fn default() -> Self {
        let attenuation = [1.0, 0.0, 0.0];
        Self { size: 1.0, minimum: 0.0, maximum: None, fade_threshold: 1.0, attenuation, origin: Origin::UpperLeft }
    }
}

#[derive(Clone)]
pub struct Patch {
    pub vertices: u8,
    /// The levels for a program that has no control stage.
    pub outer_levels: [f32; 4],
    pub inner_levels: [f32; 2],
}

impl Default for Patch {
    fn default() -> Self {
        Self { vertices: 3, outer_levels: [1.0; 4], inner_levels: [1.0; 2] }
    }
}

/// `GL_POINT_SIZE_MAX`.
pub fn maximum_point_size(state: &GlState) -> f32 {
    state.point.maximum.unwrap_or(state.limits().point_size[1])
}

pub const HINTS: [(u32, Features); 8] = [
    (gl::GENERATE_MIPMAP_HINT, COMPAT.or(ES)),
    (gl::FRAGMENT_SHADER_DERIVATIVE_HINT, ALL),
    (gl::LINE_SMOOTH_HINT, DESKTOP),
    (gl::POLYGON_SMOOTH_HINT, DESKTOP),
    (gl::TEXTURE_COMPRESSION_HINT, DESKTOP),
    (gl::PERSPECTIVE_CORRECTION_HINT, COMPAT),
    (gl::POINT_SMOOTH_HINT, COMPAT),
    (gl::FOG_HINT, COMPAT),
];

/// They are kept for queries, and change nothing.
pub type Hints = [Preference; HINTS.len()];

/// Whether the device takes flat values from a primitive's first vertex, given the program's choice and what it can do.
pub fn device_provokes_first(state: &GlState) -> bool {
    if state.provokes_first { state.can(Ability::PROVOKING_FIRST) } else { !state.can(Ability::PROVOKING_LAST) }
}

/// The size of a point that neither a shader nor its distance sizes.
pub fn fixed_point_size(state: &GlState) -> f32 {
    state.point.size.min(maximum_point_size(state)).max(state.point.minimum)
}
