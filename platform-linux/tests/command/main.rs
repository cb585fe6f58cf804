//! `mgpipe run` and `mgpipe info`, as a user types them.

mod sandbox;

use std::{
    fs,
    os::unix::{fs::symlink, process::ExitStatusExt},
    path::Path,
    process::{Command, Output},
};

const MGPIPE: &str = env!("CARGO_BIN_EXE_mgpipe");

fn mgpipe(arguments: &[&str]) -> Command {
    let mut command = Command::new(MGPIPE);
    command.args(arguments).env("MGPIPE_CACHE", "off");
    command
}

fn text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).unwrap()
}

#[track_caller]
fn stdout_of(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap();
    assert!(status.success(), "{status}: {}", text(&stderr));
    text(&stdout).to_owned()
}

#[track_caller]
fn expect_one_line(command: &mut Command, status: i32, words: &str) {
    let output = command.output().unwrap();
    let line = text(&output.stderr);
    assert!(line.starts_with("mgpipe: ") && line.contains(words) && line.lines().count() == 1, "{line}");
    assert_eq!(output.status.code(), Some(status));
}

#[test]
fn bad_input_gets_one_line() {
    expect_one_line(&mut mgpipe(&["run", "--backend", "metal", "--", "true"]), 2, "expected one of vulkan, gles");
    expect_one_line(&mut mgpipe(&["run", "--topolgy", "spawn", "true"]), 2, "--topology");
    expect_one_line(&mut mgpipe(&["run"]), 2, "<PROGRAM>");
    expect_one_line(&mut mgpipe(&["walk"]), 2, "walk");
    expect_one_line(mgpipe(&["run", "true"]).env("MGPIPE_TOPOLOGY", "ring"), 2, "MGPIPE_TOPOLOGY");
    expect_one_line(&mut mgpipe(&["run", "no such\nprogram"]), 127, "'no such program'");
    expect_one_line(&mut mgpipe(&["run", "/dev/null"]), 126, "Permission denied");
    expect_one_line(&mut mgpipe(&["run", "--stats", "/no/such/folder/a.json", "true"]), 1, "/no/such/folder/a.json");
}

#[test]
fn help_lists_the_options_and_their_variables() {
    let help = stdout_of(&mut mgpipe(&["run", "--help"]));
    for words in ["--backend", "MGPIPE_BACKEND", "monolith, inproc, spawn", "--stats <FILE>"] {
        assert!(help.split_whitespace().collect::<Vec<_>>().join(" ").contains(words), "{words} is not in {help}");
    }
}

#[test]
fn the_status_and_signals_are_the_programs() {
    let status = |script| mgpipe(&["run", "sh", "-c", script]).status().unwrap();
    assert_eq!(status("exit 42").code(), Some(42));
    assert_eq!(status("kill -PIPE $$").signal(), Some(libc::SIGPIPE));
    let mut sleeper = mgpipe(&["run", "sleep", "600"]).spawn().unwrap();
    assert!(Command::new("sh").args(["-c", "kill $0", &sleeper.id().to_string()]).status().unwrap().success());
    assert_eq!(sleeper.wait().unwrap().signal(), Some(libc::SIGTERM));
}

#[test]
fn arguments_and_options_reach_the_program() {
    let script = r#"printf '%s|' "$MGPIPE_BACKEND" "$MGPIPE_TOPOLOGY" "$@""#;
    let mut command = mgpipe(&["run", "--backend", "GLES", "sh", "-c", script, "sh", "--backend", "a b", ""]);
    assert_eq!(stdout_of(command.env("MGPIPE_BACKEND", "vulkan")), "gles|spawn|--backend|a b||");
}

#[test]
fn a_nested_run_remembers_the_systems_driver() {
    let mut command = mgpipe(&["run", MGPIPE, "run", "sh", "-c", "echo $MGPIPE_HOST_GLX_VENDOR_LIBRARY_NAME"]);
    assert_eq!(stdout_of(command.env("__GLX_VENDOR_LIBRARY_NAME", "theirs")), "theirs\n");
}

#[test]
fn it_runs_from_an_installed_path_with_spaces() {
    let prefix = tempfile::Builder::new().prefix("my \"tools\" ").tempdir().unwrap();
    let (command, folder) = (prefix.path().join("bin/mgpipe"), prefix.path().join("lib/mgpipe"));
    for folder in [command.parent().unwrap(), &folder] {
        fs::create_dir_all(folder).unwrap();
    }
    // `cp` does the writing, or another test's child could inherit the open file and make it too busy to run.
    assert!(Command::new("cp").arg(MGPIPE).arg(&command).status().unwrap().success());
    symlink(Path::new(MGPIPE).with_file_name("deps/libmgpipe_linux.so"), folder.join("libGLX_mgpipe.so.0")).unwrap();
    symlink(concat!(env!("CARGO_MANIFEST_DIR"), "/mgpipe.json"), folder.join("mgpipe.json")).unwrap();

    let x_server = mgpipe_scenarios::xvfb::Xvfb::start();
    for program in ["glxinfo", "es2_info"] {
        let mut run = Command::new(&command);
        run.args(["run", "--backend", "gles", program]).env("DISPLAY", &x_server.display).env("MGPIPE_CACHE", "off");
        assert!(stdout_of(&mut run).contains("mgpipe (gles, spawn; "), "{program} has another driver");
    }
}

#[test]
fn info_says_which_back_end_and_why() {
    let report = stdout_of(&mut mgpipe(&["info"]));
    assert!(report.contains("default back end: vulkan, because "), "{report}");
    let report = stdout_of(mgpipe(&["info"]).env("MGPIPE_DISABLE", "VK_EXT_transform_feedback"));
    let reason = "gles, because the device of vulkan has no transform feedback\n";
    assert!(report.ends_with(reason), "{report}");
    let without_vulkan = |arguments| {
        let mut command = mgpipe(arguments);
        command.env("VK_ICD_FILENAMES", "/no/such/driver.json").env("VK_DRIVER_FILES", "/no/such/driver.json");
        command
    };
    let report = stdout_of(&mut without_vulkan(&["info"]));
    assert!(report.ends_with("default back end: gles, because there is no usable Vulkan device\n"), "{report}");
    expect_one_line(&mut without_vulkan(&["info", "--backend", "vulkan"]), 1, "the vulkan back end is unavailable");
    expect_one_line(
        without_vulkan(&["info"]).env("__EGL_VENDOR_LIBRARY_DIRS", "/no/such/folder"),
        1,
        "no back end works",
    );
}

#[test]
fn an_installed_command_runs_and_is_removed_whole() {
    let (prefix, script) = (tempfile::tempdir().unwrap(), concat!(env!("CARGO_MANIFEST_DIR"), "/packaging/install"));
    stdout_of(Command::new(script).arg(Path::new(MGPIPE).with_file_name("")).arg(prefix.path()));
    let library = ["run", "--", "printenv", "__EGL_VENDOR_LIBRARY_FILENAMES"];
    let manifest = stdout_of(Command::new(prefix.path().join("bin/mgpipe")).args(library));
    assert!(Path::new(&manifest).starts_with(prefix.path().canonicalize().unwrap()), "{manifest}");
    assert!(prefix.path().join("share/doc/mgpipe/running.md").exists());
    stdout_of(Command::new(script).arg("--remove").arg(prefix.path()));
    assert_eq!(stdout_of(Command::new("find").arg(prefix.path()).args(["!", "-type", "d"])), "");
}
