//! The models of the lock, of the hand-over, and of the two together.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use loom::cell::UnsafeCell;
use loom::thread::{self, JoinHandle};

use super::handover::{Flushes, Sender, pair};
use super::lock::{BiasedLock, Thread};
use crate::mutation::{check_each_ordering, fails};
use mgpipe_transport::os::ProcessBarrier;

/// Stands in for a context or a connection. loom fails a model if two threads reach it with no order between them.
#[derive(Default)]
struct Log(UnsafeCell<Vec<u32>>);

// SAFETY: loom runs one thread at a time, and panics on accesses to a cell that are not ordered.
unsafe impl Sync for Log {}

impl Log {
    fn push(&self, call: u32) {
        // SAFETY: loom has checked that no access races with this write.
        self.0.with_mut(|calls| unsafe { &mut *calls }.push(call));
    }

    fn calls(&self) -> Vec<u32> {
        // SAFETY: loom has checked that no write races with this read.
        self.0.with(|calls| unsafe { &*calls }.clone())
    }
}

fn explore(preemptions: usize, model: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(preemptions);
    builder.check(model);
}

fn full_barrier() {
    loom::sync::atomic::fence(Ordering::SeqCst);
}

/// A lock that the calling thread has come to own.
fn owned_lock(barrier: fn()) -> Arc<BiasedLock<Log>> {
    // SAFETY: with the stand-in for the compiler fence, a fence is such a barrier. loom notices one that is not.
    let lock = BiasedLock::new(Log::default(), Some(unsafe { ProcessBarrier::new(barrier) }));
    drop(lock.lock());
    Arc::new(lock)
}

fn spawn_locker(lock: &Arc<BiasedLock<Log>>, call: u32) -> JoinHandle<()> {
    let lock = Arc::clone(lock);
    thread::spawn(move || lock.lock().push(call))
}

fn contend(preemptions: usize, newcomers: u32, barrier: fn()) {
    explore(preemptions, move || {
        let lock = owned_lock(barrier);
        let threads: Vec<_> = (0..newcomers).map(|call| spawn_locker(&lock, call)).collect();
        (0..2).for_each(|call| lock.lock().push(call));
        threads.into_iter().for_each(|thread| thread.join().unwrap());
        assert_eq!(lock.lock().calls().len() as u32, 2 + newcomers);
    });
}

#[test]
fn a_second_thread_waits_for_the_owner() {
    contend(4, 1, full_barrier);
}

#[test]
fn a_third_thread_waits_for_the_second() {
    contend(2, 2, full_barrier);
}

/// The second thread becomes the owner, while the first may still think that it is.
#[test]
fn the_lock_changes_owners() {
    explore(3, || {
        let lock = owned_lock(full_barrier);
        let shared = Arc::clone(&lock);
        let other = thread::spawn(move || (0..3).for_each(|call| shared.lock().push(call)));
        lock.lock().push(3);
        other.join().unwrap();
        assert_eq!(lock.lock().calls().len(), 4);
    });
}

#[test]
fn one_of_two_first_threads_becomes_the_owner() {
    explore(4, || {
        // SAFETY: as in `owned_lock`.
        let lock = Arc::new(BiasedLock::new(Log::default(), Some(unsafe { ProcessBarrier::new(full_barrier) })));
        let other = spawn_locker(&lock, 1);
        lock.lock().push(2);
        other.join().unwrap();
        assert_eq!(lock.lock().calls().len(), 2);
    });
}

/// Starts a dispatch thread that gives each call to `run`.
fn spawn_glthread(
    flushes: &Arc<Flushes>,
    spares: usize,
    run: impl Fn(u32) + 'static,
) -> (Sender<Vec<u32>>, JoinHandle<()>) {
    let (sender, worker) = pair(flushes, vec![Vec::new(); spares]);
    (sender, thread::spawn(move || worker.serve(|batch| batch.drain(..).for_each(&run))))
}

/// The third batch has to wait for a spare.
#[test]
fn calls_run_in_order_on_one_thread_at_a_time() {
    explore(2, || {
        let context = Arc::new(Log::default());
        let lent = Arc::clone(&context);
        let (mut sender, glthread) = spawn_glthread(&Arc::default(), 2, move |call| lent.push(call));
        context.push(0);
        for call in 1..=3 {
            let mut batch = vec![call];
            assert!(sender.send(&mut batch, false) && batch.is_empty());
        }
        sender.wait_for_all();
        context.push(4);
        drop(sender);
        glthread.join().unwrap();
        assert_eq!(context.calls(), [0, 1, 2, 3, 4]);
    });
}

/// A program flushes, and then tells another thread, which runs a call with `then`.
fn flush_and_tell(then: fn(&Arc<Flushes>, Arc<Log>)) {
    explore(2, move || {
        let (flushes, pipe) = (Arc::<Flushes>::default(), Arc::new(Log::default()));
        let lent = Arc::clone(&pipe);
        let (mut sender, glthread) = spawn_glthread(&flushes, 1, move |call| lent.push(call));
        assert!(sender.send(&mut vec![1], true));
        // The other thread's part, which may as well be played here once it has been told.
        then(&flushes, Arc::clone(&pipe));
        drop(sender);
        glthread.join().unwrap();
        assert_eq!(pipe.calls(), [1, 2]);
    });
}

#[test]
fn a_call_never_overtakes_another_contexts_flush() {
    flush_and_tell(|flushes, pipe| {
        if flushes.are_pending() {
            flushes.wait(|| false);
        }
        pipe.push(2);
    });
}

#[test]
fn a_batch_never_overtakes_another_contexts_flush() {
    flush_and_tell(|flushes, pipe| {
        let (mut sender, glthread) = spawn_glthread(flushes, 1, move |call| pipe.push(call));
        assert!(sender.send(&mut vec![2], false));
        drop(sender);
        glthread.join().unwrap();
    });
}

/// The dispatch thread enters under the identity of the program's thread, while a window system's call comes on a
/// third.
#[test]
fn the_dispatch_thread_takes_the_owners_place_in_the_lock() {
    explore(2, || {
        let (lock, program) = (owned_lock(full_barrier), Thread::current());
        let lent = Arc::clone(&lock);
        let (mut sender, glthread) = spawn_glthread(&Arc::default(), 1, move |call| lent.lock_as(program).push(call));
        let other = spawn_locker(&lock, 0);
        assert!(sender.send(&mut vec![1], false));
        sender.wait_for_all();
        lock.lock().push(2);
        drop(sender);
        [other, glthread].into_iter().for_each(|thread| thread.join().unwrap());
        assert_eq!(lock.lock().calls().into_iter().filter(|&call| call != 0).collect::<Vec<_>>(), [1, 2]);
    });
}

#[test]
fn the_lock_needs_its_barrier() {
    assert!(fails(|| contend(4, 1, || ())));
}

#[test]
fn the_lock_needs_every_ordering() {
    let models: [(_, fn()); 1] = [("a_second_thread_waits_for_the_owner", a_second_thread_waits_for_the_owner)];
    check_each_ordering(&["driver/client/pipe/src/lock.rs"], &models);
}

#[test]
fn the_hand_over_needs_every_ordering() {
    let models: [(_, fn()); 1] =
        [("a_call_never_overtakes_another_contexts_flush", a_call_never_overtakes_another_contexts_flush)];
    check_each_ordering(&["driver/client/gl/src/connection/handover.rs"], &models);
}
