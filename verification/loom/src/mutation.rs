//! Weakens one ordering at a time, to show that the models would notice.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::panic::Location;
use std::sync::atomic::Ordering;

#[cfg(test)]
const REPOSITORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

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

/// Runs `model` on a thread of its own, since one that fails leaves loom's state behind.
#[cfg(test)]
pub(crate) fn fails(model: impl FnOnce() + Send + 'static) -> bool {
    std::thread::spawn(model).join().is_err()
}

/// Checks that `models` reach every ordering in `sources`, and that one of them fails with each weakened.
#[cfg(test)]
pub(crate) fn check_each_ordering(sources: &[impl AsRef<std::path::Path>], models: &[(&str, fn())]) {
    REACHED.take();
    models.iter().for_each(|(_, model)| model());
    let sites = REACHED.take();
    let written: usize = sources
        .iter()
        .map(|path| std::fs::read_to_string(std::path::Path::new(REPOSITORY).join(path)).unwrap())
        .map(|source| source.matches("Ordering::").count() - source.matches("Ordering::Relaxed").count())
        .sum();
    assert_eq!(sites.len(), written, "the models reach only {sites:#?}");

    let verdicts: Vec<_> = sites
        .into_iter()
        .map(|site| {
            let notices = |model: fn()| {
                fails(move || {
                    WEAKENED.set(Some(site));
                    model();
                })
            };
            let (name, _) = models.iter().find(|(_, model)| notices(*model)).unwrap_or_else(|| {
                panic!("every model passes with the ordering at {site} weakened");
            });
            format!("weakened {}:{}: `{name}` fails", site.file().rsplit("../").next().unwrap(), site.line())
        })
        .collect();
    println!("{}", verdicts.join("\n"));
}

#[test]
fn the_ring_needs_every_ordering() {
    let files = std::fs::read_dir(format!("{REPOSITORY}/mgpipe-ring/src")).unwrap().map(|entry| entry.unwrap().path());
    let sources: Vec<_> = files.filter(|path| !path.ends_with("memory.rs")).collect();
    check_each_ordering(&sources, &crate::models::SMALL_MODELS);
}
