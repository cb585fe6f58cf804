//! A bystander's latency on the reference device with the default settings: alone, and beside each kind of bad client.

use mgpipe_magma::{
    Priority, Result,
    client::{Connection, Context, Device, Semaphore, poll},
    driver::{Config, Driver, TIME_SLICE},
    reference::{Command, Reference},
};
use std::{
    thread,
    time::{Duration, Instant},
};

const JOB: Duration = Duration::from_millis(1);
const SAMPLES: usize = 300;

/// What a neighbour does until the driver stops.
type Neighbour = fn(Connection) -> Result;

fn run(connection: &mut Connection, context: Context, command: Command, done: &Semaphore) -> Result {
    done.reset();
    connection.execute_inline(context, &command.to_vec(), &[done.id])?;
    poll(&[done.into(), connection.notifications().into()], None)?;
    connection.error()
}

/// Submits jobs of 20 ms as fast as credit allows.
fn flood(mut connection: Connection) -> Result {
    let context = connection.create_context(Priority::Medium)?;
    loop {
        connection.execute_inline(context, &Command::spin(20 * JOB).to_vec(), &[])?;
    }
}

/// Submits a command that kills its context, and again on a new context as soon as it has.
fn offend(mut connection: Connection, command: Command) -> Result {
    let done = connection.create_semaphore()?;
    loop {
        let context = connection.create_context(Priority::Medium)?;
        let _killed = run(&mut connection, context, command, &done);
        connection.release_context(context.id)?;
    }
}

/// The time from each submission to its signal, in rising order. It fails if the bystander is ended.
fn latencies(neighbour: Neighbour) -> Result<Vec<Duration>> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("device");
    let _driver = Driver::start(Reference::default(), &path, Config::default())?;
    let device = Device::open(&path)?;
    let (theirs, mut connection) = (device.connect()?, device.connect()?);
    thread::spawn(move || neighbour(theirs));

    let (context, done) = (connection.create_context(Priority::Medium)?, connection.create_semaphore()?);
    let sample = |_| {
        // Out of step with the slices, so that jobs arrive at every point in one.
        thread::sleep(TIME_SLICE * 13 / 10);
        let submitted = Instant::now();
        run(&mut connection, context, Command::spin(JOB), &done).map(|()| submitted.elapsed())
    };
    let mut samples = (0..SAMPLES).map(sample).collect::<Result<Vec<_>>>()?;
    samples.sort();
    Ok(samples)
}

fn main() -> Result {
    println!("| a {JOB:?} job, {SAMPLES} times | median | 99th percentile | worst |\n|---|---|---|---|");
    let neighbours: [(&str, Neighbour); 5] = [
        ("alone", |_| Ok(())),
        ("beside a flooder", flood),
        ("beside an endless job", |connection| offend(connection, Command::spin(Duration::from_secs(3600)))),
        ("beside jobs that wedge the engine", |connection| offend(connection, Command::hang())),
        ("beside jobs that crash", |connection| offend(connection, Command::crash())),
    ];
    for (name, neighbour) in neighbours {
        let samples = latencies(neighbour)?;
        let [median, high, worst] = [50, 99, 100].map(|percent| samples[(SAMPLES * percent).div_ceil(100) - 1]);
        println!("| {name} | {median:.2?} | {high:.2?} | {worst:.2?} |");
    }
    Ok(())
}
