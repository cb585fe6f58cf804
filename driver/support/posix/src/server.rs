//! Starting a program's own server, from both sides.
//!
//! The socket between them is the server's standard input, and is all that keeps it alive. Its standard output is a
//! second socket, whose end tells the program that it has gone. It is not the program's child, and it has a process
//! group of its own, so Ctrl-C is the program's alone to act on.

use crate::{
    Descriptor, Socket, checked,
    launch::{Launched, launch},
};
use mgpipe_transport::os::{Channel, Handle};
use std::{
    any::Any,
    ffi::{CString, OsString},
    fs::File,
    io,
    mem::MaybeUninit,
    os::{
        fd::{AsFd, AsRawFd, OwnedFd, RawFd},
        unix::{ffi::OsStringExt, fs::FileTypeExt, net::UnixStream},
    },
    path::Path,
    ptr,
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

/// How long a server may take to save its caches and leave, after a hang-up.
const FAREWELL: Duration = Duration::from_secs(3);

static IS_SERVER: AtomicBool = AtomicBool::new(false);

/// Whether this process is a server, which must neither load mgpipe as its driver nor start a server of its own.
pub fn is_server() -> bool {
    IS_SERVER.load(Ordering::Relaxed)
}

/// Starts `program` as this process's server, and gives the channel to it. Dropping that ends the server.
pub fn spawn_server(
    program: &Path,
    arguments: impl IntoIterator<Item = OsString>,
    environment: impl IntoIterator<Item = (OsString, OsString)>,
) -> io::Result<Box<dyn Channel>> {
    if is_server() {
        return Err(io::Error::other("a server may not start another"));
    }
    // What the program preloads, such as a GL tracer, is meant for the program.
    let variables = environment.into_iter().filter(|(name, _)| name != "LD_PRELOAD");
    let variables = c_strings(variables.map(|(name, value)| OsString::from_iter([name, "=".into(), value])))?;
    let arguments = c_strings([program.into()].into_iter().chain(arguments))?;
    let ((socket, input), (lifeline, output)) = (socket_pair()?, socket_pair()?);
    let launched = launch(&arguments, &variables, [input.number()?, output.number()?])?;
    Ok(Box::new(Spawned { socket, lifeline, launched }))
}

/// The program's end and the server's.
fn socket_pair() -> io::Result<(Socket, Descriptor)> {
    let (near, far) = UnixStream::pair()?;
    // A program may have closed its standard streams. A copy of a descriptor never takes one of their numbers.
    Ok((near.try_clone()?.into(), OwnedFd::from(far.try_clone()?).into()))
}

fn c_strings(strings: impl Iterator<Item = OsString>) -> io::Result<Vec<CString>> {
    strings.map(|string| Ok(CString::new(string.into_vec())?)).collect()
}

/// Sheds what this process inherited from the program that started it, and gives the socket to that program.
///
/// # Safety
/// Call it first in `main`: it closes every descriptor but the standard streams.
pub unsafe fn become_server() -> io::Result<Socket> {
    IS_SERVER.store(true, Ordering::Relaxed);
    let name_of = |entry: io::Result<std::fs::DirEntry>| entry.ok()?.file_name().to_str()?.parse::<RawFd>().ok();
    let inherited: Vec<_> = std::fs::read_dir("/proc/self/fd").into_iter().flatten().filter_map(name_of).collect();
    for descriptor in inherited.into_iter().filter(|&descriptor| descriptor > libc::STDERR_FILENO) {
        // SAFETY: nothing in this process owns a descriptor yet.
        unsafe { libc::close(descriptor) };
    }

    let socket = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    if !socket.metadata()?.file_type().is_socket() {
        return Err(io::Error::other("the standard input is not a socket to a program"));
    }
    // It stays open until this process has gone.
    std::mem::forget(io::stdout().as_fd().try_clone_to_owned()?);
    let nothing = File::options().read(true).write(true).open("/dev/null")?;
    let mut no_signals = MaybeUninit::uninit();
    // SAFETY: the standard streams stay open, and the set is filled before it is read.
    unsafe {
        checked(libc::dup2(nothing.as_raw_fd(), libc::STDIN_FILENO))?;
        checked(libc::dup2(nothing.as_raw_fd(), libc::STDOUT_FILENO))?;
        // Outside the terminal's foreground group, a log line could otherwise stop the server.
        libc::signal(libc::SIGTTOU, libc::SIG_IGN);
        libc::signal(libc::SIGPIPE, libc::SIG_IGN);
        libc::sigemptyset(no_signals.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, no_signals.as_ptr(), ptr::null_mut());
    }
    keep_freed_memory();
    Ok(UnixStream::from(OwnedFd::from(socket)).into())
}

/// Host drivers free megabytes after each frame. Left alone, glibc returns them, and the next frame faults them in.
pub fn keep_freed_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: the calls take no pointer.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 8 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 128 << 20);
    }
}

/// Ends a server at once, without the exit handlers of a driver that has hung.
pub fn abandon() {
    // SAFETY: the call takes no pointer.
    unsafe { libc::_exit(libc::EXIT_FAILURE) }
}

struct Spawned {
    socket: Socket,
    lifeline: Socket,
    launched: Launched,
}

impl Channel for Spawned {
    fn carries_segments(&self) -> bool {
        true
    }

    fn send(&self, bytes: &[u8], handle: Option<&dyn Any>) -> io::Result<()> {
        self.socket.send(bytes, handle)
    }

    fn receive(&self, buffer: &mut [u8], handles: &mut Vec<Handle>, timeout: Option<Duration>) -> io::Result<usize> {
        self.socket.receive(buffer, handles, timeout)
    }

    fn hang_up(&self) {
        self.socket.hang_up();
    }
}

impl Drop for Spawned {
    fn drop(&mut self) {
        if self.lifeline.descriptor().number().is_err() {
            // This is a forked child, and the server is its parent's.
            return;
        }
        self.hang_up();
        let outcome = std::iter::repeat_with(|| self.lifeline.receive(&mut [0; 256], &mut Vec::new(), Some(FAREWELL)))
            .find(|outcome| !matches!(outcome, Ok(1..)));
        if outcome.and_then(Result::err).is_some_and(|error| error.kind() == io::ErrorKind::TimedOut) {
            // SAFETY: the process still has its end of the lifeline, so its number is still its own.
            unsafe { libc::kill(self.launched.process, libc::SIGKILL) };
        }
        self.launched.reap();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_talks_over_its_standard_input() {
        let script = ["-c".into(), "printf %s \"$GREETING$LD_PRELOAD\" >&0".into()];
        let environment = [("GREETING".into(), "hello".into()), ("LD_PRELOAD".into(), "tracer.so".into())];
        let channel = spawn_server(Path::new("/bin/sh"), script, environment).unwrap();
        let mut buffer = [0; 32];
        let count = channel.receive(&mut buffer, &mut Vec::new(), None).unwrap();
        assert_eq!(&buffer[..count], b"hello");
    }

    #[test]
    fn a_missing_server_is_the_error_of_exec() {
        let error = spawn_server(Path::new("/no/such/server"), [], []).err().unwrap();
        assert_eq!(error.kind(), io::ErrorKind::NotFound);
    }
}
