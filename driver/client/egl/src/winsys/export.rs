//! Buffers in the device's own memory, which the server exports as dma-bufs.

use mgpipe_core::{Format, Handle, calls, kind, limits::MODIFIERS, resource::ImageLayout};
use mgpipe_gl::Device;
use mgpipe_pipe::WaitReason;
use std::{os::fd::OwnedFd, sync::Arc};

/// The dma-bufs that a window system takes for a window.
#[derive(Debug, PartialEq, Eq)]
pub struct DmaBufNeeds {
    /// The number of a device node of the GPU that reads them, or 0 if that is unknown.
    device: u64,
    /// Sets of format modifiers, the best first.
    pub(super) tranches: Vec<Vec<u64>>,
}

impl DmaBufNeeds {
    /// `None` if there is no modifier at all.
    pub fn new(device: u64, mut tranches: Vec<Vec<u64>>) -> Option<Arc<Self>> {
        tranches.retain(|modifiers| !modifiers.is_empty());
        tranches.iter_mut().for_each(|modifiers| modifiers.truncate(MODIFIERS));
        (!tranches.is_empty()).then(|| Arc::new(Self { device, tranches }))
    }
}

/// A frame's memory, with the top row first.
pub struct DmaBuf {
    /// It holds every plane.
    pub descriptor: OwnedFd,
    pub size: [u32; 2],
    pub layout: ImageLayout,
}

impl DmaBuf {
    /// Has the server make `surface` with one of `modifiers`. The handle is in use afterwards, even if it could not.
    pub(super) fn export(
        device: &Device,
        surface: Handle<kind::Surface>,
        (size, format): ([u32; 2], Format),
        needs: &DmaBufNeeds,
        modifiers: &[u64],
    ) -> Option<Self> {
        let reply = device.inbox.expect_reply_and_handle(size_of::<ImageLayout>());
        let call = calls::ExportSurface {
            surface,
            device: needs.device,
            size,
            reply: reply.slot(),
            format,
            ..Default::default()
        };
        device.lock().pipe.export_surface(&call, modifiers);
        let (bytes, descriptor) = device.receive_descriptor(reply, WaitReason::RoundTrip)?;
        // A compositor ends the program's connection for a modifier that it did not offer.
        let layout = ImageLayout::read(&bytes).filter(|layout| modifiers.contains(&layout.modifier))?;
        Some(Self { descriptor, size, layout })
    }
}
