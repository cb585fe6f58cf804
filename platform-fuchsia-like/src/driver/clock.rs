//! The driver's source of time.

use crate::lock;
use std::{
    sync::Mutex,
    time::{Duration, Instant},
};

/// While anything is being timed, some thread reads the default clock at least this often.
const LONGEST_SLEEP: Duration = Duration::from_millis(125);
/// So a longer gap than this means that the driver itself was not running.
const LONGEST_GAP: Duration = Duration::from_millis(250);

/// The driver's source of time.
pub trait Clock: Send + Sync {
    /// The time since any fixed moment. It never goes back.
    fn now(&self) -> Duration;

    /// How long a thread may sleep before it looks whether `deadline` has come.
    fn real_time_until(&self, deadline: Duration) -> Duration {
        deadline.saturating_sub(self.now())
    }
}

impl Clock for Instant {
    fn now(&self) -> Duration {
        self.elapsed()
    }
}

/// Real time, less any in which the driver was stopped or its machine paused: no job could have ended then.
pub(super) struct RunningClock<C = Instant> {
    real: C,
    /// The latest reading of the real clock, and of this one.
    latest: Mutex<(Duration, Duration)>,
}

impl Default for RunningClock {
    fn default() -> Self {
        Self { real: Instant::now(), latest: Mutex::default() }
    }
}

impl<C: Clock> Clock for RunningClock<C> {
    fn now(&self) -> Duration {
        let mut latest = lock(&self.latest);
        let real = self.real.now();
        *latest = (real, latest.1 + LONGEST_GAP.min(real - latest.0));
        latest.1
    }

    fn real_time_until(&self, deadline: Duration) -> Duration {
        LONGEST_SLEEP.min(deadline.saturating_sub(self.now()))
    }
}

/// A clock that moves only when it is told to.
#[derive(Default)]
pub(super) struct ManualClock(Mutex<Duration>);

impl ManualClock {
    pub fn advance(&self, time: Duration) {
        *lock(&self.0) += time;
    }
}

impl Clock for ManualClock {
    fn now(&self) -> Duration {
        *lock(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pause_of_the_driver_is_not_counted() {
        let clock = RunningClock { real: ManualClock::default(), latest: Mutex::default() };
        clock.real.advance(clock.real_time_until(Duration::from_secs(5)));
        assert_eq!(clock.now(), LONGEST_SLEEP);
        clock.real.advance(Duration::from_secs(60));
        assert_eq!(clock.now(), LONGEST_SLEEP + LONGEST_GAP);
    }
}
