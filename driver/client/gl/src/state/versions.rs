//! What each version asks of a device. One beyond GL 3.3 and ES 3.0 is the sum of the extensions that it took in.

use foldhash::HashSet;
use mgpipe_core::capabilities::Capabilities;
use mgpipe_core::state::Stage;

use crate::api::extensions::{self, EXTENSIONS, features_with};
use crate::connection::Device;
use crate::state::prelude::*;

/// All that a context of this version has on a device.
pub fn features(device: &Device, api: Api, version: Version) -> Features {
    features_with(&device.capabilities, &device.settings.hidden, api, version)
}

/// What an ES 1.1 context lists. It has the compatibility profile besides.
pub fn es1_features(device: &Device) -> Features {
    extensions::with_extensions(&device.capabilities, &device.settings.hidden, ES_1)
}

/// A version, and what it needs beyond the one before: abilities, and `ARB` extensions that work on the device.
type Row = (Version, Ability, &'static str);

const NONE: Ability = Ability::empty();

const ES_VERSIONS: &[Row] = &[
    ((2, 0), NONE, ""),
    ((3, 0), NONE, ""),
    (
        (3, 1),
        NONE,
        "compute_shader draw_indirect framebuffer_no_attachments shader_atomic_counters shader_image_load_store \
         shader_image_size shader_storage_buffer_object stencil_texturing texture_gather texture_storage_multisample",
    ),
    (
        (3, 2),
        Ability::GEOMETRY_SHADER.union(Ability::BUFFER_VIEW),
        "color_buffer_float draw_buffers_blend gpu_shader5 sample_shading tessellation_shader texture_cube_map_array",
    ),
];

const DESKTOP_VERSIONS: &[Row] = &[
    ((2, 1), NONE, ""),
    ((3, 0), Ability::INDEPENDENT_BLEND, ""),
    ((3, 1), Ability::BUFFER_VIEW, ""),
    ((3, 2), Ability::GEOMETRY_SHADER, ""),
    ((3, 3), NONE, ""),
    (
        (4, 0),
        NONE,
        "draw_buffers_blend draw_indirect gpu_shader5 gpu_shader_fp64 sample_shading shader_subroutine \
         tessellation_shader texture_buffer_object_rgb32 texture_cube_map_array texture_gather texture_query_lod \
         transform_feedback2 transform_feedback3",
    ),
    (
        (4, 1),
        NONE,
        "ES2_compatibility get_program_binary separate_shader_objects shader_precision vertex_attrib_64bit viewport_array",
    ),
    (
        (4, 2),
        NONE,
        "base_instance compressed_texture_pixel_storage conservative_depth internalformat_query shader_atomic_counters \
         shader_image_load_store shading_language_420pack texture_compression_bptc texture_storage \
         transform_feedback_instanced",
    ),
    (
        (4, 3),
        NONE,
        "ES3_compatibility arrays_of_arrays clear_buffer_object compute_shader copy_image explicit_uniform_location \
         fragment_layer_viewport framebuffer_no_attachments internalformat_query2 invalidate_subdata \
         multi_draw_indirect program_interface_query shader_image_size shader_storage_buffer_object stencil_texturing \
         texture_buffer_range texture_query_levels texture_storage_multisample texture_view vertex_attrib_binding",
    ),
    (
        (4, 4),
        NONE,
        "buffer_storage clear_texture enhanced_layouts multi_bind query_buffer_object texture_mirror_clamp_to_edge \
         texture_stencil8 vertex_type_10f_11f_11f_rev",
    ),
    (
        (4, 5),
        NONE,
        "ES3_1_compatibility clip_control conditional_render_inverted cull_distance derivative_control \
         direct_state_access get_texture_sub_image shader_texture_image_samples texture_barrier",
    ),
    (
        (4, 6),
        NONE,
        "gl_spirv indirect_parameters pipeline_statistics_query polygon_offset_clamp shader_atomic_counter_ops \
         shader_draw_parameters shader_group_vote spirv_extensions texture_filter_anisotropic \
         transform_feedback_overflow_query",
    ),
];

/// The last version whose needs are all met.
fn last_met<'a>(api: Api, usable: Ability, extensions: impl Iterator<Item = &'a str>) -> Option<Version> {
    let arb: HashSet<_> = extensions.filter_map(|name| name.strip_prefix("GL_ARB_")).collect();
    let is_met = |&&(_, abilities, names): &&Row| {
        usable.contains(abilities) && names.split_ascii_whitespace().all(|name| arb.contains(name))
    };
    if api == Api::Es { ES_VERSIONS } else { DESKTOP_VERSIONS }.iter().take_while(is_met).last().map(|row| row.0)
}

/// The highest version of `api` that any device can have.
pub fn highest(api: Api) -> Version {
    last_met(api, Ability::all(), EXTENSIONS.iter().map(|extension| extension.name)).unwrap_or_default()
}

fn last_working(capabilities: &Capabilities, hidden: &[String], api: Api) -> Option<Version> {
    let working = extensions::features_with(capabilities, hidden, Api::Core, (3, 3));
    // What a geometry shader makes can be recorded only by transform feedback, or in a storage buffer.
    let stores = capabilities.limits.stages[Stage::Geometry as usize].storage_buffers > 0;
    let mut usable = capabilities.features;
    if !stores && !capabilities.has(Ability::TRANSFORM_FEEDBACK) {
        usable -= Ability::GEOMETRY_SHADER;
    }
    last_met(api, usable, working.extension_names())
}

/// The highest version of `api` that these capabilities allow, whatever a user's settings.
pub fn with_capabilities(capabilities: &Capabilities, api: Api) -> Version {
    last_working(capabilities, &[], api).unwrap_or_default()
}

/// The highest version of `api` that works on a device.
pub fn on_device(device: &Device, api: Api) -> Option<Version> {
    let version = last_working(&device.capabilities, &device.settings.hidden, api)?;
    let version =
        device.settings.version_cap.filter(|_| api != Api::Es).map_or(version, |cap| cap.clamp((2, 1), version));
    (api != Api::Core || version >= (3, 1)).then_some(version)
}

/// The version of GLSL or ESSL that comes with a version of GL, as `#version` writes it.
pub fn language_version(api: Api, version: Version) -> u32 {
    match (api, version) {
        (Api::Es, (2, _)) => 100,
        (Api::Core | Api::Compatibility, (2, minor)) => 110 + 10 * u32::from(minor),
        (Api::Core | Api::Compatibility, (3, minor @ ..3)) => 130 + 10 * u32::from(minor),
        (_, (major, minor)) => 100 * u32::from(major) + 10 * u32::from(minor),
    }
}
