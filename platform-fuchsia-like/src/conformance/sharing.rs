//! What lets clients share a device: isolation, pre-emption and reset. None of it is timed.

use super::fixture::*;
use crate::{
    Access, PAGE_BYTES, Priority, Result, Status,
    client::{Device, Job},
    protocol::query,
};
use std::time::Instant;

super::cases! {
    an_address_means_each_clients_own_memory,
    every_engine_takes_jobs,
    a_running_job_yields_and_resumes_where_it_stopped,
    an_endless_job_kills_its_context_and_nothing_else,
    a_wedged_engine_is_reset,
}

/// A byte of the page at [`SOURCE`] that no copy touches.
const FLAG_OFFSET: u64 = 64;

/// Says which rule a failure breaks.
fn rule(rule: &str, outcome: Result) -> Result {
    outcome.map_err(|error| error.status.because(format!("{rule}: {}", error.reason)))
}

fn required(commands: Option<Vec<u8>>, method: &str) -> Result<Vec<u8>> {
    commands.ok_or_else(|| Status::Unsupported.because(format!("the suite needs `Workload::{method}`")))
}

fn an_address_means_each_clients_own_memory(fixture: &Fixture) -> Result {
    let (mut first, mut second) = (fixture.client()?, fixture.client()?);
    second.target.write(0, &100u64.to_le_bytes()[..])?;
    second.flush()?;
    for _ in 0..2 {
        rule("the device must isolate clients", first.expect_working().and_then(|()| second.expect_working()))?;
    }
    ensure([word(&first.target)?, word(&second.target)?] == [2, 102], "a job wrote to another client's memory")?;

    let secret = first.create_buffer(PAGE_BYTES)?;
    first.map(UNMAPPED, secret.id, PAGE, Access::READ | Access::WRITE)?;
    let job = first.copy_job(UNMAPPED, TARGET)?;
    first.submit(job).and_then(|()| first.finish())?;
    second.submit_inline(&fixture.workload.copy(SOURCE, UNMAPPED, 8))?;
    rule("the device must isolate clients", expect_status(second.finish(), Status::Faulted))?;
    ensure(word(&secret)? == 0, "a job that faulted wrote to another client's memory")?;
    rule("a fault must spare other clients", first.expect_working())
}

fn every_engine_takes_jobs(fixture: &Fixture) -> Result {
    let mut client = fixture.client()?;
    for engine in 0..Device::open(fixture.path)?.query(query::ENGINES)? {
        client.context = client.create_context_on(engine as u8, Priority::Medium)?;
        client.submit(Job::default()).and_then(|()| client.finish())?;
    }
    Ok(())
}

fn a_running_job_yields_and_resumes_where_it_stopped(fixture: &Fixture) -> Result {
    let spin = required(fixture.workload.spin(SOURCE + FLAG_OFFSET), "spin")?;
    let (mut bystander, mut hog) = (fixture.client()?, fixture.client()?);
    hog.source.write(0, &1u64.to_le_bytes()[..])?;
    let job = hog.copy_job(SOURCE, TARGET)?;
    let job = hog.append(job, &spin)?;
    let job = hog.append(job, &fixture.workload.copy(SOURCE, TARGET + 8, 8))?;
    hog.submit(job)?;
    let began = Instant::now();
    while word(&hog.target)? != 1 {
        ensure(began.elapsed() < fixture.patience, "the copy before a spin never showed")?;
        hog.error()?;
        hog.expect_unfinished()?;
    }

    // A job that began again would now copy this with its first command too.
    hog.source.write(0, &2u64.to_le_bytes()[..])?;
    let passed = (0..3).try_for_each(|_| bystander.expect_working()).and_then(|()| hog.expect_unfinished());
    hog.source.write(FLAG_OFFSET, &[1][..])?;
    rule("a job must yield to another client's, and go on later", passed.and_then(|()| hog.finish()))?;
    ensure([word(&hog.target)?, word_at(&hog.target, 8)?] == [1, 2], "a job must resume where it stopped")
}

/// Checks that `commands` are killed as hung, and that their connection and another client work on.
fn expect_recovery(fixture: &Fixture, commands: &[u8]) -> Result {
    let (mut bystander, mut client) = (fixture.client()?, fixture.client()?);
    let (doomed, sibling) = (client.context, client.create_context(Priority::Medium)?);
    bystander.expect_working()?;
    let job = client.append(Job::default().uses(TARGET), commands)?;
    client.submit(job)?;
    expect_status(fixture.outwait(&mut client), Status::Hung)?;
    expect_status(client.context_error(doomed), Status::Hung)?;
    ensure(!client.done.is_signalled(), "a job that was killed signalled its semaphore")?;
    bystander.expect_working()?;

    // The killed job no longer holds its memory.
    let target = client.target.id;
    client.unmap(TARGET)?;
    client.map(TARGET, target, PAGE, Access::READ | Access::WRITE)?;
    client.context = sibling;
    fixture.workload.greet(&mut client, sibling)?;
    client.expect_working()
}

fn an_endless_job_kills_its_context_and_nothing_else(fixture: &Fixture) -> Result {
    let spin = required(fixture.workload.spin(SOURCE + FLAG_OFFSET), "spin")?;
    rule("a cancelled job must stop, and harm no other", expect_recovery(fixture, &spin))
}

fn a_wedged_engine_is_reset(fixture: &Fixture) -> Result {
    let hang = required(fixture.workload.hang(), "hang")?;
    rule("a reset must free the engine, and harm no other context", expect_recovery(fixture, &hang))
}
