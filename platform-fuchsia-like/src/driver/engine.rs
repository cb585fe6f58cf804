//! One engine's jobs, from ready to over: turns, timeouts and resets. It calls nothing, and is told the time.
//!
//! A job that the msd holds is *under way*, whether it has the engine, is suspended or is draining. One that is stuck
//! can hold up all that came after it, so only the one that has gone longest without progress is charged for time.

use super::{
    Config,
    job::{Context, Job},
    scheduler::Scheduler,
};
use crate::{Result, Status};
use std::{
    collections::{BTreeMap, VecDeque},
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

/// While a job ignores a request to stop, the msd is asked this often whether it is stuck. With a slice, it bounds what
/// such a job costs the others.
const STUCK_INTERVAL: Duration = Duration::from_millis(3);
/// How long the msd has to give up a cancelled job. A reset costs more than waiting out a frame or two.
pub(super) const CANCEL_GRACE: Duration = Duration::from_millis(100);

/// What an msd says of a job.
pub(crate) enum Report {
    /// It wants another turn.
    Paused,
    Suspended,
    LeftEngine,
    Ended(Result),
}

/// What is to be done once the lock is released. Dropping a job or a context may call the msd too.
#[derive(Default)]
pub(super) struct Effects {
    pub started: Vec<Arc<Job>>,
    pub interrupted: Vec<Arc<Context>>,
    pub ended: Vec<Arc<Job>>,
}

/// What the device thread is to ask of the msd.
pub(super) enum Duty {
    AskIfStuck(Arc<Job>),
    Reset,
}

struct Turn {
    job: Arc<Job>,
    began: Duration,
    /// When to ask whether it is stuck, once it has been told to stop.
    examine_at: Option<Duration>,
}

/// A job of a dead context that the msd still holds.
struct Cancelled {
    job: Arc<Job>,
    reset_at: Duration,
    /// Whether the reset under way is meant for it, as it was cancelled before that began.
    is_in_reset: bool,
    has_survived_reset: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Health {
    Working,
    Lost,
    /// After a loss, the cancelled jobs are ended even if it fails.
    Resetting {
        is_after_loss: bool,
    },
}

pub(super) struct Engine {
    scheduler: Scheduler<Arc<Job>>,
    /// Each context's jobs that still need the engine, after their numbers in order of arrival. The first is running,
    /// suspended or in the scheduler.
    queues: BTreeMap<u64, VecDeque<(u64, Arc<Job>)>>,
    arrivals: u64,
    turn: Option<Turn>,
    /// Those of live contexts. The first is the one being charged.
    under_way: Vec<Arc<Job>>,
    charged_until: Duration,
    cancelled: Vec<Cancelled>,
    health: Health,
    /// The time of the turns that have ended.
    busy: Duration,
    job_timeout: Duration,
}

impl Engine {
    pub fn new(config: &Config) -> Self {
        let (scheduler, health, job_timeout) = (Scheduler::new(config.policy), Health::Working, config.job_timeout);
        let (queues, arrivals, turn, under_way, charged_until, cancelled, busy) = Default::default();
        Self { scheduler, queues, arrivals, turn, under_way, charged_until, cancelled, health, busy, job_timeout }
    }

    pub fn busy(&self, now: Duration) -> Duration {
        self.busy + self.turn.as_ref().map_or(Duration::ZERO, |turn| now.saturating_sub(turn.began))
    }

    /// Brings the charge up to `now`. It comes before every change.
    pub fn charge(&mut self, now: Duration) {
        let spent = now.saturating_sub(std::mem::replace(&mut self.charged_until, now));
        if let Some(first) = self.under_way.first() {
            first.charged_nanoseconds.fetch_add(spent.as_nanos() as u64, Relaxed);
        }
    }

    /// Takes a job whose semaphores have all been signalled.
    pub fn submit(&mut self, job: Arc<Job>, now: Duration) {
        self.arrivals += 1;
        let queue = self.queues.entry(job.context.number).or_default();
        queue.push_back((self.arrivals, job.clone()));
        if queue.len() == 1 {
            self.schedule_first(&job.context, now);
        }
    }

    /// Starts the timeout of a job's context afresh, and moves it behind the others.
    pub fn note_progress(&mut self, job: &Job) {
        let is_sibling = |other: &Arc<Job>| Arc::ptr_eq(&other.context, &job.context);
        self.under_way.iter().filter(|job| is_sibling(job)).for_each(|job| job.charged_nanoseconds.store(0, Relaxed));
        self.under_way.sort_by_key(is_sibling);
    }

    pub fn take_report(&mut self, job: &Arc<Job>, report: Report, now: Duration, effects: &mut Effects) {
        // A reset has ended it already.
        if !self.is_held(job) {
            return;
        }
        if matches!(report, Report::Paused | Report::Ended(_)) {
            self.under_way.retain(|other| !Arc::ptr_eq(other, job));
            self.cancelled.retain(|other| !Arc::ptr_eq(&other.job, job));
        }
        match report {
            Report::Suspended => {}
            Report::Paused if !job.context.is_dead() => self.schedule_first(&job.context, now),
            Report::LeftEngine => self.dequeue(job, now),
            Report::Paused => self.end(job, now, effects),
            Report::Ended(outcome) => {
                // Before the engine moves on, so that no later job of a faulted context starts.
                if let (Err(cause), false) = (outcome, job.context.is_dead()) {
                    job.context.kill(cause);
                }
                self.end(job, now, effects);
            }
        }
        self.end_turn(job, now);
        if job.context.is_dead() {
            self.cancel_dead(now, effects);
        }
    }

    /// Ends the jobs of dead contexts, or tells the msd to give them up if it has them.
    pub fn cancel_dead(&mut self, now: Duration, effects: &mut Effects) {
        for job in self.under_way.extract_if(.., |job| job.context.is_dead()) {
            effects.interrupted.push(job.context.clone());
            self.cancelled.push(Cancelled {
                job,
                reset_at: now + CANCEL_GRACE,
                is_in_reset: false,
                has_survived_reset: false,
            });
        }
        let doomed: Vec<_> = self.queues.extract_if(.., |_, queue| queue[0].1.context.is_dead()).collect();
        // After the queues, so that a context that dies meanwhile leaves no job here without its queue.
        self.scheduler.cancel(|job| job.context.is_dead());
        let jobs = doomed.into_iter().flat_map(|(_, queue)| queue).map(|(_, job)| job);
        effects.ended.extend(jobs.filter(|job| !self.is_held(job)));
    }

    /// Does what is due and needs no answer from the msd: kills a hung job, starts a turn, and asks a job to stop.
    pub fn advance(&mut self, now: Duration, effects: &mut Effects) {
        if let Some((job, timeout, _)) = self.next_timeout().filter(|&(.., due)| due <= now) {
            job.context.kill(Status::Hung.because(format!("a job made no progress for {timeout:?}")));
            self.cancel_dead(now, effects);
        }
        // Its connection's thread may be too busy to have said so.
        if self.turn.as_ref().is_some_and(|turn| turn.job.context.is_dead()) && !self.is_free_of_live_jobs() {
            self.cancel_dead(now, effects);
        }
        let needs_reset = self.reset_at().is_some_and(|due| due <= now);
        while self.turn.is_none()
            && self.health == Health::Working
            && !needs_reset
            && let Some(job) = self.scheduler.begin_turn(now)
        {
            if job.context.is_dead() {
                self.scheduler.end_turn(now);
                self.cancel_dead(now, effects);
            } else {
                job.should_yield.store(false, Relaxed);
                self.under_way.push(job.clone());
                effects.started.push(job.clone());
                self.turn = Some(Turn { job, began: now, examine_at: None });
            }
        }
        if let Some(Turn { job, examine_at: examine_at @ None, .. }) = &mut self.turn {
            if job.context.is_dead() {
                *examine_at = Some(now + STUCK_INTERVAL);
            } else if needs_reset || self.scheduler.preemption().is_some_and(|due| due <= now) {
                *examine_at = Some(now + STUCK_INTERVAL);
                job.should_yield.store(true, Relaxed);
                effects.interrupted.push(job.context.clone());
            }
        }
    }

    /// When [`advance`](Self::advance) or [`take_duty`](Self::take_duty) next has something to do.
    pub fn deadline(&self) -> Option<Duration> {
        let examine_at = self.turn.as_ref().and_then(|turn| turn.examine_at);
        // A job that has been asked to make way for a reset says so itself when it has.
        let reset_at = self.reset_at().filter(|_| examine_at.is_none() || self.is_free_of_live_jobs());
        let hung_at = self.next_timeout().map(|(.., due)| due);
        [examine_at.or_else(|| self.scheduler.preemption()), reset_at, hung_at].into_iter().flatten().min()
    }

    /// What is due and needs an answer from the msd. No job starts between a `Reset` and its outcome.
    pub fn take_duty(&mut self, now: Duration) -> Option<Duty> {
        if self.reset_at().is_some_and(|due| due <= now) && self.is_free_of_live_jobs() {
            self.health = Health::Resetting { is_after_loss: self.health == Health::Lost };
            self.cancelled.iter_mut().for_each(|cancelled| cancelled.is_in_reset = true);
            return Some(Duty::Reset);
        }
        let turn = self.turn.as_mut().filter(|turn| turn.examine_at.is_some_and(|due| due <= now))?;
        turn.examine_at = Some(now + STUCK_INTERVAL);
        Some(Duty::AskIfStuck(turn.job.clone()))
    }

    /// Acts on the msd's word that the engine was stuck while `job` had it.
    pub fn condemn(&mut self, job: &Arc<Job>, now: Duration, effects: &mut Effects) {
        if self.is_running(job) {
            job.context.kill(Status::Hung.because("a job would not yield, and its engine was stuck"));
            self.cancel_dead(now, effects);
            let untried =
                self.cancelled.iter_mut().filter(|other| Arc::ptr_eq(&other.job, job) && !other.has_survived_reset);
            untried.for_each(|cancelled| cancelled.reset_at = now);
        }
    }

    /// Acts on the outcome of a reset. Fails if there is nothing left to try.
    pub fn end_reset(&mut self, outcome: Result, now: Duration, effects: &mut Effects) -> Result {
        // If the device was lost meanwhile, another reset follows.
        let Health::Resetting { is_after_loss } = self.health else { return Ok(()) };
        self.health = Health::Working;
        if let (Err(error), false) = (outcome, is_after_loss) {
            for cancelled in self.cancelled.iter_mut().filter(|cancelled| cancelled.reset_at <= now) {
                if std::mem::replace(&mut cancelled.has_survived_reset, true) {
                    return Err(
                        Status::DeviceLost.because(format!("a hung engine could not be reset: {}", error.reason))
                    );
                }
                cancelled.reset_at = now.saturating_add(self.job_timeout);
            }
            return Ok(());
        }
        for Cancelled { job, .. } in self.cancelled.extract_if(.., |it| it.is_in_reset).collect::<Vec<_>>() {
            self.end_turn(&job, now);
            effects.ended.push(job);
        }
        Ok(())
    }

    /// Has the engine reset, once every context has been killed.
    pub fn lose(&mut self, now: Duration, effects: &mut Effects) {
        self.health = Health::Lost;
        self.cancel_dead(now, effects);
    }

    fn is_running(&self, job: &Arc<Job>) -> bool {
        self.turn.as_ref().is_some_and(|turn| Arc::ptr_eq(&turn.job, job))
    }

    fn is_cancelled(&self, job: &Arc<Job>) -> bool {
        self.cancelled.iter().any(|other| Arc::ptr_eq(&other.job, job))
    }

    fn is_held(&self, job: &Arc<Job>) -> bool {
        self.under_way.iter().any(|other| Arc::ptr_eq(other, job)) || self.is_cancelled(job)
    }

    fn is_free_of_live_jobs(&self) -> bool {
        self.turn.as_ref().is_none_or(|turn| self.is_cancelled(&turn.job))
    }

    /// The job being charged, its timeout, and when that will have passed.
    fn next_timeout(&self) -> Option<(&Job, Duration, Duration)> {
        let job = self.under_way.first()?;
        let timeout =
            self.job_timeout.saturating_add(Duration::from_nanos(job.context.extra_nanoseconds.load(Relaxed)));
        let left = timeout.saturating_sub(Duration::from_nanos(job.charged_nanoseconds.load(Relaxed)));
        Some((job, timeout, self.charged_until.saturating_add(left)))
    }

    fn reset_at(&self) -> Option<Duration> {
        match self.health {
            Health::Working => self.cancelled.iter().map(|cancelled| cancelled.reset_at).min(),
            Health::Lost => Some(Duration::ZERO),
            Health::Resetting { .. } => None,
        }
    }

    fn schedule_first(&mut self, context: &Context, now: Duration) {
        if let Some((arrival, job)) = self.queues.get(&context.number).and_then(VecDeque::front) {
            self.scheduler.push(context.owner, *arrival, job.clone(), now);
        }
    }

    /// Lets the next job of the context have the engine, unless this one has done so already.
    fn dequeue(&mut self, job: &Arc<Job>, now: Duration) {
        let Some(queue) = self.queues.get_mut(&job.context.number) else { return };
        if queue.pop_front_if(|(_, first)| Arc::ptr_eq(first, job)).is_some() {
            if queue.is_empty() {
                self.queues.remove(&job.context.number);
            }
            self.schedule_first(&job.context, now);
        }
    }

    fn end(&mut self, job: &Arc<Job>, now: Duration, effects: &mut Effects) {
        self.dequeue(job, now);
        self.note_progress(job);
        effects.ended.push(job.clone());
    }

    fn end_turn(&mut self, job: &Arc<Job>, now: Duration) {
        if let Some(turn) = self.turn.take_if(|turn| Arc::ptr_eq(&turn.job, job)) {
            let spent = now.saturating_sub(turn.began);
            self.busy += spent;
            job.context.mailbox.gpu_nanoseconds.fetch_add(spent.as_nanos() as u64, Relaxed);
            self.scheduler.end_turn(now);
        }
    }
}
