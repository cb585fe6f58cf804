//! Sleeping until the other side has done something.

use core::sync::atomic::Ordering;

use crate::layout::Error;
use crate::memory::{AtomicU32, Region, fence, spin_loop};

/// How a thread sleeps on a word and is woken: a futex, or whatever stands in for one.
pub trait Parker {
    /// Sleeps until [`unpark_all`](Self::unpark_all), unless `word` no longer holds `expected`. Comparing and falling
    /// asleep are one step. It may wake early. It returns `false` to give up the wait, as on a deadline.
    fn park(&self, word: &AtomicU32, expected: u32) -> bool;

    /// Wakes every thread that sleeps on `word`.
    fn unpark_all(&self, word: &AtomicU32);
}

/// Set in a doorbell's word while someone may be asleep. The other bits count rings, so that a thread that is about
/// to sleep cannot take another's mark for its own.
const PARKED: u32 = 1;

/// One shared word on which any number of threads wait for any condition. Give each side its own.
///
/// Whoever makes a condition true then calls [`ring`](Self::ring), which makes a system call only if a thread sleeps.
#[derive(Clone, Copy, Debug)]
pub struct Doorbell<'memory> {
    word: &'memory AtomicU32,
}

impl<'memory> From<&'memory AtomicU32> for Doorbell<'memory> {
    /// Uses a word that began as zero.
    fn from(word: &'memory AtomicU32) -> Self {
        Self { word }
    }
}

impl<'memory> Doorbell<'memory> {
    /// Uses the first four bytes of `region`, which began as zeros.
    ///
    /// # Errors
    ///
    /// [`Error::Layout`].
    pub fn new(region: Region<'memory>) -> Result<Self, Error> {
        Ok(Self { word: region.word(0).ok_or(Error::Layout)? })
    }

    /// Calls `ready` until it gives a value: spinning for as long as `patience` allows, then sleeping between rings.
    /// Returns `None` if `parker` gives up first.
    pub fn wait<T>(
        &self,
        parker: &impl Parker,
        patience: &mut Patience,
        mut ready: impl FnMut() -> Option<T>,
    ) -> Option<T> {
        if let Some(value) = ready().or_else(|| patience.spin(&mut ready)) {
            return Some(value);
        }
        loop {
            let marked = self.word.fetch_or(PARKED, Ordering::Relaxed) | PARKED;
            // Pairs with the fence in `ring`: either the ringer sees the mark, or `ready` sees what the ringer did.
            fence(Ordering::SeqCst);
            if let Some(value) = ready() {
                return Some(value);
            }
            let goes_on = parker.park(self.word, marked);
            // Looking before marking again spares the ringer a wake-up that nobody needs.
            let value = ready();
            if value.is_some() || !goes_on {
                return value;
            }
        }
    }

    /// Wakes the threads that sleep in [`wait`](Self::wait), and says whether there were any.
    #[inline]
    pub fn ring(&self, parker: &impl Parker) -> bool {
        // Pairs with the fence in `wait`.
        fence(Ordering::SeqCst);
        let word = self.word.load(Ordering::Relaxed);
        // If the exchange fails, another ringer has cleared this mark and wakes its sleepers.
        let woken = word & PARKED != 0
            && self.word.compare_exchange(word, word.wrapping_add(1), Ordering::Relaxed, Ordering::Relaxed).is_ok();
        if woken {
            parker.unpark_all(self.word);
        }
        woken
    }

    /// Wakes the sleepers even if a peer has wiped their mark. It is for the thread that learns of a hang-up.
    pub fn interrupt(&self, parker: &impl Parker) {
        if !self.ring(parker) {
            self.word.fetch_add(2 * PARKED, Ordering::Relaxed);
            parker.unpark_all(self.word);
        }
    }
}

/// How long a waiter spins before it sleeps. It learns: spinning that pays is doubled and spinning that does not is
/// halved, so a side that shares its processors with busy threads soon stops taking time from them.
#[derive(Clone, Copy, Debug)]
pub struct Patience {
    spins: u32,
    most: u32,
    misses: u32,
}

impl Patience {
    /// After this many vain spins in a row, one at full length finds out whether the peer has become quick again.
    const PROBE_INTERVAL: u32 = 64;

    /// Spins at most `most` times a wait. Aim at the cost of sleeping and being woken; use 0 on a single processor.
    pub const fn new(most: u32) -> Self {
        Self { spins: most, most, misses: 0 }
    }

    fn spin<T>(&mut self, ready: &mut impl FnMut() -> Option<T>) -> Option<T> {
        let probing = self.misses % Self::PROBE_INTERVAL == Self::PROBE_INTERVAL - 1;
        let spins = if probing { self.most } else { self.spins };
        let value = (0..spins).find_map(|_| {
            spin_loop();
            ready()
        });
        (self.spins, self.misses) = match value {
            Some(_) => (spins.saturating_mul(2).min(self.most), 0),
            None => (self.spins / 2, self.misses.wrapping_add(1)),
        };
        value
    }
}
