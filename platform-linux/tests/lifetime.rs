//! What becomes of a program, its server and its forked children when one of them dies.
//!
//! Each test runs this executable again under `mgpipe run`, to play the program's part.

// The parts are GL programs, whose contract is the specification.
#![allow(unsafe_op_in_unsafe_fn, clippy::undocumented_unsafe_blocks)]

use libtest_mimic::{Arguments, Trial};
use mgpipe_scenarios::{
    kit::*,
    rig::{self, Api, Rig},
    serve::spawned_servers,
};
use std::{
    env, fs,
    io::{BufRead, BufReader, Read},
    process::{Command, Stdio},
    ptr::null_mut,
};

const PART: &str = "LIFETIME_TEST_PART";
/// A part that takes this long has hung, and SIGALRM ends it.
const HANG_SECONDS: u32 = 120;

const PARTS: [(&str, unsafe fn()); 4] =
    [("lose_the_server", lose_the_server), ("fork", fork), ("linger", linger), ("find_no_driver", find_no_driver)];

unsafe fn draw_and_check(color: Color) {
    set_color(flat_program(), color);
    draw_everywhere();
    expect_everywhere(color);
}

unsafe fn expect_loss(rig: &Rig) {
    assert_eq!((egl::SwapBuffers(rig.display, rig.surface), egl::GetError()), (0, egl::CONTEXT_LOST));
}

unsafe fn lose_the_server() {
    let rig = Rig::new(Api::Es3);
    draw_and_check(RED);
    let [server] = spawned_servers()[..] else { panic!("there is not one server") };
    draw_everywhere();
    libc::kill(server, libc::SIGKILL);
    // Far more than the ring holds, and then a wait for an answer that never comes.
    (0..64).for_each(|_| _ = buffer(gl::ARRAY_BUFFER, &vec![0u8; 1 << 20]));
    read_rectangle([0, 0, 1, 1]);
    expect_loss(&rig);
    // It did not ask to be told of resets.
    assert_eq!((gl::GetError(), gl::GetGraphicsResetStatusKHR()), (gl::CONTEXT_LOST, gl::NO_ERROR));

    let context = rig::context(rig.display, rig.config, Api::Es3, null_mut());
    assert!(egl::MakeCurrent(rig.display, rig.surface, rig.surface, context) != 0, "the old surface is unusable");
    draw_and_check(GREEN);
    egl::DestroyContext(rig.display, rig.context);
    let [server] = spawned_servers()[..] else { panic!("there is not one new server") };
    egl::ReleaseThread();
    egl::Terminate(rig.display);
    let maps = fs::read_to_string(format!("/proc/{server}/maps")).unwrap_or_default();
    assert_eq!(maps, "", "the new server outlives its display");
}

unsafe fn fork() {
    let rig = Rig::new(Api::Es3);
    draw_and_check(GREEN);
    let clear_directly: extern "C" fn(u32) = std::mem::transmute(mgpipe_bindings::address(c"glClear"));
    let is_spawned = string(gl::RENDERER).contains("spawn");
    // Enough to keep a dispatch thread busy.
    (0..2000).for_each(|_| clear(GREEN));
    gl::ClearColor(1.0, 0.0, 0.0, 1.0);
    let child = libc::fork();
    if child == 0 {
        // Called by address, as glvnd takes the context away at the child's first EGL call.
        clear_directly(gl::COLOR_BUFFER_BIT);
        expect_loss(&rig);
        // The system's driver has lost its threads in the fork, so only a new process can serve the child.
        if is_spawned {
            let _own = Rig::new(Api::Es3);
            draw_and_check(BLUE);
        }
        drop(rig);
        libc::_exit(0);
    }
    let mut status = -1;
    assert_eq!((libc::waitpid(child, &mut status, 0), status), (child, 0));
    expect_everywhere(GREEN);
    draw_and_check(WHITE);
}

/// Draws until it is killed, having forked a child that lives until the standard input is closed.
unsafe fn linger() {
    let _rig = Rig::new(Api::Es3);
    draw_and_check(GREEN);
    if libc::fork() == 0 {
        libc::close(libc::STDERR_FILENO);
        let _ = std::io::stdin().read(&mut [0]);
        libc::_exit(0);
    }
    println!("drawing");
    loop {
        draw_everywhere();
        swap();
    }
}

unsafe fn find_no_driver() {
    let display = egl::GetPlatformDisplay(egl::PLATFORM_SURFACELESS_MESA, null_mut(), null_mut());
    assert_eq!((egl::Initialize(display, null_mut(), null_mut()), egl::GetError()), (0, egl::NOT_INITIALIZED));
}

fn program(part: &str, backend: &str, topology: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_mgpipe"));
    command.args(["run", "--backend", backend, "--topology", topology]).arg(env::current_exe().unwrap());
    command.env(PART, part).env("MGPIPE_CACHE", "off");
    command
}

/// Runs a part to its end, and gives what it logged.
fn play(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let log = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(output.status.success(), "{}: {log}", output.status);
    log
}

fn killing_the_server_loses_the_context(backend: &str) {
    for glthread in ["off", "always"] {
        let log = play(program("lose_the_server", backend, "spawn").env("MGPIPE_DEPUTY", glthread));
        assert!(log.starts_with("mgpipe: the context is lost: ") && log.lines().count() == 1, "{log}");
    }
}

fn killing_the_program_leaves_nothing(backend: &str) {
    let folder = tempfile::tempdir().unwrap();
    let mut command = program("linger", backend, "spawn");
    command.envs(["TMPDIR", "XDG_RUNTIME_DIR", "HOME"].map(|name| (name, folder.path()))).current_dir(&folder);
    // The system's driver has a cache of its own.
    command.env("MESA_SHADER_CACHE_DISABLE", "true");
    let mut program = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let (_childs_life, mut log) = (program.stdin.take(), program.stderr.take().unwrap());
    assert_eq!(BufReader::new(program.stdout.take().unwrap()).lines().next().unwrap().unwrap(), "drawing");
    program.kill().and_then(|()| program.wait()).unwrap();

    // Only the server still has the log open, so this returns when it has gone.
    let mut last_words = String::new();
    log.read_to_string(&mut last_words).unwrap();
    assert_eq!((last_words.as_str(), fs::read_dir(&folder).unwrap().count()), ("", 0));
}

fn a_forked_child_leaves_its_parent_alone(backend: &str) {
    for topology in ["monolith", "inproc", "spawn"] {
        play(&mut program("fork", backend, topology));
    }
    play(program("fork", backend, "spawn").env("MGPIPE_DEPUTY", "always"));
}

fn a_missing_driver_is_one_line_and_no_fallback(backend: &str) {
    let nowhere =
        ["VK_ICD_FILENAMES", "VK_DRIVER_FILES", "__EGL_VENDOR_LIBRARY_DIRS"].map(|name| (name, "/no/such/driver"));
    for topology in ["monolith", "spawn"] {
        let log = play(program("find_no_driver", backend, topology).envs(nowhere));
        assert!(
            log.starts_with(&format!("mgpipe: the {backend} back end is unavailable: ")) && log.lines().count() == 1,
            "{log}"
        );
    }
}

fn main() {
    if let Ok(name) = env::var(PART) {
        unsafe { libc::alarm(HANG_SECONDS) };
        return unsafe { PARTS.iter().find(|part| part.0 == name).unwrap().1() };
    }
    macro_rules! trials {
        ($($test:ident),*) => { [$(["gles", "vulkan"].map(|backend| Trial::test(format!("{}::{backend}", stringify!($test)), move || { $test(backend); Ok(()) }))),*] };
    }
    let trials = trials![
        killing_the_server_loses_the_context,
        killing_the_program_leaves_nothing,
        a_forked_child_leaves_its_parent_alone,
        a_missing_driver_is_one_line_and_no_fallback
    ];
    libtest_mimic::run(&Arguments::from_args(), trials.into_iter().flatten().collect()).exit();
}
