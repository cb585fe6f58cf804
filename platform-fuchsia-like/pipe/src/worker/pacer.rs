//! Cuts a client's work into parts that the GPU finishes soon, and lets only a few be unfinished.
//!
//! A client may queue minutes of valid work before one flush. In parts, it shows progress and is not taken for a hang,
//! it waits where it would otherwise fill the host's queue, and other clients' work gets in between.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

/// Verbs in a part, before anything is known of their cost.
const FIRST_VERBS: u32 = 4;
/// The most verbs in a part. A flush costs less than a hundredth of this many draws.
pub const MOST_VERBS: u32 = 1024;
/// What a part should take: a few frames, so that ordinary frames are seldom cut.
const PART_TIME: Duration = Duration::from_millis(100);
/// Parts that may be unfinished, beside those that the client's own flushes ended.
const PARTS_AHEAD: usize = 3;

struct Part {
    serial: u64,
    verbs: u32,
    began: Instant,
    /// Whether it ended at the limit, and not at a flush of the client's.
    is_cut: bool,
}

pub struct Pacer {
    limit: u32,
    /// Those since the latest flush, and when the first of them came.
    verbs: u32,
    began: Instant,
    unfinished: VecDeque<Part>,
    latest_finish: Instant,
    /// The serial of the latest flush. The client's own serials mean nothing below here.
    serial: u64,
}

impl Pacer {
    pub fn new(now: Instant) -> Self {
        Self { limit: FIRST_VERBS, verbs: 0, began: now, unfinished: VecDeque::new(), latest_finish: now, serial: 0 }
    }

    /// Whether a flush must come before the next verb.
    #[inline]
    pub fn is_full(&self) -> bool {
        self.verbs >= self.limit
    }

    #[inline]
    pub fn count_verb(&mut self, now: impl FnOnce() -> Instant) {
        if self.verbs == 0 {
            self.began = now();
        }
        self.verbs += 1;
    }

    /// Ends a part, and gives its flush's serial.
    pub fn end_part(&mut self, is_cut: bool) -> u64 {
        self.serial += 1;
        let verbs = std::mem::take(&mut self.verbs);
        self.unfinished.push_back(Part { serial: self.serial, verbs, began: self.began, is_cut });
        self.serial
    }

    /// Whether records must wait for the GPU.
    pub fn is_ahead(&self) -> bool {
        self.unfinished.iter().filter(|part| part.is_cut).count() >= PARTS_AHEAD
    }

    /// The most verbs that may come between two signs of progress.
    pub fn largest_part(&self) -> u32 {
        self.unfinished.iter().map(|part| part.verbs).fold(self.limit, u32::max)
    }

    /// Learns from the parts up to `serial`, which the GPU has finished.
    pub fn finish(&mut self, serial: u64, now: Instant) {
        let (mut verbs, mut began, mut largest_cut) = (0, now, 0);
        while let Some(part) = self.unfinished.pop_front_if(|part| part.serial <= serial) {
            (verbs, began) = (verbs + part.verbs, began.min(part.began));
            largest_cut = largest_cut.max(if part.is_cut { part.verbs } else { 0 });
        }
        let time = now.saturating_duration_since(began.max(std::mem::replace(&mut self.latest_finish, now)));
        if verbs > 0 {
            // Only a part that reached the limit raises it, so cheap frames do not vouch for a far larger batch.
            let affordable = (PART_TIME.div_duration_f32(time) * verbs as f32) as u32;
            let floor = if time < PART_TIME { self.limit } else { 1 };
            self.limit = affordable.min(self.limit.max(2 * largest_cut)).max(floor).min(MOST_VERBS);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs verbs on a GPU that takes `cost` for each, and gives the longest that a part took and the number of cuts.
    fn run(pacer: &mut Pacer, now: &mut Instant, verbs: u32, cost: Duration) -> (Duration, u32) {
        let (mut longest, mut cuts) = (Duration::ZERO, 0);
        for verb in 0..=verbs {
            if pacer.is_full() || verb == verbs {
                let (time, serial) = (cost * pacer.verbs, pacer.end_part(verb < verbs));
                (*now, longest, cuts) = (*now + time, longest.max(time), cuts + u32::from(verb < verbs));
                pacer.finish(serial, *now);
            }
            if verb < verbs {
                pacer.count_verb(|| *now);
            }
        }
        (longest, cuts)
    }

    #[test]
    fn steady_frames_are_not_cut_and_a_long_batch_is() {
        let mut now = Instant::now();
        let mut pacer = Pacer::new(now);
        let cuts: Vec<_> = (0..4).map(|_| run(&mut pacer, &mut now, 100, Duration::from_micros(10)).1).collect();
        assert_eq!(cuts[2..], [0, 0]);
        let (longest, _) = run(&mut pacer, &mut now, 20_000, Duration::from_millis(20));
        assert_eq!(longest, Duration::from_millis(20) * 128);
        assert!(run(&mut pacer, &mut now, 20_000, Duration::from_millis(20)).0 <= PART_TIME);
    }

    #[test]
    fn only_cut_parts_make_records_wait() {
        let mut pacer = Pacer::new(Instant::now());
        (0..100).for_each(|_| _ = pacer.end_part(false));
        assert!(!pacer.is_ahead());
        let serials = [(); PARTS_AHEAD].map(|()| pacer.end_part(true));
        assert!(pacer.is_ahead());
        pacer.finish(serials[0], Instant::now());
        assert!(!pacer.is_ahead());
    }
}
