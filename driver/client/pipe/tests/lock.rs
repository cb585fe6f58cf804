//! The biased lock, as it passes from one thread to several.

use mgpipe_pipe::{BiasedLock, ProcessBarrier, Thread};
use std::{
    sync::atomic::{AtomicUsize, Ordering},
    thread,
};

static BARRIERS: AtomicUsize = AtomicUsize::new(0);

fn membarrier() {
    BARRIERS.fetch_add(1, Ordering::Relaxed);
    for command in [libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED] {
        // SAFETY: the call takes no pointer.
        assert_eq!(unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) }, 0);
    }
}

#[test]
fn a_second_thread_pays_one_barrier_and_no_update_is_lost() {
    // SAFETY: `membarrier` is such a barrier.
    let lock = BiasedLock::new(0, Some(unsafe { ProcessBarrier::new(membarrier) }));
    let add = |times| {
        for _ in 0..times {
            let mut guard = lock.lock();
            let seen = *guard;
            thread::yield_now();
            *guard = seen + 1;
        }
    };
    add(10);
    assert_eq!(BARRIERS.load(Ordering::Relaxed), 0);
    thread::scope(|scope| {
        let mut held = lock.lock();
        let seen = *held;
        scope.spawn(|| add(100));
        while BARRIERS.load(Ordering::Relaxed) == 0 {
            thread::yield_now();
        }
        thread::sleep(std::time::Duration::from_millis(20));
        *held = seen + 1;
        drop(held);
        add(100);
    });
    assert_eq!((*lock.lock(), BARRIERS.load(Ordering::Relaxed)), (211, 1));
}

#[test]
fn a_thread_that_is_left_alone_becomes_the_owner() {
    fn fence() {
        std::sync::atomic::fence(Ordering::SeqCst);
    }

    // SAFETY: threads take their turns one after another, which orders more than a barrier would.
    let lock = BiasedLock::new(0_u64, Some(unsafe { ProcessBarrier::new(fence) }));
    let take_over = || {
        let is_owner = || lock.lock_if_owner(Thread::current()).is_some();
        assert!(!is_owner());
        while !is_owner() {
            *lock.lock() += 1;
        }
    };
    take_over();
    assert_eq!(*lock.lock(), 1);
    thread::scope(|scope| drop(scope.spawn(take_over)));
    take_over();
    assert!(*lock.lock() > 1000, "the ownership passed after only a few turns");
}

#[test]
fn a_barrier_that_panics_lets_nobody_past_the_owner() {
    static ATTEMPTS: AtomicUsize = AtomicUsize::new(0);
    fn refused_once() {
        assert_ne!(ATTEMPTS.fetch_add(1, Ordering::Relaxed), 0, "the first barrier is refused");
    }

    // SAFETY: the owner is inside before any other thread starts, which orders more than a barrier would.
    let lock = BiasedLock::new(0, Some(unsafe { ProcessBarrier::new(refused_once) }));
    thread::scope(|scope| {
        let mut held = lock.lock();
        assert!(scope.spawn(|| drop(lock.lock())).join().is_err());
        let next = scope.spawn(|| *lock.lock());
        while ATTEMPTS.load(Ordering::Relaxed) < 2 && !next.is_finished() {
            thread::yield_now();
        }
        *held = 1;
        drop(held);
        assert_eq!(next.join().unwrap(), 1);
    });
}
