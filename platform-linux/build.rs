//! Lays out the folder from which glvnd loads the library when the command is run in place.

use std::{
    env,
    error::Error,
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

include!("src/names.rs");

/// From `OUT_DIR` to the folder that holds the executable.
const TO_PROFILE: &str = "../../..";
const BUILT_LIBRARY: &str = "deps/libmgpipe_linux.so";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join(MANIFEST), MANIFEST_TEXT)?;
    for (link, target) in [(LIBRARY, BUILT_LIBRARY), ("mgpipe", "mgpipe")] {
        let _ = fs::remove_file(out.join(link));
        symlink(Path::new(TO_PROFILE).join(target), out.join(link))?;
    }
    let profile = out.ancestors().nth(Path::new(TO_PROFILE).components().count()).ok_or("OUT_DIR is too shallow")?;
    println!("cargo::rustc-env=IN_PLACE_FOLDER={}", out.strip_prefix(profile)?.display());

    // A debug library is large and is rebuilt often, so only a release carries a copy.
    let path = profile.join(BUILT_LIBRARY).display().to_string().replace('\\', "\\\\").replace('"', "\\\"");
    let is_release = env::var("PROFILE")? == "release";
    fs::write(out.join("embed.s"), if is_release { format!(".incbin \"{path}\"") } else { String::new() })?;
    Ok(())
}
