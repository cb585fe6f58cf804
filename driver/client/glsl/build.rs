//! Builds the C++ shim against the headers inside glslang-sys, and names this build for the disk cache.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs};

use cargo_metadata::MetadataCommand;

/// glslang-sys exports no include path, so its folder is looked up in cargo's metadata.
fn glslang_sys_folder() -> PathBuf {
    let target = env::var("TARGET").expect("cargo sets TARGET");
    let read = |flags: &[&str]| {
        let options = ["--filter-platform", target.as_str()].into_iter().chain(flags.iter().copied());
        MetadataCommand::new().other_options(options.map(String::from).collect::<Vec<_>>()).exec()
    };
    // A plain build has not downloaded the dependencies of tests, which the metadata describes too.
    let metadata = read(&["--offline"]).or_else(|_| read(&[])).unwrap_or_else(|why| panic!("{why}"));
    let package = metadata.packages.iter().find(|package| package.links.as_deref() == Some("glslang"));
    package.and_then(|package| package.manifest_path.parent()).expect("glslang-sys is a dependency").into()
}

fn hash_files(path: &Path, hasher: &mut DefaultHasher) {
    match fs::read_dir(path) {
        Ok(folder) => {
            let mut paths: Vec<_> = folder.flatten().map(|entry| entry.path()).collect();
            paths.sort();
            paths.iter().for_each(|path| hash_files(path, hasher));
        }
        Err(_) => fs::read(path).expect("sources are readable").hash(hasher),
    }
}

fn main() {
    let glslang_sys = glslang_sys_folder();
    let mut hasher = DefaultHasher::new();
    for folder in ["shim", "src"] {
        println!("cargo::rerun-if-changed={folder}");
        hash_files(Path::new(folder), &mut hasher);
    }
    hash_files(&glslang_sys.join("Cargo.toml"), &mut hasher);
    println!("cargo::rustc-env=MGPIPE_GLSL_BUILD={:016x}", hasher.finish());

    let native = glslang_sys.join("native");
    let mut build = cc::Build::new();
    for headers in ["glslang", "build_info"] {
        build.flag("-isystem").flag(native.join(headers));
    }
    build
        .cpp(true)
        .std("c++17")
        // These match glslang-sys's own build, since they change the layout of its classes.
        .define("ENABLE_HLSL", "ON")
        .define("ENABLE_SPIRV", "ON")
        .flag("-fno-exceptions")
        .opt_level(1)
        .debug(false)
        .warnings(true)
        .extra_warnings(true)
        .file("shim/shim.cpp")
        .compile("mgpipe_glsl_shim");
}
