//! Blobs: memory that becomes a buffer's storage. Each travels beside the ring, ahead of the record that imports it.

use std::sync::Arc;
use std::sync::mpsc::{self, SyncSender};
use std::time::Duration;

use mgpipe_core::limits::{BLOB_ALIGNMENT, BUFFER_BYTES};
use mgpipe_pipe::SharedBlock;
use mgpipe_server::{Blob, Server};

use super::packet::{PacketError, PacketReader, Wire};
use crate::control;
use crate::os::{Os, Segment};

/// The most that a client may have handed over, and the server not yet imported.
pub const PENDING: usize = 256;
/// The most that a client keeps mapped. Some devices allow only 4,096 allocations of all kinds.
const LIVE: usize = 1024;
/// A blob is sent before its record, so this only bounds the wait for a client that sends none.
const ARRIVAL_LIMIT: Duration = Duration::from_secs(5);

/// The way in to a server, for blobs that are mapped in its process.
pub struct Hatch(SyncSender<Arc<dyn Segment>>);

impl Hatch {
    pub fn open(server: &mut Server) -> Self {
        let (hatch, arrivals) = mpsc::sync_channel::<Arc<dyn Segment>>(PENDING);
        server.accept_blobs(Box::new(move || {
            let segment = arrivals.recv_timeout(ARRIVAL_LIMIT).ok()?;
            // SAFETY: a segment's memory and hardware buffer last as long as it does.
            Some(unsafe { Blob::new(segment.memory(), segment.hardware_buffer(), Arc::new(segment)) })
        }));
        Self(hatch)
    }

    /// Reads a client's channel until it hangs up, or hands over what it may not.
    pub fn receive(&self, os: &dyn Os, reader: &mut PacketReader) -> Result<(), PacketError> {
        loop {
            let Some(control::Blob { length }) = reader.next(None)?.message()? else { continue };
            let handle = reader.handles.pop().filter(|_| length <= BUFFER_BYTES);
            let handle = handle.ok_or(PacketError::Malformed("its blob is missing or too long"))?;
            let mut segment = os.map_blob(handle, length as usize)?;
            segment.close_handle();
            self.0.try_send(segment.into()).or(Err(PacketError::Malformed("its blob is one too many")))?;
        }
    }
}

/// How a client's blobs reach the server.
pub enum Way {
    Hatch(Hatch),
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

    /// Makes a blob of at least `size` bytes, and hands it over.
    pub fn share(&self, os: &dyn Os, size: u32) -> Option<SharedBlock> {
        let length = (size as usize).next_multiple_of(BLOB_ALIGNMENT);
        let mut segment = (Arc::strong_count(&self.live) <= LIVE).then(|| os.create_blob(length))?.ok()?;
        if let Way::Wire(wire) = &self.way {
            wire.send(&control::Blob { length: length as u32 }, Some(&*segment)).ok()?;
        }
        segment.close_handle();
        let segment = Arc::<dyn Segment>::from(segment);
        if let Way::Hatch(hatch) = &self.way {
            hatch.0.try_send(segment.clone()).ok()?;
        }
        // SAFETY: a segment's memory lasts as long as it does.
        Some(unsafe { SharedBlock::new(segment.memory(), Arc::new((segment, self.live.clone()))) })
    }
}
