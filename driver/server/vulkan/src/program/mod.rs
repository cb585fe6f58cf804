//! Programs: their Vulkan modules, their layout, and the pipelines made from them.

mod disk;
mod layout;
mod patch;
mod pipeline;

pub(crate) use layout::{Class, Descriptor, Layout, Slot};
pub(crate) use pipeline::{PipelineKey, Recipe, ShadingKey};

use crate::{
    Vulkan,
    device::Device,
    error::Checked,
    record::Queue,
    tally::{Count, Tally},
    translate,
};
use ash::vk;
use foldhash::HashMap;
use mgpipe_backend::{Failure, Interface, Result};
use mgpipe_core::{Handle, calls::WriteConstants, kind, state::Stage};
use patch::{Shader, UsedConstants};

#[derive(Default)]
pub(crate) struct Program {
    pub layout: Layout,
    pub constants: Vec<u32>,
    /// One bit for each vertex attribute that it reads.
    pub inputs: u32,
    /// How many viewports its primitives may go to.
    pub viewports: u32,
    pub reads_base_vertex: bool,
    interface: Interface,
    modules: Vec<(Stage, vk::ShaderModule)>,
    pipelines: HashMap<PipelineKey, vk::Pipeline>,
    /// The compiled shaders that pipelines are linked from.
    shader_libraries: HashMap<ShadingKey, vk::Pipeline>,
    /// The other libraries, which a driver may need for as long as what was linked from them.
    interface_libraries: Vec<vk::Pipeline>,
    disk: disk::DiskCache,
}

impl Program {
    fn build(&mut self, device: &Device, source: &mgpipe_backend::Program, tally: &mut Tally) -> Result {
        let shaders = source.modules.iter().map(|module| Ok((module.stage, Shader::parse(&module.words)?)));
        let mut shaders: Vec<_> = shaders.collect::<Result<_>>()?;
        let interface = &source.interface;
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
        self.constants = vec![0; interface.constant_bytes as usize / 4];
        self.inputs = (0..).zip(&interface.vertex_inputs).map(|(bit, input)| u32::from(input.is_some()) << bit).sum();
        self.viewports =
            if shaders.iter().any(|(_, shader)| shader.chooses_viewport()) { device.viewports() } else { 1 };
        self.reads_base_vertex = shaders.iter().any(|(_, shader)| shader.reads_base_vertex());

        let patcher = Patcher { device, last_vertex_stage };
        for (stage, mut shader) in shaders {
            shader.flatten_bindings(layout::bases(interface));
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

    fn retire_pipelines(&mut self, queue: &mut Queue) {
        let linked = self.pipelines.drain().map(|(_, pipeline)| pipeline);
        let shaders = self.shader_libraries.drain().map(|(_, library)| library);
        linked.chain(shaders).chain(self.interface_libraries.drain(..)).for_each(|pipeline| queue.retire(pipeline));
    }

    pub fn retire(mut self, device: &Device, queue: &mut Queue) {
        self.disk.save(device);
        self.retire_pipelines(queue);
        self.modules.iter().for_each(|&(_, module)| queue.retire(module));
        self.layout.retire(queue);
        queue.retire(self.disk.raw);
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

impl Vulkan {
    pub(crate) fn add_program(&mut self, handle: Handle<kind::Program>, source: mgpipe_backend::Program) -> Result {
        let mut program = Program::default();
        if let Some(cache) = &self.disk_cache {
            program.disk = disk::DiskCache::open(&self.device, cache, &source.digest, &mut self.recorder.tally)?;
        }
        if let Err(failure) = program.build(&self.device, &source, &mut self.recorder.tally) {
            program.retire(&self.device, &mut self.recorder.queue);
            return Err(failure);
        }
        program.interface = source.interface;
        self.programs.insert(handle, program);
        Ok(())
    }

    pub(crate) fn remove_program(&mut self, handle: Handle<kind::Program>) {
        self.unsaved_programs.retain(|&unsaved| unsaved != handle);
        if let Some(program) = self.programs.remove(handle) {
            program.retire(&self.device, &mut self.recorder.queue);
        }
    }

    #[inline]
    pub(crate) fn set_constants(&mut self, call: &WriteConstants, words: &[u32]) {
        self.programs[call.program].constants[call.first_word as usize..][..words.len()].copy_from_slice(words);
        let start = 4 * call.first_word;
        self.bound.note_constants(call.program, start..start + size_of_val(words) as u32);
    }

    /// Writes out the pipelines made since the last time. A process may end without closing the back end.
    pub(crate) fn save_pipelines(&mut self) {
        for program in self.unsaved_programs.drain(..) {
            self.programs[program].disk.save(&self.device);
        }
    }
}
