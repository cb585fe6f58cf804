//! All that the two ends agree on.

use mgpipe_transport::Protocol;

pub const PROTOCOL: Protocol = Protocol { name: "checksum", versions: 1..=1 };

/// Handles use slots below this.
pub const SUMS: u32 = 64;

mgpipe_core::kinds! {
    /// A running checksum.
    Sum,
}

/// From the client.
pub mod calls {
    use super::Sum;
    use mgpipe_core::{Handle, field::Reserved, record::Bytes};

    mgpipe_core::catalogue! {
        /// The engine.
        pub trait Engine {
            /// Starts a sum.
            1 Create Never create Create { sum: Handle<Sum> };
            /// Ends a sum.
            2 Destroy Never destroy Destroy { sum: Handle<Sum> };
            /// Adds bytes to a sum.
            3 Verb Never feed Feed { sum: Handle<Sum> } + bytes: Bytes;
            /// Answers with the eight bytes of a sum. That of no bytes fails.
            4 Verb Reply read Read { sum: Handle<Sum>, reply: u32, reserved: Reserved<4> };
            /// Asks for progress, once all earlier work is done.
            5 Verb Progress flush Flush { serial: u64 };
        }
    }
}

/// From the server. Opcodes 1 to 3 are the link's own, for progress and replies.
pub mod events {
    mgpipe_core::catalogue! {
        /// What the engine says unasked.
        pub trait News {
            /// A sum has ended, after this many bytes.
            4 Notice Never retired Retired { bytes: u64 };
        }
    }
}
