//! Whose turn it is on an engine. Time is an argument, so every decision can be tested exactly.
//!
//! Within a priority this is start-time fair queuing, nested: whoever has had the least time goes next, among users,
//! then among that user's processes, their connections and their contexts. So making more of any gains a client nothing.

use crate::Priority;
use std::{cmp::Ordering, collections::BTreeMap, time::Duration};

/// A priority that has waited this long goes next whatever is above it: a few frames, so it is slow but alive.
pub const STARVATION: Duration = Duration::from_millis(100);
/// The default slice: much longer than a switch of jobs, and much shorter than a frame.
pub const TIME_SLICE: Duration = Duration::from_millis(2);
/// The most of a turn that newcomers answer for once its owner has left. They may have had no part in a longer one.
const INHERITED: Duration = Duration::from_millis(8);

/// How an engine is shared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    /// Jobs run to their end, in the order that they became ready. One client can hold up the rest.
    Fifo,
    /// Jobs run to their end: the highest priority first, and within it the client that has had the least time.
    Priority,
    /// As `Priority`, but a job is asked to yield at once for a higher priority, and after this long for an equal one.
    TimeSlice(Duration),
}

impl Default for Policy {
    fn default() -> Self {
        Self::TimeSlice(TIME_SLICE)
    }
}

/// Whose job it is.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Owner {
    pub priority: Priority,
    /// The user, process, connection and context.
    pub path: [u64; 4],
}

/// The time given to one user, process, connection or context, and to its members.
struct Account<J> {
    id: u64,
    used: Duration,
    /// What a member that was idle counts as having used, so that it cannot save time up.
    floor: Duration,
    /// The number of its latest turn, which breaks ties.
    latest_turn: u64,
    waiting_jobs: usize,
    members: Vec<Account<J>>,
    /// A context's next job.
    job: Option<(Owner, J)>,
}

impl<J> Account<J> {
    fn new(id: u64) -> Self {
        let (used, floor, latest_turn, waiting_jobs, members, job) = Default::default();
        Self { id, used, floor, latest_turn, waiting_jobs, members, job }
    }

    fn is_waiting(&self) -> bool {
        self.waiting_jobs > 0
    }

    fn push(&mut self, path: &[u64], job: (Owner, J)) {
        self.waiting_jobs += 1;
        let Some((&id, rest)) = path.split_first() else { return self.job = Some(job) };
        let index = self.members.iter().position(|member| member.id == id).unwrap_or_else(|| {
            self.members.push(Self::new(id));
            self.members.len() - 1
        });
        let member = &mut self.members[index];
        if !member.is_waiting() {
            member.used = member.used.max(self.floor);
        }
        member.push(rest, job);
    }

    fn pop(&mut self, turn: u64) -> Option<(Owner, J)> {
        (self.waiting_jobs, self.latest_turn) = (self.waiting_jobs.checked_sub(1)?, turn);
        self.job.take().or_else(|| {
            let waiting = self.members.iter_mut().filter(|member| member.is_waiting());
            let next = waiting.min_by_key(|member| (member.used, member.latest_turn))?;
            self.floor = self.floor.max(next.used);
            next.pop(turn)
        })
    }

    fn charge(&mut self, path: &[u64], spent: Duration) {
        self.used += spent;
        let Some((&id, rest)) = path.split_first() else { return };
        let waiting = self.members.iter().filter(|member| member.is_waiting()).count() as u32;
        if let Some(member) = self.members.iter_mut().find(|member| member.id == id) {
            member.charge(rest, spent);
            // Otherwise a stream of newcomers, each starting at the floor, would pass the others for ever.
            if !member.is_waiting() {
                self.floor += spent.min(INHERITED) / (waiting + 1);
            }
        }
        // An idle member is remembered only while it is ahead of others who wait.
        self.members.retain(|member| member.is_waiting() || (waiting > 0 && member.used > self.floor));
    }

    fn cancel(&mut self, is_doomed: &impl Fn(&J) -> bool) {
        self.job.take_if(|(_, job)| is_doomed(job));
        self.members.iter_mut().for_each(|member| member.cancel(is_doomed));
        let of_members: usize = self.members.iter().map(|member| member.waiting_jobs).sum();
        self.waiting_jobs = of_members + usize::from(self.job.is_some());
    }
}

/// All who wait at one priority.
struct Class<J> {
    priority: Priority,
    users: Account<J>,
    /// When it last had the engine, or first had a job for it.
    waiting_since: Duration,
}

#[derive(Clone, Copy)]
struct Turn {
    owner: Owner,
    began: Duration,
    /// Its priority was starving, so it keeps its slice even against higher ones.
    is_rescue: bool,
}

/// The jobs that wait for an engine: at most one of each context.
pub(crate) struct Scheduler<J> {
    policy: Policy,
    /// In rising order of priority.
    classes: Vec<Class<J>>,
    /// In place of those under [`Policy::Fifo`].
    by_arrival: BTreeMap<u64, (Owner, J)>,
    turn: Option<Turn>,
    turns: u64,
}

impl<J> Scheduler<J> {
    pub fn new(policy: Policy) -> Self {
        let class = |&priority| Class { priority, users: Account::new(0), waiting_since: Duration::ZERO };
        let classes = Priority::ALL.iter().map(class).collect();
        Self { policy, classes, by_arrival: BTreeMap::new(), turn: None, turns: 0 }
    }

    /// Takes the next job of a context that has none here. `arrival` numbers jobs in the order that they became ready.
    pub fn push(&mut self, owner: Owner, arrival: u64, job: J, now: Duration) {
        if self.policy == Policy::Fifo {
            self.by_arrival.insert(arrival, (owner, job));
            return;
        }
        let class = &mut self.classes[owner.priority as usize];
        if !class.users.is_waiting() {
            class.waiting_since = now;
        }
        class.users.push(&owner.path, (owner, job));
    }

    fn waiting(&self) -> impl DoubleEndedIterator<Item = &Class<J>> {
        self.classes.iter().filter(|class| class.users.is_waiting())
    }

    /// Takes out the job that should have the free engine.
    pub fn begin_turn(&mut self, now: Duration) -> Option<J> {
        self.turns += 1;
        let starving = self.waiting().filter(|class| now >= class.waiting_since + STARVATION);
        let starving = starving.min_by_key(|class| class.waiting_since).map(|class| class.priority);
        let highest = self.waiting().next_back().map(|class| class.priority);
        let (owner, job) = match starving.or(highest) {
            Some(priority) => self.classes[priority as usize].users.pop(self.turns)?,
            None => self.by_arrival.pop_first()?.1,
        };
        self.turn = Some(Turn { owner, began: now, is_rescue: Some(owner.priority) < highest });
        Some(job)
    }

    /// When the running job should yield to another, if nothing else changes.
    pub fn preemption(&self) -> Option<Duration> {
        let (Policy::TimeSlice(slice), turn) = (self.policy, self.turn?) else { return None };
        let due = self.waiting().map(|rival| match rival.priority.cmp(&turn.owner.priority) {
            Ordering::Greater if !turn.is_rescue => turn.began,
            Ordering::Less => (rival.waiting_since + STARVATION).max(turn.began + slice),
            _ => turn.began + slice,
        });
        due.min()
    }

    /// Charges for the turn. If its context has more to run, push that first, or the account may be closed.
    pub fn end_turn(&mut self, now: Duration) {
        let Some(Turn { owner, began, .. }) = self.turn.take() else { return };
        let class = &mut self.classes[owner.priority as usize];
        class.users.charge(&owner.path, now.saturating_sub(began));
        class.waiting_since = now;
    }

    /// Drops the waiting jobs that `is_doomed` picks.
    pub fn cancel(&mut self, is_doomed: impl Fn(&J) -> bool) {
        self.by_arrival.retain(|_, (_, job)| !is_doomed(job));
        self.classes.iter_mut().for_each(|class| class.users.cancel(&is_doomed));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Priority::*;
    use proptest::prelude::*;

    fn at(milliseconds: u64) -> Duration {
        Duration::from_millis(milliseconds)
    }

    fn owner(priority: Priority, connection: u64) -> Owner {
        Owner { priority, path: [0, 0, connection, connection] }
    }

    fn order(policy: Policy) -> String {
        let mut scheduler = Scheduler::new(policy);
        for (number, (priority, job)) in (0..).zip([(Low, 'a'), (Medium, 'b'), (Medium, 'c'), (High, 'd'), (High, 'E')])
        {
            scheduler.push(owner(priority, number), number, job, at(0));
        }
        scheduler.cancel(char::is_ascii_uppercase);
        std::iter::from_fn(|| scheduler.begin_turn(at(1)).inspect(|_| scheduler.end_turn(at(1)))).collect()
    }

    #[test]
    fn each_policy_has_its_order() {
        assert_eq!(order(Policy::Fifo), "abcd");
        assert_eq!(order(Policy::Priority), "dbca");
    }

    #[test]
    fn a_job_is_stopped_at_once_for_a_higher_priority_and_later_for_others() {
        for (rival, due) in [(High, at(10)), (Medium, at(10) + TIME_SLICE), (Low, at(11) + STARVATION)] {
            let mut scheduler = Scheduler::new(Policy::default());
            scheduler.push(owner(Medium, 1), 0, 'a', at(10));
            scheduler.begin_turn(at(10));
            assert_eq!(scheduler.preemption(), None);
            scheduler.push(owner(rival, 2), 1, 'b', at(11));
            assert_eq!(scheduler.preemption(), Some(due));
            scheduler.push(owner(Medium, 1), 0, 'a', due);
            scheduler.end_turn(due);
            assert_eq!(scheduler.begin_turn(due), Some('b'));
        }
    }

    /// Gives out a thousand slices, and counts those of the first owner. `renew` says who follows each of the others.
    fn slices_of_first(owners: &[Owner], renew: impl Fn(Owner, u64) -> Owner) -> usize {
        let mut scheduler = Scheduler::new(Policy::default());
        owners.iter().for_each(|&owner| scheduler.push(owner, 0, owner, at(0)));
        let turn = |&slice: &u64| {
            let owner = scheduler.begin_turn(at(2 * slice)).unwrap();
            let is_first = owner.path == owners[0].path;
            let next = if is_first { owner } else { renew(owner, slice) };
            scheduler.push(next, 0, next, at(2 * slice + 2));
            scheduler.end_turn(at(2 * slice + 2));
            is_first
        };
        (0..1000).filter(turn).count()
    }

    #[test]
    fn more_processes_connections_or_contexts_gain_a_client_nothing() {
        for level in 0..3 {
            let path = |member| {
                std::array::from_fn(|depth| {
                    if depth == level {
                        1
                    } else if depth > level {
                        member
                    } else {
                        0
                    }
                })
            };
            let paths = [[0; 4]].into_iter().chain((0..50).map(path));
            let owners: Vec<_> = paths.map(|path| Owner { priority: Medium, path }).collect();
            assert_eq!(slices_of_first(&owners, |same, _| same), 500);
        }
    }

    #[test]
    fn a_stream_of_new_connections_starves_nobody() {
        let owners = [0, 1, 2].map(|connection| owner(Medium, connection));
        assert!(slices_of_first(&owners, |_, slice| owner(Medium, 3 + slice)) >= 100);
    }

    #[test]
    fn a_newcomer_does_not_answer_for_the_long_turn_of_one_who_has_left() {
        let (mut scheduler, mut now) = (Scheduler::new(Policy::default()), at(6000));
        let push = |scheduler: &mut Scheduler<Owner>, owner, now| scheduler.push(owner, 0, owner, now);
        push(&mut scheduler, owner(Medium, 0), at(0));
        scheduler.begin_turn(at(0));
        // With two contexts, the flooder never stops waiting.
        for context in [0, 1] {
            push(&mut scheduler, Owner { priority: Medium, path: [0, 0, 1, context] }, at(0));
        }
        scheduler.end_turn(now);
        push(&mut scheduler, owner(Medium, 2), now);
        while let Some(flooder @ Owner { path: [_, _, 1, _], .. }) = scheduler.begin_turn(now) {
            now += TIME_SLICE;
            push(&mut scheduler, flooder, now);
            scheduler.end_turn(now);
        }
        assert_eq!(now, at(6000) + 2 * TIME_SLICE);
    }

    proptest! {
        #[test]
        fn no_priority_is_starved(priorities in prop::collection::vec(prop::sample::select(Priority::ALL), 2..8)) {
            let mut scheduler = Scheduler::new(Policy::default());
            (0..).zip(&priorities).for_each(|(number, &priority)| scheduler.push(owner(priority, number), 0, number, at(0)));
            let (mut now, mut last_served) = (at(0), [at(0); 4]);
            while now < at(1000) {
                let number = scheduler.begin_turn(now).unwrap();
                let (priority, end) = (priorities[number as usize], scheduler.preemption().unwrap());
                prop_assert!(end >= now + TIME_SLICE, "a turn that was granted came to nothing");
                (now, last_served[priority as usize]) = (end, end);
                scheduler.push(owner(priority, number), 0, number, now);
                scheduler.end_turn(now);
                prop_assert!(priorities.iter().all(|&other| now - last_served[other as usize] <= STARVATION + 4 * TIME_SLICE));
            }
        }
    }
}
