//! The phone, as the shared shell code sees it.

use crate::ndk::Ndk;
use mgpipe_pipe::link::Options;
use mgpipe_pipe::{Link, ProcessBarrier};
use mgpipe_posix::{Library, Posix};
use mgpipe_shell::{EglDriver, Host, Settings, log::Level};
use mgpipe_transport::os::{Channel, Os};
use std::{
    env,
    ffi::{CStr, OsString, c_char, c_void},
    path::{Path, PathBuf},
    ptr::NonNull,
    sync::Arc,
};

/// An app may run only what is in its native library folder, and only `lib*.so` is unpacked there.
const SERVER: &str = "libmgpipe_server.so";
const SYSTEM_FOLDER: &str = if cfg!(target_pointer_width = "64") { "/system/lib64" } else { "/system/lib" };
/// Before this API level, an app's system call filter kills a process that calls `membarrier`.
const MEMBARRIER_LEVEL: u32 = 30;
/// Each of Android's users has this many user IDs.
const IDS_PER_USER: u32 = 100_000;

/// A setting: the variable `MGPIPE_NAME`, or else the system property `debug.mgpipe.name`.
pub fn variable(name: &str) -> Option<OsString> {
    let property = || Ndk::get().ok()?.property(&name.to_lowercase().replacen("mgpipe_", "debug.mgpipe.", 1));
    env::var_os(name).filter(|value| !value.is_empty()).or_else(|| property().map(OsString::from))
}

fn log_line(level: Level, line: &str) {
    match Ndk::get() {
        Ok(ndk) => ndk.log(level, line),
        Err(_) => eprintln!("mgpipe: {line}"),
    }
}

/// Loads one of the system's libraries. A launcher may ship its own under the same name, even mgpipe itself.
fn system_library(name: &str, known_symbol: &CStr) -> Result<(Library, NonNull<c_void>), String> {
    // SAFETY: it is the system's library, or one that the app has put in its place.
    let library = unsafe { Library::load(Path::new(SYSTEM_FOLDER).join(name)).or_else(|_| Library::load(name)) }?;
    if library.address(c"mgpipe_set_rotation").is_some() {
        return Err(format!("{name} is mgpipe itself"));
    }
    Ok((library, library.address(known_symbol).ok_or_else(|| format!("{name} lacks {known_symbol:?}"))?))
}

fn system_egl() -> Result<EglDriver, String> {
    let (egl, lookup) = system_library("libEGL.so", c"eglGetProcAddress")?;
    let (gles, _) = system_library("libGLESv3.so", c"glGetString")?;
    // SAFETY: that is the function's type.
    let lookup: unsafe extern "C" fn(*const c_char) -> *const c_void = unsafe { std::mem::transmute(lookup) };
    Ok(Box::new(move |name| {
        // Android has few slots for functions that are asked for by name, so only extensions' are.
        let exported = egl.address(name).or_else(|| gles.address(name));
        // SAFETY: the name is a C string.
        exported.map_or_else(|| unsafe { lookup(name.as_ptr()) }, |address| address.as_ptr().cast_const())
    }))
}

/// The app's cache folder. Its process is named after its package, with any `:suffix`.
fn app_cache_folder() -> Option<PathBuf> {
    let command = std::fs::read_to_string("/proc/self/cmdline").ok()?;
    let package = command.split(['\0', ':']).next().filter(|name| !name.contains('/'))?;
    // SAFETY: the call has no arguments and cannot fail.
    let user = unsafe { libc::getuid() } / IDS_PER_USER;
    Some(PathBuf::from(format!("/data/user/{user}/{package}/cache"))).filter(|folder| folder.is_dir())
}

pub struct AndroidHost {
    pub ndk: Ndk,
    settings: Settings,
    os: Arc<Posix<Ndk>>,
}

impl AndroidHost {
    /// Starts the log, and reads the settings.
    pub fn start() -> Result<Arc<Self>, String> {
        let settings = Settings::read(variable);
        mgpipe_shell::log::start(settings.as_ref().ok().and_then(|settings| settings.log), log_line);
        let (ndk, settings) = (Ndk::get()?, settings.map_err(|error| error.to_string())?);
        Ok(Arc::new(Self { ndk, settings, os: Arc::new(Posix::new(ndk)) }))
    }
}

// SAFETY: the functions come from the system's libraries, which stay loaded.
unsafe impl Host for AndroidHost {
    fn settings(&self) -> &Settings {
        &self.settings
    }

    fn os(&self) -> Arc<dyn Os> {
        self.os.clone()
    }

    fn barrier(&self) -> Option<ProcessBarrier> {
        let level: u32 = self.ndk.property("ro.build.version.sdk")?.parse().ok()?;
        (level >= MEMBARRIER_LEVEL).then(mgpipe_posix::process_barrier)?
    }

    fn cache_folder(&self) -> Option<PathBuf> {
        self.settings.cache_folder(|| Some(app_cache_folder()?.join("mgpipe")))
    }

    fn spawn_server(&self) -> Result<Box<dyn Channel>, String> {
        let beside = || Some(mgpipe_posix::own_library_path()?.with_file_name(SERVER));
        let program = self.settings.server.clone().or_else(beside).ok_or("cannot find the library's own folder")?;
        // The server is not named after the package, so it is told the app's folder.
        let cache = ("MGPIPE_CACHE".into(), self.cache_folder().unwrap_or("off".into()).into());
        let environment = env::vars_os().filter(|(name, _)| name != "MGPIPE_CACHE").chain([cache]);
        mgpipe_posix::spawn_server(&program, [], environment).map_err(|error| {
            format!("cannot start {}: {error}; the app must extract its native libraries", program.display())
        })
    }

    fn dial(&self, _: &str, _: &Options) -> Result<Link, String> {
        Err("MGPIPE_CONNECT is not supported on Android".into())
    }

    fn vulkan(&self) -> Result<NonNull<c_void>, String> {
        system_library("libvulkan.so", c"vkGetInstanceProcAddr").map(|(_, function)| function)
    }

    fn egl_drivers(&self) -> Box<dyn Iterator<Item = Result<EglDriver, String>>> {
        Box::new(std::iter::once_with(system_egl))
    }
}
