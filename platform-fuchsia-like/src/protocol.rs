//! What a client and the driver say to each other. Each message on a channel is one record.
//!
//! Clients choose ids and addresses, so only a query and a flush wait for an answer. The first error closes the
//! channel, with its status as the last message.

use mgpipe_core::Handle;

/// The newest version of this protocol. Version 1 has one engine, and a killed context closes its connection.
pub const VERSION: u32 = 2;

/// Buffers and mappings are whole pages of this size.
pub const PAGE_BYTES: u64 = 4096;
/// GPU addresses lie below this.
pub const ADDRESS_LIMIT: u64 = 1 << 48;
/// The largest buffer.
pub const BUFFER_BYTES: u64 = 1 << 31;
/// The longest message, and the longest notification.
pub const MESSAGE_BYTES: usize = 32 << 10;
/// A notification of this length is the driver's own, and only wakes a client whose context has been killed.
pub const WAKE_UP_BYTES: usize = MESSAGE_BYTES + 1;
/// The most commands in one inline message.
pub const INLINE_BYTES: usize = 2048;
/// Buffers, semaphores and contexts together, and also mappings, that one connection may hold.
pub const OBJECTS: u32 = 16_384;
/// Contexts that one connection may hold. Each adds to every turn of its thread.
pub const CONTEXTS: usize = 256;
/// Messages that may be sent before credit for them returns. A job's message is in flight until the job ends.
pub const MESSAGES_IN_FLIGHT: u32 = 1000;
/// Bytes that may be imported before credit for them returns. Any one import may go while under half is in flight.
pub const IMPORT_BYTES_IN_FLIGHT: u64 = 100 << 20;

mgpipe_core::kinds! {
    /// A buffer, a semaphore or a context. They share one space of ids, so that a mix-up is seen.
    Object,
}

/// A connection's name for one of its objects.
pub type Id = Handle<Object>;

mgpipe_core::choice! {
    /// How soon a context's jobs run. A client that is not trusted may ask for `Medium` at most.
    pub enum Priority { Low, Medium, High, Realtime }

    /// What an [`Item`] adds to a job.
    pub enum Role {
        /// `length` bytes of commands, from `start` in the buffer `id`.
        Commands,
        /// The mapping at the address `start`, which must stay until the job ends.
        Mapping,
        /// The semaphore `id`, to wait for and reset.
        Wait,
        /// The semaphore `id`, to signal at the end.
        Signal,
    }
}

impl Priority {
    /// Magma's number for this priority: 128, 256, 512 or 1024.
    pub const fn number(self) -> u64 {
        128 << self as u8
    }

    /// The priority that has Magma's `number`.
    pub fn from_number(number: u64) -> Option<Self> {
        Self::ALL.iter().copied().find(|priority| priority.number() == number)
    }
}

mgpipe_core::flags! {
    /// What the device may do through a mapping.
    pub struct Access: u64 { READ = 1, WRITE = 1 << 1, EXECUTE = 1 << 2 }
}

mgpipe_core::record! {
    /// One part of a job.
    pub struct Item { id: Id, start: u64, length: u64, role: Role, reserved: mgpipe_core::field::Reserved<7> }

    /// What one connection holds and has used.
    pub struct ConnectionStatus {
        process: u32,
        user: u32,
        contexts: u32,
        buffers: u32,
        buffer_bytes: u64,
        jobs_finished: u64,
        gpu_nanoseconds: u64,
    }
}

/// The numbers that a device answers to.
pub mod query {
    /// The vendor's id.
    pub const VENDOR: u64 = 0;
    /// The device's id.
    pub const DEVICE: u64 = 1;
    /// [`MESSAGES_IN_FLIGHT`](super::MESSAGES_IN_FLIGHT).
    pub const MESSAGES_IN_FLIGHT: u64 = 2;
    /// [`IMPORT_BYTES_IN_FLIGHT`](super::IMPORT_BYTES_IN_FLIGHT).
    pub const IMPORT_BYTES_IN_FLIGHT: u64 = 3;
    /// Nanoseconds that the device has spent on jobs.
    pub const GPU_TIME: u64 = 4;
    /// The [number](super::Priority::number) of the highest priority that the caller may ask for.
    pub const HIGHEST_PRIORITY: u64 = 5;
    /// How many engines the device has. They are numbered from 0.
    pub const ENGINES: u64 = 6;
    /// The vendor's own queries start here.
    pub const VENDOR_FIRST: u64 = 10_000;
}

/// From a client to the driver.
pub mod requests {
    use super::{Access, Id, Item, Priority};
    use mgpipe_core::{field::Reserved, record::Bytes};

    mgpipe_core::catalogue! {
        /// What any channel may ask.
        pub trait Device {
            /// Asks for one of the [numbers](super::query) that describe the device.
            1 Notice Reply query Query { number: u64 };
            /// Asks for a `connection_status` for each connection, and then `device_status`.
            2 Notice Reply dump_status DumpStatus { reserved: Reserved<8> };
            /// Makes this channel a connection, with an address space of its own.
            3 Create Reply connect Connect { version: u32 };
        }

        /// What a connection may ask.
        pub trait Connection {
            /// Asks for `flushed` once every earlier message has been seen. Their jobs need not have finished.
            4 Notice Reply flush Flush { reserved: Reserved<8> };
            /// Makes a context, whose jobs run in order on one engine.
            5 Create Never create_context CreateContext { context: Id, priority: Priority, engine: u8, reserved: Reserved<2> };
            /// Names the memory object that comes with this message.
            6 Create Never import_buffer ImportBuffer { buffer: Id };
            /// Names the event that comes with this message. A one-shot semaphore is never reset.
            7 Create Never import_semaphore ImportSemaphore { semaphore: Id, is_one_shot: bool, reserved: Reserved<3> };
            /// Gives up a context. Its jobs still run.
            8 Destroy Never release_context ReleaseContext { context: Id };
            /// Gives up a buffer that no job needs. Its mappings keep it alive.
            9 Destroy Never release_buffer ReleaseBuffer { buffer: Id };
            /// Gives up a semaphore. Jobs that name it keep it alive.
            10 Destroy Never release_semaphore ReleaseSemaphore { semaphore: Id };
            /// Shows pages of a buffer to the device, at an address that no other mapping covers.
            11 State Never map Map { buffer: Id, address: u64, offset: u64, length: u64, access: Access };
            /// Ends the mapping that starts at `address`, which no job needs.
            12 State Never unmap Unmap { address: u64 };
            /// Gives pages of one mapping their memory ahead of use.
            13 State Never populate Populate { address: u64, length: u64 };
            /// Submits a job.
            14 Verb Never execute Execute { context: Id } + items: [Item];
            /// Submits a job whose commands are in the message. Null signals are passed over.
            15 Verb Never execute_inline ExecuteInline { context: Id, signals: [Id; 4] } + commands: Bytes;
        }
    }
}

/// From the driver to a client.
pub mod responses {
    use super::{ConnectionStatus, Id};
    use crate::Status;
    use mgpipe_core::{field::Reserved, record::Bytes};

    mgpipe_core::catalogue! {
        /// Answers, credit, and the last word.
        pub trait Responses {
            /// The answer to `query`.
            1 Notice Never answer Answer { value: u64, is_known: bool, reserved: Reserved<7> };
            /// Part of the answer to `dump_status`.
            2 Notice Never connection_status ConnectionStatuses { reserved: Reserved<8> } + connections: [ConnectionStatus];
            /// The end of the answer to `dump_status`: the vendor's own words.
            3 Notice Never device_status DeviceStatus { gpu_nanoseconds: u64 } + text: Bytes;
            /// The answer to `connect`. The notification channel comes with it.
            4 Notice Never connected Connected { version: u32 };
            /// The answer to `flush`.
            5 Notice Never flushed Flushed { reserved: Reserved<8> };
            /// Returns credit, once half of either limit has been used up.
            6 Notice Never credit Credit { import_bytes: u64, messages: u32, reserved: Reserved<4> };
            /// The last message.
            7 Notice Never closed Closed { status: Status } + reason: Bytes;
            /// The context runs no more jobs, and its unfinished ones signal nothing and hold nothing. A wake-up follows.
            8 Notice Never context_killed ContextKilled { context: Id, status: Status, reserved: Reserved<3> } + reason: Bytes;
        }
    }
}
