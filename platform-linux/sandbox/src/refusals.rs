//! The handler of SIGSYS, which gives a refused call its error and its line in the log.
//!
//! The call may have come from inside `malloc`, so nothing here allocates or takes a lock.

use crate::calls::{ON_PATHS, WATCHED};
use std::{
    ffi::{CStr, OsStr, c_int, c_long, c_void},
    fmt,
    hash::{DefaultHasher, Hasher},
    io::{self, Write},
    mem,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    ptr,
    sync::{
        OnceLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};
use syscalls::Sysno;

/// Whether this architecture's registers are known.
pub const CAN_LISTEN: bool = cfg!(any(target_arch = "x86_64", target_arch = "aarch64"));

/// The hashes of the lines that have been logged. Each is logged once, and no more than these.
static LOGGED: [AtomicUsize; 64] = [const { AtomicUsize::new(0) }; 64];
/// Set if warnings are logged, to the paths under which a failure is not the sandbox's doing.
static WRITABLE: OnceLock<Vec<PathBuf>> = OnceLock::new();

pub type Handler = unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

pub fn listen(writable: &[PathBuf]) {
    if tracing::event_enabled!(tracing::Level::WARN) {
        WRITABLE.get_or_init(|| writable.to_vec());
    }
    handle_sigsys(on_trap);
    // SAFETY: zeros are an empty set.
    unsafe {
        let mut signals = mem::zeroed();
        libc::sigaddset(&mut signals, libc::SIGSYS);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &signals, ptr::null_mut());
    }
}

/// Gives the action that it replaces.
pub fn handle_sigsys(handler: Handler) -> libc::sigaction {
    // SAFETY: zeros are a valid action, and the handler has the type that the flags say.
    unsafe {
        let [mut action, mut before]: [libc::sigaction; 2] = mem::zeroed();
        action.sa_sigaction = handler as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_NODEFER | libc::SA_RESTART;
        libc::sigaction(libc::SIGSYS, &action, &mut before);
        before
    }
}

/// The start of a `siginfo_t` for SIGSYS.
#[repr(C)]
struct Trap {
    signal: c_int,
    errno: c_int,
    code: c_int,
    address: *const c_void,
    call: c_int,
}

unsafe extern "C" fn on_trap(_: c_int, trap: *mut libc::siginfo_t, context: *mut c_void) {
    const FROM_SECCOMP: c_int = 1;
    // SAFETY: the kernel passes these two structures, and the arguments are those of the call that it names.
    crate::keeping_errno(|| unsafe {
        let (trap, context) = (&*trap.cast::<Trap>(), context.cast::<libc::ucontext_t>());
        if trap.code == FROM_SECCOMP
            && let Some((arguments, result)) = registers(context)
        {
            *result = answer(trap.call, arguments, (&raw mut (*context).uc_sigmask).cast()) as usize;
        }
    });
}

/// A trapped call's first arguments, and the place for its result.
///
/// # Safety
/// `context` is a signal handler's.
unsafe fn registers(context: *mut libc::ucontext_t) -> Option<([usize; 5], *mut usize)> {
    // SAFETY: passed on to the caller.
    let machine = unsafe { &mut (*context).uc_mcontext };
    #[cfg(target_arch = "x86_64")]
    let (all, places, result) = {
        use libc::{REG_R8, REG_R10, REG_RAX, REG_RDI, REG_RDX, REG_RSI};
        (&mut machine.gregs, [REG_RDI, REG_RSI, REG_RDX, REG_R10, REG_R8], REG_RAX)
    };
    #[cfg(target_arch = "aarch64")]
    let (all, places, result) = (&mut machine.regs, [0, 1, 2, 3, 4], 0);
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    let (all, places, result, _) = (&mut [0u8; 1], [0; 5], 0, machine);
    CAN_LISTEN
        .then(|| (places.map(|place| all[place as usize] as usize), ptr::from_mut(&mut all[result as usize]).cast()))
}

/// What the call returns: a negated `errno`, if it fails.
///
/// # Safety
/// The arguments are valid for the call, and `blocked` is the mask that the thread will return to.
unsafe fn answer(number: c_int, arguments: [usize; 5], blocked: *mut u64) -> c_long {
    let [first, second, third, fourth, fifth] = arguments;
    let Some(call) = Sysno::new(number as usize) else {
        log(format_args!("system call {number}"));
        return -c_long::from(libc::ENOSYS);
    };
    if let Some(&(_, place)) = ON_PATHS.iter().find(|(name, _)| *name == call.name()) {
        // SAFETY: this is the call that the thread meant to make.
        let result = unsafe { libc::syscall(number.into(), first, second, third, fourth, fifth, WATCHED as usize) };
        let errno = io::Error::last_os_error().raw_os_error().unwrap_or(libc::EINVAL);
        if result < 0 && errno == libc::EACCES {
            // SAFETY: the kernel has just read a path there.
            let path = Path::new(OsStr::from_bytes(unsafe { CStr::from_ptr(arguments[place] as _) }.to_bytes()));
            if !WRITABLE.get().into_iter().flatten().any(|writable| path.starts_with(writable)) {
                log(format_args!("{call} of {path:?}"));
            }
        }
        return if result < 0 { -c_long::from(errno) } else { result };
    }
    let errno = match call {
        // SAFETY: passed on to the caller.
        Sysno::rt_sigprocmask => unsafe { block(first as c_int, second as _, third as _, blocked) },
        // A filter cannot read their flags. The C library then uses the older calls.
        Sysno::clone3 | Sysno::openat2 => libc::ENOSYS,
        _ => {
            match call {
                Sysno::clone => log(format_args!("clone of a new process")),
                Sysno::ioctl | Sysno::fcntl => log(format_args!("{call} {second:#x}")),
                _ => log(format_args!("{call}")),
            }
            libc::EPERM
        }
    };
    -c_long::from(errno)
}

/// Does what `rt_sigprocmask` would, but leaves SIGSYS open. Gives 0 or an `errno`.
///
/// # Safety
/// Each pointer is to a set of signals, though `before` may be null.
unsafe fn block(how: c_int, signals: *const u64, before: *mut u64, blocked: *mut u64) -> c_int {
    // SAFETY: passed on to the caller.
    unsafe {
        let (signals, old) = (signals.read_unaligned() & !(1 << (libc::SIGSYS - 1)), blocked.read());
        blocked.write(match how {
            libc::SIG_BLOCK => old | signals,
            libc::SIG_SETMASK => signals,
            _ => return libc::EINVAL,
        });
        if !before.is_null() {
            before.write_unaligned(old);
        }
    }
    0
}

fn log(refused: fmt::Arguments<'_>) {
    let mut line = [0; 512];
    let room = line.len() - 1;
    let mut text = io::Cursor::new(&mut line[..room]);
    // A line that is too long is cut short.
    let _ = write!(text, "mgpipe: warning: the sandbox refused the driver's {refused}");
    let length = text.position() as usize;
    line[length] = b'\n';

    let mut hasher = DefaultHasher::new();
    hasher.write(&line);
    let hash = hasher.finish() as usize | 1;
    let is_new = LOGGED.iter().find_map(|slot| match slot.compare_exchange(0, hash, Relaxed, Relaxed) {
        Ok(_) => Some(true),
        Err(other) => (other == hash).then_some(false),
    });
    if is_new == Some(true) && WRITABLE.get().is_some() {
        // SAFETY: the line has that many bytes.
        unsafe { libc::write(libc::STDERR_FILENO, line.as_ptr().cast(), length + 1) };
    }
}
