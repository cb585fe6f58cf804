//! Handles that a client can reach too, and so could make the driver wait on.

use crate::{
    Result,
    kernel::{Handle, Kernel, Native},
};
use std::ops::Deref;

/// An object that a client has sent, or a channel that it can send objects into. Nothing here waits for the client.
#[derive(Debug)]
pub(crate) struct Untrusted(Option<Handle>);

impl Untrusted {
    pub fn trust(mut self) -> Handle {
        self.0.take().expect("only an owner takes the handle")
    }

    pub fn signal(&self) -> Result {
        Ok(Native::without_waiting(|| Native::signal(self))?)
    }

    pub fn reset(&self) -> Result {
        Ok(Native::without_waiting(|| Native::reset(self))?)
    }
}

impl From<Handle> for Untrusted {
    fn from(handle: Handle) -> Self {
        Self(Some(handle))
    }
}

impl Deref for Untrusted {
    type Target = Handle;

    fn deref(&self) -> &Handle {
        self.0.as_ref().expect("only an owner takes the handle")
    }
}

impl Drop for Untrusted {
    /// Closing a socket can wait for ever, and closing a channel closes what is unread in it.
    fn drop(&mut self) {
        if let Some(handle) = self.0.take() {
            let _ = Native::without_waiting(|| drop(handle));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rustix::{event::EventfdFlags, io::Errno};
    use std::{
        io::Write,
        net::{TcpListener, TcpStream},
        time::Duration,
    };

    /// What the driver meets when a client changes the counter between its look and its call.
    #[test]
    fn a_blocking_event_holds_up_neither_a_write_nor_a_read() {
        let event = rustix::event::eventfd(0, EventfdFlags::CLOEXEC).unwrap();
        assert_eq!(Native::without_waiting(|| rustix::io::read(&event, &mut [0; 8])).unwrap(), Err(Errno::INTR));
        rustix::io::write(&event, &(u64::MAX - 1).to_ne_bytes()).unwrap();
        let write = || rustix::io::write(&event, &1u64.to_ne_bytes());
        assert_eq!(Native::without_waiting(write).unwrap(), Err(Errno::INTR));
    }

    #[test]
    fn a_channel_with_lingering_sockets_in_it_closes() {
        let (listener, (ours, theirs)) = (TcpListener::bind("127.0.0.1:0").unwrap(), Native::create_channel().unwrap());
        for _ in 0..3 {
            let mut socket = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
            socket.set_nonblocking(true).unwrap();
            while socket.write(&[0; 1 << 16]).is_ok() {}
            rustix::net::sockopt::set_socket_linger(&socket, Some(Duration::from_secs(86_400))).unwrap();
            Native::send(&theirs, b"unread", Some(&socket.into())).unwrap();
        }
        let (done, is_done) = std::sync::mpsc::channel();
        std::thread::spawn(move || {
            drop(Untrusted::from(ours));
            done.send(())
        });
        assert_eq!(is_done.recv_timeout(Duration::from_secs(60)), Ok(()));
    }
}
