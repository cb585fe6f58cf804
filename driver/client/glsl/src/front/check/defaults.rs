//! Layouts that qualify no variable: defaults for later declarations, and the modes of the stage.

use super::layouts::Id;
use super::qualifiers::Declared;
use super::{Checker, blocks};
use crate::front::declaration::{Qualifiers, Storage};
use crate::front::place::{Place, fail, require};
use crate::front::syntax::tree::{self, Name, Words};
use crate::front::typed::{Length, Type};
use crate::{Primitive, Result, Stage};

pub const SIZES: [Id; 3] = [Id::SizeX, Id::SizeY, Id::SizeZ];

pub fn primitive(number: u32) -> Primitive {
    use Primitive::*;
    [Points, Lines, LinesAdjacency, Triangles, TrianglesAdjacency, Quads, Isolines][number as usize]
}

/// The layouts that say how a stage runs.
fn modes(stage: Stage, storage: Storage) -> &'static [Id] {
    match (stage, storage) {
        (Stage::TessControl, Storage::Output) => &[Id::Vertices],
        (Stage::TessEvaluation, Storage::Input) => &[Id::Primitive, Id::Spacing, Id::Clockwise, Id::PointMode],
        (Stage::Geometry, Storage::Input) => &[Id::Primitive, Id::Invocations],
        (Stage::Geometry, _) => &[Id::Primitive, Id::Strip, Id::MaxVertices],
        (Stage::Fragment, Storage::Input) => &[Id::EarlyTests, Id::PostDepthCoverage],
        (Stage::Fragment, _) => &[Id::Blend],
        (Stage::Compute, Storage::Input) => &SIZES,
        _ => &[],
    }
}

impl<'a> Checker<'a> {
    pub(super) fn defaults(&mut self, qualifiers: &tree::Qualifiers<'a>) -> Result {
        let mut declared = self.qualifiers(qualifiers)?;
        require!(declared.place, self.is_global(), "a default layout must be outside any function");
        let (storage, defaults): (_, &[Id]) = match (declared.words, self.stage) {
            // Mesa takes a default for counters that lacks its type, and ignores it.
            (Words::UNIFORM, _) if declared.layout[Id::Offset].is_some() && !self.language.is_es() => {
                return declared.allow(Words::UNIFORM, &[Id::Binding, Id::Offset], "a default for counters");
            }
            (Words::UNIFORM, _) => (Storage::Uniform, &[Id::Packing, Id::RowMajor]),
            (Words::BUFFER, _) => (Storage::Buffer, &[Id::Packing, Id::RowMajor]),
            (Words::IN, _) => (Storage::Input, &[]),
            (Words::OUT, Stage::Fragment | Stage::Compute) => (Storage::Output, &[]),
            (Words::OUT, Stage::Geometry) => (Storage::Output, &[Id::FeedbackBuffer, Id::FeedbackStride, Id::Stream]),
            (Words::OUT, _) => (Storage::Output, &[Id::FeedbackBuffer, Id::FeedbackStride]),
            _ => fail!(declared.place, "these qualifiers need a declaration"),
        };
        let modes = if declared.has(Words::DIRECTION) { modes(self.stage, storage) } else { &[] };
        declared.allow(
            Words::STORAGE,
            &[modes, defaults].concat(),
            &format!("'{}' in a {} shader", declared.words, self.stage),
        )?;
        blocks::check_packing(storage, &declared)?;
        self.complete_output(storage, &mut declared, Type::FLOAT)?;
        let kept = self.shader.defaults.entry(storage).or_default();
        defaults.iter().for_each(|&id| kept[id] = declared.layout[id].or(kept[id]));
        if declared.layout.has_any(modes) { self.set_modes(storage, declared, modes) } else { Ok(()) }
    }

    fn set_modes(&mut self, storage: Storage, Declared { place, mut layout, .. }: Declared, modes: &[Id]) -> Result {
        let (side, limits) = (usize::from(storage == Storage::Output), self.limits);
        self.module.interface.blend_support |= layout[Id::Blend].take().unwrap_or(0) as u16;
        if let Some(primitive) = layout[Id::Primitive].map(primitive) {
            let is_patch = matches!(primitive, Primitive::Quads | Primitive::Isolines);
            let fits = match (self.stage, storage) {
                (Stage::TessEvaluation, _) => is_patch || primitive == Primitive::Triangles,
                (_, Storage::Input) => !is_patch,
                _ => primitive == Primitive::Points,
            };
            require!(place, fits, "'{}' does not fit here", layout.name(Id::Primitive));
        }
        if self.stage == Stage::Compute {
            let invocations = SIZES.iter().fold(1, |all: u32, &id| all.saturating_mul(*layout[id].get_or_insert(1)));
            let most = limits.work_group_invocations;
            require!(place, invocations <= most, "a work group may have at most {most} invocations");
        }
        for &id in modes {
            let (Some(value), name) = (layout[id], layout.name(id)) else { continue };
            let range = match id {
                Id::Vertices => 1..=limits.patch_vertices,
                Id::Invocations => 1..=limits.geometry_invocations,
                Id::MaxVertices => 0..=limits.geometry_output_vertices,
                Id::SizeX | Id::SizeY | Id::SizeZ => 1..=limits.work_group_size[id as usize - Id::SizeX as usize],
                _ => value..=value,
            };
            require!(place, range.contains(&value), "'{name}' must be from {} to {}", range.start(), range.end());
            require!(
                place,
                *self.modes[side][id].get_or_insert(value) == value,
                "'{name}' contradicts an earlier layout"
            );
        }
        require!(
            place,
            self.modes[1][Id::Primitive].and(self.modes[1][Id::Strip]).is_none(),
            "'points' contradicts another layout"
        );
        self.size_per_vertex(storage, place)
    }

    /// Whether such a variable has an element for each vertex of a primitive.
    pub(super) fn is_per_vertex(&self, storage: Storage, qualifiers: &Qualifiers) -> bool {
        let is_arrayed = match storage {
            Storage::Input => matches!(self.stage, Stage::TessControl | Stage::TessEvaluation | Stage::Geometry),
            _ => storage == Storage::Output && self.stage == Stage::TessControl,
        };
        is_arrayed && !qualifiers.patch
    }

    /// Makes such a variable as long as the primitive, as soon as that is known.
    pub(super) fn note_per_vertex(
        &mut self,
        storage: Storage,
        qualifiers: &Qualifiers,
        ty: Type<'a>,
        name: Name,
    ) -> Result {
        let is_patch_block =
            ty.block().is_some_and(|block| block.members.iter().all(|member| member.qualifiers.get().patch));
        if !self.is_per_vertex(storage, qualifiers) || is_patch_block {
            return Ok(());
        }
        let Some(array) = ty.array() else {
            fail!(name.place, "'{name}' must be an array, with an element for each vertex")
        };
        self.per_vertex[usize::from(storage == Storage::Output)].push(array);
        self.size_per_vertex(storage, name.place)
    }

    fn size_per_vertex(&mut self, storage: Storage, place: Place) -> Result {
        let side = usize::from(storage == Storage::Output);
        let known = match (self.stage, storage) {
            (Stage::Geometry, Storage::Input) => {
                self.modes[0][Id::Primitive].map(|number| primitive(number).vertices())
            }
            (_, Storage::Input) => Some(self.limits.patch_vertices),
            _ => self.modes[1][Id::Vertices],
        };
        self.spend(self.per_vertex[side].len(), place)?;
        let arrays = &mut self.per_vertex[side];
        let Some(vertices) = known.or(arrays.iter().find_map(|array| array.declared())) else { return Ok(()) };
        for array in arrays.iter() {
            match array.length.get() {
                Length::Declared(length) => {
                    require!(place, length == vertices, "an array has {length} vertices, but must have {vertices}")
                }
                _ if known.is_none() => {}
                _ => {
                    require!(
                        place,
                        array.count() <= vertices,
                        "vertex {} is used, but there are {vertices}",
                        array.count() - 1
                    );
                    array.length.set(Length::Declared(vertices));
                }
            }
        }
        if known.is_some() {
            arrays.clear();
        }
        Ok(())
    }
}
