//! `mgpipe serve`, and the process that it starts for each client.

use super::{Failure, Outcome, system_driver};
use crate::{endpoint::Endpoint, glvnd, host::LinuxHost};
use mgpipe_remote::{AllowedUser, Listening};
use mgpipe_shell::Settings;
use std::{env, fmt::Display, io::Write, path::PathBuf, process::Command};

/// The subcommand of a [`Worker`].
pub const WORKER_COMMAND: &str = "serve-client";

const AFTER_HELP: &str = "\
With no --listen, it takes its sockets from systemd, or else listens at unix:$XDG_RUNTIME_DIR/mgpipe/socket. \
It prints each address once clients can connect, and stops on SIGTERM or Ctrl-C. Each client chooses its own back end.

Examples:
  mgpipe serve --listen unix:/tmp/gpu.sock
  mgpipe run --connect unix:/tmp/gpu.sock -- glmark2-es2

  mgpipe serve --listen tcp://0.0.0.0:7411 --token-file token
  mgpipe run --connect tcp://gpu-host:7411 --token-file token -- glmark2-es2

  mgpipe serve --listen msd:/tmp/gpu.msd
  mgpipe run --connect msd:/tmp/gpu.msd -- glmark2-es2";

/// A server outlives whoever was reading its output, so a failure is ignored.
fn announce(address: &dyn Display) {
    let _ = writeln!(std::io::stdout(), "listening at {address}");
}

/// Makes the commands that run this executable's `subcommand` for a client.
fn worker(
    subcommand: &'static str,
    device: Option<String>,
) -> Result<impl Fn() -> Command + Send + Sync + 'static, String> {
    let executable = env::current_exe().map_err(|error| format!("cannot find its own executable: {error}"))?;
    Ok(move || {
        let mut command = Command::new(&executable);
        command.arg(subcommand).env_clear().envs(glvnd::variables_for_server());
        command.envs(device.iter().map(|device| ("MGPIPE_DEVICE", device)));
        command
    })
}

/// Lend this machine's GPU to programs in containers or on other machines
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Serve {
    /// Where to listen: unix:PATH or tcp://HOST:PORT, which may be repeated, or msd:PATH for the system driver
    #[arg(long, value_name = "ADDRESS")]
    listen: Vec<Endpoint>,

    /// The GPU of clients that choose none: its number in `mgpipe info`, or part of its name [MGPIPE_DEVICE]
    #[arg(long, value_name = "GPU")]
    device: Option<String>,

    /// The secret that TCP clients need a copy of; it is made if it is missing [MGPIPE_TOKEN_FILE]
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,

    /// Also let this user (a name, a number or `all`) connect to a Unix socket; may be repeated
    #[arg(long, value_name = "USER", value_delimiter = ',')]
    allow_user: Vec<AllowedUser>,

    /// Turn away clients beyond this many
    #[arg(long, value_name = "COUNT", default_value_t = 64, value_parser = clap::value_parser!(u16).range(1..=768))]
    max_clients: u16,

    #[command(flatten)]
    system_driver: system_driver::Options,
}

impl Serve {
    pub fn execute(self, settings: Settings) -> Outcome {
        if let [endpoint @ Endpoint::SystemDriver(path)] = &self.listen[..] {
            return self.system_driver.serve(
                path,
                &self.allow_user,
                worker(system_driver::WORKER_COMMAND, self.device)?,
                || announce(endpoint),
            );
        }
        let address = |endpoint| if let Endpoint::Server(address) = endpoint { Some(address) } else { None };
        let addresses = self.listen.into_iter().map(address).collect::<Option<_>>();
        let addresses = addresses.filter(|_| !self.system_driver.are_given()).ok_or_else(|| {
            Failure::usage("the system driver and its options need one --listen msd:PATH, and no other address")
        })?;
        let listening = Listening {
            addresses,
            token_file: self.token_file.or(settings.token_file),
            allowed_users: self.allow_user,
            max_clients: self.max_clients.into(),
            worker: Box::new(worker(WORKER_COMMAND, self.device)?),
        };
        Ok(mgpipe_remote::listen(listening, |address| announce(address)).map_err(|error| error.to_string())?)
    }
}

/// Serve the client that a listening server hands over on the standard input
#[derive(clap::Args)]
pub struct Worker;

impl Worker {
    pub fn execute(self, settings: Settings) -> Outcome {
        // SAFETY: the command has opened nothing yet.
        let listener = unsafe { mgpipe_posix::become_server() }.map_err(|error| error.to_string())?;
        // SAFETY: neither the command nor `work` has started a thread by then.
        let host = |peer| unsafe { LinuxHost::for_server(settings, Some(peer)) };
        mgpipe_remote::work(listener, |peer| mgpipe_shell::opener(host(peer)))
    }
}
