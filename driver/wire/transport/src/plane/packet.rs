//! Packets on a channel: a frame whose body is a [`Prefix`] and then a control message or a batch of records.

use std::any::Any;
use std::io;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use mgpipe_core::frame::{self, FrameError};
use mgpipe_core::record::DecodeError;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::{Aligned, STREAM_RECORD_BYTES};
use crate::control::{Message, Refuse};
use crate::os::{Channel, Handle};

/// Whole records.
pub const RECORDS: u32 = 1;
/// Whole records, as one LZ4 block.
pub const COMPRESSED_RECORDS: u32 = 2;

/// The longest control message: many times the capabilities, which are the largest.
pub const CONTROL_BYTES: usize = 64 << 10;
/// The longest batch: one that was nearly due, and then the longest record.
pub const BATCH_BYTES: usize = STREAM_RECORD_BYTES + (1 << 20);

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Prefix {
    kind: u32,
    /// The length of compressed contents once expanded, or else 0.
    expanded: u32,
}

/// The bytes in front of a packet's contents.
pub const HEAD_BYTES: usize = frame::HEADER_BYTES + size_of::<Prefix>();
const _: () = assert!(HEAD_BYTES == 16, "every target has one layout");

/// Why nothing more can be read.
#[derive(Debug, thiserror::Error)]
pub enum PacketError {
    #[error("the peer hung up")]
    HungUp,
    #[error("the peer fell silent")]
    TimedOut,
    #[error("the link failed: {0}")]
    Io(io::Error),
    #[error(transparent)]
    Frame(#[from] FrameError),
    #[error("a packet is malformed: {0}")]
    Malformed(&'static str),
    #[error(transparent)]
    Record(#[from] DecodeError),
}

impl From<io::Error> for PacketError {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::TimedOut => Self::TimedOut,
            io::ErrorKind::BrokenPipe | io::ErrorKind::ConnectionReset => Self::HungUp,
            _ => Self::Io(error),
        }
    }
}

fn fill_head(kind: u32, expanded: usize, packet: &mut [u8]) {
    let header = frame::header((packet.len() - frame::HEADER_BYTES) as u32);
    packet[..frame::HEADER_BYTES].copy_from_slice(&header);
    packet[frame::HEADER_BYTES..HEAD_BYTES].copy_from_slice(Prefix { kind, expanded: expanded as u32 }.as_bytes());
}

/// Whether these are the first bytes of a packet.
pub fn starts_packet(bytes: &[u8]) -> bool {
    bytes.starts_with(&frame::MAGIC)
}

/// The packet that turns a client away, for a shell that will not serve it. The user sees `reason`.
pub fn refusal(reason: &str) -> Vec<u8> {
    let message = Refuse { cause: Refuse::OTHER, reason: reason.into() };
    let mut packet = [&[0; HEAD_BYTES][..], &message.encode()].concat();
    fill_head(Refuse::KIND, 0, &mut packet);
    packet
}

/// A channel on which any thread may send whole packets.
pub struct Wire {
    pub channel: Box<dyn Channel>,
    sending: Mutex<()>,
    /// The bytes that have crossed, in both directions.
    traffic: AtomicU64,
}

impl Wire {
    pub fn new(channel: Box<dyn Channel>) -> Arc<Self> {
        Arc::new(Self { channel, sending: Mutex::new(()), traffic: AtomicU64::new(0) })
    }

    pub fn send<M: Message>(&self, message: &M, handle: Option<&dyn Any>) -> io::Result<()> {
        self.send_packet(M::KIND, 0, &mut [&[0; HEAD_BYTES][..], &message.encode()].concat(), handle)
    }

    /// Sends `packet`, whose first [`HEAD_BYTES`] are left for this to fill.
    pub fn send_packet(
        &self,
        kind: u32,
        expanded: usize,
        packet: &mut [u8],
        handle: Option<&dyn Any>,
    ) -> io::Result<()> {
        fill_head(kind, expanded, packet);
        self.traffic.fetch_add(packet.len() as u64, Ordering::Relaxed);
        let _turn = crate::lock(&self.sending);
        self.channel.send(packet, handle)
    }

    /// The bytes that have crossed since the last time.
    pub fn take_traffic(&self) -> u64 {
        self.traffic.swap(0, Ordering::Relaxed)
    }
}

/// A packet's contents, expanded and aligned.
pub struct Packet<'a> {
    pub kind: u32,
    pub contents: &'a [u8],
}

impl Packet<'_> {
    /// The message, if the packet is of its kind.
    pub fn message<M: Message>(&self) -> Result<Option<M>, PacketError> {
        let message = (self.kind == M::KIND).then(|| M::decode(self.contents));
        message.transpose().map_err(|_| PacketError::Malformed("its FlatBuffer does not verify"))
    }

    /// Each record of a batch. Other packets have none.
    pub fn records(&self) -> impl Iterator<Item = Result<&[u8], DecodeError>> {
        let mut rest = if self.kind == RECORDS { self.contents } else { &[] };
        std::iter::from_fn(move || {
            let batch = Some(std::mem::take(&mut rest)).filter(|batch| !batch.is_empty())?;
            Some(mgpipe_core::record::peek_length(batch, STREAM_RECORD_BYTES).and_then(|length| {
                let record;
                (record, rest) =
                    length.and_then(|length| batch.split_at_checked(length)).ok_or(DecodeError::Header(batch.len()))?;
                Ok(record)
            }))
        })
    }
}

/// The receiving side of a [`Wire`]. A read that times out can be taken up again.
pub struct PacketReader {
    wire: Arc<Wire>,
    /// The longest contents that are accepted.
    pub limit: usize,
    /// The first handle that came with the latest packet.
    pub handles: Vec<Handle>,
    /// Holds the packet being read at its start, and perhaps the first bytes of later ones.
    received: Aligned,
    filled: usize,
    /// The length of the packet last given out, which is still at the start of `received`.
    consumed: usize,
    expanded: Aligned,
}

impl PacketReader {
    /// How far a read may run past its packet, so that small packets cost one system call each, or less.
    const READ_AHEAD: usize = 4096;

    pub fn new(wire: Arc<Wire>) -> Self {
        let (received, expanded) = Default::default();
        Self { wire, limit: CONTROL_BYTES, handles: Vec::new(), received, filled: 0, consumed: 0, expanded }
    }

    /// The next packet. `timeout` limits each silence, not the whole.
    pub fn next(&mut self, timeout: Option<Duration>) -> Result<Packet<'_>, PacketError> {
        if self.consumed != 0 {
            self.received.first(self.filled).copy_within(self.consumed.., 0);
            self.filled -= std::mem::take(&mut self.consumed);
            self.handles.clear();
        }
        self.consumed = loop {
            let body = frame::peek_length(self.received.first(self.filled), size_of::<Prefix>() + self.limit)?;
            let length = frame::HEADER_BYTES + body.unwrap_or_default();
            if self.filled >= length {
                break length;
            }
            let room = &mut self.received.first(length + Self::READ_AHEAD)[self.filled..];
            match self.wire.channel.receive(room, &mut self.handles, timeout)? {
                0 => return Err(PacketError::HungUp),
                count => self.filled += count,
            }
            self.handles.truncate(1);
        };
        self.wire.traffic.fetch_add(self.consumed as u64, Ordering::Relaxed);

        let body = &self.received.first(self.consumed)[frame::HEADER_BYTES..];
        let (prefix, contents) =
            Prefix::read_from_prefix(body).map_err(|_| PacketError::Malformed("it has no kind"))?;
        if prefix.kind != COMPRESSED_RECORDS {
            return Ok(Packet { kind: prefix.kind, contents });
        }
        let (length, limit) = (prefix.expanded as usize, self.limit);
        if length > limit {
            return Err(FrameError::TooLong { length, limit }.into());
        }
        let expanded = self.expanded.first(length);
        match lz4::block::decompress_to_buffer(contents, Some(length as i32), expanded) {
            Ok(count) if count == length => Ok(Packet { kind: RECORDS, contents: expanded }),
            _ => Err(PacketError::Malformed("its LZ4 block does not expand to the length given")),
        }
    }
}
