//! The vendor's part of the driver.
//!
//! The generic [`driver`](crate::driver) has checked every id, range and priority before an msd hears of it. An error or
//! a panic in a call made for one connection closes that connection alone. A panic in any other call is logged.
//!
//! | Thread | Calls |
//! |---|---|
//! | a channel's own | [`Msd::query`], [`Msd::dump_status`], [`Msd::open`], and all of [`Connection`] |
//! | the device's | [`Msd::report_load`], [`Msd::is_stuck`] and [`Msd::reset`], which must be brief |
//! | whichever is at hand | all of [`Context`], which must not block |
//! | any of the msd's | [`Run`], [`Suspended`], [`Completion`], [`AddressSpace`], [`Notifier`] and [`LossReporter`] |

pub use crate::driver::{
    address_space::{AddressSpace, Buffer, Mapping},
    job::Commands,
    notifier::Notifier,
    run::{Completion, Run, Suspended},
    supervisor::LossReporter,
};
use crate::{
    Priority, Result, Status,
    kernel::{Peer, Watch},
};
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

    /// How many engines there are, from 1 to 255. Each runs one job at a time, and is scheduled and reset on its own.
    fn engines(&self) -> usize {
        1
    }

    /// Comes once, before any client. A device that can fail as a whole keeps `losses`, to say so.
    fn start(&self, _losses: LossReporter) {}

    /// Whether the engine's own state shows that its job will never stop. It is asked every few milliseconds while a job
    /// ignores a request to stop, and a yes has the job treated as hung without waiting for its timeout.
    fn is_stuck(&self, _engine: usize) -> bool {
        false
    }

    /// Stops an engine that has not given up a [cancelled](Completion::is_cancelled) job, or whose device was lost.
    ///
    /// On success no cancelled job touches memory again, and the engine can take another. The driver ends those jobs
    /// itself and ignores their later reports. No other job has the engine meanwhile, though some may be draining.
    /// After an error the jobs get one more timeout to end, and then the device counts as lost.
    fn reset(&self, _engine: usize) -> Result {
        Err(Status::Unsupported.because("the msd does not implement `reset`"))
    }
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
    /// The way to tell the client something, or to close its connection between jobs.
    pub notifier: Notifier,
}

/// One client's state in the device. It is dropped when the connection closes.
pub trait Connection: Send {
    /// Makes a context. It is dropped once the client has released it and its last job has ended.
    fn create_context(&mut self, priority: Priority) -> Result<Box<dyn Context>>;
    /// Tells of something that the client has done. A device with page tables of its own writes them here.
    fn apply(&mut self, change: Change<'_>) -> Result;

    /// Kernel objects of the msd's own, for the connection's thread to wait on beside its client's.
    fn watches(&self) -> Vec<Watch<'_>> {
        Vec::new()
    }

    /// Comes when one of the [`watches`](Self::watches) is ready, and after [`Notifier::wake`].
    fn service(&mut self) -> Result {
        Ok(())
    }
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
    /// Starts or resumes a job, and returns at once. Its engine is this job's until `run` is given up.
    fn execute(&self, run: Run);

    /// Says that one of this context's jobs [should stop](Run::should_stop), for a device that does not poll for that.
    /// It may overtake `execute`, or come after the job has ended, so look at the job itself both here and there.
    fn interrupt(&self) {}
}

/// The vendor id of this project's own devices: "mgpi", outside the range of PCI ids.
pub const MGPIPE_VENDOR: u64 = u32::from_be_bytes(*b"mgpi") as u64;
