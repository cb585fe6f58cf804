//! Weakens one of the ring's orderings at a time, to show that the models would notice.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::panic::Location;
use std::sync::atomic::Ordering;

type Site = &'static Location<'static>;

// loom runs all of a model's threads on the thread of the test.
thread_local! {
    static REACHED: RefCell<BTreeSet<Site>> = const { RefCell::new(BTreeSet::new()) };
    static WEAKENED: Cell<Option<Site>> = const { Cell::new(None) };
}

/// The ordering to use at the caller's line: the one `written` there, unless it is that line's turn to be `weaker`.
#[track_caller]
pub fn ordering_here(written: Ordering, weaker: Ordering) -> Ordering {
    let site = Location::caller();
    if written != Ordering::Relaxed {
        REACHED.with_borrow_mut(|reached| reached.insert(site));
    }
    if WEAKENED.get() == Some(site) { weaker } else { written }
}

#[test]
fn every_ordering_is_needed() {
    use crate::models::SMALL_MODELS;

    SMALL_MODELS.iter().for_each(|(_, model)| model());
    let sites = REACHED.take();
    let sources = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../mgpipe-ring/src")).unwrap();
    let written: usize = sources
        .map(|entry| entry.unwrap().path())
        .filter(|path| !path.ends_with("memory.rs"))
        .map(|path| std::fs::read_to_string(path).unwrap())
        .map(|source| source.matches("Ordering::").count() - source.matches("Ordering::Relaxed").count())
        .sum();
    assert_eq!(sites.len(), written, "the models reach only {sites:#?}");

    let verdicts: Vec<_> = sites
        .into_iter()
        .map(|site| {
            // A thread for each mutant, since a failed model leaves loom's state behind.
            let fails = |model: fn()| {
                let mutant = move || {
                    WEAKENED.set(Some(site));
                    model();
                };
                std::thread::spawn(mutant).join().is_err()
            };
            let (name, _) = SMALL_MODELS.iter().find(|(_, model)| fails(*model)).unwrap_or_else(|| {
                panic!("every model passes with the ordering at {site} weakened");
            });
            format!("weakened {}:{}: `{name}` fails", site.file().rsplit("../").next().unwrap(), site.line())
        })
        .collect();
    println!("{}", verdicts.join("\n"));
}
