//! The `--stats` report: one JSON file for all of a process's connections.

use std::collections::{BTreeMap, VecDeque};
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex, OnceLock, Weak};
use std::time::Duration;

use mgpipe_pipe::{Inbox, WaitReason};
use serde_json::{Map, Value, json};

use crate::client::{ConnectError, ForkGuard};
use crate::lock;
use crate::os::Os;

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
/// The file is kept this fresh, for a program that ends by a signal.
const REWRITE_INTERVAL: Duration = Duration::from_secs(1);

/// These may lead to a file that is also being written through a descriptor, and so must not be replaced.
const DESCRIPTOR_PATHS: [&str; 4] = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"];

static REPORT: OnceLock<Report> = OnceLock::new();

/// Writes the report, if a connection of this process asked for one.
pub fn write_report() {
    if let Some(report) = REPORT.get().filter(|report| !report.fork.has_forked()) {
        // A program may exit with its connection open, and the server's latest counts in no frame.
        let sources: Vec<_> = lock(&report.sources).iter().map(Weak::upgrade).collect();
        sources.into_iter().for_each(|source| Meter(source).absorb());
        report.write();
    }
}

/// A connection's way to add to the report. With no report, it does nothing.
#[derive(Clone, Default)]
pub struct Meter(Option<Arc<Source>>);

struct Source {
    report: &'static Report,
    inbox: Arc<Inbox>,
    /// The server's totals that are already in the report.
    absorbed: Mutex<BTreeMap<String, u64>>,
}

impl Meter {
    /// A meter for the connection that has `inbox`, if there is a `path` to report to.
    pub fn new(os: &dyn Os, path: Option<&Path>, inbox: &Arc<Inbox>) -> Result<Self, ConnectError> {
        let Some(path) = path else { return Ok(Self(None)) };
        Self::open(os, path, inbox.clone()).map_err(|source| ConnectError::Stats { path: path.into(), source })
    }

    fn open(os: &dyn Os, path: &Path, inbox: Arc<Inbox>) -> io::Result<Self> {
        let is_first = REPORT.get().is_none();
        let is_stream =
            DESCRIPTOR_PATHS.iter().any(|name| path.starts_with(name)) || (path.exists() && !path.is_file());
        if is_first && !is_stream {
            fs::write(path, Ledger::new().to_json())?;
        }
        let report = REPORT.get_or_init(|| Report {
            path: fs::canonicalize(path).ok().filter(|_| !is_stream).unwrap_or_else(|| path.into()),
            is_stream,
            fork: ForkGuard::new(os),
            ledger: Mutex::new(Ledger::new()),
            frame_ended: Condvar::new(),
            writing: Mutex::new(()),
            sources: Mutex::default(),
        });
        if report.fork.has_forked() {
            return Ok(Self(None));
        }
        if is_first && !is_stream {
            os.spawn_thread("mgpipe-stats", Box::new(|| report.keep_fresh()))?;
        }
        let source = Arc::new(Source { report, inbox, absorbed: Mutex::default() });
        let mut sources = lock(&report.sources);
        sources.retain(|earlier| earlier.strong_count() != 0);
        sources.push(Arc::downgrade(&source));
        Ok(Self(Some(source)))
    }

    pub fn add(&self, name: &str, amount: u64) {
        if let Some(source) = self.0.as_ref().filter(|_| amount != 0) {
            lock(&source.report.ledger).add(name, amount);
        }
    }

    pub fn count_wait(&self, reason: WaitReason, is_done: bool) {
        match reason {
            // A server that was quick enough to have answered already has still been asked.
            WaitReason::RoundTrip => self.add("round_trips", 1),
            WaitReason::Fence => self.add("fence_waits", u64::from(!is_done)),
            WaitReason::Present => self.add("present_waits", u64::from(!is_done)),
        }
    }

    /// Adds what the server has counted since the last time.
    pub fn absorb(&self) {
        let Some(source) = &self.0 else { return };
        let (mut absorbed, mut ledger) = (lock(&source.absorbed), lock(&source.report.ledger));
        source.inbox.visit_counts(|name, total| match absorbed.get_mut(name) {
            Some(before) => ledger.add(name, total - std::mem::replace(before, total)),
            None => {
                absorbed.insert(name.into(), total);
                ledger.add(name, total);
            }
        });
    }

    pub fn end_frame(&self) {
        self.absorb();
        if let Some(source) = &self.0 {
            let mut ledger = lock(&source.report.ledger);
            ledger.end_frame();
            if !std::mem::replace(&mut ledger.is_stale, true) {
                source.report.frame_ended.notify_one();
            }
        }
    }

    /// Brings the file up to date, as the connection ends.
    pub fn close(&self) {
        self.absorb();
        if let Some(source) = self.0.as_ref().filter(|source| !source.report.is_stream) {
            source.report.write();
        }
    }
}

struct Report {
    path: PathBuf,
    /// Whether the path is a pipe, a terminal or the like, which is written to once, at the end.
    is_stream: bool,
    fork: ForkGuard,
    ledger: Mutex<Ledger>,
    frame_ended: Condvar,
    writing: Mutex<()>,
    sources: Mutex<Vec<Weak<Source>>>,
}

impl Report {
    fn keep_fresh(&self) {
        loop {
            drop(self.frame_ended.wait_while(lock(&self.ledger), |ledger| !ledger.is_stale));
            self.write();
            std::thread::sleep(REWRITE_INTERVAL);
        }
    }

    fn write(&self) {
        let _turn = lock(&self.writing);
        let ledger = {
            let mut ledger = lock(&self.ledger);
            ledger.is_stale = false;
            ledger.clone()
        };
        if let Err(error) = self.store(&ledger.to_json()) {
            tracing::warn!("cannot write the statistics to {}: {error}", self.path.display());
        }
    }

    fn store(&self, text: &str) -> io::Result<()> {
        if self.is_stream {
            return fs::File::options().append(true).create(true).open(&self.path)?.write_all(text.as_bytes());
        }
        // A file is replaced in one step where its folder allows, so that it is whole whenever the program dies.
        let draft = self.path.with_added_extension(format!("{}.new", std::process::id()));
        fs::write(&draft, text).and_then(|()| fs::rename(&draft, &self.path)).or_else(|_| {
            let _ = fs::remove_file(&draft);
            fs::write(&self.path, text)
        })
    }
}

/// Counts by name. Each list of counts is in the order of `names`, and may be shorter.
#[derive(Clone)]
struct Ledger {
    names: Vec<String>,
    totals: Vec<u64>,
    open_frame: Vec<u64>,
    latest_frames: VecDeque<Vec<u64>>,
    frames: u64,
    frames_with_round_trips: u64,
    /// Whether a frame has ended since the file was written.
    is_stale: bool,
}

impl Ledger {
    fn new() -> Self {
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

    fn add(&mut self, name: &str, amount: u64) {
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

    fn end_frame(&mut self) {
        let made_round_trip = self.index("round_trips").is_some_and(|index| self.open_frame[index] != 0);
        self.frames += 1;
        self.frames_with_round_trips += u64::from(made_round_trip);
        let is_full = self.latest_frames.len() == LISTED_FRAMES;
        let mut next = self.latest_frames.pop_front_if(|_| is_full).unwrap_or_default();
        next.clear();
        next.resize(self.names.len(), 0);
        self.latest_frames.push_back(std::mem::replace(&mut self.open_frame, next));
    }

    /// One line a total, and one line a frame.
    fn to_json(&self) -> String {
        let named = |counts: &[u64], value: &dyn Fn(u64) -> Value| -> Map<_, _> {
            let entries = self.names.iter().zip(counts).enumerate();
            let shown = entries.filter(|&(index, (_, &count))| index < STANDARD.len() || count != 0);
            shown.map(|(_, (name, &count))| (name.clone(), value(count))).collect()
        };
        let mut totals = named(&self.totals, &Value::from);
        let mean = named(&self.totals, &|total| json!((total as f64 / self.frames.max(1) as f64 * 1e3).round() / 1e3));
        totals.insert("frames".into(), self.frames.into());
        totals.insert("frames_with_round_trips".into(), self.frames_with_round_trips.into());
        totals.insert("mean_per_frame".into(), mean.into());
        totals.remove("per_frame");

        let numbers = self.frames - self.latest_frames.len() as u64..;
        let frames = self.latest_frames.iter().zip(numbers).map(|(counts, number)| {
            let mut frame = named(counts, &Value::from);
            frame.insert("frame".into(), number.into());
            format!("\n    {}", Value::from(frame))
        });
        let totals: String = totals.into_iter().map(|(name, total)| format!("  {}: {total},\n", json!(name))).collect();
        format!("{{\n{totals}  \"per_frame\": [{}\n  ]\n}}\n", frames.collect::<Vec<_>>().join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
        let report: Value = serde_json::from_str(&ledger.to_json()).unwrap();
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
