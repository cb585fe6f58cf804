//! A bounded disk cache, addressed by content.
//!
//! An entry's name is the hash of all that went into it. Entries are checksummed, written aside and renamed into
//! place, so several processes may share a folder. Any failure is a miss.

use std::{fs, path::PathBuf, sync::Once, time::SystemTime};

/// Entries are spread over this many folders, each trimmed by itself, so that a store never lists the whole cache.
const FOLDERS: u64 = 256;

/// A folder is trimmed about this many times while it is filled once, so it may be over its bound by one such part.
const TRIMS: u64 = 16;

/// The room that a file takes on a usual disk.
fn room_for(bytes: u64) -> u64 {
    bytes.next_multiple_of(4096)
}

/// A folder of entries.
#[derive(Clone, Debug)]
pub struct Cache {
    folder: PathBuf,
    capacity: u64,
}

impl Cache {
    /// Room for some tens of thousands of shaders.
    pub const DEFAULT_CAPACITY: u64 = 256 << 20;

    /// The folder is created when first written to, and is kept within about `capacity` bytes.
    pub fn new(folder: PathBuf, capacity: u64) -> Self {
        Self { folder, capacity }
    }

    /// The place for what is made from `inputs`, which should name the maker's version too.
    pub fn entry(&self, inputs: &[&[u8]]) -> Entry {
        let mut key = blake3::Hasher::new();
        for input in inputs {
            key.update(&(input.len() as u64).to_le_bytes()).update(input);
        }
        let key = key.finalize();
        let (name, lot) = (key.to_hex(), key.as_bytes().iter().fold(0, |lot, &byte| lot << 8 | u64::from(byte)));
        let folder = self.folder.join(&name[..2]);
        Entry { path: folder.join(&name[2..]), folder, capacity: self.capacity / FOLDERS, lot }
    }
}

/// One place in a [`Cache`].
#[derive(Debug)]
pub struct Entry {
    folder: PathBuf,
    path: PathBuf,
    capacity: u64,
    /// A random number, which decides whether a store pays for a trim. Processes so need no shared count.
    lot: u64,
}

impl Entry {
    /// What was stored, unless it is gone or damaged.
    pub fn load(&self) -> Option<Vec<u8>> {
        let mut bytes = fs::read(&self.path).ok()?;
        let (body, checksum) = bytes.split_last_chunk()?;
        let length = (blake3::hash(body).as_bytes() == checksum).then_some(body.len())?;
        bytes.truncate(length);
        // The time of last use decides what is evicted; a read-only cache still serves.
        let _ = fs::File::open(&self.path).and_then(|file| file.set_modified(SystemTime::now()));
        Some(bytes)
    }

    /// Keeps `bytes`, if the disk lets it.
    pub fn store(&self, bytes: &[u8]) {
        // Two threads may share this name; the checksum catches a mixture of their writes.
        let aside = self.path.with_extension(std::process::id().to_string());
        let sealed = [bytes, blake3::hash(bytes).as_bytes()].concat();
        let room = room_for(sealed.len() as u64);
        let written = fs::create_dir_all(&self.folder)
            .and_then(|()| mgpipe_files::without_signals(|| fs::write(&aside, sealed)))
            .and_then(|()| fs::rename(&aside, &self.path));
        if let Err(error) = written {
            let _ = fs::remove_file(aside);
            // A folder that is read-only is ordinary in a container, and worth no warning.
            static WARNED: Once = Once::new();
            if mgpipe_files::is_full(&error) {
                WARNED.call_once(|| tracing::warn!("cannot cache shaders in {}: {error}", self.folder.display()));
            }
        }
        if self.lot % (self.capacity / TRIMS).max(1) < room {
            self.trim();
        }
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
            kept += room_for(*size);
            if kept > self.capacity {
                let _ = fs::remove_file(path);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_is_found_only_by_its_own_inputs() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::new(folder.path().into(), Cache::DEFAULT_CAPACITY);
        cache.entry(&[b"ab", b"c"]).store(b"shader");
        assert_eq!(cache.entry(&[b"ab", b"c"]).load().unwrap(), b"shader");
        assert_eq!(cache.entry(&[b"a", b"bc"]).load(), None);
    }

    #[test]
    fn a_damaged_entry_is_a_miss() {
        let folder = tempfile::tempdir().unwrap();
        let entry = Cache::new(folder.path().into(), Cache::DEFAULT_CAPACITY).entry(&[b"key"]);
        entry.store(b"shader");
        let mut bytes = fs::read(&entry.path).unwrap();
        bytes[0] ^= 1;
        fs::write(&entry.path, bytes).unwrap();
        assert_eq!(entry.load(), None);
    }

    #[test]
    fn trimming_keeps_the_bound_and_spares_other_files() {
        let folder = tempfile::tempdir().unwrap();
        let entry = Cache::new(folder.path().into(), 4096 * FOLDERS).entry(&[b"key"]);
        entry.store(b"small");
        assert!(entry.load().is_some());
        let other = entry.folder.join("notes.txt");
        fs::write(&other, [0; 200]).unwrap();
        entry.store(&[0; 5000]);
        assert_eq!(entry.load(), None);
        assert!(other.exists());
    }

    #[test]
    fn small_entries_count_as_whole_blocks() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::new(folder.path().into(), 64 * 4096 * FOLDERS);
        let first = cache.entry(&[b"key"]);
        let entries = (0_u32..).map(|number| cache.entry(&[&number.to_le_bytes()]));
        entries.filter(|entry| entry.folder == first.folder).take(300).for_each(|entry| entry.store(b"small"));
        assert!((64..96).contains(&fs::read_dir(&first.folder).unwrap().count()));
    }
}
