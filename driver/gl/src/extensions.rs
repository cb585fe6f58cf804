//! What is advertised: the table of extensions, and what each version asks of a device.

use mgpipe_core::capabilities::Capabilities;

use crate::connection::Device;
use crate::prelude::*;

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
    ARB_compatibility: COMPAT;
    ARB_debug_output: DESKTOP;
    ARB_robustness: DESKTOP;
    ARB_sync: DESKTOP;
    EXT_robustness: ES;
    KHR_debug: ALL;
    KHR_no_error: ALL;
    KHR_robustness: ALL;

    // Buffers.
    ARB_copy_buffer: DESKTOP;
    ARB_map_buffer_alignment: DESKTOP;
    ARB_map_buffer_range: DESKTOP;
    ARB_pixel_buffer_object: DESKTOP;
    ARB_uniform_buffer_object: DESKTOP;
    ARB_vertex_buffer_object: COMPAT;
    EXT_map_buffer_range: ES;
    EXT_pixel_buffer_object: DESKTOP;
    NV_pixel_buffer_object: ES;
    OES_mapbuffer: ES;

    // Vertices and draws.
    ARB_base_instance: DESKTOP [FIRST_INSTANCE];
    ARB_draw_elements_base_vertex: DESKTOP;
    ARB_draw_instanced: DESKTOP;
    ARB_half_float_vertex: DESKTOP;
    ARB_instanced_arrays: DESKTOP;
    ARB_vertex_array_bgra: DESKTOP;
    ARB_vertex_array_object: DESKTOP;
    ARB_vertex_type_10f_11f_11f_rev: DESKTOP;
    ARB_vertex_type_2_10_10_10_rev: DESKTOP;
    EXT_base_instance: ES_3_0 [FIRST_INSTANCE];
    EXT_draw_elements_base_vertex: ES;
    EXT_draw_range_elements: COMPAT;
    EXT_instanced_arrays: ES;
    EXT_multi_draw_arrays: COMPAT | ES;
    EXT_vertex_array_bgra: DESKTOP;
    OES_draw_elements_base_vertex: ES;
    OES_element_index_uint: ES;
    OES_vertex_array_object: ES;
    OES_vertex_half_float: ES;

    // Rasterisation and fragment operations.
    ARB_blend_func_extended: DESKTOP [DUAL_SOURCE_BLEND];
    ARB_depth_clamp: DESKTOP [DEPTH_CLAMP];
    ARB_draw_buffers_blend: DESKTOP [INDEPENDENT_BLEND];
    ARB_multisample: COMPAT;
    ARB_polygon_offset_clamp: DESKTOP [DEPTH_BIAS_CLAMP];
    ARB_provoking_vertex: DESKTOP;
    EXT_blend_color: COMPAT;
    EXT_blend_equation_separate: DESKTOP;
    EXT_blend_func_extended: ES [DUAL_SOURCE_BLEND];
    EXT_blend_func_separate: COMPAT;
    EXT_blend_minmax: COMPAT | ES;
    EXT_blend_subtract: COMPAT;
    EXT_draw_buffers2: DESKTOP [INDEPENDENT_BLEND];
    EXT_draw_buffers_indexed: ES_3_0 [INDEPENDENT_BLEND];
    EXT_polygon_offset_clamp: ALL [DEPTH_BIAS_CLAMP];
    EXT_provoking_vertex: DESKTOP;
    EXT_stencil_wrap: COMPAT;
    NV_blend_square: COMPAT;
    NV_depth_clamp: DESKTOP [DEPTH_CLAMP];
    OES_draw_buffers_indexed: ES_3_0 [INDEPENDENT_BLEND];

    // Queries and transform feedback.
    ARB_conditional_render_inverted: GL_3_0;
    ARB_occlusion_query: COMPAT;
    ARB_occlusion_query2: DESKTOP;
    ARB_timer_query: DESKTOP;
    EXT_occlusion_query_boolean: ES;
    EXT_timer_query: DESKTOP;
    EXT_transform_feedback: GL_3_0;
    NV_conditional_render: DESKTOP;

    // The compatibility profile.

    // Shaders and programs.
    ARB_arrays_of_arrays: DESKTOP;
    ARB_explicit_attrib_location: DESKTOP;
    ARB_explicit_uniform_location: DESKTOP;
    ARB_fragment_coord_conventions: DESKTOP;
    ARB_fragment_shader: DESKTOP;
    ARB_get_program_binary: DESKTOP;
    ARB_program_interface_query: DESKTOP;
    ARB_separate_shader_objects: DESKTOP;
    ARB_shader_bit_encoding: DESKTOP;
    ARB_shader_objects: DESKTOP;
    ARB_shader_texture_lod: DESKTOP;
    ARB_shading_language_100: DESKTOP;
    ARB_shading_language_420pack: DESKTOP;
    ARB_shading_language_packing: DESKTOP;
    ARB_vertex_shader: DESKTOP;
    EXT_frag_depth: ES;
    EXT_shader_texture_lod: ES;
    OES_fragment_precision_high: ES;
    OES_get_program_binary: ES;
    OES_standard_derivatives: ES;
    ARB_ES2_compatibility: DESKTOP;

    // Textures and pixels.

    // Framebuffers.
}

/// Each version, with what it needs beyond the row before. What a device lacks of the rest is emulated or declined.
const ES_VERSIONS: &[(Version, Ability)] = &[((2, 0), Ability::empty()), ((3, 0), Ability::TRANSFORM_FEEDBACK)];
const DESKTOP_VERSIONS: &[(Version, Ability)] = &[
    ((2, 1), Ability::empty()),
    ((3, 0), Ability::TRANSFORM_FEEDBACK.union(Ability::INDEPENDENT_BLEND)),
    ((3, 1), Ability::BUFFER_VIEW),
    ((3, 2), Ability::GEOMETRY_SHADER),
    ((3, 3), Ability::DUAL_SOURCE_BLEND),
];

/// The highest version of `api` that works on a device.
pub fn version(device: &Device, api: Api) -> Option<Version> {
    let rows = if api == Api::Es { ES_VERSIONS } else { DESKTOP_VERSIONS };
    let cap = device.settings.version_cap.filter(|_| api != Api::Es);
    let works = |row: &&(Version, Ability)| device.capabilities.has(row.1) && cap.is_none_or(|cap| row.0 <= cap);
    rows.iter().take_while(works).last().map(|row| row.0).filter(|&version| api != Api::Core || version >= (3, 1))
}

/// All that a context of this version has on a device.
pub fn features(device: &Device, api: Api, version: Version) -> Features {
    let base = Features::of_version(api, version);
    let is_hidden = |name: &str| {
        let mut hidden = device.settings.hidden.iter();
        hidden.any(|hidden| hidden.eq_ignore_ascii_case(name) || hidden.eq_ignore_ascii_case(&name["GL_".len()..]))
    };
    let offered = EXTENSIONS.iter().enumerate().filter(|(_, extension)| {
        base.meets(extension.contexts) && (extension.works_on)(&device.capabilities) && !is_hidden(extension.name)
    });
    offered.map(|(index, _)| Features::extension(index)).fold(base, Features::or)
}
