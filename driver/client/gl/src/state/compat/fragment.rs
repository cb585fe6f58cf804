//! Fog, the alpha test and the stipples.

use mgpipe_core::state::Compare;
pub use mgpipe_glsl::assembly::Fog as FogMode;

use super::math::Vector;
use crate::state::prelude::*;

gl_enum! { impl FogMode ("unknown fog mode") { Linear = LINEAR, Exponential = EXP, ExponentialSquared = EXP2 } }

gl_enum! { pub enum FogSource ("unknown fog source") { Coordinate = FOG_COORD, Depth = FRAGMENT_DEPTH } }

gl_enum! {
    #[derive(Hash)]
    pub enum FogDistance ("unknown fog distance") {
        Radial = EYE_RADIAL_NV, Planar = EYE_PLANE, AbsolutePlanar = EYE_PLANE_ABSOLUTE_NV,
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct Fog {
    pub mode: FogMode,
    pub source: FogSource,
    pub distance: FogDistance,
    pub color: Vector,
    pub density: f32,
    pub start: f32,
    pub end: f32,
    pub index: f32,
}

impl Default for Fog {
    fn default() -> Self {
        let (mode, source, distance) = (FogMode::Exponential, FogSource::Depth, FogDistance::AbsolutePlanar);
        Self { mode, source, distance, color: [0.0; 4], density: 1.0, start: 0.0, end: 1.0, index: 0.0 }
    }
}

/// With the two values of colour index mode that `GL_COLOR_BUFFER_BIT` also saves.
#[derive(Clone)]
pub struct AlphaTest {
    pub compare: Compare,
    pub reference: f32,
    pub clear_index: f32,
    pub index_mask: u32,
}

impl Default for AlphaTest {
    fn default() -> Self {
        Self { compare: Compare::Always, reference: 0.0, clear_index: 0.0, index_mask: !0 }
    }
}

#[derive(Clone)]
pub struct Stipple {
    /// A word for each row from the bottom, whose highest bit is the leftmost pixel.
    pub polygon: [u32; 32],
    /// The pattern, and how many pixels each of its bits covers.
    pub line: (u16, u16),
}

impl Default for Stipple {
    fn default() -> Self {
        Self { polygon: [!0; 32], line: (!0, 1) }
    }
}
