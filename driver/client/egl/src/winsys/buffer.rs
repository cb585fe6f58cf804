//! One of a window's buffers: the server writes it, and the window system reads it.

use super::{DmaBuf, DmaBufNeeds, Error, Frame, NativeBuffer, Output, frame::Request};
use mgpipe_core::{
    Format, Handle, calls,
    capabilities::Features,
    kind,
    limits::{BLOB_ALIGNMENT, BUFFER_BYTES},
    resource::Rotation,
};
use mgpipe_gl::{Connection, Device, Fence};
use mgpipe_pipe::{PendingReply, WaitReason};
use mgpipe_transport::os::{Os, Segment};
use std::{
    any::Any,
    os::fd::AsFd,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

const PIXEL_BYTES: usize = 4;

/// Shared memory that holds a frame: the top row first, with nothing between rows.
#[derive(Clone)]
pub struct FrameMemory {
    segment: Arc<dyn Segment>,
    size: [u32; 2],
}

impl FrameMemory {
    fn new(os: &dyn Os, size @ [width, height]: [u32; 2]) -> Option<Self> {
        let bytes =
            width.checked_mul(height)?.checked_mul(PIXEL_BYTES as u32).filter(|&bytes| bytes <= BUFFER_BYTES)?;
        let length = (bytes as usize).next_multiple_of(BLOB_ALIGNMENT);
        let segment = os.create_blob(length).or_else(|_| os.create_segment("mgpipe-frame", length)).ok()?;
        Some(Self { segment: segment.into(), size })
    }

    /// The frame's width and height.
    pub fn size(&self) -> [u32; 2] {
        self.size
    }

    pub fn row_bytes(&self) -> usize {
        PIXEL_BYTES * self.size[0] as usize
    }

    fn length(&self) -> usize {
        self.row_bytes() * self.size[1] as usize
    }

    /// The pixels. They stay as they are while their buffer is being shown.
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the segment keeps them mapped, and nothing writes a buffer between its frame's arrival and its showing.
        unsafe { &self.segment.memory().as_ref()[..self.length()] }
    }

    fn fill(&self, frame: &Frame, format: Format) {
        // SAFETY: the segment keeps the bytes mapped, and a buffer has one frame on its way at a time.
        let pixels = unsafe { &mut self.segment.memory().as_mut()[..self.length()] };
        pixels.copy_from_slice(frame.bytes());
        mgpipe_pixels::flip_frame(pixels, self.row_bytes(), format == Format::Bgra8Unorm);
    }

    /// What another process maps it by: see [`Segment::handle`].
    pub fn handle(&self) -> &dyn Any {
        self.segment.handle()
    }
}

pub(super) struct Buffer {
    pub native: Box<dyn NativeBuffer>,
    pub size: [u32; 2],
    backing: Backing,
}

enum Backing {
    /// The server writes it: a dma-buf, or shared memory.
    Surface {
        surface: Handle<kind::Surface>,
        /// Whether the window system can be given it with a fence, before the device has finished.
        takes_fences: AtomicBool,
    },
    /// The server cannot reach it.
    Private(FrameMemory, Format),
}

/// How a frame comes to be in its buffer.
pub(super) enum Arrival {
    /// The server has written it once the next flush has finished.
    Written,
    /// The same, and a sync file for that comes as soon as the work has been submitted.
    Fenced(PendingReply),
    /// It comes back over the link, still to be turned.
    Returned(Request, Rotation),
}

impl Buffer {
    pub fn in_memory(os: &dyn Os, device: &Device, output: &Arc<dyn Output>, size: [u32; 2]) -> Result<Self, Error> {
        let (memory, format) = (FrameMemory::new(os, size).ok_or(Error::OutOfMemory)?, output.format());
        let native = Arc::clone(output).wrap_memory(&memory)?;
        let backing = match device.capabilities.has(Features::SHARED_SURFACES).then(|| share(device, &memory, format)) {
            Some(Some(surface)) => Backing::Surface { surface, takes_fences: false.into() },
            _ => Backing::Private(memory, format),
        };
        Ok(Self { native, size, backing })
    }

    /// The best dma-buf that the device can make and the window system takes, if there is any.
    pub fn exported(device: &Device, output: &Arc<dyn Output>, size: [u32; 2], needs: &DmaBufNeeds) -> Option<Self> {
        needs.tranches.iter().find_map(|modifiers| {
            let surface = device.lock().handles.mint()?;
            let buffer =
                DmaBuf::export(device, surface, (size, output.format()), needs, modifiers).and_then(|dma_buf| {
                    let backing = Backing::Surface { surface, takes_fences: dma_buf.layout.heeds_fences.into() };
                    Some(Self { native: Arc::clone(output).wrap_dma_buf(&dma_buf)?, size, backing })
                });
            if buffer.is_none() {
                destroy_surface(device, surface);
            }
            buffer
        })
    }

    /// Has the server put `texture` here. Once turned, it has the buffer's size.
    pub fn request(
        &self,
        device: &Device,
        connection: &mut Connection,
        texture: Handle<kind::Texture>,
        rotation: Rotation,
    ) -> Arrival {
        // One puts it in its buffer. The server's counts come too late to belong to their frames.
        connection.pipe.count("frame_copies", 1 + u64::from(self.native.is_copied()));
        let Backing::Surface { surface, takes_fences } = &self.backing else {
            // Before that, it is read and sent.
            connection.pipe.count("frame_copies", 2);
            return Arrival::Returned(Request::send(device, connection, texture, rotation.turn(self.size)), rotation);
        };
        connection.pipe.present(&calls::Present { surface: *surface, texture, rotation, ..Default::default() });
        if !takes_fences.load(Ordering::Relaxed) {
            return Arrival::Written;
        }
        Arrival::Fenced(connection.request_sync_file())
    }

    /// Waits until the frame that `fence` follows can be shown, and says whether it can.
    pub fn receive(&self, device: &Device, arrival: Arrival, fence: Fence) -> bool {
        let is_written = || device.wait_for(fence, WaitReason::Present, None) && !device.inbox.is_lost();
        match (arrival, &self.backing) {
            (Arrival::Fenced(reply), Backing::Surface { takes_fences, .. }) => {
                let Some((_, file)) = device.receive_descriptor(reply, WaitReason::Present) else {
                    return is_written();
                };
                let is_added = self.native.add_fence(file.as_fd());
                takes_fences.store(is_added, Ordering::Relaxed);
                is_added || is_written()
            }
            (Arrival::Returned(request, rotation), Backing::Private(memory, format)) => {
                request.receive(device).map(|frame| memory.fill(&frame.rotated(rotation), *format)).is_some()
            }
            _ => is_written(),
        }
    }

    /// Ends the server's use of it. This is no `Drop`, since only the program's threads take the connection's lock.
    pub fn destroy(&self, device: &Device) {
        if let Backing::Surface { surface, .. } = self.backing {
            destroy_surface(device, surface);
        }
    }
}

impl Arrival {
    /// Whether the frame that `fence` follows is there to be received.
    pub fn is_complete(&self, device: &Device, fence: Fence) -> bool {
        match self {
            Self::Written | Self::Fenced(_) => device.has_passed(fence),
            Self::Returned(request, _) => request.has_arrived(device),
        }
    }
}

fn destroy_surface(device: &Device, surface: Handle<kind::Surface>) {
    let mut connection = device.lock();
    connection.pipe.destroy_surface(&calls::DestroySurface { surface });
    connection.handles.release(surface);
}

/// Hands `memory` to the server as a surface, if the link can.
fn share(device: &Device, memory: &FrameMemory, format: Format) -> Option<Handle<kind::Surface>> {
    let mut connection = device.lock();
    let surface = connection.handles.mint()?;
    if !connection.pipe.hand_over(&memory.segment) {
        connection.handles.release(surface);
        return None;
    }
    connection.pipe.import_surface(&calls::ImportSurface { surface, size: memory.size, format, ..Default::default() });
    Some(surface)
}
