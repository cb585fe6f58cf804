//! A connection's objects, and the checked requests that make and use them.

use super::{
    Shared,
    address_space::{self, AddressSpace, Buffer, Mapping},
    job::{Commands, Context, Job},
    mailbox::Mailbox,
    notifier::Notifier,
    outlet::Outlet,
    queues::{Queues, Submission},
    untrusted::Untrusted,
    waits::Semaphore,
};
use crate::{
    Access, Result, Status,
    kernel::{Kernel, Native},
    msd::{self, Change},
    protocol::{self, CONTEXTS, INLINE_BYTES, Id, Item, OBJECTS, Role, requests::*},
};
use mgpipe_core::{
    Bulk,
    handle::{Slot, Table},
};
use std::sync::{Arc, atomic::Ordering::Relaxed};

enum Object {
    Buffer(Arc<Buffer>),
    Semaphore(Arc<Semaphore>),
    Context(Arc<Context>),
}

/// Finds an object of one kind.
macro_rules! find {
    ($objects:expr, $kind:ident, $id:expr) => {
        match $objects.table.get($id)? {
            Object::$kind(object) => object.clone(),
            _ => return Err(Status::WrongKind.because(format!("{:?} is not a {}", $id, stringify!($kind)))),
        }
    };
}

/// All that a connection holds. The vendor's part is dropped last, after the contexts that it made.
pub(crate) struct Objects {
    pub queues: Queues,
    pub notifier: Notifier,
    table: Table<protocol::Object, Object, Vec<Slot<Object>>>,
    address_space: Arc<AddressSpace>,
    mailbox: Arc<Mailbox>,
    shared: Arc<Shared>,
    pub vendor: Box<dyn msd::Connection>,
}

impl Objects {
    pub fn open(shared: Arc<Shared>, mailbox: Arc<Mailbox>, notifications: Arc<dyn Outlet>) -> Result<Self> {
        let (notifier, address_space) = (Notifier::new(notifications, mailbox.clone()), Arc::<AddressSpace>::default());
        let client =
            msd::Client { peer: mailbox.peer, address_space: address_space.clone(), notifier: notifier.clone() };
        let vendor = shared.msd.open(client)?;
        Ok(Self {
            queues: Queues::default(),
            notifier,
            table: Table::new(OBJECTS),
            address_space,
            mailbox,
            shared,
            vendor,
        })
    }

    pub fn create_context(&mut self, call: &CreateContext) -> Result {
        let (id, priority, engine) = (call.context, call.priority, usize::from(call.engine));
        self.table.check_vacant(id)?;
        if priority > self.shared.highest_priority(self.mailbox.peer) {
            let reason = format!("user {} is not trusted with {priority:?} priority", self.mailbox.peer.user);
            return Err(Status::AccessDenied.because(reason));
        }
        if engine >= self.shared.supervisor.engines {
            let reason = format!("there is no engine {engine}: the device has {}", self.shared.supervisor.engines);
            return Err(Status::InvalidArgument.because(reason));
        }
        if self.mailbox.contexts.fetch_add(1, Relaxed) as usize >= CONTEXTS {
            return Err(Status::OutOfResources.because(format!("a connection may hold {CONTEXTS} contexts")));
        }
        let (number, vendor) = (self.shared.new_number(), self.vendor.create_context(priority)?);
        let context = Arc::new(Context::new(number, call, vendor, self.mailbox.clone()));
        self.shared.supervisor.enrol(&context);
        self.queues.open(context.clone());
        Ok(self.table.insert(id, Object::Context(context))?)
    }

    /// Gives the buffer's size.
    pub fn import_buffer(&mut self, id: Id, handle: Untrusted) -> Result<u64> {
        let buffer = Arc::new(Buffer::import(handle, &self.mailbox.budget)?);
        self.table.insert(id, Object::Buffer(buffer.clone()))?;
        self.mailbox.buffers.fetch_add(1, Relaxed);
        self.vendor.apply(Change::ImportBuffer(&buffer)).map(|()| buffer.size())
    }

    pub fn import_semaphore(&mut self, call: &ImportSemaphore, event: Untrusted) -> Result {
        if !Native::is_event(&event) {
            return Err(Status::WrongKind.because("the handle is not an event"));
        }
        // Without the kernel's word, each import counts as an event of its own.
        let identity = Native::event_identity(&event).unwrap_or_else(|| !self.shared.new_number());
        let _share = self.mailbox.budget.take(0)?;
        let semaphore = Arc::new(Semaphore { event, identity, is_one_shot: call.is_one_shot, _share });
        self.table.insert(call.semaphore, Object::Semaphore(semaphore.clone()))?;
        self.vendor.apply(Change::ImportSemaphore(&semaphore.event))
    }

    pub fn release_context(&mut self, id: Id) -> Result {
        let context = find!(self, Context, id);
        self.queues.release(&context);
        self.mailbox.contexts.fetch_sub(1, Relaxed);
        Ok(self.table.remove(id).map(drop)?)
    }

    pub fn release_buffer(&mut self, id: Id) -> Result {
        let buffer = find!(self, Buffer, id);
        buffer.uses.require_none(format_args!("the buffer {id:?} was released"))?;
        self.table.remove(id)?;
        self.mailbox.buffers.fetch_sub(1, Relaxed);
        self.vendor.apply(Change::ReleaseBuffer(&buffer))
    }

    pub fn release_semaphore(&mut self, id: Id) -> Result {
        find!(self, Semaphore, id);
        Ok(self.table.remove(id).map(drop)?)
    }

    pub fn map(&mut self, &Map { buffer, address, offset, length, access }: &Map) -> Result {
        let mapping =
            Mapping { address, length, access, buffer: find!(self, Buffer, buffer), offset, uses: Default::default() };
        self.vendor.apply(Change::Map(&self.address_space.map(mapping)?))
    }

    pub fn unmap(&mut self, address: u64) -> Result {
        self.vendor.apply(Change::Unmap(&self.address_space.unmap(address)?))
    }

    pub fn populate(&mut self, &Populate { address, length }: &Populate) -> Result {
        address_space::require_pages(&[address, length])?;
        let outside = |_| Status::OutOfRange.because(format!("{length} bytes at {address:#x} lie in no one mapping"));
        let mapping = &self.address_space.translate(address, length, Access::empty()).map_err(outside)?;
        mapping.buffer.populate(mapping.locate(address, length, Access::empty())?, length)?;
        self.vendor.apply(Change::Populate { mapping, address, length })
    }

    pub fn execute(&mut self, context: Id, items: &[Item]) -> Result {
        let (mut commands, mut mappings, mut waits, mut signals) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for &Item { id, start, length, role, .. } in items {
            match role {
                Role::Commands => {
                    let buffer = find!(self, Buffer, id);
                    buffer.bytes(start, length)?;
                    commands.push(Commands::Buffer(buffer, start..start + length));
                }
                Role::Mapping => mappings.push(self.address_space.at(start)?),
                Role::Wait => waits.push(find!(self, Semaphore, id)),
                Role::Signal => signals.push(find!(self, Semaphore, id)),
            }
        }
        let job = Arc::new(Job::new(find!(self, Context, context), commands, mappings));
        self.queues.push(Submission { job, waits, signals });
        Ok(())
    }

    pub fn execute_inline(&mut self, call: &ExecuteInline, commands: Bulk<'_>) -> Result {
        if commands.len() > INLINE_BYTES {
            let reason = format!("{} bytes of inline commands are past the limit of {INLINE_BYTES}", commands.len());
            return Err(Status::InvalidArgument.because(reason));
        }
        let mut signals = Vec::new();
        for id in call.signals.into_iter().filter_map(Id::non_null) {
            signals.push(find!(self, Semaphore, id));
        }
        let job = Job::new(find!(self, Context, call.context), vec![Commands::Inline(commands.to_vec())], Vec::new());
        self.queues.push(Submission { job: Arc::new(job), waits: Vec::new(), signals });
        Ok(())
    }
}
