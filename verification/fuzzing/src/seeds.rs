//! Starting inputs for each target, made from captures.

use crate::{
    generator::{Words, assemble},
    peers::{hello, packet},
};
use mgpipe_capture::Reader;
use mgpipe_core::{
    calls::CreateProgram,
    record::{self, Payload, Record},
};
use mgpipe_transport::plane::packet::RECORDS;
use std::collections::HashSet;
use zerocopy::IntoBytes;

/// A capture's file, and its records one after another.
pub struct Capture {
    file: Vec<u8>,
    records: Vec<u8>,
}

impl Capture {
    /// # Panics
    /// If `file` is no capture.
    pub fn new(file: Vec<u8>) -> Self {
        let (mut reader, mut records) = (Reader::new(file.as_slice()).unwrap(), Vec::new());
        while let Some(record) = reader.next_record().unwrap() {
            records.extend_from_slice(record);
        }
        Self { file, records }
    }
}

/// The records at the start of a stream, up to the first that is malformed.
pub fn split_records(mut stream: &[u8]) -> Vec<Words> {
    let next = || {
        let length = record::peek_length(stream, stream.len()).ok()??;
        let record = Record::parse(stream.split_off(..length)?).ok()?;
        Some(assemble(record.opcode, record.body))
    };
    std::iter::from_fn(next).collect()
}

pub fn file(capture: &Capture) -> Vec<Vec<u8>> {
    vec![capture.file.clone()]
}

/// For targets that only make choices: compressed bytes are as good as any.
pub fn noise(capture: &Capture) -> Vec<Vec<u8>> {
    capture.file.rchunks(2048).take(1).map(<[u8]>::to_vec).collect()
}

/// The first record of each call.
pub fn records(capture: &Capture) -> Vec<Vec<u8>> {
    let mut seen = HashSet::new();
    let records = split_records(&capture.records).into_iter().map(|words| words.as_bytes().to_vec());
    records.filter(|bytes| Record::parse(bytes).is_ok_and(|record| seen.insert(record.opcode))).collect()
}

pub fn programs(capture: &Capture) -> Vec<Vec<u8>> {
    let records = split_records(&capture.records);
    let records = records.iter().filter_map(|words| Record::parse(words.as_bytes()).ok());
    records.filter(|record| record.opcode == CreateProgram::INFO.opcode).map(|record| record.body.to_vec()).collect()
}

pub fn packets(capture: &Capture) -> Vec<Vec<u8>> {
    vec![[hello(), packet(RECORDS, &capture.records)].concat()]
}

/// The records, after room for choices that leave them as they are.
pub fn script(capture: &Capture) -> Vec<Vec<u8>> {
    const CHOICES: u16 = 4096;
    vec![[CHOICES.as_bytes(), &[0; CHOICES as usize], &capture.records].concat()]
}
