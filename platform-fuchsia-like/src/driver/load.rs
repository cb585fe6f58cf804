//! How busy the device has been.

use std::time::Duration;

/// Load is reported this often: several frames, so that one slow frame does not swing the clock.
const WINDOW: Duration = Duration::from_millis(100);

/// Turns the device's running total of busy time into a load for each window.
#[derive(Debug, Default)]
pub(crate) struct LoadMeter {
    /// When the window began, and the total then. `None` while the device sleeps.
    window: Option<(Duration, Duration)>,
}

impl LoadMeter {
    /// Starts measuring, if the device was asleep.
    pub fn wake(&mut self, now: Duration, busy: Duration) {
        self.window.get_or_insert((now, busy));
    }

    pub fn deadline(&self) -> Option<Duration> {
        self.window.map(|(began, _)| began + WINDOW)
    }

    /// The load, if a window has ended. An idle window is the last.
    pub fn sample(&mut self, now: Duration, busy: Duration) -> Option<f32> {
        let (began, busy_before) = self.window.take_if(|(began, _)| now >= *began + WINDOW)?;
        self.window = (busy > busy_before).then_some((now, busy));
        Some((busy - busy_before).div_duration_f32(now - began).min(1.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_window_is_reported_once_until_one_is_idle() {
        let (mut meter, at) = (LoadMeter::default(), Duration::from_millis);
        meter.wake(at(1000), at(7));
        assert_eq!(meter.sample(at(1099), at(32)), None);
        assert_eq!(meter.sample(at(1100), at(32)), Some(0.25));
        assert_eq!(meter.sample(at(1200), at(32)), Some(0.0));
        assert_eq!((meter.deadline(), meter.sample(at(9000), at(32))), (None, None));
    }
}
