//! What `glGet*` reports of programs, and of the limits that the compiler enforces.

use mgpipe_glsl::{Limits, StageLimits};

use super::{
    BINARIES, FEEDBACK, GEOMETRY, IMAGES, INVOCATIONS, SEPARABLE, SUBROUTINES, TESSELLATION, UNIFORM_BLOCKS, link,
};
use crate::state::prelude::*;
use crate::state::program::limits::of;
use crate::state::program::{ATOMIC_COUNTERS, COMPUTE, PARALLEL_COMPILE, STORAGE_BLOCKS};

const ES_2_COMPATIBLE: Features = ES.or(ext::ARB_ES2_compatibility);

const CULL_DISTANCES: Features = ext::ARB_cull_distance.or(ext::EXT_clip_cull_distance);
const GATHER: Features = ext::ARB_texture_gather.or(ES_3_1);

/// A limit that each stage has: its names in stage order, the features that have it, and its value.
type StageRow = ([u32; 6], Features, fn(&Limits, &StageLimits) -> u32);

#[rustfmt::skip]
const STAGE_ROWS: &[StageRow] = {
    use gl::*;
    &[
        ([MAX_VERTEX_UNIFORM_COMPONENTS, MAX_TESS_CONTROL_UNIFORM_COMPONENTS, MAX_TESS_EVALUATION_UNIFORM_COMPONENTS,
          MAX_GEOMETRY_UNIFORM_COMPONENTS, MAX_FRAGMENT_UNIFORM_COMPONENTS, MAX_COMPUTE_UNIFORM_COMPONENTS],
         NOT_ES_2, |_, stage| stage.uniform_components),
        ([MAX_VERTEX_UNIFORM_VECTORS, NONE, NONE, NONE, MAX_FRAGMENT_UNIFORM_VECTORS, NONE],
         ES_2_COMPATIBLE, |_, stage| stage.uniform_components / 4),
        ([MAX_VERTEX_UNIFORM_BLOCKS, MAX_TESS_CONTROL_UNIFORM_BLOCKS, MAX_TESS_EVALUATION_UNIFORM_BLOCKS,
          MAX_GEOMETRY_UNIFORM_BLOCKS, MAX_FRAGMENT_UNIFORM_BLOCKS, MAX_COMPUTE_UNIFORM_BLOCKS],
         UNIFORM_BLOCKS, |_, stage| stage.uniform_blocks),
        ([MAX_COMBINED_VERTEX_UNIFORM_COMPONENTS, MAX_COMBINED_TESS_CONTROL_UNIFORM_COMPONENTS,
          MAX_COMBINED_TESS_EVALUATION_UNIFORM_COMPONENTS, MAX_COMBINED_GEOMETRY_UNIFORM_COMPONENTS,
          MAX_COMBINED_FRAGMENT_UNIFORM_COMPONENTS, MAX_COMBINED_COMPUTE_UNIFORM_COMPONENTS],
         UNIFORM_BLOCKS, |all, stage| stage.uniform_blocks * (all.uniform_block_size / 4) + stage.uniform_components),
        ([MAX_VERTEX_TEXTURE_IMAGE_UNITS, MAX_TESS_CONTROL_TEXTURE_IMAGE_UNITS, MAX_TESS_EVALUATION_TEXTURE_IMAGE_UNITS,
          MAX_GEOMETRY_TEXTURE_IMAGE_UNITS, MAX_TEXTURE_IMAGE_UNITS, MAX_COMPUTE_TEXTURE_IMAGE_UNITS],
         ALL, |_, stage| stage.samplers),
        ([NONE, MAX_TESS_CONTROL_INPUT_COMPONENTS, MAX_TESS_EVALUATION_INPUT_COMPONENTS,
          MAX_GEOMETRY_INPUT_COMPONENTS, MAX_FRAGMENT_INPUT_COMPONENTS, NONE],
         GL_3_2.or(ES_3_0), |_, stage| stage.input_components),
        ([MAX_VERTEX_OUTPUT_COMPONENTS, MAX_TESS_CONTROL_OUTPUT_COMPONENTS, MAX_TESS_EVALUATION_OUTPUT_COMPONENTS,
          MAX_GEOMETRY_OUTPUT_COMPONENTS, NONE, NONE],
         GL_3_2.or(ES_3_0), |_, stage| stage.output_components),
        ([MAX_VERTEX_SHADER_STORAGE_BLOCKS, MAX_TESS_CONTROL_SHADER_STORAGE_BLOCKS,
          MAX_TESS_EVALUATION_SHADER_STORAGE_BLOCKS, MAX_GEOMETRY_SHADER_STORAGE_BLOCKS,
          MAX_FRAGMENT_SHADER_STORAGE_BLOCKS, MAX_COMPUTE_SHADER_STORAGE_BLOCKS],
         STORAGE_BLOCKS, |_, stage| stage.storage_blocks),
        ([MAX_VERTEX_IMAGE_UNIFORMS, MAX_TESS_CONTROL_IMAGE_UNIFORMS, MAX_TESS_EVALUATION_IMAGE_UNIFORMS,
          MAX_GEOMETRY_IMAGE_UNIFORMS, MAX_FRAGMENT_IMAGE_UNIFORMS, MAX_COMPUTE_IMAGE_UNIFORMS],
         IMAGES, |_, stage| stage.images),
        ([MAX_VERTEX_ATOMIC_COUNTERS, MAX_TESS_CONTROL_ATOMIC_COUNTERS, MAX_TESS_EVALUATION_ATOMIC_COUNTERS,
          MAX_GEOMETRY_ATOMIC_COUNTERS, MAX_FRAGMENT_ATOMIC_COUNTERS, MAX_COMPUTE_ATOMIC_COUNTERS],
         ATOMIC_COUNTERS, |_, stage| stage.atomic_counters),
        ([MAX_VERTEX_ATOMIC_COUNTER_BUFFERS, MAX_TESS_CONTROL_ATOMIC_COUNTER_BUFFERS,
          MAX_TESS_EVALUATION_ATOMIC_COUNTER_BUFFERS, MAX_GEOMETRY_ATOMIC_COUNTER_BUFFERS,
          MAX_FRAGMENT_ATOMIC_COUNTER_BUFFERS, MAX_COMPUTE_ATOMIC_COUNTER_BUFFERS],
         ATOMIC_COUNTERS, |_, stage| stage.atomic_buffers),
    ]
};

fn stage_state(state: &GlState, name: u32) -> Option<Value> {
    let stage_features = [ALL, TESSELLATION, TESSELLATION, GEOMETRY, ALL, COMPUTE];
    STAGE_ROWS.iter().find_map(|(names, features, value)| {
        let stage = names.iter().position(|&known| known == name && name != gl::NONE)?;
        (state.has(*features) && state.has(stage_features[stage]))
            .then(|| value(of(state), &of(state).stages[stage]).into())
    })
}

state_table! {
    fn program_state(state) {
        CURRENT_PROGRAM => name_of(&state.programs.current),
        PROGRAM_PIPELINE_BINDING if SEPARABLE => name_of(&state.programs.pipeline),
        MAX_SHADER_COMPILER_THREADS_KHR if PARALLEL_COMPILE => state.programs.compiler_threads as i32,
        SHADER_COMPILER if ES_2_COMPATIBLE => true,
        NUM_SHADER_BINARY_FORMATS if ES_2_COMPATIBLE => state.has(ext::ARB_gl_spirv),
        NUM_SPIR_V_EXTENSIONS if ext::ARB_spirv_extensions => 0,
        SHADER_BINARY_FORMATS if ES_2_COMPATIBLE => Vec::from_iter(state.has(ext::ARB_gl_spirv).then_some(gl::SHADER_BINARY_FORMAT_SPIR_V)),
        NUM_PROGRAM_BINARY_FORMATS if BINARIES => 1,
        PROGRAM_BINARY_FORMATS if BINARIES => link::BINARY_FORMAT,
        MAX_VARYING_COMPONENTS if NOT_ES_2 => of(state).varying_components,
        MAX_VARYING_VECTORS if ES_2_COMPATIBLE => of(state).varying_components / 4,
        // ES has it only by an extension, but programs ask without looking.
        MAX_CLIP_DISTANCES => of(state).clip_distances,
        MIN_PROGRAM_TEXEL_OFFSET if GL_3_0.or(ES_3_0) => of(state).texel_offsets.0,
        MAX_PROGRAM_TEXEL_OFFSET if GL_3_0.or(ES_3_0) => of(state).texel_offsets.1,
        MAX_UNIFORM_BLOCK_SIZE if UNIFORM_BLOCKS => of(state).uniform_block_size,
        MAX_COMBINED_UNIFORM_BLOCKS if UNIFORM_BLOCKS => of(state).combined.uniform_blocks,
        MAX_UNIFORM_LOCATIONS if ext::ARB_explicit_uniform_location.or(ES_3_1) => of(state).uniform_locations,
        MAX_TRANSFORM_FEEDBACK_INTERLEAVED_COMPONENTS if FEEDBACK => of(state).feedback_interleaved_components,
        MAX_TRANSFORM_FEEDBACK_SEPARATE_COMPONENTS if FEEDBACK => of(state).feedback_separate_components,
        MAX_TRANSFORM_FEEDBACK_SEPARATE_ATTRIBS if FEEDBACK => of(state).feedback_buffers,
        MAX_GEOMETRY_OUTPUT_VERTICES if GEOMETRY => of(state).geometry_output_vertices,
        MAX_GEOMETRY_TOTAL_OUTPUT_COMPONENTS if GEOMETRY => of(state).geometry_total_output_components,
        MAX_GEOMETRY_SHADER_INVOCATIONS if INVOCATIONS => of(state).geometry_invocations,
        MIN_FRAGMENT_INTERPOLATION_OFFSET if INVOCATIONS => -0.5,
        MAX_FRAGMENT_INTERPOLATION_OFFSET if INVOCATIONS => 0.5,
        FRAGMENT_INTERPOLATION_OFFSET_BITS if INVOCATIONS => 4,
        MIN_PROGRAM_TEXTURE_GATHER_OFFSET if GATHER => state.limits().gather_offset[0],
        MAX_PROGRAM_TEXTURE_GATHER_OFFSET if GATHER => state.limits().gather_offset[1],
        MAX_PROGRAM_TEXTURE_GATHER_COMPONENTS_ARB if ext::ARB_texture_gather => 4,
        MAX_CULL_DISTANCES | MAX_COMBINED_CLIP_AND_CULL_DISTANCES if CULL_DISTANCES => of(state).cull_distances,
        MAX_SUBROUTINES if SUBROUTINES => of(state).subroutines,
        MAX_SUBROUTINE_UNIFORM_LOCATIONS if SUBROUTINES => of(state).subroutine_locations,
        MAX_PATCH_VERTICES if TESSELLATION => of(state).patch_vertices,
        MAX_TESS_GEN_LEVEL if TESSELLATION => of(state).tess_level,
        MAX_TESS_PATCH_COMPONENTS if TESSELLATION => of(state).patch_components,
        MAX_TESS_CONTROL_TOTAL_OUTPUT_COMPONENTS if TESSELLATION => of(state).tess_control_total_output_components,
        MAX_COMPUTE_WORK_GROUP_INVOCATIONS if COMPUTE => of(state).work_group_invocations,
        MAX_COMPUTE_SHARED_MEMORY_SIZE if COMPUTE => of(state).shared_memory_size,
        MAX_SHADER_STORAGE_BLOCK_SIZE if STORAGE_BLOCKS => of(state).storage_block_size,
        MAX_SHADER_STORAGE_BUFFER_BINDINGS if STORAGE_BLOCKS => of(state).storage_buffer_bindings,
        MAX_COMBINED_SHADER_STORAGE_BLOCKS if STORAGE_BLOCKS => of(state).combined.storage_blocks,
        SHADER_STORAGE_BUFFER_OFFSET_ALIGNMENT if STORAGE_BLOCKS => state.limits().storage_buffer_alignment,
        MAX_COMBINED_SHADER_OUTPUT_RESOURCES if STORAGE_BLOCKS.or(IMAGES) => of(state).output_resources,
        MAX_ATOMIC_COUNTER_BUFFER_SIZE if ATOMIC_COUNTERS => of(state).atomic_buffer_size,
        MAX_ATOMIC_COUNTER_BUFFER_BINDINGS if ATOMIC_COUNTERS => of(state).atomic_buffer_bindings,
        MAX_COMBINED_ATOMIC_COUNTERS if ATOMIC_COUNTERS => of(state).combined.atomic_counters,
        MAX_COMBINED_ATOMIC_COUNTER_BUFFERS if ATOMIC_COUNTERS => of(state).combined.atomic_buffers,
        MAX_IMAGE_UNITS if IMAGES => of(state).image_units,
        MAX_IMAGE_SAMPLES if IMAGES => of(state).image_samples,
        MAX_COMBINED_IMAGE_UNIFORMS if IMAGES => of(state).combined.images,
    }
}

state_table! {
    pub fn get_indexed_value(state, index) {
        MAX_COMPUTE_WORK_GROUP_COUNT if COMPUTE => of(state).work_group_count.get(index).copied(),
        MAX_COMPUTE_WORK_GROUP_SIZE if COMPUTE => of(state).work_group_size.get(index).copied(),
    }
}

pub fn get_value(state: &GlState, name: u32) -> Option<Value> {
    program_state(state, name).or_else(|| stage_state(state, name))
}
