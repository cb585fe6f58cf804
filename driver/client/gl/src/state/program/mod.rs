//! Shaders, programs and uniforms.
//!
//! A [`shader`] holds source and a [`link`]ed program an [`Executable`], which has the values of its uniforms. At a
//! draw, `emit` takes the executables in use, finds their [`variant`] for the state at hand, and binds it.

pub mod built_ins;
pub mod executable;
pub mod limits;
pub mod link;
pub mod pipeline;
pub mod shader;
pub mod storage;
pub mod variant;

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;

use mgpipe_cache::Cache;
use mgpipe_core::capabilities::Capabilities;
use mgpipe_core::limits::FEEDBACK_BUFFERS;
use mgpipe_core::state::Topology;
use mgpipe_glsl::{Compiler, Key, Lacks, Record, Stage, Stages};
use mgpipe_workers::Job;

use super::compat::assembly;
use super::texture;
use crate::connection::Device;
use crate::state::prelude::*;
use crate::state::vertex::feed::Inputs;
use executable::Executable;
use link::Program;
use pipeline::Pipeline;
use shader::Shader;
use variant::Variant;

/// Lists the application's executables for the `wanted` stages, in the order of their stages.
#[inline]
pub fn gather(state: &GlState, wanted: Stages, parts: &mut Vec<Part>) -> Result {
    parts.clear();
    match &state.programs.current {
        Some(program) => parts.extend(program.borrow().executable.clone().map(|executable| (executable, wanted))),
        None => pipeline::gather(state, wanted, parts)?,
    }
    let has = |stage| variant::provider(parts, stage).is_some();
    let has_one_stage = || wanted.contains(Stage::TessControl) && has(Stage::TessControl) != has(Stage::TessEvaluation);
    require(!(state.has(ES) && has_one_stage()), InvalidOperation("the program has one tessellation stage"))
}

/// All that binding some parts comes to under one key. A lone executable keeps its last, for the next switch to it.
pub struct Choice {
    pub stages: Stages,
    /// What its last geometry or tessellation stage gives.
    pub output: Option<Topology>,
    pub key: Key,
    /// The [`State::key_epoch`] in which the state was last found to give that key.
    pub key_epoch: Cell<u64>,
    pub variant: Rc<Variant>,
    pub samplers: Vec<texture::sampling::Slot>,
    pub images: Vec<ImageSlot>,
    pub has_storage: bool,
    /// What must be emitted whenever it is bound.
    pub dependents: Dirty,
}

pub const COMPUTE: Features = ext::ARB_compute_shader.or(ES_3_1);
pub const STORAGE_BLOCKS: Features = ext::ARB_shader_storage_buffer_object.or(ES_3_1);
pub const PARALLEL_COMPILE: Features = ext::KHR_parallel_shader_compile.or(ext::ARB_parallel_shader_compile);
pub const ATOMIC_COUNTERS: Features = ext::ARB_shader_atomic_counters.or(ES_3_1);

/// A share group's shaders and programs. They have one namespace, whose names `programs` hands out.
#[derive(Default)]
pub struct Shared {
    pub shaders: Names<Shader>,
    pub programs: Names<Program>,
    /// The names of those that the server has not been told of since they began to link, oldest first.
    pub unannounced: RefCell<VecDeque<u32>>,
    /// How many executables there have been, which gives each its identity.
    executables: Cell<u64>,
    /// The last [`State::key_epoch`] that any context has had.
    pub key_epochs: Cell<u64>,
}

impl Shared {
    /// Frees the name of a deleted program if only `program` and its name hold it. Returns it if it lives on.
    #[inline]
    pub fn free_deleted_program(&self, program: Object<Program>) -> Option<Object<Program>> {
        if !program.borrow().is_deleted || program.references() > 2 {
            return Some(program);
        }
        self.programs.remove(program.name());
        for shader in program.borrow_mut().shaders.drain(..) {
            shader.borrow_mut().attachments -= 1;
            self.free_deleted_shader(&shader);
        }
        None
    }

    /// Frees the name of a deleted shader once nothing is attached to it.
    pub fn free_deleted_shader(&self, shader: &Object<Shader>) {
        if matches!(*shader.borrow(), Shader { is_deleted: true, attachments: 0, .. }) {
            self.shaders.remove(shader.name());
            self.programs.remove(shader.name());
        }
    }
}

/// An executable, and the stages that are taken from it.
pub type Part = (Rc<Executable>, Stages);

/// A context's programs in use.
pub struct State {
    pub compiler: Arc<Compiler>,
    /// The application's hint. All that matters is whether it is zero.
    pub compiler_threads: u32,
    pub current: Option<Object<Program>>,
    pub pipelines: Names<Pipeline>,
    pub pipeline: Option<Object<Pipeline>>,
    /// Those of the program that was last emitted.
    pub parts: Vec<Part>,
    pub variant: Option<Rc<Variant>>,
    /// Changes with any state that chooses a variant. No other context of the share group ever has the same.
    pub key_epoch: u64,
    /// The last choice for several parts, which is kept only for its memory.
    pub mixed_choice: Rc<RefCell<Option<Choice>>>,
    pub has_storage: bool,
    /// Whether the verb at hand is a dispatch.
    pub computes: bool,
    /// What each of the pipe's image slots is to be bound to.
    pub images: Vec<ImageSlot>,
    /// The stages whose subroutines have been chosen since they were put to use.
    pub subroutine_choices: Vec<(Rc<Executable>, Stage)>,
    /// What a block reads when no buffer is bound for it.
    pub zeros: Option<Owned<kind::Buffer>>,
}

impl State {
    pub fn new(device: &Device, api: Api, version: Version, features: Features) -> Self {
        let cache = device
            .settings
            .cache_folder
            .as_ref()
            .map(|folder| Cache::new(folder.join("glsl"), Cache::DEFAULT_CAPACITY));
        Self {
            compiler: Arc::new(Compiler::new(limits::options(device, api, version, features), cache)),
            compiler_threads: u32::MAX,
            current: None,
            pipelines: Names::default(),
            pipeline: None,
            parts: Vec::new(),
            variant: None,
            key_epoch: 0,
            mixed_choice: Rc::default(),
            has_storage: false,
            computes: false,
            images: Vec::new(),
            subroutine_choices: Vec::new(),
            zeros: None,
        }
    }

    /// Has later programs make up for what this device lacks.
    pub fn do_without(&mut self, device: &Capabilities) {
        self.compiler = Arc::new(self.compiler.lacking(Lacks::of(device)));
    }

    /// Has the compiler do `work` on another thread, unless the application wants none used.
    pub fn start<T: Send + 'static>(&self, work: impl FnOnce(&Compiler) -> T + Send + 'static) -> Job<T> {
        if self.compiler_threads == 0 {
            return Job::finished(work(&self.compiler));
        }
        let compiler = Arc::clone(&self.compiler);
        Job::spawn(move || work(&compiler))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct ImageSlot {
    pub unit: u16,
    pub texture: mgpipe_glsl::Texture,
}

/// What a draw needs to know of the program.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Interface {
    pub inputs: Inputs,
    /// Whether the provoking vertex matters.
    pub has_flat_varyings: bool,
    /// Whether fragments depend on which way their polygon faces.
    pub reads_facing: bool,
    pub reads_primitive_id: bool,
    /// Whether the vertex stage asks which vertex or which draw it is in.
    pub reads_vertex_id: bool,
    /// Whether the device cannot do its transform feedback.
    pub omits_feedback: bool,
    /// What it uses and the device lacks, so that each draw must make up for it.
    pub wants: mgpipe_glsl::Lacks,
    /// The vertex stream that each feedback buffer takes.
    pub feedback_streams: [u8; FEEDBACK_BUFFERS],
    /// The most vertices that a geometry shader emits at a time, and how often it runs for a primitive.
    pub geometry_vertices: u16,
    pub geometry_invocations: u8,
    pub coverage: mgpipe_glsl::CoverageTraits,
    /// The list topologies that a geometry shader takes and gives.
    pub geometry: Option<(Topology, Topology)>,
    /// The list topology that tessellation gives.
    pub tessellation: Option<Topology>,
    /// A bit for each advanced blend equation that the fragment stage supports.
    pub blend_support: u16,
    /// The sampler slot of the first copy of a draw buffer.
    pub first_copy_slot: u8,
}

/// Whether the application has a program or a pipeline in use.
pub fn is_in_use(state: &GlState) -> bool {
    state.programs.current.is_some() || state.programs.pipeline.is_some()
}

/// Likewise, or an assembly program.
#[inline]
pub fn replaces_fixed_function(state: &GlState) -> bool {
    is_in_use(state) || assembly::Target::ALL.iter().any(|target| target.is_enabled(state))
}

/// Whether any of those has a stage.
pub fn has_stage(state: &GlState, stage: Stage) -> bool {
    if assembly::has_stage(state, stage) {
        return true;
    }
    if let Some(program) = &state.programs.current {
        return program.borrow().executable.as_ref().is_some_and(|it| it.reflection().stages.contains(stage));
    }
    let mut parts = Vec::new();
    gather(state, Stages::GRAPHICS, &mut parts).is_ok() && variant::provider(&parts, stage).is_some()
}

/// That of the program that was last emitted. `None` if there is no program, so that a draw does nothing.
#[inline]
pub fn interface(state: &GlState) -> Option<&Interface> {
    state.programs.variant.as_ref().map(|variant| &variant.interface)
}

/// A share in the pipe's program that was last emitted.
pub fn bound(state: &GlState) -> Option<Owned<kind::Program>> {
    state.programs.variant.as_ref().map(|variant| variant.handle.clone())
}

/// Whether the program that was last emitted may write to memory.
pub fn may_write(state: &GlState) -> bool {
    state.programs.has_storage || !state.programs.images.is_empty()
}

/// The vertices that half of a split program gives or takes, if such a half was last emitted.
pub fn record(state: &GlState) -> Option<Rc<Record>> {
    state.programs.variant.as_ref()?.record.clone()
}
