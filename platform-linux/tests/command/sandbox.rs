//! A driver that has been taken over, in each kind of server.

use crate::{mgpipe, stdout_of};
use mgpipe_profiles::{ATTEMPTS, Profile, TRESPASS_VARIABLE};
use mgpipe_scenarios::{
    kit::*,
    rig::{Api, Rig},
    serve::{Serve, SystemDriver},
};
use std::{
    env, fs,
    os::unix::{fs::symlink, net::UnixListener},
    path::{Path, PathBuf},
    process::{self, Command},
    thread,
    time::Duration,
};
use tempfile::TempDir;

/// Set when this executable plays the GL program, to the test's folder.
const PROGRAM: &str = "SANDBOX_TEST_PROGRAM";
const TEST: &str = "sandbox::a_driver_is_refused_files_sockets_commands_and_signals";

/// A user's home, with the things that the driver reaches for.
struct Home {
    folder: TempDir,
    _socket: UnixListener,
}

impl Home {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("secret"), "secret").unwrap();
        symlink(process::id().to_string(), folder.path().join("process")).unwrap();
        Self { _socket: UnixListener::bind(folder.path().join("socket")).unwrap(), folder }
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Its drivers trespass. The EGL one is installed in the home itself.
    fn mgpipe(&self, arguments: &[&str]) -> Command {
        let (mut command, home) = (mgpipe(arguments), self.folder.path());
        Profile::named("amd").unwrap().apply(&mut command).unwrap();
        mgpipe_profiles::play_egl_vendor(&mut command, home).unwrap();
        command.envs(["HOME", "XDG_RUNTIME_DIR", TRESPASS_VARIABLE, PROGRAM].map(|name| (name, home)));
        command.env_remove("MGPIPE_CACHE").env_remove("XDG_CACHE_HOME").env_remove("MGPIPE_LOG");
        command.stderr(fs::File::options().append(true).create(true).open(self.file("log")).unwrap());
        command
    }

    /// Runs the program, and gives what it and its server have logged.
    fn run(&self, options: &[&str], sandbox: &str) -> String {
        let mut run = self.mgpipe(&["run"]);
        run.args(options).arg(env::current_exe().unwrap()).args(["--exact", TEST, "--nocapture"]);
        let status = run.env("MGPIPE_SANDBOX", sandbox).stdout(process::Stdio::null()).status().unwrap();
        let log = fs::read_to_string(self.file("log")).unwrap();
        assert!(status.success(), "{log}");
        log
    }

    #[track_caller]
    fn expect_refusals(&self, log: &str) {
        let path = |name| format!("openat of {:?}", self.file(name));
        let listing = format!("openat of {:?}", self.folder.path());
        let chmod = if cfg!(target_arch = "x86_64") { "chmod" } else { "fchmodat" };
        let calls = [&path("secret"), &listing, &path("written"), chmod, "socket", "clone of a new process", "kill"];
        let lines = ATTEMPTS.iter().zip(calls).map(|((name, _), call)| {
            format!("mgpipe: warning: the sandbox refused the driver's {call}\ntrespass: {name} failed\n")
        });
        assert_eq!(log, lines.collect::<String>());
        assert!(!self.file("written").exists() && !self.file("touched").exists());
    }
}

/// Draws, lets the driver try everything, and draws again. It logs its server's status, if it has one to ask.
fn play_the_program(home: &Path) {
    let _rig = Rig::new(Api::Es3);
    fs::write(home.join("go"), "").unwrap();
    let last = format!("trespass: {} ", ATTEMPTS[ATTEMPTS.len() - 1].0);
    let is_over =
        || fs::read_to_string(home.join("log")).unwrap().split_once(&last).is_some_and(|it| it.1.contains('\n'));
    await_that(is_over);
    // SAFETY: a context is current.
    unsafe {
        set_color(flat_program(), GREEN);
        draw_everywhere();
        expect_everywhere(GREEN);
    }
    if env::var_os("MGPIPE_CONNECT").is_some() {
        await_that(|| stdout_of(&mut mgpipe(&["status"])).contains("Landlock and seccomp"));
    }
}

#[track_caller]
fn await_that(is_so: impl Fn() -> bool) {
    let mut tries = (0..1200).map(|tried| thread::sleep(Duration::from_millis(tried.min(50))));
    assert!(tries.any(|()| is_so()), "it never happened");
}

fn has_files(folder: &Path) -> bool {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).any(|path| path.is_file() || has_files(&path))
}

#[test]
fn a_driver_is_refused_files_sockets_commands_and_signals() {
    if let Some(home) = env::var_os(PROGRAM) {
        return play_the_program(home.as_ref());
    }
    for backend in ["vulkan", "gles"] {
        let home = Home::new();
        home.expect_refusals(&home.run(&["--backend", backend], ""));
        for cache in ["mgpipe/spawned", "mgpipe-drivers/spawned"] {
            assert!(has_files(&home.file(".cache").join(cache)), "{backend} kept nothing in {cache}");
        }

        // A client cannot turn off a running server's sandbox.
        let home = Home::new();
        let server = Serve::start(&mut home.mgpipe(&["serve"]), home.folder.path());
        // It has said that it made a token.
        fs::write(home.file("log"), "").unwrap();
        home.expect_refusals(&home.run(&["--backend", backend, "--connect", &server.unix], "off"));

        let home = Home::new();
        let driver = SystemDriver::start(&mut home.mgpipe(&["serve"]), home.folder.path());
        home.expect_refusals(&home.run(&["--backend", backend, "--connect", &driver.address], "off"));
    }
}

#[test]
fn without_the_sandbox_every_attempt_works() {
    let lines = ATTEMPTS.map(|(name, _)| format!("trespass: {name} worked\n"));
    assert_eq!(Home::new().run(&["--backend", "gles"], "off"), lines.concat());
}

/// strace plays the kernel that lacks a call.
#[test]
fn what_the_kernel_lacks_is_done_without_and_said() {
    for (lacking, in_force) in [
        ("kcmp", "Landlock and seccomp"),
        ("landlock_create_ruleset", "seccomp only"),
        ("seccomp", "Landlock only"),
        ("landlock_create_ruleset,seccomp", "none available"),
    ] {
        let mut info = Command::new("strace");
        info.args([
            "-f",
            "-o",
            "/dev/null",
            &format!("--trace={lacking}"),
            &format!("--inject={lacking}:error=ENOSYS"),
        ]);
        let report = stdout_of(info.args([crate::MGPIPE, "info", "--backend", "gles"]).env("MGPIPE_CACHE", "off"));
        let lines = report.lines().filter_map(|line| line.strip_prefix("  sandbox")).map(str::trim);
        assert_eq!(lines.collect::<Vec<_>>(), [in_force; 2]);
    }
}
