//! A panic fails the run that it happens in, even if it is caught in another process.

use std::{env, panic, process::Command};

const WRAPPER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../verification/no-panics");
const TEST: &str = "a_caught_panic_fails_its_run";
/// Tells this test that it is its own child, and whether to panic.
const CHILD: &str = "MGPIPE_TEST_PANICS";

#[test]
fn a_caught_panic_fails_its_run() {
    if let Ok(panics) = env::var(CHILD) {
        mgpipe_files::panics::watch();
        return drop(panic::catch_unwind(|| assert_eq!(panics, "no", "on purpose")));
    }
    let run = |panics| Command::new(WRAPPER).arg(env::current_exe().unwrap()).arg(TEST).env(CHILD, panics).output();
    assert!(run("no").unwrap().status.success());
    let failed = run("yes").unwrap();
    assert!(!failed.status.success());
    assert!(String::from_utf8_lossy(&failed.stderr).contains("on purpose"));
}

#[test]
fn cargo_runs_tests_through_the_wrapper() {
    assert!(env::var_os("MGPIPE_PANIC_LOG").is_some(), "the runner in .cargo/config.toml is not in use");
}
