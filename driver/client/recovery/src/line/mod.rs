//! The sending end of the link to one server, with what only that server has: serials, blobs and staging memory.

mod blobs;
mod loans;
mod saving;

use std::any::Any;
use std::collections::HashSet;
use std::sync::Arc;

use mgpipe_core::calls::*;
use mgpipe_core::capabilities::Features;
use mgpipe_core::catalogue::Wait;
use mgpipe_core::record::TailOf;
use mgpipe_core::{Handle, kind};
use mgpipe_pipe::{Link, Pipe, SCRATCH_TEXTURE_SLOT};

use crate::server::{Listener, Server};
pub use blobs::Blobs;
use loans::Lender;
pub use loans::Loan;

pub struct Line {
    pub pipe: Box<dyn Pipe>,
    pub server: Arc<Server>,
    pub features: Features,
    /// The latest batch that it is known to have finished again.
    pub replayed: u64,
    serial: u64,
    scratches: u32,
    blobs: Arc<Blobs>,
    /// The surfaces that this server has, and the buffers whose mirrors it has.
    surfaces: HashSet<Handle<kind::Surface>>,
    mirrors: HashSet<Handle<kind::Buffer>>,
    lender: Lender,
}

impl Line {
    /// `listener` is the relay of the link's inbox.
    pub fn new(link: Link, listener: Arc<Listener>, blobs: Arc<Blobs>) -> Self {
        Self {
            pipe: link.pipe,
            server: Arc::new(Server { inbox: link.inbox, waiter: link.waiter, listener }),
            features: link.device.capabilities.features,
            replayed: 0,
            serial: 0,
            scratches: 0,
            blobs,
            surfaces: HashSet::new(),
            mirrors: HashSet::new(),
            lender: Lender::new(),
        }
    }

    /// Submits all work, which includes `batch` and the program's flush `serial`. Gives this server's own serial.
    pub fn flush(&mut self, batch: u64, serial: u64) -> u64 {
        self.serial += 1;
        self.server.listener.expect_flush(self.serial, batch, serial);
        self.pipe.flush(&Flush { serial: self.serial });
        self.serial
    }

    /// Lends `work` a texture of our own.
    pub fn with_scratch(
        &mut self,
        shape: mgpipe_core::resource::TextureShape,
        work: impl FnOnce(&mut Self, Handle<kind::Texture>),
    ) {
        self.scratches += 1;
        let texture = Handle::new(SCRATCH_TEXTURE_SLOT, self.scratches);
        self.pipe.create_texture(&CreateTexture { texture, shape });
        work(self, texture);
        self.pipe.destroy_texture(&DestroyTexture { texture });
    }
}

/// Gives a server calls that were first made to another.
pub struct Replay<'a> {
    pub line: &'a mut Line,
    /// Whether the program has had what they write to its memory.
    pub is_finished: bool,
    /// Whether the program still waits for the answer to the read among them.
    pub asks: bool,
}

impl Sink for Replay<'_> {
    fn send<C: Call>(&mut self, call: &C, tail: TailOf<'_, C>) {
        let (any, line): (&dyn Any, _) = (call, &mut *self.line);
        let writes_memory = any.is::<Present>() || any.is::<StoreMirror>();
        if writes_memory && self.is_finished || C::INFO.wait == Wait::Reply && !self.asks {
        } else if let Some(call) = any.downcast_ref() {
            line.present(call);
        } else if let Some(call) = any.downcast_ref() {
            line.store_mirror(call);
        } else if let Some(call) = any.downcast_ref() {
            line.destroy_surface(call);
        } else if let Some(call) = any.downcast_ref() {
            line.destroy_buffer(call);
        } else {
            call.deliver(tail, &mut *line.pipe);
        }
    }
}
