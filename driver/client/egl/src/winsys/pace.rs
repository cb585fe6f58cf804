//! The swap interval, where the window system does not keep it.

use std::time::{Duration, Instant};

/// For a screen that does not say, such as Xvfb's: 60 Hz.
pub const USUAL_REFRESH: Duration = Duration::from_nanos(16_666_667);

/// Stands in for a screen's vertical blanks. It holds when the latest swap ended.
pub(super) struct Pace(pub Instant);

impl Pace {
    /// When a swap that is made now may end. One that is late ends at once, and earns the next no credit.
    pub fn swap(&mut self, period: Duration, interval: u8, now: Instant) -> Instant {
        self.0 = now.max(self.0 + period * interval.into());
        self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn swaps_end_an_interval_apart_however_long_frames_take() {
        let start = Instant::now();
        let at = |milliseconds| start + Duration::from_millis(milliseconds);
        let (mut pace, period) = (Pace(start), Duration::from_millis(10));
        let swaps = [(1, 3), (1, 19), (3, 21), (0, 51), (1, 200), (1, 201)];
        let ends = swaps.map(|(interval, now)| pace.swap(period, interval, at(now)));
        assert_eq!(ends, [10, 20, 50, 51, 200, 210].map(at));
    }
}
