//! What a context tells the compiler: its language versions, extensions and limits.

use mgpipe_core::capabilities::{Capabilities, Features};
use mgpipe_core::limits::VIEWPORTS;
use serde::{Deserialize, Serialize};

use crate::Stage;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Options {
    /// The highest desktop GLSL version, such as 330; 0 in an ES context.
    pub desktop_version: u16,
    /// The highest GLSL ES version, such as 300; 0 if there is none.
    pub es_version: u16,
    /// Whether the context has the compatibility profile.
    pub compatibility: bool,
    pub lacks: Lacks,
    /// The context's extension strings. Those that do not touch the language are ignored.
    pub extensions: Vec<&'static str>,
    pub limits: Limits,
}

impl Options {
    /// Every version and extension that the compiler knows, with generous limits.
    pub fn everything() -> Self {
        Self {
            desktop_version: 460,
            es_version: 320,
            compatibility: true,
            lacks: Lacks::empty(),
            extensions: crate::front::extension_names().collect(),
            limits: Limits::default(),
        }
    }

    pub(crate) fn has(&self, extension: &str) -> bool {
        self.extensions.contains(&extension)
    }
}

/// What GL has and a device does not, so that variants must do without.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lacks(u8);

bitflags::bitflags! {
    impl Lacks: u8 {
        const DOUBLES = 1;
        const DRAW_PARAMETERS = 1 << 1;
        const CULL_DISTANCES = 1 << 2;
        const SECOND_COLOR = 1 << 3;
        const FEEDBACK = 1 << 4;
        /// Vertex streams above 0.
        const STREAMS = 1 << 5;
        /// Viewports above 0.
        const VIEWPORTS = 1 << 6;
    }
}

impl Lacks {
    pub fn of(device: &Capabilities) -> Self {
        let rows = [
            (Self::DOUBLES, device.has(Features::DOUBLES)),
            // Vertices that are recorded in texels are drawn with other bases.
            (Self::DRAW_PARAMETERS, device.has(Features::DRAW_PARAMETERS | Features::TRANSFORM_FEEDBACK)),
            (Self::CULL_DISTANCES, device.has(Features::CULL_DISTANCE)),
            (Self::SECOND_COLOR, device.has(Features::DUAL_SOURCE_BLEND)),
            (Self::FEEDBACK, device.has(Features::TRANSFORM_FEEDBACK)),
            (Self::STREAMS, device.limits.feedback_streams >= Limits::default().vertex_streams),
            (Self::VIEWPORTS, device.limits.viewports as usize >= VIEWPORTS),
        ];
        rows.into_iter().filter(|&(_, is_there)| !is_there).map(|(lack, _)| lack).collect()
    }
}

/// The limits that GL states once for each stage.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct StageLimits {
    pub uniform_components: u32,
    pub uniform_blocks: u32,
    pub samplers: u32,
    pub storage_blocks: u32,
    pub images: u32,
    pub atomic_counters: u32,
    pub atomic_buffers: u32,
    pub input_components: u32,
    pub output_components: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Limits {
    /// Indexed by [`Stage`].
    pub stages: [StageLimits; 6],
    /// Over all stages of a program; components are not summed.
    pub combined: StageLimits,
    pub vertex_attributes: u32,
    pub varying_components: u32,
    pub draw_buffers: u32,
    pub dual_source_draw_buffers: u32,
    pub clip_distances: u32,
    pub cull_distances: u32,
    pub texel_offsets: (i32, i32),
    pub uniform_locations: u32,
    /// The size of the constants block.
    pub constant_bytes: u32,
    pub uniform_block_size: u32,
    pub uniform_buffer_bindings: u32,
    pub storage_block_size: u32,
    pub storage_buffer_bindings: u32,
    pub atomic_buffer_size: u32,
    pub atomic_buffer_bindings: u32,
    pub image_units: u32,
    pub image_samples: u32,
    pub output_resources: u32,
    pub samples: u32,
    pub viewports: u32,
    pub feedback_buffers: u32,
    pub feedback_interleaved_components: u32,
    pub feedback_separate_components: u32,
    pub vertex_streams: u32,
    pub geometry_output_vertices: u32,
    pub geometry_total_output_components: u32,
    pub geometry_invocations: u32,
    pub patch_vertices: u32,
    pub patch_components: u32,
    pub tess_control_total_output_components: u32,
    pub tess_level: u32,
    pub work_group_count: [u32; 3],
    pub work_group_size: [u32; 3],
    pub work_group_invocations: u32,
    pub shared_memory_size: u32,
    pub subroutines: u32,
    pub subroutine_locations: u32,
    pub lights: u32,
    pub fixed_texture_units: u32,
    pub texture_coordinates: u32,
}

impl Limits {
    pub fn stage(&self, stage: Stage) -> &StageLimits {
        &self.stages[stage as usize]
    }
}

impl Default for Limits {
    fn default() -> Self {
        let stage = StageLimits {
            uniform_components: 16384,
            uniform_blocks: 14,
            samplers: 32,
            storage_blocks: 16,
            images: 16,
            atomic_counters: 1024,
            atomic_buffers: 8,
            input_components: 128,
            output_components: 128,
        };
        Self {
            stages: [stage; 6],
            combined: StageLimits { uniform_blocks: 70, samplers: 96, storage_blocks: 48, images: 48, ..stage },
            vertex_attributes: 16,
            varying_components: 128,
            draw_buffers: 8,
            dual_source_draw_buffers: 1,
            clip_distances: 8,
            cull_distances: 8,
            texel_offsets: (-8, 7),
            // Enough for each stage to fill its components with scalars.
            uniform_locations: 32768,
            constant_bytes: 65536,
            uniform_block_size: 65536,
            uniform_buffer_bindings: 84,
            storage_block_size: 1 << 27,
            storage_buffer_bindings: 48,
            atomic_buffer_size: 16384,
            atomic_buffer_bindings: 8,
            image_units: 16,
            image_samples: 0,
            output_resources: 48,
            samples: 4,
            viewports: 16,
            feedback_buffers: 4,
            feedback_interleaved_components: 64,
            feedback_separate_components: 4,
            vertex_streams: 4,
            geometry_output_vertices: 256,
            geometry_total_output_components: 1024,
            geometry_invocations: 32,
            patch_vertices: 32,
            patch_components: 120,
            tess_control_total_output_components: 4096,
            tess_level: 64,
            work_group_count: [65535; 3],
            work_group_size: [1024, 1024, 64],
            work_group_invocations: 1024,
            shared_memory_size: 32768,
            subroutines: 256,
            subroutine_locations: 1024,
            lights: 8,
            fixed_texture_units: 8,
            texture_coordinates: 8,
        }
    }
}
