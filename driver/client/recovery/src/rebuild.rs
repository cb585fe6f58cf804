//! Bringing a new server to where the last one stood, after a loss or for a move.

use std::sync::Arc;
use std::time::{Duration, Instant};

use mgpipe_pipe::{Device, Inbox, Link, Loss, News, WaitReason};
use mgpipe_transport::lock;

use crate::batch::Batch;
use crate::connection::Connection;
use crate::home::Home;
use crate::journal::Journal;
use crate::line::{Line, Replay};
use crate::server::{Listener, Server};
use crate::{Route, lacks};

/// New servers that may die of the same records before the context is lost.
const TRIES: usize = 4;
/// The pause between attempts to reach a server, and between looks at whether the program still wants one.
const PAUSE: Duration = Duration::from_millis(100);
/// How long a move waits for the old server to finish what it has been given.
const FINISH_LIMIT: Duration = Duration::from_secs(30);

enum Setback {
    Died(Loss),
    /// Another try would end the same way.
    Final(String),
}

impl From<Setback> for String {
    fn from(setback: Setback) -> Self {
        match setback {
            Setback::Died(loss) => format!("the new server failed: {}", loss.reason),
            Setback::Final(reason) => reason,
        }
    }
}

/// A server that has nothing yet.
struct Candidate {
    line: Line,
    device: Device,
}

impl Route {
    pub(crate) fn open(&mut self, home: &Arc<Home>) -> Result<(Link, Arc<Listener>), String> {
        let mut tries = 1..TRIES;
        loop {
            let listener = Listener::new(Arc::clone(home));
            let inbox = Arc::new(Inbox::relayed(listener.clone()));
            match (self.dial)(Arc::clone(&inbox)) {
                // It died as it started.
                Err(_) if inbox.is_lost() && tries.next().is_some() => {}
                outcome => return outcome.map(|link| (link, listener)),
            }
        }
    }
}

impl Connection {
    /// Replaces a server that is lost, or else loses the connection.
    pub(crate) fn recover(&self) {
        let (start, mut journal, old) = (Instant::now(), lock(&self.journal), self.server());
        if self.is_over() || !old.inbox.is_lost() {
            return;
        }
        self.retire(&old);
        let loss = old.inbox.loss().unwrap_or(Loss { by_fault: false, reason: "the server has gone".into() });
        // A record that broke a rule would break it again.
        if loss.by_fault || self.home.inbox.hears_of_resets() {
            return self.lose(loss.by_fault, loss.reason);
        }
        match self.replace(&mut journal) {
            Ok(Candidate { mut line, device }) => {
                let (reason, time) = (loss.reason, start.elapsed().as_millis());
                tracing::warn!("{reason}; recovered in {time} ms, on {}", self.describe(&device));
                line.pipe.count("recoveries", 1);
                self.commit(&mut journal, line, &device);
            }
            Err(why) => self.lose(false, format!("{}, and there is no recovery: {why}", loss.reason)),
        }
    }

    fn replace(&self, journal: &mut Journal) -> Result<Candidate, String> {
        self.catch_up(journal)?;
        let (route, mut last) = (&mut *lock(&self.route), String::new());
        for _ in 0..TRIES {
            let mut candidate = self.reach(route, route.patience)?;
            let line = &mut candidate.line;
            let (finished, mut batches) = (self.home.finished(), journal.batches.iter().peekable());
            let outcome = self.try_out(line, std::iter::from_fn(|| batches.next_if(|it| it.number <= finished)));
            let outcome = outcome.and_then(|()| {
                line.server.listener.serve();
                batches.try_for_each(|batch| self.replay(line, batch))?;
                self.finish(line)
            });
            match outcome {
                Ok(()) => return Ok(candidate),
                Err(Setback::Died(loss)) if !loss.by_fault => last = loss.reason,
                Err(setback) => return Err(setback.into()),
            }
            line.server.listener.retire();
        }
        Err(format!("{TRIES} new servers failed on the same calls ({last})"))
    }

    /// Carries the connection to a server of `route`, and describes that. After an error it is where it was.
    pub(crate) fn move_to(&self, mut route: Route) -> Result<String, String> {
        let place = self.change_to(self.reach(&mut route, Duration::ZERO)?)?;
        *lock(&self.route) = route;
        Ok(place)
    }

    /// The same, to another server of the present route.
    pub(crate) fn renew(&self) -> Result<String, String> {
        let candidate = self.reach(&mut lock(&self.route), Duration::ZERO)?;
        self.change_to(candidate)
    }

    fn change_to(&self, Candidate { mut line, device }: Candidate) -> Result<String, String> {
        let (start, mut journal, old) = (Instant::now(), lock(&self.journal), self.server());
        let last_flush = journal.batches.iter().rfind(|batch| batch.ending.flush.is_some()).map_or(0, |it| it.number);
        let questions: Vec<_> = journal.batches.iter().filter_map(|batch| batch.ending.question).collect();
        let inbox = &self.home.inbox;
        let is_quiet =
            || self.home.finished() >= last_flush && !questions.iter().any(|it| inbox.is_open(it.slot, it.ticket));
        if !old.waiter.wait(WaitReason::Fence, Some(start + FINISH_LIMIT), &is_quiet) || self.is_over() {
            return Err("its present server is lost, or does not finish its work".into());
        }
        self.catch_up(&mut journal)?;
        self.try_out(&mut line, journal.batches.iter())?;

        self.retire(&old);
        line.server.listener.serve();
        line.pipe.count("moves", 1);
        self.commit(&mut journal, line, &device);
        old.waiter.hang_up();
        let place = self.describe(&device);
        tracing::info!("moved in {} ms, to {place}", start.elapsed().as_millis());
        Ok(place)
    }

    fn retire(&self, server: &Server) {
        server.waiter.poll();
        server.listener.retire();
        self.home.inbox.note_new_server();
    }

    fn commit(&self, journal: &mut Journal, line: Line, device: &Device) {
        let before = self.home.inbox.narrowed().unwrap_or_else(|| self.offered.clone());
        let left = lacks::narrowed(&before, &device.capabilities);
        if left != before {
            self.home.inbox.narrow(left);
        }
        let server = Arc::clone(&line.server);
        let _never_used = journal.successor.replace(line);
        self.replace_server(server);
    }

    /// Moves the archive on to the journal's cut. The error says why nothing can be rebuilt from there.
    fn catch_up(&self, journal: &mut Journal) -> Result<(), String> {
        self.home.copy_loads();
        let ((last, flaw), mut archive) = (self.home.cut(), lock(&self.archive));
        journal.take_through(last).into_iter().for_each(|batch| archive.absorb(&batch));
        flaw.map(String::from).or_else(|| archive.flaw()).map_or(Ok(()), Err)
    }

    /// Finds a server that has all that the program's contexts asked for.
    fn reach(&self, route: &mut Route, patience: Duration) -> Result<Candidate, String> {
        let start = Instant::now();
        let (link, listener) = loop {
            match route.open(&self.home) {
                Err(_) if start.elapsed() < patience && !self.is_over() => std::thread::sleep(PAUSE),
                outcome => break outcome?,
            }
        };
        let device = link.device.clone();
        if let Some(lack) = self.home.inbox.broken_promise(&device.capabilities) {
            return Err(format!("{} on {} lacks {lack}", device.backend, device.name));
        }
        let link = match &route.capture {
            Some(path) => mgpipe_pipe::record(link, path),
            None => link,
        };
        Ok(Candidate { line: Line::new(link, listener, Arc::clone(&self.blobs)), device })
    }

    /// Gives a new server the archive, and batches whose answers the program has had. It must refuse nothing new.
    fn try_out<'a>(&self, line: &mut Line, mut batches: impl Iterator<Item = &'a Arc<Batch>>) -> Result<(), Setback> {
        lock(&self.archive).restore(line).map_err(unreadable)?;
        batches.try_for_each(|batch| self.replay(line, batch))?;
        self.finish(line)?;
        line.server.listener.refusal().map_or(Ok(()), |it| Err(Setback::Final(format!("the new server refuses {it}"))))
    }

    fn replay(&self, line: &mut Line, batch: &Batch) -> Result<(), Setback> {
        if batch.ending.relies_on > line.replayed {
            self.finish(line)?;
            line.replayed = batch.number - 1;
        }
        let inbox = &self.home.inbox;
        let question = batch.ending.question.filter(|question| inbox.reopen(question.slot, question.ticket));
        if let Some(question) = question.filter(|question| !question.is_repeatable) {
            let _ = inbox.hear(News::ReplyFailed(question.slot));
        }
        let (is_finished, asks) = (batch.number <= self.home.finished(), question.is_some());
        batch.deliver(&mut Replay { line, is_finished, asks }).map_err(unreadable)?;
        line.save(batch, &self.store);
        if let Some(serial) = batch.ending.flush {
            line.flush(batch.number, serial);
        }
        Ok(())
    }

    /// Waits for a new server to do all that it has been given.
    fn finish(&self, line: &mut Line) -> Result<(), Setback> {
        let (serial, Server { inbox, waiter, .. }) = (line.flush(0, 0), &*line.server);
        while !waiter.wait(WaitReason::Fence, Some(Instant::now() + PAUSE), &|| inbox.finished() >= serial) {
            if let Some(loss) = inbox.loss() {
                return Err(Setback::Died(loss));
            }
            if self.is_over() {
                return Err(Setback::Final("the program has closed its connection".into()));
            }
        }
        Ok(())
    }

    fn describe(&self, device: &Device) -> String {
        let place = format!("{}, {}; {}", device.backend, device.topology, device.name);
        match self.home.inbox.lost_extensions(&device.capabilities) {
            lost if lost.is_empty() => place,
            lost => format!("{place}, which will decline any use of {}", Vec::from_iter(lost).join(", ")),
        }
    }
}

fn unreadable(error: std::io::Error) -> Setback {
    Setback::Final(format!("what was kept cannot be read: {error}"))
}
