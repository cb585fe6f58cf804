//! The files in fuzz/seeds, from which the targets make their starting inputs.

use crate::generator::{Words, assemble};
use mgpipe_capture::Reader;
use mgpipe_core::record::{self, Record};
use std::{fs, path::Path};
use zerocopy::IntoBytes;

/// The contents of the files in a folder of fuzz/, in the order of their names.
pub fn files(folder: &str) -> Vec<Vec<u8>> {
    read_folder(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fuzz").join(folder))
}

/// The same for any folder. One that is missing has no files.
pub fn read_folder(folder: &Path) -> Vec<Vec<u8>> {
    let mut paths: Vec<_> = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths.iter().filter(|path| path.is_file()).map(|path| fs::read(path).unwrap()).collect()
}

pub fn capture_files() -> Vec<Vec<u8>> {
    files("seeds")
}

/// The records of each capture.
pub fn captures() -> Vec<Vec<Words>> {
    let read = |file: &Vec<u8>| {
        let (mut reader, mut records) = (Reader::new(file.as_slice()).unwrap(), Vec::new());
        while let Some(record) = reader.next_record().unwrap() {
            records.extend(split_records(record));
        }
        records
    };
    capture_files().iter().map(read).collect()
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

/// A record that was made here, and so is well formed.
pub fn parse(words: &Words) -> Record<'_> {
    Record::parse(words.as_bytes()).unwrap()
}
