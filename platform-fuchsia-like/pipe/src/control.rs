//! What the msd and a worker say to each other. The msd trusts a worker no more than the client whose records it runs.

use mgpipe_magma::{
    Memory, PAGE_BYTES, Result,
    kernel::{Handle, Kernel, Native},
    protocol::MESSAGE_BYTES,
};
use std::sync::atomic::{AtomicBool, Ordering};

/// The longest order or report: room for a notification, or for all the command buffers of a job.
pub const CONTROL_BYTES: usize = 2 * MESSAGE_BYTES;

mgpipe_core::record! {
    /// Bytes of an attached buffer.
    pub struct Span { buffer: u64, offset: u64, length: u64 }
}

/// From the msd to a worker, which has one turn at a time.
pub mod orders {
    use super::Span;
    use mgpipe_core::{field::Reserved, record::Bytes};
    use mgpipe_magma::Access;

    mgpipe_core::catalogue! {
        /// The client's memory, and its jobs.
        pub trait Orders {
            /// Comes first, with the page of the [`YieldFlag`](super::YieldFlag).
            1 State Never set_yield_flag SetYieldFlag { reserved: Reserved<8> };
            /// Comes with the client's notification channel. Without one, notifications go through the msd.
            2 State Never set_notifications SetNotifications { reserved: Reserved<8> };
            /// Names the memory object that comes with it.
            3 Create Never attach Attach { buffer: u64 };
            /// Forgets a buffer's name.
            4 Destroy Never detach Detach { buffer: u64 };
            /// Shows part of a buffer at a GPU address.
            5 State Never map Map { span: Span, address: u64, access: Access };
            /// Ends the mapping that starts at `address`.
            6 State Never unmap Unmap { address: u64 };
            /// Begins a turn, after the first `done` bytes of the job's commands.
            7 Verb Reply execute Execute { done: u64 } + commands: [Span];
            /// The same, for commands that were in the client's message.
            8 Verb Reply execute_inline ExecuteInline { done: u64 } + commands: Bytes;
        }
    }
}

/// From a worker to the msd.
pub mod reports {
    use mgpipe_core::{field::Reserved, record::Bytes};
    use mgpipe_magma::Status;

    mgpipe_core::catalogue! {
        /// How the work is going.
        pub trait Reports {
            /// Work has been done. The GPU has finished the flush `finished`, and has up to `verbs` in each later one.
            1 Notice Never progress Progress { finished: u64, verbs: u32, reserved: Reserved<4> };
            /// The turn has ended at the flag, after `done` bytes.
            2 Notice Never yielded Yielded { done: u64 };
            /// The turn has ended with the job's last record. The job is over once the flush `serial` has finished.
            3 Notice Never decoded Decoded { serial: u64 };
            /// A notification to pass on.
            4 Notice Never notify Notify { reserved: Reserved<8> } + message: Bytes;
            /// The worker is leaving.
            5 Notice Never failed Failed { status: Status } + reason: Bytes;
            /// The back end is open, and this is what confines it.
            6 Notice Never opened Opened { reserved: Reserved<8> } + sandbox: Bytes;
        }
    }
}

/// Asks a worker to end its turn. It is shared memory, so that a look after every record costs nothing.
pub struct YieldFlag(Memory);

impl YieldFlag {
    pub fn create() -> Result<(Self, Handle)> {
        let page = Native::create_memory(PAGE_BYTES)?;
        Ok((Self::open(&page)?, page))
    }

    pub fn open(page: &Handle) -> Result<Self> {
        Memory::map(page).map(Self)
    }

    /// Only the msd sets it.
    pub fn set(&self, should_yield: bool) {
        self.flag().store(should_yield, Ordering::Relaxed);
    }

    /// Only the worker reads it.
    #[inline]
    pub fn is_set(&self) -> bool {
        self.flag().load(Ordering::Relaxed)
    }

    #[inline]
    fn flag(&self) -> &AtomicBool {
        // SAFETY: the page is mapped while `self` lives, and the end that reads trusts the other to write only 0 or 1.
        unsafe { self.0.start().cast().as_ref() }
    }
}
