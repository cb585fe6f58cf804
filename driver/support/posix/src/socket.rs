//! A stream socket as a link's channel. A Unix one also carries descriptors.

use crate::{Descriptor, retried};
use mgpipe_transport::os::{Channel, Handle};
use rustix::{
    cmsg_space,
    io::{Errno, retry_on_intr},
    net::{
        self, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage,
        SendFlags, Shutdown,
    },
};
use std::{
    any::Any,
    io::{self, IoSlice, IoSliceMut},
    mem::MaybeUninit,
    net::TcpStream,
    os::{
        fd::{AsRawFd, BorrowedFd, OwnedFd, RawFd},
        unix::net::UnixStream,
    },
    time::{Duration, Instant},
};

/// The descriptors that one read has room for. The kernel closes any more.
const PASSENGERS: usize = 12;

/// One end of a connected, blocking stream socket.
#[derive(Debug)]
pub struct Socket {
    descriptor: Descriptor,
    is_unix: bool,
}

impl From<UnixStream> for Socket {
    fn from(stream: UnixStream) -> Self {
        Self { descriptor: OwnedFd::from(stream).into(), is_unix: true }
    }
}

impl From<TcpStream> for Socket {
    fn from(stream: TcpStream) -> Self {
        Self { descriptor: OwnedFd::from(stream).into(), is_unix: false }
    }
}

impl Socket {
    /// The socket's descriptor, for calls that this type lacks.
    pub fn descriptor(&self) -> &Descriptor {
        &self.descriptor
    }

    /// Sends all of `bytes`, with the descriptor `passenger` attached to the first.
    pub fn send_with(&self, mut bytes: &[u8], mut passenger: Option<RawFd>) -> io::Result<()> {
        while !bytes.is_empty() {
            bytes = &bytes[self.send_some(bytes, passenger.take())?..];
        }
        Ok(())
    }

    /// Sends some of `bytes`, with `passenger` attached to the first.
    fn send_some(&self, bytes: &[u8], passenger: Option<RawFd>) -> io::Result<usize> {
        // SAFETY: the number is only handed to the kernel, which refuses one that is not open.
        let passenger = passenger.map(|number| unsafe { BorrowedFd::borrow_raw(number) });
        let mut space = [MaybeUninit::uninit(); cmsg_space!(ScmRights(1))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        if passenger.is_some() {
            control.push(SendAncillaryMessage::ScmRights(passenger.as_slice()));
        }
        let socket = self.borrowed()?;
        Ok(retry_on_intr(|| net::sendmsg(socket, &[IoSlice::new(bytes)], &mut control, SendFlags::NOSIGNAL))?)
    }

    fn borrowed(&self) -> io::Result<BorrowedFd<'_>> {
        // SAFETY: the descriptor stays open as long as `self` does, but in a forked child, where it gives no number.
        self.descriptor.number().map(|number| unsafe { BorrowedFd::borrow_raw(number) })
    }

    fn await_bytes(&self, timeout: Duration) -> io::Result<()> {
        let mut request = libc::pollfd { fd: self.descriptor.number()?, events: libc::POLLIN, revents: 0 };
        let start = Instant::now();
        let milliseconds_left = || timeout.saturating_sub(start.elapsed()).as_micros().div_ceil(1000);
        // SAFETY: the call is given one valid request.
        let ready = retried(|| unsafe { libc::poll(&mut request, 1, milliseconds_left().try_into().unwrap_or(-1)) })?;
        if ready == 0 { Err(io::ErrorKind::TimedOut.into()) } else { Ok(()) }
    }
}

impl Channel for Socket {
    fn carries_segments(&self) -> bool {
        self.is_unix
    }

    fn send(&self, bytes: &[u8], handle: Option<&dyn Any>) -> io::Result<()> {
        let number_of = |handle: &dyn Any| match (handle.downcast_ref::<Descriptor>(), handle.downcast_ref::<OwnedFd>())
        {
            (Some(descriptor), _) if self.is_unix => descriptor.number(),
            (_, Some(descriptor)) if self.is_unix => Ok(descriptor.as_raw_fd()),
            _ => Err(io::Error::new(io::ErrorKind::Unsupported, "this socket cannot carry the handle")),
        };
        self.send_with(bytes, handle.map(number_of).transpose()?)
    }

    fn receive(&self, buffer: &mut [u8], handles: &mut Vec<Handle>, timeout: Option<Duration>) -> io::Result<usize> {
        if let Some(timeout) = timeout {
            self.await_bytes(timeout)?;
        }
        let (socket, mut space) = (self.borrowed()?, [MaybeUninit::uninit(); cmsg_space!(ScmRights(PASSENGERS))]);
        let (mut data, mut control) = ([IoSliceMut::new(buffer)], RecvAncillaryBuffer::new(&mut space));
        let count = match retry_on_intr(|| net::recvmsg(socket, &mut data, &mut control, RecvFlags::CMSG_CLOEXEC)) {
            // A peer that dies with bytes unread resets the connection, which is a hang-up like any other.
            Err(Errno::CONNRESET) => return Ok(0),
            received => received?.bytes,
        };
        for message in control.drain() {
            if let RecvAncillaryMessage::ScmRights(passengers) = message {
                handles.extend(passengers.map(|passenger| Box::new(passenger) as Handle));
            }
        }
        Ok(count)
    }

    fn hang_up(&self) {
        // It fails only if the stream has already ended.
        let _ = self.borrowed().map(|socket| net::shutdown(socket, Shutdown::Both));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Memfd, Posix};
    use mgpipe_transport::os::Os;

    fn pair() -> (Socket, Socket) {
        let (near, far) = UnixStream::pair().unwrap();
        (near.into(), far.into())
    }

    #[test]
    fn a_segment_crosses_with_its_bytes() {
        let (os, (near, far)) = (Posix::new(Memfd), pair());
        let sent = os.create_segment("test", 4096).unwrap();
        near.send(b"hello", Some(sent.handle())).unwrap();
        let (mut buffer, mut handles) = ([0; 16], Vec::new());
        assert_eq!(far.receive(&mut buffer, &mut handles, None).unwrap(), 5);
        let received = os.map_segment(handles.pop().unwrap(), 4096).unwrap();
        // SAFETY: both segments are alive, and nothing else uses them.
        let seen = unsafe {
            sent.memory().cast::<u8>().write_volatile(42);
            received.memory().cast::<u8>().read_volatile()
        };
        assert_eq!((&buffer[..5], seen), (&b"hello"[..], 42));
    }

    #[test]
    fn silence_times_out_and_death_is_a_hang_up() {
        let (near, far) = pair();
        let receive = |timeout| near.receive(&mut [0], &mut Vec::new(), timeout);
        assert_eq!(receive(Some(Duration::ZERO)).unwrap_err().kind(), io::ErrorKind::TimedOut);
        near.send(b"unread", None).unwrap();
        drop(far);
        assert_eq!(receive(None).unwrap(), 0);
        assert_eq!(near.send(b"late", None).unwrap_err().kind(), io::ErrorKind::BrokenPipe);
    }
}
