//! The server's checks, over the null back end: what is a fault, what is refused, and what survives. Captures too.

mod captures;
mod draws;
mod faults;
mod programs;
mod quotas;
mod surfaces;

use mgpipe_core::{capabilities::Features, events::Refusal};
use mgpipe_null::Null;
use mgpipe_rig::Rig;
use mgpipe_server::{Event, Fault, Settings};

fn rig_without(features: Features) -> Rig {
    Rig::new(Box::new(Null::new(mgpipe_null::capabilities(Features::all() - features))), Settings::default())
}

fn rig() -> Rig {
    rig_without(Features::empty())
}

#[track_caller]
fn assert_fault(outcome: Result<(), Fault>, words: &str) {
    let fault = outcome.expect_err("the call is a fault");
    assert!(fault.to_string().contains(words) && !fault.is_device_loss(), "{fault}");
}

/// Asserts that the last thing to happen was a refusal, in these words.
#[track_caller]
fn assert_refused(rig: &mut Rig, wanted: Refusal, words: &str) {
    match &rig.events()[..] {
        [.., Event::Refused { refusal, reason }] if *refusal == wanted && reason.contains(words) => {}
        events => panic!("no refusal says {words:?}: {events:?}"),
    }
}
