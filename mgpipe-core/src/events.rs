//! Everything that a server can tell its client, in the order that it happened. Only logs may be dropped.

use crate::{
    Handle,
    kind::{Query, Surface},
    record::Bytes,
};

crate::choice! {
    /// Why a call did nothing.
    pub enum Refusal {
        /// The device or a quota had no room.
        OutOfMemory,
        /// The device cannot do it.
        Declined,
    }

    /// How much a log line matters.
    pub enum Severity { Debug, Information, Warning, Error }
}

crate::catalogue! {
    /// What a client hears. Text is UTF-8, and as untrusted as the rest.
    pub trait Events {
        /// The device has finished everything up to the flush with this serial. A link may carry this as a watermark.
        1 Notice Progress progress Progress { serial: u64 };
        /// Part of the answer to a read. Parts come in order, and the answer is whole when all its bytes have come.
        2 Notice Progress reply Reply { reply: u32, offset: u32 } + bytes: Bytes;
        /// A read has no answer.
        3 Notice Progress reply_failed ReplyFailed { reply: u32 };
        /// The result of the `end_query` that had this ticket.
        4 Notice Progress query_result QueryResult { query: Handle<Query>, value: u64, ticket: u32, reserved: crate::field::Reserved<4> };
        /// A call did nothing, for this reason. The connection lives on.
        5 Notice Never refused Refused { refusal: Refusal } + reason: Bytes;
        /// The window of a `create_surface` is gone. Presents to it do nothing.
        6 Notice Never surface_lost SurfaceLost { surface: Handle<Surface> };
        /// The connection is over, because of a fault or a lost device.
        7 Notice Progress lost Lost { by_fault: bool } + reason: Bytes;
        /// Adds to a named statistic, such as the uses of a fallback.
        8 Notice Never count Count { amount: u64 } + name: Bytes;
        /// A line for the client's log.
        9 Notice Never log Log { severity: Severity } + message: Bytes;
    }
}
