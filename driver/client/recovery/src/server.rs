//! One of a connection's servers, as any thread may wait for it, and the way from its events to the program's inbox.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use mgpipe_core::events::QueryResult;
use mgpipe_pipe::{BadEvent, Inbox, News, Relay, Waiter};
use mgpipe_transport::lock;

use crate::home::Home;

/// Set in the reply slots of our own reads.
const OWN_SLOT: u32 = 1 << 31;
/// Distinct refusals that are remembered. A server that repeats any later one cannot take over.
const REFUSALS: usize = 256;

pub struct Server {
    /// It is lost when this server is.
    pub inbox: Arc<Inbox>,
    pub waiter: Arc<dyn Waiter>,
    pub listener: Arc<Listener>,
}

/// Takes the bytes of one of our own reads, or `None` if it failed.
pub type Reader = Box<dyn FnOnce(Option<Vec<u8>>) + Send>;

#[derive(Default)]
enum Phase {
    /// It is being given what was done before, and the program hears nothing from it.
    #[default]
    Trial,
    Serving,
    Retired,
}

#[derive(Default)]
struct Hearing {
    phase: Phase,
    /// For each unfinished flush: this server's serial for it, its batch, and the program's serial.
    flushes: VecDeque<[u64; 3]>,
    reads: HashMap<u32, (Vec<u8>, usize, Reader)>,
    last_read: u32,
    /// What came in the trial.
    results: Vec<QueryResult>,
    /// The first in the trial that no earlier server had made.
    refusal: Option<String>,
    waiters: u32,
    has_stirred: bool,
}

pub struct Listener {
    home: Arc<Home>,
    hearing: Mutex<Hearing>,
}

impl Listener {
    pub fn new(home: Arc<Home>) -> Arc<Self> {
        Arc::new(Self { home, hearing: Mutex::default() })
    }

    /// Says that once this server's flush `own` has finished, so have `batch` and the program's flush `serial`.
    pub fn expect_flush(&self, own: u64, batch: u64, serial: u64) {
        lock(&self.hearing).flushes.push_back([own, batch, serial]);
    }

    /// Gives the reply slot for a read of our own. `reader` runs before the program hears of any later progress.
    pub fn expect_reply(&self, length: usize, reader: Reader) -> u32 {
        let mut hearing = lock(&self.hearing);
        hearing.last_read = hearing.last_read.wrapping_add(1) | OWN_SLOT;
        let slot = hearing.last_read;
        hearing.reads.insert(slot, (Vec::new(), length, reader));
        slot
    }

    /// What it has refused in its trial, where earlier servers did not.
    pub fn refusal(&self) -> Option<String> {
        lock(&self.hearing).refusal.clone()
    }

    /// Ends the trial.
    pub fn serve(&self) {
        let mut hearing = lock(&self.hearing);
        hearing.phase = Phase::Serving;
        hearing.results.drain(..).for_each(|result| _ = self.home.inbox.hear(News::QueryResult(result)));
    }

    /// Nothing that it says from now on is heard.
    pub fn retire(&self) {
        *lock(&self.hearing) = Hearing { phase: Phase::Retired, ..Hearing::default() };
    }

    /// Whether it owes anything, and whether it has shown life since this was last asked.
    pub fn take_pulse(&self) -> (bool, bool) {
        let mut hearing = lock(&self.hearing);
        (hearing.waiters != 0 || !hearing.flushes.is_empty(), std::mem::take(&mut hearing.has_stirred))
    }

    fn progress(&self, hearing: &mut Hearing, finished: u64) {
        while let Some([_, batch, serial]) = hearing.flushes.pop_front_if(|[own, ..]| *own <= finished) {
            self.home.finish(batch, serial);
        }
    }
}

impl Relay for Listener {
    fn hear(&self, news: News<'_>) -> Result<(), BadEvent> {
        let hearing = &mut *lock(&self.hearing);
        hearing.has_stirred |= !matches!(news, News::Waiting | News::Waited { is_done: false });
        match (news, &hearing.phase) {
            (_, Phase::Retired) => {}
            (News::Lost, _) => self.home.wake_keeper(),
            (News::Waiting, _) => {
                hearing.waiters += 1;
                self.home.rouse_keeper();
            }
            (News::Waited { .. }, _) => hearing.waiters -= 1,
            (News::Progress(serial), _) => self.progress(hearing, serial),
            (News::Reply(event, part), _) if event.reply & OWN_SLOT != 0 => {
                let fits = |(bytes, length, _): &&mut (Vec<u8>, usize, _)| {
                    event.offset as usize == bytes.len() && part.len() <= *length - bytes.len()
                };
                let (bytes, length, _) =
                    hearing.reads.get_mut(&event.reply).filter(fits).ok_or(BadEvent(event.reply))?;
                bytes.reserve_exact(*length - bytes.len());
                part.append_to(bytes);
                if bytes.len() == *length
                    && let Some((bytes, _, reader)) = hearing.reads.remove(&event.reply)
                {
                    reader(Some(bytes));
                }
            }
            (News::ReplyFailed(slot), _) if slot & OWN_SLOT != 0 => {
                hearing.reads.remove(&slot).ok_or(BadEvent(slot))?.2(None);
            }
            (News::QueryResult(result), Phase::Trial) => hearing.results.push(result),
            (News::Refused(notice), Phase::Trial) => {
                if !lock(&self.home.refusals).contains(&notice.reason) {
                    hearing.refusal.get_or_insert(notice.reason);
                }
            }
            (News::Reply(mgpipe_core::events::Reply { reply: slot, .. }, _), Phase::Trial)
            | (News::ReplyFailed(slot) | News::Handle(slot, _), Phase::Trial) => return Err(BadEvent(slot)),
            (news, Phase::Serving) => {
                if let News::Refused(notice) = &news {
                    let mut refusals = lock(&self.home.refusals);
                    if refusals.len() < REFUSALS {
                        refusals.insert(notice.reason.clone());
                    }
                }
                self.home.copy_loads();
                return self.home.inbox.hear(news);
            }
        }
        Ok(())
    }
}
