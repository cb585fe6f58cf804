//! The swap interval, for frames that the client shows.

use std::time::{Duration, Instant};

/// Stands in for a screen's vertical blanks.
pub(super) struct Pace {
    period: Duration,
    /// When the latest swap ended.
    latest: Instant,
}

impl Pace {
    pub fn new(period: Duration, now: Instant) -> Self {
        Self { period, latest: now }
    }

    /// When a swap that is made now may end. One that is late ends at once, and earns the next no credit.
    pub fn swap(&mut self, interval: u8, now: Instant) -> Instant {
        self.latest = now.max(self.latest + self.period * interval.into());
        self.latest
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn swaps_end_an_interval_apart_however_long_frames_take() {
        let start = Instant::now();
        let at = |milliseconds| start + Duration::from_millis(milliseconds);
        let mut pace = Pace::new(Duration::from_millis(10), start);
        let swaps = [(1, 3), (1, 19), (3, 21), (0, 51), (1, 200), (1, 201)];
        assert_eq!(swaps.map(|(interval, now)| pace.swap(interval, at(now))), [10, 20, 50, 51, 200, 210].map(at));
    }
}
