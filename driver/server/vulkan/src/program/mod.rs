//! Programs: their Vulkan modules, their layout, and the pipelines made from them.

mod disk;
mod forecast;
mod layout;
mod patch;
mod pipeline;
mod shaders;

pub(crate) use forecast::Forecast;
pub(crate) use layout::{Class, Descriptor, Layout, Slot};
pub(crate) use pipeline::{PipelineKey, Recipe, ShadingKey};

use crate::{
    Vulkan,
    record::Queue,
    tally::{Count, Tally},
};
use ash::vk;
use foldhash::HashMap;
use mgpipe_backend::{Compiled, Compiler, Result};
use mgpipe_core::{Handle, calls::WriteConstants, kind};
use mgpipe_workers::Job;
use shaders::Shaders;
use std::{ops::Deref, sync::Arc};

/// A program with more pipelines than this drops them all, and builds again those that are still wanted.
const PIPELINES_PER_PROGRAM: usize = 2048;

pub(crate) struct Program {
    shaders: Arc<Shaders>,
    pub constants: Vec<u32>,
    pipelines: HashMap<PipelineKey, vk::Pipeline>,
    /// The libraries that hold no shaders, which a driver may need for as long as what was linked from them.
    interface_libraries: Vec<vk::Pipeline>,
    /// Compiles the shaders ahead of their first use, which cancels it.
    early_compile: Option<Job<()>>,
}

impl Deref for Program {
    type Target = Shaders;

    #[inline]
    fn deref(&self) -> &Shaders {
        &self.shaders
    }
}

impl Program {
    #[inline]
    pub fn pipeline(&self, key: &PipelineKey) -> Option<vk::Pipeline> {
        self.pipelines.get(key).copied()
    }

    fn retire_pipelines(&mut self, queue: &mut Queue) {
        let linked = self.pipelines.drain().map(|(_, pipeline)| pipeline);
        linked.chain(self.interface_libraries.drain(..)).for_each(|pipeline| queue.retire(pipeline));
    }

    pub fn retire(mut self, queue: &mut Queue) {
        self.retire_pipelines(queue);
        queue.retire_shared(self.shaders);
    }
}

impl Vulkan {
    pub(crate) fn program_compiler(&mut self, is_early: bool) -> Compiler {
        let (device, disk) = (self.device.clone(), self.disk_cache.clone());
        let forecast = is_early.then(|| self.forecast());
        Box::new(move |source, counters| {
            let (mut tally, constants) = (Tally::default(), vec![0; source.interface.constant_bytes as usize / 4]);
            let shaders = Arc::new(Shaders::new(device, disk.as_ref(), source, &mut tally)?);
            tally.drain_into(counters);
            let early_compile = forecast.map(|forecast| {
                let shaders = shaders.clone();
                Job::spawn(move || forecast.compile(&shaders))
            });
            let (pipelines, interface_libraries) = Default::default();
            Ok(Compiled::new(Program { shaders, constants, pipelines, interface_libraries, early_compile }))
        })
    }

    pub(crate) fn remove_program(&mut self, handle: Handle<kind::Program>) {
        if let Some(program) = self.programs.remove(handle) {
            program.retire(&mut self.recorder.queue);
        }
    }

    #[inline]
    pub(crate) fn set_constants(&mut self, call: &WriteConstants, words: &[u32]) {
        self.programs[call.program].constants[call.first_word as usize..][..words.len()].copy_from_slice(words);
        let start = 4 * call.first_word;
        self.bound.note_constants(call.program, start..start + size_of_val(words) as u32);
    }

    #[cold]
    pub(crate) fn add_pipeline(&mut self, handle: Handle<kind::Program>, recipe: Recipe) -> Result<vk::Pipeline> {
        let (program, has, recorder) = (&mut self.programs[handle], &self.device.has, &mut self.recorder);
        program.early_compile = None;
        if program.pipelines.len() >= PIPELINES_PER_PROGRAM {
            program.retire_pipelines(&mut recorder.queue);
            program.compiled().drain().for_each(|(_, library)| recorder.queue.retire(library));
        }
        for (count, happens) in [
            (Count::Pipelines, true),
            (Count::ShaderLibraries, has.pipeline_libraries && !program.compiled().contains_key(&recipe.key.shading)),
            (Count::WholePipelines, !has.pipeline_libraries),
            (Count::StaticState, !has.dynamic_state),
            (Count::StaticVertexInput, !has.dynamic_vertex_input),
        ] {
            if happens {
                recorder.tally.add(count);
            }
        }
        let pipeline = match has.pipeline_libraries {
            true => program.shaders.link(&recipe, &mut program.interface_libraries)?,
            false => program.whole_pipeline(&recipe)?,
        };
        program.pipelines.insert(recipe.key, pipeline);
        self.forecast.learn(&program.shaders, recorder.compatible_pass(&recipe.shape)?, recipe);
        self.unsaved.note(&program.shaders);
        Ok(pipeline)
    }

    pub(crate) fn compute_pipeline(&mut self, handle: Handle<kind::Program>) -> Result<vk::Pipeline> {
        let program = &mut self.programs[handle];
        program.early_compile = None;
        if program.compiled().is_empty() {
            self.recorder.tally.add(Count::Pipelines);
            self.unsaved.note(&program.shaders);
        }
        program.compute_pipeline()
    }
}

/// The programs with pipelines that are not yet on disk.
#[derive(Default)]
pub(crate) struct Unsaved(Vec<Arc<Shaders>>);

impl Unsaved {
    fn note(&mut self, shaders: &Arc<Shaders>) {
        if !self.0.iter().any(|noted| Arc::ptr_eq(noted, shaders)) {
            self.0.push(shaders.clone());
        }
    }

    /// Has a worker write them out. It comes at each flush, since a process may end without closing the back end.
    pub fn save(&mut self) {
        for shaders in self.0.drain(..).filter(|shaders| shaders.cache.is_kept()) {
            mgpipe_workers::detach(move || shaders.save());
        }
    }
}
