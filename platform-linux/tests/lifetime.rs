//! What becomes of a program, its server and its forked children when one of them dies, or the program moves.
//!
//! Each test runs this executable again under `mgpipe run`, to play the program's part.

// The parts are GL programs, whose contract is the specification.
#![allow(unsafe_op_in_unsafe_fn, clippy::undocumented_unsafe_blocks)]

use libtest_mimic::{Arguments, Trial};
use mgpipe_scenarios::{
    kit::*,
    rig::{self, Api, Rig},
    serve::{Serve, SystemDriver, spawned_servers},
};
use std::{
    env, fs,
    io::{BufRead, BufReader, Lines, Read, Write},
    process::{Child, ChildStdout, Command, Stdio},
    ptr::null_mut,
};

const PART: &str = "LIFETIME_TEST_PART";
/// A part that takes this long has hung, and SIGALRM ends it.
const HANG_SECONDS: u32 = 120;

const PARTS: [(&str, unsafe fn()); 5] = [
    ("follow_orders", follow_orders),
    ("lose_the_server", lose_the_server),
    ("fork", fork),
    ("linger", linger),
    ("find_no_driver", find_no_driver),
];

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

/// Renders a texture once. For each line of its input it does what that says, draws with the texture, and answers.
unsafe fn follow_orders() {
    let rig = Rig::new(Api::Es3);
    draw_and_check(GREEN);
    texture_2d(SIDE, SIDE, &[]);
    gl::CopyTexSubImage2D(gl::TEXTURE_2D, 0, 0, 0, 0, 0, SIDE, SIDE);
    fragment_program("uniform sampler2D image; out vec4 result; void main() { result = texture(image, coordinate); }");
    for order in std::io::stdin().lines() {
        match order.unwrap().as_str() {
            "kill" => spawned_servers().into_iter().for_each(|server| _ = libc::kill(server, libc::SIGKILL)),
            "ask for 4.6" => {
                let version = [egl::CONTEXT_MAJOR_VERSION, 4, egl::CONTEXT_MINOR_VERSION, 6, egl::NONE];
                egl::BindAPI(egl::OPENGL_API);
                assert!(!egl::CreateContext(rig.display, rig.config, null_mut(), version.as_ptr()).is_null());
            }
            _ => {}
        }
        clear(RED);
        draw_everywhere();
        swap();
        expect_everywhere(GREEN);
        expect_error(gl::NO_ERROR);
        println!("drawn");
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
        let log = play(
            program("lose_the_server", backend, "spawn").env("MGPIPE_DEPUTY", glthread).env("MGPIPE_RECOVER", "off"),
        );
        assert!(log.starts_with("mgpipe: the context is lost: ") && log.lines().count() == 1, "{log}");
    }
}

fn mgpipe(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_mgpipe"));
    command.args(arguments).env("MGPIPE_CACHE", "off");
    command
}

/// A program that plays `follow_orders`.
struct Follower(Child, Lines<BufReader<ChildStdout>>);

impl Follower {
    fn start(options: &[&str]) -> Self {
        let mut command = mgpipe(&["run"]);
        command.args(options).arg(env::current_exe().unwrap()).env(PART, "follow_orders");
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(child.stdout.take().unwrap()).lines();
        let mut follower = Self(child, answers);
        follower.order("draw");
        follower
    }

    fn order(&mut self, order: &str) {
        writeln!(self.0.stdin.as_mut().unwrap(), "{order}").unwrap();
        if self.1.next().is_none() {
            panic!("{order}: {}", std::io::read_to_string(self.0.stderr.take().unwrap()).unwrap());
        }
    }

    /// Gives what the command says, once the program has drawn again.
    fn go(&mut self, options: &[&str]) -> Result<String, String> {
        let output = mgpipe(&["move", &self.0.id().to_string()]).args(options).output().unwrap();
        self.order("draw");
        let text = |bytes| String::from_utf8(bytes).unwrap();
        if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
    }

    /// Gives the lines that it has logged.
    fn end(self) -> Vec<String> {
        let output = self.0.wait_with_output().unwrap();
        let log = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success(), "{log}");
        log.lines().map(String::from).collect()
    }
}

fn each_recovery_is_one_line_and_is_counted(backend: &str) {
    let stats = tempfile::NamedTempFile::new().unwrap();
    let mut program = Follower::start(&["--backend", backend, "--stats", stats.path().to_str().unwrap()]);
    (0..2).for_each(|_| program.order("kill"));
    let log = program.end();
    assert!(log.len() == 2 && log.iter().all(|line| line.contains("the server has gone; recovered in ")), "{log:?}");
    assert_eq!(serde_json::from_slice::<serde_json::Value>(&fs::read(stats.path()).unwrap()).unwrap()["recoveries"], 2);
}

fn a_listening_server_may_restart(backend: &str) {
    let folder = tempfile::tempdir().unwrap();
    // One back end is enough for each kind.
    let start = || -> (String, Box<dyn Send>) {
        if backend == "gles" {
            let server = Serve::start(&mut mgpipe(&["serve"]), folder.path());
            return (server.unix.clone(), Box::new(server));
        }
        let driver = SystemDriver::start(&mut mgpipe(&["serve"]), folder.path());
        (driver.address.clone(), Box::new(driver))
    };
    let (address, server) = start();
    let mut program = Follower::start(&["--backend", backend, "--connect", &address]);
    drop(server);
    let _next = start();
    program.order("draw");
    let log = program.end();
    assert!(log.len() == 1 && log[0].contains("; recovered in "), "{log:?}");
}

fn a_program_moves_there_and_back(backend: &str) {
    let (folder, other) = (tempfile::tempdir().unwrap(), if backend == "gles" { "vulkan" } else { "gles" });
    let server = Serve::start(&mut mgpipe(&["serve"]), folder.path());
    let (token, capture) = (server.token_file.to_str().unwrap(), format!("{}/middle.cap", folder.path().display()));
    let mut program = Follower::start(&["--backend", backend]);
    for (options, place) in [
        (&["--backend", other][..], format!("{other}, spawn")),
        (&["--connect", &server.tcp, "--token-file", token], format!("{other}, tcp")),
        (&["--capture", &capture], format!("{other}, tcp")),
        (&["--backend", backend], format!("{backend}, spawn")),
    ] {
        let said = program.go(options).unwrap();
        assert!(said.starts_with(&format!("moved to {place}; ")), "{said}");
    }
    assert!(program.go(&["--connect", "unix:/no/such/socket"]).unwrap_err().contains("no server answers at"));
    if backend == "vulkan" {
        program.order("ask for 4.6");
        let folder = tempfile::tempdir().unwrap();
        let lesser =
            Serve::start(mgpipe(&["serve"]).env("MESA_EXTENSION_OVERRIDE", "-GL_EXT_base_instance"), folder.path());
        let refusal = program.go(&["--connect", &lesser.unix, "--backend", "gles"]).unwrap_err();
        assert!(refusal.contains("lacks OpenGL 4.6"), "{refusal}");
    }
    assert_eq!(program.end(), [""; 0]);
    play(&mut mgpipe(&["replay", "--backend", other, &capture]));
    let dump = String::from_utf8(mgpipe(&["dump", &capture]).output().unwrap().stdout).unwrap();
    assert!(dump.contains("create_program") || dump.contains("prepare_program"), "{dump}");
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
        each_recovery_is_one_line_and_is_counted,
        a_listening_server_may_restart,
        a_program_moves_there_and_back,
        killing_the_program_leaves_nothing,
        a_forked_child_leaves_its_parent_alone,
        a_missing_driver_is_one_line_and_no_fallback
    ];
    libtest_mimic::run(&Arguments::from_args(), trials.into_iter().flatten().collect()).exit();
}
