//! Writing files from inside another program's process: captures, statistics, caches and the log of panics.
//!
//! A failure must reach that program neither as a signal nor as a hang, and other processes may write the same file.

#![warn(missing_docs)]

pub mod panics;

use std::{
    fs::{self, File, TryLockError},
    io::{self, Read},
    mem,
    os::unix::fs::{MetadataExt, OpenOptionsExt},
    path::Path,
    ptr,
    time::{Duration, Instant},
};

/// These may lead to a file that is also being written through a descriptor.
const DESCRIPTOR_PATHS: [&str; 4] = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"];
/// How long to wait for another process's turn at a file. It may be stopped in a debugger.
const LOCK_LIMIT: Duration = Duration::from_secs(20);

/// Runs `write` without the signals that end a program when a pipe has no reader, or a file passes `ulimit -f`. The
/// call that would have raised one fails.
pub fn without_signals<T>(write: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    // SAFETY: zeros are a valid set of signals, and each call is given live ones.
    unsafe {
        let [mut ours, mut before]: [libc::sigset_t; 2] = mem::zeroed();
        libc::sigaddset(&mut ours, libc::SIGPIPE);
        libc::sigaddset(&mut ours, libc::SIGXFSZ);
        libc::pthread_sigmask(libc::SIG_BLOCK, &ours, &mut before);
        let outcome = write();
        let raised = match outcome.as_ref().map_err(io::Error::kind) {
            Err(io::ErrorKind::BrokenPipe) => Some(libc::SIGPIPE),
            Err(io::ErrorKind::FileTooLarge) => Some(libc::SIGXFSZ),
            _ => None,
        };
        if let Some(signal) = raised {
            let mut pending = mem::zeroed();
            libc::sigaddset(&mut pending, signal);
            libc::sigtimedwait(&pending, ptr::null_mut(), &libc::timespec { tv_sec: 0, tv_nsec: 0 });
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, ptr::null_mut());
        outcome
    }
}

/// Whether an error means that there is no room for what was written.
pub fn is_full(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded | io::ErrorKind::FileTooLarge)
}

/// Whether the path is a pipe, a terminal or the like, which can be appended to but not replaced.
pub fn is_stream(path: &Path) -> bool {
    DESCRIPTOR_PATHS.iter().any(|name| path.starts_with(name)) || (path.exists() && !path.is_file())
}

/// Opens or makes a file to append to. A pipe with no reader is an error, where a plain open would wait for one.
pub fn append_to(path: &Path) -> io::Result<File> {
    let file = File::options().append(true).create(true).custom_flags(libc::O_NONBLOCK).open(path)?;
    // SAFETY: the call takes no pointer, and the open file is this function's own.
    unsafe { libc::fcntl(std::os::fd::AsRawFd::as_raw_fd(&file), libc::F_SETFL, libc::O_APPEND) };
    Ok(file)
}

/// Replaces a file's bytes by what `change` makes of them. Processes take turns, so that none loses another's change.
/// Where the folder allows it is done in one step, so that the file is whole after a crash or a failure.
pub fn update(path: &Path, change: impl FnOnce(&[u8]) -> Vec<u8>) -> io::Result<()> {
    let (mut file, mut old) = (lock(path)?, Vec::new());
    let outcome = file.read_to_end(&mut old).and_then(|_| replace(&fs::canonicalize(path)?, &change(&old)));
    // Closing would not unlock it, if the program has forked meanwhile.
    let _ = file.unlock();
    outcome
}

fn lock(path: &Path) -> io::Result<File> {
    let start = Instant::now();
    while start.elapsed() < LOCK_LIMIT {
        let file = File::options().read(true).append(true).create(true).open(path)?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(2)),
            // Whoever had the last turn may have put another file at the path.
            Ok(()) if fs::metadata(path).map(|named| named.ino()).ok() != Some(file.metadata()?.ino()) => {}
            // A file system without locks still serves one process.
            Ok(()) | Err(TryLockError::Error(_)) => return Ok(file),
        }
    }
    Err(io::Error::other(format!("another process has held it for {} s", LOCK_LIMIT.as_secs())))
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let draft = path.with_added_extension(format!("{}.new", std::process::id()));
    without_signals(|| {
        fs::write(&draft, bytes).and_then(|()| fs::rename(&draft, path)).or_else(|error| {
            let _ = fs::remove_file(&draft);
            if is_full(&error) { Err(error) } else { fs::write(path, bytes) }
        })
    })
}

/// Aligns the stack of the C function that calls it, and so of all that that calls.
///
/// Old 32-bit x86 programs align their stacks to 4 bytes, but compiled Rust assumes 16 and would fault. A variable that
/// needs yet more makes the compiler align the frame. On other targets this is nothing.
#[inline(always)]
pub fn realign_stack() {
    #[repr(align(32))]
    struct Aligned(#[expect(dead_code, reason = "only its place matters")] u8);
    if cfg!(target_arch = "x86") {
        let variable = Aligned(0);
        std::hint::black_box(&variable);
    }
}
