//! Which job has the device. Time is an argument, so every decision can be tested exactly.

use crate::Priority;
use std::{
    cmp::Reverse,
    collections::{HashMap, VecDeque},
    time::Duration,
};

/// A context that has waited this long goes next whatever its priority: a few frames, so it is slow but alive.
pub const STARVATION: Duration = Duration::from_millis(100);

/// How the device is shared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Policy {
    /// Jobs run to their end, in the order that they became ready.
    #[default]
    Fifo,
    /// Jobs run to their end, the highest priority first, and contexts of one priority in turn.
    Priority,
    /// As `Priority`, but a job is stopped at once for a higher priority, and after this long for an equal one.
    TimeSlice(Duration),
}

#[derive(Debug)]
struct Queue<J> {
    priority: Priority,
    /// When the context last had the device, or first had a job for it.
    waiting_since: Duration,
    /// The same moment as a count, which breaks ties.
    place: u64,
    /// Each job, after its number in order of arrival.
    jobs: VecDeque<(u64, J)>,
}

#[derive(Clone, Copy, Debug)]
struct Turn {
    context: u64,
    priority: Priority,
    began: Duration,
    /// The context was starving, so it keeps its slice even against higher priorities.
    is_rescue: bool,
}

/// The ready jobs of every context. A job stays first in its queue while it runs.
#[derive(Debug)]
pub(crate) struct Scheduler<J> {
    policy: Policy,
    queues: HashMap<u64, Queue<J>>,
    turn: Option<Turn>,
    counter: u64,
}

impl<J> Scheduler<J> {
    pub fn new(policy: Policy) -> Self {
        Self { policy, queues: HashMap::new(), turn: None, counter: 0 }
    }

    pub fn push(&mut self, context: u64, priority: Priority, job: J, now: Duration) {
        self.counter += 1;
        let new = || Queue { priority, waiting_since: now, place: self.counter, jobs: VecDeque::new() };
        self.queues.entry(context).or_insert_with(new).jobs.push_back((self.counter, job));
    }

    /// The job whose turn it is, and when the turn began.
    pub fn running(&self) -> Option<(&J, Duration)> {
        let turn = self.turn?;
        Some((&self.queues.get(&turn.context)?.jobs.front()?.1, turn.began))
    }

    /// Gives a free device to the next job.
    pub fn begin_turn(&mut self, now: Duration) -> Option<&J> {
        if self.turn.is_some() {
            return None;
        }
        let is_starving = |queue: &Queue<J>| now.saturating_sub(queue.waiting_since) >= STARVATION;
        let queues = self.queues.iter();
        let (&context, queue) = match self.policy {
            Policy::Fifo => queues.min_by_key(|(_, queue)| queue.jobs[0].0),
            _ => queues.min_by_key(|(_, queue)| match is_starving(queue) {
                true => (false, Reverse(Priority::Low), queue.place),
                false => (true, Reverse(queue.priority), queue.place),
            }),
        }?;
        let is_rescue = is_starving(queue) && self.queues.values().any(|other| other.priority > queue.priority);
        self.turn = Some(Turn { context, priority: queue.priority, began: now, is_rescue });
        self.running().map(|(job, _)| job)
    }

    /// When the running job should be stopped for another, if nothing else changes.
    pub fn preemption(&self) -> Option<Duration> {
        let (Policy::TimeSlice(slice), turn) = (self.policy, self.turn?) else { return None };
        let rivals = self.queues.iter().filter(|&(&context, _)| context != turn.context);
        let due = rivals.map(|(_, rival)| match rival.priority.cmp(&turn.priority) {
            std::cmp::Ordering::Greater if !turn.is_rescue => turn.began,
            std::cmp::Ordering::Less => (rival.waiting_since + STARVATION).max(turn.began + slice),
            _ => turn.began + slice,
        });
        due.min()
    }

    /// Frees the device. A job that is not over keeps its place at the head of its context's queue.
    pub fn end_turn(&mut self, is_over: bool, now: Duration) {
        let Some(Turn { context, .. }) = self.turn.take() else { return };
        let Some(queue) = self.queues.get_mut(&context) else { return };
        self.counter += 1;
        (queue.waiting_since, queue.place) = (now, self.counter);
        if is_over {
            queue.jobs.pop_front();
        }
        if queue.jobs.is_empty() {
            self.queues.remove(&context);
        }
    }

    /// Drops the jobs that `is_doomed` picks, but for the one that is running.
    pub fn cancel(&mut self, is_doomed: impl Fn(&J) -> bool) {
        let running = self.turn.and_then(|turn| self.queues.get(&turn.context)).map(|queue| queue.jobs[0].0);
        self.queues.retain(|_, queue| {
            queue.jobs.retain(|(number, job)| Some(*number) == running || !is_doomed(job));
            !queue.jobs.is_empty()
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Priority::*;
    use proptest::prelude::*;

    const SLICE: Duration = Duration::from_millis(2);

    fn at(milliseconds: u64) -> Duration {
        Duration::from_millis(milliseconds)
    }

    fn order(policy: Policy) -> String {
        let mut scheduler = Scheduler::new(policy);
        for (context, priority, job) in
            [(1, Low, 'a'), (2, Medium, 'b'), (2, Medium, 'c'), (3, Medium, 'd'), (4, High, 'e')]
        {
            scheduler.push(context, priority, job, at(0));
        }
        let run = || scheduler.begin_turn(at(1)).copied().inspect(|_| scheduler.end_turn(true, at(1)));
        std::iter::from_fn(run).collect()
    }

    #[test]
    fn each_policy_has_its_order() {
        assert_eq!(order(Policy::Fifo), "abcde");
        assert_eq!(order(Policy::Priority), "ebdca");
    }

    #[test]
    fn a_job_is_stopped_at_once_for_a_higher_priority_and_later_for_others() {
        for (rival, due) in [(High, at(10)), (Medium, at(10) + SLICE), (Low, at(11) + STARVATION)] {
            let mut scheduler = Scheduler::new(Policy::TimeSlice(SLICE));
            scheduler.push(1, Medium, 'a', at(10));
            scheduler.begin_turn(at(10));
            assert_eq!(scheduler.preemption(), None);
            scheduler.push(2, rival, 'b', at(11));
            assert_eq!(scheduler.preemption(), Some(due));
            scheduler.end_turn(false, due);
            assert_eq!(scheduler.begin_turn(due), Some(&'b'));
        }
    }

    #[test]
    fn cancelling_spares_only_the_running_job() {
        let mut scheduler = Scheduler::new(Policy::Fifo);
        [(1, 'a'), (1, 'b'), (2, 'C')].into_iter().for_each(|(context, job)| scheduler.push(context, Low, job, at(0)));
        scheduler.begin_turn(at(0));
        scheduler.cancel(char::is_ascii_lowercase);
        assert_eq!(scheduler.running(), Some((&'a', at(0))));
        scheduler.end_turn(true, at(1));
        assert_eq!(scheduler.begin_turn(at(1)), Some(&'C'));
    }

    proptest! {
        #[test]
        fn no_context_is_starved(priorities in prop::collection::vec(prop::sample::select(Priority::ALL), 2..8)) {
            let mut scheduler = Scheduler::new(Policy::TimeSlice(SLICE));
            for (context, &priority) in priorities.iter().enumerate() {
                scheduler.push(context as u64, priority, context, at(0));
            }
            let (mut now, mut last_served) = (at(0), vec![at(0); priorities.len()]);
            while now < at(1000) {
                let context = *scheduler.begin_turn(now).unwrap();
                let end = scheduler.preemption().unwrap();
                prop_assert!(end >= now + SLICE, "a turn that was granted came to nothing");
                (now, last_served[context]) = (end, end);
                scheduler.end_turn(false, now);
                prop_assert!(last_served.iter().all(|&last| now - last <= STARVATION + SLICE * priorities.len() as u32));
            }
        }
    }
}
