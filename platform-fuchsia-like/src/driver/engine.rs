//! The two threads at the device: one keeps its time, and one takes its completions.
//!
//! Whichever thread leaves the device free with a job waiting starts that job, since waking another to do so would
//! cost more than most jobs take.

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
        atomic::Ordering::{Relaxed, SeqCst},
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
    meter: LoadMeter,
    /// When the device thread will next wake by itself.
    alarm: Option<Duration>,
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
        let (scheduler, meter) = (Scheduler::new(config.policy), LoadMeter::default());
        let state = State { scheduler, busy: Duration::ZERO, meter, alarm: None, is_stopped: false };
        let (clock, job_timeout) = (config.clock.clone(), config.job_timeout);
        Self { state: Mutex::new(state), changed: Condvar::new(), interrupts, clock, job_timeout }
    }

    /// Takes a job whose semaphores have all been signalled.
    pub fn submit(self: &Arc<Self>, job: Arc<Job>) {
        let mut state = lock(&self.state);
        state.scheduler.push(job.context.number, job.context.priority, job, self.clock.now());
        self.start_next(state);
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
        self.raise(Interrupt::Shutdown);
    }

    /// Starts a job if the device is free, and has the device thread wake in time. The msd is never called with the
    /// state locked.
    fn start_next(self: &Arc<Self>, mut state: MutexGuard<'_, State>) {
        let (now, mut started) = (self.clock.now(), None);
        while let Some(job) = state.scheduler.begin_turn(now).cloned() {
            if job.context.mailbox.is_dead() || state.is_stopped {
                state.end_turn(&job, true, now);
            } else {
                let busy = state.busy;
                state.meter.wake(now, busy);
                job.should_stop.store(false, Relaxed);
                started = Some(job);
            }
        }
        let is_sooner = self.next_duty(&state).is_some_and(|due| state.alarm.is_none_or(|alarm| due < alarm));
        drop(state);
        if is_sooner {
            self.changed.notify_one();
        }
        if let Some(job) = started {
            // A panic drops the run, which kills that context alone.
            let run = Run::new(job.clone(), self.clone());
            let _ = catch_unwind(AssertUnwindSafe(|| job.context.vendor.execute(run)));
        }
    }

    /// The device thread, which pre-empts jobs, gives up those that hang, and reports the load.
    pub fn drive(self: &Arc<Self>, msd: &dyn Msd) {
        mgpipe_files::panics::watch();
        loop {
            let mut state = lock(&self.state);
            let now = self.clock.now();
            let busy = state.busy(now);
            if state.is_stopped {
                return;
            } else if self.supervise(&mut state, now) {
                self.start_next(state);
            } else if let Some(load) = state.meter.sample(now, busy) {
                drop(state);
                msd.report_load(load);
            } else {
                let alarm = self.next_duty(&state);
                state.alarm = alarm;
                self.sleep(state, alarm);
            }
        }
    }

    /// When the running job is to be pre-empted, unless it has been told to stop, and when it will have hung.
    fn limits(&self, state: &State) -> Option<(Option<Duration>, Duration)> {
        let (job, began) = state.scheduler.running()?;
        let hung_at = began + self.job_timeout.saturating_sub(Duration::from_nanos(job.nanoseconds.load(Relaxed)));
        Some((state.scheduler.preemption().filter(|_| !job.should_stop.load(Relaxed)), hung_at))
    }

    fn next_duty(&self, state: &State) -> Option<Duration> {
        let (preempt_at, hung_at) = self.limits(state).unzip();
        [preempt_at.flatten(), hung_at, state.meter.deadline()].into_iter().flatten().min()
    }

    /// Pre-empts the running job or gives it up as hung, if that is due. Says whether that has freed the device.
    fn supervise(&self, state: &mut State, now: Duration) -> bool {
        let Some(((preempt_at, hung_at), (job, _))) = self.limits(state).zip(state.scheduler.running()) else {
            return false;
        };
        if now >= preempt_at.map_or(hung_at, |due| due.min(hung_at)) {
            job.should_stop.store(true, Relaxed);
        }
        if now < hung_at {
            return false;
        }
        let job = job.clone();
        job.context.mailbox.kill(Status::Hung.because(format!("a job ran for more than {:?}", self.job_timeout)));
        state.end_turn(&job, true, now)
    }

    fn sleep(&self, state: MutexGuard<'_, State>, deadline: Option<Duration>) {
        match deadline.map(|deadline| self.clock.real_time_until(deadline)) {
            Some(timeout) => drop(self.changed.wait_timeout(state, timeout).unwrap_or_else(PoisonError::into_inner)),
            None => drop(self.changed.wait(state).unwrap_or_else(PoisonError::into_inner)),
        }
    }

    /// The completion thread.
    pub fn take_completions(self: &Arc<Self>, interrupts: Receiver<Interrupt>) {
        interrupts.iter().take_while(|it| !matches!(it, Interrupt::Shutdown)).for_each(|it| self.complete(&it));
    }

    /// Has the completion thread act on an interrupt.
    pub fn raise(&self, interrupt: Interrupt) {
        // Nobody listens once the driver has stopped.
        let _ = self.interrupts.send(interrupt);
    }

    /// Acts on an interrupt. It leaves a client's semaphores to that client's own thread.
    pub fn complete(self: &Arc<Self>, interrupt: &Interrupt) {
        let (job, is_over) = match interrupt {
            Interrupt::Preempted(job) => (job, false),
            Interrupt::LeftDevice(job) | Interrupt::Ended(job, _) => (job, true),
            Interrupt::Shutdown => return,
        };
        let mailbox = &job.context.mailbox;
        // Before the device moves on, so that no later job of a faulted context starts.
        if let Interrupt::Ended(_, Err(cause)) = interrupt {
            mailbox.kill(cause.clone());
        }
        let mut state = lock(&self.state);
        // Under the lock, or the turn could end before a time at which the device thread has seen it running.
        let now = self.clock.now();
        state.end_turn(job, is_over, now);
        self.start_next(state);
        match interrupt {
            Interrupt::LeftDevice(_) => job.left_at.store((now.as_nanos() as u64).max(1), Relaxed),
            Interrupt::Ended(_, Ok(())) => {
                mailbox.jobs_finished.fetch_add(1, Relaxed);
                // Pairs with `Queues`: either it sees this job finished, or this sees the job that it awaits.
                job.is_finished.store(true, SeqCst);
                if mailbox.awaited_jobs.load(SeqCst) != 0 {
                    mailbox.ring();
                }
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::driver::queues::tests::{context, job};
    use std::sync::{OnceLock, Weak, mpsc};

    /// Refuses to be read while the engine's state is unlocked.
    #[derive(Debug, Default)]
    struct Strict(OnceLock<Weak<Engine>>);

    impl Clock for Strict {
        fn now(&self) -> Duration {
            assert!(self.0.get().and_then(Weak::upgrade).unwrap().state.try_lock().is_err());
            Duration::ZERO
        }

        fn real_time_until(&self, deadline: Duration) -> Duration {
            deadline
        }
    }

    /// Busy time would otherwise run backwards now and then.
    #[test]
    fn a_turn_is_timed_under_the_lock() {
        let clock = Arc::new(Strict::default());
        let engine = Arc::new(Engine::new(&Config { clock: clock.clone(), ..Config::default() }, mpsc::channel().0));
        clock.0.set(Arc::downgrade(&engine)).unwrap();
        let job = job(&context());
        engine.complete(&Interrupt::Ended(job.clone(), Ok(())));
        assert!(job.is_finished.load(SeqCst));
    }
}
