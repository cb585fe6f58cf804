//! A program's part in `mgpipe move`.

use crate::host::LinuxHost;
use mgpipe_remote::Door;
use mgpipe_shell::{BackendName, Choice, Settings, Topology};
use mgpipe_transport::os::Os;
use serde::{Deserialize, Serialize};
use std::{
    path::PathBuf,
    sync::atomic::{AtomicU32, Ordering},
};

/// Where a program is to go. Its paths are absolute.
#[derive(Serialize, Deserialize)]
pub struct Destination {
    pub backend: Option<String>,
    pub device: Option<String>,
    pub connect: Option<String>,
    pub token_file: Option<PathBuf>,
    pub capture: Option<PathBuf>,
}

/// For each connection, where it is now or why it has not moved.
pub type Outcomes = Vec<Result<String, String>>;

impl Destination {
    /// A capture alone leaves the program with the server that it has, or another of its kind.
    fn apply(&self, backend: Option<BackendName>, now: Settings) -> Settings {
        if backend.is_none() && self.device.is_none() && self.connect.is_none() && self.capture.is_some() {
            return now;
        }
        Settings {
            backend: backend.or(now.backend),
            // Each machine numbers its own GPUs.
            device: self.device.clone().or(now.device.clone().filter(|_| self.connect == now.connect)),
            connect: self.connect.clone(),
            token_file: self.token_file.clone().or(now.token_file.clone()),
            topology: Some(Topology::Spawn),
            ..now
        }
    }

    fn go(self) -> Outcomes {
        match self.backend.as_deref().map(BackendName::parse).transpose() {
            Ok(backend) => {
                mgpipe_shell::move_connections(|now| LinuxHost::new(self.apply(backend, now)), self.capture.clone())
            }
            Err(reason) => vec![Err(reason)],
        }
    }
}

/// Starts this process's thread for such requests, unless it has one.
pub fn listen(os: &dyn Os) {
    static LISTENER: AtomicU32 = AtomicU32::new(0);
    if LISTENER.swap(std::process::id(), Ordering::Relaxed) != std::process::id()
        && let Err(error) =
            Door::open().and_then(|door| os.spawn_thread("mgpipe-move", Box::new(|| door.serve(Destination::go))))
    {
        tracing::info!("this program cannot be moved: {error}");
    }
}
