//! The layer above both back ends. It does with draws the transfers that a device cannot do directly.
//!
//! [`Fallback`] is a [`Backend`] around another. It offers each transfer to that one first, and takes over where the
//! answer is [`Failure::Unsupported`]. It needs little: views of one level, nearest sampling, draws without vertex
//! buffers, colour uploads, and reads of `Rgba32Uint`. Each route that it takes adds to a counter named `fallback.*`.
//!
//! It also adds to each program whatever robust access the device does not give, and writes frames to surfaces.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod backend;
mod blit;
mod clear;
mod clip;
mod copy;
mod mipmaps;
mod objects;
mod pass;
mod present;
mod robust;
mod shaders;
mod sharing;
mod texels;

pub use shaders::{BAKED_SHADERS, shader_sources};

use mgpipe_backend::{Backend, Disabled, Failure, Result, Slots};
use mgpipe_core::{
    Format,
    capabilities::{Features, FormatUsage},
    kind,
    resource::TextureShape,
};

bitflags::bitflags! {
    /// The transfers that are offered to the back end. `MGPIPE_DISABLE` takes these names.
    #[derive(Clone, Copy)]
    struct Direct: u8 {
        const DIRECT_BLIT = 1;
        const DIRECT_MASKED_CLEAR = 1 << 1;
        const DIRECT_COPY = 1 << 2;
        const DIRECT_MIPMAPS = 1 << 3;
        const DIRECT_READ = 1 << 4;
        const DIRECT_DEPTH_WRITE = 1 << 5;
        const DIRECT_BUFFER_COPY = 1 << 6;
    }
}

/// A back end that can do every transfer.
pub struct Fallback {
    inner: Box<dyn Backend>,
    direct: Direct,
    shapes: Slots<kind::Texture, TextureShape>,
    own: objects::Own,
    surfaces: present::Surfaces,
    /// Whether this layer has drawn since the server last did, so that the server's dirty bits say too little.
    has_drawn: bool,
}

impl Fallback {
    /// Wraps `inner`. The names in `disabled` that start with `direct_` force a fallback; `direct_transfers` forces all.
    pub fn new(inner: Box<dyn Backend>, disabled: &Disabled) -> Self {
        let is_kept = |name| !disabled.names(name) && !disabled.names("direct_transfers");
        let direct = Direct::all().iter_names().filter(|&(name, _)| is_kept(name)).map(|(_, flag)| flag).collect();
        Self {
            inner,
            direct,
            shapes: Slots::default(),
            own: objects::Own::default(),
            surfaces: present::Surfaces::default(),
            has_drawn: false,
        }
    }

    /// Offers a transfer to the back end, and says whether that has done it.
    fn try_direct(&mut self, kind: Direct, transfer: impl FnOnce(&mut dyn Backend) -> Result) -> Result<bool> {
        if !self.direct.contains(kind) {
            return Ok(false);
        }
        match transfer(&mut *self.inner) {
            Err(Failure::Unsupported(_)) => Ok(false),
            outcome => outcome.map(|()| true),
        }
    }

    fn count(&mut self, name: &'static str) {
        self.inner.counters().add(name, 1);
    }

    fn has(&self, features: Features) -> bool {
        self.inner.capabilities().has(features)
    }

    fn supports(&self, format: Format, usage: FormatUsage) -> bool {
        self.inner.capabilities().supports(format, usage)
    }

    fn need(&self, format: Format, usage: FormatUsage) -> Result {
        let lack = || Failure::unsupported(format!("the device lacks {usage:?} for {format:?}"));
        self.supports(format, usage).then_some(()).ok_or_else(lack)
    }
}
