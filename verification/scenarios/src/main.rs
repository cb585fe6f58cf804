//! Runs scenarios on whichever driver EGL loads.

use mgpipe_scenarios::{Scenario, all, kit, rig};
use std::{process::ExitCode, thread};

const USAGE: &str = "usage: scenarios [--headless] [--ieee] [--lacks=NEED,...] [--odd|--even] [--list] [NAME...]
Runs the scenarios whose names contain any NAME, or all. --headless leaves out those that open windows, and
--lacks those that need any of these extensions or kinds of context (Core, Compatibility, Es3). --ieee adds those
that expect IEEE 754 of doubles, which is more than GL promises. --odd and --even each take half of the list.";

/// A scenario that takes this long has hung. SIGALRM then ends the process, with the scenario's name as its last word.
const HANG_SECONDS: u32 = 120;

fn passes(scenario: &'static Scenario) -> bool {
    eprint!("{} ... ", scenario.name());
    unsafe { libc::alarm(HANG_SECONDS) };
    // A thread of its own, so that a scenario that fails leaves no context current for the next.
    let passed = thread::spawn(|| unsafe { scenario.run() }).join().is_ok();
    eprintln!("{}", if passed { "ok" } else { "FAILED" });
    passed
}

fn main() -> ExitCode {
    let (flags, names): (Vec<_>, Vec<_>) = std::env::args().skip(1).partition(|word| word.starts_with('-'));
    let has_flag = |flag| flags.iter().any(|given| given == flag);
    let is_named = |scenario: &&Scenario| names.is_empty() || names.iter().any(|name| scenario.name().contains(name));
    let lacks: Vec<_> =
        flags.iter().filter_map(|flag| flag.strip_prefix("--lacks=")).flat_map(|it| it.split(',')).collect();
    let in_half = |(index, scenario): (usize, _)| (!has_flag(["--odd", "--even"][index % 2])).then_some(scenario);
    let named = all().filter(is_named).enumerate().filter_map(in_half);
    let (left_out, chosen): (Vec<&Scenario>, Vec<_>) = named.partition(|scenario| {
        let is_lacking = |need| lacks.contains(&need) || need == "IEEE_754" && !has_flag("--ieee");
        scenario.needs_x11 && has_flag("--headless") || scenario.needs.split(' ').any(is_lacking)
    });
    let is_known = |flag: &String| {
        ["--headless", "--ieee", "--odd", "--even", "--list"].contains(&flag.as_str()) || flag.starts_with("--lacks=")
    };
    if chosen.is_empty() || !flags.iter().all(is_known) {
        eprintln!("{USAGE}");
        return ExitCode::from(2);
    }
    if has_flag("--list") {
        chosen.iter().for_each(|scenario| println!("{}", scenario.name()));
        return ExitCode::SUCCESS;
    }

    let rig = rig::Rig::new(rig::Api::Es2);
    println!("renderer: {}", unsafe { kit::string(kit::gl::RENDERER) });
    drop(rig);
    let failed: Vec<_> = chosen.iter().filter(|scenario| !passes(scenario)).collect();
    left_out.iter().for_each(|scenario| println!("left out: {}", scenario.name()));
    failed.iter().for_each(|scenario| println!("failed: {}", scenario.name()));
    println!("scenarios: {} ok, {} wrong, {} left out", chosen.len() - failed.len(), failed.len(), left_out.len());
    if failed.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
