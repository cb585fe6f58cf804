//! TODO

use std::sync::Weak;

use mgpipe_core::Format;
use mgpipe_pipe::SharedBlock;

use crate::state::prelude::*;
use crate::state::texture::object::Texture;

/// The buffers of a default framebuffer, as a config describes them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Visual {
    /// An sRGB format makes the framebuffer sRGB-capable.
    pub color: Format,
    /// If not, the format's alpha is ignored.
    pub has_alpha: bool,
    /// 0, 16, 24 or 32.
    pub depth_bits: u8,
    /// 0 or 8.
    pub stencil_bits: u8,
    /// 1 if it is not multisampled.
    pub samples: u8,
    /// If not, it has only [`Side::Back`], whatever GL calls that.
    pub double_buffered: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Front,
    Back,
}

/// The window system's side of a drawable. GL calls it without the lock.
pub trait Owner: Send + Sync {
    /// Shows what the program has drawn to the visible buffer.
    fn show_front(&self);

    /// Resizes the drawable, if its window has changed size.
    fn follow_window(&self);
}

/// A default framebuffer's storage.
pub struct Window {
    pub visual: Visual,
    /// As the window system gave it. Textures are at least one texel each way.
    pub size: [u32; 2],
    pub back: Owned<kind::Texture>,
    /// Made when it is first used, as few programs do.
    pub front: Option<Owned<kind::Texture>>,
    /// The single-sampled copy that is shown in place of a multisampled buffer.
    pub resolved: Option<Owned<kind::Texture>>,
    pub depth_stencil: Option<(Owned<kind::Texture>, Format)>,
    /// The accumulation buffer, which is empty until it is first used.
    pub accumulation: Vec<[f32; 4]>,
    /// Buffers in which frames come back, where the client shows them.
    pub transfer_buffers: Vec<(Owned<kind::Buffer>, SharedBlock)>,
    pub owner: Option<Weak<dyn Owner>>,
    /// The last viewport size that made the owner look at its window.
    pub probed: [u32; 2],
    /// The texture that the colour buffer has been lent to.
    pub texture: Option<Object<Texture>>,
    /// Whether it has been swapped. Until then, a flush ends a frame in the statistics.
    pub swaps: bool,
}

impl Window {
    /// Its size, if it has an owner.
    pub(crate) fn owned_size(&self) -> Option<[u32; 2]> {
        self.owner.as_ref().map(|_| self.size)
    }
}
