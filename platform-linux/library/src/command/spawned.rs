//! The server that a program starts for itself.

use super::Outcome;
use crate::host::LinuxHost;
use mgpipe_shell::Settings;

/// Serve the program whose socket is the standard input
#[derive(clap::Args)]
pub struct Spawned {}

impl Spawned {
    pub fn execute(self, settings: Settings) -> Outcome {
        // SAFETY: the command has opened nothing yet.
        let socket = unsafe { mgpipe_posix::become_server() }.map_err(|error| error.to_string())?;
        // SAFETY: the command has started no thread.
        let host = unsafe { LinuxHost::for_server(settings, None) };
        let served = mgpipe_shell::serve(host, Box::new(socket), mgpipe_posix::abandon);
        // The program has been told of any failure, and one report is enough.
        std::process::exit(served.is_err().into())
    }
}
