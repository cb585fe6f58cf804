//! Finding the folder that holds the library: where it was built, where it was installed, or inside this executable.

use crate::names::{I386, LIBRARY, MANIFEST, MANIFEST_TEXT};
use std::{
    env, fs, io,
    os::unix::fs::{DirBuilderExt, MetadataExt},
    path::{Path, PathBuf},
};

/// Both are relative to the executable's own folder.
const FOLDERS: [&str; 2] = [env!("IN_PLACE_FOLDER"), "../lib/mgpipe"];

#[cfg(target_arch = "x86_64")]
const I386_LOADER: Option<&[u8]> = Some(include_bytes!(concat!(env!("OUT_DIR"), "/i386/libGLX_mgpipe.so.0")));
#[cfg(not(target_arch = "x86_64"))]
const I386_LOADER: Option<&[u8]> = None;

/// The start of the library has its build ID, so that much tells builds apart.
const IDENTIFYING_BYTES: usize = 4096;

// `cargo install` installs only executables. Unlike `include_bytes!`, this lets `cargo check` pass with nothing built.
std::arch::global_asm!(
    ".pushsection .rodata.mgpipe_library, \"a\"",
    ".globl mgpipe_library_start, mgpipe_library_end",
    "mgpipe_library_start:",
    include_str!(concat!(env!("OUT_DIR"), "/embed.s")),
    "mgpipe_library_end:",
    ".popsection",
    options(raw),
);

fn embedded_library() -> &'static [u8] {
    unsafe extern "C" {
        static mgpipe_library_start: [u8; 0];
        static mgpipe_library_end: [u8; 0];
    }
    let (start, end) = (&raw const mgpipe_library_start, &raw const mgpipe_library_end);
    // SAFETY: the two symbols enclose read-only bytes of this executable.
    unsafe { std::slice::from_raw_parts(std::hint::black_box(start).cast(), end.addr() - start.addr()) }
}

pub fn find() -> Result<PathBuf, String> {
    let executable = env::current_exe().map_err(|error| format!("cannot find its own executable: {error}"))?;
    let nearby = FOLDERS.map(|folder| executable.with_file_name(folder));
    if let Some(folder) = nearby.iter().find(|folder| folder.join(LIBRARY).exists()) {
        return Ok(folder.clone());
    }
    if embedded_library().is_empty() {
        return Err(format!("{LIBRARY} is not in {}; a debug build runs only where it was built", nearby[1].display()));
    }
    let absolute = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let cache = absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")));
    let temporary = env::temp_dir().join(format!("mgpipe-{}", user()));
    cache.and_then(|cache| unpack(&cache.join("mgpipe")).ok()).map_or_else(|| unpack(&temporary), Ok).map_err(|error| {
        format!("cannot unpack the driver in {}: {error}; set XDG_CACHE_HOME to a writable folder", temporary.display())
    })
}

fn user() -> u32 {
    // SAFETY: the call has no arguments and cannot fail.
    unsafe { libc::geteuid() }
}

/// Makes sure that this build's library is in a folder of its own under `parent`.
fn unpack(parent: &Path) -> io::Result<PathBuf> {
    let library = embedded_library();
    let identity = xxhash_rust::xxh3::xxh3_64_with_seed(&library[..IDENTIFYING_BYTES], library.len() as u64);
    let folder = parent.join(format!("library-{identity:016x}"));
    let i386 = folder.join(I386);
    for folder in [parent, &folder].into_iter().chain(I386_LOADER.map(|_| &*i386)) {
        fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        // Whoever could write here could run code as this user.
        let metadata = fs::symlink_metadata(folder)?;
        if metadata.uid() != user() || (metadata.is_dir() && metadata.mode() & 0o002 != 0) {
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, "other users can write there"));
        }
    }
    let files = [(&folder, MANIFEST, MANIFEST_TEXT.as_bytes()), (&folder, LIBRARY, library)];
    for (folder, name, bytes) in files.into_iter().chain(I386_LOADER.map(|loader| (&i386, LIBRARY, loader))) {
        let path = folder.join(name);
        if fs::metadata(&path).is_ok_and(|file| file.len() == bytes.len() as u64) {
            continue;
        }
        // Another run may be doing the same, and must never load half a file.
        let draft = folder.join(format!(".{name}.{}", std::process::id()));
        fs::write(&draft, bytes)
            .and_then(|()| fs::rename(&draft, path))
            .inspect_err(|_| drop(fs::remove_file(&draft)))?;
    }
    Ok(folder)
}
