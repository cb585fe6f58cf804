//! Gathers the threads that a driver started as it loaded.
//!
//! Before Linux 7.0 only a thread itself can enter a Landlock ruleset, and on any kernel only it can unblock SIGSYS. So
//! each is sent a signal, does both in the handler, and waits there. Drivers' threads block all the signals that they
//! can, so it is the one that the C library keeps open in every thread, to change their user ids together.

use crate::refusals::handle_sigsys;
use std::{
    ffi::{CStr, c_int, c_void},
    mem,
    os::fd::{AsRawFd, BorrowedFd},
    ptr::{self, NonNull},
    sync::atomic::{AtomicBool, AtomicI32, AtomicU32, Ordering::SeqCst},
    time::{Duration, Instant},
};

/// glibc's `SIGSETXID`, and musl's `SIGCANCEL`.
const SUMMONS: c_int = 33;
/// A thread of the lowest priority may wait for a second on a busy machine.
const PATIENCE: Duration = Duration::from_secs(10);
/// Far more than a driver starts on the largest machine.
const MOST_THREADS: usize = 8192;

static RULESET: AtomicI32 = AtomicI32::new(-1);
static HAS_FAILED: AtomicBool = AtomicBool::new(false);
static ARRIVED: AtomicU32 = AtomicU32::new(0);
static IS_OVER: AtomicU32 = AtomicU32::new(0);

/// Has every other thread enter `ruleset` and unblock SIGSYS, and runs `action` while they wait. Says too whether all
/// could enter. A waiting thread may hold any lock, so `action` must not allocate. A process calls this once.
pub fn gather<T>(ruleset: Option<BorrowedFd<'_>>, action: impl FnOnce() -> T) -> Result<(T, bool), &'static str> {
    let (mut threads, mut summoned) = (Threads::open().ok_or("/proc is missing")?, Vec::with_capacity(MOST_THREADS));
    RULESET.store(ruleset.map_or(-1, |ruleset| ruleset.as_raw_fd()), SeqCst);
    // The C library refuses a handler for its own signal, but only it knows how to describe one to the kernel.
    let on_trap = handle_sigsys(on_summons);
    let on_summons = exchange_action(libc::SIGSYS, None);
    // SAFETY: the action is the one that was there.
    unsafe { libc::sigaction(libc::SIGSYS, &on_trap, ptr::null_mut()) };
    let usual = exchange_action(SUMMONS, Some(&on_summons));

    let outcome = summon_all(&mut threads, &mut summoned).map(|()| {
        // After a failure the handler stays, for a signal that is still on its way.
        exchange_action(SUMMONS, Some(&usual));
        (action(), !HAS_FAILED.load(SeqCst))
    });
    RULESET.store(-1, SeqCst);
    IS_OVER.store(1, SeqCst);
    wake_all(&IS_OVER);
    outcome
}

fn summon_all(threads: &mut Threads, summoned: &mut Vec<libc::pid_t>) -> Result<(), &'static str> {
    // SAFETY: the calls take nothing.
    let (process, own) = unsafe { (libc::getpid(), libc::syscall(libc::SYS_gettid) as libc::pid_t) };
    let (start, mut agreements) = (Instant::now(), 0);
    // A listing can miss a thread while another ends, so two must agree.
    while agreements < 2 {
        let (arrived, mut others, mut has_own) = (ARRIVED.load(SeqCst), 0, false);
        for thread in threads.list() {
            has_own |= thread == own;
            others += u32::from(thread != own);
            if thread != own && !summoned.contains(&thread) && summoned.len() < summoned.capacity() {
                summoned.push(thread);
                // SAFETY: the call takes no pointer. It fails if the thread has ended.
                unsafe { libc::syscall(libc::SYS_tgkill, process, thread, SUMMONS) };
            }
        }
        if !has_own {
            return Err("/proc is that of another namespace");
        }
        if start.elapsed() > PATIENCE {
            return Err("one of the driver's threads takes no signal");
        }
        agreements = if arrived == others { agreements + 1 } else { 0 };
        // A thread that ends never arrives, so the list is read again after a quiet while.
        while let count = ARRIVED.load(SeqCst)
            && count < others
            && wait(&ARRIVED, count)
        {}
    }
    Ok(())
}

unsafe extern "C" fn on_summons(_: c_int, _: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes the context that the thread returns to, and the system call takes no pointer.
    crate::keeping_errno(|| unsafe {
        libc::sigdelset(&raw mut (*context.cast::<libc::ucontext_t>()).uc_sigmask, libc::SIGSYS);
        renounce_privileges();
        let ruleset = RULESET.load(SeqCst);
        if ruleset >= 0 && libc::syscall(libc::SYS_landlock_restrict_self, ruleset, 0) != 0 {
            HAS_FAILED.store(true, SeqCst);
        }
        ARRIVED.fetch_add(1, SeqCst);
        wake_all(&ARRIVED);
        while IS_OVER.load(SeqCst) == 0 {
            wait(&IS_OVER, 0);
        }
    });
}

/// Both Landlock and seccomp ask it of a thread, and fail without it.
pub fn renounce_privileges() {
    // SAFETY: the call takes no pointer.
    unsafe { libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1usize, 0usize, 0usize, 0usize) };
}

/// Room for the kernel's `struct sigaction` on any architecture.
type Action = [u64; 8];

fn exchange_action(signal: c_int, new: Option<&Action>) -> Action {
    let (new, mut old) = (new.map_or(ptr::null(), ptr::from_ref), Action::default());
    // SAFETY: both have room, and a new action is one that the kernel gave.
    unsafe { libc::syscall(libc::SYS_rt_sigaction, signal, new, &raw mut old, size_of::<u64>()) };
    old
}

/// Sleeps briefly while `word` holds `value`, and says whether it has changed.
fn wait(word: &AtomicU32, value: u32) -> bool {
    // SAFETY: zeros are a valid time, and both pointers outlive the call.
    unsafe {
        let limit = libc::timespec { tv_nsec: 5_000_000, ..mem::zeroed() };
        libc::syscall(libc::SYS_futex, word.as_ptr(), libc::FUTEX_WAIT, value, &raw const limit);
    }
    word.load(SeqCst) != value
}

fn wake_all(word: &AtomicU32) {
    // SAFETY: the kernel uses the address only as a key.
    unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), libc::FUTEX_WAKE, i32::MAX) };
}

/// This process's threads, which can be listed again without allocating.
struct Threads(NonNull<libc::DIR>);

impl Threads {
    fn open() -> Option<Self> {
        // SAFETY: the path is a C string.
        NonNull::new(unsafe { libc::opendir(c"/proc/self/task".as_ptr()) }).map(Self)
    }

    fn list(&mut self) -> impl Iterator<Item = libc::pid_t> {
        // SAFETY: the folder is open, and each entry, whose name is a C string, is used before the next is read.
        unsafe {
            libc::rewinddir(self.0.as_ptr());
            std::iter::from_fn(|| NonNull::new(libc::readdir64(self.0.as_ptr()))).filter_map(|entry| {
                CStr::from_ptr((&raw const (*entry.as_ptr()).d_name).cast()).to_str().ok()?.parse().ok()
            })
        }
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        // SAFETY: the folder is open.
        unsafe { libc::closedir(self.0.as_ptr()) };
    }
}
