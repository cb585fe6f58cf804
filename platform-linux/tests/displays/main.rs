//! Frames reach Wayland compositors and X servers, through shared memory and through dma-bufs.
//!
//! A Wayland test runs this executable again under `mgpipe run`, to play both the program and its compositor. A profile
//! gives lavapipe its dma-bufs.

// The parts are GL programs, whose contract is the specification.
#![allow(unsafe_op_in_unsafe_fn, clippy::undocumented_unsafe_blocks)]

mod compositor;
mod dma_bufs;
mod dri3;
mod gbm;
mod gpus;
mod vulkan;
mod wayland;

use libtest_mimic::{Arguments, Trial};
use mgpipe_profiles::{Profile, TILED_MODIFIER, TRACE_VARIABLE};
use mgpipe_scenarios::{serve::Serve, xvfb::Xvfb};
use std::{
    env, fs,
    path::Path,
    process::{Command, Stdio},
    time::Duration,
};

const PART: &str = "DISPLAYS_TEST_PART";
/// A part that takes this long has hung, and SIGALRM ends it.
const HANG_SECONDS: u32 = 120;
const SHARING: &[&str] = &["monolith", "inproc", "spawn", "unix"];
const EVERY_TOPOLOGY: &[&str] = &["monolith", "inproc", "spawn", "unix", "tcp"];

/// Its name, its body, the topologies that it runs in, the profile that it needs, and words that the log must hold.
type Part = (&'static str, unsafe fn(), &'static [&'static str], Option<&'static str>, &'static [&'static str]);

macro_rules! parts {
    ($($module:ident::$name:ident: $topologies:expr, $profile:expr, $log:expr;)*) => {
        &[$((stringify!($name), $module::$name, $topologies, $profile, $log)),*]
    };
}

const PARTS: &[Part] = parts! {
    wayland::each_swap_commits_its_frame: EVERY_TOPOLOGY, None, &[];
    wayland::a_config_with_alpha_is_translucent: &["spawn"], None, &[];
    wayland::a_resize_holds_from_the_next_frame_that_is_begun: &["spawn", "tcp"], None, &[];
    wayland::damage_reaches_the_compositor: &["spawn"], None, &[];
    wayland::a_hidden_window_holds_up_no_other: &["spawn"], None, &[];
    wayland::a_dead_compositor_fails_swaps_and_nothing_else: &["spawn"], None, &[];
    wayland::a_window_and_its_display_may_go_before_its_surface: &["spawn"], None, &[];
    wayland::the_default_display_is_the_named_compositor: &["spawn"], None, &["cannot open the Wayland display"];
    wayland::dma_bufs_follow_the_feedback: SHARING, Some("intel"), &["exported a sync file"];
    wayland::dma_bufs_need_neither_feedback_nor_modifiers: &["spawn"], Some("amd"), &[];
    dma_bufs::imports_are_sampled_and_drawn_to: SHARING, Some("intel"), &[];
    dma_bufs::video_is_converted: &["spawn"], Some("intel"), &[];
    dma_bufs::bad_imports_get_their_errors: &["spawn"], Some("intel"), &[];
    dma_bufs::a_texture_moves_to_a_dma_buf: &["spawn"], Some("intel"), &[];
    dma_bufs::sync_files_order_the_work: SHARING, Some("intel"), &[];
    dma_bufs::nothing_is_offered_that_the_device_lacks: &["spawn"], None, &[];
    dma_bufs::nothing_is_offered_that_the_link_lacks: &["tcp"], Some("intel"), &[];
    gbm::frames_are_copied_to_buffers: &["spawn"], None, &[];
    gbm::frames_are_dma_bufs: &["spawn"], Some("intel"), &[];
    vulkan::memory_holds_textures_and_buffers: &["monolith", "spawn"], None, &[];
    vulkan::semaphores_order_the_work: &["spawn"], Some("intel"), &[];
};

/// A subcommand, with no display.
fn mgpipe(subcommand: &str, profile: Option<&str>) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_mgpipe"));
    command.arg(subcommand).env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY").env("MGPIPE_VULKAN_VALIDATE", "1");
    command.env("XDG_CACHE_HOME", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
    if let Some(profile) = profile {
        Profile::named(profile).unwrap().apply(&mut command).unwrap();
        // The validation layer must see the driver's own use of dma-bufs, and not what the profile makes of it. Some
        // loaders order layers by their folders, and others by their names.
        let folders = command.get_envs().find_map(|(name, value)| value.filter(|_| name == "VK_LAYER_PATH")).unwrap();
        let folders = env::join_paths(env::split_paths(folders).collect::<Vec<_>>().iter().rev()).unwrap();
        let layers = "VK_LAYER_KHRONOS_validation:VK_LAYER_MGPIPE_profile";
        command.env("VK_LAYER_PATH", folders).env("VK_INSTANCE_LAYERS", layers).env(TRACE_VARIABLE, "1");
    }
    command
}

/// Gives the log of a run that succeeds.
fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let log = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{command:?}: {}\n{log}", output.status);
    log
}

fn play((name, _, _, profile, words): Part, backend: &str, topology: &str) {
    let (folder, mut run) = (tempfile::tempdir().unwrap(), mgpipe("run", profile));
    let server = ["unix", "tcp"]
        .contains(&topology)
        .then(|| Serve::start(mgpipe("serve", profile).stderr(Stdio::null()), folder.path()));
    match &server {
        None => run.args(["--topology", topology]),
        Some(server) if topology == "unix" => run.args(["--connect", &server.unix]),
        Some(server) => run.args(["--connect", &server.tcp, "--token-file"]).arg(&server.token_file),
    };
    let log = succeed(run.args(["--backend", backend]).arg(env::current_exe().unwrap()).env(PART, name));
    // A listening server has a log of its own.
    assert!(server.is_some() || words.iter().all(|words| log.contains(words)), "{topology}: {log}");
}

/// The scenarios' windows, on an X server that has DRI3 with these modifiers.
fn windows_take_dma_bufs(modifiers: &'static [u64]) {
    let x_server = Xvfb::start();
    // An ordinary file has no device number, so the GPU is unknown.
    let relay = dri3::Relay::start(&x_server.display, modifiers, &env::current_exe().unwrap());
    let scenarios = Path::new(env!("CARGO_BIN_EXE_mgpipe")).with_file_name("scenarios");
    succeed(
        mgpipe("run", Some("intel"))
            .arg("--backend=vulkan")
            .arg(scenarios)
            .arg("windows::")
            .env("DISPLAY", &relay.display),
    );
    let log = relay.log.lock().unwrap();
    assert!(log.presents > log.imports.len() && log.imports.iter().all(|&import| import == modifiers.first().copied()));
}

fn wait_until(what: &str, mut is_done: impl FnMut() -> bool) {
    let mut looks = (0..HANG_SECONDS * 20).inspect(|_| std::thread::sleep(Duration::from_millis(50)));
    assert!(looks.any(|_| is_done()), "it never happened that {what}");
}

/// Weston's own program draws with one copy a frame, and ends when Weston is killed.
fn weston_shows_frames(backend: &str) {
    let folder = tempfile::tempdir().unwrap();
    let (socket, stats) = (folder.path().join("weston"), folder.path().join("stats.json"));
    let mut weston = Command::new("weston");
    weston.args(["--backend=headless-backend.so", "--shell=kiosk-shell.so", "--socket=weston", "--no-config"]);
    let mut weston =
        weston.env("XDG_RUNTIME_DIR", folder.path()).stderr(Stdio::null()).spawn().expect("Weston is installed");
    wait_until("Weston listens", || std::os::unix::net::UnixStream::connect(&socket).is_ok());
    let mut run = mgpipe("run", None);
    run.args(["--backend", backend, "weston-simple-egl"]).env("WAYLAND_DISPLAY", &socket).env("MGPIPE_STATS", &stats);
    let mut program =
        run.env("XDG_RUNTIME_DIR", folder.path()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let counts = || {
        let stats: serde_json::Value = serde_json::from_slice(&fs::read(&stats).ok()?).ok()?;
        stats["frames"].as_u64().zip(stats["frame_copies"].as_u64()).filter(|&(frames, _)| frames > 10)
    };
    wait_until("frames are shown", || counts().is_some() || program.try_wait().unwrap().is_some());
    let counts = counts();
    weston.kill().and_then(|()| weston.wait()).unwrap();
    wait_until("the program ends", || program.try_wait().unwrap().is_some());
    let (frames, copies) = counts.expect("the program draws");
    assert!(frames.abs_diff(copies) <= 1, "{frames} frames took {copies} copies");
    assert!(program.wait().unwrap().success());
}

fn main() {
    if let Ok(name) = env::var(PART) {
        unsafe { libc::alarm(HANG_SECONDS) };
        if let Some((_, part)) = gpus::PARTS.iter().find(|part| part.0 == name) {
            return unsafe { part() };
        }
        return unsafe { PARTS.iter().find(|part| part.0 == name).unwrap().1() };
    }
    let mut trials = Vec::new();
    let mut add = |name: String, test: Box<dyn FnOnce() + Send>| {
        trials.push(Trial::test(name, || {
            test();
            Ok(())
        }))
    };
    for backend in ["gles", "vulkan"] {
        for &part in PARTS.iter().filter(|part| part.3.is_none() || backend == "vulkan") {
            add(
                format!("{}::{backend}", part.0),
                Box::new(move || part.2.iter().for_each(|it| play(part, backend, it))),
            );
        }
        add(format!("weston_shows_frames::{backend}"), Box::new(move || weston_shows_frames(backend)));
    }
    for (name, modifiers) in [("dri3_1_0", &[][..]), ("dri3_1_2", &[TILED_MODIFIER, 0])] {
        add(format!("windows_take_dma_bufs::{name}"), Box::new(move || windows_take_dma_bufs(modifiers)));
    }
    for &(name, test) in gpus::TESTS {
        add(format!("gpus::{name}"), Box::new(test));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
