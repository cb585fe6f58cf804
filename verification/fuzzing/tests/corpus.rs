//! Runs every target on its seeds, on each past finding, and on seeded random changes to the seeds.
//!
//! `MGPIPE_FUZZ_ROUNDS` sets how many changed inputs each target gets.

use libtest_mimic::{Arguments, Failed, Trial};
use mgpipe_fuzzing::{Mutator, TARGETS, Target, seeds::files};
use std::{
    cell::Cell,
    env, fs, panic,
    path::Path,
    sync::atomic::{AtomicBool, Ordering},
};

/// The seeds that a target runs as they are. It takes the shortest.
const SEEDS: usize = 48;

thread_local! {
    /// The driver catches its panics, so only the hook sees them all. `None` on a thread that runs no target.
    static HAS_PANICKED: Cell<Option<bool>> = const { Cell::new(None) };
}

/// Whether one of the driver's own threads has panicked. It is blamed on the next input to end, in any target.
static HAS_STRAY_PANIC: AtomicBool = AtomicBool::new(false);

fn check(target: &Target) -> Result<(), Failed> {
    let seeds = target.seeds();
    assert!(!seeds.is_empty());
    let usual = match target.name {
        "backends" => 8,
        "server" | "shared_memory" | "gl_calls" | "pipe_msd" | "noise" => 60,
        _ => 200,
    };
    let rounds = env::var("MGPIPE_FUZZ_ROUNDS").map_or(Ok(usual), |rounds| rounds.trim().parse())?;
    let mutator = Mutator::new(target.form, seeds.clone());
    let changed = (0..rounds).map(|round: u64| {
        let seed = seeds[round as usize % seeds.len()].clone();
        (0..=round % 5).fold(seed, |input, step| mutator.change(&input, round << 8 | step))
    });
    let (findings, mut failures) = (files(&format!("findings/{}", target.name)), Vec::new());
    for (index, input) in findings.into_iter().chain(seeds.iter().take(SEEDS).cloned()).chain(changed).enumerate() {
        // An input that kills the process is left behind too.
        let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{}-{index}", target.name));
        fs::write(&path, &input)?;
        HAS_PANICKED.set(Some(false));
        let _ = panic::catch_unwind(|| (target.run)(&input));
        let has_failed = HAS_PANICKED.get() == Some(true) || HAS_STRAY_PANIC.swap(false, Ordering::Relaxed);
        if has_failed { failures.push(path) } else { fs::remove_file(path)? }
    }
    if failures.is_empty() { Ok(()) } else { Err(format!("these inputs fail: {failures:?}").into()) }
}

/// A target with no program would never be fuzzed, and a finding in a folder of another name never run.
fn check_names() -> Result<(), Failed> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fuzz");
    let manifest = fs::read_to_string(folder.join("Cargo.toml"))?;
    for Target { name, .. } in TARGETS {
        assert!(manifest.contains(&format!("{{ name = \"{name}\", path = \"fuzz_targets/{name}.rs\"")), "{name}");
        assert!(fs::read_to_string(folder.join(format!("fuzz_targets/{name}.rs")))?.contains(&format!("!({name})")));
    }
    for entry in fs::read_dir(folder.join("findings"))? {
        let name = entry?.file_name();
        assert!(name == "README.md" || TARGETS.iter().any(|target| name == target.name), "{name:?} is no target");
    }
    Ok(())
}

fn main() {
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |information| {
        if HAS_PANICKED.replace(Some(true)).is_none() {
            HAS_STRAY_PANIC.store(true, Ordering::Relaxed);
        }
        report(information);
    }));
    let trials = TARGETS.iter().map(|target| Trial::test(target.name, || check(target)));
    libtest_mimic::run(&Arguments::from_args(), trials.chain([Trial::test("names", check_names)]).collect()).exit();
}
