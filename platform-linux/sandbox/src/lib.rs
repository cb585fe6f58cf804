//! Confines a process that has loaded a GPU driver. docs/sandbox.md says what is promised.
//!
//! | Module | Job |
//! |---|---|
//! | `files` | the files that stay in reach, as a Landlock ruleset |
//! | `calls` | the system calls that stay, as a seccomp filter |
//! | `threads` | brings in the threads that the driver has already started |
//! | `refusals` | turns each refusal into an error and a line of the log |
//!
//! The kernel alone enforces the rules, so a driver that takes over `refusals` gains nothing but silence.

#![warn(missing_docs)]

mod calls;
mod files;
mod refusals;
mod threads;

use calls::{Filter, Refusal};
use std::{fmt, path::PathBuf};

/// What the kernel enforces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InForce {
    /// Files are confined.
    pub landlock: bool,
    /// System calls are.
    pub seccomp: bool,
}

impl fmt::Display for InForce {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(match (self.landlock, self.seccomp) {
            (true, true) => "Landlock and seccomp",
            (true, false) => "Landlock only",
            (false, true) => "seccomp only",
            (false, false) => "none available",
        })
    }
}

/// Confines every thread of this process for good, with as much as the kernel offers. Beside the driver's own files it
/// can then use only the `writable` files and folders, which must exist.
pub fn enter(writable: &[PathBuf]) -> InForce {
    let ruleset = explained("Landlock", files::Ruleset::new(writable));
    let filter = |refusal| explained("seccomp", Filter::new(refusal));
    let trapping = filter(Refusal::trap(ruleset.is_some()));
    if ruleset.is_none() && trapping.is_none() {
        return InForce { landlock: false, seccomp: false };
    }
    refusals::listen(writable);

    // With the others stopped, no thread can start, or block SIGSYS, before the filter is there.
    let install = || trapping.as_ref().map(Filter::install);
    let (installed, have_others_entered) =
        match threads::gather(ruleset.as_ref().map(files::Ruleset::descriptor), install) {
            Ok(gathered) => gathered,
            Err(reason) => {
                tracing::warn!("the sandbox will not log its refusals: {reason}");
                (filter(Refusal::Quiet).as_ref().map(Filter::install), false)
            }
        };
    InForce {
        landlock: ruleset.and_then(|ruleset| explained("Landlock", ruleset.enter(have_others_entered))).is_some(),
        seccomp: installed.and_then(|outcome| explained("seccomp", outcome)).is_some(),
    }
}

fn explained<T>(mechanism: &str, outcome: Result<T, impl fmt::Display>) -> Option<T> {
    outcome.inspect_err(|reason| tracing::info!("the sandbox does without {mechanism}: {reason}")).ok()
}

type Failure = Box<dyn std::error::Error>;

/// Runs the body of a signal handler, and leaves `errno` as the interrupted code had it.
fn keeping_errno(body: impl FnOnce()) {
    // SAFETY: the address is the calling thread's own.
    unsafe {
        let errno = libc::__errno_location();
        let before = errno.read();
        body();
        errno.write(before);
    }
}
