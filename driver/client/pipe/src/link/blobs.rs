//! Making blobs, and handing them to the server.

use std::sync::Arc;

use mgpipe_core::limits::BLOB_ALIGNMENT;
use mgpipe_transport::control;
use mgpipe_transport::os::{Handle, Os, Segment};
use mgpipe_transport::plane::{blobs::BlobQueue, packet::Wire};

use crate::SharedBlock;

/// The most that a client keeps mapped. Some devices allow only 4,096 allocations of all kinds.
const LIVE: usize = 1024;

/// How a client's blobs reach the server.
pub enum Way {
    Queue(BlobQueue),
    Wire(Arc<Wire>),
}

/// A client's source of blobs.
pub struct Blobs {
    way: Way,
    /// Each live blob holds a clone.
    live: Arc<()>,
}

impl Blobs {
    pub fn new(way: Way) -> Self {
        Self { way, live: Arc::default() }
    }

    /// Hands over a blob that the caller has made.
    pub fn hand_over(&self, blob: &Arc<dyn Segment>) -> bool {
        match &self.way {
            Way::Queue(queue) => queue.push(blob.clone()).is_some(),
            Way::Wire(wire) => {
                wire.send(&control::Blob { length: blob.memory().len() as u32 }, Some(blob.handle())).is_ok()
            }
        }
    }

    /// Hands over a dma-buf, a fence or opaque memory.
    pub fn hand_over_descriptor(&self, descriptor: Handle) -> bool {
        match &self.way {
            Way::Queue(queue) => queue.push_descriptor(descriptor).is_some(),
            Way::Wire(wire) => wire.send(&control::Descriptor::default(), Some(&*descriptor)).is_ok(),
        }
    }

    /// Makes a blob of at least `size` bytes, and hands it over.
    pub fn share(&self, os: &dyn Os, size: u32) -> Option<SharedBlock> {
        let length = (size as usize).next_multiple_of(BLOB_ALIGNMENT);
        let mut segment = (Arc::strong_count(&self.live) <= LIVE).then(|| os.create_blob(length))?.ok()?;
        if let Way::Wire(wire) = &self.way {
            wire.send(&control::Blob { length: length as u32 }, Some(segment.handle())).ok()?;
        }
        segment.close_handle();
        let segment = Arc::<dyn Segment>::from(segment);
        if let Way::Queue(queue) = &self.way {
            queue.push(segment.clone())?;
        }
        // SAFETY: a segment's memory lasts as long as it does.
        Some(unsafe { SharedBlock::new(segment.memory(), Arc::new((segment, self.live.clone()))) })
    }
}
