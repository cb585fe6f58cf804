//! The device's abilities, in the pipe's terms.

use super::Device;
use crate::translate;
use ash::vk::{self, FormatFeatureFlags as Feature};
use mgpipe_backend::Disabled;
use mgpipe_core::{
    Format,
    capabilities::*,
    limits::*,
    state::{Stage, VertexFormat, VertexMode, VertexType},
};

/// Larger textures would overflow the 16 bits that name a layer, or any device's memory.
const LARGEST_SIDE: u32 = 1 << 14;
/// The most that passes between two stages, as in GL's usual drivers.
const VARYING_COMPONENTS: u32 = 128;

impl Device {
    pub fn capabilities(&self, disabled: &Disabled) -> Capabilities {
        Capabilities {
            features: self.features(),
            limits: self.pipe_limits(),
            formats: std::array::from_fn(|index| self.format_support(Format::ALL[index], disabled)),
            vertex_formats: self.vertex_formats(),
        }
    }

    fn features(&self) -> Features {
        let (has, core) = (&self.has, &self.has.core);
        let on = |feature| feature == vk::TRUE;
        let always = Features::TRIANGLE_FAN
            | Features::PROVOKING_FIRST
            | Features::NO_PERSPECTIVE
            | Features::DEPTH_ZERO_TO_ONE
            | Features::CLAMP_TO_BORDER
            | Features::LOD_BIAS
            | Features::MULTISAMPLE_ARRAY
            | Features::BUFFER_VIEW
            | Features::TEXTURE_VIEW
            | Features::SRGB_DECODE_CONTROL
            | Features::SRGB_WRITE_CONTROL
            | Features::TEXTURE_QUERIES
            | Features::TEXTURE_BARRIER
            | Features::CLAMPED_BLIT
            | Features::SAMPLE_BLIT
            | Features::DERIVATIVE_CONTROL
            | Features::COMPUTE
            | Features::DRAW_INDIRECT;
        [
            (Features::INDEX_U8, has.index_u8),
            (Features::LIST_RESTART, has.list_restart),
            (Features::PROVOKING_LAST, has.provoking_last),
            // GL's instance number leaves out the first instance, so shaders must be able to subtract it.
            (Features::FIRST_INSTANCE, has.draw_parameters && on(core.draw_indirect_first_instance)),
            (Features::VERTEX_DIVISOR, has.vertex_divisor),
            (Features::TRANSFORM_FEEDBACK, has.feedback.is_some()),
            (Features::GEOMETRY_SHADER, on(core.geometry_shader)),
            (Features::TESSELLATION, on(core.tessellation_shader)),
            (Features::DRAW_INDIRECT_COUNT, has.draw_indirect_count && on(core.multi_draw_indirect)),
            // A loop of single draws would number them all 0.
            (Features::DRAW_PARAMETERS, has.draw_parameters && has.multi_draw != 0 && on(core.multi_draw_indirect)),
            (Features::DOUBLES, on(core.shader_float64)),
            (Features::CLIP_DISTANCE, on(core.shader_clip_distance)),
            (Features::CULL_DISTANCE, on(core.shader_cull_distance) && on(core.shader_clip_distance)),
            (Features::STENCIL_EXPORT, has.stencil_export),
            (Features::VERTEX_LAYER, has.vertex_layer && on(core.multi_viewport)),
            (Features::SAMPLE_SHADING, on(core.sample_rate_shading)),
            (Features::DEPTH_CLAMP, on(core.depth_clamp)),
            (Features::DEPTH_BIAS_CLAMP, on(core.depth_bias_clamp)),
            (Features::POLYGON_MODE | Features::NATIVE_POLYGON_MODE, on(core.fill_mode_non_solid)),
            (Features::ALIASED_LINES, has.bresenham_lines || !on(self.limits().strict_lines)),
            (Features::LATE_POINT_SIZE, on(core.shader_tessellation_and_geometry_point_size)),
            (Features::LOGIC_OPERATION, on(core.logic_op)),
            (Features::ALPHA_TO_ONE, on(core.alpha_to_one)),
            (Features::DUAL_SOURCE_BLEND, on(core.dual_src_blend)),
            (Features::INDEPENDENT_BLEND, on(core.independent_blend)),
            (Features::CUSTOM_BORDER_COLOR, has.custom_borders != 0),
            (Features::MIRROR_CLAMP_TO_EDGE, has.mirror_clamp),
            (Features::NON_SEAMLESS_CUBE, has.non_seamless_cube),
            (Features::CUBE_ARRAY, on(core.image_cube_array)),
            (Features::SAMPLE_COUNT_QUERY, on(core.occlusion_query_precise)),
            (Features::PRIMITIVES_GENERATED_QUERY, has.primitives_generated),
            (Features::TIMER_QUERY, self.timestamp_bits != 0),
            (Features::EXTENDED_GATHER, on(core.shader_image_gather_extended)),
            (Features::IMPORTED_BUFFERS, has.host_import || has.hardware_buffer_import),
            (Features::QUICK_BUFFER_COPIES, self.properties.device_type == vk::PhysicalDeviceType::DISCRETE_GPU),
            (Features::STATISTICS_QUERY, on(core.pipeline_statistics_query)),
        ]
        .into_iter()
        .filter(|&(_, present)| present)
        .fold(always, |all, (feature, _)| all | feature)
    }

    fn stage_limits(&self, stage: Stage) -> StageLimits {
        let (limits, core) = (self.limits(), &self.has.core);
        let vertex_stores = core.vertex_pipeline_stores_and_atomics;
        let (exists, stores, input_components, output_components) = match stage {
            Stage::Vertex => {
                (vk::TRUE, vertex_stores, 4 * self.vertex_attributes(), limits.max_vertex_output_components)
            }
            Stage::TessellationControl => (
                core.tessellation_shader,
                vertex_stores,
                limits.max_tessellation_control_per_vertex_input_components,
                limits.max_tessellation_control_per_vertex_output_components,
            ),
            Stage::TessellationEvaluation => (
                core.tessellation_shader,
                vertex_stores,
                limits.max_tessellation_evaluation_input_components,
                limits.max_tessellation_evaluation_output_components,
            ),
            Stage::Geometry => (
                core.geometry_shader,
                vertex_stores,
                limits.max_geometry_input_components,
                limits.max_geometry_output_components,
            ),
            Stage::Fragment => (
                vk::TRUE,
                core.fragment_stores_and_atomics,
                limits.max_fragment_input_components,
                4 * self.color_attachments(),
            ),
            Stage::Compute => (vk::TRUE, vk::TRUE, 0, 0),
        };
        if exists == vk::FALSE {
            return StageLimits::default();
        }
        let stored = |limit: u32, most: u32| if stores == vk::TRUE { limit.min(most) } else { 0 };
        StageLimits {
            textures: limits
                .max_per_stage_descriptor_samplers
                .min(limits.max_per_stage_descriptor_sampled_images)
                .min(32),
            // The constants may take one.
            uniform_buffers: (limits.max_per_stage_descriptor_uniform_buffers - 1).min(14),
            storage_buffers: stored(limits.max_per_stage_descriptor_storage_buffers, 24),
            images: stored(limits.max_per_stage_descriptor_storage_images, 16),
            input_components: input_components.min(VARYING_COMPONENTS),
            output_components: output_components.min(VARYING_COMPONENTS),
        }
    }

    fn vertex_attributes(&self) -> u32 {
        let limits = self.limits();
        limits.max_vertex_input_attributes.min(limits.max_vertex_input_bindings).min(VERTEX_ATTRIBUTES as u32)
    }

    fn color_attachments(&self) -> u32 {
        self.limits().max_color_attachments.min(COLOR_ATTACHMENTS as u32)
    }

    pub fn viewports(&self) -> u32 {
        if self.has.core.multi_viewport == vk::TRUE { self.limits().max_viewports.min(VIEWPORTS as u32) } else { 1 }
    }

    fn point_sizes(&self) -> [f32; 2] {
        let [least, greatest] = self.limits().point_size_range;
        // lavapipe starts at zero, which GL takes for no size.
        let least = if least > 0.0 { least } else { 1.0 };
        if self.has.core.large_points == vk::TRUE { [least, greatest] } else { [1.0; 2] }
    }

    pub fn line_widths(&self) -> [f32; 2] {
        if self.has.core.wide_lines == vk::TRUE { self.limits().line_width_range } else { [1.0; 2] }
    }

    fn pipe_limits(&self) -> Limits {
        let (limits, core) = (self.limits(), &self.has.core);
        let feedback = self.has.feedback.unwrap_or_default();
        let attachment_size = limits.max_framebuffer_width.min(limits.max_framebuffer_height).min(LARGEST_SIDE);
        let combined_textures = limits.max_descriptor_set_samplers.min(limits.max_descriptor_set_sampled_images);
        Limits {
            stages: std::array::from_fn(|index| self.stage_limits(Stage::ALL[index])),
            texture_size: limits.max_image_dimension2_d.min(attachment_size),
            volume_size: limits.max_image_dimension3_d.min(2048),
            cube_size: limits.max_image_dimension_cube.min(attachment_size),
            array_layers: limits.max_image_array_layers.min(2048),
            buffer_view_texels: limits.max_texel_buffer_elements.min(BUFFER_BYTES),
            buffer_view_alignment: limits.min_texel_buffer_offset_alignment as u32,
            combined_textures: combined_textures.min(TEXTURES as u32),
            combined_uniform_buffers: (limits.max_descriptor_set_uniform_buffers - 1).min(UNIFORM_BUFFERS as u32),
            combined_storage_buffers: limits.max_descriptor_set_storage_buffers.min(STORAGE_BUFFERS as u32),
            combined_images: limits.max_descriptor_set_storage_images.min(IMAGES as u32),
            constant_bytes: limits.max_uniform_buffer_range.min(CONSTANT_BYTES),
            uniform_buffer_bytes: limits.max_uniform_buffer_range.min(CONSTANT_BYTES),
            uniform_buffer_alignment: limits.min_uniform_buffer_offset_alignment as u32,
            storage_buffer_bytes: limits.max_storage_buffer_range.min(BUFFER_BYTES),
            storage_buffer_alignment: limits.min_storage_buffer_offset_alignment as u32,
            vertex_attributes: self.vertex_attributes(),
            vertex_stride: limits.max_vertex_input_binding_stride.min(2048),
            color_attachments: self.color_attachments(),
            viewports: self.viewports(),
            viewport_size: limits.max_viewport_dimensions[0].min(limits.max_viewport_dimensions[1]),
            subpixel_bits: limits.sub_pixel_precision_bits,
            // Vulkan promises eight with the feature.
            clip_distances: 8 * core.shader_clip_distance,
            feedback_buffers: feedback.buffers.min(FEEDBACK_BUFFERS as u32),
            feedback_components: (feedback.vertex_bytes / 4).min(128),
            feedback_streams: feedback.streams.min(4),
            geometry_vertices: limits.max_geometry_output_vertices,
            geometry_total_components: limits.max_geometry_total_output_components,
            geometry_invocations: limits.max_geometry_shader_invocations,
            tessellation_level: limits.max_tessellation_generation_level,
            patch_vertices: limits.max_tessellation_patch_size,
            work_group_count: limits.max_compute_work_group_count.map(|count| count.min(i32::MAX as u32)),
            work_group_size: limits.max_compute_work_group_size,
            work_group_invocations: limits.max_compute_work_group_invocations,
            shared_memory_bytes: limits.max_compute_shared_memory_size,
            texel_offset: [limits.min_texel_offset, limits.max_texel_offset as i32],
            gather_offset: [limits.min_texel_gather_offset, limits.max_texel_gather_offset as i32],
            point_size: self.point_sizes(),
            line_width: self.line_widths(),
            anisotropy: if core.sampler_anisotropy == vk::TRUE { limits.max_sampler_anisotropy } else { 1.0 },
            lod_bias: limits.max_sampler_lod_bias,
            sharing: self.has.sharing,
            extras: self.extras(),
            image_samples: self.image_samples(),
        }
    }

    fn extras(&self) -> Extras {
        let mut extras = Extras::SHADOW_LOD;
        extras.set(Extras::SLICE_IMAGES, self.has.slice_images);
        extras.set(Extras::POST_DEPTH_COVERAGE, self.has.post_depth_coverage);
        extras
    }

    /// GL has one limit, so it stops short of the first count that attachments may have and images may not.
    pub fn image_samples(&self) -> u32 {
        let limits = self.limits();
        let stored = limits.storage_image_sample_counts.as_raw() * self.has.core.shader_storage_image_multisample;
        let drawn = limits.framebuffer_color_sample_counts.as_raw();
        let counts = [2, 4, 8, 16].into_iter().filter(|count| drawn & count != 0);
        counts.take_while(|count| stored & count != 0).last().unwrap_or(0)
    }

    fn is_hidden(&self, format: Format, disabled: &Disabled) -> bool {
        let name = format!("VK_FORMAT_{:?}", translate::format(format));
        let has_float_twin = self.supports(Format::Depth32FloatStencil8, Feature::DEPTH_STENCIL_ATTACHMENT);
        match format {
            _ if disabled.names(&name) => true,
            Format::Depth24 | Format::Depth24Stencil8 | Format::Stencil8 => has_float_twin && disabled.hides(&name),
            _ if name.starts_with("VK_FORMAT_BC") => self.has.core.texture_compression_bc == vk::FALSE,
            _ if format.is_astc() => self.has.core.texture_compression_astc_ldr == vk::FALSE,
            _ => format.is_compressed() && self.has.core.texture_compression_etc2 == vk::FALSE,
        }
    }

    fn format_support(&self, format: Format, disabled: &Disabled) -> FormatSupport {
        let mut support = FormatSupport::default();
        if self.is_hidden(format, disabled) {
            return support;
        }
        let buffer_features = self.format_features[format as usize].buffer_features;
        support.usage.set(FormatUsage::BUFFER_VIEW, buffer_features.contains(Feature::UNIFORM_TEXEL_BUFFER));
        // Where twelve-byte texels exist they can only be sampled, so their four-channel twins serve better.
        let is_texture = format.info().block_bytes != 12
            && self.supports(format, Feature::SAMPLED_IMAGE | Feature::TRANSFER_SRC | Feature::TRANSFER_DST);
        let Some(plane) = is_texture.then(|| self.image_limits(format, vk::ImageType::TYPE_2D)).flatten() else {
            return support;
        };
        support.usage |= FormatUsage::TEXTURE;
        support.usage.set(FormatUsage::VOLUME, self.image_limits(format, vk::ImageType::TYPE_3D).is_some());
        for (feature, usage) in [
            (Feature::SAMPLED_IMAGE_FILTER_LINEAR, FormatUsage::FILTER),
            (Feature::COLOR_ATTACHMENT, FormatUsage::ATTACHMENT),
            (Feature::DEPTH_STENCIL_ATTACHMENT, FormatUsage::ATTACHMENT),
            (Feature::COLOR_ATTACHMENT_BLEND, FormatUsage::BLEND),
            (Feature::STORAGE_IMAGE, FormatUsage::STORAGE),
        ] {
            if self.supports(format, feature) {
                support.usage |= usage;
            }
        }
        if support.usage.contains(FormatUsage::ATTACHMENT) {
            support.sample_counts = plane.sample_counts.as_raw() as u8 & 0b1_1111;
        }
        support
    }

    fn image_limits(&self, format: Format, kind: vk::ImageType) -> Option<vk::ImageFormatProperties> {
        // SAFETY: the device belongs to the instance.
        unsafe {
            self.instance.raw.get_physical_device_image_format_properties(
                self.physical,
                translate::format(format),
                kind,
                vk::ImageTiling::OPTIMAL,
                self.image_usage(format),
                vk::ImageCreateFlags::empty(),
            )
        }
        .ok()
    }

    fn vertex_formats(&self) -> VertexFormats {
        let can_fetch = |format| {
            // SAFETY: the device belongs to the instance.
            let properties = unsafe { self.instance.raw.get_physical_device_format_properties(self.physical, format) };
            properties.buffer_features.contains(Feature::VERTEX_BUFFER)
        };
        let mut formats = VertexFormats::default();
        for &component in VertexType::ALL {
            for &mode in VertexMode::ALL {
                for (count, bgra) in [(1, false), (2, false), (3, false), (4, false), (4, true)] {
                    let format = VertexFormat { component, count, mode, bgra };
                    if translate::vertex_format(format).is_some_and(can_fetch) {
                        formats.insert(format);
                    }
                }
            }
        }
        formats
    }
}
