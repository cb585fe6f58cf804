//! Starting a program's own server, from both sides.
//!
//! The server is a child of the program, with the socket between them as its standard input. That socket is all that
//! keeps it alive. It has a process group of its own, so Ctrl-C is the program's alone to act on.

use crate::{Socket, checked, retried, threads};
use mgpipe_link::os::{Channel, Handle, Segment};
use std::{
    ffi::{CString, OsString, c_char},
    fs::File,
    io::{self, Read},
    mem::MaybeUninit,
    os::{
        fd::{AsFd, AsRawFd, RawFd},
        unix::{ffi::OsStringExt, fs::FileTypeExt, net::UnixStream},
    },
    path::Path,
    ptr,
    sync::atomic::{AtomicBool, Ordering},
    time::{Duration, Instant},
};

/// How long a server may take to save its caches and leave, after a hang-up.
const FAREWELL: Duration = Duration::from_secs(3);

static IS_SERVER: AtomicBool = AtomicBool::new(false);

/// Whether this process is a server, which must neither load mgpipe as its driver nor start a server of its own.
pub fn is_server() -> bool {
    IS_SERVER.load(Ordering::Relaxed)
}

/// Starts `program` as this process's server, and gives the channel to it. Dropping that ends and reaps the server.
///
/// It uses `fork` and `execve`, since Android has no `posix_spawn` before API 28.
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
    let (argument_list, variable_list) = (null_terminated(&arguments), null_terminated(&variables));

    let (near, far) = UnixStream::pair()?;
    let (mut failure_reader, failure_writer) = UnixStream::pair()?;
    // A program may have closed its standard input, and neither of these must take that number.
    let (far, failure_writer) = (above_standard_streams(far)?, above_standard_streams(failure_writer)?);
    let socket = Socket::from(near);
    let process = threads::without_signals(|| {
        // SAFETY: the child runs only `replace_child`, whose lists are ready and null-terminated.
        match checked(unsafe { libc::fork() }) {
            // SAFETY: as above.
            Ok(0) => unsafe {
                replace_child(&argument_list, &variable_list, far.as_raw_fd(), failure_writer.as_raw_fd())
            },
            result => result,
        }
    })?;
    drop((far, failure_writer));

    let server = Spawned { socket, process };
    let mut code = [0; size_of::<i32>()];
    match failure_reader.read_exact(&mut code) {
        Ok(()) => Err(io::Error::from_raw_os_error(i32::from_ne_bytes(code))),
        Err(_closed_by_exec) => Ok(Box::new(server)),
    }
}

/// A copy of a descriptor never takes a standard stream's number.
fn above_standard_streams(stream: UnixStream) -> io::Result<UnixStream> {
    stream.try_clone()
}

fn c_strings(strings: impl Iterator<Item = OsString>) -> io::Result<Vec<CString>> {
    strings.map(|string| Ok(CString::new(string.into_vec())?)).collect()
}

fn null_terminated(strings: &[CString]) -> Vec<*const c_char> {
    strings.iter().map(|string| string.as_ptr()).chain([ptr::null()]).collect()
}

/// Turns a forked child into the server, or writes `errno` to `failure`. Every call here is async-signal-safe.
///
/// # Safety
/// Both lists hold C strings and end with a null, and the first argument is the program's path.
unsafe fn replace_child(arguments: &[*const c_char], variables: &[*const c_char], socket: RawFd, failure: RawFd) -> ! {
    // SAFETY: the caller vouches for the lists, and `code` outlives the write.
    unsafe {
        libc::setpgid(0, 0);
        if libc::dup2(socket, libc::STDIN_FILENO) >= 0 {
            libc::execve(arguments[0], arguments.as_ptr(), variables.as_ptr());
        }
        let code = io::Error::last_os_error().raw_os_error().unwrap_or(libc::EINVAL).to_ne_bytes();
        libc::write(failure, code.as_ptr().cast(), code.len());
        libc::_exit(127)
    }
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
    let nothing = File::options().read(true).write(true).open("/dev/null")?;
    let mut no_signals = MaybeUninit::uninit();
    // SAFETY: the standard streams stay open, and the set is filled before it is read.
    unsafe {
        // The program's output is its own, and a reader of it must not wait for the server.
        checked(libc::dup2(nothing.as_raw_fd(), libc::STDIN_FILENO))?;
        checked(libc::dup2(nothing.as_raw_fd(), libc::STDOUT_FILENO))?;
        // Outside the terminal's foreground group, a log line could otherwise stop the server.
        libc::signal(libc::SIGTTOU, libc::SIG_IGN);
        libc::signal(libc::SIGPIPE, libc::SIG_IGN);
        libc::sigemptyset(no_signals.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, no_signals.as_ptr(), ptr::null_mut());
    }
    keep_freed_memory();
    Ok(UnixStream::from(std::os::fd::OwnedFd::from(socket)).into())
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
    process: libc::pid_t,
}

impl Channel for Spawned {
    fn carries_segments(&self) -> bool {
        true
    }

    fn send(&self, bytes: &[u8], segment: Option<&dyn Segment>) -> io::Result<()> {
        self.socket.send(bytes, segment)
    }

    fn receive(&self, buffer: &mut [u8], handles: &mut Vec<Handle>, timeout: Option<Duration>) -> io::Result<usize> {
        self.socket.receive(buffer, handles, timeout)
    }

    fn hang_up(&self) {
        self.socket.hang_up();
    }
}

impl Spawned {
    /// Whether the server is gone. It may be the program that has reaped it, or this process may be a forked child.
    fn reap(&self, options: libc::c_int) -> bool {
        // SAFETY: a null status is allowed.
        !matches!(retried(|| unsafe { libc::waitpid(self.process, ptr::null_mut(), options) }), Ok(0))
    }
}

impl Drop for Spawned {
    fn drop(&mut self) {
        self.hang_up();
        let start = Instant::now();
        while !self.reap(libc::WNOHANG) {
            if start.elapsed() > FAREWELL {
                // SAFETY: the process is an unreaped child, so its number is still its own.
                unsafe { libc::kill(self.process, libc::SIGKILL) };
                self.reap(0);
                return;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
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
