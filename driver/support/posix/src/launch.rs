//! Starting a process that the program's `wait` and SIGCHLD never see.
//!
//! A child that has no exit signal is hidden from both, but `execve` would give it one. So such a child, the launcher,
//! starts the process and exits, which leaves that to `init`. A program that is itself `init` or a subreaper would get
//! it back, so there the launcher stays as its parent. Nothing here is a `fork`, so no `pthread_atfork` handler runs.

use crate::{checked, retried, signals};
use std::{
    ffi::{CString, c_char, c_int, c_void},
    io::{self, Read},
    os::{
        fd::{AsRawFd, RawFd},
        unix::net::UnixStream,
    },
    ptr,
    sync::atomic::{AtomicI32, Ordering},
};

/// Far more than the few calls that a child makes here.
const STACK_BYTES: usize = 64 << 10;
/// The child runs in its parent's memory, and the parent's thread waits until it has left that.
const BORROW_MEMORY: c_int = libc::CLONE_VM | libc::CLONE_VFORK;

/// A running process.
pub(crate) struct Launched {
    pub process: libc::pid_t,
    /// The launcher, if it has stayed. It exits when the process does.
    launcher: Option<libc::pid_t>,
}

/// All that the children need, since they may not allocate.
struct Plan {
    arguments: Vec<*const c_char>,
    variables: Vec<*const c_char>,
    streams: [RawFd; 2],
    /// Where the launcher writes the process's id, or else a negated `errno`.
    report: RawFd,
    stays: bool,
    process_stack: *mut c_void,
    exec_error: AtomicI32,
}

/// Runs the program that the first argument names, in a process group of its own, with every signal blocked.
/// `streams` become its standard input and output, and are not standard streams here.
pub(crate) fn launch(arguments: &[CString], variables: &[CString], streams: [RawFd; 2]) -> io::Result<Launched> {
    let list = |strings: &[CString]| strings.iter().map(|string| string.as_ptr()).chain([ptr::null()]).collect();
    let mut stacks = [(); 2].map(|()| vec![0u128; STACK_BYTES / size_of::<u128>()]);
    let [launcher_stack, process_stack] = stacks.each_mut().map(|stack| stack.as_mut_ptr_range().end.cast());
    let (mut reader, writer) = UnixStream::pair()?;
    let plan = Plan {
        arguments: list(arguments),
        variables: list(variables),
        streams,
        report: writer.as_raw_fd(),
        stays: adopts_orphans(),
        process_stack,
        exec_error: AtomicI32::new(0),
    };
    // A debugger would take a lasting child with no exit signal for a thread.
    let flags = if plan.stays { libc::CLONE_UNTRACED } else { BORROW_MEMORY };
    // SAFETY: the child has a stack of its own, and either a copy of the plan or this thread waiting while it reads it.
    let start = |flags| checked(unsafe { libc::clone(run_launcher, launcher_stack, flags, plan.address()) });
    // Emulators such as QEMU know only the kinds of child that `fork` and `vfork` make.
    let launcher = signals::without_any(|| start(flags).or_else(|_| start(flags & BORROW_MEMORY | libc::SIGCHLD)))?;
    drop(writer);

    let mut report = [0; size_of::<libc::pid_t>()];
    let process = reader.read_exact(&mut report).and_then(|()| match libc::pid_t::from_ne_bytes(report) {
        error @ ..=0 => Err(io::Error::from_raw_os_error(-error)),
        process => Ok(process),
    });
    let stays = plan.stays && process.is_ok();
    if !stays {
        reap(launcher);
    }
    Ok(Launched { process: process?, launcher: stays.then_some(launcher) })
}

impl Launched {
    /// Call it once the process has ended, or has been killed.
    pub fn reap(&self) {
        self.launcher.into_iter().for_each(reap);
    }
}

impl Plan {
    fn address(&self) -> *mut c_void {
        ptr::from_ref(self).cast_mut().cast()
    }
}

fn adopts_orphans() -> bool {
    let mut is_subreaper: c_int = 0;
    // SAFETY: the call writes one `int`.
    unsafe { libc::prctl(libc::PR_GET_CHILD_SUBREAPER, &raw mut is_subreaper) };
    is_subreaper != 0 || std::process::id() == 1
}

fn reap(child: libc::pid_t) {
    // SAFETY: a null status is allowed. It fails if the child has been reaped already.
    let _ = retried(|| unsafe { libc::waitpid(child, ptr::null_mut(), libc::__WALL) });
}

fn errno() -> c_int {
    io::Error::last_os_error().raw_os_error().unwrap_or(libc::EINVAL)
}

/// Every call here is async-signal-safe.
extern "C" fn run_launcher(plan: *mut c_void) -> c_int {
    // SAFETY: `launch` passes its plan, whose stack only the new process uses, and `report` outlives the write.
    unsafe {
        let plan = &*plan.cast::<Plan>();
        let process = libc::clone(run_process, plan.process_stack, BORROW_MEMORY | libc::SIGCHLD, plan.address());
        let error = if process < 0 { errno() } else { plan.exec_error.load(Ordering::Relaxed) };
        let report = if error == 0 { process } else { -error }.to_ne_bytes();
        libc::write(plan.report, report.as_ptr().cast(), report.len());
        if plan.stays {
            close_everything();
        }
        if process > 0 && (plan.stays || error != 0) {
            reap(process);
        }
    }
    0
}

/// Every call here is async-signal-safe.
extern "C" fn run_process(plan: *mut c_void) -> c_int {
    // SAFETY: the launcher passes its plan, whose lists hold C strings and end with a null.
    unsafe {
        let plan = &*plan.cast::<Plan>();
        libc::setpgid(0, 0);
        let [input, output] = plan.streams;
        if libc::dup2(input, libc::STDIN_FILENO) >= 0 && libc::dup2(output, libc::STDOUT_FILENO) >= 0 {
            libc::execve(plan.arguments[0], plan.arguments.as_ptr(), plan.variables.as_ptr());
        }
        plan.exec_error.store(errno(), Ordering::Relaxed);
    }
    127
}

/// A launcher that stays must not keep the program's pipes and sockets from ending.
///
/// # Safety
/// The calling process uses no descriptor afterwards.
unsafe fn close_everything() {
    /// The same on every architecture. The `libc` crate lacks it for Android.
    const SYS_CLOSE_RANGE: libc::c_long = 436;
    // SAFETY: passed on to the caller.
    unsafe {
        // Linux has had the call since 5.9.
        if libc::syscall(SYS_CLOSE_RANGE, 0, u32::MAX, 0) != 0 {
            (0..libc::sysconf(libc::_SC_OPEN_MAX)).for_each(|number| _ = libc::close(number as RawFd));
        }
    }
}
