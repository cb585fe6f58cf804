//! The end of a thread, and of the process. A program may use GL from any of its destructors and exit handlers, so
//! nothing of the driver's ends before they have run.

use mgpipe_transport::os::ExitHooks;
use std::{
    cell::RefCell,
    ffi::{c_int, c_void},
    mem::ManuallyDrop,
    ptr,
    sync::{LazyLock, OnceLock},
};

/// POSIX promises four rounds of key destructors. The last is left for a thread that first needs a hook in the first.
const ROUNDS: usize = 3;

type Hooks = RefCell<Vec<fn()>>;

thread_local!(static HOOKS: ManuallyDrop<Hooks> = const { ManuallyDrop::new(RefCell::new(Vec::new())) });

/// Its value is the number of rounds that are left.
static KEY: LazyLock<Option<libc::pthread_key_t>> = LazyLock::new(|| {
    let mut key = 0;
    // SAFETY: the destructor is in a library that is never unloaded.
    (unsafe { libc::pthread_key_create(&mut key, Some(end_round)) } == 0).then_some(key)
});

/// Calls `hook` once as the calling thread ends, after the program's own thread-local and key destructors.
///
/// Unlike the destructor of a `thread_local!`, it does not run when the thread calls `exit`.
pub fn at_thread_exit(hook: fn()) {
    HOOKS.with(|hooks| {
        let mut hooks = hooks.borrow_mut();
        if hooks.is_empty() {
            await_rounds(ROUNDS);
        }
        if !hooks.iter().any(|&known| ptr::fn_addr_eq(known, hook)) {
            hooks.push(hook);
        }
    });
}

fn await_rounds(rounds: usize) {
    // SAFETY: the key is live, and its value is never followed.
    KEY.inspect(|&key| _ = unsafe { libc::pthread_setspecific(key, ptr::without_provenance(rounds)) });
}

extern "C" fn end_round(rounds: *mut c_void) {
    mgpipe_files::realign_stack();
    if rounds.addr() > 1 {
        return await_rounds(rounds.addr() - 1);
    }
    for hook in HOOKS.with(|hooks| hooks.take()) {
        // A panic has been reported, and must not end the program.
        let _ = std::panic::catch_unwind(hook);
    }
}

static EXIT_HOOKS: OnceLock<ExitHooks> = OnceLock::new();

/// Goes ahead of the exit handlers that have been registered so far, among them the host's driver's.
pub(crate) fn register(hooks: ExitHooks) {
    EXIT_HOOKS.get_or_init(|| hooks);
    type Register = unsafe extern "C" fn(extern "C" fn(*mut c_void), *mut c_void, *mut c_void) -> c_int;
    extern "C" fn handler(_: *mut c_void) {
        mgpipe_files::realign_stack();
        // Android's C library runs no ELF destructor at exit.
        if cfg!(target_os = "android") { finish() } else { _ = EXIT_HOOKS.get().inspect(|hooks| (hooks.settle)()) }
    }
    // SAFETY: this is the function's type in the C++ ABI, and the handler is in a library that is never unloaded. It is
    // looked up since the linker sends this library's own calls of it to `__wrap___cxa_atexit`.
    unsafe {
        let register = libc::dlsym(libc::RTLD_DEFAULT, c"__cxa_atexit".as_ptr());
        if let Some(register) = std::mem::transmute::<*mut c_void, Option<Register>>(register) {
            register(handler, ptr::null_mut(), ptr::null_mut());
        }
    }
}

/// Takes the place of `__cxa_atexit` in the driver's library, so that the shader compilers' C++ statics are never
/// destroyed. They would be gone by the time that an exit handler older than the library compiled a shader.
#[unsafe(no_mangle)]
extern "C" fn __wrap___cxa_atexit(_destructor: *mut c_void, _object: *mut c_void, _library: *mut c_void) -> c_int {
    0
}

/// An ELF destructor, so it follows every exit handler, and the program's own ELF destructors.
#[used]
#[unsafe(link_section = ".fini_array")]
static FINISH: extern "C" fn() = finish;

extern "C" fn finish() {
    mgpipe_files::realign_stack();
    EXIT_HOOKS.get().inspect(|hooks| (hooks.finish)());
}
