//! The disk cache, and the checksummed form that its entries share with program binaries.
//!
//! An entry's name is the hash of all that went into it. Entries are written aside and renamed into place, so several
//! processes may share a folder. Any failure is a miss.

use std::fs;
use std::path::PathBuf;
use std::time::SystemTime;

use serde::Serialize;
use serde::de::DeserializeOwned;

/// A hash of this crate's sources, so that no other build's results are trusted.
const BUILD: &str = env!("MGPIPE_GLSL_BUILD");
/// Entries are spread over this many folders, each trimmed by itself, so that a store never lists the whole cache.
const FOLDERS: u64 = 256;

fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_extend(value, Vec::new()).expect("plain data always encodes")
}

fn checksum(bytes: &[u8]) -> blake3::Hash {
    blake3::Hasher::new().update(BUILD.as_bytes()).update(bytes).finalize()
}

pub fn seal(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = encode(value);
    bytes.extend(checksum(&bytes).as_bytes());
    bytes
}

/// Gives nothing if the bytes were damaged or come from another build.
pub fn unseal<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    let (body, sum) = bytes.split_last_chunk()?;
    (checksum(body).as_bytes() == sum).then(|| postcard::from_bytes(body).ok())?
}

#[derive(Clone, Debug)]
pub struct Cache {
    folder: PathBuf,
    capacity: u64,
}

impl Cache {
    pub const DEFAULT_CAPACITY: u64 = 256 << 20;

    /// The folder is created when first written to, and is kept within about `capacity` bytes.
    pub fn new(folder: PathBuf, capacity: u64) -> Self {
        Self { folder, capacity }
    }

    pub(crate) fn entry(&self, settings: &impl Serialize, sources: &[&[u8]]) -> Entry {
        let mut key = encode(settings);
        sources.iter().for_each(|source| key.extend(blake3::hash(source).as_bytes()));
        let name = checksum(&key).to_hex();
        let folder = self.folder.join(&name[..2]);
        Entry { path: folder.join(&name[2..]), folder, capacity: self.capacity / FOLDERS }
    }
}

pub(crate) struct Entry {
    folder: PathBuf,
    path: PathBuf,
    capacity: u64,
}

impl Entry {
    pub fn load<T: DeserializeOwned>(&self) -> Option<T> {
        let value = unseal(&fs::read(&self.path).ok()?)?;
        // The time of last use decides what is evicted; a read-only cache still serves.
        let _ = fs::File::open(&self.path).and_then(|file| file.set_modified(SystemTime::now()));
        Some(value)
    }

    pub fn store(&self, value: &impl Serialize) {
        // Two threads may share this name, but then they write the same bytes.
        let aside = self.path.with_extension(std::process::id().to_string());
        let written = fs::create_dir_all(&self.folder)
            .and_then(|()| fs::write(&aside, seal(value)))
            .and_then(|()| fs::rename(&aside, &self.path));
        if written.is_err() {
            let _ = fs::remove_file(aside);
        }
        self.trim();
    }

    /// Removes the folder's least recently used entries until it fits, and never a file of another kind.
    fn trim(&self) {
        let is_entry = |file: &fs::DirEntry| {
            let path = file.path();
            let stem = path.file_stem().and_then(|stem| stem.to_str());
            stem.is_some_and(|stem| stem.len() == 62 && stem.bytes().all(|byte| byte.is_ascii_hexdigit()))
        };
        let files = fs::read_dir(&self.folder).into_iter().flatten().flatten().filter(is_entry);
        let mut files: Vec<_> = files
            .filter_map(|file| file.metadata().and_then(|data| Ok((data.modified()?, data.len(), file.path()))).ok())
            .collect();
        files.sort();
        let mut kept = 0;
        for (_, size, path) in files.iter().rev() {
            kept += size;
            if kept > self.capacity {
                let _ = fs::remove_file(path);
            }
        }
    }
}
