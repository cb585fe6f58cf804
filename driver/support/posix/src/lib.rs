//! What mgpipe needs of a Linux kernel: the part of the operating system that the Linux and Android shells share.
//!
//! The code runs inside other people's programs, so it installs no signal handler, its threads take none but their
//! own faults, the program sees no child of its, and its descriptors survive neither `fork` nor `exec`.

mod barrier;
mod dma_buf;
mod exit;
mod fork;
mod launch;
mod library;
mod memory;
mod server;
mod signals;
mod socket;
mod threads;

pub use barrier::process_barrier;
pub use dma_buf::{Access, Fences, is_readable};
pub use exit::at_thread_exit;
pub use fork::{Descriptor, Hidden};
pub use library::{Library, own_library_path};
pub use memory::{Memfd, SharedMemory};
pub use server::{abandon, become_server, is_server, keep_freed_memory, spawn_server};
pub use signals::without_asynchronous_signals;
pub use socket::Socket;

use mgpipe_transport::os::{ExitHooks, Handle, Os, Segment};
use std::{io, sync::atomic::AtomicU32, thread::JoinHandle, time::Duration};

/// The operating system, with one way of making shared memory.
#[derive(Debug)]
pub struct Posix<Memory>(Memory);

impl<Memory> Posix<Memory> {
    /// The operating system. From here on, forks are noticed.
    pub fn new(memory: Memory) -> Self {
        fork::watch();
        Self(memory)
    }
}

impl<Memory: SharedMemory> Os for Posix<Memory> {
    fn create_segment(&self, name: &str, len: usize) -> io::Result<Box<dyn Segment>> {
        memory::create(&self.0, name, len)
    }

    fn map_segment(&self, handle: Handle, len: usize) -> io::Result<Box<dyn Segment>> {
        memory::adopt(&self.0, handle, len)
    }

    fn create_blob(&self, len: usize) -> io::Result<Box<dyn Segment>> {
        self.0.create_blob(len)
    }

    fn map_blob(&self, handle: Handle, len: usize) -> io::Result<Box<dyn Segment>> {
        self.0.map_blob(memory::descriptor(handle)?, len)
    }

    fn wait(&self, word: &AtomicU32, expected: u32, timeout: Option<Duration>) {
        threads::wait(word, expected, timeout);
    }

    fn wake_all(&self, word: &AtomicU32) {
        threads::wake_all(word);
    }

    fn spawn_thread(&self, name: &str, body: Box<dyn FnOnce() + Send>) -> io::Result<JoinHandle<()>> {
        without_asynchronous_signals(|| std::thread::Builder::new().name(name.to_owned()).spawn(body))
    }

    fn fork_count(&self) -> &'static AtomicU32 {
        &fork::COUNT
    }

    fn before_fork(&self, hook: fn()) {
        fork::watch();
        fork::HOOK.get_or_init(|| hook);
    }

    fn in_forked_children(&self, hook: Box<dyn Fn() + Send + Sync>) {
        fork::call_in_children(hook);
    }

    fn at_exit(&self, hooks: ExitHooks) {
        exit::register(hooks);
    }
}

/// A system call's result, which is negative when `errno` has the reason.
pub fn checked<T: PartialOrd + Default>(result: T) -> io::Result<T> {
    if result < T::default() { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// Repeats a system call that one of the program's signals has interrupted.
pub fn retried<T: PartialOrd + Default>(mut call: impl FnMut() -> T) -> io::Result<T> {
    loop {
        match checked(call()) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}
