//! The profiles. Each names the source that it follows. Some sizes are far below the real ones, so that a small test
//! reaches them.

use ash::vk::{DriverId, MemoryPropertyFlags as Flags, PhysicalDeviceType};

/// One GPU and its drivers.
pub struct Profile {
    pub name: &'static str,
    /// What both APIs call the device.
    pub device: &'static str,
    pub vendor: u32,
    pub kind: PhysicalDeviceType,
    pub driver: DriverId,
    /// The bytes in each heap.
    pub heaps: &'static [u64],
    /// The properties of each memory type, and its heap.
    pub memory_types: &'static [(&'static [Flags], u32)],
    pub imports: Imports,
    pub exports: Exports,
    /// What Vulkan lacks, as `MGPIPE_DISABLE` names it.
    pub vulkan_lacks: &'static [&'static str],
    pub es_version: &'static str,
    /// What OpenGL ES lacks, as Mesa names it.
    pub es_lacks: &'static [&'static str],
}

/// The dma-bufs that Vulkan can make.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exports {
    Nothing,
    /// Only linear ones, as on Radeons before Vega, which have no format modifiers.
    Linear,
    /// Linear ones, and those of [`TILED_MODIFIER`].
    Modifiers,
}

/// `I915_FORMAT_MOD_Y_TILED_CCS`, which has two planes.
pub const TILED_MODIFIER: u64 = 1 << 56 | 4;
/// The major and minor numbers of a GPU's primary node and of its render node.
pub const GPU_NODES: [(u32, u32); 2] = [(226, 0), (226, 128)];

/// What `VK_EXT_external_memory_host` takes.
pub struct Imports {
    /// Whether it takes pages of a file, as all shared memory is.
    pub files: bool,
    /// A bit for each memory type that an import may have.
    pub memory_types: u32,
    /// The most that may be imported at once.
    pub bytes: u64,
}

const MIB: u64 = 1 << 20;
const LOCAL: Flags = Flags::DEVICE_LOCAL;
const VISIBLE: Flags = Flags::HOST_VISIBLE;
const COHERENT: Flags = Flags::HOST_COHERENT;
const CACHED: Flags = Flags::HOST_CACHED;

pub const PROFILES: [Profile; 4] = [
    // A Radeon card on RADV. libdrm imports with AMDGPU_GEM_USERPTR_ANONONLY, and the kernel's amdgpu_ttm.c then
    // refuses any mapping of a file.
    Profile {
        name: "amd",
        device: "AMD Radeon profile",
        vendor: 0x1002,
        kind: PhysicalDeviceType::DISCRETE_GPU,
        driver: DriverId::MESA_RADV,
        heaps: &[32 * MIB, 8192 * MIB, 8 * MIB],
        memory_types: &[
            (&[LOCAL], 0),
            (&[VISIBLE, COHERENT], 1),
            (&[LOCAL, VISIBLE, COHERENT], 2),
            (&[VISIBLE, COHERENT, CACHED], 1),
        ],
        imports: Imports { files: false, memory_types: 1 << 3, bytes: u64::MAX },
        exports: Exports::Linear,
        vulkan_lacks: &[
            "VK_FORMAT_D24_UNORM_S8_UINT",
            "VK_FORMAT_X8_D24_UNORM_PACK32",
            "textureCompressionETC2",
            "textureCompressionASTC_LDR",
        ],
        es_version: "3.2",
        es_lacks: &[],
    },
    // An Atom's GPU on ANV. It shares no cache with the processor, so no memory is both cached and coherent
    // (i915/anv_device.c). Imported pages are pinned, and so can run out. Like Xe, those since Gen 11 have no doubles.
    Profile {
        name: "intel",
        device: "Intel Atom profile",
        vendor: 0x8086,
        kind: PhysicalDeviceType::INTEGRATED_GPU,
        driver: DriverId::INTEL_OPEN_SOURCE_MESA,
        heaps: &[4096 * MIB],
        memory_types: &[(&[LOCAL, VISIBLE, COHERENT], 0), (&[LOCAL, VISIBLE, CACHED], 0)],
        imports: Imports { files: true, memory_types: 0b11, bytes: MIB },
        exports: Exports::Modifiers,
        vulkan_lacks: &["shaderFloat64", "shaderStorageImageMultisample"],
        es_version: "3.2",
        es_lacks: &[],
    },
    // A phone on Arm's driver, whose source is closed: this is what its releases commonly lack, and the worst that
    // Android allows of a hardware buffer, for which an import by address stands. A phone has no X11 swapchains.
    Profile {
        name: "mali",
        device: "Mali profile",
        vendor: 0x13b5,
        kind: PhysicalDeviceType::INTEGRATED_GPU,
        driver: DriverId::ARM_PROPRIETARY,
        heaps: &[4096 * MIB],
        memory_types: &[
            (&[LOCAL, VISIBLE, COHERENT], 0),
            (&[LOCAL, VISIBLE, CACHED], 0),
            (&[LOCAL, Flags::LAZILY_ALLOCATED], 0),
        ],
        imports: Imports { files: true, memory_types: 0b10, bytes: u64::MAX },
        exports: Exports::Nothing,
        vulkan_lacks: &[
            "dualSrcBlend",
            "fillModeNonSolid",
            "logicOp",
            "multiViewport",
            "pipelineStatisticsQuery",
            "shaderClipDistance",
            "shaderCullDistance",
            "shaderFloat64",
            "shaderTessellationAndGeometryPointSize",
            "textureCompressionBC",
            "VK_EXT_depth_clip_control",
            "VK_EXT_graphics_pipeline_library",
            "VK_EXT_image_robustness",
            "VK_EXT_multi_draw",
            "VK_EXT_robustness2",
            "VK_EXT_vertex_input_dynamic_state",
            "VK_KHR_push_descriptor",
            "VK_KHR_swapchain",
        ],
        es_version: "3.2",
        es_lacks: &[
            "GL_EXT_blend_func_extended",
            "GL_EXT_clip_cull_distance",
            "GL_EXT_texture_compression_bptc",
            "GL_EXT_texture_compression_rgtc",
            "GL_EXT_texture_compression_s3tc",
            "GL_OES_viewport_array",
        ],
    },
    // A Raspberry Pi 5 on V3DV (v3dv_device.c) and V3D (v3d_screen.c). Its Vulkan has no transform feedback. Its EGL
    // gives no robust context unless the kernel counts resets.
    Profile {
        name: "raspberry-pi",
        device: "V3D profile",
        vendor: 0x14e4,
        kind: PhysicalDeviceType::INTEGRATED_GPU,
        driver: DriverId::MESA_V3DV,
        heaps: &[1024 * MIB],
        memory_types: &[(&[LOCAL, VISIBLE, COHERENT], 0)],
        imports: Imports { files: false, memory_types: 0, bytes: 0 },
        exports: Exports::Modifiers,
        vulkan_lacks: &[
            "multiDrawIndirect",
            "multiViewport",
            "pipelineStatisticsQuery",
            "shaderCullDistance",
            "shaderDrawParameters",
            "shaderFloat64",
            "shaderStorageImageMultisample",
            "shaderStorageImageWriteWithoutFormat",
            "tessellationShader",
            "textureCompressionBC",
            "VK_EXT_custom_border_color",
            "VK_EXT_external_memory_host",
            "VK_EXT_graphics_pipeline_library",
            "VK_EXT_non_seamless_cube_map",
            "VK_EXT_robustness2",
            "VK_EXT_shader_stencil_export",
            "VK_EXT_shader_viewport_index_layer",
            "VK_EXT_transform_feedback",
            "VK_EXT_vertex_input_dynamic_state",
            "VK_KHR_draw_indirect_count",
            "VK_KHR_push_descriptor",
        ],
        es_version: "3.1",
        es_lacks: &[
            "GL_EXT_clip_cull_distance",
            "GL_EXT_texture_compression_bptc",
            "GL_EXT_texture_compression_rgtc",
            "GL_KHR_robust_buffer_access_behavior",
            "GL_OES_tessellation_shader",
            "GL_OES_texture_float_linear",
            "GL_OES_viewport_array",
        ],
    },
];
