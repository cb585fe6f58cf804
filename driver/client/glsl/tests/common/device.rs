//! Passes a variant through the server's own checks, which include SPIRV-Tools' validator.

use mgpipe_core::Handle;
use mgpipe_core::calls::CreateProgram;
use mgpipe_core::capabilities::{Capabilities, Features, Limits, StageLimits};
use mgpipe_glsl::Variant;

pub fn capable_device() -> Capabilities {
    let stage = StageLimits {
        textures: 32,
        uniform_buffers: 14,
        storage_buffers: 24,
        images: 16,
        input_components: 128,
        output_components: 128,
    };
    let limits = Limits {
        stages: [stage; 6],
        combined_textures: 96,
        combined_uniform_buffers: 84,
        combined_storage_buffers: 48,
        combined_images: 32,
        constant_bytes: 65536,
        uniform_buffer_bytes: 65536,
        storage_buffer_bytes: 1 << 27,
        vertex_attributes: 16,
        color_attachments: 8,
        clip_distances: 8,
        viewports: 16,
        feedback_buffers: 4,
        feedback_components: 64,
        feedback_streams: 4,
        geometry_vertices: 256,
        geometry_total_components: 1024,
        geometry_invocations: 32,
        patch_vertices: 32,
        work_group_size: [1024; 3],
        work_group_invocations: 1024,
        shared_memory_bytes: 32768,
        texel_offset: [-8, 7],
        gather_offset: [-32, 31],
        ..Limits::default()
    };
    Capabilities { features: Features::all(), limits, ..Capabilities::default() }
}

pub fn accept(variant: &Variant) -> Result<(), String> {
    let mut call = CreateProgram { program: Handle::NULL, stage_bytes: [0; 6], constant_bytes: variant.constants_size };
    let mut bytes = Vec::new();
    for (stage, words) in &variant.modules {
        call.stage_bytes[*stage as usize] = 4 * words.len() as u32;
        bytes.extend(words.iter().flat_map(|word| word.to_ne_bytes()));
    }
    mgpipe_spirv::accept(&call, &bytes, &capable_device()).map(drop).map_err(|why| why.to_string())
}
