//! A server's sandbox, and the few places in which it may write.
//!
//! A cache holds code. So nothing that a confined server can write is read by a process that is not confined, or that
//! serves another peer.

use mgpipe_remote::Peer;
use std::{
    env, fs,
    path::{self, PathBuf},
};

/// Each names a folder under which a driver or a layer keeps its caches. All follow the first, unless their own is set.
const DRIVER_CACHES: [&str; 4] =
    ["XDG_CACHE_HOME", "MESA_SHADER_CACHE_DIR", "MESA_GLSL_CACHE_DIR", "__GL_SHADER_DISK_CACHE_PATH"];

pub struct Confinement {
    /// Where the back end keeps its shaders and pipelines.
    pub cache_folder: Option<PathBuf>,
    writable: Vec<PathBuf>,
    /// The folders that were made for the drivers, innermost first.
    made: Vec<PathBuf>,
}

/// The folder, within a cache, of a listening server's peer or else of a program's own server.
pub fn private_folder(peer: Option<Peer>) -> PathBuf {
    peer.map_or("spawned".into(), |peer| PathBuf::from("peers").join(peer.cache_name()))
}

impl Confinement {
    /// Makes the folders, and points the drivers that this process will load at theirs.
    ///
    /// # Safety
    /// The process has one thread, since this sets variables.
    pub unsafe fn prepare(cache_folder: Option<PathBuf>, peer: Option<Peer>) -> Self {
        let cache_folder = cache_folder.filter(|folder| fs::create_dir_all(folder).is_ok());
        let (mut writable, mut made) = (Vec::from_iter(cache_folder.clone()), Vec::new());
        for name in DRIVER_CACHES {
            let usual = || env::home_dir().filter(|_| name == DRIVER_CACHES[0]).map(|home| home.join(".cache"));
            let shared = env::var_os(name).and_then(|folder| path::absolute(folder).ok()).or_else(usual);
            if let Some(folder) = shared.map(|shared| shared.join("mgpipe-drivers").join(private_folder(peer))) {
                made.extend(folder.ancestors().take_while(|folder| !folder.exists()).map(PathBuf::from));
                // A driver does without a cache whose folder it cannot make.
                let _ = fs::create_dir_all(&folder);
                // SAFETY: passed on to the caller.
                unsafe { env::set_var(name, &folder) };
                writable.push(folder);
            }
        }
        writable.extend(mgpipe_files::panics::log().filter(|log| mgpipe_files::append_to(log).is_ok()));
        Self { cache_folder, writable, made }
    }

    /// Says what is in force.
    pub fn enter(&self) -> String {
        // A user who wants no cache is left no folder that the driver has not used.
        if self.cache_folder.is_none() {
            self.made.iter().for_each(|folder| drop(fs::remove_dir(folder)));
        }
        mgpipe_sandbox::enter(&self.writable).to_string()
    }
}
