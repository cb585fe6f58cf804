//! A connection's shared memory: one segment, which the client makes.

use std::cell::Cell;
use std::io;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Instant;

use mgpipe_core::Bulk;
use mgpipe_core::record::{Staged, Staging};
use mgpipe_ring::{CACHE_LINE, Consumer, Doorbell, Parker, Patience, Producer, Region, Watermark, ring_size};

use crate::os::{Handle, Os, Segment};

/// Holds the four doorbells, the watermark and the hint, a cache line each.
const SIGNAL_BYTES: usize = 4096;
/// Several frames of even the busiest programs, so that present credit and not the ring is what holds a client back.
const COMMAND_BYTES: usize = 8 << 20;
/// Most frames that are returned to a client pass through in a few fills.
const EVENT_BYTES: usize = 2 << 20;
pub const STAGING_BYTES: usize = 32 << 20;
const SEGMENT_BYTES: usize = SIGNAL_BYTES + STAGING_BYTES + ring_size(COMMAND_BYTES) + ring_size(EVENT_BYTES);
const _: () = assert!(CACHE_LINE == 128 && SEGMENT_BYTES == 4608 + (42 << 20), "every target has one layout");

/// What a ring uses of its memory until a program shows that it needs more.
const FIRST_LAP_BYTES: usize = 512 << 10;

/// Some 40 µs: about what it costs to sleep and be woken.
const SPINS: u32 = 1000;
/// With this many processors, one that spins keeps no thread from running.
const PLENTY_OF_PROCESSORS: usize = 8;
/// Some 300 µs. There a sleeper's processor halts, and a virtual one is slow to start again for both threads.
const LONG_SPINS: u32 = 8000;

/// A ring with its doorbells. Having one for each direction of waiting spares a thread that waits for a fence from
/// being woken by every release of room.
pub struct Lane {
    ring: Region<'static>,
    /// Rung by the producer.
    pub filled: Doorbell<'static>,
    /// Rung by the consumer.
    pub drained: Doorbell<'static>,
}

impl Lane {
    pub fn producer(&self) -> Producer<'static> {
        Producer::new(self.ring).expect("the layout holds a ring here").with_short_laps(FIRST_LAP_BYTES)
    }

    pub fn consumer(&self) -> Consumer<'static> {
        Consumer::new(self.ring).expect("the layout holds a ring here")
    }
}

/// The segment, taken apart. `'static` stands for this value's life: whoever keeps a part also keeps the `Arc`.
pub struct Memory {
    pub os: Arc<dyn Os>,
    pub commands: Lane,
    pub events: Lane,
    /// The serial of the latest finished flush.
    pub progress: Watermark<'static>,
    /// Not zero while the client has nothing to do until it hears from the server. It is only a hint.
    wants_news: &'static AtomicU32,
    pub staging: Region<'static>,
    pub segment: Box<dyn Segment>,
    /// Private to this process, so a peer cannot take it back.
    has_ended: AtomicBool,
}

impl Memory {
    pub fn create(os: Arc<dyn Os>) -> io::Result<Arc<Self>> {
        Self::new(os.create_segment("mgpipe-link", SEGMENT_BYTES)?, os)
    }

    pub fn map(os: Arc<dyn Os>, handle: Handle) -> io::Result<Arc<Self>> {
        Self::new(os.map_segment(handle, SEGMENT_BYTES)?, os)
    }

    fn new(segment: Box<dyn Segment>, os: Arc<dyn Os>) -> io::Result<Arc<Self>> {
        let mapping = segment.memory();
        // SAFETY: the segment stays mapped while this value lives, and each ring gets one end from each side.
        let whole = unsafe { Region::from_raw_parts(mapping.as_ptr().cast(), mapping.len()) };
        let mut offset = 0;
        let mut take = |len| {
            offset += len;
            whole.get(offset - len, len)
        };
        let parts = || {
            let signals = take(SIGNAL_BYTES)?;
            let line = |index| signals.get(index * CACHE_LINE, CACHE_LINE);
            let bell = |index| Doorbell::new(line(index)?).ok();
            Some(Arc::new(Self {
                staging: take(STAGING_BYTES)?,
                commands: Lane { ring: take(ring_size(COMMAND_BYTES))?, filled: bell(0)?, drained: bell(1)? },
                events: Lane { ring: take(ring_size(EVENT_BYTES))?, filled: bell(2)?, drained: bell(3)? },
                progress: Watermark::new(line(4)?).ok()?,
                // SAFETY: the line is aligned and mapped, and this word of it is only used as an atomic.
                wants_news: unsafe { AtomicU32::from_ptr(line(5)?.as_ptr().cast()) },
                has_ended: AtomicBool::new(false),
                segment,
                os,
            }))
        };
        parts().ok_or_else(|| io::Error::other("the shared segment is too short"))
    }

    #[inline]
    pub fn ring(&self, bell: &Doorbell) {
        bell.ring(&self.sleeper(None));
    }

    /// Has the server watch its device rather than the ring, until it next [announces](Self::announce) something.
    pub fn ask_for_news(&self) {
        if !self.wants_news() {
            self.wants_news.store(1, Ordering::Relaxed);
            self.ring(&self.commands.filled);
        }
    }

    pub fn wants_news(&self) -> bool {
        self.wants_news.load(Ordering::Relaxed) != 0
    }

    /// Wakes the client's threads that wait for news. One that still waits afterwards asks again.
    pub fn announce(&self) {
        self.wants_news.store(0, Ordering::Relaxed);
        self.ring(&self.events.filled);
    }

    /// A [`Parker`] that gives up at `deadline`, or once the connection has ended.
    pub fn sleeper(&self, deadline: Option<Instant>) -> Sleeper<'_> {
        Sleeper { memory: self, deadline, parks: Cell::new(0) }
    }

    /// Ends every wait of this process on this memory, now and later.
    pub fn end(&self) {
        // The doorbell's fences order this store before the sleepers' next look.
        self.has_ended.store(true, Ordering::Relaxed);
        for bell in [&self.commands.filled, &self.commands.drained, &self.events.filled, &self.events.drained] {
            bell.interrupt(&self.sleeper(None));
        }
    }

    #[inline]
    pub fn has_ended(&self) -> bool {
        self.has_ended.load(Ordering::Relaxed)
    }
}

impl Staging for Memory {
    #[inline]
    fn resolve(&self, staged: Staged) -> Option<Bulk<'_>> {
        let bytes = self.staging.get(staged.offset as usize, staged.length as usize).filter(|_| staged.segment == 0)?;
        // SAFETY: the region lies inside the segment, which is mapped while `self` is borrowed.
        Some(unsafe { Bulk::from_raw(bytes.as_ptr(), bytes.len()) })
    }
}

/// A fresh waiter's patience. With one processor, the peer cannot run while this side spins.
pub fn patience() -> Patience {
    Patience::new(match processors() {
        1 => 0,
        PLENTY_OF_PROCESSORS.. => LONG_SPINS,
        _ => SPINS,
    })
}

/// Whether a thread may spin for some hundreds of microseconds without keeping another from running.
pub fn has_spare_processors() -> bool {
    processors() >= PLENTY_OF_PROCESSORS
}

fn processors() -> usize {
    // Asking reads several files.
    static COUNT: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *COUNT
}

pub struct Sleeper<'a> {
    memory: &'a Memory,
    deadline: Option<Instant>,
    /// How often it has slept.
    pub parks: Cell<u64>,
}

impl Parker for Sleeper<'_> {
    fn park(&self, word: &AtomicU32, expected: u32) -> bool {
        let timeout = self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        if self.memory.has_ended() || timeout.is_some_and(|timeout| timeout.is_zero()) {
            return false;
        }
        self.parks.set(self.parks.get() + 1);
        self.memory.os.wait(word, expected, timeout);
        true
    }

    fn unpark_all(&self, word: &AtomicU32) {
        self.memory.os.wake_all(word);
    }
}
