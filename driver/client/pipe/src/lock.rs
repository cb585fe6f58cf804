//! A lock that costs nothing while one thread alone takes it.
//!
//! The first thread to lock becomes the owner, and enters with plain loads and stores. A second thread ends that: it
//! withdraws the ownership, runs a barrier on every thread of the process, and waits for the owner to leave. The lock is
//! then an ordinary mutex, until one thread has taken it so often in a row that another barrier would be worth its cost.

use std::{
    cell::UnsafeCell,
    marker::PhantomData,
    ops::{Deref, DerefMut},
    sync::{PoisonError, TryLockError, atomic::Ordering},
    time::Duration,
};

use mgpipe_transport::os::ProcessBarrier;

use super::primitives::{
    AtomicBool, AtomicU64, AtomicUsize, Mutex, MutexGuard, compiler_fence, cost_in_turns, sleep, thread_local,
};

/// How many threads can ever be the owner. Each keeps its seat for good, since one that has lost the lock may yet write there.
const SEATS: usize = 4;

const SHARED: u64 = 0;
/// The ownership is withdrawn, but the owner may still be inside.
const WITHDRAWN: u64 = 1;

/// How long a second thread sleeps between looks at the owner. It is rare, and the owner may be compiling a shader.
const HANDOVER_NAP: Duration = Duration::from_micros(50);

/// The calling thread's identity. A caller that keeps it saves a thread-local lookup at each lock.
///
/// It is a multiple of the number of seats, so that one word can name both a thread and its seat.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Thread(u64, PhantomData<*const ()>);

impl Thread {
    /// The calling thread.
    #[inline]
    pub fn current() -> Self {
        static NEXT: std::sync::atomic::AtomicU64 = std::sync::atomic::AtomicU64::new(SEATS as u64);
        thread_local!(static ID: u64 = NEXT.fetch_add(SEATS as u64, Ordering::Relaxed));
        Self(ID.with(|&id| id), PhantomData)
    }
}

/// Mutual exclusion that favours one thread. It is not re-entrant: unlock before calling back into the program.
pub struct BiasedLock<T> {
    /// A thread plus its seat, `SHARED` or `WITHDRAWN`. It changes only under `mutex`.
    owner: AtomicU64,
    /// By seat, whether its thread holds the lock without `mutex`, or is trying to. Only that thread writes it.
    inside: [AtomicBool; SEATS],
    mutex: Mutex<Turns>,
    /// How many threads are waiting for `mutex`.
    waiters: AtomicUsize,
    barrier: Option<ProcessBarrier>,
    value: UnsafeCell<T>,
}

/// Who has taken the mutex.
#[derive(Default)]
struct Turns {
    last: u64,
    in_a_row: u64,
    /// More than this many in a row make a thread the owner.
    patience: u64,
    seats: [u64; SEATS],
}

impl Turns {
    /// Counts a turn, and gives the thread's seat if it is now to be the owner.
    fn take(&mut self, Thread(thread, _): Thread) -> Option<usize> {
        self.in_a_row = if std::mem::replace(&mut self.last, thread) == thread { self.in_a_row + 1 } else { 1 };
        if self.in_a_row <= self.patience {
            return None;
        }
        let seat = self.seats.iter().position(|&seated| seated == thread || seated == 0)?;
        self.seats[seat] = thread;
        Some(seat)
    }
}

// SAFETY: the lock lets one thread at a time reach the value.
unsafe impl<T: Send> Sync for BiasedLock<T> {}

impl<T> BiasedLock<T> {
    /// A lock around `value`. With no barrier, it is an ordinary mutex from the start.
    pub fn new(value: T, barrier: Option<ProcessBarrier>) -> Self {
        Self {
            owner: AtomicU64::new(SHARED),
            inside: std::array::from_fn(|_| AtomicBool::new(false)),
            mutex: Mutex::new(Turns::default()),
            waiters: AtomicUsize::new(0),
            barrier,
            value: UnsafeCell::new(value),
        }
    }

    /// Takes the lock.
    #[inline]
    pub fn lock(&self) -> BiasedGuard<'_, T> {
        self.lock_as(Thread::current())
    }

    /// Takes the lock, for a caller that already knows its thread.
    #[inline]
    pub fn lock_as(&self, thread: Thread) -> BiasedGuard<'_, T> {
        self.lock_if_owner(thread).unwrap_or_else(|| self.lock_slowly(thread))
    }

    /// Takes the lock, if `thread` is the one that it favours.
    #[inline(always)]
    pub fn lock_if_owner(&self, thread: Thread) -> Option<BiasedGuard<'_, T>> {
        let owner = self.owner.load(Ordering::Relaxed);
        let inside = self.inside.get((owner ^ thread.0).try_into().unwrap_or(SEATS))?;
        assert!(!inside.load(Ordering::Relaxed), "a thread took a lock that it already holds");
        inside.store(true, Ordering::Relaxed);
        let guard = BiasedGuard { value: &self.value, hold: Hold::Seat(inside), access: PhantomData };
        // Pairs with the process barrier in `withdraw`: either it sees the store, or the load sees `WITHDRAWN`.
        compiler_fence(Ordering::SeqCst);
        (self.owner.load(Ordering::Relaxed) == owner).then_some(guard)
    }

    /// Whether any thread holds the lock, or is taking it. It never waits.
    pub fn is_held(&self) -> bool {
        self.inside.iter().any(|inside| inside.load(Ordering::Relaxed))
            || matches!(self.mutex.try_lock(), Err(TryLockError::WouldBlock))
    }

    /// Whether any thread is waiting for the lock.
    pub fn is_wanted(&self) -> bool {
        self.waiters.load(Ordering::Relaxed) != 0
    }

    #[inline(never)]
    fn lock_slowly(&self, thread: Thread) -> BiasedGuard<'_, T> {
        let mut turns = self.mutex.try_lock().ok().unwrap_or_else(|| {
            self.waiters.fetch_add(1, Ordering::Relaxed);
            let turns = self.mutex.lock().unwrap_or_else(PoisonError::into_inner);
            self.waiters.fetch_sub(1, Ordering::Relaxed);
            turns
        });
        if let Some(barrier) = self.barrier.filter(|_| self.owner.load(Ordering::Relaxed) != SHARED) {
            turns.patience = self.withdraw(barrier);
        }
        let hold = match self.barrier.and_then(|_| turns.take(thread)) {
            Some(seat) => {
                self.inside[seat].store(true, Ordering::Relaxed);
                self.owner.store(thread.0 + seat as u64, Ordering::Relaxed);
                Hold::Seat(&self.inside[seat])
            }
            None => Hold::Mutex { _guard: turns },
        };
        BiasedGuard { value: &self.value, hold, access: PhantomData }
    }

    /// Ends the ownership, under the mutex. Gives what that cost, in turns.
    #[cold]
    fn withdraw(&self, barrier: ProcessBarrier) -> u64 {
        self.owner.store(WITHDRAWN, Ordering::Relaxed);
        let cost = cost_in_turns(|| barrier.run());
        // Pairs with the owner's release as it leaves.
        while self.inside.iter().any(|inside| inside.load(Ordering::Acquire)) {
            sleep(HANDOVER_NAP);
        }
        // Only now, so that if this thread unwinds, the next one starts over.
        self.owner.store(SHARED, Ordering::Relaxed);
        cost
    }
}

/// Access to a [`BiasedLock`]'s value, until it is dropped.
pub struct BiasedGuard<'a, T> {
    value: &'a UnsafeCell<T>,
    hold: Hold<'a>,
    access: PhantomData<&'a mut T>,
}

enum Hold<'a> {
    Seat(&'a AtomicBool),
    Mutex { _guard: MutexGuard<'a, Turns> },
}

impl<T> Deref for BiasedGuard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: only one guard exists at a time.
        unsafe { &*self.value.get() }
    }
}

impl<T> DerefMut for BiasedGuard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: only one guard exists at a time.
        unsafe { &mut *self.value.get() }
    }
}

impl<T> Drop for BiasedGuard<'_, T> {
    #[inline]
    fn drop(&mut self) {
        if let Hold::Seat(inside) = self.hold {
            // Pairs with the wait in `withdraw`.
            inside.store(false, Ordering::Release);
        }
    }
}
