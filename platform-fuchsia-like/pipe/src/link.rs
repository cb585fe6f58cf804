//! One connection's jobs on their way through its worker. All its contexts feed the one worker.
//!
//! A job that is asked to stop gives up the engine at once, since its worker may be inside the host's driver for
//! seconds. It is suspended until the worker has stopped too, so the host's own scheduler shares the GPU meanwhile.

use crate::{
    control::{YieldFlag, orders, reports},
    launch::Launched,
    lock,
    mirror::Mirror,
    records::encode,
    worker::MOST_VERBS,
};
use mgpipe_core::Bulk;
use mgpipe_magma::{
    Error, Result, Status,
    kernel::Handle,
    msd::{self, Client, Completion, Run, Suspended},
    wire::printable,
};
use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

/// What each verb between two signs of progress adds to the timeout, for when cheap verbs give way to costly ones.
const VERB_ALLOWANCE: Duration = Duration::from_millis(10);
/// The resume point of a job whose records have all run.
const END: u64 = u64::MAX;

pub struct Link {
    pub client: Client,
    yield_flag: (YieldFlag, Handle),
    state: Mutex<State>,
}

/// The job whose turn the worker is on.
enum Turn {
    Running(Run),
    /// With the resume point that the turn began at.
    Suspended(Suspended, u64),
}

/// All that goes when the worker does.
#[derive(Default)]
pub struct State {
    pub worker: Option<Arc<dyn Launched>>,
    /// What confines the worker, as it said before it ran any of the client's calls.
    pub sandbox: Option<String>,
    pub mirror: Mirror,
    turn: Option<Turn>,
    /// Jobs of other contexts that came during that turn, with their resume points.
    deferred: Vec<(Suspended, u64)>,
    /// Jobs that have left the engine, each with the flush that ends it.
    draining: VecDeque<(u64, Completion)>,
    allowance: Duration,
}

impl State {
    /// The oldest first.
    fn jobs(&self) -> impl Iterator<Item = &Completion> {
        let turn = self.turn.iter().map(|turn| match turn {
            Turn::Running(run) => &**run,
            Turn::Suspended(job, _) => &**job,
        });
        self.draining.iter().map(|(_, job)| job).chain(turn).chain(self.deferred.iter().map(|(job, _)| &**job))
    }

    pub fn is_of(&self, worker: &Arc<dyn Launched>) -> bool {
        self.worker.as_ref().is_some_and(|own| Arc::ptr_eq(own, worker))
    }

    /// Sends what the worker has room for.
    pub fn send_orders(&mut self) {
        let Some(worker) = &self.worker else { return };
        let orders = &mut self.mirror.orders;
        while orders
            .pop_front_if(|(order, buffer)| worker.send(order, buffer.as_deref().map(msd::Buffer::handle)))
            .is_some()
        {}
    }

    fn take_turn(&mut self) -> Result<Turn> {
        self.deferred.drain(..).for_each(|(job, point)| job.resume(point));
        self.turn.take().ok_or_else(|| Status::DeviceLost.because("the back end's process reported on no job"))
    }

    fn fail(self, cause: &Error) {
        self.draining.into_iter().for_each(|(_, job)| job.finish(Err(cause.clone())));
        match self.turn {
            Some(Turn::Running(run)) => run.finish(Err(cause.clone())),
            Some(Turn::Suspended(job, _)) => job.finish(Err(cause.clone())),
            None => {}
        }
        self.deferred.into_iter().for_each(|(job, _)| job.finish(Err(cause.clone())));
    }
}

impl Link {
    pub fn new(client: Client) -> Result<Self> {
        Ok(Self { client, yield_flag: YieldFlag::create()?, state: Mutex::default() })
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// Gives the link a new worker, whose channel is empty.
    pub fn adopt(&self, worker: Arc<dyn Launched>) {
        worker.send(&encode(&orders::SetYieldFlag::default(), ()), Some(&self.yield_flag.1));
        if let Some(channel) = self.client.notifier.handle() {
            worker.send(&encode(&orders::SetNotifications::default(), ()), Some(channel));
        }
        self.state().worker = Some(worker);
    }

    /// Kills the worker if it holds a cancelled job. The connection's next job gets a new one.
    pub fn reset(&self) {
        let mut state = self.state();
        if state.jobs().any(Completion::is_cancelled) {
            let old = std::mem::take(&mut *state);
            drop(state);
            old.worker.iter().for_each(|worker| worker.kill());
            old.fail(&Status::DeviceLost.because("the back end was stopped, since another context hung it"));
            self.client.notifier.wake();
        }
    }

    /// Ends every job, and has the worker stop at its next record.
    pub fn close(&self) {
        self.yield_flag.0.set(true);
        let old = std::mem::take(&mut *self.state());
        old.fail(&Status::ConnectionLost.because("the connection has closed"));
    }

    fn suspend_if_asked(&self, state: &mut State) {
        state.turn = match state.turn.take() {
            Some(Turn::Running(run)) if run.should_stop() => {
                self.yield_flag.0.set(true);
                let point = run.resume_point();
                Some(Turn::Suspended(run.suspend(), point))
            }
            turn => turn,
        };
    }
}

/// A context's hold on its connection's link.
pub struct Context(pub Arc<Link>);

impl msd::Context for Context {
    fn execute(&self, run: Run) {
        let (link, mut state) = (&self.0, self.0.state());
        if run.is_cancelled() || run.commands().all(Bulk::is_empty) {
            return run.finish(Ok(()));
        }
        if state.turn.is_some() {
            let point = run.resume_point();
            return state.deferred.push((run.suspend(), point));
        }
        link.yield_flag.0.set(false);
        state.mirror.order_turn(&link.client.address_space, &run);
        state.turn = Some(Turn::Running(run));
        link.suspend_if_asked(&mut state);
        state.send_orders();
        if !state.mirror.orders.is_empty() {
            link.client.notifier.wake();
        }
    }

    fn interrupt(&self) {
        self.0.suspend_if_asked(&mut self.0.state());
    }
}

/// Takes one worker's reports, on the connection's thread. Those of a worker that has been reset count for nothing.
pub struct Listener<'a> {
    pub link: &'a Link,
    pub worker: &'a Arc<dyn Launched>,
}

impl<'a> Listener<'a> {
    fn state(&self) -> Option<MutexGuard<'a, State>> {
        Some(self.link.state()).filter(|state| state.is_of(self.worker))
    }
}

impl reports::Callee for Listener<'_> {
    type Outcome = Result;
}

impl reports::Reports for Listener<'_> {
    fn progress(&mut self, report: &reports::Progress) -> Result {
        let Some(mut state) = self.state() else { return Ok(()) };
        state.allowance = VERB_ALLOWANCE * report.verbs.min(MOST_VERBS);
        state.jobs().take(1).for_each(|job| job.report_progress(state.allowance));
        let ended = state.draining.iter().take_while(|(serial, _)| *serial <= report.finished).count();
        let ended: Vec<_> = state.draining.drain(..ended).collect();
        drop(state);
        ended.into_iter().for_each(|(_, job)| job.finish(Ok(())));
        Ok(())
    }

    fn yielded(&mut self, &reports::Yielded { done }: &reports::Yielded) -> Result {
        let Some(mut state) = self.state() else { return Ok(()) };
        match state.take_turn()? {
            Turn::Running(run) => run.preempt(done),
            Turn::Suspended(job, began_at) => {
                if done > began_at {
                    job.report_progress(state.allowance);
                }
                job.resume(done);
            }
        }
        Ok(())
    }

    fn decoded(&mut self, &reports::Decoded { serial }: &reports::Decoded) -> Result {
        let Some(turn) = self.state().map(|mut state| state.take_turn()).transpose()? else { return Ok(()) };
        match (turn, serial) {
            (Turn::Running(run), 0) => run.reporting_in_place().finish(Ok(())),
            (Turn::Suspended(job, _), 0) => job.finish(Ok(())),
            // It needs the engine once more, to leave it.
            (Turn::Suspended(job, _), _) => job.resume(END),
            (Turn::Running(run), _) => {
                let job = run.reporting_in_place().leave_device();
                match self.state() {
                    Some(mut state) => state.draining.push_back((serial, job)),
                    None => job.finish(Err(Status::DeviceLost.because("the back end was stopped"))),
                }
            }
        }
        Ok(())
    }

    fn notify(&mut self, _: &reports::Notify, message: Bulk<'_>) -> Result {
        self.link.client.notifier.send(&message.to_vec());
        Ok(())
    }

    fn opened(&mut self, _: &reports::Opened, sandbox: Bulk<'_>) -> Result {
        if let Some(mut state) = self.state() {
            state.sandbox.get_or_insert_with(|| printable(sandbox).replace('\n', " "));
        }
        Ok(())
    }

    fn failed(&mut self, report: &reports::Failed, reason: Bulk<'_>) -> Result {
        Err(report.status.because(printable(reason).replace('\n', " ")))
    }
}
