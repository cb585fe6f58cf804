//! The vendor's part of the driver.
//!
//! The generic [`driver`](crate::driver) has checked every id, range and priority before an msd hears of it. An error
//! from any method closes that connection alone.
//!
//! | Thread | Calls |
//! |---|---|
//! | a channel's own | [`Msd::query`], [`Msd::dump_status`], [`Msd::open`], and all of [`Connection`] |
//! | the device's | [`Msd::report_load`], which must not block |
//! | whichever finds the device free | [`Context::execute`], which must not block |
//! | any of the msd's | [`Run`], [`Completion`], [`AddressSpace`] and [`Notifier`] |

pub use crate::driver::{
    address_space::{AddressSpace, Buffer, Mapping},
    job::{Completion, Run},
    notifier::Notifier,
};
use crate::{Priority, Result, kernel::Peer};
use std::sync::Arc;

/// A device.
pub trait Msd: Send + Sync + 'static {
    /// Who made the device, and which it is.
    fn identity(&self) -> Identity;
    /// The answer to a query from [`VENDOR_FIRST`](crate::protocol::query::VENDOR_FIRST) up, if it is one of the vendor's.
    fn query(&self, number: u64) -> Option<u64>;
    /// A few lines about the device, for a person.
    fn dump_status(&self) -> String;
    /// Serves a new client, until the connection is dropped.
    fn open(&self, client: Client) -> Result<Box<dyn Connection>>;
    /// Gives the share of recent time that the device was busy, so that it can change its clock. After a 0, nothing
    /// more comes until there is work, and it may sleep.
    fn report_load(&self, load: f32);
    /// Says that the system is short of memory, or is so no longer.
    fn report_memory_pressure(&self, pressure: MemoryPressure);
}

/// A device's ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Identity {
    /// The vendor's id, such as its PCI id.
    pub vendor: u64,
    /// The vendor's number for the device.
    pub device: u64,
}

/// How short of memory the system is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum MemoryPressure {
    /// Not at all.
    Normal,
    /// Caches should shrink.
    Warning,
    /// Everything that can be freed should be.
    Critical,
}

/// What an msd is given for each connection.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Client {
    /// Who the client is.
    pub peer: Peer,
    /// The only memory that the client's jobs may reach.
    pub address_space: Arc<AddressSpace>,
    /// The way to tell the client something, or to kill its context between jobs.
    pub notifier: Notifier,
}

/// One client's state in the device. It is dropped when the connection closes.
pub trait Connection: Send {
    /// Makes a context. It is dropped once the client has released it and its last job has ended.
    fn create_context(&mut self, priority: Priority) -> Result<Box<dyn Context>>;
    /// Tells of something that the client has done. A device with page tables of its own writes them here.
    fn apply(&mut self, change: Change<'_>) -> Result;
}

/// Something that a client has done to its objects.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Change<'a> {
    /// It has imported a buffer.
    ImportBuffer(&'a Arc<Buffer>),
    /// It has released a buffer, which no job needs. Mappings may still hold it.
    ReleaseBuffer(&'a Arc<Buffer>),
    /// It has imported a semaphore, which the generic driver waits for and signals.
    ImportSemaphore(&'a crate::kernel::Handle),
    /// It has added a mapping.
    Map(&'a Arc<Mapping>),
    /// It has removed a mapping, which no job lists.
    Unmap(&'a Arc<Mapping>),
    /// It has asked for pages of a mapping to be made ready.
    Populate {
        /// The mapping.
        mapping: &'a Arc<Mapping>,
        /// The first page's address.
        address: u64,
        /// The bytes from there.
        length: u64,
    },
}

/// One ordered stream of jobs.
pub trait Context: Send + Sync {
    /// Starts or resumes a job, and returns at once. The device is this job's until `run` is given up.
    fn execute(&self, run: Run);
}

/// The vendor id of this project's own devices: "mgpi", outside the range of PCI ids.
pub const MGPIPE_VENDOR: u64 = u32::from_be_bytes(*b"mgpi") as u64;
