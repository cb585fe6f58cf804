//! Statistics that cost one addition.

use mgpipe_backend::Counters;

macro_rules! counts {
    ($($count:ident $name:literal,)*) => {
        /// Something worth counting. docs/vulkan.md explains each name.
        #[derive(Clone, Copy)]
        pub(crate) enum Count { $($count),* }

        const NAMES: &[&str] = &[$($name),*];
    };
}

counts! {
    Submits "vulkan.submits",
    Passes "vulkan.render_passes",
    PassSplits "vulkan.render_pass_splits",
    FeedbackLoops "vulkan.feedback_loops",
    Barriers "vulkan.barriers",
    FoldedClears "vulkan.clears_by_load",
    BufferRenames "vulkan.buffer_renames",
    ConditionalDraws "vulkan.conditional_draws",
    Imports "vulkan.imported_buffers",
    StagedWrites "vulkan.staged_buffer_writes",
    UploadCommands "vulkan.texture_upload_commands",
    Pipelines "vulkan.pipelines",
    ShaderLibraries "vulkan.shader_libraries",
    CacheLoads "vulkan.pipeline_cache_loads",
    PassResolves "vulkan.resolves_by_render_pass",
    Mirrors "fallback.mirrored_buffers",
    StaticState "fallback.static_render_state",
    StaticVertexInput "fallback.static_vertex_input",
    WholePipelines "fallback.whole_pipelines",
    DescriptorSets "fallback.descriptor_sets",
    DrawLoops "fallback.draw_loops",
    ShaderDepthRange "fallback.depth_range_in_shader",
}

/// Counts that have not yet reached the server's [`Counters`].
#[derive(Default)]
pub(crate) struct Tally([u64; NAMES.len()]);

impl Tally {
    #[inline]
    pub fn add(&mut self, count: Count) {
        self.0[count as usize] += 1;
    }

    pub fn drain_into(&mut self, counters: &mut Counters) {
        for (name, amount) in NAMES.iter().zip(&mut self.0).filter(|(_, amount)| **amount != 0) {
            counters.add(name, std::mem::take(amount));
        }
    }
}
