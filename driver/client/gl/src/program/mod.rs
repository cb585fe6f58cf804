//! Shaders, programs and uniforms.
//!
//! A [`shader`] holds source and a [`link`]ed program an [`Executable`], which has the values of its [`uniform`]s. At a
//! draw, [`emit`] takes the executables in use, finds their [`variant`] for the state at hand, and binds it.

pub mod built_ins;
pub mod compute;
pub mod emit;
mod executable;
pub mod limits;
pub mod link;
pub mod objects;
pub mod pipeline;
pub mod query;
pub mod resource;
pub mod shader;
pub mod storage;
pub mod subroutine;
mod types;
pub mod uniform;
mod variant;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use mgpipe_cache::Cache;
use mgpipe_core::limits::FEEDBACK_BUFFERS;
use mgpipe_core::state::Topology;
use mgpipe_glsl::{Compiler, Record, Stage, Stages};

pub use self::emit::{emit_blocks, emit_built_ins, emit_constants, emit_program};
pub use self::executable::Executable;
pub use self::limits::{indexed_state, state};
use self::link::Program;
use self::pipeline::Pipeline;
use self::shader::Shader;
use self::variant::Variant;
use crate::connection::Device;
use crate::prelude::*;
use crate::vertex::feed::Inputs;

const GEOMETRY: Features = GL_3_2.or(ES_3_2);
const INVOCATIONS: Features = ext::ARB_gpu_shader5.or(ES_3_2);
pub const TESSELLATION: Features = ext::ARB_tessellation_shader.or(ES_3_2);
pub const COMPUTE: Features = ext::ARB_compute_shader.or(ES_3_1);
pub const STORAGE_BLOCKS: Features = ext::ARB_shader_storage_buffer_object.or(ES_3_1);
pub const ATOMIC_COUNTERS: Features = ext::ARB_shader_atomic_counters.or(ES_3_1);
const IMAGES: Features = crate::texture::image_unit::FEATURE;
const UNIFORM_BLOCKS: Features = ext::ARB_uniform_buffer_object.or(ES_3_0);
const FEEDBACK: Features = GL_3_0.or(ES_3_0);
const BINARIES: Features = ext::ARB_get_program_binary.or(ext::OES_get_program_binary).or(ES_3_0);
const SUBROUTINES: Features = ext::ARB_shader_subroutine;
const SEPARABLE: Features = ext::ARB_separate_shader_objects.or(ES_3_1);

gl_enum! {
    impl Stage ("unknown shader type") {
        Vertex = VERTEX_SHADER,
        TessControl = TESS_CONTROL_SHADER if TESSELLATION,
        TessEvaluation = TESS_EVALUATION_SHADER if TESSELLATION,
        Geometry = GEOMETRY_SHADER if GEOMETRY,
        Fragment = FRAGMENT_SHADER,
        Compute = COMPUTE_SHADER if COMPUTE,
    }
}

/// A share group's shaders and programs. They have one namespace, whose names `programs` hands out.
#[derive(Default)]
pub struct Shared {
    pub shaders: Names<Shader>,
    pub programs: Names<Program>,
    /// How many executables there have been, which gives each its identity.
    executables: Cell<u64>,
}

/// An executable, and the stages that are taken from it.
pub type Part = (Rc<Executable>, Stages);

/// A context's programs in use.
pub struct State {
    compiler: Rc<Compiler>,
    current: Option<Object<Program>>,
    pub pipelines: Names<Pipeline>,
    pipeline: Option<Object<Pipeline>>,
    /// As of the last [`emit_program`].
    parts: Vec<Part>,
    variant: Option<Rc<Variant>>,
    /// The last choice for several parts, which is kept only for its memory.
    mixed_choice: Rc<RefCell<Option<emit::Choice>>>,
    has_storage: bool,
    /// Whether the verb at hand is a dispatch.
    computes: bool,
    /// What each of the pipe's image slots is to be bound to.
    pub images: Vec<ImageSlot>,
    /// What a block reads when no buffer is bound for it.
    zeros: Option<Owned<kind::Buffer>>,
}

impl State {
    pub fn new(device: &Device, api: Api, version: Version, features: Features) -> Self {
        let cache = device
            .settings
            .cache_folder
            .as_ref()
            .map(|folder| Cache::new(folder.join("glsl"), Cache::DEFAULT_CAPACITY));
        Self {
            compiler: Rc::new(Compiler::new(limits::options(device, api, version, features), cache)),
            current: None,
            pipelines: Names::default(),
            pipeline: None,
            parts: Vec::new(),
            variant: None,
            mixed_choice: Rc::default(),
            has_storage: false,
            computes: false,
            images: Vec::new(),
            zeros: None,
        }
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
    /// Whether the device cannot do its transform feedback.
    pub omits_feedback: bool,
    /// Whether it captures from any vertex stream but the first.
    pub captures_streams: bool,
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

/// As of the last [`emit_program`]. `None` if there is no program, so that a draw does nothing.
#[inline]
pub fn interface(ctx: &Context) -> Option<&Interface> {
    ctx.programs.variant.as_ref().map(|variant| &variant.interface)
}

/// A share in the pipe's program, as of the last [`emit_program`].
pub fn bound(ctx: &Context) -> Option<Owned<kind::Program>> {
    ctx.programs.variant.as_ref().map(|variant| variant.handle.clone())
}

/// Whether the application has a program or a pipeline in use.
pub fn is_in_use(ctx: &Context) -> bool {
    ctx.programs.current.is_some() || ctx.programs.pipeline.is_some()
}

/// Whether those have a stage.
pub fn has_stage(ctx: &Context, stage: Stage) -> bool {
    if let Some(program) = &ctx.programs.current {
        return program.borrow().executable.as_ref().is_some_and(|it| it.reflection().stages.contains(stage));
    }
    let mut parts = Vec::new();
    emit::gather(ctx, Stages::GRAPHICS, &mut parts).is_ok() && variant::provider(&parts, stage).is_some()
}

/// Whether shaders may write to memory, as of the last [`emit_program`].
pub fn may_write(ctx: &Context) -> bool {
    ctx.programs.has_storage || !ctx.programs.images.is_empty()
}

/// The vertices that half of a split program gives or takes, as of the last [`emit_program`].
pub fn record(ctx: &Context) -> Option<Rc<Record>> {
    ctx.programs.variant.as_ref()?.record.clone()
}

pub fn current_name(ctx: &Context) -> u32 {
    name_of(&ctx.programs.current)
}

/// The bytes that the programs in use capture of a vertex, in each feedback buffer.
pub fn feedback_strides(ctx: &Context) -> [u32; FEEDBACK_BUFFERS] {
    let mut parts = Vec::new();
    let stages = [Stage::Geometry, Stage::TessEvaluation, Stage::Vertex];
    let last = emit::gather(ctx, Stages::GRAPHICS, &mut parts)
        .ok()
        .and_then(|()| stages.into_iter().find_map(|stage| variant::provider(&parts, stage)));
    std::array::from_fn(|buffer| last.and_then(|last| last.feedback.strides.get(buffer).copied()).unwrap_or(0))
}

/// A name that the application passes. GLSL's are ASCII, so any other matches nothing.
fn text<'a>(name: In<u8>) -> std::borrow::Cow<'a, str> {
    String::from_utf8_lossy(name.c_str())
}

/// The length of a string as GL counts it: with its terminator, or 0 if it is empty.
fn terminated_length(text: impl AsRef<[u8]>) -> usize {
    text.as_ref().len() + usize::from(!text.as_ref().is_empty())
}
