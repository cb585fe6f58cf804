//! Choosing among three GPUs: the Intel profile's, which only Vulkan has, and the two that can be played beside it.

use crate::{PART, dri3::Relay, succeed, wayland};
use mgpipe_profiles::{GPU_NODES, OTHER_GPUS, Profile, TRACE_VARIABLE, add_other_gpus};
use mgpipe_scenarios::{
    kit::*,
    rig::{self, Api},
    serve::Serve,
    xvfb::Xvfb,
};
use std::{
    env,
    ffi::{CStr, c_char, c_void},
    process::{Command, Stdio},
    ptr::{null, null_mut},
};
use tempfile::TempDir;

const INTEL: &str = "Intel Atom profile";
const DISCRETE: &str = "Discrete profile";
/// OpenGL ES has one name for every device, so the played vendor says which was opened.
const ANTIQUE: &str = "EGL opened \"Antique profile\"";

const RENDERER: i32 = 0x335F;
const DRM_RENDER_NODE_FILE: i32 = 0x3377;
const DRM_MASTER_FD: i32 = 0x333C;

macro_rules! named {
    ($($name:ident),*) => { &[$((stringify!($name), $name)),*] };
}

pub const TESTS: &[(&str, fn())] = named!(
    info_lists_them_all,
    a_device_is_named_in_every_topology,
    prime_is_honoured,
    the_default_drives_the_display,
    each_is_an_egl_device
);
pub const PARTS: &[(&str, unsafe fn())] = named!(on_no_display, on_x11, on_wayland, on_each_device);

struct Machine(TempDir);

impl Machine {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn mgpipe(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_mgpipe"));
        command.args(arguments).env("MGPIPE_CACHE", "off").env(TRACE_VARIABLE, "1");
        ["DISPLAY", "WAYLAND_DISPLAY", "DRI_PRIME"].iter().for_each(|name| _ = command.env_remove(name));
        Profile::named("intel").unwrap().apply(&mut command).unwrap();
        add_other_gpus(&mut command, self.0.path()).unwrap();
        command
    }

    fn run(&self, part: &str, options: &[&str]) -> Command {
        let mut command = self.mgpipe(&["run"]);
        command.args(options).arg(env::current_exe().unwrap()).env(PART, part);
        command
    }
}

#[track_caller]
fn expect(command: &mut Command, words: &[&str]) {
    let log = succeed(command);
    assert!(words.iter().all(|words| log.contains(words)), "{words:?} are not all in:\n{log}");
}

unsafe fn text<'a>(text: *const c_char) -> &'a str {
    if text.is_null() { "none" } else { CStr::from_ptr(text).to_str().unwrap() }
}

/// Draws with the current context, and names its renderer.
unsafe fn report() {
    let (mut framebuffer, mut storage, mut pixel) = (0, 0, [0u8; 4]);
    gl::GenRenderbuffers(1, &mut storage);
    gl::BindRenderbuffer(gl::RENDERBUFFER, storage);
    gl::RenderbufferStorage(gl::RENDERBUFFER, gl::RGBA8, 1, 1);
    gl::GenFramebuffers(1, &mut framebuffer);
    gl::BindFramebuffer(gl::FRAMEBUFFER, framebuffer);
    gl::FramebufferRenderbuffer(gl::FRAMEBUFFER, gl::COLOR_ATTACHMENT0, gl::RENDERBUFFER, storage);
    gl::ClearColor(0.0, 1.0, 0.0, 1.0);
    gl::Clear(gl::COLOR_BUFFER_BIT);
    gl::ReadPixels(0, 0, 1, 1, gl::RGBA, gl::UNSIGNED_BYTE, pixel.as_mut_ptr().cast());
    assert_eq!(pixel, GREEN);
    println!("drew on {}", text(gl::GetString(gl::RENDERER).cast()));
}

/// Reports on a display, and gives its device.
unsafe fn report_on(display: *mut c_void) -> *mut c_void {
    assert!(egl::Initialize(display, null_mut(), null_mut()) != 0, "{:#x}", egl::GetError());
    let (context, mut device) = (rig::context(display, null_mut(), Api::Es3, null_mut()), 0);
    egl::MakeCurrent(display, null_mut(), null_mut(), context);
    report();
    assert!(egl::QueryDisplayAttribEXT(display, egl::DEVICE_EXT, &mut device) != 0);
    device as *mut c_void
}

unsafe fn on_no_display() {
    report_on(rig::display());
}

unsafe fn on_x11() {
    report_on(egl::GetDisplay(null_mut()));
}

unsafe fn on_wayland() {
    wayland::with_main_device(env::var("MAIN_DEVICE").unwrap().parse().unwrap(), || report());
}

unsafe fn on_each_device() {
    // A display's device is known before the list is.
    let usual = report_on(rig::display());
    let (mut devices, mut count, mut written) = ([null_mut(); 8], 0, 0);
    assert!(egl::QueryDevicesEXT(0, null_mut(), &mut count) != 0);
    assert!(egl::QueryDevicesEXT(1, devices.as_mut_ptr(), &mut written) != 0);
    assert_eq!((written, devices[0], devices[1]), (1, usual, null_mut()));
    egl::QueryDevicesEXT(8, devices.as_mut_ptr(), &mut written);
    assert_eq!(written, count);
    for (index, &device) in devices[..count as usize].iter().enumerate() {
        let names = [RENDERER, egl::DRM_DEVICE_FILE_EXT, DRM_RENDER_NODE_FILE, egl::EXTENSIONS];
        println!("{index} of {count}: {}", names.map(|name| text(egl::QueryDeviceStringEXT(device, name))).join("|"));
        let attributes = [DRM_MASTER_FD, 0, egl::NONE];
        let display = egl::GetPlatformDisplayEXT(egl::PLATFORM_DEVICE_EXT, device, attributes.as_ptr());
        assert_eq!(report_on(display), device);
    }
    assert!(egl::GetPlatformDisplay(egl::PLATFORM_DEVICE_EXT, (&raw mut count).cast(), null()).is_null());
}

fn info_lists_them_all() {
    let machine = Machine::new();
    let list = [
        "* 0  Discrete profile [discrete; vulkan, gles; pci-0000_03_00_0; 10de:2684]\n",
        "  1  Antique profile [gles]\n",
        "  2  Intel Atom profile [integrated; vulkan; pci-0000_00_00_0; 8086:0000; /dev/dri/renderD128]\n",
    ];
    expect(&mut machine.mgpipe(&["info"]), &[&list.concat(), "(vulkan, spawn; Discrete profile)"]);
    let words = ["* 1  Antique", "does not have that GPU", "gles, because only it can use that GPU"];
    expect(&mut machine.mgpipe(&["info", "--device", "antique"]), &words);

    let output = machine.mgpipe(&["info", "--device", "3"]).output().unwrap();
    let line = "mgpipe: there is no GPU \"3\"; 0 is Discrete profile, 1 is Antique profile, 2 is Intel Atom profile\n";
    assert_eq!((output.status.code(), &*String::from_utf8_lossy(&output.stderr)), (Some(1), line));
}

fn a_device_is_named_in_every_topology() {
    let machine = Machine::new();
    let run = |options: &[&str]| machine.run("on_no_display", options);
    for (topology, device) in [("monolith", "2"), ("inproc", "intel"), ("spawn", "/dev/dri/card0")] {
        expect(&mut run(&["--topology", topology, "--device", device]), &[&format!("vulkan, {topology}; {INTEL}")]);
    }
    expect(run(&[]).env("MGPIPE_DEVICE", "1").env("DRI_PRIME", "1"), &[ANTIQUE, "(gles, "]);
    expect(&mut run(&["--backend", "gles", "--device", "0"]), &["EGL opened \"Discrete profile\"", "(gles, "]);
    let output = run(&["--backend", "gles", "--device", "intel"]).output().unwrap();
    assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains("does not have that GPU"));

    let server = Serve::start(machine.mgpipe(&["serve", "--device", "intel"]).stderr(Stdio::null()), machine.0.path());
    expect(&mut run(&["--connect", &server.unix]), &[INTEL]);
    let token = server.token_file.to_str().unwrap();
    expect(&mut run(&["--connect", &server.tcp, "--token-file", token, "--device", "0"]), &[DISCRETE]);
}

fn prime_is_honoured() {
    let machine = Machine::new();
    let vulkan_intel = &format!("vulkan, spawn; {INTEL}");
    for (prime, words) in [
        ("0", &[DISCRETE][..]),
        ("1", &[ANTIQUE]),
        ("2!", &[vulkan_intel]),
        ("pci-0000_00_00_0", &[vulkan_intel]),
        ("8086:0", &[vulkan_intel]),
        ("7", &["DRI_PRIME is \"7\", which names no GPU", "vulkan, spawn; Discrete"]),
    ] {
        expect(machine.run("on_no_display", &[]).env("DRI_PRIME", prime), words);
    }
}

fn the_default_drives_the_display() {
    let machine = Machine::new();
    let on_wayland = |node: u64| {
        let mut command = machine.run("on_wayland", &[]);
        command.env("MAIN_DEVICE", node.to_string());
        command
    };
    let intel = libc::makedev(GPU_NODES[0].0, GPU_NODES[0].1);
    expect(&mut on_wayland(intel), &[&format!("vulkan, spawn; {INTEL}")]);
    expect(on_wayland(intel).env("DRI_PRIME", "1"), &[DISCRETE]);
    expect(on_wayland(intel).env("__NV_PRIME_RENDER_OFFLOAD", "1"), &[DISCRETE]);
    expect(&mut on_wayland(libc::makedev(226, 63)), &["vulkan, spawn; Discrete"]);

    let x_server = Xvfb::start();
    let relay = Relay::start(&x_server.display, &[], OTHER_GPUS[1].node.to_str().unwrap().as_ref());
    expect(machine.run("on_x11", &[]).env("DISPLAY", &relay.display), &[ANTIQUE, "(gles, "]);
    let words = ["* 1  Antique", "gles, because only it has the GPU that drives the display"];
    expect(machine.mgpipe(&["info"]).env("DISPLAY", &relay.display), &words);
}

fn each_is_an_egl_device() {
    let machine = Machine::new();
    let intel = "Intel Atom profile|/dev/dri/card0|/dev/dri/renderD128|\
        EGL_EXT_device_drm EGL_EXT_device_drm_render_node EGL_EXT_device_query_name\n\
        drew on mgpipe (vulkan, spawn; Intel Atom profile)";
    let words = [
        "0 of 3: Discrete profile|none|none|EGL_EXT_device_query_name\ndrew on mgpipe (vulkan, spawn; Discrete",
        "1 of 3: Antique profile|none|none|EGL_EXT_device_query_name\ndrew on mgpipe (gles",
        &format!("2 of 3: {intel}"),
    ];
    expect(&mut machine.run("on_each_device", &[]), &words);
    expect(&mut machine.run("on_each_device", &["--device", "2"]), &[&format!("0 of 3: {intel}")]);
    expect(machine.run("on_each_device", &[]).env("DRI_PRIME", "2!"), &[&format!("0 of 1: {intel}")]);
}
