//! The GL state that is compiled into a program's modules.

use serde::{Deserialize, Serialize};

use super::{ColorOutputs, Coverage, Part, Provoking, Split};
use crate::front::declaration::Storage;
use crate::lower::Lowered;
use crate::{Limits, Stage};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Points {
    #[default]
    NotDrawn,
    /// The size is the shader's if it writes one, and else the fixed one.
    SizedByShader,
    /// The size is the state constant `gl_FixedPointSize`.
    FixedSize,
    /// That constant is 1. A geometry shader with no output to spare then writes no size, which devices take as 1.
    UnitSize,
}

/// How alpha must compare with the state constant `gl_AlphaReference`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum AlphaTest {
    Never,
    Less,
    Equal,
    LessOrEqual,
    Greater,
    NotEqual,
    GreaterOrEqual,
    #[default]
    Always,
}

/// Chooses a variant of a program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Key {
    pub points: Points,
    pub point_origin_lower_left: bool,
    /// A bit for each `gl_TexCoord` that point sprites replace.
    pub coordinate_replacement: u8,
    /// A bit for each enabled clip distance or plane.
    pub clip_distances: u8,
    /// For a device without clip distances: they travel as varyings, and the fragment stage discards.
    pub clips_in_shader: bool,
    /// The number of draw buffers that `gl_FragColor` goes to.
    pub draw_buffers: u8,
    pub alpha_test: AlphaTest,
    pub flat_shading: bool,
    pub two_sided_color: bool,
    pub clamp_vertex_color: bool,
    pub clamp_fragment_color: bool,
    /// Discards by the state constant `gl_PolygonStipple`.
    pub polygon_stipple: bool,
    /// The size of a patch, for a program that evaluates patches and has no control stage.
    pub patch_vertices: u8,
    /// GL then ignores a fragment's `gl_SampleMask`, which devices do not.
    pub is_single_sampled: bool,
    /// Sample shading then moves each input to its sample, which Vulkan does only for those that ask.
    pub interpolates_per_sample: bool,
    /// Negates each position's y, once feedback has captured it.
    pub flips_y: bool,
    /// Stretches each position's z from 0 to w over -w to w, likewise.
    pub stretches_z: bool,
    pub colors: Option<ColorOutputs>,
    /// The vertex that gives a geometry shader's flat outputs, on a device that lacks that convention.
    pub provoking: Option<Provoking>,
    /// For a device whose transform feedback leaves no gaps. A program that needs any then captures nothing.
    pub has_dense_feedback: bool,
    pub split: Split,
    pub coverage: Coverage,
}

/// What a stage does that makes parts of the key matter.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Sensitivity {
    writes_point_size: bool,
    /// Whether a point size would take a geometry shader past the limit on all its outputs.
    is_full: bool,
    writes_colors: bool,
    reads_colors: bool,
    reads_point_coordinate: bool,
    texture_coordinates_read: u8,
    broadcasts: bool,
    writes_sample_mask: bool,
}

impl Sensitivity {
    pub fn of(stage: &Lowered, limits: &Limits) -> Self {
        let is_color = |name: &str| name.starts_with("gl_") && name.ends_with("Color");
        let coordinates = stage.leaf(Storage::Input, "gl_TexCoord").map_or(0, |leaf| leaf.extent.min(8));
        let writes_point_size = stage.uses(Storage::Output, "gl_PointSize");
        let components: u64 = stage.used_leaves(Storage::Output).map(|leaf| u64::from(leaf.trimmed().words())).sum();
        let total = (components + 1).saturating_mul(stage.layout.output_vertices.into());
        let is_geometry = stage.stage == Stage::Geometry;
        Self {
            writes_point_size,
            is_full: is_geometry && !writes_point_size && total > limits.geometry_total_output_components.into(),
            writes_colors: stage.used_leaves(Storage::Output).any(|leaf| is_color(&leaf.name)),
            reads_colors: stage.used_leaves(Storage::Input).any(|leaf| is_color(&leaf.name)),
            reads_point_coordinate: stage.uses(Storage::Input, "gl_PointCoord"),
            texture_coordinates_read: ((1u32 << coordinates) - 1) as u8,
            broadcasts: stage.uses(Storage::Output, "gl_FragColor"),
            writes_sample_mask: stage.uses(Storage::Output, "gl_SampleMask"),
        }
    }
}

impl Key {
    /// Clears what makes no difference to these programs, so that equal variants have equal keys.
    pub fn trimmed<'a>(mut self, parts: impl Iterator<Item = Part<'a>> + Clone) -> Self {
        let of = |stage: Stage| {
            parts.clone().find(|part| part.has(stage)).map(|part| part.program.sensitivities[stage as usize])
        };
        if of(Stage::Compute).is_some() {
            return Self::default();
        }
        let vertex =
            [Stage::Geometry, Stage::TessEvaluation, Stage::Vertex].into_iter().find_map(of).unwrap_or_default();
        let fragment = of(Stage::Fragment).unwrap_or_default();
        let points = self.points != Points::NotDrawn;
        self.points = match self.points {
            Points::NotDrawn => Points::NotDrawn,
            Points::SizedByShader if vertex.writes_point_size => Points::SizedByShader,
            Points::SizedByShader | Points::UnitSize if vertex.is_full => Points::UnitSize,
            _ => Points::FixedSize,
        };
        self.coordinate_replacement &= if points { fragment.texture_coordinates_read } else { 0 };
        self.point_origin_lower_left &= points && (fragment.reads_point_coordinate || self.coordinate_replacement != 0);
        self.draw_buffers = if fragment.broadcasts { self.draw_buffers.max(1) } else { 1 };
        self.clips_in_shader &= self.clip_distances != 0;
        self.is_single_sampled &= fragment.writes_sample_mask;
        self.flat_shading &= fragment.reads_colors;
        self.two_sided_color &= fragment.reads_colors;
        self.clamp_vertex_color &= vertex.writes_colors;
        if of(Stage::TessEvaluation).is_none() || of(Stage::TessControl).is_some() {
            self.patch_vertices = 0;
        }
        if of(Stage::Geometry).is_none() || self.split != Split::Whole {
            self.provoking = None;
        }
        if matches!(self.split, Split::Record(_)) {
            self.colors = None;
        }
        self
    }
}
