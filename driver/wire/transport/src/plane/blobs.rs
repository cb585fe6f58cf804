//! Blobs: memory that becomes a buffer or a surface. Each travels beside the ring, ahead of the record that imports it.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, SyncSender};

use mgpipe_core::limits::BUFFER_BYTES;

use super::packet::{PacketError, PacketReader};
use crate::control;
use crate::os::{Os, Segment};

/// The most that a client may have handed over, and the server not yet imported.
pub const PENDING: usize = 256;

/// The way in to a server, for blobs that are mapped in its process.
pub struct BlobQueue(SyncSender<Arc<dyn Segment>>);

impl BlobQueue {
    /// The queue, and the end that the server takes from.
    pub fn open() -> (Self, Receiver<Arc<dyn Segment>>) {
        let (queue, arrivals) = mpsc::sync_channel(PENDING);
        (Self(queue), arrivals)
    }

    /// Adds a blob, unless the queue is full or its server has gone.
    pub fn push(&self, blob: Arc<dyn Segment>) -> Option<()> {
        self.0.try_send(blob).ok()
    }

    /// Reads a client's channel until it hangs up, or hands over what it may not.
    pub fn receive(&self, os: &dyn Os, reader: &mut PacketReader) -> Result<(), PacketError> {
        loop {
            let Some(control::Blob { length }) = reader.next(None)?.message()? else { continue };
            let handle = reader.handles.pop().filter(|_| length <= BUFFER_BYTES);
            let handle = handle.ok_or(PacketError::Malformed("its blob is missing or too long"))?;
            let mut segment = os.map_blob(handle, length as usize)?;
            segment.close_handle();
            self.push(segment.into()).ok_or(PacketError::Malformed("its blob is one too many"))?;
        }
    }
}
