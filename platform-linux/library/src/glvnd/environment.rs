//! The variables by which glvnd chooses a driver.

use std::{env, ffi::OsString, path::Path};

pub const EGL_FILES: &str = "__EGL_VENDOR_LIBRARY_FILENAMES";
const GLX_VENDOR: &str = "__GLX_VENDOR_LIBRARY_NAME";
const LIBRARY_PATH: &str = "LD_LIBRARY_PATH";

/// Where the system's own value of one of glvnd's variables is saved. It is empty if there was none.
fn saved(name: &str) -> String {
    format!("MGPIPE_HOST_{}", name.trim_start_matches('_'))
}

/// Whether this process descends from one that `mgpipe run` started.
pub fn is_inside_run() -> bool {
    env::var_os(saved(GLX_VENDOR)).is_some()
}

/// The value that one of glvnd's variables had before `mgpipe run` changed it.
pub fn original(name: &str) -> Option<OsString> {
    env::var_os(saved(name)).or_else(|| env::var_os(name)).filter(|value| !value.is_empty())
}

/// The variables that make glvnd load the library in `folder`, and no other driver.
pub fn variables_for_program(folder: &Path) -> Result<Vec<(String, OsString)>, String> {
    // The loader parts its list at both colons and semicolons, and expands dollar signs.
    if folder.to_string_lossy().contains([':', ';', '$']) {
        return Err(format!(
            "the driver cannot be loaded from {}, as the path has a ':', ';' or '$'",
            folder.display()
        ));
    }
    let mut library_path = OsString::from(folder);
    // A program's loader passes over a library of the wrong kind, so both kinds of program get the same variables.
    if cfg!(target_arch = "x86_64") {
        library_path.extend([":".into(), folder.join("i386").into_os_string()]);
    }
    if let Some(rest) = env::var_os(LIBRARY_PATH).filter(|rest| !rest.is_empty()) {
        library_path.extend([":".into(), rest]);
    }
    let ours =
        [(EGL_FILES, folder.join("mgpipe.json").into()), (GLX_VENDOR, "mgpipe".into()), (LIBRARY_PATH, library_path)];
    let kept = [EGL_FILES, GLX_VENDOR].map(|name| (saved(name), original(name).unwrap_or_default()));
    Ok(ours.into_iter().map(|(name, value)| (name.to_owned(), value)).chain(kept).collect())
}

/// This process's environment with glvnd's variables as they first were, since a Vulkan driver may load glvnd itself.
pub fn variables_for_server() -> impl Iterator<Item = (OsString, OsString)> {
    let restored = [EGL_FILES, GLX_VENDOR].into_iter().filter_map(|name| Some((name.into(), original(name)?)));
    env::vars_os().filter(|(name, _)| name != EGL_FILES && name != GLX_VENDOR).chain(restored)
}
