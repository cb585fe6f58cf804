//! Where kept bytes lie: in memory while they are new, and then in a file that the kernel can page out.

use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::ops::RangeInclusive;
use std::os::fd::AsFd;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, Once, OnceLock, Weak};
use std::time::{Duration, Instant};

use mgpipe_core::Bulk;
use mgpipe_core::zerocopy::{Immutable, IntoBytes};
use mgpipe_posix::Hidden;
use mgpipe_transport::lock;
use mgpipe_transport::plane::{Aligned, own_bytes};

/// The file is given out in blocks of one size, so that it never fragments.
const BLOCK_BYTES: usize = 64 << 10;
/// Whatever is still wanted after this long goes to the file.
const YOUTH: Duration = Duration::from_secs(1);

const LASTING_BYTES: usize = 6 << 20;
/// Memory holds this many frames of what a program streams: a video player's three, and those in flight.
const STREAMED_FRAMES: usize = 8;
const FLEETING_BYTES: RangeInclusive<usize> = 48 << 20..=384 << 20;

/// How long bytes are likely to be wanted.
#[derive(Clone, Copy)]
pub enum Life {
    Lasting,
    /// A few frames, as what a program streams is. Writing it out would be wasted.
    Fleeting,
}

impl Life {
    const ALL: [Self; 2] = [Self::Lasting, Self::Fleeting];
}

#[derive(Default)]
struct Resident {
    bytes: AtomicUsize,
    /// What has come since the last flush.
    recent_bytes: AtomicUsize,
    /// The oldest is first.
    pieces: Mutex<VecDeque<(Instant, Weak<Piece>)>>,
}

#[derive(Default)]
struct Blocks {
    free: Vec<u32>,
    count: u32,
}

#[derive(Default)]
pub struct Store {
    folders: Vec<PathBuf>,
    file: OnceLock<Option<(Hidden, File)>>,
    blocks: Mutex<Blocks>,
    resident: [Resident; 2],
    /// The most that has lately been streamed between two flushes.
    frame_bytes: AtomicUsize,
}

/// Bytes that never change.
pub struct Piece {
    store: Arc<Store>,
    length: usize,
    place: Mutex<Place>,
}

enum Place {
    /// With no `life` it stays, since the file could not take it.
    Memory {
        _owner: Box<dyn Send>,
        bytes: Bulk<'static>,
        life: Option<Life>,
    },
    File(Vec<u32>),
}

// SAFETY: `bytes` belong to the owner, which is `Send`.
unsafe impl Send for Place {}

impl Store {
    pub fn new(folders: Vec<PathBuf>) -> Arc<Self> {
        Arc::new(Self { folders, ..Self::default() })
    }

    pub fn keep<T: IntoBytes + Immutable + Send + 'static>(self: &Arc<Self>, items: Vec<T>, life: Life) -> Arc<Piece> {
        let (start, length) = (items.as_ptr().cast(), items.as_bytes().len());
        // SAFETY: a vector's items stay where they are when it moves.
        unsafe { self.borrow(items, Bulk::from_raw(start, length), life) }
    }

    /// # Safety
    /// `bytes` stay readable for as long as `owner` lives.
    pub unsafe fn borrow(self: &Arc<Self>, owner: impl Send + 'static, bytes: Bulk<'_>, life: Life) -> Arc<Piece> {
        let length = bytes.len();
        // SAFETY: passed on to the caller. The two are dropped together.
        let bytes = unsafe { Bulk::from_raw(bytes.as_ptr(), length) };
        let place = Mutex::new(Place::Memory { _owner: Box::new(owner), bytes, life: Some(life) });
        let piece = Arc::new(Piece { store: Arc::clone(self), length, place });
        let resident = &self.resident[life as usize];
        resident.bytes.fetch_add(length, Ordering::Relaxed);
        resident.recent_bytes.fetch_add(length, Ordering::Relaxed);
        let mut pieces = lock(&resident.pieces);
        while pieces.pop_front_if(|(_, piece)| piece.strong_count() == 0).is_some() {}
        pieces.push_back((Instant::now(), Arc::downgrade(&piece)));
        piece
    }

    pub fn note_flush(&self) {
        let recent = self.resident[Life::Fleeting as usize].recent_bytes.swap(0, Ordering::Relaxed);
        let before = self.frame_bytes.load(Ordering::Relaxed);
        self.frame_bytes.store(recent.max(before - before / 32), Ordering::Relaxed);
    }

    /// The memory above which the oldest go to the file. At twice this, whoever adds more writes them out itself.
    fn budget(&self, life: Life) -> usize {
        let frames = self.frame_bytes.load(Ordering::Relaxed).saturating_mul(STREAMED_FRAMES);
        match life {
            Life::Lasting => LASTING_BYTES,
            Life::Fleeting => frames.clamp(*FLEETING_BYTES.start(), *FLEETING_BYTES.end()),
        }
    }

    /// Whether memory holds more than this many times its budget.
    pub fn exceeds(&self, budgets: usize) -> bool {
        Life::ALL.into_iter().any(|life| self.resident_bytes(life) > budgets * self.budget(life))
    }

    fn resident_bytes(&self, life: Life) -> usize {
        self.resident[life as usize].bytes.load(Ordering::Relaxed)
    }

    /// Whether anything will yet have to go to the file.
    pub fn has_young(&self) -> bool {
        Life::ALL.into_iter().any(|life| self.resident_bytes(life) > 0)
    }

    /// Spills here and now, if the keeper has fallen behind.
    pub fn relieve(&self) {
        if self.exceeds(2) {
            self.spill();
        }
    }

    /// Moves to the file whatever is old, or over the budget.
    pub fn spill(&self) {
        for life in Life::ALL {
            let is_due =
                |(born, _): &mut (Instant, _)| self.resident_bytes(life) > self.budget(life) || born.elapsed() >= YOUTH;
            let next = || lock(&self.resident[life as usize].pieces).pop_front_if(is_due);
            std::iter::from_fn(next).filter_map(|(_, piece)| piece.upgrade()).for_each(|piece| piece.spill());
        }
    }

    fn file(&self) -> io::Result<&File> {
        let create = |folder: &PathBuf| {
            std::fs::create_dir_all(folder).ok()?;
            let file = File::options().read(true).write(true).mode(0o600).custom_flags(libc::O_TMPFILE).open(folder);
            // A program may have closed its standard streams. A copy of a descriptor never takes one of their numbers.
            let file = file.ok()?.try_clone().ok()?;
            // SAFETY: the file is dropped after its guard, and a forked child leaves the whole store alone.
            Some((unsafe { Hidden::new(file.as_fd()) }, file))
        };
        let file = self.file.get_or_init(|| self.folders.iter().find_map(create)).as_ref();
        file.map(|(_, file)| file).ok_or_else(|| io::Error::other(format!("none of {:?} can hold it", self.folders)))
    }

    fn write(&self, bytes: &[u8]) -> io::Result<Vec<u32>> {
        let file = self.file()?;
        let numbers: Vec<_> = {
            let Blocks { free, count } = &mut *lock(&self.blocks);
            let mut take = || free.pop().unwrap_or_else(|| std::mem::replace(count, *count + 1));
            bytes.chunks(BLOCK_BYTES).map(|_| take()).collect()
        };
        let mut blocks = bytes.chunks(BLOCK_BYTES).zip(&numbers);
        mgpipe_files::without_signals(|| blocks.try_for_each(|(bytes, &at)| file.write_all_at(bytes, start_of(at))))
            .inspect_err(|_| self.free(&numbers))?;
        Ok(numbers)
    }

    fn free(&self, numbers: &[u32]) {
        lock(&self.blocks).free.extend(numbers.iter().rev());
    }
}

fn start_of(block: u32) -> u64 {
    u64::from(block) * BLOCK_BYTES as u64
}

impl Piece {
    pub fn len(&self) -> usize {
        self.length
    }

    /// Fills `target` from `offset` on.
    pub fn read(&self, mut offset: usize, mut target: &mut [u8]) -> io::Result<()> {
        match &*lock(&self.place) {
            Place::Memory { bytes, .. } => target.copy_from_slice(&own_bytes(*bytes)[offset..][..target.len()]),
            Place::File(blocks) => {
                while !target.is_empty() {
                    let within = offset % BLOCK_BYTES;
                    let (part, rest) = target.split_at_mut(target.len().min(BLOCK_BYTES - within));
                    self.store.file()?.read_exact_at(part, start_of(blocks[offset / BLOCK_BYTES]) + within as u64)?;
                    (offset, target) = (offset + part.len(), rest);
                }
            }
        }
        Ok(())
    }

    /// Shows `reader` all the bytes, as aligned as they first were, up to 8.
    pub fn view<T>(&self, reader: impl FnOnce(&[u8]) -> T) -> io::Result<T> {
        if let Place::Memory { bytes, .. } = &*lock(&self.place) {
            return Ok(reader(own_bytes(*bytes)));
        }
        let mut copy = Aligned::default();
        let bytes = copy.first(self.length);
        self.read(0, bytes).map(|()| reader(bytes))
    }

    fn spill(&self) {
        let mut place = lock(&self.place);
        let Place::Memory { bytes, life: Some(life), .. } = *place else { return };
        *place = self.store.write(own_bytes(bytes)).map(Place::File).unwrap_or_else(|error| {
            static WARNING: Once = Once::new();
            WARNING.call_once(|| tracing::warn!("what recovery needs stays in memory, as its file fails: {error}"));
            // The memory may be on loan.
            let mut copy = Aligned::default();
            let kept = copy.first(self.length);
            bytes.copy_to(kept);
            // SAFETY: the copy's bytes stay where they are when it moves.
            let bytes = unsafe { Bulk::from_raw(kept.as_ptr(), kept.len()) };
            Place::Memory { bytes, _owner: Box::new(copy), life: None }
        });
        self.store.resident[life as usize].bytes.fetch_sub(self.length, Ordering::Relaxed);
    }
}

impl Drop for Piece {
    fn drop(&mut self) {
        match &*lock(&self.place) {
            Place::Memory { life: None, .. } => {}
            Place::Memory { life: Some(life), .. } => {
                self.store.resident[*life as usize].bytes.fetch_sub(self.length, Ordering::Relaxed);
            }
            Place::File(blocks) => self.store.free(blocks),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pattern(length: usize, seed: usize) -> Vec<u8> {
        let period: Vec<_> = (0..251).map(|index| (index + seed) as u8).collect();
        period.repeat(length.div_ceil(251))[..length].into()
    }

    #[test]
    fn memory_and_the_file_stay_bounded_and_bytes_come_back() {
        let (store, length) = (Store::new(vec![std::env::temp_dir()]), 3 * BLOCK_BYTES + 5);
        let mut pieces = VecDeque::new();
        for seed in 0..400 {
            pieces.push_back((seed, store.keep(pattern(length, seed), Life::Lasting)));
            pieces.drain(..pieces.len().saturating_sub(100));
            store.spill();
            assert!(!store.exceeds(1));
        }
        assert!((4 * 60..=4 * 100).contains(&lock(&store.blocks).count));
        for (seed, piece) in pieces {
            let mut part = [0; 100];
            piece.read(BLOCK_BYTES - 50, &mut part).unwrap();
            assert_eq!(part, pattern(length, seed)[BLOCK_BYTES - 50..][..100]);
            assert!(piece.view(|bytes| bytes == pattern(length, seed)).unwrap());
        }
        assert!(!store.has_young());
    }

    #[test]
    fn with_no_file_bytes_stay_in_memory() {
        let store = Store::new(vec!["/dev/null/folder".into()]);
        let piece = store.keep(pattern(7 << 20, 1), Life::Lasting);
        store.spill();
        assert!(!store.has_young() && piece.view(|bytes| bytes == pattern(7 << 20, 1)).unwrap());
    }
}
