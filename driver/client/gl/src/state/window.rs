//! The default framebuffer: its visual, its textures, and the window system that owns it.

use std::sync::Weak;

use mgpipe_core::Format;
use mgpipe_core::capabilities::FormatUsage;

use crate::connection::Device;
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

impl Visual {
    /// The format that stores depth and stencil on this device. It may hold more than the visual asks for.
    pub(crate) fn depth_stencil_format(&self, device: &Device) -> Option<Format> {
        let candidates: &[Format] = match (self.depth_bits, self.stencil_bits) {
            (0, 0) => &[],
            (..=16, 0) => &[Format::Depth16, Format::Depth24, Format::Depth32Float],
            (25.., 0) => &[Format::Depth32Float],
            (_, 0) => &[Format::Depth24, Format::Depth24Stencil8, Format::Depth32Float],
            _ => &[Format::Depth24Stencil8, Format::Depth32FloatStencil8],
        };
        candidates.iter().copied().find(|&format| self.can_draw_to(device, format))
    }

    fn can_draw_to(&self, device: &Device, format: Format) -> bool {
        let support = device.capabilities.format(format);
        support.usage.contains(FormatUsage::ATTACHMENT)
            && (self.samples == 1 || support.sample_counts & self.samples != 0)
    }

    pub fn is_supported(&self, device: &Device) -> bool {
        let needs_depth_stencil = self.depth_bits + self.stencil_bits > 0;
        self.can_draw_to(device, self.color) && (!needs_depth_stencil || self.depth_stencil_format(device).is_some())
    }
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

    /// Gives the front buffer what the window shows, if that can be read.
    fn load_front(&self);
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
    pub owner: Option<Weak<dyn Owner>>,
    /// The last viewport size that made the owner look at its window.
    pub probed: [u32; 2],
    /// The texture that the colour buffer has been lent to.
    pub texture: Option<Object<Texture>>,
    /// Whether it has been swapped. Until then, a flush ends a frame in the statistics.
    pub swaps: bool,
    /// Whether the back buffer is known to hold the frame that was last swapped.
    pub back_is_shown: bool,
    /// Whether none of its buffers has been used yet.
    pub is_blank: bool,
}

impl Window {
    /// Its size, if it has an owner.
    pub(crate) fn owned_size(&self) -> Option<[u32; 2]> {
        self.owner.as_ref().map(|_| self.size)
    }
}
