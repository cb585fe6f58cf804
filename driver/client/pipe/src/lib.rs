//! The client's view of a connection, whatever [`link`] carries it, with its statistics and its recording.
//!
//! # Threads
//!
//! A [`Link`] has two halves. Calls go down its [`Pipe`], which the front end keeps under one [`BiasedLock`] with
//! everything that contexts share. Events arrive in its [`Inbox`] whenever a thread polls or waits through the
//! [`Waiter`], which needs no such lock. So a thread sends, unlocks, and only then waits.

mod handles;
mod inbox;
pub mod link;
mod lock;
mod primitives;
mod recording;
mod relay;
mod stats;

pub use handles::{Handles, Minted, SCRATCH_TEXTURE_SLOT};
pub use inbox::{Inbox, Notice};
pub use lock::{BiasedGuard, BiasedLock, Thread};
pub use mgpipe_files::realign_stack;
pub use mgpipe_transport::{
    Device,
    client::{BadEvent, Loss, PendingReply, StagedBlock},
    os::{ProcessBarrier, Segment},
};
pub use recording::{finish_recordings, record};
pub use relay::{Lack, LostExtensions, News, Promise, Relay};

use mgpipe_core::{Bulk, calls, resource::WriteMode};
use std::{any::Any, os::fd::OwnedFd, ptr::NonNull, sync::Arc, time::Instant};

/// An open connection to a server.
pub struct Link {
    /// Where calls go.
    pub pipe: Box<dyn Pipe>,
    /// How threads wait for events.
    pub waiter: Arc<dyn Waiter>,
    /// What the server has said.
    pub inbox: Arc<Inbox>,
    /// What is at the other end.
    pub device: Device,
    /// Present if the pipe is as quick to use from one thread as from another.
    pub threads: Option<Arc<dyn Threads>>,
}

/// The means to have a thread of the driver's own in the program.
pub trait Threads: Send + Sync {
    /// Starts a thread that takes none of the program's signals.
    fn spawn(&self, name: &str, body: Box<dyn FnOnce() + Send>) -> std::io::Result<()>;

    /// Has a thread that forks call `hook` first.
    fn before_fork(&self, hook: fn());

    /// Whether this is a forked child, which has none of those threads.
    fn has_forked(&self) -> bool;
}

/// The sending half of a link. Once the connection is lost, every call does nothing.
///
/// A link publishes batches as they fill, and at once after a call whose wait class is not `Never`.
pub trait Pipe: calls::Handler<Outcome = ()> + Send {
    /// Memory for `length` bytes that the link can send without copying, or `None` if it has none to spare now.
    /// It never waits, and the caller may hold the block for as long as it likes.
    fn stage(&mut self, length: usize) -> Option<StagedBlock>;

    /// Gives a block back. The link reuses it once the server has read the calls that carried its bytes.
    fn unstage(&mut self, block: StagedBlock);

    /// Hands the server zeroed memory, and sends `call` to make a buffer of it. The device must have imported buffers.
    /// If the link has no such memory to give, it sends nothing.
    fn share(&mut self, call: &calls::ImportBuffer) -> Option<SharedBlock>;

    /// Replaces all of a buffer by a copy from an import, whose memory is `source`. The link may keep a clone of that,
    /// and the bytes must not change while it does.
    fn write_from_import(&mut self, call: &calls::CopyBuffer, _source: &Arc<SharedBlock>) {
        let discard = calls::WriteBuffer { buffer: call.target, mode: WriteMode::Discard, ..Default::default() };
        self.write_buffer(&discard, [][..].into());
        self.copy_buffer(call);
    }

    /// Present if the server can run records where they lie in staging memory.
    fn staged_records(&mut self) -> Option<&mut dyn StagedRecords> {
        None
    }

    /// Hands the server a blob for the very next call to import, and says whether the link could. Not every kind can.
    fn hand_over(&mut self, _blob: &Arc<dyn Segment>) -> bool {
        false
    }

    /// The same for a dma-buf, a fence or opaque memory.
    fn hand_over_descriptor(&mut self, _descriptor: OwnedFd) -> bool {
        false
    }

    /// Whether the link must be told of the ranges that verbs use in an import, as it is for a mirror.
    fn watches_imports(&self) -> bool {
        false
    }

    /// As [`share`](Self::share), for the mirror of a buffer of `size` bytes. A link need not have mirrors.
    fn mirror(&mut self, _call: &calls::MirrorBuffer, _size: u32) -> Option<SharedBlock> {
        None
    }

    /// Names the batch of calls that is being gathered, if there is one. The server starts on none of them while the
    /// name stays the same, and then sees all that has been written to shared memory by now.
    fn unpublished_batch(&self) -> Option<u64> {
        None
    }

    /// Adds to a named statistic of the front end's, such as `cache_hits`. Call it once a frame, not once a draw.
    fn count(&mut self, name: &'static str, amount: u64);

    /// Ends a frame in the statistics.
    fn end_frame(&mut self);

    /// Says that this thread has released its context, so that a back end running on it can let go too.
    fn leave_thread(&mut self);

    /// Asks that later calls run at this priority among the server's clients, and gives the one granted.
    fn set_priority(&mut self, wanted: Priority) -> Priority;
}

/// A link that takes records which are already encoded.
pub trait StagedRecords {
    /// Sends `count` whole records that lie in a block from [`Pipe::stage`], none of a call that can be waited for.
    fn send_records(&mut self, records: Bulk<'_>, count: u64);
}

/// How soon a connection's work runs, where its server schedules.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Priority {
    /// After others'.
    Low,
    /// As most does.
    #[default]
    Medium,
    /// Before others'.
    High,
}

/// The receiving half of a link, which any number of threads may use at once.
pub trait Waiter: Send + Sync {
    /// Moves whatever has arrived into the inbox, without waiting. It is cheap, and no round trip.
    fn poll(&self);

    /// Takes in events until `is_done` holds, the connection is lost or `deadline` passes. Returns `is_done()`.
    fn wait(&self, reason: WaitReason, deadline: Option<Instant>, is_done: &dyn Fn() -> bool) -> bool;

    /// How many presented frames may be unfinished before a swap waits.
    fn present_credit(&self) -> usize;

    /// Ends the connection, and every wait on it.
    fn hang_up(&self);
}

/// Why a thread waits, for the statistics.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WaitReason {
    /// For results that it has just asked for: a read, a query's value or a finish.
    RoundTrip,
    /// For a fence of the program's own.
    Fence,
    /// For present credit.
    Present,
}

/// Memory that [`Pipe::share`] has made a buffer of. It stays mapped for as long as any clone lives.
#[derive(Clone, Debug)]
pub struct SharedBlock {
    bytes: NonNull<[u8]>,
    _owner: Arc<dyn Any + Send + Sync>,
}

// SAFETY: no thread owns the memory, and this type only gives out its address.
unsafe impl Send for SharedBlock {}
// SAFETY: as for `Send`.
unsafe impl Sync for SharedBlock {}

impl SharedBlock {
    /// # Safety
    /// `bytes` start a page, and stay readable and writable while `owner` lives.
    pub unsafe fn new(bytes: NonNull<[u8]>, owner: Arc<dyn Any + Send + Sync>) -> Self {
        Self { bytes, _owner: owner }
    }

    /// The mapping, which the device reads and writes too.
    pub fn bytes(&self) -> NonNull<[u8]> {
        self.bytes
    }

    /// The bytes, to copy.
    #[inline]
    pub fn bulk(&self) -> Bulk<'_> {
        // SAFETY: the owner keeps them mapped.
        unsafe { Bulk::from_raw(self.bytes.as_ptr().cast(), self.bytes.len()) }
    }
}
