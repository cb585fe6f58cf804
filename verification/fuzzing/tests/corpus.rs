//! Runs every target on its seeds, on each past finding, and on seeded random changes to the seeds.
//!
//! `MGPIPE_FUZZ_ROUNDS` sets how many changed inputs each target gets. `MGPIPE_FUZZ_CORPUS` names a folder to write
//! the seeds to, for a campaign.

use libtest_mimic::{Arguments, Failed, Trial};
use mgpipe_fuzzing::{Capture, TARGETS, Target};
use std::{
    cell::Cell,
    env, fs, panic,
    path::{Path, PathBuf},
    sync::atomic::{AtomicBool, Ordering},
};

const FUZZ_FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fuzz");

thread_local! {
    /// The driver catches its panics, so only the hook sees them all. `None` on a thread that runs no target.
    static HAS_PANICKED: Cell<Option<bool>> = const { Cell::new(None) };
}

/// Whether one of the driver's own threads has panicked. It is blamed on the next input to end, in any target.
static HAS_STRAY_PANIC: AtomicBool = AtomicBool::new(false);

/// SplitMix64.
struct Random(u64);

impl Random {
    fn next(&mut self) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ mixed >> 31) as usize
    }
}

fn files(folder: impl AsRef<Path>) -> Vec<Vec<u8>> {
    let mut paths: Vec<_> = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths.iter().map(|path| fs::read(path).unwrap()).collect()
}

fn change(target: &Target, seed: &[u8], random: &mut Random) -> Vec<u8> {
    let mut input = seed.to_vec();
    let choices = match target.name {
        "server" | "backends" | "pipe_msd" => 2..2 + usize::from(u16::from_le_bytes([seed[0], seed[1]])),
        "ring_consumer" | "ring_producer" | "client" | "gl_calls" | "system_driver" => 0..seed.len(),
        _ => {
            for _ in 0..=random.next() % 4 {
                // Headers are where a changed byte matters most.
                let reach = if random.next().is_multiple_of(4) { seed.len().min(128) } else { seed.len() };
                let byte = &mut input[random.next() % reach];
                *byte = if random.next().is_multiple_of(2) {
                    random.next() as u8
                } else {
                    *byte ^ 1 << (random.next() % 8)
                };
            }
            0..0
        }
    };
    input[choices].fill_with(|| random.next() as u8);
    input
}

fn check(target: &Target, captures: &[Capture]) -> Result<(), Failed> {
    let seeds: Vec<_> = captures.iter().flat_map(target.seeds).collect();
    assert!(!seeds.is_empty());
    if let Some(corpus) = env::var_os("MGPIPE_FUZZ_CORPUS") {
        let folder = PathBuf::from(corpus).join(target.name);
        fs::create_dir_all(&folder)?;
        return Ok(seeds
            .iter()
            .enumerate()
            .try_for_each(|(index, seed)| fs::write(folder.join(format!("seed-{index}")), seed))?);
    }

    let usual = match target.name {
        "backends" => 8,
        "server" | "gl_calls" | "pipe_msd" => 60,
        _ => 200,
    };
    let rounds = env::var("MGPIPE_FUZZ_ROUNDS").map_or(Ok(usual), |rounds| rounds.trim().parse())?;
    let changed = (0..rounds).map(|round| change(target, &seeds[round % seeds.len()], &mut Random(round as u64)));
    let findings = files(format!("{FUZZ_FOLDER}/findings/{}", target.name));
    let mut failures = Vec::new();
    for (index, input) in findings.into_iter().chain(seeds.iter().cloned()).chain(changed).enumerate() {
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

fn main() {
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |information| {
        if HAS_PANICKED.replace(Some(true)).is_none() {
            HAS_STRAY_PANIC.store(true, Ordering::Relaxed);
        }
        report(information);
    }));
    let trials = TARGETS.iter().map(|target| {
        Trial::test(target.name, || {
            check(target, &files(format!("{FUZZ_FOLDER}/seeds")).into_iter().map(Capture::new).collect::<Vec<_>>())
        })
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit();
}
