//! The extensions that a shader may enable, and what each adds to the language.

use std::ops::RangeInclusive;

use super::features::Feature::{self, *};
use super::version::Version;
use crate::Options;

pub struct Extension {
    pub name: &'static str,
    es: bool,
    versions: RangeInclusive<u16>,
    pub features: &'static [Feature],
}

const fn desktop(name: &'static str, since: u16, features: &'static [Feature]) -> Extension {
    Extension { name, es: false, versions: since..=460, features }
}

const fn es(name: &'static str, versions: RangeInclusive<u16>, features: &'static [Feature]) -> Extension {
    Extension { name, es: true, versions, features }
}

const GPU_SHADER_5: &[Feature] = &[
    BitCasts,
    BitFunctions,
    DynamicIndexing,
    FullGather,
    FusedMultiplyAdd,
    Gather,
    GatherForms,
    GeometryInvocations,
    Layouts,
    Pack4x8,
    PackUnorm2x16,
    Precise,
    RankedOverloads,
    SampleInterpolation,
    SampleMaskIn,
    SignConversions,
    Streams,
];
const GPU_SHADER_4: &[Feature] = &[
    ArraySamplers,
    BufferSamplers,
    Centroid,
    CubeShadowSamplers,
    GpuShader4,
    InstanceId,
    IntegerRectangles,
    Integers,
    NoPerspective,
];
const ES_GPU_SHADER_5: &[Feature] = &[DynamicIndexing, FullGather, FusedMultiplyAdd, Precise];
const ES_GEOMETRY: &[Feature] = &[FragmentLayer, GeometryInvocations, GeometryShaders, InOutBlocks];
const ES_TESSELLATION: &[Feature] = &[InOutBlocks, Tessellation];

pub static EXTENSIONS: &[Extension] = &[
    desktop("GL_AMD_conservative_depth", 110, &[ConservativeDepth, InOut, Layouts]),
    desktop("GL_AMD_vertex_shader_layer", 130, &[VertexLayer]),
    desktop("GL_AMD_vertex_shader_viewport_index", 110, &[VertexViewport]),
    desktop("GL_ARB_ES3_1_compatibility", 110, &[FloatImageExchange, HelperInvocation, IntegerMix, MaxSamples]),
    desktop("GL_ARB_arrays_of_arrays", 110, &[ArraysOfArrays]),
    desktop("GL_ARB_compatibility", 140, &[Compatibility]),
    desktop("GL_ARB_compute_shader", 110, &[ComputeShaders, InOut, Layouts]),
    desktop("GL_ARB_conservative_depth", 110, &[ConservativeDepth, InOut, Layouts]),
    desktop("GL_ARB_cull_distance", 130, &[CullDistances]),
    desktop("GL_ARB_derivative_control", 110, &[DerivativeControl]),
    desktop("GL_ARB_draw_buffers", 110, &[]),
    desktop("GL_ARB_draw_instanced", 110, &[InstanceId, InstanceIdArb]),
    desktop("GL_ARB_enhanced_layouts", 140, &[EnhancedLayouts]),
    desktop("GL_ARB_explicit_attrib_location", 110, &[AttributeLocations, InOut, Layouts, OutputIndices]),
    desktop("GL_ARB_explicit_uniform_location", 110, &[Layouts, UniformLocations]),
    desktop("GL_ARB_fragment_coord_conventions", 110, &[CoordinateConventions, InOut, Layouts]),
    desktop("GL_ARB_fragment_layer_viewport", 110, &[FragmentLayer, FragmentViewport]),
    desktop("GL_ARB_gpu_shader5", 110, GPU_SHADER_5),
    desktop("GL_ARB_gpu_shader_fp64", 140, &[Doubles, RankedOverloads]),
    desktop("GL_ARB_post_depth_coverage", 130, &[Layouts, PostDepthCoverage]),
    desktop("GL_ARB_sample_shading", 110, &[SampleVariables]),
    desktop("GL_ARB_separate_shader_objects", 110, &[InOut, Layouts, VaryingLocations]),
    desktop("GL_ARB_shader_atomic_counter_ops", 140, &[CounterOperationsArb]),
    desktop("GL_ARB_shader_atomic_counters", 110, &[Counters, Layouts]),
    desktop("GL_ARB_shader_bit_encoding", 110, &[BitCasts]),
    desktop("GL_ARB_shader_draw_parameters", 140, &[DrawParametersArb]),
    desktop("GL_ARB_shader_group_vote", 110, &[VotesArb]),
    desktop("GL_ARB_shader_image_load_store", 130, &[ExtendedFormats, ImageAtomics, Images, Layouts, MemoryQualifiers]),
    desktop("GL_ARB_shader_image_size", 110, &[ImageSize]),
    desktop("GL_ARB_shader_precision", 110, &[]),
    desktop("GL_ARB_shader_stencil_export", 110, &[StencilExport]),
    desktop("GL_ARB_shader_storage_buffer_object", 110, &[Layouts, MemoryQualifiers, StorageBlocks]),
    desktop("GL_ARB_shader_subroutine", 140, &[Subroutines]),
    desktop("GL_ARB_shader_texture_image_samples", 110, &[SampleCounts]),
    desktop("GL_ARB_shader_texture_lod", 110, &[TextureLodArb]),
    desktop("GL_ARB_shader_viewport_layer_array", 130, &[VertexLayer, VertexViewport]),
    desktop(
        "GL_ARB_shading_language_420pack",
        110,
        &[Bindings, FreeQualifiers, Layouts, Pack420, ReturnConversions, VectorLength],
    ),
    desktop("GL_ARB_shading_language_packing", 110, &[Pack2x16, Pack4x8, PackUnorm2x16]),
    desktop("GL_ARB_tessellation_shader", 110, &[Layouts, Tessellation]),
    desktop("GL_ARB_texture_cube_map_array", 110, &[CubeArrays]),
    desktop("GL_ARB_texture_gather", 110, &[Gather]),
    desktop("GL_ARB_texture_multisample", 110, &[MultisampleArrays, MultisampleSamplers]),
    desktop("GL_ARB_texture_query_levels", 110, &[QueryLevels]),
    desktop("GL_ARB_texture_query_lod", 110, &[QueryLodArb]),
    desktop("GL_ARB_texture_rectangle", 110, &[]),
    desktop("GL_ARB_uniform_buffer_object", 110, &[Layouts, UniformBlocks]),
    desktop("GL_ARB_vertex_attrib_64bit", 140, &[DoubleAttributes, Doubles]),
    desktop("GL_ARB_viewport_array", 110, &[Viewports]),
    desktop("GL_EXT_draw_instanced", 110, &[InstanceId]),
    desktop("GL_EXT_gpu_shader4", 110, GPU_SHADER_4),
    desktop("GL_EXT_shader_integer_mix", 130, &[IntegerMix]),
    desktop("GL_EXT_texture_array", 110, &[ArraySamplers, TextureArrayExt]),
    desktop("GL_EXT_texture_shadow_lod", 130, &[ShadowLod]),
    desktop("GL_KHR_blend_equation_advanced", 130, &[AdvancedBlending, Layouts]),
    es(ANDROID_PACK, 310..=320, &[]),
    es("GL_EXT_blend_func_extended", 100..=320, &[OutputIndices]),
    es("GL_EXT_clip_cull_distance", 300..=320, &[ClipDistances, CullDistances]),
    es("GL_EXT_draw_buffers", 100..=320, &[]),
    es("GL_EXT_draw_instanced", 100..=100, &[InstanceIdExt]),
    es("GL_EXT_frag_depth", 100..=100, &[FragmentDepthExt]),
    es("GL_EXT_geometry_point_size", 310..=320, &[GeometryPointSize]),
    es("GL_EXT_geometry_shader", 310..=320, ES_GEOMETRY),
    es("GL_EXT_gpu_shader5", 310..=320, ES_GPU_SHADER_5),
    es("GL_EXT_primitive_bounding_box", 310..=320, &[BoundingBoxExt]),
    es("GL_EXT_separate_shader_objects", 100..=320, &[AttributeLocations, Layouts, VaryingLocations]),
    es("GL_EXT_shader_group_vote", 300..=320, &[VotesExt]),
    es(
        "GL_EXT_shader_implicit_conversions",
        310..=320,
        &[Conversions, RankedOverloads, ReturnConversions, SignConversions],
    ),
    es("GL_EXT_shader_integer_mix", 300..=320, &[IntegerMix]),
    es("GL_EXT_shader_io_blocks", 310..=320, &[InOutBlocks]),
    es("GL_EXT_shader_texture_lod", 100..=100, &[TextureLodExt]),
    es("GL_EXT_shadow_samplers", 100..=100, &[ShadowSamplers, ShadowSamplersExt]),
    es("GL_EXT_tessellation_point_size", 310..=320, &[TessellationPointSize]),
    es("GL_EXT_tessellation_shader", 310..=320, ES_TESSELLATION),
    es("GL_EXT_texture_buffer", 310..=320, &[BufferSamplers]),
    es("GL_EXT_texture_cube_map_array", 310..=320, &[CubeArrays]),
    es("GL_EXT_texture_query_lod", 300..=320, &[QueryLodArb]),
    es("GL_EXT_texture_shadow_lod", 300..=320, &[ShadowLod]),
    es("GL_KHR_blend_equation_advanced", 300..=320, &[AdvancedBlending]),
    es("GL_NV_draw_buffers", 100..=100, &[]),
    es("GL_NV_image_formats", 310..=320, &[ExtendedFormats]),
    es("GL_NV_shader_noperspective_interpolation", 300..=320, &[NoPerspective]),
    es("GL_OES_EGL_image_external", 100..=320, &[ExternalSamplers]),
    es("GL_OES_EGL_image_external_essl3", 300..=320, &[ExternalSamplers]),
    es("GL_OES_geometry_point_size", 310..=320, &[GeometryPointSize]),
    es("GL_OES_geometry_shader", 310..=320, ES_GEOMETRY),
    es("GL_OES_gpu_shader5", 310..=320, ES_GPU_SHADER_5),
    es("GL_OES_primitive_bounding_box", 310..=320, &[BoundingBoxOes]),
    es("GL_OES_sample_variables", 300..=320, &[MaxSamples, SampleMaskIn, SampleVariables]),
    es("GL_OES_shader_image_atomic", 310..=320, &[FloatImageExchange, ImageAtomics]),
    es("GL_OES_shader_io_blocks", 310..=320, &[InOutBlocks]),
    es("GL_OES_shader_multisample_interpolation", 300..=320, &[SampleInterpolation]),
    es("GL_OES_standard_derivatives", 100..=320, &[Derivatives]),
    es("GL_OES_tessellation_point_size", 310..=320, &[TessellationPointSize]),
    es("GL_OES_tessellation_shader", 310..=320, ES_TESSELLATION),
    es("GL_OES_texture_3D", 100..=320, &[VolumeSamplers]),
    es("GL_OES_texture_buffer", 310..=320, &[BufferSamplers]),
    es("GL_OES_texture_cube_map_array", 310..=320, &[CubeArrays]),
    es("GL_OES_texture_storage_multisample_2d_array", 310..=320, &[MultisampleArrays]),
    es("GL_OES_viewport_array", 310..=320, &[FragmentViewport, Viewports]),
];

const ANDROID_PACK: &str = "GL_ANDROID_extension_pack_es31a";
const IN_ANDROID_PACK: &[&str] = &[
    "GL_EXT_geometry_shader",
    "GL_EXT_gpu_shader5",
    "GL_EXT_primitive_bounding_box",
    "GL_EXT_shader_io_blocks",
    "GL_EXT_tessellation_shader",
    "GL_EXT_texture_buffer",
    "GL_EXT_texture_cube_map_array",
    "GL_KHR_blend_equation_advanced",
    "GL_OES_sample_variables",
    "GL_OES_shader_image_atomic",
    "GL_OES_shader_multisample_interpolation",
    "GL_OES_texture_storage_multisample_2d_array",
];

impl Extension {
    /// Whether a directive for `name` applies to this extension.
    pub fn is_enabled_by(&self, name: &str) -> bool {
        self.name == name || (name == ANDROID_PACK && IN_ANDROID_PACK.contains(&self.name))
    }

    pub fn suits(&self, version: Version) -> bool {
        self.es == version.is_es() && self.versions.contains(&version.number)
    }
}

/// The extensions that a shader of this version may enable in this context.
pub fn available(version: Version, options: &Options) -> impl Iterator<Item = &'static Extension> {
    EXTENSIONS.iter().filter(move |extension| extension.suits(version) && options.has(extension.name))
}
