//! Lays out the folder from which glvnd loads the library when the command is run in place.

use std::{
    env,
    error::Error,
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::Command,
};

include!("src/names.rs");

/// From `OUT_DIR` to the folder that holds the executable.
const TO_PROFILE: &str = "../../..";
const BUILT_LIBRARY: &str = "deps/libmgpipe_linux.so";
/// What the loader for 32-bit programs looks for.
const I386_LIBRARY: &str = "libmgpipe-i386.so";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join(MANIFEST), MANIFEST_TEXT)?;
    link(out.join(LIBRARY), Path::new(TO_PROFILE).join(BUILT_LIBRARY))?;
    link(out.join("mgpipe"), Path::new(TO_PROFILE).join("mgpipe"))?;
    let profile = out.ancestors().nth(Path::new(TO_PROFILE).components().count()).ok_or("OUT_DIR is too shallow")?;
    println!("cargo::rustc-env=IN_PLACE_FOLDER={}", out.strip_prefix(profile)?.display());
    if env::var("CARGO_CFG_TARGET_ARCH")? == "x86_64" {
        lay_out_i386(&out.join(I386), profile)?;
    }

    // A debug library is large and is rebuilt often, so only a release carries a copy.
    let path = profile.join(BUILT_LIBRARY).display().to_string().replace('\\', "\\\\").replace('"', "\\\"");
    let is_release = env::var("PROFILE")? == "release";
    fs::write(out.join("embed.s"), if is_release { format!(".incbin \"{path}\"") } else { String::new() })?;
    Ok(())
}

fn link(link: PathBuf, target: PathBuf) -> std::io::Result<()> {
    let _ = fs::remove_file(&link);
    symlink(target, link)
}

/// Builds the loader, and points it at where the 32-bit library of the same profile will be, if that is ever built.
fn lay_out_i386(folder: &Path, profile: &Path) -> Result<(), Box<dyn Error>> {
    const SOURCE: &str = "i386/loader.c";
    println!("cargo::rerun-if-changed={SOURCE}");
    fs::create_dir_all(folder)?;
    let mut compiler = Command::new(cc::Build::new().get_compiler().path());
    compiler.args("-m32 -Os -s -fPIC -shared -nostdlib -ffreestanding -fno-stack-protector".split(' '));
    compiler.arg(format!("-DLIBRARY={I386_LIBRARY:?}")).arg(SOURCE).arg("-o").arg(folder.join(LIBRARY));
    if !compiler.status()?.success() {
        return Err(format!("cannot build the loader for 32-bit programs: {compiler:?}").into());
    }

    let has_target_folder = profile.with_file_name("").ends_with(env::var("TARGET")?);
    let to_targets = Path::new("..").join(TO_PROFILE).join(if has_target_folder { "../.." } else { ".." });
    let name = profile.file_name().ok_or("OUT_DIR is too shallow")?;
    link(folder.join(I386_LIBRARY), to_targets.join("i686-unknown-linux-gnu").join(name).join(BUILT_LIBRARY))?;
    Ok(link(folder.join("mgpipe"), "../mgpipe".into())?)
}
