//! What the server has said, kept until a thread asks. A hostile server cannot make it grow without bound.

use crate::{News, Promise, Relay};
use mgpipe_core::{
    Bulk, Handle,
    capabilities::Capabilities,
    events::{self, Refusal, Severity},
    kind::Query,
};
use mgpipe_transport::client::{BadEvent, Loss, Mailbox};
use std::{
    collections::{BTreeMap, BTreeSet, HashMap, VecDeque},
    ops::Deref,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError, Weak,
        atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering},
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

#[derive(Debug, Default)]
struct Mail {
    /// The ticket of each query's latest run, and its result once that has come.
    queries: HashMap<Handle<Query>, (u32, Option<u64>)>,
    notices: VecDeque<Notice>,
    counts: BTreeMap<String, u64>,
    promises: Vec<Weak<Promise>>,
    narrowed: Option<Box<Capabilities>>,
}

/// A connection's events. A link delivers them to `&Inbox`, which implements [`events::Events`].
#[derive(Debug, Default)]
pub struct Inbox {
    /// The part that any driver has.
    mailbox: Mailbox,
    has_notices: AtomicBool,
    later_servers: AtomicU64,
    narrowings: AtomicU32,
    relay: Option<Arc<dyn Relay>>,
    mail: Mutex<Mail>,
    /// Stands in for `mail` in a forked child, which may have inherited that lock held.
    childs_mail: Mutex<Mail>,
}

impl Deref for Inbox {
    type Target = Mailbox;

    #[inline]
    fn deref(&self) -> &Mailbox {
        &self.mailbox
    }
}

impl Inbox {
    /// The inbox of one server among a connection's several. It keeps only its progress, its loss and its statistics.
    pub fn relayed(relay: Arc<dyn Relay>) -> Self {
        Self { relay: Some(relay), ..Self::default() }
    }

    /// Takes in what a link has learnt.
    pub fn hear(&self, news: News<'_>) -> Result<(), BadEvent> {
        if let Some(relay) = &self.relay {
            return relay.hear(news);
        }
        match news {
            News::Progress(serial) => self.advance(serial),
            News::Reply(event, bytes) => self.deliver_bytes(&event, bytes)?,
            News::ReplyFailed(slot) => self.deliver_failure(slot)?,
            News::Handle(slot, handle) => self.deliver_handle(slot, handle)?,
            News::QueryResult(event) => {
                if let Some(run) = self.mail().queries.get_mut(&event.query).filter(|run| run.0 == event.ticket) {
                    // A later server may run it again.
                    run.1.get_or_insert(event.value);
                }
            }
            News::Refused(notice) => {
                let mut mail = self.mail();
                if mail.notices.len() < NOTICES || mail.notices.iter().all(|kept| kept.refusal != notice.refusal) {
                    mail.notices.push_back(notice);
                }
                self.has_notices.store(true, Ordering::Relaxed);
            }
            News::Lost | News::Waiting | News::Waited { .. } => {}
        }
        Ok(())
    }

    /// Records that the flush with this serial is finished.
    pub fn advance(&self, serial: u64) {
        if let Some(relay) = &self.relay {
            let _ = relay.hear(News::Progress(serial));
        }
        self.mailbox.advance(serial);
    }

    /// Marks the connection lost. The first reason is kept, and logged.
    pub fn lose(&self, loss: Loss) {
        self.record_loss(loss, |loss| {
            if self.relay.is_none() {
                tracing::error!("the context is lost: {}", loss.reason);
            }
        });
        let _ = self.hear(News::Lost);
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

    /// Holds later servers to `promise`, for as long as the result lives.
    pub fn promise(&self, promise: Promise) -> Arc<Promise> {
        let (promise, promises) = (Arc::new(promise), &mut self.mail().promises);
        promises.retain(|promise| promise.strong_count() != 0);
        promises.push(Arc::downgrade(&promise));
        promise
    }

    /// Whether a live context has asked to be told of resets.
    pub fn hears_of_resets(&self) -> bool {
        self.mail().promises.iter().filter_map(Weak::upgrade).any(|promise| promise.hears_of_resets)
    }

    /// What a live context was promised, and this device lacks.
    pub fn broken_promise(&self, device: &Capabilities) -> Option<String> {
        self.mail().promises.iter().filter_map(Weak::upgrade).find_map(|promise| (promise.lack)(device))
    }

    /// The extensions that a live context lists, and that this device could not give.
    pub fn lost_extensions(&self, device: &Capabilities) -> BTreeSet<&'static str> {
        self.mail().promises.iter().filter_map(Weak::upgrade).flat_map(|it| (it.lost_extensions)(device)).collect()
    }

    /// Changes whenever the connection leaves a server, and so loses what only that one can have.
    pub fn server_number(&self) -> u64 {
        self.later_servers.load(Ordering::Relaxed)
    }

    /// Changes that number.
    pub fn note_new_server(&self) {
        self.later_servers.fetch_add(1, Ordering::Relaxed);
    }

    /// Says that from now on the front end may rely on no more than this.
    pub fn narrow(&self, capabilities: Capabilities) {
        self.mail().narrowed = Some(Box::new(capabilities));
        self.narrowings.fetch_add(1, Ordering::Relaxed);
    }

    /// How often that has been said.
    #[inline]
    pub fn narrowings(&self) -> u32 {
        self.narrowings.load(Ordering::Relaxed)
    }

    /// What was said last.
    pub fn narrowed(&self) -> Option<Capabilities> {
        self.mail().narrowed.as_deref().cloned()
    }

    fn mail(&self) -> MutexGuard<'_, Mail> {
        let mail = if self.is_inherited() { &self.childs_mail } else { &self.mail };
        mail.lock().unwrap_or_else(PoisonError::into_inner)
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
        self.hear(News::Reply(*event, bytes))
    }

    fn reply_failed(&mut self, event: &events::ReplyFailed) -> Self::Outcome {
        self.hear(News::ReplyFailed(event.reply))
    }

    fn query_result(&mut self, event: &events::QueryResult) -> Self::Outcome {
        self.hear(News::QueryResult(*event))
    }

    fn refused(&mut self, event: &events::Refused, reason: Bulk<'_>) -> Self::Outcome {
        self.hear(News::Refused(Notice { refusal: event.refusal, reason: with_text(reason, str::to_owned) }))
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
