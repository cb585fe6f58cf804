//! One of a window's buffers: the server writes it, and the window system reads it.

use super::{Error, Frame, NativeBuffer, Output, frame::Request};
use mgpipe_core::{
    Format, Handle, calls,
    capabilities::Features,
    kind,
    limits::{BLOB_ALIGNMENT, BUFFER_BYTES},
    resource::Rotation,
};
use mgpipe_gl::{Connection, Device, Fence};
use mgpipe_pipe::WaitReason;
use mgpipe_transport::os::{Os, Segment};
use std::{any::Any, sync::Arc};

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

    /// What another process maps it by: see [`Segment::handle`].
    pub fn handle(&self) -> &dyn Any {
        self.segment.handle()
    }
}

pub(super) struct Buffer {
    pub native: Box<dyn NativeBuffer>,
    pub size: [u32; 2],
    format: Format,
    memory: FrameMemory,
    /// The server's name for it, unless the server cannot reach it.
    surface: Option<Handle<kind::Surface>>,
}

/// How a frame comes to be in its buffer.
pub(super) enum Arrival {
    /// The server has written it once the next flush has finished.
    Written,
    /// It comes back over the link, still to be turned.
    Returned(Request, Rotation),
}

impl Buffer {
    pub fn new(os: &dyn Os, device: &Device, output: &Arc<dyn Output>, size: [u32; 2]) -> Result<Self, Error> {
        let (memory, format) = (FrameMemory::new(os, size).ok_or(Error::OutOfMemory)?, output.format());
        let native = Arc::clone(output).wrap_memory(&memory)?;
        let surface = device.capabilities.has(Features::SHARED_SURFACES).then(|| share(device, &memory, format));
        Ok(Self { native, size, format, memory, surface: surface.flatten() })
    }

    /// Has the server put `texture` here. Once turned, it has the buffer's size.
    pub fn request(
        &self,
        device: &Device,
        connection: &mut Connection,
        texture: Handle<kind::Texture>,
        rotation: Rotation,
    ) -> Arrival {
        // The server counts those of its own surfaces. A returned frame is read, sent, and put in its buffer.
        let copies = u64::from(self.native.is_copied()) + if self.surface.is_some() { 0 } else { 3 };
        connection.pipe.count("frame_copies", copies);
        let Some(surface) = self.surface else {
            return Arrival::Returned(Request::send(device, connection, texture, rotation.turn(self.size)), rotation);
        };
        connection.pipe.present(&calls::Present { surface, texture, rotation, ..Default::default() });
        Arrival::Written
    }

    /// Waits for the frame that `fence` follows, and says whether it has come.
    pub fn receive(&self, device: &Device, arrival: Arrival, fence: Fence) -> bool {
        match arrival {
            Arrival::Written => device.wait_for(fence, WaitReason::Present, None) && !device.inbox.is_lost(),
            Arrival::Returned(request, rotation) => {
                request.receive(device).map(|frame| self.fill(&frame.rotated(rotation))).is_some()
            }
        }
    }

    fn fill(&self, frame: &Frame) {
        // SAFETY: the segment keeps the bytes mapped, and a buffer has one frame on its way at a time.
        let pixels = unsafe { &mut self.memory.segment.memory().as_mut()[..self.memory.length()] };
        pixels.copy_from_slice(frame.bytes());
        mgpipe_pixels::flip_frame(pixels, self.memory.row_bytes(), self.format == Format::Bgra8Unorm);
    }

    /// Ends the server's use of it. This is no `Drop`, since only the program's threads take the connection's lock.
    pub fn destroy(&self, device: &Device) {
        if let Some(surface) = self.surface {
            let mut connection = device.lock();
            connection.pipe.destroy_surface(&calls::DestroySurface { surface });
            connection.handles.release(surface);
        }
    }
}

impl Arrival {
    /// Whether receiving the frame that `fence` follows would not wait.
    pub fn is_complete(&self, device: &Device, fence: Fence) -> bool {
        match self {
            Self::Written => device.has_passed(fence),
            Self::Returned(request, _) => request.has_arrived(device),
        }
    }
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
