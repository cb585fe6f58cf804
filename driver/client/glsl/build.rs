//! Names this build, by a hash of its sources, for the disk cache and for program binaries.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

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
    let mut hasher = DefaultHasher::new();
    hash_files(Path::new("src"), &mut hasher);
    // A 32-bit build shares the cache's folder, but has other limits.
    std::env::var_os("CARGO_CFG_TARGET_POINTER_WIDTH").hash(&mut hasher);
    println!("cargo::rerun-if-changed=src");
    println!("cargo::rustc-env=MGPIPE_GLSL_BUILD={:016x}", hasher.finish());
}
