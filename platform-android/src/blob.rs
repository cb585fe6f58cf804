//! Blobs, which on Android are hardware buffers.
//!
//! Android sends one only by writing its own message to a socket. So each gets a socket pair to itself, and the end
//! that holds the message crosses the link as any other descriptor does.

use crate::ndk::{HardwareBuffer, Ndk};
use mgpipe_posix::Descriptor;
use mgpipe_transport::os::Segment;
use std::{
    any::Any,
    ffi::c_void,
    io,
    os::{
        fd::{AsFd, OwnedFd},
        unix::net::UnixStream,
    },
    ptr::NonNull,
};

struct Blob {
    buffer: HardwareBuffer,
    envelope: Option<Descriptor>,
}

pub fn create(ndk: Ndk, size: usize) -> io::Result<Box<dyn Segment>> {
    let (buffer, (near, far)) = (HardwareBuffer::allocate(ndk, size)?, UnixStream::pair()?);
    // SAFETY: the bytes are mapped, and nothing else knows of them yet. Android does not promise that they are zero.
    unsafe { buffer.bytes().cast::<u8>().write_bytes(0, size) };
    buffer.send(near.as_fd())?;
    Ok(Box::new(Blob { buffer, envelope: Some(OwnedFd::from(far).into()) }))
}

pub fn receive(ndk: Ndk, envelope: OwnedFd, size: usize) -> io::Result<Box<dyn Segment>> {
    let envelope = UnixStream::from(envelope);
    // The message is there already, unless the peer means to keep this thread waiting.
    envelope.set_nonblocking(true)?;
    Ok(Box::new(Blob { buffer: HardwareBuffer::receive(ndk, envelope.as_fd(), size)?, envelope: None }))
}

// SAFETY: a hardware buffer's size is fixed, and it stays locked until it is dropped.
unsafe impl Segment for Blob {
    fn memory(&self) -> NonNull<[u8]> {
        self.buffer.bytes()
    }

    fn handle(&self) -> &dyn Any {
        self.envelope.as_ref().map_or(&(), |envelope| envelope)
    }

    fn close_handle(&mut self) {
        self.envelope = None;
    }

    fn hardware_buffer(&self) -> Option<NonNull<c_void>> {
        Some(self.buffer.raw())
    }
}
