//! The `--stats` report: one JSON file for all of a program's processes and connections.

mod file;
mod ledger;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex, OnceLock, Weak};
use std::time::{Duration, SystemTime};

use mgpipe_transport::lock;
use mgpipe_transport::os::Os;

use self::ledger::Ledger;
use crate::link::{ForkGuard, Options};
use crate::{Inbox, WaitReason};

/// The file is kept this fresh, for a program that ends by a signal.
const REWRITE_INTERVAL: Duration = Duration::from_secs(1);

static FIRST_REPORT: OnceLock<Box<Report>> = OnceLock::new();

/// Where this process keeps its report: after those that it has inherited by forking, which it leaves alone.
fn own_report() -> &'static OnceLock<Box<Report>> {
    let mut place = &FIRST_REPORT;
    while let Some(inherited) = place.get().filter(|report| report.fork.has_forked()) {
        place = &inherited.in_child;
    }
    place
}

/// Writes the report, if a connection of this process asked for one.
pub fn write_report() {
    if let Some(report) = own_report().get() {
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
    /// A meter for the connection that has `inbox`. A report that cannot be written costs one line of the log.
    pub fn new(os: &dyn Os, options: &Options, inbox: &Arc<Inbox>) -> Self {
        let Some(path) = &options.stats else { return Self(None) };
        let mut is_first = false;
        let report: &'static Report = own_report().get_or_init(|| {
            is_first = true;
            Box::new(Report::new(os, path, &options.request.program))
        });
        if is_first && !report.is_stream {
            report.write();
            if let Err(error) = os.spawn_thread("mgpipe-stats", Box::new(|| report.keep_fresh())) {
                tracing::warn!("the statistics will be written only at the end: {error}");
            }
        }
        let source = Arc::new(Source { report, inbox: inbox.clone(), absorbed: Mutex::default() });
        let mut sources = lock(&report.sources);
        sources.retain(|earlier| earlier.strong_count() != 0);
        sources.push(Arc::downgrade(&source));
        Self(Some(source))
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
    writing: Mutex<Writing>,
    sources: Mutex<Vec<Weak<Source>>>,
    program: String,
    /// In microseconds since 1970.
    started: u64,
    in_child: OnceLock<Box<Report>>,
}

#[derive(Default)]
struct Writing {
    /// What a stream was last given.
    streamed: Option<Ledger>,
    has_warned: bool,
}

impl Report {
    fn new(os: &dyn Os, path: &Path, program: &str) -> Self {
        Self {
            // The program may change its folder.
            path: std::path::absolute(path).unwrap_or_else(|_| path.into()),
            is_stream: mgpipe_files::is_stream(path),
            fork: ForkGuard::new(os),
            ledger: Mutex::new(Ledger::new()),
            frame_ended: Condvar::new(),
            writing: Mutex::default(),
            sources: Mutex::default(),
            program: program.into(),
            started: SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_micros() as u64),
            in_child: OnceLock::new(),
        }
    }

    fn keep_fresh(&self) {
        loop {
            drop(self.frame_ended.wait_while(lock(&self.ledger), |ledger| !ledger.is_stale));
            self.write();
            std::thread::sleep(REWRITE_INTERVAL);
        }
    }

    fn write(&self) {
        let mut writing = lock(&self.writing);
        let ledger = {
            let mut ledger = lock(&self.ledger);
            ledger.is_stale = false;
            ledger.clone()
        };
        if self.is_stream && writing.streamed.replace(ledger.clone()).as_ref() == Some(&ledger) {
            return;
        }
        if let Err(error) = self.store(&ledger)
            && !std::mem::replace(&mut writing.has_warned, true)
        {
            tracing::warn!("cannot write the statistics to {}: {error}", self.path.display());
        }
    }

    fn store(&self, ledger: &Ledger) -> io::Result<()> {
        let entry = ledger.entry().identified(std::process::id(), &self.program, self.started);
        if self.is_stream {
            let text = file::merge(b"", entry);
            return mgpipe_files::without_signals(|| mgpipe_files::append_to(&self.path)?.write_all(text.as_bytes()));
        }
        mgpipe_files::update(&self.path, |old| file::merge(old, entry).into())
    }
}
