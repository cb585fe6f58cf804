//! What the server asks of a GPU API.
//!
//! A [`Backend`] sees only calls that the server has checked: handles are live, ranges lie inside their objects, and
//! nothing exceeds the device's capabilities. It has no setters. A verb gets the whole bound [`State`], with [`Dirty`]
//! bits for what has changed since the last, so switching contexts and drawing on the server's own account are free of
//! saving and restoring.
//!
//! A transfer does only what its API does directly and exactly. For any other shape it returns
//! [`Failure::Unsupported`] having changed nothing, and the layer above does the job with draws.

mod blob;
mod compiler;
pub mod copying;
mod counters;
mod export;
mod options;
mod sharing;
mod slots;
mod state;
mod traits;

pub use blob::Blob;
pub use compiler::{Compiled, Compiler};
pub use counters::Counters;
pub use export::{Export, ExportedTexture, Reader};
pub use mgpipe_spirv::{BlockSlot, Interface, Module, Program, Scalar, Stages, TextureSlot};
pub use mgpipe_transport::{Gpu, control::device_number};
pub use options::{Disabled, Options};
pub use sharing::Share;
pub use slots::{BACKEND_SLOTS, INTERNAL_SLOTS, Slots};
pub use state::{ACTIVE_QUERIES, Dirty, FIRST_STATISTIC, Framebuffer, State};
pub use traits::{Robustness, Traits};

use mgpipe_core::{
    Bulk, Handle,
    calls::*,
    capabilities::Capabilities,
    kind,
    resource::{BufferRange, Region},
    state::{Barriers, DrawRange, VertexAttribute},
};
use std::{borrow::Cow, time::Duration};

/// Why a back end did nothing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    /// The device cannot do this directly.
    #[error("{0}")]
    Unsupported(Cow<'static, str>),
    /// The device or the host has no room.
    #[error("out of memory")]
    OutOfMemory,
    /// Nothing more will work.
    #[error("the device is lost: {0}")]
    DeviceLost(Cow<'static, str>),
}

impl Failure {
    /// Names something that the device cannot do.
    pub fn unsupported(what: impl Into<Cow<'static, str>>) -> Self {
        Self::Unsupported(what.into())
    }
}

/// The outcome of a back end's call.
pub type Result<T = ()> = std::result::Result<T, Failure>;

/// A GPU API. Each method does what the [call](mgpipe_core::calls) of its name says.
///
/// An object whose creation failed is never used or destroyed. Dropping the back end frees every object.
pub trait Backend: Send {
    /// The host driver's name for the device.
    fn device_name(&self) -> &str;
    /// What the device can do, with the layer above supplying every transfer.
    fn capabilities(&self) -> &Capabilities;
    /// What the shell and the server must know of the device.
    fn traits(&self) -> Traits;
    /// Statistics since they were last drained: upload shapes, cache hits, and each fallback taken.
    fn counters(&mut self) -> &mut Counters;
    /// Present if the device has `EXPORTED_SURFACES`.
    fn exporter(&mut self) -> Option<&mut dyn Export>;
    /// Present unless the device shares nothing.
    fn sharer(&mut self) -> Option<&mut dyn Share> {
        None
    }

    /// Comes before the first call on a thread, and whenever the last call came from another.
    fn enter_thread(&mut self) -> Result;
    /// Says that this thread may make no more calls.
    fn leave_thread(&mut self);

    /// Submits all earlier work, under a serial that only grows.
    fn flush(&mut self, serial: u64) -> Result;
    /// The serial of the latest finished flush. It waits up to `timeout` for the oldest unfinished one.
    fn progress(&mut self, timeout: Duration) -> Result<u64>;

    fn create_buffer(&mut self, call: &CreateBuffer) -> Result;
    /// The blob has at least the call's size.
    fn import_buffer(&mut self, call: &ImportBuffer, blob: Blob) -> Result;
    fn destroy_buffer(&mut self, buffer: Handle<kind::Buffer>);
    fn write_buffer(&mut self, call: &WriteBuffer, bytes: Bulk<'_>) -> Result;
    /// Fills `bytes`, once earlier work that writes them has finished.
    fn read_buffer(&mut self, range: &BufferRange, bytes: &mut [u8]) -> Result;
    /// As `read_buffer`, for a back end that can show `reader` the bytes where they are.
    fn lend_buffer(&mut self, range: &BufferRange, reader: &mut dyn FnMut(Bulk<'_>)) -> Result {
        let mut bytes = vec![0; range.size as usize];
        self.read_buffer(range, &mut bytes).map(|()| reader(bytes.as_slice().into()))
    }
    fn copy_buffer(&mut self, call: &CopyBuffer) -> Result;
    /// Says whether the blob, if the client only reads it, has become the buffer's storage. If not, the server copies.
    fn mirror_buffer(&mut self, _: &MirrorBuffer, _: &Blob) -> Result<bool> {
        Ok(false)
    }

    fn create_texture(&mut self, call: &CreateTexture) -> Result;
    fn destroy_texture(&mut self, texture: Handle<kind::Texture>);
    /// Always supported for colour.
    fn write_texture(&mut self, region: &Region, bytes: Bulk<'_>) -> Result;
    /// Fills `bytes`, once earlier work has finished. Always supported for `Rgba8Unorm` and `Rgba32Uint`.
    fn read_texture(&mut self, region: &Region, bytes: &mut [u8]) -> Result;
    fn copy_buffer_to_texture(&mut self, call: &CopyBufferToTexture) -> Result;
    fn copy_texture_to_buffer(&mut self, call: &CopyTextureToBuffer) -> Result;
    /// The boxes never overlap.
    fn copy_texture(&mut self, call: &CopyTexture) -> Result;
    /// Both rectangles are non-empty and inside their images, the target's runs forwards and lies inside the scissor,
    /// and the two images differ. The layer above draws any blit that cannot be clipped to that exactly.
    fn blit(&mut self, call: &Blit) -> Result;
    fn generate_mipmaps(&mut self, call: &GenerateMipmaps) -> Result;
    fn invalidate_image(&mut self, call: &InvalidateImage);

    fn create_texture_view(&mut self, call: &CreateTextureView) -> Result;
    fn create_buffer_view(&mut self, call: &CreateBufferView) -> Result;
    fn destroy_view(&mut self, view: Handle<kind::View>);
    fn create_sampler(&mut self, call: &CreateSampler) -> Result;
    fn destroy_sampler(&mut self, sampler: Handle<kind::Sampler>);
    fn create_render_state(&mut self, call: &CreateRenderState) -> Result;
    fn destroy_render_state(&mut self, render_state: Handle<kind::RenderState>);
    fn create_vertex_layout(&mut self, layout: Handle<kind::VertexLayout>, attributes: &[VertexAttribute]) -> Result;
    fn destroy_vertex_layout(&mut self, layout: Handle<kind::VertexLayout>);

    /// The first step in making a program. `is_early` says that no draw waits for it, so guessing at their state may pay.
    fn compiler(&mut self, is_early: bool) -> Compiler;
    /// If the host's own compiler refuses the program, that may show only as each verb that uses it fails.
    fn create_program(&mut self, handle: Handle<kind::Program>, program: Compiled) -> Result;
    fn destroy_program(&mut self, program: Handle<kind::Program>);
    /// Sets no dirty bit: the back end keeps the constants, and knows that they changed.
    fn write_constants(&mut self, call: &WriteConstants, words: &[u32]);

    fn create_query(&mut self, call: &CreateQuery) -> Result;
    fn destroy_query(&mut self, query: Handle<kind::Query>);
    /// Zeroes a query, dropping any earlier run. A counter then counts each draw whose [`State::queries`] holds it.
    fn begin_query(&mut self, query: Handle<kind::Query>) -> Result;
    /// Ends a run, or takes a timestamp.
    fn end_query(&mut self, query: Handle<kind::Query>) -> Result;
    /// The result of the latest run, which has ended. It waits, unless a flush after that has finished.
    fn query_result(&mut self, query: Handle<kind::Query>) -> Result<u64>;
    /// Says whether the device will hold the next draw to a condition, whose query has ended. If not, the server decides.
    fn begin_condition(&mut self, _: &SetCondition) -> Result<bool> {
        Ok(false)
    }
    /// Follows that draw, even if it failed.
    fn end_condition(&mut self) {}

    /// Draws append to the capture while it is their [`State::feedback`].
    fn create_feedback(&mut self, call: &CreateFeedback, program: Handle<kind::Program>, to: &[BufferRange]) -> Result;
    fn destroy_feedback(&mut self, feedback: Handle<kind::Feedback>);

    /// The rectangle is non-empty and inside the framebuffer, which has every image named. Unlike the other verbs it
    /// takes no dirty bits and consumes none. Only a clear with partial masks may be unsupported.
    fn clear(&mut self, framebuffer: &Framebuffer, call: &Clear) -> Result;
    /// Every slot that the program uses holds an object of the right type, and index ranges lie inside their buffer.
    /// A verb that fails leaves all state dirty.
    fn draw(&mut self, state: &State, dirty: Dirty, call: &Draw, ranges: &[DrawRange]) -> Result;
    fn draw_indirect(&mut self, state: &State, dirty: Dirty, call: &DrawIndirect) -> Result;
    /// Dirty bits that only draws use stay set for the next draw.
    fn dispatch(&mut self, state: &State, dirty: Dirty, call: &Dispatch) -> Result;
    fn barrier(&mut self, barriers: Barriers) -> Result;
}
