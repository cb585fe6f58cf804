//! A high-priority client's latency on the reference device: alone, and beside four clients that flood it.

use mgpipe_magma::{
    Priority, Result,
    client::{Device, poll},
    driver::{Config, Driver, Policy, Users},
    reference::{Command, Reference},
};
use std::{
    thread,
    time::{Duration, Instant},
};

const SLICE: Duration = Duration::from_millis(2);
const URGENT_JOB: Duration = Duration::from_micros(500);
/// Longer than a slice, so that only pre-emption can help.
const FLOOD_JOB: Duration = Duration::from_millis(3);
const SAMPLES: usize = 1000;
/// Under FIFO a job waits behind thousands of others, so sampling also ends after this long.
const LONGEST_RUN: Duration = Duration::from_secs(10);

/// Submits as fast as credit allows, until the driver stops.
fn flood(device: Device) -> Result {
    let mut connection = device.connect()?;
    let context = connection.create_context(Priority::Medium)?;
    loop {
        connection.execute_inline(context, &Command::spin(FLOOD_JOB).to_vec(), &[])?;
    }
}

/// The time from each submission to its signal, in rising order.
fn latencies(policy: Policy, flooders: usize) -> Result<Vec<Duration>> {
    let (folder, mut config) = (tempfile::tempdir()?, Config::default());
    (config.policy, config.trusted_users) = (policy, Users::All);
    let path = folder.path().join("device");
    let _driver = Driver::start(Reference::default(), &path, config)?;
    for _ in 0..flooders {
        let device = Device::open(&path)?;
        thread::spawn(|| flood(device));
    }
    thread::sleep(Duration::from_millis(300));

    let mut connection = Device::open(&path)?.connect()?;
    let (context, done) = (connection.create_context(Priority::High)?, connection.create_semaphore()?);
    let (began, mut samples) = (Instant::now(), Vec::new());
    while samples.len() < SAMPLES && began.elapsed() < LONGEST_RUN {
        let submitted = Instant::now();
        connection.execute_inline(context, &Command::spin(URGENT_JOB).to_vec(), &[done.id])?;
        poll(&[(&done).into()], None)?;
        samples.push(submitted.elapsed());
        done.reset();
        // Out of step with the slices, so that jobs arrive at every point in one.
        thread::sleep(SLICE * 13 / 10);
    }
    samples.sort();
    Ok(samples)
}

fn main() -> Result {
    println!("| a {URGENT_JOB:?} job at high priority | median | 99th percentile | samples |\n|---|---|---|---|");
    let mut alone = None;
    for (name, policy, flooders) in [
        ("alone", Policy::TimeSlice(SLICE), 0),
        ("four flooders, time slices", Policy::TimeSlice(SLICE), 4),
        ("four flooders, priority", Policy::Priority, 4),
        ("four flooders, FIFO", Policy::Fifo, 4),
    ] {
        let samples = latencies(policy, flooders)?;
        let percentile = |percent: usize| samples[samples.len() * percent / 100];
        println!("| {name} | {:.2?} | {:.2?} | {} |", percentile(50), percentile(99), samples.len());
        alone.get_or_insert(percentile(99));
    }
    println!("\nOne slice and 1.2 times the 99th percentile alone: {:.2?}", SLICE + alone.unwrap_or_default() * 6 / 5);
    Ok(())
}
