//! The Linux machine, as the shared shell code sees it.

use crate::{
    confinement::{self, Confinement},
    endpoint::Endpoint,
    glvnd, gpus,
};
use mgpipe_pipe::link::Options;
use mgpipe_pipe::{Link, ProcessBarrier};
use mgpipe_posix::{Library, Memfd, Posix};
use mgpipe_remote::Peer;
use mgpipe_shell::{EglDriver, Host, Settings, log::Level};
use mgpipe_transport::Gpu;
use mgpipe_transport::os::{Channel, Os};
use std::{
    env,
    ffi::{OsString, c_void},
    io::Write,
    path::PathBuf,
    ptr::NonNull,
    sync::Arc,
};

/// The subcommand that a program starts its own server with.
pub const SERVER_COMMAND: &str = "spawned-server";

/// What a spawned server does not inherit. Drivers connect to a display unasked, which never ends while the program holds
/// a grab, or is that display. `DRI_PRIME` comes in the handshake, and would have Mesa hide GPUs.
const PROGRAMS_VARIABLES: [&str; 4] = ["DISPLAY", "WAYLAND_DISPLAY", "WAYLAND_SOCKET", "DRI_PRIME"];

/// Reads the settings from the environment, and starts the log.
pub fn start() -> Result<Settings, String> {
    let settings = Settings::read(|name| env::var_os(name));
    mgpipe_shell::log::start(settings.as_ref().ok().and_then(|settings| settings.log), log_line);
    settings.map_err(|error| error.to_string())
}

fn log_line(level: Level, line: &str) {
    let label = if level == Level::WARN { "warning: " } else { "" };
    // One write keeps the line whole among the program's own, and a closed stream is the program's business.
    let _ =
        mgpipe_files::without_signals(|| std::io::stderr().write_all(format!("mgpipe: {label}{line}\n").as_bytes()));
}

/// The folder that this library was loaded from.
pub fn library_folder() -> Option<PathBuf> {
    Some(std::path::absolute(mgpipe_posix::own_library_path()?).ok()?.parent()?.to_owned())
}

fn cache_folder(settings: &Settings) -> Option<PathBuf> {
    let absolute = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let caches = || absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")));
    settings.cache_folder(|| Some(caches()?.join("mgpipe")))
}

pub struct LinuxHost {
    settings: Settings,
    os: Arc<Posix<Memfd>>,
    confinement: Option<Confinement>,
}

impl LinuxHost {
    pub fn new(settings: Settings) -> Arc<Self> {
        Arc::new(Self { settings, os: Arc::new(Posix::new(Memfd)), confinement: None })
    }

    /// The machine as a server's process sees it: in a sandbox, and with caches where no other peer will look. With no
    /// `peer`, it serves the program that spawned it.
    ///
    /// # Safety
    /// The process has one thread.
    pub unsafe fn for_server(settings: Settings, peer: Option<Peer>) -> Arc<Self> {
        let cache = cache_folder(&settings).map(|caches| caches.join(confinement::private_folder(peer)));
        // SAFETY: passed on to the caller.
        let prepare = || unsafe { Confinement::prepare(cache.clone(), peer) };
        let confinement = (settings.sandbox != Some(false)).then(prepare);
        let cache = confinement.as_ref().map_or(cache, |confinement| confinement.cache_folder.clone());
        let settings = Settings { cache: Some(cache.unwrap_or("off".into())), ..settings };
        Arc::new(Self { settings, os: Arc::new(Posix::new(Memfd)), confinement })
    }

    /// The executable that `mgpipe run` named, or the one beside the library, or the first on the path.
    fn server_program(&self) -> Option<PathBuf> {
        self.settings.server.clone().or_else(|| {
            let path = env::var_os("PATH").unwrap_or_default();
            let folders =
                library_folder().into_iter().chain(env::split_paths(&path).filter(|folder| folder.is_absolute()));
            folders.map(|folder| folder.join("mgpipe")).find(|program| program.is_file())
        })
    }
}

// SAFETY: the functions come from the system's loaders, which stay loaded.
unsafe impl Host for LinuxHost {
    fn settings(&self) -> &Settings {
        &self.settings
    }

    fn os(&self) -> Arc<dyn Os> {
        self.os.clone()
    }

    fn barrier(&self) -> Option<ProcessBarrier> {
        mgpipe_posix::process_barrier()
    }

    fn cache_folder(&self) -> Option<PathBuf> {
        cache_folder(&self.settings)
    }

    fn confine(&self) -> Option<String> {
        self.confinement.as_ref().map(Confinement::enter)
    }

    fn spawn_server(&self) -> Result<Box<dyn Channel>, String> {
        let program =
            self.server_program().ok_or("cannot find the mgpipe executable; set MGPIPE_SERVER to its path")?;
        let variables =
            glvnd::variables_for_server().filter(|(name, _)| !PROGRAMS_VARIABLES.iter().any(|it| name == it));
        mgpipe_posix::spawn_server(
            &program,
            [OsString::from(SERVER_COMMAND)],
            variables.chain(gpus::vulkan_exclusion()),
        )
        .map_err(|error| format!("cannot start the server {}: {error}", program.display()))
    }

    fn dial(&self, address: &str, options: &Options) -> Result<Link, String> {
        Endpoint::from_variable(address)?.connect(self, options)
    }

    fn vulkan(&self) -> Result<NonNull<c_void>, String> {
        // SAFETY: this is the system's Vulkan loader.
        let loader = unsafe { Library::load("libvulkan.so.1") }?;
        loader.address(c"vkGetInstanceProcAddr").ok_or_else(|| "libvulkan.so.1 lacks vkGetInstanceProcAddr".into())
    }

    /// Without X, NVIDIA's usual Vulkan library asks glvnd for this one, and glvnd may know no vendor but mgpipe.
    fn hidden_vulkan_driver(&self) -> Option<NonNull<c_void>> {
        // From this version of the loader's interface on, a driver may leave the checking of API versions to its caller.
        let mut version = 5;
        // SAFETY: this is a driver of the system's, and the function has the type that the loader's interface gives it.
        unsafe {
            let driver = Library::load("libEGL_nvidia.so.0").ok()?;
            let negotiate: unsafe extern "C" fn(*mut u32) -> i32 =
                driver.function(c"vk_icdNegotiateLoaderICDInterfaceVersion").ok()?;
            driver.address(c"vk_icdGetInstanceProcAddr").filter(|_| negotiate(&mut version) == 0)
        }
    }

    fn may_have_gpu(&self) -> bool {
        gpus::may_exist()
    }

    fn display_gpu(&self) -> Option<u64> {
        self.settings.display_gpu.or_else(|| gpus::driving_a_screen(gpus::SYSFS.as_ref()))
    }

    fn locate(&self, gpu: Gpu) -> Gpu {
        gpus::locate(gpus::SYSFS.as_ref(), gpu)
    }

    fn egl_drivers(&self) -> Box<dyn Iterator<Item = Result<EglDriver, String>>> {
        glvnd::egl_drivers()
    }
}
