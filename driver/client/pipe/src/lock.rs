//! A lock that costs nothing until a second thread takes it.
//!
//! The first thread to lock becomes the owner, and enters with plain loads and stores. A second thread ends that for
//! good: it withdraws the ownership, runs a barrier on every thread of the process, and waits for the owner to leave.
//! From then on the lock is an ordinary mutex.

use std::{
    cell::UnsafeCell,
    marker::PhantomData,
    ops::{Deref, DerefMut},
    sync::{PoisonError, TryLockError, atomic::Ordering},
    time::Duration,
};

use mgpipe_transport::os::ProcessBarrier;

use super::primitives::{AtomicBool, AtomicU64, Mutex, MutexGuard, compiler_fence, sleep, thread_local};

const UNOWNED: u64 = 0;
/// The ownership is withdrawn, but the owner may still be inside.
const WITHDRAWN: u64 = 1;
const SHARED: u64 = 2;

/// How long a second thread sleeps between looks at the owner. It happens once, and the owner may be compiling a shader.
const HANDOVER_NAP: Duration = Duration::from_micros(50);

/// The calling thread's identity. A caller that keeps it saves a thread-local lookup at each lock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Thread(u64, PhantomData<*const ()>);

impl Thread {
    /// The calling thread.
    #[inline]
    pub fn current() -> Self {
        static NEXT: std::sync::atomic::AtomicU64 = std::sync::atomic::AtomicU64::new(SHARED + 1);
        thread_local!(static ID: u64 = NEXT.fetch_add(1, Ordering::Relaxed));
        Self(ID.with(|&id| id), PhantomData)
    }
}

/// Mutual exclusion that favours one thread. It is not re-entrant: unlock before calling back into the program.
pub struct BiasedLock<T> {
    /// A thread's number, `UNOWNED`, `WITHDRAWN` or `SHARED`. It changes only under `mutex`.
    owner: AtomicU64,
    /// Whether the owner holds the lock without `mutex`. Only the owner writes it.
    owner_inside: AtomicBool,
    mutex: Mutex<()>,
    barrier: Option<ProcessBarrier>,
    value: UnsafeCell<T>,
}

// SAFETY: the lock lets one thread at a time reach the value.
unsafe impl<T: Send> Sync for BiasedLock<T> {}

impl<T> BiasedLock<T> {
    /// A lock around `value`. With no barrier, it is an ordinary mutex from the start.
    pub fn new(value: T, barrier: Option<ProcessBarrier>) -> Self {
        Self {
            owner: AtomicU64::new(UNOWNED),
            owner_inside: AtomicBool::new(false),
            mutex: Mutex::new(()),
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
        if self.owner.load(Ordering::Relaxed) == thread.0 {
            assert!(!self.owner_inside.load(Ordering::Relaxed), "a thread took a lock that it already holds");
            self.owner_inside.store(true, Ordering::Relaxed);
            // Pairs with the process barrier in `lock_slowly`: either it sees the store, or the load sees `WITHDRAWN`.
            compiler_fence(Ordering::SeqCst);
            if self.owner.load(Ordering::Relaxed) == thread.0 {
                return Some(BiasedGuard { lock: self, mutex: None, value: PhantomData });
            }
            self.leave_as_owner();
        }
        None
    }

    #[inline(always)]
    fn leave_as_owner(&self) {
        // Pairs with the wait in `lock_slowly`.
        self.owner_inside.store(false, Ordering::Release);
    }

    /// Whether any thread holds the lock, or is taking it. It never waits.
    pub fn is_held(&self) -> bool {
        self.owner_inside.load(Ordering::Relaxed) || matches!(self.mutex.try_lock(), Err(TryLockError::WouldBlock))
    }

    #[inline(never)]
    fn lock_slowly(&self, thread: Thread) -> BiasedGuard<'_, T> {
        let mutex = self.mutex.lock().unwrap_or_else(PoisonError::into_inner);
        match (self.owner.load(Ordering::Relaxed), self.barrier) {
            (SHARED, _) | (_, None) => {}
            (UNOWNED, Some(_)) => {
                self.owner_inside.store(true, Ordering::Relaxed);
                self.owner.store(thread.0, Ordering::Relaxed);
                return BiasedGuard { lock: self, mutex: None, value: PhantomData };
            }
            (_, Some(barrier)) => {
                self.owner.store(WITHDRAWN, Ordering::Relaxed);
                barrier.run();
                // Pairs with the owner's release as it leaves.
                while self.owner_inside.load(Ordering::Acquire) {
                    sleep(HANDOVER_NAP);
                }
                // Only now, so that if this thread unwinds, the next one starts over.
                self.owner.store(SHARED, Ordering::Relaxed);
            }
        }
        BiasedGuard { lock: self, mutex: Some(mutex), value: PhantomData }
    }
}

/// Access to a [`BiasedLock`]'s value, until it is dropped.
pub struct BiasedGuard<'a, T> {
    lock: &'a BiasedLock<T>,
    mutex: Option<MutexGuard<'a, ()>>,
    value: PhantomData<&'a mut T>,
}

impl<T> Deref for BiasedGuard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: only one guard exists at a time.
        unsafe { &*self.lock.value.get() }
    }
}

impl<T> DerefMut for BiasedGuard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: only one guard exists at a time.
        unsafe { &mut *self.lock.value.get() }
    }
}

impl<T> Drop for BiasedGuard<'_, T> {
    #[inline]
    fn drop(&mut self) {
        if self.mutex.is_none() {
            self.lock.leave_as_owner();
        }
    }
}
