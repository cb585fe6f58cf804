//! Reading a capture, which is as untrusted as a client.

use crate::format::{BLOCK_BYTES, BlockHeader, FileHeader, LONGEST_RECORD_BYTES, MAGIC, VERSION};
use mgpipe_core::{limits::PROTOCOL_VERSION, record};
use std::{
    io::{self, Read},
    ops::Range,
};
use xxhash_rust::xxh3::xxh3_64;
use zerocopy::{FromBytes, IntoBytes};

/// Why a file cannot be read as a capture.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum ReadError {
    #[error("it is not an mgpipe capture")]
    NoCapture,
    #[error("its {what} version is {found}, and this mgpipe reads up to {known}; use a newer mgpipe")]
    Newer { what: &'static str, found: u32, known: u32 },
    #[error("it is damaged in the block at byte {offset}: {problem}")]
    Damaged { offset: u64, problem: String },
    #[error(transparent)]
    System(#[from] io::Error),
}

/// How a capture ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// Where its program closed it.
    Whole,
    /// Early, as when its program crashed.
    Cut,
}

/// Gives a capture's records in order, holding one block at a time.
pub struct Reader<R> {
    input: R,
    /// The bytes taken from the input.
    position: u64,
    block_offset: u64,
    stored: Vec<u8>,
    /// Words keep the records aligned.
    records: Vec<u64>,
    unread: Range<usize>,
    ending: Ending,
}

impl<R: Read> Reader<R> {
    /// Checks the start of a capture.
    pub fn new(input: R) -> Result<Self, ReadError> {
        let mut reader = Self {
            input,
            position: 0,
            block_offset: 0,
            stored: Vec::new(),
            records: Vec::new(),
            unread: 0..0,
            ending: Ending::Cut,
        };
        let header = reader.take_header::<FileHeader>()?.filter(|header| header.magic == MAGIC && header.version > 0);
        let header = header.ok_or(ReadError::NoCapture)?;
        for (what, found, known) in
            [("format", header.version, VERSION), ("protocol", header.protocol_version, PROTOCOL_VERSION)]
        {
            if found > known {
                return Err(ReadError::Newer { what, found, known });
            }
        }
        Ok(reader)
    }

    /// The next record, fit for decoding, or `None` at the end.
    pub fn next_record(&mut self) -> Result<Option<&[u8]>, ReadError> {
        while self.unread.is_empty() {
            if !self.next_block()? {
                return Ok(None);
            }
        }
        let unread = &self.records.as_bytes()[self.unread.clone()];
        let length = record::peek_length(unread, LONGEST_RECORD_BYTES).map_err(|error| self.damaged(error))?;
        let record =
            length.and_then(|length| unread.get(..length)).ok_or_else(|| self.damaged("a record is cut short"))?;
        self.unread.start += record.len();
        Ok(Some(record))
    }

    /// How the capture ended, once every record has been taken.
    pub fn ending(&self) -> Ending {
        self.ending
    }

    /// The bytes read so far.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// Takes a block or a mark, and says whether there was one.
    fn next_block(&mut self) -> Result<bool, ReadError> {
        self.block_offset = self.position;
        let header = self.take_header::<BlockHeader>()?;
        if self.position > self.block_offset {
            self.ending = if header == Some(BlockHeader::default()) { Ending::Whole } else { Ending::Cut };
        }
        let Some(BlockHeader { stored_bytes, record_bytes, checksum }) = header else { return Ok(false) };
        if self.ending == Ending::Whole {
            return Ok(true);
        }
        let (stored_bytes, length) = (stored_bytes as usize, record_bytes as usize);
        if length > BLOCK_BYTES || !lz4::block::compress_bound(length).is_ok_and(|most| stored_bytes <= most) {
            return Err(self.damaged(format_args!("{stored_bytes} bytes that hold {length} are past the limit")));
        }
        if !self.take(stored_bytes)? {
            return Ok(false);
        }
        if xxh3_64(&self.stored) != checksum {
            return Err(self.damaged("its checksum is wrong"));
        }
        self.records.resize(self.records.len().max(length.div_ceil(8)), 0);
        let records = &mut self.records.as_mut_bytes()[..length];
        match lz4::block::decompress_to_buffer(&self.stored, Some(length as i32), records) {
            Ok(written) if written == length => self.unread = 0..length,
            _ => return Err(self.damaged("it does not decompress")),
        }
        Ok(true)
    }

    fn take_header<H: FromBytes>(&mut self) -> io::Result<Option<H>> {
        self.take(size_of::<H>())?;
        Ok(H::read_from_bytes(&self.stored).ok())
    }

    /// Reads `length` bytes into `stored`, and says whether they were all there.
    fn take(&mut self, length: usize) -> io::Result<bool> {
        self.stored.clear();
        self.position += self.input.by_ref().take(length as u64).read_to_end(&mut self.stored)? as u64;
        Ok(self.stored.len() == length)
    }

    fn damaged(&self, problem: impl ToString) -> ReadError {
        ReadError::Damaged { offset: self.block_offset, problem: problem.to_string() }
    }
}
