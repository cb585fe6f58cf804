//! Link options for a library that apps load.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // Our threads and thread-local destructors may outlive a `dlclose`.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libmgpipe.so");
}
