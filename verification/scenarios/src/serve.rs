//! A private `mgpipe serve` for tests.

use std::{
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
};

/// A running server, stopped when this is dropped.
pub struct Serve {
    process: Child,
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
        let mut process = mgpipe.env("XDG_RUNTIME_DIR", folder).stdout(Stdio::piped()).spawn().expect("mgpipe runs");
        let mut lines = BufReader::new(process.stdout.take().expect("stdout is piped")).lines();
        let announcement = lines.nth(1).expect("the server starts").expect("its output is text");
        let tcp = announcement.trim_start_matches("listening at ").to_owned();
        Self { process, unix, tcp, token_file }
    }

    /// The listener's process number.
    pub fn id(&self) -> u32 {
        self.process.id()
    }

    /// Sends SIGTERM, and waits for the server to end.
    pub fn stop(&mut self) -> ExitStatus {
        if matches!(self.process.try_wait(), Ok(None)) {
            unsafe { libc::kill(self.id() as i32, libc::SIGTERM) };
        }
        self.process.wait().expect("the server is a child")
    }
}

impl Drop for Serve {
    fn drop(&mut self) {
        self.stop();
    }
}
