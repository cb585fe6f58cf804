//! Runs `launcher.c` on Linux, in a folder laid out like an app's, with `ndk.c` in place of Android's libraries.

use std::{
    fs,
    os::unix::fs::symlink,
    path::Path,
    process::{Command, Output},
};
use tempfile::TempDir;

/// Android's names for the system's drivers, and Linux's.
const DRIVERS: [(&str, &str); 3] =
    [("libEGL.so", "libEGL.so.1"), ("libGLESv3.so", "libGLESv2.so.2"), ("libvulkan.so", "libvulkan.so.1")];

struct App(TempDir);

impl App {
    fn install() -> Self {
        let folder = tempfile::Builder::new().prefix("an app ").tempdir().unwrap();
        let compile = |output: &str, arguments: &[&str]| {
            let mut cc = Command::new("cc");
            cc.current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/launcher"));
            cc.args(["-Wall", "-Wextra", "-Werror", "-o"]).arg(folder.path().join(output)).args(arguments);
            assert!(cc.status().expect("cc is installed").success(), "{output} does not build");
        };
        compile("libandroid.so", &["-shared", "-fPIC", "-pthread", "ndk.c"]);
        compile("launcher", &["launcher.c", "-ldl"]);
        for (android, linux) in DRIVERS {
            // An empty library that depends on the real one gives its symbols to `dlsym`.
            compile(android, &["-shared", "-xc", "/dev/null", "-Wl,--no-as-needed", &format!("-l:{linux}")]);
        }
        let server = Path::new(env!("CARGO_BIN_EXE_mgpipe_server"));
        let library = std::env::current_exe().unwrap().with_file_name("libmgpipe.so");
        for (name, target) in
            [("liblog.so", Path::new("libandroid.so")), ("libmgpipe.so", &library), ("libmgpipe_server.so", server)]
        {
            symlink(target, folder.path().join(name)).unwrap();
        }
        Self(folder)
    }

    /// The double reads system properties from variables of the same names.
    fn launch(&self, backend: &str, topology: &str) -> Output {
        let folder = self.0.path();
        let mut launcher = Command::new(folder.join("launcher"));
        launcher.arg(folder.join("libmgpipe.so")).env("LD_LIBRARY_PATH", folder).env_remove("DISPLAY");
        launcher.env("debug.mgpipe.backend", backend).env("MGPIPE_TOPOLOGY", topology);
        launcher.env("MGPIPE_CACHE", folder.join("cache")).output().unwrap()
    }
}

fn renders_on(backend: &str) {
    let app = App::install();
    for topology in ["spawn", "inproc", "monolith"] {
        let output = app.launch(backend, topology);
        let (report, log) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        assert!(output.status.success(), "{topology}: {}\n{report}{log}", output.status);
        assert!(report.starts_with(&format!("mgpipe ({backend}, {topology};")), "{report}");
    }
    assert!(fs::read_dir(app.0.path().join("cache")).unwrap().next().is_some(), "nothing was cached");
}

#[test]
fn an_app_renders_on_vulkan() {
    renders_on("vulkan");
}

#[test]
fn an_app_renders_on_gles() {
    renders_on("gles");
}

#[test]
fn failures_reach_logcat() {
    let app = App::install();
    let log = |backend| String::from_utf8(app.launch(backend, "spawn").stderr).unwrap();
    assert!(log("metal").starts_with(r#"E/mgpipe: MGPIPE_BACKEND is "metal""#), "{}", log("metal"));
    fs::remove_file(app.0.path().join("libmgpipe_server.so")).unwrap();
    assert!(log("gles").contains("libmgpipe_server.so: No such file"), "{}", log("gles"));
}
