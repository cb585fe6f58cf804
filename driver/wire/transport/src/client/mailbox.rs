//! What every client hears, whatever its catalogue: progress, the answers to reads, and the end of the connection.

use mgpipe_core::{
    Bulk,
    events::{Progress, Reply, ReplyFailed},
    record::{NoStaging, Payload, Record},
};
use std::sync::{
    Mutex, MutexGuard,
    atomic::{AtomicBool, AtomicU64, Ordering},
};

use super::BadNews;
use crate::os;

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

/// A reply slot that awaits its answer. [`Mailbox::take_reply`] frees it.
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
    /// What [`Mailbox::mark_asked`] gave.
    ticket: u64,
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
    last_ticket: u64,
    loss: Option<Loss>,
}

impl Mail {
    fn answer(&mut self, slot: u32) -> Result<&mut Answer, BadEvent> {
        self.answers.get_mut(slot as usize).and_then(Option::as_mut).ok_or(BadEvent(slot))
    }

    fn open_answer(&mut self, slot: u32, ticket: u64) -> Option<&mut Answer> {
        self.answer(slot).ok().filter(|answer| answer.ticket == ticket && !answer.failed && !answer.is_whole())
    }
}

/// A connection's progress and reply slots. A hostile server cannot make it grow.
#[derive(Debug, Default)]
pub struct Mailbox {
    progress: AtomicU64,
    is_lost: AtomicBool,
    is_inherited: AtomicBool,
    mail: Mutex<Mail>,
    /// Stands in for `mail` in a forked child, which may have inherited that lock held.
    childs_mail: Mutex<Mail>,
}

impl Mailbox {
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

    /// Marks the connection lost. The first reason is kept, and shown to `report` beforehand.
    pub fn record_loss(&self, loss: Loss, report: impl FnOnce(&Loss)) {
        self.mail().loss.get_or_insert_with(|| {
            report(&loss);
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
        answers[slot] = Some(Answer { bytes: Vec::with_capacity(length), length, failed: false, ticket: 0, handle });
        PendingReply { slot: slot as u32, length }
    }

    /// Whether the answer is whole, or has failed.
    pub fn is_answered(&self, reply: &PendingReply) -> bool {
        self.mail().answer(reply.slot).is_ok_and(|answer| answer.failed || answer.is_whole())
    }

    /// Notes that a slot's question is being sent, and gives a ticket that tells it from the slot's other uses.
    pub fn mark_asked(&self, slot: u32) -> u64 {
        let mut mail = self.mail();
        mail.last_ticket += 1;
        let ticket = mail.last_ticket;
        mail.answer(slot).into_iter().for_each(|answer| answer.ticket = ticket);
        ticket
    }

    /// Whether that question has yet to be answered.
    pub fn is_open(&self, slot: u32, ticket: u64) -> bool {
        self.mail().open_answer(slot, ticket).is_some()
    }

    /// The same, and forgets any part of its answer, so that another server can give it.
    pub fn reopen(&self, slot: u32, ticket: u64) -> bool {
        self.mail().open_answer(slot, ticket).map(|answer| answer.bytes.clear()).is_some()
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

    /// Takes in the next part of an answer.
    pub fn deliver_bytes(&self, event: &Reply, bytes: Bulk<'_>) -> Result<(), BadEvent> {
        let mut mail = self.mail();
        let answer = mail.answer(event.reply)?;
        if event.offset as usize != answer.bytes.len() || bytes.len() > answer.length - answer.bytes.len() {
            return Err(BadEvent(event.reply));
        }
        bytes.append_to(&mut answer.bytes);
        Ok(())
    }

    /// Takes in that a slot will have no answer.
    pub fn deliver_failure(&self, slot: u32) -> Result<(), BadEvent> {
        self.mail().answer(slot).map(|answer| answer.failed = true)
    }

    /// Takes in an event if it is one of the link's own, and says whether it was.
    pub fn hear_own(&self, record: &[u8]) -> Result<bool, BadNews> {
        let record = Record::parse(record)?;
        if record.opcode == Progress::INFO.opcode {
            self.advance(record.open::<Progress>(&NoStaging)?.0.serial);
        } else if record.opcode == Reply::INFO.opcode {
            let (event, bytes) = record.open::<Reply>(&NoStaging)?;
            self.deliver_bytes(&event, bytes)?;
        } else if record.opcode == ReplyFailed::INFO.opcode {
            self.deliver_failure(record.open::<ReplyFailed>(&NoStaging)?.0.reply)?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn mail(&self) -> MutexGuard<'_, Mail> {
        crate::lock(if self.is_inherited() { &self.childs_mail } else { &self.mail })
    }
}
