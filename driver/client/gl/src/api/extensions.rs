//! What is advertised: the table of extensions.

use mgpipe_core::Format;
use mgpipe_core::capabilities::{Capabilities, Extras, Features as Ability, FormatUsage};
use mgpipe_core::sharing::Sharing;
use mgpipe_core::state::Stage;

use crate::api::features::*;

pub struct Extension {
    pub name: &'static str,
    /// The contexts that may have it.
    contexts: Features,
    works_on: fn(&Capabilities) -> bool,
}

/// A row is `name: contexts`, then any `[abilities]` that the device needs, then any `if` on its capabilities.
macro_rules! extensions {
    ($caps:ident; $($name:ident: $contexts:ident $(| $more:ident)* $([$($ability:ident),*])? $(if $test:expr)?;)*) => {
        #[allow(non_camel_case_types, reason = "the registry's spelling")]
        enum Index { $($name),* }

        pub const COUNT: usize = [$(stringify!($name)),*].len();

        /// Each extension as a feature.
        #[allow(non_upper_case_globals, reason = "the registry's spelling")]
        pub mod ext {
            use super::{Features, Index};
            $(pub const $name: Features = Features::extension(Index::$name as usize);)*
        }

        #[allow(unused_variables, reason = "most rows have no test")]
        pub static EXTENSIONS: [Extension; COUNT] = [$(Extension {
            name: concat!("GL_", stringify!($name)),
            contexts: $contexts$(.or($more))*,
            works_on: |$caps| true $($(&& $caps.has(Ability::$ability))*)? $(&& $test)?,
        }),*];
    };
}

extensions! {
    caps;

    // Contexts and debugging.
    ANDROID_extension_pack_es31a: ES_3_2 [SRGB_DECODE_CONTROL] if has_fragment_memory(caps);
    ARB_compatibility: COMPAT;
    ARB_debug_output: DESKTOP;
    ARB_direct_state_access: GL_3_1;
    ARB_multi_bind: GL_3_1;
    ARB_robust_buffer_access_behavior: GL_3_1;
    ARB_robustness: DESKTOP;
    ARB_sync: DESKTOP;
    EXT_debug_label: ALL;
    EXT_robustness: ES;
    KHR_debug: ALL;
    KHR_no_error: ALL;
    KHR_robust_buffer_access_behavior: ALL;
    KHR_robustness: ALL;

    // Buffers.
    ARB_buffer_storage: DESKTOP;
    ARB_clear_buffer_object: GL_3_1;
    ARB_copy_buffer: DESKTOP;
    ARB_map_buffer_alignment: DESKTOP;
    ARB_map_buffer_range: DESKTOP;
    ARB_pixel_buffer_object: DESKTOP;
    ARB_uniform_buffer_object: DESKTOP;
    ARB_vertex_buffer_object: COMPAT;
    EXT_buffer_storage: ES_3_0;
    EXT_map_buffer_range: ES;
    EXT_pixel_buffer_object: DESKTOP;
    NV_pixel_buffer_object: ES;
    OES_mapbuffer: ES | ES_1;

    // Vertices and draws.
    ARB_base_instance: DESKTOP [FIRST_INSTANCE];
    ARB_draw_elements_base_vertex: DESKTOP;
    ARB_draw_indirect: GL_3_1;
    ARB_draw_instanced: DESKTOP;
    ARB_half_float_vertex: DESKTOP;
    ARB_indirect_parameters: GL_3_1;
    ARB_instanced_arrays: DESKTOP;
    ARB_multi_draw_indirect: GL_3_1;
    ARB_vertex_array_bgra: DESKTOP;
    ARB_vertex_array_object: DESKTOP;
    ARB_vertex_attrib_binding: DESKTOP;
    ARB_vertex_type_10f_11f_11f_rev: DESKTOP;
    ARB_vertex_type_2_10_10_10_rev: DESKTOP;
    EXT_base_instance: ES_3_0 [FIRST_INSTANCE];
    EXT_draw_elements_base_vertex: ES;
    EXT_draw_instanced: ES;
    EXT_draw_range_elements: COMPAT;
    EXT_instanced_arrays: ES;
    EXT_multi_draw_arrays: COMPAT | ES | ES_1;
    EXT_vertex_array_bgra: DESKTOP;
    OES_draw_elements_base_vertex: ES;
    OES_element_index_uint: ES | ES_1;
    OES_vertex_array_object: ES;
    OES_vertex_half_float: ES;

    // Rasterisation and fragment operations.
    ARB_blend_func_extended: DESKTOP;
    ARB_clip_control: DESKTOP;
    ARB_depth_clamp: DESKTOP [DEPTH_CLAMP];
    ARB_draw_buffers_blend: DESKTOP [INDEPENDENT_BLEND];
    ARB_multisample: COMPAT;
    ARB_polygon_offset_clamp: DESKTOP [DEPTH_BIAS_CLAMP];
    ARB_provoking_vertex: DESKTOP;
    ARB_sample_shading: GL_3_2 [SAMPLE_SHADING];
    ARB_spirv_extensions: GL_3_3;
    ARB_viewport_array: GL_3_2;
    EXT_blend_color: COMPAT;
    EXT_blend_equation_separate: DESKTOP;
    EXT_blend_func_extended: ES [DUAL_SOURCE_BLEND];
    EXT_blend_func_separate: COMPAT;
    EXT_blend_minmax: COMPAT | ES | ES_1;
    EXT_blend_subtract: COMPAT;
    EXT_clip_control: ES;
    EXT_clip_cull_distance: ES_3_0 [CLIP_DISTANCE, CULL_DISTANCE];
    EXT_depth_clamp: ES [DEPTH_CLAMP];
    EXT_draw_buffers2: DESKTOP [INDEPENDENT_BLEND];
    EXT_draw_buffers_indexed: ES_3_0 [INDEPENDENT_BLEND];
    EXT_polygon_offset_clamp: ALL [DEPTH_BIAS_CLAMP];
    EXT_provoking_vertex: DESKTOP;
    EXT_stencil_wrap: COMPAT;
    KHR_blend_equation_advanced: GL_3_0 | ES_3_0;
    KHR_blend_equation_advanced_coherent: GL_3_0 | ES_3_0;
    NV_blend_square: COMPAT;
    NV_depth_clamp: DESKTOP [DEPTH_CLAMP];
    OES_draw_buffers_indexed: ES_3_0 [INDEPENDENT_BLEND];
    OES_sample_shading: ES_3_2;
    OES_viewport_array: ES_3_2 if caps.limits.viewports >= 16;

    // Queries and transform feedback.
    ARB_conditional_render_inverted: GL_3_0;
    ARB_occlusion_query: COMPAT;
    ARB_occlusion_query2: DESKTOP;
    ARB_pipeline_statistics_query: GL_3_2;
    ARB_query_buffer_object: GL_3_1;
    ARB_timer_query: DESKTOP;
    ARB_transform_feedback2: GL_3_0;
    ARB_transform_feedback3: GL_3_2;
    ARB_transform_feedback_instanced: GL_3_1;
    ARB_transform_feedback_overflow_query: GL_3_0;
    EXT_disjoint_timer_query: ES [TIMER_QUERY];
    EXT_occlusion_query_boolean: ES;
    EXT_timer_query: DESKTOP;
    EXT_transform_feedback: GL_3_0;
    NV_conditional_render: ALL;

    // The compatibility profile.
    ARB_color_buffer_float: DESKTOP if caps.supports(Format::Rgba32Float, FormatUsage::ATTACHMENT);
    ARB_fragment_program: COMPAT;
    ARB_fragment_program_shadow: COMPAT;
    ARB_multitexture: COMPAT;
    ARB_point_parameters: COMPAT;
    ARB_point_sprite: DESKTOP;
    ARB_texture_env_add: COMPAT;
    ARB_texture_env_combine: COMPAT;
    ARB_texture_env_crossbar: COMPAT;
    ARB_texture_env_dot3: COMPAT;
    ARB_transpose_matrix: COMPAT;
    ARB_vertex_program: COMPAT;
    ATI_separate_stencil: COMPAT;
    ATI_texture_env_combine3: COMPAT;
    EXT_compiled_vertex_array: COMPAT;
    EXT_direct_state_access: COMPAT;
    EXT_fog_coord: COMPAT;
    EXT_gpu_program_parameters: COMPAT;
    EXT_gpu_shader4: COMPAT [INDEPENDENT_BLEND];
    EXT_point_parameters: COMPAT;
    EXT_rescale_normal: COMPAT;
    EXT_secondary_color: COMPAT;
    EXT_separate_specular_color: COMPAT;
    EXT_stencil_two_side: COMPAT;
    EXT_texture_env_add: COMPAT;
    EXT_texture_env_combine: COMPAT;
    EXT_texture_env_dot3: COMPAT | ES_1;
    EXT_texture_lod_bias: COMPAT | ES_1;
    EXT_vertex_array: COMPAT;
    NV_fog_distance: COMPAT;
    NV_primitive_restart: COMPAT;
    NV_texgen_reflection: COMPAT;
    NV_texture_env_combine4: COMPAT;
    S3_s3tc: COMPAT;

    // OpenGL ES 1.1 alone.
    OES_blend_equation_separate: ES_1;
    OES_blend_func_separate: ES_1;
    OES_blend_subtract: ES_1;
    OES_byte_coordinates: ES_1;
    OES_compressed_paletted_texture: ES_1;
    OES_draw_texture: ES_1;
    OES_fixed_point: ES_1;
    OES_framebuffer_object: ES_1;
    OES_matrix_get: ES_1;
    OES_point_size_array: ES_1;
    OES_point_sprite: ES_1;
    OES_query_matrix: ES_1;
    OES_single_precision: ES_1;
    OES_stencil_wrap: ES_1;
    OES_texture_cube_map: ES_1;
    OES_texture_env_crossbar: ES_1;
    OES_texture_mirrored_repeat: ES_1;

    // Shaders and programs.
    AMD_conservative_depth: DESKTOP;
    AMD_vertex_shader_layer: GL_3_2 [VERTEX_LAYER];
    AMD_vertex_shader_viewport_index: GL_3_2 [VERTEX_LAYER] if caps.limits.viewports >= 16;
    ARB_ES2_compatibility: DESKTOP;
    ARB_ES3_1_compatibility: GL_3_3 [COMPUTE, EXTENDED_GATHER, MULTISAMPLE_ARRAY];
    ARB_ES3_compatibility: GL_3_3;
    ARB_arrays_of_arrays: DESKTOP;
    ARB_compute_shader: GL_3_2 [COMPUTE];
    ARB_conservative_depth: DESKTOP;
    ARB_cull_distance: GL_3_0;
    ARB_derivative_control: GL_3_2 [DERIVATIVE_CONTROL];
    ARB_enhanced_layouts: GL_3_2;
    ARB_explicit_attrib_location: DESKTOP;
    ARB_explicit_uniform_location: DESKTOP;
    ARB_fragment_coord_conventions: DESKTOP;
    ARB_fragment_layer_viewport: GL_3_2;
    ARB_fragment_shader: DESKTOP;
    ARB_get_program_binary: DESKTOP;
    ARB_gl_spirv: GL_3_3;
    ARB_gpu_shader5: GL_3_2 [EXTENDED_GATHER, SAMPLE_SHADING];
    ARB_gpu_shader_fp64: GL_3_2;
    ARB_post_depth_coverage: GL_3_2 [SAMPLE_SHADING] if caps.has_extras(Extras::POST_DEPTH_COVERAGE);
    ARB_program_interface_query: DESKTOP;
    ARB_separate_shader_objects: DESKTOP;
    ARB_shader_atomic_counter_ops: GL_3_2 [COMPUTE];
    ARB_shader_atomic_counters: GL_3_2 [COMPUTE];
    ARB_shader_bit_encoding: DESKTOP;
    ARB_shader_draw_parameters: GL_3_2;
    ARB_shader_group_vote: GL_3_2;
    ARB_shader_objects: DESKTOP;
    ARB_parallel_shader_compile: DESKTOP;
    KHR_parallel_shader_compile: ALL;
    ARB_shader_precision: GL_3_2;
    ARB_shader_stencil_export: DESKTOP [STENCIL_EXPORT];
    ARB_shader_storage_buffer_object: GL_3_2 [COMPUTE];
    ARB_shader_subroutine: GL_3_2;
    ARB_shader_texture_image_samples: GL_3_2 [TEXTURE_QUERIES];
    ARB_shader_texture_lod: DESKTOP;
    ARB_shader_viewport_layer_array: GL_3_2 [VERTEX_LAYER] if caps.limits.viewports >= 16;
    ARB_shading_language_100: DESKTOP;
    ARB_shading_language_420pack: DESKTOP;
    ARB_shading_language_packing: DESKTOP;
    ARB_tessellation_shader: GL_3_2 [TESSELLATION];
    ARB_texture_gather: GL_3_0 [EXTENDED_GATHER];
    ARB_texture_query_levels: GL_3_0 [TEXTURE_QUERIES];
    ARB_texture_query_lod: GL_3_0 [TEXTURE_QUERIES];
    ARB_vertex_attrib_64bit: GL_3_2;
    ARB_vertex_shader: DESKTOP;
    EXT_frag_depth: ES;
    EXT_geometry_point_size: ES_3_2;
    EXT_geometry_shader: ES_3_2;
    EXT_gpu_shader5: ES_3_2;
    EXT_primitive_bounding_box: ES_3_2;
    EXT_separate_shader_objects: ES;
    EXT_shader_group_vote: ES_3_0;
    EXT_shader_implicit_conversions: ES_3_1;
    EXT_shader_integer_mix: GL_3_0 | ES_3_0;
    EXT_shader_io_blocks: ES_3_2;
    EXT_shader_texture_lod: ES;
    EXT_tessellation_point_size: ES_3_2;
    EXT_tessellation_shader: ES_3_2;
    NV_shader_noperspective_interpolation: ES_3_0 [NO_PERSPECTIVE];
    OES_fragment_precision_high: ES;
    OES_geometry_point_size: ES_3_2;
    OES_geometry_shader: ES_3_2;
    OES_get_program_binary: ES;
    OES_gpu_shader5: ES_3_2;
    OES_primitive_bounding_box: ES_3_2;
    OES_sample_variables: ES_3_2;
    OES_shader_image_atomic: ES_3_2;
    OES_shader_io_blocks: ES_3_2;
    OES_shader_multisample_interpolation: ES_3_2;
    OES_standard_derivatives: ES;
    OES_tessellation_point_size: ES_3_2;
    OES_tessellation_shader: ES_3_2;

    // Textures and pixels.
    APPLE_texture_max_level: ES;
    ARB_clear_texture: DESKTOP;
    ARB_compressed_texture_pixel_storage: DESKTOP;
    ARB_copy_image: DESKTOP;
    ARB_depth_buffer_float: DESKTOP;
    ARB_depth_texture: DESKTOP;
    ARB_get_texture_sub_image: DESKTOP;
    ARB_half_float_pixel: DESKTOP;
    ARB_sampler_objects: DESKTOP;
    ARB_seamless_cube_map: DESKTOP;
    ARB_shader_image_load_store: GL_3_2 [COMPUTE] if caps.limits.combined_images >= 8;
    ARB_shader_image_size: GL_3_2 [COMPUTE] if caps.limits.combined_images >= 8;
    ARB_shadow: COMPAT;
    ARB_stencil_texturing: DESKTOP;
    ARB_texture_barrier: DESKTOP [TEXTURE_BARRIER];
    ARB_texture_border_clamp: COMPAT;
    ARB_texture_buffer_object: GL_3_1 [BUFFER_VIEW];
    ARB_texture_buffer_object_rgb32: GL_3_1 if caps.supports(Format::Rgb32Float, FormatUsage::BUFFER_VIEW);
    ARB_texture_buffer_range: GL_3_1;
    ARB_texture_compression: COMPAT;
    ARB_texture_compression_bptc: DESKTOP;
    ARB_texture_compression_rgtc: DESKTOP;
    ARB_texture_cube_map: COMPAT;
    ARB_texture_cube_map_array: GL_3_0 [CUBE_ARRAY];
    ARB_texture_filter_anisotropic: DESKTOP if caps.limits.anisotropy >= 16.0;
    ARB_texture_filter_minmax: GL_3_3;
    ARB_texture_float: DESKTOP;
    ARB_texture_mirror_clamp_to_edge: DESKTOP [MIRROR_CLAMP_TO_EDGE];
    ARB_texture_mirrored_repeat: COMPAT;
    ARB_texture_multisample: GL_3_0 [MULTISAMPLE_ARRAY];
    ARB_texture_non_power_of_two: DESKTOP;
    ARB_texture_rectangle: DESKTOP;
    ARB_texture_rg: DESKTOP;
    ARB_texture_rgb10_a2ui: GL_3_0;
    ARB_texture_stencil8: GL_3_0;
    ARB_texture_storage: DESKTOP;
    ARB_texture_storage_multisample: GL_3_0 [MULTISAMPLE_ARRAY];
    ARB_texture_swizzle: DESKTOP;
    ARB_texture_view: GL_3_0 [TEXTURE_VIEW];
    ARB_window_pos: COMPAT;
    EXT_abgr: DESKTOP;
    EXT_bgra: COMPAT;
    EXT_clear_texture: ES_3_1;
    EXT_copy_image: ES_3_2;
    EXT_copy_texture: COMPAT;
    EXT_packed_float: DESKTOP;
    EXT_packed_pixels: COMPAT;
    EXT_shadow_funcs: COMPAT;
    EXT_sRGB: ES;
    EXT_subtexture: COMPAT;
    EXT_texture: COMPAT;
    EXT_texture3D: COMPAT;
    EXT_texture_array: DESKTOP;
    EXT_texture_border_clamp: ES;
    EXT_texture_buffer: ES_3_2;
    EXT_texture_compression_bptc: ES_3_0;
    EXT_texture_compression_dxt1: ALL;
    EXT_texture_compression_rgtc: DESKTOP | ES_3_0;
    EXT_texture_compression_s3tc: ALL;
    EXT_texture_compression_s3tc_srgb: ES;
    EXT_texture_cube_map_array: ES_3_2;
    EXT_texture_edge_clamp: COMPAT;
    EXT_texture_filter_anisotropic: ALL if caps.limits.anisotropy >= 2.0;
    EXT_texture_filter_minmax: GL_3_3 | ES_3_0;
    EXT_texture_format_BGRA8888: ES | ES_1;
    EXT_texture_integer: GL_3_0;
    EXT_texture_mirror_clamp_to_edge: ES [MIRROR_CLAMP_TO_EDGE];
    EXT_texture_norm16: ES_3_0 if caps.supports(Format::Rgba16Unorm, FormatUsage::ATTACHMENT);
    EXT_texture_object: COMPAT;
    EXT_texture_query_lod: ES_3_0 [TEXTURE_QUERIES];
    EXT_texture_rectangle: COMPAT;
    EXT_texture_rg: ES;
    EXT_texture_shadow_lod: GL_3_0 | ES_3_0 if caps.has_extras(Extras::SHADOW_LOD);
    EXT_texture_shared_exponent: DESKTOP;
    EXT_texture_snorm: DESKTOP;
    EXT_texture_sRGB: DESKTOP;
    EXT_texture_sRGB_decode: ALL [SRGB_DECODE_CONTROL];
    EXT_texture_sRGB_R8: ES_3_0 | GL_3_0;
    EXT_texture_sRGB_RG8: ES_3_0 | GL_3_0;
    EXT_texture_storage: ES;
    EXT_texture_swizzle: DESKTOP;
    EXT_texture_type_2_10_10_10_REV: ES;
    EXT_texture_view: ES_3_1 [TEXTURE_VIEW];
    EXT_unpack_subimage: ES;
    KHR_texture_compression_astc_ldr: ALL;
    KHR_texture_compression_astc_sliced_3d: ALL;
    NV_image_formats: ES_3_1 if caps.supports(Format::Rg11B10Float, FormatUsage::STORAGE);
    NV_pack_subimage: ES;
    NV_texture_barrier: DESKTOP [TEXTURE_BARRIER];
    NV_texture_rectangle: COMPAT;
    OES_compressed_ETC1_RGB8_texture: ES;
    OES_copy_image: ES_3_2;
    OES_depth_texture: ES;
    OES_depth_texture_cube_map: ES;
    OES_texture_3D: ES;
    OES_texture_border_clamp: ES;
    OES_texture_buffer: ES_3_2;
    OES_texture_cube_map_array: ES_3_2;
    OES_texture_float: ES;
    OES_texture_float_linear: ES if caps.supports(Format::Rgba32Float, FormatUsage::FILTER);
    OES_texture_half_float: ES;
    OES_texture_half_float_linear: ES;
    OES_texture_npot: ES | ES_1;
    OES_texture_stencil8: ES_3_0;
    OES_texture_storage_multisample_2d_array: ES_3_2;
    OES_texture_view: ES_3_1 [TEXTURE_VIEW];
    SGIS_generate_mipmap: COMPAT;
    SGIS_texture_edge_clamp: COMPAT;
    SGIS_texture_lod: COMPAT;

    // Framebuffers.
    ARB_draw_buffers: DESKTOP;
    ARB_framebuffer_no_attachments: GL_3_0;
    ARB_framebuffer_object: DESKTOP;
    ARB_framebuffer_sRGB: DESKTOP [SRGB_WRITE_CONTROL];
    ARB_internalformat_query: DESKTOP;
    ARB_internalformat_query2: DESKTOP;
    ARB_invalidate_subdata: DESKTOP;
    EXT_color_buffer_float: ES_3_0 if caps.supports(Format::Rgba32Float, FormatUsage::ATTACHMENT);
    EXT_color_buffer_half_float: ES if caps.supports(Format::Rgba16Float, FormatUsage::ATTACHMENT);
    EXT_discard_framebuffer: ES;
    EXT_draw_buffers: ES;
    EXT_float_blend: ES_3_0 if caps.supports(Format::Rgba32Float, FormatUsage::BLEND);
    EXT_framebuffer_blit: DESKTOP;
    EXT_framebuffer_multisample: DESKTOP;
    EXT_framebuffer_multisample_blit_scaled: DESKTOP;
    EXT_framebuffer_object: COMPAT;
    EXT_framebuffer_sRGB: DESKTOP [SRGB_WRITE_CONTROL];
    EXT_packed_depth_stencil: DESKTOP;
    EXT_read_format_bgra: ES;
    EXT_render_snorm: ES_3_1;
    EXT_sRGB_write_control: ES_3_0 [SRGB_WRITE_CONTROL];
    NV_draw_buffers: ES;
    NV_fbo_color_attachments: ES;
    NV_read_buffer: ES;
    NV_read_depth: ES;
    NV_read_depth_stencil: ES;
    NV_read_stencil: ES;
    OES_depth24: ES | ES_1;
    OES_fbo_render_mipmap: ES | ES_1;
    OES_packed_depth_stencil: ES | ES_1;
    OES_read_format: COMPAT | ES_1;
    OES_required_internalformat: ES;
    OES_rgb8_rgba8: ES | ES_1;
    OES_stencil8: ES | ES_1;
    OES_surfaceless_context: ES | ES_1;

    // What is shared with EGL, and with other processes.
    EXT_EGL_image_storage: DESKTOP | ES_3_0;
    EXT_memory_object: ALL if caps.shares(Sharing::OPAQUE_MEMORY);
    EXT_memory_object_fd: ALL if caps.shares(Sharing::OPAQUE_MEMORY);
    EXT_semaphore: ALL if caps.shares(Sharing::SEMAPHORES);
    EXT_semaphore_fd: ALL if caps.shares(Sharing::SEMAPHORES);
    OES_EGL_image: ALL | ES_1;
    OES_EGL_image_external: ES;
    OES_EGL_image_external_essl3: ES_3_0;
    OES_EGL_sync: ES | ES_1;
}

/// Whether fragment shaders have the storage blocks, the buffer of counters and the images that Android asks for.
fn has_fragment_memory(capabilities: &Capabilities) -> bool {
    let fragment = &capabilities.limits.stages[Stage::Fragment as usize];
    fragment.storage_buffers >= 8 && fragment.images >= 4
}

/// All that a context of this version has with these capabilities, less the `hidden` extensions.
pub fn features_with(capabilities: &Capabilities, hidden: &[String], api: Api, version: Version) -> Features {
    with_extensions(capabilities, hidden, Features::of_version(api, version))
}

/// `base`, and the extensions that name any of it.
pub fn with_extensions(capabilities: &Capabilities, hidden: &[String], base: Features) -> Features {
    let is_hidden = |name: &str| {
        let mut hidden = hidden.iter();
        hidden.any(|hidden| hidden.eq_ignore_ascii_case(name) || hidden.eq_ignore_ascii_case(&name["GL_".len()..]))
    };
    let offered = EXTENSIONS.iter().enumerate().filter(|(_, extension)| {
        base.meets(extension.contexts) && (extension.works_on)(capabilities) && !is_hidden(extension.name)
    });
    offered.map(|(index, _)| Features::extension(index)).fold(base, Features::or)
}
