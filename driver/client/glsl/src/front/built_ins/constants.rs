//! The built-in constants: the context's limits.

use crate::front::features::Feature::{self, *};
use crate::front::features::Language;
use crate::{Limits, StageLimits};

type Row<T> = (&'static str, &'static [Feature], fn(&T) -> u32);

/// The names follow `gl_Max`. A row needs all of its features.
const OVERALL: &[Row<Limits>] = &[
    ("Lights", &[Compatibility], |limits| limits.lights),
    ("ClipPlanes", &[Compatibility], |limits| limits.clip_distances),
    ("TextureUnits", &[Compatibility], |limits| limits.fixed_texture_units),
    ("TextureCoords", &[Compatibility], |limits| limits.texture_coordinates),
    ("VertexAttribs", &[], |limits| limits.vertex_attributes),
    ("VaryingFloats", &[Desktop], |limits| limits.varying_components),
    ("VaryingComponents", &[Desktop, Glsl130], |limits| limits.varying_components),
    ("DrawBuffers", &[], |limits| limits.draw_buffers),
    ("DualSourceDrawBuffersEXT", &[OutputIndices], |limits| limits.dual_source_draw_buffers),
    ("TextureImageUnits", &[], |limits| limits.stages[FRAGMENT].samplers),
    ("ClipDistances", &[ClipDistances], |limits| limits.clip_distances),
    ("CullDistances", &[CullDistances], |limits| limits.cull_distances),
    ("CombinedClipAndCullDistances", &[CullDistances], |limits| limits.clip_distances.max(limits.cull_distances)),
    ("Samples", &[MaxSamples], |limits| limits.samples),
    ("Viewports", &[Viewports], |limits| limits.viewports),
    ("ImageUnits", &[Images], |limits| limits.image_units),
    ("ImageSamples", &[Desktop, Images], |limits| limits.image_samples),
    ("CombinedImageUnitsAndFragmentOutputs", &[Desktop, Images], |limits| limits.output_resources),
    ("CombinedShaderOutputResources", &[Images], |limits| limits.output_resources),
    ("AtomicCounterBindings", &[Counters], |limits| limits.atomic_buffer_bindings),
    ("AtomicCounterBufferSize", &[Counters], |limits| limits.atomic_buffer_size),
    ("TransformFeedbackBuffers", &[EnhancedLayouts], |limits| limits.feedback_buffers),
    ("TransformFeedbackInterleavedComponents", &[EnhancedLayouts], |limits| limits.feedback_interleaved_components),
    ("GeometryOutputVertices", &[GeometryShaders], |limits| limits.geometry_output_vertices),
    ("GeometryTotalOutputComponents", &[GeometryShaders], |limits| limits.geometry_total_output_components),
    ("GeometryVaryingComponents", &[Desktop, GeometryShaders], |limits| limits.stages[GEOMETRY].output_components),
    ("TessControlTotalOutputComponents", &[Tessellation], |limits| limits.tess_control_total_output_components),
    ("TessPatchComponents", &[Tessellation], |limits| limits.patch_components),
    ("PatchVertices", &[Tessellation], |limits| limits.patch_vertices),
    ("TessGenLevel", &[Tessellation], |limits| limits.tess_level),
];

const GEOMETRY: usize = crate::Stage::Geometry as usize;
const FRAGMENT: usize = crate::Stage::Fragment as usize;

/// In the order of the stages, with all of them together last.
const STAGES: [(&str, Feature); 7] = [
    ("Vertex", Always),
    ("TessControl", Tessellation),
    ("TessEvaluation", Tessellation),
    ("Geometry", GeometryShaders),
    ("Fragment", Always),
    ("Compute", ComputeShaders),
    ("Combined", Always),
];

/// The names follow `gl_Max` and a stage.
const BY_STAGE: &[Row<StageLimits>] = &[
    ("UniformComponents", &[], |limits| limits.uniform_components),
    ("InputComponents", &[Glsl150], |limits| limits.input_components),
    ("OutputComponents", &[Glsl150], |limits| limits.output_components),
    ("InputVectors", &[Glsl130], |limits| limits.input_components / 4),
    ("OutputVectors", &[Glsl130], |limits| limits.output_components / 4),
    ("TextureImageUnits", &[], |limits| limits.samplers),
    ("ImageUniforms", &[Images], |limits| limits.images),
    ("AtomicCounters", &[Counters], |limits| limits.atomic_counters),
    ("AtomicCounterBuffers", &[Counters], |limits| limits.atomic_buffers),
];

/// The components of an `int` or an `ivec3`.
pub fn constant(name: &str, language: &Language, limits: &Limits) -> Option<Vec<i32>> {
    let signed = |limit: u32| i32::try_from(limit).unwrap_or(i32::MAX);
    let has_vectors = language.version.at_least(410, 100);
    let has_offsets = language.has(Integers) || language.has(Pack420);
    let limit = match name {
        "gl_MinProgramTexelOffset" if has_offsets => return Some(vec![limits.texel_offsets.0]),
        "gl_MaxProgramTexelOffset" if has_offsets => return Some(vec![limits.texel_offsets.1]),
        "gl_MaxComputeWorkGroupCount" if language.has(ComputeShaders) => {
            return Some(limits.work_group_count.map(signed).into());
        }
        "gl_MaxComputeWorkGroupSize" if language.has(ComputeShaders) => {
            return Some(limits.work_group_size.map(signed).into());
        }
        "gl_MaxVaryingVectors" if has_vectors => limits.varying_components / 4,
        "gl_MaxVertexUniformVectors" if has_vectors => limits.stages[0].uniform_components / 4,
        "gl_MaxFragmentUniformVectors" if has_vectors => limits.stages[FRAGMENT].uniform_components / 4,
        _ => {
            let name = name.strip_prefix("gl_Max")?;
            let mut stages = STAGES.iter().zip(limits.stages.iter().chain([&limits.combined]));
            let overall = OVERALL.iter().find(|row| row.0 == name && language.has_all(row.1));
            overall.map(|row| row.2(limits)).or_else(|| {
                stages.find_map(|(&(stage, feature), limits)| {
                    let name = name.strip_prefix(stage).filter(|_| language.has(feature) || !language.is_es())?;
                    // The extension for compute shaders has all of their limits, whatever else the shader enables.
                    let is_all = feature == ComputeShaders && language.has(feature);
                    BY_STAGE
                        .iter()
                        .find(|row| row.0 == name && (is_all || language.has_all(row.1)))
                        .map(|row| row.2(limits))
                })
            })?
        }
    };
    Some(vec![signed(limit)])
}
