//! What textures and framebuffers have in common: formats, images, and the way of pixels to and from them.
//!
//! A program's [`Pixels`], of some [`Client`] format, travel by [`upload`] and [`download`] to and from a [`Surface`]:
//! the place in a pipe texture where one GL [`Image`] of some [`InternalFormat`] lives.

pub mod blocks;
pub mod client;
pub mod download;
pub mod format;
pub mod memory;
pub mod operations;
pub mod query;
pub mod read_ahead;
pub mod store;
pub mod surface;
mod table;
pub mod upload;

pub use client::{Class, Client};
pub use format::{Base, InternalFormat, Scalar};
pub use memory::Pixels;
pub use surface::{Block, Image, Storage, Surface};

#[derive(Default)]
pub struct State {
    pub pack: store::Store,
    pub unpack: store::Store,
    pub operations: operations::Operations,
    /// `GL_CLAMP_READ_COLOR`. None stands for `GL_FIXED_ONLY`.
    pub clamps_reads: Option<bool>,
    /// Where uploads are converted. It is kept, so that a small one allocates nothing.
    scratch: Vec<u8>,
    verbatim: Option<upload::Verbatim>,
    band: read_ahead::Band,
}
