//! What the null device says that it can do.

use mgpipe_core::{Format, capabilities::*, resource::Aspects, state::*};

/// A device with `features`, and limits low enough for a test to reach.
pub fn capabilities(features: Features) -> Capabilities {
    let stage = StageLimits {
        textures: 16,
        uniform_buffers: 12,
        storage_buffers: 8,
        images: 8,
        input_components: 128,
        output_components: 128,
    };
    let limits = Limits {
        stages: [stage; Stage::ALL.len()],
        texture_size: 2048,
        volume_size: 256,
        cube_size: 2048,
        array_layers: 256,
        buffer_view_texels: 1 << 16,
        buffer_view_alignment: 16,
        combined_textures: 32,
        combined_uniform_buffers: 24,
        combined_storage_buffers: 8,
        combined_images: 8,
        constant_bytes: 1 << 14,
        uniform_buffer_bytes: 1 << 14,
        uniform_buffer_alignment: 16,
        storage_buffer_bytes: 1 << 24,
        storage_buffer_alignment: 16,
        vertex_attributes: 32,
        vertex_stride: 2048,
        color_attachments: 4,
        viewports: 16,
        viewport_size: 2048,
        subpixel_bits: 4,
        clip_distances: 8,
        feedback_buffers: 4,
        feedback_components: 64,
        feedback_streams: 2,
        geometry_vertices: 256,
        geometry_total_components: 1024,
        geometry_invocations: 32,
        tessellation_level: 64,
        patch_vertices: 32,
        work_group_count: [65535; 3],
        work_group_size: [128, 128, 64],
        work_group_invocations: 128,
        shared_memory_bytes: 1 << 14,
        texel_offset: [-8, 7],
        gather_offset: [-8, 7],
        point_size: [1.0, 64.0],
        line_width: [1.0, 8.0],
        anisotropy: 16.0,
        lod_bias: 2.0,
        sharing: Default::default(),
        extras: mgpipe_core::capabilities::Extras::all(),
        image_samples: 4,
    };
    let mut capabilities = Capabilities { features, limits, ..Capabilities::default() };
    for &format in Format::ALL {
        capabilities.formats[format as usize] = support(format);
    }
    for &component in VertexType::ALL {
        for (&mode, count) in VertexMode::ALL.iter().flat_map(|mode| (1..=4).map(move |count| (mode, count))) {
            capabilities.vertex_formats.insert(VertexFormat { component, count, mode, bgra: false });
        }
    }
    capabilities
}

fn support(format: Format) -> FormatSupport {
    let sampled = FormatUsage::TEXTURE | FormatUsage::FILTER;
    let (usage, sample_counts) = match format {
        Format::Rgb32Uint | Format::Rgb32Sint | Format::Rgb32Float => (FormatUsage::BUFFER_VIEW, 0),
        Format::Rgb9E5Float | Format::Rgba8Snorm => (sampled | FormatUsage::VOLUME, 0),
        _ if format.is_compressed() => (sampled, 0),
        _ if format.aspects() != Aspects::COLOR => (FormatUsage::TEXTURE | FormatUsage::ATTACHMENT, 1 + 2 + 4),
        _ => (FormatUsage::all(), 1 + 2 + 4),
    };
    FormatSupport { usage, sample_counts }
}
