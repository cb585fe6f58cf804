//! What a shell supplies: shared memory, sleeping, threads and a channel to the peer.

use std::any::Any;
use std::ffi::c_void;
use std::io;
use std::ptr::NonNull;
use std::sync::atomic::AtomicU32;
use std::thread::JoinHandle;
use std::time::Duration;

/// A segment, a dma-buf or a fence as it arrives over a [`Channel`]: on Unix, an `OwnedFd`.
pub type Handle = Box<dyn Any + Send>;

/// The operating system, as both ends of a link see it.
pub trait Os: Send + Sync {
    /// Makes `len` bytes of zeroed memory that a peer can map but cannot shrink. `name` is for debugging.
    /// Where the process may not have so much of that, it is memory with no [handle](Segment::has_handle).
    fn create_segment(&self, name: &str, len: usize) -> io::Result<Box<dyn Segment>>;

    /// Maps the first `len` bytes of a peer's segment. Refuses one that is shorter, or that the peer could shrink.
    fn map_segment(&self, handle: Handle, len: usize) -> io::Result<Box<dyn Segment>>;

    /// Makes `len` bytes of zeroed memory that a peer can map and its device can import.
    fn create_blob(&self, len: usize) -> io::Result<Box<dyn Segment>>;

    /// As [`map_segment`](Self::map_segment), for a peer's blob.
    fn map_blob(&self, handle: Handle, len: usize) -> io::Result<Box<dyn Segment>>;

    /// Sleeps while `word`, which may lie in a [`Segment`], holds `expected`: a futex wait. May return early.
    fn wait(&self, word: &AtomicU32, expected: u32, timeout: Option<Duration>);

    /// Wakes every thread, of any process, that [`wait`](Self::wait)s on `word`.
    fn wake_all(&self, word: &AtomicU32);

    /// Starts a thread that takes none of the program's signals.
    fn spawn_thread(&self, name: &str, body: Box<dyn FnOnce() + Send>) -> io::Result<JoinHandle<()>>;

    /// A number that a forked child changes. A connection made under another number counts as lost, and nothing of
    /// it is touched.
    fn fork_count(&self) -> &'static AtomicU32;

    /// Has a thread that forks call `hook` first. Only the first hook that a process gives is kept.
    fn before_fork(&self, hook: fn());

    /// Has every child that is forked from now on call `hook` before anything else. It must take no lock.
    fn in_forked_children(&self, hook: Box<dyn Fn() + Send + Sync>);

    /// Has the process call these as it exits. Each call puts `settle` ahead of the exit handlers that exist by then.
    fn at_exit(&self, hooks: ExitHooks);
}

/// The driver's part in the end of a process. A program may use GL from any of its exit handlers.
#[derive(Clone, Copy, Debug)]
pub struct ExitHooks {
    /// Runs before the host's driver is taken down, and leaves every connection usable.
    pub settle: fn(),
    /// Runs after all that the program does.
    pub finish: fn(),
}

/// The operating system's way to run a memory barrier on every thread, such as Linux's `membarrier`.
#[derive(Clone, Copy, Debug)]
pub struct ProcessBarrier(fn());

impl ProcessBarrier {
    /// Wraps the system call.
    ///
    /// # Safety
    /// When `barrier` returns, every thread of the process, its caller included, must have passed a full memory
    /// barrier since it was called.
    pub unsafe fn new(barrier: fn()) -> Self {
        Self(barrier)
    }

    /// Returns once every thread has passed a barrier.
    pub fn run(self) {
        self.0();
    }
}

/// Mapped shared memory, which is unmapped when dropped.
///
/// # Safety
///
/// [`memory`](Self::memory) always gives the same page-aligned bytes, and they stay readable and writable until the
/// segment is dropped, whatever a peer does.
pub unsafe trait Segment: Send + Sync {
    /// The mapping.
    fn memory(&self) -> NonNull<[u8]>;

    /// What the shell's [`Channel::send`] needs to hand the segment over: on Unix, its `OwnedFd`.
    fn handle(&self) -> &dyn Any;

    /// Whether a peer can be given it. One whose handle is `()` serves this process alone.
    fn has_handle(&self) -> bool {
        !self.handle().is::<()>()
    }

    /// Lets go of the handle, since a process may hold few. The memory stays.
    fn close_handle(&mut self);

    /// The `AHardwareBuffer` behind the memory, which lasts as long as that does.
    fn hardware_buffer(&self) -> Option<NonNull<c_void>> {
        None
    }
}

/// A reliable, ordered, blocking byte stream to the peer. One thread receives while another sends.
///
/// Interrupted system calls are retried, and a dead peer raises no signal.
pub trait Channel: Send + Sync {
    /// Whether segments, and other handles, can be handed over.
    fn carries_segments(&self) -> bool;

    /// Sends all of `bytes`, which is not empty. `handle`, which is a segment's or the inside of a [`Handle`], arrives no
    /// later than the first byte.
    fn send(&self, bytes: &[u8], handle: Option<&dyn Any>) -> io::Result<()>;

    /// Waits for at least one byte and gives their count, or 0 once either end has hung up. Segments that came with
    /// them are added to `handles`. Fails with [`io::ErrorKind::TimedOut`] if `timeout` passes first.
    fn receive(&self, buffer: &mut [u8], handles: &mut Vec<Handle>, timeout: Option<Duration>) -> io::Result<usize>;

    /// Ends the stream in both directions, waking any thread in `send` or `receive`.
    fn hang_up(&self);
}
