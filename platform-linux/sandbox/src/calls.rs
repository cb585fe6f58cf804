//! The system calls that a driver may still make once it has started. All others are refused.
//!
//! A name that an architecture lacks is passed over.

use crate::{Failure, refusals};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen,
    SeccompCmpOp::{self, Eq, Gt, Lt, MaskedEq, Ne},
    SeccompCondition, SeccompFilter, SeccompRule,
};
use std::{collections::BTreeMap, env, ffi::c_ulong, io, process, ptr};
use syscalls::Sysno;

const ALLOWED: &[&str] = &[
    // Memory.
    "brk mmap munmap mremap mprotect madvise mincore msync mlock mlock2 munlock memfd_create membarrier",
    "mbind get_mempolicy set_mempolicy pkey_alloc pkey_free pkey_mprotect map_shadow_stack mseal",
    // Threads. Mesa sets the priority and the processors of one from another.
    "futex futex_waitv set_robust_list set_tid_address rseq arch_prctl exit exit_group restart_syscall",
    "sched_yield sched_getaffinity sched_setaffinity sched_getscheduler sched_setscheduler sched_getparam",
    "sched_setparam sched_getattr sched_setattr sched_get_priority_min sched_get_priority_max getpriority getcpu",
    "rt_sigreturn rt_sigpending rt_sigtimedwait rt_sigsuspend sigaltstack",
    // Time, and waiting.
    "clock_gettime clock_getres clock_nanosleep nanosleep gettimeofday time times alarm getitimer setitimer",
    "timer_create timer_settime timer_gettime timer_delete timerfd_create timerfd_settime timerfd_gettime",
    "poll ppoll select pselect6 epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait epoll_pwait2",
    // Descriptors that the process has, or that lead nowhere else.
    "read readv pread64 preadv preadv2 write writev pwrite64 pwritev pwritev2 lseek getdents getdents64",
    "fstat fstatfs ftruncate fallocate fadvise64 fsync fdatasync flock close close_range dup dup2 dup3",
    "sendto sendmsg recvfrom recvmsg shutdown getsockopt setsockopt getsockname getpeername",
    "eventfd eventfd2 pipe pipe2 inotify_rm_watch",
    // Questions.
    "stat lstat newfstatat fstatat statx statfs access faccessat faccessat2 readlink readlinkat getcwd umask",
    "getpid gettid getppid getpgrp getuid geteuid getresuid getgid getegid getresgid getgroups capget",
    "getrlimit getrusage uname sysinfo getrandom",
    // It can only take more away.
    "landlock_restrict_self",
];

/// The calls that Landlock judges, each with the place of its path among its arguments.
pub const ON_PATHS: [(&str, usize); 13] = [
    ("open", 0),
    ("openat", 1),
    ("creat", 0),
    ("mkdir", 0),
    ("mkdirat", 1),
    ("rmdir", 0),
    ("unlink", 0),
    ("unlinkat", 1),
    ("rename", 1),
    ("renameat", 3),
    ("renameat2", 3),
    ("link", 1),
    ("linkat", 3),
];

/// As the sixth argument, which none of those has, it lets the call through to Landlock. It is no secret.
pub const WATCHED: u32 = u32::from_be_bytes(*b"seen");

/// An argument's place, and how its lower half must compare with a value.
type Condition = (u8, SeccompCmpOp, u32);

/// The calls that are allowed if all the conditions of any one of their rows hold.
fn conditional() -> Vec<(&'static str, Vec<Condition>)> {
    const F_SETSIG: u32 = 10;
    const F_SETOWN_EX: u32 = 15;
    const THREAD: u32 = libc::CLONE_THREAD as u32;
    const SOCKET_TYPE: u64 = 0xf;
    let own = process::id();
    let mut rows = vec![
        ("clone", vec![(0, MaskedEq(THREAD.into()), THREAD)]),
        ("kill", vec![(0, Eq, own)]),
        ("tgkill", vec![(0, Eq, own)]),
        // A descriptor's owner is sent its signals.
        ("fcntl", vec![(1, Ne, libc::F_SETOWN as u32), (1, Ne, F_SETOWN_EX), (1, Ne, F_SETSIG)]),
        // Mesa asks whether two descriptors are one open device.
        ("kcmp", vec![(0, Eq, own), (1, Eq, own)]),
        ("prlimit64", vec![(0, Eq, 0)]),
        ("setpriority", vec![(0, Eq, libc::PRIO_PROCESS as _)]),
        ("prctl", vec![(0, Ne, libc::PR_SET_PTRACER as u32), (0, Ne, libc::PR_SET_MM as u32)]),
        ("rt_sigaction", vec![(0, Ne, libc::SIGSYS as u32)]),
        // All but the requests to terminals, 0x54xx, which can type on one, and to sockets, 0x89xx.
        ("ioctl", vec![(1, Gt, 0x89ff)]),
        ("ioctl", vec![(1, Lt, 0x5400)]),
        ("ioctl", vec![(1, Gt, 0x54ff), (1, Lt, 0x8900)]),
    ];
    let harmless = [libc::TCGETS, libc::TIOCGWINSZ, libc::FIONREAD, libc::FIONBIO, libc::FIOCLEX];
    rows.extend(harmless.map(|request| ("ioctl", vec![(1, Eq, request as u32)])));
    // A datagram socket could send to any other.
    let pair = |kind| vec![(0, Eq, libc::AF_UNIX as u32), (1, MaskedEq(SOCKET_TYPE), kind as u32)];
    rows.extend([libc::SOCK_STREAM, libc::SOCK_SEQPACKET].map(|kind| ("socketpair", pair(kind))));
    rows
}

/// What becomes of a call that is not allowed.
#[derive(Clone, Copy, PartialEq)]
pub enum Refusal {
    /// It fails.
    Quiet,
    /// It raises SIGSYS, for [`refusals`]. So may the calls [`ON_PATHS`], since Landlock's refusals raise nothing.
    Trap { watches_paths: bool },
}

impl Refusal {
    pub fn trap(watches_paths: bool) -> Self {
        if refusals::CAN_LISTEN { Self::Trap { watches_paths } } else { Self::Quiet }
    }
}

pub struct Filter {
    program: BpfProgram,
    flags: c_ulong,
}

impl Filter {
    pub fn new(refusal: Refusal) -> Result<Self, Failure> {
        // Without the second, kernels before 5.16 would slow a filtered process down, against Spectre.
        let choices = [libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW, 0].map(|flag| flag | libc::SECCOMP_FILTER_FLAG_TSYNC);
        let is_known =
            |&flags: &_| set_filter(flags, ptr::null()).is_err_and(|it| it.raw_os_error() == Some(libc::EFAULT));
        let flags = choices.into_iter().find(is_known).ok_or("the kernel lacks it")?;

        let mut rules = BTreeMap::<i64, Vec<SeccompRule>>::new();
        let mut allow = |name: &str, conditions: Vec<SeccompCondition>| {
            if let Ok(call) = name.parse::<Sysno>() {
                // A call with no rule is always allowed.
                rules.entry(call.id().into()).or_default().extend(SeccompRule::new(conditions));
            }
        };
        let half = |(place, relation, value): Condition| {
            SeccompCondition::new(place, SeccompCmpArgLen::Dword, relation, value.into())
        };
        let is_null = |place| SeccompCondition::new(place, SeccompCmpArgLen::Qword, Eq, 0);
        ALLOWED.iter().flat_map(|names| names.split(' ')).for_each(|name| allow(name, Vec::new()));
        for (name, conditions) in conditional() {
            allow(name, conditions.into_iter().map(half).collect::<Result<_, _>>()?);
        }
        // Landlock does not judge a change of times, so it must be by descriptor.
        allow("utimensat", vec![is_null(1)?]);
        let watched = half((5, Eq, WATCHED))?;
        let watched = if refusal == (Refusal::Trap { watches_paths: true }) { vec![watched] } else { Vec::new() };
        ON_PATHS.iter().for_each(|(name, _)| allow(name, watched.clone()));

        let action = if refusal == Refusal::Quiet {
            allow("rt_sigprocmask", Vec::new());
            SeccompAction::Errno(libc::ENOSYS as u32)
        } else {
            // A trap kills a thread that has blocked SIGSYS, so `refusals` makes the changes that might.
            allow("rt_sigprocmask", vec![half((0, Eq, libc::SIG_UNBLOCK as u32))?]);
            allow("rt_sigprocmask", vec![is_null(1)?]);
            SeccompAction::Trap
        };
        let filter = SeccompFilter::new(rules, action, SeccompAction::Allow, env::consts::ARCH.try_into()?)?;
        Ok(Self { program: filter.try_into()?, flags })
    }

    /// Puts every thread under the filter. It allocates nothing.
    pub fn install(&self) -> io::Result<()> {
        crate::threads::renounce_privileges();
        let program =
            libc::sock_fprog { len: self.program.len() as u16, filter: self.program.as_ptr().cast_mut().cast() };
        set_filter(self.flags, &program)
    }
}

fn set_filter(flags: c_ulong, program: *const libc::sock_fprog) -> io::Result<()> {
    // SAFETY: the kernel only reads the program, and checks its address.
    match unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, program) } {
        0 => Ok(()),
        ..0 => Err(io::Error::last_os_error()),
        // It is the number of a thread that has a filter of its own.
        _ => Err(io::ErrorKind::ResourceBusy.into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A call that is both in `ALLOWED` and under a condition would be left with the condition alone.
    #[test]
    fn every_name_is_a_call_and_has_one_kind_of_rule() {
        let conditional: std::collections::BTreeSet<_> = conditional().into_iter().map(|(name, _)| name).collect();
        let always = ALLOWED.iter().flat_map(|names| names.split(' '));
        let mut names: Vec<_> = always.chain(conditional).chain(ON_PATHS.map(|(name, _)| name)).collect();
        names.sort_unstable();
        assert_eq!(names.windows(2).find(|pair| pair[0] == pair[1]), None);
        names.retain(|name| name.parse::<Sysno>().is_err());
        // Only x86 has both the old calls and the new.
        assert!(!cfg!(target_arch = "x86_64") || names == ["fstatat"], "{names:?}");
    }
}
