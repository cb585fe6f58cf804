//! The extensions that add to the language.

use std::ops::RangeInclusive;

use super::version::Version;
use crate::Options;

#[derive(Debug, PartialEq)]
pub struct Extension {
    pub name: &'static str,
    es: bool,
    versions: RangeInclusive<u16>,
    /// glslang knows parts of many extensions only as the core features that they became. A shader that enables such
    /// an extension and is refused gets a second try at this version.
    pub retry_version: u16,
}

const fn desktop(name: &'static str, since: u16, retry_version: u16) -> Extension {
    Extension { name, es: false, versions: since..=460, retry_version }
}

const fn es(name: &'static str, versions: RangeInclusive<u16>) -> Extension {
    Extension { name, es: true, versions, retry_version: 0 }
}

pub static EXTENSIONS: &[Extension] = &[
    desktop("GL_AMD_conservative_depth", 110, 420),
    desktop("GL_AMD_vertex_shader_layer", 130, 450),
    desktop("GL_AMD_vertex_shader_viewport_index", 130, 450),
    desktop("GL_ARB_ES3_1_compatibility", 110, 450),
    desktop("GL_ARB_arrays_of_arrays", 120, 430),
    desktop("GL_ARB_compatibility", 140, 0),
    desktop("GL_ARB_compute_shader", 110, 430),
    desktop("GL_ARB_conservative_depth", 110, 420),
    desktop("GL_ARB_cull_distance", 130, 450),
    desktop("GL_ARB_derivative_control", 110, 450),
    desktop("GL_ARB_draw_buffers", 110, 0),
    desktop("GL_ARB_draw_instanced", 110, 140),
    desktop("GL_ARB_enhanced_layouts", 140, 440),
    desktop("GL_ARB_explicit_attrib_location", 110, 330),
    desktop("GL_ARB_explicit_uniform_location", 110, 430),
    desktop("GL_ARB_fragment_coord_conventions", 110, 150),
    desktop("GL_ARB_fragment_layer_viewport", 110, 430),
    desktop("GL_ARB_gpu_shader5", 110, 400),
    desktop("GL_ARB_gpu_shader_fp64", 140, 400),
    desktop("GL_ARB_sample_shading", 110, 400),
    desktop("GL_ARB_separate_shader_objects", 110, 410),
    desktop("GL_ARB_shader_atomic_counter_ops", 140, 460),
    desktop("GL_ARB_shader_atomic_counters", 110, 420),
    desktop("GL_ARB_shader_bit_encoding", 110, 330),
    desktop("GL_ARB_shader_draw_parameters", 140, 460),
    desktop("GL_ARB_shader_group_vote", 110, 460),
    desktop("GL_ARB_shader_image_load_store", 130, 420),
    desktop("GL_ARB_shader_image_size", 130, 430),
    desktop("GL_ARB_shader_precision", 140, 0),
    desktop("GL_ARB_shader_storage_buffer_object", 110, 430),
    desktop("GL_ARB_shader_subroutine", 140, 0),
    desktop("GL_ARB_shader_texture_image_samples", 110, 450),
    desktop("GL_ARB_shader_texture_lod", 110, 0),
    desktop("GL_ARB_shader_viewport_layer_array", 130, 450),
    desktop("GL_ARB_shading_language_420pack", 110, 420),
    desktop("GL_ARB_shading_language_packing", 110, 420),
    desktop("GL_ARB_tessellation_shader", 110, 400),
    desktop("GL_ARB_texture_cube_map_array", 110, 400),
    desktop("GL_ARB_texture_gather", 110, 400),
    desktop("GL_ARB_texture_multisample", 110, 150),
    desktop("GL_ARB_texture_query_levels", 130, 430),
    desktop("GL_ARB_texture_query_lod", 110, 400),
    desktop("GL_ARB_texture_rectangle", 110, 0),
    desktop("GL_ARB_uniform_buffer_object", 110, 140),
    desktop("GL_ARB_vertex_attrib_64bit", 140, 410),
    desktop("GL_ARB_viewport_array", 140, 410),
    desktop("GL_EXT_draw_instanced", 110, 140),
    desktop("GL_EXT_shader_integer_mix", 130, 450),
    desktop("GL_EXT_texture_array", 110, 0),
    es("GL_EXT_blend_func_extended", 100..=320),
    es("GL_EXT_draw_buffers", 100..=100),
    es("GL_EXT_draw_instanced", 100..=100),
    es("GL_EXT_frag_depth", 100..=100),
    es("GL_EXT_geometry_point_size", 310..=320),
    es("GL_EXT_geometry_shader", 310..=320),
    es("GL_EXT_gpu_shader5", 310..=320),
    es("GL_EXT_primitive_bounding_box", 310..=320),
    es("GL_EXT_shader_implicit_conversions", 310..=320),
    es("GL_EXT_shader_integer_mix", 300..=320),
    es("GL_EXT_shader_io_blocks", 310..=320),
    es("GL_EXT_shader_texture_lod", 100..=100),
    es("GL_EXT_shadow_samplers", 100..=100),
    es("GL_EXT_tessellation_point_size", 310..=320),
    es("GL_EXT_tessellation_shader", 310..=320),
    es("GL_EXT_texture_buffer", 310..=320),
    es("GL_EXT_texture_cube_map_array", 310..=320),
    es("GL_KHR_blend_equation_advanced", 300..=320),
    es("GL_OES_EGL_image_external", 100..=320),
    es("GL_OES_EGL_image_external_essl3", 300..=320),
    es("GL_OES_geometry_point_size", 310..=320),
    es("GL_OES_geometry_shader", 310..=320),
    es("GL_OES_gpu_shader5", 310..=320),
    es("GL_OES_primitive_bounding_box", 310..=320),
    es("GL_OES_sample_variables", 300..=320),
    es("GL_OES_shader_image_atomic", 310..=320),
    es("GL_OES_shader_io_blocks", 310..=320),
    es("GL_OES_shader_multisample_interpolation", 300..=320),
    es("GL_OES_standard_derivatives", 100..=320),
    es("GL_OES_tessellation_point_size", 310..=320),
    es("GL_OES_tessellation_shader", 310..=320),
    es("GL_OES_texture_3D", 100..=320),
    es("GL_OES_texture_buffer", 310..=320),
    es("GL_OES_texture_cube_map_array", 310..=320),
    es("GL_OES_texture_storage_multisample_2d_array", 310..=320),
];

/// The extensions that a shader of this version may enable in this context.
pub fn available(version: Version, options: &Options) -> impl Iterator<Item = &'static Extension> {
    EXTENSIONS.iter().filter(move |extension| {
        extension.es == version.is_es() && extension.versions.contains(&version.number) && options.has(extension.name)
    })
}
