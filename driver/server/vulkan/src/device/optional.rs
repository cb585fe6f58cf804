//! The optional extensions and features that the back end uses, less those that `MGPIPE_DISABLE` hides.

use super::instance::Instance;
use crate::error::{Checked, OpenError};
use ash::{android, ext, khr, vk};
use mgpipe_backend::{Disabled, Robustness, device_number};
use mgpipe_core::sharing::{Sharing, SharingSupport};
use std::ffi::{CStr, c_char};

/// A device with fewer could run out, as each share group keeps up to 512 samplers. Shaders then supply the borders.
const FEWEST_CUSTOM_BORDERS: u32 = 2048;

/// What `all` spares, since nothing stands in for it and GL 3.3 needs it.
const ESSENTIAL: [&str; 5] =
    ["occlusionQueryPrecise", "VK_EXT_transform_feedback", "dualSrcBlend", "geometryShader", "independentBlend"];

/// What is enabled beyond Vulkan 1.1. An extension with limits of its own holds them.
#[derive(Default)]
pub(crate) struct Optional {
    pub core: vk::PhysicalDeviceFeatures,
    pub draw_parameters: bool,
    /// Both of the first two extended dynamic state extensions.
    pub dynamic_state: bool,
    pub dynamic_vertex_input: bool,
    pub pipeline_libraries: bool,
    pub depth_clip_control: bool,
    pub bresenham_lines: bool,
    pub index_u8: bool,
    pub list_restart: bool,
    pub patch_restart: bool,
    pub vertex_divisor: bool,
    pub primitives_generated: bool,
    pub draw_indirect_count: bool,
    pub conditional_rendering: bool,
    pub format_list: bool,
    pub mirror_clamp: bool,
    pub non_seamless_cube: bool,
    pub slice_images: bool,
    pub stencil_export: bool,
    pub post_depth_coverage: bool,
    pub vertex_layer: bool,
    pub provoking_last: bool,
    /// Pipelines in one render pass may differ in their provoking vertex.
    pub mixed_provoking: bool,
    /// The most descriptors in a pushed set, or 0.
    pub push_descriptors: u32,
    /// The most ranges in one draw command, or 0.
    pub multi_draw: u32,
    /// The most samplers with a border colour of their own, or 0.
    pub custom_borders: u32,
    pub feedback: Option<FeedbackLimits>,
    /// The ways of importing a blob: by its address, and as Android's hardware buffer.
    pub host_import: bool,
    pub hardware_buffer_import: bool,
    /// What an imported address and length must be multiples of. It is usually the machine's page.
    pub import_alignment: u64,
    /// Images can be exported as dma-bufs: linear ones, and with `format_modifiers` others.
    pub dma_buf_export: bool,
    pub format_modifiers: bool,
    pub sync_files: bool,
    pub sharing: SharingSupport,
    /// The numbers of the GPU's device nodes, where they are known.
    pub drm_nodes: Vec<u64>,
    pub depth_resolve: bool,
    /// Depth can be resolved without stencil, and stencil without depth.
    pub separate_resolve: bool,
    pub robustness: Robustness,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct FeedbackLimits {
    pub buffers: u32,
    pub streams: u32,
    pub vertex_bytes: u32,
}

/// Gathers what to ask for as the device is created.
pub(super) struct Request<'a> {
    instance: &'a Instance,
    physical: vk::PhysicalDevice,
    disabled: &'a Disabled,
    offered: Vec<vk::ExtensionProperties>,
    pub extensions: Vec<*const c_char>,
    pub features: Vec<Box<dyn vk::ExtendsDeviceCreateInfo>>,
}

/// A structure of features, which is filled by the driver and handed back to it.
trait Features: vk::ExtendsPhysicalDeviceFeatures2 + vk::ExtendsDeviceCreateInfo + Default + Copy + 'static {}
impl<T: vk::ExtendsPhysicalDeviceFeatures2 + vk::ExtendsDeviceCreateInfo + Default + Copy + 'static> Features for T {}

/// Enables an extension if the device has the named features. Gives all of its features, or `None`.
macro_rules! extension {
    ($request:ident, $name:expr, $features:ident: $($needed:ident),+) => {
        $request.extension_with::<vk::$features>($name, |found| $(found.$needed == vk::TRUE)&&+)
    };
}

impl<'a> Request<'a> {
    pub fn new(
        instance: &'a Instance,
        physical: vk::PhysicalDevice,
        disabled: &'a Disabled,
    ) -> Result<Self, OpenError> {
        // SAFETY: the device belongs to the instance.
        let offered = unsafe { instance.raw.enumerate_device_extension_properties(physical) }
            .during("vkEnumerateDeviceExtensionProperties")?;
        Ok(Self { instance, physical, disabled, offered, extensions: Vec::new(), features: Vec::new() })
    }

    /// Asks for everything useful.
    pub fn choose(&mut self) -> Optional {
        let mut has = Optional {
            core: self.core_features(),
            draw_indirect_count: self.extension(khr::draw_indirect_count::NAME),
            format_list: self.extension(khr::image_format_list::NAME),
            mirror_clamp: self.extension(khr::sampler_mirror_clamp_to_edge::NAME),
            stencil_export: self.extension(ext::shader_stencil_export::NAME),
            post_depth_coverage: self.extension(ext::post_depth_coverage::NAME),
            vertex_layer: self.extension(ext::shader_viewport_index_layer::NAME),
            ..Optional::default()
        };
        self.choose_for_speed(&mut has);
        self.choose_for_vertices(&mut has);
        self.choose_for_pixels(&mut has);
        self.choose_for_sharing(&mut has);
        has.robustness = self.choose_robustness();
        has
    }

    fn choose_for_speed(&mut self, has: &mut Optional) {
        has.dynamic_state = extension!(self, ext::extended_dynamic_state::NAME,
            PhysicalDeviceExtendedDynamicStateFeaturesEXT: extended_dynamic_state)
        .is_some()
            && extension!(self, ext::extended_dynamic_state2::NAME,
            PhysicalDeviceExtendedDynamicState2FeaturesEXT: extended_dynamic_state2)
            .is_some();
        has.dynamic_vertex_input = extension!(self, ext::vertex_input_dynamic_state::NAME,
            PhysicalDeviceVertexInputDynamicStateFeaturesEXT: vertex_input_dynamic_state)
        .is_some();
        // With little state dynamic, few pipelines could share a library.
        has.pipeline_libraries = has.dynamic_state
            && self.offers(ext::graphics_pipeline_library::NAME)
            && self
                .limits::<vk::PhysicalDeviceGraphicsPipelineLibraryPropertiesEXT>()
                .graphics_pipeline_library_fast_linking
                == vk::TRUE
            && self.extension(khr::pipeline_library::NAME)
            && extension!(self, ext::graphics_pipeline_library::NAME,
                PhysicalDeviceGraphicsPipelineLibraryFeaturesEXT: graphics_pipeline_library)
            .is_some();
        has.conditional_rendering = extension!(self, ext::conditional_rendering::NAME,
            PhysicalDeviceConditionalRenderingFeaturesEXT: conditional_rendering)
        .is_some();
        has.hardware_buffer_import = self.offers(android::external_memory_android_hardware_buffer::NAME)
            && self.extension(ext::queue_family_foreign::NAME)
            && self.extension(android::external_memory_android_hardware_buffer::NAME);
        has.host_import = self.extension(ext::external_memory_host::NAME);
        if has.host_import {
            has.import_alignment =
                self.limits::<vk::PhysicalDeviceExternalMemoryHostPropertiesEXT>().min_imported_host_pointer_alignment;
        }
        if self.extension(khr::push_descriptor::NAME) {
            has.push_descriptors = self.limits::<vk::PhysicalDevicePushDescriptorPropertiesKHR>().max_push_descriptors;
        }
        if extension!(self, ext::multi_draw::NAME, PhysicalDeviceMultiDrawFeaturesEXT: multi_draw).is_some() {
            has.multi_draw = self.limits::<vk::PhysicalDeviceMultiDrawPropertiesEXT>().max_multi_draw_count;
        }
    }

    fn choose_for_vertices(&mut self, has: &mut Optional) {
        let parameters: vk::PhysicalDeviceShaderDrawParametersFeatures = self.query();
        if parameters.shader_draw_parameters == vk::TRUE && !self.is_hidden("shaderDrawParameters") {
            has.draw_parameters = true;
            self.features.push(Box::new(parameters));
        }
        has.depth_clip_control = extension!(self, ext::depth_clip_control::NAME,
            PhysicalDeviceDepthClipControlFeaturesEXT: depth_clip_control)
        .is_some();
        has.index_u8 =
            extension!(self, ext::index_type_uint8::NAME, PhysicalDeviceIndexTypeUint8FeaturesEXT: index_type_uint8)
                .is_some();
        has.vertex_divisor = extension!(self, ext::vertex_attribute_divisor::NAME,
            PhysicalDeviceVertexAttributeDivisorFeaturesEXT: vertex_attribute_instance_rate_divisor)
        .is_some();
        if let Some(restart) = extension!(self, ext::primitive_topology_list_restart::NAME,
            PhysicalDevicePrimitiveTopologyListRestartFeaturesEXT: primitive_topology_list_restart)
        {
            has.list_restart = true;
            has.patch_restart = restart.primitive_topology_patch_list_restart == vk::TRUE;
        }
        if extension!(self, ext::provoking_vertex::NAME, PhysicalDeviceProvokingVertexFeaturesEXT: provoking_vertex_last)
            .is_some()
        {
            let limits: vk::PhysicalDeviceProvokingVertexPropertiesEXT = self.limits();
            has.provoking_last = true;
            has.mixed_provoking = limits.provoking_vertex_mode_per_pipeline == vk::TRUE;
        }
        if let Some(feedback) = extension!(self, ext::transform_feedback::NAME,
            PhysicalDeviceTransformFeedbackFeaturesEXT: transform_feedback)
        {
            let limits: vk::PhysicalDeviceTransformFeedbackPropertiesEXT = self.limits();
            has.feedback = (limits.transform_feedback_queries == vk::TRUE).then_some(FeedbackLimits {
                buffers: limits.max_transform_feedback_buffers,
                streams: if feedback.geometry_streams == vk::TRUE { limits.max_transform_feedback_streams } else { 1 },
                vertex_bytes: limits.max_transform_feedback_buffer_data_size,
            });
            has.primitives_generated = extension!(self, ext::primitives_generated_query::NAME,
                PhysicalDevicePrimitivesGeneratedQueryFeaturesEXT:
                primitives_generated_query, primitives_generated_query_with_rasterizer_discard)
            .is_some();
        }
    }

    fn choose_for_pixels(&mut self, has: &mut Optional) {
        has.bresenham_lines =
            extension!(self, ext::line_rasterization::NAME, PhysicalDeviceLineRasterizationFeaturesEXT: bresenham_lines)
                .is_some();
        // For `imageAtomicExchange` of a float.
        extension!(self, ext::shader_atomic_float::NAME,
            PhysicalDeviceShaderAtomicFloatFeaturesEXT: shader_image_float32_atomics);
        has.slice_images = extension!(self, ext::image_2d_view_of_3d::NAME,
            PhysicalDeviceImage2DViewOf3DFeaturesEXT: image2_d_view_of3_d)
        .is_some();
        has.non_seamless_cube = extension!(self, ext::non_seamless_cube_map::NAME,
            PhysicalDeviceNonSeamlessCubeMapFeaturesEXT: non_seamless_cube_map)
        .is_some();
        // Most GL formats are swizzled, and a border is undefined under a swizzle without the second extension.
        if extension!(self, ext::custom_border_color::NAME,
            PhysicalDeviceCustomBorderColorFeaturesEXT: custom_border_colors, custom_border_color_without_format)
        .is_some()
            && extension!(self, ext::border_color_swizzle::NAME,
                PhysicalDeviceBorderColorSwizzleFeaturesEXT: border_color_swizzle, border_color_swizzle_from_image)
            .is_some()
        {
            let limits: vk::PhysicalDeviceCustomBorderColorPropertiesEXT = self.limits();
            let count = limits.max_custom_border_color_samplers;
            has.custom_borders = if count >= FEWEST_CUSTOM_BORDERS { count } else { 0 };
        }
        if self.extension(khr::create_renderpass2::NAME) && self.extension(khr::depth_stencil_resolve::NAME) {
            let limits: vk::PhysicalDeviceDepthStencilResolveProperties = self.limits();
            has.depth_resolve = true;
            has.separate_resolve = limits.independent_resolve_none == vk::TRUE;
        }
    }

    fn choose_for_sharing(&mut self, has: &mut Optional) {
        let needed =
            [khr::external_memory_fd::NAME, ext::external_memory_dma_buf::NAME, ext::queue_family_foreign::NAME];
        has.dma_buf_export =
            needed.iter().all(|name| self.offers(name)) && needed.iter().all(|name| self.extension(name));
        has.format_modifiers =
            has.dma_buf_export && has.format_list && self.extension(ext::image_drm_format_modifier::NAME);
        let identity: vk::PhysicalDeviceIDProperties = self.limits();
        let mut kinds = Sharing::empty();
        kinds.set(Sharing::DMA_BUF_IMPORT | Sharing::DMA_BUF_EXPORT, has.format_modifiers);
        kinds.set(Sharing::OPAQUE_MEMORY, self.extension(khr::external_memory_fd::NAME));
        if self.extension(khr::external_semaphore_fd::NAME) {
            use vk::{ExternalSemaphoreFeatureFlags as Can, ExternalSemaphoreHandleTypeFlags as Kind};
            let can = |kind, features| {
                let (info, mut found) =
                    (vk::PhysicalDeviceExternalSemaphoreInfo::default().handle_type(kind), Default::default());
                // SAFETY: the device has Vulkan 1.1.
                unsafe {
                    self.instance.raw.get_physical_device_external_semaphore_properties(
                        self.physical,
                        &info,
                        &mut found,
                    )
                };
                found.external_semaphore_features.contains(features)
            };
            has.sync_files = can(Kind::SYNC_FD, Can::EXPORTABLE);
            kinds.set(Sharing::SYNC_FILES, can(Kind::SYNC_FD, Can::EXPORTABLE | Can::IMPORTABLE));
            kinds.set(Sharing::SEMAPHORES, can(Kind::OPAQUE_FD, Can::IMPORTABLE));
        }
        has.sharing = SharingSupport { kinds, device: identity.device_uuid, driver: identity.driver_uuid };
        if self.offers(ext::physical_device_drm::NAME) {
            let drm: vk::PhysicalDeviceDrmPropertiesEXT = self.limits();
            let nodes = [
                (drm.has_primary, drm.primary_major, drm.primary_minor),
                (drm.has_render, drm.render_major, drm.render_minor),
            ];
            let present = nodes.into_iter().filter(|&(is_there, ..)| is_there == vk::TRUE);
            has.drm_nodes = present.map(|(_, major, minor)| device_number(major as u64, minor as u64)).collect();
        }
    }

    fn choose_robustness(&mut self) -> Robustness {
        let images =
            extension!(self, ext::image_robustness::NAME, PhysicalDeviceImageRobustnessFeatures: robust_image_access);
        let strict =
            extension!(self, ext::robustness2::NAME, PhysicalDeviceRobustness2FeaturesEXT: robust_buffer_access2);
        let has_levels = strict.is_some_and(|strict| strict.robust_image_access2 == vk::TRUE);
        // Every device has `robustBufferAccess`.
        let mut robustness = Robustness::BLOCKS;
        robustness.set(Robustness::TEXELS | Robustness::IMAGES, images.is_some() || has_levels);
        robustness.set(Robustness::LEVELS, has_levels);
        robustness.set(Robustness::BUFFER_TEXELS, strict.is_some());
        robustness
    }

    fn core_features(&self) -> vk::PhysicalDeviceFeatures {
        // SAFETY: the device belongs to the instance.
        let found = unsafe { self.instance.raw.get_physical_device_features(self.physical) };
        macro_rules! features {
            ($($field:ident $name:literal)*) => {
                vk::PhysicalDeviceFeatures {
                    robust_buffer_access: vk::TRUE,
                    full_draw_index_uint32: found.full_draw_index_uint32,
                    $($field: if self.is_hidden($name) { vk::FALSE } else { found.$field },)*
                    ..Default::default()
                }
            };
        }
        features! {
            alpha_to_one "alphaToOne"
            depth_bias_clamp "depthBiasClamp"
            depth_clamp "depthClamp"
            draw_indirect_first_instance "drawIndirectFirstInstance"
            dual_src_blend "dualSrcBlend"
            fill_mode_non_solid "fillModeNonSolid"
            fragment_stores_and_atomics "fragmentStoresAndAtomics"
            geometry_shader "geometryShader"
            image_cube_array "imageCubeArray"
            independent_blend "independentBlend"
            large_points "largePoints"
            logic_op "logicOp"
            multi_draw_indirect "multiDrawIndirect"
            multi_viewport "multiViewport"
            occlusion_query_precise "occlusionQueryPrecise"
            pipeline_statistics_query "pipelineStatisticsQuery"
            sample_rate_shading "sampleRateShading"
            sampler_anisotropy "samplerAnisotropy"
            shader_clip_distance "shaderClipDistance"
            shader_cull_distance "shaderCullDistance"
            shader_float64 "shaderFloat64"
            shader_image_gather_extended "shaderImageGatherExtended"
            shader_sampled_image_array_dynamic_indexing "shaderSampledImageArrayDynamicIndexing"
            shader_storage_buffer_array_dynamic_indexing "shaderStorageBufferArrayDynamicIndexing"
            shader_storage_image_array_dynamic_indexing "shaderStorageImageArrayDynamicIndexing"
            shader_storage_image_extended_formats "shaderStorageImageExtendedFormats"
            shader_storage_image_multisample "shaderStorageImageMultisample"
            shader_storage_image_write_without_format "shaderStorageImageWriteWithoutFormat"
            shader_tessellation_and_geometry_point_size "shaderTessellationAndGeometryPointSize"
            shader_uniform_buffer_array_dynamic_indexing "shaderUniformBufferArrayDynamicIndexing"
            tessellation_shader "tessellationShader"
            texture_compression_astc_ldr "textureCompressionASTC_LDR"
            texture_compression_bc "textureCompressionBC"
            texture_compression_etc2 "textureCompressionETC2"
            vertex_pipeline_stores_and_atomics "vertexPipelineStoresAndAtomics"
            wide_lines "wideLines"
        }
    }

    fn offers(&self, name: &CStr) -> bool {
        !self.is_hidden(&name.to_string_lossy())
            && self.offered.iter().any(|offer| offer.extension_name_as_c_str() == Ok(name))
    }

    fn is_hidden(&self, name: &str) -> bool {
        if ESSENTIAL.contains(&name) { self.disabled.names(name) } else { self.disabled.hides(name) }
    }

    fn extension(&mut self, name: &'static CStr) -> bool {
        let is_offered = self.offers(name);
        // SAFETY: each is the address of a static C string.
        let is_listed = self.extensions.iter().any(|&listed| unsafe { CStr::from_ptr(listed) } == name);
        self.extensions.extend((is_offered && !is_listed).then_some(name.as_ptr()));
        is_offered
    }

    fn extension_with<T: Features>(&mut self, name: &'static CStr, suffices: impl FnOnce(&T) -> bool) -> Option<T> {
        let features = self.offers(name).then(|| self.query::<T>()).filter(suffices)?;
        self.extensions.push(name.as_ptr());
        self.features.push(Box::new(features));
        Some(features)
    }

    fn query<T: Features>(&self) -> T {
        let mut features = T::default();
        let mut all = vk::PhysicalDeviceFeatures2::default().push_next(&mut features);
        // SAFETY: the device has Vulkan 1.1, and the extension that defines `T`.
        unsafe { self.instance.raw.get_physical_device_features2(self.physical, &mut all) };
        features
    }

    fn limits<T: vk::ExtendsPhysicalDeviceProperties2 + Default>(&self) -> T {
        let mut limits = T::default();
        let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut limits);
        // SAFETY: the device has Vulkan 1.1, and the extension that defines `T`.
        unsafe { self.instance.raw.get_physical_device_properties2(self.physical, &mut all) };
        limits
    }
}
