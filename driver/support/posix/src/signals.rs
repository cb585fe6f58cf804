//! The signal masks that our threads and processes start with.

use std::{ffi::c_int, mem::MaybeUninit, ptr};

/// The kernel sends these to the thread that caused them. If that blocks them, the process dies without its handler
/// running, and crash reporters and seccomp sandboxes depend on theirs.
const SYNCHRONOUS: [c_int; 6] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGTRAP, libc::SIGSYS];

fn all_but(signals: &[c_int]) -> libc::sigset_t {
    let mut set = MaybeUninit::uninit();
    // SAFETY: the first call fills the set.
    unsafe {
        libc::sigfillset(set.as_mut_ptr());
        signals.iter().for_each(|&signal| _ = libc::sigdelset(set.as_mut_ptr(), signal));
        set.assume_init()
    }
}

fn with_mask<T>(set: &libc::sigset_t, action: impl FnOnce() -> T) -> T {
    let mut before = MaybeUninit::uninit();
    // SAFETY: both sets outlive the call.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, set, before.as_mut_ptr()) };
    let result = action();
    // SAFETY: the call above filled `before`.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), ptr::null_mut()) };
    result
}

/// Runs `action` with every signal blocked, which a process that it starts inherits.
pub(crate) fn without_any<T>(action: impl FnOnce() -> T) -> T {
    with_mask(&all_but(&[]), action)
}

/// Runs `action` with only the synchronous signals open, which a thread that it starts inherits.
pub fn without_asynchronous_signals<T>(action: impl FnOnce() -> T) -> T {
    with_mask(&all_but(&SYNCHRONOUS), action)
}
