//! The system driver's part of `mgpipe serve` and `mgpipe status`.

use super::{Failure, Outcome};
use crate::{
    endpoint::{Endpoint, open_system_driver},
    host::LinuxHost,
};
use mgpipe_magma::{
    client::Device,
    driver::{Config, Driver, Policy, TIME_SLICE, Users},
};
use mgpipe_magma_pipe::PipeMsd;
use mgpipe_remote::{AllowedUser, Peer, in_units, runtime_folder, write_table};
use mgpipe_shell::Settings;
use serde_json::{Value, json};
use std::{
    fmt, fs, io,
    os::{fd::BorrowedFd, unix::fs::symlink},
    path::{self, Path, PathBuf},
    process::Command,
    time::Duration,
};

/// The subcommand of a [`Worker`].
pub const WORKER_COMMAND: &str = "serve-msd-client";

#[derive(Clone, Copy, clap::ValueEnum)]
enum Scheduler {
    /// Jobs run to their end, in the order that they became ready
    Fifo,
    /// Jobs run to their end, the highest priority first
    Priority,
    /// As priority, and a job is stopped for a higher one, or after 2 ms for an equal one
    TimeSlice,
}

/// The options that only the system driver has.
#[derive(clap::Args)]
#[command(next_help_heading = "Options for msd:PATH")]
pub struct Options {
    /// How clients share the device [default: time-slice]
    #[arg(long, value_enum, ignore_case = true)]
    scheduler: Option<Scheduler>,

    /// Let this user (a name, a number or `all`) ask for high priority and see every connection; may be repeated
    #[arg(long, value_name = "USER", value_delimiter = ',')]
    trust_user: Vec<AllowedUser>,

    /// Kill a context whose job makes no progress, or waits for a semaphore in vain, this long [default: 5]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..=86_400))]
    job_timeout: Option<u32>,
}

fn users(listed: &[AllowedUser]) -> Users {
    let number = |user: &AllowedUser| if let AllowedUser::Id(number) = *user { Some(number) } else { None };
    listed.iter().map(number).collect::<Option<_>>().map_or(Users::All, Users::These)
}

impl Options {
    pub fn are_given(&self) -> bool {
        self.scheduler.is_some() || !self.trust_user.is_empty() || self.job_timeout.is_some()
    }

    fn config(&self, allowed_users: &[AllowedUser]) -> Config {
        let mut config = Config::default();
        config.policy = match self.scheduler {
            Some(Scheduler::Fifo) => Policy::Fifo,
            Some(Scheduler::Priority) => Policy::Priority,
            None | Some(Scheduler::TimeSlice) => Policy::TimeSlice(TIME_SLICE),
        };
        if let Some(timeout) = self.job_timeout.map(|seconds| Duration::from_secs(seconds.into())) {
            (config.job_timeout, config.wait_timeout) = (timeout, timeout);
        }
        (config.trusted_users, config.other_users) = (users(&self.trust_user), users(allowed_users));
        config
    }

    /// Serves the pipe at `path` until the process is asked to stop.
    pub fn serve(
        &self,
        path: &Path,
        allowed_users: &[AllowedUser],
        worker: impl Fn() -> Command + Send + Sync + 'static,
        announce: impl Fn(),
    ) -> Outcome {
        let stop = mgpipe_remote::stop_signals().map_err(|error| format!("cannot catch signals: {error}"))?;
        let msd = PipeMsd::new(move |peer| {
            let mut command = worker();
            mgpipe_remote::set_apart(&mut command).args([peer.user, peer.process].map(|number| number.to_string()));
            command
        });
        let driver = Driver::start(msd, path, self.config(allowed_users)).map_err(|error| error.reason)?;
        let link = link_from_runtime_folder(path)
            .inspect_err(|error| tracing::warn!("`mgpipe status` will find this driver only with --connect: {error}"));
        announce();

        let stopped = mgpipe_magma::client::poll(&[(&stop).into()], None);
        link.iter().for_each(|link| drop(fs::remove_file(link)));
        drop(driver);
        stopped.map(drop).map_err(|error| Failure::from(error.reason))
    }
}

/// Run one client's back end for the system driver whose channel is the standard input
#[derive(clap::Args)]
pub struct Worker {
    /// The client's user
    user: u32,
    /// The client's process
    process: u32,
}

impl Worker {
    pub fn execute(self, settings: Settings) -> Outcome {
        let prepare = || {
            // SAFETY: the command has opened nothing yet, the request takes no pointer, and the socket outlives its loan.
            unsafe {
                let socket = mgpipe_posix::become_server()?;
                // One that is stuck in the host's driver would never notice that the system driver had gone.
                mgpipe_posix::checked(libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL))?;
                mgpipe_remote::confine()?;
                BorrowedFd::borrow_raw(socket.descriptor().number()?).try_clone_to_owned()
            }
        };
        let channel = prepare().map_err(|error: io::Error| error.to_string())?;
        let peer = Peer::Local { user: self.user, process: self.process as i32 };
        // SAFETY: the command has started no thread.
        let host = unsafe { LinuxHost::for_server(settings, Some(peer)) };
        mgpipe_magma_pipe::work(&channel, mgpipe_shell::opener(host));
        mgpipe_remote::exit()
    }
}

fn link_from_runtime_folder(path: &Path) -> io::Result<PathBuf> {
    let link = runtime_folder()?.join(format!("msd-{}", std::process::id()));
    let _ = fs::remove_file(&link);
    symlink(path::absolute(path)?, &link).map(|()| link)
}

/// The system drivers that this user is running on this machine.
pub fn local_drivers() -> io::Result<Vec<Endpoint>> {
    let links = Device::enumerate(&runtime_folder()?).map_err(io::Error::other)?;
    let mut paths: Vec<_> = links.into_iter().map(|link| fs::read_link(&link).unwrap_or(link)).collect();
    // A driver that was killed leaves its link, which answers again once another takes its path.
    paths.sort();
    paths.dedup();
    Ok(paths.into_iter().map(Endpoint::SystemDriver).collect())
}

/// One driver and its connections. It displays as a table.
pub struct Status(Endpoint, mgpipe_magma::client::DeviceStatus);

impl Status {
    pub fn ask(path: PathBuf) -> Result<Self, String> {
        let status = open_system_driver(&path)?.status().map_err(|error| error.reason)?;
        Ok(Self(Endpoint::SystemDriver(path), status))
    }

    pub fn to_json(&self) -> Value {
        let Self(endpoint, status) = self;
        let connections = status.connections.iter().map(|connection| {
            json!({
                "process": connection.process,
                "user": connection.user,
                "contexts": connection.contexts,
                "buffers": connection.buffers,
                "memory_bytes": connection.buffer_bytes,
                "jobs": connection.jobs_finished,
                "gpu_seconds": Duration::from_nanos(connection.gpu_nanoseconds).as_secs_f64(),
            })
        });
        json!({
            "addresses": [endpoint.to_string()],
            "device": status.text,
            "gpu_seconds": status.gpu_time.as_secs_f64(),
            "connections": connections.collect::<Vec<_>>(),
        })
    }
}

impl fmt::Display for Status {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(endpoint, status) = self;
        let seconds = |time: Duration| format!("{:.3} s", time.as_secs_f64());
        write!(out, "{endpoint} ({}): GPU time {}", status.text, seconds(status.gpu_time))?;
        let rows = status.connections.iter().map(|connection| {
            let [process, user, contexts, buffers] =
                [connection.process, connection.user, connection.contexts, connection.buffers]
                    .map(|number| number.to_string());
            let gpu_time = seconds(Duration::from_nanos(connection.gpu_nanoseconds));
            [
                process,
                user,
                contexts,
                buffers,
                in_units(connection.buffer_bytes),
                connection.jobs_finished.to_string(),
                gpu_time,
            ]
        });
        write_table(out, ["PROCESS", "USER", "CONTEXTS", "BUFFERS", "MEMORY", "JOBS", "GPU TIME"], rows)
    }
}
