//! What a context has bound.

use mgpipe_core::{
    Handle, kind,
    limits::*,
    resource::{BufferRange, Image, Rectangle},
    state::{Dynamic, TextureBinding, VertexBuffer, Viewport},
};
use std::hash::{Hash, Hasher};
use zerocopy::IntoBytes;

/// The place of the first statistic among the active counters. Before it come one of samples, and both primitive
/// counts for each of four streams.
pub const FIRST_STATISTIC: usize = 9;
/// Counters active at once.
pub const ACTIVE_QUERIES: usize = FIRST_STATISTIC + mgpipe_core::state::Statistic::ALL.len();

bitflags::bitflags! {
    /// The fields of a [`State`] that may differ from those of the last draw or dispatch.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Dirty: u32 {
        const PROGRAM = 1;
        const RENDER_STATE = 1 << 1;
        const VERTEX_LAYOUT = 1 << 2;
        const FRAMEBUFFER = 1 << 3;
        const VIEWPORTS = 1 << 4;
        const SCISSORS = 1 << 5;
        const DYNAMIC = 1 << 6;
        const VERTEX_BUFFERS = 1 << 7;
        const TEXTURES = 1 << 8;
        const UNIFORM_BUFFERS = 1 << 9;
        const STORAGE_BUFFERS = 1 << 10;
        const IMAGES = 1 << 11;
        const QUERIES = 1 << 12;
        const FEEDBACK = 1 << 13;
    }
}

/// The images drawn to. Any of them may be null.
#[derive(Clone, Copy, Debug, Default)]
pub struct Framebuffer {
    pub colors: [Image; COLOR_ATTACHMENTS],
    pub depth_stencil: Image,
    pub size: [u32; 2],
    /// 0 unless the framebuffer is layered.
    pub layers: u16,
    pub samples: u8,
}

impl Framebuffer {
    /// Each render pass compares and hashes this, which field by field would take a thousand instructions.
    fn key(&self) -> impl Eq + Hash {
        (self.colors.as_bytes(), self.depth_stencil.as_bytes(), self.size, self.layers, self.samples)
    }
}

impl PartialEq for Framebuffer {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for Framebuffer {}

impl Hash for Framebuffer {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.key().hash(hasher);
    }
}

/// Everything that a draw or a dispatch uses. Each handle is live or null.
#[derive(Clone, Debug)]
pub struct State {
    pub program: Handle<kind::Program>,
    pub render_state: Handle<kind::RenderState>,
    pub vertex_layout: Handle<kind::VertexLayout>,
    pub framebuffer: Framebuffer,
    pub viewports: [Viewport; VIEWPORTS],
    pub scissors: [Rectangle; VIEWPORTS],
    pub dynamic: Dynamic,
    pub vertex_buffers: [VertexBuffer; VERTEX_ATTRIBUTES],
    pub textures: [TextureBinding; TEXTURES],
    pub uniform_buffers: [BufferRange; UNIFORM_BUFFERS],
    pub storage_buffers: [BufferRange; STORAGE_BUFFERS],
    pub images: [Handle<kind::View>; IMAGES],
    /// The counters that draws add to. A counter keeps its place while it is active. Timers are not listed.
    pub queries: [Handle<kind::Query>; ACTIVE_QUERIES],
    /// The capture that draws append to.
    pub feedback: Handle<kind::Feedback>,
}

impl Default for State {
    fn default() -> Self {
        Self {
            program: Handle::NULL,
            render_state: Handle::NULL,
            vertex_layout: Handle::NULL,
            framebuffer: Framebuffer::default(),
            viewports: [Viewport::default(); VIEWPORTS],
            scissors: [Rectangle::EVERYTHING; VIEWPORTS],
            dynamic: Dynamic { line_width: 1.0, ..Dynamic::default() },
            vertex_buffers: [VertexBuffer::default(); VERTEX_ATTRIBUTES],
            textures: [TextureBinding::default(); TEXTURES],
            uniform_buffers: [BufferRange::default(); UNIFORM_BUFFERS],
            storage_buffers: [BufferRange::default(); STORAGE_BUFFERS],
            images: [Handle::NULL; IMAGES],
            queries: [Handle::NULL; ACTIVE_QUERIES],
            feedback: Handle::NULL,
        }
    }
}
