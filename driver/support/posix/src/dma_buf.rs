//! A dma-buf's own fences, through which its users wait for one another.

use crate::{Descriptor, retried};
use std::{
    io,
    os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd},
    time::Duration,
};

/// `struct dma_buf_export_sync_file` and `struct dma_buf_import_sync_file`.
#[repr(C)]
struct SyncFileRequest {
    access: Access,
    descriptor: RawFd,
}

const EXPORT_SYNC_FILE: libc::Ioctl = libc::_IOWR::<SyncFileRequest>(b'b' as u32, 2);
const IMPORT_SYNC_FILE: libc::Ioctl = libc::_IOW::<SyncFileRequest>(b'b' as u32, 3);

/// What a device does to a buffer. A reader waits for the writers before it, and a writer for everyone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u32)]
pub enum Access {
    /// `DMA_BUF_SYNC_READ`.
    Read = 1,
    /// `DMA_BUF_SYNC_WRITE`.
    Write = 2,
}

/// The fences of one dma-buf. Linux 6.0 was the first that can turn them into sync files, and back.
#[derive(Debug)]
pub struct Fences(Descriptor);

impl Fences {
    /// It keeps a descriptor of its own.
    pub fn of(dma_buf: BorrowedFd<'_>) -> io::Result<Self> {
        Ok(Self(dma_buf.try_clone_to_owned()?.into()))
    }

    /// Adds the sync file of an access, and says whether the kernel could.
    pub fn add(&self, access: Access, fence: BorrowedFd<'_>) -> bool {
        self.ask(IMPORT_SYNC_FILE, &mut SyncFileRequest { access, descriptor: fence.as_raw_fd() })
    }

    /// A sync file for all that an access must wait for, if the kernel can give one.
    pub fn before(&self, access: Access) -> Option<OwnedFd> {
        let mut request = SyncFileRequest { access, descriptor: -1 };
        let is_given = self.ask(EXPORT_SYNC_FILE, &mut request) && request.descriptor >= 0;
        // SAFETY: the kernel has just opened it.
        is_given.then(|| unsafe { OwnedFd::from_raw_fd(request.descriptor) })
    }

    /// Waits up to `timeout` for all that an access must wait for, and says whether that has finished.
    pub fn allow(&self, access: Access, timeout: Duration) -> bool {
        let events = if access == Access::Write { libc::POLLOUT } else { libc::POLLIN };
        self.0.number().ok().is_none_or(|own| is_ready(own, events, timeout))
    }

    /// Whether a device has yet to finish with the buffer. A compositor may let go of one that its GPU still reads.
    pub fn is_busy(&self) -> bool {
        !self.allow(Access::Write, Duration::ZERO)
    }

    fn ask(&self, command: libc::Ioctl, request: &mut SyncFileRequest) -> bool {
        // SAFETY: the request has the type that both commands' numbers say.
        self.0.number().and_then(|own| retried(|| unsafe { libc::ioctl(own, command, &raw mut *request) })).is_ok()
    }
}

/// Waits up to `timeout` for a sync file to be signalled, or for a socket to have bytes. A signal only shortens the wait.
pub fn is_readable(descriptor: BorrowedFd<'_>, timeout: Duration) -> bool {
    is_ready(descriptor.as_raw_fd(), libc::POLLIN, timeout)
}

fn is_ready(descriptor: RawFd, events: i16, timeout: Duration) -> bool {
    let mut request = libc::pollfd { fd: descriptor, events, revents: 0 };
    // SAFETY: the call is given one valid request.
    unsafe { libc::poll(&mut request, 1, timeout.as_micros().div_ceil(1000).try_into().unwrap_or(-1)) > 0 }
}
