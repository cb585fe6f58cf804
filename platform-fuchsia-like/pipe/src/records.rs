//! What command buffers and notifications hold besides the pipe's own calls and events.

use mgpipe_core::{
    Bulk,
    record::{self, Header, Payload, Staged, Tail, TailOf},
};
use zerocopy::IntoBytes;

/// The pipe's own opcodes lie below this.
pub const FIRST_OPCODE: u16 = 0x8000;

/// From a client to the device.
pub mod setup {
    use mgpipe_core::record::Bytes;

    mgpipe_core::catalogue! {
        /// What a command buffer may hold beside the pipe's calls.
        pub trait Setup {
            /// Opens a back end, unless one is open. The message is the control plane's hello, and a notification brings its welcome.
            0x8000 Create Reply greet Greet { reserved: mgpipe_core::field::Reserved<8> } + hello: Bytes;
            /// Names the GPU address at which each later read's bytes are written. Without one, reads fail.
            0x8001 State Never set_reply_area SetReplyArea { address: u64 };
            /// Holds the worker until the byte at `address` is not zero, or for ever if that is 0. It stands in for a long
            /// job, or unless `can_yield` for a call of the host's driver that never returns, and costs no CPU.
            0x8002 Verb Never stall Stall { address: u64, can_yield: bool, reserved: mgpipe_core::field::Reserved<7> };
        }
    }
}

pub fn staged(address: u64, length: usize) -> Staged {
    Staged { segment: (address >> 32) as u32, offset: address as u32, length: length as u32 }
}

pub fn address(staged: Staged) -> u64 {
    u64::from(staged.segment) << 32 | u64::from(staged.offset)
}

/// The length of a record with this tail.
#[inline]
pub fn length<P: Payload>(tail: Bulk<'_>) -> usize {
    Header::new(P::INFO.opcode, size_of::<P>() + tail.len(), false).length as usize
}

pub fn append<P: Payload>(records: &mut Vec<u8>, payload: &P, tail: TailOf<'_, P>) {
    let start = records.len();
    records.resize(start + length::<P>(P::Tail::bytes(tail)), 0);
    record::write(payload, tail, &mut records[start..]);
}

pub fn encode<P: Payload>(payload: &P, tail: TailOf<'_, P>) -> Vec<u8> {
    let mut record = Vec::new();
    append(&mut record, payload, tail);
    record
}

/// Appends a record whose bytes lie at a GPU address.
pub fn append_staged<P: Payload>(records: &mut Vec<u8>, payload: &P, bytes: Staged) {
    let header = Header::new(P::INFO.opcode, size_of::<P>() + size_of::<Staged>(), true);
    for part in [header.as_bytes(), payload.as_bytes(), bytes.as_bytes(), &[0; 8][..header.padding.into()]] {
        records.extend_from_slice(part);
    }
}
