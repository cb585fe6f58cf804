//! A stream socket as a link's channel. A Unix one also carries segments, as descriptors.

use crate::{Descriptor, checked, retried};
use mgpipe_link::os::{Channel, Handle, Segment};
use std::{
    io, mem,
    net::TcpStream,
    os::{
        fd::{FromRawFd, OwnedFd, RawFd},
        unix::net::UnixStream,
    },
    time::{Duration, Instant},
};

/// Room for a control message's header and a few descriptors, aligned for that header. The kernel closes any more.
type ControlBuffer = [u64; 8];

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
        let socket = self.descriptor.number()?;
        let mut data = libc::iovec { iov_base: bytes.as_ptr().cast_mut().cast(), iov_len: bytes.len() };
        let mut control = ControlBuffer::default();
        let mut message = message(&mut data);
        if let Some(passenger) = passenger {
            message.msg_control = control.as_mut_ptr().cast();
            // SAFETY: the buffer is aligned for a header, and has room for it and one descriptor.
            unsafe {
                message.msg_controllen = libc::CMSG_SPACE(size_of::<RawFd>() as u32) as _;
                let header = libc::CMSG_FIRSTHDR(&message);
                (*header).cmsg_level = libc::SOL_SOCKET;
                (*header).cmsg_type = libc::SCM_RIGHTS;
                (*header).cmsg_len = libc::CMSG_LEN(size_of::<RawFd>() as u32) as _;
                libc::CMSG_DATA(header).cast::<RawFd>().write_unaligned(passenger);
            }
        }
        // SAFETY: the message points at buffers that outlive the call, which only reads them.
        retried(|| unsafe { libc::sendmsg(socket, &message, libc::MSG_NOSIGNAL) }).map(isize::unsigned_abs)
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

fn message(data: &mut libc::iovec) -> libc::msghdr {
    // SAFETY: a message of zeroes is valid, and empty. Some C libraries give it private fields.
    let mut message: libc::msghdr = unsafe { mem::zeroed() };
    (message.msg_iov, message.msg_iovlen) = (data, 1);
    message
}

/// Takes the descriptors that came with a message.
///
/// # Safety
/// `recvmsg` has just filled `message`, and nothing else takes its descriptors.
unsafe fn take_passengers(message: &libc::msghdr, handles: &mut Vec<Handle>) {
    // SAFETY: the kernel wrote well-formed control messages, whose descriptors are new to this process.
    unsafe {
        let mut next = libc::CMSG_FIRSTHDR(message);
        while let Some(header) = next.as_ref() {
            if (header.cmsg_level, header.cmsg_type) == (libc::SOL_SOCKET, libc::SCM_RIGHTS) {
                #[allow(clippy::unnecessary_cast, reason = "the field's type differs between C libraries")]
                let count = (header.cmsg_len as usize - libc::CMSG_LEN(0) as usize) / size_of::<RawFd>();
                let numbers = (0..count).map(|index| libc::CMSG_DATA(next).cast::<RawFd>().add(index).read_unaligned());
                handles.extend(numbers.map(|number| Box::new(OwnedFd::from_raw_fd(number)) as Handle));
            }
            next = libc::CMSG_NXTHDR(message, next);
        }
    }
}

impl Channel for Socket {
    fn carries_segments(&self) -> bool {
        self.is_unix
    }

    fn send(&self, bytes: &[u8], segment: Option<&dyn Segment>) -> io::Result<()> {
        let descriptor_of = |segment: &dyn Segment| match segment.handle().downcast_ref::<Descriptor>() {
            Some(descriptor) if self.is_unix => descriptor.number(),
            _ => Err(io::Error::new(io::ErrorKind::Unsupported, "this socket cannot carry the segment")),
        };
        self.send_with(bytes, segment.map(descriptor_of).transpose()?)
    }

    fn receive(&self, buffer: &mut [u8], handles: &mut Vec<Handle>, timeout: Option<Duration>) -> io::Result<usize> {
        if let Some(timeout) = timeout {
            self.await_bytes(timeout)?;
        }
        let socket = self.descriptor.number()?;
        let mut data = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
        let mut control = ControlBuffer::default();
        let mut message = message(&mut data);
        (message.msg_control, message.msg_controllen) = (control.as_mut_ptr().cast(), size_of_val(&control) as _);
        // SAFETY: the message points at writable buffers of the lengths that it gives.
        match retried(|| unsafe { libc::recvmsg(socket, &mut message, libc::MSG_CMSG_CLOEXEC) }) {
            Ok(count) => {
                // SAFETY: the call has succeeded.
                unsafe { take_passengers(&message, handles) };
                Ok(count.unsigned_abs())
            }
            // A peer that dies with bytes unread resets the connection, which is a hang-up like any other.
            Err(error) if error.kind() == io::ErrorKind::ConnectionReset => Ok(0),
            Err(error) => Err(error),
        }
    }

    fn hang_up(&self) {
        // SAFETY: the call takes no pointer. It fails only if the stream has already ended.
        let _ = self.descriptor.number().and_then(|socket| checked(unsafe { libc::shutdown(socket, libc::SHUT_RDWR) }));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Memfd, Posix};
    use mgpipe_link::os::Os;

    fn pair() -> (Socket, Socket) {
        let (near, far) = UnixStream::pair().unwrap();
        (near.into(), far.into())
    }

    #[test]
    fn a_segment_crosses_with_its_bytes() {
        let (os, (near, far)) = (Posix::new(Memfd), pair());
        let sent = os.create_segment("test", 4096).unwrap();
        near.send(b"hello", Some(&*sent)).unwrap();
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
