//! An msd with one flaw for each rule of sharing. The conformance suite must pass it whole, and fail it with any flaw.

use mgpipe_magma::{
    Priority, Result, Status, conformance,
    msd::{AddressSpace, Change, Client, Connection, Context, Identity, LossReporter, MemoryPressure, Msd, Run},
    reference::{Command, Operation, Workload},
};
use std::{
    sync::{
        Arc, Mutex, OnceLock,
        atomic::{AtomicBool, Ordering::SeqCst},
        mpsc::{Sender, channel},
    },
    thread,
    time::Duration,
};
use zerocopy::TryFromBytes;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Flaw {
    None,
    /// It stops only a job that is cancelled.
    NeverYields,
    /// It takes a request to yield for a hang.
    KillsOnYield,
    /// It starts a pre-empted job again.
    ForgetsResumePoint,
    /// It neither stops a cancelled job nor resets it.
    IgnoresCancellation,
    HasNoReset,
    /// Its reset succeeds, and does nothing.
    PretendsToReset,
    /// Its reset takes every client's state.
    ResetLosesDevice,
    /// It runs every job in the address space of the newest client.
    OneAddressSpace,
    /// What a client has not mapped, it finds in another's address space.
    ReachesOtherClients,
    /// One client's fault takes every client's state.
    FaultLosesDevice,
}

/// One engine, which takes the reference device's commands.
struct Hardware {
    flaw: Flaw,
    address_spaces: Mutex<Vec<Arc<AddressSpace>>>,
    losses: OnceLock<LossReporter>,
    is_busy: Mutex<()>,
    is_resetting: AtomicBool,
}

impl Hardware {
    fn run(&self, own: &AddressSpace, run: &Run) -> Result<Option<u64>> {
        let mut spaces = self.address_spaces.lock().unwrap().clone();
        let newest = spaces.pop().unwrap();
        let memory = if self.flaw == Flaw::OneAddressSpace { &newest } else { own };
        let first = if self.flaw == Flaw::ForgetsResumePoint { 0 } else { run.resume_point() };
        // The suite puts each command in a buffer of its own.
        for (index, buffer) in (0..).zip(run.commands()).skip(first as usize) {
            let command = Command::try_read_from_bytes(&buffer.to_vec()).unwrap();
            let mut bytes = vec![0; command.amount.max(1) as usize];
            if command.operation == Operation::Copy {
                memory.read(command.source, &mut bytes)?;
                memory.write(command.target, &bytes).or_else(|fault| match self.flaw {
                    Flaw::ReachesOtherClients => spaces[0].write(command.target, &bytes),
                    _ => Err(fault),
                })?;
                continue;
            }
            while command.operation == Operation::Hang
                || memory.read(command.source, &mut bytes).map(|()| bytes == [0])?
            {
                let stops = match self.flaw {
                    _ if command.operation == Operation::Hang => false,
                    Flaw::NeverYields => run.is_cancelled(),
                    Flaw::KillsOnYield if run.should_yield() => return Err(Status::Hung.because("it was told to stop")),
                    Flaw::IgnoresCancellation => run.should_yield(),
                    _ => run.should_stop(),
                };
                if stops || self.is_resetting.load(SeqCst) {
                    return Ok(Some(index));
                }
                thread::sleep(Duration::from_millis(1));
            }
        }
        Ok(None)
    }

    fn lose_device_if(&self, flaw: Flaw) {
        if self.flaw == flaw {
            self.losses.get().unwrap().report("it starts afresh");
        }
    }
}

struct Device {
    hardware: Arc<Hardware>,
    jobs: Sender<(Client, Run)>,
    has_reset: AtomicBool,
}

impl Device {
    fn new(flaw: Flaw) -> Self {
        let (address_spaces, losses, is_busy, is_resetting) = Default::default();
        let hardware = Arc::new(Hardware { flaw, address_spaces, losses, is_busy, is_resetting });
        let (engine, (jobs, queue)) = (hardware.clone(), channel::<(Client, Run)>());
        thread::spawn(move || {
            for (client, run) in queue {
                let _busy = engine.is_busy.lock();
                match engine.run(&client.address_space, &run) {
                    Ok(Some(point)) => run.preempt(point),
                    Ok(None) => run.finish(Ok(())),
                    Err(cause) => {
                        run.finish(Err(cause));
                        engine.lose_device_if(Flaw::FaultLosesDevice);
                    }
                }
            }
        });
        Self { hardware, jobs, has_reset: false.into() }
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        self.hardware.is_resetting.store(true, SeqCst);
    }
}

impl Msd for Device {
    fn identity(&self) -> Identity {
        Identity { vendor: 1, device: 1 }
    }
    fn query(&self, _: u64) -> Option<u64> {
        None
    }
    fn dump_status(&self) -> String {
        format!("{:?}", self.hardware.flaw)
    }
    fn open(&self, client: Client) -> Result<Box<dyn Connection>> {
        self.hardware.address_spaces.lock().unwrap().push(client.address_space.clone());
        Ok(Box::new(Queue(client, self.jobs.clone())))
    }
    fn report_load(&self, _: f32) {}
    fn report_memory_pressure(&self, _: MemoryPressure) {}
    fn start(&self, losses: LossReporter) {
        self.hardware.losses.get_or_init(|| losses);
    }
    fn reset(&self, _: usize) -> Result {
        match self.hardware.flaw {
            Flaw::HasNoReset => return Err(Status::Unsupported.because("there is no reset")),
            Flaw::PretendsToReset | Flaw::IgnoresCancellation => return Ok(()),
            _ if !self.has_reset.swap(true, SeqCst) => self.hardware.lose_device_if(Flaw::ResetLosesDevice),
            _ => {}
        }
        self.hardware.is_resetting.store(true, SeqCst);
        drop(self.hardware.is_busy.lock());
        self.hardware.is_resetting.store(false, SeqCst);
        Ok(())
    }
}

#[derive(Clone)]
struct Queue(Client, Sender<(Client, Run)>);

impl Connection for Queue {
    fn create_context(&mut self, _: Priority) -> Result<Box<dyn Context>> {
        Ok(Box::new(self.clone()))
    }
    fn apply(&mut self, _: Change<'_>) -> Result {
        Ok(())
    }
}

impl Context for Queue {
    fn execute(&self, run: Run) {
        let _ = self.1.send((self.0.clone(), run));
    }
}

/// A flaw that wedges the device fails its case however long that waits, so it need not wait long.
fn expect_caught(case: &str, flaws: &[Flaw]) {
    conformance::check_case(Device::new(Flaw::None), &Workload, case, Duration::from_secs(60)).unwrap();
    for &flaw in flaws {
        let outcome = conformance::check_case(Device::new(flaw), &Workload, case, Duration::from_secs(2));
        println!("{flaw:?}: {}", outcome.expect_err(&format!("{flaw:?} passed {case}")));
    }
}

#[test]
fn an_msd_that_cannot_preempt_fails() {
    let flaws = [Flaw::NeverYields, Flaw::KillsOnYield, Flaw::ForgetsResumePoint];
    expect_caught("a_running_job_yields_and_resumes_where_it_stopped", &flaws);
}

#[test]
fn an_msd_that_cannot_cancel_fails() {
    expect_caught("an_endless_job_kills_its_context_and_nothing_else", &[Flaw::IgnoresCancellation]);
}

#[test]
fn an_msd_that_cannot_reset_fails() {
    expect_caught("a_wedged_engine_is_reset", &[Flaw::HasNoReset, Flaw::PretendsToReset, Flaw::ResetLosesDevice]);
}

#[test]
fn an_msd_that_cannot_isolate_fails() {
    let flaws = [Flaw::OneAddressSpace, Flaw::ReachesOtherClients, Flaw::FaultLosesDevice];
    expect_caught("an_address_means_each_clients_own_memory", &flaws);
}

#[test]
fn a_workload_that_cannot_spin_or_hang_fails() {
    struct Meek;
    impl conformance::Workload for Meek {
        fn copy(&self, source: u64, target: u64, length: u64) -> Vec<u8> {
            Workload.copy(source, target, length)
        }
        fn notify(&self) -> Vec<u8> {
            Workload.notify()
        }
    }
    for case in ["a_running_job_yields_and_resumes_where_it_stopped", "a_wedged_engine_is_reset"] {
        let error = conformance::check_case(Device::new(Flaw::None), &Meek, case, Duration::ZERO).unwrap_err();
        assert!(error.reason.contains("the suite needs `Workload::"), "{error}");
    }
}
