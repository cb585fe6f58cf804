//! What the compiler is told of a context: its languages, its extensions and the limits of its shaders.

use mgpipe_core::capabilities::Limits as DeviceLimits;
use mgpipe_core::limits as protocol;
use mgpipe_glsl::{Lacks, Limits, Options, Stage, StageLimits};

use crate::connection::Device;
use crate::state::pixel::format::max_samples;
use crate::state::prelude::*;
use crate::state::vertex::attribute;
use crate::state::{buffer, versions};

#[inline]
pub fn of(state: &GlState) -> &Limits {
    &state.programs.compiler.options().limits
}

/// Whether the device lacks something that variants and draws then make up for.
#[inline]
pub fn lacks(state: &GlState, what: Lacks) -> bool {
    state.programs.compiler.options().lacks.contains(what)
}

pub(super) fn options(device: &Device, api: Api, version: Version, features: Features) -> Options {
    let language = versions::language_version(api, version) as u16;
    let es_in_desktop =
        [(ext::ARB_ES3_1_compatibility, 310), (ext::ARB_ES3_compatibility, 300), (ext::ARB_ES2_compatibility, 100)];
    let es_in_desktop = es_in_desktop.iter().find(|row| features.meets(row.0)).map_or(0, |row| row.1);
    Options {
        desktop_version: if api == Api::Es { 0 } else { language },
        es_version: if api == Api::Es { language } else { es_in_desktop },
        compatibility: api == Api::Compatibility,
        lacks: Lacks::of(&device.capabilities),
        extensions: features.extension_names().collect(),
        limits: Limits { samples: max_samples(&device.capabilities).into(), ..limits(&device.capabilities.limits) },
    }
}

/// A device's limit, up to `most`. If it has none of a thing, the front end supplies that many.
fn or_supplied(limit: u32, most: u32) -> u32 {
    if limit == 0 { most } else { limit.min(most) }
}

fn limits(device: &DeviceLimits) -> Limits {
    let defaults = Limits::default();
    let constant_bytes = device.constant_bytes.min(protocol::CONSTANT_BYTES);
    // A buffer of counters takes a storage slot, so the two share those.
    let split = |slots: u32| (slots - (slots / 2).min(8), (slots / 2).min(8));
    let stages = device.stages.map(|stage| {
        let (storage_blocks, atomic_buffers) = split(stage.storage_buffers.min(24));
        StageLimits {
            // The stages share one block, in which four components take 16 bytes at best.
            uniform_components: (constant_bytes / 16).max(1024),
            uniform_blocks: stage.uniform_buffers.min(14),
            samplers: stage.textures.min(32),
            storage_blocks,
            images: stage.images.min(16),
            atomic_counters: if atomic_buffers == 0 { 0 } else { defaults.combined.atomic_counters },
            atomic_buffers,
            input_components: stage.input_components.min(128),
            output_components: stage.output_components.min(128),
        }
    });
    let (storage_blocks, atomic_buffers) = split(device.combined_storage_buffers.min(protocol::STORAGE_BUFFERS as u32));
    let images = device.combined_images.min(protocol::IMAGES as u32);
    let draw_buffers = device.color_attachments.min(protocol::COLOR_ATTACHMENTS as u32);
    Limits {
        stages,
        combined: StageLimits {
            uniform_blocks: device.combined_uniform_buffers.min(protocol::UNIFORM_BUFFERS as u32),
            samplers: device.combined_textures.min(protocol::TEXTURES as u32),
            storage_blocks,
            images,
            atomic_buffers,
            ..defaults.combined
        },
        vertex_attributes: attribute::GENERIC as u32,
        // The position counts among a vertex stage's outputs.
        varying_components: stages[Stage::Vertex as usize]
            .output_components
            .saturating_sub(4)
            .min(stages[Stage::Fragment as usize].input_components),
        draw_buffers,
        clip_distances: or_supplied(device.clip_distances, 8),
        cull_distances: or_supplied(device.clip_distances, 8),
        texel_offsets: device.texel_offset.into(),
        constant_bytes,
        uniform_block_size: device.uniform_buffer_bytes.min(64 << 10),
        uniform_buffer_bindings: protocol::UNIFORM_BUFFERS as u32,
        storage_block_size: device.storage_buffer_bytes.min(protocol::BUFFER_BYTES),
        storage_buffer_bindings: protocol::STORAGE_BUFFERS as u32,
        atomic_buffer_bindings: buffer::COUNTER_BINDINGS as u32,
        image_units: images,
        image_samples: device.image_samples,
        output_resources: draw_buffers + storage_blocks + images,
        feedback_buffers: or_supplied(device.feedback_buffers, protocol::FEEDBACK_BUFFERS as u32),
        feedback_interleaved_components: or_supplied(device.feedback_components, 128),
        feedback_separate_components: or_supplied(device.feedback_components, 128),
        geometry_output_vertices: device.geometry_vertices,
        geometry_total_output_components: device.geometry_total_components,
        geometry_invocations: device.geometry_invocations,
        patch_vertices: device.patch_vertices.clamp(1, 32),
        tess_level: device.tessellation_level,
        work_group_count: device.work_group_count,
        work_group_size: device.work_group_size,
        work_group_invocations: device.work_group_invocations,
        shared_memory_size: device.shared_memory_bytes,
        ..defaults
    }
}
