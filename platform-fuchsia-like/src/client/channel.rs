//! A client's end of its channel to the driver.

use super::DeviceStatus;
use crate::{
    Error, Result, Status,
    kernel::{Handle, Kernel, Native, Watch},
    protocol::{ConnectionStatus, Id, requests, responses},
    wire::{Message, printable, unless_blocked},
};
use mgpipe_core::{
    Bulk,
    record::{NoStaging, Payload, TailOf},
};
use std::{
    collections::VecDeque,
    path::Path,
    time::{Duration, Instant},
};

/// A driver answers a query without the device, so one that takes this long is stopped, or is no driver.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(10);

/// What the driver has said that no caller has taken yet.
#[derive(Debug, Default)]
pub(super) struct Heard {
    pub answer: Option<Option<u64>>,
    pub status: Option<DeviceStatus>,
    pub version: Option<u32>,
    pub handle: Option<Handle>,
    pub is_flushed: bool,
    pub messages_in_flight: u32,
    pub import_bytes_in_flight: u64,
    /// Killed contexts that no call has told of yet.
    pub kills: VecDeque<(Id, Error)>,
    connections: Vec<ConnectionStatus>,
}

#[derive(Debug)]
pub(super) struct Channel {
    pub handle: Handle,
    message: Message,
    pub heard: Heard,
    /// The first error, which every later call repeats.
    error: Option<Error>,
}

impl Channel {
    pub fn dial(path: &Path) -> Result<Self> {
        let handle = Native::dial(path).map_err(|error| {
            let Error { status, reason } = error.into();
            status.because(format!("no system driver answers at {}: {reason}", path.display()))
        })?;
        Ok(Self { handle, message: Message::default(), heard: Heard::default(), error: None })
    }

    pub fn send<P: Payload>(&mut self, payload: &P, tail: TailOf<'_, P>, handle: Option<&Handle>) -> Result {
        self.error.clone().map_or(Ok(()), Err)?;
        let message = self.message.encode(payload, tail)?;
        loop {
            match unless_blocked(Native::send(&self.handle, message, handle)) {
                Ok(Some(())) => return Ok(()),
                Ok(None) => Native::wait(&mut [Watch { for_room: true, ..Watch::new(&self.handle) }], None)?,
                // The driver's last word says more than a broken pipe does.
                Err(error) => return self.listen().and_then(|()| Err(self.fail(error))),
            }
        }
    }

    /// Takes in what has arrived, without waiting.
    pub fn listen(&mut self) -> Result {
        self.error.clone().map_or(Ok(()), Err)?;
        self.take_messages().map_err(|error| self.fail(error))
    }

    /// One of the numbers that describe the device, if it has that one.
    pub fn query(&mut self, number: u64) -> Result<Option<u64>> {
        self.send(&requests::Query { number }, (), None)?;
        self.await_answer(|heard| heard.answer.take())
    }

    /// Waits for as long as it takes until `take` finds what it wants.
    pub fn await_heard<T>(&mut self, take: impl FnMut(&mut Heard) -> Option<T>) -> Result<T> {
        self.await_until(None, take)
    }

    /// Waits for the answer to a question that needs no work of the device.
    pub fn await_answer<T>(&mut self, take: impl FnMut(&mut Heard) -> Option<T>) -> Result<T> {
        self.await_until(Some(Instant::now() + ANSWER_TIMEOUT), take)
    }

    fn await_until<T>(
        &mut self,
        deadline: Option<Instant>,
        mut take: impl FnMut(&mut Heard) -> Option<T>,
    ) -> Result<T> {
        let mut listened = Ok(());
        loop {
            if let Some(wanted) = take(&mut self.heard) {
                return Ok(wanted);
            }
            listened?;
            let timeout = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            if timeout.is_some_and(|timeout| timeout.is_zero()) {
                return Err(self.fail(Status::ConnectionLost.because("the system driver does not answer")));
            }
            Native::wait(&mut [Watch::new(&self.handle)], timeout)?;
            listened = self.listen();
        }
    }

    fn take_messages(&mut self) -> Result {
        while let Some((bytes, handle)) = self.message.receive(&self.handle)? {
            responses::decode(bytes, &NoStaging, &mut self.heard)??;
            self.heard.handle = handle.or(self.heard.handle.take());
        }
        Ok(())
    }

    pub fn fail(&mut self, error: Error) -> Error {
        Native::hang_up(&self.handle);
        self.error.get_or_insert(error).clone()
    }
}

impl responses::Callee for Heard {
    type Outcome = Result;
}

impl responses::Responses for Heard {
    fn answer(&mut self, answer: &responses::Answer) -> Result {
        self.answer = Some(answer.is_known.then_some(answer.value));
        Ok(())
    }

    fn connection_status(&mut self, _: &responses::ConnectionStatuses, connections: &[ConnectionStatus]) -> Result {
        self.connections = connections.to_vec();
        Ok(())
    }

    fn device_status(&mut self, status: &responses::DeviceStatus, text: Bulk<'_>) -> Result {
        let (connections, gpu_time) =
            (std::mem::take(&mut self.connections), Duration::from_nanos(status.gpu_nanoseconds));
        self.status = Some(DeviceStatus { connections, gpu_time, text: printable(text) });
        Ok(())
    }

    fn connected(&mut self, connected: &responses::Connected) -> Result {
        self.version = Some(connected.version);
        Ok(())
    }

    fn flushed(&mut self, _: &responses::Flushed) -> Result {
        self.is_flushed = true;
        Ok(())
    }

    fn credit(&mut self, credit: &responses::Credit) -> Result {
        self.messages_in_flight = self.messages_in_flight.saturating_sub(credit.messages);
        self.import_bytes_in_flight = self.import_bytes_in_flight.saturating_sub(credit.import_bytes);
        Ok(())
    }

    fn closed(&mut self, closed: &responses::Closed, reason: Bulk<'_>) -> Result {
        Err(cause(closed.status, reason))
    }

    fn context_killed(&mut self, killed: &responses::ContextKilled, reason: Bulk<'_>) -> Result {
        self.kills.push_back((killed.context, cause(killed.status, reason)));
        Ok(())
    }
}

fn cause(status: Status, reason: Bulk<'_>) -> Error {
    status.because(printable(reason).replace('\n', " "))
}
