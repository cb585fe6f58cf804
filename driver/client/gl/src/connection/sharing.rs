//! The textures that lie in dma-bufs, and the wait that they add to a flush.
//!
//! A program flushes, and then tells another process to use the dma-buf. The fence for its work must be on that by then,
//! so while any is shared a flush lasts until the server has submitted it.

use std::collections::HashMap;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use mgpipe_core::resource::ImageLayout;
use mgpipe_core::{Format, Handle, calls, kind};
use mgpipe_pipe::{PendingReply, WaitReason};

use super::{Connection, Device};

/// One image in a dma-buf.
#[derive(Debug)]
pub struct DmaBufImage {
    /// It holds every plane of the layout.
    pub descriptor: OwnedFd,
    pub layout: ImageLayout,
    pub size: [u32; 2],
    pub format: Format,
}

pub(crate) type DmaBufs = HashMap<Handle<kind::Texture>, Arc<DmaBufImage>>;

impl Connection {
    /// Notes that a texture lies in a dma-buf, from now until it is destroyed.
    pub(crate) fn add_dma_buf(&mut self, device: &Device, texture: Handle<kind::Texture>, image: Arc<DmaBufImage>) {
        self.dma_bufs.insert(texture, image);
        device.is_sharing.store(true, Ordering::Relaxed);
    }

    /// Asks for a sync file for all that has been sent. Whether or not there is one, the answer follows its submission.
    pub fn request_sync_file(&mut self) -> PendingReply {
        let reply = self.inbox.expect_reply_and_handle(0);
        self.pipe.export_fence(&calls::ExportFence { reply: reply.slot() });
        reply
    }

    /// After a flush, the answer to wait for, if the work may have used a dma-buf.
    pub(crate) fn request_submission(&mut self, device: &Device) -> Option<PendingReply> {
        device.is_sharing.swap(!self.dma_bufs.is_empty(), Ordering::Relaxed).then(|| self.request_sync_file())
    }
}

impl Device {
    /// Whether a flush must now wait for the server.
    pub fn is_sharing(&self) -> bool {
        self.is_sharing.load(Ordering::Relaxed)
    }

    /// Waits for a reply that comes with a descriptor.
    pub fn receive_descriptor(&self, reply: PendingReply, reason: WaitReason) -> Option<(Vec<u8>, OwnedFd)> {
        self.waiter.wait(reason, None, &|| self.inbox.is_answered(&reply));
        let (bytes, handle) = self.inbox.take_reply_and_handle(reply)?;
        Some((bytes, *handle?.downcast().ok()?))
    }

    /// Waits for a reply that has only bytes.
    pub(crate) fn receive(&self, reply: PendingReply) -> Option<Vec<u8>> {
        self.waiter.wait(WaitReason::RoundTrip, None, &|| self.inbox.is_answered(&reply));
        self.inbox.take_reply(reply)
    }
}
