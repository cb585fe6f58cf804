//! The back end for OpenGL ES 3.1 and later, on the host's EGL.
//!
//! Each pipe object is one host object. Host state is shadowed, by handle where it names an object, so a draw sends
//! only what changed and a deletion leaves nothing stale. Start at `backend.rs`, which sends each call to its module.

mod backend;
mod buffers;
mod capabilities;
mod context;
mod counting;
mod draw;
mod emulation;
mod enums;
mod export;
mod feedback;
mod feedback_loops;
mod formats;
mod framebuffers;
mod gathering;
mod host;
mod linking;
mod programs;
mod progress;
mod queries;
mod render_state;
mod sample_copy;
mod shader;
mod sharing;
mod textures;
mod thread;
mod transfers;
mod views;

pub use shader::to_essl;

pub use host::HostDevice;

use context::Context;
use host::{Display, Extensions, Gl};
use mgpipe_backend::{Backend, Blob, Counters, Gpu, Options, Slots};
use mgpipe_core::{
    Handle,
    calls::ImportBuffer,
    capabilities::{Capabilities, Features},
    kind,
    sharing::Sharing,
    state::{RenderState, VertexAttribute},
};
use mgpipe_registry::enums as gl;
use std::ffi::{CStr, c_void};

/// Finds an EGL or OpenGL ES function by name, as `eglGetProcAddress` does. It gives null for one that is absent.
pub type Loader<'a> = &'a dyn Fn(&CStr) -> *const c_void;

/// Why the host's driver cannot serve.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    /// The driver lacks this function or extension.
    #[error("the EGL driver has no {0}")]
    Missing(&'static str),
    /// No platform gave a display.
    #[error("the EGL driver opens no display on surfaceless or device platforms")]
    NoDisplay,
    /// The driver refused the context, with this EGL error.
    #[error("the EGL driver gives no OpenGL ES 3.1 context (error {0:#x})")]
    NoContext(i32),
}

/// Opens the host's driver on `device`, or else where it likes, and says which GPU that is. It leaves no context current.
///
/// # Safety
/// `loader` must give the functions of one EGL driver, which stays loaded for as long as the back end lives.
/// `device` must be one of that driver's.
pub unsafe fn open(
    loader: Loader<'_>,
    device: Option<HostDevice>,
    options: &Options,
) -> Result<(Box<dyn Backend>, Gpu), OpenError> {
    // SAFETY: the caller vouches for the loader.
    let display = unsafe { Display::open(loader, device)? };
    // SAFETY: as above.
    let gpu = unsafe { HostDevice::of(loader, &display).map(|device| device.identify(loader)) }.unwrap_or_default();
    let context = Context::new(display.create_context(None)?);
    // SAFETY: as above, and a context is current.
    let (gl, extensions) = unsafe { Gl::load(loader, &options.disabled)? };
    // SAFETY: as above.
    let external_buffers = unsafe { host::ExternalBuffers::load(loader, extensions) };
    let is_robust = extensions.contains(Extensions::ROBUSTNESS | Extensions::ROBUST_BEHAVIOR)
        && gl.integer(gl::CONTEXT_ROBUST_ACCESS) != 0;
    let mut capabilities = capabilities::read(&gl, extensions);
    capabilities.features.set(Features::IMPORTED_BUFFERS, external_buffers.is_some());
    // SAFETY: as above.
    let imports = unsafe { host::Imports::load(loader, &display, &gl, &options.disabled) };
    capabilities.limits.sharing = imports.support;
    let mut backend = Box::new(Gles {
        device_name: gl.string(gl::RENDERER),
        is_nvidia: gl.is_nvidia(),
        translator: shader::Translator::new(&gl, extensions, options),
        counts: counting::Counts::new(&gl, options),
        scratch_unit: capabilities.limits.combined_textures,
        gl,
        extensions,
        is_robust,
        external_buffers,
        exports: None,
        imports,
        capabilities,
        display,
        context,
        other_contexts: Vec::new(),
        binding_round: 0,
        gathering: gathering::Gathering::default(),
        biased_samplers: 0,
        copies_feedback_loops: false,
        packed_words: Vec::new(),
        progress: progress::Progress::default(),
        counters: Counters::default(),
        mapped_pool: buffers::Pool::default(),
        condition: None,
        buffers: Slots::default(),
        textures: Slots::default(),
        views: Slots::default(),
        samplers: Slots::default(),
        render_states: Slots::default(),
        vertex_layouts: Slots::default(),
        programs: Slots::default(),
        queries: Slots::default(),
        feedbacks: Slots::default(),
    });
    backend.prepare_context();
    // A software device's frames are in the host's memory anyway.
    if !backend.is_software() {
        // SAFETY: as above.
        backend.exports = unsafe { host::Exports::load(loader, &backend.display, &options.disabled) };
        backend.capabilities.features.set(Features::EXPORTED_SURFACES, backend.exports.is_some());
        backend.capabilities.limits.sharing.kinds.set(Sharing::DMA_BUF_EXPORT, backend.exports.is_some());
    }
    if backend.external_buffers.is_some() && !options.trial_blob.clone().is_none_or(|blob| backend.imports(blob)) {
        backend.capabilities.features.remove(Features::IMPORTED_BUFFERS);
    }
    backend.leave_thread();
    let kind = if backend.is_software() { Gpu::SOFTWARE } else { Gpu::UNKNOWN };
    let name = if gpu.name.is_empty() { backend.device_name.clone() } else { gpu.name };
    Ok((backend, Gpu { name, kind, ..gpu }))
}

struct Gles {
    gl: Gl,
    extensions: Extensions,
    /// Whether the host keeps vertex fetches and shaders inside their buffers and textures.
    is_robust: bool,
    external_buffers: Option<host::ExternalBuffers>,
    exports: Option<host::Exports>,
    imports: host::Imports,
    capabilities: Capabilities,
    device_name: String,
    is_nvidia: bool,
    display: Display,
    /// The context of the thread that called last.
    context: Context,
    other_contexts: Vec<Context>,
    /// The texture unit that transfers bind to, which no program uses.
    scratch_unit: u32,
    /// How many times textures have been bound for a verb.
    binding_round: u64,
    /// How many live samplers have a bias on the level of detail.
    biased_samplers: usize,
    /// Whether a draw that may write what it samples is given a copy.
    copies_feedback_loops: bool,
    translator: shader::Translator,
    /// Room to take the padding out of a constant.
    packed_words: Vec<u32>,
    gathering: gathering::Gathering,
    counts: counting::Counts,
    progress: progress::Progress,
    counters: Counters,
    mapped_pool: buffers::Pool,
    /// The host's query on which the draw at hand depends, and the mode.
    condition: Option<(u32, u32)>,

    buffers: Slots<kind::Buffer, buffers::Buffer>,
    textures: Slots<kind::Texture, textures::Texture>,
    views: Slots<kind::View, views::View>,
    samplers: Slots<kind::Sampler, views::Sampler>,
    render_states: Slots<kind::RenderState, RenderState>,
    vertex_layouts: Slots<kind::VertexLayout, Box<[VertexAttribute]>>,
    programs: Slots<kind::Program, programs::Program>,
    queries: Slots<kind::Query, queries::Query>,
    feedbacks: Slots<kind::Feedback, feedback::Feedback>,
}

impl Gles {
    fn has(&self, extensions: Extensions) -> bool {
        self.extensions.contains(extensions)
    }

    /// Whether a real import of `blob` works.
    fn imports(&mut self, blob: Blob) -> bool {
        // Bindings are shadowed by handle, so this is one that no later buffer has.
        let buffer = Handle::new(mgpipe_backend::INTERNAL_SLOTS, u32::MAX);
        let outcome = self.adopt_buffer(&ImportBuffer { buffer, size: blob.bytes().len() as u32 }, blob);
        self.delete_buffer(buffer);
        outcome.is_ok()
    }

    /// OpenGL ES has no query for it. Drivers that run on another, such as zink, virgl and ANGLE, repeat its name.
    fn is_software(&self) -> bool {
        let name = self.device_name.to_lowercase();
        ["llvmpipe", "softpipe", "swiftshader", "software rasterizer", "basic render"]
            .iter()
            .any(|it| name.contains(it))
    }

    fn is_llvmpipe(&self) -> bool {
        self.device_name.starts_with("llvmpipe")
    }
}

impl Drop for Gles {
    /// Every host object goes with the last context that shares it.
    fn drop(&mut self) {
        for context in self.other_contexts.iter().chain([&self.context]) {
            // One that another thread holds lasts until that thread lets go.
            if self.display.make_current(context.host) {
                context.settle(&self.gl);
            }
            self.display.release();
            self.display.destroy_context(context.host);
        }
    }
}
