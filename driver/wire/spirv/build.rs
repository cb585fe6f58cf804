//! Links the system's SPIR-V validator, unless the `bundled-validator` feature builds one.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var_os("CARGO_FEATURE_BUNDLED_VALIDATOR").is_some() {
        return;
    }
    // The package also lists the optimiser and the linker, which the server does not need.
    match pkg_config::Config::new().cargo_metadata(false).probe("SPIRV-Tools") {
        Ok(library) => {
            for folder in library.link_paths {
                println!("cargo::rustc-link-search=native={}", folder.display());
            }
            let is_android = env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "android");
            println!("cargo::rustc-link-lib=SPIRV-Tools");
            println!("cargo::rustc-link-lib={}", if is_android { "c++_shared" } else { "stdc++" });
        }
        Err(_) => println!(
            "cargo::error=pkg-config finds no SPIRV-Tools. Install it (Debian and Ubuntu: apt-get install spirv-tools \
             pkg-config), or build it from source with --features mgpipe-spirv/bundled-validator"
        ),
    }
}
