//! The way to a running program, for its own user alone.
//!
//! It is a socket in the abstract namespace, so it leaves no file. Anyone can bind or reach such a name, and so each end
//! asks the kernel who the other is. A request and its answer are each one line of JSON.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::time::{Duration, Instant};

use mgpipe_posix::{Hidden, Socket};
use mgpipe_transport::os::Channel;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::sockets::peer_of;
use crate::{HANDSHAKE_LIMIT, Peer, own_user};

const LINE_BYTES: usize = 64 << 10;
/// Longer than the limits of all the steps of a move.
const ANSWER_LIMIT: Duration = Duration::from_secs(300);

fn address(process: u32) -> io::Result<SocketAddr> {
    SocketAddr::from_abstract_name(format!("mgpipe-program-{process}"))
}

/// The socket, and its peer's user and process.
fn identified(stream: UnixStream) -> io::Result<(Socket, u32, i32)> {
    let descriptor = OwnedFd::from(stream);
    let Peer::Local { user, process } = peer_of(&descriptor)? else { return Err(io::ErrorKind::InvalidInput.into()) };
    Ok((UnixStream::from(descriptor).into(), user, process))
}

fn send(socket: &Socket, message: &impl Serialize) -> io::Result<()> {
    socket.send((serde_json::to_string(message)? + "\n").as_bytes(), None)
}

fn receive<T: DeserializeOwned>(socket: &Socket, limit: Duration) -> io::Result<T> {
    let (start, mut line, mut length) = (Instant::now(), vec![0; LINE_BYTES], 0);
    while !line[..length].ends_with(b"\n") {
        match socket.receive(&mut line[length..], &mut Vec::new(), Some(limit.saturating_sub(start.elapsed())))? {
            0 => return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "the message ends early")),
            count => length += count,
        }
    }
    Ok(serde_json::from_slice(&line[..length])?)
}

/// A program's end.
pub struct Door {
    _hidden: Hidden,
    listener: UnixListener,
}

impl Door {
    /// Opens this process's. Forked children do not have it.
    pub fn open() -> io::Result<Self> {
        // A program may have closed its standard streams. A copy of a descriptor never takes one of their numbers.
        let listener = UnixListener::bind_addr(&address(std::process::id())?)?.try_clone()?;
        // SAFETY: the listener is dropped after its guard, and a forked child lacks the thread that has both.
        Ok(Self { _hidden: unsafe { Hidden::new(listener.as_fd()) }, listener })
    }

    /// Answers requests, one at a time, until the socket fails.
    pub fn serve<Request: DeserializeOwned, Answer: Serialize>(self, answer: impl Fn(Request) -> Answer) {
        for stream in self.listener.incoming().map_while(Result::ok) {
            let outcome = identified(stream).and_then(|(socket, user, _)| match user == own_user() {
                true => send(&socket, &answer(receive(&socket, HANDSHAKE_LIMIT)?)),
                false => Err(io::Error::other(format!("it came from user {user}"))),
            });
            if let Err(error) = outcome {
                tracing::info!("a request to this program is dropped: {error}");
            }
        }
        // The program has closed the descriptor, whose number may be another file's by now.
        std::mem::forget(self.listener);
    }
}

/// Asks a program of this user's. The error is `ConnectionRefused` if it has no door, or `PermissionDenied` if it is
/// another user's.
pub fn ask_program<Answer: DeserializeOwned>(process: u32, request: &impl Serialize) -> io::Result<Answer> {
    let (socket, user, owner) = identified(UnixStream::connect_addr(&address(process)?)?)?;
    if u32::try_from(owner) != Ok(process) {
        return Err(io::Error::other("another process has taken its socket's name"));
    }
    if user != own_user() {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    send(&socket, request)?;
    receive(&socket, ANSWER_LIMIT)
}
