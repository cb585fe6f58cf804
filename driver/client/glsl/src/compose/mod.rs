//! Composing: joins stages, which may come from several programs, into the modules that cross the pipe.

mod colors;
mod counters;
mod coverage;
mod declare;
mod doubles;
mod draft;
mod flatten;
mod fragment;
mod key;
mod layouts;
mod packed;
mod pieces;
mod provoking;
mod resources;
mod sampling;
mod shadows;
mod split;
mod stored;
mod substitutes;
mod vertex;
mod wiring;

use mgpipe_core::limits::FEEDBACK_BUFFERS;
use rspirv::spirv::BuiltIn;

pub use self::colors::{ColorOperation, ColorOutputs, Encoding};
pub use self::coverage::{Coverage, CoverageTraits, Shape};
use self::draft::Draft;
pub(crate) use self::key::Sensitivity;
pub use self::key::{AlphaTest, Key, Points};
pub use self::provoking::Provoking;
use self::resources::Resources;
pub use self::sampling::{DeviceSampler, Emulation, Filtering, Mipmaps, Reduction, Wrap, border_origin};
pub use self::split::{Record, Recording, Replaying, Split, Variation};
use crate::front::declaration::{Interpolation, Storage};
use crate::lower::Lowered;
use crate::{Lacks, Numeric, Program, Result, Stage, Stages};

/// A program, and the stages to take from it.
#[derive(Clone, Copy)]
pub struct Part<'a> {
    pub program: &'a Program,
    pub stages: Stages,
}

impl<'a> From<&'a Program> for Part<'a> {
    fn from(program: &'a Program) -> Self {
        Self { program, stages: Stages::ALL }
    }
}

impl Part<'_> {
    #[inline]
    pub fn has(&self, stage: Stage) -> bool {
        self.stages.contains(stage) && self.program.reflection.stages.contains(stage)
    }
}

/// A member of the constants block that holds GL state.
///
/// It has GLSL's name without indices (`gl_DepthRange.near`, `gl_LightSource.diffuse`), or one of these:
/// `gl_FixedPointSize`, `gl_AlphaReference`, `gl_ClipSpacePlane`, `gl_FramebufferHeight`, `gl_PolygonStipple`,
/// `gl_DefaultOuterLevel`, `gl_DefaultInnerLevel`, `gl_CounterOffset`, `gl_ShadowComponents`,
/// `gl_SamplerLevels`, `gl_SamplerBorder`,
/// `gl_RecordWindow`, `gl_ReplayedVectors`,
/// `gl_ViewportTransform`, `gl_PointLimits`, `gl_LineHalfWidths`, `gl_SampleShift`, `gl_SampleLocation`,
/// `gl_PartsOfPrimitive`, `gl_BlendColor`, and those of a piece of a draw, which begin with `gl_Piece`.
#[derive(Clone, Debug, PartialEq)]
pub struct StateConstant {
    pub name: String,
    pub ty: Numeric,
    pub elements: u32,
    pub offset: u32,
}

/// The modules for one key. In the constants block, and in each class of slots, the parts follow each other in order.
#[derive(Debug)]
pub struct Variant {
    pub modules: Vec<(Stage, Vec<u32>)>,
    /// A multiple of 16.
    pub constants_size: u32,
    /// These come after every part's constants.
    pub states: Vec<StateConstant>,
    /// Whether the provoking vertex matters.
    pub has_flat_varyings: bool,
    pub reads_facing: bool,
    /// The sampler slot of the first copy of a draw buffer.
    pub first_copy_slot: u32,
    pub reads_primitive_id: bool,
    /// Whether the vertex stage asks which vertex or which draw it is in.
    pub reads_vertex_id: bool,
    /// Whether it leaves out the program's transform feedback, which the device cannot do.
    pub omits_feedback: bool,
    /// What the stages use and the device lacks, so that each draw must make up for it.
    pub wants: Lacks,
    /// The vertex stream that each feedback buffer takes.
    pub feedback_streams: [u8; FEEDBACK_BUFFERS],
    /// The vertices that it gives or takes, if it is half of a [`Split`] program.
    pub record: Option<Record>,
    pub coverage: CoverageTraits,
}

/// A vertex, control or fragment stage that the pipe needs and no part has is supplied.
pub fn compose(parts: &[Part], key: &Key) -> Result<Variant> {
    compose_emulating(parts, key, &[])
}

/// The same, for a device that leaves part of the work of some sampler slots to the shader.
pub fn compose_emulating(parts: &[Part], key: &Key, samplers: &[(u8, Emulation)]) -> Result<Variant> {
    let find = |stage: Stage| -> Option<(&Lowered, usize)> {
        let part = parts.iter().position(|part| part.has(stage))?;
        Some((parts[part].program.stages.iter().find(|lowered| lowered.stage == stage)?, part))
    };
    let draft = |stage| find(stage).map(|(lowered, part)| Draft::new(lowered, part)).transpose();
    let own_slots: usize = parts.iter().map(|part| part.program.reflection.sampler_slots.len()).sum();
    let has_border_slot = |how: &Emulation| matches!(how, Emulation::Filtering(how) if how.border_texels.is_some());
    let first_copy_slot = (own_slots + samplers.iter().filter(|(_, how)| has_border_slot(how)).count()) as u32;
    let lacks = parts.first().map_or(Lacks::empty(), |part| part.program.lacks);
    let (mut drafts, mut record, mut wants) = (Vec::new(), None, Lacks::empty());
    let (mut omits_feedback, mut reads_primitive_id) = (false, false);
    if let Some(compute) = draft(Stage::Compute)? {
        drafts.push(compute);
    } else {
        let mut vertex = draft(Stage::Vertex)?.unwrap_or_else(|| Draft::empty(Stage::Vertex));
        let attributes = find(Stage::Vertex).map_or(&[][..], |(_, part)| &parts[part].program.reflection.attributes);
        vertex::unpack_attributes(&mut vertex, attributes);
        drafts.push(vertex);
        let is_vertex_stage_only = matches!(key.split, Split::Record(how) if how.is_vertex_stage_only);
        let later = |stage| if is_vertex_stage_only { Ok(None) } else { draft(stage) };
        if let Some(evaluation) = later(Stage::TessEvaluation)? {
            let implied = || vertex::implied_control_stage(&evaluation, key.patch_vertices.max(1).into());
            drafts.extend([draft(Stage::TessControl)?.unwrap_or_else(implied), evaluation]);
        }
        drafts.extend(later(Stage::Geometry)?);
        let mut fragment = draft(Stage::Fragment)?.unwrap_or_else(|| Draft::empty(Stage::Fragment));
        reads_primitive_id = split::built_in_input(&fragment, BuiltIn::PrimitiveId).is_some();
        if let Split::Replay(how) = key.split {
            record = Some(split::replay(&mut drafts, &mut fragment, how));
        }
        drafts.extend(coverage::geometry_stage(&drafts, key.coverage));

        let last = drafts.last_mut().expect("there is a vertex stage");
        let capturing = parts.iter().find(|part| part.has(last.stage)).filter(|_| record.is_none());
        let captures = capturing.map_or(&[][..], |part| &part.program.captures);
        if let Split::Record(how) = key.split {
            record = Some(split::record(last, &mut fragment, captures, key, how));
            let slot: usize = parts.iter().map(|part| part.program.reflection.storage_slots.len()).sum();
            stored::append_vertices(&mut drafts, how.corners, slot as u32);
        } else {
            vertex::finish_vertices(last, key);
            let strides = capturing.map_or(&[][..], |part| &part.program.reflection.feedback.strides);
            omits_feedback = (key.has_dense_feedback || captures.is_empty()) && !wiring::is_dense(captures, strides)
                || lacks.contains(Lacks::FEEDBACK) && !captures.is_empty()
                || lacks.contains(Lacks::STREAMS) && captures.iter().any(|capture| capture.stream > 0);
            if !omits_feedback {
                wiring::capture(last, captures, strides);
            }
            vertex::control_clipping(last, key);
            fragment::specialise(&mut fragment, find(Stage::Fragment).map(|(lowered, _)| lowered), last, key);
            if matches!(key.split, Split::Replay(how) if how.is_stippled) {
                split::stipple(&mut fragment);
            }
            if let Some(outputs) = &key.colors {
                colors::finish(&mut fragment, last, outputs, first_copy_slot);
            }
            coverage::finish_vertices(last, &fragment, key.coverage);
        }
        drafts.push(fragment);
        pieces::offset_draws(&mut drafts[0]);
        if key.colors.is_some_and(|outputs| outputs.is_ordered()) {
            pieces::offset_numbers(&mut drafts);
        }
        wants = substitutes::apply(&mut drafts, lacks, !matches!(key.split, Split::Record(_)));

        let location_limit = parts.first().map_or(u32::MAX, |part| part.program.varying_locations);
        for consumer in 1..drafts.len() {
            let (before, after) = drafts.split_at_mut(consumer);
            wiring::connect(&mut before[consumer - 1], &mut after[0], location_limit);
        }
    }
    let reads_facing = find(Stage::Fragment).is_some_and(|(stage, _)| stage.uses(Storage::Input, "gl_FrontFacing"));
    // Replayed vertices all have their primitive's flat values.
    let has_flat_varyings = record.is_none()
        && drafts
            .iter()
            .filter(|draft| draft.stage == Stage::Fragment)
            .flat_map(|draft| &draft.leaves)
            .any(|leaf| leaf.storage == Storage::Input && leaf.qualifiers.interpolation == Interpolation::Flat);
    let numbers = [BuiltIn::VertexIndex, BuiltIn::BaseVertex, BuiltIn::DrawIndex];
    let reads_vertex_id = numbers.into_iter().any(|number| split::built_in_input(&drafts[0], number).is_some());
    let coverage = CoverageTraits::of(&drafts);
    for draft in &mut drafts {
        coverage::drop_writes(draft, key.coverage);
        counters::index_buffers(draft);
        packed::gather_elements(draft, parts);
        if find(draft.stage).is_some_and(|(lowered, _)| lowered.interface.has_shadow_vectors) {
            shadows::select_components(draft, parts);
        }
        sampling::emulate(draft, parts, samplers);
    }
    if let Some(wanted) = key.provoking.filter(|_| has_flat_varyings)
        && let Some(geometry) = drafts.iter_mut().find(|draft| draft.stage == Stage::Geometry)
    {
        provoking::move_flat_outputs(geometry, wanted);
    }
    let captures = find(Stage::Geometry).map_or(&[][..], |(_, part)| &parts[part].program.captures);
    let feedback_streams = std::array::from_fn(|buffer| {
        captures.iter().find(|capture| capture.buffer as usize == buffer).map_or(0, |capture| capture.stream as u8)
    });
    let resources = Resources::new(parts, &drafts);
    let finish = |draft: Draft| Ok((draft.stage, declare::finish(draft, &resources, lacks)?));
    let modules = drafts.into_iter().map(finish).collect::<Result<_>>()?;
    Ok(Variant {
        modules,
        constants_size: resources.constants_size.next_multiple_of(16),
        states: resources.states,
        has_flat_varyings,
        reads_facing,
        first_copy_slot,
        reads_primitive_id,
        reads_vertex_id,
        omits_feedback,
        wants,
        feedback_streams,
        record,
        coverage,
    })
}
