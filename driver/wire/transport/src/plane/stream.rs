//! Sending records on a byte stream, in batches.

use std::io;
use std::sync::Arc;
use std::time::Instant;

use super::Outgoing;
use super::compression::Judge;
use super::packet::{COMPRESSED_RECORDS, HEAD_BYTES, RECORDS, Wire};

pub struct Batcher {
    wire: Arc<Wire>,
    /// Room for a packet's head, then the records.
    batch: Vec<u8>,
    compressed: Vec<u8>,
    judge: Judge,
}

impl Batcher {
    pub fn new(wire: Arc<Wire>) -> Self {
        Self { wire, batch: vec![0; HEAD_BYTES], compressed: Vec::new(), judge: Judge::default() }
    }

    pub fn push(&mut self, record: Outgoing) {
        record.append_to(&mut self.batch);
    }

    /// The bytes of records that have not been sent.
    pub fn gathered(&self) -> usize {
        self.batch.len() - HEAD_BYTES
    }

    /// Sends what has been gathered, waiting while the link is full.
    pub fn send(&mut self) -> io::Result<()> {
        let length = self.gathered();
        if length == 0 {
            return Ok(());
        }
        let (kind, expanded, packet) = match self.judge.should_compress(length).then(|| self.compress()).flatten() {
            Some(compressed) => (COMPRESSED_RECORDS, length, &mut self.compressed[..HEAD_BYTES + compressed]),
            None => (RECORDS, 0, &mut self.batch[..]),
        };
        let start = Instant::now();
        let result = self.wire.send_packet(kind, expanded, packet, None);
        self.judge.sent(packet.len(), start.elapsed());
        self.batch.truncate(HEAD_BYTES);
        result
    }

    /// Compresses the batch, and gives its new length if that is shorter.
    fn compress(&mut self) -> Option<usize> {
        let records = &self.batch[HEAD_BYTES..];
        let room = HEAD_BYTES + lz4::block::compress_bound(records.len()).ok()?;
        if self.compressed.len() < room {
            self.compressed.resize(room, 0);
        }
        let start = Instant::now();
        let length = lz4::block::compress_to_buffer(records, None, false, &mut self.compressed[HEAD_BYTES..]).ok()?;
        self.judge.compressed(records.len(), length, start.elapsed());
        (length < records.len()).then_some(length)
    }
}
