//! One client's objects and address space.

use super::{Buffer, Context, Semaphore, channel::Channel};
use crate::{
    Access, Error, Memory, PAGE_BYTES, Priority, Result, Status,
    kernel::{Handle, Kernel, Native},
    protocol::{
        self, IMPORT_BYTES_IN_FLIGHT, Id, Item, MESSAGES_IN_FLIGHT, OBJECTS, Role, VERSION, WAKE_UP_BYTES, query,
        requests::*,
    },
    wire::unless_blocked,
};
use mgpipe_core::{
    handle::Minter,
    record::{Payload, TailOf},
};
use std::{collections::HashMap, ops::Range};

/// Work for the device, built a part at a time. It has room for about a thousand parts.
#[derive(Clone, Debug, Default)]
pub struct Job(Vec<Item>);

impl Job {
    /// Runs these bytes of a buffer as commands, after any added before.
    pub fn commands(self, buffer: Id, bytes: Range<u64>) -> Self {
        self.with(Item {
            id: buffer,
            start: bytes.start,
            length: bytes.end.wrapping_sub(bytes.start),
            ..Item::default()
        })
    }

    /// Keeps the mapping that starts at `address` in place until the job ends.
    pub fn uses(self, address: u64) -> Self {
        self.with(Item { start: address, role: Role::Mapping, ..Item::default() })
    }

    /// Starts only once this semaphore is signalled, and resets it.
    pub fn waits(self, semaphore: Id) -> Self {
        self.with(Item { id: semaphore, role: Role::Wait, ..Item::default() })
    }

    /// Signals this semaphore at the end.
    pub fn signals(self, semaphore: Id) -> Self {
        self.with(Item { id: semaphore, role: Role::Signal, ..Item::default() })
    }

    fn with(mut self, item: Item) -> Self {
        self.0.push(item);
        self
    }
}

/// What a look for a notification found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notification {
    /// Nothing has come.
    None,
    /// One of this many bytes, which are now in the buffer.
    Read(usize),
    /// One that needs a buffer of this many bytes. It is still there.
    TooLong(usize),
}

/// A connection to a device. Dropping it releases everything, and cancels its jobs.
#[derive(Debug)]
pub struct Connection {
    channel: Channel,
    notifications: Handle,
    ids: Minter<protocol::Object, Vec<Id>>,
    /// Each object, and for a killed context the cause.
    live: HashMap<Id, Option<Error>>,
    version: u32,
}

impl Connection {
    pub(super) fn open(mut channel: Channel) -> Result<Self> {
        channel.send(&Connect { version: VERSION }, (), None)?;
        match (channel.await_answer(|heard| heard.version.take())?, channel.heard.handle.take()) {
            (version @ 1..=VERSION, Some(notifications)) => {
                Ok(Self { channel, notifications, ids: Minter::new(OBJECTS), live: HashMap::new(), version })
            }
            (version, _) => {
                Err(Status::Protocol.because(format!("the driver speaks version {version}, not {VERSION}")))
            }
        }
    }

    /// Waits until the driver has seen every earlier call. Their jobs need not have finished.
    pub fn flush(&mut self) -> Result {
        self.send(&Flush::default(), (), None)?;
        self.channel.await_heard(|heard| std::mem::take(&mut heard.is_flushed).then_some(()))
    }

    /// The error that closed the connection, or else, once each, why a context was killed. It waits for no job.
    pub fn error(&mut self) -> Result {
        self.channel.listen()?;
        let Some((context, cause)) = self.channel.heard.kills.pop_front() else { return Ok(()) };
        self.live.entry(context).and_modify(|kept| *kept = Some(cause.clone()));
        // Once the driver has answered, the wake-up has come too. Left there, it would end some later poll early.
        if self.channel.query(query::VENDOR).is_ok() && self.channel.heard.kills.is_empty() {
            self.take_wake_ups();
        }
        Err(cause)
    }

    /// Why the connection has closed or this context was killed, if word of either has come. It does not wait.
    pub fn context_error(&mut self, context: Context) -> Result {
        self.channel.listen().and_then(|()| self.check_alive(context))
    }

    /// Makes a context on the first engine.
    pub fn create_context(&mut self, priority: Priority) -> Result<Context> {
        self.create_context_on(0, priority)
    }

    /// Makes a context on one of the device's [engines](query::ENGINES).
    pub fn create_context_on(&mut self, engine: u8, priority: Priority) -> Result<Context> {
        if engine != 0 && self.version == 1 {
            return Err(Status::Unsupported.because("this system driver is of version 1, which has one engine"));
        }
        let id = self.mint()?;
        let call = CreateContext { context: id, priority, engine, ..Default::default() };
        self.send(&call, (), None).map(|()| Context { id })
    }

    /// Makes zeroed memory of at least `size` bytes, in whole pages.
    pub fn create_buffer(&mut self, size: u64) -> Result<Buffer> {
        self.import_buffer(Native::create_memory(size.div_ceil(PAGE_BYTES).saturating_mul(PAGE_BYTES))?)
    }

    /// Takes a buffer that another connection has exported.
    pub fn import_buffer(&mut self, handle: Handle) -> Result<Buffer> {
        let memory = Memory::map(&handle)?;
        self.channel.await_heard(|heard| {
            let bytes = heard.import_bytes_in_flight;
            (bytes < IMPORT_BYTES_IN_FLIGHT / 2 || bytes + memory.size() <= IMPORT_BYTES_IN_FLIGHT).then_some(())
        })?;
        let id = self.mint()?;
        self.channel.heard.import_bytes_in_flight += memory.size();
        self.send(&ImportBuffer { buffer: id }, (), Some(&handle)).map(|()| Buffer { id, memory, handle })
    }

    /// Makes a semaphore that is not signalled.
    pub fn create_semaphore(&mut self) -> Result<Semaphore> {
        self.import_semaphore(Native::create_event()?, false)
    }

    /// Takes a semaphore that another connection has exported. Neither a job nor `reset` clears a one-shot import.
    pub fn import_semaphore(&mut self, event: Handle, is_one_shot: bool) -> Result<Semaphore> {
        let id = self.mint()?;
        let call = ImportSemaphore { semaphore: id, is_one_shot, ..Default::default() };
        self.send(&call, (), Some(&event)).map(|()| Semaphore { id, event, is_one_shot })
    }

    /// Gives up a context. Its jobs still run.
    pub fn release_context(&mut self, context: Id) -> Result {
        self.release(context, &ReleaseContext { context })
    }

    /// Gives up a buffer, which no unfinished job may need. Its mappings stay.
    pub fn release_buffer(&mut self, buffer: Id) -> Result {
        self.release(buffer, &ReleaseBuffer { buffer })
    }

    /// Gives up a semaphore.
    pub fn release_semaphore(&mut self, semaphore: Id) -> Result {
        self.release(semaphore, &ReleaseSemaphore { semaphore })
    }

    /// Shows whole pages of a buffer to the device at `address`.
    pub fn map(&mut self, address: u64, buffer: Id, bytes: Range<u64>, access: Access) -> Result {
        self.send(
            &Map { buffer, address, offset: bytes.start, length: bytes.end.wrapping_sub(bytes.start), access },
            (),
            None,
        )
    }

    /// Ends the mapping that starts at `address`, which no unfinished job may use.
    pub fn unmap(&mut self, address: u64) -> Result {
        self.send(&Unmap { address }, (), None)
    }

    /// Gives whole pages of one mapping their memory ahead of use.
    pub fn populate(&mut self, address: u64, length: u64) -> Result {
        self.send(&Populate { address, length }, (), None)
    }

    /// Submits a job. It waits only if the connection has used up its credit, and fails if the context is known to be
    /// killed.
    pub fn execute(&mut self, context: Context, job: &Job) -> Result {
        self.check_alive(context)?;
        self.send(&Execute { context: context.id }, &job.0, None)
    }

    /// Submits up to [`INLINE_BYTES`](protocol::INLINE_BYTES) of commands, with up to four semaphores to signal.
    pub fn execute_inline(&mut self, context: Context, commands: &[u8], signals: &[Id]) -> Result {
        self.check_alive(context)?;
        let mut call = ExecuteInline { context: context.id, ..Default::default() };
        let too_many = || Status::InvalidArgument.because("inline commands signal four semaphores at most");
        call.signals.get_mut(..signals.len()).ok_or_else(too_many)?.copy_from_slice(signals);
        self.send(&call, commands.into(), None)
    }

    /// The notification channel, to [`poll`](super::poll). It is also ready when there is an [`error`](Self::error).
    pub fn notifications(&self) -> &Handle {
        &self.notifications
    }

    /// Another handle to the notification channel, for a thread that polls while others use the connection.
    pub fn export_notifications(&self) -> Result<Handle> {
        Ok(Native::duplicate(&self.notifications)?)
    }

    /// The connection's own channel, to [`poll`](super::poll) for credit or an [`error`](Self::error).
    pub fn channel(&self) -> &Handle {
        &self.channel.handle
    }

    /// Closes the connection now, as dropping it does.
    pub fn close(&mut self) {
        self.channel.fail(Status::ConnectionLost.because("the client has closed the connection"));
    }

    /// Takes the next notification, without waiting. It may give an [`error`](Self::error) in its place.
    pub fn read_notification(&mut self, buffer: &mut [u8]) -> Result<Notification> {
        match unless_blocked(Native::peek(&self.notifications)) {
            Ok(None) => Ok(Notification::None),
            Ok(Some(WAKE_UP_BYTES)) => {
                self.take_wake_ups();
                self.error().and_then(|()| self.read_notification(buffer))
            }
            Ok(Some(size)) if size > buffer.len() => Ok(Notification::TooLong(size)),
            Ok(Some(_)) => Ok(Notification::Read(Native::receive(&self.notifications, buffer)?.0)),
            Err(error) => self.error().and(Err(error)),
        }
    }

    fn take_wake_ups(&mut self) {
        while Native::peek(&self.notifications).is_ok_and(|size| size == WAKE_UP_BYTES) {
            let _ = Native::receive(&self.notifications, &mut vec![0; WAKE_UP_BYTES]);
        }
    }

    fn check_alive(&self, context: Context) -> Result {
        let untold = || self.channel.heard.kills.iter().find(|(id, _)| *id == context.id).map(|(_, cause)| cause);
        self.live.get(&context.id).and_then(Option::as_ref).or_else(untold).cloned().map_or(Ok(()), Err)
    }

    fn mint(&mut self) -> Result<Id> {
        let id = self.ids.mint().inspect(|&id| _ = self.live.insert(id, None));
        id.ok_or_else(|| Status::OutOfResources.because(format!("a connection may hold {OBJECTS} objects")))
    }

    /// A wrong id is sent all the same, for the driver to name, but its slot is not recycled.
    fn release<P: Payload<Tail = ()>>(&mut self, id: Id, call: &P) -> Result {
        if self.live.remove(&id).is_some() {
            self.ids.release(id);
        }
        self.send(call, (), None)
    }

    fn send<P: Payload>(&mut self, call: &P, tail: TailOf<'_, P>, handle: Option<&Handle>) -> Result {
        self.channel.await_heard(|heard| (heard.messages_in_flight < MESSAGES_IN_FLIGHT).then_some(()))?;
        self.channel.send(call, tail, handle)?;
        self.channel.heard.messages_in_flight += 1;
        Ok(())
    }
}
