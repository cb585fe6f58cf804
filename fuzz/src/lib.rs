//! What makes a target into a libFuzzer program.
//!
//! With `MGPIPE_FUZZ_PREPARE=FOLDER`, a program only writes what a campaign needs there, under OSS-Fuzz's names:
//! `NAME_seed_corpus/`, `NAME.dict` and `NAME.options`.

use mgpipe_fuzzing::{Mutator, Target, seeds};
use std::{env, fs, io, path::Path, process, sync::OnceLock};

/// The whole of the program for the target with this name.
#[macro_export]
macro_rules! program {
    ($name:ident) => {
        const TARGET: mgpipe_fuzzing::Target = mgpipe_fuzzing::targets::$name;

        libfuzzer_sys::fuzz_target!(init: $crate::start(&TARGET), |input: &[u8]| (TARGET.run)(input));
        libfuzzer_sys::fuzz_mutator!(|input: &mut [u8], length: usize, longest: usize, seed: u32| {
            $crate::mutate(&TARGET, input, length, longest, seed)
        });
    };
}

pub fn start(target: &Target) {
    if let Some(folder) = env::var_os("MGPIPE_FUZZ_PREPARE") {
        let outcome = prepare(target, folder.as_ref());
        let outcome = outcome.inspect_err(|error| eprintln!("cannot write to {}: {error}", folder.display()));
        process::exit(outcome.is_err().into());
    }
}

fn prepare(target: &Target, folder: &Path) -> io::Result<()> {
    let (path, seeds) = (|suffix| folder.join(format!("{}{suffix}", target.name)), target.seeds());
    fs::create_dir_all(path("_seed_corpus"))?;
    for (index, seed) in seeds.iter().enumerate() {
        fs::write(path("_seed_corpus").join(format!("seed-{index}")), seed)?;
    }
    let entry =
        |token: &Vec<u8>| format!("\"{}\"\n", token.iter().map(|byte| format!("\\x{byte:02x}")).collect::<String>());
    fs::write(path(".dict"), Mutator::new(target.form, seeds).dictionary.iter().map(entry).collect::<String>())?;
    fs::write(path(".options"), format!("[libfuzzer]\nmax_len = {}\n{OPTIONS}", target.longest))
}

/// Quick inputs get more turns. Only the hundred rarest features steer the choice, as weighing all that are rare would
/// take half of a large target's time. An input that takes 25 seconds has stalled. The host's drivers never free some memory.
const OPTIONS: &str = "entropic_scale_per_exec_time = 1\nentropic_feature_frequency_threshold = 0\n\
    timeout = 25\nrss_limit_mb = 2560\ndetect_leaks = 0\n";

/// One change in four is libFuzzer's own, which knows what the target has compared its input with.
pub fn mutate(target: &Target, input: &mut [u8], length: usize, longest: usize, seed: u32) -> usize {
    static MUTATOR: OnceLock<Mutator> = OnceLock::new();
    if seed.is_multiple_of(4) {
        return libfuzzer_sys::fuzzer_mutate(input, length, longest);
    }
    // The seeds lie beside the program, which may be far from the sources.
    let folder = || env::current_exe().unwrap_or_default().with_file_name(format!("{}_seed_corpus", target.name));
    let mutator = MUTATOR.get_or_init(|| Mutator::new(target.form, seeds::read_folder(&folder())));
    let changed = mutator.change(&input[..length], seed.into());
    let length = changed.len().min(longest);
    input[..length].copy_from_slice(&changed[..length]);
    length
}
