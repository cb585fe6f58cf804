//! One channel's side of the driver: it decodes, keeps the flow in bounds, and says the last word. It never waits.

use super::{
    Shared,
    mailbox::Mailbox,
    objects::Objects,
    outlet::{Outlet, cut},
    queues::Pending,
    untrusted::Untrusted,
};
use crate::{
    Error, Result, Status, contain,
    kernel::{Handle, Watch},
    protocol::{
        IMPORT_BYTES_IN_FLIGHT, Id, Item, MESSAGES_IN_FLIGHT, VERSION, query,
        requests::{self, *},
        responses::*,
    },
    wire::Message,
};
use mgpipe_core::{
    Bulk,
    record::{NoStaging, Payload, TailOf},
};
use std::sync::{Arc, atomic::Ordering::SeqCst};

/// Credit that the client has spent, and how much of it is ready to return.
#[derive(Default)]
struct Flow {
    messages_in_flight: u32,
    due: Credit,
}

pub(crate) struct Session {
    outlet: Arc<dyn Outlet>,
    pub shared: Arc<Shared>,
    pub mailbox: Arc<Mailbox>,
    /// `None` until the channel becomes a connection.
    objects: Option<Objects>,
    version: u32,
    /// The handle that came with the message being decoded.
    handle: Option<Untrusted>,
    flow: Flow,
    outgoing: Message,
}

impl Session {
    pub fn new(outlet: Arc<dyn Outlet>, shared: Arc<Shared>, mailbox: Arc<Mailbox>) -> Self {
        let (objects, version, handle, flow, outgoing) = Default::default();
        Self { outlet, shared, mailbox, objects, version, handle, flow, outgoing }
    }

    /// Runs `work`, and dooms the connection if it fails or the vendor panics. The session is then to be dropped.
    pub fn attempt<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Option<T> {
        let outcome = contain("serving this connection", || work(self)).flatten();
        outcome.map_err(|cause| self.mailbox.kill(cause)).ok()
    }

    /// Acts on one of the client's messages, which is aligned.
    pub fn take_message(&mut self, bytes: &[u8], handle: Option<Handle>) -> Result {
        self.handle = handle.map(Untrusted::from);
        self.mailbox.check_alive()?;
        requests::decode(bytes, &NoStaging, self)??;
        match self.handle {
            Some(_) => Err(Status::Protocol.because("a handle came with a message that takes none")),
            None => Ok(()),
        }
    }

    /// What the vendor wants to hear of.
    pub fn vendor_watches(&self) -> Vec<Watch<'_>> {
        self.objects.as_ref().map_or(Vec::new(), |objects| objects.vendor.watches())
    }

    /// The notification channel, if there are notifications that it has no room for.
    pub fn full_channel(&self) -> Result<Option<&Handle>> {
        self.objects.as_ref().map_or(Ok(None), |objects| objects.notifier.catch_up())
    }

    /// Gives the vendor its turn, if it has asked or `is_vendor_ready`, and then ends the jobs that are finished.
    pub fn catch_up(&mut self, is_vendor_ready: bool) -> Result {
        self.mailbox.check_alive()?;
        let Some(objects) = &mut self.objects else { return Ok(()) };
        if self.mailbox.wants_service.swap(false, SeqCst) || is_vendor_ready {
            objects.vendor.service()?;
        }
        self.flow.due.messages += objects.queues.retire()?;
        Ok(())
    }

    /// Starts the jobs that can start, and tells the client what it should know. Says what to wait for next.
    pub fn advance(&mut self) -> Result<Pending> {
        // What rings from here on may be missed below, and so keeps the thread awake.
        self.mailbox.is_rung.store(false, SeqCst);
        self.catch_up(false)?;
        let Some(objects) = &mut self.objects else { return Ok(Pending::default()) };
        let (config, supervisor) = (&self.shared.config, &self.shared.supervisor);
        let contexts = || supervisor.contexts();
        let pending =
            objects.queues.advance(config.clock.now(), config.wait_timeout, contexts, |job| supervisor.submit(job))?;
        for (context, cause) in objects.queues.take_kills() {
            self.report_kill(context, cause)?;
        }
        self.return_credit().map(|()| pending)
    }

    fn report_kill(&mut self, context: Id, cause: Error) -> Result {
        if self.version == 1 {
            return Err(cause);
        }
        tracing::warn!("killed a context of process {}: {cause}", self.mailbox.peer.process);
        self.respond(&ContextKilled { context, status: cause.status, ..Default::default() }, cut(&cause.reason), None)?;
        self.objects.iter().for_each(|objects| objects.notifier.wake_client());
        Ok(())
    }

    fn respond<P: Payload>(&mut self, payload: &P, tail: TailOf<'_, P>, handle: Option<&Handle>) -> Result {
        let is_sent = self.outlet.send(self.outgoing.encode(payload, tail)?, handle)?;
        is_sent.then_some(()).ok_or_else(|| Status::Flooded.because("the client asks without reading the answers"))
    }

    fn return_credit(&mut self) -> Result {
        let due = self.flow.due;
        if due.messages < MESSAGES_IN_FLIGHT / 2 && due.import_bytes < IMPORT_BYTES_IN_FLIGHT / 2 {
            return Ok(());
        }
        self.flow = Flow { messages_in_flight: self.flow.messages_in_flight - due.messages, due: Credit::default() };
        self.respond(&due, (), None)
    }

    /// Charges for a message whose credit returns when its job ends.
    fn for_job(&mut self) -> Result<&mut Objects> {
        self.flow.messages_in_flight += 1;
        if self.flow.messages_in_flight > MESSAGES_IN_FLIGHT {
            return Err(Status::Flooded.because(format!("more than {MESSAGES_IN_FLIGHT} messages are in flight")));
        }
        self.objects.as_mut().ok_or_else(|| Status::Protocol.because("the channel is not a connection"))
    }

    /// Charges for a message that is over once it has been read.
    fn for_message(&mut self) -> Result<&mut Objects> {
        self.flow.due.messages += 1;
        self.for_job()
    }

    fn take_handle(&mut self) -> Result<Untrusted> {
        self.handle.take().ok_or_else(|| Status::Protocol.because("an import brought no handle"))
    }
}

impl Drop for Session {
    /// The client hears before the vendor's part is dropped, as the vendor may be slow to clean up.
    fn drop(&mut self) {
        self.mailbox.kill(Status::OutOfResources.because("the driver has no thread for this connection"));
        self.shared.supervisor.cancel_dead();
        if let Err(mut cause) = self.mailbox.check_alive() {
            if cause.status != Status::ConnectionLost {
                tracing::warn!("closed the connection of process {}: {cause}", self.mailbox.peer.process);
            }
            if cause.status == Status::DeviceLost && self.version == 1 {
                cause.status = Status::Faulted;
            }
            self.shared.list(&self.mailbox, false);
            self.outlet.close(&cause);
        }
        self.objects.iter().for_each(|objects| objects.notifier.hang_up());
        self.shared.forget(&self.mailbox);
    }
}

impl requests::Callee for Session {
    type Outcome = Result;
}

impl Device for Session {
    fn query(&mut self, call: &Query) -> Result {
        let shared = &self.shared;
        let value = match call.number {
            query::VENDOR => Some(shared.msd.identity().vendor),
            query::DEVICE => Some(shared.msd.identity().device),
            query::MESSAGES_IN_FLIGHT => Some(MESSAGES_IN_FLIGHT.into()),
            query::IMPORT_BYTES_IN_FLIGHT => Some(IMPORT_BYTES_IN_FLIGHT),
            query::GPU_TIME => Some(shared.supervisor.gpu_time().as_nanos() as u64),
            query::HIGHEST_PRIORITY => Some(shared.highest_priority(self.mailbox.peer).number()),
            query::ENGINES => Some(shared.supervisor.engines as u64),
            number @ query::VENDOR_FIRST.. => shared.msd.query(number),
            _ => None,
        };
        self.respond(&Answer { value: value.unwrap_or(0), is_known: value.is_some(), ..Answer::default() }, (), None)
    }

    fn dump_status(&mut self, _: &DumpStatus) -> Result {
        let (connections, text) = (self.shared.statuses(self.mailbox.peer), self.shared.msd.dump_status());
        self.respond(&ConnectionStatuses::default(), &connections, None)?;
        let gpu_nanoseconds = self.shared.supervisor.gpu_time().as_nanos() as u64;
        self.respond(&DeviceStatus { gpu_nanoseconds }, cut(&text), None)
    }

    fn connect(&mut self, call: &Connect) -> Result {
        if self.objects.is_some() || call.version == 0 {
            return Err(Status::Protocol.because("the channel is a connection already, or the version is 0"));
        }
        let (ours, theirs) = self.outlet.branch()?;
        self.version = call.version.min(VERSION);
        self.objects = Some(Objects::open(self.shared.clone(), self.mailbox.clone(), ours)?);
        self.shared.list(&self.mailbox, true);
        self.respond(&Connected { version: self.version }, (), theirs.as_ref())
    }
}

impl Connection for Session {
    fn flush(&mut self, _: &Flush) -> Result {
        self.for_message()?;
        self.respond(&Flushed::default(), (), None)
    }

    fn create_context(&mut self, call: &CreateContext) -> Result {
        self.for_message()?.create_context(call)
    }

    fn import_buffer(&mut self, call: &ImportBuffer) -> Result {
        let handle = self.take_handle()?;
        self.flow.due.import_bytes += self.for_message()?.import_buffer(call.buffer, handle)?;
        Ok(())
    }

    fn import_semaphore(&mut self, call: &ImportSemaphore) -> Result {
        let handle = self.take_handle()?;
        self.for_message()?.import_semaphore(call, handle)
    }

    fn release_context(&mut self, call: &ReleaseContext) -> Result {
        self.for_message()?.release_context(call.context)
    }

    fn release_buffer(&mut self, call: &ReleaseBuffer) -> Result {
        self.for_message()?.release_buffer(call.buffer)
    }

    fn release_semaphore(&mut self, call: &ReleaseSemaphore) -> Result {
        self.for_message()?.release_semaphore(call.semaphore)
    }

    fn map(&mut self, call: &Map) -> Result {
        self.for_message()?.map(call)
    }

    fn unmap(&mut self, call: &Unmap) -> Result {
        self.for_message()?.unmap(call.address)
    }

    fn populate(&mut self, call: &Populate) -> Result {
        self.for_message()?.populate(call)
    }

    fn execute(&mut self, call: &Execute, items: &[Item]) -> Result {
        self.for_job()?.execute(call.context, items)
    }

    fn execute_inline(&mut self, call: &ExecuteInline, commands: Bulk<'_>) -> Result {
        self.for_job()?.execute_inline(call, commands)
    }
}
