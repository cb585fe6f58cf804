//! Running records on a service and sending back its events, on either data plane.

use std::sync::atomic::Ordering;
use std::time::Duration;

use mgpipe_core::record::{DecodeError, Staging};
use zerocopy::IntoBytes;

use super::events::Outlet;
use super::{Activity, Events, ServeError, Service, Stop};
use crate::plane::FRAME_MARK;

/// With no records to run and a flush unfinished, the server waits on the device between looks for more: briefly at
/// first, as more usually follow, then longer, so that a slow frame costs few wake-ups.
const FIRST_NAP: Duration = Duration::from_micros(200);
const LONGEST_NAP: Duration = Duration::from_millis(4);

pub(super) struct Session<'a, S> {
    pub service: S,
    pub events: Events<'a>,
    activity: &'a Activity,
    nap: Duration,
}

impl<'a, S: Service> Session<'a, S> {
    pub fn new(mut service: S, outlet: &'a mut dyn Outlet, activity: &'a Activity) -> Result<Self, Stop> {
        service.start()?;
        Ok(Self { service, events: Events::new(outlet), activity, nap: FIRST_NAP })
    }

    /// Checks and runs one record, which is a private copy.
    #[inline(always)]
    pub fn run(&mut self, record: &[u8], staging: &impl Staging) -> Result<(), Stop> {
        self.service.run(record, staging, &mut self.events).or_else(|stop| self.run_own(record, stop))
    }

    /// The same, for a record that is long or rare.
    pub fn run_any(&mut self, record: &[u8], staging: &impl Staging) -> Result<(), Stop> {
        self.service.run_rare(record, staging, &mut self.events).or_else(|stop| self.run_own(record, stop))
    }

    /// The link's own record is looked for only once the catalogue has refused it, which costs the others nothing.
    #[cold]
    fn run_own(&self, record: &[u8], stop: Stop) -> Result<(), Stop> {
        match stop {
            Stop::Failed(ServeError::Record(DecodeError::Opcode(_))) if record == FRAME_MARK.as_bytes() => {
                self.activity.frames.fetch_add(1, Ordering::Relaxed);
                Ok(())
            }
            stop => Err(stop),
        }
    }

    /// Whether the device has work, so that the session must [`nap`](Self::nap) where it would otherwise sleep.
    pub fn is_busy(&self) -> bool {
        self.service.is_busy()
    }

    /// Reports any progress, between records. The client can then start a frame while the server decodes another.
    pub fn check_progress(&mut self) -> Result<(), Stop> {
        self.nap = FIRST_NAP;
        self.poll(Duration::ZERO)
    }

    /// Waits a little for the device.
    pub fn nap(&mut self) -> Result<(), Stop> {
        let nap = self.nap;
        self.nap = LONGEST_NAP.min(nap + nap / 4);
        self.poll(nap)
    }

    fn poll(&mut self, timeout: Duration) -> Result<(), Stop> {
        self.service.poll(timeout, &mut self.events)?;
        self.events.flush()
    }
}
