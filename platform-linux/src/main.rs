//! The `mgpipe` executable: it finds the driver's library, and runs the command that is in it.
//!
//! The command needs most of what the driver does, so keeping it in the library means that this is linked, installed
//! and held in memory once.

// Rust's own `main` would ignore SIGPIPE, and `mgpipe dump | head` should end quietly.
#![no_main]

mod folder;
mod names;

use std::{
    ffi::{CStr, CString, c_char, c_int, c_void},
    os::unix::ffi::OsStringExt,
};

type Main = unsafe extern "C" fn(c_int, *const *const c_char) -> c_int;

fn load_command() -> Result<Main, String> {
    let path = folder::find()?.join(names::LIBRARY).into_os_string();
    let path = CString::new(path.into_vec()).map_err(|error| error.to_string())?;
    // SAFETY: the library is mgpipe's own, which exports this function; after a failure `dlerror` gives a C string.
    unsafe {
        let library = libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_LOCAL);
        let main = if library.is_null() { library } else { libc::dlsym(library, c"mgpipe_main".as_ptr()) };
        if main.is_null() {
            return Err(format!("cannot load the driver: {}", CStr::from_ptr(libc::dlerror()).to_string_lossy()));
        }
        Ok(std::mem::transmute::<*mut c_void, Main>(main))
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn main(count: c_int, arguments: *const *const c_char) -> c_int {
    match load_command() {
        // SAFETY: these are the process's own arguments.
        Ok(command) => unsafe { command(count, arguments) },
        Err(reason) => {
            eprintln!("mgpipe: {reason}");
            libc::EXIT_FAILURE
        }
    }
}
