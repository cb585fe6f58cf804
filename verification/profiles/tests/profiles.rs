//! Shows that each profile meets what is odd about its GPU, and that mgpipe takes the right path. The scenarios check
//! the pixels.

use mgpipe_profiles::TRACE_VARIABLE;
use mgpipe_scenarios::xvfb::Xvfb;
use serde_json::Value;
use std::{
    path::{Path, PathBuf},
    process::Command,
};

const WITH_PROFILE: &str = env!("CARGO_BIN_EXE_with-profile");

/// What `cargo build --workspace` has made.
fn built(program: &str) -> PathBuf {
    Path::new(WITH_PROFILE).with_file_name(program)
}

fn mgpipe(profile: &str) -> Command {
    let mut command = Command::new(WITH_PROFILE);
    command.arg(profile).arg(built("mgpipe"));
    command
}

struct Run {
    output: String,
    stats: Value,
}

impl Run {
    /// Runs scenarios, which must pass, on the back end that programs get.
    fn of(mut mgpipe: Command, scenarios: &[&str]) -> Self {
        let (x_server, stats) = (Xvfb::start(), tempfile::NamedTempFile::new().unwrap().into_temp_path());
        let done = mgpipe
            .args(["run", "--stats"])
            .args([stats.as_os_str(), "--".as_ref(), built("scenarios").as_os_str()])
            .args(scenarios)
            .envs([(TRACE_VARIABLE, "1"), ("MGPIPE_VULKAN_VALIDATE", "1"), ("DISPLAY", &x_server.display)])
            .env("XDG_CACHE_HOME", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"))
            .output()
            .unwrap();
        let output = String::from_utf8_lossy(&[done.stdout, done.stderr].concat()).into_owned();
        assert!(done.status.success(), "{output}");
        Self { output, stats: serde_json::from_slice(&std::fs::read(stats).unwrap()).unwrap() }
    }

    #[track_caller]
    fn expect(&self, words: &str) {
        assert!(self.output.contains(words), "{words:?} is not in:\n{}", self.output);
    }

    fn count(&self, counter: &str) -> u64 {
        self.stats[counter].as_u64().unwrap_or(0)
    }
}

#[test]
fn maps_are_left_to_the_server_where_files_cannot_be_imported() {
    let run = Run::of(mgpipe("amd"), &["persistent::"]);
    run.expect("profile: refused to import a file");
    assert_eq!((run.count("vulkan.imported_buffers"), run.count("fallback.mirrored_buffers")), (0, 0));
}

#[test]
fn full_video_memory_spills() {
    Run::of(mgpipe("amd"), &["memory::"]).expect("profile: a heap is full");
}

#[test]
fn a_refused_import_is_mirrored() {
    // A connection that recovers imports no more once the device has written to an import.
    let mut command = mgpipe("intel");
    command.env("MGPIPE_RECOVER", "off");
    let run = Run::of(command, &["persistent::"]);
    run.expect("profile: refused to import more");
    assert!(run.count("vulkan.imported_buffers") != 0 && run.count("fallback.mirrored_buffers") != 0, "{}", run.stats);
}

#[test]
fn reads_land_in_cached_memory_that_is_not_coherent() {
    Run::of(mgpipe("intel"), &["buffers::"]).expect("profile: invalidated");
}

#[test]
fn memory_that_is_not_coherent_is_never_imported() {
    let run = Run::of(mgpipe("mali"), &["persistent::"]);
    run.expect("renderer: mgpipe (vulkan, spawn; Mali profile)");
    assert_eq!(run.count("vulkan.imported_buffers"), 0);
}

#[test]
fn the_higher_version_is_chosen_and_given_robust_access() {
    let run = Run::of(mgpipe("raspberry-pi"), &["robust::"]);
    run.expect("renderer: mgpipe (gles, spawn; V3D profile)");
    for counter in ["fallback.bounded_programs", "fallback.padded_buffers", "fallback.index_reads"] {
        assert_ne!(run.count(counter), 0, "{counter}");
    }
}

#[test]
fn texels_are_bounded_without_robust_images() {
    assert_ne!(Run::of(mgpipe("mali"), &["robust::texels"]).count("fallback.bounded_programs"), 0);
}

#[test]
fn a_gpu_with_only_gles_comes_before_lavapipe() {
    let mut info = Command::new(WITH_PROFILE);
    let output = info.args(["raspberry-pi", "env", "-u", "VK_INSTANCE_LAYERS", "-u", "MGPIPE_DISABLE"]);
    let output = output.arg(built("mgpipe")).arg("info").output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.ends_with("gles, because its device is hardware, and that of vulkan is software\n"), "{report}");
}

#[test]
fn frames_reach_a_window_without_dri3() {
    Run::of(mgpipe("amd"), &["windows::"]).expect("renderer: mgpipe (vulkan, spawn; AMD Radeon profile)");
}

#[test]
fn gpus_without_doubles_report_4_6_on_both_back_ends() {
    for profile in ["intel", "mali"] {
        let report = String::from_utf8(mgpipe(profile).arg("info").output().unwrap().stdout).unwrap();
        let lines = report.lines().filter(|line| line.trim_start().starts_with("OpenGL co"));
        assert_eq!(Vec::from_iter(lines.filter_map(|line| line.split(' ').next_back())), ["4.6"; 4], "{report}");
    }
}
