//! Nanoseconds for a number to go to another process and come back, with both spinning.

use std::hint::spin_loop;
use std::time::Instant;

use mgpipe_ring::{CACHE_LINE, Consumer, Producer, Watermark, ring_size};

const TRIPS: u32 = 200_000;
const CAPACITY: usize = 1 << 16;

/// Runs `echo` in a child and times `ask` here, each once a trip.
fn time_trips(mut ask: impl FnMut(u32), mut echo: impl FnMut(u32)) -> f64 {
    // SAFETY: no other thread is running, and the child only touches shared memory before it exits.
    let child = unsafe { libc::fork() };
    assert!(child >= 0, "cannot fork");
    if child == 0 {
        (1..=TRIPS).for_each(&mut echo);
        // SAFETY: ends the child without running the parent's exit handlers.
        unsafe { libc::_exit(0) };
    }
    let start = Instant::now();
    (1..=TRIPS).for_each(&mut ask);
    let elapsed = start.elapsed();
    // SAFETY: a null status is allowed.
    unsafe { libc::waitpid(child, std::ptr::null_mut(), 0) };
    elapsed.as_nanos() as f64 / f64::from(TRIPS)
}

fn ends() -> (Producer<'static>, Consumer<'static>) {
    let region = crate::shared_memory(ring_size(CAPACITY));
    (Producer::new(region).expect("a ring's memory"), Consumer::new(region).expect("a ring's memory"))
}

fn send(producer: &mut Producer, number: u32) {
    producer.push(number, &[]).expect("the ring is nearly empty");
    producer.publish();
}

fn receive(consumer: &mut Consumer, number: u32) {
    while consumer.pop().expect("an honest peer").is_none_or(|record| record.tag() != number) {
        spin_loop();
    }
    if consumer.unreleased() >= CAPACITY / 4 {
        consumer.release();
    }
}

pub fn ring() -> f64 {
    let ((mut questions, mut asked), (mut answers, mut answered)) = (ends(), ends());
    let ask = |number| {
        send(&mut questions, number);
        receive(&mut answered, number);
    };
    time_trips(ask, |number| {
        receive(&mut asked, number);
        send(&mut answers, number);
    })
}

pub fn cache_line() -> f64 {
    let counter = Watermark::new(crate::shared_memory(CACHE_LINE)).expect("an aligned word");
    let wait_for = |level| {
        while counter.level(0) != level {
            spin_loop();
        }
    };
    let ask = |number| {
        counter.raise(2 * u64::from(number) - 1);
        wait_for(2 * u64::from(number));
    };
    time_trips(ask, |number| {
        wait_for(2 * u64::from(number) - 1);
        counter.raise(2 * u64::from(number));
    })
}
