//! The device's engines behind one lock, and the two threads at them: one keeps time, and one takes interrupts.
//!
//! Whichever thread leaves an engine free with a job waiting starts that job, since waking another to do so would
//! cost more than most jobs take.

use super::{
    Clock, Config,
    engine::{Duty, Effects, Engine, Report},
    job::{Context, Job},
    load::LoadMeter,
    run::Run,
};
use crate::{Error, Status, contain, lock, msd::Msd};
use std::{
    sync::{
        Arc, Condvar, Mutex, PoisonError, Weak,
        atomic::Ordering::Relaxed,
        mpsc::{Receiver, Sender},
    },
    time::Duration,
};

/// How long the device thread rests after a panic of its own, lest it spin.
const PANIC_REST: Duration = Duration::from_millis(50);

/// What the completion thread takes.
pub(crate) enum Interrupt {
    Job(Arc<Job>, Report),
    DeviceLost(Error),
    Shutdown,
}

/// An msd's way to say that the whole device has failed. It never blocks.
#[derive(Clone, Debug)]
pub struct LossReporter(Sender<Interrupt>);

impl LossReporter {
    /// Kills every context as [`DeviceLost`](Status::DeviceLost), and has each engine [reset](Msd::reset). Connections
    /// stay, and may make new contexts. A reset that fails says so by its result, and not here.
    pub fn report(&self, reason: impl ToString) {
        let _ = self.0.send(Interrupt::DeviceLost(Status::DeviceLost.because(reason)));
    }
}

pub(crate) struct Supervisor {
    pub engines: usize,
    state: Mutex<State>,
    changed: Condvar,
    contexts: Mutex<Vec<Weak<Context>>>,
    interrupts: Sender<Interrupt>,
    clock: Arc<dyn Clock>,
}

struct State {
    engines: Vec<Engine>,
    meter: LoadMeter,
    /// When the device thread will next wake by itself.
    alarm: Option<Duration>,
    is_stopped: bool,
}

impl State {
    fn busy(&self, now: Duration) -> Duration {
        self.engines.iter().map(|engine| engine.busy(now)).sum()
    }

    fn deadline(&self) -> Option<Duration> {
        self.engines.iter().filter_map(Engine::deadline).chain(self.meter.deadline()).min()
    }
}

/// Makes a call whose panic must not end this thread, on which other clients depend.
fn survive<T>(what: &str, call: impl FnOnce() -> T) -> Option<T> {
    contain(what, call).inspect_err(|error| tracing::error!("{}", error.reason)).ok()
}

impl Supervisor {
    pub fn new(config: &Config, count: usize, interrupts: Sender<Interrupt>) -> Self {
        let engines = (0..count).map(|_| Engine::new(config)).collect();
        let state = Mutex::new(State { engines, meter: LoadMeter::default(), alarm: None, is_stopped: false });
        let (changed, contexts) = Default::default();
        Self { engines: count, state, changed, contexts, interrupts, clock: config.clock.clone() }
    }

    pub fn loss_reporter(&self) -> LossReporter {
        LossReporter(self.interrupts.clone())
    }

    pub fn enrol(&self, context: &Arc<Context>) {
        let mut contexts = lock(&self.contexts);
        if contexts.len() == contexts.capacity() {
            contexts.retain(|context| context.strong_count() > 0);
        }
        contexts.push(Arc::downgrade(context));
    }

    /// Those of every connection.
    pub fn contexts(&self) -> Vec<Arc<Context>> {
        lock(&self.contexts).iter().filter_map(Weak::upgrade).collect()
    }

    /// Takes a job whose semaphores have all been signalled.
    pub fn submit(self: &Arc<Self>, job: Arc<Job>) {
        self.update(|state, now, _| state.engines[job.context.engine].submit(job, now));
    }

    /// Ends the jobs of connections that have closed.
    pub fn cancel_dead(self: &Arc<Self>) {
        self.update(|state, now, effects| state.engines.iter_mut().for_each(|engine| engine.cancel_dead(now, effects)));
    }

    pub fn note_progress(&self, job: &Job, extra: Duration) {
        let mut state = lock(&self.state);
        let engine = &mut state.engines[job.context.engine];
        engine.charge(self.clock.now());
        engine.note_progress(job);
        job.context.extra_nanoseconds.store(extra.as_nanos().try_into().unwrap_or(u64::MAX), Relaxed);
        self.bring_alarm_forward(&mut state);
    }

    pub fn gpu_time(&self) -> Duration {
        let state = lock(&self.state);
        state.busy(self.clock.now())
    }

    pub fn stop(&self) {
        lock(&self.state).is_stopped = true;
        self.changed.notify_one();
        self.raise(Interrupt::Shutdown);
    }

    /// Makes a change under the lock, lets the engines move on, and then does what follows without the lock.
    fn update<T>(self: &Arc<Self>, change: impl FnOnce(&mut State, Duration, &mut Effects) -> T) -> T {
        let (mut effects, mut state) = (Effects::default(), lock(&self.state));
        // Under the lock, or a turn could end before a time at which another thread has seen it running.
        let now = self.clock.now();
        state.engines.iter_mut().for_each(|engine| engine.charge(now));
        let outcome = change(&mut state, now, &mut effects);
        if !state.is_stopped {
            state.engines.iter_mut().for_each(|engine| engine.advance(now, &mut effects));
        }
        if !effects.started.is_empty() {
            let busy = state.busy(now);
            state.meter.wake(now, busy);
        }
        self.bring_alarm_forward(&mut state);
        drop(state);

        effects.ended.iter().for_each(|job| job.end());
        for job in &effects.started {
            // A panic drops the run, which closes that connection alone.
            survive("`Context::execute`", || job.context.vendor.execute(Run::new(job.clone(), self.clone())));
        }
        for context in &effects.interrupted {
            survive("`Context::interrupt`", || context.vendor.interrupt());
        }
        survive("dropping a context", || drop(effects));
        outcome
    }

    fn bring_alarm_forward(&self, state: &mut State) {
        if let Some(due) = state.deadline().filter(|&due| state.alarm.is_none_or(|alarm| due < alarm)) {
            state.alarm = Some(due);
            self.changed.notify_one();
        }
    }

    /// Does one thing that the time calls for, and says whether there was one.
    pub fn tick(self: &Arc<Self>, msd: &dyn Msd) -> bool {
        let duty = |(index, engine): (usize, &mut Engine), now| Some((index, engine.take_duty(now)?));
        match self.update(|state, now, _| state.engines.iter_mut().enumerate().find_map(|engine| duty(engine, now))) {
            Some((index, Duty::AskIfStuck(job))) => {
                if survive("`Msd::is_stuck`", || msd.is_stuck(index)) == Some(true) {
                    self.update(|state, now, effects| state.engines[index].condemn(&job, now, effects));
                }
            }
            Some((index, Duty::Reset)) => self.reset(msd, index),
            None => {
                let Some(load) = self.sample_load() else { return false };
                survive("`Msd::report_load`", || msd.report_load(load));
            }
        }
        true
    }

    fn sample_load(&self) -> Option<f32> {
        let mut state = lock(&self.state);
        let now = self.clock.now();
        let busy = state.busy(now);
        state.meter.sample(now, busy)
    }

    fn reset(self: &Arc<Self>, msd: &dyn Msd, index: usize) {
        let outcome = contain("`Msd::reset`", || msd.reset(index)).flatten();
        match &outcome {
            Ok(()) => tracing::info!("reset engine {index}"),
            Err(error) => tracing::warn!("cannot reset engine {index}: {error}"),
        }
        if let Err(cause) = self.update(|state, now, effects| state.engines[index].end_reset(outcome, now, effects)) {
            self.lose_device(&cause);
        }
    }

    fn lose_device(self: &Arc<Self>, cause: &Error) {
        tracing::error!("the device is lost: {}", cause.reason);
        let contexts = self.contexts();
        self.update(|state, now, effects| {
            contexts.iter().for_each(|context| context.kill(cause.clone()));
            state.engines.iter_mut().for_each(|engine| engine.lose(now, effects));
        });
    }

    /// The device thread, which pre-empts jobs, kills those that hang, resets engines and reports the load.
    pub fn drive(self: &Arc<Self>, msd: &dyn Msd) {
        loop {
            if survive("the watchdog", || while self.tick(msd) {}).is_none() {
                std::thread::sleep(PANIC_REST);
            }
            let mut state = lock(&self.state);
            if state.is_stopped {
                return;
            }
            state.alarm = state.deadline();
            match state.alarm.map(|alarm| self.clock.real_time_until(alarm)) {
                Some(time) => drop(self.changed.wait_timeout(state, time).unwrap_or_else(PoisonError::into_inner)),
                None => drop(self.changed.wait(state).unwrap_or_else(PoisonError::into_inner)),
            }
        }
    }

    /// The completion thread.
    pub fn take_interrupts(self: &Arc<Self>, interrupts: Receiver<Interrupt>) {
        for interrupt in interrupts.iter().take_while(|interrupt| !matches!(interrupt, Interrupt::Shutdown)) {
            survive("taking an interrupt", || self.take_interrupt(interrupt));
        }
    }

    /// Has the completion thread act on an interrupt.
    pub fn raise(&self, interrupt: Interrupt) {
        // Nobody listens once the driver has stopped.
        let _ = self.interrupts.send(interrupt);
    }

    /// Acts on an interrupt. It leaves a client's semaphores to that client's own thread.
    pub fn take_interrupt(self: &Arc<Self>, interrupt: Interrupt) {
        match interrupt {
            Interrupt::Job(job, report) => self.update(|state, now, effects| {
                state.engines[job.context.engine].take_report(&job, report, now, effects)
            }),
            Interrupt::DeviceLost(cause) => self.lose_device(&cause),
            Interrupt::Shutdown => {}
        }
    }
}
