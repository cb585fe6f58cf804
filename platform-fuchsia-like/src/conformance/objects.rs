//! Devices, buffers, mappings, semaphores and their misuse.

use super::fixture::*;
use crate::{
    Access, PAGE_BYTES, Priority, Result, Status,
    client::{Buffer, Connection, Context, Device, Job, poll, wait_all},
    kernel::{Kernel, Native},
    protocol::{ADDRESS_LIMIT, INLINE_BYTES, Id, query},
};
use std::time::{Duration, Instant};

super::cases! {
    the_device_is_found_and_describes_itself,
    status_shows_what_a_connection_holds,
    each_mistake_closes_the_connection_with_its_status,
    one_buffer_is_imported_and_mapped_many_times,
    a_mapping_keeps_its_buffer,
    buffers_come_and_go_with_no_flush,
    ten_thousand_handles_live_at_once,
    imports_pass_the_limit_in_flight,
    waits_for_any_and_for_all_never_end_early,
}

fn the_device_is_found_and_describes_itself(fixture: &Fixture) -> Result {
    let found = Device::enumerate(fixture.path.parent().expect("the path is in a folder"))?;
    assert!(found.iter().any(|path| path == fixture.path), "only {found:?} were found");
    let mut device = Device::open(fixture.path)?;
    assert_ne!(device.query(query::VENDOR)?, 0, "the vendor id is 0");
    assert_eq!(device.query(query::MESSAGES_IN_FLIGHT)?, 1000);
    assert_eq!(device.query(query::IMPORT_BYTES_IN_FLIGHT)?, 100 << 20);
    assert_eq!(device.query(query::HIGHEST_PRIORITY)?, 256);
    expect_status(device.query(u64::MAX), Status::Unsupported)?;
    device.query(query::DEVICE).map(drop)
}

fn status_shows_what_a_connection_holds(fixture: &Fixture) -> Result {
    let mut device = Device::open(fixture.path)?;
    let (time_before, mut client) = (device.query(query::GPU_TIME)?, fixture.client()?);
    client.create_buffer(1 << 30)?;
    client.expect_working()?;
    let status = device.status()?;
    let ours = status.connections.iter().find(|connection| connection.buffer_bytes > 1 << 30).expect("it is listed");
    assert_eq!((ours.process, ours.contexts), (std::process::id(), 1));
    assert!(ours.jobs_finished > 0 && ours.gpu_nanoseconds > 0 && device.query(query::GPU_TIME)? > time_before);
    assert!(!status.text.is_empty(), "the vendor says nothing of the device");
    Ok(())
}

fn each_mistake_closes_the_connection_with_its_status(fixture: &Fixture) -> Result {
    use Status::*;
    type Mistake = fn(&mut Connection, Context, &Buffer) -> Result;
    const READ: Access = Access::READ;
    let mistakes: &[(Status, Mistake)] = &[
        (InvalidId, |to, _, _| to.release_buffer(Id::NULL)),
        (InvalidId, |to, _, _| to.release_semaphore(Id::new(99, 1))),
        (InvalidId, |to, _, buffer| to.release_buffer(buffer.id).and_then(|()| to.release_buffer(buffer.id))),
        (InvalidId, |to, context, _| {
            to.release_context(context.id).and_then(|()| to.execute(context, &Job::default()))
        }),
        (WrongKind, |to, context, _| to.release_buffer(context.id)),
        (WrongKind, |to, context, buffer| to.execute(context, &Job::default().signals(buffer.id))),
        (WrongKind, |to, _, buffer| to.import_semaphore(buffer.export()?, false).map(drop)),
        (InvalidArgument, |to, _, buffer| to.map(TARGET, buffer.id, PAGE, Access::empty())),
        (InvalidArgument, |to, _, buffer| to.map(TARGET + 1, buffer.id, PAGE, READ)),
        (InvalidArgument, |to, _, _| to.unmap(UNMAPPED)),
        (InvalidArgument, |to, context, _| to.execute(context, &Job::default().uses(UNMAPPED))),
        (InvalidArgument, |to, context, _| to.execute_inline(context, &[0; INLINE_BYTES + 1], &[])),
        (OutOfRange, |to, _, buffer| to.map(SOURCE + PAGE_BYTES, buffer.id, PAGE, READ)),
        (OutOfRange, |to, _, buffer| to.map(TARGET, buffer.id, PAGE_BYTES..3 * PAGE_BYTES, READ)),
        (OutOfRange, |to, _, buffer| to.map(ADDRESS_LIMIT, buffer.id, PAGE, READ)),
        (OutOfRange, |to, _, buffer| to.map(PAGE_BYTES.wrapping_neg(), buffer.id, PAGE, READ)),
        (OutOfRange, |to, _, _| to.populate(SOURCE, 3 * PAGE_BYTES)),
        (OutOfRange, |to, context, buffer| to.execute(context, &Job::default().commands(buffer.id, 8..u64::MAX))),
        (InvalidArgument, |to, _, _| to.create_context_on(u8::MAX, Priority::Low).map(drop)),
        (AccessDenied, |to, _, _| to.create_context(Priority::High).map(drop)),
    ];
    for &(status, mistake) in mistakes {
        let mut connection = fixture.connect()?;
        let (context, buffer) = (connection.create_context(Priority::Low)?, connection.create_buffer(2 * PAGE_BYTES)?);
        connection.map(SOURCE, buffer.id, 0..2 * PAGE_BYTES, READ)?;
        connection.populate(SOURCE + PAGE_BYTES, PAGE_BYTES)?;
        connection.flush()?;
        mistake(&mut connection, context, &buffer)?;
        expect_status(connection.flush(), status)?;
        expect_status(connection.create_semaphore(), status)?;
    }
    Ok(())
}

fn one_buffer_is_imported_and_mapped_many_times(fixture: &Fixture) -> Result {
    let mut client = fixture.client()?;
    for index in 1..=31u64 {
        let (address, handle) = (UNMAPPED + index * PAGE_BYTES, client.source.export()?);
        let import = client.import_buffer(handle)?;
        assert_eq!((import.identity(), import.size()), (client.source.identity(), PAGE_BYTES));
        client.map(address, import.id, PAGE, Access::READ)?;
        client.source.write(0, &index.to_le_bytes()[..])?;
        let job = client.copy_job(address, TARGET)?;
        client.submit(job)?;
        client.finish()?;
        assert_eq!(word(&client.target)?, index);
    }
    Ok(())
}

fn a_mapping_keeps_its_buffer(fixture: &Fixture) -> Result {
    let mut client = fixture.client()?;
    let source = client.source.id;
    client.release_buffer(source)?;
    client.expect_working()
}

fn buffers_come_and_go_with_no_flush(fixture: &Fixture) -> Result {
    let mut connection = fixture.connect()?;
    for _ in 0..5000 {
        let buffer = connection.create_buffer(1)?;
        connection.release_buffer(buffer.id)?;
    }
    connection.flush()
}

fn ten_thousand_handles_live_at_once(fixture: &Fixture) -> Result {
    let mut connection = fixture.connect()?;
    // Only the driver keeps its handles, since it may be this same process.
    let buffers = (0..10_000).map(|_| Ok(connection.create_buffer(1)?.id)).collect::<Result<Vec<_>>>()?;
    connection.flush()?;
    buffers.iter().try_for_each(|&buffer| connection.release_buffer(buffer))?;
    connection.flush()
}

fn imports_pass_the_limit_in_flight(fixture: &Fixture) -> Result {
    let mut connection = fixture.connect()?;
    for mebibytes in [30, 30, 30, 30, 200, 1, 49, 200] {
        connection.import_buffer(Native::create_memory(mebibytes << 20)?)?;
    }
    connection.flush()
}

fn waits_for_any_and_for_all_never_end_early(fixture: &Fixture) -> Result {
    let mut connection = fixture.connect()?;
    let (first, second) = (connection.create_semaphore()?, connection.create_semaphore()?);
    let (both, soon) = ([(&first).into(), (&second).into()], || Instant::now() + Duration::from_micros(10_500));
    let due = soon();
    expect_status(poll(&both, Some(due)), Status::TimedOut)?;
    assert!(Instant::now() >= due, "a timeout fired early");
    second.signal();
    assert_eq!(poll(&both, deadline())?, [false, true]);
    expect_status(wait_all(&both, Some(soon())), Status::TimedOut)?;
    first.signal();
    wait_all(&both, deadline())
}
