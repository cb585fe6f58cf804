//! Whatever `--connect` and `--listen` can name.

use crate::host::LinuxHost;
use mgpipe_magma::client::Device;
use mgpipe_pipe::Link;
use mgpipe_pipe::link::Options;
use mgpipe_posix::Hidden;
use mgpipe_remote::{Address, Remote};
use mgpipe_shell::Host;
use mgpipe_shell::link::Route;
use std::{
    fmt,
    os::fd::{AsFd, OwnedFd},
    path::{Path, PathBuf},
    str::FromStr,
};

/// A running server of either kind.
#[derive(Clone, Debug)]
pub enum Endpoint {
    /// One that gives each client a process: `unix:PATH` or `tcp://HOST:PORT`.
    Server(Address),
    /// The system driver: `msd:PATH`.
    SystemDriver(PathBuf),
}

impl FromStr for Endpoint {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().split_once(':') {
            Some((scheme, path)) if scheme.eq_ignore_ascii_case("msd") && !path.is_empty() => {
                Ok(Self::SystemDriver(path.strip_prefix("//").unwrap_or(path).into()))
            }
            Some((scheme, _)) if ["unix", "tcp"].iter().any(|known| scheme.eq_ignore_ascii_case(known)) => {
                text.parse().map(Self::Server)
            }
            _ => Err("an address is unix:PATH, tcp://HOST:PORT or msd:PATH".into()),
        }
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Server(address) => address.fmt(out),
            Self::SystemDriver(path) => write!(out, "msd:{}", path.display()),
        }
    }
}

impl Endpoint {
    /// Reads the value of `MGPIPE_CONNECT`.
    pub fn from_variable(text: &str) -> Result<Self, String> {
        text.parse().map_err(|reason| format!("MGPIPE_CONNECT is {text:?}: {reason}"))
    }

    /// Its place in the file system, if it has one.
    pub fn path_mut(&mut self) -> Option<&mut PathBuf> {
        match self {
            Self::Server(Address::Unix(path)) | Self::SystemDriver(path) => Some(path),
            Self::Server(Address::Tcp(..)) => None,
        }
    }

    /// Finds out whether a program would be let in.
    pub fn knock(&self, token_file: Option<PathBuf>) -> Result<(), String> {
        match self {
            Self::Server(address) => {
                Remote { address: address.clone(), token_file }.knock().map_err(|error| error.to_string())
            }
            Self::SystemDriver(path) => open_system_driver(path).map(drop),
        }
    }

    /// Connects a program.
    pub fn connect(self, host: &LinuxHost, options: &Options) -> Result<Link, String> {
        match self {
            Self::Server(address) => {
                let mut options = options.clone();
                if let Address::Tcp(..) = address {
                    // Another machine's nodes have numbers of their own.
                    options.request.display_gpu = 0;
                }
                let remote = Remote { address, token_file: host.settings().token_file.clone() };
                let channel = remote.dial().map_err(|error| error.to_string())?;
                mgpipe_shell::link::connect(
                    host.os(),
                    Route::Channel { channel, topology: remote.address.topology().into() },
                    &options,
                )
            }
            Self::SystemDriver(path) => {
                // SAFETY: the link drops this before its channel, and touches neither in a forked child.
                let hide = |channel: &OwnedFd| Box::new(unsafe { Hidden::new(channel.as_fd()) }) as _;
                mgpipe_magma_pipe::connect(host.os(), open_system_driver(&path)?, options, hide)
            }
        }
        .map_err(|error| error.to_string())
    }
}

/// Opens the system driver at `path`. The error is one line, with the remedy.
pub fn open_system_driver(path: &Path) -> Result<Device, String> {
    Device::open(path).map_err(|error| match error.status {
        mgpipe_magma::Status::AccessDenied => format!("{}; start it with --allow-user for this user", error.reason),
        mgpipe_magma::Status::OutOfResources => error.reason,
        _ => format!("{}; start one with `mgpipe serve --listen msd:{}`", error.reason, path.display()),
    })
}
