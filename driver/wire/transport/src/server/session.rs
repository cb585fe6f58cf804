//! Running records on a service and sending back its events, on either data plane.

use std::sync::atomic::Ordering;
use std::time::Duration;

use mgpipe_core::limits::RECORD_BYTES;
use mgpipe_core::record::{DecodeError, Header, Staged, Staging, peek_length};
use mgpipe_ring::prefetch;
use zerocopy::{IntoBytes, TryFromBytes};

use super::events::Outlet;
use super::{Activity, Events, ServeError, Service, Stop};
use crate::plane::{Aligned, FRAME_MARK, STAGED_RECORDS};

/// With no records to run and a flush unfinished, the server waits for either between looks at the other: briefly at
/// first, then longer, so that a slow frame costs few wake-ups.
const FIRST_NAP: Duration = Duration::from_micros(200);
const LONGEST_NAP: Duration = Duration::from_millis(4);
/// Staged records are copied out this many bytes at a time, while the next are fetched. A longer copy would push the
/// driver's own data out of the first cache.
const PIECE_BYTES: usize = 1024;

pub(super) struct Session<'a, S> {
    pub service: S,
    pub events: Events<'a>,
    activity: &'a Activity,
    nap: Duration,
    /// The private copy of staged records.
    staged: Aligned,
}

impl<'a, S: Service> Session<'a, S> {
    pub fn new(mut service: S, outlet: &'a mut dyn Outlet, activity: &'a Activity) -> Result<Self, Stop> {
        service.start()?;
        Ok(Self { service, events: Events::new(outlet), activity, nap: FIRST_NAP, staged: Aligned::default() })
    }

    /// Checks and runs one record, which is a private copy.
    #[inline(always)]
    pub fn run(&mut self, record: &[u8], staging: &impl Staging) -> Result<(), Stop> {
        self.service.run(record, staging, &mut self.events).or_else(|stop| self.run_own(record, staging, stop))
    }

    /// The same, for a record that is long or rare.
    pub fn run_any(&mut self, record: &[u8], staging: &impl Staging) -> Result<(), Stop> {
        self.service.run_rare(record, staging, &mut self.events).or_else(|stop| self.run_own(record, staging, stop))
    }

    /// The link's own records are looked for only once the catalogue has refused them, which costs the others nothing.
    #[cold]
    fn run_own(&mut self, record: &[u8], staging: &impl Staging, stop: Stop) -> Result<(), Stop> {
        match stop {
            Stop::Failed(ServeError::Record(DecodeError::Opcode(_))) if record == FRAME_MARK.as_bytes() => {
                self.activity.frames.fetch_add(1, Ordering::Relaxed);
                Ok(())
            }
            Stop::Failed(ServeError::Record(DecodeError::Opcode(STAGED_RECORDS))) => self.run_staged(record, staging),
            stop => Err(stop),
        }
    }

    #[inline(never)]
    fn run_staged(&mut self, record: &[u8], staging: &impl Staging) -> Result<(), Stop> {
        const NAME: &str = "staged records";
        let header = Header::new(STAGED_RECORDS, size_of::<Staged>(), true);
        let staged = record.strip_prefix(header.as_bytes()).and_then(|rest| Staged::try_read_from_prefix(rest).ok());
        let records = staging.resolve(staged.ok_or(DecodeError::Tail(NAME))?.0).ok_or(DecodeError::Staged(NAME))?;
        if records.len() > RECORD_BYTES {
            return Err(DecodeError::TooLong { length: records.len(), limit: RECORD_BYTES }.into());
        }
        let (mut done, mut wanted) = (0, PIECE_BYTES);
        while let Some(piece) = records.get(done..records.len().min(done + wanted)).filter(|it| !it.is_empty()) {
            let (copy, end) = (self.staged.first(piece.len()), done + piece.len());
            piece.copy_to(copy);
            let ahead = end..records.len().min(end + PIECE_BYTES);
            ahead.step_by(64).for_each(|at| prefetch(records.as_ptr().wrapping_add(at)));
            let mut rest = &*copy;
            let next = loop {
                let length = peek_length(rest, records.len() - (end - rest.len()))?;
                let Some((record, after)) = length.and_then(|it| rest.split_at_checked(it)) else { break length };
                rest = after;
                self.service.run(record, staging, &mut self.events)?;
            };
            wanted = match next {
                _ if rest.len() < piece.len() => PIECE_BYTES.max(next.unwrap_or(0)),
                Some(length) => length,
                None => return Err(DecodeError::Header(rest.len()).into()),
            };
            done = end - rest.len();
        }
        Ok(())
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
        let length = self.next_nap();
        self.poll(length)
    }

    /// Has `sleep` wait as long for something else, and then looks at the device.
    pub fn nap_with(&mut self, sleep: impl FnOnce(Duration)) -> Result<(), Stop> {
        sleep(self.next_nap());
        self.poll(Duration::ZERO)
    }

    fn next_nap(&mut self) -> Duration {
        let longer = LONGEST_NAP.min(self.nap + self.nap / 4);
        std::mem::replace(&mut self.nap, longer)
    }

    fn poll(&mut self, timeout: Duration) -> Result<(), Stop> {
        self.service.poll(timeout, &mut self.events)?;
        self.events.flush()
    }
}
