//! A memory barrier on every thread of the process, which works on after the program has entered a sandbox.

use mgpipe_transport::os::ProcessBarrier;
use std::{
    sync::{
        OnceLock,
        atomic::{Ordering, fence},
    },
    time::Duration,
};

// From `linux/membarrier.h`, which the `libc` crate does not cover on Android.
const MEMBARRIER_PRIVATE_EXPEDITED: libc::c_int = 1 << 3;
const MEMBARRIER_REGISTER_PRIVATE_EXPEDITED: libc::c_int = 1 << 4;

/// Two of the slowest scheduler ticks, each of which interrupts a running thread. A processor that takes no ticks still
/// makes its stores visible within microseconds.
const GRACE_PERIOD: Duration = Duration::from_millis(20);

/// The seccomp filters under which `membarrier` was first called.
static FIRST_FILTERS: OnceLock<Option<String>> = OnceLock::new();

/// The calling thread's seccomp mode and count of filters, as the kernel prints them.
fn filters() -> Option<String> {
    let status = std::fs::read("/proc/thread-self/status").ok()?;
    Some(String::from_utf8_lossy(&status).lines().filter(|line| line.starts_with("Seccomp")).collect())
}

/// A filter that has come since the first call may kill the process for this one, so it is then not tried.
fn membarrier(commands: &[libc::c_int]) -> bool {
    let now = filters();
    // SAFETY: the call takes no pointer.
    let run = |&command: &libc::c_int| unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) == 0 };
    *FIRST_FILTERS.get_or_init(|| now.clone()) == now && commands.iter().all(run)
}

fn barrier() {
    if !membarrier(&[MEMBARRIER_PRIVATE_EXPEDITED]) {
        fence(Ordering::SeqCst);
        std::thread::sleep(GRACE_PERIOD);
        fence(Ordering::SeqCst);
    }
}

/// The kernel's barrier across a process's threads, if it has one and allows it.
pub fn process_barrier() -> Option<ProcessBarrier> {
    let works = membarrier(&[MEMBARRIER_REGISTER_PRIVATE_EXPEDITED, MEMBARRIER_PRIVATE_EXPEDITED]);
    // SAFETY: the command returns once every running thread of the process has passed a full barrier. Where it is
    // refused later, so does the grace period.
    works.then(|| unsafe { ProcessBarrier::new(barrier) })
}
