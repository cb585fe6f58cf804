//! What stands in for the reference device's silicon.

use super::{Command, Operation};
use crate::{
    Result, Status, lock,
    msd::{Client, Run},
};
use std::{
    sync::{
        Condvar, Mutex, PoisonError,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
    thread,
    time::{Duration, Instant},
};
use zerocopy::{IntoBytes, TryFromBytes};

pub(super) const ENGINES: usize = 2;
/// The longest that an engine spins between looks at whether to stop.
pub const STEP: Duration = Duration::from_micros(100);
/// Bytes moved between those looks.
const STEP_BYTES: u64 = 64 << 10;
/// A resume point holds the command's index above this many bits of its progress.
const PROGRESS_BITS: u32 = 40;

/// The engines, and the clock that they share.
#[derive(Default)]
pub struct Hardware {
    engines: [Engine; ENGINES],
    clock_percent: AtomicU64,
    /// The device's own memory, through which fills and copies pass.
    scratch: Mutex<Vec<u8>>,
    is_off: AtomicBool,
}

#[derive(Default)]
struct Engine {
    /// Locked for each step, so that nothing touches memory once a reset has emptied it.
    turn: Mutex<Option<Turn>>,
    loaded: Condvar,
    is_wedged: AtomicBool,
}

struct Turn {
    client: Client,
    run: Run,
    /// The command under way, and how much of it is done.
    index: u64,
    done: u64,
}

/// Lets about this much time pass, and says how much did.
type Delay = fn(Duration) -> Duration;

fn sleep(time: Duration) -> Duration {
    let began = Instant::now();
    thread::sleep(time);
    began.elapsed()
}

/// A private copy of the job's command at `index`, if it has that many.
fn fetch(run: &Run, index: u64) -> Result<Option<Command>> {
    const SIZE: usize = size_of::<Command>();
    let (mut skipped, mut copy) = (index as usize, [0; SIZE]);
    for buffer in run.commands() {
        if let Some(rest) = skipped.checked_sub(buffer.len().div_ceil(SIZE)) {
            skipped = rest;
            continue;
        }
        let command = buffer.get(skipped * SIZE..(skipped + 1) * SIZE).and_then(|bytes| {
            bytes.copy_to(&mut copy);
            Command::try_read_from_bytes(&copy).ok()
        });
        let fits = |command: &Command| index < 1 << (64 - PROGRESS_BITS) && command.amount < 1 << PROGRESS_BITS;
        return command
            .filter(fits)
            .map(Some)
            .ok_or_else(|| Status::Faulted.because(format!("command {index} is not valid")));
    }
    Ok(None)
}

impl Hardware {
    /// Has each engine do one step, which stands for a [`STEP`] of time but takes none.
    pub fn step(&self) {
        self.engines.iter().for_each(|engine| self.step_engine(engine, &mut lock(&engine.turn), |time| time));
    }

    /// An engine's thread.
    pub(super) fn run(&self, engine: usize) {
        let engine = &self.engines[engine];
        let is_idle =
            |turn: &mut Option<Turn>| (turn.is_none() || engine.is_wedged.load(Relaxed)) && !self.is_off.load(Relaxed);
        while !self.is_off.load(Relaxed) {
            let mut turn =
                engine.loaded.wait_while(lock(&engine.turn), is_idle).unwrap_or_else(PoisonError::into_inner);
            self.step_engine(engine, &mut turn, sleep);
        }
    }

    pub(super) fn load(&self, client: Client, run: Run) {
        let _ = self.clock_percent.compare_exchange(0, 100, Relaxed, Relaxed);
        let (engine, point) = (&self.engines[run.engine()], run.resume_point());
        *lock(&engine.turn) =
            Some(Turn { client, run, index: point >> PROGRESS_BITS, done: point % (1 << PROGRESS_BITS) });
        engine.loaded.notify_one();
    }

    pub(super) fn is_wedged(&self, engine: usize) -> bool {
        self.engines[engine].is_wedged.load(Relaxed)
    }

    pub(super) fn reset(&self, engine: usize) {
        let mut turn = lock(&self.engines[engine].turn);
        *turn = None;
        self.engines[engine].is_wedged.store(false, Relaxed);
    }

    pub(super) fn switch_off(&self) {
        self.is_off.store(true, Relaxed);
        for (index, engine) in self.engines.iter().enumerate() {
            self.reset(index);
            engine.loaded.notify_one();
        }
    }

    pub(super) fn clock_percent(&self) -> u64 {
        self.clock_percent.load(Relaxed)
    }

    pub(super) fn set_clock_percent(&self, percent: u64) {
        self.clock_percent.store(percent, Relaxed);
    }

    pub(super) fn scratch_bytes(&self) -> usize {
        lock(&self.scratch).capacity()
    }

    pub(super) fn free_scratch(&self) {
        *lock(&self.scratch) = Vec::new();
    }

    /// The step comes before the look at whether to stop, so that every turn gets something done.
    fn step_engine(&self, engine: &Engine, slot: &mut Option<Turn>, delay: Delay) {
        let Some(mut turn) = slot.take_if(|_| !engine.is_wedged.load(Relaxed)) else { return };
        match self.advance(engine, &mut turn, delay) {
            Ok(true) if engine.is_wedged.load(Relaxed) || !turn.run.should_stop() => *slot = Some(turn),
            Ok(true) => turn.run.preempt(turn.index << PROGRESS_BITS | turn.done),
            outcome => turn.run.finish(outcome.map(drop)),
        }
    }

    /// Does a little more of a job, and says whether any is left.
    fn advance(&self, engine: &Engine, turn: &mut Turn, delay: Delay) -> Result<bool> {
        let Some(command) = fetch(&turn.run, turn.index)? else { return Ok(false) };
        let (memory, left) = (&turn.client.address_space, command.amount.saturating_sub(turn.done));
        turn.done += match command.operation {
            Operation::Fill | Operation::Copy => {
                let mut scratch = lock(&self.scratch);
                scratch.clear();
                scratch.resize(left.min(STEP_BYTES) as usize, command.source as u8);
                if command.operation == Operation::Copy {
                    memory.read(command.source.saturating_add(turn.done), &mut scratch)?;
                }
                memory.write(command.target.saturating_add(turn.done), &scratch)?;
                scratch.len() as u64
            }
            Operation::Spin => {
                let percent = self.clock_percent().max(1);
                let passed = delay(STEP.min(Duration::from_micros((left * 100).div_ceil(percent))));
                passed.as_micros() as u64 * percent / 100
            }
            Operation::Notify => {
                turn.client.notifier.send(command.source.as_bytes());
                left
            }
            Operation::Await => {
                let mut flag = [0];
                memory.read(command.source, &mut flag)?;
                if flag == [0] {
                    delay(STEP);
                    return Ok(true);
                }
                left
            }
            Operation::Hang => {
                engine.is_wedged.store(true, Relaxed);
                return Ok(true);
            }
            Operation::Crash => return Err(Status::DeviceLost.because("the engine crashed")),
        };
        if turn.done >= command.amount {
            (turn.index, turn.done) = (turn.index + 1, 0);
        }
        Ok(fetch(&turn.run, turn.index)?.is_some())
    }
}
