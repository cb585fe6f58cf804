//! The thread that serves one channel: it decodes, keeps the flow in bounds, and says the last word.

use super::{Shared, mailbox::Mailbox, objects::Objects, queues::Pending, untrusted::Untrusted};
use crate::{
    Error, Result, Status,
    kernel::{Handle, Kernel, Native, Watch},
    protocol::{
        IMPORT_BYTES_IN_FLIGHT, Item, MESSAGES_IN_FLIGHT, VERSION, query,
        requests::{self, *},
        responses::*,
    },
    wire::{Message, unless_blocked},
};
use mgpipe_core::{
    Bulk,
    record::{NoStaging, Payload, TailOf},
};
use std::sync::Arc;

/// Messages read between looks at the jobs, so that a flood does not delay its own signals.
const BURST: usize = 64;
/// The vendor's status and an error's reason are cut to this.
const TEXT_BYTES: usize = 8192;

/// Credit that the client has spent, and how much of it is ready to return.
#[derive(Default)]
struct Flow {
    messages_in_flight: u32,
    due: Credit,
}

pub(crate) struct Session {
    channel: Untrusted,
    shared: Arc<Shared>,
    mailbox: Arc<Mailbox>,
    /// `None` until the channel becomes a connection.
    objects: Option<Objects>,
    /// The handle that came with the message being decoded.
    handle: Option<Untrusted>,
    flow: Flow,
    outgoing: Message,
}

/// Ends a channel with its status as the last message, if that can still be sent.
pub(crate) fn close(channel: &Handle, error: &Error) {
    if let Ok(message) = Message::default().encode(&Closed { status: error.status }, cut(&error.reason)) {
        let _ = Native::send(channel, message, None);
    }
    Native::hang_up(channel);
}

fn cut(text: &str) -> Bulk<'_> {
    text.as_bytes()[..text.floor_char_boundary(TEXT_BYTES)].into()
}

impl Session {
    pub fn new(channel: Untrusted, shared: Arc<Shared>, mailbox: Arc<Mailbox>) -> Self {
        Self {
            channel,
            shared,
            mailbox,
            objects: None,
            handle: None,
            flow: Flow::default(),
            outgoing: Message::default(),
        }
    }

    pub fn serve(mut self) {
        let mut incoming = Message::default();
        let error = loop {
            if let Err(error) = self.turn(&mut incoming) {
                break error;
            }
        };
        self.mailbox.kill(error);
    }

    fn turn(&mut self, incoming: &mut Message) -> Result {
        self.mailbox.check_alive()?;
        let mut pending = Pending::default();
        if let Some(objects) = &mut self.objects {
            let Shared { config, engine, .. } = &*self.shared;
            self.flow.due.messages += objects.queues.retire()?;
            pending = objects.queues.advance(config.clock.now(), config, |job| engine.submit(job))?;
        }
        self.return_credit()?;

        let full_channel = self.objects.as_ref().map(|objects| objects.notifier.catch_up()).transpose()?.flatten();
        let mut watches = vec![Watch::new(&*self.channel), Watch::new(&self.mailbox.bell)];
        watches.extend(full_channel.map(|handle| Watch { for_room: true, ..Watch::new(handle) }));
        watches.extend(pending.semaphores.iter().map(|semaphore| Watch::new(&*semaphore.event)));
        Native::wait(
            &mut watches,
            pending.deadline.map(|deadline| self.shared.config.clock.real_time_until(deadline)),
        )?;
        let (has_message, was_rung) = (watches[0].is_ready, watches[1].is_ready);
        if was_rung {
            Native::reset(&self.mailbox.bell);
        }

        if let Some(objects) = &mut self.objects {
            self.flow.due.messages += objects.queues.retire()?;
        }
        for _ in 0..if has_message { BURST } else { 0 } {
            // Receiving closes any handles beyond the first.
            let Some((bytes, handle)) = Native::without_waiting(|| incoming.receive(&self.channel))?? else { break };
            self.handle = handle.map(Untrusted::from);
            self.mailbox.check_alive()?;
            requests::decode(bytes, &NoStaging, self)??;
            if self.handle.is_some() {
                return Err(Status::Protocol.because("a handle came with a message that takes none"));
            }
        }
        Ok(())
    }

    fn respond<P: Payload>(&mut self, payload: &P, tail: TailOf<'_, P>, handle: Option<&Handle>) -> Result {
        let sent = unless_blocked(Native::send(&self.channel, self.outgoing.encode(payload, tail)?, handle))?;
        sent.ok_or_else(|| Status::Flooded.because("the client asks without reading the answers"))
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
    /// Also runs if the vendor panics on this thread. The client hears first, as the vendor may be slow to clean up.
    fn drop(&mut self) {
        self.mailbox.kill(Status::Faulted.because("the driver failed while serving this connection"));
        self.shared.engine.cancel_dead();
        self.shared.forget(&self.mailbox);
        if let Err(error) = self.mailbox.check_alive() {
            if error.status != Status::ConnectionLost {
                tracing::warn!("closed the connection of process {}: {error}", self.mailbox.peer.process);
            }
            close(&self.channel, &error);
        }
        self.objects.iter().for_each(|objects| objects.notifier.hang_up());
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
            query::GPU_TIME => Some(shared.engine.gpu_time().as_nanos() as u64),
            query::HIGHEST_PRIORITY => Some(shared.highest_priority(self.mailbox.peer).number()),
            number @ query::VENDOR_FIRST.. => shared.msd.query(number),
            _ => None,
        };
        self.respond(&Answer { value: value.unwrap_or(0), is_known: value.is_some(), ..Answer::default() }, (), None)
    }

    fn dump_status(&mut self, _: &DumpStatus) -> Result {
        let (connections, text) = (self.shared.statuses(self.mailbox.peer), self.shared.msd.dump_status());
        self.respond(&ConnectionStatuses::default(), &connections, None)?;
        let gpu_nanoseconds = self.shared.engine.gpu_time().as_nanos() as u64;
        self.respond(&DeviceStatus { gpu_nanoseconds }, cut(&text), None)
    }

    fn connect(&mut self, call: &Connect) -> Result {
        if self.objects.is_some() || call.version == 0 {
            return Err(Status::Protocol.because("the channel is a connection already, or the version is 0"));
        }
        let (ours, theirs) = Native::create_channel()?;
        self.objects = Some(Objects::open(self.shared.clone(), self.mailbox.clone(), ours)?);
        self.shared.list(&self.mailbox);
        self.respond(&Connected { version: call.version.min(VERSION) }, (), Some(&theirs))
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
