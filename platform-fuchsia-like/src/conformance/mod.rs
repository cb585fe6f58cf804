//! The suite that every [`Msd`] must pass. An integrator runs it from a test, with one call:
//!
//! ```no_run
//! use mgpipe_magma::{conformance, reference};
//!
//! conformance::check(reference::Reference::default(), &reference::Workload);
//! ```

mod fixture;
mod hostile;
mod jobs;
mod objects;

use crate::{
    Result,
    client::{Connection, Context},
    driver::{Config, Driver},
    kernel::{Kernel, Native},
    msd::Msd,
};
use fixture::{Fixture, PATIENCE, SkippingClock};
use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    path::Path,
    sync::Arc,
};

/// What the suite must be able to say in a device's own commands. Each result fits an inline message.
pub trait Workload {
    /// Commands that copy `length` bytes, at most a page, between GPU addresses. They must fault if the source cannot
    /// be read or the target cannot be written.
    fn copy(&self, source: u64, target: u64, length: u64) -> Vec<u8>;

    /// Commands that send the client at least one notification, of at least two bytes.
    fn notify(&self) -> Vec<u8>;

    /// Readies a new connection, for a device that needs a greeting before any work. It leaves no notification unread.
    fn greet(&self, _connection: &mut Connection, _context: Context) -> Result {
        Ok(())
    }
}

/// A named check, which panics or gives an error if it fails.
type Case = (&'static str, fn(&Fixture<'_>) -> Result);

macro_rules! cases {
    ($($case:ident),* $(,)?) => {
        pub(super) const CASES: &[super::Case] = &[$((stringify!($case), $case)),*];
    };
}
use cases;

/// Serves `msd` in a private folder, and runs every case against it through the client library.
///
/// It prints a line for each case, and needs a hard limit of at least 16,384 open files.
///
/// # Panics
/// If any case fails, naming them all.
pub fn check(msd: impl Msd, workload: &dyn Workload) {
    let (folder, clock) =
        (tempfile::tempdir().expect("a temporary folder is made"), Arc::new(SkippingClock::default()));
    let path = folder.path().join("device");
    let config = Config { job_timeout: PATIENCE, wait_timeout: PATIENCE, clock: clock.clone(), ..Config::default() };
    let _driver = Driver::start(msd, &path, config).expect("the driver starts");
    run_cases(&Fixture { workload, path: &path, clock: Some(&clock) });
}

/// As [`check`], against a driver that is already running, perhaps with real clients that must not notice.
///
/// The driver must not trust this user, and one case waits out its timeout, which must be under a minute.
pub fn check_running(path: &Path, workload: &dyn Workload) {
    Native::raise_handle_limit();
    run_cases(&Fixture { workload, path, clock: None });
}

fn run_cases(fixture: &Fixture<'_>) {
    let mut failed = Vec::new();
    for (name, case) in [objects::CASES, jobs::CASES, hostile::CASES].concat() {
        let outcome = catch_unwind(AssertUnwindSafe(|| case(fixture).unwrap_or_else(|error| panic!("{error}"))));
        println!("{name} ... {}", if outcome.is_ok() { "ok" } else { "FAILED" });
        failed.extend(outcome.is_err().then_some(name));
    }
    assert!(failed.is_empty(), "these conformance cases failed: {failed:#?}");
}
