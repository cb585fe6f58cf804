//! A window's buffers, in dma-bufs that its display reads.

use crate::Result;
use mgpipe_core::{
    Format, Handle,
    calls::CreateTexture,
    kind,
    resource::{IMPLICIT_MODIFIER, ImageLayout, LINEAR_MODIFIER},
};
use std::os::fd::OwnedFd;

/// What a device with `EXPORTED_SURFACES` can do besides.
pub trait Export {
    /// Makes a plane of `Rgba8Unorm` or `Bgra8Unorm` in a dma-buf that `reader` takes. It can only be blitted to.
    fn export_texture(&mut self, call: &CreateTexture, reader: &Reader<'_>) -> Result<ExportedTexture>;

    /// Gives an exported texture to its reader, once earlier work has finished. The next blit replaces all of it.
    fn release_texture(&mut self, texture: Handle<kind::Texture>) -> Result;
}

/// What [`Export::export_texture`] gives.
pub struct ExportedTexture {
    /// The dma-buf.
    pub descriptor: OwnedFd,
    /// Where the texels lie in it.
    pub layout: ImageLayout,
    /// The format that blits name it by. Their red goes to the dma-buf's red, whichever byte that is.
    pub format: Format,
}

/// Whatever will read a dma-buf.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    /// The number of a node of its GPU, or 0 if that is unknown.
    pub device: u64,
    /// The format modifiers that it takes.
    pub modifiers: &'a [u64],
}

impl Reader<'_> {
    /// Whether it is known to be another GPU than the one with these nodes. It can then read only a linear layout.
    pub fn is_elsewhere(&self, nodes: &[u64]) -> bool {
        self.device != 0 && !nodes.is_empty() && !nodes.contains(&self.device)
    }

    /// The modifier to call a linear layout by. The kernel takes a buffer to be linear unless it is told otherwise.
    pub fn linear_modifier(&self) -> Option<u64> {
        [LINEAR_MODIFIER, IMPLICIT_MODIFIER].into_iter().find(|modifier| self.modifiers.contains(modifier))
    }
}
