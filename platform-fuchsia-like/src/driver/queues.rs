//! One connection's jobs, from their message to their last signal.

use super::{Config, budget::Share, job::Job, untrusted::Untrusted};
use crate::{Result, Status, kernel};
use std::{
    collections::{BTreeMap, VecDeque},
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

/// The most jobs of a connection that may end without waking its thread.
const QUIET_JOBS: usize = 16;

#[derive(Debug)]
pub(crate) struct Semaphore {
    pub event: Untrusted,
    pub is_one_shot: bool,
    pub _share: Share,
}

pub(crate) struct Submission {
    pub job: Arc<Job>,
    pub waits: Vec<Arc<Semaphore>>,
    pub signals: Vec<Arc<Semaphore>>,
}

#[derive(Default)]
struct Queue {
    /// Each with whether it counts among the mailbox's awaited jobs.
    waiting: VecDeque<(Submission, bool)>,
    /// When the first of those began to wait for its semaphores.
    blocked_since: Option<Duration>,
    started: VecDeque<(Submission, bool)>,
}

/// What the connection's thread should sleep until.
#[derive(Default)]
pub(crate) struct Pending {
    pub semaphores: Vec<Arc<Semaphore>>,
    pub deadline: Option<Duration>,
}

/// The unfinished jobs, by their context's number.
#[derive(Default)]
pub(crate) struct Queues(BTreeMap<u64, Queue>);

impl Queues {
    pub fn push(&mut self, submission: Submission) {
        submission.job.uses().for_each(|uses| uses.begin());
        // Unretired jobs hold credit, so only a few may go unheard.
        let unretired: usize = self.0.values().map(|queue| queue.waiting.len() + queue.started.len()).sum();
        let is_awaited = !submission.signals.is_empty() || unretired >= QUIET_JOBS;
        submission.job.context.mailbox.awaited_jobs.fetch_add(is_awaited.into(), Ordering::SeqCst);
        self.0.entry(submission.job.context.number).or_default().waiting.push_back((submission, is_awaited));
    }

    /// Ends finished jobs in each context's order, and counts them.
    pub fn retire(&mut self) -> Result<u32> {
        let mut retired = 0;
        for queue in self.0.values_mut() {
            while let Some((done, was_awaited)) =
                queue.started.pop_front_if(|(first, _)| first.job.is_finished.load(Ordering::SeqCst))
            {
                // Before the signal, on which the client may unmap.
                done.job.uses().for_each(|uses| uses.end());
                done.job.context.mailbox.awaited_jobs.fetch_sub(was_awaited.into(), Ordering::Relaxed);
                done.signals.iter().try_for_each(|semaphore| semaphore.event.signal())?;
                retired += 1;
            }
        }
        self.0.retain(|_, queue| !(queue.started.is_empty() && queue.waiting.is_empty()));
        Ok(retired)
    }

    /// Hands `start` each job that is first in its context and has all its semaphores. Fails if a timeout has passed.
    pub fn advance(&mut self, now: Duration, config: &Config, mut start: impl FnMut(Arc<Job>)) -> Result<Pending> {
        let mut pending = Pending::default();
        let mut allow = |since: Duration, timeout: Duration, what: &str| {
            pending.deadline = Some(pending.deadline.map_or(since + timeout, |other| other.min(since + timeout)));
            (now < since + timeout).then_some(()).ok_or_else(|| Status::Hung.because(format!("{what} for {timeout:?}")))
        };
        for queue in self.0.values_mut() {
            while let Some((next, _)) = queue.waiting.front() {
                if let Some(semaphore) = next.waits.iter().find(|semaphore| !kernel::is_ready(&semaphore.event)) {
                    pending.semaphores.push(semaphore.clone());
                    allow(*queue.blocked_since.get_or_insert(now), config.wait_timeout, "a job waited on a semaphore")?;
                    break;
                }
                next.waits.iter().filter(|wait| !wait.is_one_shot).try_for_each(|wait| wait.event.reset())?;
                start(next.job.clone());
                queue.blocked_since = None;
                queue.started.extend(queue.waiting.pop_front());
            }
            // The device thread times a job while it runs. Nothing rings when one leaves, so look again in time.
            if let Some((first, _)) = queue.started.front() {
                let left_at = Some(first.job.left_at.load(Ordering::Relaxed)).filter(|&time| time != 0);
                allow(left_at.map_or(now, Duration::from_nanos), config.job_timeout, "a job did not drain")?;
            }
        }
        Ok(pending)
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;
    use crate::{
        Priority,
        driver::{budget::Budget, job::Context, mailbox::Mailbox},
        kernel::{Kernel, Native, Peer},
        msd,
    };
    use proptest::prelude::*;

    const SEMAPHORES: usize = 3;

    struct Idle;

    impl msd::Context for Idle {
        fn execute(&self, _: msd::Run) {
            unreachable!("these tests stand in for the device");
        }
    }

    pub(in crate::driver) fn context() -> Arc<Context> {
        let mailbox = Arc::new(Mailbox::new(Peer { process: 0, user: 0 }, Budget::default()).unwrap());
        Arc::new(Context { number: 1, priority: Priority::Low, vendor: Box::new(Idle), mailbox })
    }

    fn semaphore(is_one_shot: bool) -> Arc<Semaphore> {
        let _share = Budget::default().take(0).unwrap();
        Arc::new(Semaphore { event: Native::create_event().unwrap().into(), is_one_shot, _share })
    }

    pub(in crate::driver) fn job(context: &Arc<Context>) -> Arc<Job> {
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
            let (context, config, mut queues) = (context(), Config::default(), Queues::default());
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
                    Step::Finish(index) => started[index.index(started.len())].is_finished.store(true, Ordering::Release),
                }
                queues.retire().unwrap();
                while started.pop_front_if(|job| job.is_finished.load(Ordering::Acquire)).is_some() {
                    signalled |= signals.pop_front().unwrap();
                }
                let mut expected = started.len();
                queues.advance(Duration::ZERO, &config, |job| started.push_back(job)).unwrap();
                while let Some(waits) = waiting.pop_front_if(|waits| *waits & !signalled == 0) {
                    (signalled, expected) = (signalled & (!waits | 1), expected + 1);
                }
                prop_assert_eq!(started.len(), expected);
                for (index, semaphore) in semaphores.iter().enumerate() {
                    prop_assert_eq!(kernel::is_ready(&semaphore.event), signalled >> index & 1 == 1);
                }
                prop_assert_eq!(Arc::strong_count(&context), 1 + started.len() + waiting.len());
            }
        }
    }

    #[test]
    fn a_wait_times_out_exactly_when_it_is_due() {
        let (config, mut queues, began) = (Config::default(), Queues::default(), Duration::from_secs(9));
        queues.push(Submission { job: job(&context()), waits: vec![semaphore(false)], signals: Vec::new() });
        let mut deadline = |now| queues.advance(now, &config, drop).map(|pending| pending.deadline);
        let due = began + config.wait_timeout;
        assert_eq!(deadline(began), Ok(Some(due)));
        assert_eq!(deadline(due - Duration::from_nanos(1)), Ok(Some(due)));
        assert_eq!(deadline(due).unwrap_err().status, Status::Hung);
    }
}
