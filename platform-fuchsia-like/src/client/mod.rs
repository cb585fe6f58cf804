//! The client library: unprivileged, and feed-forward.
//!
//! Calls return as soon as their message is sent. A mistake closes the connection, and is seen at the next
//! [`Connection::flush`] or [`Connection::error`]. A hang or a lost device kills only a context, and is seen at the next
//! `error`. Objects are released by name, as their ids are plain values.

mod channel;
mod connection;
mod objects;

pub use connection::{Connection, Job, Notification};
pub use objects::{Buffer, Context, Pollable, Semaphore, poll, wait_all};

use crate::{
    Result, Status,
    protocol::{ConnectionStatus, query, requests},
};
use channel::Channel;
use std::{
    path::{Path, PathBuf},
    time::Duration,
};

/// A system driver, found by its path.
#[derive(Debug)]
pub struct Device {
    path: PathBuf,
    channel: Channel,
}

/// What a driver is doing.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DeviceStatus {
    /// The connections of the caller's user, or all of them if that user is trusted.
    pub connections: Vec<ConnectionStatus>,
    /// The time that the device has spent on jobs.
    pub gpu_time: Duration,
    /// The vendor's own words.
    pub text: String,
}

impl Device {
    /// The paths in `folder` at which a driver answers, in order.
    pub fn enumerate(folder: &Path) -> Result<Vec<PathBuf>> {
        let paths = folder.read_dir()?.filter_map(|entry| Some(entry.ok()?.path()));
        let mut paths: Vec<_> = paths.filter(|path| Self::open(path).is_ok()).collect();
        paths.sort();
        Ok(paths)
    }

    /// Opens the driver at `path`.
    pub fn open(path: &Path) -> Result<Self> {
        mgpipe_files::panics::watch();
        let mut device = Self { path: path.into(), channel: Channel::dial(path)? };
        device.query(query::VENDOR)?;
        Ok(device)
    }

    /// One of the [numbers](query) that describe the device.
    pub fn query(&mut self, number: u64) -> Result<u64> {
        let answer = self.channel.query(number)?;
        answer.ok_or_else(|| Status::Unsupported.because(format!("the device has no query {number}")))
    }

    /// The driver's connections, and the vendor's account of the device.
    pub fn status(&mut self) -> Result<DeviceStatus> {
        self.channel.send(&requests::DumpStatus::default(), (), None)?;
        self.channel.await_answer(|heard| heard.status.take())
    }

    /// A new connection, with an address space of its own. It does not need the device to stay open.
    pub fn connect(&self) -> Result<Connection> {
        Connection::open(Channel::dial(&self.path)?)
    }
}
