//! A batch of deferred calls, with the memory that they read.

use crate::api::Word;

/// A batch goes at this length, which is some hundreds of calls.
pub const BATCH_WORDS: usize = 1024;
/// The most memory that a deferred call takes along. Copying more would cost as much as running the call.
pub const COPIED_BYTES: Word = 16 << 10;
/// Room for a full batch and one more call, so that a batch never moves.
const ROOM: usize = BATCH_WORDS + COPIED_BYTES as usize / size_of::<Word>() + 32;
/// In words: how far ahead of its work each thread takes a batch's memory from the other's cache.
const LOOK_AHEAD: usize = 256;
const LINE_WORDS: usize = 64 / size_of::<Word>();

/// Calls, each a header, its arguments and its copied memory. The header has the command, and both counts of words.
#[derive(Default)]
pub struct Batch(Vec<Word>);

/// A call that may yet go into a batch.
pub struct Call<'a, const N: usize> {
    batch: &'a mut Batch,
    index: usize,
    pub words: &'a [Word; N],
}

/// Memory to take along: the index of its argument, and its length.
#[derive(Clone, Copy)]
pub struct Copied {
    pub pointer: u8,
    pub bytes: Word,
}

impl Batch {
    pub fn with_room() -> Self {
        Self(Vec::with_capacity(ROOM))
    }

    /// In words.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    #[inline(always)]
    pub fn call<'a, const N: usize>(&'a mut self, index: usize, words: &'a [Word; N]) -> Call<'a, N> {
        Call { batch: self, index, words }
    }

    /// Each call's command and arguments.
    #[inline]
    pub fn calls(&self) -> impl Iterator<Item = (usize, &[Word])> {
        self.prefetch(0, self.len().min(LOOK_AHEAD));
        let mut rest = &self.0[..];
        std::iter::from_fn(move || {
            let (&header, after) = rest.split_first()?;
            let (words, after) = after.split_at(usize::from((header >> 16) as u16));
            let (start, extra) = (self.len() - rest.len() + LOOK_AHEAD, (header >> 32) as usize);
            if start < self.len() {
                self.prefetch(start, extra);
            }
            rest = &after[extra..];
            Some((usize::from(header as u16), words))
        })
    }

    /// Hints that an empty batch is about to be filled on this core.
    pub fn warm_up(&self) {
        self.prefetch(0, LOOK_AHEAD);
    }

    /// Hints that the word at `start`, and `more` after it, will soon be needed on this core. They may lie past the end.
    #[inline(always)]
    fn prefetch(&self, start: usize, more: usize) {
        for line in 0..more / LINE_WORDS + 1 {
            mgpipe_ring::prefetch_to_write(self.0.as_ptr().wrapping_add(start + line * LINE_WORDS).cast());
        }
    }
}

impl<const N: usize> Call<'_, N> {
    /// Adds the call, with each pointer in `copies` leading to a copy unless it is null. Gives `false` if there is no room.
    ///
    /// # Safety
    /// Each of those pointers is null, or has that many bytes.
    #[inline(always)]
    pub unsafe fn push(self, copies: &[Copied]) -> bool {
        let Self { batch, index, words } = self;
        let source =
            |copied: &Copied| std::ptr::with_exposed_provenance::<u8>(words[usize::from(copied.pointer)] as usize);
        let length = |copied: &Copied| (copied.bytes as usize).div_ceil(size_of::<Word>());
        let copies = || copies.iter().filter(|copied| !source(copied).is_null());
        if copies().any(|copied| copied.bytes > COPIED_BYTES) {
            return false;
        }
        let (start, extra) = (batch.len(), copies().map(length).sum::<usize>());
        if start + 1 + N + extra > batch.0.capacity() {
            return false;
        }
        batch.prefetch(start + LOOK_AHEAD, extra);
        // SAFETY: the words lie inside the allocation, and each is written before anything reads it.
        unsafe {
            let record = batch.0.as_mut_ptr().add(start);
            batch.0.set_len(start + 1 + N + extra);
            record.write(index as Word | (N as Word) << 16 | (extra as Word) << 32);
            // One by one, as they have just been stored: a wider load would wait for those stores to retire.
            (0..N).for_each(|argument| record.add(1 + argument).write_volatile(words[argument]));
            let mut copy = record.add(1 + N);
            for copied in copies() {
                record.add(1 + usize::from(copied.pointer)).write(copy.expose_provenance() as Word);
                if let Some(last) = length(copied).checked_sub(1) {
                    copy.add(last).write(0);
                    copy.cast::<u8>().copy_from_nonoverlapping(source(copied), copied.bytes as usize);
                }
                copy = copy.add(length(copied));
            }
        }
        true
    }
}
