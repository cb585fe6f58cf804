//! The limits in the form that glslang takes; they become the `gl_Max*` constants.

use glslang_sys::{glslang_limits_t, glslang_resource_t};

use crate::Limits;

pub fn resources(limits: &Limits) -> glslang_resource_t {
    // SAFETY: the structure holds only integers and bools, for which zero is a value.
    let mut resources: glslang_resource_t = unsafe { std::mem::zeroed() };
    let [vertex, control, evaluation, geometry, fragment, compute] = &limits.stages;
    macro_rules! set {
        ($($field:ident = $value:expr;)*) => { $(resources.$field = i32::try_from($value).unwrap_or(i32::MAX);)* };
    }
    set! {
        max_lights = limits.lights;
        max_clip_planes = limits.clip_distances;
        max_texture_units = limits.fixed_texture_units;
        max_texture_coords = limits.texture_coordinates;
        max_vertex_attribs = limits.vertex_attributes;
        max_varying_floats = limits.varying_components;
        max_varying_components = limits.varying_components;
        max_varying_vectors = limits.varying_components / 4;
        max_draw_buffers = limits.draw_buffers;
        max_clip_distances = limits.clip_distances;
        max_cull_distances = limits.cull_distances;
        max_combined_clip_and_cull_distances = limits.clip_distances.max(limits.cull_distances);
        max_samples = limits.samples;
        max_viewports = limits.viewports;
        max_image_units = limits.image_units;
        max_image_samples = limits.image_samples;
        max_atomic_counter_bindings = limits.atomic_buffer_bindings;
        max_atomic_counter_buffer_size = limits.atomic_buffer_size;
        max_transform_feedback_buffers = limits.feedback_buffers;
        max_transform_feedback_interleaved_components = limits.feedback_interleaved_components;

        max_combined_texture_image_units = limits.combined.samplers;
        max_combined_image_uniforms = limits.combined.images;
        max_combined_atomic_counters = limits.combined.atomic_counters;
        max_combined_atomic_counter_buffers = limits.combined.atomic_buffers;
        max_combined_image_units_and_fragment_outputs = limits.output_resources;
        max_combined_shader_output_resources = limits.output_resources;

        max_vertex_uniform_components = vertex.uniform_components;
        max_vertex_uniform_vectors = vertex.uniform_components / 4;
        max_vertex_texture_image_units = vertex.samplers;
        max_vertex_output_components = vertex.output_components;
        max_vertex_output_vectors = vertex.output_components / 4;
        max_vertex_image_uniforms = vertex.images;
        max_vertex_atomic_counters = vertex.atomic_counters;
        max_vertex_atomic_counter_buffers = vertex.atomic_buffers;

        max_tess_control_uniform_components = control.uniform_components;
        max_tess_control_texture_image_units = control.samplers;
        max_tess_control_input_components = control.input_components;
        max_tess_control_output_components = control.output_components;
        max_tess_control_total_output_components = limits.tess_control_total_output_components;
        max_tess_control_image_uniforms = control.images;
        max_tess_control_atomic_counters = control.atomic_counters;
        max_tess_control_atomic_counter_buffers = control.atomic_buffers;
        max_tess_patch_components = limits.patch_components;
        max_patch_vertices = limits.patch_vertices;
        max_tess_gen_level = limits.tess_level;

        max_tess_evaluation_uniform_components = evaluation.uniform_components;
        max_tess_evaluation_texture_image_units = evaluation.samplers;
        max_tess_evaluation_input_components = evaluation.input_components;
        max_tess_evaluation_output_components = evaluation.output_components;
        max_tess_evaluation_image_uniforms = evaluation.images;
        max_tess_evaluation_atomic_counters = evaluation.atomic_counters;
        max_tess_evaluation_atomic_counter_buffers = evaluation.atomic_buffers;

        max_geometry_uniform_components = geometry.uniform_components;
        max_geometry_texture_image_units = geometry.samplers;
        max_geometry_input_components = geometry.input_components;
        max_geometry_output_components = geometry.output_components;
        max_geometry_varying_components = geometry.output_components;
        max_geometry_output_vertices = limits.geometry_output_vertices;
        max_geometry_total_output_components = limits.geometry_total_output_components;
        max_geometry_image_uniforms = geometry.images;
        max_geometry_atomic_counters = geometry.atomic_counters;
        max_geometry_atomic_counter_buffers = geometry.atomic_buffers;

        max_fragment_uniform_components = fragment.uniform_components;
        max_fragment_uniform_vectors = fragment.uniform_components / 4;
        max_texture_image_units = fragment.samplers;
        max_fragment_input_components = fragment.input_components;
        max_fragment_input_vectors = fragment.input_components / 4;
        max_fragment_image_uniforms = fragment.images;
        max_fragment_atomic_counters = fragment.atomic_counters;
        max_fragment_atomic_counter_buffers = fragment.atomic_buffers;

        max_compute_uniform_components = compute.uniform_components;
        max_compute_texture_image_units = compute.samplers;
        max_compute_image_uniforms = compute.images;
        max_compute_atomic_counters = compute.atomic_counters;
        max_compute_atomic_counter_buffers = compute.atomic_buffers;
        max_compute_work_group_count_x = limits.work_group_count[0];
        max_compute_work_group_count_y = limits.work_group_count[1];
        max_compute_work_group_count_z = limits.work_group_count[2];
        max_compute_work_group_size_x = limits.work_group_size[0];
        max_compute_work_group_size_y = limits.work_group_size[1];
        max_compute_work_group_size_z = limits.work_group_size[2];
    }
    (resources.min_program_texel_offset, resources.max_program_texel_offset) = limits.texel_offsets;
    resources.__bindgen_anon_1.max_dual_source_draw_buffers_ext = limits.dual_source_draw_buffers.cast_signed();
    // ES 1.00's restrictions on loops and indexing are optional, and none applies.
    resources.limits = glslang_limits_t::default();
    resources
}
