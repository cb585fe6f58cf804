//! A counter that one side raises and the other reads.

use core::sync::atomic::Ordering;

use crate::layout::Error;
use crate::memory::{AtomicU32, Region};

/// A 64-bit count of finished work, such as the last fence passed, that is read without a call.
///
/// Only its low 32 bits are shared, so it works where there are no 64-bit atomics. The reader supplies the rest from
/// what it saw last, and so must look at least once in every 2<sup>32</sup> steps.
#[derive(Clone, Copy, Debug)]
pub struct Watermark<'memory> {
    word: &'memory AtomicU32,
}

impl<'memory> From<&'memory AtomicU32> for Watermark<'memory> {
    /// Uses a word that began as zero.
    fn from(word: &'memory AtomicU32) -> Self {
        Self { word }
    }
}

impl<'memory> Watermark<'memory> {
    /// Uses the first four bytes of `region`, which began as zeros.
    ///
    /// # Errors
    ///
    /// [`Error::Layout`].
    pub fn new(region: Region<'memory>) -> Result<Self, Error> {
        Ok(Self { word: region.word(0).ok_or(Error::Layout)? })
    }

    /// Raises the mark to `level`. Ring the reader's doorbell afterwards.
    #[inline]
    pub fn raise(&self, level: u64) {
        // Pairs with the load in `level`: whoever sees the mark sees the work that it stands for.
        self.word.store(level as u32, Ordering::Release);
    }

    /// The mark's level, given one that it is known to have reached. The result is never lower than that.
    #[inline]
    pub fn level(&self, reached: u64) -> u64 {
        // Pairs with the store in `raise`.
        let low = self.word.load(Ordering::Acquire);
        reached.saturating_add(u64::from(low.wrapping_sub(reached as u32)))
    }
}
