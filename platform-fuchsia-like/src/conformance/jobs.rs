//! Submission, semaphores, sharing and notifications.

use super::fixture::*;
use crate::{
    Access, Priority, Result, Status,
    client::{Job, Notification, poll},
    protocol::{MESSAGE_BYTES, MESSAGES_IN_FLIGHT},
};

super::cases! {
    inline_commands_run,
    a_contexts_jobs_run_in_order,
    a_job_waits_for_all_its_semaphores_and_resets_them,
    a_one_shot_import_is_never_reset,
    a_waiting_context_holds_up_no_other,
    a_released_context_finishes_its_jobs,
    credit_returns_as_jobs_end,
    connections_share_only_what_is_exported,
    a_notification_tells_a_short_buffer_its_size,
}

fn inline_commands_run(fixture: &Fixture) -> Result {
    let mut client = fixture.client()?;
    client.source.write(0, &b"eight by"[..])?;
    client.submit_inline(&fixture.workload.copy(SOURCE, TARGET, 8))?;
    client.finish()?;
    assert_eq!(word(&client.target)?.to_le_bytes(), *b"eight by");
    Ok(())
}

fn a_contexts_jobs_run_in_order(fixture: &Fixture) -> Result {
    let mut client = fixture.client()?;
    let (context, gate) = (client.context, client.create_semaphore()?);
    client.source.write(0, &7u64.to_le_bytes()[..])?;
    let (first, second) = (client.copy_job(SOURCE, TARGET + 8)?, client.copy_job(TARGET + 8, TARGET)?);
    client.execute(context, &first.waits(gate.id))?;
    client.submit(second)?;
    client.expect_unfinished()?;
    gate.signal();
    client.finish()?;
    assert_eq!(word(&client.target)?, 7);
    Ok(())
}

fn a_job_waits_for_all_its_semaphores_and_resets_them(fixture: &Fixture) -> Result {
    let mut client = fixture.client()?;
    let (first, second) = (client.create_semaphore()?, client.create_semaphore()?);
    client.submit(Job::default().waits(first.id).waits(second.id))?;
    first.signal();
    client.expect_unfinished()?;
    assert!(first.is_signalled(), "a semaphore was reset before its job could start");
    second.signal();
    client.finish()?;
    assert!(!first.is_signalled() && !second.is_signalled(), "a job left a semaphore signalled");
    Ok(())
}

fn a_one_shot_import_is_never_reset(fixture: &Fixture) -> Result {
    let mut client = fixture.client()?;
    let original = client.create_semaphore()?;
    let import = client.import_semaphore(original.export()?, true)?;
    original.signal();
    import.reset();
    client.submit(Job::default().waits(import.id))?;
    client.finish()?;
    assert!(original.is_signalled());
    Ok(())
}

fn a_waiting_context_holds_up_no_other(fixture: &Fixture) -> Result {
    let mut client = fixture.client()?;
    let (other, gate) = (client.create_context(Priority::Medium)?, client.create_semaphore()?);
    client.execute(other, &Job::default().waits(gate.id))?;
    client.expect_working()
}

fn a_released_context_finishes_its_jobs(fixture: &Fixture) -> Result {
    let mut client = fixture.client()?;
    let (context, gate) = (client.context, client.create_semaphore()?);
    client.source.write(0, &9u64.to_le_bytes()[..])?;
    let job = client.copy_job(SOURCE, TARGET)?;
    client.submit(job.waits(gate.id))?;
    client.release_context(context.id)?;
    client.release_semaphore(gate.id)?;
    client.flush()?;
    gate.signal();
    client.finish()?;
    assert_eq!(word(&client.target)?, 9);
    Ok(())
}

fn credit_returns_as_jobs_end(fixture: &Fixture) -> Result {
    let mut client = fixture.client()?;
    let context = client.context;
    (0..3 * MESSAGES_IN_FLIGHT).try_for_each(|_| client.execute(context, &Job::default()))?;
    client.expect_working()
}

fn connections_share_only_what_is_exported(fixture: &Fixture) -> Result {
    let (mut producer, mut consumer) = (fixture.client()?, fixture.client()?);
    let (shared, ready) = (consumer.import_buffer(producer.target.export()?)?, producer.done.export()?);
    let ready = consumer.import_semaphore(ready, true)?;
    consumer.map(UNMAPPED, shared.id, PAGE, Access::READ)?;
    let job = consumer.copy_job(UNMAPPED, TARGET)?;
    consumer.submit(job.waits(ready.id))?;
    consumer.expect_unfinished()?;
    producer.expect_working()?;
    consumer.finish()?;
    assert_eq!(word(&consumer.target)?, 1);

    let mut stranger = fixture.client()?;
    stranger.map(UNMAPPED, shared.id, PAGE, Access::READ)?;
    expect_status(stranger.flush(), Status::InvalidId)?;
    let mut stranger = fixture.client()?;
    stranger.submit_inline(&fixture.workload.copy(UNMAPPED, TARGET, 8))?;
    expect_status(stranger.finish(), Status::Faulted)?;
    assert_eq!(word(&stranger.target)?, 0);
    Ok(())
}

fn a_notification_tells_a_short_buffer_its_size(fixture: &Fixture) -> Result {
    let (mut client, mut buffer) = (fixture.client()?, vec![0; MESSAGE_BYTES]);
    assert_eq!(client.read_notification(&mut buffer)?, Notification::None);
    let idle = client.create_semaphore()?;
    client.submit_inline(&fixture.workload.notify())?;
    assert_eq!(poll(&[(&idle).into(), client.notifications().into()], deadline())?, [false, true]);
    let Notification::TooLong(size) = client.read_notification(&mut buffer[..1])? else { panic!("it fit one byte") };
    assert_eq!(client.read_notification(&mut buffer[..size])?, Notification::Read(size));
    Ok(())
}
