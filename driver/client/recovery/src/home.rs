//! What all of a connection's servers report to: how far the work has got, and so where a new server would start.

use std::collections::{HashSet, VecDeque};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread::Thread;

use mgpipe_pipe::Inbox;
use mgpipe_transport::lock;

use crate::journal::Cut;
use crate::maps::Load;
use crate::store::Store;

/// The keeper is woken for this much, and otherwise finds it at its next tick.
const ABSORBED_AT_ONCE: u64 = 512 << 10;
/// To read this much takes less time than to wake the keeper.
const LIGHT_WORK: u64 = 16 << 10;

#[derive(Default)]
struct Ledger {
    /// Those whose work has yet to finish, the oldest first.
    proved: VecDeque<Cut>,
    /// The latest whose work has finished. The program has had all its answers.
    cut: Option<Cut>,
    /// The bytes and the work before the last that was announced.
    announced: (u64, u64),
    lasting_flaw: Option<&'static str>,
    /// The oldest is first.
    loads: VecDeque<Load>,
}

pub struct Home {
    /// The program's.
    pub inbox: Arc<Inbox>,
    pub store: Arc<Store>,
    /// The number of the latest batch whose work is known to be finished.
    finished: AtomicU64,
    ledger: Mutex<Ledger>,
    /// The reasons of the refusals that the program has been told of.
    pub refusals: Mutex<HashSet<String>>,
    pub keeper: OnceLock<Thread>,
    /// Whether the keeper sleeps until it is woken.
    pub is_keeper_idle: AtomicBool,
    /// Whether the cut has passed much memory that takes little work to free.
    pub has_light_work: AtomicBool,
}

impl Home {
    pub fn new(store: Arc<Store>) -> Arc<Self> {
        let (inbox, finished, ledger, refusals, keeper, is_keeper_idle, has_light_work) = Default::default();
        Arc::new(Self { inbox, store, finished, ledger, refusals, keeper, is_keeper_idle, has_light_work })
    }

    pub fn finished(&self) -> u64 {
        // Pairs with `finish`, so that the answers to that work are seen too.
        self.finished.load(Ordering::Acquire)
    }

    /// Tells the program that its flush `serial` has finished, and with it `batch`.
    pub fn finish(&self, batch: u64, serial: u64) {
        let mut ledger = lock(&self.ledger);
        self.finished.fetch_max(batch, Ordering::Release);
        self.settle(&mut ledger);
        if ledger.loads.front().is_some_and(|load| load.batch <= batch) {
            Load::copy_all(ledger.loads.drain(..).collect(), &self.store);
        }
        self.inbox.advance(serial);
    }

    pub fn prove(&self, cuts: impl Iterator<Item = Cut>) {
        let mut ledger = lock(&self.ledger);
        ledger.proved.extend(cuts);
        self.settle(&mut ledger);
    }

    fn settle(&self, ledger: &mut Ledger) {
        while let Some(cut) = ledger.proved.pop_front_if(|cut| cut.at.batch <= self.finished()) {
            ledger.cut = Some(cut);
            while ledger.loads.pop_front_if(|load| load.batch <= cut.at.batch).is_some() {}
        }
        let (bytes, work) = ledger.announced;
        if let Some(Cut { at, .. }) = ledger.cut.filter(|cut| cut.at.bytes - bytes >= ABSORBED_AT_ONCE) {
            ledger.announced = (at.bytes, at.work);
            if at.work - work <= LIGHT_WORK {
                self.has_light_work.store(true, Ordering::Relaxed);
            } else {
                self.wake_keeper();
            }
        }
    }

    /// Takes back the cuts from this number on. If it is too late for one, that has this `flaw`.
    pub fn withdraw(&self, first: u64, flaw: &'static str) {
        let mut ledger = lock(&self.ledger);
        ledger.proved.retain(|cut| cut.number < first);
        ledger.cut.iter_mut().filter(|cut| cut.number >= first).for_each(|cut| cut.flaw = Some(flaw));
    }

    pub fn spoil_for_good(&self, flaw: &'static str) {
        lock(&self.ledger).lasting_flaw = Some(flaw);
    }

    /// The last batch before the cut, and why nothing can be rebuilt from there, if so.
    pub fn cut(&self) -> (u64, Option<&'static str>) {
        let Ledger { cut, lasting_flaw, .. } = *lock(&self.ledger);
        (cut.map_or(0, |cut| cut.at.batch), lasting_flaw.or(cut.and_then(|cut| cut.flaw)))
    }

    pub fn expect_loads(&self, loads: Vec<Load>) {
        if !loads.is_empty() {
            lock(&self.ledger).loads.extend(loads);
        }
    }

    /// Comes before the program learns anything else that would let it write to its maps again.
    pub fn copy_loads(&self) {
        let loads = &mut lock(&self.ledger).loads;
        Load::copy_all(loads.drain(..).collect(), &self.store);
    }

    pub fn wake_keeper(&self) {
        self.keeper.get().into_iter().for_each(Thread::unpark);
    }

    /// Has the keeper look again within one of its ticks.
    pub fn rouse_keeper(&self) {
        if self.is_keeper_idle.swap(false, Ordering::SeqCst) {
            self.wake_keeper();
        }
    }
}
