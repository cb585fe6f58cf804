//! `mgpipe run`. It sets variables and becomes the program, so signals and the exit status are the program's own, and
//! nothing of the command is left to clean up.

use super::{Failure, Outcome, one_of};
use crate::{endpoint::Endpoint, glvnd, host};
use mgpipe_shell::{BackendName, Choice, Settings, Topology};
use std::{
    env,
    ffi::OsString,
    fs, io,
    os::unix::process::CommandExt,
    path::{self, Path, PathBuf},
    process::Command,
};

const AFTER_HELP: &str = "\
The variable named beside an option does the same, and the option overrides it. Other variables:
  MGPIPE_LOG      off, error, warn (the default), info or debug
  MGPIPE_DISABLE  extensions and features of the device to hide, with commas between
  MGPIPE_CACHE    the folder for compiled shaders, or off

The exit status is the program's. If it cannot be started, that is 127 (not found) or 126.

Examples:
  mgpipe run -- glmark2-es2 --validate
  mgpipe run --backend gles --topology inproc --stats stats.json -- es2gears_x11";

/// Run a program with mgpipe as its OpenGL driver
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Run {
    /// What the program's GL runs on; by default Vulkan if there is a device, and otherwise GLES [MGPIPE_BACKEND]
    #[arg(long, value_parser = one_of::<BackendName>())]
    backend: Option<BackendName>,

    /// Where the back end runs: on the program's thread, on its own thread, or in its own process (the default)
    /// [MGPIPE_TOPOLOGY]
    #[arg(long, value_parser = one_of::<Topology>())]
    topology: Option<Topology>,

    /// Use the running server at unix:PATH, tcp://HOST:PORT or msd:PATH in place of a topology [MGPIPE_CONNECT]
    #[arg(long, value_name = "ADDRESS", conflicts_with = "topology")]
    connect: Option<Endpoint>,

    /// A copy of that server's token, for TCP [MGPIPE_TOKEN_FILE]
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,

    /// Write counts of frames, records, bytes and round trips to FILE as JSON [MGPIPE_STATS]
    #[arg(long, value_name = "FILE")]
    stats: Option<PathBuf>,

    /// Record the program's calls to FILE, for `mgpipe replay` and `mgpipe dump` [MGPIPE_CAPTURE]
    #[arg(long, value_name = "FILE")]
    capture: Option<PathBuf>,

    /// The program, and its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

/// Refuses now a file that the program could not write later, and gives a path that survives a change of folder.
pub fn output_file(path: &Path) -> Result<PathBuf, Failure> {
    let try_writing = || {
        // Opening a pipe would disturb its reader.
        match fs::metadata(path) {
            Ok(file) if !file.is_file() && !file.is_dir() => {}
            Ok(_) => drop(fs::File::options().append(true).open(path)?),
            Err(_) => fs::File::create_new(path).and_then(|_| fs::remove_file(path))?,
        }
        path::absolute(path)
    };
    try_writing().map_err(|error| format!("cannot write {}: {error}", path.display()).into())
}

/// An earlier capture, which has made way for the new one. It lasts until the program starts.
struct SetAside {
    path: PathBuf,
    contents: fs::File,
}

impl SetAside {
    fn new(path: PathBuf) -> Result<Option<Self>, Failure> {
        let Some(path) = fs::canonicalize(path).ok().filter(|path| path.is_file()) else { return Ok(None) };
        let contents = fs::File::open(&path).and_then(|file| fs::remove_file(&path).map(|()| file));
        let contents = contents.map_err(|error| format!("cannot replace {}: {error}", path.display()))?;
        Ok(Some(Self { path, contents }))
    }

    /// A misspelt program must not cost the user a capture.
    fn restore(mut self) {
        if let Err(error) = fs::File::create(&self.path).and_then(|mut file| io::copy(&mut self.contents, &mut file)) {
            tracing::error!("cannot restore {}: {error}", self.path.display());
        }
    }
}

/// Refuses now a server that would refuse the program, which could say no more than that EGL had failed.
fn use_server(command: &mut Command, mut endpoint: Endpoint, mut token_file: Option<PathBuf>) -> Outcome {
    endpoint.knock(token_file.clone())?;
    for path in endpoint.path_mut().into_iter().chain(&mut token_file) {
        *path = path::absolute(&*path).map_err(|error| format!("cannot find {}: {error}", path.display()))?;
    }
    command.env("MGPIPE_CONNECT", endpoint.to_string());
    command.envs(token_file.map(|path| ("MGPIPE_TOKEN_FILE", path)));
    Ok(())
}

impl Run {
    pub fn execute(self, settings: Settings) -> Outcome {
        let (program, arguments) = self.command.split_first().ok_or("no program is named")?;
        let mut command = Command::new(program);
        command.args(arguments);
        command.envs(glvnd::variables_for_program(&host::library_folder().ok_or("cannot find its own library")?)?);

        let own_executable = env::current_exe().map_err(|error| format!("cannot find its own executable: {error}"))?;
        command.env("MGPIPE_SERVER", own_executable);
        command.env("MGPIPE_TOPOLOGY", self.topology.or(settings.topology).unwrap_or(Topology::Spawn).name());
        command.envs(self.backend.map(|backend| ("MGPIPE_BACKEND", backend.name())));
        if self.topology.is_some() {
            command.env_remove("MGPIPE_CONNECT");
        } else if let Some(address) = super::address(self.connect, &settings)? {
            use_server(&mut command, address, self.token_file.or(settings.token_file))?;
        }
        if let Some(path) = self.stats.or(settings.stats) {
            command.env("MGPIPE_STATS", output_file(&path)?);
        }
        let mut earlier_capture = None;
        if let Some(path) = self.capture.or(settings.capture) {
            let path = output_file(&path)?;
            command.env("MGPIPE_CAPTURE", &path);
            earlier_capture = SetAside::new(path)?;
        }

        let error = command.exec();
        earlier_capture.into_iter().for_each(SetAside::restore);
        let (status, reason) = match error.kind() {
            io::ErrorKind::NotFound => (127, "no such program".into()),
            _ => (126, error.to_string()),
        };
        Err(Failure { status, reason: format!("cannot run '{}': {reason}", program.display()) })
    }
}
