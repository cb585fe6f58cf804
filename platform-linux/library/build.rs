//! Link options for a library that other people's programs load.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // glvnd unloads its vendors, but our threads and thread-local destructors may outlive that.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    // Nor are its C++ statics destroyed at exit: see `mgpipe_posix`'s `exit` module.
    println!("cargo::rustc-link-arg-cdylib=-Wl,--wrap=__cxa_atexit");
    // The executable tells builds of the library apart by this.
    println!("cargo::rustc-link-arg-cdylib=-Wl,--build-id");
    println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libGLX_mgpipe.so.0");
}
