//! Textures, buffers and fences that are shared with other processes.

use crate::Result;
use mgpipe_core::{
    Format, Handle,
    calls::{ImportTexture, PlaceBuffer, PlaceTexture},
    kind,
    resource::{ImageLayout, TextureShape},
    sharing::{FenceKind, Handover, Modifier},
};
use std::os::fd::OwnedFd;

/// The calls that take or give a descriptor. Each is made only if the device shares that kind of thing.
///
/// A descriptor comes from the client, and may be of anything.
pub trait Share {
    /// The format is one that DRM has a code for.
    fn modifiers(&mut self, format: Format) -> Vec<Modifier>;

    /// The modifier is implicit, or is one of those with as many planes. Each plane starts inside the dma-buf, and the
    /// rows of a linear one end there. `shape` is what the texture is to have.
    fn import_texture(&mut self, call: &ImportTexture, shape: TextureShape, dma_buf: OwnedFd) -> Result;

    /// The texture's format is one that DRM has a code for.
    fn share_texture(&mut self, texture: Handle<kind::Texture>) -> Result<(OwnedFd, ImageLayout)>;

    fn place_texture(&mut self, call: &PlaceTexture, memory: OwnedFd) -> Result;
    fn place_buffer(&mut self, call: &PlaceBuffer, memory: OwnedFd) -> Result;

    /// Each texture was made by `place_texture`, here and in `signal_semaphore`.
    fn await_fence(&mut self, kind: FenceKind, fence: OwnedFd, textures: &[Handover]) -> Result;
    fn signal_semaphore(&mut self, semaphore: OwnedFd, textures: &[Handover]) -> Result;

    /// Submits all earlier work, and gives a sync file for it. Any device may be asked.
    fn export_fence(&mut self) -> Result<OwnedFd>;
}
