//! Builds the C++ shim against the headers inside glslang-sys, and names this build for the disk cache.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// glslang-sys exports no include path, so its folder is looked up in cargo's metadata.
fn glslang_sys_folder() -> PathBuf {
    let variable = |name| env::var(name).unwrap_or_else(|_| panic!("cargo sets {name}"));
    let metadata = |flags: &[&str]| {
        Command::new(variable("CARGO"))
            .args(["metadata", "--format-version=1", "--filter-platform", &variable("TARGET")])
            .args(flags)
            .output()
            .expect("cargo runs")
    };
    let mut output = metadata(&["--offline"]);
    if !output.status.success() {
        // A plain build has not downloaded the dependencies of tests, which the metadata describes too.
        output = metadata(&[]);
    }
    assert!(output.status.success(), "cargo metadata failed: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout)
        .split("\"manifest_path\":\"")
        .filter_map(|rest| Path::new(rest.split('"').next()?).parent())
        .find(|folder| folder.join("native/glslang/SPIRV/GlslangToSpv.h").is_file())
        .expect("glslang-sys is a dependency")
        .to_owned()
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
