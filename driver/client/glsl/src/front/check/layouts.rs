//! Reads what is inside `layout(...)`.

use std::ops::{Index, IndexMut};

use rspirv::spirv::ExecutionMode;

use super::Checker;
use crate::front::built_ins::formats::Format;
use crate::front::declaration::Packing;
use crate::front::features::Feature::{self, *};
use crate::front::place::{fail, require};
use crate::front::syntax::tree::{Child, Form, Name};
use crate::{BlendEquation, Primitive, Result, Spacing};

/// What a layout qualifier sets.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Id {
    Location,
    Component,
    Index,
    Binding,
    Offset,
    Align,
    Stream,
    FeedbackBuffer,
    FeedbackOffset,
    FeedbackStride,
    Packing,
    RowMajor,
    Format,
    Primitive,
    Strip,
    MaxVertices,
    Invocations,
    Vertices,
    Spacing,
    Clockwise,
    PointMode,
    SizeX,
    SizeY,
    SizeZ,
    EarlyTests,
    PostDepthCoverage,
    UpperLeft,
    IntegerCenter,
    Depth,
    Blend,
}

/// A name, what it sets, the value that it stands for unless it takes one, and features of which it needs one.
type Row = (&'static str, Id, Option<u32>, &'static [Feature]);

const ANY: &[Feature] = &[Layouts];
const GEOMETRY: &[Feature] = &[GeometryShaders];
const BLOCKS: &[Feature] = &[UniformBlocks, StorageBlocks];

const QUALIFIERS: &[Row] = &[
    ("location", Id::Location, None, ANY),
    ("component", Id::Component, None, &[EnhancedLayouts]),
    ("index", Id::Index, None, &[OutputIndices, UniformLocations]),
    ("binding", Id::Binding, None, &[Bindings, Counters, StorageBlocks]),
    ("offset", Id::Offset, None, &[Counters, EnhancedLayouts]),
    ("align", Id::Align, None, &[EnhancedLayouts]),
    ("stream", Id::Stream, None, &[Streams]),
    ("xfb_buffer", Id::FeedbackBuffer, None, &[EnhancedLayouts]),
    ("xfb_offset", Id::FeedbackOffset, None, &[EnhancedLayouts]),
    ("xfb_stride", Id::FeedbackStride, None, &[EnhancedLayouts]),
    ("shared", Id::Packing, Some(Packing::Shared as u32), BLOCKS),
    ("packed", Id::Packing, Some(Packing::Packed as u32), BLOCKS),
    ("std140", Id::Packing, Some(Packing::Std140 as u32), BLOCKS),
    ("std430", Id::Packing, Some(Packing::Std430 as u32), &[StorageBlocks]),
    ("column_major", Id::RowMajor, Some(0), BLOCKS),
    ("row_major", Id::RowMajor, Some(1), BLOCKS),
    ("points", Id::Primitive, Some(Primitive::Points as u32), GEOMETRY),
    ("lines", Id::Primitive, Some(Primitive::Lines as u32), GEOMETRY),
    ("lines_adjacency", Id::Primitive, Some(Primitive::LinesAdjacency as u32), GEOMETRY),
    ("triangles", Id::Primitive, Some(Primitive::Triangles as u32), &[GeometryShaders, Tessellation]),
    ("triangles_adjacency", Id::Primitive, Some(Primitive::TrianglesAdjacency as u32), GEOMETRY),
    ("quads", Id::Primitive, Some(Primitive::Quads as u32), &[Tessellation]),
    ("isolines", Id::Primitive, Some(Primitive::Isolines as u32), &[Tessellation]),
    ("line_strip", Id::Strip, Some(Primitive::Lines as u32), GEOMETRY),
    ("triangle_strip", Id::Strip, Some(Primitive::Triangles as u32), GEOMETRY),
    ("max_vertices", Id::MaxVertices, None, GEOMETRY),
    ("invocations", Id::Invocations, None, &[GeometryInvocations]),
    ("vertices", Id::Vertices, None, &[Tessellation]),
    ("equal_spacing", Id::Spacing, Some(Spacing::Equal as u32), &[Tessellation]),
    ("fractional_even_spacing", Id::Spacing, Some(Spacing::FractionalEven as u32), &[Tessellation]),
    ("fractional_odd_spacing", Id::Spacing, Some(Spacing::FractionalOdd as u32), &[Tessellation]),
    ("ccw", Id::Clockwise, Some(0), &[Tessellation]),
    ("cw", Id::Clockwise, Some(1), &[Tessellation]),
    ("point_mode", Id::PointMode, Some(1), &[Tessellation]),
    ("local_size_x", Id::SizeX, None, &[ComputeShaders]),
    ("local_size_y", Id::SizeY, None, &[ComputeShaders]),
    ("local_size_z", Id::SizeZ, None, &[ComputeShaders]),
    ("early_fragment_tests", Id::EarlyTests, Some(1), &[Images]),
    ("post_depth_coverage", Id::PostDepthCoverage, Some(1), &[PostDepthCoverage]),
    ("origin_upper_left", Id::UpperLeft, Some(1), &[CoordinateConventions]),
    ("pixel_center_integer", Id::IntegerCenter, Some(1), &[CoordinateConventions]),
    ("depth_any", Id::Depth, Some(ExecutionMode::DepthReplacing as u32), &[ConservativeDepth]),
    ("depth_greater", Id::Depth, Some(ExecutionMode::DepthGreater as u32), &[ConservativeDepth]),
    ("depth_less", Id::Depth, Some(ExecutionMode::DepthLess as u32), &[ConservativeDepth]),
    ("depth_unchanged", Id::Depth, Some(ExecutionMode::DepthUnchanged as u32), &[ConservativeDepth]),
];

/// Each advanced equation's qualifier, after `blend_support_`.
const BLEND_EQUATIONS: [&str; BlendEquation::COUNT] = [
    "multiply",
    "screen",
    "overlay",
    "darken",
    "lighten",
    "colordodge",
    "colorburn",
    "hardlight",
    "softlight",
    "difference",
    "exclusion",
    "hsl_hue",
    "hsl_saturation",
    "hsl_color",
    "hsl_luminosity",
];

fn find(name: &str) -> Option<(Id, Option<u32>, &'static [Feature])> {
    if let Some(equation) = name.strip_prefix("blend_support_") {
        let bits = match equation {
            "all_equations" => (1 << BLEND_EQUATIONS.len()) - 1,
            _ => 1 << BLEND_EQUATIONS.iter().position(|&known| known == equation)?,
        };
        return Some((Id::Blend, Some(bits), &[AdvancedBlending]));
    }
    if let Some(format) = Format::named(name) {
        return Some((
            Id::Format,
            Some(format.spirv as u32),
            if format.is_extended() { &[ExtendedFormats] } else { &[Images] },
        ));
    }
    QUALIFIERS.iter().find(|row| row.0 == name).map(|row| (row.1, row.2, row.3))
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Layout([Option<u32>; Id::Blend as usize + 1]);

impl Index<Id> for Layout {
    type Output = Option<u32>;

    fn index(&self, id: Id) -> &Option<u32> {
        &self.0[id as usize]
    }
}

impl IndexMut<Id> for Layout {
    fn index_mut(&mut self, id: Id) -> &mut Option<u32> {
        &mut self.0[id as usize]
    }
}

impl Layout {
    pub fn has_any(&self, ids: &[Id]) -> bool {
        ids.iter().any(|&id| self[id].is_some())
    }

    /// Takes these from `outer`, where it has none of its own.
    pub fn inherit(&mut self, outer: &Self, ids: &[Id]) {
        ids.iter().for_each(|&id| self[id] = self[id].or(outer[id]));
    }

    /// How a shader would have spelled what it has for `id`.
    pub fn name(&self, id: Id) -> &'static str {
        match id {
            Id::Format => self[id].and_then(|number| Format::numbered(number as u8)).map_or("", |format| format.name),
            Id::Blend => "blend_support",
            _ => QUALIFIERS
                .iter()
                .find(|row| row.1 == id && (row.2.is_none() || row.2 == self[id]))
                .map_or("", |row| row.0),
        }
    }

    pub fn first_other_than(&self, allowed: &[Id]) -> Option<&'static str> {
        if *self == Self::default() {
            return None;
        }
        let mut ids = QUALIFIERS.iter().map(|row| row.1).chain([Id::Format, Id::Blend]);
        ids.find(|id| self[*id].is_some() && !allowed.contains(id)).map(|id| self.name(id))
    }
}

impl<'a> Checker<'a> {
    /// A later qualifier overrides an earlier one.
    pub(super) fn layout(&mut self, items: &[(Name<'a>, Option<Child<'a>>)], layout: &mut Layout) -> Result {
        let may_repeat = self.language.has_any(&[FreeQualifiers, EnhancedLayouts]) || self.language.is_es();
        for &(name, value) in items {
            let spelled = if self.language.is_es() { name.text.to_owned() } else { name.text.to_ascii_lowercase() };
            let Some((id, fixed, features)) = find(&spelled) else { fail!(name.place, "there is no layout '{name}'") };
            if !self.language.has_any(features) {
                self.language.require(features[0], name.place, format_args!("the layout '{name}'"))?;
            }
            let value = match (fixed, value) {
                (Some(fixed), None) => fixed,
                (None, Some(value)) => self.layout_number(value)?,
                (Some(_), Some(_)) => fail!(name.place, "the layout '{name}' takes no value"),
                (None, None) => fail!(name.place, "the layout '{name}' needs a value"),
            };
            let is_repeated = layout[id].is_some()
                && !matches!(id, Id::Packing | Id::RowMajor | Id::Binding | Id::Offset | Id::Blend);
            require!(name.place, may_repeat || !is_repeated, "the layout '{name}' repeats or contradicts another");
            layout[id] = Some(if id == Id::Blend { value | layout[id].unwrap_or(0) } else { value });
        }
        Ok(())
    }

    fn layout_number(&mut self, value: Child<'a>) -> Result<u32> {
        let number = self.integer_constant(value, "a layout's value")?;
        require!(value.place, (0..=i32::MAX.into()).contains(&number), "a layout's value cannot be {number}");
        if !matches!(value.form, Form::Literal(_)) {
            self.language.require(EnhancedLayouts, value.place, "an expression in a layout")?;
        }
        Ok(number as u32)
    }
}
