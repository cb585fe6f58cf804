//! One process's counts.

use std::collections::VecDeque;

use serde_json::Map;

use super::file::Entry;

/// Reported even when they are zero.
const STANDARD: [&str; 9] = [
    "records",
    "bytes",
    "round_trips",
    "fence_waits",
    "present_waits",
    "full_waits",
    "parks",
    "server_parks",
    "cache_hits",
];
/// Only the latest frames are listed one by one, so that memory is bounded.
const LISTED_FRAMES: usize = 1000;
/// A server can name statistics, so their number is bounded too.
const NAMES: usize = 256;

/// Counts by name. Each list of counts is in the order of `names`, and may be shorter.
#[derive(Clone, PartialEq)]
pub struct Ledger {
    names: Vec<String>,
    totals: Vec<u64>,
    open_frame: Vec<u64>,
    latest_frames: VecDeque<Vec<u64>>,
    frames: u64,
    frames_with_round_trips: u64,
    /// Whether a frame has ended since the file was written.
    pub is_stale: bool,
}

impl Ledger {
    pub fn new() -> Self {
        Self {
            names: STANDARD.map(String::from).into(),
            totals: vec![0; STANDARD.len()],
            open_frame: vec![0; STANDARD.len()],
            latest_frames: VecDeque::new(),
            frames: 0,
            frames_with_round_trips: 0,
            is_stale: false,
        }
    }

    fn index(&self, name: &str) -> Option<usize> {
        self.names.iter().position(|known| known == name)
    }

    pub fn add(&mut self, name: &str, amount: u64) {
        if let Some(index) = self.index(name) {
            for count in [&mut self.totals[index], &mut self.open_frame[index]] {
                *count = count.saturating_add(amount);
            }
        } else if self.names.len() < NAMES {
            self.names.push(name.into());
            self.totals.push(amount);
            self.open_frame.push(amount);
        }
    }

    pub fn end_frame(&mut self) {
        let made_round_trip = self.index("round_trips").is_some_and(|index| self.open_frame[index] != 0);
        self.frames += 1;
        self.frames_with_round_trips += u64::from(made_round_trip);
        let is_full = self.latest_frames.len() == LISTED_FRAMES;
        let mut next = self.latest_frames.pop_front_if(|_| is_full).unwrap_or_default();
        next.clear();
        next.resize(self.names.len(), 0);
        self.latest_frames.push_back(std::mem::replace(&mut self.open_frame, next));
    }

    pub fn entry(&self) -> Entry {
        let named = |counts: &[u64]| -> Map<_, _> {
            let entries = self.names.iter().zip(counts).enumerate();
            let shown = entries.filter(|&(index, (_, &count))| index < STANDARD.len() || count != 0);
            shown.map(|(_, (name, &count))| (name.clone(), count.into())).collect()
        };
        let mut summary = named(&self.totals);
        summary.insert("frames".into(), self.frames.into());
        summary.insert("frames_with_round_trips".into(), self.frames_with_round_trips.into());

        let numbers = self.frames - self.latest_frames.len() as u64..;
        let frames = self.latest_frames.iter().zip(numbers).map(|(counts, number)| {
            let mut frame = named(counts);
            frame.insert("frame".into(), number.into());
            frame
        });
        Entry { summary, frames: frames.collect() }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;
    use crate::stats::file::merge;

    #[test]
    fn totals_cover_every_frame_and_the_list_only_the_latest() {
        let mut ledger = Ledger::new();
        ledger.add("round_trips", 3);
        for _ in 0..1500 {
            ledger.add("records", 2);
            ledger.add("a \"quoted\" name", 1);
            ledger.add("frames", 1000);
            ledger.end_frame();
        }
        let report: Value = serde_json::from_str(&merge(b"", ledger.entry())).unwrap();
        for (name, total) in [("frames", 1500), ("records", 3000), ("a \"quoted\" name", 1500), ("parks", 0)] {
            assert_eq!(report[name], total, "{name}");
        }
        assert_eq!(report["frames_with_round_trips"], 1);
        assert_eq!(report["mean_per_frame"]["round_trips"], 0.002);
        let frames = report["per_frame"].as_array().unwrap();
        assert_eq!(frames.len(), LISTED_FRAMES);
        assert_eq!([&frames[0]["frame"], &frames[0]["records"], &frames[0]["round_trips"]], [500, 2, 0]);
    }
}
