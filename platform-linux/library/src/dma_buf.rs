//! A dma-buf's own fences, through which a compositor and a device wait for one another.

use mgpipe_posix::{Descriptor, retried};
use std::{
    io,
    os::fd::{AsRawFd, BorrowedFd, RawFd},
    time::Duration,
};

/// `DRM_FORMAT_ARGB8888` and `DRM_FORMAT_XRGB8888`. Blue is the first byte of both.
pub const TRANSLUCENT_FORMAT: u32 = u32::from_le_bytes(*b"AR24");
pub const OPAQUE_FORMAT: u32 = u32::from_le_bytes(*b"XR24");

/// `struct dma_buf_import_sync_file`.
#[repr(C)]
struct ImportSyncFile {
    flags: u32,
    descriptor: RawFd,
}

const IMPORT_SYNC_FILE: libc::Ioctl = libc::_IOW::<ImportSyncFile>(b'b' as u32, 3);
/// `DMA_BUF_SYNC_WRITE`.
const WRITE: u32 = 2;

pub struct Fences(Descriptor);

impl Fences {
    pub fn of(dma_buf: BorrowedFd<'_>) -> io::Result<Self> {
        Ok(Self(dma_buf.try_clone_to_owned()?.into()))
    }

    /// Makes readers wait for a sync file, and says whether the kernel could. Linux 6.0 was the first that can.
    pub fn add_writer(&self, fence: BorrowedFd<'_>) -> bool {
        let request = ImportSyncFile { flags: WRITE, descriptor: fence.as_raw_fd() };
        // SAFETY: the request has the type that its number says.
        self.0.number().and_then(|own| retried(|| unsafe { libc::ioctl(own, IMPORT_SYNC_FILE, &request) })).is_ok()
    }

    /// Whether a device has yet to finish with the buffer. A compositor may let go of one that its GPU still reads.
    pub fn are_pending(&self) -> bool {
        self.0.number().is_ok_and(|own| !is_ready(own, libc::POLLOUT, Duration::ZERO))
    }
}

/// Waits up to `timeout` for these events, or for an error. A signal only shortens the wait.
pub fn is_ready(descriptor: RawFd, events: i16, timeout: Duration) -> bool {
    let mut request = libc::pollfd { fd: descriptor, events, revents: 0 };
    // SAFETY: the call is given one valid request.
    unsafe { libc::poll(&mut request, 1, timeout.as_micros().div_ceil(1000) as i32) > 0 }
}
