//! Cutting a system call short, on Linux.
//!
//! `O_NONBLOCK` and `SO_LINGER` belong to an open file, so a client that holds the same file can change them at any
//! moment, and neither a write to an eventfd nor a close has a flag of its own against waiting. Only a signal ends both.

use std::{cell::OnceCell, io, mem, ptr};

/// How long a call may wait. It is at least the kernel's tick, so that setting the timer seldom touches the hardware.
const PATIENCE_NANOSECONDS: libc::c_long = 10_000_000;

/// A timer that signals the thread that made it.
struct Timer(libc::timer_t);

thread_local! {
    static TIMER: OnceCell<Timer> = const { OnceCell::new() };
}

extern "C" fn do_nothing(_: libc::c_int) {}

impl Timer {
    fn new() -> io::Result<Self> {
        // Valgrind and QEMU keep the last real-time signals for themselves.
        let signal = libc::SIGRTMAX() - 4;
        // SAFETY: zeros are valid in these records, each call is given live ones, and the handler does nothing.
        unsafe {
            // Without `SA_RESTART`, the interrupted call fails.
            let mut action: libc::sigaction = mem::zeroed();
            action.sa_sigaction = do_nothing as extern "C" fn(libc::c_int) as libc::sighandler_t;
            let mut signals = mem::zeroed();
            libc::sigemptyset(&mut signals);
            libc::sigaddset(&mut signals, signal);
            let mut event: libc::sigevent = mem::zeroed();
            (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_THREAD_ID, signal);
            event.sigev_notify_thread_id = libc::gettid();

            let mut timer = ptr::null_mut();
            let is_made = libc::sigaction(signal, &action, ptr::null_mut()) == 0
                && libc::pthread_sigmask(libc::SIG_UNBLOCK, &signals, ptr::null_mut()) == 0
                && libc::timer_create(libc::CLOCK_MONOTONIC, &mut event, &mut timer) == 0;
            if is_made { Ok(Self(timer)) } else { Err(io::Error::last_os_error()) }
        }
    }

    /// It repeats, since a signal may come just before the call. 0 stops it.
    fn repeat_every(&self, nanoseconds: libc::c_long) {
        let period = libc::timespec { tv_sec: 0, tv_nsec: nanoseconds };
        let setting = libc::itimerspec { it_interval: period, it_value: period };
        // SAFETY: the timer is live, and the old setting is not asked for.
        unsafe { libc::timer_settime(self.0, 0, &setting, ptr::null_mut()) };
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        // SAFETY: the timer is this value's own.
        unsafe { libc::timer_delete(self.0) };
    }
}

/// Runs `call` while a timer interrupts this thread. Fails, and drops `call`, if the thread can have no timer.
pub fn interrupting<T>(call: impl FnOnce() -> T) -> io::Result<T> {
    let run = |cell: &OnceCell<Timer>| {
        let timer = match cell.get() {
            Some(timer) => timer,
            None => Timer::new().map(|timer| cell.get_or_init(|| timer))?,
        };
        timer.repeat_every(PATIENCE_NANOSECONDS);
        let outcome = call();
        timer.repeat_every(0);
        Ok(outcome)
    };
    TIMER.try_with(run).map_err(io::Error::other)?
}
