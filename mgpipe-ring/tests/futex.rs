//! The futex really sleeps, and really wakes.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::time::Duration;

use mgpipe_ring::{Doorbell, Futex, Patience};

#[test]
fn a_ring_wakes_a_sleeper() {
    let (word, is_done) = (AtomicU32::new(0), AtomicBool::new(false));
    let (bell, futex) = (Doorbell::from(&word), Futex::default());
    std::thread::scope(|scope| {
        let sleeper =
            scope.spawn(|| bell.wait(&futex, &mut Patience::new(0), || is_done.load(Ordering::Relaxed).then_some(7)));
        while !bell.ring(&futex) {
            std::thread::yield_now();
        }
        is_done.store(true, Ordering::Relaxed);
        bell.ring(&futex);
        assert_eq!(sleeper.join().unwrap(), Some(7));
    });
}

#[test]
fn a_timeout_ends_a_wait_that_nobody_answers() {
    let (word, futex) = (AtomicU32::new(0), Futex::with_timeout(Duration::from_millis(1)));
    assert_eq!(Doorbell::from(&word).wait(&futex, &mut Patience::new(0), || None::<()>), None);
}
