//! A private `mgpipe serve` for tests.

use std::{
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
};

/// A server's process, stopped when this is dropped.
pub struct Process(Child);

impl Process {
    /// Runs `mgpipe` until it has announced `count` addresses, and gives the last.
    fn start(mgpipe: &mut Command, folder: &Path, count: usize) -> (Self, String) {
        let mut child = mgpipe.env("XDG_RUNTIME_DIR", folder).stdout(Stdio::piped()).spawn().expect("mgpipe runs");
        let mut lines = BufReader::new(child.stdout.take().expect("stdout is piped")).lines();
        let announcement = lines.nth(count - 1).expect("the server starts").expect("its output is text");
        (Self(child), announcement.trim_start_matches("listening at ").to_owned())
    }

    /// The listener's process number.
    pub fn id(&self) -> u32 {
        self.0.id()
    }

    /// Sends SIGTERM, and waits for the server to end.
    pub fn stop(&mut self) -> ExitStatus {
        if matches!(self.0.try_wait(), Ok(None)) {
            unsafe { libc::kill(self.id() as i32, libc::SIGTERM) };
        }
        self.0.wait().expect("the server is a child")
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.stop();
    }
}

/// A running server.
pub struct Serve {
    process: Process,
    /// Its `unix:` address.
    pub unix: String,
    /// Its `tcp://` address, on loopback.
    pub tcp: String,
    /// The token that TCP needs.
    pub token_file: PathBuf,
}

impl Serve {
    /// Runs `mgpipe`, which is a `serve` command, with its files in `folder`, and waits until it listens.
    pub fn start(mgpipe: &mut Command, folder: &Path) -> Self {
        let (unix, token_file) = (format!("unix:{}", folder.join("gpu socket").display()), folder.join("token"));
        mgpipe.args(["--listen", &unix, "--listen", "tcp://127.0.0.1:0", "--token-file"]).arg(&token_file);
        let (process, tcp) = Process::start(mgpipe, folder, 2);
        Self { process, unix, tcp, token_file }
    }

    /// The listener's process number.
    pub fn id(&self) -> u32 {
        self.process.id()
    }

    /// Sends SIGTERM, and waits for the server to end.
    pub fn stop(&mut self) -> ExitStatus {
        self.process.stop()
    }
}

/// A running system driver.
pub struct SystemDriver {
    pub process: Process,
    pub path: PathBuf,
    /// Its `msd:` address.
    pub address: String,
}

impl SystemDriver {
    /// Runs `mgpipe`, which is a `serve` command, with its files in `folder`, and waits until it listens.
    pub fn start(mgpipe: &mut Command, folder: &Path) -> Self {
        let path = folder.join("gpu device");
        let (process, address) = Process::start(mgpipe.arg(format!("--listen=msd:{}", path.display())), folder, 1);
        Self { process, path, address }
    }
}

/// The servers that this process has spawned. They are not its children, but they map its rings.
pub fn spawned_servers() -> Vec<i32> {
    let rings = |process: i32| -> Vec<String> {
        let maps = std::fs::read_to_string(format!("/proc/{process}/maps")).unwrap_or_default();
        let inode = |line: &str| line.split_whitespace().nth(4).map(String::from);
        maps.lines().filter(|line| line.contains("memfd:mgpipe-link")).filter_map(inode).collect()
    };
    let (own, entries) = (std::process::id() as i32, std::fs::read_dir("/proc").expect("/proc is mounted"));
    let (own_rings, processes) = (rings(own), entries.flatten().filter_map(|it| it.file_name().to_str()?.parse().ok()));
    processes.filter(|&process| process != own && rings(process).iter().any(|ring| own_rings.contains(ring))).collect()
}
