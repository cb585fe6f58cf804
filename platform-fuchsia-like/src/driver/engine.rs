//! The two threads at the device: one starts and stops jobs, and one takes their completions.

use super::{
    Clock, Config,
    job::{Interrupt, Job, Run},
    load::LoadMeter,
    scheduler::Scheduler,
};
use crate::{Status, lock, msd::Msd};
use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc, Condvar, Mutex, MutexGuard, PoisonError,
        atomic::Ordering::{Relaxed, Release},
        mpsc::{Receiver, Sender},
    },
    time::Duration,
};

pub(crate) struct Engine {
    state: Mutex<State>,
    changed: Condvar,
    interrupts: Sender<Interrupt>,
    clock: Arc<dyn Clock>,
    job_timeout: Duration,
}

struct State {
    scheduler: Scheduler<Arc<Job>>,
    /// Device time of the turns that have ended.
    busy: Duration,
    is_stopped: bool,
}

impl State {
    fn busy(&self, now: Duration) -> Duration {
        self.busy + self.scheduler.running().map_or(Duration::ZERO, |(_, began)| now.saturating_sub(began))
    }

    /// Frees the device if `job` has it, which one that was given up as hung no longer does. Says whether it had.
    fn end_turn(&mut self, job: &Arc<Job>, is_over: bool, now: Duration) -> bool {
        let Some((_, began)) = self.scheduler.running().filter(|(running, _)| Arc::ptr_eq(running, job)) else {
            return false;
        };
        let spent = now.saturating_sub(began);
        self.busy += spent;
        job.nanoseconds.fetch_add(spent.as_nanos() as u64, Relaxed);
        job.context.mailbox.gpu_nanoseconds.fetch_add(spent.as_nanos() as u64, Relaxed);
        self.scheduler.end_turn(is_over, now);
        true
    }
}

impl Engine {
    pub fn new(config: &Config, interrupts: Sender<Interrupt>) -> Self {
        let state = State { scheduler: Scheduler::new(config.policy), busy: Duration::ZERO, is_stopped: false };
        let (clock, job_timeout) = (config.clock.clone(), config.job_timeout);
        Self { state: Mutex::new(state), changed: Condvar::new(), interrupts, clock, job_timeout }
    }

    /// Takes a job whose semaphores have all been signalled.
    pub fn submit(&self, job: Arc<Job>) {
        lock(&self.state).scheduler.push(job.context.number, job.context.priority, job, self.clock.now());
        self.changed.notify_one();
    }

    /// Drops the jobs of dead connections, and stops one that is running.
    pub fn cancel_dead(&self) {
        let mut state = lock(&self.state);
        state.scheduler.cancel(|job| job.context.mailbox.is_dead());
        if let Some((job, _)) = state.scheduler.running().filter(|(job, _)| job.context.mailbox.is_dead()) {
            job.should_stop.store(true, Relaxed);
        }
    }

    pub fn gpu_time(&self) -> Duration {
        lock(&self.state).busy(self.clock.now())
    }

    pub fn stop(&self) {
        lock(&self.state).is_stopped = true;
        self.changed.notify_one();
        let _ = self.interrupts.send(Interrupt::Shutdown);
    }

    /// The device thread. The msd is never called with the state locked.
    pub fn drive(&self, msd: &dyn Msd) {
        let mut meter = LoadMeter::default();
        loop {
            let mut state = lock(&self.state);
            let now = self.clock.now();
            let (deadline, busy) = (self.supervise(&mut state, now), state.busy(now));
            if state.is_stopped {
                return;
            } else if let Some(job) = state.scheduler.begin_turn(now).cloned() {
                let is_dead = job.context.mailbox.is_dead();
                job.should_stop.store(false, Relaxed);
                if is_dead {
                    state.end_turn(&job, true, now);
                    continue;
                }
                drop(state);
                meter.wake(now, busy);
                // A panic drops the run, which kills that context alone.
                let run = Run::new(job.clone(), self.interrupts.clone());
                let _ = catch_unwind(AssertUnwindSafe(|| job.context.vendor.execute(run)));
            } else if let Some(load) = meter.sample(now, busy) {
                drop(state);
                msd.report_load(load);
            } else {
                self.sleep(state, deadline.into_iter().chain(meter.deadline()).min());
            }
        }
    }

    /// Pre-empts the running job or gives it up as hung, if that is due. Gives the time when it next could be.
    fn supervise(&self, state: &mut State, now: Duration) -> Option<Duration> {
        let (job, began) = state.scheduler.running().map(|(job, began)| (job.clone(), began))?;
        let hung_at = began + self.job_timeout.saturating_sub(Duration::from_nanos(job.nanoseconds.load(Relaxed)));
        let preempt_at = state.scheduler.preemption().map_or(hung_at, |due| due.min(hung_at));
        if now < preempt_at {
            return Some(preempt_at);
        }
        job.should_stop.store(true, Relaxed);
        if now < hung_at {
            return Some(hung_at);
        }
        job.context.mailbox.kill(Status::Hung.because(format!("a job ran for more than {:?}", self.job_timeout)));
        state.end_turn(&job, true, now);
        None
    }

    fn sleep(&self, state: MutexGuard<'_, State>, deadline: Option<Duration>) {
        match deadline.map(|deadline| self.clock.real_time_until(deadline)) {
            Some(timeout) => drop(self.changed.wait_timeout(state, timeout).unwrap_or_else(PoisonError::into_inner)),
            None => drop(self.changed.wait(state).unwrap_or_else(PoisonError::into_inner)),
        }
    }

    /// The completion thread. It leaves a client's semaphores to that client's own thread.
    pub fn take_completions(&self, interrupts: Receiver<Interrupt>) {
        for interrupt in interrupts {
            let now = self.clock.now();
            let (job, is_over) = match &interrupt {
                Interrupt::Preempted(job) => (job, false),
                Interrupt::LeftDevice(job) | Interrupt::Ended(job, _) => (job, true),
                Interrupt::Shutdown => return,
            };
            // Before the device moves on, so that no later job of a faulted context starts.
            if let Interrupt::Ended(_, Err(cause)) = &interrupt {
                job.context.mailbox.kill(cause.clone());
            }
            let mut state = lock(&self.state);
            let has_next = state.end_turn(job, is_over, now) && !state.scheduler.is_empty();
            drop(state);
            if has_next {
                self.changed.notify_one();
            }
            match &interrupt {
                Interrupt::LeftDevice(_) => job.left_at.store((now.as_nanos() as u64).max(1), Relaxed),
                Interrupt::Ended(_, Ok(())) => {
                    // Pairs with the load in `Queues::retire`.
                    job.is_finished.store(true, Release);
                    job.context.mailbox.ring();
                }
                _ => {}
            }
        }
    }
}
