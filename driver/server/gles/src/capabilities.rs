//! What the host can do, in the pipe's terms.

use crate::{
    formats,
    gl::*,
    host::{Extensions, Gl},
};
use mgpipe_core::{
    Format,
    capabilities::{Capabilities, Extras, Features, Limits, StageLimits, VertexFormats},
    limits,
    state::{VertexFormat, VertexMode, VertexType},
};

/// What every OpenGL ES 3.1 has, or can be made to do.
const CORE: Features = Features::INDEX_U8
    .union(Features::LINE_LOOP)
    .union(Features::ALIASED_LINES)
    .union(Features::TRIANGLE_FAN)
    .union(Features::LIST_RESTART)
    .union(Features::PROVOKING_LAST)
    .union(Features::VERTEX_DIVISOR)
    .union(Features::TRANSFORM_FEEDBACK)
    .union(Features::LOD_BIAS)
    .union(Features::CLAMPED_BLIT)
    .union(Features::SAMPLE_BLIT)
    .union(Features::SAMPLE_COUNT_QUERY)
    .union(Features::COMPUTE)
    .union(Features::DERIVATIVE_CONTROL)
    .union(Features::DRAW_INDIRECT)
    .union(Features::DRAW_INDIRECT_COUNT);

/// Each optional feature, and all that it needs. A feature may have several rows.
const OPTIONAL: &[(Features, Extensions)] = &[
    (Features::ALPHA_TO_ONE, Extensions::MULTISAMPLE_CONTROL),
    (Features::ALPHA_TO_ONE, Extensions::VERSION_3_2),
    (Features::BUFFER_VIEW, Extensions::TEXTURE_BUFFER),
    (Features::CLAMP_TO_BORDER, Extensions::BORDER_CLAMP),
    (Features::CLIP_DISTANCE, Extensions::CLIP_DISTANCE),
    (Features::CUBE_ARRAY, Extensions::CUBE_ARRAY),
    (Features::CULL_DISTANCE, Extensions::CLIP_DISTANCE),
    (Features::CUSTOM_BORDER_COLOR, Extensions::BORDER_CLAMP),
    (Features::DEPTH_BIAS_CLAMP, Extensions::OFFSET_CLAMP),
    (Features::DEPTH_CLAMP, Extensions::DEPTH_CLAMP),
    (Features::DEPTH_ZERO_TO_ONE, Extensions::CLIP_CONTROL),
    (Features::DUAL_SOURCE_BLEND, Extensions::DUAL_SOURCE),
    (Features::EXTENDED_GATHER, Extensions::GPU_SHADER_5),
    (Features::FIRST_INSTANCE, Extensions::BASE_INSTANCE),
    (Features::GEOMETRY_SHADER, Extensions::GEOMETRY_SHADER),
    (Features::INDEPENDENT_BLEND, Extensions::INDEXED_BLEND),
    (Features::LATE_POINT_SIZE, Extensions::GEOMETRY_POINT_SIZE),
    (Features::LOGIC_OPERATION, Extensions::FRAMEBUFFER_FETCH),
    (Features::MIRROR_CLAMP_TO_EDGE, Extensions::MIRROR_CLAMP),
    (Features::MULTISAMPLE_ARRAY, Extensions::MULTISAMPLE_ARRAY),
    (Features::NATIVE_POLYGON_MODE, Extensions::POLYGON_MODE),
    (Features::MULTISAMPLE_CONTROL, Extensions::MULTISAMPLE_CONTROL),
    (Features::NO_PERSPECTIVE, Extensions::NO_PERSPECTIVE),
    (Features::POLYGON_MODE, Extensions::POLYGON_MODE),
    (Features::POLYGON_MODE, Extensions::GEOMETRY_SHADER),
    (Features::PRIMITIVES_GENERATED_QUERY, Extensions::GEOMETRY_SHADER),
    (Features::SAMPLE_SHADING, Extensions::SAMPLE_SHADING.union(Extensions::VERSION_3_2)),
    (Features::SRGB_DECODE_CONTROL, Extensions::SRGB_DECODE),
    (Features::SRGB_WRITE_CONTROL, Extensions::SRGB_WRITE),
    (Features::TESSELLATION, Extensions::TESSELLATION),
    (Features::TEXTURE_BARRIER, Extensions::COPY_IMAGE),
    (Features::TEXTURE_BARRIER, Extensions::TEXTURE_BARRIER),
    (Features::TEXTURE_QUERIES, Extensions::QUERY_LOD),
    (Features::TEXTURE_VIEW, Extensions::TEXTURE_VIEW),
    (Features::TIMER_QUERY, Extensions::TIMER_QUERY),
];

/// For each stage in the pipe's order: what it needs, and the names of its [`StageLimits`].
#[rustfmt::skip]
const STAGES: [(Extensions, [u32; 6]); 6] = [
    (Extensions::empty(), [
        MAX_VERTEX_TEXTURE_IMAGE_UNITS, MAX_VERTEX_UNIFORM_BLOCKS, MAX_VERTEX_SHADER_STORAGE_BLOCKS,
        MAX_VERTEX_IMAGE_UNIFORMS, NONE, MAX_VERTEX_OUTPUT_COMPONENTS,
    ]),
    (Extensions::TESSELLATION, [
        MAX_TESS_CONTROL_TEXTURE_IMAGE_UNITS, MAX_TESS_CONTROL_UNIFORM_BLOCKS, MAX_TESS_CONTROL_SHADER_STORAGE_BLOCKS,
        MAX_TESS_CONTROL_IMAGE_UNIFORMS, MAX_TESS_CONTROL_INPUT_COMPONENTS, MAX_TESS_CONTROL_OUTPUT_COMPONENTS,
    ]),
    (Extensions::TESSELLATION, [
        MAX_TESS_EVALUATION_TEXTURE_IMAGE_UNITS, MAX_TESS_EVALUATION_UNIFORM_BLOCKS, MAX_TESS_EVALUATION_SHADER_STORAGE_BLOCKS,
        MAX_TESS_EVALUATION_IMAGE_UNIFORMS, MAX_TESS_EVALUATION_INPUT_COMPONENTS, MAX_TESS_EVALUATION_OUTPUT_COMPONENTS,
    ]),
    (Extensions::GEOMETRY_SHADER, [
        MAX_GEOMETRY_TEXTURE_IMAGE_UNITS, MAX_GEOMETRY_UNIFORM_BLOCKS, MAX_GEOMETRY_SHADER_STORAGE_BLOCKS,
        MAX_GEOMETRY_IMAGE_UNIFORMS, MAX_GEOMETRY_INPUT_COMPONENTS, MAX_GEOMETRY_OUTPUT_COMPONENTS,
    ]),
    (Extensions::empty(), [
        MAX_TEXTURE_IMAGE_UNITS, MAX_FRAGMENT_UNIFORM_BLOCKS, MAX_FRAGMENT_SHADER_STORAGE_BLOCKS,
        MAX_FRAGMENT_IMAGE_UNIFORMS, MAX_FRAGMENT_INPUT_COMPONENTS, NONE,
    ]),
    (Extensions::empty(), [
        MAX_COMPUTE_TEXTURE_IMAGE_UNITS, MAX_COMPUTE_UNIFORM_BLOCKS, MAX_COMPUTE_SHADER_STORAGE_BLOCKS,
        MAX_COMPUTE_IMAGE_UNIFORMS, NONE, NONE,
    ]),
];

pub fn read(gl: &Gl, extensions: Extensions) -> Capabilities {
    let optional = OPTIONAL.iter().filter(|(_, needs)| extensions.contains(*needs));
    let features = optional.fold(CORE, |features, &(feature, _)| features | feature);
    Capabilities {
        features,
        limits: read_limits(gl, extensions),
        formats: std::array::from_fn(|index| formats::support(gl, extensions, Format::ALL[index])),
        vertex_formats: vertex_formats(),
    }
}

/// The fewest uniform blocks that any stage has.
pub fn least_uniform_blocks(gl: &Gl, extensions: Extensions) -> usize {
    let present = STAGES.iter().filter(|(needs, _)| extensions.contains(*needs));
    present.map(|(_, [_, blocks, ..])| gl.integer(*blocks) as usize).min().unwrap_or(0)
}

fn read_limits(gl: &Gl, extensions: Extensions) -> Limits {
    let get = |name| if name == NONE { 0 } else { gl.integer(name) as u32 };
    let get_with = |needs, name| if extensions.contains(needs) { get(name) } else { 0 };
    let at_most = |value: u32, most: usize| value.min(most as u32);
    let three = |name| [0, 1, 2].map(|index| gl.indexed_integer(name, index) as u32);
    let vertex_attributes =
        at_most(get(MAX_VERTEX_ATTRIBS).min(get(MAX_VERTEX_ATTRIB_BINDINGS)), limits::VERTEX_ATTRIBUTES);

    let mut stages = STAGES.map(|(needs, names)| {
        let [textures, uniform_buffers, storage_buffers, images, input_components, output_components] =
            names.map(|name| get_with(needs, name));
        StageLimits {
            textures: textures.min(32),
            // GL 4.3 needs 14. A stage that leaves no block for its constants gets them as plain uniforms.
            uniform_buffers: uniform_buffers.min(14),
            storage_buffers: at_most(storage_buffers, limits::STORAGE_BUFFERS),
            images: at_most(images, limits::IMAGES),
            input_components,
            output_components,
        }
    });
    stages[0].input_components = 4 * vertex_attributes;
    let uniform_buffers = get(MAX_UNIFORM_BUFFER_BINDINGS).min(get(MAX_COMBINED_UNIFORM_BLOCKS));
    let storage_buffers = get(MAX_SHADER_STORAGE_BUFFER_BINDINGS).min(get(MAX_COMBINED_SHADER_STORAGE_BLOCKS));
    let has_anisotropy = extensions.contains(Extensions::ANISOTROPY);
    let mut extras = Extras::SLICE_IMAGES;
    extras.set(Extras::SHADOW_LOD, extensions.contains(Extensions::SHADOW_LOD));

    Limits {
        stages,
        texture_size: get(MAX_TEXTURE_SIZE),
        volume_size: get(MAX_3D_TEXTURE_SIZE),
        cube_size: get(MAX_CUBE_MAP_TEXTURE_SIZE),
        array_layers: get(MAX_ARRAY_TEXTURE_LAYERS),
        buffer_view_texels: get_with(Extensions::TEXTURE_BUFFER, MAX_TEXTURE_BUFFER_SIZE),
        buffer_view_alignment: get_with(Extensions::TEXTURE_BUFFER, TEXTURE_BUFFER_OFFSET_ALIGNMENT).max(1),
        // The next unit is kept for transfers.
        combined_textures: at_most(get(MAX_COMBINED_TEXTURE_IMAGE_UNITS) - 1, limits::TEXTURES),
        combined_uniform_buffers: at_most(uniform_buffers - 1, limits::UNIFORM_BUFFERS),
        combined_storage_buffers: at_most(storage_buffers, limits::STORAGE_BUFFERS),
        combined_images: at_most(get(MAX_IMAGE_UNITS).min(get(MAX_COMBINED_IMAGE_UNIFORMS)), limits::IMAGES),
        constant_bytes: get(MAX_UNIFORM_BLOCK_SIZE).min(limits::CONSTANT_BYTES),
        uniform_buffer_bytes: get(MAX_UNIFORM_BLOCK_SIZE).min(limits::BUFFER_BYTES),
        uniform_buffer_alignment: get(UNIFORM_BUFFER_OFFSET_ALIGNMENT),
        storage_buffer_bytes: get(MAX_SHADER_STORAGE_BLOCK_SIZE).min(limits::BUFFER_BYTES),
        storage_buffer_alignment: get(SHADER_STORAGE_BUFFER_OFFSET_ALIGNMENT),
        vertex_attributes,
        vertex_stride: get(MAX_VERTEX_ATTRIB_STRIDE),
        color_attachments: at_most(get(MAX_COLOR_ATTACHMENTS).min(get(MAX_DRAW_BUFFERS)), limits::COLOR_ATTACHMENTS),
        viewports: at_most(get_with(Extensions::VIEWPORT_ARRAY, MAX_VIEWPORTS).max(1), limits::VIEWPORTS),
        viewport_size: get(MAX_VIEWPORT_DIMS),
        subpixel_bits: get(SUBPIXEL_BITS),
        clip_distances: get_with(Extensions::CLIP_DISTANCE, MAX_CLIP_DISTANCES).min(8),
        feedback_buffers: at_most(get(MAX_TRANSFORM_FEEDBACK_SEPARATE_ATTRIBS), limits::FEEDBACK_BUFFERS),
        feedback_components: get(MAX_TRANSFORM_FEEDBACK_INTERLEAVED_COMPONENTS),
        feedback_streams: 1,
        geometry_vertices: get_with(Extensions::GEOMETRY_SHADER, MAX_GEOMETRY_OUTPUT_VERTICES),
        geometry_total_components: get_with(Extensions::GEOMETRY_SHADER, MAX_GEOMETRY_TOTAL_OUTPUT_COMPONENTS),
        geometry_invocations: get_with(Extensions::GEOMETRY_SHADER, MAX_GEOMETRY_SHADER_INVOCATIONS),
        tessellation_level: get_with(Extensions::TESSELLATION, MAX_TESS_GEN_LEVEL),
        patch_vertices: get_with(Extensions::TESSELLATION, MAX_PATCH_VERTICES),
        work_group_count: three(MAX_COMPUTE_WORK_GROUP_COUNT),
        work_group_size: three(MAX_COMPUTE_WORK_GROUP_SIZE),
        work_group_invocations: get(MAX_COMPUTE_WORK_GROUP_INVOCATIONS),
        shared_memory_bytes: get(MAX_COMPUTE_SHARED_MEMORY_SIZE),
        texel_offset: [MIN_PROGRAM_TEXEL_OFFSET, MAX_PROGRAM_TEXEL_OFFSET].map(|name| gl.integer(name)),
        gather_offset: [MIN_PROGRAM_TEXTURE_GATHER_OFFSET, MAX_PROGRAM_TEXTURE_GATHER_OFFSET]
            .map(|name| gl.integer(name)),
        point_size: gl.floats(ALIASED_POINT_SIZE_RANGE),
        line_width: gl.floats(ALIASED_LINE_WIDTH_RANGE),
        anisotropy: if has_anisotropy { gl.floats(MAX_TEXTURE_MAX_ANISOTROPY)[0] } else { 1.0 },
        lod_bias: gl.floats(MAX_TEXTURE_LOD_BIAS)[0],
        sharing: Default::default(),
        extras,
        image_samples: 0,
    }
}

fn vertex_formats() -> VertexFormats {
    use {VertexMode::*, VertexType::*};
    let kinds: [(&[VertexType], &[VertexMode], _); 3] = [
        (&[I8, U8, I16, U16, I32, U32], &[Converted, Normalized, Integer], 1..=4),
        (&[F16, F32], &[Converted], 1..=4),
        (&[I2_10_10_10, U2_10_10_10], &[Converted, Normalized], 4..=4),
    ];
    let mut formats = VertexFormats::default();
    for (components, modes, counts) in kinds {
        for (&component, &mode) in
            components.iter().flat_map(|component| modes.iter().map(move |mode| (component, mode)))
        {
            counts.clone().for_each(|count| formats.insert(VertexFormat { component, count, mode, bgra: false }));
        }
    }
    formats
}
