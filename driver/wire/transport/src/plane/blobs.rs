//! Blobs, which are memory that becomes a buffer or a surface, and the descriptors of what other processes share.
//!
//! Each travels beside the ring, ahead of the record that takes it.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, SyncSender};

use mgpipe_core::limits::BUFFER_BYTES;

use super::packet::{PacketError, PacketReader};
use crate::control;
use crate::os::{Handle, Os, Segment};

/// The most that a client may have handed over, and the server not yet imported.
pub const PENDING: usize = 256;

/// The way in to a server, for blobs that are mapped in its process and descriptors that are open there.
pub struct BlobQueue {
    blobs: SyncSender<Arc<dyn Segment>>,
    descriptors: SyncSender<Handle>,
}

/// The end of a [`BlobQueue`] that the server takes from.
pub struct Arrivals {
    pub blobs: Receiver<Arc<dyn Segment>>,
    pub descriptors: Receiver<Handle>,
}

impl BlobQueue {
    pub fn open() -> (Self, Arrivals) {
        let (blobs, descriptors) = (mpsc::sync_channel(PENDING), mpsc::sync_channel(PENDING));
        (Self { blobs: blobs.0, descriptors: descriptors.0 }, Arrivals { blobs: blobs.1, descriptors: descriptors.1 })
    }

    /// Adds a blob, unless the queue is full or its server has gone.
    pub fn push(&self, blob: Arc<dyn Segment>) -> Option<()> {
        self.blobs.try_send(blob).ok()
    }

    /// The same for a descriptor.
    pub fn push_descriptor(&self, descriptor: Handle) -> Option<()> {
        self.descriptors.try_send(descriptor).ok()
    }

    /// Reads a client's channel until it hangs up, or hands over what it may not.
    pub fn receive(&self, os: &dyn Os, reader: &mut PacketReader) -> Result<(), PacketError> {
        loop {
            let packet = reader.next(None)?;
            let (blob, descriptor) = (packet.message()?, packet.message::<control::Descriptor>()?);
            if let Some(control::Blob { length }) = blob {
                let handle = reader.handles.pop().filter(|_| length <= BUFFER_BYTES);
                let handle = handle.ok_or(PacketError::Malformed("its blob is missing or too long"))?;
                let mut segment = os.map_blob(handle, length as usize)?;
                segment.close_handle();
                self.push(segment.into()).ok_or(PacketError::Malformed("its blob is one too many"))?;
            } else if descriptor.is_some() {
                let handle = reader.handles.pop().ok_or(PacketError::Malformed("its descriptor is missing"))?;
                self.push_descriptor(handle).ok_or(PacketError::Malformed("its descriptor is one too many"))?;
            }
        }
    }
}
