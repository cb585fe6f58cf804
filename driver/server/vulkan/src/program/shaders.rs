//! A program's Vulkan modules and layout, which the server's thread shares with the workers that compile them.

use super::{
    Layout, ShadingKey,
    disk::PipelineCache,
    layout,
    patch::{Shader, UsedConstants},
};
use crate::{
    device::Device,
    error::Checked,
    tally::{Count, Tally},
    translate,
};
use ash::vk;
use foldhash::HashMap;
use mgpipe_backend::{Failure, Interface, Module, Program, Result};
use mgpipe_cache::Cache;
use mgpipe_core::state::Stage;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub(crate) struct Shaders {
    pub layout: Layout,
    /// One bit for each vertex attribute that it reads.
    pub inputs: u32,
    /// How many viewports its primitives may go to.
    pub viewports: u32,
    pub reads_base_vertex: bool,
    pub(super) interface: Interface,
    pub(super) modules: Vec<(Stage, vk::ShaderModule)>,
    /// The libraries that pipelines are linked from, or the one compute pipeline. Whoever compiles holds the lock.
    compiled: Mutex<HashMap<ShadingKey, vk::Pipeline>>,
    pub(super) cache: PipelineCache,
    pub(super) device: Arc<Device>,
}

impl Shaders {
    pub(super) fn new(device: Arc<Device>, disk: Option<&Cache>, source: Program, tally: &mut Tally) -> Result<Self> {
        let mut shaders = Self {
            layout: Layout::default(),
            inputs: 0,
            viewports: 1,
            reads_base_vertex: false,
            interface: source.interface,
            modules: Vec::new(),
            compiled: Mutex::default(),
            cache: PipelineCache::open(&device, disk, &source.digest, tally)?,
            device: device.clone(),
        };
        shaders.build(&device, &source.modules, tally).map(|()| shaders)
    }

    fn build(&mut self, device: &Device, modules: &[Module], tally: &mut Tally) -> Result {
        let shaders = modules.iter().map(|module| Ok((module.stage, Shader::parse(&module.words)?)));
        let mut shaders: Vec<_> = shaders.collect::<Result<_>>()?;
        let interface = &self.interface.clone();
        let used = shaders.iter().map(|(_, shader)| shader.used_constants(interface.constant_bytes));
        let used = used.collect::<Option<Vec<_>>>().filter(|used| {
            used.iter().map(|used| used.bytes.len()).sum::<usize>() <= device.limits().max_push_constants_size as usize
        });
        let pushes_constants = used.is_some();
        for ((stage, shader), used) in shaders.iter_mut().zip(used.unwrap_or_default()) {
            self.push_constants(*stage, shader, used);
        }
        let last_vertex_stage = shaders.iter().map(|&(stage, _)| stage).rfind(|&stage| stage < Stage::Fragment);
        if last_vertex_stage.is_none() {
            self.layout.bind_point = vk::PipelineBindPoint::COMPUTE;
        }
        self.layout.build(device, interface, pushes_constants)?;
        self.inputs = (0..).zip(&interface.vertex_inputs).map(|(bit, input)| u32::from(input.is_some()) << bit).sum();
        self.viewports =
            if shaders.iter().any(|(_, shader)| shader.chooses_viewport()) { device.viewports() } else { 1 };
        self.reads_base_vertex = shaders.iter().any(|(_, shader)| shader.reads_base_vertex());

        let patcher = Patcher { device, last_vertex_stage };
        for (stage, mut shader) in shaders {
            shader.flatten_bindings(layout::bases(interface));
            // Its compiler fails on some mixtures of precisions, as in a call that takes arrays.
            if device.is_nvidia() {
                shader.compute_at_full_precision();
            }
            patcher
                .patch(&mut shader, stage, tally)
                .map_err(|error| Failure::unsupported(format!("a shader could not be patched: {error}")))?;
            let words = shader.assemble();
            // SAFETY: the server has validated the module, and the patches keep it valid.
            let module =
                unsafe { device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&words), None) };
            self.modules.push((stage, module.checked()?));
        }
        Ok(())
    }

    /// Gives a stage push constants of its own, so that a change for one stage leaves the others' state alone.
    fn push_constants(&mut self, stage: Stage, shader: &mut Shader, used: UsedConstants) {
        let offset = self.layout.pushed.last().map_or(0, |(range, _)| range.offset + range.size);
        shader.push_constants(&used, offset);
        if !used.bytes.is_empty() {
            let (stage_flags, size) = (translate::shader_stages(stage.into()), used.bytes.len() as u32);
            self.layout.pushed.push((vk::PushConstantRange { stage_flags, offset, size }, used.bytes.start));
        }
    }

    /// Waits for any worker that is compiling. Even for other state, it leaves the driver's caches warm.
    pub(super) fn compiled(&self) -> MutexGuard<'_, HashMap<ShadingKey, vk::Pipeline>> {
        self.compiled.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn save(&self) {
        self.cache.save(&self.device);
    }
}

impl Drop for Shaders {
    fn drop(&mut self) {
        let device = &self.device;
        // SAFETY: the queue keeps a share in the shaders of a program for as long as any batch may use them.
        unsafe {
            self.compiled().values().for_each(|&pipeline| device.destroy_pipeline(pipeline, None));
            self.modules.iter().for_each(|&(_, module)| device.destroy_shader_module(module, None));
            self.layout.destroy(device);
            device.destroy_pipeline_cache(self.cache.raw, None);
        }
    }
}

/// Patches a program's stages.
struct Patcher<'a> {
    device: &'a Device,
    last_vertex_stage: Option<Stage>,
}

impl Patcher<'_> {
    fn patch(
        &self,
        shader: &mut Shader,
        stage: Stage,
        tally: &mut Tally,
    ) -> std::result::Result<(), rspirv::dr::Error> {
        let (has, feeds_rasterizer) = (&self.device.has, Some(stage) == self.last_vertex_stage);
        if stage == Stage::Vertex && has.draw_parameters {
            shader.subtract_first_instance()?;
            shader.zero_unindexed_base_vertex()?;
        }
        if feeds_rasterizer && !has.depth_clip_control {
            shader.remap_depth()?;
            tally.add(Count::ShaderDepthRange);
        }
        if stage != Stage::Vertex && has.core.shader_tessellation_and_geometry_point_size == vk::FALSE {
            shader.drop_point_size();
        }
        shader.flip_point_coordinate()
    }
}
