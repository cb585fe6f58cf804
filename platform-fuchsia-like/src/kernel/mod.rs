//! The kernel's objects. A port to Zircon or another kernel implements [`Kernel`], points [`Native`] at it, and
//! changes nothing else.

mod interrupt;
mod linux;

use std::{fmt::Debug, io, path::Path, ptr::NonNull, time::Duration};

/// The kernel that this build runs on.
pub type Native = linux::Linux;

/// An owned reference to a kernel object, closed when dropped. On Linux it is an `OwnedFd`.
pub type Handle = <Native as Kernel>::Handle;

/// Who is at the other end of a channel, on the kernel's word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Peer {
    /// The process's id.
    pub process: u32,
    /// The id of its user.
    pub user: u32,
}

/// What a memory object is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryInfo {
    /// Its size in bytes.
    pub size: u64,
    /// A number that is the same for every handle to it.
    pub identity: u64,
}

/// One object that a port watches.
#[derive(Debug)]
pub struct Watch<'a, H = Handle> {
    /// The object.
    pub handle: &'a H,
    /// Whether to wait for room in a channel, rather than for a signal, a message or a caller.
    pub for_room: bool,
    /// Set once the wait is over for this object, or its peer has closed.
    pub is_ready: bool,
}

impl<'a, H> Watch<'a, H> {
    /// Watches for a signal, a message or a caller.
    pub fn new(handle: &'a H) -> Self {
        Self { handle, for_room: false, is_ready: false }
    }
}

/// Memory objects, events, channels and ports.
///
/// Handles come from clients, so a call given another kind of object must fail or do nothing. One that a client could
/// make wait must return soon under [`without_waiting`](Self::without_waiting).
pub trait Kernel {
    /// A reference to any object.
    type Handle: Debug + Send + Sync;

    /// Another reference to the same object.
    fn duplicate(handle: &Self::Handle) -> io::Result<Self::Handle>;
    /// Lets this process hold as many handles as the system allows, and says how many that is.
    fn raise_handle_limit() -> u64;
    /// The user that this process runs as.
    fn own_user() -> u32;
    /// Runs `call`, which signals, resets, receives or closes, and cuts short any wait that a client has arranged for
    /// it. Only the driver uses this. If it has once succeeded on a thread, it always does.
    fn without_waiting<T>(call: impl FnOnce() -> T) -> io::Result<T>;

    /// Zeroed memory that nobody can shrink.
    fn create_memory(size: u64) -> io::Result<Self::Handle>;
    /// Describes memory, or gives `None` for any other object and for memory that someone could shrink.
    fn memory_info(memory: &Self::Handle) -> Option<MemoryInfo>;
    /// Maps memory for reading and writing. The mapping outlives the handle.
    fn map_memory(memory: &Self::Handle, size: usize) -> io::Result<NonNull<u8>>;
    /// Gives pages of a mapping their memory now, rather than when they are first touched.
    ///
    /// # Safety
    /// The range is whole pages of a live mapping.
    unsafe fn populate_memory(start: NonNull<u8>, size: usize) -> io::Result<()>;
    /// Ends a mapping.
    ///
    /// # Safety
    /// The range is one that `map_memory` gave, and nothing uses it again.
    unsafe fn unmap_memory(start: NonNull<u8>, size: usize);

    /// An event that is not signalled.
    fn create_event() -> io::Result<Self::Handle>;
    /// Whether the object is an event.
    fn is_event(handle: &Self::Handle) -> bool;
    /// A number that is the same for every handle to a live event and for no other, if the kernel has one.
    fn event_identity(event: &Self::Handle) -> Option<u64>;
    /// Signals an event. It stays so until it is reset.
    fn signal(event: &Self::Handle);
    /// Clears an event's signal.
    fn reset(event: &Self::Handle);

    /// The two ends of a channel, which carries whole messages in order.
    fn create_channel() -> io::Result<(Self::Handle, Self::Handle)>;
    /// Offers channels at `path`, to this user alone unless `is_public`. Fails if someone already does.
    fn listen(path: &Path, is_public: bool) -> io::Result<Self::Handle>;
    /// Takes the next caller's channel, or fails with `WouldBlock`.
    fn accept(listener: &Self::Handle) -> io::Result<(Self::Handle, Peer)>;
    /// A channel to whoever listens at `path`.
    fn dial(path: &Path) -> io::Result<Self::Handle>;
    /// Sends one message that is not empty, or fails with `WouldBlock`.
    fn send(channel: &Self::Handle, message: &[u8], handle: Option<&Self::Handle>) -> io::Result<()>;
    /// The size of the next message. Fails as `receive` does.
    fn peek(channel: &Self::Handle) -> io::Result<usize>;
    /// Takes one message. Fails with `WouldBlock` if there is none, with `UnexpectedEof` if none can come, and with
    /// `InvalidData` if it does not fit or brings more than one handle.
    fn receive(channel: &Self::Handle, buffer: &mut [u8]) -> io::Result<(usize, Option<Self::Handle>)>;
    /// Closes a channel for both ends, waking anyone who waits on it. Messages already sent can still be read.
    fn hang_up(channel: &Self::Handle);

    /// The port: sleeps until any watched object is ready, or `timeout` passes. It may return early.
    fn wait(watches: &mut [Watch<'_, Self::Handle>], timeout: Option<Duration>) -> io::Result<()>;
}

/// Whether an event is signalled, or a channel has a message.
pub(crate) fn is_ready(handle: &Handle) -> bool {
    let mut watches = [Watch::new(handle)];
    Native::wait(&mut watches, Some(Duration::ZERO)).is_ok() && watches[0].is_ready
}
