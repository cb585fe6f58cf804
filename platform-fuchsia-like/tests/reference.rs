//! The reference device: conformance, and what only it can show of hangs, pre-emption and power.

use mgpipe_magma::{
    Access, Priority, Result, Status,
    client::{Connection, Context, Device, Job, Semaphore, poll},
    conformance,
    driver::{Config, Driver, Policy, Users},
    msd::MemoryPressure,
    reference::{Command, QUERY_CLOCK_PERCENT, Reference, Workload},
};
use std::{
    os::unix::fs::PermissionsExt,
    time::{Duration, Instant},
};

const FOR_EVER: Duration = Duration::from_secs(86_400);

struct Bench {
    driver: Driver,
    device: Device,
    folder: tempfile::TempDir,
}

struct Submitted(Connection, Context, Semaphore);

impl Bench {
    fn start(configure: impl FnOnce(&mut Config)) -> Result<Self> {
        let (folder, mut config) = (tempfile::tempdir()?, Config::default());
        config.trusted_users = Users::All;
        config.job_timeout = FOR_EVER;
        configure(&mut config);
        let path = folder.path().join("a device");
        Ok(Self { driver: Driver::start(Reference::default(), &path, config)?, device: Device::open(&path)?, folder })
    }

    fn submit(&self, priority: Priority, commands: &[Command]) -> Result<Submitted> {
        let mut connection = self.device.connect()?;
        let (context, done) = (connection.create_context(priority)?, connection.create_semaphore()?);
        let bytes: Vec<_> = commands.iter().flat_map(|command| command.to_vec()).collect();
        connection.execute_inline(context, &bytes, &[done.id])?;
        Ok(Submitted(connection, context, done))
    }

    /// Submits a job that never ends, and waits until it has the device.
    fn hog(&self, priority: Priority) -> Result<Submitted> {
        self.hog_with(priority, Command::spin(FOR_EVER))
    }

    fn hog_with(&self, priority: Priority, endless: Command) -> Result<Submitted> {
        let mut hog = self.submit(priority, &[Command::notify(0), endless])?;
        poll(&[hog.0.notifications().into()], deadline())?;
        hog.0.read_notification(&mut [0; 8])?;
        Ok(hog)
    }
}

impl Submitted {
    fn finish(&mut self) -> Result {
        poll(&[(&self.2).into(), self.0.notifications().into()], deadline())?;
        self.0.error()
    }
}

fn deadline() -> Option<Instant> {
    Some(Instant::now() + Duration::from_secs(60))
}

fn eventually(mut holds: impl FnMut() -> Result<bool>) -> Result {
    let deadline = deadline();
    while !holds()? {
        assert!(Some(Instant::now()) < deadline, "it never happened");
        std::thread::sleep(Duration::from_millis(5));
    }
    Ok(())
}

#[test]
fn it_conforms() {
    conformance::check(Reference::default(), &Workload);
}

#[test]
fn a_hung_job_wakes_its_client_once_and_leaves_the_connection_open() -> Result {
    let bench = Bench::start(|_| {})?;
    let mut hung = bench.hog_with(Priority::Medium, Command::hang())?;
    // It is found stuck once another job wants its engine.
    let mut bystander = bench.submit(Priority::Medium, &[])?;
    eventually(|| {
        bystander.0.execute(bystander.1, &Job::default())?;
        Ok(poll(&[hung.0.notifications().into()], Some(Instant::now())).is_ok())
    })?;
    bystander.finish()?;
    assert_eq!(hung.finish().unwrap_err().status, Status::Hung);

    let Submitted(connection, context, done) = &mut hung;
    assert_eq!(connection.execute(*context, &Job::default()).unwrap_err().status, Status::Hung);
    connection.release_context(context.id)?;
    *context = connection.create_context(Priority::Medium)?;
    connection.execute_inline(*context, &Command::spin(Duration::from_millis(5)).to_vec(), &[done.id])?;
    hung.finish()?;
    assert!(hung.2.is_signalled());
    Ok(())
}

#[test]
fn closing_a_connection_stops_its_running_job() -> Result {
    let bench = Bench::start(|config| config.policy = Policy::Fifo)?;
    let (hog, mut next) = (bench.hog(Priority::Medium)?, bench.submit(Priority::Medium, &[])?);
    drop(hog);
    next.finish()
}

#[test]
fn a_full_eventfd_that_blocks_holds_up_nobody_who_imports_it() -> Result {
    let bench = Bench::start(|_| {})?;
    let event = rustix::event::eventfd(0, rustix::event::EventfdFlags::CLOEXEC).unwrap();
    rustix::io::write(&event, &(u64::MAX - 1).to_ne_bytes()).unwrap();
    let mut client = bench.submit(Priority::Medium, &[])?;
    client.finish()?;
    let Submitted(connection, context, done) = &mut client;
    let full = connection.import_semaphore(event, false)?;
    done.reset();
    connection.execute(*context, &Job::default().signals(full.id))?;
    // The second reset finds the counter empty.
    connection.execute(*context, &Job::default().waits(full.id).waits(full.id).signals(done.id))?;
    client.finish()
}

#[test]
fn time_slices_let_every_priority_past_an_endless_job() -> Result {
    let bench = Bench::start(|config| config.policy = Policy::TimeSlice(Duration::from_millis(1)))?;
    let mut hog = bench.hog(Priority::High)?;
    for priority in [Priority::Realtime, Priority::High, Priority::Low] {
        bench.submit(priority, &[Command::spin(Duration::from_millis(2))])?.finish()?;
    }
    assert!(!hog.2.is_signalled());
    hog.0.flush()
}

#[test]
fn a_preempted_job_resumes_where_it_stopped() -> Result {
    const HALF: u64 = 32 << 20;
    let bench = Bench::start(|config| config.policy = Policy::TimeSlice(Duration::from_micros(500)))?;
    let (_hog, mut client) = (bench.hog(Priority::Medium)?, bench.submit(Priority::Medium, &[])?);
    client.finish()?;
    let Submitted(connection, context, done) = &mut client;
    let buffer = connection.create_buffer(2 * HALF)?;
    connection.map(0, buffer.id, 0..2 * HALF, Access::READ | Access::WRITE)?;
    // Running any of these twice, or out of order, leaves other bytes.
    let commands = [Command::fill(0, HALF, 1), Command::copy(0, HALF, HALF), Command::fill(0, HALF, 2)];
    done.reset();
    connection.execute_inline(*context, &commands.map(Command::to_vec).concat(), &[done.id])?;
    client.finish()?;
    assert!(buffer.bytes(0, 2 * HALF)?.to_vec() == [vec![2; HALF as usize], vec![1; HALF as usize]].concat());
    Ok(())
}

#[test]
fn the_clock_follows_the_load_and_memory_follows_the_pressure() -> Result {
    let mut bench = Bench::start(|_| {})?;
    assert_eq!(bench.device.query(QUERY_CLOCK_PERCENT)?, 0);
    let hog = bench.hog(Priority::Low)?;
    eventually(|| Ok(bench.device.query(QUERY_CLOCK_PERCENT)? == 100))?;
    drop(hog);
    eventually(|| Ok(bench.device.query(QUERY_CLOCK_PERCENT)? == 0))?;

    assert!(bench.submit(Priority::Low, &[Command::fill(0, 4096, 1)])?.finish().is_err());
    assert!(bench.device.status()?.text.contains(" 4096 bytes"));
    bench.driver.report_memory_pressure(MemoryPressure::Warning);
    assert!(bench.device.status()?.text.contains(" 0 bytes"));
    Ok(())
}

#[test]
fn a_path_is_private_and_is_replaced_only_when_stale() -> Result {
    let Bench { driver, device, folder } = Bench::start(|_| {})?;
    let (path, stale) = (folder.path().join("a device"), folder.path().join("stale"));
    assert_eq!(path.metadata()?.permissions().mode() & 0o777, 0o600);
    assert!(Driver::start(Reference::default(), &path, Config::default()).is_err());
    drop(std::os::unix::net::UnixListener::bind(&stale)?);
    let _second = Driver::start(Reference::default(), &stale, Config::default())?;

    let mut connection = device.connect()?;
    drop(driver);
    assert_eq!(connection.flush(), Err(Status::ConnectionLost.because("the system driver has stopped")));
    assert_eq!(Device::enumerate(folder.path())?, [stale]);
    Ok(())
}
