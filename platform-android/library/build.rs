//! Link options for a library that apps load.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // Our threads and thread-local destructors may outlive a `dlclose`.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    // Nor are its C++ statics destroyed at exit: see `mgpipe_posix`'s `exit` module.
    println!("cargo::rustc-link-arg-cdylib=-Wl,--wrap=__cxa_atexit");
    println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libmgpipe.so");
}
