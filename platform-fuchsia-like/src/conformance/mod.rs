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
mod sharing;

use crate::{
    Result, Status,
    client::{Connection, Context},
    contain,
    driver::{Config, Driver},
    kernel::{Kernel, Native},
    msd::Msd,
};
use fixture::{Fixture, PATIENCE, SkippingClock, TIMEOUT};
use std::{path::Path, sync::Arc, time::Duration};

/// What the suite must be able to say in a device's own commands. Each result fits an inline message, and runs on
/// the first engine.
pub trait Workload {
    /// Commands that copy `length` bytes, at most a page, between GPU addresses. They must fault if the source cannot
    /// be read or the target cannot be written.
    fn copy(&self, source: u64, target: u64, length: u64) -> Vec<u8>;

    /// Commands that send the client at least one notification, of at least two bytes.
    fn notify(&self) -> Vec<u8>;

    /// Commands that keep the engine busy until the byte at the GPU address `flag` is not zero, and can be pre-empted.
    /// What earlier commands wrote must show meanwhile. Without them, the cases on pre-emption fail.
    fn spin(&self, _flag: u64) -> Option<Vec<u8>> {
        None
    }

    /// Commands that never end and cannot be pre-empted, so that only a reset frees the engine. Without them, the case
    /// on reset fails.
    fn hang(&self) -> Option<Vec<u8>> {
        None
    }

    /// Readies a new connection, or one whose context has hung, for a device that needs a greeting before any work.
    /// It leaves no notification unread.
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
    serve(msd, workload, PATIENCE, run_cases);
}

/// As [`check`], against a driver that is already running, perhaps with real clients that must not notice.
///
/// The driver must use time slices and not trust this user. Three cases wait out its timeout, which must be under half
/// a minute.
pub fn check_running(path: &Path, workload: &dyn Workload) {
    Native::raise_handle_limit();
    run_cases(&Fixture { workload, path, clock: None, patience: PATIENCE });
}

/// Runs the one case of this name, which fails if something that it waits for takes `patience`.
pub fn check_case(msd: impl Msd, workload: &dyn Workload, name: &str, patience: Duration) -> Result {
    let unknown = || Status::InvalidArgument.because(format!("no case is named {name}"));
    let case = all_cases().into_iter().find(|case| case.0 == name).ok_or_else(unknown)?;
    serve(msd, workload, patience, |fixture| run_case(case, fixture))
}

fn serve<T>(msd: impl Msd, workload: &dyn Workload, patience: Duration, test: impl FnOnce(&Fixture<'_>) -> T) -> T {
    let (folder, clock) =
        (tempfile::tempdir().expect("a temporary folder is made"), Arc::new(SkippingClock::default()));
    let path = folder.path().join("device");
    let config = Config { job_timeout: TIMEOUT, wait_timeout: TIMEOUT, clock: clock.clone(), ..Config::default() };
    let _driver = Driver::start(msd, &path, config).expect("the driver starts");
    test(&Fixture { workload, path: &path, clock: Some(&clock), patience })
}

/// Those that can leave a faulty device wedged come last.
fn all_cases() -> Vec<Case> {
    [objects::CASES, jobs::CASES, hostile::CASES, sharing::CASES].concat()
}

fn run_case((_, case): Case, fixture: &Fixture<'_>) -> Result {
    contain("the case", || case(fixture)).flatten()
}

fn run_cases(fixture: &Fixture<'_>) {
    let mut failed = Vec::new();
    for case @ (name, _) in all_cases() {
        let outcome = run_case(case, fixture);
        println!("{name} ... {}", outcome.as_ref().map_or_else(|error| format!("FAILED: {error}"), |()| "ok".into()));
        failed.extend(outcome.is_err().then_some(name));
    }
    assert!(failed.is_empty(), "these conformance cases failed: {failed:#?}");
}
