//! Writing a capture.

use crate::format::{BlockHeader, FULL_BLOCK_BYTES, FileHeader};
use mgpipe_core::{
    calls::{Call, Sink},
    catalogue::Wait,
    record::{self, Header, Tail, TailOf},
};
use std::io::{self, Write};
use xxhash_rust::xxh3::xxh3_64;
use zerocopy::IntoBytes;

/// Writes the calls that it is sent. Each flush or read ends a block, so a crash loses only the calls since then.
pub struct Writer<W> {
    /// After an error, nothing more is written.
    output: io::Result<W>,
    records: Vec<u8>,
}

impl<W: Write> Writer<W> {
    /// Starts a capture.
    pub fn new(mut output: W) -> Self {
        Self { output: output.write_all(FileHeader::CURRENT.as_bytes()).map(|()| output), records: Vec::new() }
    }

    /// Writes what is gathered, and marks the capture whole. More calls may follow.
    pub fn finish(&mut self) {
        self.end_block();
        self.write(&[BlockHeader::default().as_bytes()]);
    }

    /// Where the capture goes, or why it has stopped.
    pub fn output(&mut self) -> Result<&mut W, &io::Error> {
        self.output.as_mut().map_err(|error| &*error)
    }

    fn end_block(&mut self) {
        if self.records.is_empty() {
            return;
        }
        let stored = lz4::block::compress(&self.records, None, false).expect("a block is within LZ4's limit");
        let header = BlockHeader {
            stored_bytes: stored.len() as u32,
            record_bytes: self.records.len() as u32,
            checksum: xxh3_64(&stored),
        };
        self.records.clear();
        self.write(&[header.as_bytes(), &stored]);
    }

    fn write(&mut self, parts: &[&[u8]]) {
        if let Ok(output) = &mut self.output
            && let Err(error) = output.write_all(&parts.concat())
        {
            self.output = Err(error);
        }
    }
}

impl<W: Write> Sink for Writer<W> {
    fn send<C: Call>(&mut self, call: &C, tail: TailOf<'_, C>) {
        if self.output.is_err() {
            return;
        }
        let start = self.records.len();
        let header = Header::new(C::INFO.opcode, size_of::<C>() + C::Tail::bytes(tail).len(), false);
        self.records.resize(start + header.length as usize, 0);
        record::write(call, tail, &mut self.records[start..]);
        if C::INFO.wait != Wait::Never || self.records.len() >= FULL_BLOCK_BYTES {
            self.end_block();
        }
    }
}
