//! A program's children, signals, exit handlers and windows behave as they would with any other driver.
//!
//! Each test runs this executable again under `mgpipe run`, to play the program's part.

// The parts are GL programs, whose contract is the specification.
#![allow(unsafe_op_in_unsafe_fn, clippy::undocumented_unsafe_blocks)]

use libtest_mimic::{Arguments, Trial};
use mgpipe_scenarios::{
    kit::*,
    rig::{self, Api, Rig},
    x11::Drawable,
    xvfb::Xvfb,
};
use std::{
    env,
    ffi::c_void,
    fs, io, mem,
    process::Command,
    ptr::{null, null_mut},
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::{Duration, Instant},
};

const PART: &str = "GUEST_TEST_PART";
/// A part that takes this long has hung, and SIGALRM ends it.
const HANG_SECONDS: u32 = 120;
const EVERY_TOPOLOGY: &[&str] = &["monolith", "inproc", "spawn"];

/// Its name, its body, the topologies that it runs in, what it disables, and how often it prints "drew".
type Part = (&'static str, unsafe fn(), &'static [&'static str], &'static str, usize);

const PARTS: [Part; 10] = [
    ("gl_works_until_the_process_ends", draw_at_exit, EVERY_TOPOLOGY, "", 4),
    ("gl_works_until_a_thread_ends", draw_at_thread_exit, EVERY_TOPOLOGY, "", 2),
    ("the_server_is_no_child", have_no_child, &["spawn"], "", 1),
    ("nor_is_it_the_child_of_a_subreaper", adopt_no_child, &["spawn"], "", 1),
    ("our_threads_take_only_their_own_faults", check_masks, &["monolith", "inproc"], "", 1),
    ("a_resize_keeps_the_buffers", resize, &["spawn"], "", 1),
    ("a_window_may_be_resized_at_any_moment", resize_while_swapping, &["spawn"], "", 1),
    ("frames_keep_their_interval", pace, &["monolith", "spawn"], "", 1),
    ("the_user_can_lift_the_swap_interval", swap_unpaced, &["spawn"], "", 1),
    ("a_window_can_go_while_its_frame_is_drawn", destroy_after_swapping, &["spawn"], "", 1),
];

/// What is disabled, and how often each frame is then copied.
const COPIES: [(&str, u64); 3] = [("", 1), ("VK_EXT_external_memory_host", 1), ("present", 3)];
const SWAP: Part = ("frames_are_copied_once_where_memory_is_shared", swap_five_times, EVERY_TOPOLOGY, "", 1);

/// Compiles a shader too.
extern "C" fn draw() {
    unsafe {
        clear(RED);
        set_color(flat_program(), GREEN);
        draw_everywhere();
        expect_everywhere(GREEN);
    }
    report();
}

/// A system's driver in this process has run its own exit handlers by now, and Mesa's can then compile nothing.
extern "C" fn draw_late() {
    unsafe {
        if string(gl::RENDERER).contains("spawn") {
            return draw();
        }
        clear(BLUE);
        expect_everywhere(BLUE);
    }
    report();
}

fn report() {
    unsafe { libc::write(libc::STDOUT_FILENO, c"drew\n".as_ptr().cast(), 5) };
}

static DRAWS_IN_DESTRUCTOR: AtomicBool = AtomicBool::new(false);

#[used]
#[unsafe(link_section = ".fini_array")]
static DESTRUCTOR: extern "C" fn() = {
    extern "C" fn destructor() {
        DRAWS_IN_DESTRUCTOR.load(Ordering::Relaxed).then(|| draw_late());
    }
    destructor
};

/// One handler is older than the driver, as the destructor of a C++ static is.
unsafe fn draw_at_exit() {
    libc::atexit(draw_late);
    mem::forget(Rig::new(Api::Es3));
    draw();
    libc::atexit(draw);
    DRAWS_IN_DESTRUCTOR.store(true, Ordering::Relaxed);
}

/// The thread does not release its context, which is free afterwards all the same.
unsafe fn draw_at_thread_exit() {
    extern "C" fn destructor(_: *mut c_void) {
        draw();
    }
    let start = || {
        let (rig, mut key) = (Rig::new(Api::Es3), 0);
        libc::pthread_key_create(&mut key, Some(destructor));
        libc::pthread_setspecific(key, std::ptr::dangling());
        rig
    };
    let rig = thread::spawn(start).join().unwrap();
    rig.make_current();
    draw();
}

unsafe fn have_no_child() {
    static WAS_SIGNALLED: AtomicBool = AtomicBool::new(false);
    extern "C" fn note(_: i32) {
        WAS_SIGNALLED.store(true, Ordering::Relaxed);
    }
    libc::signal(libc::SIGCHLD, note as *const () as usize);
    let rig = Rig::new(Api::Es3);
    draw();
    let waited = libc::waitpid(-1, null_mut(), libc::WNOHANG);
    assert_eq!((waited, io::Error::last_os_error().raw_os_error()), (-1, Some(libc::ECHILD)));
    let display = rig.display;
    drop(rig);
    egl::Terminate(display);
    assert!(!WAS_SIGNALLED.load(Ordering::Relaxed));
}

unsafe fn adopt_no_child() {
    assert_eq!(libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1), 0);
    have_no_child();
}

unsafe fn check_masks() {
    let _rig = Rig::new(Api::Es3);
    draw();
    let tasks = fs::read_dir("/proc/self/task").unwrap().flatten();
    let others = tasks.filter(|task| task.file_name() != *std::process::id().to_string());
    for status in others.filter_map(|task| fs::read_to_string(task.path().join("status")).ok()) {
        let mask = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigBlk:\t")?, 16).ok());
        let blocks = |signal: i32| mask.unwrap() >> (signal - 1) & 1 != 0;
        assert!(blocks(libc::SIGUSR1) && blocks(libc::SIGINT), "{status}");
        // The system's driver chooses for its own threads.
        assert!(!status.starts_with("Name:\tmgpipe-") || !(blocks(libc::SIGSEGV) || blocks(libc::SIGSYS)), "{status}");
    }
}

unsafe fn draw_in(window: &Drawable) -> *mut c_void {
    let display = egl::GetPlatformDisplay(egl::PLATFORM_X11_KHR, null_mut(), null());
    assert!(egl::Initialize(display, null_mut(), null_mut()) != 0);
    let config = rig::config(display, egl::WINDOW_BIT);
    let surface = egl::CreateWindowSurface(display, config, window.id as usize, null());
    assert!(egl::MakeCurrent(display, surface, surface, rig::context(display, config, Api::Es3, null_mut())) != 0);
    display
}

unsafe fn resize() {
    let window = Drawable::window(64, 64);
    draw_in(&window);
    gl::Enable(gl::DEPTH_TEST);
    gl::ClearDepthf(0.25);
    gl::Clear(gl::DEPTH_BUFFER_BIT);
    clear(BLUE);
    set_color(flat_program(), WHITE);
    draw_rectangle([-1.0, -1.0, 0.0, 0.0], -0.9);
    for (width, height) in [(100, 90), (40, 48)] {
        window.resize(width, height);
        gl::Viewport(0, 0, width as i32, height as i32);
        // This lies behind what the depth buffer holds.
        draw_everywhere();
        expect_pattern([0, 0, 40, 48], |x, y| if x < 32 && y < 32 { WHITE } else { BLUE });
    }
    window.resize(64, 64);
    swap();
    gl::Disable(gl::DEPTH_TEST);
    gl::Viewport(0, 0, 64, 64);
    draw();
}

/// Between two looks at it, the window may change and change back.
unsafe fn resize_while_swapping() {
    let (window, is_done) = (Drawable::window(64, 64), AtomicBool::new(false));
    egl::SwapInterval(draw_in(&window), 0);
    thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Ordering::Relaxed) {
                window.resize(80, 70);
                window.resize(64, 64);
            }
        });
        for _ in 0..40 {
            clear(RED);
            swap();
        }
        is_done.store(true, Ordering::Relaxed);
    });
    draw();
    swap();
    gl::Finish();
    assert_eq!(window.pixel(63, 63), GREEN);
}

/// The server has a shader to compile before it comes to the frame.
unsafe fn destroy_after_swapping() {
    let window = Drawable::window(64, 64);
    draw_in(&window);
    set_color(flat_program(), RED);
    draw_everywhere();
    swap();
    window.destroy_window();
    draw();
}

unsafe fn pace() {
    let window = Drawable::window(64, 64);
    assert!(egl::SwapInterval(draw_in(&window), 3) != 0);
    draw();
    let start = Instant::now();
    (0..11).for_each(|_| swap());
    // Xvfb counts as 60 Hz. A busy machine only makes it take longer.
    assert!(start.elapsed() >= Duration::from_millis(10 * 3 * 16), "{:?}", start.elapsed());
    gl::Finish();
    assert_eq!(window.pixel(63, 63), GREEN);
}

unsafe fn swap_five_times() {
    let window = Drawable::window(64, 64);
    draw_in(&window);
    draw();
    (0..5).for_each(|_| swap());
    gl::Finish();
    assert_eq!(window.pixel(63, 63), GREEN);
}

/// If the interval held, these swaps would outlast [`HANG_SECONDS`].
unsafe fn swap_unpaced() {
    // The driver reads it at the first swap, and no other thread has started.
    env::set_var("vblank_mode", "0");
    let window = Drawable::window(64, 64);
    assert!(egl::SwapInterval(draw_in(&window), 8) != 0);
    draw();
    (0..HANG_SECONDS * 60 / 8 + 60).for_each(|_| swap());
}

/// Gives the run's statistics.
fn play((name, _, _, disabled, draws): Part, backend: &str, topology: &str, display: &str) -> serde_json::Value {
    let folder = tempfile::tempdir().unwrap();
    let stats = folder.path().join("stats.json");
    let mut command = Command::new(env!("CARGO_BIN_EXE_mgpipe"));
    command.args(["run", "--backend", backend, "--topology", topology]).arg(env::current_exe().unwrap());
    command.envs([(PART, name), ("DISPLAY", display), ("MGPIPE_CACHE", "off"), ("MGPIPE_DISABLE", disabled)]);
    let output = command.env("MESA_SHADER_CACHE_DISABLE", "true").env("MGPIPE_STATS", &stats).output().unwrap();
    let [printed, log] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert!(
        output.status.success() && printed == "drew\n".repeat(draws),
        "{topology}: {}: {printed}{log}",
        output.status
    );
    serde_json::from_slice(&fs::read(stats).unwrap()).unwrap()
}

fn main() {
    if let Ok(name) = env::var(PART) {
        unsafe { libc::alarm(HANG_SECONDS) };
        return unsafe { PARTS.iter().chain([&SWAP]).find(|part| part.0 == name).unwrap().1() };
    }
    let trial = |part: Part, backend: &'static str| {
        Trial::test(format!("{}::{backend}", part.0), move || {
            let x_server = Xvfb::start();
            part.2.iter().for_each(|topology| _ = play(part, backend, topology, &x_server.display));
            Ok(())
        })
    };
    let trials = PARTS.into_iter().flat_map(|part| ["gles", "vulkan"].map(|backend| trial(part, backend)));
    let copies = ["gles", "vulkan"].map(|backend| {
        Trial::test(format!("{}::{backend}", SWAP.0), move || {
            let x_server = Xvfb::start();
            for (topology, (disabled, copies)) in SWAP.2.iter().flat_map(|it| COPIES.map(|copies| (it, copies))) {
                let stats = play((SWAP.0, SWAP.1, SWAP.2, disabled, SWAP.4), backend, topology, &x_server.display);
                assert_eq!(stats["frame_copies"], 5 * copies, "{topology}, without {disabled:?}");
            }
            Ok(())
        })
    });
    libtest_mimic::run(&Arguments::from_args(), trials.chain(copies).collect()).exit();
}
