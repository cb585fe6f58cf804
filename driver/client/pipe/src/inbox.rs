//! What the server has said, kept until a thread asks. A hostile server cannot make it grow without bound.

use mgpipe_core::{
    Bulk, Handle,
    events::{self, Refusal, Severity},
    kind::Query,
};
use mgpipe_transport::os;
use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, AtomicU64, Ordering},
    },
};

/// Notices kept for a program that never asks. GL holds one flag an error, so later ones add nothing.
const NOTICES: usize = 256;
/// Distinct statistics: far above what a real server reports.
const NAMES: usize = 1024;
/// Text from the server is cut to this length.
const TEXT_BYTES: usize = 2048;

/// A call that did nothing, which the program hears of as a late GL error.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Notice {
    /// Why it did nothing.
    pub refusal: Refusal,
    /// The server's words.
    pub reason: String,
}

/// How a connection ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Loss {
    /// Whether the server blamed a record of ours.
    pub by_fault: bool,
    /// One line for the user.
    pub reason: String,
}

/// An event that no honest server sends. The link ends the connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the server answered reply slot {0} with what was not asked for")]
pub struct BadEvent(pub u32);

/// A reply slot that awaits its answer. [`Inbox::take_reply`] frees it.
#[derive(Debug)]
#[must_use = "the slot stays taken until its reply is"]
pub struct PendingReply {
    slot: u32,
    length: usize,
}

impl PendingReply {
    /// The number to put in the read call.
    pub fn slot(&self) -> u32 {
        self.slot
    }

    /// How many bytes were asked for.
    pub fn length(&self) -> usize {
        self.length
    }
}

#[derive(Debug)]
struct Answer {
    bytes: Vec<u8>,
    length: usize,
    failed: bool,
    /// Present if something is to be handed back beside the bytes.
    handle: Option<Option<os::Handle>>,
}

impl Answer {
    fn is_whole(&self) -> bool {
        self.bytes.len() == self.length && !matches!(self.handle, Some(None))
    }
}

#[derive(Debug, Default)]
struct Mail {
    answers: Vec<Option<Answer>>,
    /// The ticket of each query's latest run, and its result once that has come.
    queries: HashMap<Handle<Query>, (u32, Option<u64>)>,
    notices: VecDeque<Notice>,
    counts: BTreeMap<String, u64>,
    loss: Option<Loss>,
}

/// A connection's events. A link delivers them to `&Inbox`, which implements [`events::Events`].
#[derive(Debug, Default)]
pub struct Inbox {
    progress: AtomicU64,
    is_lost: AtomicBool,
    is_inherited: AtomicBool,
    has_notices: AtomicBool,
    mail: Mutex<Mail>,
    /// Stands in for `mail` in a forked child, which may have inherited that lock held.
    childs_mail: Mutex<Mail>,
}

impl Inbox {
    /// The serial of the latest flush known to be finished.
    #[inline]
    pub fn finished(&self) -> u64 {
        // Pairs with `advance`, so that results delivered before the progress are seen too.
        self.progress.load(Ordering::Acquire)
    }

    /// Records that the flush with this serial is finished.
    pub fn advance(&self, serial: u64) {
        self.progress.fetch_max(serial, Ordering::Release);
    }

    /// Whether the connection has ended.
    #[inline]
    pub fn is_lost(&self) -> bool {
        self.is_lost.load(Ordering::Relaxed)
    }

    /// Whether this process is a forked child of the one that made the connection.
    pub fn is_inherited(&self) -> bool {
        self.is_inherited.load(Ordering::Relaxed)
    }

    /// Marks the connection lost, as the parent's. It takes no lock, so a child may call it straight after `fork`.
    pub fn mark_inherited(&self) {
        self.is_inherited.store(true, Ordering::Relaxed);
        self.mark_lost();
    }

    /// Marks the connection lost and nothing more.
    pub fn mark_lost(&self) {
        self.is_lost.store(true, Ordering::Relaxed);
    }

    /// Marks the connection lost. The first reason is kept, and logged.
    pub fn lose(&self, loss: Loss) {
        self.mail().loss.get_or_insert_with(|| {
            tracing::error!("the context is lost: {}", loss.reason);
            loss
        });
        self.mark_lost();
    }

    /// Why the connection ended, if that is known.
    pub fn loss(&self) -> Option<Loss> {
        self.mail().loss.clone()
    }

    /// Takes a reply slot for an answer of `length` bytes.
    pub fn expect_reply(&self, length: usize) -> PendingReply {
        self.expect(length, None)
    }

    /// The same, for an answer that has a descriptor beside it.
    pub fn expect_reply_and_handle(&self, length: usize) -> PendingReply {
        self.expect(length, Some(None))
    }

    /// Takes in what the server has handed back for a reply slot.
    pub fn deliver_handle(&self, slot: u32, handle: os::Handle) -> Result<(), BadEvent> {
        let mut mail = self.mail();
        let place = mail.answer(slot)?.handle.as_mut().filter(|place| place.is_none()).ok_or(BadEvent(slot))?;
        *place = Some(handle);
        Ok(())
    }

    fn expect(&self, length: usize, handle: Option<Option<os::Handle>>) -> PendingReply {
        let answers = &mut self.mail().answers;
        let slot = answers.iter().position(Option::is_none).unwrap_or_else(|| {
            answers.push(None);
            answers.len() - 1
        });
        answers[slot] = Some(Answer { bytes: Vec::with_capacity(length), length, failed: false, handle });
        PendingReply { slot: slot as u32, length }
    }

    /// Whether the answer is whole, or has failed.
    pub fn is_answered(&self, reply: &PendingReply) -> bool {
        self.mail().answer(reply.slot).is_ok_and(|answer| answer.failed || answer.is_whole())
    }

    /// Frees the slot of a reply that is answered, or whose connection is lost. Gives the bytes if they all came.
    pub fn take_reply(&self, reply: PendingReply) -> Option<Vec<u8>> {
        self.take_reply_and_handle(reply).map(|(bytes, _)| bytes)
    }

    /// The same, with what was handed back beside the bytes.
    pub fn take_reply_and_handle(&self, reply: PendingReply) -> Option<(Vec<u8>, Option<os::Handle>)> {
        let answer = self.mail().answers.get_mut(reply.slot as usize)?.take()?;
        (!answer.failed && answer.is_whole()).then(|| (answer.bytes, answer.handle.flatten()))
    }

    /// Forgets a query's result, and gives the ticket for the `end_query` that brings the next.
    pub fn expect_query(&self, query: Handle<Query>) -> u32 {
        let mut mail = self.mail();
        let run = mail.queries.entry(query).or_default();
        *run = (run.0.wrapping_add(1), None);
        run.0
    }

    /// The result of the query's latest run, once it has come.
    pub fn query_value(&self, query: Handle<Query>) -> Option<u64> {
        self.mail().queries.get(&query)?.1
    }

    /// Forgets a query that is being destroyed.
    pub fn forget_query(&self, query: Handle<Query>) {
        self.mail().queries.remove(&query);
    }

    /// Whether any notice has yet to be taken.
    pub fn has_notices(&self) -> bool {
        self.has_notices.load(Ordering::Relaxed)
    }

    /// The oldest notice not yet taken. It is one load when there is none.
    #[inline]
    pub fn take_notice(&self) -> Option<Notice> {
        if !self.has_notices.load(Ordering::Relaxed) {
            return None;
        }
        let mut mail = self.mail();
        let notice = mail.notices.pop_front();
        self.has_notices.store(!mail.notices.is_empty(), Ordering::Relaxed);
        notice
    }

    /// Shows `visit` the running total of each of the server's statistics, by name.
    pub fn visit_counts(&self, mut visit: impl FnMut(&str, u64)) {
        self.mail().counts.iter().for_each(|(name, &total)| visit(name, total));
    }

    fn mail(&self) -> MutexGuard<'_, Mail> {
        let mail = if self.is_inherited() { &self.childs_mail } else { &self.mail };
        mail.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Mail {
    fn answer(&mut self, slot: u32) -> Result<&mut Answer, BadEvent> {
        self.answers.get_mut(slot as usize).and_then(Option::as_mut).ok_or(BadEvent(slot))
    }
}

/// Hands `use_text` the server's words as one printable line. Ordinary text costs no allocation.
fn with_text<T>(bytes: Bulk<'_>, use_text: impl FnOnce(&str) -> T) -> T {
    let bytes = bytes.get(0..TEXT_BYTES).unwrap_or(bytes);
    let copy = &mut [0; TEXT_BYTES][..bytes.len()];
    bytes.copy_to(copy);
    match String::from_utf8_lossy(copy) {
        text if text.contains(char::is_control) => use_text(&text.replace(char::is_control, " ")),
        text => use_text(&text),
    }
}

impl events::Callee for &Inbox {
    type Outcome = Result<(), BadEvent>;
}

impl events::Events for &Inbox {
    fn progress(&mut self, event: &events::Progress) -> Self::Outcome {
        self.advance(event.serial);
        Ok(())
    }

    fn reply(&mut self, event: &events::Reply, bytes: Bulk<'_>) -> Self::Outcome {
        let mut mail = self.mail();
        let answer = mail.answer(event.reply)?;
        if event.offset as usize != answer.bytes.len() || bytes.len() > answer.length - answer.bytes.len() {
            return Err(BadEvent(event.reply));
        }
        bytes.append_to(&mut answer.bytes);
        Ok(())
    }

    fn reply_failed(&mut self, event: &events::ReplyFailed) -> Self::Outcome {
        self.mail().answer(event.reply).map(|answer| answer.failed = true)
    }

    fn query_result(&mut self, event: &events::QueryResult) -> Self::Outcome {
        if let Some(run) = self.mail().queries.get_mut(&event.query).filter(|run| run.0 == event.ticket) {
            run.1 = Some(event.value);
        }
        Ok(())
    }

    fn refused(&mut self, event: &events::Refused, reason: Bulk<'_>) -> Self::Outcome {
        let notice = Notice { refusal: event.refusal, reason: with_text(reason, str::to_owned) };
        let mut mail = self.mail();
        if mail.notices.len() < NOTICES || mail.notices.iter().all(|kept| kept.refusal != notice.refusal) {
            mail.notices.push_back(notice);
        }
        self.has_notices.store(true, Ordering::Relaxed);
        Ok(())
    }

    /// No client makes the kind of surface that can be lost.
    fn surface_lost(&mut self, _: &events::SurfaceLost) -> Self::Outcome {
        Ok(())
    }

    fn lost(&mut self, event: &events::Lost, reason: Bulk<'_>) -> Self::Outcome {
        self.lose(Loss { by_fault: event.by_fault, reason: with_text(reason, str::to_owned) });
        Ok(())
    }

    fn count(&mut self, event: &events::Count, name: Bulk<'_>) -> Self::Outcome {
        let counts = &mut self.mail().counts;
        with_text(name, |name| {
            if let Some(total) = counts.get_mut(name) {
                *total = total.saturating_add(event.amount);
            } else if counts.len() < NAMES {
                counts.insert(name.to_owned(), event.amount);
            }
        });
        Ok(())
    }

    fn log(&mut self, event: &events::Log, message: Bulk<'_>) -> Self::Outcome {
        with_text(message, |message| match event.severity {
            Severity::Debug => tracing::debug!("server: {message}"),
            Severity::Information => tracing::info!("server: {message}"),
            Severity::Warning => tracing::warn!("server: {message}"),
            Severity::Error => tracing::error!("server: {message}"),
        });
        Ok(())
    }
}
