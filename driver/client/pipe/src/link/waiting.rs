//! The [`Waiter`] of every split topology, with its present credit.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use mgpipe_ring::Patience;
use mgpipe_transport::lock;

use super::Receiver;
use crate::{WaitReason, Waiter};

/// Bounds the memory of frames in flight, and their delay when a link stalls.
const MOST_CREDIT: usize = 16;

/// What a stream's present credit is worked out from.
struct Pace {
    round_trip: Duration,
    last_frame: Instant,
    /// A running mean of the time from one frame to the next.
    interval: Duration,
}

pub struct Waiting {
    receiver: Arc<Receiver>,
    /// Present on a stream.
    pace: Option<Mutex<Pace>>,
    credit: AtomicUsize,
    /// For each [`WaitReason`], as a reply is worth spinning for far more often than a frame is.
    patience: Mutex<[Patience; 3]>,
}

impl Waiting {
    pub fn new(receiver: Arc<Receiver>, round_trip: Option<Duration>) -> Arc<Self> {
        let pace = |round_trip| Mutex::new(Pace { round_trip, last_frame: Instant::now(), interval: round_trip });
        let patience = Mutex::new([receiver.patience(); 3]);
        Arc::new(Self { receiver, pace: round_trip.map(pace), credit: AtomicUsize::new(1), patience })
    }

    pub fn end_frame(&self) {
        self.receiver.listener.meter.end_frame();
        if let Some(pace) = &self.pace {
            self.credit.store(lock(pace).end_frame(Instant::now()), Ordering::Relaxed);
        }
    }
}

impl Pace {
    /// Gives the credit: one frame for the server to work on, and as many as start during a round trip. While credit
    /// is what holds the program back, more of it shortens the interval, which earns more.
    fn end_frame(&mut self, now: Instant) -> usize {
        self.interval = (self.interval * 3 + (now - std::mem::replace(&mut self.last_frame, now))) / 4;
        let in_flight = self.round_trip.as_nanos().div_ceil(self.interval.as_nanos().max(1));
        1 + in_flight.min(MOST_CREDIT as u128 - 1) as usize
    }
}

impl Waiter for Waiting {
    fn poll(&self) {
        if !self.receiver.is_inherited() {
            self.receiver.poll();
        }
    }

    fn wait(&self, reason: WaitReason, deadline: Option<Instant>, is_done: &dyn Fn() -> bool) -> bool {
        if self.receiver.is_inherited() {
            return false;
        }
        self.receiver.take_in();
        let was_done = is_done();
        self.receiver.listener.meter.count_wait(reason, was_done);
        if was_done || deadline.is_some_and(|deadline| deadline <= Instant::now()) {
            return was_done;
        }
        let mut patience = lock(&self.patience)[reason as usize];
        let done = self.receiver.wait(&mut patience, deadline, is_done);
        lock(&self.patience)[reason as usize] = patience;
        done
    }

    fn present_credit(&self) -> usize {
        self.credit.load(Ordering::Relaxed)
    }

    fn hang_up(&self) {
        if !self.receiver.is_inherited() {
            self.receiver.close();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The credit that a program settles at, if the server takes `work` for each frame.
    fn settled_credit(round_trip: Duration, work: Duration) -> usize {
        let mut now = Instant::now();
        let mut pace = Pace { round_trip, last_frame: now, interval: round_trip };
        (0..200).fold(1, |credit, _| {
            now += work.max((round_trip + work) / credit as u32);
            pace.end_frame(now)
        })
    }

    #[test]
    fn credit_covers_the_round_trip_and_no_more() {
        let milliseconds = Duration::from_millis;
        assert_eq!(settled_credit(milliseconds(10), milliseconds(3)), 5);
        assert_eq!(settled_credit(milliseconds(10), milliseconds(50)), 2);
        assert_eq!(settled_credit(milliseconds(500), milliseconds(1)), MOST_CREDIT);
    }
}
