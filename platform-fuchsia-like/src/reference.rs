//! A small device, simulated by one thread, that reaches memory only through its GPU address space.
//!
//! It fills, copies, spins and notifies. It can fault, hang, be pre-empted, and change its clock.

use crate::{
    Priority, Result, Status, conformance, lock,
    msd::{self, Change, Client, Identity, MemoryPressure, Msd, Run},
    protocol::query::VENDOR_FIRST,
};
use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicU32, Ordering::Relaxed},
        mpsc,
    },
    thread,
    time::Duration,
};
use zerocopy::{IntoBytes, TryFromBytes};

/// The query that gives the clock, in percent of full speed. It is 0 while the device sleeps.
pub const QUERY_CLOCK_PERCENT: u64 = VENDOR_FIRST;

/// Bytes moved between looks at whether to stop.
const STEP_BYTES: u64 = 64 << 10;
/// Microseconds spun between looks at whether to stop.
const STEP_MICROSECONDS: u64 = 100;
/// A resume point holds the command's index above this many bits of its progress.
const PROGRESS_BITS: u32 = 40;

mgpipe_core::choice! {
    /// What a [`Command`] does.
    pub enum Operation {
        /// Sets `amount` bytes at `target` to the low byte of `source`.
        Fill,
        /// Copies `amount` bytes from `source` to `target`.
        Copy,
        /// Keeps the device busy for `amount` microseconds, at full speed.
        Spin,
        /// Sends `source` to the client as a notification.
        Notify,
    }
}

mgpipe_core::record! {
    /// One command. A command buffer is an array of them.
    pub struct Command { target: u64, source: u64, amount: u64, operation: Operation, reserved: mgpipe_core::field::Reserved<7> }
}

impl Command {
    /// Sets `length` bytes at `address` to `value`.
    pub fn fill(address: u64, length: u64, value: u8) -> Self {
        Self { target: address, source: value.into(), amount: length, ..Self::default() }
    }

    /// Copies `length` bytes.
    pub fn copy(source: u64, target: u64, length: u64) -> Self {
        Self { target, source, amount: length, operation: Operation::Copy, ..Self::default() }
    }

    /// Keeps the device busy.
    pub fn spin(time: Duration) -> Self {
        Self { amount: time.as_micros() as u64, operation: Operation::Spin, ..Self::default() }
    }

    /// Sends eight bytes to the client.
    pub fn notify(value: u64) -> Self {
        Self { source: value, operation: Operation::Notify, ..Self::default() }
    }

    /// The command's bytes.
    pub fn to_vec(self) -> Vec<u8> {
        self.as_bytes().to_vec()
    }
}

/// The reference device.
#[derive(Debug)]
pub struct Reference {
    /// The thread ends when the last sender is dropped.
    jobs: mpsc::Sender<(Client, Run)>,
    hardware: Arc<Hardware>,
}

#[derive(Debug, Default)]
struct Hardware {
    clock_percent: AtomicU32,
    /// The device's own memory, through which fills and copies pass.
    scratch: Mutex<Vec<u8>>,
}

impl Default for Reference {
    fn default() -> Self {
        let (hardware, (jobs, queue)) = (Arc::<Hardware>::default(), mpsc::channel::<(Client, Run)>());
        let device = hardware.clone();
        thread::spawn(move || {
            for (client, run) in queue {
                match device.run(&client, &run) {
                    Ok(Some(resume_point)) => run.preempt(resume_point),
                    outcome => run.finish(outcome.map(drop)),
                }
            }
        });
        Self { jobs, hardware }
    }
}

impl Hardware {
    /// Runs a job to its end, or gives the point at which it was stopped.
    fn run(&self, client: &Client, run: &Run) -> Result<Option<u64>> {
        let _ = self.clock_percent.compare_exchange(0, 100, Relaxed, Relaxed);
        let (first, mut done) = (run.resume_point() >> PROGRESS_BITS, run.resume_point() % (1 << PROGRESS_BITS));
        let size = size_of::<Command>();
        let slots =
            run.commands().flat_map(|buffer| (0..buffer.len()).step_by(size).map(move |at| buffer.get(at..at + size)));
        for (index, slot) in (0u64..).zip(slots).skip(first as usize) {
            let bad = || Status::Faulted.because(format!("command {index} is not valid"));
            let mut copy = [0; size_of::<Command>()];
            slot.filter(|_| index < 1 << (64 - PROGRESS_BITS)).ok_or_else(bad)?.copy_to(&mut copy);
            let command =
                Command::try_read_from_bytes(&copy).ok().filter(|command| command.amount < 1 << PROGRESS_BITS);
            let command = command.ok_or_else(bad)?;
            loop {
                if run.should_stop() {
                    return Ok(Some(index << PROGRESS_BITS | done));
                }
                done += self.step(client, &command, done)?;
                if done >= command.amount {
                    break;
                }
            }
            done = 0;
        }
        Ok(None)
    }

    /// Does a little more of a command, and says how much.
    fn step(&self, client: &Client, command: &Command, done: u64) -> Result<u64> {
        let left = command.amount.saturating_sub(done);
        match command.operation {
            Operation::Fill | Operation::Copy => {
                let mut scratch = lock(&self.scratch);
                scratch.clear();
                scratch.resize(left.min(STEP_BYTES) as usize, command.source as u8);
                if command.operation == Operation::Copy {
                    client.address_space.read(command.source.saturating_add(done), &mut scratch)?;
                }
                client.address_space.write(command.target.saturating_add(done), &scratch)?;
                Ok(scratch.len() as u64)
            }
            Operation::Spin => {
                let (began, percent) = (std::time::Instant::now(), u64::from(self.clock_percent.load(Relaxed).max(1)));
                thread::sleep(Duration::from_micros(left.min(STEP_MICROSECONDS) * 100 / percent));
                Ok((began.elapsed().as_micros() as u64 * percent / 100).min(left))
            }
            Operation::Notify => {
                client.notifier.send(command.source.as_bytes());
                Ok(left)
            }
        }
    }
}

impl Msd for Reference {
    fn identity(&self) -> Identity {
        Identity { vendor: msd::MGPIPE_VENDOR, device: 1 }
    }

    fn query(&self, number: u64) -> Option<u64> {
        (number == QUERY_CLOCK_PERCENT).then(|| self.hardware.clock_percent.load(Relaxed).into())
    }

    fn dump_status(&self) -> String {
        let (percent, bytes) = (self.hardware.clock_percent.load(Relaxed), lock(&self.hardware.scratch).capacity());
        format!("reference device: clock {percent}%, {bytes} bytes of scratch memory")
    }

    fn open(&self, client: Client) -> Result<Box<dyn msd::Connection>> {
        Ok(Box::new(Queue { client, jobs: self.jobs.clone() }))
    }

    fn report_load(&self, load: f32) {
        let percent = match load {
            0.0 => 0,
            ..0.05 => 50,
            _ => 100,
        };
        self.hardware.clock_percent.store(percent, Relaxed);
    }

    fn report_memory_pressure(&self, pressure: MemoryPressure) {
        if pressure > MemoryPressure::Normal {
            *lock(&self.hardware.scratch) = Vec::new();
        }
    }
}

/// A client's way to the device. The device keeps nothing between jobs, so this is connection and context alike.
#[derive(Clone)]
struct Queue {
    client: Client,
    jobs: mpsc::Sender<(Client, Run)>,
}

impl msd::Connection for Queue {
    fn create_context(&mut self, _: Priority) -> Result<Box<dyn msd::Context>> {
        Ok(Box::new(self.clone()))
    }

    /// The device walks the driver's own address space, so it has no tables to keep.
    fn apply(&mut self, _: Change<'_>) -> Result {
        Ok(())
    }
}

impl msd::Context for Queue {
    fn execute(&self, run: Run) {
        // If the thread has gone, the run is dropped here, which is a fault.
        let _ = self.jobs.send((self.client.clone(), run));
    }
}

/// The reference device's commands, for the conformance suite.
#[derive(Clone, Copy, Debug)]
pub struct Workload;

impl conformance::Workload for Workload {
    fn copy(&self, source: u64, target: u64, length: u64) -> Vec<u8> {
        Command::copy(source, target, length).to_vec()
    }

    fn notify(&self) -> Vec<u8> {
        Command::notify(1).to_vec()
    }
}
