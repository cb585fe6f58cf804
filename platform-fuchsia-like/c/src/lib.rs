//! The system driver's client library, for C. `include/mgpipe_magma.h` gives each function's contract.

#![allow(clippy::missing_safety_doc, reason = "the header is the contract")]

mod abi;

use abi::*;
use mgpipe_magma::{
    Access, Priority, Result, Status,
    client::{self, Buffer, Context, Device, Job, Notification, Pollable, Semaphore},
};
use std::{
    collections::HashMap,
    ffi::{CString, c_char, c_void},
    os::{
        fd::{AsRawFd, IntoRawFd, RawFd},
        unix::ffi::OsStringExt,
    },
    time::{Duration, Instant},
};

/// A connection, with the objects that C knows only by id.
pub struct Connection {
    inner: client::Connection,
    buffers: HashMap<RawId, Buffer>,
    semaphores: HashMap<RawId, Semaphore>,
}

impl Connection {
    fn create_context(&mut self, engine: u8, priority: u64) -> Result<RawId> {
        let unknown = || Status::InvalidArgument.because(format!("{priority} is not a priority"));
        Ok(raw(self.inner.create_context_on(engine, Priority::from_number(priority).ok_or_else(unknown)?)?.id))
    }

    fn keep_buffer(&mut self, buffer: Buffer) -> RawId {
        *self.buffers.entry(raw(buffer.id)).insert_entry(buffer).key()
    }

    fn keep_semaphore(&mut self, semaphore: Semaphore) -> RawId {
        *self.semaphores.entry(raw(semaphore.id)).insert_entry(semaphore).key()
    }

    fn buffer(&self, id: RawId) -> Result<&Buffer> {
        self.buffers.get(&id).ok_or_else(|| Status::InvalidId.because(format!("{id:#x} is not a buffer")))
    }

    fn semaphore(&self, id: RawId) -> Result<&Semaphore> {
        self.semaphores.get(&id).ok_or_else(|| Status::InvalidId.because(format!("{id:#x} is not a semaphore")))
    }
}

/// Declares exported functions whose bodies give a `Result`, which becomes a status.
macro_rules! exports {
    ($(fn $name:ident($($parameter:ident: $type:ty),* $(,)?) $body:block)*) => {$(
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name($($parameter: $type),*) -> Code {
            code(|| $body)
        }
    )*};
}

exports! {
    fn mgm_enumerate_devices(folder: Text, visit: extern "C" fn(*const c_char, *mut c_void), user: *mut c_void) {
        let paths = Device::enumerate(folder.path())?.into_iter();
        paths.filter_map(|path| CString::new(path.into_os_string().into_vec()).ok()).for_each(|path| visit(path.as_ptr(), user));
        Ok(())
    }
    fn mgm_device_open(path: Text, device: Out<Box<Device>>) {
        device.set(Box::new(Device::open(path.path())?))
    }
    fn mgm_device_query(device: &mut Device, number: u64, value: Out<u64>) {
        value.set(device.query(number)?)
    }
    fn mgm_device_connect(device: &mut Device, connection: Out<Box<Connection>>) {
        connection.set(Box::new(Connection { inner: device.connect()?, buffers: HashMap::new(), semaphores: HashMap::new() }))
    }

    fn mgm_flush(connection: &mut Connection) {
        connection.inner.flush()
    }
    fn mgm_get_error(connection: &mut Connection) {
        connection.inner.error()
    }

    fn mgm_context_create(connection: &mut Connection, priority: u64, context: Out<RawId>) {
        context.set(connection.create_context(0, priority)?)
    }
    fn mgm_context_create_on(connection: &mut Connection, engine: u8, priority: u64, context: Out<RawId>) {
        context.set(connection.create_context(engine, priority)?)
    }
    fn mgm_context_get_error(connection: &mut Connection, context: RawId) {
        connection.inner.context_error(Context { id: id(context) })
    }
    fn mgm_context_release(connection: &mut Connection, context: RawId) {
        connection.inner.release_context(id(context))
    }

    fn mgm_buffer_create(connection: &mut Connection, size: u64, buffer: Out<RawId>) {
        let made = connection.inner.create_buffer(size)?;
        buffer.set(connection.keep_buffer(made))
    }
    fn mgm_buffer_import(connection: &mut Connection, handle: Given, buffer: Out<RawId>) {
        let imported = connection.inner.import_buffer(handle.take()?)?;
        buffer.set(connection.keep_buffer(imported))
    }
    fn mgm_buffer_get_info(connection: &mut Connection, buffer: RawId, info: Out<BufferInfo>) {
        let buffer = connection.buffer(buffer)?;
        info.set(BufferInfo { bytes: buffer.start().as_ptr(), size: buffer.size(), identity: buffer.identity() })
    }
    fn mgm_buffer_release(connection: &mut Connection, buffer: RawId) {
        connection.buffers.remove(&buffer);
        connection.inner.release_buffer(id(buffer))
    }
    fn mgm_export(connection: &mut Connection, object: RawId, handle: Out<RawFd>) {
        let exported = connection.semaphore(object).map(Semaphore::export).or_else(|_| connection.buffer(object).map(Buffer::export));
        handle.set(exported??.into_raw_fd())
    }

    fn mgm_map(connection: &mut Connection, address: u64, buffer: RawId, offset: u64, length: u64, access: u64) {
        connection.inner.map(address, id(buffer), offset..offset.wrapping_add(length), Access::from_bits_retain(access))
    }
    fn mgm_unmap(connection: &mut Connection, address: u64) {
        connection.inner.unmap(address)
    }
    fn mgm_populate(connection: &mut Connection, address: u64, length: u64) {
        connection.inner.populate(address, length)
    }

    fn mgm_semaphore_create(connection: &mut Connection, semaphore: Out<RawId>) {
        let made = connection.inner.create_semaphore()?;
        semaphore.set(connection.keep_semaphore(made))
    }
    fn mgm_semaphore_import(connection: &mut Connection, handle: Given, is_one_shot: bool, semaphore: Out<RawId>) {
        let imported = connection.inner.import_semaphore(handle.take()?, is_one_shot)?;
        semaphore.set(connection.keep_semaphore(imported))
    }
    fn mgm_semaphore_signal(connection: &mut Connection, semaphore: RawId) {
        connection.semaphore(semaphore).map(Semaphore::signal)
    }
    fn mgm_semaphore_reset(connection: &mut Connection, semaphore: RawId) {
        connection.semaphore(semaphore).map(Semaphore::reset)
    }
    fn mgm_semaphore_release(connection: &mut Connection, semaphore: RawId) {
        connection.semaphores.remove(&semaphore);
        connection.inner.release_semaphore(id(semaphore))
    }

    fn mgm_execute(connection: &mut Connection, context: RawId, parts: &JobParts) {
        let job = parts.commands.iter().fold(Job::default(), |job, &Commands { buffer, offset, length }| {
            job.commands(id(buffer), offset..offset.wrapping_add(length))
        });
        let job = parts.mappings.iter().copied().fold(job, Job::uses);
        let job = parts.waits.iter().copied().map(id).fold(job, Job::waits);
        connection.inner.execute(Context { id: id(context) }, &parts.signals.iter().copied().map(id).fold(job, Job::signals))
    }
    fn mgm_execute_inline(
        connection: &mut Connection, context: RawId, commands: Array<u8>, length: usize, signals: Array<RawId>, count: usize,
    ) {
        let signals: Vec<_> = signals.with(count).iter().copied().map(id).collect();
        connection.inner.execute_inline(Context { id: id(context) }, &commands.with(length), &signals)
    }

    fn mgm_poll(connection: &mut Connection, items: Array<PollItem>, count: usize, for_all: bool, nanoseconds: u64) {
        let deadline = Instant::now().checked_add(Duration::from_nanos(nanoseconds)).filter(|_| nanoseconds != u64::MAX);
        let mut items = items.with(count);
        let pollable = |item: &PollItem| match item.semaphore {
            0 => Ok(connection.inner.notifications().into()),
            semaphore => connection.semaphore(semaphore).map(Pollable::from),
        };
        let pollables = items.iter().map(pollable).collect::<Result<Vec<_>>>()?;
        items.iter_mut().for_each(|item| item.is_ready = 0);
        let ready = match for_all {
            true => client::wait_all(&pollables, deadline).map(|()| vec![true; count])?,
            false => client::poll(&pollables, deadline)?,
        };
        items.iter_mut().zip(ready).for_each(|(item, is_ready)| item.is_ready = is_ready.into());
        Ok(())
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn mgm_read_notification(
    connection: &mut Connection,
    buffer: Array<u8>,
    capacity: usize,
    length: Out<usize>,
) -> Code {
    let mut found = Notification::None;
    let status = code(|| {
        found = connection.inner.read_notification(&mut buffer.with(capacity))?;
        length.set(if let Notification::Read(size) | Notification::TooLong(size) = found { size } else { 0 })
    });
    if matches!(found, Notification::TooLong(_)) { BUFFER_TOO_SHORT } else { status }
}

#[unsafe(no_mangle)]
pub extern "C" fn mgm_notification_handle(connection: &mut Connection) -> RawFd {
    connection.inner.notifications().as_raw_fd()
}

#[unsafe(no_mangle)]
pub extern "C" fn mgm_device_release(_: Option<Box<Device>>) {}

#[unsafe(no_mangle)]
pub extern "C" fn mgm_connection_release(_: Option<Box<Connection>>) {}
