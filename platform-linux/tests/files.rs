//! `--stats`, `--capture` and the cache, with several processes and with no room.
//!
//! Each test runs this executable again under `mgpipe run`, to play the program's part.

// The parts are GL programs, whose contract is the specification.
#![allow(unsafe_op_in_unsafe_fn, clippy::undocumented_unsafe_blocks)]

use libtest_mimic::{Arguments, Trial};
use mgpipe_scenarios::{
    kit::*,
    rig::{Api, Rig, SIDE},
};
use serde_json::Value;
use std::{env, fs, process::Command};
use tempfile::TempDir;

const MGPIPE: &str = env!("CARGO_BIN_EXE_mgpipe");
const PART: &str = "FILES_TEST_PART";

/// Each frame has one draw, and 16 KiB that do not compress.
unsafe fn draw_frames(count: usize) {
    let mut state = 1u32;
    let mut noise = || {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (state >> 24) as u8
    };
    set_color(flat_program(), GREEN);
    for _ in 0..count {
        texture_2d(SIDE, SIDE, &(0..SIDE * SIDE).map(|_| [(); 4].map(|()| noise())).collect::<Vec<_>>());
        draw_everywhere();
        expect_everywhere(GREEN);
        gl::Flush();
    }
}

/// The argument is a number of frames, or `fork` for 1 and then 2 in a child.
unsafe fn play(argument: &str) {
    let _rig = Rig::new(Api::Es3);
    draw_frames(argument.parse().unwrap_or(1));
    if argument == "fork" {
        let (child, mut status) = (libc::fork(), -1);
        if child == 0 {
            play("2");
            libc::exit(0);
        }
        assert_eq!((libc::waitpid(child, &mut status, 0), status), (child, 0));
    }
}

struct Site(TempDir);

impl Site {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// Runs a script, in which `$M` is the command and `$P` the program. Gives its output and its log.
    #[track_caller]
    fn run(&self, script: &str) -> (String, String) {
        let mut shell = Command::new("bash");
        shell.args(["-ec", script]).current_dir(&self.0).env("M", MGPIPE).env("P", env::current_exe().unwrap());
        shell.envs([(PART, "1"), ("MGPIPE_CACHE", "off"), ("MGPIPE_BACKEND", "gles")]);
        let output = shell.env("MESA_SHADER_CACHE_DISABLE", "true").output().unwrap();
        let [out, log] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(output.status.success(), "{script}: {}: {log}", output.status);
        (out, log)
    }

    /// The frames of each process, in rising order.
    fn frames(&self) -> Vec<u64> {
        let report: Value = serde_json::from_slice(&fs::read(self.0.path().join("stats")).unwrap()).unwrap();
        let [processes, listed] = ["processes", "per_frame"].map(|key| report[key].as_array().unwrap());
        let mut frames: Vec<_> = processes.iter().map(|process| process["frames"].as_u64().unwrap()).collect();
        for (index, &count) in frames.iter().enumerate() {
            assert_eq!(listed.iter().filter(|frame| frame["process"] == index).count() as u64, count);
        }
        assert_eq!(report["frames"], frames.iter().sum::<u64>());
        frames.sort();
        frames
    }

    /// The draws of each connection, in rising order.
    fn draws(&self) -> Vec<usize> {
        let (dump, _) = self.run(r#""$M" dump cap"#);
        let mut draws: Vec<_> = dump.split("\nconnection ").map(|calls| calls.matches("\ndraw ").count()).collect();
        draws.sort();
        draws
    }
}

fn every_process_is_kept_until_the_next_run() {
    let site = Site::new();
    let programs = r#""$P" 3 & "$P" 4 & "$P" 5 & wait; "$P" fork; "$M" run "$P" 6"#;
    assert_eq!(site.run(&format!(r#""$M" run --stats stats --capture cap sh -c '{programs}'"#)).1, "");
    assert_eq!((site.frames(), site.draws()), ((1..=6).collect(), (1..=6).collect()));
    let (replayed, log) = site.run(r#""$M" replay --png last.png cap; test -s last.png; test -s last.6.png"#);
    assert_eq!((replayed.matches("replayed").count(), log.as_str()), (6, ""));
    assert_eq!(site.run(r#""$M" dump --only cap"#).0.matches("create_context").count(), 1);

    site.run(r#"! "$M" run --stats stats --capture cap ./misspelt"#);
    assert_eq!((site.frames().len(), site.draws().len()), (6, 6));
    site.run(r#"echo notes > cap.9; "$M" run --stats stats --capture cap "$P" 2; test -s cap.9"#);
    assert_eq!((site.frames(), site.draws()), (vec![2], vec![2]));
}

fn a_capture_that_runs_out_of_room_replays_up_to_the_cut() {
    for topology in ["monolith", "spawn"] {
        let site = Site::new();
        let (_, log) = site.run(&format!(r#"ulimit -f 60; "$M" run --topology {topology} --capture cap "$P" 6"#));
        assert!(log.contains("/cap stops: File too large") && log.lines().count() == 1, "{log}");
        let (_, log) = site.run(r#""$M" replay --png last.png cap"#);
        assert!(log.contains("cut short"), "{log}");
        assert_eq!(site.draws(), [3]);
    }
}

fn a_file_that_cannot_be_written_costs_one_line() {
    let site = Site::new();
    for (script, words) in [
        (r#""$M" run --capture /dev/full "$P" 2"#, "the capture to /dev/full stops: No space"),
        (r#""$M" run --stats /dev/full "$P" 2"#, "the statistics to /dev/full: No space"),
        (r#"ulimit -f 0; "$M" run --stats stats "$P" 2"#, "/stats: File too large"),
        (r#"ulimit -f 0; MGPIPE_CACHE=cache "$M" run --topology inproc "$P" 2"#, "cannot cache shaders"),
        (r#""$M" run --capture >(head -c1 >/dev/null) "$P" 12"#, "stops: Broken pipe"),
    ] {
        let (_, log) = site.run(script);
        assert!(log.contains(words) && log.lines().count() == 1, "{script}: {log}");
    }
}

fn main() {
    if env::var_os(PART).is_some() {
        return unsafe {
            // Rust's start-up ignores it, and a C program's does not.
            libc::signal(libc::SIGPIPE, libc::SIG_DFL);
            play(&env::args().nth(1).unwrap());
        };
    }
    let tests: [(&str, fn()); 3] = [
        ("every_process_is_kept_until_the_next_run", every_process_is_kept_until_the_next_run),
        (
            "a_capture_that_runs_out_of_room_replays_up_to_the_cut",
            a_capture_that_runs_out_of_room_replays_up_to_the_cut,
        ),
        ("a_file_that_cannot_be_written_costs_one_line", a_file_that_cannot_be_written_costs_one_line),
    ];
    let trial = |(name, test): (&str, fn())| {
        Trial::test(name, move || {
            test();
            Ok(())
        })
    };
    libtest_mimic::run(&Arguments::from_args(), tests.map(trial).into()).exit();
}
