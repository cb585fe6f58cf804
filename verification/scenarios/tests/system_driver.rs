//! `mgpipe serve --listen msd:PATH`: the pipe's conformance as a device, and GL programs beside bad neighbours.

use mgpipe_magma::{
    Priority, Result, Status,
    client::{Connection, Context, Device, poll},
    conformance::{self, Workload as _},
};
use mgpipe_magma_pipe::Workload;
use mgpipe_scenarios::serve::SystemDriver;
use mgpipe_transport::Request;
use std::{
    fs,
    path::Path,
    process::{Command, Output},
    sync::Mutex,
    thread,
};

const SCENARIOS: &str = env!("CARGO_BIN_EXE_scenarios");

fn mgpipe(subcommand: &str) -> Command {
    let mut command = Command::new(Path::new(SCENARIOS).with_file_name("mgpipe"));
    command.arg(subcommand).env("XDG_CACHE_HOME", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
    command
}

#[track_caller]
fn stdout(output: Output) -> String {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn run_scenario(driver: &SystemDriver, backend: &str, name: &str) {
    let options = ["--connect", &driver.address, "--backend", backend, SCENARIOS, name];
    assert!(stdout(mgpipe("run").args(options).output().unwrap()).contains(&format!("mgpipe ({backend}, msd;")));
}

/// The suite's clients fault, hang, unmap memory in flight, flood and stop reading, while a GL program draws on.
fn conform_beside_a_gl_program(backend: &'static str) {
    // One case holds ten thousand descriptors, and a process may not be allowed twice that.
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock();
    let folder = tempfile::tempdir().unwrap();
    let driver = SystemDriver::start(mgpipe("serve").arg("--job-timeout=4"), folder.path());
    let workload = Workload::new(Request { backend: backend.into(), ..Request::default() });
    thread::scope(|scope| {
        let suite = scope.spawn(|| conformance::check_running(&driver.path, &workload));
        while !suite.is_finished() {
            run_scenario(&driver, backend, "frames_that_stream_and_change_state");
        }
    });
}

#[test]
fn the_pipe_conforms_on_gles() {
    conform_beside_a_gl_program("gles");
}

#[test]
fn the_pipe_conforms_on_vulkan() {
    conform_beside_a_gl_program("vulkan");
}

/// A client whose back end is open, and that back end's process. It must be the driver's only one.
fn client_and_worker(driver: &SystemDriver, workload: &Workload) -> Result<(Connection, Context, i32)> {
    let mut connection = Device::open(&driver.path)?.connect()?;
    let context = connection.create_context(Priority::Medium)?;
    workload.greet(&mut connection, context)?;
    let parent = format!("\nPPid:\t{}\n", driver.process.id());
    let is_child =
        |process: &i32| fs::read_to_string(format!("/proc/{process}/status")).is_ok_and(|it| it.contains(&parent));
    let mut processes = fs::read_dir("/proc")?.flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    Ok((connection, context, processes.find(is_child).expect("the back end has a process of its own")))
}

#[test]
fn a_back_end_that_freezes_or_dies_touches_nobody_else() -> Result {
    let folder = tempfile::tempdir()?;
    let driver = SystemDriver::start(mgpipe("serve").arg("--job-timeout=86400"), folder.path());
    let workload = Workload::new(Request { backend: "gles".into(), ..Request::default() });
    let (mut connection, context, worker) = client_and_worker(&driver, &workload)?;
    // SAFETY: the call takes no pointer.
    let send = |signal| assert_eq!(unsafe { libc::kill(worker, signal) }, 0);

    // Its job has the engine, and can neither end nor time out.
    send(libc::SIGSTOP);
    connection.execute_inline(context, &workload.notify(), &[])?;
    connection.flush()?;
    run_scenario(&driver, "gles", "frames_that_stream_and_change_state");
    connection.error()?;

    send(libc::SIGKILL);
    poll(&[connection.channel().into()], None)?;
    let error = connection.error().unwrap_err();
    assert!(error.status == Status::DeviceLost && error.reason.contains("SIGKILL"), "{error}");
    run_scenario(&driver, "gles", "frames_that_stream_and_change_state");
    Ok(())
}

#[test]
fn status_finds_the_driver_and_sigterm_leaves_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let mut driver = SystemDriver::start(&mut mgpipe("serve"), folder.path());
    let mut connection = Device::open(&driver.path).unwrap().connect().unwrap();
    connection.create_buffer(3 << 20).and_then(|_| connection.flush()).unwrap();

    let status = |options: &[&str]| {
        stdout(mgpipe("status").args(options).env("XDG_RUNTIME_DIR", folder.path()).output().unwrap())
    };
    assert!(status(&[]).contains("3.0 MiB"), "{}", status(&[]));
    let listed: serde_json::Value = serde_json::from_str(&status(&["--json"])).unwrap();
    assert_eq!(listed[0]["connections"][0]["process"], std::process::id());

    assert!(driver.process.stop().success() && !driver.path.exists());
    assert_eq!(connection.flush().unwrap_err().reason, "the system driver has stopped");
    let refused = mgpipe("run").args(["--connect", &driver.address, "true"]).output().unwrap();
    let line = String::from_utf8(refused.stderr).unwrap();
    assert!(
        !refused.status.success() && line.lines().count() == 1 && line.contains("mgpipe serve --listen msd:"),
        "{line}"
    );
}
