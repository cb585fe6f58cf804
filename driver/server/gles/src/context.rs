//! Host contexts, and the shadow of each one's state.
//!
//! A context stays current on its thread until that thread leaves, and no other can take it meanwhile. So where a
//! program's own threads call in, each has a context, and all of them share objects.

use crate::{
    Gles,
    framebuffers::FramebufferCache,
    gl,
    host::{Extensions, Gl, HostContext},
    thread::ThreadId,
};
use mgpipe_backend::{ACTIVE_QUERIES, Dirty, Failure, Result};
use mgpipe_core::{
    Handle, kind,
    limits::*,
    resource::{BufferRange, Rectangle},
    state::{RenderState, VertexBuffer, VertexFormat, Viewport},
};
use std::{
    mem,
    time::{Duration, Instant},
};

/// The least time between questions about a reset. Each may be a call to the kernel, and a reset takes far longer.
const RESET_CHECKS: Duration = Duration::from_millis(5);

/// What a piece of host state is known to hold.
#[derive(Clone, Copy)]
pub struct Known<T>(Option<T>);

impl<T> Default for Known<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T: PartialEq> Known<T> {
    pub fn new(value: T) -> Self {
        Self(Some(value))
    }

    pub fn get(&self) -> Option<&T> {
        self.0.as_ref()
    }

    /// Records `value`, and says whether the host must be told.
    #[inline]
    #[must_use]
    pub fn change(&mut self, value: T) -> bool {
        let differs = self.0.as_ref() != Some(&value);
        if differs {
            self.0 = Some(value);
        }
        differs
    }
}

/// Bindings of objects that contexts share. One context sees another's changes to them only once it binds them again.
pub struct Bindings {
    /// With the place of its variant.
    pub program: Known<(Handle<kind::Program>, usize)>,
    pub index_buffer: Known<Handle<kind::Buffer>>,
    pub written_buffer: Known<Handle<kind::Buffer>>,
    pub scratch_texture: Known<Handle<kind::Texture>>,
    pub vertex_buffers: [Known<VertexBuffer>; VERTEX_ATTRIBUTES],
    /// The view, and the host texture that stood for it.
    pub textures: [Known<(Handle<kind::View>, u32)>; TEXTURES],
    pub samplers: [Known<(Handle<kind::Sampler>, u32)>; TEXTURES],
    /// With one more for a program's constants.
    pub uniform_buffers: [Known<BufferRange>; UNIFORM_BUFFERS + 1],
    pub storage_buffers: [Known<BufferRange>; STORAGE_BUFFERS],
    pub images: [Known<(Handle<kind::View>, u32)>; IMAGES],
}

impl Default for Bindings {
    fn default() -> Self {
        Self {
            program: Known::default(),
            index_buffer: Known::default(),
            written_buffer: Known::default(),
            scratch_texture: Known::default(),
            vertex_buffers: [Known::default(); _],
            textures: [Known::default(); _],
            samplers: [Known::default(); _],
            uniform_buffers: [Known::default(); _],
            storage_buffers: [Known::default(); _],
            images: [Known::default(); _],
        }
    }
}

/// State that is one context's alone.
#[derive(Default)]
pub struct Shadow {
    pub render_state: Option<RenderState>,
    /// Comparison, reference and mask, for each facing.
    pub stencil_tests: [Known<[u32; 3]>; 2],
    pub blend_color: Known<[f32; 4]>,
    pub depth_bias: Known<[f32; 3]>,
    pub line_width: Known<f32>,
    pub viewport: Known<Viewport>,
    pub scissor: Known<Rectangle>,
    pub restarts: Known<bool>,
    pub encodes_srgb: Known<bool>,
    pub may_need_variant: bool,
    pub clip_distances: u32,
    pub texture_unit: u32,
    /// One bit a location.
    pub enabled_attributes: u32,
    /// One bit for each vertex buffer slot that an attribute reads.
    pub vertex_slots: u32,
    pub attribute_formats: [Known<(VertexFormat, u16)>; VERTEX_ATTRIBUTES],
    pub attribute_slots: [Known<u8>; VERTEX_ATTRIBUTES],
    pub divisors: [Known<u32>; VERTEX_ATTRIBUTES],
    /// Each counter that is running, and its host target.
    pub queries: [Option<(Handle<kind::Query>, u32)>; ACTIVE_QUERIES],
    /// The capture that is bound and not paused.
    pub feedback: Handle<kind::Feedback>,
}

pub struct Context {
    pub host: HostContext,
    /// The thread that it is current on.
    thread: Option<ThreadId>,
    /// State that the back end changed for its own ends, and the next draw must set again.
    pub stale: Dirty,
    reset_checked: Option<Instant>,
    pub shadow: Shadow,
    pub bindings: Box<Bindings>,
    pub framebuffers: FramebufferCache,
    /// Host queries to use again, with the target that each is tied to.
    pub spare_queries: Vec<(u32, u32)>,
    /// The buffer for commands that the back end writes itself, or 0.
    pub command_buffer: u32,
}

impl Context {
    /// Wraps a context that is current on this thread.
    pub fn new(host: HostContext) -> Self {
        Self {
            host,
            thread: Some(ThreadId::current()),
            stale: Dirty::all(),
            reset_checked: None,
            shadow: Shadow::default(),
            bindings: Box::default(),
            framebuffers: FramebufferCache::default(),
            spare_queries: Vec::new(),
            command_buffer: 0,
        }
    }

    #[inline]
    pub fn select_unit(&mut self, gl: &Gl, unit: u32) {
        if mem::replace(&mut self.shadow.texture_unit, unit) != unit {
            gl.ActiveTexture(gl::TEXTURE0 + unit);
        }
    }

    /// Ends the work of this context, which is current. When llvmpipe destroys one, it frees running queries and
    /// imported memory without waiting for the draws that write to them.
    pub fn settle(&self, gl: &Gl) {
        self.shadow.queries.iter().flatten().for_each(|&(_, target)| gl.EndQuery(target));
        gl.Finish();
    }
}

impl Gles {
    /// Sets what never changes in a new context.
    pub fn prepare_context(&mut self) {
        self.gl.BindVertexArray(self.gl.generate(Gl::GenVertexArrays));
        self.gl.PixelStorei(gl::PACK_ALIGNMENT, 1);
        self.gl.PixelStorei(gl::UNPACK_ALIGNMENT, 1);
        self.gl.Enable(gl::SCISSOR_TEST);
        // A fine derivative may stand in for a coarse one, but not the reverse.
        self.gl.Hint(gl::FRAGMENT_SHADER_DERIVATIVE_HINT, gl::NICEST);
        if self.has(Extensions::PARALLEL_COMPILE) {
            // This is the initial value, but some hosts start their threads only when they are given it.
            self.gl.MaxShaderCompilerThreads(u32::MAX);
        }
    }

    pub fn check_for_reset(&mut self) -> Result {
        if !self.has(Extensions::ROBUSTNESS) || self.context.reset_checked.is_some_and(|at| at.elapsed() < RESET_CHECKS)
        {
            return Ok(());
        }
        self.context.reset_checked = Some(Instant::now());
        match self.gl.GetGraphicsResetStatus() {
            gl::NO_ERROR => Ok(()),
            _ => Err(Failure::DeviceLost("the host's context was reset".into())),
        }
    }

    /// Finds this thread a context: its own, one that a thread has left, or a new one.
    pub fn take_context(&mut self) -> Result {
        let thread = Some(ThreadId::current());
        if self.context.thread == thread {
            return Ok(());
        }
        let find = |thread| self.other_contexts.iter().position(|context| context.thread == thread);
        match find(thread).or_else(|| self.context.thread.and_then(|_| find(None))) {
            Some(place) => mem::swap(&mut self.context, &mut self.other_contexts[place]),
            None if self.context.thread.is_none() => {}
            None => {
                let host = self.display.create_context(Some(self.context.host));
                let context = Context::new(host.map_err(|error| Failure::DeviceLost(error.to_string().into()))?);
                self.other_contexts.push(mem::replace(&mut self.context, context));
                self.prepare_context();
                self.counters.add("gles.shared_contexts", 1);
            }
        }
        if mem::replace(&mut self.context.thread, thread).is_none() && !self.display.make_current(self.context.host) {
            return Err(Failure::DeviceLost("the host's context cannot be made current".into()));
        }
        if !self.other_contexts.is_empty() {
            *self.context.bindings = Bindings::default();
            self.context.stale = Dirty::all();
            self.drop_orphaned_framebuffers();
            self.progress.order_after_flushes(&self.gl);
        }
        Ok(())
    }

    /// Frees this thread's context, if it has one, for another.
    pub fn release_context(&mut self) {
        let thread = Some(ThreadId::current());
        let mut contexts = self.other_contexts.iter_mut().chain([&mut self.context]);
        if let Some(context) = contexts.find(|context| context.thread == thread) {
            context.thread = None;
            self.display.release();
        }
    }
}
