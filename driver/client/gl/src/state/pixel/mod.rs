//! What textures and framebuffers have in common: formats, images, and the layout of a program's pixels.
//!
//! A transfer is between [`placement::Pixels`], of some [`Client`] format, and a [`surface::Surface`]: the place in a
//! pipe texture where one GL [`surface::Image`] of some [`InternalFormat`] lives.

pub mod blocks;
pub mod client;
pub mod format;
pub mod memory;
pub mod operations;
pub mod placement;
pub mod read_ahead;
pub mod source;
pub mod store;
pub mod surface;
pub mod table;

use mgpipe_core::Format;

use client::Client;
use format::InternalFormat;

#[derive(Default)]
pub struct State {
    pub pack: store::Store,
    pub unpack: store::Store,
    pub operations: operations::Operations,
    /// `GL_CLAMP_READ_COLOR`. None stands for `GL_FIXED_ONLY`.
    pub clamps_reads: Option<bool>,
    /// Where uploads are converted. It is kept, so that a small one allocates nothing.
    pub scratch: Vec<u8>,
    pub verbatim: Option<Verbatim>,
    pub band: read_ahead::Band,
}

/// Pixels that have been checked against an image's format, and found to be its texels as they are.
#[derive(Clone, Copy)]
pub struct Verbatim {
    pub client: Client,
    pub format: &'static InternalFormat,
    pub stored: Format,
}
