//! The listening server, and the way to it.
//!
//! A connection passes three stages. At the gate, the listener checks who is calling, with fixed buffers and
//! no process. A [worker](work) of its own then takes the socket and, on TCP, secures it. After that it is an
//! ordinary mgpipe link.

mod address;
mod dial;
pub mod gate;
mod listener;
mod program;
mod secure;
mod sockets;
mod status;
mod token;
mod worker;

use std::io;
use std::time::{Duration, Instant};

use mgpipe_posix::checked;
use mgpipe_transport::os::Channel;

pub use address::{Address, runtime_folder};
pub use dial::{DialError, Remote};
pub use listener::{AllowedUser, ListenError, Listening, listen, stop_signals};
pub use program::{Door, ask_program};
pub use secure::{Role, secure};
pub use status::{Status, in_units, local_servers, write_table};
pub use token::Token;
pub use worker::{Peer, confine, exit, set_apart, work};

/// How long each stage of a handshake may take.
const HANDSHAKE_LIMIT: Duration = Duration::from_secs(5);

/// Fills `buffer` within `limit`.
fn receive_exact(channel: &dyn Channel, mut buffer: &mut [u8], limit: Duration) -> io::Result<()> {
    let start = Instant::now();
    while !buffer.is_empty() {
        match channel.receive(buffer, &mut Vec::new(), Some(limit.saturating_sub(start.elapsed())))? {
            0 => return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "the peer hung up")),
            count => buffer = &mut buffer[count..],
        }
    }
    Ok(())
}

fn random_bytes() -> io::Result<[u8; 32]> {
    let mut bytes = [0; 32];
    // SAFETY: the call writes no more than the buffer's length. A request this small is never cut short.
    checked(unsafe { libc::getrandom(bytes.as_mut_ptr().cast(), bytes.len(), 0) })?;
    Ok(bytes)
}

fn own_user() -> libc::uid_t {
    // SAFETY: the call takes nothing, and cannot fail.
    unsafe { libc::geteuid() }
}

/// Reads a socket option.
///
/// # Safety
/// The option's value is a `T`, for which zeros are valid.
unsafe fn socket_option<T>(socket: std::os::fd::RawFd, level: libc::c_int, name: libc::c_int) -> io::Result<T> {
    let (mut value, mut length) = (std::mem::MaybeUninit::<T>::zeroed(), size_of::<T>() as libc::socklen_t);
    // SAFETY: the call writes no more than `length` bytes, and the caller vouches for the type.
    unsafe {
        checked(libc::getsockopt(socket, level, name, value.as_mut_ptr().cast(), &mut length))?;
        Ok(value.assume_init())
    }
}
