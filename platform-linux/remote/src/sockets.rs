//! Listening sockets, and the connections that they give.

use std::net::{TcpListener, TcpStream};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use mgpipe_posix::{Socket, checked};

use crate::worker::Peer;
use crate::{Address, socket_option};

/// Where systemd puts the first socket that it hands over.
const FIRST_ACTIVATED: RawFd = 3;

/// A listening socket that never blocks.
pub struct ListeningSocket {
    listener: Listener,
    pub address: Address,
    _file: Option<SocketFile>,
}

enum Listener {
    Unix(UnixListener),
    Tcp(TcpListener),
}

impl ListeningSocket {
    /// Starts listening. A Unix socket can be opened by its owner alone, unless it `is_shared`.
    pub fn open(address: &Address, is_shared: bool) -> io::Result<Self> {
        match address {
            Address::Unix(path) => {
                remove_if_stale(path)?;
                let listener = bind_with_mode(path, if is_shared { 0o666 } else { 0o600 })?;
                let file = SocketFile { inode: fs::symlink_metadata(path)?.ino(), path: path.clone() };
                Self::new(Listener::Unix(listener), Some(file))
            }
            Address::Tcp(host, port) => Self::new(Listener::Tcp(TcpListener::bind((host.as_str(), *port))?), None),
        }
    }

    /// Takes the sockets that systemd has opened for this process, if any.
    pub fn activated() -> io::Result<Vec<Self>> {
        let number = |name| env::var(name).ok()?.parse::<RawFd>().ok();
        let count = number("LISTEN_FDS").filter(|_| number("LISTEN_PID") == Some(std::process::id() as RawFd));
        let adopt = |descriptor| {
            let is_unix = is_unix(descriptor)?;
            // SAFETY: the descriptor is an open socket, which the variables give to this process.
            let socket = unsafe {
                checked(libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC))?;
                OwnedFd::from_raw_fd(descriptor)
            };
            Self::new(if is_unix { Listener::Unix(socket.into()) } else { Listener::Tcp(socket.into()) }, None)
        };
        (FIRST_ACTIVATED..).take(count.unwrap_or(0).max(0) as usize).map(adopt).collect()
    }

    fn new(listener: Listener, file: Option<SocketFile>) -> io::Result<Self> {
        let address = match &listener {
            Listener::Unix(listener) => {
                listener.set_nonblocking(true)?;
                Address::Unix(listener.local_addr()?.as_pathname().unwrap_or(Path::new("")).into())
            }
            Listener::Tcp(listener) => {
                listener.set_nonblocking(true)?;
                let bound = listener.local_addr()?;
                Address::Tcp(bound.ip().to_string(), bound.port())
            }
        };
        Ok(Self { listener, address, _file: file })
    }

    /// The next connection, which blocks, and who is at its other end.
    pub fn accept(&self) -> io::Result<(OwnedFd, Peer)> {
        let connection = match &self.listener {
            Listener::Unix(listener) => listener.accept()?.0.into(),
            Listener::Tcp(listener) => {
                let (stream, _) = listener.accept()?;
                stream.set_nodelay(true)?;
                stream.into()
            }
        };
        let peer = peer_of(&connection)?;
        Ok((connection, peer))
    }
}

impl AsRawFd for ListeningSocket {
    fn as_raw_fd(&self) -> RawFd {
        match &self.listener {
            Listener::Unix(listener) => listener.as_raw_fd(),
            Listener::Tcp(listener) => listener.as_raw_fd(),
        }
    }
}

fn is_unix(socket: RawFd) -> io::Result<bool> {
    // SAFETY: this option is an `int`.
    Ok(unsafe { socket_option::<libc::c_int>(socket, libc::SOL_SOCKET, libc::SO_DOMAIN)? } == libc::AF_UNIX)
}

/// Who the kernel says is at the other end.
pub fn peer_of(connection: &OwnedFd) -> io::Result<Peer> {
    if !is_unix(connection.as_raw_fd())? {
        return TcpStream::from(connection.try_clone()?).peer_addr().map(Peer::Network);
    }
    // SAFETY: this option is a `ucred`.
    let peer: libc::ucred = unsafe { socket_option(connection.as_raw_fd(), libc::SOL_SOCKET, libc::SO_PEERCRED)? };
    Ok(Peer::Local { user: peer.uid, process: peer.pid })
}

/// A connection from `peer`, as a channel.
pub fn socket(connection: OwnedFd, peer: Peer) -> Socket {
    match peer {
        Peer::Local { .. } => UnixStream::from(connection).into(),
        Peer::Network(_) => TcpStream::from(connection).into(),
    }
}

/// Removes a socket whose server has gone. Anything else at `path` is an error, and stays.
pub fn remove_if_stale(path: &Path) -> io::Result<()> {
    let Ok(found) = fs::symlink_metadata(path) else { return Ok(()) };
    if !found.file_type().is_socket() {
        return Err(io::Error::other("something that is not a socket is there; choose another path"));
    }
    match UnixStream::connect(path) {
        Ok(_) => Err(io::Error::other("another server is listening there; stop it, or choose another path")),
        Err(error) if error.kind() == io::ErrorKind::ConnectionRefused => fs::remove_file(path),
        Err(error) => Err(error),
    }
}

/// A socket takes its mode from the mask. Changing it afterwards would leave a moment in which others could connect.
fn bind_with_mode(path: &Path, mode: libc::mode_t) -> io::Result<UnixListener> {
    // SAFETY: the call takes no pointer. Sockets are opened before there is another thread to be affected.
    let before = unsafe { libc::umask(0o777 & !mode) };
    let listener = UnixListener::bind(path);
    // SAFETY: as above.
    unsafe { libc::umask(before) };
    listener
}

/// Removes a socket when dropped, unless another has taken its name.
struct SocketFile {
    path: PathBuf,
    inode: u64,
}

impl Drop for SocketFile {
    fn drop(&mut self) {
        if fs::symlink_metadata(&self.path).is_ok_and(|found| found.ino() == self.inode) {
            let _ = fs::remove_file(&self.path);
        }
    }
}
