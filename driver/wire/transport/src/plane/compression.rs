//! Whether compressing a batch pays, judged by what recent batches cost.

use std::time::Duration;

/// Below this, a packet's cost is in its system call and not its length.
const SMALLEST_BYTES: usize = 4096;
/// While compression does not pay, one batch in this many finds out whether the data has changed.
const PROBE_INTERVAL: u32 = 32;
/// The share of each measurement that outlasts the next.
const MEMORY: f64 = 15.0 / 16.0;

/// A recent amount a byte.
#[derive(Default)]
struct Rate {
    amount: f64,
    bytes: f64,
}

impl Rate {
    fn add(&mut self, amount: f64, bytes: usize) {
        self.amount = self.amount * MEMORY + amount;
        self.bytes = self.bytes * MEMORY + bytes as f64;
    }

    fn per_byte(&self) -> f64 {
        self.amount / self.bytes.max(1.0)
    }
}

/// Compression pays when it takes less time than sending the bytes that it saves. Time spent waiting for a full link
/// counts as sending, so a slow link turns it on and loopback mostly turns it off.
#[derive(Default)]
pub struct Judge {
    sending_seconds: Rate,
    compressing_seconds: Rate,
    bytes_saved: Rate,
    batches: u32,
}

impl Judge {
    pub fn should_compress(&mut self, length: usize) -> bool {
        if length < SMALLEST_BYTES {
            return false;
        }
        self.batches = self.batches.wrapping_add(1);
        let gain = self.bytes_saved.per_byte() * self.sending_seconds.per_byte();
        gain > self.compressing_seconds.per_byte() || self.batches % PROBE_INTERVAL == 1
    }

    pub fn compressed(&mut self, length: usize, compressed: usize, time: Duration) {
        self.compressing_seconds.add(time.as_secs_f64(), length);
        self.bytes_saved.add(length.saturating_sub(compressed) as f64, length);
    }

    pub fn sent(&mut self, length: usize, time: Duration) {
        if length >= SMALLEST_BYTES {
            self.sending_seconds.add(time.as_secs_f64(), length);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many of 64 batches of 1 MB are compressed, at 1 GB/s, on a link of this speed.
    fn compressed_batches(link_bytes_a_second: f64, compressed: usize) -> usize {
        const LENGTH: usize = 1_000_000;
        let mut judge = Judge::default();
        let batch = |_: &u32| {
            let compress = judge.should_compress(LENGTH);
            if compress {
                judge.compressed(LENGTH, compressed, Duration::from_millis(1));
            }
            let sent = if compress { compressed } else { LENGTH };
            judge.sent(sent, Duration::from_secs_f64(sent as f64 / link_bytes_a_second));
            compress
        };
        (0..64).filter(batch).count()
    }

    #[test]
    fn only_a_link_that_gains_gets_compression() {
        assert_eq!(compressed_batches(1e8, 300_000), 64, "a gigabit link");
        assert_eq!(compressed_batches(4e9, 300_000), 2, "loopback gets only the probes");
        assert_eq!(compressed_batches(1e8, 990_000), 2, "noise gets only the probes");
    }
}
