//! One connection's jobs, from their message to their last signal.

use super::{
    job::{Context, Job},
    waits::{Semaphore, coming_signals},
};
use crate::{Error, Result, Status, lock, protocol::Id};
use std::{
    cell::LazyCell,
    collections::{BTreeMap, VecDeque},
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

/// The most jobs of a connection that may end without waking its thread.
const QUIET_JOBS: usize = 16;

pub(crate) struct Submission {
    pub job: Arc<Job>,
    pub waits: Vec<Arc<Semaphore>>,
    pub signals: Vec<Arc<Semaphore>>,
}

struct Queue {
    context: Arc<Context>,
    /// Each with whether it counts among the mailbox's awaited jobs.
    waiting: VecDeque<(Submission, bool)>,
    started: VecDeque<(Submission, bool)>,
    /// Since when nothing but a semaphore has kept the first of them from starting.
    blocked_since: Option<Duration>,
    is_released: bool,
    /// Whether a job has been cancelled. A later one's signal would vouch for it, so none is given.
    has_failed: bool,
    /// Whether the client has been told that the context is killed.
    is_reported: bool,
}

impl Queue {
    fn is_empty(&self) -> bool {
        self.waiting.is_empty() && self.started.is_empty()
    }

    /// Takes the first job if it is over, or if it will never start.
    fn take_ended(&mut self) -> Option<(Submission, bool)> {
        let has_succeeded = match self.started.front() {
            Some((first, _)) => first.job.outcome()?,
            None => self.context.is_dead().then_some(false)?,
        };
        self.has_failed |= !has_succeeded;
        self.started.pop_front().or_else(|| self.waiting.pop_front())
    }
}

/// What the connection's thread should sleep until.
#[derive(Default)]
pub(crate) struct Pending {
    pub semaphores: Vec<Arc<Semaphore>>,
    pub deadline: Option<Duration>,
}

/// A connection's contexts by their numbers, with their unfinished jobs.
#[derive(Default)]
pub(crate) struct Queues {
    queues: BTreeMap<u64, Queue>,
    unretired: usize,
    /// Jobs that came for a killed context since the last count.
    dropped: u32,
}

impl Queues {
    pub fn open(&mut self, context: Arc<Context>) {
        let (waiting, started, blocked_since, is_released, has_failed, is_reported) = Default::default();
        let queue = Queue { context, waiting, started, blocked_since, is_released, has_failed, is_reported };
        self.queues.insert(queue.context.number, queue);
    }

    /// Lets the context go once its jobs have.
    pub fn release(&mut self, context: &Context) {
        self.queues.entry(context.number).and_modify(|queue| queue.is_released = true);
    }

    pub fn push(&mut self, submission: Submission) {
        let Some(queue) = self.queues.get_mut(&submission.job.context.number).filter(|queue| !queue.is_reported) else {
            return self.dropped += 1;
        };
        submission.job.uses().for_each(|uses| uses.begin());
        lock(&queue.context.outlook).signals.extend(submission.signals.iter().map(|semaphore| semaphore.identity));
        // A wait is timed from the end of the job before it. Unretired jobs hold credit, so only a few may go unheard.
        let is_awaited =
            !(submission.signals.is_empty() && submission.waits.is_empty()) || self.unretired >= QUIET_JOBS;
        queue.context.mailbox.awaited_jobs.fetch_add(is_awaited.into(), Ordering::SeqCst);
        queue.waiting.push_back((submission, is_awaited));
        self.unretired += 1;
    }

    /// Ends jobs in each context's order, and counts them.
    pub fn retire(&mut self) -> Result<u32> {
        let mut retired = std::mem::take(&mut self.dropped);
        for queue in self.queues.values_mut() {
            while let Some((ended, was_awaited)) = queue.take_ended() {
                // Before the signal, on which the client may unmap.
                ended.job.uses().for_each(|uses| uses.end());
                queue.context.mailbox.awaited_jobs.fetch_sub(was_awaited.into(), Ordering::Relaxed);
                if !queue.has_failed {
                    ended.signals.iter().try_for_each(|semaphore| semaphore.event.signal())?;
                }
                lock(&queue.context.outlook).signals.drain(..ended.signals.len());
                (retired, self.unretired) = (retired + 1, self.unretired - 1);
            }
        }
        Ok(retired)
    }

    /// The contexts that have been killed since the last call, and whose jobs the device has let go of.
    pub fn take_kills(&mut self) -> Vec<(Id, Error)> {
        let mut kills = Vec::new();
        self.queues.retain(|_, queue| {
            if let Some(cause) = queue.context.cause_of_death().filter(|_| queue.is_empty() && !queue.is_reported) {
                kills.push((queue.context.id, cause.clone()));
                queue.is_reported = true;
            }
            !(queue.is_released && queue.is_empty())
        });
        kills
    }

    /// Hands `start` each job that is first in its context and has all its semaphores. Kills a context that has waited
    /// for `timeout`, unless a job of one of `all_contexts` is on its way to end the wait.
    pub fn advance(
        &mut self,
        now: Duration,
        timeout: Duration,
        all_contexts: impl FnOnce() -> Vec<Arc<Context>>,
        mut start: impl FnMut(Arc<Job>),
    ) -> Result<Pending> {
        let (mut pending, coming) = (Pending::default(), LazyCell::new(|| coming_signals(all_contexts())));
        for queue in self.queues.values_mut().filter(|queue| !queue.context.is_dead()) {
            let awaited = loop {
                let Some((next, _)) = queue.waiting.front() else { break None };
                if let Some(semaphore) = next.waits.iter().find(|semaphore| !semaphore.is_signalled()) {
                    break Some(semaphore.clone());
                }
                if queue.blocked_since.take().is_some() {
                    lock(&queue.context.outlook).awaited = None;
                }
                next.waits.iter().filter(|wait| !wait.is_one_shot).try_for_each(|wait| wait.event.reset())?;
                start(next.job.clone());
                queue.started.extend(queue.waiting.pop_front());
            };
            let Some(awaited) = awaited else { continue };
            if queue.started.is_empty() {
                lock(&queue.context.outlook).awaited = Some(awaited.clone());
                let since = queue.blocked_since.get_or_insert(now);
                if now >= since.saturating_add(timeout) {
                    // In this order, since a signal stops being on its way only once it has been given.
                    if !coming.contains(&awaited.identity) && !awaited.is_signalled() {
                        queue
                            .context
                            .kill(Status::Hung.because(format!("a job waited on a semaphore for {timeout:?}")));
                    }
                    *since = now;
                }
                pending.deadline = pending.deadline.into_iter().chain([since.saturating_add(timeout)]).min();
            }
            pending.semaphores.push(awaited);
        }
        Ok(pending)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        driver::{budget::Budget, mailbox::Mailbox},
        kernel::{Kernel, Native, Peer},
        msd,
    };
    use proptest::prelude::*;

    const SEMAPHORES: usize = 3;
    const TIMEOUT: Duration = Duration::from_secs(5);

    struct Idle;

    impl msd::Context for Idle {
        fn execute(&self, _: msd::Run) {
            unreachable!("these tests stand in for the device");
        }
    }

    fn queues() -> (Queues, Arc<Context>) {
        let mailbox = Arc::new(Mailbox::new(0, Peer { process: 0, user: 0 }, Budget::new(0)).unwrap());
        let (mut queues, context) =
            (Queues::default(), Arc::new(Context::new(1, &Default::default(), Box::new(Idle), mailbox)));
        queues.open(context.clone());
        (queues, context)
    }

    fn semaphore(is_one_shot: bool) -> Arc<Semaphore> {
        let (event, _share) = (Native::create_event().unwrap().into(), Budget::new(0).take(0).unwrap());
        Arc::new(Semaphore { event, identity: 0, is_one_shot, _share })
    }

    fn job(context: &Arc<Context>) -> Arc<Job> {
        Arc::new(Job::new(context.clone(), Vec::new(), Vec::new()))
    }

    #[derive(Clone, Debug)]
    enum Step {
        /// With these sets of semaphores to wait for and to signal.
        Submit(u8, u8),
        Signal(usize),
        Finish(prop::sample::Index),
    }

    fn step() -> impl Strategy<Value = Step> {
        prop_oneof![
            (0..8u8, 0..8u8).prop_map(|(waits, signals)| Step::Submit(waits, signals)),
            (0..SEMAPHORES).prop_map(Step::Signal),
            any::<prop::sample::Index>().prop_map(Step::Finish),
        ]
    }

    proptest! {
        /// Against a model of bit sets, in which semaphore 0 is one-shot and the device finishes jobs in any order.
        #[test]
        fn jobs_start_and_signal_in_order_and_hold_nothing_after(steps in prop::collection::vec(step(), 0..60)) {
            let (mut queues, context) = queues();
            let semaphores: [_; SEMAPHORES] = std::array::from_fn(|index| semaphore(index == 0));
            let pick = |set: u8| (0..SEMAPHORES).filter(|index| set >> index & 1 == 1).map(|index| semaphores[index].clone()).collect();
            let (mut signalled, mut waiting, mut signals) = (0u8, VecDeque::new(), VecDeque::new());
            let mut started = VecDeque::<Arc<Job>>::new();
            for step in steps {
                match step {
                    Step::Submit(waits, signal) => {
                        queues.push(Submission { job: job(&context), waits: pick(waits), signals: pick(signal) });
                        waiting.push_back(waits);
                        signals.push_back(signal);
                    }
                    Step::Signal(index) => {
                        Native::signal(&semaphores[index].event);
                        signalled |= 1 << index;
                    }
                    Step::Finish(_) if started.is_empty() => {}
                    Step::Finish(index) => started[index.index(started.len())].end(),
                }
                queues.retire().unwrap();
                while started.pop_front_if(|job| job.outcome().is_some()).is_some() {
                    signalled |= signals.pop_front().unwrap();
                }
                let mut expected = started.len();
                queues.advance(Duration::ZERO, TIMEOUT, Vec::new, |job| started.push_back(job)).unwrap();
                while let Some(waits) = waiting.pop_front_if(|waits| *waits & !signalled == 0) {
                    (signalled, expected) = (signalled & (!waits | 1), expected + 1);
                }
                prop_assert_eq!(started.len(), expected);
                for (index, semaphore) in semaphores.iter().enumerate() {
                    prop_assert_eq!(semaphore.is_signalled(), signalled >> index & 1 == 1);
                }
                prop_assert_eq!(Arc::strong_count(&context), 2 + started.len() + waiting.len());
            }
        }
    }

    #[test]
    fn a_wait_times_out_exactly_when_it_is_due() {
        let ((mut queues, context), began) = (queues(), Duration::from_secs(9));
        queues.push(Submission { job: job(&context), waits: vec![semaphore(false)], signals: Vec::new() });
        let mut deadline = |now| queues.advance(now, TIMEOUT, Vec::new, drop).unwrap().deadline;
        let due = began + TIMEOUT;
        assert_eq!(deadline(began), Some(due));
        assert_eq!((deadline(due - Duration::from_nanos(1)), context.is_dead()), (Some(due), false));
        deadline(due);
        assert_eq!(context.cause_of_death().unwrap().status, Status::Hung);
    }
}
