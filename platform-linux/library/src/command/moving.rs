//! `mgpipe move`.

use super::{Failure, Outcome, one_of, run};
use crate::{
    endpoint::Endpoint,
    moving::{Destination, Outcomes},
};
use mgpipe_shell::{BackendName, Choice, Settings};
use std::{
    io::ErrorKind,
    path::{self, Path, PathBuf},
};

const AFTER_HELP: &str = "\
Without --connect the program gets a server of its own, unless --capture is the only option. The back end stays the
one that was last named. If the target lacks what the program needs, that is named and the program stays where it is.

Examples:
  mgpipe move 1234 --backend gles
  mgpipe move 1234 --connect tcp://gpu-box:7411 --token-file token
  mgpipe move 1234 --capture from-here.cap";

/// Carry a running program of yours to another GPU, back end or machine, or start to capture it
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Move {
    /// The program's process
    #[arg(value_name = "PID")]
    process: u32,

    /// The back end to go to
    #[arg(long, value_parser = one_of::<BackendName>())]
    backend: Option<BackendName>,

    /// The GPU to go to: its number in `mgpipe info`, or part of its name
    #[arg(long, value_name = "GPU")]
    device: Option<String>,

    /// The running server to go to: unix:PATH, tcp://HOST:PORT or msd:PATH
    #[arg(long, value_name = "ADDRESS")]
    connect: Option<Endpoint>,

    /// A copy of that server's token, for TCP [MGPIPE_TOKEN_FILE]
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,

    /// Record the program's objects as they are now, and its calls until it ends or moves again, to a new FILE
    #[arg(long, value_name = "FILE")]
    capture: Option<PathBuf>,
}

impl Move {
    pub fn execute(mut self, settings: Settings) -> Outcome {
        let mut token_file = self.token_file.or(settings.token_file);
        for path in self.connect.iter_mut().filter_map(Endpoint::path_mut).chain(&mut token_file) {
            *path = path::absolute(&*path).map_err(|error| format!("cannot find {}: {error}", path.display()))?;
        }
        let capture = self.capture.as_deref().map(run::output_file).transpose()?;
        if let Some(path) = capture.as_ref().filter(|path| path.metadata().is_ok_and(|file| file.len() != 0)) {
            return Err(format!("{} exists; remove it, or name another file", path.display()).into());
        }
        let destination = Destination {
            backend: self.backend.map(|backend| backend.name().into()),
            device: self.device,
            connect: self.connect.map(|endpoint| endpoint.to_string()),
            token_file,
            capture,
        };
        let process = self.process;
        let outcomes: Outcomes =
            mgpipe_remote::ask_program(process, &destination).map_err(|it| unreached(process, &it))?;
        if outcomes.is_empty() {
            return Err(format!("process {process} has no connection to move: it has closed or lost them").into());
        }
        for place in outcomes.iter().flatten() {
            println!("moved to {}", place.replace(char::is_control, " "));
        }
        match outcomes.into_iter().find_map(Result::err) {
            Some(reason) => Err(format!("process {process} stays where it is: {reason}").into()),
            None => Ok(()),
        }
    }
}

fn unreached(process: u32, error: &std::io::Error) -> Failure {
    match error.kind() {
        ErrorKind::ConnectionRefused if !Path::new(&format!("/proc/{process}")).exists() => {
            format!("there is no process {process}")
        }
        ErrorKind::ConnectionRefused => format!(
            "process {process} cannot be moved: it must draw through mgpipe, under the topology spawn or --connect, \
             with MGPIPE_RECOVER on"
        ),
        ErrorKind::PermissionDenied => format!("process {process} is another user's, and only its own may move it"),
        _ => format!("process {process} gives no answer: {error}"),
    }
    .into()
}
