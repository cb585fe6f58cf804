//! A small device with two engines, which reaches memory only through its GPU address space.
//!
//! It fills, copies, spins and notifies. It can fault, hang, crash, be pre-empted, be reset and change its clock.

mod hardware;

pub use hardware::{Hardware, STEP};

use crate::{
    Priority, Result, conformance,
    msd::{self, Change, Client, Identity, MemoryPressure, Msd, Run},
    protocol::query::VENDOR_FIRST,
};
use std::{sync::Arc, thread, time::Duration};
use zerocopy::IntoBytes;

/// The query that gives the clock, in percent of full speed. It is 0 while the device sleeps.
pub const QUERY_CLOCK_PERCENT: u64 = VENDOR_FIRST;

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
        /// Keeps the engine busy until the byte at `source` is not zero.
        Await,
        /// Wedges the engine, which then answers nothing but a reset.
        Hang,
        /// Loses the context's state, as a back end does that crashes.
        Crash,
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

    /// Keeps the engine busy until the byte at `address` is not zero.
    pub fn await_byte(address: u64) -> Self {
        Self { source: address, operation: Operation::Await, ..Self::default() }
    }

    /// Wedges the engine.
    pub fn hang() -> Self {
        Self { operation: Operation::Hang, ..Self::default() }
    }

    /// Loses the context's state.
    pub fn crash() -> Self {
        Self { operation: Operation::Crash, ..Self::default() }
    }

    /// The command's bytes.
    pub fn to_vec(self) -> Vec<u8> {
        self.as_bytes().to_vec()
    }
}

/// The reference device's msd.
pub struct Reference(Arc<Hardware>);

impl Default for Reference {
    /// A device whose engines are threads.
    fn default() -> Self {
        let (reference, hardware) = Self::simulated();
        for engine in 0..reference.engines() {
            let hardware = hardware.clone();
            thread::spawn(move || hardware.run(engine));
        }
        reference
    }
}

impl Reference {
    /// A device that works only when its hardware is [stepped](Hardware::step), for a
    /// [`Simulation`](crate::driver::Simulation).
    pub fn simulated() -> (Self, Arc<Hardware>) {
        let hardware = Arc::<Hardware>::default();
        (Self(hardware.clone()), hardware)
    }
}

impl Drop for Reference {
    fn drop(&mut self) {
        self.0.switch_off();
    }
}

impl Msd for Reference {
    fn identity(&self) -> Identity {
        Identity { vendor: msd::MGPIPE_VENDOR, device: 1 }
    }

    fn query(&self, number: u64) -> Option<u64> {
        (number == QUERY_CLOCK_PERCENT).then(|| self.0.clock_percent())
    }

    fn dump_status(&self) -> String {
        format!(
            "reference device: clock {}%, {} bytes of scratch memory",
            self.0.clock_percent(),
            self.0.scratch_bytes()
        )
    }

    fn open(&self, client: Client) -> Result<Box<dyn msd::Connection>> {
        Ok(Box::new(Queue { client, hardware: self.0.clone() }))
    }

    fn report_load(&self, load: f32) {
        self.0.set_clock_percent(match load {
            0.0 => 0,
            ..0.05 => 50,
            _ => 100,
        });
    }

    fn report_memory_pressure(&self, pressure: MemoryPressure) {
        if pressure > MemoryPressure::Normal {
            self.0.free_scratch();
        }
    }

    fn engines(&self) -> usize {
        hardware::ENGINES
    }

    fn is_stuck(&self, engine: usize) -> bool {
        self.0.is_wedged(engine)
    }

    fn reset(&self, engine: usize) -> Result {
        self.0.reset(engine);
        Ok(())
    }
}

/// A client's way to the device. The device keeps nothing between jobs, so this is connection and context alike.
#[derive(Clone)]
struct Queue {
    client: Client,
    hardware: Arc<Hardware>,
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
        self.hardware.load(self.client.clone(), run);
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

    fn spin(&self, flag: u64) -> Option<Vec<u8>> {
        Some(Command::await_byte(flag).to_vec())
    }

    fn hang(&self) -> Option<Vec<u8>> {
        Some(Command::hang().to_vec())
    }
}
