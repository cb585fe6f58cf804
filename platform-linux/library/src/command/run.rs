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
  MGPIPE_SANDBOX  on (the default) or off: whether the back end's own process is confined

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

    /// The GPU to draw with: its number in `mgpipe info`, or part of its name [MGPIPE_DEVICE]
    #[arg(long, value_name = "GPU")]
    device: Option<String>,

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

    /// Record the program's calls to FILE (and FILE.2 and so on, for further connections), for `mgpipe replay` and `mgpipe dump` [MGPIPE_CAPTURE]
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
            Err(_) => match fs::File::create_new(path) {
                Ok(_) => drop(fs::remove_file(path)),
                // The program runs all the same on a full disk, or beside another that has just made the file.
                Err(error) if mgpipe_files::is_full(&error) || error.kind() == io::ErrorKind::AlreadyExists => {}
                Err(error) => return Err(error),
            },
        }
        path::absolute(path)
    };
    try_writing().map_err(|error| format!("cannot write {}: {error}", path.display()).into())
}

/// An earlier file, which has made way for the new one. It lasts until the program starts.
struct SetAside {
    path: PathBuf,
    contents: Box<dyn io::Read>,
}

impl SetAside {
    /// Statistics are emptied in place, which also works where the folder cannot be changed.
    fn statistics(path: &Path) -> Result<Option<Self>, Failure> {
        if mgpipe_files::is_stream(path) || !path.exists() {
            return Ok(None);
        }
        let mut contents = Vec::new();
        let emptied = mgpipe_files::update(path, |old| {
            contents = old.to_vec();
            Vec::new()
        });
        emptied.or_else(|_| fs::write(path, "")).map_err(|error| cannot_replace(path, error))?;
        Ok(Some(Self { path: path.into(), contents: Box::new(io::Cursor::new(contents)) }))
    }

    /// Every file of a capture. One that a running program is still writing is added to, not replaced.
    fn capture(path: &Path) -> Result<Vec<Self>, Failure> {
        let first = fs::canonicalize(path).ok().filter(|_| !mgpipe_files::is_stream(path));
        let later = mgpipe_capture::later_files(path).into_iter().map(|(_, path)| path);
        let paths: Vec<_> = first.into_iter().chain(later).collect();
        if paths.iter().any(|path| mgpipe_capture::is_being_written(path)) {
            return Ok(Vec::new());
        }
        let mut removed = Vec::new();
        for path in paths {
            // Past the limit on descriptors, a file cannot be kept for restoring.
            let contents = fs::File::open(&path);
            match fs::remove_file(&path) {
                Ok(()) => removed.extend(contents.map(|file| Self { path, contents: Box::new(file) })),
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => {
                    removed.into_iter().for_each(Self::restore);
                    return Err(cannot_replace(&path, error));
                }
            }
        }
        Ok(removed)
    }

    /// A misspelt program must not cost the user a file.
    fn restore(mut self) {
        if let Err(error) = fs::File::create(&self.path).and_then(|mut file| io::copy(&mut self.contents, &mut file)) {
            tracing::error!("cannot restore {}: {error}", self.path.display());
        }
    }
}

fn cannot_replace(path: &Path, error: io::Error) -> Failure {
    format!("cannot replace {}: {error}", path.display()).into()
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
        command.env("MGPIPE_SERVER", settings.server.as_ref().unwrap_or(&own_executable));
        command.env("MGPIPE_TOPOLOGY", self.topology.or(settings.topology).unwrap_or(Topology::Spawn).name());
        command.envs(self.backend.map(|backend| ("MGPIPE_BACKEND", backend.name())));
        command.envs(self.device.map(|device| ("MGPIPE_DEVICE", device)));
        if self.topology.is_some() {
            command.env_remove("MGPIPE_CONNECT");
        } else if let Some(address) = super::address(self.connect, &settings)? {
            use_server(&mut command, address, self.token_file.or(settings.token_file))?;
        }
        let choose = |option: Option<PathBuf>, variable: &Option<PathBuf>| {
            option.as_ref().or(variable.as_ref()).map(|path| output_file(path)).transpose()
        };
        let (stats, capture) = (choose(self.stats, &settings.stats)?, choose(self.capture, &settings.capture)?);
        command.envs(stats.iter().map(|path| ("MGPIPE_STATS", path)));
        command.envs(capture.iter().map(|path| ("MGPIPE_CAPTURE", path)));

        // The files of an outer run hold what its other processes have done.
        let is_own =
            |path: &PathBuf, inherited: &Option<PathBuf>| !glvnd::is_inside_run() || inherited.as_ref() != Some(path);
        let mut earlier = Vec::new();
        if let Some(path) = stats.filter(|path| is_own(path, &settings.stats)) {
            earlier.extend(SetAside::statistics(&path)?);
        }
        if let Some(path) = capture.filter(|path| is_own(path, &settings.capture)) {
            earlier.extend(SetAside::capture(&path)?);
        }

        let error = command.exec();
        earlier.into_iter().for_each(SetAside::restore);
        let (status, reason) = match error.kind() {
            io::ErrorKind::NotFound => (127, "no such program".into()),
            _ => (126, error.to_string()),
        };
        Err(Failure { status, reason: format!("cannot run '{}': {reason}", program.display()) })
    }
}
